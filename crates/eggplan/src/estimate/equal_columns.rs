//! Classes of columns that a region's equalities make equal. Any two of a class may be joined, and
//! each join counts the class once.

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::graph::{Product, Vertex};
use super::{ColumnEstimate, Equality, Estimator};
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
    pub(super) domain: f64,
    pub(super) spread: ColumnEstimate,
}

impl EqualColumns {
    /// The class of some expressions, each with its leaf.
    pub(super) fn new(
        equal: &[(usize, &Expr)],
        nulls_match: bool,
        vertices: &[Vertex],
        estimator: &mut Estimator,
    ) -> Option<Self> {
        let member = |&(leaf, column): &(usize, &Expr)| {
            let mut spread = estimator.spread(&vertices[leaf].rel, column);
            spread.nulls *= f64::from(!nulls_match);
            Member { leaf, column: column.clone(), domain: 1.0, spread }
        };
        let mut members: SmallVec<[Member; 2]> = equal.iter().map(member).collect();
        let narrowest = ColumnEstimate::narrowest(members.iter().map(|member| member.spread))?;
        for at in 0..members.len() {
            let Member { leaf, spread, .. } = members[at];
            let mut others = members.iter().filter(|other| other.leaf != leaf);
            let pooled = others.find_map(|other| spread.pooled_with(&other.spread));
            members[at].domain = pooled.unwrap_or_else(|| spread.domain_against(&narrowest));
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

/// Two leaves that share several classes, which then are not independent.
pub(super) struct Composite {
    leaves: Set,
    classes: SmallVec<[usize; 4]>,
    domain: f64,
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
    sets.iter().filter_map(|set| EqualColumns::new(set, false, vertices, estimator)).collect()
}

/// Those with the most classes come first, and then those that match most often.
pub(super) fn composites(classes: &[EqualColumns], estimator: &mut Estimator) -> Vec<Composite> {
    let (mut once, mut twice) = (Set::EMPTY, Set::EMPTY);
    for class in classes {
        twice |= once & class.leaves;
        once |= class.leaves;
    }
    let mut links = Vec::new();
    for (at, class) in classes.iter().enumerate() {
        let leaves: SmallVec<[usize; 8]> = (class.leaves & twice).iter().collect();
        links.extend(leaves.iter().tuple_combinations().map(|(&a, &b)| (a, b, at)));
    }
    links.sort_unstable();
    let composite = |links: &[(usize, usize, usize)]| {
        let equality = |&(a, b, class): &(usize, usize, usize)| {
            let spread =
                |leaf| Some(classes[class].members.iter().find(|m| m.leaf == leaf)?.spread);
            Some(Equality::new(spread(a)?, spread(b)?))
        };
        let equalities: SmallVec<[Equality; 2]> = links.iter().filter_map(equality).collect();
        Composite {
            leaves: Set::of(links[0].0) | Set::of(links[0].1),
            classes: links.iter().map(|(.., class)| *class).collect(),
            domain: estimator.joint_domain(&equalities),
        }
    };
    let repeated = links.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).filter(|links| links.len() > 1);
    let mut composites: Vec<_> = repeated.map(composite).collect();
    composites
        .sort_by(|a, b| b.classes.len().cmp(&a.classes.len()).then(a.domain.total_cmp(&b.domain)));
    composites
}

/// Divides `rows` by the number of combinations of the leaves' rows for each one that agrees in all
/// the classes: every domain of a class but its smallest. It is the same in any order of joins.
pub(super) fn apply(
    classes: &[EqualColumns],
    composites: &[Composite],
    leaves: Set,
    rows: &mut Product,
) {
    // A composite stands for one member of each of its classes, given as the class and the leaf.
    let mut counted = SmallVec::<[(usize, usize); 8]>::new();
    for composite in composites.iter().filter(|composite| composite.leaves.is_subset(leaves)) {
        let widest = composite.classes.iter().map(|&at| {
            let open = classes[at].within(leaves).filter(|it| !counted.contains(&(at, it.leaf)));
            let last = open.clone().filter(|it| composite.leaves.contains(it.leaf)).last()?;
            (open.count() > 1).then_some((at, last.leaf))
        });
        if let Some(widest) = widest.collect::<Option<SmallVec<[_; 4]>>>() {
            counted.extend(widest);
            rows.times(1.0 / composite.domain);
        }
    }
    for (at, class) in classes.iter().enumerate().filter(|(_, class)| class.is_joined_in(leaves)) {
        let mut is_smallest = true;
        for member in class.within(leaves) {
            let is_free = counted.contains(&(at, member.leaf)) || std::mem::take(&mut is_smallest);
            rows.times(member.spread.present() / if is_free { 1.0 } else { member.domain });
        }
    }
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
        for wide in rest.iter().filter(|wide| wide.spread.gain_against(&facts.spread, FEW) > 2.0) {
            let joined = classes.iter().filter_map(|other| {
                let own = other.members.iter().find(|member| member.leaf == wide.leaf)?;
                let partners = other.members.iter().filter(|m| !class.leaves.contains(m.leaf));
                Some(
                    partners
                        .map(|partner| (partner.leaf, own.spread.share_found_in(&partner.spread))),
                )
            });
            let attached = vertices[wide.leaf].neighbors.iter().filter_map(|leaf| {
                let attached = vertices[leaf].attached.as_ref()?;
                (attached.needs == Set::of(wide.leaf)).then_some((leaf, attached.fanout.min(1.0)))
            });
            let narrowing = joined.flatten().chain(attached).min_by(|a, b| a.1.total_cmp(&b.1));
            corrections.extend(narrowing.map(|(leaf, share)| Correction {
                leaves: Set::of(leaf) | Set::of(wide.leaf) | Set::of(facts.leaf),
                factor: wide.spread.gain_against(&facts.spread, share),
            }));
        }
    }
    corrections
}
