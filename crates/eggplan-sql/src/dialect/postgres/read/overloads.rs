//! Which of the server's functions or operators a call may mean, and what they all grant.

use eggplan_ir::{
    AggregateCall, AggregateFunction, DataType, Expr, ExprKind, Functions, Name, Notation,
    NullBehavior, Overload, OverloadKind, ScalarFunction, Server, Volatility,
};
use sqlparser::ast::ObjectName;

use super::library;
use crate::binder::Context;
use crate::error::Result;
use crate::names::lower_case;
use crate::{SqlError, SqlErrorKind, types};

/// What a call names.
#[derive(Clone)]
pub(crate) struct Callee {
    schema: Option<Name>,
    /// The name in the server's catalog, such as `~~`.
    pub(super) name: Name,
    /// How it is written, such as `LIKE`.
    pub(crate) sql: Name,
    is_operator: bool,
    pub(super) notation: Notation,
}

impl Callee {
    pub(crate) fn function(name: &ObjectName) -> Self {
        let (schema, last) = types::schema_and_name(name).unwrap_or_default();
        let is_plain = schema.is_none()
            && name.0.iter().all(|part| part.as_ident().is_some_and(|it| it.quote_style.is_none()));
        let sql = if is_plain { last.clone() } else { name.to_string().into() };
        Self { schema, name: last, sql, is_operator: false, notation: Notation::default() }
    }

    pub(crate) fn named(name: &str) -> Self {
        Self { is_operator: false, ..Self::operator(name) }
    }

    /// `pg_catalog.name`, which is what `TRIM`, `POSITION` and their like stand for.
    pub(crate) fn builtin(name: &str) -> Self {
        let sql = eggplan_ir::smol_str::format_smolstr!("pg_catalog.{name}");
        Self { schema: Some("pg_catalog".into()), sql, ..Self::named(name) }
    }

    pub(crate) fn operator(symbol: &str) -> Self {
        let (name, notation) = (Name::new(symbol), Notation::default());
        Self { schema: None, sql: name.clone(), name, is_operator: true, notation }
    }

    /// `OPERATOR(schema.symbol)`.
    pub(crate) fn operator_in(schema: &str, symbol: &str) -> Self {
        let stored = match schema.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(quoted) => quoted.replace("\"\"", "\""),
            None => schema.to_ascii_lowercase(),
        };
        let sql = format!("OPERATOR({schema}.{symbol})").into();
        Self { schema: Some(stored.into()), sql, ..Self::operator(symbol) }
    }

    /// The same, in a syntax that calls it, as `IN` does `=`.
    pub(super) fn written(self, sql: &str) -> Self {
        Self { sql: sql.into(), ..self }
    }

    /// The same, in a form of PostgreSQL's whose [template](Notation::is_template) `write` makes
    /// from the name.
    pub(crate) fn in_form(self, write: impl FnOnce(&str) -> String) -> Result<Self> {
        let sql = write(crate::binder::in_template(&self.sql)?).into();
        Ok(Self { sql, notation: Notation::TEMPLATE.for_postgres(), ..self })
    }

    /// The same, where no other engine may be given the name.
    pub(super) fn for_postgres(self) -> Self {
        Self { notation: self.notation.for_postgres(), ..self }
    }

    /// The name in lower case, with any schema but `pg_catalog`, as an embedder registers it.
    pub(crate) fn folded(&self) -> Name {
        match self.schema.as_ref().filter(|schema| *schema != "pg_catalog") {
            Some(schema) => lower_case(&format!("{schema}.{}", self.name)),
            None => lower_case(&self.name),
        }
    }

    pub(crate) fn name(&self) -> &Name {
        &self.name
    }

    fn reaches(&self, overload: &Overload) -> bool {
        match (&self.schema, &overload.schema) {
            (Some(written), Some(schema)) => written == schema,
            (Some(written), None) => written != "pg_catalog",
            (None, _) => overload.on_path,
        }
    }

    fn is_comparison(&self) -> bool {
        self.is_operator && ["=", "<>", "<", "<=", ">", ">=", "~~", "~~*"].contains(&&*self.name)
    }

    /// The type by which an argument matches exactly. A bare constant is tried as the other
    /// operand's type, and then as text.
    fn type_of<'e>(&self, value: &'e Expr, all: &'e [Expr]) -> &'e DataType {
        let other = all.iter().find(|other| self.is_operator && !other.is_untyped());
        if value.is_untyped() {
            other.map_or(&DataType::Text, Expr::data_type)
        } else {
            value.data_type()
        }
    }
}

