//! Operators that DataFusion misreads, in terms of others that every consumer reads alike.
//!
//! The results are only written out, so they may give a column an id that is also defined below.

use eggplan::ir::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnId, ColumnSet, Columns, CompareOp, DataType,
    Expr, ExprKind, Join, JoinKind, Op, Rel, SetOp, Values, Window, WindowCall, WindowFunction,
};

/// `INTERSECT ALL` or `EXCEPT ALL`, which DataFusion runs as a semi or an anti join.
///
/// ```text
/// before: Except[all](left, right)
/// after:  Except(Window[row_number by all columns](left), Window[the same](right))
/// ```
///
/// Valid because numbering the copies of a row makes them distinct, and pairs them off.
pub(super) fn set_with_numbered_rows(set: &SetOp, inputs: &[Rel], columns: &mut Columns) -> Rel {
    with_one_more(set, false, inputs, columns, |input, read, column| {
        let call = WindowCall::new(WindowFunction::RowNumber, Vec::new());
        let window = Window::new(read.iter().copied().collect(), Vec::new(), vec![(column, call)]);
        Rel::new(Op::Window(window), [input.clone()])
    })
}

/// A set operation without columns, with a constant one.
pub(super) fn set_with_a_column(set: &SetOp, inputs: &[Rel], columns: &mut Columns) -> Rel {
    with_one_more(set, set.all, inputs, columns, |input, _, column| {
        input.clone().extend(vec![(column, Expr::literal(1))])
    })
}

fn with_one_more(
    set: &SetOp,
    all: bool,
    inputs: &[Rel],
    columns: &mut Columns,
    add: impl Fn(&Rel, &[ColumnId], ColumnId) -> Rel,
) -> Rel {
    let mut wider = SetOp::new(set.kind, all, set.columns.clone(), set.inputs.clone());
    wider.columns.push(columns.add("copy", DataType::Int64));
    let inputs = inputs.iter().zip(&mut wider.inputs).map(|(input, read)| {
        let column = columns.add("copy", DataType::Int64);
        let input = add(input, read, column);
        read.push(column);
        input
    });
    let inputs: Vec<_> = inputs.collect();
    Rel::new(Op::SetOp(wider), inputs).project(set.columns.iter().copied().collect(), Vec::new())
}

/// Grouping sets, whose fields DataFusion has in another order than the specification.
///
/// ```text
/// before: Aggregate[sets (a, b), (a)](input)
/// after:  Aggregate[n, a, CASE WHEN n = 0 THEN b END](Join(Values[n: 0, 1], input))
/// ```
///
/// Valid because each row then counts once for each set. The empty set gives a row even for no
/// input, so with one the join is a left join, and the calls skip its padding.
pub(super) fn grouping_sets(aggregate: &Aggregate, input: &Rel, columns: &mut Columns) -> Rel {
    let number = columns.add("set", DataType::Int32);
    let rows = (0..aggregate.sets.len() as i32).map(|n| vec![Expr::literal(n)]).collect();
    let sets = Rel::new(Op::Values(Values::new(vec![number], rows)), []);
    let set = columns.expr(number);
    let is_in_set = |test: &dyn Fn(&ColumnSet) -> bool| {
        let passing = aggregate.sets.iter().zip(0..).filter(|(set, _)| test(set));
        set.clone().in_list(passing.map(|(_, n)| Expr::literal(n)).collect())
    };

    let (mut masked, mut renamed) = (Vec::new(), Vec::new());
    for key in aggregate.group.iter() {
        let (id, value) = (columns.add_like(key), columns.expr(key));
        let null = Expr::null(value.data_type().clone());
        masked.push((id, Expr::case(vec![(is_in_set(&|set| set.contains(key)), value)], null)));
        renamed.push((key, columns.expr(id)));
    }
    let mut plain = Aggregate::new(masked.iter().map(|(id, _)| *id).collect(), Vec::new());
    plain.group.insert(number);
    let bits;
    (plain.calls, bits) = without_grouping(aggregate, &set);
    let keep = plain.calls.iter().map(|(id, _)| *id).collect();

    let (pairs, having) = if aggregate.sets.iter().any(ColumnSet::is_empty) {
        let marker = columns.add("present", DataType::Boolean);
        let is_present = columns.expr(marker).is_not_null();
        for (_, call) in &mut plain.calls {
            call.filter =
                Some(Expr::all(std::iter::once(is_present.clone()).chain(call.filter.take())));
        }
        let rows = columns.add("rows", DataType::Int64);
        plain.calls.push((rows, BuiltinAggregate::Count.of(columns.expr(marker))));
        let has_rows = !columns.expr(rows).equals(Expr::literal(0));
        let marked = input.clone().extend(vec![(marker, Expr::literal(true))]);
        (
            join(sets, JoinKind::Left, marked),
            vec![Expr::any([has_rows, is_in_set(&ColumnSet::is_empty)])],
        )
    } else {
        (join(sets, JoinKind::Inner, input.clone()), Vec::new())
    };
    pairs.extend(masked).aggregate(plain).filter(having).project(keep, [renamed, bits].concat())
}

