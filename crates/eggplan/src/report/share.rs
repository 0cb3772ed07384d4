//! Where a plan's cost is spent.

use super::Tree;

impl Tree {
    /// Each operator's own share of the whole cost, over all its runs, in the order of
    /// [`walk`](Self::walk). They add up to 1, unless the plan has no cost.
    pub(crate) fn shares(&self) -> Vec<f64> {
        let has_cost = self.cost.is_some_and(|cost| cost > 0.0);
        let (mut shares, mut pending) = (Vec::new(), vec![(self, f64::from(has_cost))]);
        while let Some((node, whole)) = pending.pop() {
            let (mut own, first) = (whole, pending.len());
            for (position, input) in node.inputs.iter().enumerate() {
                let runs = if position == 1 { node.reruns() } else { 1.0 };
                let part = input.cost.zip(node.cost).map_or(0.0, |(part, all)| runs * (part / all));
                // Under a limit, fewer runs are paid for than there are rows.
                let part = if part > 0.0 { own.min(whole * part) } else { 0.0 };
                own -= part;
                pending.push((input, part));
            }
            pending[first..].reverse();
            shares.push(own);
        }
        shares
    }

    /// How often its second input runs.
    fn reruns(&self) -> f64 {
        match (self.op.as_str(), &self.inputs[..]) {
            ("Apply" | "IndexLookupJoin", [left, _]) => left.rows,
            ("Recursive", [_, step]) => (self.rows / step.rows.max(1.0)).max(1.0),
            _ => 1.0,
        }
    }
}
