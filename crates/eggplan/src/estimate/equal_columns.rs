//! Classes of columns that equalities make equal, and the share of rows that agree in them all.
//!
//! Every kind of join is estimated from these. `a.x = b.x AND b.x = c.x` is one class, of which any
//! two columns may be joined, and each join counts the class once.

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::graph::{Product, Vertex};
use super::{ColumnEstimate, Equality, Estimator, NodeId};
use crate::ir::{ColumnSet, Expr, Op};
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
        Self { leaf, column: column.clone(), domain: 1.0, estimate }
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

/// All the equalities between some leaves.
#[derive(Default)]
pub(super) struct Equalities {
    pub(super) classes: Vec<EqualColumns>,
    /// Those with the most classes come first, and then those that match most often.
    composites: Vec<Composite>,
}

/// Two leaves that share several classes, which then are not independent: they often spell one key.
struct Composite {
    leaves: Set,
    classes: SmallVec<[usize; 4]>,
    /// One in this many pairs without NULL agree in them all.
    domain: f64,
}

impl Equalities {
    pub(super) fn new(classes: Vec<EqualColumns>, estimator: &mut Estimator) -> Self {
        let (mut once, mut twice) = (Set::EMPTY, Set::EMPTY);
        for class in &classes {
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
                let estimate = |leaf| Some(classes[class].within(Set::of(leaf)).next()?.estimate);
                Some(Equality::new(estimate(a)?, estimate(b)?))
            };
            let equalities: SmallVec<[Equality; 2]> = links.iter().filter_map(equality).collect();
            Composite {
                leaves: Set::of(links[0].0) | Set::of(links[0].1),
                classes: links.iter().map(|(.., class)| *class).collect(),
                domain: estimator.joint_domain(&equalities),
            }
        };
        let pairs = links.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
        let mut composites: Vec<_> = pairs.filter(|it| it.len() > 1).map(composite).collect();
        composites.sort_by(|a, b| {
            b.classes.len().cmp(&a.classes.len()).then(a.domain.total_cmp(&b.domain))
        });
        Self { classes, composites }
    }

    /// Whether, among these leaves, the leaf's column in a class is part of a composite key.
    pub(super) fn is_in_composite(&self, class: usize, leaf: usize, leaves: Set) -> bool {
        let mut joined = self.composites.iter().filter(|it| it.leaves.is_subset(leaves));
        joined.any(|it| it.leaves.contains(leaf) && it.classes.contains(&class))
    }

    /// A leaf's first column in each class.
    pub(super) fn columns_of(&self, leaf: usize) -> impl Iterator<Item = ColumnEstimate> {
        self.classes.iter().filter_map(move |it| Some(it.within(Set::of(leaf)).next()?.estimate))
    }

    /// Multiplies `rows` by the share of the combinations of the leaves' rows that agree in all the
    /// classes. It divides by every domain of a class but its smallest, in any order of joins.
    pub(super) fn apply(&self, leaves: Set, rows: &mut Product) {
        // A composite stands for one member of each of its classes, given as the class and the leaf.
        let mut counted = SmallVec::<[(usize, usize); 8]>::new();
        for composite in self.composites.iter().filter(|it| it.leaves.is_subset(leaves)) {
            let widest = composite.classes.iter().map(|&at| {
                let open =
                    self.classes[at].within(leaves).filter(|it| !counted.contains(&(at, it.leaf)));
                let last = open.clone().filter(|it| composite.leaves.contains(it.leaf)).last()?;
                (open.count() > 1).then_some((at, last.leaf))
            });
            if let Some(widest) = widest.collect::<Option<SmallVec<[_; 4]>>>() {
                counted.extend(widest);
                rows.times(1.0 / composite.domain);
            }
        }
        for (at, class) in self.classes.iter().enumerate().filter(|it| it.1.is_joined_in(leaves)) {
            let mut is_smallest = true;
            for member in class.within(leaves) {
                let is_free =
                    counted.contains(&(at, member.leaf)) || std::mem::take(&mut is_smallest);
                rows.times(member.estimate.present() / if is_free { 1.0 } else { member.domain });
            }
        }
    }
}

impl Estimator {
    /// One in this many pairs without NULL satisfy all the equalities between two inputs.
    fn joint_domain(&mut self, equalities: &[Equality]) -> f64 {
        let (mut keys, mut most_rows) = (None::<f64>, 1.0f64);
        for side in 0..2 {
            let columns = || equalities.iter().map(|equality| &equality.sides[side]);
            for source in columns().map(|column| column.source).dedup() {
                let own = columns().filter(|it| it.source == source).filter_map(|it| it.origin);
                let rows = self.node(source).rows;
                most_rows = most_rows.max(rows);
                if self.is_key(source, &own.collect()) {
                    keys = Some(rows.max(keys.unwrap_or(0.0)));
                }
            }
        }
        let domains = || equalities.iter().map(Equality::domain);
        let product = domains().product::<f64>().min(super::MAX_ROWS);
        // Without a key it lies between independent columns, and as many combinations as rows.
        let joint = keys.unwrap_or_else(|| (product * most_rows).sqrt());
        domains().fold(joint, f64::max).min(product)
    }

    fn is_key(&mut self, source: NodeId, columns: &ColumnSet) -> bool {
        let rel = self.node(source).rel.clone();
        let Op::CteScan(scan) = rel.op() else { return rel.facts().is_lookup_key(columns) };
        let read = scan.columns.iter().filter(|(own, _)| columns.contains(*own));
        let read = read.map(|(_, read)| *read).collect();
        self.cte(scan.cte).is_some_and(|id| self.node(id).rel.facts().is_lookup_key(&read))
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
