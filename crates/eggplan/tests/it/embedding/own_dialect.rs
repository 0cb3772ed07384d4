//! SQL for an engine that eggplan does not know.

use eggplan::Optimizer;
use eggplan::ir::{ArithmeticOp, Expr, MemoryCatalog};
use eggplan::sql::write::{Abilities, Precedence, Printer, Sql, Writer};
use eggplan::sql::{Dialect, PrintError, load_schema};

struct Acme;

impl Writer for Acme {
    fn name(&self) -> &str {
        "Acme"
    }

    fn abilities(&self) -> Abilities {
        let mut can = Abilities::default();
        (can.name_quote, can.reserved_words, can.backslash_escapes) = ('`', &["rank"], true);
        (can.lateral, can.nulls_first_ascending, can.reorders_conditions) = (false, true, true);
        can
    }

    fn function(&self, p: &mut Printer, name: &str, args: &[Expr]) -> Result<Sql, PrintError> {
        match name {
            "strpos" => p.fill("locate({1}, {0})", args),
            "md5" => p.refuse_call(name, args),
            _ => Dialect::Postgres.writer().function(p, name, args),
        }
    }

    fn arithmetic(
        &self,
        p: &mut Printer,
        op: ArithmeticOp,
        [a, b]: [&Expr; 2],
        whole: &Expr,
    ) -> Result<Sql, PrintError> {
        if op == ArithmeticOp::Divide && whole.data_type().is_integer() {
            return Ok(p.expr(a)?.infix("DIV", &p.expr(b)?, Precedence::Product));
        }
        Dialect::Postgres.writer().arithmetic(p, op, [a, b], whole)
    }
}

fn written(query: &str, dialect: Dialect) -> Result<String, PrintError> {
    let mut catalog = MemoryCatalog::new();
    load_schema(r#"CREATE TABLE t (a int, rank int, mail text, "x`""y" int)"#, &mut catalog)
        .unwrap();
    let plan = Optimizer::builder(catalog).build().unwrap().plan_sql(query).unwrap();
    Ok(plan.to_sql(dialect)?.split_whitespace().collect::<Vec<_>>().join(" "))
}

#[test]
fn an_own_dialect_changes_what_it_overrides() {
    for (query, expected) in [
        (
            "SELECT strpos(lower(mail), '@') AS n FROM t",
            "SELECT locate('@', lower(t.mail)) AS n FROM t",
        ),
        ("SELECT (a + 1) / 2 AS n FROM t", "SELECT (t.a + 1) DIV 2 AS n FROM t"),
        ("SELECT a FROM t ORDER BY a", "SELECT t.a FROM t ORDER BY t.a NULLS LAST"),
        (
            r#"SELECT rank, "x`""y" FROM t WHERE mail = '\''rank "a"'"#,
            r#"SELECT t.`rank`, t.`x``"y` FROM t WHERE t.mail = '\\''rank "a"'"#,
        ),
    ] {
        assert_eq!(written(query, Dialect::Own(&Acme)).unwrap(), expected);
    }
}

#[test]
fn an_own_dialect_gets_the_fences_that_its_abilities_ask_for() {
    let guarded = "SELECT a FROM t WHERE a = 1 AND mail::int > 5";
    assert!(written(guarded, Dialect::Own(&Acme)).unwrap().contains("OFFSET 0"));
    assert!(!written(guarded, Dialect::Postgres).unwrap().contains("OFFSET 0"));
}

#[test]
fn an_own_dialect_refuses_under_its_name() {
    for (query, what) in [
        ("SELECT md5(mail) FROM t", "the function md5(text)"),
        (
            "SELECT * FROM t, LATERAL (SELECT a, random() FROM t u WHERE u.a < t.a LIMIT 2) q",
            "a lateral subquery",
        ),
    ] {
        let error = written(query, Dialect::Own(&Acme)).unwrap_err();
        assert_eq!(error.to_string(), format!("{what} cannot be written in Acme's SQL"));
    }
}

#[test]
fn a_dialect_that_overrides_nothing_is_postgres() {
    struct Plain;
    impl Writer for Plain {
        fn name(&self) -> &str {
            "Plain"
        }
    }
    let query = r"SELECT mail COLLATE ucs_basic, bool_or(a > $1), '\x00'::bytea FROM t WHERE mail LIKE 'a\_' GROUP BY ROLLUP (1)";
    assert_eq!(
        written(query, Dialect::Own(&Plain)).unwrap(),
        written(query, Dialect::Postgres).unwrap()
    );
}
