//! A region as a graph: which leaves may be joined, on what, and how many rows that gives.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::equal_columns::{self, Composite, Correction, EqualColumns};
use super::{Estimator, MAX_ROWS};
use crate::ir::{ColumnId, ColumnSet, CompareOp, Expr, ExprKind, Facts, Join, JoinKind, Rel};
use crate::shape::{Attachment, Region, Set, is_plain_left};

pub(crate) struct Graph {
    pub(crate) root: Rel,
    pub(crate) region: Region,
    pub(crate) vertices: Vec<Vertex>,
    /// The leaves that are inputs of inner joins. The others are attached.
    pub(crate) inner: Set,
    /// The transitive classes come first. Each other is an equality that is also a predicate.
    pub(super) equalities: Vec<EqualColumns>,
    transitive: usize,
    composites: Vec<Composite>,
    corrections: Vec<Correction>,
    /// The conjuncts that are in no transitive class, each after those written below it.
    pub(crate) predicates: Vec<Predicate>,
    owners: HashMap<ColumnId, usize>,
}

pub(crate) struct Vertex {
    pub(crate) rel: Rel,
    pub(crate) rows: f64,
    pub(crate) neighbors: Set,
    pub(crate) attached: Option<Attached>,
}

/// The conflict rule of a join other than an inner one.
pub(crate) struct Attached {
    pub(crate) join: Join,
    /// Its conjuncts, and then the test of a mark join.
    pub(crate) tests: Vec<Predicate>,
    /// The leaves that its left input must have.
    pub(crate) needs: Set,
    /// The rows that it makes of each left row.
    pub(crate) fanout: f64,
    /// Whether it may be done inside the right input of an earlier left join.
    nests: bool,
}

pub(crate) struct Predicate {
    pub(crate) expr: Expr,
    /// The leaves that must be joined before it is tested.
    pub(crate) needs: Set,
    pub(crate) selectivity: f64,
    /// The leaves of each operand, if it is an equality that a hash table could serve.
    pub(crate) sides: Option<[Set; 2]>,
    /// If it can fail, the operator that held it. It then needs all the leaves below that, and
    /// follows their conditions, so that it meets no row that the query kept from it.
    pub(crate) held_by: Option<usize>,
}

/// A product whose factors may take it out of the range of a float on the way.
pub(super) struct Product {
    value: f64,
    /// The power of [`MAX_ROWS`] that multiplies it.
    scale: i32,
}

impl Product {
    pub(super) fn times(&mut self, factor: f64) {
        self.value *= factor;
        if self.value > MAX_ROWS {
            (self.value, self.scale) = (self.value / MAX_ROWS, self.scale + 1);
        } else if self.value < 1.0 && self.scale > 0 {
            (self.value, self.scale) = (self.value * MAX_ROWS, self.scale - 1);
        }
    }
}

impl Graph {
    pub(super) fn new(root: &Rel, estimator: &mut Estimator) -> Self {
        let region = Region::under(root);
        let mut graph = Self {
            root: root.clone(),
            region: Region::default(),
            vertices: Vec::with_capacity(region.leaves.len()),
            inner: Set::EMPTY,
            equalities: Vec::new(),
            transitive: 0,
            composites: Vec::new(),
            corrections: Vec::new(),
            predicates: Vec::new(),
            owners: HashMap::with_capacity_and_hasher(root.columns().len(), Default::default()),
        };
        for (at, leaf) in region.leaves.iter().enumerate() {
            let (rel, rows) = (leaf.rel.clone(), estimator.rows(&leaf.rel).max(1.0));
            graph.owners.extend(rel.columns().iter().map(|column| (column, at)));
            graph.vertices.push(Vertex { rel, rows, neighbors: Set::EMPTY, attached: None });
            match &leaf.attachment {
                Some(attachment) => graph.attach(at, attachment, estimator),
                None => graph.inner |= Set::of(at),
            }
        }
        let mut equalities = Vec::new();
        for conjunct in &region.conjuncts {
            match graph.transitive_equality(&conjunct.expr) {
                Some(sides) => equalities.push(sides),
                None => graph.add_predicate(&conjunct.expr, conjunct.operator, &region, estimator),
            }
        }
        let classes = equal_columns::gather(&equalities, &graph.vertices, estimator);
        for class in &classes {
            for leaf in class.leaves.iter() {
                graph.vertices[leaf].neighbors |= class.leaves - Set::of(leaf);
            }
        }
        graph.transitive = classes.len();
        graph.equalities.splice(..0, classes);
        graph.corrections = equal_columns::corrections(&graph.equalities, &graph.vertices);
        graph.composites = equal_columns::composites(&graph.equalities, estimator);
        graph.connect_components();
        // The embedder's figure for a join inside the region carries upward.
        for (operator, leaves) in region.operators.iter().filter(|it| !it.0.ptr_eq(root)) {
            if let Some(rows) = estimator.overridden_rows(operator) {
                let leaves = leaves.clone().collect();
                graph.corrections.push(Correction { leaves, factor: rows / graph.rows(leaves) });
            }
        }
        Self { region, ..graph }
    }

    pub(crate) fn len(&self) -> usize {
        self.vertices.len()
    }

    pub(crate) fn all(&self) -> Set {
        (0..self.len()).collect()
    }

    /// The classes of which any two columns may be joined.
    pub(crate) fn classes(&self) -> &[EqualColumns] {
        &self.equalities[..self.transitive]
    }

    /// The leaf that gives this column.
    pub(crate) fn owner(&self, column: ColumnId) -> Option<usize> {
        self.owners.get(&column).copied()
    }

    /// The leaves that give these columns.
    pub(crate) fn owners(&self, columns: &ColumnSet) -> Set {
        columns.iter().filter_map(|column| self.owner(column)).collect()
    }

