//! Joins along foreign keys, which find exactly one parent for each child without NULLs in the key.

use itertools::{Itertools, iproduct};

use super::block::{Block, Source};
use super::pattern::premises;
use crate::ir::{ColumnSet, Expr, ForeignKey, JoinKind, Op, Scan};
use crate::prove::Premises;

/// A join of two sources of a block along a foreign key.
#[derive(Debug)]
pub(super) struct Reference {
    /// The positions of the two among the sources.
    pub(super) child: usize,
    pub(super) parent: usize,
    /// Each referring column with the one that it refers to.
    columns: Vec<(Expr, Expr)>,
}

impl Reference {
    /// The foreign keys along which the premises join the block's tables.
    pub(super) fn all(block: &Block, premises: &Premises) -> Vec<Self> {
        let pairs = iproduct!(tables(block), tables(block)).filter(|(a, b)| a.0 != b.0);
        let declared = pairs.flat_map(|(child, parent)| Self::between(child, parent));
        declared
            .filter(|reference| reference.equalities().all(|it| premises.implies(&it)))
            .collect()
    }

    fn between(
        (child, from): (usize, &Scan),
        (parent, to): (usize, &Scan),
    ) -> impl Iterator<Item = Self> {
        let keys = from.table.foreign_keys.iter().filter(|key| key.parent == to.table.name);
        keys.filter_map(move |key| {
            Some(Self { child, parent, columns: key_columns(key, from, to)? })
        })
    }

    pub(super) fn equalities(&self) -> impl Iterator<Item = Expr> {
        self.columns.iter().map(|(child, parent)| child.clone().equals(parent.clone()))
    }

    /// A referring column that the premises allow to be NULL.
    pub(super) fn nullable_column(&self, premises: &Premises) -> Option<&Expr> {
        let mut referring = self.columns.iter().map(|(column, _)| column);
        referring.find(|&column| !premises.implies(&column.clone().is_not_null()))
    }
}

fn tables(block: &Block) -> impl Iterator<Item = (usize, &Scan)> + Clone {
    block.sources.iter().enumerate().filter_map(|(at, source)| Some((at, source.table()?)))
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

/// Makes an inner join of each left join that a foreign key keeps from padding any row of the block.
pub(super) fn tighten_left_joins(block: &mut Block) {
    for position in 0..block.sources.len() {
        if let Some((table, conjuncts)) = as_inner_join(block, position) {
            block.sources[position] = table;
            block.conjuncts.splice(..0, conjuncts);
        }
    }
}

fn as_inner_join(block: &Block, position: usize) -> Option<(Source, Vec<Expr>)> {
    let Source { rel, link } = &block.sources[position];
    let mut on = link.as_ref().filter(|link| link.kind == JoinKind::Left)?.on.clone();
    let mut rel = rel;
    let parent = loop {
        match rel.parts() {
            (Op::Scan(scan), _) => break scan,
            (Op::Filter(conjuncts), [input]) => {
                on.extend_from_slice(conjuncts);
                rel = input;
            }
            (Op::Project(project), [input]) if project.computed.is_empty() => rel = input,
            _ => return None,
        }
    };
    let mut linked = ColumnSet::new();
    block.sources.iter().filter(|it| it.link.is_some()).for_each(|it| linked |= &it.columns());
    let context = block.conjuncts.iter().filter(|conjunct| !conjunct.columns().intersects(&linked));
    let context = context.cloned().collect_vec();
    let given = |more: &[Expr]| premises(&[&context, more].concat(), &block.sources);
    let always_matches = |reference: Reference| {
        let joined = given(&reference.equalities().collect_vec());
        reference.nullable_column(&given(&[])).is_none() && on.iter().all(|it| joined.implies(it))
    };
    let mut declared =
        tables(block).flat_map(|child| Reference::between(child, (position, parent)));
    declared.any(always_matches).then(|| (Source::factor(rel.clone()), on))
}
