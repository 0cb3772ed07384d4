//! Calls of scalar functions: eggplan's own, the embedder's, and those that were carried.

use eggplan::ir::{
    DataType, Expr, ExprKind, Functions, LetterCase, LikeOptions, ScalarFunction, Value,
};
use substrait::proto::expression::{self, RexType};
use substrait::proto::function_argument::ArgType;
use substrait::proto::{FunctionArgument, FunctionOption};

use super::Exporter;
use super::expr::Typed;
use crate::error::{Result, invalid, unsupported};
use crate::extensions::Library::{self, Postgres, Standard};
use crate::extensions::UNITS;
use crate::shape;
use crate::types::{Class, Type};

const TEXT: Class = Class::String;
const COUNT: Class = Class::Integer(32);
const LONG: Class = Class::Integer(64);
const FLOAT: Class = Class::Float(64);

/// Built-in functions that take fixed types: eggplan's name, the library and the name there, the
/// parameters, and the result. Text that is left out at the end is a space.
const PLAIN: &[(&str, Library, &str, &[Class], Class)] = &[
    ("lower", Standard("string"), "lower", &[TEXT], TEXT),
    ("upper", Standard("string"), "upper", &[TEXT], TEXT),
    ("reverse", Standard("string"), "reverse", &[TEXT], TEXT),
    ("length", Standard("string"), "char_length", &[TEXT], LONG),
    ("strpos", Standard("string"), "strpos", &[TEXT, TEXT], LONG),
    ("starts_with", Standard("string"), "starts_with", &[TEXT, TEXT], Class::Boolean),
    ("replace", Standard("string"), "replace", &[TEXT, TEXT, TEXT], TEXT),
    ("repeat", Standard("string"), "repeat", &[TEXT, LONG], TEXT),
    ("left", Standard("string"), "left", &[TEXT, COUNT], TEXT),
    ("right", Standard("string"), "right", &[TEXT, COUNT], TEXT),
    ("btrim", Standard("string"), "trim", &[TEXT, TEXT], TEXT),
    ("ltrim", Standard("string"), "ltrim", &[TEXT, TEXT], TEXT),
    ("rtrim", Standard("string"), "rtrim", &[TEXT, TEXT], TEXT),
    ("lpad", Standard("string"), "lpad", &[TEXT, COUNT, TEXT], TEXT),
    ("rpad", Standard("string"), "rpad", &[TEXT, COUNT, TEXT], TEXT),
    ("sqrt", Standard("arithmetic"), "sqrt", &[FLOAT], FLOAT),
    ("exp", Standard("arithmetic"), "exp", &[FLOAT], FLOAT),
    ("power", Standard("arithmetic"), "power", &[FLOAT, FLOAT], FLOAT),
    ("sin", Standard("arithmetic"), "sin", &[FLOAT], FLOAT),
    ("cos", Standard("arithmetic"), "cos", &[FLOAT], FLOAT),
    ("tan", Standard("arithmetic"), "tan", &[FLOAT], FLOAT),
    ("asin", Standard("arithmetic"), "asin", &[FLOAT], FLOAT),
    ("acos", Standard("arithmetic"), "acos", &[FLOAT], FLOAT),
    ("atan", Standard("arithmetic"), "atan", &[FLOAT], FLOAT),
    ("atan2", Standard("arithmetic"), "atan2", &[FLOAT, FLOAT], FLOAT),
    ("degrees", Standard("arithmetic"), "degrees", &[FLOAT], FLOAT),
    ("radians", Standard("arithmetic"), "radians", &[FLOAT], FLOAT),
    ("&", Standard("arithmetic"), "bitwise_and", &[LONG, LONG], LONG),
    ("|", Standard("arithmetic"), "bitwise_or", &[LONG, LONG], LONG),
    ("ln", Standard("logarithmic"), "ln", &[FLOAT], FLOAT),
    ("log", Standard("logarithmic"), "log10", &[FLOAT], FLOAT),
    ("split_part", Postgres, "split_part", &[TEXT, TEXT, COUNT], TEXT),
    ("translate", Postgres, "translate", &[TEXT, TEXT, TEXT], TEXT),
    ("ascii", Postgres, "ascii", &[TEXT], COUNT),
    ("chr", Postgres, "chr", &[COUNT], TEXT),
    ("md5", Postgres, "md5", &[TEXT], TEXT),
    ("cbrt", Postgres, "cbrt", &[FLOAT], FLOAT),
    ("random", Postgres, "random", &[], FLOAT),
    ("make_date", Postgres, "make_date", &[COUNT, COUNT, COUNT], Class::Date),
    ("current_date", Postgres, "current_date", &[], Class::Date),
];

