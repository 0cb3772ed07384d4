//! From the text of a query to the IR.

mod aggregate;
mod arguments;
mod array;
mod bare;
mod call;
mod condition;
mod context;
mod cte;
mod custom;
mod expr;
mod fields;
mod forms;
mod from;
mod grouping;
mod inherit;
mod join;
mod literal;
mod lock;
mod operator;
mod order;
mod outputs;
mod parameters;

mod predicate;
mod quantified;
mod query;
mod row;
mod scope;
mod select;

mod set;

mod sets;
mod subquery;
mod system;
mod table_function;
mod window;
mod write;

use eggplan_ir::{Catalog, Expr, Query, Table};
use sqlparser::ast;

pub(crate) use self::aggregate::typed_arguments;
pub(crate) use self::context::Context;
pub use self::custom::{BindOperand, ExprBinder};
pub(crate) use self::expr::negate_if;
pub(crate) use self::forms::{form, in_template};
pub(crate) use self::from::unexpanded;
pub(crate) use self::literal::interval_to;
pub(crate) use self::order::direction;

pub(crate) use self::scope::Source;
pub(crate) use self::table_function::{Called, WrittenCall};
use crate::error;
use crate::parse::Parsed;
use crate::{Dialect, SqlError, limits, parse};

/// Binds one query, read as PostgreSQL reads it.
pub fn bind(sql: &str, catalog: &dyn Catalog) -> Result<Query, SqlError> {
    Binder::new(catalog).bind(sql)
}

/// Turns SQL into the IR, looking names up in a catalog.
///
/// ```
/// use eggplan_sql::{Binder, Dialect};
///
/// # let mut catalog = eggplan_ir::MemoryCatalog::new();
/// # eggplan_sql::load_schema("CREATE TABLE sales (id int, price int)", &mut catalog)?;
/// let binder = Binder::new(&catalog).reading(Dialect::Sqlite);
/// let query = binder.bind("SELECT price FROM sales LIMIT 10, 5")?;
/// assert_eq!(query.outputs[0].name, "price");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct Binder<'a> {
    catalog: &'a dyn Catalog,
    dialect: Dialect,
    expr_binder: Option<&'a ExprBinder<'a>>,
    parameter_types: &'a [eggplan_ir::DataType],
}

/// A query, and whether it was written after `EXPLAIN`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statement {
    /// The query.
    pub query: Query,
    /// Whether it follows `EXPLAIN`, `EXPLAIN PLAN FOR` or `EXPLAIN QUERY PLAN`.
    pub explain: bool,
    /// Whether it follows `EXPLAIN ANALYZE`.
    pub analyze: bool,
    /// The byte at which the query starts if it follows `EXPLAIN`, or else 0.
    pub start: usize,
}

/// A query that did not come from SQL.
impl From<Query> for Statement {
    fn from(query: Query) -> Self {
        Self { query, explain: false, analyze: false, start: 0 }
    }
}

impl<'a> Binder<'a> {
    /// A binder that reads SQL as PostgreSQL does.
    pub fn new(catalog: &'a dyn Catalog) -> Self {
        Self { catalog, dialect: Dialect::Postgres, expr_binder: None, parameter_types: &[] }
    }

