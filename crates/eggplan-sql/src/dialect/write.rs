//! What the printer asks of an engine.

use std::fmt;
use std::hash::{Hash, Hasher};

use eggplan_ir::{
    Aggregate, AggregateCall, ArithmeticOp, ColumnId, Columns, CompareOp, DataType, Expr,
    LikeOptions, Rel, Scan, Value, Window,
};

use super::Abilities;
use super::postgres::Postgres;
use crate::print::sql::{Precedence, Sql};
use crate::print::{AggregateClauses, Printer, Result};

/// How one engine says what a plan means. Pass it as [`Dialect::Own`](crate::Dialect::Own).
///
/// A plan means what it means in PostgreSQL, so each default is PostgreSQL's way. Override a method
/// where that would fail on your engine, or would give something else. The cases that you leave
/// alone go to a built-in [writer](crate::Dialect::writer).
///
/// ```
/// use eggplan_ir::Expr;
/// use eggplan_sql::write::{Printer, Sql, Writer};
/// use eggplan_sql::{Dialect, PrintError};
///
/// struct Acme;
///
/// impl Writer for Acme {
///     fn name(&self) -> &str {
///         "Acme"
///     }
///
///     fn function(&self, p: &mut Printer, name: &str, args: &[Expr]) -> Result<Sql, PrintError> {
///         match name {
///             "strpos" => p.fill("locate({1}, {0})", args),
///             "md5" => p.refuse_call(name, args),
///             _ => Dialect::Postgres.writer().function(p, name, args),
///         }
///     }
/// }
///
/// # let mut catalog = eggplan_ir::MemoryCatalog::new();
/// # eggplan_sql::load_schema("CREATE TABLE t (mail text)", &mut catalog)?;
/// let query = eggplan_sql::bind("SELECT strpos(mail, '@') FROM t", &catalog)?;
/// assert!(eggplan_sql::print(&query, Dialect::Own(&Acme))?.contains("locate('@', t.mail)"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Writer: Sync {
    /// The engine's name, which errors show, and by which two dialects are the same.
    fn name(&self) -> &str;

    /// What the engine takes, and how it runs it.
    fn abilities(&self) -> Abilities {
        Abilities::default()
    }

    /// The name that `CAST` takes for one of eggplan's types.
    fn type_name(&self, data_type: &DataType) -> String {
        data_type.to_string().to_uppercase()
    }

    /// The name that `COLLATE` takes, if the engine has this collation.
    fn collation(&self, name: &str, deterministic: bool) -> Result<Option<String>> {
        Postgres.collation(name, deterministic)
    }

    /// `sql`, made to compare as values of its type do, where the engine might derive another way.
    fn collate(&self, p: &Printer, sql: Sql, data_type: &DataType) -> Result<Sql> {
        p.restate_collation(sql, data_type)
    }

    /// A [parameter](Sql::parameter), with the name that the query gave it.
    fn parameter(
        &self,
        p: &Printer,
        number: u32,
        name: Option<&str>,
        of: &DataType,
    ) -> Result<Sql> {
        Postgres.parameter(p, number, name, of)
    }

    /// A constant, unless the standard spelling will do.
    fn literal(&self, p: &Printer, value: &Value, data_type: &DataType) -> Result<Option<Sql>> {
        Postgres.literal(p, value, data_type)
    }

    /// Gives a bare constant its type.
    fn typed_constant(&self, p: &Printer, bare: &Sql, data_type: &DataType) -> Result<Sql> {
        p.plain_cast(bare, data_type)
    }

    /// Whether this part of an expression, which can fail in PostgreSQL, can fail here.
    fn can_fail(&self, _part: &Expr) -> bool {
        true
    }

    /// An expression that raises an error. The message is a quoted constant.
    fn error(&self, message: &str) -> String {
        Postgres.error(message)
    }

    /// The whole of an expression, if the engine computes it in a way of its own. It is asked
    /// before any other method, also for the functions and operators that you registered.
    fn translate(&self, _p: &mut Printer, _expr: &Expr) -> Result<Option<Sql>> {
        Ok(None)
    }

    /// `a op b`.
    fn compare(&self, p: &mut Printer, op: CompareOp, a: &Expr, b: &Expr) -> Result<Sql> {
        let [a, b] = p.pair(a, b)?;
        Ok(a.infix(op.symbol(), &b, Precedence::Comparison))
    }

    /// What to sort by in the place of `value`, if the engine would put that in another order.
    fn sort_key(&self, _value: &Expr, _columns: &Columns) -> Option<Expr> {
        None
    }

    /// What to group by in the place of `value`, if the engine would tell equal ones apart.
    fn equality_key(&self, _value: &Expr) -> Option<Expr> {
        None
    }

    /// `whole`, which is `a op b`.
    fn arithmetic(
        &self,
        p: &mut Printer,
        op: ArithmeticOp,
        operands: [&Expr; 2],
        whole: &Expr,
    ) -> Result<Sql> {
        p.standard_arithmetic(op, operands, whole)
    }

    /// A cast that is more than a change of collation.
    fn cast(&self, p: &mut Printer, operand: &Expr, target: &DataType) -> Result<Sql> {
        Postgres.cast(p, operand, target)
    }

    /// `value LIKE pattern`, with `not` before the operator.
    fn like(
        &self,
        p: &mut Printer,
        options: LikeOptions,
        operands: [&Expr; 2],
        not: &str,
    ) -> Result<Sql> {
        p.standard_like(options, operands, not, Some('\\'))
    }

    /// A call of a built-in function.
    fn function(&self, p: &mut Printer, name: &str, arguments: &[Expr]) -> Result<Sql> {
        Postgres.function(p, name, arguments)
    }

    /// `sql`, which computes the first argument of one of the engine's own functions.
    fn first_argument(&self, sql: Sql, _argument: &Expr) -> Sql {
        sql
    }

    /// `sql`, which computes one of several `alternatives`, ready to be mixed with the others.
    fn alternative(
        &self,
        _p: &Printer,
        sql: Sql,
        _expr: &Expr,
        _alternatives: &[Expr],
    ) -> Result<Sql> {
        Ok(sql)
    }

    /// A call of a built-in aggregate.
    fn aggregate(
        &self,
        p: &mut Printer,
        call: &AggregateCall,
        clauses: &AggregateClauses,
    ) -> Result<Sql> {
        Postgres.aggregate(p, call, clauses)
    }

    /// Whether it computes these grouping sets. If not, they become a union.
    fn has_grouping_sets(&self, _aggregate: &Aggregate, _input: &Rel) -> bool {
        true
    }

    /// The input of a grouping, with whatever work its calls cannot do themselves.
    fn before_grouping(&self, _p: &mut Printer, input: Rel, _aggregate: &mut Aggregate) -> Rel {
        input
    }

    /// The same for a window.
    fn before_window(&self, _p: &mut Printer, input: Rel, _window: &mut Window) -> Result<Rel> {
        Ok(input)
    }

    /// What follows a table in `FROM`, to have it read as the plan says.
    fn index_hint(&self, _scan: &Scan) -> Result<String> {
        Ok(String::new())
    }

    /// The value of a table's column, if it is not as it is stored.
    fn stored(&self, _scan: &Scan, _column: ColumnId) -> Option<Expr> {
        None
    }

    /// A `char(n)` result with its padding, if [`stored`](Self::stored) took that off.
    fn padded(&self, _value: Expr, _length: u32) -> Option<Expr> {
        None
    }
}

impl fmt::Debug for dyn Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl PartialEq for dyn Writer {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for dyn Writer {}

impl Hash for dyn Writer {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}
