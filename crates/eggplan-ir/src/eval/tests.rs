//! Every expected text here is what PostgreSQL 15 gives.

use crate::DataType::{self, *};
use crate::{CompareOp, EvalError, Expr, ExprKind, LetterCase, LikeOptions};

const NUMERIC: DataType = DataType::NUMERIC;

fn typed(text: &str, data_type: DataType) -> Expr {
    Expr::literal(text).cast(data_type)
}

fn outcome(expr: Expr) -> String {
    match expr.cast(Text).evaluate(&|_| None) {
        Ok(value) => value.to_string(),
        Err(EvalError::Failed(_)) => "error".into(),
        Err(EvalError::Unsupported(_)) => "unsupported".into(),
    }
}

#[track_caller]
fn check(expr: Expr, expected: &str) {
    assert_eq!(outcome(expr.clone()), expected, "{expr:?}");
}

#[test]
fn text_is_read_as_postgresql_reads_it() {
    for (text, data_type, expected) in [
        (" +12 ", Int16, "12"),
        ("32768", Int16, "error"),
        ("1.0", Int32, "error"),
        ("of", Boolean, "false"),
        ("o", Boolean, "error"),
        ("1.50e1", NUMERIC, "15.0"),
        ("-.5e-2", NUMERIC, "-0.005"),
        ("5.", NUMERIC, "5"),
        ("-0.0", NUMERIC, "0.0"),
        ("NaN", NUMERIC, "unsupported"),
        ("99.995", DataType::decimal(4, 2), "error"),
        ("-1.005", DataType::decimal(4, 2), "-1.01"),
        ("1e15", Float64, "1e+15"),
        ("0.00001", Float64, "1e-05"),
        ("0.1", Float32, "0.1"),
        ("-inf", Float64, "-Infinity"),
        ("1e400", Float64, "error"),
        ("\\xDEad", Bytes, "\\xdead"),
        ("2000-2-3", Date, "2000-02-03"),
        ("20000203", Date, "2000-02-03"),
        ("3-Feb-2000", Date, "2000-02-03"),
        ("February 3, 2000", Date, "2000-02-03"),
        ("2000-02-03 23:00", Date, "2000-02-03"),
        ("2000-02-30", Date, "error"),
        ("soon", Date, "error"),
        ("today", Date, "unsupported"),
        ("01-02-03", Date, "unsupported"),
        ("02/03/2000", Date, "unsupported"),
        ("2000-02-03T04:05:06.70+02", Timestamp, "2000-02-03 04:05:06.7"),
        ("4:05 PM", Time, "16:05:00"),
        ("1 year 2.5 months ago", Interval, "-1 years -2 mons -15 days"),
        ("-3 days +04:05:06", Interval, "-3 days +04:05:06"),
        ("-3 days 04:05:06", Interval, "unsupported"),
        ("PT03", Interval, "unsupported"),
        ("1-6", Interval, "1 year 6 mons"),
        ("90", Interval, "00:01:30"),
        ("5 ms", Interval, "00:00:00.005"),
        ("P1Y2M3DT4H5M", Interval, "1 year 2 mons 3 days 04:05:00"),
        ("1 fortnight", Interval, "unsupported"),
    ] {
        check(typed(text, data_type), expected);
    }
}

#[test]
fn numbers_are_exact_or_refused() {
    let (int, num) = (|n: i32| Expr::literal(n), |text| typed(text, NUMERIC));
    check(int(-7) / int(2), "-3");
    check(int(-7) % int(2), "-1");
    check(int(1) / int(0), "error");
    check(-int(i32::MIN), "error");
    check(int(i32::MAX).cast(Int64) + int(1), "2147483648");
    check(num("1.10") * num("2.0"), "2.200");
    check(num("1") / num("3"), "0.33333333333333333333");
    check(num("-20") / num("3"), "-6.6666666666666667");
    check(num("100000") / num("0.07"), "1428571.428571428571");
    check(num("5.5") % int(2), "1.5");
    check(num("0.1234567890123456") * num("0.1234567890123456"), "unsupported");
    check(num("2.5").cast(Int32), "3");
    check(Expr::literal(2.5).cast(Int32), "2");
    check(Expr::literal(0.1 + 0.2).cast(NUMERIC), "0.3");
    check(Expr::literal(1e308) * Expr::literal(10.0), "error");
}

#[test]
fn dates_follow_the_calendar() {
    let (date, span) = (|text| typed(text, Date), |text| typed(text, Interval));
    check(date("2024-01-31") + span("1 month"), "2024-02-29 00:00:00");
    check(date("2024-03-01") - Expr::literal(1), "2024-02-29");
    check(date("2024-03-01") - date("2023-03-01"), "366");
    check(typed("2024-03-02 06:00", Timestamp) - date("2024-03-01"), "1 day 06:00:00");
    check(typed("23:00", Time) + span("2 hours"), "01:00:00");
    check(span("1 month 1 day") / Expr::literal(2), "15 days 12:00:00");
    check(-span("1 day"), "-1 days");
}

#[test]
fn logic_has_three_values() {
    let (null, int) = (Expr::null(Boolean), |n: i32| Expr::literal(n));
    let failing = (int(1) / int(0)).equals(int(1));
    check(Expr::all([null.clone(), Expr::literal(false)]), "false");
    check(Expr::any([null.clone(), Expr::literal(false)]), "NULL");
    check(Expr::all([failing.clone(), Expr::literal(false)]), "false");
    check(Expr::all([null.clone(), failing.clone()]), "error");
    check(!int(1).in_list(vec![int(2), Expr::null(Int32)]), "NULL");
    check(null.clone().compare(CompareOp::NotDistinct, null.clone()), "true");
    check(Expr::case(vec![(null, failing.clone())], Expr::literal(true)), "true");
    check(Expr::literal(true).or_if_null(failing), "true");
    check(
        typed("a", DataType::collated("nocase", false)).equals(Expr::literal("A")),
        "unsupported",
    );
}

#[test]
fn like_backtracks_without_blowing_up() {
    let like = |text: &str, pattern: &str, case| {
        let options = LikeOptions { case, ..LikeOptions::default() };
        Expr::new(ExprKind::Like(options, Expr::literal(text), Expr::literal(pattern)), Boolean)
    };
    check(like("abcabd", "%ab_", LetterCase::Exact), "true");
    check(like("", "%%", LetterCase::Exact), "true");
    check(like("é", "_", LetterCase::Exact), "true");
    check(like("ab", "a\\%", LetterCase::Exact), "false");
    check(like("ab", "a\\", LetterCase::Exact), "error");
    check(like("AB", "a%", LetterCase::IgnoreAscii), "true");
    check(like(&"a".repeat(300), &("%a".repeat(100) + "b"), LetterCase::Exact), "false");
}
