//! A name for a set of rows that is the same in every query.
//!
//! A tree of joins, filters and projections is a *block*. Its fingerprint is a sum over its leaves,
//! its conditions and its classes of equal columns, so no order matters. A column is known by a
//! *label*, which hashes how it is made in place of its id.

use std::fmt;
use std::num::ParseIntError;
use std::rc::Rc;
use std::str::FromStr;

use foldhash::HashMap;

use super::hash::{hash_bytes, hash_value, mix_hashes as mix};
use crate::{ArithmeticOp, ColumnId, CteId, Expr, ExprKind, Join, JoinKind, Op, Rel, with_stack};

/// Identifies the rows of a subplan across queries, runs and machines. It displays as 16 hex digits.
///
/// It depends on the tables, conditions, constants and groupings. It does not depend on aliases, on
/// the columns that are read, on the order of joins or conditions, or on how the rows are found.
/// For a subplan that reads a parameter or an outer column, it leaves open what their values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fingerprint(pub u64);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for Fingerprint {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

impl Rel {
    /// The key under which to keep a count of its rows.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprinter::default().of(self)
    }

    /// Whether it reads no outer column and no common table expression that is defined outside it,
    /// so that its fingerprint says all about it.
    pub fn stands_alone(&self) -> bool {
        let defines = |cte| {
            self.walk().any(|rel| match rel.op() {
                Op::With(with) => with.cte == cte,
                Op::Recursive(recursive) => recursive.cte == cte,
                _ => false,
            })
        };
        let is_open = |rel: &Rel| matches!(rel.op(), Op::CteScan(scan) if !defines(scan.cte));
        self.outer_columns().is_empty() && !(self.reads_cte() && self.walk().any(is_open))
    }
}

/// Finds the fingerprints of many subplans of one query, and visits each only once.
#[doc(hidden)]
#[derive(Default)]
pub struct Fingerprinter {
    blocks: HashMap<Rel, Rc<Block>>,
    labels: HashMap<(Rel, ColumnId, Place), Label>,
    ctes: HashMap<CteId, Rel>,
}

#[derive(Clone, Default)]
struct Block {
    /// Of its leaves and its other conditions.
    sum: u64,
    classes: Vec<Rc<[Label]>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Label {
    hash: u64,
    /// The column behind any renaming, and the first of its leaf. They tell two uses of a table apart.
    column: ColumnId,
    leaf: Option<ColumnId>,
}

fn name(text: &str) -> u64 {
    hash_bytes(text.as_bytes())
}

fn unordered(hashes: impl IntoIterator<Item = u64>) -> u64 {
    hashes.into_iter().fold(0, |sum, hash| sum.wrapping_add(mix(0, hash)))
}

/// A conjunct, and the inputs that it reads.
type Conjunct<'a> = (&'a Expr, &'a [Rel]);

/// The scan and all its conjuncts, if `rel` only filters and projects one table.
fn filtered_table(mut rel: &Rel) -> Option<(&Rel, Vec<Conjunct<'_>>)> {
    let mut conjuncts = Vec::new();
    loop {
        match rel.parts() {
            (Op::Scan(_), _) => return Some((rel, conjuncts)),
            (Op::Filter(own), inputs) => conjuncts.extend(own.iter().map(|it| (it, inputs))),
            (Op::Project(_), _) => {}
            _ => return None,
        }
        rel = rel.inputs().first()?;
    }
}

/// Where a column is read. Outside, its label includes its table's filter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    InTable,
    Outside,
}

impl Fingerprinter {
    /// Ask for a `With` before the subplans that read it.
    pub fn of(&mut self, rel: &Rel) -> Fingerprint {
        let block = self.block(rel);
        // Each leaf is hashed with the classes that it is in, for a table that is used twice.
        let mut leaves = HashMap::<_, u64>::default();
        for class in &block.classes {
            let hash = unordered(class.iter().map(|member| member.hash));
            for member in class.iter() {
                let leaf = leaves.entry(member.leaf).or_default();
                *leaf = leaf.wrapping_add(mix(hash, member.hash));
            }
        }
        Fingerprint(block.sum.wrapping_add(unordered(leaves.into_values())))
    }

