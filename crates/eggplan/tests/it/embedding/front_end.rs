//! An embedder's own parser, operators, types and expressions.

use eggplan::Optimizer;
use eggplan::ir::{DataType, Expr, MemoryCatalog, Query, ScalarFunction, Value, Volatility};
use eggplan::sql::sqlparser::{ast, dialect::PostgreSqlDialect, parser::Parser};
use eggplan::sql::{
    BindOperand, Binder, Dialect, SqlError, SqlErrorKind, bind, load_schema, print,
};

use super::{SHOP, checked};

/// The shop, with a type of angles, `+` on those, and `<->` on them and on integers.
fn catalog() -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    let functions = catalog.functions_mut();
    let angle = functions.add_type("angle", |text| {
        text.parse::<i64>().map(|it| it.rem_euclid(360).to_string()).map_err(|it| it.to_string())
    });
    let operator = |symbol, operand: &DataType, result: &DataType| {
        ScalarFunction::new(symbol, result.clone())
            .with_parameters([operand.clone(), operand.clone()])
            .with_volatility(Volatility::Immutable)
            .infallible()
    };
    functions.add_operator(operator("+", &angle, &angle));
    functions.add_operator(operator("<->", &angle, &DataType::Float64));
    let apart = operator("<->", &DataType::Int32, &DataType::Int32).with_evaluation(|values| {
        Ok(match values {
            [Value::Integer(a), Value::Integer(b)] => (a - b).abs().into(),
            _ => Value::Null,
        })
    });
    functions.add_operator(apart);
    load_schema(&format!("{SHOP} CREATE TABLE turns (by angle, id uuid)"), &mut catalog).unwrap();
    catalog
}

fn parsed(sql: &str, binder: Binder) -> Result<Query, SqlError> {
    binder.bind_parsed(&Parser::parse_sql(&PostgreSqlDialect {}, sql).unwrap()[0])
}

#[test]
fn a_parsed_statement_binds_as_its_text_does() {
    let catalog = catalog();
    let written =
        |query: Result<Query, SqlError>| print(&query.unwrap(), Dialect::Postgres).unwrap();
    for sql in [
        "SELECT id FROM orders o WHERE id = ANY($1) AND note LIKE ANY($2) LIMIT 3 FOR UPDATE OF o",
        "SELECT by <-> '90', make_interval(days => 1), to_json(t.*) FROM turns t",
        "INSERT INTO customers VALUES ($1, 'a', 2) ON CONFLICT (id) DO UPDATE SET name = 'b'",
        "UPDATE orders SET total = total + 1 WHERE id = $1 RETURNING total",
        "DELETE FROM items USING orders WHERE order_id = id",
    ] {
        assert_eq!(written(parsed(sql, Binder::new(&catalog))), written(bind(sql, &catalog)));
    }
    let error = parsed("SELECT\n  nmae FROM customers", Binder::new(&catalog)).unwrap_err();
    assert_eq!((error.line(), error.column()), (Some(2), Some(3)));
    let error = parsed("DROP TABLE orders", Binder::new(&catalog)).unwrap_err();
    assert_eq!(error.kind(), SqlErrorKind::Unsupported);
}

#[test]
fn an_operator_is_chosen_by_its_operands_and_a_constant_is_read_by_its_type() {
    let catalog = catalog();
    let types = |sql| {
        let query = bind(sql, &catalog).unwrap();
        Vec::from_iter(
            query.outputs.iter().map(|it| query.columns.get(it.column).data_type.to_string()),
        )
    };
    assert_eq!(
        types("SELECT by + '1', 1 + 2, id + id, by <-> $1, 1 <-> 2 FROM turns"),
        ["angle", "integer", "opaque", "double precision", "integer"]
    );
    let query = bind("SELECT by + '370', angle '-350', '10'::angle FROM turns", &catalog).unwrap();
    assert_eq!(print(&query, Dialect::Postgres).unwrap().matches("CAST('10' AS angle)").count(), 3);
    for (sql, cause) in
        [("by <-> 'left'", "not a valid angle"), ("true <-> 1", "<-> does not take")]
    {
        let error = bind(&format!("SELECT {sql} FROM turns"), &catalog).unwrap_err();
        assert!(error.message().contains(cause) && error.span().is_some(), "{error}");
    }
    let sql =
        "SELECT name FROM customers c JOIN orders ON c.id = customer WHERE total <-> 1 < 5 <-> 3";
    checked(&Optimizer::builder(catalog).build().unwrap(), sql);
}

/// `twice(x)` is `x + x`, and takes only an integer.
fn twice<'e>(
    written: &'e ast::Expr,
    operand: &mut BindOperand<'_, 'e>,
) -> Result<Option<Expr>, SqlError> {
    use ast::{FunctionArg::Unnamed, FunctionArgExpr, FunctionArguments::List};
    let ast::Expr::Function(ast::Function { name, args: List(list), .. }) = written else {
        return Ok(None);
    };
    let ("twice", [Unnamed(FunctionArgExpr::Expr(value))]) = (&*name.to_string(), &list.args[..])
    else {
        return Ok(None);
    };
    match operand(value)? {
        value if value.data_type().is_integer() => Ok(Some(value.clone() + value)),
        _ => Err(SqlError::new(SqlErrorKind::Type, "twice takes an integer")),
    }
}

#[test]
fn an_own_expression_may_hold_aggregates_and_subqueries() {
    let catalog = catalog();
    let binder = Binder::new(&catalog).with_expr_binder(&twice);
    let own = binder.bind("SELECT twice(max(total)) AS n FROM orders WHERE twice(id) > 3").unwrap();
    let plain = "SELECT max(total) + max(total) AS n FROM orders WHERE id + id > 3";
    assert_eq!(own.root, bind(plain, &catalog).unwrap().root);
    binder.bind("SELECT twice((SELECT twice(max(id)) FROM orders))").unwrap().validate().unwrap();
    let sql = "SELECT id, twice(note) FROM orders";
    assert_eq!(&sql[binder.bind(sql).unwrap_err().span().unwrap()], "twice");
}
