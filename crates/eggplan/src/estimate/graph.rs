//! A region as a graph: which leaves may be joined, on what, and how many rows that gives.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::column_estimate::{EquivalenceId, Pool};
use super::equal_columns::{self, Correction, EqualColumns, Member};
use super::equalities::Equalities;
use super::joins::JoinEstimate;
use super::{ColumnEstimate, Effect, Estimator, MAX_ROWS, Node, NodeId};
use crate::ir::{ColumnId, ColumnSet, CompareOp, Expr, ExprKind, Facts, Join, JoinKind, Rel};
use crate::shape::{Attachment, Region, Set, is_plain_left};

pub(crate) struct Graph {
    pub(crate) root: Rel,
    pub(crate) region: Region,
    pub(crate) vertices: Vec<Vertex>,
    /// The leaves that are inputs of inner joins. The others are attached.
    pub(crate) inner: Set,
    /// The transitive classes come first. Each other is an equality that is also a predicate.
    pub(super) equalities: Equalities,
    transitive: usize,

    pub(super) corrections: Vec<Correction>,
    /// The conjuncts that are in no transitive class, each after those written below it.
    pub(crate) predicates: Vec<Predicate>,
    owners: HashMap<ColumnId, usize>,
}

pub(crate) struct Vertex {
    pub(crate) rel: Rel,
    pub(crate) rows: f64,
    pub(crate) neighbors: Set,
    pub(crate) attached: Option<Attached>,
    /// Where its columns are estimated. For an attached leaf that is after its join has padded them.
    pub(super) node: NodeId,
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
    /// The left columns that a semi join equates, as they are in the rows that it keeps.
    pub(super) narrowed: Vec<(EquivalenceId, ColumnEstimate)>,
    /// The leaves that already keep only the values that a semi join would.
    implied_by: Set,
    /// Whether it may be done inside the right input of an earlier left join.
    nests: bool,
}

impl Attached {
    /// The rows that it makes of each row of the join of the other leaves.
    pub(super) fn fanout_in(&self, leaves: Set) -> f64 {
        if self.implied_by.intersects(leaves) { 1.0 } else { self.fanout }
    }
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
    pub(super) const ONE: Self = Self { value: 1.0, scale: 0 };

