//! A view's block, with all that matching needs to know of it worked out once.

use super::block::{Block, Definitions, Source, inline};
use super::foreign_keys::Reference;
use crate::ir::{ColumnSet, Columns, Expr, JoinKind, Op, Rel, with_stack};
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
            references: Reference::all(&block, &premises),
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
