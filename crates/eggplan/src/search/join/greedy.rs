//! Greedy ordering with a beam: joins ever larger sets of leaves at their real prices, and goes on
//! with the few of each size that look best.

use foldhash::HashMap;

use super::Layout;
use super::methods::Input;
use super::space::{Space, Subset};
use crate::search::Search;
use crate::search::goal::Goal;
use crate::search::task::{Floor, Task};
use crate::shape::Set;

/// More for one size of set gains little, and the time grows with its square.
pub(super) const MOST_TRIES: usize = 1000;

/// A set of leaves, with the cheapest way to join them so far.
#[derive(Clone, Copy)]
struct Part {
    input: Input,
    leaves: Set,
    /// The leaves that it may be joined to.
    next: Set,
    /// The weights of its leaves, before they were joined.
    apart: f64,
}

impl Part {
    fn new(input: Input, apart: f64, space: &Space) -> Self {
        let leaves = space.leaves(input.subset);
        Self { input, leaves, next: space.neighbors(input.subset) - leaves, apart }
    }
}

/// Its cost, and a token for that of the joins which its rows will enter.
fn weight(input: &Input) -> f64 {
    input.floor.cost + input.size.rows
}

impl Search<'_> {
    /// The cost of one plan for the region, found with about `tries` joins for each size of set.
    /// Those joins are added to the space, unless that has them all.
    pub(super) fn greedy(&mut self, layout: &mut Layout, tries: usize) -> Option<f64> {
        let (goal, leaves) = (Goal::default(), layout.leaves.len());
        let alone = |leaf| {
            let input = self.input(layout, Subset::leaf(leaf), &goal);
            Part::new(input, weight(&input), &layout.space)
        };
        let mut by_size: Vec<Vec<_>> = vec![Vec::new(), (0..leaves).map(alone).collect()];
        let mut places = HashMap::default();
        for size in 2..=leaves {
            let mut joined = Vec::<Part>::with_capacity(tries + leaves);
            for smaller in 1..=size / 2 {
                for (at, a) in by_size[size - smaller].iter().enumerate() {
                    let others = &by_size[smaller];
                    let others = if 2 * smaller == size { &others[..at] } else { others };
                    let fits =
                        |b: &&Part| a.next.intersects(b.leaves) && !a.leaves.intersects(b.leaves);
                    for b in others.iter().filter(fits) {
                        let Some((inputs, subset)) =
                            layout.space.join(a.input.subset, b.input.subset)
                        else {
                            continue;
                        };
                        layout.estimate_new_sets();
                        let (group, size) = (layout.group(subset), layout.sizes[subset.index()]);
                        let at = *places.entry(subset.index()).or_insert_with(|| {
                            let floor = Floor { cost: f64::INFINITY, ..a.input.floor };
                            joined.push(Part::new(
                                Input { subset, group, size, floor },
                                a.apart + b.apart,
                                &layout.space,
                            ));
                            joined.len() - 1
                        });
                        let cost = &mut joined[at].input.floor.cost;
                        let mut task = Task::pricing(group, &goal, size, *cost);
                        let inputs =
                            inputs.map(|it| if it == a.input.subset { a.input } else { b.input });
                        self.unordered_joins(&mut task, layout, inputs);
                        *cost = task.limit;
                    }
                }
            }
            by_size.push(promising(&joined, tries));
        }
        Some(by_size.pop()?.pop()?.input.floor.cost)
    }
}

/// The sets to go on with, until their next joins come to `tries`. Three kinds take turns: the
/// lightest, in case lookups make the other leaves cheap; that which saved most, in case they do
/// not; and the lightest in another corner of the graph, for a bushy tree.
fn promising(parts: &[Part], mut tries: usize) -> Vec<Part> {
    let mut open: Vec<_> = parts.iter().map(|part| (weight(&part.input), false, part)).collect();
    let (mut kept, mut covered) = (Vec::new(), Set::EMPTY);
    while tries > 0 {
        let turn = kept.len() % 3;
        let ranks = open.iter().map(|&(weight, is_covered, part)| {
            (turn > 0 && is_covered, if turn == 1 { weight - part.apart } else { weight })
        });
        let best = ranks.enumerate().reduce(|a, b| if b.1 < a.1 { b } else { a });
        let Some((at, _)) = best else { break };
        let (.., part) = open.swap_remove(at);
        tries = tries.saturating_sub(part.next.len());
        kept.push(*part);
        if tries > 0 && !part.leaves.is_subset(covered) {
            covered |= part.leaves;
            open.iter_mut().for_each(|it| it.1 = it.2.leaves.is_subset(covered));
        }
    }
    kept
}