impl Context<'_> {
    pub(crate) fn server(&self) -> &Server {
        self.catalog.functions().server()
    }

    /// The call as `granted` binds it, if it does and the name has its usual meaning here.
    pub(crate) fn resolve(
        &self,
        callee: &Callee,
        values: &[Expr],
        granted: impl FnOnce() -> Result<Option<Expr>>,
    ) -> Result<Expr> {
        agree_on_collation(values)?;
        if let Some(call) = self.unless_overloaded(callee, values, granted)? {
            return Ok(call);
        }
        self.carry(callee, values, OverloadKind::Scalar)
    }

    /// The call for the server to resolve among functions of one `kind`, with what they all grant.
    pub(crate) fn carry(
        &self,
        callee: &Callee,
        values: &[Expr],
        kind: OverloadKind,
    ) -> Result<Expr> {
        let values: Vec<_> = values.iter().map(|value| self.as_written(value)).collect();
        let found = self.candidates(callee, &values, kind)?;
        let is_complete = self.is_complete(&found, &values);
        // PostgreSQL has no volatile operator, nor a volatile overload of a function of eggplan's.
        let least = if is_complete { Volatility::Immutable } else { Volatility::Stable };
        // If none seems to fit, the server may still choose any.
        let is_unmatched = found.is_empty() && !callee.is_operator;
        let unfitting = is_unmatched.then(|| self.reachable(callee)).into_iter().flatten();
        let possible = found.iter().copied().chain(unfitting);
        let volatility = possible.map(|each| each.volatility).fold(least, Volatility::max);
        let is_plain = callee.sql == callee.name || !callee.is_operator;
        let all = |holds: fn(&Overload) -> bool| is_complete && found.iter().copied().all(holds);
        let strict = is_plain && all(|each| each.strict && !each.variadic);
        let result = match self.result_of(&found, &values) {
            _ if callee.sql == "nullif" => DataType::opaque(),
            // It stands before `ANY` or `ALL`.
            _ if callee.is_operator && callee.notation.is_template => DataType::Boolean,
            None if callee.is_comparison()
                && found.iter().all(|each| each.result == DataType::Boolean) =>
            {
                DataType::Boolean
            }
            result => result.unwrap_or_else(DataType::opaque),
        };
        let mut function = ScalarFunction::new(callee.sql.clone(), result.clone())
            .with_notation(notation(callee, &found, &values))
            .with_volatility(volatility)
            .with_null_behavior(if strict { NullBehavior::Strict } else { NullBehavior::Unknown });
        if all(|each| each.leakproof) {
            function = function.infallible();
        }
        if callee.sql == "=" || MATCHING.contains(&&*callee.name) {
            function = function.with_selectivity(EQUAL_SHARE);
        }
        Ok(Expr::new(ExprKind::Call(function, self.left_to_server(&values)), result))
    }

    /// The aggregate that the server will choose for these arguments.
    pub(crate) fn carried_aggregate(
        &self,
        callee: &Callee,
        values: &[Expr],
    ) -> Result<AggregateCall> {
        let values: Vec<_> = values.iter().map(|value| self.as_written(value)).collect();
        let found = self.candidates(callee, &values, OverloadKind::Aggregate)?;
        let result = self.result_of(&found, &values).unwrap_or_else(DataType::opaque);
        let function = AggregateFunction::new(callee.sql.clone(), result);
        let function = function.with_notation(notation(callee, &found, &values));
        Ok(function.call(self.left_to_server(&values)))
    }

    /// Whether the functions of this name that take so many arguments are all of one `kind`, such
    /// as aggregates or those that give a set. `None` if there are none.
    pub(crate) fn is_kind(
        &self,
        callee: &Callee,
        count: usize,
        kind: OverloadKind,
    ) -> Option<bool> {
        let mut found = self.reachable(callee).filter(|each| takes(each, count)).peekable();
        found.peek()?;
        Some(found.all(|each| each.kind == kind))
    }

    /// What `granted` makes of the call, or `None` if it is for the server to resolve.
    pub(crate) fn unless_overloaded<T>(
        &self,
        callee: &Callee,
        values: &[Expr],
        granted: impl FnOnce() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let may_take = |each: &Overload| self.may_take(each, values);
        if callee.schema.as_ref().is_some_and(|schema| schema != "pg_catalog") {
            return match callee.is_operator || self.reachable(callee).any(may_take) {
                true => Ok(None),
                false => Err(self.no_overload(callee, values)),
            };
        }
        let mut own = self
            .server()
            .overloads(&callee.name)
            .iter()
            .filter(|each| each.on_path && !each.is_builtin());
        // A built-in operator that fits its operands exactly always wins. Others are first converted.
        let is_exact =
            callee.is_operator && values.iter().all(|value| *value.data_type() != types::padded());
        if own.any(|each| if is_exact { fits(callee, each, values, true) } else { may_take(each) })
        {
            if self.server().names_are_qualified && callee.schema.is_none() {
                return Err(SqlError::unsupported(format_args!(
                    "{}, which a reader's search path may replace,",
                    callee.sql
                )));
            }
            return Ok(None);
        }
        // In `id = 'x'` the operator is found, and the constant is at fault.
        let is_found = |each: &Overload| callee.is_operator && fits(callee, each, values, false);
        let has_constant =
            || values.iter().any(|value| value.as_literal().is_some() && self.is_bare(value));
        granted().or_else(|error| {
            let is_mistake = error.kind() == SqlErrorKind::Invalid
                || (has_constant() && self.reachable(callee).any(is_found));
            if !is_mistake && self.reachable(callee).any(may_take) { Ok(None) } else { Err(error) }
        })
    }

    fn reachable(&self, callee: &Callee) -> impl Iterator<Item = &Overload> {
        let all = self.server().overloads(&callee.name).iter().chain(self.unlisted(&callee.name));
        all.filter(|each| callee.reaches(each))
    }

    /// PostgreSQL's own overloads, unless the server has listed them or the embedder has the name.
    fn unlisted(&self, name: &str) -> &'static [Overload] {
        let functions = self.catalog.functions();
        let is_own = || {
            functions.scalar(name).is_some_and(|own| own.builtin_name().is_none())
                || functions.aggregate(name).is_some_and(|own| own.builtin().is_none())
        };
        match self.reads_postgres() && !self.server().lists_builtins {
            true => Some(library::named(name)).filter(|_| !is_own()).unwrap_or_default(),
            false => &[],
        }
    }

    /// The error for a call that nothing takes.
    pub(crate) fn no_overload(&self, callee: &Callee, values: &[Expr]) -> SqlError {
        let name = callee.folded();
        if self.reachable(callee).next().is_none() {
            return self.unknown_function(&name, "function");
        }
        let types: Vec<_> = values.iter().map(|value| value.data_type().to_string()).collect();
        SqlError::mistyped(format!("{name} does not take ({})", types.join(", ")))
    }

    /// The overloads among which the server chooses. It takes one that fits exactly, if any does.
    pub(super) fn closest(&self, callee: &Callee, values: &[Expr]) -> Vec<&Overload> {
        let mut found: Vec<_> =
            self.reachable(callee).filter(|each| self.may_take(each, values)).collect();
        let is_exact = |each: &&Overload| {
            parameters(each).zip(values).all(|(wanted, value)| {
                value.is_untyped() || (alike(wanted, value.data_type()) && !wanted.is_opaque())
            })
        };
        if found.iter().any(is_exact) {
            found.retain(is_exact);
        }
        found
    }

    fn candidates(
        &self,
        callee: &Callee,
        values: &[Expr],
        kind: OverloadKind,
    ) -> Result<Vec<&Overload>> {
        let found = self.closest(callee, values);
        if let Some(other) = found.iter().find(|each| each.kind != kind) {
            let what = match other.kind {
                OverloadKind::Scalar => "may give one value",
                OverloadKind::Set => "may give a set",
                _ => "may need other rows",
            };
            let name = callee.folded();
            return Err(SqlError::unsupported(format_args!("{name}, which {what}, in this place")));
        }
        Ok(found)
    }

    /// Whether the overload that the server chooses is sure to be among `found`.
    fn is_complete(&self, found: &[&Overload], values: &[Expr]) -> bool {
        let is_exact = |each: &&Overload| {
            let mut pairs = each.parameters.iter().zip(values);
            pairs.all(|(wanted, given)| {
                wanted == given.data_type() && !wanted.is_opaque() && !wanted.is_text()
            })
        };
        // The library has every overload of its names, and an extension adds only for its own types.
        let is_plain = |value: &Expr| match value.data_type() {
            DataType::Other(name) if self.server().text.is_some() => !name.is_empty(),
            DataType::Other(name) => types::is_ordered(name) || value.data_type().is_zoned(),
            _ => true,
        };
        let is_listed = self.server().lists_builtins
            || (found.iter().any(|each| each.is_builtin()) && values.iter().all(is_plain));
        !found.is_empty() && (is_listed || found.iter().all(is_exact))
    }

    pub(super) fn result_of(&self, found: &[&Overload], values: &[Expr]) -> Option<DataType> {
        let result = &found.first()?.result;
        if !self.is_complete(found, values) || found.iter().any(|each| each.result != *result) {
            return None;
        }
        // Text takes the collation of the arguments.
        let has_collation = |value: &Expr| {
            value.data_type().is_opaque()
                || (value.data_type().is_text() && !value.data_type().is_default_text())
        };
        match result {
            DataType::Unknown => None,
            _ if result.is_text() && values.iter().any(has_collation) => {
                Some(DataType::derived_text())
            }
            DataType::Text => self.server().text.clone().or(Some(DataType::Text)),
            _ if *result == types::padded() && values.iter().any(has_collation) => None,
            _ => Some(result.clone()),
        }
    }

    /// Whether the arguments might convert to its parameters without being asked.
    fn may_take(&self, overload: &Overload, values: &[Expr]) -> bool {
        let converts = |wanted: &DataType, value: &Expr| {
            let given = value.data_type();
            let mut casts = self.server().casts().iter();
            value.is_untyped()
                || may_convert(given, wanted)
                || casts.any(|(from, to)| alike(from, given) && alike(to, wanted))
        };
        takes(overload, values.len())
            && parameters(overload).zip(values).all(|(wanted, value)| converts(wanted, value))
    }

    /// The arguments with the bare constants and new parameters left for the server to type.
    pub(crate) fn left_to_server(&self, values: &[Expr]) -> Vec<Expr> {
        let bare = |value: &Expr| match value.kind() {
            _ if !value.is_untyped() => value.clone(),
            ExprKind::Parameter(_) => Expr::new(value.kind().clone(), DataType::opaque()),
            // A NULL that has left its subquery is text.
            ExprKind::Column(_) => value.clone().cast(DataType::Text),
            kind => Expr::new(kind.clone(), DataType::Unknown),
        };
        values.iter().map(bare).collect()
    }
}