fn join(small: Rel, kind: JoinKind, large: Rel) -> Rel {
    let mut join = Join::new(kind, Vec::new());
    join.builds_left = true;
    Rel::new(Op::Join(join), [small, large])
}

type Calls = Vec<(ColumnId, AggregateCall)>;

/// The true calls, and each `grouping(…)` as an expression over the `number` of the row's set.
pub(super) fn without_grouping(
    aggregate: &Aggregate,
    number: &Expr,
) -> (Calls, Vec<(ColumnId, Expr)>) {
    let is_grouping =
        |(_, call): &(_, AggregateCall)| call.builtin() == Some(BuiltinAggregate::Grouping);
    let (groupings, calls): (Calls, Calls) = aggregate.calls.iter().cloned().partition(is_grouping);
    let value = |call: &AggregateCall| {
        let bits_of = |set: &ColumnSet| {
            let lacks = |key: &Expr| i32::from(!key.columns().is_subset(set));
            Expr::literal(call.arguments.iter().fold(0, |bits, key| bits << 1 | lacks(key)))
        };
        let first = aggregate.sets.first().map_or(Expr::literal(0), bits_of);
        let others = aggregate.sets.iter().zip(0..).skip(1);
        let branches =
            others.map(|(set, n)| (number.clone().equals(Expr::literal(n)), bits_of(set)));
        if aggregate.sets.len() < 2 { first } else { Expr::case(branches.collect(), first) }
    };
    (calls, groupings.iter().map(|(id, call)| (*id, value(call))).collect())
}

/// An inner join whose inputs compute each key that reads several columns. DataFusion takes trees of
/// inner joins apart, and loses a key such as `a.x - b.y = c.z` when it joins them again.
pub(super) fn with_plain_keys(
    join: &Join,
    inputs: [&Rel; 2],
    columns: &mut Columns,
) -> (Join, [Rel; 2]) {
    let mut computed = [Vec::new(), Vec::new()];
    let join = join.map_exprs(|conjunct| {
        let is_equality = matches!(
            conjunct.kind(),
            ExprKind::Compare(CompareOp::Eq | CompareOp::NotDistinct, ..)
        );
        if !is_equality || conjunct.children().all(|key| key.columns().len() < 2) {
            return conjunct.clone();
        }
        // It must meet no more rows than it did, so it stays, but as no key.
        if conjunct.can_fail() || conjunct.is_volatile() {
            return conjunct.clone().is_true();
        }
        conjunct.map_children(|key| {
            let side = inputs.iter().position(|input| key.columns().is_subset(input.columns()));
            let Some(side) = side.filter(|_| key.columns().len() > 1) else { return key.clone() };
            let column = columns.add("key", key.data_type().clone());
            computed[side].push((column, key.clone()));
            columns.expr(column)
        })
    });
    let [left, right] = computed;
    (join, [inputs[0].clone().extend(left), inputs[1].clone().extend(right)])
}

/// The three-valued mark of `IN` from two of `EXISTS`: one for a true test, and one for a NULL.
pub(super) fn two_marks(
    (left, right, on): (&Rel, &Rel, &[Expr]),
    (mark, test): (ColumnId, &Expr),
    columns: &mut Columns,
) -> Rel {
    let (mut rel, mut branches) = (left.clone(), Vec::new());
    let cases = [
        (test.clone(), Expr::literal(true)),
        (test.clone().is_null(), Expr::null(DataType::Boolean)),
    ];
    for (condition, result) in cases {
        let column = columns.add("exists", DataType::Boolean);
        let on = [on, condition.conjuncts()].concat();
        rel = rel.apply(JoinKind::Mark { column, test: None }, right.clone(), on);
        branches.push((columns.expr(column), result));
    }
    rel.project(left.columns().clone(), vec![(mark, Expr::case(branches, Expr::literal(false)))])
}
