//! The executor refuses plans that break a promise, and knows what SQLite cannot judge.

use std::sync::Arc;

use eggplan::ir::PhysicalOp::{self, *};
use eggplan::ir::{
    self, Aggregate, ColumnId, ColumnSet, Columns, DataType, Distribution, EquiJoin, Expr, JoinKey,
    JoinKind, KeyBound, Output, PhysicalPlan, PlanNode, Scan, Side, SortKey, Table, Value,
};
use eggplan::sql::bind;
use eggplan_testkit::{Database, Executor, RunError};

use crate::fixtures::{catalog, spelled};

const A: ColumnId = ColumnId::new(0);
const B: ColumnId = ColumnId::new(1);
const OTHER_A: ColumnId = ColumnId::new(2);

/// Two uses of `t(a, b)`, which is hashed by `a` and has an index on it.
fn scans() -> [Scan; 2] {
    let table = Table::builder("t").column("a", DataType::Int32).column("b", DataType::Int32);
    let table = Arc::new(table.index("t_a", ["a"]).sharded_by(["a"]).build().unwrap());
    let mut columns = Columns::new();
    ["x", "y"].map(|alias| columns.add_scan(table.clone(), alias))
}

fn node(op: PhysicalOp, inputs: impl Into<Vec<PlanNode>>) -> PlanNode {
    let inputs = inputs.into();
    let columns =
        inputs.first().map_or([A, B].into_iter().collect(), |input| input.columns.clone());
    PlanNode::new(op, inputs, columns)
}

fn scan(nth: usize) -> PlanNode {
    let scan = scans()[nth].clone();
    PlanNode::new(TableScan(ir::TableScan::new(scan.clone())), vec![], scan.columns)
}

fn placed(mut node: PlanNode, distribution: Distribution) -> PlanNode {
    node.distribution = distribution;
    node
}

fn sorted(input: PlanNode, column: ColumnId) -> PlanNode {
    node(Sort(vec![SortKey::asc(column)]), [input])
}

fn run(root: PlanNode, workers: usize) -> Result<usize, RunError> {
    let mut data = Database::new();
    data.insert("t", (0..12).map(|n| [Value::from(n / 2), Value::from(n % 3)]));
    let outputs = root.columns.iter().map(|column| Output::new("c", column)).collect();
    let plan = PhysicalPlan::new(root, outputs, vec![], Columns::new());
    Executor::new().with_workers(workers).run(&plan, &data).map(|rows| rows.len())
}

#[track_caller]
fn broken(root: PlanNode, workers: usize, complaint: &str) {
    let outcome = run(root, workers);
    assert!(
        matches!(&outcome, Err(RunError::Broken(why)) if why.contains(complaint)),
        "{outcome:?}"
    );
}

fn on_a() -> EquiJoin {
    let [left, right] = [A, OTHER_A].map(|id| Expr::column(id, DataType::Int32));
    EquiJoin::new(JoinKind::Inner, vec![JoinKey::new(left, right, false)], vec![])
}

#[test]
fn operators_get_the_order_that_they_need() {
    let merge = |right| node(MergeJoin(on_a()), [sorted(scan(0), A), right]);
    assert_eq!(run(merge(sorted(scan(1), OTHER_A)), 1), Ok(24));
    broken(merge(scan(1)), 1, "not sorted by its keys");
    let stream = |input| {
        let by_a = Aggregate::new(ColumnSet::of(A), vec![]);
        PlanNode::new(StreamAggregate(by_a), vec![input], ColumnSet::of(A))
    };
    assert_eq!(run(stream(sorted(scan(0), A)), 1), Ok(6));
    broken(stream(sorted(scan(0), B)), 1, "not grouped");
    broken(
        node(Limit(ir::Limit::first(1, vec![SortKey::asc(A)])), [scan(0)]),
        1,
        "not in the order",
    );
}