    /// Reads SQL as another engine does.
    pub fn reading(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Asks `binder` first about each expression.
    pub fn with_expr_binder(self, binder: &'a ExprBinder<'a>) -> Self {
        Self { expr_binder: Some(binder), ..self }
    }

    /// Declares the types of the parameters from `$1` on, as `PREPARE` can. One that is left out or
    /// [unknown](eggplan_ir::DataType::Unknown) takes its type from its first use.
    pub fn with_parameter_types(self, parameter_types: &'a [eggplan_ir::DataType]) -> Self {
        Self { parameter_types, ..self }
    }

    /// Binds one query. `EXPLAIN` may come before it.
    pub fn bind(&self, sql: &str) -> Result<Query, SqlError> {
        Ok(self.read(sql, false)?.query)
    }

    /// Binds one query, and tells whether `EXPLAIN` came before it. Unlike with
    /// [`bind`](Self::bind), whose query may become a view, a computed `char(n)` is padded.
    pub fn statement(&self, sql: &str) -> Result<Statement, SqlError> {
        self.read(sql, true)
    }

    /// Binds a query or a write that you parsed with [`sqlparser`], in any of its dialects.
    ///
    /// The tree means what it does in the dialect that this binder [reads](Self::reading). Its
    /// parameters must be numbered, as `$1` is. An error has a line and a column, but no
    /// [`span`](SqlError::span), since there is no text.
    ///
    /// ```
    /// use eggplan_sql::Binder;
    /// use eggplan_sql::sqlparser::{dialect::MySqlDialect, parser::Parser};
    ///
    /// # let mut catalog = eggplan_ir::MemoryCatalog::new();
    /// # eggplan_sql::load_schema("CREATE TABLE sales (id int, price int)", &mut catalog)?;
    /// let parsed = Parser::parse_sql(&MySqlDialect {}, "SELECT `price` FROM sales")?;
    /// assert_eq!(Binder::new(&catalog).bind_parsed(&parsed[0])?.outputs[0].name, "price");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn bind_parsed(&self, statement: &ast::Statement) -> Result<Query, SqlError> {
        let write = match statement {
            ast::Statement::Query(query) => return self.context().whole_query(query),
            ast::Statement::Insert(_) => ast::SetExpr::Insert,
            ast::Statement::Update(_) => ast::SetExpr::Update,
            ast::Statement::Delete(_) => ast::SetExpr::Delete,
            _ => {
                let what = "a statement other than a query, INSERT, UPDATE or DELETE";
                return Err(SqlError::unsupported(what));
            }
        };
        let query = ast::Query {
            body: Box::new(write(statement.clone())),
            with: None,
            order_by: None,
            limit_clause: None,
            fetch: None,
            locks: Vec::new(),
            for_clause: None,
            settings: None,
            format_clause: None,
            pipe_operators: Vec::new(),
        };
        self.context().whole_query(&query)
    }

    fn read(&self, sql: &str, is_result: bool) -> Result<Statement, SqlError> {
        self.parse(sql, |parser| {
            let (explain, analyze) = parse::explain(parser);
            let first = parser.peek_token_ref().span;
            let start = if explain { error::Source::new(sql).bytes(first).start } else { 0 };
            let query = parse::only_query(parser)?;
            let source =
                self.dialect.reader().syntax().names_by_text.then(|| error::Source::new(sql));
            let mut context = self.context();
            context.is_result = is_result;
            let query = context.with_text(source.as_ref(), parser).whole_query(&query)?;
            let query = parse::name_parameters(query, sql, self.dialect)?;
            Ok(Statement { query, explain, analyze, start })
        })
    }

    /// Binds an expression over one table's columns, such as a check or an index key.
    pub fn table_expr(&self, table: &Table, sql: &str) -> Result<Expr, SqlError> {
        self.parse(sql, |parser| {
            let expr = parser.parse_expr().or_syntax_error()?;
            parse::expect_end(parser)?;
            self.context().table_expr(table, &expr)
        })
    }

    fn context(&self) -> Context<'a> {
        let mut context = Context::new(self.catalog, self.dialect);
        context.expr_binder = self.expr_binder;
        context.parameters.declare(self.parameter_types);
        context
    }

    fn parse<T>(
        &self,
        sql: &str,
        read: impl FnOnce(&mut sqlparser::parser::Parser<'static>) -> Result<T, SqlError>,
    ) -> Result<T, SqlError> {
        limits::check(sql.len(), limits::QUERY_BYTES, "bytes in a query")?;
        parse::tokenize(sql, self.dialect)
            .and_then(|tokens| parse::with_parser(tokens, self.dialect, read))
            .map_err(|error| error.locate(&error::Source::new(sql)))
    }
}
