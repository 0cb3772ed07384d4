//! Joins: commas, `ON`, `USING` and `NATURAL`.

use eggplan_ir::{ColumnId, CompareOp, Expr, JoinKind, Name, Rel};
use sqlparser::ast::{self, Ident, JoinConstraint, JoinOperator};

use super::context::{Clause, Context, shallow};
use super::from::Input;
use super::inherit::Arrival;
use super::scope::Scope;
use super::subquery::{Step, attach, attach_in_order};
use crate::SqlError;
use crate::error::Result;
use crate::names::Written;

/// Which inputs keep their rows without a match.
#[derive(Clone, Copy, PartialEq)]
enum Keeps {
    Neither,
    Left,
    Right,
    Both,
}

impl<'a> Context<'a> {
    pub(super) fn from(&mut self, items: &'a [ast::TableWithJoins]) -> Result<Input> {
        let mut before = Vec::new();
        let mut so_far: Option<Input> = None;
        for item in items {
            so_far = Some(match so_far {
                Some(left) if !self.syntax.loose_joins => {
                    self.after_comma(left, &mut before, |this, all| this.joined(None, item, all))?
                }
                left => self.joined(left, item, &mut before)?,
            });
        }
        so_far.map(Ok).unwrap_or_else(|| {
            self.count_tables(1)?;
            Ok(Input { rel: Rel::unit(), scope: Scope::default(), order: Arrival::default() })
        })
    }

    /// `left, right`, where a function or `LATERAL` in the second may read the first.
    fn after_comma(
        &mut self,
        mut left: Input,
        before: &mut Vec<Scope>,
        right: impl FnOnce(&mut Self, &mut Vec<Scope>) -> Result<Input>,
    ) -> Result<Input> {
        before.push(left.scope);
        let right = right(self, before)?;
        left.scope = before.pop().unwrap_or_default();
        self.join(left, right, Keeps::Neither, &JoinConstraint::None)
    }

    /// One item with its joins, all of which take `start` as part of their left side.
    pub(super) fn joined(
        &mut self,
        start: Option<Input>,
        item: &'a ast::TableWithJoins,
        before: &mut Vec<Scope>,
    ) -> Result<Input> {
        let mut left = match start {
            Some(start) => {
                self.after_comma(start, before, |this, all| this.factor(&item.relation, all))?
            }
            None => self.factor(&item.relation, before)?,
        };
        for join in &item.joins {
            use JoinOperator::*;
            let (keeps, constraint) = match &join.join_operator {
                CrossJoin(constraint) => (Keeps::Neither, constraint),
                Join(constraint) | Inner(constraint) => (Keeps::Neither, constraint),
                Left(constraint) | LeftOuter(constraint) => (Keeps::Left, constraint),
                Right(constraint) | RightOuter(constraint) => (Keeps::Right, constraint),
                FullOuter(constraint) => (Keeps::Both, constraint),
                _ => return Err(SqlError::unsupported("a SEMI, ANTI, ASOF or APPLY join")),
            };
            before.push(left.scope);
            let right = self.factor(&join.relation, before)?;
            left.scope = before.pop().unwrap_or_default();
            let place = right.scope.sources.first().map(|source| source.place);
            let at = |error| place.into_iter().fold(error, SqlError::at);
            let bare = matches!(constraint, JoinConstraint::None);
            if bare && !self.syntax.loose_joins && !matches!(join.join_operator, CrossJoin(_)) {
                return Err(at(SqlError::invalid("JOIN needs ON or USING")));
            }
            left = self.join(left, right, keeps, constraint).map_err(at)?;
        }
        Ok(left)
    }

    fn join(
        &mut self,
        mut left: Input,
        mut right: Input,
        keeps: Keeps,
        constraint: &'a JoinConstraint,
    ) -> Result<Input> {
        for (side, other_is_kept) in [(&mut left, Keeps::Right), (&mut right, Keeps::Left)] {
            if keeps == other_is_kept || keeps == Keeps::Both {
                self.note_padded(side);
            }
        }
        let condition = match constraint {
            JoinConstraint::None => None,
            JoinConstraint::On(condition) => Some(condition),
            JoinConstraint::Natural => {
                let shared = self.shared_names(&left.scope, &right.scope)?;
                return self.join_using(left, right, keeps, &shared);
            }
            JoinConstraint::Using(names) => {
                let names = names.iter().map(|name| match &name.0[..] {
                    [ast::ObjectNamePart::Identifier(name)] => Ok(self.written(name)),
                    _ => Err(SqlError::invalid(format!("USING takes plain names, not {name}"))),
                });
                let names = names.collect::<Result<Vec<_>>>()?;
                return self.join_using(left, right, keeps, &names);
            }
            JoinConstraint::UsingAlias(..) => {
                return Err(SqlError::unsupported("an alias for USING"));
            }
        };
        let order = order_of_join(&left, &right, keeps);
        left.scope.append(right.scope, self.syntax.loose_joins)?;
        let (mut scope, mut on, mut steps) = (left.scope, Vec::new(), Vec::new());
        if let Some(condition) = condition {
            let (bound, frame) =
                self.within(scope, Clause::Plain("ON"), |this| this.conjuncts(condition))?;
            (scope, on, steps) = (frame.scope, bound, frame.steps);
        }
        let rel = shallow(connect(left.rel, right.rel, keeps, on, steps)?)?;
        Ok(Input { rel, scope, order })
    }