#[test]
fn only_a_promised_order_is_kept() {
    let hash = |build| {
        let mut join = node(HashJoin(on_a(), build), [sorted(scan(0), A), scan(1)]);
        join.order = vec![SortKey::asc(A)];
        join
    };
    assert_eq!(run(hash(Side::Right), 1), Ok(24));
    broken(hash(Side::Left), 1, "HashJoin is not in the order");
}

#[test]
fn an_index_scan_does_what_it_claims() {
    let read = |inclusive, covering| {
        let [scan, _] = scans();
        let mut read = ir::IndexScan::new(scan.clone(), scan.table.indexes[0].clone());
        read.seek.lower = Some(KeyBound::new(Expr::literal(3), inclusive));
        read.enforced = vec![Expr::column(A, DataType::Int32).greater_than(Expr::literal(3))];
        read.covering = covering;
        node(IndexScan(read), [])
    };
    assert_eq!(run(read(false, false), 1), Ok(4));
    broken(read(true, false), 1, "does not enforce");
    broken(read(false, true), 1, "does not cover");
}

#[test]
fn rows_are_where_the_plan_says() {
    let gather = |input| node(Exchange(ir::Exchange::new(Distribution::Single, vec![])), [input]);
    let hashed = |by| placed(scan(0), Distribution::Hashed(vec![by]));
    assert_eq!(run(gather(hashed(A)), 3), Ok(12));
    broken(gather(hashed(B)), 3, "not distributed");
    broken(gather(placed(scan(0), Distribution::Broadcast)), 3, "not distributed");
    broken(hashed(A), 3, "its input is on several");
    broken(sorted(hashed(A), A), 3, "its input is on several");
}

#[test]
fn a_column_that_no_input_gives_is_a_fault() {
    let stranger = Expr::column(OTHER_A, DataType::Int32).is_null();
    broken(node(Filter(vec![stranger]), [scan(0)]), 1, "no input gives");
    broken(sorted(scan(0), OTHER_A), 1, "which it lacks");
}

#[test]
fn queries_beyond_sqlite_mean_what_they_do_in_postgresql() {
    let catalog = catalog("CREATE TABLE t (a int, s text)");
    let mut data = Database::new();
    let rows = [(1.into(), "x"), (1.into(), "y"), (4.into(), "y"), (Value::Null, "z")];
    data.insert("t", rows.map(|(a, s)| [a, s.into()]));
    for (sql, expected) in [
        (
            "SELECT avg(a), var_samp(a), var_pop(a), bool_and(a = 1) FROM t",
            "2.0000000000000000 3 2 false",
        ),
        ("SELECT string_agg(s, '-' ORDER BY s DESC) FROM t", "z-y-y-x"),
        (
            "SELECT a, grouping(a), count(*) FROM t GROUP BY ROLLUP (a) ORDER BY 2, 1",
            "1 0 2; 4 0 1; NULL 0 1; NULL 1 4",
        ),
        ("SELECT count(*) FROM t WHERE false GROUP BY ROLLUP (a)", "0"),
        ("SELECT a FROM t EXCEPT ALL SELECT 1 ORDER BY 1", "1; 4; NULL"),
        ("SELECT a FROM t INTERSECT ALL VALUES (1), (1), (1), (NULL) ORDER BY 1", "1; 1; NULL"),
        ("SELECT 0 < ALL (SELECT a FROM t), 2 < ALL (SELECT a FROM t)", "NULL false"),
        (
            "SELECT percent_rank() OVER w, cume_dist() OVER w FROM t WHERE a > 0 WINDOW w AS (ORDER BY a) ORDER BY 1 DESC LIMIT 1",
            "1 1",
        ),
        ("SELECT nth_value(s, 2) OVER (ORDER BY s) FROM t ORDER BY s", "NULL; y; y; y"),
        ("SELECT (SELECT a FROM t)", "a scalar subquery gave more than one row"),
        (
            "WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT * FROM n) SELECT * FROM n",
            "the reference executor stops after 1000000 rows",
        ),
    ] {
        let outcome = Executor::new().run_query(&bind(sql, &catalog).unwrap(), &data);
        assert_eq!(outcome.map_or_else(|error| error.to_string(), |rows| spelled(&rows)), expected);
    }
}