/// How the call is written. A name that eggplan has too, over a type that it lacks, is left to any
/// engine. Any other of PostgreSQL's own may mean something else there.
fn notation(callee: &Callee, found: &[&Overload], values: &[Expr]) -> Notation {
    let (known, name) = (Functions::builtin(), super::functions::canonical_name(&callee.name));
    let is_common = (known.scalar(name).is_some() || known.aggregate(name).is_some())
        && values.iter().any(|value| value.data_type().is_other());
    match !callee.is_operator && !is_common && found.iter().any(|each| each.is_builtin()) {
        true => callee.notation.for_postgres(),
        false => callee.notation,
    }
}

/// The share of rows that PostgreSQL expects an equality to keep when it knows nothing.
const EQUAL_SHARE: f64 = 0.005;
/// The tests of containment, overlap and text search, of which it expects about as much.
const MATCHING: &[&str] =
    &["@>", "<@", "&&", "@@", "@?", "?", "?|", "?&", "%", "<%", "%>", "<<=", ">>="];

/// PostgreSQL takes text of two collations until something compares it, and then errs unless a
/// subquery stands between. No rewrite could keep to that.
fn agree_on_collation(values: &[Expr]) -> Result<()> {
    let is_named = |each: &&DataType| {
        each.is_text() && !each.is_default_text() && **each != DataType::derived_text()
    };
    let mut named = values.iter().map(Expr::data_type).filter(is_named);
    match named.next().and_then(|a| Some((a, named.find(|b| *b != a)?))) {
        Some((a, b)) if !values.iter().any(Expr::states_collation) => {
            Err(SqlError::unsupported(format_args!("a mix of {a} and {b}"))
                .with_help("choose one with COLLATE"))
        }
        _ => Ok(()),
    }
}

