//! What the printer asks of an engine.
//!
//! The plan means what it means in PostgreSQL, so each default is PostgreSQL's way. Another engine
//! overrides it where that way would fail there, or would give something else.

use eggplan_ir::{
    Aggregate, AggregateCall, ArithmeticOp, ColumnId, ColumnSet, CompareOp, DataType, Expr,
    LikeOptions, Rel, Scan, Value, Window,
};

use crate::Dialect;
use crate::print::sql::{Precedence, Sql};
use crate::print::{AggregateClauses, Printer, Result, Select};

/// The shapes of statement that an engine takes, and how it runs them.
pub(crate) struct Abilities {
    /// `SELECT FROM t`.
    pub empty_select_list: bool,
    /// `SEMI JOIN` and `ANTI JOIN`.
    pub semi_join: bool,
    /// It builds its hash table on the input that is written last.
    pub builds_last_input: bool,
    /// It only loops over a flat list of tables, and runs a subquery anew for each row.
    pub only_nested_loops: bool,
    /// It tests each table's own conditions before any join, whatever order the tables are in.
    pub filters_before_joins: bool,
    /// The most tables in one `SELECT`.
    pub max_tables: usize,
    /// The most `SELECT`s in one set operation.
    pub max_set_operands: usize,
    /// `INTERSECT ALL` and `EXCEPT ALL`.
    pub bag_operations: bool,
    /// `(a, b) IN (SELECT …)`, with the right answer for NULLs.
    pub row_in_subquery: bool,
    /// `a < ANY (SELECT …)`.
    pub any_subquery: bool,
    /// A second row of a scalar subquery is an error.
    pub checks_scalar_subquery: bool,
    /// An enclosing query's columns in a window or in an outer join's condition.
    pub deep_correlation: bool,
    /// `VALUES` as a table with named columns, which may read an enclosing query's.
    pub values_table: bool,
    /// A recursive query may read itself inside a subquery.
    pub recursion_in_subquery: bool,
    /// A union under `WITH RECURSIVE` need not be recursive.
    pub mixes_recursive_ctes: bool,
    /// Expressions have types, so a NULL or an integer may need a cast.
    pub static_types: bool,
    /// A bare `'text'` has no type until its place gives it one.
    pub untyped_text: bool,
    /// It derives the collation of an expression as the plan does.
    pub derives_collations: bool,
    /// It numbers named parameters as it meets them.
    pub named_parameters: bool,
    /// `CREATE INDEX … WHERE`.
    pub partial_indexes: bool,
    /// `CREATE INDEX … INCLUDE`.
    pub included_columns: bool,
    /// An index says where it has its NULLs.
    pub index_null_order: bool,
    /// `CREATE INDEX schema.name ON table`, and not `name ON schema.table`.
    pub schema_on_index: bool,
    /// The characters of operators.
    pub operator_characters: &'static str,
    /// The count that stands for no limit, if `OFFSET` needs a `LIMIT` and that takes no NULL.
    pub no_limit: Option<&'static str>,
}

/// How one engine says what a plan means.
pub(crate) trait Writer: Sync {
    fn dialect(&self) -> Dialect;

    fn abilities(&self) -> &'static Abilities;

    /// Whether NULLs come first, unless a sort key says otherwise.
    fn nulls_first(&self, descending: bool) -> bool;

    /// The name that `CAST` takes for one of eggplan's types.
    fn type_name(&self, data_type: &DataType) -> String {
        data_type.to_string().to_uppercase()
    }

    /// The name that `COLLATE` takes, if the engine has this collation.
    fn collation(&self, name: &str, deterministic: bool) -> Result<Option<String>>;

    /// `sql`, made to compare as values of its type do, where the engine might derive another way.
    fn collate(&self, p: &Printer, sql: Sql, data_type: &DataType) -> Result<Sql> {
        p.restate_collation(sql, data_type)
    }

    /// A parameter, with the name that the query gave it.
    fn parameter(&self, p: &Printer, number: u32, name: Option<&str>, of: &DataType)
    -> Result<Sql>;

    /// A constant, unless the standard spelling will do.
    fn literal(&self, p: &Printer, value: &Value, data_type: &DataType) -> Result<Option<Sql>>;