/// A call that is yet to be declared.
pub(super) struct Call {
    library: Library,
    /// Without a signature, it gets that of its arguments.
    name: String,
    enums: Vec<String>,
    operands: Vec<Typed>,
    options: Vec<FunctionOption>,
    result: Type,
}

impl Call {
    pub(super) fn new(library: Library, name: &str, operands: Vec<Typed>) -> Self {
        let (enums, options, result) = (Vec::new(), Vec::new(), Class::Unknown.nullable());
        Self { library, name: name.into(), enums, operands, options, result }
    }

    /// A call of a function that takes every type.
    pub(super) fn of_any(self) -> Self {
        Self {
            name: format!("{}:{}", self.name, vec!["any"; self.operands.len()].join("_")),
            ..self
        }
    }

    pub(super) fn giving(self, result: Type) -> Self {
        Self { result, ..self }
    }

    /// A call that may be NULL if an operand may.
    pub(super) fn mirroring(self, class: Class) -> Self {
        let nullable = self.operands.iter().any(|operand| operand.own.nullable);
        self.giving(class.required().null_if(nullable))
    }

    pub(super) fn with_enums(self, enums: &[&str]) -> Self {
        Self { enums: enums.iter().map(ToString::to_string).collect(), ..self }
    }

    pub(super) fn with_option(mut self, name: &str, value: &str) -> Self {
        self.options.push(FunctionOption { name: name.into(), preference: vec![value.into()] });
        self
    }

    pub(super) fn is_of_floats(&self) -> bool {
        matches!(self.result.class, Class::Float(_))
    }
}

pub(super) fn builtin(name: &str, arguments: Vec<Expr>) -> Result<Expr> {
    let function = Functions::builtin().scalar(name).ok_or_else(|| unsupported(name))?;
    function.coerced_call(arguments).map_err(invalid)
}

/// An operand that is about to be written more than once.
pub(super) fn repeated(operand: &Expr) -> Result<Expr> {
    if operand.is_volatile() {
        Err(unsupported("this use of a volatile value"))
    } else {
        Ok(operand.clone())
    }
}

