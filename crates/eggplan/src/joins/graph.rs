//! A region as a graph: which leaves may be joined, on what, and how many rows that gives.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::classes::{self, Class, Composite, Correction};
use super::region::{Attachment, Region, is_plain_left};
use super::set::Set;
use crate::estimate::{Estimator, MAX_ROWS};
use crate::ir::{ColumnId, ColumnSet, CompareOp, Expr, ExprKind, Facts, Join, JoinKind, Rel};

pub(super) struct Graph<const N: usize> {
    pub(super) vertices: Vec<Vertex<N>>,
    /// The leaves that are inputs of inner joins. The others are attached.
    pub(super) inner: Set<N>,
    pub(super) classes: Vec<Class<N>>,
    composites: Vec<Composite<N>>,
    corrections: Vec<Correction<N>>,
    /// The conjuncts that are in no class, each after those that were written below it.
    pub(super) predicates: Vec<Predicate<N>>,
    owners: HashMap<ColumnId, usize>,
}

pub(super) struct Vertex<const N: usize> {
    pub(super) rel: Rel,
    pub(super) rows: f64,
    pub(super) neighbors: Set<N>,
    /// The neighbors with which it has an equality.
    pub(super) equated: Set<N>,
    pub(super) attached: Option<Attached<N>>,
}

/// The conflict rule of a join other than an inner one.
pub(super) struct Attached<const N: usize> {
    pub(super) join: Join,
    /// The leaves that its left input must have.
    pub(super) needs: Set<N>,
    /// The rows that it makes of each left row.
    pub(super) fanout: f64,
    /// Whether it may be done inside the right input of an earlier left join.
    nests: bool,
}

pub(super) struct Predicate<const N: usize> {
    pub(super) expr: Expr,
    /// The leaves that must be joined before it is tested.
    pub(super) needs: Set<N>,
    selectivity: f64,
    is_equated: bool,
    /// If it can fail, the operator that held it. It then needs all the leaves below that, and
    /// follows their conditions, so that it meets no row that the query kept from it.
    pub(super) held_by: Option<usize>,
}

impl<const N: usize> Graph<N> {
    pub(super) fn new(region: &Region, estimator: &mut Estimator<'_>) -> Self {
        let mut graph = Self {
            vertices: Vec::with_capacity(region.leaves.len()),
            inner: Set::EMPTY,
            classes: Vec::new(),
            composites: Vec::new(),
            corrections: Vec::new(),
            predicates: Vec::new(),
            owners: HashMap::default(),
        };
        for (at, leaf) in region.leaves.iter().enumerate() {
            let (rel, none) = (leaf.rel.clone(), Set::EMPTY);
            let rows = estimator.rows(&rel).max(1.0);
            graph.owners.extend(rel.columns().iter().map(|column| (column, at)));
            graph.vertices.push(Vertex {
                rel,
                rows,
                neighbors: none,
                equated: none,
                attached: None,
            });
            match &leaf.attachment {
                Some(attachment) => graph.attach(at, attachment, estimator),
                None => graph.inner |= Set::of(at),
            }
        }
        let mut equalities = Vec::new();
        for conjunct in &region.conjuncts {
            match graph.transitive_equality(&conjunct.expr) {
                Some(sides) => equalities.push(sides),
                None => graph.add_predicate(&conjunct.expr, conjunct.operator, region, estimator),
            }
        }
        graph.classes = classes::gather(&equalities, &graph.vertices, estimator);
        graph.corrections = classes::corrections(&graph.classes, &graph.vertices);
        graph.composites = classes::composites(&graph.classes, estimator);
        for class in &graph.classes {
            for leaf in class.leaves.iter() {
                let vertex = &mut graph.vertices[leaf];
                vertex.equated |= class.leaves - Set::of(leaf);
                vertex.neighbors |= vertex.equated;
            }
        }
        graph.connect_components();
        graph
    }

    pub(super) fn len(&self) -> usize {
        self.vertices.len()
    }

    pub(super) fn all(&self) -> Set<N> {
        (0..self.len()).collect()
    }

    /// Every pair of sets that are connected, in themselves and to each other, up to `limit`.
    pub(super) fn pairs(&self, limit: usize) -> Option<Vec<[u64; 2]>> {
        let neighbors = self.vertices.iter().map(|vertex| vertex.neighbors.0[0]);
        (N == 1).then(|| super::exact::pairs(&neighbors.collect::<Vec<_>>(), limit))?
    }

