//! Exact sums of decimals and of intervals, also over a window.

use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};

use bigdecimal::BigDecimal;
use eggplan::ir::{Interval, Value};
use rusqlite::Result;
use rusqlite::functions::{Aggregate, Context, WindowAggregate};
use rusqlite::types::{Value as Stored, ValueRef};

use super::{Evaluated, decimal, failed, raised, stored};

pub(super) trait Total: Default + RefUnwindSafe + UnwindSafe {
    /// Adds the term, or takes it away again if `sign` is -1.
    fn add(&mut self, term: ValueRef<'_>, sign: i32) -> Evaluated<()>;

    fn stored(&self) -> Evaluated<Stored>;
}

impl Total for BigDecimal {
    fn add(&mut self, term: ValueRef<'_>, sign: i32) -> Evaluated<()> {
        let operands = [std::mem::take(self), decimal::read(term)?];
        *self = decimal::apply(if sign < 0 { "-" } else { "+" }, &operands)?;
        Ok(())
    }

    fn stored(&self) -> Evaluated<Stored> {
        Ok(Stored::Text(self.to_plain_string()))
    }
}

impl Total for Interval {
    fn add(&mut self, term: ValueRef<'_>, sign: i32) -> Evaluated<()> {
        let term = stored::interval(&stored::text(term)?)?;
        let sum = || {
            Some(Self {
                months: self.months.checked_add(term.months.checked_mul(sign)?)?,
                days: self.days.checked_add(term.days.checked_mul(sign)?)?,
                microseconds: self
                    .microseconds
                    .checked_add(term.microseconds.checked_mul(sign.into())?)?,
            })
        };
        *self = sum().ok_or_else(|| failed("interval out of range"))?;
        Ok(())
    }

    fn stored(&self) -> Evaluated<Stored> {
        stored::write(&Value::Interval(*self))
    }
}

/// The aggregate. Its state is the total and the number of terms, since a sum of none is NULL.
pub(super) struct Sum<T>(PhantomData<T>);

impl<T: Total> Sum<T> {
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }

    fn add(call: &Context<'_>, (total, count): &mut (T, i64), sign: i32) -> Result<()> {
        if call.get_raw(0) != ValueRef::Null {
            total.add(call.get_raw(0), sign).map_err(raised)?;
            *count += i64::from(sign);
        }
        Ok(())
    }
}

impl<T: Total> Aggregate<(T, i64), Stored> for Sum<T> {
    fn init(&self, _: &mut Context<'_>) -> Result<(T, i64)> {
        Ok((T::default(), 0))
    }

    fn step(&self, call: &mut Context<'_>, state: &mut (T, i64)) -> Result<()> {
        Self::add(call, state, 1)
    }

    fn finalize(&self, _: &mut Context<'_>, mut state: Option<(T, i64)>) -> Result<Stored> {
        self.value(state.as_mut())
    }
}

impl<T: Total> WindowAggregate<(T, i64), Stored> for Sum<T> {
    fn value(&self, state: Option<&mut (T, i64)>) -> Result<Stored> {
        match state {
            Some((total, 1..)) => total.stored().map_err(raised),
            _ => Ok(Stored::Null),
        }
    }

    fn inverse(&self, call: &mut Context<'_>, state: &mut (T, i64)) -> Result<()> {
        Self::add(call, state, -1)
    }
}
