//! A plan flattened into sources, conditions, a grouping and outputs: the form in which queries
//! and views are compared.
//!
//! Outer, semi and anti joins flatten too. `(A LEFT JOIN B) JOIN C` and `(A JOIN C) LEFT JOIN B`
//! are both the product of `A` and `C`, with `B` linked to it, and then one filter.

use super::foreign_keys::tighten_left_joins;
use crate::ir::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnId, ColumnSet, Columns, Expr, Join, JoinKind,
    Op, Rel, Scan,
};
use crate::shape::Region;

/// Inlining projections can double an expression at each level.
const MAX_EXPRESSION_SIZE: usize = 100_000;

/// Columns, each with the expression that gives it.
pub(super) type Definitions = Vec<(ColumnId, Expr)>;

/// `SELECT outputs FROM sources WHERE conjuncts GROUP BY grouping`.
#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    /// Each comes after any that its link reads.
    pub(super) sources: Vec<Source>,
    /// Each comes after any that may guard it against an error.
    pub(super) conjuncts: Vec<Expr>,
    pub(super) grouping: Option<Grouping>,
    /// They read the grouping's keys and calls if there is one, and else the sources.
    pub(super) outputs: Definitions,
}

/// A table, or a subplan that does not flatten.
#[derive(Clone, Debug)]
pub(super) struct Source {
    pub(super) rel: Rel,
    /// How it joins the sources before it, unless it is just a factor of their product. An inner
    /// link has no conditions: it says that the source reads the others.
    pub(super) link: Option<Join>,
}

#[derive(Clone, Debug)]
pub(super) struct Grouping {
    pub(super) keys: Definitions,
    pub(super) sets: Vec<ColumnSet>,
    pub(super) calls: Vec<(ColumnId, AggregateCall)>,
    /// Conjuncts over the keys and calls.
    pub(super) having: Vec<Expr>,
}

impl Source {
    pub(super) fn factor(rel: Rel) -> Self {
        Self { rel, link: None }
    }

    /// Whether it only multiplies the rows before it, so that a filter on it is one on the block.
    pub(super) fn is_inner(&self) -> bool {
        self.link.as_ref().is_none_or(|link| link.kind == JoinKind::Inner)
    }

    /// The scan, if this is a table in the product.
    pub(super) fn table(&self) -> Option<&Scan> {
        match (self.rel.op(), &self.link) {
            (Op::Scan(scan), None) => Some(scan),
            _ => None,
        }
    }

    /// Its columns, read or not, and any mark that its link adds.
    pub(super) fn columns(&self) -> ColumnSet {
        match (self.table(), &self.link) {
            (Some(scan), _) => (0..scan.table.columns.len()).map(|at| scan.id(at)).collect(),
            (_, Some(Join { kind: JoinKind::Mark { column, .. }, .. })) => {
                self.rel.columns() | &ColumnSet::of(*column)
            }
            _ => self.rel.columns().clone(),
        }
    }

    /// Whether joining it could raise an error for a row that a filter should have dropped first.
    pub(super) fn link_can_fail(&self) -> bool {
        self.link.as_ref().is_some_and(|link| {
            let once = || self.rel.facts().matches_at_most_once(&link.on);
            let correlated = !self.rel.outer_columns().is_empty();
            (link.kind == JoinKind::Single && !once())
                || link.exprs().any(Expr::can_fail)
                || (correlated && self.rel.can_fail())
        })
    }
}

impl Grouping {
    fn new(
        aggregate: &Aggregate,
        computed: &Definitions,
        having: Vec<Expr>,
        columns: &Columns,
    ) -> Self {
        let key = |id| (id, inline(&columns.expr(id), computed));
        let call = |(id, call): &(ColumnId, AggregateCall)| match call.builtin() {
            // Its arguments name keys, and are not evaluated.
            Some(BuiltinAggregate::Grouping) => (*id, call.clone()),
            _ => (*id, call.map_exprs(|expr| inline(expr, computed))),
        };
        Self {
            keys: aggregate.group.iter().map(key).collect(),
            sets: aggregate.sets.clone(),
            calls: aggregate.calls.iter().map(call).collect(),
            having,
        }
    }

    /// Whether it gives one row, whatever its input.
    pub(super) fn is_scalar(&self) -> bool {
        self.keys.is_empty() && self.sets.is_empty()
    }

    /// Whether it can give a row for a group without rows.
    pub(super) fn has_empty_group(&self) -> bool {
        self.is_scalar() || self.sets.iter().any(ColumnSet::is_empty)
    }

    pub(super) fn key_columns(&self) -> ColumnSet {
        self.keys.iter().map(|(key, _)| *key).collect()
    }
}

/// `expr` with each defined column replaced by its definition.
pub(super) fn inline(expr: &Expr, definitions: &[(ColumnId, Expr)]) -> Expr {
    if definitions.is_empty() {
        return expr.clone();
    }
    expr.substitute(|column| definition(column, definitions).cloned())
}

