//! Grouping and aggregate calls.

use eggplan_ir::{Aggregate, AggregateCall, BuiltinAggregate, ColumnSet, Rel};
use itertools::Itertools;

use super::rel::columns_of;
use super::select::{Grouping, Select, Stage};
use super::sql::{self, AGGREGATE, Holds, Precedence, SUBQUERY, Sql};
use super::{Printer, Result, names};

impl Printer {
    pub(crate) fn aggregate(
        &mut self,
        aggregate: &Aggregate,
        input: &Rel,
        needed: &ColumnSet,
    ) -> Result<Select> {
        let mut aggregate = aggregate.clone();
        aggregate.calls.retain(|(column, _)| needed.contains(*column));
        if aggregate.group.is_empty() && aggregate.sets.is_empty() && aggregate.calls.is_empty() {
            return Ok(Select::default());
        }
        let has_only_empty_sets = aggregate.group.is_empty() && aggregate.sets.len() == 1;
        if has_only_empty_sets {
            aggregate.sets.clear();
            return self.aggregate(&aggregate, input, needed);
        }
        if !aggregate.sets.is_empty() && !self.writer.has_grouping_sets(&aggregate, input) {
            let union = self.union_of_groupings(&aggregate, input);
            return self.rel(&union, needed);
        }
        let input = self.writer.before_grouping(self, input.clone(), &mut aggregate);

        let reads =
            &aggregate.group | &columns_of(aggregate.calls.iter().flat_map(|(_, c)| c.exprs()));
        let select = self.rel(&input, &reads)?;
        let mut select = self.ready(select, Stage::Rows, &reads)?;
        select.outer |= &(&reads - input.columns());
        let localized = self.localize_arguments(&mut select, &mut aggregate)?;
        if localized || !self.can_group_by(&select, &aggregate)? {
            select = self.derive(select)?;
        }

        let implied = self.implied_keys(&aggregate, &input, &select)?;
        let unlisted = implied.iter().map(|(column, _)| *column).collect();
        select.grouping = Some(self.grouping(&aggregate, &unlisted)?);
        select.stage = Stage::Grouped;
        for (column, call) in &aggregate.calls {
            let sql = match call.builtin() {
                Some(BuiltinAggregate::Grouping) if aggregate.sets.is_empty() => Sql::atom("0"),
                _ if self.late_sums.contains(*column) => self.unfailing_sum(call)?.with(AGGREGATE),
                _ => self.aggregate_call(call, "")?.with(AGGREGATE),
            };
            self.places.note_call(*column, call);
            self.define(&mut select, *column, sql);
        }
        for key in (&aggregate.group - &select.stored).iter() {
            self.bindings.entry(key).and_modify(|sql| sql.holds |= sql::GROUPED);
        }
        for (column, sql) in implied.into_iter().filter_map(|(column, sql)| Some((column, sql?))) {
            self.define(&mut select, column, sql.with(sql::GROUPED));
        }
        Ok(select)
    }

    /// Keeps the engine from losing the row of a correlated aggregate over no rows.
    pub(crate) fn keep_empty_group(&self, select: &mut Select) {
        let is_total = matches!(select.grouping, Some(Grouping::Whole));
        if is_total && !select.outer.is_empty() && self.can.unnests_subqueries {
            select.having.push(Sql::new("count(*) >= 0", Precedence::Comparison, AGGREGATE));
        }
    }

    /// SQL hands an aggregate of outer columns alone to the outer query. This gives each such call
    /// columns of `select` to read instead, and says whether there was one.
    fn localize_arguments(
        &mut self,
        select: &mut Select,
        aggregate: &mut Aggregate,
    ) -> Result<bool> {
        let mut moved = Vec::new();
        for (_, call) in aggregate.calls.iter_mut().filter(|_| !select.outer.is_empty()) {
            let is_local = columns_of(&call.arguments).intersects(&select.stored);
            if !is_local && call.builtin() != Some(BuiltinAggregate::Grouping) {
                *call = call.map_exprs(|expr| {
                    if expr.columns().is_empty() {
                        return expr.clone();
                    }
                    let column = self.columns.add("argument", expr.data_type().clone());
                    moved.push((column, expr.clone()));
                    self.columns.expr(column)
                });
            }
        }
        for (column, expr) in &moved {
            let sql = self.expr(expr)?;
            self.define(select, *column, sql);
            select.columns.insert(*column);
        }
        Ok(!moved.is_empty())
    }

