//! Putting a plan together from many uses of the same subplans.
//!
//! A tree may define a column only once, but a change reads the parts of a definition again and
//! again. So a draft may define a column anywhere, and a reader means the nearest definition below
//! it. [`Draft::finish`] then gives each definition an id of its own.

use std::sync::Arc;

use hashbrown::HashMap;
use itertools::Itertools;

use super::definition::Definition;
use super::identity::Identity;
use crate::ir::{
    Aggregate, BuiltinAggregate, ColumnId, ColumnSet, Columns, CompareOp, CteId, CteScan, DataType,
    Expr, FrameBound, JoinKind, Op, Output, Query, Rel, Scan, SetKind, SetOp, Sharing, SortKey,
    Table, Window, WindowCall, WindowFunction, With, with_stack,
};
use crate::{Engine, Method};

/// The most keys that are searched for NULL apart. Each doubles the branches of a plan.
const MAX_SPLIT_KEYS: usize = 3;

pub(super) struct Draft {
    pub(super) columns: Columns,
    /// The last column of every change: 1 or -1.
    pub(super) weight: ColumnId,
    identity: Identity,
    engine: Engine,
    /// The view's tables, with their constraints.
    tables: Vec<Arc<Table>>,
    /// Each comes after those that it reads.
    shared: Vec<(CteId, Rel)>,
    /// By the first column of a scan of a lower view, its rows and its change after maintenance.
    stand_ins: HashMap<ColumnId, (Rel, Rel)>,
}

/// The `UNION ALL` of plans, over the columns of the first. The others have at least those.
pub(super) fn union(inputs: impl IntoIterator<Item = Rel>) -> Rel {
    match <[Rel; 1]>::try_from(inputs.into_iter().collect_vec()) {
        Ok([only]) => only,
        Err(inputs) => {
            let columns = inputs.iter().take(1).flat_map(|it| it.columns().iter()).collect_vec();
            let each = vec![columns.clone(); inputs.len()];
            Rel::new(Op::SetOp(SetOp::new(SetKind::Union, true, columns, each)), inputs)
        }
    }
}

/// The distinct values of `keys`. Without keys it is one row.
pub(super) fn distinct(rows: Rel, keys: &ColumnSet) -> Rel {
    rows.aggregate(Aggregate::new(keys.clone(), Vec::new()))
}

impl Draft {
    pub(super) fn new(definition: &Definition<'_>, engine: &Engine) -> Self {
        let mut columns = definition.columns.clone();
        Self {
            weight: columns.add("weight", DataType::Int32),
            columns,
            identity: definition.identity.clone(),
            engine: engine.clone(),
            tables: definition.view.query.tables(),
            shared: Vec::new(),
            stand_ins: HashMap::new(),
        }
    }

    pub(super) fn expr(&self, column: ColumnId) -> Expr {
        self.columns.expr(column)
    }

    /// `rows` with this weight, in place of any that they have.
    pub(super) fn weighted(&self, rows: Rel, weight: Expr) -> Rel {
        let keep = rows.columns() - &ColumnSet::of(self.weight);
        rows.project(keep, vec![(self.weight, weight)])
    }

    pub(super) fn weighing(&self, rows: Rel, weight: i32) -> Rel {
        self.weighted(rows, Expr::literal(weight))
    }

    pub(super) fn negated(&self, change: Rel) -> Rel {
        self.weighted(change, -self.expr(self.weight))
    }

    /// One input of a union, with the union's `columns` for its own `sources`.
    fn as_branch(&self, input: Rel, columns: &[ColumnId], sources: &[ColumnId]) -> Rel {
        let computed = columns.iter().zip(sources).map(|(new, old)| (*new, self.expr(*old)));
        input.project(ColumnSet::new(), computed.collect())
    }

    /// Plans whose `UNION ALL` is `rel`.
    fn branches(&self, rel: &Rel) -> Vec<Rel> {
        with_stack(|| match rel.parts() {
            (Op::Filter(_) | Op::Project(_), [input]) => {
                self.branches(input).into_iter().map(|it| rel.with_inputs([it])).collect()
            }
            (Op::SetOp(set), inputs) if set.is_union_all() => {
                let each = inputs.iter().zip(&set.inputs).flat_map(|(input, sources)| {
                    let all = self.branches(input).into_iter();
                    all.map(|it| self.as_branch(it, &set.columns, sources))
                });
                each.collect()
            }
            _ => vec![rel.clone()],
        })
    }

