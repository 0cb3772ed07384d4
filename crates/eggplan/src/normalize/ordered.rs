//! Windows and limits, whose results depend on the rows around each row.

use super::guards::computes;
use super::{Pass, filter, is_empty, simplify, with_columns_of};
use crate::ir::{ColumnSet, Expr, Limit, Op, Rel, Window};

impl Pass<'_> {
    pub(super) fn window(
        &mut self,
        window: &Window,
        input: &Rel,
        conjuncts: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Rel {
        let read = with_columns_of(needed, &conjuncts);
        let live = window.calls.iter().filter(|(column, _)| read.contains(*column));
        let calls: Vec<_> =
            live.map(|(column, call)| (*column, call.map_exprs(simplify))).collect();
        if calls.is_empty() {
            return self.rewrite(input, conjuncts, needed);
        }
        let op = Op::Window(Window::new(window.partition.clone(), window.order.clone(), calls));
        let own = input.columns() | &op.defines();
        let (below, above) = filter::split_by_keys(conjuncts, &window.partition, &own);
        let read = &with_columns_of(needed, &above) | &op.reads();
        let input = self.exactly(input, below, &(&read & input.columns()));
        if is_empty(&input) {
            return input;
        }
        self.hold(Rel::new(op, [input]), above)
    }

    pub(super) fn limit(
        &mut self,
        limit: &Limit,
        input: &Rel,
        conjuncts: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Rel {
        let (count, offset) =
            (limit.count.as_ref().map(simplify), limit.offset.as_ref().map(simplify));
        let mut limit = Limit::new(limit.order.clone(), count, offset);
        if limit.known_offset() == Some(0) && !limit.is_fence() {
            limit.offset = None;
        }
        if limit.known_count() == Some(0) {
            return Rel::empty(needed);
        }
        let mut read = with_columns_of(needed, &conjuncts);
        read.extend(limit.order.iter().map(|key| key.column));
        let input = self.exactly(input, Vec::new(), &(&read & input.columns()));
        if is_empty(&input) || (keeps_every_row(&limit, &input) && !conjuncts.iter().any(computes))
        {
            return self.rewrite(&input, conjuncts, needed);
        }
        self.hold(input.limit(limit), conjuncts)
    }
}

fn keeps_every_row(limit: &Limit, input: &Rel) -> bool {
    let fits = |count| input.facts().max_rows().is_some_and(|rows| rows <= count);
    limit.offset.is_none() && (limit.count.is_none() || limit.known_count().is_some_and(fits))
}
