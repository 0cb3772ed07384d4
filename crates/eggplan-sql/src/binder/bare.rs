//! Columns that are neither grouped nor aggregated, where the engine allows them.

use eggplan_ir::{
    AggregateCall, BuiltinAggregate, ColumnId, ColumnSet, Direction, Expr, Name, Op, Rel, SortKey,
    Window, WindowCall, WindowFunction,
};
use hashbrown::HashMap;

use super::context::Context;

impl Context<'_> {
    /// Gives columns that are neither grouped nor aggregated their values from one row of the
    /// group: the row of the last `min` or `max`, if there is one. Returns the new ids.
    pub(super) fn pick_bare_columns(
        &mut self,
        input: Rel,
        group: &ColumnSet,
        bare: &ColumnSet,
        calls: &mut Vec<(ColumnId, AggregateCall)>,
    ) -> (Rel, HashMap<ColumnId, ColumnId>) {
        let mut computed = Vec::new();
        let extreme = calls.iter().rev().find_map(|(_, call)| {
            let descending = call.builtin() == Some(BuiltinAggregate::Max);
            let value = call
                .arguments
                .first()
                .filter(|_| descending || call.builtin() == Some(BuiltinAggregate::Min))?;
            let seen = call.filter.clone().map_or(value.clone(), |filter| {
                Expr::case(vec![(filter, value.clone())], Expr::null(value.data_type().clone()))
            });
            let column = self.column_for(seen, &Name::new_static("key"), &input, &mut computed);
            Some(SortKey { column, direction: Direction { descending, nulls_first: false } })
        });
        let (mut firsts, mut picked) = (Vec::new(), HashMap::new());
        for column in bare.iter() {
            let (first, result) = (self.columns.add_like(column), self.columns.add_like(column));
            firsts.push((
                first,
                WindowCall::new(WindowFunction::FirstValue, vec![self.columns.expr(column)]),
            ));
            calls.push((result, BuiltinAggregate::AnyValue.of(self.columns.expr(first))));
            picked.insert(column, result);
        }
        let window = Window::new(group.clone(), extreme.into_iter().collect(), firsts);
        (Rel::new(Op::Window(window), [input.extend(computed)]), picked)
    }
}
