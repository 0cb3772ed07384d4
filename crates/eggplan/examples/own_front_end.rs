//! An engine's own SQL: its parser, type, operator, table function, expression and dialect.

use eggplan::Optimizer;
use eggplan::ir::{
    Column, DataType, Expr, MemoryCatalog, ScalarFunction, TableFunction, Volatility,
};
use eggplan::sql::sqlparser::{ast, dialect::PostgreSqlDialect, parser::Parser};
use eggplan::sql::write::{Abilities, Writer};
use eggplan::sql::{BindOperand, Binder, Dialect, SqlError, load_schema};

/// Checks a constant such as `'[1.0, 2]'`, and gives it one spelling.
fn read_vector(text: &str) -> Result<String, String> {
    let items = text.trim_matches(['[', ']']).split(',').map(|item| item.trim().parse::<f32>());
    let items: Vec<_> = items.collect::<Result<_, _>>().map_err(|error| error.to_string())?;
    Ok(format!("{items:?}"))
}

/// `a XOR b`, which PostgreSQL lacks, is `a <> b`.
fn bind_xor<'e>(
    written: &'e ast::Expr,
    operand: &mut BindOperand<'_, 'e>,
) -> Result<Option<Expr>, SqlError> {
    let ast::Expr::BinaryOp { left, op: ast::BinaryOperator::Xor, right } = written else {
        return Ok(None);
    };
    Ok(Some(!operand(left)?.equals(operand(right)?)))
}

/// PostgreSQL's SQL, with names in backticks.
struct Acme;

impl Writer for Acme {
    fn name(&self) -> &str {
        "Acme"
    }

    fn abilities(&self) -> Abilities {
        let mut can = Abilities::default();
        can.name_quote = '`';
        can
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut catalog = MemoryCatalog::new();
    let functions = catalog.functions_mut();
    let vector = functions.add_type("vector", read_vector);
    let distance = ScalarFunction::new("<->", DataType::Float64)
        .with_parameters([vector.clone(), vector])
        .with_volatility(Volatility::Immutable);
    functions.add_operator(distance.infallible());
    let words = TableFunction::new("words", [Column::new("word", DataType::Text)])
        .with_parameters([DataType::Text])
        .with_volatility(Volatility::Immutable);
    functions.add_table(words);
    let ddl = r#"CREATE TABLE "Docs" (body text, spot vector, draft boolean, hidden boolean)"#;
    load_schema(ddl, &mut catalog)?;

    let sql = r#"SELECT word FROM "Docs", words(body)
                 WHERE (draft XOR hidden) AND spot <-> '[1,2]' < 0.5"#;
    let parsed = Parser::parse_sql(&PostgreSqlDialect {}, sql)?;
    let query = Binder::new(&catalog).with_expr_binder(&bind_xor).bind_parsed(&parsed[0])?;

    let plan = Optimizer::builder(catalog).build()?.plan(&query)?;
    let written = plan.to_sql(Dialect::Own(&Acme))?;
    println!("{plan}\n{written}");
    for part in ["`Docs`.spot <-> CAST('[1.0, 2.0]' AS vector)", "words(`Docs`.body)", " <> "] {
        assert!(written.contains(part), "{part}");
    }
    Ok(())
}
