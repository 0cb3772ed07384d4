//! Aggregates.

use eggplan::ir::{
    Aggregate, AggregateCall, AggregateFunction, BuiltinAggregate, ColumnSet, DataType, Expr, Rel,
};
use substrait::proto::aggregate_function::AggregationInvocation;
use substrait::proto::aggregate_rel::{Grouping, Measure};
use substrait::proto::expression::{RexType, ScalarFunction};
use substrait::proto::rel::RelType;
use substrait::proto::{self, AggregateRel, AggregationPhase};

use super::call::Call;
use super::expr::Typed;
use super::{Exporter, Written, lower, sort_field};
use crate::error::{Result, unsupported};
use crate::extensions::Library::{self, Standard};
use crate::types::{Class, DIGITS, Type};

/// A call of an aggregate or a window function, apart from the rows that it sees.
pub(super) struct Measured {
    pub(super) call: ScalarFunction,
    pub(super) own: Type,
    /// Whether engines give it other types than the one stated, so that a cast must follow.
    pub(super) needs_cast: bool,
}

impl Exporter<'_> {
    pub(super) fn aggregate(&mut self, aggregate: &Aggregate, input: &Rel) -> Result<Written> {
        let Aggregate { group, sets, .. } = aggregate;
        let in_some_set = sets.iter().fold(ColumnSet::new(), |all, set| &all | set);
        let is_native = self.writer.strict && sets.len() > 1 && in_some_set == *group;
        if !sets.is_empty() && !is_native {
            let plain = lower::grouping_sets(aggregate, input, &mut self.columns);
            return self.rel(&plain);
        }
        let number = self.columns.add("set", DataType::Int32);
        let (calls, bits) = lower::without_grouping(aggregate, &self.columns.expr(number));
        if group.is_empty() && sets.is_empty() && calls.is_empty() {
            return self.rel(&Rel::unit());
        }
        let input = self.rel(input)?;
        let (mut written, mut fields, mut uncertain) =
            (AggregateRel::default(), Vec::new(), Vec::new());
        self.over(&input.fields, |this| {
            for id in group.iter() {
                let Typed { expr, own, .. } = this.column(id)?;
                written.grouping_expressions.push(expr);
                let nullable = own.nullable || sets.iter().any(|set| !set.contains(id));
                fields.push((id, own.null_if(nullable)));
            }
            for (id, call) in &calls {
                let (measure, own, needs_cast) = this.measure(call)?;
                written.measures.push(measure);
                fields.push((*id, own));
                uncertain.extend(needs_cast.then_some(*id));
            }
            Ok(())
        })?;
        let plain = (sets.is_empty() && !group.is_empty()).then_some(group);
        for set in sets.iter().chain(plain) {
            let members = group.iter().zip(0..).filter(|(id, _)| set.contains(*id));
            written
                .groupings
                .push(Grouping { expression_references: members.map(|(_, at)| at).collect() });
        }
        fields.extend((!sets.is_empty()).then(|| (number, Class::Integer(32).required())));
        written.input = Some(input.rel.into());

        let keep = fields.iter().map(|(id, _)| *id).filter(|id| !uncertain.contains(id)).collect();
        let computed = self.over(&fields, |this| {
            let mut computed = Vec::new();
            for id in uncertain {
                computed.push((id, this.column(id)?.pinned()?));
            }
            for (id, value) in bits {
                computed.push((id, this.expr(&value)?));
            }
            Ok(computed)
        })?;
        self.project(Written::new(RelType::Aggregate(written.into()), fields), &keep, computed)
    }

    fn measure(&mut self, call: &AggregateCall) -> Result<(Measure, Type, bool)> {
        let Measured { call: made, own, needs_cast } =
            self.measured(&call.function, &call.arguments, &call.data_type)?;
        let sorts =
            call.order.iter().map(|(key, direction)| Ok(sort_field(self.expr(key)?, *direction)));
        let invocation = if call.distinct {
            AggregationInvocation::Distinct
        } else {
            AggregationInvocation::All
        };
        let measure = proto::AggregateFunction {
            function_reference: made.function_reference,
            arguments: made.arguments,
            options: made.options,
            output_type: made.output_type,
            phase: AggregationPhase::InitialToResult.into(),
            sorts: sorts.collect::<Result<_>>()?,
            invocation: invocation.into(),
        };
        let filter = call.filter.as_ref().map(|filter| self.expr(filter)).transpose()?;
        Ok((Measure { measure: Some(measure), filter: filter.map(|it| it.expr) }, own, needs_cast))
    }

    pub(super) fn measured(
        &mut self,
        function: &AggregateFunction,
        arguments: &[Expr],
        data_type: &DataType,
    ) -> Result<Measured> {
        use BuiltinAggregate::*;
        let name = function.name();
        let refusal = || unsupported(format_args!("this call of {name}"));
        let mut operands = self.exprs(arguments)?;
        let Some(builtin) = function.builtin() else {
            let Typed { expr, own, .. } = self.own_function(name, operands, data_type)?;
            let Some(RexType::ScalarFunction(call)) = expr.rex_type else { return Err(refusal()) };
            return Ok(Measured { call, own, needs_cast: false });
        };
        let (float, mut needs_cast) = (Class::Float(64).nullable(), false);
        let call = match (builtin, operands.len()) {
            (Count, 0 | 1) => Call::new(Standard("aggregate_generic"), name, operands)
                .of_any()
                .giving(Class::Integer(64).required()),
            (StringAgg, 2) => {
                let texts = operands.into_iter().map(|it| it.cast(&Class::String.required()));
                Call::new(Standard("string"), name, texts.collect::<Result<_>>()?)
                    .giving(Class::String.nullable())
            }
            (_, 1) => {
                let mut value = operands.remove(0);
                let is_exact = value.own.digits().is_some();
                // PostgreSQL sums `bigint`s as decimals, which do not overflow.
                if is_exact
                    && (builtin == Avg
                        || (builtin == Sum && self.is_sql() && !data_type.is_integer()))
                {
                    value = value.into_decimal()?;
                }
                let same = value.own.clone().null_if(true);
                let library = match same.class {
                    Class::Integer(_) | Class::Float(_) => Standard("arithmetic"),
                    Class::Decimal(..) => Standard("arithmetic_decimal"),
                    Class::Boolean if matches!(builtin, BoolAnd | BoolOr) => Standard("boolean"),
                    Class::Date | Class::Time(_) | Class::Timestamp(_) => Standard("datetime"),
                    _ => Library::Postgres,
                };
                match builtin {
                    Min | Max | BoolAnd | BoolOr => {
                        Call::new(library, name, vec![value]).giving(same)
                    }
                    AnyValue if self.writer.strict => {
                        let call =
                            Call::new(Standard("aggregate_generic"), name, vec![value]).of_any();
                        call.with_option("ignore_nulls", "TRUE").giving(same)
                    }
                    AnyValue => Call::new(library, "min", vec![value]).giving(same),
                    Sum => {
                        let own = same.summed(self.carried.is_datafusion()).ok_or_else(refusal)?;
                        self.overflowing(Call::new(library, name, vec![value]).giving(own))
                    }
                    // An average has the scale of its terms.
                    Avg if is_exact => {
                        let (value, scale) = value.with_quotient_scale()?;
                        needs_cast = true;
                        Call::new(library, name, vec![value])
                            .giving(Class::Decimal(DIGITS, scale).nullable())
                    }
                    Avg if matches!(same.class, Class::Float(_)) => {
                        Call::new(library, name, vec![value.cast(&float)?]).giving(float)
                    }
                    VarSamp | VarPop | StddevSamp | StddevPop => {
                        let value = vec![value.cast(&float)?];
                        if self.writer.strict {
                            let standard =
                                if name.starts_with("var") { "variance" } else { "std_dev" };
                            let of = if name.ends_with("pop") { "POPULATION" } else { "SAMPLE" };
                            Call::new(Standard("arithmetic"), standard, value)
                                .with_enums(&[of])
                                .giving(float)
                        } else {
                            Call::new(Library::Postgres, name, value).giving(float)
                        }
                    }
                    _ => return Err(refusal()),
                }
            }
            _ => return Err(refusal()),
        };
        let (call, own) = self.declare(call);
        Ok(Measured { call, own, needs_cast })
    }
}
