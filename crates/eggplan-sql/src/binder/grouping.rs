//! `GROUP BY`, and the check that later clauses read only what it leaves.

use eggplan_ir::{
    Aggregate, BuiltinAggregate, ColumnId, ColumnSet, Expr, Name, Op, Rel, with_stack,
};
use hashbrown::HashMap;
use sqlparser::ast::{self, GroupByExpr};
use sqlparser::tokenizer::Span;

use super::call::{is_call_of, plain_arguments};
use super::context::{Clause, Context};
use super::inherit::Arrival;
use super::order::{Key, ordinal};
use super::outputs::{Item, column_parts, unnested};
use super::select::Late;
use super::subquery::{Step, attach};
use crate::error::Result;
use crate::parse::place;
use crate::{SqlError, limits};

#[derive(Default)]
pub(super) struct Grouping {
    pub(super) columns: ColumnSet,
    /// Empty for a plain `GROUP BY`.
    sets: Vec<ColumnSet>,
    /// The column of each key that is not one already.
    keys: HashMap<Expr, ColumnId>,
    computed: Vec<(ColumnId, Expr)>,
}

/// What the keys of one `GROUP BY` are bound against.
struct Keys<'k, 'a> {
    grouping: Grouping,
    items: &'k mut [Item<'a>],
    input: &'k Rel,
}

