//! Set operations pass filters to their inputs, flatten, and lose empty inputs.

use hashbrown::HashMap;

use super::scalar::respects_equality;
use super::{Pass, filter, is_empty, project, with_columns_of};
use crate::ir::{Aggregate, ColumnId, ColumnSet, DataType, Expr, Op, Rel, SetKind, SetOp};

/// An input, with its column for each of the operation's.
type Branch = (Rel, Vec<ColumnId>);

impl Pass<'_> {
    pub(super) fn set_operation(
        &mut self,
        set: &SetOp,
        inputs: &[Rel],
        conjuncts: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Rel {
        // Only the engine knows what type or collation it gives these, from those of all inputs.
        let is_resolved = |column: &ColumnId| {
            let data_type = self.columns.get(*column).data_type;
            data_type.is_opaque() || *data_type == DataType::derived_text()
        };
        let resolved: ColumnSet = set.columns.iter().copied().filter(is_resolved).collect();
        let (below, above) = filter::split(conjuncts, |conjunct| {
            let holds_below = set.is_union_all()
                || (respects_equality(conjunct)
                    && (set.kind == SetKind::Union || !conjunct.can_fail()));
            holds_below && !conjunct.columns().intersects(&resolved)
        });
        let wanted = with_columns_of(needed, &above);
        let live = |columns: &[ColumnId]| -> Vec<ColumnId> {
            let pairs = set.columns.iter().zip(columns);
            let live = pairs.filter(|(own, _)| !set.is_union_all() || wanted.contains(**own));
            live.map(|(_, column)| *column).collect()
        };
        let mut branches = Vec::with_capacity(inputs.len());
        for (input, sources) in
            flatten(set, inputs.iter().cloned().zip(set.inputs.clone()).collect())
        {
            let conjuncts = self.for_branch(&below, &set.columns, &sources);
            let sources = live(&sources);
            let read = sources.iter().copied().collect();
            branches.push((self.exactly(&input, conjuncts, &read), sources));
        }
        let mut branches = flatten(set, branches);
        let lacks =
            |position: usize| branches.get(position).is_some_and(|(input, _)| is_empty(input));
        if set.kind != SetKind::Union && (lacks(0) || (set.kind == SetKind::Intersect && lacks(1)))
        {
            return Rel::empty(needed);
        }
        branches.retain(|(input, _)| !is_empty(input));

        let columns = live(&set.columns);
        match &branches[..] {
            [] => Rel::empty(needed),
            [(only, sources)] => {
                let pairs = columns.into_iter().zip(sources.iter().copied());
                let mut rows = project::rename(only.clone(), pairs, self.columns);
                if !set.all {
                    let group = rows.columns().clone();
                    rows = rows.aggregate(Aggregate::new(group, Vec::new()));
                }
                self.rewrite(&rows, above, needed)
            }
            _ => {
                let (inputs, sources): (Vec<_>, _) = branches.into_iter().unzip();
                let op = Op::SetOp(SetOp::new(set.kind, set.all, columns, sources));
                self.hold(Rel::new(op, inputs), above)
            }
        }
    }

    /// Conjuncts over `columns`, as normal ones over a branch's `sources`.
    fn for_branch(
        &self,
        conjuncts: &[Expr],
        columns: &[ColumnId],
        sources: &[ColumnId],
    ) -> Vec<Expr> {
        if conjuncts.is_empty() {
            return Vec::new();
        }
        let rename = mapping(columns, sources);
        let renamed: Vec<_> = conjuncts.iter().map(|conjunct| conjunct.rename(&rename)).collect();
        filter::merge(&renamed, Vec::new(), &self.seen.survey.fallible)
    }
}

fn mapping(from: &[ColumnId], to: &[ColumnId]) -> impl Fn(ColumnId) -> ColumnId + use<> {
    let map: HashMap<_, _> = from.iter().copied().zip(to.iter().copied()).collect();
    move |column| map.get(&column).copied().unwrap_or(column)
}

/// The branches, with each union that can be part of `set` replaced by its own.
fn flatten(set: &SetOp, mut pending: Vec<Branch>) -> Vec<Branch> {
    let mut flat = Vec::with_capacity(pending.len());
    pending.reverse();
    while let Some((input, sources)) = pending.pop() {
        match input.op() {
            Op::SetOp(inner)
                if (set.kind, inner.kind) == (SetKind::Union, SetKind::Union)
                    && (inner.all || !set.all) =>
            {
                for (branch, behind) in input.inputs().iter().zip(&inner.inputs).rev() {
                    let rename = mapping(&inner.columns, behind);
                    pending.push((branch.clone(), sources.iter().copied().map(rename).collect()));
                }
            }
            _ => flat.push((input, sources)),
        }
    }
    flat
}
