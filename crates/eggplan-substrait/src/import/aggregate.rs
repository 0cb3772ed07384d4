//! Aggregates, with their grouping sets.

use std::collections::HashSet;

use eggplan::ir::{
    self, Aggregate, AggregateCall, AggregateFunction, BuiltinAggregate, ColumnId, ColumnSet,
    DataType, Expr, ExprKind, Functions, Volatility,
};
use substrait::proto::aggregate_function::AggregationInvocation;
use substrait::proto::aggregate_rel::Measure;
use substrait::proto::expression::{RexType, ScalarFunction};
use substrait::proto::function_argument::ArgType;
use substrait::proto::{AggregateRel, AggregationPhase, FunctionArgument};

use super::call::Call;
use super::expr::Traits;
use super::{Importer, Relation, Typed};
use crate::error::{Result, Within, at_most, invalid, required, unsupported};
use crate::extensions::{Declarations, Library};
use crate::limits;
use crate::types::{Class, DIGITS, Type};

/// eggplan's `grouping` gives an `integer`, with one bit for each key.
const MOST_KEYS: usize = 31;

/// An unset phase stands for another by the specification, but producers mean a whole call by it.
pub(super) fn require_whole(phase: AggregationPhase) -> Result<()> {
    match phase {
        AggregationPhase::Unspecified | AggregationPhase::InitialToResult => Ok(()),
        other => Err(unsupported(other.as_str_name())),
    }
}

