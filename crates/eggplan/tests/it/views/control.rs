//! Registering, choosing, forcing and reporting views.

use std::sync::Arc;

use eggplan::ir::{
    AggregateFunction, Column, ColumnId, DataType, MaterializedView, MemoryCatalog,
    MemoryStatistics, SortKey, Table, Value,
};
use eggplan::{Optimizer, Options, Plan, ViewOutcome};
use eggplan_testkit::{Checker, DataGenerator, Executor};
use itertools::Itertools;

use super::{bind, catalog, preferring, tables};

const VIEWS: &str = "
    CREATE MATERIALIZED VIEW coarse AS SELECT dept, count(*) AS n FROM emps GROUP BY dept;
    CREATE MATERIALIZED VIEW fine AS SELECT dept, boss, count(*) AS n FROM emps GROUP BY 1, 2;
    CREATE MATERIALIZED VIEW pays AS SELECT grade, sum(pay) AS pay FROM emps GROUP BY grade;
    CREATE MATERIALIZED VIEW young AS SELECT name FROM kids WHERE age < 3;";
const QUERY: &str = "SELECT dept, count(*) FROM emps GROUP BY dept";

fn optimizer(catalog: MemoryCatalog) -> Optimizer {
    let mut statistics = MemoryStatistics::new();
    for (table, rows) in [("emps", 1e6), ("kids", 1e6), ("depts", 100.0), ("sites", 10.0)] {
        statistics.set_rows(table, rows);
    }
    statistics.column_mut("emps", "boss").distinct = Some(1000.0);
    statistics.column_mut("emps", "grade").distinct = Some(5.0);
    Optimizer::builder(catalog).statistics(statistics).build().unwrap()
}

fn plan(optimizer: &Optimizer, sql: &str, options: Options) -> Plan {
    optimizer.plan_with(&bind(optimizer, sql), &options).unwrap()
}

fn views(optimizer: &Optimizer, sql: &str, options: Options) -> String {
    plan(optimizer, sql, options).views().iter().join(" ")
}

#[test]
fn the_report_covers_the_views_on_the_querys_tables() {
    let optimizer = optimizer(catalog(VIEWS));
    assert!(plan(&optimizer, QUERY, Options::new()).view_report().is_empty());
    let plan = plan(&optimizer, QUERY, Options::new().report_views(true));
    let [coarse, fine, pays] = plan.view_report() else { panic!("{plan}") };
    assert_eq!((coarse.outcome, coarse.cost), (ViewOutcome::Chosen, Some(plan.cost())));
    assert_eq!(fine.outcome, ViewOutcome::Costlier);
    assert!(fine.cost.unwrap() > 10.0 * plan.cost(), "{fine}");
    let reason = "pays rejected: needs emps.dept, which the view does not group by";
    assert_eq!(pays.to_string(), reason);
    assert!(plan.to_string().contains(reason));
    assert_eq!(plan.to_json()["view_report"][1]["outcome"], "costlier");
}

#[test]
fn a_query_can_force_forbid_and_veto_views() {
    let optimizer = optimizer(catalog(VIEWS));
    assert_eq!(views(&optimizer, QUERY, Options::new().force_view("fine")), "fine");
    assert_eq!(views(&optimizer, QUERY, Options::new().forbid_view("coarse")), "fine");
    let stale = Options::new().veto_views(|_| Some("it is stale".into())).report_views(true);
    let vetoed = plan(&optimizer, QUERY, stale);
    assert!(vetoed.views().is_empty());
    assert_eq!(vetoed.view_report()[0].to_string(), "coarse rejected: it is stale");

    let error = |view| {
        let options = Options::new().force_view(view);
        optimizer.plan_with(&bind(&optimizer, QUERY), &options).unwrap_err().to_string()
    };
    assert!(error("pays").contains("pays cannot be used: needs emps.dept"), "{}", error("pays"));
    assert_eq!(error("nope"), "the materialized view nope does not exist");
}