    /// The leaves that give these columns.
    pub(super) fn owners(&self, columns: &ColumnSet) -> Set<N> {
        columns.iter().filter_map(|column| self.owners.get(&column).copied()).collect()
    }

    fn attach(&mut self, at: usize, attachment: &Attachment, estimator: &mut Estimator<'_>) {
        let Attachment { join, written, left } = attachment;
        let own = Set::of(at);
        let reads =
            join.exprs().fold(Set::EMPTY, |all, expr| all | self.owners(expr.columns())) - own;
        let can_fail = join.exprs().any(Expr::can_fail)
            || (join.kind == JoinKind::Single
                && !self.vertices[at].rel.facts().matches_at_most_once(&join.on));
        let needs = if can_fail { left.clone().collect() } else { reads };
        let nests = is_plain_left(join) && !reads.is_empty() && !reads.intersects(self.inner) && {
            let mut padded = ColumnSet::new();
            reads.iter().for_each(|leaf| padded |= self.vertices[leaf].rel.columns());
            join.on.iter().any(|conjunct| conjunct.rejects_nulls(&padded))
        };
        let is_equated = join.exprs().any(|expr| self.equated_sides(expr).is_some());
        // A join that reads nothing of its left input still needs some neighbor there.
        for leaf in if reads.is_empty() { Set::of(left.start) } else { reads }.iter() {
            self.link(at, leaf, is_equated);
        }
        if let JoinKind::Mark { column, .. } = join.kind {
            self.owners.insert(column, at);
        }
        let fanout = estimator.fanout(written);
        self.vertices[at].attached = Some(Attached { join: join.clone(), needs, fanout, nests });
    }

