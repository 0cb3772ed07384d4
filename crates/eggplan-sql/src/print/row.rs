//! Comparisons of rows, which the plan has value by value.
//!
//! ```sql
//! a > $1 OR (a = $1 AND b > $2)              -- is written (a, b) > ($1, $2)
//! (a = 1 AND b = 2) OR (a = 3 AND b = 4)     -- is written (a, b) IN ((1, 2), (3, 4))
//! ```
//!
//! The two agree on NULLs too. An engine makes one range of an index from the first as a row, and
//! reads the whole index for the `OR`.

use eggplan_ir::{CompareOp, Expr, ExprKind};
use itertools::Itertools;

use super::sql::{Precedence, Sql};
use super::{Printer, Result};

/// PostgreSQL nests the rows of a list, and runs out of stack on a few thousand.
const MAX_LISTED: usize = 500;

impl Printer {
    /// The `OR` of `items` as a test of a row, if it is one and the engine has that.
    pub(super) fn row_test(&mut self, items: &[Expr]) -> Result<Option<Sql>> {
        let is_delicate = |item: &Expr| item.is_volatile() || item.can_fail();
        if !self.can.row_comparison || items.iter().any(is_delicate) {
            return Ok(None);
        }
        if let Some((op, steps)) = order(items) {
            let rows = self.rows(steps)?;
            return Ok(rows.map(|[a, b]| a.infix(op.symbol(), &b, Precedence::Comparison)));
        }
        // SQLite takes only a subquery there, for which it may not use an index.
        let is_list =
            |item: &Expr| item.conjuncts().len() > 1 && item.conjuncts().iter().all(is_equality);
        if !self.can.postgres_library || items.len() > MAX_LISTED || !items.iter().all(is_list) {
            return Ok(None);
        }
        let rows = items.iter().map(|item| self.rows(item.conjuncts()));
        let Some(rows) = rows.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
        let (values, listed): (Vec<_>, Vec<_>) = rows.into_iter().map(|[a, b]| (a, b)).unzip();
        let is_one_row = values.iter().map(|row| &row.text).all_equal();
        let row = values.first().filter(|_| is_one_row);
        Ok(row.map(|row| row.infix("IN", &Sql::call("", &listed), Precedence::Comparison)))
    }

    /// The left operands of the comparisons as a row, and the right ones, unless the engine needs a
    /// translation of one.
    fn rows<'e>(&mut self, tests: impl IntoIterator<Item = &'e Expr>) -> Result<Option<[Sql; 2]>> {
        let mut rows = [Vec::new(), Vec::new()];
        for test in tests {
            let ExprKind::Compare(op, a, b) = test.kind() else { return Ok(None) };
            let is_column = [a, b].map(|value| value.as_column().is_some());
            let [a, b] = self.pair(a, b)?;
            if !((is_column[0] || a.is_cheap()) && (is_column[1] || b.is_cheap()))
                || self.expr(test)?.text != a.infix(op.symbol(), &b, Precedence::Comparison).text
            {
                return Ok(None);
            }
            rows[0].push(a);
            rows[1].push(b);
        }
        Ok(Some(rows.map(|row| Sql::call("", &row))))
    }
}

fn is_equality(test: &Expr) -> bool {
    matches!(test.kind(), ExprKind::Compare(CompareOp::Eq, a, b) if a.size() == 1 && b.columns().is_empty())
}

/// The operator between the two rows, and the comparison of each pair of their values.
fn order(mut items: &[Expr]) -> Option<(CompareOp, Vec<&Expr>)> {
    let mut steps = Vec::new();
    loop {
        let (strict, tied) = either_way(items, |it| matches!(it.kind(), ExprKind::Compare(..)))?;
        let ExprKind::Compare(op @ (CompareOp::Lt | CompareOp::Gt), a, b) = strict.kind() else {
            return None;
        };
        let ties = |test: &Expr| match test.kind() {
            ExprKind::Compare(CompareOp::Eq, x, y) => (x, y) == (a, b) || (x, y) == (b, a),
            _ => false,
        };
        let (_, rest) = either_way(tied.conjuncts(), ties)?;
        steps.push((*op, strict));
        match rest.kind() {
            ExprKind::Or(next) => items = next,
            ExprKind::Compare(last, ..) => {
                let way = match last {
                    CompareOp::Lt | CompareOp::LtEq => CompareOp::Lt,
                    CompareOp::Gt | CompareOp::GtEq => CompareOp::Gt,
                    _ => return None,
                };
                let tests = steps.iter().map(|(op, test)| (*op == way).then_some(*test));
                return Some((*last, tests.chain([Some(rest)]).collect::<Option<_>>()?));
            }
            _ => return None,
        }
    }
}

/// Of two operands, the one that `is_first`, and the other.
fn either_way(items: &[Expr], is_first: impl Fn(&Expr) -> bool) -> Option<(&Expr, &Expr)> {
    let [a, b] = items else { return None };
    [(a, b), (b, a)].into_iter().find(|(first, _)| is_first(first))
}
