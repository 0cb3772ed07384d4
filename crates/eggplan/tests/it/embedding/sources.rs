//! Remote sources that accept some expressions and not others.

use eggplan::Method::*;
use eggplan::ir::{
    AggregateFunction, ArithmeticOp, Catalog, DataType, EvalError, ExprKind, MemoryCatalog,
    MemoryStatistics, ScalarFunction, Table, Value, Volatility,
};
use eggplan::sql::{Dialect, bind, load_schema};
use eggplan::{Engine, Optimizer, Options, Plan, Source};

use super::{SHOP, checked, operators};

/// Orders and items are remote. `own` is `x + 1`, and `risky` fails for 0.
fn optimizer(source: Source) -> Optimizer {
    let (mut catalog, mut statistics) = (MemoryCatalog::new(), MemoryStatistics::new());
    let function = |name| {
        let function =
            ScalarFunction::new(name, DataType::Int32).with_volatility(Volatility::Immutable);
        function.with_evaluation(move |values| match values[0] {
            Value::Integer(0) if name == "risky" => Err(EvalError::Failed("zero".into())),
            Value::Integer(number) => Ok((number % 100 + 1).into()),
            _ => Ok(Value::Null),
        })
    };
    let tally = AggregateFunction::new("own_tally", DataType::Int64)
        .with_evaluation(|rows| Ok((rows.len() as i64).into()));
    let functions = catalog.functions_mut();
    functions.add_scalar(function("own").infallible());
    functions.add_scalar(function("risky"));
    functions.add_aggregate(tally);
    load_schema(SHOP, &mut catalog).unwrap();
    for (name, rows) in [("orders", 1e7), ("items", 1e7), ("customers", 1e4)] {
        let mut table = Table::clone(&catalog.table(&name.into()).unwrap());
        table.source = (name != "customers").then(|| "erp".into());
        catalog.add_table(table);
        statistics.set_rows(name, rows);
    }
    let engine = Engine::default().with_source("erp", source);
    Optimizer::builder(catalog).statistics(statistics).engine(engine).build().unwrap()
}

fn capable() -> Source {
    Source::new([
        Filter,
        Project,
        IndexScan,
        HashJoin,
        MergeJoin,
        NestedLoopJoin,
        IndexLookupJoin,
        Apply,
        HashAggregate,
        StreamAggregate,
        Window,
        Sort,
        TopN,
        Limit,
    ])
}

/// The operators that run at a source, in words.
fn sent(plan: &Plan) -> String {
    let tree = plan.tree();
    let remotes = tree.walk().filter(|(node, _)| node.op == "Remote");
    let below = remotes.flat_map(|(remote, _)| remote.walk().skip(1));
    Vec::from_iter(below.map(|(node, _)| format!("{} {}", node.op, node.detail))).join("\n")
}

/// Checks that no plan sends what is `refused`, and that the best one sends what is `wanted`.
#[track_caller]
fn assert_sends(optimizer: &Optimizer, sql: &str, wanted: &[&str], refused: &[&str]) {
    let best = checked(optimizer, sql);
    assert!(wanted.iter().all(|it| sent(&best).contains(it)), "{sql}\n{best}");
    let query = bind(sql, optimizer.catalog()).unwrap();
    for plan in
        optimizer.sample_plans(&query, &Options::new(), 15, 1).unwrap().iter().chain([&best])
    {
        assert!(!refused.iter().any(|it| sent(plan).contains(it)), "{sql}\n{plan}");
        plan.to_query().validate().unwrap();
    }
}

#[test]
fn an_own_function_stays_here_and_the_rest_is_sent() {
    let optimizer = optimizer(capable().with_lookups());
    for (sql, wanted) in [
        ("SELECT order_id FROM items WHERE price = 1 AND own(order_id) = 2", &["price = 1"][..]),
        ("SELECT note FROM orders WHERE id = 1 AND risky(total) = 2", &["orders_pkey"]),
        ("SELECT own(id), length(note) FROM orders", &["length("]),
        ("SELECT own(price) FROM items ORDER BY order_id, price LIMIT 2", &["TopN"]),
        (
            "SELECT price FROM items WHERE order_id = 1 ORDER BY own(price), price LIMIT 2",
            &["order_id = 1"],
        ),
        ("SELECT price, sum(own(order_id)), own_tally(order_id) FROM items GROUP BY price", &[]),
        (
            "SELECT price FROM items GROUP BY price HAVING count(*) > 1 AND own(max(order_id)) = 2",
            &["count(*)"],
        ),
        ("SELECT own_tally(price) OVER (PARTITION BY order_id) FROM items", &[]),
        (
            "SELECT placed FROM orders JOIN items ON id = order_id AND own(price) < total WHERE note = 'a'",
            &["Join"],
        ),
        (
            "SELECT placed FROM orders JOIN items ON id = order_id WHERE own(price) > 1 AND note = 'a'",
            &["Join"],
        ),
        (
            "SELECT placed, price FROM orders LEFT JOIN items ON id = order_id AND own(price + total) > 1",
            &[],
        ),
        (
            "SELECT name FROM customers c WHERE EXISTS (SELECT FROM orders WHERE own(customer) = c.id)",
            &[],
        ),
        (
            "SELECT name FROM orders o, customers c, items
             WHERE o.id = order_id AND c.id = customer AND own(price) < total AND note = 'a'",
            &["Join"],
        ),
    ] {
        assert_sends(&optimizer, sql, wanted, &["own(", "risky(", "own_tally("]);
    }
}

