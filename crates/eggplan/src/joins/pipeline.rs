//! A left-deep tree from one chosen leaf. Under a limit it may stop after a few of that leaf's
//! rows, and so beat the tree that is cheapest to run to its end.

use super::build;
use super::graph::Graph;
use super::prices::Prices;
use super::region::Region;
use super::set::Set;
use crate::estimate::Estimator;
use crate::ir::Rel;

/// Each step takes the leaf that leaves the fewest rows, of those that an index finds if any.
pub(super) fn driven_by<const N: usize>(
    driver: usize,
    region: &Region,
    graph: &Graph<N>,
    prices: &Prices<'_, N>,
    estimator: &mut Estimator<'_>,
) -> Option<Rel> {
    let first = graph.vertices.get(driver).filter(|vertex| vertex.attached.is_none())?;
    let (mut tree, mut rows) = (first.rel.clone(), first.rows);
    let (mut joined, mut neighbors) = (Set::of(driver), first.neighbors);
    for _ in 1..graph.len() {
        let steps = (neighbors - joined).iter().filter_map(|leaf| {
            let (vertex, alone) = (&graph.vertices[leaf], Set::of(leaf));
            let may_join =
                vertex.attached.as_ref().is_none_or(|join| graph.may_attach(joined, join));
            let rows = may_join.then(|| graph.rows((joined, rows), (alone, vertex.rows)))?;
            Some((prices.lookup(joined, alone).is_none(), rows, leaf))
        });
        let (_, next_rows, leaf) = steps.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
        let vertex = &graph.vertices[leaf];
        tree = build::join(region, graph, [(joined, tree), (Set::of(leaf), vertex.rel.clone())]);
        rows = next_rows;
        estimator.set_rows(&tree, rows);
        joined |= Set::of(leaf);
        neighbors |= vertex.neighbors;
    }
    Some(tree)
}
