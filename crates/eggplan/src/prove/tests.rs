use fastrand::Rng;
use itertools::iproduct;

use super::Premises;
use crate::ir::{
    Column, ColumnId, Columns, CompareOp, CompareOp::*, DataType, Expr, ExprKind, LikeOptions,
    Table, Value,
};

fn int(index: usize) -> Expr {
    Expr::column(ColumnId::new(index), DataType::Int32)
}

fn is(term: &Expr, op: CompareOp, value: impl Into<Value>) -> Expr {
    term.clone().compare(op, Expr::literal(value))
}

fn proves(premises: &[Expr], conclusion: &Expr) -> bool {
    Premises::new(premises).implies(conclusion)
}

#[test]
fn only_integers_have_no_values_in_between() {
    let price = Expr::column(ColumnId::new(1), DataType::decimal(10, 2));
    assert!(proves(&[is(&int(0), Gt, 9)], &is(&int(0), GtEq, 10)));
    assert!(proves(&[is(&int(0).cast(DataType::Int64), Gt, 9)], &is(&int(0), GtEq, 10)));
    assert!(!proves(&[is(&price, Gt, 9)], &is(&price, GtEq, 10)));
    assert!(proves(&[is(&price, Gt, 10)], &is(&price, GtEq, 10)));
}

#[test]
fn a_check_lets_null_through() {
    let columns = [Column::new("a", DataType::Int32), Column::new("b", DataType::Int32).not_null()];
    let mut table = Table::new("t", columns);
    table.checks = vec![is(&int(0), Gt, 0), is(&int(1), Gt, 0)];
    let mut premises = Premises::default();
    premises.assume_constraints(&Columns::new().add_scan(table.into(), "t"));
    assert!(!premises.implies(&is(&int(0), Gt, 0)));
    assert!(premises.refutes(&is(&int(0), Eq, 0)));
    assert!(premises.implies(&is(&int(1), Gt, 0)));
}

#[test]
fn bounds_travel_along_comparisons() {
    let premises = [int(0).equals(int(1)), int(2).compare(Gt, int(1)), is(&int(2), LtEq, 5)];
    assert!(proves(&premises, &is(&int(0), Lt, 6)));
    assert!(proves(&premises, &int(0).compare(NotEq, int(2))));
    assert!(!proves(&premises, &is(&int(0), Lt, 4)));
}

#[test]
fn a_prefix_is_a_range_unless_collated() {
    let like = |text: &Expr, pattern: &str| {
        let kind = ExprKind::Like(LikeOptions::default(), text.clone(), Expr::literal(pattern));
        Expr::new(kind, DataType::Boolean)
    };
    let text = Expr::column(ColumnId::new(0), DataType::Text);
    assert!(proves(&[like(&text, "abc%")], &like(&text, "ab%")));
    assert!(!proves(&[like(&text, "ab%")], &like(&text, "abc%")));
    assert!(!proves(&[like(&text, "a_c%")], &is(&text, GtEq, "a_")));
    let collated = Expr::column(ColumnId::new(0), DataType::collated("nocase", false));
    assert!(!proves(&[is(&collated, Gt, "b")], &is(&collated, Gt, "B")));
    assert!(!Premises::new(&[is(&collated, Eq, "b")]).refutes(&is(&collated, Eq, "B")));
}

#[test]
fn long_lists_are_proved_and_hard_problems_given_up() {
    let list = |count: i32| int(0).in_list((0..count).map(|n| Expr::literal(n * 2)).collect());
    assert!(proves(&[list(10_000)], &list(20_000)));
    // Thirteen pigeons fit in no twelve holes, but only a huge number of cases shows that.
    let sits = |pigeon: usize, hole: usize| is(&int(pigeon * 12 + hole), Eq, 1);
    let seated = (0..13).map(|pigeon| Expr::any((0..12).map(|hole| sits(pigeon, hole))));
    let pairs = iproduct!(0..13, 0..13, 0..12).filter(|(a, b, _)| a < b);
    let shared = Expr::any(pairs.map(|(a, b, hole)| Expr::all([sits(a, hole), sits(b, hole)])));
    assert!(!proves(&seated.collect::<Vec<_>>(), &shared));
}

fn random_term(rng: &mut Rng) -> Expr {
    match rng.u8(..12) {
        0 => int(rng.usize(..3)) + int(rng.usize(..3)),
        1 => int(rng.usize(..3)).or_if_null(Expr::literal(rng.i32(0..3))),
        2 => int(rng.usize(..3)).cast(DataType::Int64),
        _ => int(rng.usize(..3)),
    }
}

fn random_condition(rng: &mut Rng, depth: u8) -> Expr {
    let op = [Eq, NotEq, Lt, LtEq, Gt, GtEq, Distinct, NotDistinct][rng.usize(..8)];
    let constant = |rng: &mut Rng| match rng.i32(0..10) {
        9 => Expr::null(DataType::Int32),
        n => Expr::literal(n % 3),
    };
    match rng.u8(..if depth == 0 { 6 } else { 11 }) {
        0..3 => random_term(rng).compare(op, constant(rng)),
        3 => random_term(rng).compare(op, random_term(rng)),
        4 => random_term(rng).is_null(),
        5 => random_term(rng).in_list(vec![constant(rng), constant(rng)]),
        6 => !random_condition(rng, depth - 1),
        7 => random_condition(rng, depth - 1).is_true(),
        8 => Expr::all([(); 2].map(|()| random_condition(rng, depth - 1))),
        _ => Expr::any([(); 2].map(|()| random_condition(rng, depth - 1))),
    }
}

#[test]
fn every_proof_holds_on_every_row() {
    let values = || (-1..4).map(Value::Integer).chain([Value::Null]);
    let rows: Vec<_> = iproduct!(values(), values(), values()).map(<[Value; 3]>::from).collect();
    let holds = |condition: &Expr, row: &[Value; 3]| {
        let value = condition.evaluate(&|leaf| Some(row[leaf.as_column()?.index()].clone()));
        value.unwrap() == Value::Boolean(true)
    };
    let (mut rng, mut proofs) = (Rng::with_seed(1), 0);
    for _ in 0..4000 {
        let given = [(); 3].map(|()| random_condition(&mut rng, 1));
        let goal = random_condition(&mut rng, 2);
        let premises = Premises::new(&given);
        for (proved, expected) in
            [(premises.implies(&goal), true), (premises.refutes(&goal), false)]
        {
            let admitted = rows.iter().filter(|row| proved && given.iter().all(|g| holds(g, row)));
            let outcomes: Vec<_> = admitted.map(|row| holds(&goal, row)).collect();
            assert!(!outcomes.contains(&!expected), "{given:?} and {goal:?}");
            proofs += usize::from(!outcomes.is_empty());
        }
    }
    assert!(proofs > 800, "only {proofs} proofs");
}