#[test]
fn views_are_added_switched_and_dropped_one_at_a_time() {
    let mut optimizer = optimizer(catalog(""));
    let used = |optimizer: &Optimizer| views(optimizer, QUERY, Options::new());
    optimizer.add_view(MaterializedView::new("mv", bind(&optimizer, QUERY))).unwrap();
    assert_eq!(used(&optimizer), "mv");
    optimizer.disable_view("mv", "it is being rebuilt").unwrap();
    assert_eq!(used(&optimizer), "");
    optimizer.enable_view("mv").unwrap();
    assert_eq!(used(&optimizer), "mv");

    let mut replaced = optimizer.clone();
    replaced.add_view(MaterializedView::new("mv", bind(&optimizer, "SELECT 1 FROM kids"))).unwrap();
    assert_eq!(used(&replaced), "");
    assert!(optimizer.drop_view("mv") && !optimizer.drop_view("mv"));
    assert_eq!(used(&optimizer), "");
    assert!(optimizer.enable_view("mv").is_err());
}

#[test]
fn a_malformed_view_is_refused() {
    let mut optimizer = optimizer(catalog(VIEWS));
    let narrow = Arc::new(Table::new("mv", [Column::new("dept", DataType::Int32)]));
    let error = optimizer.add_view(MaterializedView::stored_in(narrow, bind(&optimizer, QUERY)));
    assert!(error.unwrap_err().to_string().contains("stores 1 columns, but its query gives 2"));
    let circular = MaterializedView::new("emps", bind(&optimizer, "SELECT * FROM coarse"));
    assert!(optimizer.add_view(circular).unwrap_err().to_string().contains("reads itself"));
}

#[test]
fn the_one_view_that_covers_is_found_among_many() {
    let range = |n| {
        format!(
            "CREATE MATERIALIZED VIEW v{n} AS SELECT name, age FROM kids WHERE age BETWEEN {n} AND {n} + 20;"
        )
    };
    let optimizer = optimizer(catalog(&(0..300).map(range).join("")));
    let covered = "SELECT name FROM kids WHERE age BETWEEN 170 AND 190";
    assert_eq!(views(&optimizer, covered, preferring()), "v170");
    let narrow = "SELECT name FROM kids WHERE age = 100";
    assert_eq!(views(&optimizer, narrow, Options::new().force_view("v99")), "v99");
}

const LAYERS: &str = "
    CREATE MATERIALIZED VIEW top AS SELECT dept, pay FROM emps WHERE grade = 5;
    CREATE MATERIALIZED VIEW top_pay AS SELECT dept, sum(pay) AS pay FROM top GROUP BY dept;
    CREATE MATERIALIZED VIEW rich AS SELECT dept, title FROM depts WHERE budget = 2;";
const LAYERED: &str = "SELECT title, sum(pay) FROM emps JOIN depts USING (dept)
    WHERE grade = 5 AND budget = 2 GROUP BY title";

#[test]
fn views_combine_and_stack() {
    let optimizer = optimizer(catalog(LAYERS));
    assert_eq!(views(&optimizer, LAYERED, Options::new()), "rich top_pay");
    assert_eq!(views(&optimizer, LAYERED, Options::new().forbid_view("top")), "rich");
    Checker::new(&optimizer).check_sql(LAYERED).unwrap();
}

#[test]
fn substitution_works_alone() {
    let optimizer = optimizer(catalog(LAYERS));
    let query = bind(&optimizer, &format!("{LAYERED} UNION ALL SELECT city, size FROM sites"));
    let rewritten = optimizer.substitute_views(&query, &Options::new()).unwrap();
    assert_eq!(tables(&rewritten), ["rich", "sites", "top_pay"]);
    assert_eq!(rewritten.outputs, query.outputs);
    let mut generator = DataGenerator::new(optimizer.catalog());
    generator.add_query(&rewritten);
    for data in (0..50).map(|seed| generator.generate(seed).unwrap()) {
        let rows = |query| Executor::new().run_query(query, &data).unwrap().into_iter().counts();
        assert_eq!(rows(&rewritten), rows(&query));
    }
}