impl<'a> Context<'a> {
    /// Binds the keys, and gives the input with a column for each.
    pub(super) fn group_by(
        &mut self,
        group_by: &'a GroupByExpr,
        items: &mut [Item<'a>],
        input: Rel,
    ) -> Result<(Rel, Option<Grouping>)> {
        let elements = match group_by {
            GroupByExpr::Expressions(elements, modifiers) if modifiers.is_empty() => elements,
            _ => return Err(SqlError::unsupported("GROUP BY ALL or GROUP BY … WITH")),
        };
        if elements.is_empty() {
            return Ok((input, None));
        }
        let mut keys = Keys { grouping: Grouping::default(), items, input: &input };
        let (sets, steps) = self.apart(Clause::Plain("GROUP BY"), |this| {
            elements.iter().try_fold(vec![ColumnSet::new()], |so_far, element| {
                product(&so_far, &this.sets(element, &mut keys)?)
            })
        })?;
        let mut grouping = keys.grouping;
        if sets.len() > 1 {
            grouping.sets = sets;
        }
        let computed = std::mem::take(&mut grouping.computed);
        Ok((attach(input, super::sets::zipped(steps))?.extend(computed), Some(grouping)))
    }

    fn sets(&mut self, element: &'a ast::Expr, keys: &mut Keys<'_, 'a>) -> Result<Vec<ColumnSet>> {
        let mut sets = Vec::new();
        match element {
            ast::Expr::GroupingSets(lists) => {
                for list in lists {
                    match &list[..] {
                        [only] => sets.extend(with_stack(|| self.sets(only, keys))?),
                        _ => sets.push(self.set(list, keys)?),
                    }
                    limits::check(sets.len(), limits::GROUPING_SETS, "grouping sets")?;
                }
                Ok(sets)
            }
            ast::Expr::Rollup(lists) | ast::Expr::Cube(lists) => {
                let units = lists.iter().map(|list| self.set(list, keys)).collect::<Result<_>>()?;
                if matches!(element, ast::Expr::Cube(_)) { cube(units) } else { rollup(units) }
            }
            // Inside GROUPING SETS, sqlparser reads these two as calls.
            ast::Expr::Function(call) if is_call_of(call, "rollup") || is_call_of(call, "cube") => {
                let expand = if is_call_of(call, "cube") { cube } else { rollup };
                let arguments = plain_arguments(call)?;
                expand(
                    arguments
                        .into_iter()
                        .map(|unit| self.set([unit], keys))
                        .collect::<Result<_>>()?,
                )
            }
            _ => Ok(vec![self.set([element], keys)?]),
        }
    }

    fn set(
        &mut self,
        list: impl IntoIterator<Item = &'a ast::Expr>,
        keys: &mut Keys<'_, 'a>,
    ) -> Result<ColumnSet> {
        let flat = list.into_iter().flat_map(|each| match unnested(each) {
            ast::Expr::Tuple(parts) => parts,
            _ => std::slice::from_ref(each),
        });
        flat.map(|written| self.grouping_column(written, keys)).collect()
    }

    fn grouping_column(
        &mut self,
        written: &'a ast::Expr,
        keys: &mut Keys<'_, 'a>,
    ) -> Result<ColumnId> {
        // Unlike ORDER BY, it prefers a column of FROM to an alias.
        let is_input = match column_parts(written) {
            Some([name]) => self.frame.scope.find(&[], &self.written(name), true)?.is_some(),
            _ => true,
        };
        let mut position = ordinal(written, keys.items.len(), self.dialect)?;
        if !is_input {
            position = self.item_named(written, keys.items)?;
        }
        let steps = self.frame.steps.len();
        let value = match position {
            Some(position) => self.bind_item(&mut keys.items[position])?,
            None => self.expr(written)?,
        };
        // A second binding of a subquery would give other columns, which are not grouped.
        if self.frame.steps.len() > steps {
            let copies = keys.items.iter_mut().filter(|item| item.written == Some(written));
            copies.for_each(|item| item.value = Some(value.clone()));
        }
        let grouping = &mut keys.grouping;
        let column = grouping.keys.get(&value).copied().unwrap_or_else(|| {
            let name = position.map_or(Name::new_static("key"), |at| keys.items[at].name.clone());
            let column = self.column_for(value.clone(), &name, keys.input, &mut grouping.computed);
            if value.as_column() != Some(column) {
                grouping.keys.insert(value, column);
            }
            column
        });
        grouping.columns.insert(column);
        Ok(column)
    }

    /// Adds the aggregate, and turns the later clauses into readers of its result.
    pub(super) fn group(
        &mut self,
        input: Rel,
        mut grouping: Grouping,
        late: &mut Late<'a>,
        arrival: &Arrival,
    ) -> Result<Rel> {
        let (mut calls, steps) = std::mem::take(&mut self.frame.aggregates).into_parts();
        let mut input = attach(input, steps)?;
        for (_, call) in &mut calls {
            if call.builtin() == Some(BuiltinAggregate::Grouping) {
                *call = call.map_exprs(|key| grouping.read(key, true));
                let is_key =
                    |key: &Expr| key.as_column().is_some_and(|c| grouping.columns.contains(c));
                if !call.arguments.iter().all(is_key) {
                    return Err(SqlError::invalid("GROUPING takes only keys of GROUP BY"));
                }
            }
        }
        let mut read = ColumnSet::new();
        self.for_each_late(late, &mut |part| match part {
            Part::Expr(expr, whole) => {
                *expr = grouping.read(expr, whole);
                read |= expr.columns();
            }
            Part::Subquery(rel) => read |= rel.outer_columns(),
        });
        let mut loose = &(&read & input.columns()) - &grouping.columns;
        for column in loose
            .clone()
            .iter()
            .filter(|column| self.follows_from_key(*column, &grouping))
            .collect::<Vec<_>>()
        {
            loose.remove(column);
            grouping.columns.insert(column);
            grouping.sets.iter_mut().for_each(|set| _ = set.insert(column));
        }
        // A column that `USING` computes from grouping columns is computed again from them.
        let (mut moved, mut merged) = (HashMap::new(), Vec::new());
        for column in loose.clone().iter() {
            let value =
                self.frame.scope.merged_value(column).map(|value| grouping.read(value, true));
            if let Some(value) = value.filter(|value| value.columns().is_subset(&grouping.columns))
            {
                let again = self.columns.add_like(column);
                moved.insert(column, again);
                merged.push((again, value));
                loose.remove(column);
            }
        }
        if let Some(column) = loose.first() {
            if !self.syntax.loose_grouping {
                return Err(self.ungrouped(column, late));
            }
            let (rows, picked) =
                self.pick_bare_columns(input, &grouping.columns, &loose, &mut calls);
            input = first_to_arrive(&rows, arrival);
            moved.extend(picked);
        }
        if !moved.is_empty() {
            let old = moved.keys().copied().collect();
            let rename = |column| moved.get(&column).copied().unwrap_or(column);
            self.for_each_late(late, &mut |part| match part {
                Part::Expr(expr, _) => *expr = expr.rename(rename),
                Part::Subquery(rel) => *rel = rename_outer(rel, &old, &rename),
            });
        }
        self.order_calls(&mut calls, &arrival.after(&grouping.in_every_set(), &[]));
        let mut aggregate = Aggregate::new(grouping.columns, calls);
        aggregate.sets = grouping.sets;
        Ok(input.aggregate(aggregate).extend(merged))
    }

    fn for_each_late(&mut self, late: &mut Late<'a>, visit: &mut dyn FnMut(Part<'_>)) {
        let windows = &mut self.frame.windows;
        let keys = late.order.iter_mut().map(|(key, _)| key).chain(&mut late.distinct_on);
        let keys = keys.filter_map(|key| match key {
            Key::Other(value, _) => Some(value),
            Key::Item(_) => None,
        });
        let items = late.items.iter_mut().filter_map(|item| item.value.as_mut());
        items.chain(keys).for_each(|expr| visit(Part::Expr(expr, true)));
        let in_windows = windows.calls.iter_mut().flat_map(|call| call.exprs_mut());
        late.having.iter_mut().chain(in_windows).for_each(|expr| visit(Part::Expr(expr, false)));
        let steps = late.having_steps.iter_mut().chain(&mut late.steps).chain(&mut windows.steps);
        for (exprs, rel) in steps.map(Step::parts_mut) {
            exprs.for_each(|expr| visit(Part::Expr(expr, false)));
            rel.into_iter().for_each(|rel| visit(Part::Subquery(rel)));
        }
    }