    /// The two sides of an equality that other equalities may stand in for.
    fn transitive_equality<'e>(&self, expr: &'e Expr) -> Option<[(usize, &'e Expr); 2]> {
        let ExprKind::Compare(CompareOp::Eq, a, b) = expr.kind() else { return None };
        let (x, y) = (a.data_type(), b.data_type());
        let owner = |side: &Expr| self.owners.get(&side.as_column()?).copied();
        let (left, right) = (owner(a)?, owner(b)?);
        let is_transitive = Facts::compare_alike(x, y);
        let are_inner = self.inner.contains(left) && self.inner.contains(right);
        (is_transitive && are_inner && left != right).then_some([(left, a), (right, b)])
    }

    /// The leaves on each side of an equality that a hash table could serve.
    fn equated_sides(&self, expr: &Expr) -> Option<[Set<N>; 2]> {
        let ExprKind::Compare(CompareOp::Eq | CompareOp::NotDistinct, a, b) = expr.kind() else {
            return None;
        };
        let [a, b] = [a, b].map(|side| self.owners(side.columns()));
        (!a.is_empty() && !b.is_empty() && !a.intersects(b)).then_some([a, b])
    }

    fn add_predicate(
        &mut self,
        expr: &Expr,
        at: usize,
        region: &Region,
        estimator: &mut Estimator<'_>,
    ) {
        let (operator, below) = &region.operators[at];
        let reads = self.owners(expr.columns());
        let held_by = expr.can_fail().then_some(at);
        let mut needs = if held_by.is_some() { below.clone().collect() } else { reads };
        if needs.is_empty() {
            needs = Set::of(below.start);
        }
        if let Some(leaf) =
            needs.first().filter(|_| needs.len() == 1 && needs.is_subset(self.inner))
        {
            let vertex = &mut self.vertices[leaf];
            vertex.rel = vertex.rel.clone().filter(vec![expr.clone()]);
            vertex.rows = estimator.rows(&vertex.rel).max(1.0);
            return;
        }
        let is_equated = self.equated_sides(expr).is_some();
        let linked = reads & self.inner;
        for (a, b) in linked.iter().zip(linked.iter().skip(1)) {
            self.link(a, b, is_equated);
        }
        let selectivity = estimator.cross_selectivity(operator.inputs(), expr).max(1e-12);
        self.predicates.push(Predicate {
            expr: expr.clone(),
            needs,
            selectivity,
            is_equated,
            held_by,
        });
    }

    fn link(&mut self, a: usize, b: usize, is_equated: bool) {
        for (from, to) in [(a, b), (b, a)] {
            self.vertices[from].neighbors |= Set::of(to);
            if is_equated {
                self.vertices[from].equated |= Set::of(to);
            }
        }
    }

    /// Allows the cross products that cannot be avoided, between the smallest leaves.
    fn connect_components(&mut self) {
        let mut smallest = SmallVec::<[usize; 4]>::new();
        let by_rows =
            |a: &usize, b: &usize| self.vertices[*a].rows.total_cmp(&self.vertices[*b].rows);
        let mut rest = self.inner;
        while let Some(start) = rest.first() {
            let (mut component, mut frontier) = (Set::EMPTY, Set::of(start));
            while !frontier.is_empty() {
                component |= frontier;
                let reached = frontier.iter().map(|leaf| self.vertices[leaf].neighbors);
                frontier =
                    (reached.fold(Set::EMPTY, |all, next| all | next) & self.inner) - component;
            }
            smallest.extend(component.iter().min_by(by_rows));
            rest = rest - component;
        }
        smallest.sort_by(by_rows);
        for pair in smallest.windows(2) {
            self.link(pair[0], pair[1], false);
        }
    }

    /// The join that is still to attach these leaves, if they are all attached ones.
    pub(super) fn pending(&self, set: Set<N>) -> Option<&Attached<N>> {
        if set.intersects(self.inner) {
            return None;
        }
        self.vertices[set.first()?].attached.as_ref()
    }

    /// Whether `left` may be the left input of the join that attaches `right`.
    pub(super) fn may_attach(&self, left: Set<N>, right: &Attached<N>) -> bool {
        let hosts = |host: &Attached<N>| right.nests && is_plain_left(&host.join);
        right.needs.is_subset(left) && self.pending(left).is_none_or(hosts)
    }

    /// The predicates that are tested when these two are joined.
    pub(super) fn tested(
        &self,
        left: Set<N>,
        right: Set<N>,
    ) -> impl Iterator<Item = &Predicate<N>> {
        let has = |set: Set<N>, needs: Set<N>| needs.is_subset(set) && set.intersects(self.inner);
        self.predicates.iter().filter(move |Predicate { needs, .. }| {
            has(left | right, *needs) && !has(left, *needs) && !has(right, *needs)
        })
    }

    /// How many conjuncts the join of two sets has.
    pub(super) fn conditions(&self, left: Set<N>, right: Set<N>) -> usize {
        let crosses =
            |class: &&Class<N>| class.leaves.intersects(left) && class.leaves.intersects(right);
        let own = self.pending(right).map_or(0, |attached| attached.join.on.len());
        own + self.classes.iter().filter(crosses).count() + self.tested(left, right).count()
    }

    /// The share of the pairs with equal keys that pass the other conjuncts of a join.
    pub(super) fn residual(&self, left: Set<N>, right: Set<N>) -> f64 {
        self.tested(left, right)
            .filter(|test| !test.is_equated)
            .map(|test| test.selectivity)
            .product()
    }

    /// The rows of the join of two sets, each given with its own rows.
    pub(super) fn rows(&self, left: (Set<N>, f64), right: (Set<N>, f64)) -> f64 {
        let joined = if right.0.intersects(self.inner) {
            let domain = classes::joint_domain(&self.classes, &self.composites, left.0, right.0);
            left.1 * right.1 / domain
        } else {
            let attached = right.0.iter().filter_map(|leaf| self.vertices[leaf].attached.as_ref());
            attached.fold(left.1, |rows, attached| rows * attached.fanout)
        };
        let rows = self.tested(left.0, right.0).fold(joined, |rows, test| rows * test.selectivity);
        let is_new = |leaves: Set<N>| {
            leaves.is_subset(left.0 | right.0)
                && leaves.intersects(left.0)
                && leaves.intersects(right.0)
        };
        let corrections = self.corrections.iter().filter(|correction| is_new(correction.leaves));
        let rows = corrections.fold(rows, |rows, correction| rows * correction.factor);
        // Fractions of a row are kept, so that a set has the same rows however it is reached.
        if rows >= MIN_ROWS { rows.min(MAX_ROWS) } else { MIN_ROWS }
    }
}

const MIN_ROWS: f64 = 1.0 / MAX_ROWS;