    /// The inner join of a `few` rows with `many`. It can search the indexes of each branch of a
    /// union, as it could not those of the union.
    pub(super) fn join(&self, few: &Rel, many: &Rel, on: &[Expr]) -> Rel {
        let join = |branch| few.clone().join(JoinKind::Inner, branch, on.to_vec());
        union(self.branches(many).into_iter().map(join))
    }

    /// A reader of `rel`, which is computed once if the engine can. A filtered table is read again.
    pub(super) fn share(&mut self, rel: Rel) -> Rel {
        let is_cheap = |it: &Rel| {
            matches!(it.op(), Op::Scan(_) | Op::CteScan(_) | Op::Filter(_) | Op::Project(_))
        };
        if !self.engine.has(Method::Cte) || rel.walk().all(is_cheap) {
            return rel;
        }
        let (cte, columns) = (self.columns.add_cte(), rel.columns().iter().map(|it| (it, it)));
        let reader = Rel::new(Op::CteScan(CteScan::new(cte, columns.collect())), []);
        self.shared.push((cte, rel));
        reader
    }

    /// Whether the engine can run a [`net`](Self::net).
    pub(super) fn can_net(&self) -> bool {
        self.engine.has(Method::Window)
    }

    /// A change without the rows that cancel out. What is left was there before, or is there now.
    pub(super) fn net(&mut self, change: Rel) -> Rel {
        let (all, weight) = (change.columns().clone(), self.expr(self.weight));
        let mut partition = &all - &ColumnSet::of(self.weight);
        let spellings = partition.iter().filter_map(|it| self.identity.spelling(&self.expr(it)));
        let spellings = spellings.collect_vec().into_iter();
        let spellings =
            spellings.map(|it| (self.columns.add("spelling", DataType::Text), it)).collect_vec();
        partition.extend(spellings.iter().map(|(column, _)| *column));
        let over_all = |function: BuiltinAggregate, arguments| {
            let mut call =
                WindowCall::new(WindowFunction::Aggregate(function.function()), arguments);
            call.frame.end = FrameBound::Unbounded;
            call
        };
        let calls = [
            ("number", WindowCall::new(WindowFunction::RowNumber, Vec::new())),
            ("copies", over_all(BuiltinAggregate::Count, Vec::new())),
            ("net", over_all(BuiltinAggregate::Sum, vec![weight])),
        ]
        .map(|(name, call)| (self.columns.add(name, call.data_type.clone()), call));
        let [number, copies, net] = calls.each_ref().map(|(column, _)| self.expr(*column));
        // Deletes sort first. A net of -2 leaves the first two rows, and one of 2 the last two.
        let is_left = Expr::any([
            number.clone().compare(CompareOp::LtEq, -net.clone()),
            number.compare(CompareOp::Gt, copies - net),
        ]);
        let window = Window::new(partition, vec![SortKey::asc(self.weight)], calls.into());
        let counted = Rel::new(Op::Window(window), [change.extend(spellings)]);
        counted.filter(vec![is_left]).project(all, Vec::new())
    }

    /// The view's stored rows, with these of its outputs.
    pub(super) fn stored(&mut self, definition: &Definition<'_>, outputs: &ColumnSet) -> Rel {
        let table = &definition.view.table;
        let scan = self.columns.add_scan(table.clone(), table.name.name.clone());
        let read = |output| {
            let value = scan.expr(definition.position(output)?)?;
            Some((output, value.cast(self.columns.get(output).data_type.clone())))
        };
        let computed = outputs.iter().filter_map(read).collect();
        Rel::scan(scan).project(ColumnSet::new(), computed)
    }

    /// The `stored` rows that have one of the distinct keys in `touched`.
    pub(super) fn stored_among(
        &mut self,
        definition: &Definition<'_>,
        stored: Rel,
        touched: &Rel,
    ) -> Rel {
        let (keys, indexes) = (touched.columns(), &definition.view.table.indexes);
        let indexed = indexes.iter().flat_map(|it| &it.keys).filter_map(|it| it.expr.as_column());
        let indexed = indexed.filter_map(|position| definition.outputs.get(position.index()));
        let nullable = keys - definition.root.facts().not_null();
        let split = indexed.map(|it| it.column).filter(|it| nullable.contains(*it)).unique();
        let joins = self.join_on_keys(&stored, touched, (keys, &nullable), split.collect());
        union(joins).project(stored.columns().clone(), Vec::new())
    }