    fn shared_names(&self, left: &Scope, right: &Scope) -> Result<Vec<Written>> {
        let mut shared = Vec::new();
        for field in left.visible() {
            let name = self.written(&Ident::with_quote('"', field.name.as_str()));
            if right.find(&[], &name, false)?.is_some() {
                shared.push(name);
            }
        }
        Ok(shared)
    }

    fn join_using(
        &mut self,
        mut left: Input,
        mut right: Input,
        keeps: Keeps,
        names: &[Written],
    ) -> Result<Input> {
        let (mut on, mut merged) = (Vec::new(), Vec::new());
        for name in names {
            let (position, own_name, a) = merge_away(&mut left.scope, name)?;
            let (_, _, b) = merge_away(&mut right.scope, name)?;
            let mut pair = [a, b].map(|column| self.columns.expr(column));
            on.push(self.compare(pair[0].clone(), CompareOp::Eq, pair[1].clone())?);
            if !self.syntax.loose_joins || keeps == Keeps::Both {
                self.unify(&mut pair)?;
            }
            let value = match (keeps, pair) {
                // Of two equal values, PostgreSQL takes the one that needs no cast.
                (Keeps::Neither, [a, b]) if a.as_column().is_none() && b.as_column().is_some() => b,
                (Keeps::Neither | Keeps::Left, [a, _]) => a,
                (Keeps::Right, [_, b]) => b,
                (Keeps::Both, [a, b]) => a.or_if_null(b),
            };
            merged.push((position, own_name, value));
        }
        let order = order_of_join(&left, &right, keeps);
        let rel = connect(left.rel, right.rel, keeps, on, Vec::new())?;
        let (mut scope, mut computed) = (left.scope, Vec::new());
        scope.append(right.scope, self.syntax.loose_joins)?;

        if self.syntax.loose_joins {
            merged.sort_by_key(|(position, ..)| *position);
        }
        for (position, name, value) in merged.into_iter().rev() {
            let column = self.column_for(value, &name, &rel, &mut computed);
            scope.insert_merged(if self.syntax.loose_joins { position } else { 0 }, name, column);
        }
        computed.iter().for_each(|(column, value)| scope.define_merged(*column, value));
        Ok(Input { rel: shallow(rel.extend(computed))?, scope, order })
    }
}

fn order_of_join(left: &Input, right: &Input, keeps: Keeps) -> Arrival {
    let (rows, matches) = match keeps {
        Keeps::Both => return Arrival::default(),
        Keeps::Right => (right, left),
        Keeps::Neither | Keeps::Left => (left, right),
    };
    rows.order.clone().joined(&rows.rel, matches.order.clone())
}

fn merge_away(scope: &mut Scope, name: &Written) -> Result<(usize, Name, ColumnId)> {
    let position = match scope.find(&[], name, false)? {
        Some(position) => position,
        None => scope.find(&[], name, true)?.ok_or_else(|| {
            name.unknown(
                "column on both sides named",
                scope.visible().map(|field| field.name.as_str()),
            )
        })?,
    };
    scope.merge_away(position);
    let field = scope.field(position);
    Ok((position, field.name.clone(), field.id))
}

/// Joins two plans on a condition whose subqueries are `steps`.
fn connect(left: Rel, right: Rel, keeps: Keeps, on: Vec<Expr>, steps: Vec<Step>) -> Result<Rel> {
    let lateral = right.outer_columns().intersects(left.columns());
    if lateral && matches!(keeps, Keeps::Right | Keeps::Both) {
        return Err(SqlError::invalid("LATERAL cannot read the left side of a RIGHT or FULL join"));
    }
    let link = if lateral { Rel::apply } else { Rel::join };
    let (mut left, mut right, kind) = match keeps {
        Keeps::Neither if steps.is_empty() => return Ok(link(left, JoinKind::Inner, right, on)),
        Keeps::Neither => {
            let (rel, rest) =
                attach_in_order(link(left, JoinKind::Inner, right, vec![]), steps, on)?;
            return Ok(rel.filter(rest));
        }
        Keeps::Left => (left, right, JoinKind::Left),
        Keeps::Right => (right, left, JoinKind::Left),
        Keeps::Both => (left, right, JoinKind::Full),
    };
    for mut step in steps {
        let reads = step.reads();
        if step.fails_by_row() {
            // It runs on one side, so only the conjuncts on that side can guard it.
            let side = if reads.intersects(right.columns()) { &right } else { &left };
            let own = step.gives();
            let earlier = on.iter().take_while(|conjunct| !conjunct.columns().intersects(&own));
            let is_guard = |it: &&Expr| it.columns().is_subset(side.columns()) && !it.is_volatile();
            let guards: Vec<_> = earlier.filter(is_guard).cloned().collect();
            if !guards.is_empty() {
                step.guard_by(&Expr::all_in_order(guards));
            }
        }
        if !reads.intersects(left.columns()) {
            right = attach(right, [step])?;
        } else if !reads.intersects(right.columns()) {
            left = attach(left, [step])?;
        } else if kind == JoinKind::Left {
            right = attach(right, [step])?;
        } else {
            return Err(SqlError::unsupported("a subquery that reads both sides of a FULL join"));
        }
    }
    let link =
        if right.outer_columns().intersects(left.columns()) { Rel::apply } else { Rel::join };
    Ok(link(left, kind, right, on))
}
