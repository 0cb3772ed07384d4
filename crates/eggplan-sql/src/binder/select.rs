//! One `SELECT`, built up in the order in which SQL evaluates its clauses.

use eggplan_ir::{
    Aggregate, ColumnId, ColumnSet, DataType, Direction, Expr, Name, Op, Output, Rel, SortKey,
    Window, WindowCall, WindowFunction,
};
use sqlparser::ast::{self, Distinct};

use super::context::{Bound, Clause, Context, refuse};
use super::inherit::Arrival;
use super::order::Key;
use super::outputs::Item;
use super::sets::{ordinals, zipped};
use super::subquery::{Step, attach, attach_in_order};
use crate::SqlError;
use crate::error::Result;
use crate::parse::place;

/// The clauses that are evaluated after grouping, bound over the columns of `FROM`.
pub(super) struct Late<'a> {
    pub(super) having: Vec<Expr>,
    pub(super) having_steps: Vec<Step>,
    pub(super) items: Vec<Item<'a>>,
    pub(super) order: Vec<(Key<'a>, Direction)>,
    pub(super) distinct_on: Vec<Key<'a>>,
    pub(super) steps: Vec<Step>,
}

impl<'a> Context<'a> {
    pub(super) fn select(
        &mut self,
        select: &'a ast::Select,
        order: &'a [ast::OrderByExpr],
    ) -> Result<Bound> {
        refuse(&[
            (select.into.is_some(), "SELECT INTO"),
            (select.top.is_some(), "TOP"),
            (select.value_table_mode.is_some(), "SELECT AS STRUCT or VALUE"),
            (select.qualify.is_some(), "QUALIFY"),
            (select.exclude.is_some(), "EXCLUDE"),
            (select.prewhere.is_some(), "PREWHERE"),
            (!select.lateral_views.is_empty(), "LATERAL VIEW"),
            (!select.connect_by.is_empty(), "CONNECT BY"),
            (!select.cluster_by.is_empty(), "CLUSTER BY"),
            (!select.distribute_by.is_empty(), "DISTRIBUTE BY"),
            (!select.sort_by.is_empty(), "SORT BY"),
        ])?;
        let input = self.from(&select.from)?;
        let bind = |this: &mut Self| this.clauses(select, order, input.rel, input.order);
        Ok(self.within(input.scope, Clause::Select, bind)?.0)
    }

    fn clauses(
        &mut self,
        select: &'a ast::Select,
        order: &'a [ast::OrderByExpr],
        mut rel: Rel,
        mut arrival: Arrival,
    ) -> Result<Bound> {
        self.frame.windows.named = &select.named_window;
        self.frame.aliases = &select.projection;
        rel = self.restricted(rel, select.selection.as_ref())?;
        let mut items = self.items(select)?;
        let (mut rel, grouping) = self.group_by(&select.group_by, &mut items, rel)?;
        let mut late = self.late_clauses(select, order, items)?;
        let grouped =
            grouping.is_some() || select.having.is_some() || !self.frame.aggregates.is_empty();
        if grouped {
            let grouping = grouping.unwrap_or_default();
            let kept =
                if self.syntax.sorts_groups { ColumnSet::new() } else { grouping.in_every_set() };
            rel = self.group(rel, grouping, &mut late, &arrival)?;
            arrival = arrival.within(&kept);
        }
        let (having, steps) =
            (std::mem::take(&mut late.having), std::mem::take(&mut late.having_steps));
        let (grouped, having) = attach_in_order(rel, steps, having)?;
        rel = self.add_windows(grouped.filter(having), &mut arrival)?;
        rel = attach(rel, std::mem::take(&mut late.steps))?;
        let distinct = matches!(select.distinct, Some(Distinct::Distinct));
        self.project(rel, late, distinct, arrival)
    }

    /// The rows that `WHERE` keeps, if there is one.
    pub(super) fn restricted(&mut self, rel: Rel, condition: Option<&'a ast::Expr>) -> Result<Rel> {
        let Some(condition) = condition else { return Ok(rel) };
        let (conjuncts, steps) =
            self.apart(Clause::Plain("WHERE"), |this| this.conjuncts(condition))?;
        self.filter(rel, conjuncts, steps)
    }

    /// `WHERE`, whose subqueries are `steps`.
    ///
    /// PostgreSQL tests `id NOT IN (SELECT …) AND raw::int > 5` on the table, in that order. Once the
    /// subquery is a join, only a fence keeps it from testing the cast first.
    fn filter(&self, input: Rel, conjuncts: Vec<Expr>, steps: Vec<Step>) -> Result<Rel> {
        let filters: Vec<_> = steps.iter().filter_map(|step| step.as_filter(&conjuncts)).collect();
        let added: ColumnSet =
            steps.iter().flat_map(|step| step.gives().iter().collect::<Vec<_>>()).collect();
        let (rel, mut conjuncts) = attach_in_order(input, steps, conjuncts)?;
        for (guard, mut read) in filters.into_iter().filter(|_| !self.syntax.keeps_condition_order)
        {
            let Some(position) = conjuncts.iter().position(|conjunct| *conjunct == guard) else {
                continue;
            };
            let later = conjuncts[position + 1..].iter().filter(|conjunct| conjunct.can_fail());
            let guarded: ColumnSet = later.flat_map(|conjunct| conjunct.columns().iter()).collect();
            read |= &guarded;
            if !guarded.is_empty()
                && !guarded.intersects(&added)
                && self.frame.scope.is_one_source(&read)
            {
                let late =
                    conjuncts.extract_if(position + 1.., |conjunct| conjunct.can_fail()).collect();
                return Ok(rel.filter(conjuncts).fence().filter(late));
            }
        }
        Ok(rel.filter(conjuncts))
    }

