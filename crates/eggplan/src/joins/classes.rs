//! Classes of columns that a region's equalities make equal. Any two of a class may be joined, and
//! each join counts the class once.

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::graph::Vertex;
use super::set::Set;
use crate::estimate::{Equality, Estimator, Spread};
use crate::ir::Expr;

pub(super) struct Class<const N: usize> {
    pub(super) leaves: Set<N>,
    /// In ascending order of domain.
    pub(super) members: SmallVec<[Member; 2]>,
}

pub(super) struct Member {
    pub(super) leaf: usize,
    pub(super) column: Expr,
    domain: f64,
    spread: Spread,
}

/// Two leaves that share several classes, which then are not independent.
pub(super) struct Composite<const N: usize> {
    leaves: Set<N>,
    classes: SmallVec<[usize; 4]>,
    domain: f64,
}

/// The classes of some equalities, each given as two columns with their leaves.
pub(super) fn gather<const N: usize>(
    equalities: &[[(usize, &Expr); 2]],
    vertices: &[Vertex<N>],
    estimator: &mut Estimator<'_>,
) -> Vec<Class<N>> {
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
    let class = |set: &SmallVec<[(usize, &Expr); 4]>| {
        let member = |&(leaf, column): &(usize, &Expr)| {
            let spread = estimator.spread(&vertices[leaf].rel, column);
            Member { leaf, column: column.clone(), domain: 1.0, spread }
        };
        let mut members: SmallVec<[Member; 2]> = set.iter().map(member).collect();
        let narrowest = Spread::narrowest(members.iter().map(|member| member.spread))?;
        for at in 0..members.len() {
            let Member { leaf, spread, .. } = members[at];
            let mut others = members.iter().filter(|other| other.leaf != leaf);
            let pooled = others.find_map(|other| spread.pooled_with(&other.spread));
            members[at].domain = pooled.unwrap_or_else(|| spread.domain_against(&narrowest));
        }
        members.sort_by(|a, b| a.domain.total_cmp(&b.domain));
        Some(Class { leaves: members.iter().map(|member| member.leaf).collect(), members })
    };
    sets.iter().filter_map(class).collect()
}

/// Those with the most classes come first, and then those that match most often.
pub(super) fn composites<const N: usize>(
    classes: &[Class<N>],
    estimator: &mut Estimator<'_>,
) -> Vec<Composite<N>> {
    let (mut once, mut twice) = (Set::<N>::EMPTY, Set::EMPTY);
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

/// One in this many pairs of rows of the two sets agree in all the classes that they share.
pub(super) fn joint_domain<const N: usize>(
    classes: &[Class<N>],
    composites: &[Composite<N>],
    left: Set<N>,
    right: Set<N>,
) -> f64 {
    let crosses = |leaves: Set<N>| leaves.intersects(left) && leaves.intersects(right);
    let mut domain = 1.0;
    let mut counted = SmallVec::<[usize; 8]>::new();
    for composite in composites.iter().filter(|composite| crosses(composite.leaves)) {
        if !composite.classes.iter().any(|class| counted.contains(class)) {
            counted.extend_from_slice(&composite.classes);
            domain *= composite.domain;
        }
    }
    for (at, class) in classes.iter().enumerate().filter(|(_, class)| crosses(class.leaves)) {
        let mut widest = 1.0f64;
        for side in [left, right] {
            let mut members = class.members.iter().filter(|member| side.contains(member.leaf));
            let Some(narrowest) = members.next() else { continue };
            widest = widest.max(narrowest.domain);
            // An earlier join within the class has already dropped the NULLs.
            if members.next().is_none() {
                domain /= narrowest.spread.present();
            }
        }
        if !counted.contains(&at) {
            domain *= widest;
        }
    }
    domain
}

/// A factor for the rows of any set that has all these leaves.
pub(super) struct Correction<const N: usize> {
    pub(super) leaves: Set<N>,
    pub(super) factor: f64,
}

/// A calendar may be narrowed to the dates of a fact table by a join, just as by its own filter.
/// See [`Spread::domain_against`].
pub(super) fn corrections<const N: usize>(
    classes: &[Class<N>],
    vertices: &[Vertex<N>],
) -> Vec<Correction<N>> {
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