    fn block(&mut self, rel: &Rel) -> Rc<Block> {
        if let Some(known) = self.blocks.get(rel) {
            return known.clone();
        }
        let leaf = |sum| Rc::new(Block { sum, classes: Vec::new() });
        let block = with_stack(|| match rel.parts() {
            (Op::Project(_) | Op::Window(_), [input]) => self.block(input),
            (Op::Limit(limit), [input]) if limit.is_fence() => self.block(input),
            (Op::With(with), [definition, body]) => {
                self.block(definition);
                self.ctes.insert(with.cte, definition.clone());
                self.block(body)
            }
            (Op::Filter(_), _) if let Some((scan, conjuncts)) = filtered_table(rel) => {
                let tests = conjuncts.iter().map(|(it, over)| self.expr(it, over, Place::InTable));
                leaf(mix(unordered(tests), self.block(scan).sum))
            }
            (Op::Filter(conjuncts), [input]) => {
                let block = Rc::unwrap_or_clone(self.block(input));
                self.tested(block, conjuncts, rel.inputs())
            }
            (Op::Join(join), [left, right]) if join.kind != JoinKind::Full => {
                let mut block = Rc::unwrap_or_clone(self.block(left));
                if join.kind != JoinKind::Inner {
                    block.sum = block.sum.wrapping_add(self.attachment(join, right, rel.inputs()));
                    return Rc::new(block);
                }
                let right = self.block(right);
                block.sum = block.sum.wrapping_add(right.sum);
                block.classes.extend_from_slice(&right.classes);
                self.tested(block, &join.on, rel.inputs())
            }
            _ => leaf(self.operator(rel)),
        });
        self.blocks.insert(rel.clone(), block.clone());
        block
    }

    /// A left, semi or anti join commutes with the others, so it is one more term of the sum.
    fn attachment(&mut self, join: &Join, right: &Rel, inputs: &[Rel]) -> u64 {
        let kind = mix(name(join.kind.name()), self.of(right).0);
        mix(kind, unordered(join.exprs().map(|test| self.expr(test, inputs, Place::Outside))))
    }

    fn tested(&mut self, mut block: Block, conjuncts: &[Expr], inputs: &[Rel]) -> Rc<Block> {
        for conjunct in conjuncts {
            let mut label = |column| self.label(inputs, column, Place::Outside);
            let equal = conjunct.as_column_equality().and_then(|(a, b)| label(a).zip(label(b)));
            let Some((a, b)) = equal else {
                block.sum = block.sum.wrapping_add(self.expr(conjunct, inputs, Place::Outside));
                continue;
            };
            let mut class = vec![a, b];
            let touched = block.classes.extract_if(.., |it| it.contains(&a) || it.contains(&b));
            touched.for_each(|other| class.extend_from_slice(&other));
            class.sort_unstable_by_key(|member| member.column);
            class.dedup();
            block.classes.push(class.into());
        }
        Rc::new(block)
    }

    /// The hash of an operator that ends a block.
    fn operator(&mut self, rel: &Rel) -> u64 {
        let (op, inputs) = rel.parts();
        let mut hash = inputs.iter().fold(name(op.name()), |hash, it| mix(hash, self.of(it).0));
        let mut label = |column| self.label(inputs, column, Place::Outside).map_or(0, |it| it.hash);
        let own = match op {
            Op::Scan(scan) => name(&scan.table.name.to_string()),
            Op::Aggregate(aggregate) => {
                // Its calls change no row.
                let sets = [&aggregate.group].into_iter().chain(&aggregate.sets);
                let sets = unordered(sets.map(|set| unordered(set.iter().map(&mut label))));
                return mix(mix(hash, sets), aggregate.partial.into());
            }
            Op::Join(join) | Op::Apply(join) => name(join.kind.name()),
            Op::Limit(limit) => {
                limit.order.iter().fold(limit.count.is_some().into(), |hash, key| {
                    mix(mix(hash, label(key.column)), key.direction.descending.into())
                })
            }
            Op::FunctionScan(scan) => {
                unordered(scan.calls.iter().map(|it| name(it.function.name())))
            }
            Op::SetOp(set) if set.is_union_all() => 0,
            Op::SetOp(set) => {
                set.inputs.iter().flatten().fold(set.all.into(), |hash, it| mix(hash, label(*it)))
            }
            Op::CteScan(scan) => self.ctes.get(&scan.cte).cloned().map_or(0, |it| self.of(&it).0),
            _ => 0,
        };
        op.for_each_expr(|expr| hash = mix(hash, self.expr(expr, inputs, Place::Outside)));
        mix(hash, own)
    }

    /// None for a column that no input gives.
    fn label(&mut self, inputs: &[Rel], column: ColumnId, place: Place) -> Option<Label> {
        let gives = |input: &&Rel| input.columns().contains(column);
        let mut rel = inputs.iter().rfind(gives)?;
        while let Some(input) = rel.inputs().iter().rfind(gives).filter(|_| match rel.op() {
            Op::Filter(_) => place == Place::InTable || filtered_table(rel).is_none(),
            Op::Join(join) => join.kind != JoinKind::Full,
            Op::Limit(limit) => limit.is_fence(),
            op => matches!(op, Op::Project(_) | Op::Window(_) | Op::With(_)),
        }) {
            rel = input;
        }
        let key = (rel.clone(), column, place);
        if let Some(known) = self.labels.get(&key) {
            return Some(*known);
        }
        let label = with_stack(|| self.made(rel, column, place))?;
        self.labels.insert(key, label);
        Some(label)
    }