    fn late_clauses(
        &mut self,
        select: &'a ast::Select,
        order: &'a [ast::OrderByExpr],
        mut items: Vec<Item<'a>>,
    ) -> Result<Late<'a>> {
        let (having, having_steps) = match &select.having {
            Some(condition) => self.apart(Clause::Having, |this| this.conjuncts(condition))?,
            None => Default::default(),
        };
        let aliases = std::mem::take(&mut self.frame.aliases);
        for item in &mut items {
            self.bind_item(item)?;
        }
        self.frame.aliases = aliases;
        let mut keys = self.sort_keys(order, &items)?;
        let distinct_on = match &select.distinct {
            Some(Distinct::On(keys)) => {
                keys.iter().map(|key| self.key(key, &items)).collect::<Result<_>>()?
            }
            _ => Vec::new(),
        };
        let steps = zipped(std::mem::take(&mut self.frame.steps));
        if let ([first, ..], None) = (order, &select.distinct) {
            let ordinals =
                ordinals(&steps).map(|it| Key::Other(self.columns.expr(it), &first.expr));
            keys.extend(ordinals.map(|key| (key, Direction::ASC)));
        }
        Ok(Late { having, having_steps, items, order: keys, distinct_on, steps })
    }

    /// Computes the select list and the sort keys, and applies `DISTINCT`.
    pub(super) fn project(
        &mut self,
        rel: Rel,
        late: Late<'a>,
        distinct: bool,
        arrival: Arrival,
    ) -> Result<Bound> {
        let mut computed = Vec::new();
        let outputs = late.items.into_iter().filter_map(|Item { name, value, .. }| {
            let column = self.column_for(value?, &name, &rel, &mut computed);
            Some(Output::new(name, column))
        });
        let outputs: Vec<_> = outputs.collect();
        let mut given: ColumnSet = outputs.iter().map(|output| output.column).collect();
        let first_key = computed.len();
        // SQLite sorts each distinct row by the keys of the first one to arrive.
        let has_other_key = late.order.iter().any(|(key, _)| matches!(key, Key::Other(..)));
        let picks = (distinct && has_other_key && self.syntax.loose_order).then(|| given.clone());
        let distinct = distinct && picks.is_none();
        let mut column_of = |key: Key<'a>| match key {
            Key::Item(position) => Ok(outputs[position].column),
            Key::Other(_, written) if distinct => {
                let message = "with DISTINCT, ORDER BY takes only expressions of the select list";
                Err(SqlError::invalid(message).at(place(written)))
            }
            Key::Other(value, _) => match computed[first_key..]
                .iter()
                .find(|(_, known)| *known == value)
            {
                Some((column, _)) => Ok(*column),
                None => Ok(self.column_for(value, &Name::new_static("key"), &rel, &mut computed)),
            },
        };
        let (mut order, mut sorted, written) = (Vec::new(), ColumnSet::new(), late.order.len());
        for (key, direction) in late.order {
            let column = column_of(key)?;
            order.extend(sorted.insert(column).then_some(SortKey { column, direction }));
        }
        let on = late.distinct_on.into_iter().map(column_of).collect::<Result<ColumnSet>>()?;
        let (leading, rest) = order.split_at(on.len().min(order.len()));
        if !leading.iter().all(|key| on.contains(key.column)) {
            return Err(SqlError::invalid(
                "ORDER BY must start with the expressions of DISTINCT ON",
            ));
        }
        let (on, rest) = picks.map_or((on, rest), |all| (all, &[]));
        let first_by = if on.is_empty() { Vec::new() } else { arrival.after(&on, rest) };
        let arrived = match distinct {
            true => arrival.within(&given),
            false if on.is_empty() => arrival,
            false => arrival.within(&on),
        };
        // Rows that are in order already are not sorted again, so their ties stay as they are.
        let arrived = arrived.overall();
        if arrived.starts_with(&order) && order.len() == written {
            order = arrived;
        }
        given.extend(order.iter().chain(&first_by).map(|key| key.column).chain(on.iter()));
        let keep = &given & rel.columns();
        let mut rel = rel.project(keep, computed);
        if distinct && given.is_empty() {
            return Err(SqlError::invalid("DISTINCT needs a select list"));
        } else if distinct {
            rel = rel.aggregate(Aggregate::new(given, Vec::new()));
        } else if !on.is_empty() {
            rel = self.first_of_each(rel, on, first_by);
        }
        Ok(Bound { rel, outputs, order })
    }

    /// `DISTINCT ON`.
    fn first_of_each(&mut self, rel: Rel, on: ColumnSet, order: Vec<SortKey>) -> Rel {
        let number: ColumnId = self.columns.add(Name::new_static("row_number"), DataType::Int64);
        let calls = vec![(number, WindowCall::new(WindowFunction::RowNumber, Vec::new()))];
        let numbered = Rel::new(Op::Window(Window::new(on, order, calls)), [rel]);
        numbered.filter(vec![self.columns.expr(number).equals(Expr::literal(1))])
    }
}
