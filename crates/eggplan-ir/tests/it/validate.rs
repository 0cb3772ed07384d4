//! Each kind of ill-formed plan is refused, with its place.

use std::sync::Arc;

use eggplan_ir::DataType::{Boolean, Int32, Int64, Text};
use eggplan_ir::*;

/// Two uses of `t(a integer, s text)`.
struct Parts {
    columns: Columns,
    left: Rel,
    right: Rel,
}

const A: ColumnId = ColumnId::new(0);
const S: ColumnId = ColumnId::new(1);
const OTHER_A: ColumnId = ColumnId::new(2);
const OTHER_S: ColumnId = ColumnId::new(3);

fn table() -> Table {
    Table::new("t", [Column::new("a", Int32), Column::new("s", Text)])
}

fn verdict(build: impl FnOnce(&mut Parts) -> Rel) -> String {
    let mut columns = Columns::new();
    let [left, right] =
        ["x", "y"].map(|alias| Rel::scan(columns.add_scan(Arc::new(table()), alias)));
    let mut parts = Parts { columns, left, right };
    let root = build(&mut parts);
    let outcome = Query::new(root, vec![], parts.columns).validate();
    outcome.map_or_else(|invalid| invalid.to_string(), |()| "valid".into())
}

#[track_caller]
fn refused(expected: &str, build: impl FnOnce(&mut Parts) -> Rel) {
    let verdict = verdict(build);
    assert!(verdict.contains(expected), "{verdict}");
}

fn correlated(parts: &Parts) -> Rel {
    parts.right.clone().filter(vec![parts.columns.expr(A).equals(parts.columns.expr(OTHER_A))])
}

#[test]
fn only_the_right_side_of_an_apply_reads_the_left() {
    assert_eq!(verdict(|p| p.left.clone().apply(JoinKind::Semi, correlated(p), vec![])), "valid");
    assert_eq!(
        verdict(|p| p.left.clone().join(JoinKind::Semi, correlated(p), vec![])),
        "Filter, input 2 of Join: the column a (#0) is not available here"
    );
    refused("not available", |p| correlated(p).apply(JoinKind::Inner, p.left.clone(), vec![]));
    refused("full join", |p| p.left.clone().apply(JoinKind::Full, correlated(p), vec![]));
    refused("not available", |p| {
        let kept = p.right.clone().project(ColumnSet::of(A), vec![]);
        p.left.clone().apply(JoinKind::Inner, kept, vec![])
    });
}

#[test]
fn a_column_is_defined_once() {
    refused("defined twice", |p| p.left.clone().join(JoinKind::Inner, p.left.clone(), vec![]));
    refused("defined twice", |p| p.left.clone().extend(vec![(A, Expr::literal(1))]));
    refused("defined twice", |_| Rel::new(Op::Values(Values::new(vec![A, A], vec![])), []));
    refused("was not made", |p| p.left.clone().extend(vec![(ColumnId::new(9), Expr::literal(1))]));
    refused("was not made", |_| {
        Rel::scan(Columns::new().add_scan(Arc::new(Table::new("u", [Column::new("b", Text)])), "u"))
    });
}

#[test]
fn lists_have_the_right_length() {
    refused("expected 1 inputs, found 0", |_| Rel::new(Op::Filter(vec![]), []));
    refused("expected 2 inputs, found 1", |p| {
        Rel::new(Op::Apply(Join::new(JoinKind::Inner, vec![])), [p.left.clone()])
    });
    refused("values in a row", |_| Rel::new(Op::Values(Values::new(vec![A], vec![vec![]])), []));
    refused("columns of an input", |p| union(p, vec![OTHER_A, OTHER_S]));
    refused("aggregate arguments", |p| {
        let call = (p.columns.add("sum", Int64), BuiltinAggregate::Sum.function().call(vec![]));
        p.left.clone().aggregate(Aggregate::new(ColumnSet::new(), vec![call]))
    });
    refused("sort key for a RANGE offset", |p| {
        let mut call = WindowCall::new(WindowFunction::LastValue, vec![p.columns.expr(A)]);
        call.frame.start = FrameBound::Preceding(Expr::literal(1));
        let window = Window::new(ColumnSet::new(), vec![], vec![(p.columns.add("w", Int32), call)]);
        Rel::new(Op::Window(window), [p.left.clone()])
    });
}

fn union(parts: &mut Parts, second: Vec<ColumnId>) -> Rel {
    let set = SetOp::new(
        SetKind::Union,
        true,
        vec![parts.columns.add("u", Int32)],
        vec![vec![A], second],
    );
    Rel::new(Op::SetOp(set), [parts.left.clone(), parts.right.clone()])
}

#[test]
fn types_fit_their_places() {
    let filter = |condition: Expr| move |p: &mut Parts| p.left.clone().filter(vec![condition]);
    let (a, s) = (Expr::column(A, Int32), Expr::column(S, Text));
    refused("where boolean is needed", filter(a.clone()));
    refused("where integer is needed", filter(a.clone().equals(s.clone())));
    refused("a read of #0 has the type boolean", filter(Expr::column(A, Boolean)));
    refused("no arithmetic on integer and text", filter((a + s).is_null()));
    refused("where integer is needed", |p| union(p, vec![OTHER_S]));
    assert_eq!(verdict(|p| union(p, vec![OTHER_A])), "valid");
    refused("must not read a column", |p| {
        p.left.clone().limit(Limit::new(vec![], Some(p.columns.expr(A)), None))
    });
}

#[test]
fn a_cte_is_read_only_in_its_body() {
    let with = |swapped: bool| {
        move |p: &mut Parts| {
            let cte = p.columns.add_cte();
            let reader = Op::CteScan(CteScan::new(cte, vec![(p.columns.add_like(A), A)]));
            let mut inputs = [p.left.clone(), Rel::new(reader, [])];
            inputs.rotate_left(swapped.into());
            Rel::new(Op::With(With::new(cte, "w")), inputs)
        }
    };
    assert_eq!(verdict(with(false)), "valid");
    refused("no enclosing With", with(true));
}

#[test]
fn a_table_names_only_its_own_columns() {
    let mut table = table();
    table.keys.push(Key::unique([2]));
    refused("table t: a key names position 2 of 2 columns", |p| {
        Rel::scan(p.columns.add_scan(Arc::new(table), "t"))
    });
}

#[test]
fn an_expression_that_doubles_is_refused_at_once() {
    let doubled = (0..60).fold(Expr::column(A, Int32), |half, _| half.clone() + half);
    refused("over 10000000 nodes", |p| p.left.clone().filter(vec![doubled.is_null()]));
}

#[test]
fn deep_plans_are_checked_and_dropped_on_a_small_stack() {
    let deep = |p: &mut Parts, depth| {
        let sum = (0..50_000).fold(p.columns.expr(A), |sum, _| -sum);
        (2..depth).fold(p.left.clone().filter(vec![sum.is_null()]), |rel, _| {
            rel.limit(Limit::first(1, vec![]))
        })
    };
    assert_eq!(verdict(|p| deep(p, limits::PLAN_DEPTH)), "valid");
    refused("the limit of 1500 joins and other operators in a row", |p| deep(p, 50_000));
}
