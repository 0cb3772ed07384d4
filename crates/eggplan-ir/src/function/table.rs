//! Functions that give rows.

use std::sync::Arc;

use crate::{Column, DataType, EvalError, Expr, Name, Notation, TypeError, Value, Volatility};

pub(crate) type Evaluate = dyn Fn(&[Value]) -> Result<Vec<Vec<Value>>, EvalError> + Send + Sync;

/// The longest series that is worked out here.
const MAX_SERIES: usize = 1 << 20;

/// A function that gives rows, for `FROM` or a select list. Two with the same name are the same,
/// unless only one is built in.
///
/// ```
/// use eggplan_ir::{Column, DataType, MemoryCatalog, TableFunction, Volatility};
///
/// let words = TableFunction::new("words", [Column::new("word", DataType::Text)])
///     .with_parameters([DataType::Text])
///     .with_volatility(Volatility::Immutable)
///     .with_rows(20.0);
/// MemoryCatalog::new().functions_mut().add_table(words);
/// ```
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TableFunction(Arc<Definition>);

#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Definition {
    name: Name,
    builtin: bool,
    columns: Vec<Column>,
    parameters: Option<Vec<DataType>>,
    volatility: Volatility,
    can_fail: bool,
    rows: f64,
    notation: Notation,
    #[cfg_attr(feature = "serde", serde(default, with = "crate::serialize::table_function::code"))]
    evaluate: Option<Arc<Evaluate>>,
}

super::identified_by_name!(TableFunction);

impl TableFunction {
    /// A function of any arguments whose rows have these columns. Until told otherwise, the
    /// optimizer assumes that it is volatile, can fail, and gives 100 rows.
    pub fn new(name: impl Into<Name>, columns: impl IntoIterator<Item = Column>) -> Self {
        Self(Arc::new(Definition {
            name: name.into(),
            builtin: false,
            columns: columns.into_iter().collect(),
            parameters: None,
            volatility: Volatility::Volatile,
            can_fail: true,
            rows: 100.0,
            notation: Notation::default(),
            evaluate: None,
        }))
    }

    /// `generate_series(first, last)` or `generate_series(first, last, step)`, of an integer type.
    pub fn series(of: DataType) -> Self {
        Self::new("generate_series", [Column::new("", of).not_null()])
            .with_volatility(Volatility::Immutable)
            .edit(|definition| definition.builtin = true)
    }

    /// Declares the types of its parameters, to which a call's arguments are converted.
    pub fn with_parameters(self, parameters: impl Into<Vec<DataType>>) -> Self {
        self.edit(|definition| definition.parameters = Some(parameters.into()))
    }

    /// Declares how far the arguments fix the rows.
    pub fn with_volatility(self, volatility: Volatility) -> Self {
        self.edit(|definition| definition.volatility = volatility)
    }

    /// Declares that no arguments make it raise an error.
    pub fn infallible(self) -> Self {
        self.edit(|definition| definition.can_fail = false)
    }

    /// Declares about how many rows a call gives.
    pub fn with_rows(self, rows: f64) -> Self {
        self.edit(|definition| definition.rows = rows)
    }

    /// Declares how a call is written, and for which engines.
    pub fn with_notation(self, notation: Notation) -> Self {
        self.edit(|definition| definition.notation = notation)
    }

    /// Supplies an implementation, for the reference executor.
    pub fn with_evaluation(
        self,
        evaluate: impl Fn(&[Value]) -> Result<Vec<Vec<Value>>, EvalError> + Send + Sync + 'static,
    ) -> Self {
        self.edit(|definition| definition.evaluate = Some(Arc::new(evaluate)))
    }

    /// The same function with one opaque column, which holds the whole of each row.
    #[doc(hidden)]
    pub fn as_whole_rows(self) -> Self {
        self.edit(|it| {
            (it.columns, it.evaluate) = (vec![Column::new("", DataType::opaque())], None)
        })
    }

    fn edit(mut self, change: impl FnOnce(&mut Definition)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// The name that SQL calls it by.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether it is a [`series`](Self::series).
    pub fn is_series(&self) -> bool {
        self.0.builtin
    }

    /// The columns of its rows. One without a name is called as the function is.
    pub fn columns(&self) -> &[Column] {
        &self.0.columns
    }

    /// How far the arguments fix the rows.
    pub fn volatility(&self) -> Volatility {
        self.0.volatility
    }

    /// How a call is written, and for which engines.
    pub fn notation(&self) -> Notation {
        self.0.notation
    }

    /// Whether some values of these arguments make it raise an error.
    pub fn can_fail(&self, arguments: &[Expr]) -> bool {
        let may_be_zero = |step: &Expr| step.as_literal().is_none_or(|it| *it == Value::Integer(0));
        self.0.can_fail && (!self.is_series() || arguments.get(2).is_some_and(may_be_zero))
    }

    /// About how many rows it gives for these arguments.
    pub fn rows(&self, arguments: &[Expr]) -> f64 {
        let constants = arguments.iter().map(|argument| argument.as_literal()?.as_f64());
        match constants.collect::<Option<Vec<_>>>().filter(|_| self.is_series()).as_deref() {
            Some([first, last]) => (last - first + 1.0).max(0.0),
            Some([first, last, step]) if *step != 0.0 => ((last - first) / step + 1.0).max(0.0),
            _ => self.0.rows,
        }
    }

    /// The arguments, converted to the types that it takes.
    pub fn coerced(&self, arguments: Vec<Expr>) -> Result<Vec<Expr>, TypeError> {
        let Some(parameters) = &self.0.parameters else { return Ok(arguments) };
        if arguments.len() != parameters.len() {
            let (name, takes, given) = (self.name(), parameters.len(), arguments.len());
            return Err(TypeError(format!("{name} takes {takes} arguments, not {given}")));
        }
        arguments.into_iter().zip(parameters).map(|(value, wanted)| value.coerce(wanted)).collect()
    }

    /// Its rows for these arguments.
    pub fn evaluate(&self, arguments: &[Value]) -> Result<Vec<Vec<Value>>, EvalError> {
        match &self.0.evaluate {
            Some(evaluate) => evaluate(arguments),
            None if self.is_series() => series(arguments),
            None => Err(EvalError::Unsupported(format!("the function {}", self.name()))),
        }
    }
}

fn series(arguments: &[Value]) -> Result<Vec<Vec<Value>>, EvalError> {
    use Value::Integer;
    let (first, last, step) = match *arguments {
        _ if arguments.iter().any(Value::is_null) => return Ok(Vec::new()),
        [_, _, Integer(0)] => return Err(EvalError::Failed("a series has a step of zero".into())),
        [Integer(first), Integer(last)] => (first, last, 1),
        [Integer(first), Integer(last), Integer(step)] => (first, last, step),
        _ => return Err(EvalError::Unsupported("a series of other values than integers".into())),
    };
    let all = std::iter::successors(Some(first), |number| number.checked_add(step));
    let within = all.take_while(|number| if step > 0 { *number <= last } else { *number >= last });
    let rows: Vec<_> = within.take(MAX_SERIES + 1).map(|number| vec![Integer(number)]).collect();
    if rows.len() > MAX_SERIES {
        return Err(EvalError::Unsupported(format!("a series of over {MAX_SERIES} rows")));
    }
    Ok(rows)
}
