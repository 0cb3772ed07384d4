//! What a PostgreSQL database adds to the types, functions and operators that eggplan knows.

use std::collections::BTreeMap;

use crate::{Column, DataType, Name, TableName, Volatility};

/// The definitions of one PostgreSQL database, read from the server or from its DDL.
///
/// A familiar name grants nothing by itself: where one of these may be what a query means, the
/// binder carries the call through for the server to resolve. Names are as the server stores them,
/// without quotes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Server {
    /// The type of text that names no collation. It is set where plans go back to PostgreSQL, and
    /// they then keep what only PostgreSQL has: `char(n)`, the locale, and the session's settings.
    pub text: Option<DataType>,
    /// Whether `pg_catalog`'s own functions and operators are among the overloads.
    pub lists_builtins: bool,
    /// Set while SQL is bound that the server wrote itself, such as a view in a dump. A function or
    /// operator without a schema is then `pg_catalog`'s, whatever the reader's search path.
    pub names_are_qualified: bool,
    types: ByName<OwnType>,
    collations: ByName<bool>,
    overloads: BTreeMap<Name, Vec<Overload>>,
    casts: Vec<(DataType, DataType)>,
}

/// For each name, the schemas that have it.
type ByName<T> = BTreeMap<Name, BTreeMap<Option<Name>, T>>;

/// A type that a database defines.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OwnType {
    /// A domain, whose columns hold values of this type.
    Domain(DataType),
    /// An enum or a range, which is ordered. It holds a [`DataType::Other`] with the name for SQL.
    Ordered(DataType),
    /// Any other, such as a composite. Its values are [opaque](DataType::opaque).
    Opaque,
}

/// One function, aggregate or operator of a [`Server`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Overload {
    /// Its schema, if that is known.
    pub schema: Option<Name>,
    /// Whether a call without the schema may reach it.
    pub on_path: bool,
    /// What sort it is.
    pub kind: OverloadKind,
    /// The type of each parameter. One that takes every type is [`DataType::Unknown`].
    pub parameters: Vec<DataType>,
    /// How many of the last parameters have defaults.
    pub defaults: usize,
    /// Whether the last parameter repeats.
    pub variadic: bool,
    /// The type of its result.
    pub result: DataType,
    /// The columns that it has in `FROM`, if it names them or gives rows.
    pub columns: Vec<Column>,
    /// The table or view whose columns those are instead.
    pub row_of: Option<TableName>,
    /// How far the arguments fix the result.
    pub volatility: Volatility,
    /// Whether a NULL argument makes it NULL.
    pub strict: bool,
    /// Whether it raises no error on any arguments, as `LEAKPROOF` promises.
    pub leakproof: bool,
}

/// What sort of thing an [`Overload`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OverloadKind {
    /// A function or operator that gives one value.
    Scalar,
    /// An aggregate.
    Aggregate,
    /// A function that works only over a window. A call of it is refused.
    Other,
    /// A function that gives a set.
    Set,
}

impl Overload {
    /// A scalar function that is on the search path, and of which the worst is assumed.
    pub fn new(schema: Option<Name>, parameters: Vec<DataType>, result: DataType) -> Self {
        Self {
            schema,
            on_path: true,
            kind: OverloadKind::Scalar,
            parameters,
            defaults: 0,
            variadic: false,
            result,
            columns: Vec::new(),
            row_of: None,
            volatility: Volatility::Volatile,
            strict: false,
            leakproof: false,
        }
    }

    /// Whether it comes with PostgreSQL.
    pub fn is_builtin(&self) -> bool {
        self.schema.as_deref() == Some("pg_catalog")
    }
}

impl Server {
    /// Adds a type.
    pub fn add_type(&mut self, schema: Option<Name>, name: impl Into<Name>, own: OwnType) {
        self.types.entry(name.into()).or_default().insert(schema, own);
    }

    /// Adds a collation. See [`Collation::deterministic`](crate::Collation::deterministic).
    pub fn add_collation(
        &mut self,
        schema: Option<Name>,
        name: impl Into<Name>,
        deterministic: bool,
    ) {
        self.collations.entry(name.into()).or_default().insert(schema, deterministic);
    }

    /// Adds a function, an aggregate, or an operator under its symbol.
    pub fn add_overload(&mut self, name: impl Into<Name>, overload: Overload) {
        self.overloads.entry(name.into()).or_default().push(overload);
    }

    /// Adds a cast of the user's own.
    pub fn add_cast(&mut self, source: DataType, target: DataType) {
        self.casts.push((source, target));
    }

    /// The type of this name. One that several schemas have is opaque without its schema.
    pub fn own_type(&self, schema: Option<&str>, name: &str) -> Option<&OwnType> {
        let mut found = named(&self.types, schema, name).map(|(_, own)| own);
        let first = found.next()?;
        Some(if found.next().is_none() { first } else { &OwnType::Opaque })
    }

    /// The schema of the only collation of this name, and whether it is deterministic.
    pub fn collation(&self, schema: Option<&str>, name: &str) -> Option<(Option<&str>, bool)> {
        let mut found = named(&self.collations, schema, name);
        let (schema, deterministic) = found.next()?;
        found.next().is_none().then_some((schema, *deterministic))
    }

    /// All the functions or operators of this name.
    pub fn overloads(&self, name: &str) -> &[Overload] {
        self.overloads.get(name).map_or(&[], Vec::as_slice)
    }

    /// The names of the functions and operators.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.overloads.keys()
    }

    /// The source and target of each cast of the user's own.
    pub fn casts(&self) -> &[(DataType, DataType)] {
        &self.casts
    }
}

fn named<'a, T>(
    all: &'a ByName<T>,
    schema: Option<&str>,
    name: &str,
) -> impl Iterator<Item = (Option<&'a str>, &'a T)> {
    let found = all.get(name).into_iter().flatten().map(|(schema, each)| (schema.as_deref(), each));
    found.filter(move |(own, _)| own.zip(schema).is_none_or(|(own, wanted)| own == wanted))
}