    /// The expression that gives a NUL character, if text can hold one.
    fn nul(&self) -> Option<&'static str>;

    /// Gives a bare constant its type.
    fn typed_constant(&self, p: &Printer, bare: &Sql, data_type: &DataType) -> Result<Sql> {
        p.plain_cast(bare, data_type)
    }

    /// Whether this part of an expression, which can fail in PostgreSQL, can fail here.
    fn can_fail(&self, part: &Expr) -> bool;

    /// Whether `a OR b` can raise an error of `b`'s that PostgreSQL would not reach.
    fn needs_short_circuit(&self) -> bool {
        false
    }

    /// An expression that raises an error. The message is a quoted constant.
    fn error(&self, message: &str) -> String;

    /// The whole of an expression, if the engine computes it in a way of its own.
    fn translate(&self, _: &mut Printer, _: &Expr) -> Result<Option<Sql>> {
        Ok(None)
    }

    fn compare(&self, p: &mut Printer, op: CompareOp, a: &Expr, b: &Expr) -> Result<Sql> {
        let [a, b] = p.pair(a, b)?;
        Ok(a.infix(op.symbol(), &b, Precedence::Comparison))
    }

    /// `whole`, which is `a op b`.
    fn arithmetic(
        &self,
        p: &mut Printer,
        op: ArithmeticOp,
        operands: [&Expr; 2],
        whole: &Expr,
    ) -> Result<Sql>;

    /// A cast that is more than a change of collation.
    fn cast(&self, p: &mut Printer, operand: &Expr, target: &DataType) -> Result<Sql>;

    /// `value LIKE pattern`, with `not` before the operator.
    fn like(
        &self,
        p: &mut Printer,
        options: LikeOptions,
        operands: [&Expr; 2],
        not: &str,
    ) -> Result<Sql>;

    /// A call of a built-in function.
    fn function(&self, p: &mut Printer, name: &str, arguments: &[Expr]) -> Result<Sql>;

    /// The first argument of one of the engine's own functions.
    fn first_argument(&self, sql: Sql, _: &Expr) -> Sql {
        sql
    }

    /// `sql`, which computes one of several `alternatives`, ready to be mixed with the others.
    fn alternative(&self, _: &Printer, sql: Sql, _: &Expr, _alternatives: &[Expr]) -> Result<Sql> {
        Ok(sql)
    }

    /// A call of a built-in aggregate.
    fn aggregate(
        &self,
        p: &mut Printer,
        call: &AggregateCall,
        clauses: &AggregateClauses,
    ) -> Result<Sql>;

    /// Whether it computes these grouping sets.
    fn has_grouping_sets(&self, aggregate: &Aggregate, input: &Rel) -> bool;

    /// The input of a grouping, with whatever work its calls cannot do themselves.
    fn before_grouping(&self, _: &mut Printer, input: Rel, _: &mut Aggregate) -> Rel {
        input
    }

    /// The same for a window.
    fn before_window(&self, _: &mut Printer, input: Rel, _: &mut Window) -> Result<Rel> {
        Ok(input)
    }

    /// A `HAVING` without which a correlated aggregate over no rows would lose its row.
    fn keep_empty_group(&self) -> Option<&'static str> {
        None
    }

    /// Whether a derived table needs a fence, so that its columns are computed only once.
    fn fences_once(&self, is_volatile: bool) -> bool;

    /// What follows a table in `FROM`, to have it read as the plan says.
    fn index_hint(&self, _: &Scan) -> Result<String> {
        Ok(String::new())
    }

    /// The value of a table's column, if it is not as it is stored.
    fn stored(&self, _: &Scan, _: ColumnId) -> Option<Expr> {
        None
    }

    /// A `char(n)` result with its padding, if [`stored`](Self::stored) took that off.
    fn padded(&self, _value: Expr, _length: u32) -> Option<Expr> {
        None
    }

    /// `right` as a table that may read the `left` columns before it in `FROM`.
    fn lateral(&self, p: &mut Printer, right: Select, left: &ColumnSet) -> Result<Select> {
        p.lateral(right, left)
    }
}
