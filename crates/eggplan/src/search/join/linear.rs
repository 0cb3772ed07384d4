//! Linearized dynamic programming (Neumann and Radke, SIGMOD 2018): put the leaves in a good
//! left-deep order, then find the best bushy tree whose subtrees are runs of that order.

use itertools::Itertools;

use super::space::{Space, Subset};
use crate::estimate::Graph;
use crate::shape::Set;

/// Adds good orders to the space, with about `splits` splits unless one order takes more.
pub(super) fn add_orders(space: &mut Space, splits: usize) {
    let leaves = space.graph.len();
    let runs = leaves.pow(3) / 6;
    for (rank, order) in (1..).zip(orders(&space.graph)) {
        if rank == 1 || rank * runs <= splits {
            join_runs(space, &order);
        } else if rank * leaves <= splits {
            // Any leaf may be the one whose order lets a limit stop early.
            let mut leaves = order.into_iter().map(Subset::leaf);
            leaves
                .next()
                .and_then(|first| leaves.try_fold(first, |a, b| Some(space.join(a, b)?.1)));
        }
    }
}

/// Adds the ways to join each run of `order` to the space.
fn join_runs(space: &mut Space, order: &[usize]) {
    let n = order.len();
    let mut runs: Vec<Option<Subset>> = vec![None; n * n];
    // Where the runs from the current start end, since most runs are not connected.
    let mut ends = Vec::new();
    for start in (0..n).rev() {
        runs[start * n + start] = Some(Subset::leaf(order[start]));
        ends.clear();
        ends.push(start);
        for end in start + 1..n {
            for &middle in &ends {
                if let (Some(a), Some(b)) = (runs[start * n + middle], runs[(middle + 1) * n + end])
                    && let Some((_, run)) = space.join(a, b)
                {
                    runs[start * n + end] = Some(run);
                }
            }
            ends.extend(runs[start * n + end].map(|_| end));
        }
    }
}

/// For each leaf that can come first, the best left-deep order over a spanning tree, by the
/// IKKBZ algorithm. The cheapest orders come first.
fn orders(graph: &Graph) -> Vec<Vec<usize>> {
    let tree = spanning_tree(graph);
    let mut next = vec![0; graph.len()];
    let from = |root: usize| {
        let mut runs = Vec::with_capacity(graph.len());
        chain(&tree, root, None, &mut runs, &mut next);
        let mut order = Vec::with_capacity(graph.len());
        order.push(root);
        let (mut rows, mut cost) = (graph.vertices[root].rows, graph.vertices[root].rows);
        for run in runs {
            order.extend(std::iter::successors(Some(run.first), |&at| {
                (at != run.last).then(|| next[at])
            }));
            cost += rows * run.cost;
            rows *= run.growth;
        }
        (cost, order)
    };
    let costed = graph.inner.iter().map(from).sorted_by(|a, b| a.0.total_cmp(&b.0));
    costed.map(|(_, order)| legalize(graph, order)).collect()
}

/// For each leaf, its neighbors in the tree, each with the factor by which it multiplies the rows.
type SpanningTree = Vec<Vec<(usize, f64)>>;

/// Prim's algorithm, preferring the joins that give the fewest rows for their larger input, which
/// are those along keys. An attached leaf hangs from one that it reads.
fn spanning_tree(graph: &Graph) -> SpanningTree {
    let mut tree: SpanningTree = vec![Vec::new(); graph.len()];
    let alone = |leaf: usize| (Set::of(leaf), graph.vertices[leaf].rows);
    let mut nearest: Vec<Option<(f64, usize, f64)>> = vec![None; graph.len()];
    let mut outside = graph.inner;
    let mut added = outside.first();
    while let Some(from) = added {
        outside = outside - Set::of(from);
        for to in (graph.vertices[from].neighbors & outside).iter() {
            let rows = graph.rows(alone(from).0 | alone(to).0);
            let weight = rows / alone(from).1.max(alone(to).1);
            if nearest[to].is_none_or(|(known, ..)| weight < known) {
                nearest[to] = Some((weight, from, rows));
            }
        }
        let reachable = outside.iter().filter_map(|to| Some((to, nearest[to]?)));
        added = reachable.min_by(|a, b| a.1.0.total_cmp(&b.1.0)).map(|(to, (_, from, rows))| {
            tree[from].push((to, rows / alone(from).1));
            tree[to].push((from, rows / alone(to).1));
            to
        });
    }
    for (leaf, vertex) in graph.vertices.iter().enumerate() {
        let host = vertex.neighbors.iter().take_while(|&host| host < leaf).last();
        if let Some((attached, host)) = vertex.attached.as_ref().zip(host) {
            tree[host].push((leaf, attached.fanout));
        }
    }
    tree
}

/// Leaves that stay together, linked from `first` to `last`.
#[derive(Clone, Copy)]
struct Run {
    first: usize,
    last: usize,
    /// The rows that it gives for each row that enters.
    growth: f64,
    /// The rows of all its joins for each row that enters.
    cost: f64,
}

impl Run {
    fn rank(&self) -> f64 {
        (self.growth - 1.0) / self.cost
    }
}

/// Appends all that hangs below `leaf`, as runs of ascending rank.
fn chain(
    tree: &SpanningTree,
    leaf: usize,
    parent: Option<usize>,
    runs: &mut Vec<Run>,
    next: &mut [usize],
) {
    let start = runs.len();
    for &(child, growth) in tree[leaf].iter().filter(|(child, _)| Some(*child) != parent) {
        let below = runs.len();
        chain(tree, child, Some(leaf), runs, next);
        // What would rather come before the child has to follow it at once.
        let growth = growth.max(1e-30);
        let mut head = Run { first: child, last: child, growth, cost: growth };
        let mut end = below;
        while let Some(run) = runs.get(end).filter(|run| run.rank().total_cmp(&head.rank()).is_le())
        {
            next[head.last] = run.first;
            head.last = run.last;
            head.cost += head.growth * run.cost;
            head.growth *= run.growth;
            end += 1;
        }
        runs.drain(below..end);
        runs.insert(below, head);
    }
    runs[start..].sort_by(|a, b| a.rank().total_cmp(&b.rank()));
}

/// Puts off each attached leaf until all that it needs has come.
fn legalize(graph: &Graph, mut order: Vec<usize>) -> Vec<usize> {
    let mut before = Set::EMPTY;
    for at in 0..order.len() {
        let is_ready = |&leaf: &usize| {
            graph.vertices[leaf].attached.as_ref().is_none_or(|join| join.needs.is_subset(before))
        };
        let skipped = order[at..].iter().position(is_ready).unwrap_or(0);
        order[at..=at + skipped].rotate_right(1);
        before |= Set::of(order[at]);
    }
    order
}