    /// Without the last bits, which depend on the order of the factors and must not break a tie.
    pub(super) fn rounded(&self) -> f64 {
        let rounded = f64::from_bits((self.value.to_bits() + (1 << 15)) & !0xFFFF);
        if self.scale > 0 { MAX_ROWS } else { rounded.clamp(1.0 / MAX_ROWS, MAX_ROWS) }
    }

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
            equalities: Equalities::default(),
            transitive: 0,
            corrections: Vec::new(),
            predicates: Vec::new(),
            owners: HashMap::with_capacity_and_hasher(root.columns().len(), Default::default()),
        };
        for (at, leaf) in region.leaves.iter().enumerate() {
            let (rel, node) = (leaf.rel.clone(), estimator.estimate(&leaf.rel));
            let rows = estimator.node(node).rows.max(1.0);
            graph.owners.extend(rel.columns().iter().map(|column| (column, at)));
            graph.vertices.push(Vertex { rel, rows, neighbors: Set::EMPTY, attached: None, node });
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
        let mut classes = equal_columns::gather(&equalities, &graph.vertices, estimator);
        for class in &classes {
            for leaf in class.leaves.iter() {
                graph.vertices[leaf].neighbors |= class.leaves - Set::of(leaf);
            }
        }
        graph.transitive = classes.len();
        classes.append(&mut graph.equalities.classes);
        graph.corrections = equal_columns::corrections(&classes, &graph.vertices);
        graph.equalities = Equalities::new(classes, estimator);
        // Buckets know which of a calendar's days have sales, and need no guess at that.
        graph.corrections.retain(|it| graph.equalities.buckets_in(it.leaves).next().is_none());
        graph.find_implied_semi_joins();
        graph.connect_components();
        graph.take_given_rows(&region, estimator);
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
        &self.equalities.classes[..self.transitive]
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
        let hosts = if reads.is_empty() { Set::of(left.start) } else { reads };
        hosts.iter().for_each(|leaf| self.link(at, leaf));
        if let JoinKind::Mark { column, .. } = join.kind {
            self.owners.insert(column, at);
        }
        let (hosts, right) = (self.nodes(hosts), self.vertices[at].node);
        let JoinEstimate { fanout, effect } = estimator.join(join, &hosts, right);
        let Effect { dropped, padded: [_, padded], narrowed, marked, .. } = effect;
        let dropped = dropped.into_iter().skip(1).collect();
        let effect = Effect { dropped, padded: [padded, 0.0], marked, ..Effect::default() };
        let (rel, rows) = (written.clone(), self.vertices[at].rows.max(2.0));
        let inputs = SmallVec::from_elem(right, 1);
        self.vertices[at].node =
            estimator.add(Node { rel, rows, inputs, effect, defined: Vec::new() });
        let (join, implied_by) = (join.clone(), Set::EMPTY);
        self.vertices[at].attached =
            Some(Attached { join, tests, needs, fanout, narrowed, implied_by, nests });
    }

    /// Where the columns of some leaves are estimated. An attached leaf's join also names the
    /// columns of its left input, so the inner leaves come first.
    pub(super) fn nodes(&self, leaves: Set) -> SmallVec<[NodeId; 2]> {
        let ordered = (leaves & self.inner).iter().chain((leaves - self.inner).iter());
        ordered.map(|leaf| self.vertices[leaf].node).collect()
    }

    /// A rule may copy a filter into a semi join, which then drops nothing beside the original:
    /// `FROM sales, cheap WHERE item = cheap.id AND item IN (SELECT id FROM cheap)`.
    fn find_implied_semi_joins(&mut self) {
        let mut earlier = SmallVec::<[(usize, EquivalenceId, Pool); 2]>::new();
        for (leaf, vertex) in self.vertices.iter_mut().enumerate() {
            let Some(join) = vertex.attached.as_mut().filter(|it| it.tests.len() == 1) else {
                continue;
            };
            let [(host, ColumnEstimate { pool: Some(pool), .. })] = join.narrowed[..] else {
                continue;
            };
            let classes = self.equalities.classes.iter().map(|class| &class.members);
            let equal =
                classes.filter(|all| all.iter().any(|it| it.estimate.class == host)).flatten();
            let is_equal =
                |class| class == host || equal.clone().any(|it| it.estimate.class == class);
            let semi = earlier.iter().filter(|it| it.2 == pool && is_equal(it.1)).map(|it| it.0);
            let inner = equal.clone().filter(|it| it.estimate.pool == Some(pool)).map(|it| it.leaf);
            join.implied_by = semi.chain(inner).collect::<Set>() - join.needs;
            earlier.push((leaf, host, pool));
        }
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
            let sides = x.iter().chain(y.iter()).zip([a, b]);
            let members = sides
                .map(|(leaf, it)| Member::new(leaf, it, self.vertices[leaf].node, estimator))
                .collect();
            self.equalities.classes.extend(EqualColumns::new(members, !op.is_strict()));
        } else {
            predicate.selectivity = estimator.share(&self.nodes(reads), expr).max(1e-12);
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
        let mut rows = Product::ONE;
        let host = leaves.first().filter(|_| !leaves.intersects(self.inner));
        for leaf in leaves.iter() {
            let vertex = &self.vertices[leaf];
            let attached = vertex.attached.as_ref().filter(|_| host != Some(leaf));
            rows.times(attached.map_or(vertex.rows, |attached| attached.fanout_in(leaves)));
        }
        let corrections = self.corrections.iter().filter(|it| it.leaves.is_subset(leaves));
        corrections.for_each(|correction| rows.times(correction.factor));
        self.equalities.apply(leaves, &mut rows);
        let tested = self.predicates.iter().filter(|it| self.has_tested(leaves, it));
        tested.for_each(|predicate| rows.times(predicate.selectivity));

        rows.rounded()
    }
}
