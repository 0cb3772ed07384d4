//! Hashes that are stored, and so must be the same on every machine and in every release.

use chrono::{Datelike, NaiveTime, Timelike};

use crate::Value;

/// The hash of `a` followed by `b`. It ends with the finalizer of SplitMix64.
#[doc(hidden)]
pub fn mix_hashes(a: u64, b: u64) -> u64 {
    let mut x = (a.rotate_left(23).wrapping_mul(5) ^ b).wrapping_add(0x9e37_79b9_7f4a_7c15);
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

pub(super) fn hash_bytes(bytes: &[u8]) -> u64 {
    bytes.chunks(8).fold(mix_hashes(1, bytes.len() as u64), |hash, chunk| {
        let mut word = [0; 8];
        word[..chunk.len()].copy_from_slice(chunk);
        mix_hashes(hash, u64::from_le_bytes(word))
    })
}

/// Equal numbers have one hash, whatever their types.
#[doc(hidden)]
pub fn hash_value(value: &Value) -> u64 {
    let moment = |days: i32, time: NaiveTime| {
        let seconds = i64::from(days) * 86_400 + i64::from(time.num_seconds_from_midnight());
        mix_hashes(mix_hashes(2, seconds as u64), time.nanosecond().into())
    };
    match value {
        Value::Null => 0,
        Value::Boolean(value) => mix_hashes(3, (*value).into()),
        Value::Integer(number) => mix_hashes(3, *number as u64),
        Value::Decimal(_) | Value::Float(_) => match value.as_f64().unwrap_or_default() {
            whole if whole.fract() == 0.0 => mix_hashes(3, whole as i64 as u64),
            number => mix_hashes(4, number.to_bits()),
        },
        Value::Text(text) => hash_bytes(text.as_bytes()),
        Value::Bytes(bytes) => hash_bytes(bytes),
        Value::Date(date) => moment(date.num_days_from_ce(), NaiveTime::MIN),
        Value::Time(time) => moment(0, *time),
        Value::Timestamp(at) => moment(at.num_days_from_ce(), at.time()),
        Value::Interval(span) => mix_hashes(5, span.nominal_microseconds() as u64),
    }
}