#[test]
fn a_source_may_have_a_function() {
    let optimizer = optimizer(capable().with_functions(|name| name.starts_with("own")));
    let sql = "SELECT own_tally(order_id) FROM items WHERE own(order_id) > 1";
    assert_sends(&optimizer, sql, &["own(", "own_tally("], &[]);
}

#[test]
fn what_can_fail_is_not_sent_without_its_guard() {
    let optimizer = optimizer(capable());
    for sql in [
        "SELECT price FROM items WHERE order_id = 1 AND own(price) <> 1 AND 6 / price = 3",
        "SELECT 6 / price, order_id + 1 FROM items WHERE order_id > 0 AND own(price) <> 1",
        "SELECT id FROM orders JOIN items ON id = order_id AND total / price = 1 WHERE own(price) <> 1",
    ] {
        assert_sends(&optimizer, sql, &[], &[" / "]);
    }
    let sql = "SELECT price FROM items WHERE price <> 0 AND 6 / price = 3 AND risky(order_id) = 2";
    assert_sends(&optimizer, sql, &[" / "], &["risky"]);
}

#[test]
fn a_source_may_refuse_expressions_aggregates_and_orders() {
    let source = capable()
        .only_expressions(|part| {
            !matches!(
                part.kind(),
                ExprKind::Like(..) | ExprKind::Arithmetic(ArithmeticOp::Multiply, ..)
            )
        })
        .only_aggregates(|call| !call.distinct)
        .only_orders(|key, _| !key.is_text());
    let optimizer = optimizer(source);
    for (sql, wanted, refused) in [
        (
            "SELECT id FROM orders WHERE placed = 1 AND note LIKE '%a'",
            &["placed = 1"][..],
            &["LIKE"][..],
        ),
        ("SELECT sum(price * order_id) FROM items", &[], &[" * "]),
        ("SELECT price, count(order_id) FROM items GROUP BY price", &["count("], &[]),
        ("SELECT price, count(DISTINCT order_id) FROM items GROUP BY price", &[], &["DISTINCT"]),
        ("SELECT note FROM orders ORDER BY placed, id LIMIT 2", &["TopN"], &[]),
        ("SELECT note FROM orders ORDER BY note LIMIT 2", &[], &["TopN", "Sort", "Limit"]),
    ] {
        assert_sends(&optimizer, sql, wanted, refused);
    }
}

#[test]
fn a_join_looks_rows_up_in_a_source_that_allows_it() {
    let sql = |kind, more| {
        format!(
            "SELECT name, note FROM customers c {kind} JOIN orders o ON o.id = region {more} WHERE c.id = 1"
        )
    };
    let plan = checked(&optimizer(capable()), &sql("", ""));
    assert!(!operators(&plan).contains(&"IndexLookupJoin"), "{plan}");

    let filters = "AND placed > 1 AND own(total) > 1";
    for (methods, more, expected) in [
        (&[IndexScan][..], "", &["Remote", "IndexScan"][..]),
        (&[IndexScan], filters, &["Filter", "Remote", "IndexScan"]),
        (&[IndexScan, Filter], filters, &["Filter", "Remote", "Filter", "IndexScan"]),
    ] {
        let optimizer = optimizer(Source::new(methods.iter().copied()).with_lookups());
        for kind in ["", "LEFT"] {
            let plan = checked(&optimizer, &sql(kind, more));
            assert_eq!(
                operators(&plan),
                [&["IndexLookupJoin", "IndexScan"], expected].concat(),
                "{plan}"
            );
            assert!(!sent(&plan).contains("own("));
            bind(&plan.to_sql(Dialect::Postgres).unwrap(), optimizer.catalog()).unwrap();
        }
    }

    // A round trip for each of many rows costs more than one transfer of all.
    let many = "SELECT note FROM orders o, customers a, customers b WHERE o.id = a.id + b.id";
    let plan = optimizer(Source::new([IndexScan]).with_lookups()).plan_sql(many).unwrap();
    assert!(!operators(&plan).contains(&"IndexLookupJoin"), "{plan}");
}
