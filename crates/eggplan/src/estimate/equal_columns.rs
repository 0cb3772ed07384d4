//! Classes of columns that equalities make equal. `a.x = b.x AND b.x = c.x` is one class, of which any
//! two columns may be joined.

use foldhash::HashMap;

use smallvec::SmallVec;

use super::graph::Vertex;
use super::{ColumnEstimate, Estimator, NodeId};
use crate::ir::Expr;
use crate::shape::Set;

pub(crate) struct EqualColumns {
    pub(crate) leaves: Set,
    /// In ascending order of domain.
    pub(crate) members: SmallVec<[Member; 2]>,
}

pub(crate) struct Member {
    pub(crate) leaf: usize,
    pub(crate) column: Expr,
    /// The subplan that gives it.
    pub(super) input: NodeId,
    pub(super) domain: f64,
    pub(super) estimate: ColumnEstimate,
}

impl Member {
    pub(super) fn new(
        leaf: usize,
        column: &Expr,
        input: NodeId,
        estimator: &mut Estimator,
    ) -> Self {
        let estimate = estimator.expr_estimate(&[input], column);
        let estimate = estimate.unwrap_or_else(|| estimator.constant(input));
        Self { leaf, column: column.clone(), input, domain: 1.0, estimate }
    }
}

impl EqualColumns {
    pub(super) fn new(mut members: SmallVec<[Member; 2]>, nulls_match: bool) -> Option<Self> {
        members.iter_mut().for_each(|member| member.estimate.nulls *= f64::from(!nulls_match));
        let narrowest = ColumnEstimate::narrowest(members.iter().map(|member| member.estimate))?;
        for at in 0..members.len() {
            let Member { leaf, estimate, .. } = members[at];
            let mut others = members.iter().filter(|other| other.leaf != leaf);
            let pooled = others.find_map(|other| estimate.pooled_with(&other.estimate));
            members[at].domain = pooled.unwrap_or_else(|| estimate.domain_against(&narrowest));
        }
        members.sort_by(|a, b| a.domain.total_cmp(&b.domain));
        Some(Self { leaves: members.iter().map(|member| member.leaf).collect(), members })
    }

    /// Its members among some leaves.
    pub(crate) fn within(&self, leaves: Set) -> impl Iterator<Item = &Member> + Clone {
        self.members.iter().filter(move |member| leaves.contains(member.leaf))
    }

    /// Whether the join of these leaves makes any two of its columns equal.
    pub(crate) fn is_joined_in(&self, leaves: Set) -> bool {
        let mut members = self.within(leaves);
        members.next().is_some_and(|first| members.any(|other| other.leaf != first.leaf))
    }
}

/// The classes of some equalities, each given as two columns with their leaves.
pub(super) fn gather(
    equalities: &[[(usize, &Expr); 2]],
    vertices: &[Vertex],
    estimator: &mut Estimator,
) -> Vec<EqualColumns> {
    let mut sets = Vec::<SmallVec<[(usize, &Expr); 4]>>::new();
    let mut set_of = HashMap::<&Expr, usize>::default();
    for &[a, b] in equalities {
        let [x, y] = [a, b].map(|member| {
            *set_of.entry(member.1).or_insert_with(|| {
                sets.push(smallvec::smallvec![member]);
                sets.len() - 1
            })
        });
        let (kept, merged) = if sets[x].len() >= sets[y].len() { (x, y) } else { (y, x) };
        if kept != merged {
            let members = std::mem::take(&mut sets[merged]);
            set_of.extend(members.iter().map(|(_, column)| (*column, kept)));
            sets[kept].extend(members);
        }
    }
    let mut member =
        |&(leaf, column): &(usize, _)| Member::new(leaf, column, vertices[leaf].node, estimator);
    sets.iter()
        .filter_map(|set| EqualColumns::new(set.iter().map(&mut member).collect(), false))
        .collect()
}

/// A factor for the rows of any set that has all these leaves.
pub(super) struct Correction {
    pub(super) leaves: Set,
    pub(super) factor: f64,
}

/// A calendar may be narrowed to the dates of a fact table by a join, just as by its own filter.
/// See [`ColumnEstimate::domain_against`].
pub(super) fn corrections(classes: &[EqualColumns], vertices: &[Vertex]) -> Vec<Correction> {
    const FEW: f64 = 1e-6;
    let mut corrections = Vec::new();
    for class in classes {
        let Some((facts, rest)) = class.members.split_first() else { continue };
        for wide in
            rest.iter().filter(|wide| wide.estimate.gain_against(&facts.estimate, FEW) > 2.0)
        {
            let joined =
                classes.iter().filter_map(|other| {
                    let own = other.members.iter().find(|member| member.leaf == wide.leaf)?;
                    let partners = other.members.iter().filter(|m| !class.leaves.contains(m.leaf));
                    Some(partners.map(|partner| {
                        (partner.leaf, own.estimate.share_found_in(&partner.estimate))
                    }))
                });
            let attached = vertices[wide.leaf].neighbors.iter().filter_map(|leaf| {
                let attached = vertices[leaf].attached.as_ref()?;
                (attached.needs == Set::of(wide.leaf)).then_some((leaf, attached.fanout.min(1.0)))
            });
            let narrowing = joined.flatten().chain(attached).min_by(|a, b| a.1.total_cmp(&b.1));
            corrections.extend(narrowing.map(|(leaf, share)| Correction {
                leaves: Set::of(leaf) | Set::of(wide.leaf) | Set::of(facts.leaf),
                factor: wide.estimate.gain_against(&facts.estimate, share),
            }));
        }
    }
    corrections
}