pub(super) fn definition(column: ColumnId, definitions: &[(ColumnId, Expr)]) -> Option<&Expr> {
    definitions.iter().find(|(id, _)| *id == column).map(|(_, expr)| expr)
}

impl Block {
    /// Whether `rel` is the top of a block, rather than a part of its parent's.
    pub(super) fn starts_at(rel: &Rel, parent: Option<&Rel>) -> bool {
        let Some(parent) = parent.filter(|parent| !parent.is_volatile()) else { return true };
        match parent.parts() {
            (Op::Project(_) | Op::Filter(_), _) => false,
            _ if is_grouped(rel) => true,
            (Op::Aggregate(aggregate), _) => aggregate.partial,
            (Op::Join(join) | Op::Apply(join), _) if join.kind == JoinKind::Inner => false,
            (Op::Join(join) | Op::Apply(join), [left, _]) => {
                join.kind == JoinKind::Full || left != rel
            }
            _ => true,
        }
    }

    /// The block that `rel` is the top of, unless it is volatile or huge.
    pub(super) fn of(rel: &Rel, columns: &Columns) -> Option<Self> {
        if rel.is_volatile() {
            return None;
        }
        let (top, mut block) = (Region::of(rel, opens), Self::default());
        let computed = match top.leaves.first()?.rel.parts() {
            (Op::Aggregate(aggregate), [input]) if is_grouped(rel) => {
                (!aggregate.partial).then_some(())?;
                let below = block.add_sources(&Region::of(input, opens))?;
                let (above, having) = inlined(&top)?;
                block.grouping = Some(Grouping::new(aggregate, &below, having, columns));
                above
            }
            _ => block.add_sources(&top)?,
        };
        let output = |id| (id, inline(&columns.expr(id), &computed));
        block.outputs = rel.columns().iter().map(output).collect();
        tighten_left_joins(&mut block);
        Some(block)
    }

    /// Takes the region's leaves and conjuncts, and gives the columns that it computes.
    fn add_sources(&mut self, region: &Region) -> Option<Definitions> {
        let ((computed, conjuncts), mut joined) = (inlined(region)?, ColumnSet::new());
        self.conjuncts = conjuncts;
        for leaf in &region.leaves {
            let rel = substitute_outer(&leaf.rel, &computed)?;
            let link = match &leaf.attachment {
                Some(it) => Some(it.join.map_exprs(|expr| inline(expr, &computed))),
                None => rel
                    .outer_columns()
                    .intersects(&joined)
                    .then(|| Join::new(JoinKind::Inner, Vec::new())),
            };
            let source = Source { rel, link };
            joined |= &source.columns();
            self.sources.push(source);
        }
        Some(computed)
    }

    /// The position of each source of which the block only asks whether it has some row, with the
    /// block that gives its distinct rows. Those serve as well, and a grouped view may have them.
    pub(super) fn existence_tests(&self, columns: &Columns) -> Vec<(usize, Self)> {
        let distinct = |(position, Source { rel, link }): (usize, &Source)| {
            let tests = matches!(
                link.as_ref()?.kind,
                JoinKind::Semi | JoinKind::Anti | JoinKind::Mark { .. }
            );
            let exact =
                rel.columns().iter().all(|it| columns.get(it).data_type.equal_means_identical());
            (tests && exact && !rel.columns().is_empty() && !is_grouped(rel)).then_some(())?;
            let distinct = rel.clone().aggregate(Aggregate::new(rel.columns().clone(), Vec::new()));
            Some((position, Self::of(&distinct, columns)?))
        };
        self.sources.iter().enumerate().filter_map(distinct).collect()
    }

    /// The plan, with `rel` for the source at `position`.
    pub(super) fn to_rel_with(&self, position: usize, rel: Rel) -> Rel {
        let mut block = self.clone();
        block.sources[position].rel = rel;
        block.to_rel()
    }