    fn attach(&mut self, at: usize, attachment: &Attachment, estimator: &mut Estimator) {
        let Attachment { join, written, left } = attachment;
        let tests: Vec<_> = join.exprs().map(|expr| self.predicate(expr)).collect();
        let reads = tests.iter().fold(Set::EMPTY, |all, test| all | test.needs) - Set::of(at);
        let can_fail = join.exprs().any(Expr::can_fail)
            || (join.kind == JoinKind::Single
                && !self.vertices[at].rel.facts().matches_at_most_once(&join.on));
        let needs = if can_fail { left.clone().collect() } else { reads };
        let nests = is_plain_left(join) && !reads.is_empty() && !reads.intersects(self.inner) && {
            let mut padded = ColumnSet::new();
            reads.iter().for_each(|leaf| padded |= self.vertices[leaf].rel.columns());
            join.on.iter().any(|conjunct| conjunct.rejects_nulls(&padded))
        };
        // A join that reads nothing of its left input still needs some neighbor there.
        for leaf in if reads.is_empty() { Set::of(left.start) } else { reads }.iter() {
            self.link(at, leaf);
        }
        if let JoinKind::Mark { column, .. } = join.kind {
            self.owners.insert(column, at);
        }
        let (join, fanout) = (join.clone(), estimator.fanout(written));
        self.vertices[at].attached = Some(Attached { join, tests, needs, fanout, nests });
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
    fn equated_sides(&self, expr: &Expr) -> Option<[Set; 2]> {
        let ExprKind::Compare(CompareOp::Eq | CompareOp::NotDistinct, a, b) = expr.kind() else {
            return None;
        };
        let [a, b] = [a, b].map(|side| self.owners(side.columns()));
        (!expr.is_volatile() && !a.is_empty() && !b.is_empty() && !a.intersects(b))
            .then_some([a, b])
    }

    fn predicate(&self, expr: &Expr) -> Predicate {
        let (needs, sides) = (self.owners(expr.columns()), self.equated_sides(expr));
        Predicate { expr: expr.clone(), needs, selectivity: 1.0, sides, held_by: None }
    }

    fn add_predicate(
        &mut self,
        expr: &Expr,
        at: usize,
        region: &Region,
        estimator: &mut Estimator,
    ) {
        let mut predicate = self.predicate(expr);
        let (reads, below) = (predicate.needs, &region.operators[at].1);
        if expr.can_fail() {
            (predicate.needs, predicate.held_by) = (below.clone().collect(), Some(at));
        } else if reads.is_empty() {
            predicate.needs = Set::of(below.start);
        }
        let linked = reads & self.inner;
        linked.iter().zip(linked.iter().skip(1)).for_each(|(a, b)| self.link(a, b));
        let is_pair = reads.len() == 2 && linked == reads && predicate.needs == reads;
        if let (Some([x, y]), ExprKind::Compare(op, a, b), true) =
            (predicate.sides, expr.kind(), is_pair)
        {
            let equal: SmallVec<[_; 2]> = x.iter().chain(y.iter()).zip([a, b]).collect();
            let class = EqualColumns::new(&equal, !op.is_strict(), &self.vertices, estimator);
            self.equalities.extend(class);
        } else {
            let scope = estimator.inputs_of(region, reads);
            predicate.selectivity = estimator.share(&scope, expr).max(1e-12);
        }
        self.predicates.push(predicate);
    }

    fn link(&mut self, a: usize, b: usize) {
        self.vertices[a].neighbors |= Set::of(b);
        self.vertices[b].neighbors |= Set::of(a);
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
            self.link(pair[0], pair[1]);
        }
    }

    /// The join that is still to attach these leaves, if they are all attached ones.
    pub(crate) fn pending(&self, set: Set) -> Option<&Attached> {
        if set.intersects(self.inner) {
            return None;
        }
        self.vertices[set.first()?].attached.as_ref()
    }

    /// Whether `left` may be the left input of the join that attaches `right`.
    pub(crate) fn may_attach(&self, left: Set, right: &Attached) -> bool {
        let hosts = |host: &Attached| right.nests && is_plain_left(&host.join);
        right.needs.is_subset(left) && self.pending(left).is_none_or(hosts)
    }

    /// Whether the join of these leaves has tested the predicate.
    pub(crate) fn has_tested(&self, leaves: Set, predicate: &Predicate) -> bool {
        predicate.needs.is_subset(leaves) && leaves.intersects(self.inner) && leaves.len() > 1
    }

    /// The rows of the join of some leaves, in whatever order. It may be a fraction of one.
    pub(crate) fn rows(&self, leaves: Set) -> f64 {
        let mut rows = Product { value: 1.0, scale: 0 };
        let host = leaves.first().filter(|_| !leaves.intersects(self.inner));
        for leaf in leaves.iter() {
            let vertex = &self.vertices[leaf];
            let attached = vertex.attached.as_ref().filter(|_| host != Some(leaf));
            rows.times(attached.map_or(vertex.rows, |attached| attached.fanout));
        }
        let corrections = self.corrections.iter().filter(|it| it.leaves.is_subset(leaves));
        corrections.for_each(|correction| rows.times(correction.factor));
        equal_columns::apply(&self.equalities, &self.composites, leaves, &mut rows);
        let tested = self.predicates.iter().filter(|it| self.has_tested(leaves, it));
        tested.for_each(|predicate| rows.times(predicate.selectivity));
        // The last bits depend on the order of the factors, and must not break a tie.
        let rounded = f64::from_bits((rows.value.to_bits() + (1 << 15)) & !0xFFFF);
        if rows.scale > 0 { MAX_ROWS } else { rounded.clamp(1.0 / MAX_ROWS, MAX_ROWS) }
    }
}