impl Exporter<'_> {
    pub(super) fn declare(&mut self, call: Call) -> (expression::ScalarFunction, Type) {
        let Call { library, mut name, enums, operands, options, result } = call;
        if !name.contains(':') {
            let enums = enums.iter().map(|_| "req".into());
            let types: Vec<_> =
                enums.chain(operands.iter().map(|it| it.own.short_name())).collect();
            name = format!("{name}:{}", types.join("_"));
        }
        let values = operands.into_iter().map(|operand| ArgType::Value(operand.expr));
        let arguments = enums.into_iter().map(ArgType::Enum).chain(values);
        let call = expression::ScalarFunction {
            function_reference: self.declarations.function(library, name),
            arguments: arguments.map(|it| FunctionArgument { arg_type: Some(it) }).collect(),
            options,
            output_type: result.to_proto(),
        };
        (call, result)
    }

    pub(super) fn scalar_call(&mut self, call: Call) -> Typed {
        let (call, own) = self.declare(call);
        Typed::new(shape::expression(RexType::ScalarFunction(call)), own)
    }

    /// A function that is not built in: a carried one, or one of the catalog's.
    pub(super) fn own_function(
        &mut self,
        name: &str,
        operands: Vec<Typed>,
        data_type: &DataType,
    ) -> Result<Typed> {
        let Some(template) = self.carried.templates.get(name) else {
            let functions = self.writer.catalog.functions();
            let is_own = functions.scalar(name).is_some_and(|it| it.builtin_name().is_none())
                || functions.aggregate(name).is_some_and(|it| it.builtin().is_none());
            let Some(class) = Class::of(data_type).filter(|_| is_own && !name.contains(':')) else {
                return Err(unsupported(format_args!("the function {name}")));
            };
            return Ok(self.scalar_call(
                Call::new(Library::Catalog, name, operands).giving(class.nullable()),
            ));
        };
        let mut kind = template.shape.clone();
        let operands = operands.into_iter().zip(&template.operands);
        for (hole, (operand, own)) in shape::operands(&mut kind).into_iter().zip(operands) {
            *hole = operand.cast(own)?.expr;
        }
        if let RexType::ScalarFunction(call) = &mut kind {
            call.output_type = call.output_type.take().or_else(|| template.result.to_proto());
        }
        Ok(Typed::new(shape::expression(kind), template.result.clone()))
    }

    pub(super) fn call(
        &mut self,
        function: &ScalarFunction,
        arguments: &[Expr],
        data_type: &DataType,
    ) -> Result<Typed> {
        let Some(name) = function.builtin_name() else {
            let operands = self.exprs(arguments)?;
            return self.own_function(function.name(), operands, data_type);
        };
        let refusal = || {
            let types: Vec<_> = arguments.iter().map(|it| it.data_type().to_string()).collect();
            unsupported(format_args!("the function {name}({})", types.join(", ")))
        };
        let are_texts = arguments.iter().all(|argument| argument.data_type().is_text());
        let call = match (name, arguments) {
            ("coalesce" | "greatest" | "least", [only]) => return self.expr(only),
            ("coalesce" | "greatest" | "least", _) => {
                let (operands, own) = self.unified(arguments)?;
                let own = own.null_if(operands.iter().all(|operand| operand.own.nullable));
                let (library, name) = match name {
                    "coalesce" => (Standard("comparison"), "coalesce:any".into()),
                    _ if self.writer.strict => {
                        (Standard("comparison"), format!("{name}_skip_null:any"))
                    }
                    _ => (Postgres, format!("{name}:any")),
                };
                Call::new(library, &name, operands).giving(own)
            }
            ("nullif", [_, _]) => {
                let (operands, own) = self.unified(arguments)?;
                Call::new(Standard("comparison"), name, operands).of_any().giving(own.null_if(true))
            }
            ("abs", [number]) => self.signed(name, number)?,
            ("sign", [number]) => return self.sign(number),
            ("round", [number]) if number.data_type().is_float() => {
                return self.round_to_even(number);
            }
            ("round", [number, places @ ..]) => {
                let places = match places.first().map(Expr::as_literal) {
                    None => 0,
                    Some(Some(Value::Integer(n @ -38..=38))) => *n as i32,
                    Some(_) => return Err(refusal()),
                };
                return self.expr(number).and_then(|number| self.round(number, places));
            }
            ("ceil" | "floor", [number]) => return self.whole(name, number),
            ("||", _) if are_texts => return self.concatenation(arguments),
            ("concat", _) if are_texts => self.concat(arguments, "IGNORE_NULLS")?,
            ("substring", [_, start, ..]) => {
                let operands = self.converted(arguments, &[TEXT, COUNT, COUNT])?;
                let call = Call::new(Standard("string"), name, operands).mirroring(TEXT);
                match start.as_literal() {
                    Some(Value::Integer(1..)) => call,
                    _ => call.with_option("negative_start", "LEFT_OF_BEGINNING"),
                }
            }
            ("date_part", [unit, moment]) => {
                return self.date_part(unit, moment)?.ok_or_else(refusal);
            }
            ("date_trunc", [unit, moment]) if !moment.data_type().is_other() => {
                let units = ["second", "minute", "hour", "day", "week", "month", "quarter", "year"];
                unit.as_literal()
                    .and_then(Value::as_str)
                    .filter(|it| units.contains(it))
                    .ok_or_else(refusal)?;
                let operands = self.exprs([unit, &moment.clone().cast(DataType::Timestamp)])?;
                let class = operands[1].own.class.clone();
                Call::new(Postgres, name, operands).mirroring(class)
            }
            _ => {
                let takes =
                    |it: &&(&str, _, _, &[Class], _)| it.0 == name && arguments.len() <= it.3.len();
                let (_, library, name, parameters, result) =
                    PLAIN.iter().find(takes).ok_or_else(refusal)?;
                let mut arguments = arguments.to_vec();
                arguments.resize(parameters.len(), Expr::literal(" "));
                let call = Call::new(*library, name, self.converted(&arguments, parameters)?);
                let value = self.scalar_call(call.mirroring(result.clone()));
                // DataFusion gives a length as an `i32`.
                return if *result == LONG { value.pinned() } else { Ok(value) };
            }
        };
        Ok(self.scalar_call(call))
    }

    /// The arguments in the types of the parameters. Any encoding of a `string` will do.
    fn converted(&mut self, arguments: &[Expr], parameters: &[Class]) -> Result<Vec<Typed>> {
        let pairs = arguments.iter().zip(parameters.iter().cycle());
        let values = pairs.map(|(argument, class)| match self.expr(argument)? {
            value if value.own.class == TEXT && *class == TEXT => Ok(value),
            value => value.cast(&class.clone().required()),
        });
        values.collect()
    }

    fn sign(&mut self, number: &Expr) -> Result<Typed> {
        use eggplan::ir::CompareOp::{Gt, Lt};
        let (number, own) = (repeated(number)?, number.data_type());
        let constant = |n| Expr::literal(n).convert(own).map_err(invalid);
        let branches = [(Gt, 1), (Lt, -1)]
            .map(|(op, n)| Ok((number.clone().compare(op, constant(0)?), constant(n)?)));
        self.expr(&Expr::case(branches.into_iter().collect::<Result<_>>()?, number.clone()))
    }

    /// `ceil` or `floor`.
    fn whole(&mut self, name: &str, number: &Expr) -> Result<Typed> {
        let value = self.expr(number)?;
        let call =
            |file, value, class| Call::new(Standard(file), name, vec![value]).mirroring(class);
        match value.own.class.clone() {
            Class::Decimal(precision, scale) => {
                // DataFusion has no digit of its own to carry into.
                let whole = precision - scale + 1;
                let value = value.cast(&Class::decimal(whole, scale).required())?;
                self.scalar_call(call("rounding_decimal", value, Class::decimal(whole + 1, 0)))
                    .pinned()
            }
            class @ Class::Float(_) => Ok(self.scalar_call(call("rounding", value, class))),
            _ => Ok(value),
        }
    }

    fn concat(&mut self, parts: &[Expr], nulls: &str) -> Result<Call> {
        let call = Call::new(Standard("string"), "concat:str", self.converted(parts, &[TEXT])?);
        Ok(call.with_option("null_handling", nulls).mirroring(TEXT))
    }

    /// DataFusion's `concat` skips NULLs whatever its option says, so a test for them comes first.
    fn concatenation(&mut self, arguments: &[Expr]) -> Result<Typed> {
        let (mut parts, mut pending) = (Vec::new(), Vec::from_iter(arguments.iter().rev()));
        while let Some(part) = pending.pop() {
            self.count(1)?;
            match part.kind() {
                ExprKind::Call(function, inner) if function.builtin_name() == Some("||") => {
                    pending.extend(inner.iter().rev());
                }
                _ => parts.push(part.clone()),
            }
        }
        let nullable = parts.iter().filter(|part| !part.is_never_null(&Default::default()));
        if self.writer.strict || nullable.clone().next().is_none() {
            return self.concat(&parts, "ACCEPT_NULLS").map(|call| self.scalar_call(call));
        }
        let present = nullable.map(|part| Ok(repeated(part)?.is_not_null()));
        let branch = (Expr::all(present.collect::<Result<Vec<_>>>()?), builtin("concat", parts)?);
        self.expr(&Expr::case(vec![branch], Expr::null(DataType::Text)))
    }

    /// DataFusion takes no enum as an argument, and so no `extract`.
    fn date_part(&mut self, unit: &Expr, moment: &Expr) -> Result<Option<Typed>> {
        let written = unit.as_literal().and_then(Value::as_str);
        let enums = match (UNITS.iter().find(|it| Some(it.0) == written), moment.data_type()) {
            (Some((_, enums)), DataType::Date | DataType::Timestamp) => *enums,
            (None, DataType::Date) if written == Some("epoch") => &["UNIX_TIME"],
            _ => return Ok(None),
        };
        if self.writer.strict || self.carried.extracts {
            let call = Call::new(Standard("datetime"), "extract", self.exprs([moment])?);
            return Ok(Some(self.scalar_call(call.with_enums(enums).mirroring(LONG))));
        }
        let call = Call::new(Postgres, "date_part", self.exprs([unit, moment])?).mirroring(LONG);
        self.scalar_call(call).pinned().map(Some)
    }

    /// The standard `like` has no escape character, and DataFusion ignores its option for case.
    pub(super) fn like(
        &mut self,
        options: LikeOptions,
        text: &Expr,
        pattern: &Expr,
    ) -> Result<Call> {
        let mut pattern = pattern.clone();
        match (options.escape, pattern.as_literal().and_then(Value::as_str)) {
            (Some('\\'), _) => {}
            (escape, Some(written)) => pattern = Expr::literal(with_backslashes(written, escape)),
            _ => return Err(unsupported("a computed pattern whose escape is not a backslash")),
        }
        let is_plain =
            pattern.as_literal().and_then(Value::as_str).is_some_and(|it| !it.contains('\\'));
        let mut arguments = match options.case {
            LetterCase::Exact => vec![text.clone(), pattern],
            LetterCase::Ignore => {
                let pattern = builtin("lower", vec![pattern])?;
                let constant = pattern.evaluate(&|_| None).map(Expr::literal);
                vec![builtin("lower", vec![text.clone()])?, constant.unwrap_or(pattern)]
            }
            _ => return Err(unsupported("SQLite's `LIKE`")),
        };
        arguments.extend((!is_plain).then(|| Expr::literal("\\")));
        let library = if is_plain { Standard("string") } else { Postgres };
        Ok(Call::new(library, "like", self.converted(&arguments, &[TEXT])?)
            .mirroring(Class::Boolean))
    }
}

/// The same pattern, with a backslash as its escape character.
fn with_backslashes(pattern: &str, escape: Option<char>) -> String {
    let (mut written, mut letters) = (String::new(), pattern.chars());
    while let Some(letter) = letters.next() {
        if Some(letter) == escape || letter == '\\' {
            written.push('\\');
        }
        written.extend(if Some(letter) == escape { letters.next() } else { Some(letter) });
    }
    written
}
