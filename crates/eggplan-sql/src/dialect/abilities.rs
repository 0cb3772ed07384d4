//! The shapes of statement that an engine takes, and how it runs them.

/// What an engine takes, and how it runs it. The default is PostgreSQL.
///
/// Where an ability is off, the printer says the same in another way, or refuses by name.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Abilities {
    /// The character around a name that is not a plain word.
    pub name_quote: char,
    /// The words that it reserves, in lower case, beyond those of the built-in dialects.
    pub reserved_words: &'static [&'static str],
    /// A backslash in a text constant escapes the next character.
    pub backslash_escapes: bool,
    /// The expression that gives a NUL character, if text can hold one.
    pub nul: Option<&'static str>,
    /// The characters of operators.
    pub operator_characters: &'static str,
    /// The count that stands for no limit, if `OFFSET` needs a `LIMIT` and that takes no NULL.
    pub no_limit: Option<&'static str>,
    /// It numbers named parameters as it meets them.
    pub named_parameters: bool,

    /// `SELECT FROM t`.
    pub empty_select_list: bool,
    /// `SEMI JOIN` and `ANTI JOIN`.
    pub semi_join: bool,
    /// `LATERAL`.
    pub lateral: bool,
    /// SQLite's `json_each`, which can stand in for `LATERAL`.
    pub json_each: bool,
    /// DuckDB's `lambda` and `struct_pack`, by which a translation computes an operand once.
    pub lambdas: bool,
    /// The most tables in one `SELECT`.
    pub max_tables: usize,
    /// The most `SELECT`s in one set operation.
    pub max_set_operands: usize,
    /// `INTERSECT ALL` and `EXCEPT ALL`.
    pub bag_operations: bool,
    /// `(a, b) IN (SELECT …)`, with the right answer for NULLs.
    pub row_in_subquery: bool,
    /// `(a, b) > (1, 2)`, with the right answer for NULLs.
    pub row_comparison: bool,
    /// The arrays, records, functions and operators that come with PostgreSQL, which eggplan only
    /// carries through.
    pub postgres_library: bool,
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

    /// NULLs come first in ascending order, unless a sort key says otherwise.
    pub nulls_first_ascending: bool,
    /// The same in descending order.
    pub nulls_first_descending: bool,
    /// Expressions have types, so a NULL or an integer may need a cast.
    pub static_types: bool,
    /// A bare `'text'` has no type until its place gives it one.
    pub untyped_text: bool,
    /// It derives the collation of an expression as PostgreSQL does.
    pub derives_collations: bool,

    /// It builds its hash table on the input that is written last.
    pub builds_last_input: bool,
    /// It only loops over a flat list of tables, and runs a subquery anew for each row.
    pub only_nested_loops: bool,
    /// It makes a join of every subquery, which so runs whether or not a row reads it.
    pub unnests_subqueries: bool,
    /// It tests each table's own conditions before any join, whatever order the tables are in.
    pub filters_before_joins: bool,
    /// It reorders the conditions of one `WHERE`, whether or not they can fail.
    pub reorders_conditions: bool,
    /// In a condition, `a OR b` does not compute `b` where `a` decides.
    pub short_circuits_conditions: bool,
    /// Nor does it in a value, such as an item of the select list.
    pub short_circuits_values: bool,
    /// It raises the error of `1 / 0` before it reads a row, even behind a `CASE`.
    pub folds_failing_constants: bool,
    /// As in SQLite, a `sum` of integers that overflows is an error, and a product a float.
    pub integer_sums_overflow: bool,

    /// `FOR UPDATE` and its kin.
    pub row_locks: bool,
    /// `ONLY` and `TABLESAMPLE`.
    pub table_clauses: bool,
    /// `f(x) WITH ORDINALITY AS t (a, b)`.
    pub renames_function_columns: bool,
    /// `ROWS FROM (f(x) AS (a int), g(y))`, and a set in a select list.
    pub rows_from: bool,
    /// A write in `WITH`.
    pub writes_in_with: bool,
    /// `DELETE … USING`.
    pub delete_using: bool,
    /// `DEFAULT` in `VALUES` and `SET`.
    pub default_as_value: bool,
    /// `SET tags[1] = …`.
    pub assigns_parts: bool,
    /// `RETURNING` may read the target by its alias, and the tables of `FROM`.
    pub returns_joined: bool,
    /// `OVERRIDING SYSTEM VALUE` and `ON CONFLICT ON CONSTRAINT`.
    pub overriding: bool,
    /// SQLite's grammar for conflicts: `OR REPLACE` and its kin, and several `ON CONFLICT`.
    pub violation_clause: bool,

    /// `CREATE INDEX … WHERE`.
    pub partial_indexes: bool,
    /// `CREATE INDEX … INCLUDE`.
    pub included_columns: bool,
    /// An index says where it has its NULLs.
    pub index_null_order: bool,
    /// `CREATE INDEX schema.name ON table`, and not `name ON schema.table`.
    pub schema_on_index: bool,
}

impl Default for Abilities {
    fn default() -> Self {
        super::postgres::ABILITIES
    }
}

impl Abilities {
    pub(crate) fn nulls_first(&self, descending: bool) -> bool {
        if descending { self.nulls_first_descending } else { self.nulls_first_ascending }
    }
}