impl Importer<'_> {
    /// The fields are the keys, the measures and, with several sets, the number of the row's set.
    pub(super) fn aggregate(&mut self, written: AggregateRel) -> Result<Relation> {
        at_most(written.groupings.len(), limits::GROUPING_SETS, "grouping sets")?;
        let mut input = self.input(written.input, "input")?;
        let mut keys = self.exprs(written.grouping_expressions, &mut input).within("groupings")?;
        if written.groupings.len() > 1 {
            at_most(keys.len(), MOST_KEYS, "keys of grouping sets")?;
        }
        let (mut group, mut computed) = (ColumnSet::new(), Vec::new());
        let mut ids = Vec::new();
        for Typed { expr, .. } in &mut keys {
            // A set can hold one of two equal keys and lack the other.
            let is_free = |id: &ColumnId| input.rel.columns().contains(*id) && !group.contains(*id);
            let id = expr.as_column().filter(is_free).unwrap_or_else(|| {
                let id = self.columns.add("key", expr.data_type().clone());
                computed.push((id, expr.clone()));
                id
            });
            *expr = self.columns.expr(id);
            group.insert(id);
            ids.push(id);
        }
        input.wrap(|rel| rel.extend(computed));

        let mut aggregate = Aggregate::new(group, Vec::new());
        for grouping in &written.groupings {
            let members =
                grouping.expression_references.iter().map(|at| ids.get(*at as usize).copied());
            let members: Option<ColumnSet> = members.collect();
            aggregate.sets.push(members.ok_or_else(|| invalid("a grouping names a missing key"))?);
        }
        for (key, id) in keys.iter_mut().zip(&ids) {
            let holding = aggregate.sets.iter().filter(|set| set.contains(*id)).count();
            if holding == 0 {
                return Err(invalid("a grouping expression is in no grouping"));
            }
            key.own.nullable |= holding < aggregate.sets.len();
        }

        let mut measures = Vec::new();
        for measure in written.measures {
            measures.push(self.measure(measure, &mut aggregate, &mut input).within("measures")?);
        }
        let has_sets = aggregate.sets.len() > 1;
        let marker = Vec::from_iter(has_sets.then(|| self.set_marker(&mut aggregate, &ids)));
        aggregate.sets.retain(|_| has_sets);
        let mut groups = Relation::new(input.rel.aggregate(aggregate), keys);
        let rest =
            if self.carried.is_datafusion() { [marker, measures] } else { [measures, marker] };
        let rest = self.as_columns(rest.concat(), &mut groups);
        groups.fields.extend(rest);
        Ok(groups)
    }

    /// The field that tells the sets apart. DataFusion has a bit for each key in place of a number,
    /// and has it before the measures.
    fn set_marker(&mut self, aggregate: &mut Aggregate, keys: &[ColumnId]) -> Typed {
        let bits_of = |set: &ColumnSet| {
            keys.iter().fold(0, |bits, key| bits << 1 | i32::from(!set.contains(*key)))
        };
        let all: Vec<_> = aggregate.sets.iter().map(bits_of).collect();
        let arguments = keys.iter().map(|key| self.columns.expr(*key)).collect();
        let bits = self.columns.add("grouping", DataType::Int32);
        aggregate.calls.push((bits, BuiltinAggregate::Grouping.function().call(arguments)));
        let bits = self.columns.expr(bits);
        if HashSet::<_>::from_iter(&all).len() < all.len() {
            // The bits do not tell repeats apart. This call cannot be written, and is seldom read.
            let unknown =
                ir::ScalarFunction::new("number_of_a_repeated_grouping_set", DataType::Int32);
            let unknown = unknown.with_volatility(Volatility::Immutable).infallible();
            let expr = Expr::new(ExprKind::Call(unknown, vec![bits]), DataType::Int32);
            return Typed { expr, own: Class::Integer(32).required() };
        }
        if self.carried.is_datafusion() {
            let class = Class::Integer(keys.len().next_power_of_two().max(8) as u8);
            return Typed { expr: bits, own: Type { class, variation: 1, nullable: false } };
        }
        let others = all.iter().zip(0..).skip(1);
        let branches =
            others.map(|(own, n)| (bits.clone().equals(Expr::literal(*own)), Expr::literal(n)));
        let expr = Expr::case(branches.collect(), Expr::literal(0));
        Typed { expr, own: Class::Integer(32).required() }
    }

    /// `grouping(…)`, which DataFusion has as a measure until it optimizes a plan.
    fn grouping(&mut self, keys: Vec<Expr>, aggregate: &mut Aggregate) -> Result<Typed> {
        at_most(keys.len(), MOST_KEYS, "arguments of `grouping`")?;
        let is_key = |key: &Expr| key.as_column().is_some_and(|id| aggregate.group.contains(id));
        if keys.is_empty() || !keys.iter().all(is_key) {
            return Err(unsupported("`grouping` of anything but grouped fields"));
        }
        let own = Class::Integer(32).required();
        if aggregate.sets.len() == 1 {
            return Ok(Typed { expr: Expr::literal(0), own });
        }
        let (id, field) = self.add_column("grouping", DataType::Int32, own);
        aggregate.calls.push((id, BuiltinAggregate::Grouping.function().call(keys)));
        Ok(field)
    }

    /// Adds the calls that a measure needs, and gives its value.
    fn measure(
        &mut self,
        measure: Measure,
        aggregate: &mut Aggregate,
        input: &mut Relation,
    ) -> Result<Typed> {
        let written = required(measure.measure, "measure")?;
        require_whole(written.phase())?;
        let distinct = written.invocation() == AggregationInvocation::Distinct;
        let shape = ScalarFunction {
            function_reference: written.function_reference,
            arguments: written.arguments,
            options: written.options,
            output_type: written.output_type,
        };
        let call = self.read_call(shape, input)?;
        if call.function.name == "grouping" && self.carried.is_datafusion() {
            return self.grouping(call.exprs(), aggregate);
        }
        let filter = self.conjuncts(measure.filter.map(Box::new), input).within("filter")?;
        let filter = (!filter.is_empty()).then(|| Expr::all(filter));
        let order = self.sort_keys(written.sorts, input)?.into_iter();
        let mut order: Vec<_> = order.map(|(key, direction)| (key.expr, direction)).collect();
        let mut add = |this: &mut Self, mut call: AggregateCall, own| {
            let sees_order = call.builtin().is_none_or(|it| it == BuiltinAggregate::StringAgg);
            if sees_order && order.is_empty() && !distinct {
                order.extend(
                    input.order.iter().map(|key| (this.columns.expr(key.column), key.direction)),
                );
            }
            (call.distinct, call.filter, call.order) = (distinct, filter.clone(), order.clone());
            let (id, field) = this.add_column(call.function.name(), call.data_type.clone(), own);
            aggregate.calls.push((id, call));
            field
        };
        let is_repeatable = !filter.iter().chain(&call.exprs()).any(Expr::is_volatile);
        let Some((term, total, average)) = self.as_quotient(&call).filter(|_| is_repeatable) else {
            let (call, own) = self.aggregate_call(call, distinct);
            return Ok(add(self, call, own));
        };
        let sum = add(self, BuiltinAggregate::Sum.of(term.clone()), total);
        let count = add(self, BuiltinAggregate::Count.of(term), Class::Decimal(20, 0).required());
        Ok(self.quotient(sum, count, average))
    }

    /// DataFusion's average of decimals is its own quotient of their sum and their count, which a
    /// view may have. This gives the term, and the types of the sum and of the average.
    fn as_quotient(&self, call: &Call) -> Option<(Expr, Type, Type)> {
        let ("avg", Library::Undeclared, [term], None) =
            (&*call.function.name, call.function.library, &call.operands[..], &call.stated)
        else {
            return None;
        };
        (term.is_plain() && matches!(term.own.class, Class::Decimal(..=28, _))).then_some(())?;
        Some((term.expr.clone(), term.own.summed(true)?, self.unstated_type(call)?))
    }

    fn quotient(&mut self, sum: Typed, count: Typed, own: Type) -> Typed {
        let (whole, scale) = sum.own.digits().unwrap_or_default();
        let mut shape = ScalarFunction { function_reference: self.divide(), ..Default::default() };
        shape
            .arguments
            .resize(2, FunctionArgument { arg_type: Some(ArgType::Value(Default::default())) });
        let (shape, wide) =
            (RexType::ScalarFunction(shape), Class::decimal(whole, scale + 4).nullable());
        // Without rows the sum is NULL, so nothing is divided by zero.
        Typed { own, ..self.carry("divide", shape, vec![sum, count], wide, Traits::TOTAL) }
    }

    /// The anchor of the division of decimals, which is declared when it is first needed.
    fn divide(&mut self) -> u32 {
        *self.divide.get_or_insert_with(|| {
            let mut declarations = Declarations::new(std::mem::take(&mut self.carried.shell));
            let anchor = declarations
                .function(Library::Standard("arithmetic_decimal"), "divide:dec_dec".into());
            self.carried.shell = declarations.plan;
            anchor
        })
    }

    pub(super) fn aggregate_call(&mut self, call: Call, distinct: bool) -> (AggregateCall, Type) {
        match self.known_aggregate(&call) {
            Some((function, own)) => {
                self.note_errors(&call);
                let mut arguments = call.exprs();
                // DataFusion writes `count(*)` as `count(1)`.
                if function.builtin() == Some(BuiltinAggregate::Count) && !distinct {
                    arguments.retain(|it| it.as_literal().is_none_or(|value| value.is_null()));
                }
                (function.call(arguments), own)
            }
            None => {
                let own = call.stated.clone().or_else(|| self.unstated_type(&call));
                let (own, arguments) = (own.unwrap_or(Class::Unknown.nullable()), call.exprs());
                let shape = RexType::ScalarFunction(call.shape);
                let (name, data_type) =
                    self.template(&call.function.name, shape, &call.operands, &own);
                (AggregateFunction::new(name, data_type).call(arguments), own)
            }
        }
    }

    /// An average is known only of floats. That of integers is an integer in Substrait, and that of
    /// decimals is rounded.
    fn known_aggregate(&self, call: &Call) -> Option<(AggregateFunction, Type)> {
        use BuiltinAggregate::*;
        let name = call.function.name.as_str();
        (call.takes_only_values() && call.asks_only(&[("overflow", "ERROR")])).then_some(())?;
        match call.function.library {
            Library::Foreign => return None,
            Library::Catalog => {
                let function = self.catalog.functions().aggregate(name);
                return function
                    .filter(|it| it.builtin().is_none())
                    .cloned()
                    .zip(call.stated.clone());
            }
            Library::Postgres => {
                let function = Functions::builtin().aggregate(name).filter(|_| name != "grouping");
                return function.cloned().zip(call.stated.clone());
            }
            Library::Standard(_) | Library::Undeclared => {}
        }
        let (builtin, derived) = match (name, &call.operands[..]) {
            ("count", [] | [_]) => (Count, Class::Integer(64).required()),
            (_, [only]) if only.is_plain() => {
                let same = only.own.clone().null_if(true);
                match (name, &same.class) {
                    ("min", _) => (Min, same),
                    ("max", _) => (Max, same),
                    ("bool_and", Class::Boolean) => (BoolAnd, same),
                    ("bool_or", Class::Boolean) => (BoolOr, same),
                    ("avg", Class::Float(64)) => (Avg, same),
                    ("sum", Class::Integer(_) | Class::Decimal(..) | Class::Float(64)) => {
                        (Sum, same.summed(self.carried.is_datafusion())?)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        // Calcite states a sum with the type of its terms.
        let holds = |stated: &Type| match (&stated.class, &derived.class) {
            (Class::Decimal(_, a), Class::Decimal(_, b)) => a == b,
            (Class::Integer(_), Class::Integer(_)) if builtin == Sum => true,
            _ => stated.is_like(&derived),
        };
        let own = call.stated.clone().map_or(Some(derived.clone()), |it| holds(&it).then_some(it));
        Some((builtin.function(), own?))
    }

    /// DataFusion states no type for an aggregate or a window function. These are its own rules.
    fn unstated_type(&self, call: &Call) -> Option<Type> {
        let first = &call.operands.first().filter(|_| self.carried.is_datafusion())?.own;
        let class = match (call.function.name.as_str(), &first.class) {
            ("avg", Class::Decimal(precision, scale)) => {
                Class::Decimal((precision + 4).min(DIGITS), (scale + 4).min(DIGITS))
            }
            ("avg" | "sum", Class::Integer(_) | Class::Float(_))
            | ("stddev" | "stddev_pop" | "var" | "var_pop" | "corr", _) => Class::Float(64),
            ("count", _) => Class::Integer(64),
            ("min" | "max" | "first_value" | "last_value", _) => {
                return Some(first.clone().null_if(true));
            }
            _ => return None,
        };
        Some(class.nullable())
    }
}