/// PostgreSQL's implicit casts. An opaque type may be any that eggplan has no name for.
fn may_convert(given: &DataType, wanted: &DataType) -> bool {
    use DataType::*;
    match (given, wanted) {
        (_, Unknown) | (Time, Interval) => true,
        _ if given.is_opaque() || alike(given, wanted) => true,
        // `$1::text`, as it is written out for the server.
        (Other(name), _) if matches!(name.as_str(), "text" | "varchar") => {
            may_convert(&Text, wanted)
        }
        (Other(a), Other(b))
            if matches!((a.as_str(), b.as_str()), ("oid", "regclass") | ("regclass", "oid")) =>
        {
            true
        }
        (Other(_), _) => wanted.is_opaque() || (*given == types::padded() && wanted.is_text()),
        (_, Other(name)) => match name.as_str() {
            "bpchar" => given.is_text(),
            "oid" => given.is_integer(),
            "regclass" => given.is_integer() || given.is_text(),
            "timestamptz" => matches!(given, Date | Timestamp),
            "timetz" => *given == Time,
            _ => false,
        },
        _ => given.common(wanted).is_some_and(|common| alike(&common, wanted)),
    }
}

fn takes(overload: &Overload, count: usize) -> bool {
    let declared = overload.parameters.len();
    count + overload.defaults >= declared && (count <= declared || overload.variadic)
}

fn parameters(overload: &Overload) -> impl Iterator<Item = &DataType> {
    overload.parameters.iter().chain(overload.parameters.last().into_iter().cycle())
}

/// Whether the arguments have the very types of its parameters, or with `perhaps` whether they may.
fn fits(callee: &Callee, overload: &Overload, values: &[Expr], perhaps: bool) -> bool {
    takes(overload, values.len())
        && parameters(overload).zip(values).all(|(wanted, value)| match wanted {
            DataType::Unknown => perhaps,
            _ => alike(wanted, callee.type_of(value, values)) && (perhaps || !wanted.is_opaque()),
        })
}

/// Whether the server may have one type for both. It does not count lengths or collations.
pub(super) fn alike(a: &DataType, b: &DataType) -> bool {
    a == b
        || (a.is_text() && b.is_text())
        || matches!((a, b), (DataType::Decimal(_), DataType::Decimal(_)))
}
