//! Grouping and aggregate calls.

use eggplan_ir::{Aggregate, AggregateCall, BuiltinAggregate, ColumnSet, DataType, Expr, Rel};
use itertools::Itertools;

use super::decimal::Decimals;
use super::rel::columns_of;
use super::select::{Grouping, Select, Stage};
use super::sql::{self, AGGREGATE, Precedence, SUBQUERY, Sql};
use super::{Printer, Result};
use crate::Dialect;

impl Printer {
    pub(super) fn aggregate(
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
        let has_sets = match self.dialect {
            Dialect::Postgres => true,
            // It merges sets that are all empty, and loses the grand total of a correlated subquery.
            Dialect::DuckDb => {
                !aggregate.group.is_empty()
                    && input.outer_columns().is_empty()
                    && aggregate
                        .calls
                        .iter()
                        .all(|(_, call)| call.columns().is_subset(input.columns()))
            }
            Dialect::Sqlite => false,
        };
        if !aggregate.sets.is_empty() && !has_sets {
            let union = self.union_of_groupings(&aggregate, input);
            return self.rel(&union, needed);
        }
        let mut input = input.clone();
        if self.is_sqlite() {
            let arguments =
                aggregate.calls.iter_mut().map(|(_, c)| (c.builtin(), &mut c.arguments));
            input = self.shift_variances(input, &aggregate.group, arguments);
            input = self.sort_for_calls(input, &mut aggregate);
        }

        let reads =
            &aggregate.group | &columns_of(aggregate.calls.iter().flat_map(|(_, c)| c.exprs()));
        let select = self.rel(&input, &reads)?;
        let mut select = self.ready(select, Stage::Rows, &reads)?;
        select.outer |= &(&reads - input.columns());
        let localized = self.localize_arguments(&mut select, &mut aggregate)?;
        if localized || !self.can_group_by(&select, &aggregate)? {
            select = self.derive(select)?;
        }

        select.grouping = Some(self.grouping(&aggregate)?);
        select.stage = Stage::Grouped;
        for (column, call) in &aggregate.calls {
            let sql = match call.builtin() {
                Some(BuiltinAggregate::Grouping) if aggregate.sets.is_empty() => Sql::atom("0"),
                _ => self.aggregate_call(call, "")?.with(AGGREGATE),
            };
            if let Some(source) = Decimals::source(call) {
                self.decimals.note(*column, [source]);
            }
            self.define(&mut select, *column, sql);
        }
        Ok(select)
    }

    /// Deep in a correlated subquery, DuckDB loses the row of an aggregate over no rows, unless
    /// the aggregate has a count.
    pub(super) fn keep_empty_group(&self, select: &mut Select) {
        let is_whole = matches!(select.grouping, Some(Grouping::Whole));
        if self.dialect == Dialect::DuckDb && is_whole && !select.outer.is_empty() {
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

    fn grouping(&self, aggregate: &Aggregate) -> Result<Grouping> {
        let keys = |set: &ColumnSet| -> Result<Vec<String>> {
            set.iter().map(|column| Ok(self.column(column)?.text)).collect()
        };
        if aggregate.sets.is_empty() {
            let keys = keys(&aggregate.group)?;
            return Ok(match (keys.is_empty(), aggregate.calls.is_empty()) {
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
    pub(super) fn aggregate_call(&mut self, call: &AggregateCall, over: &str) -> Result<Sql> {
        use BuiltinAggregate::*;
        let adds = matches!(call.builtin(), Some(Sum | Avg)) && !call.distinct;
        let print = match call.builtin() {
            None => Self::exactly_typed,
            Some(_) if adds => Self::term,
            Some(_) => Self::typed_expr,
        };
        let mut arguments = self.operands(&call.arguments, print)?;
        if arguments.is_empty() {
            arguments.push(Sql::atom("*"));
        }
        let mut holds = sql::holds(&arguments);
        let mut order = Vec::new();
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
        let order = if order.is_empty() {
            String::new()
        } else {
            format!(" ORDER BY {}", order.join(", "))
        };
        let distinct = if call.distinct { "DISTINCT " } else { "" };
        let spell = |name: &str, arguments: &str| {
            format!("{name}({distinct}{arguments}{order}){filter}{over}")
        };

        let argument_type = call.arguments.first().map(Expr::data_type);
        let is_boolean = argument_type == Some(&DataType::Boolean);
        let name = match (call.builtin(), self.dialect) {
            (Some(BoolAnd | AnyValue), Dialect::Sqlite) => "min",
            (Some(BoolOr), Dialect::Sqlite) => "max",
            (Some(StringAgg), Dialect::Sqlite) => {
                // With DISTINCT, SQLite takes only its default separator.
                if call.distinct && arguments.pop().is_some_and(|separator| separator.text != "','")
                {
                    return self.refuse("string_agg(DISTINCT …) with a separator other than ','");
                }
                "group_concat"
            }
            (Some(kind @ (VarSamp | VarPop | StddevSamp | StddevPop)), Dialect::Sqlite) => {
                let x = arguments.iter().map(|x| x.at(Precedence::Atom)).join("");
                let (count, sum) = (spell("count", &x), spell("sum", &x));
                let spread = format!(
                    "max({} - {sum} * {sum} / {count}, 0.0)",
                    spell("sum", &format!("{x} * {x}"))
                );
                let variance = match kind {
                    VarSamp | StddevSamp => format!("({spread} / ({count} - 1))"),
                    _ => format!("({spread} / {count})"),
                };
                let root = if matches!(kind, StddevSamp | StddevPop) { "sqrt" } else { "" };
                return Ok(Sql::new(format!("{root}{variance}"), Precedence::Atom, holds));
            }
            (Some(Min | AnyValue), Dialect::Postgres) if is_boolean => "bool_and",
            (Some(Max), Dialect::Postgres) if is_boolean => "bool_or",
            // any_value came with PostgreSQL 16.
            (Some(AnyValue), Dialect::Postgres)
                if !matches!(argument_type, Some(DataType::Bytes | DataType::Other(_))) =>
            {
                "min"
            }
            (Some(_), _) => call.function.name(),
            (None, _) => &super::names::qualified(call.function.name())?,
        };
        let sql = Sql::new(spell(name, &arguments.iter().join(", ")), Precedence::Atom, holds);
        match (call.builtin(), call.arguments.as_slice()) {
            (Some(Sum), [term]) => Ok(self.exact(sql, term)),
            _ => self.collate(sql, &call.data_type),
        }
    }
}