#[test]
fn an_embedders_aggregate_rolls_up_only_if_it_says_how() {
    let bits = |name| {
        AggregateFunction::new(name, DataType::Int32).with_evaluation(|rows| {
            let numbers = rows.iter().filter_map(|row| match row[..] {
                [Value::Integer(number)] => Some(number),
                _ => None,
            });
            Ok(numbers.reduce(|a, b| a ^ b).map_or(Value::Null, Value::Integer))
        })
    };
    let mut catalog = catalog("");
    catalog.functions_mut().add_aggregate(bits("parity").rolls_up_by_itself());
    catalog.functions_mut().add_aggregate(bits("opaque"));
    let ddl = "CREATE MATERIALIZED VIEW mv AS
        SELECT emp, parity(age) AS p, opaque(age) AS o FROM kids GROUP BY emp";
    eggplan::sql::load_schema(ddl, &mut catalog).unwrap();
    let optimizer = optimizer(catalog);
    assert_eq!(views(&optimizer, "SELECT opaque(age) FROM kids", preferring()), "");
    for sql in ["SELECT parity(age) FROM kids", "SELECT opaque(age) FROM kids GROUP BY emp"] {
        assert_eq!(views(&optimizer, sql, preferring()), "mv");
        Checker::new(&optimizer).options(preferring()).check_sql(sql).unwrap();
    }
}

#[test]
fn a_wide_self_join_is_given_up_quickly() {
    let join = |last: &str| {
        let joins =
            (1..12).map(|n| format!("JOIN kids k{n} ON k{n}.emp = k{}.age", n - 1)).join(" ");
        format!("SELECT k0.name FROM kids k0 {joins} WHERE {last}")
    };
    let ddl = format!("CREATE MATERIALIZED VIEW mv AS {}", join("k11.name = 'a'"));
    let optimizer = optimizer(catalog(&ddl));
    assert_eq!(views(&optimizer, &join("k11.name = 'a'"), preferring()), "mv");
    assert_eq!(views(&optimizer, &join("k11.name = 'b'"), preferring()), "");
}

#[test]
fn a_views_index_is_searched_and_gives_its_extremes() {
    let optimizer = optimizer(catalog(
        "CREATE MATERIALIZED VIEW minors AS SELECT emp, name FROM kids WHERE age < 18;
         CREATE INDEX minors_emp ON minors (emp);",
    ));
    for (sql, is_extreme) in [
        ("SELECT name FROM kids WHERE age < 18 AND emp = 2", false),
        ("SELECT min(emp) FROM kids WHERE age < 18", true),
        ("SELECT max(emp) FROM kids WHERE age < 18", true),
    ] {
        let plan = plan(&optimizer, sql, Options::new());
        assert_eq!(plan.views(), ["minors".into()], "{plan}");
        assert_eq!(plan.indexes(), ["minors_emp"], "{plan}");
        assert_eq!(plan.rules().contains(&"min-max-to-limit".into()), is_extreme, "{plan}");
        Checker::new(&optimizer).plans(4).databases(10).check_sql(sql).unwrap();
    }
}

#[test]
fn a_stored_table_must_be_valid_and_able_to_hold_the_rows() {
    use DataType::{Date, Int32, Int64, Text};
    let mut optimizer = optimizer(catalog(""));
    let query = bind(&optimizer, "SELECT emp, name, hired FROM emps");
    let table = |types: [DataType; 3]| {
        Table::new("mv", ["a", "b", "c"].into_iter().zip(types).map(|(n, t)| Column::new(n, t)))
    };
    let mut add = |table| {
        let added = optimizer.add_view(MaterializedView::stored_in(Arc::new(table), query.clone()));
        added.map_err(|error| error.to_string())
    };
    assert_eq!(add(table([Int64, Text, Text])), Ok(()));
    let error = add(table([Text, Int32, Date])).unwrap_err();
    assert_eq!(error, "the materialized view mv stores b as integer, but its query gives text");
    let mut broken = table([Int32, Text, Date]);
    broken.order.push(SortKey::asc(ColumnId::new(3)));
    assert!(add(broken).unwrap_err().ends_with("the order names position 3 of 3 columns"));
}