    /// The `stored` rows that have none of the keys in `touched`.
    pub(super) fn outside(&mut self, stored: Rel, touched: &Rel) -> Rel {
        let (others, pairs) = self.renamed(touched, touched.columns());
        if pairs.is_empty() {
            return Rel::empty(stored.columns());
        }
        let on = pairs.into_iter().map(|(a, b)| a.compare(CompareOp::NotDistinct, b));
        stored.join(JoinKind::Anti, others, on.collect())
    }

    /// The rows of `part` of the definition that have one of the distinct keys in `touched`, as plans
    /// that share no key.
    pub(super) fn among(&mut self, part: &Rel, touched: &Rel) -> Vec<Rel> {
        let keys = touched.columns();
        let joins = self.join_nullable(part, touched, (keys, &(keys - part.facts().not_null())));
        joins.into_iter().map(|it| it.project(part.columns().clone(), Vec::new())).collect()
    }

    /// Like [`join_on_keys`](Self::join_on_keys), wherever an index may be.
    pub(super) fn join_nullable(
        &mut self,
        rows: &Rel,
        other: &Rel,
        (keys, nullable): (&ColumnSet, &ColumnSet),
    ) -> Vec<Rel> {
        let is_indexed = |key: &ColumnId| {
            self.columns.get(*key).origin.is_some_and(|origin| {
                let mut all = origin.table.indexes.iter().flat_map(|index| &index.keys);
                all.any(|it| it.expr.as_column() == Some(ColumnId::new(origin.position)))
            })
        };
        let split = nullable.iter().sorted_by_key(|key| !is_indexed(key)).collect();
        self.join_on_keys(rows, other, (keys, nullable), split)
    }

    /// The pairs of rows that agree in `keys`, as two NULLs do, as plans that share no key.
    ///
    /// No index serves `IS NOT DISTINCT FROM`. So for each key in `split` there is one plan with
    /// `a.k = b.k`, and one with `a.k IS NULL AND b.k IS NULL`.
    fn join_on_keys(
        &mut self,
        rows: &Rel,
        other: &Rel,
        (keys, nullable): (&ColumnSet, &ColumnSet),
        mut split: Vec<ColumnId>,
    ) -> Vec<Rel> {
        split.truncate(if self.engine.has(Method::IndexLookupJoin) { MAX_SPLIT_KEYS } else { 0 });
        let both = rows.columns() | other.columns();
        let (other, pairs) = self.renamed(other, keys);
        let join = |nulls: Vec<&ColumnId>| {
            let on = keys.iter().zip(pairs.clone()).map(|(key, (a, b))| {
                if nulls.contains(&&key) {
                    Expr::all([a.is_null(), b.is_null()])
                } else if nullable.contains(key) && !split.contains(&key) {
                    a.compare(CompareOp::NotDistinct, b)
                } else {
                    a.equals(b)
                }
            });
            let on = on.flat_map(|it| it.conjuncts().to_vec()).collect_vec();
            self.join(&other, rows, &on).project(both.clone(), Vec::new())
        };
        split.iter().powerset().map(join).collect()
    }

    /// `rel` with other ids for `keys`, and each old id with its new one.
    pub(super) fn renamed(&mut self, rel: &Rel, keys: &ColumnSet) -> (Rel, Vec<(Expr, Expr)>) {
        let new = keys.iter().map(|key| (self.columns.add_like(key), self.expr(key))).collect_vec();
        let pairs = new.iter().map(|(id, old)| (old.clone(), self.expr(*id))).collect();
        (rel.clone().project(rel.columns() - keys, new), pairs)
    }

    /// Reads `rows` wherever the definition has `scan`, which has `change` as a further change.
    pub(super) fn stand_in(&mut self, scan: &Scan, rows: &Query, change: &Query) {
        let weight = self.weight;
        let mut import = |query: &Query| {
            let (rel, renaming) = query.import_into(&mut self.columns);
            let ids = (0..scan.table.columns.len()).map(|at| scan.id(at)).chain([weight]);
            let read = ids
                .zip(&query.outputs)
                .filter(|(id, _)| *id == weight || scan.columns.contains(*id));
            let computed = read.map(|(id, output)| {
                let value = self.columns.expr(renaming.column(output.column));
                (id, value.cast(self.columns.get(id).data_type.clone()))
            });
            rel.project(ColumnSet::new(), computed.collect())
        };
        let both = (import(rows), import(change));
        self.stand_ins.insert(scan.first, both);
    }