    /// The plan. Linked sources keep their order, and a conjunct that can fail comes last.
    pub(super) fn to_rel(&self) -> Rel {
        let mut pending: Vec<&Expr> = self.conjuncts.iter().collect();
        let mut unread = ColumnSet::new();
        self.sources.iter().for_each(|source| unread |= &source.columns());
        let mut rel: Option<Rel> = None;
        for source in self.sources_in_join_order() {
            let right = source.rel.clone();
            let joined = match (rel, source.link.clone()) {
                (None, None) => right,
                (Some(left), None) => left.join(JoinKind::Inner, right, Vec::new()),
                (left, Some(Join { kind, on, .. })) => {
                    let left = left.unwrap_or_else(Rel::unit);
                    let correlated = right.outer_columns().intersects(left.columns());
                    if correlated {
                        left.apply(kind, right, on)
                    } else {
                        left.join(kind, right, on)
                    }
                }
            };
            unread = &unread - &source.columns();
            let ready = |it: &mut &Expr| !it.can_fail() && !it.columns().intersects(&unread);
            rel = Some(joined.filter(pending.extract_if(.., ready).cloned().collect()));
        }
        // On one table, the query's `WHERE` and `HAVING` may have met, and an engine would mix them.
        let is_guarded = self.sources.len() == 1 && self.conjuncts.len() > 1 && !pending.is_empty();
        let in_order = is_guarded.then(|| Expr::all_in_order(self.conjuncts.iter().cloned()));
        let pending = in_order.as_ref().map_or(pending, |all| vec![all]);
        let mut rel = filter_in_order(rel.unwrap_or_else(Rel::unit), pending);
        if let Some(grouping) = &self.grouping {
            let mut aggregate = Aggregate::new(grouping.key_columns(), grouping.calls.clone());
            aggregate.sets.clone_from(&grouping.sets);
            let keep = rel.columns().clone();
            rel = define(rel, keep, &grouping.keys).aggregate(aggregate);
            rel = filter_in_order(rel, &grouping.having);
        }
        define(rel, ColumnSet::new(), &self.outputs)
    }

    /// The factors, each next to one that a conjunct joins it to where possible, then the links.
    fn sources_in_join_order(&self) -> Vec<&Source> {
        let (mut factors, links): (Vec<_>, Vec<_>) =
            self.sources.iter().partition(|source| source.link.is_none());
        let (mut ordered, mut reached) = (Vec::new(), ColumnSet::new());
        while !factors.is_empty() {
            let joined = factors.iter().position(|next| reached.intersects(next.rel.columns()));
            let next = factors.remove(joined.unwrap_or(0));
            let read = self.conjuncts.iter().map(Expr::columns);
            read.filter(|read| read.intersects(next.rel.columns()))
                .for_each(|read| reached |= read);
            ordered.push(next);
        }
        ordered.extend(links);
        ordered
    }
}

fn filter_in_order<'a>(rel: Rel, conjuncts: impl IntoIterator<Item = &'a Expr>) -> Rel {
    let (risky, safe): (Vec<_>, Vec<_>) = conjuncts.into_iter().cloned().partition(Expr::can_fail);
    risky.into_iter().fold(rel.filter(safe), |rel, conjunct| rel.filter(vec![conjunct]))
}

/// `rel` with the columns in `keep` and the defined ones.
fn define(rel: Rel, mut keep: ColumnSet, definitions: &[(ColumnId, Expr)]) -> Rel {
    let (kept, computed): (Vec<_>, Vec<_>) =
        definitions.iter().cloned().partition(|(id, expr)| expr.as_column() == Some(*id));
    keep.extend(kept.iter().map(|(id, _)| *id));
    rel.project(keep, computed)
}

/// Whether only projections and filters stand above an aggregate.
fn is_grouped(mut rel: &Rel) -> bool {
    while let (Op::Project(_) | Op::Filter(_), [input]) = rel.parts() {
        rel = input;
    }
    matches!(rel.op(), Op::Aggregate(_))
}

fn opens(rel: &Rel) -> bool {
    match rel.op() {
        Op::Join(join) | Op::Apply(join) => join.kind != JoinKind::Full,
        op => matches!(op, Op::Project(_) | Op::Filter(_)),
    }
}

/// The columns that a region computes, and its conjuncts, both over the columns of its leaves.
fn inlined(region: &Region) -> Option<(Definitions, Vec<Expr>)> {
    let small = |expr, computed: &Definitions| {
        Some(inline(expr, computed)).filter(|expr| expr.size() <= MAX_EXPRESSION_SIZE)
    };
    let mut computed = Definitions::new();
    for (operator, _) in &region.operators {
        if let Op::Project(project) = operator.op() {
            for (id, expr) in &project.computed {
                computed.push((*id, small(expr, &computed)?));
            }
        }
    }
    let conjuncts = region.conjuncts.iter().map(|it| small(&it.expr, &computed));
    let conjuncts = conjuncts.collect::<Option<_>>()?;
    Some((computed, conjuncts))
}

/// `rel` with definitions in place of the outer columns that it reads, if only expressions do.
pub(super) fn substitute_outer(rel: &Rel, definitions: &[(ColumnId, Expr)]) -> Option<Rel> {
    fn rewrite(rel: &Rel, defined: &ColumnSet, definitions: &[(ColumnId, Expr)]) -> Rel {
        if !rel.outer_columns().intersects(defined) {
            return rel.clone();
        }
        let inputs = rel.map_inputs(|input| rewrite(input, defined, definitions));
        Rel::new(rel.op().map_exprs(|expr| inline(expr, definitions)), inputs.inputs().to_vec())
    }
    let defined =
        &definitions.iter().map(|(id, _)| *id).collect::<ColumnSet>() & rel.outer_columns();
    Some(rewrite(rel, &defined, definitions))
        .filter(|new| !new.outer_columns().intersects(&defined))
}