    /// Whether every grouping set has the primary key of the column's table.
    fn follows_from_key(&self, column: ColumnId, grouping: &Grouping) -> bool {
        let mut scans = self.frame.scope.sources.iter().filter_map(|source| source.scan.as_ref());
        let Some(scan) = scans.find(|scan| scan.position(column).is_some()) else { return false };
        let grouped = |position: &usize| {
            let id = scan.id(*position);
            let required = scan.table.columns.get(*position).is_some_and(|stored| !stored.nullable);
            required
                && grouping.columns.contains(id)
                && grouping.sets.iter().all(|set| set.contains(id))
        };
        scan.table.keys.iter().any(|key| key.primary && key.columns.iter().all(grouped))
    }

    fn ungrouped(&self, column: ColumnId, late: &Late<'a>) -> SqlError {
        let reads = |value: &Expr| value.columns().contains(column);
        let item = late.items.iter().find(|item| item.value.as_ref().is_some_and(reads));
        let key = late.order.iter().find_map(|(key, _)| match key {
            Key::Other(value, written) if reads(value) => Some(place(written)),
            _ => None,
        });
        let name = self.columns.get(column).to_string();
        SqlError::invalid(format!("the column {name:?} must be in GROUP BY or in an aggregate"))
            .at(item.map(Item::place).or(key).unwrap_or(Span::empty()))
    }
}

/// Something that a clause after `GROUP BY` evaluates.
enum Part<'p> {
    /// With whether it is a whole item or key.
    Expr(&'p mut Expr, bool),
    Subquery(&'p mut Rel),
}

/// The window that picks one row of each group, made to prefer the one that arrives first.
fn first_to_arrive(picking: &Rel, arrival: &Arrival) -> Rel {
    let Op::Window(window) = picking.op() else { return picking.clone() };
    let mut window = window.clone();
    window.order = arrival.after(&window.partition, &window.order);
    Rel::new(Op::Window(window), picking.inputs().iter().cloned())
}

impl Grouping {
    pub(super) fn in_every_set(&self) -> ColumnSet {
        self.sets.iter().fold(self.columns.clone(), |common, set| &common & set)
    }

    /// The expression with each key in it replaced by the key's column. A constant counts as a
    /// key only where it is a `whole` item.
    fn read(&self, expr: &Expr, whole: bool) -> Expr {
        if self.keys.is_empty() {
            return expr.clone();
        }
        expr.replace(&mut |part| {
            let counts = part.as_literal().is_none() || (whole && part.ptr_eq(expr));
            let column = self.keys.get(part).filter(|_| counts)?;
            Some(Expr::column(*column, part.data_type().clone()))
        })
    }
}

fn rename_outer(rel: &Rel, old: &ColumnSet, rename: &impl Fn(ColumnId) -> ColumnId) -> Rel {
    if !rel.outer_columns().intersects(old) {
        return rel.clone();
    }
    let op: Op = rel.op().rename(rename);
    with_stack(|| Rel::new(op, rel.inputs().iter().map(|input| rename_outer(input, old, rename))))
}

fn product(left: &[ColumnSet], right: &[ColumnSet]) -> Result<Vec<ColumnSet>> {
    limits::check(left.len() * right.len(), limits::GROUPING_SETS, "grouping sets")?;
    Ok(left.iter().flat_map(|a| right.iter().map(move |b| a | b)).collect())
}

fn rollup(units: Vec<ColumnSet>) -> Result<Vec<ColumnSet>> {
    limits::check(units.len() + 1, limits::GROUPING_SETS, "grouping sets")?;
    let mut sets = vec![ColumnSet::new()];
    units.iter().for_each(|unit| sets.push(&sets[sets.len() - 1] | unit));
    sets.reverse();
    Ok(sets)
}

fn cube(units: Vec<ColumnSet>) -> Result<Vec<ColumnSet>> {
    let mut units = units.into_iter();
    units.try_fold(vec![ColumnSet::new()], |sets, unit| product(&sets, &[unit, ColumnSet::new()]))
}
