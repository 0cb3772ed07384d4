//! A view's block, with all that matching needs to know of it worked out once.

use itertools::{Itertools, iproduct};

use super::block::{Block, Definitions, Source, inline};
use crate::ir::{ColumnSet, Columns, Expr, ForeignKey, JoinKind, Op, Rel, Scan, with_stack};
use crate::prove::Premises;

#[derive(Debug)]
pub(super) struct Pattern {
    pub(super) block: Block,
    /// What holds of every row before grouping.
    pub(super) premises: Premises,
    /// The outputs that are the same for all rows of a group, over the sources and the calls.
    pub(super) terms: Definitions,
    /// The columns of the sources and the calls.
    pub(super) inner_columns: ColumnSet,
    /// What each source is made of.
    pub(super) shapes: Vec<Shape>,
    pub(super) references: Vec<Reference>,
}

#[derive(Debug)]
pub(super) enum Shape {
    Table,
    Block(Box<Pattern>),
    /// A set operation, a window, a limit or the like, with its inputs.
    Operator(Vec<Pattern>),
}

/// A join along a foreign key, which finds exactly one parent for each child without NULLs in it.
#[derive(Debug)]
pub(super) struct Reference {
    /// The positions of the two among the sources.
    pub(super) child: usize,
    pub(super) parent: usize,
    /// Each referring column with the one that it refers to.
    pub(super) columns: Vec<(Expr, Expr)>,
}

impl Pattern {
    pub(super) fn of(rel: &Rel, columns: &Columns) -> Option<Self> {
        with_stack(|| Self::new(Block::of(rel, columns)?, columns))
    }

    pub(super) fn new(block: Block, columns: &Columns) -> Option<Self> {
        let shapes = block.sources.iter().map(|source| Shape::of(source, columns));
        let premises = premises(&block.conjuncts, &block.sources);
        let mut inner_columns = ColumnSet::new();
        block.sources.iter().for_each(|source| inner_columns |= &source.columns());
        inner_columns.extend(block.grouping.iter().flat_map(|it| &it.calls).map(|(id, _)| *id));
        Some(Self {
            shapes: shapes.collect::<Option<_>>()?,
            references: references(&block, &premises),
            terms: terms(&block),
            inner_columns,
            premises,
            block,
        })
    }

    /// Whether a query without the source at `position` may still find all its rows, once each.
    pub(super) fn is_optional(&self, position: usize) -> bool {
        self.keeps_every_row(position) || self.references.iter().any(|it| it.parent == position)
    }

    /// Whether joining the source at `position` neither drops nor repeats a row, whatever the query.
    pub(super) fn keeps_every_row(&self, position: usize) -> bool {
        let Source { rel, link } = &self.block.sources[position];
        match link.as_ref().map(|link| (&link.kind, &link.on)) {
            Some((JoinKind::Left, on)) => rel.facts().matches_at_most_once(on),
            None | Some((JoinKind::Inner, _)) => {
                rel.facts().min_rows() == 1 && rel.facts().at_most_one_row()
            }
            Some((kind, _)) => matches!(kind, JoinKind::Single | JoinKind::Mark { .. }),
        }
    }
}

impl Shape {
    fn of(source: &Source, columns: &Columns) -> Option<Self> {
        Some(match (source.rel.op(), &source.link) {
            (Op::Scan(_), None) => Self::Table,
            (Op::Aggregate(_), _) | (_, Some(_)) => {
                Self::Block(Box::new(Pattern::of(&source.rel, columns)?))
            }
            _ => {
                let inputs = source.rel.inputs().iter().map(|input| Pattern::of(input, columns));
                Self::Operator(inputs.collect::<Option<_>>()?)
            }
        })
    }
}

/// What holds of a row of the joined sources for which the conjuncts are true.
pub(super) fn premises(conjuncts: &[Expr], sources: &[Source]) -> Premises {
    let mut premises = Premises::new(conjuncts);
    for source in sources.iter().filter(|source| source.is_inner()) {
        match source.table() {
            Some(scan) => premises.assume_constraints(scan),
            None => premises.assume_not_null(source.rel.facts().not_null()),
        }
    }
    premises
}

fn terms(block: &Block) -> Definitions {
    let Some(grouping) = &block.grouping else { return block.outputs.clone() };
    let keys = grouping.key_columns();
    let blanked = &keys - &grouping.sets.iter().fold(keys.clone(), |common, set| &common & set);
    let outputs = block.outputs.iter().filter(|(_, expr)| !expr.columns().intersects(&blanked));
    outputs.map(|(id, expr)| (*id, inline(expr, &grouping.keys))).collect()
}

fn references(block: &Block, premises: &Premises) -> Vec<Reference> {
    let tables = block.sources.iter().enumerate().filter_map(|(at, it)| Some((at, it.table()?)));
    let mut references = Vec::new();
    for ((child, from), (parent, to)) in iproduct!(tables.clone(), tables) {
        let keys = from.table.foreign_keys.iter().filter(|key| key.parent == to.table.name);
        let joined = |columns: &Vec<(Expr, Expr)>| {
            child != parent && columns.iter().all(|(a, b)| premises.implies(&equality(a, b)))
        };
        let followed = keys.filter_map(|key| key_columns(key, from, to)).filter(joined);
        references.extend(followed.map(|columns| Reference { child, parent, columns }));
    }
    references
}

/// The pairs of columns of a foreign key, if it refers to a unique key and compares as that does.
fn key_columns(key: &ForeignKey, child: &Scan, parent: &Scan) -> Option<Vec<(Expr, Expr)>> {
    let referred = |position: &usize| key.parent_columns.contains(position);
    parent.table.keys.iter().any(|unique| unique.columns.iter().all(referred)).then_some(())?;
    let pairs = key.columns.iter().zip_longest(&key.parent_columns).map(|pair| {
        let (from, to) = pair.both()?;
        let (from, to) = (child.expr(*from)?, parent.expr(*to)?);
        let (a, b) = (from.data_type(), to.data_type());
        (a == b || (a.is_exact_number() && b.is_exact_number())).then_some((from, to))
    });
    pairs.collect()
}

pub(super) fn equality(a: &Expr, b: &Expr) -> Expr {
    a.clone().equals(b.clone())
}