    /// The change that maintenance has yet to write to the lower view that `scan` reads.
    pub(super) fn unwritten(&self, scan: &Scan) -> Option<Rel> {
        Some(self.stand_ins.get(&scan.first)?.1.clone())
    }

    pub(super) fn finish(self, body: Rel, mut outputs: Vec<Output>) -> Query {
        let root = self.shared.iter().rev().fold(body, |body, (cte, definition)| {
            let mut with = With::new(*cte, "change");
            with.sharing = Sharing::Shared;
            Rel::new(Op::With(with), [definition.clone(), body])
        });
        let mut copier = Copier { draft: &self, columns: Columns::new(), ctes: HashMap::new() };
        let (root, ids) = copier.copy(&root);
        outputs.iter_mut().for_each(|output| output.column = ids.of(output.column));
        Query::new(root, outputs, copier.columns)
    }
}

/// The new id of each column that a plan gives.
#[derive(Clone, Default)]
struct Ids(HashMap<ColumnId, ColumnId>);

impl Ids {
    fn of(&self, old: ColumnId) -> ColumnId {
        self.0.get(&old).copied().unwrap_or(old)
    }
}

struct Copier<'d> {
    draft: &'d Draft,
    columns: Columns,
    ctes: HashMap<CteId, (CteId, Ids)>,
}

impl Copier<'_> {
    fn copy(&mut self, rel: &Rel) -> (Rel, Ids) {
        with_stack(|| match rel.parts() {
            (Op::Scan(scan), _) => self.scan(scan),
            (Op::With(with), [definition, body]) => {
                let ((definition, ids), mut new) = (self.copy(definition), with.clone());
                new.cte = self.columns.add_cte();
                self.ctes.insert(with.cte, (new.cte, ids));
                let (body, ids) = self.copy(body);
                (Rel::new(Op::With(new), [definition, body]), ids)
            }
            _ => self.operator(rel),
        })
    }

    fn scan(&mut self, old: &Scan) -> (Rel, Ids) {
        if let Some((rows, _)) = self.draft.stand_ins.get(&old.first) {
            return self.copy(rows);
        }
        let table = self.draft.tables.iter().find(|it| it.name == old.table.name);
        let mut new = self.columns.add_scan(table.unwrap_or(&old.table).clone(), old.alias.clone());
        let ids = old.columns.iter().filter_map(|it| Some((it, new.id(old.position(it)?))));
        let ids = Ids(ids.collect());
        new.columns = ids.0.values().copied().collect();
        (Rel::scan(new), ids)
    }

    fn operator(&mut self, rel: &Rel) -> (Rel, Ids) {
        let (inputs, each): (Vec<_>, Vec<_>) = rel.inputs().iter().map(|it| self.copy(it)).unzip();
        let read = Ids(each.iter().flat_map(|it| it.0.clone()).collect());
        let mut given = read.clone();
        for old in rel.op().defines().iter() {
            let info = self.draft.columns.get(old);
            given.0.insert(old, self.columns.add(info.name.clone(), info.data_type.clone()));
        }
        let mut op = rel.op().rename(|column| given.of(column));
        // These may read a column with the id of one that they define.
        match (&mut op, rel.op()) {
            (Op::Project(new), Op::Project(old)) => {
                for ((_, new), (_, old)) in new.computed.iter_mut().zip(&old.computed) {
                    *new = old.rename(|column| read.of(column));
                }
            }
            (Op::SetOp(new), Op::SetOp(old)) => {
                let inputs = old.inputs.iter().zip(&each);
                new.inputs =
                    inputs.map(|(all, ids)| all.iter().map(|it| ids.of(*it)).collect()).collect();
            }
            (Op::CteScan(new), Op::CteScan(old)) => {
                if let Some((cte, ids)) = self.ctes.get(&old.cte) {
                    let columns = old.columns.iter().map(|(own, of)| (given.of(*own), ids.of(*of)));
                    *new = CteScan::new(*cte, columns.collect());
                }
            }
            _ => {}
        }
        given.0.retain(|old, _| rel.columns().contains(*old));
        (Rel::new(op, inputs), given)
    }
}
