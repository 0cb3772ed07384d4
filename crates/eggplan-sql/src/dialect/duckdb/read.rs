//! Reads SQL as DuckDB does, where that differs from PostgreSQL.

use eggplan_ir::{ArithmeticOp, DataType, Expr, LetterCase, LikeOptions};

use super::DuckDb;
use crate::binder::Context;
use crate::dialect::{Reader, Syntax, postgres};
use crate::error::Result;

impl Reader for DuckDb {
    fn syntax(&self) -> &'static Syntax {
        &Syntax { ignores_case: true, ..postgres::read::SYNTAX }
    }

    fn like_options(&self) -> LikeOptions {
        LikeOptions::new(None, LetterCase::Exact)
    }

    fn arithmetic(&self, cx: &Context, a: Expr, op: ArithmeticOp, b: Expr) -> Result<Expr> {
        let is_fraction = op == ArithmeticOp::Divide && a.data_type().is_number();
        cx.postgres_arithmetic(if is_fraction { a.convert(&DataType::Float64)? } else { a }, op, b)
    }
}
