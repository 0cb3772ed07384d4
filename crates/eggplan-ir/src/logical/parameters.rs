//! A query's parameters: their types, and the query for given values.

use super::{FrameBound, Op, Query, Rel};
use crate::{DataType, Expr, ExprKind, TypeError, Value, Volatility, with_stack};

impl Query {
    /// The type of each parameter from `$1` on: as declared, or else as its first use has it.
    pub fn parameter_types(&self) -> Vec<DataType> {
        let mut types: Vec<_> = self.parameters.iter().map(|it| it.data_type.clone()).collect();
        map_parameters(&self.root, &mut |part| {
            if let ExprKind::Parameter(number @ 1..=0xffff) = *part.kind() {
                let position = number as usize - 1;
                types.resize(types.len().max(position + 1), DataType::Unknown);
                if types[position] == DataType::Unknown {
                    types[position] = part.data_type().clone();
                }
            }
            None
        });
        types
    }

    /// The query with these values for `$1`, `$2` and so on, so that its plan can suit them.
    ///
    /// Text is read as the parameter's type. A parameter whose value only the engine can read, such
    /// as a `timestamptz`, stays one. So run the plan with the same values.
    ///
    /// ```
    /// use eggplan_ir::build::{QueryBuilder, col, parameter};
    /// use eggplan_ir::{DataType, MemoryCatalog, Table};
    ///
    /// let sales = Table::builder("sales").column("price", DataType::Int16).build()?;
    /// let catalog = MemoryCatalog::new();
    /// let builder = QueryBuilder::new(&catalog);
    /// let query = builder.scan_table(sales).filter(col("price").equals(parameter(1)))?.build()?;
    /// assert_eq!(query.parameter_types(), [DataType::Int16]);
    /// assert!(query.with_values(&["12".into()]).is_ok());
    /// assert!(query.with_values(&[70_000.into()]).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_values(&self, values: &[Value]) -> Result<Self, TypeError> {
        let types = self.parameter_types();
        if values.len() != types.len() {
            let (takes, given) = (types.len(), values.len());
            return Err(TypeError(format!("the statement takes {takes} values, not {given}")));
        }
        for (number, (value, data_type)) in (1..).zip(values.iter().zip(&types)) {
            constant(value, data_type).map_err(|why| TypeError(format!("${number}: {why}")))?;
        }
        let value_of = |part: &Expr| match part.kind() {
            ExprKind::Parameter(number) => values.get((*number as usize).checked_sub(1)?),
            _ => None,
        };
        let root = map_parameters(&self.root, &mut |part| match part.kind() {
            ExprKind::InArray(sought, array) if sought.volatility() == Volatility::Immutable => {
                listed(sought, value_of(array)?)
            }
            _ => constant(value_of(part)?, part.data_type()).ok()?,
        });
        Ok(Self { root, ..self.clone() })
    }
}

/// The value as a constant of this type, unless only the engine can read it.
fn constant(value: &Value, data_type: &DataType) -> Result<Option<Expr>, String> {
    let own = value.data_type();
    let fits = match data_type {
        DataType::Unknown | DataType::Other(_) => return Ok(None),
        _ if value.is_null() || own.is_text() => true,
        _ if own.is_number() => data_type.is_number(),
        _ => own.common(data_type).as_ref() == Some(data_type),
    };
    let is_rounded = |cast: &Value| {
        own.is_number() && !data_type.is_float() && cast.compare(value).is_none_or(|is| is.is_ne())
    };
    match value.cast(data_type) {
        Ok(cast) if fits && !is_rounded(&cast) => {
            Ok(Some(Expr::new(ExprKind::Literal(cast), data_type.clone())))
        }
        Err(crate::EvalError::Failed(why)) => Err(why),
        Err(_) if fits => Ok(None),
        _ => Err(format!("{value} is not a value of the type {data_type}")),
    }
}

/// `sought = ANY (array)` as an `IN`, for the types whose items are read alike in any array.
fn listed(sought: &Expr, array: &Value) -> Option<Expr> {
    let data_type = sought.data_type();
    (data_type.is_integer() || data_type.is_default_text()).then_some(())?;
    let items = array.array_items()?;
    let items = items.iter().map(|item| constant(item, data_type).ok()?);
    Some(sought.clone().in_list(items.collect::<Option<_>>()?))
}

/// Offers `replacement` each part of an expression that may hold a parameter, from the outside in.
fn map_parameters(rel: &Rel, replacement: &mut impl FnMut(&Expr) -> Option<Expr>) -> Rel {
    let inputs = rel.inputs().iter().map(|input| map_parameters(input, replacement));
    let inputs: Vec<_> = with_stack(|| inputs.collect());
    let mut map = |expr: &Expr| {
        expr.replace(&mut |part| match part.volatility() {
            Volatility::Immutable => Some(part.clone()),
            _ => replacement(part),
        })
    };
    let mut op = rel.op().map_exprs(&mut map);
    if let Op::Window(window) = &mut op {
        let frames = window.calls.iter_mut().map(|(_, call)| &mut call.frame);
        for bound in frames.flat_map(|frame| [&mut frame.start, &mut frame.end]) {
            if let FrameBound::Preceding(offset) | FrameBound::Following(offset) = bound {
                *offset = map(offset);
            }
        }
    }
    Rel::new(op, inputs)
}