    /// Whether the grouping columns can be written out as they are bound.
    fn can_group_by(&self, select: &Select, aggregate: &Aggregate) -> Result<bool> {
        let keys: Vec<_> =
            aggregate.group.iter().map(|column| self.column(column)).try_collect()?;
        if !aggregate.sets.is_empty() && !keys.iter().map(|key| &key.text).all_unique() {
            return Ok(false);
        }
        let takes_expressions = aggregate.sets.is_empty() && select.outer.is_empty();
        Ok(aggregate.group.iter().zip(&keys).all(|(column, key)| {
            select.stored.contains(column)
                || (takes_expressions && !key.is_constant() && !key.has(SUBQUERY))
        }))
    }

    fn grouping(&self, aggregate: &Aggregate, unlisted: &ColumnSet) -> Result<Grouping> {
        let keys = |set: &ColumnSet| -> Result<Vec<String>> {
            (set - unlisted).iter().map(|column| Ok(self.column(column)?.text)).collect()
        };
        if aggregate.sets.is_empty() {
            let keys = keys(&aggregate.group)?;
            let is_distinct = aggregate.calls.is_empty() && keys.len() == aggregate.group.len();
            return Ok(match (keys.is_empty(), is_distinct) {
                (true, _) => Grouping::Whole,
                (false, true) => Grouping::Distinct(keys),
                (false, false) => Grouping::Keys(keys),
            });
        }
        let steps = aggregate.sets.iter().sorted_by_key(|set| set.len()).collect_vec();
        let is_rollup = steps.iter().map(|set| set.len()).eq(0..=aggregate.group.len())
            && steps.iter().tuple_windows().all(|(less, more)| less.is_subset(more));
        let clause = if is_rollup {
            let added = steps.iter().tuple_windows().map(|(less, more)| keys(&(*more - *less)));
            format!("ROLLUP ({})", added.flatten_ok().collect::<Result<Vec<_>>>()?.join(", "))
        } else {
            let sets = aggregate.sets.iter().map(|set| Ok(format!("({})", keys(set)?.join(", "))));
            format!("GROUPING SETS ({})", sets.collect::<Result<Vec<_>>>()?.join(", "))
        };
        Ok(Grouping::Keys(vec![clause]))
    }

    /// A call, followed by `over` if it is a window's.
    pub(crate) fn aggregate_call(&mut self, call: &AggregateCall, over: &str) -> Result<Sql> {
        let call = &self.filtering_arguments(call, !over.is_empty());
        let (mut holds, mut order) = (0, Vec::new());
        for (key, direction) in &call.order {
            let key = self.expr(key)?;
            holds |= key.holds;
            if !key.is_constant() {
                order.push(format!("{key}{}", self.direction(*direction)));
            }
        }
        let filter = call.filter.as_ref().map(|filter| self.expr(filter)).transpose()?;
        holds |= sql::holds(filter.as_slice());
        let filter = filter.map(|filter| format!(" FILTER (WHERE {filter})")).unwrap_or_default();
        let (name, notation) = (call.function.name(), call.function.notation());
        self.check_notation(name, notation)?;
        if notation.is_template {
            let sql = self.filled(name, &call.arguments)?;
            return Ok(Sql::new(
                format!("{sql}{filter}{over}"),
                Precedence::Atom,
                sql.holds | holds,
            ));
        }
        let order = if order.is_empty() {
            String::new()
        } else {
            format!(" ORDER BY {}", order.join(", "))
        };
        let clauses = AggregateClauses {
            distinct: call.distinct,
            rest: format!("{order}){filter}{over}"),
            holds,
        };
        let sql = match call.builtin() {
            Some(_) => self.writer.aggregate(self, call, &clauses)?,
            None => {
                let arguments = self.operands(&call.arguments, Self::exactly_typed)?;
                clauses.call(&names::qualified(name)?, &arguments)
            }
        };
        self.collate(sql, &call.data_type)
    }
}

/// All of an aggregate call but its function and its arguments.
#[derive(Debug)]
pub struct AggregateClauses {
    distinct: bool,
    /// What follows the arguments.
    rest: String,
    holds: Holds,
}

impl AggregateClauses {
    /// `name(arguments)`, with the `DISTINCT`, `ORDER BY`, `FILTER` and `OVER` of the call.
    pub fn call(&self, name: &str, arguments: &[Sql]) -> Sql {
        let list = if arguments.is_empty() { "*".to_owned() } else { arguments.iter().join(", ") };
        let distinct = if self.distinct { "DISTINCT " } else { "" };
        Sql::atom(format!("{name}({distinct}{list}{}", self.rest))
            .with(self.holds | sql::holds(arguments))
    }
}