    /// The label of a column at the operator that makes it, or at the top of its leaf.
    fn made(&mut self, rel: &Rel, column: ColumnId, place: Place) -> Option<Label> {
        let inputs = rel.inputs();
        let hash = match rel.op() {
            Op::Scan(scan) => {
                let own = name(&scan.table.columns[scan.position(column)?].name);
                let hash = mix(self.block(rel).sum, own);
                return Some(Label { hash, column, leaf: Some(scan.first) });
            }
            Op::Filter(_) => {
                let own = self.label(inputs, column, Place::InTable)?;
                return Some(Label { hash: mix(self.block(rel).sum, own.hash), ..own });
            }
            Op::Project(project) => {
                let definition = project.definition(column)?;
                if let Some(renamed) = definition.as_column() {
                    return self.label(inputs, renamed, place);
                }
                self.expr(definition, inputs, place)
            }
            Op::Window(window) => {
                let (_, call) = window.calls.iter().find(|(made, _)| *made == column)?;
                let keys = window.partition.iter().chain(window.order.iter().map(|it| it.column));
                let keys =
                    unordered(keys.filter_map(|it| Some(self.label(inputs, it, place)?.hash)));
                self.ordered(mix(name(call.function.name()), keys), call.exprs(), inputs, place)
            }
            Op::Join(join) if join.kind != JoinKind::Full => {
                self.attachment(join, inputs.last()?, inputs)
            }
            _ => mix(self.block(rel).sum, self.within_leaf(rel, column)?),
        };
        Some(Label { hash, column, leaf: None })
    }

    fn within_leaf(&mut self, rel: &Rel, column: ColumnId) -> Option<u64> {
        let (op, inputs) = rel.parts();
        let mut label = |over: &[Rel], column| Some(self.label(over, column, Place::Outside)?.hash);
        match op {
            Op::Aggregate(aggregate)
                if let Some((_, call)) = aggregate.calls.iter().find(|it| it.0 == column) =>
            {
                let function = mix(name(call.function.name()), call.distinct.into());
                Some(self.ordered(function, call.exprs(), inputs, Place::Outside))
            }
            Op::SetOp(set) => {
                let at = set.columns.iter().position(|made| *made == column)?;
                Some(unordered(set.inputs.iter().filter_map(|it| label(inputs, *it.get(at)?))))
            }
            Op::CteScan(scan) => {
                let (_, read) = scan.columns.iter().find(|(made, _)| *made == column)?;
                let definition = self.ctes.get(&scan.cte)?.clone();
                Some(self.label(&[definition], *read, Place::Outside)?.hash)
            }
            _ => label(inputs, column)
                .or_else(|| Some(op.defines().iter().position(|made| made == column)? as u64)),
        }
    }

    fn ordered<'e>(
        &mut self,
        start: u64,
        exprs: impl Iterator<Item = &'e Expr>,
        inputs: &[Rel],
        place: Place,
    ) -> u64 {
        exprs.fold(start, |hash, expr| mix(hash, self.expr(expr, inputs, place)))
    }

    fn expr(&mut self, expr: &Expr, inputs: &[Rel], place: Place) -> u64 {
        let mut hash = |part: &Expr| with_stack(|| self.expr(part, inputs, place));
        let form = match expr.kind() {
            ExprKind::Column(column) => {
                return self.label(inputs, *column, place).map_or(1, |it| it.hash);
            }
            ExprKind::Literal(value) => return hash_value(value),
            ExprKind::Parameter(number) => return mix(name("$"), (*number).into()),
            ExprKind::And(parts) => return mix(name("and"), unordered(parts.iter().map(hash))),
            ExprKind::Or(parts) => return mix(name("or"), unordered(parts.iter().map(hash))),
            ExprKind::InList(sought, items) => {
                return mix(mix(name("in"), hash(sought)), unordered(items.iter().map(hash)));
            }
            ExprKind::Compare(op, a, b) => {
                let (a, b) = (hash(a), hash(b));
                let op = if a <= b { *op } else { op.flipped() };
                return mix(mix(name(op.symbol()), a.min(b)), a.max(b));
            }
            // The normal form orders their operands by column id, which follows the order of FROM.
            ExprKind::Arithmetic(op @ (ArithmeticOp::Add | ArithmeticOp::Multiply), a, b) => {
                return mix(name(op.symbol()), unordered([hash(a), hash(b)]));
            }
            ExprKind::Not(_) => name("not"),
            ExprKind::IsNull(_) => name("is null"),
            ExprKind::IsTrue(_) => name("is true"),
            ExprKind::Negate(_) => name("negate"),
            ExprKind::Case(..) => name("case"),
            ExprKind::InArray(..) => name("any"),
            ExprKind::Arithmetic(op, ..) => name(op.symbol()),
            ExprKind::Cast(_) => name(&expr.data_type().to_string()),
            ExprKind::Like(options, ..) => mix(name("like"), options.case as u64),
            ExprKind::Call(function, _) => name(function.name()),
        };
        self.ordered(form, expr.children(), inputs, place)
    }
}
