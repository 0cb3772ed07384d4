//! The values worth putting in a column: few, so that rows tie and join, and near the constants
//! that the column is compared with, so that filters and bounds are met from both sides.

use std::collections::{BTreeMap, BTreeSet};

use eggplan::ir::{
    ColumnId, DataType, Expr, ExprKind, Interval, PartitionBound, Query, Table, TableName, Value,
};

type Place = (TableName, usize);

#[derive(Clone, Debug, Default)]
pub(super) struct Constants {
    /// Those that meet a stored column in some comparison.
    by_column: BTreeMap<Place, BTreeSet<Value>>,
    /// All, for columns that meet them by way of a join or a projection.
    all: BTreeSet<Value>,
}

impl Constants {
    pub(super) fn add_query(&mut self, query: &Query) {
        let place =
            |id| query.columns.get(id).origin.map(|at| (at.table.name.clone(), at.position));
        query.root.walk().for_each(|rel| rel.op().for_each_expr(|expr| self.add(expr, &place)));
    }

    pub(super) fn add_table(&mut self, table: &Table) {
        let predicates = table.indexes.iter().filter_map(|index| index.predicate.as_ref());
        for expr in table.checks.iter().chain(predicates) {
            self.add(expr, &|id| Some((table.name.clone(), id.index())));
        }
        let Some(by) = &table.partitioning else { return };
        let values = self.by_column.entry((table.name.clone(), by.column)).or_default();
        for partition in &by.partitions {
            match &partition.bound {
                PartitionBound::Range(from, to) => values.extend(from.iter().chain(to).cloned()),
                PartitionBound::List(items) => values.extend(items.iter().cloned()),
                _ => {}
            }
        }
    }

    fn add(&mut self, expr: &Expr, place: &dyn Fn(ColumnId) -> Option<Place>) {
        expr.contains(&mut |part| {
            if matches!(
                part.kind(),
                ExprKind::Compare(..) | ExprKind::InList(..) | ExprKind::Like(..)
            ) {
                let mut values: Vec<_> =
                    part.children().filter_map(|c| c.evaluate(&|_| None).ok()).collect();
                if let (ExprKind::Like(..), Some(Value::Text(pattern))) =
                    (part.kind(), values.last())
                {
                    values.push(pattern.replace('%', "").replace('_', "a").into());
                }
                for place in part.columns().iter().filter_map(place) {
                    self.by_column.entry(place).or_default().extend(values.iter().cloned());
                }
                self.all.extend(values);
            }
            false
        });
    }

    /// A value for a column, which is one of `variety` plain ones unless it is near a constant.
    pub(super) fn pick(
        &self,
        table: &Table,
        position: usize,
        variety: i32,
        random: &mut fastrand::Rng,
    ) -> Value {
        let data_type = &table.columns[position].data_type;
        let own = self.by_column.get(&(table.name.clone(), position));
        let constants = match random.u8(..10) {
            0..6 => own,
            6 => Some(&self.all),
            _ => None,
        };
        let constant = constants.and_then(|constants| random.choice(constants));
        let constant = constant.filter(|value| value.data_type().is_text() == data_type.is_text());
        let near = constant.and_then(|value| nudged(&value.cast(data_type).ok()?, random));
        let near = near.and_then(|value| value.cast(data_type).ok());
        near.unwrap_or_else(|| plain(data_type, random.i32(0..variety)))
    }
}

/// The value, or one just beside it.
fn nudged(value: &Value, random: &mut fastrand::Rng) -> Option<Value> {
    let step = random.choice([-1, 0, 0, 0, 1])?;
    let step = match value {
        _ if step == 0 => return Some(value.clone()).filter(|value| !value.is_null()),
        Value::Text(text) => return Some(format!("{text}a").into()),
        Value::Timestamp(_) | Value::Time(_) | Value::Interval(_) => hours(step).into(),
        _ => Value::from(step),
    };
    (Expr::literal(value.clone()) + Expr::literal(step)).evaluate(&|_| None).ok()
}

/// The `nth` plain value of a type. Numbers of different types share some.
fn plain(data_type: &DataType, nth: i32) -> Value {
    let number = if nth % 4 == 3 { -nth / 3 } else { nth - nth / 4 };
    let text = match data_type {
        DataType::Boolean => (nth % 2).to_string(),
        DataType::Int16 | DataType::Int32 | DataType::Int64 => return number.into(),
        _ if data_type.is_number() => (f64::from(number) / 2.0).to_string(),
        DataType::Date | DataType::Timestamp => {
            format!(
                "{}-{:02}-{:02} {}:00",
                2020 + nth / 6,
                1 + nth / 2 % 3,
                1 + nth % 2 * 27,
                nth % 3
            )
        }
        DataType::Time => format!("{}:{:02}", nth % 24, nth / 24 % 60),
        DataType::Interval => return hours(nth * 12).into(),
        DataType::Other(_) | DataType::Unknown => return number.into(),
        _ => ["a", "b", "ab", "", "B"].get(nth as usize).map_or(format!("c{nth}"), |&s| s.into()),
    };
    // A narrow decimal may not hold the number.
    Value::parse(&text, data_type).unwrap_or(Value::Decimal(0.into()))
}

fn hours(count: i32) -> Interval {
    Interval { microseconds: i64::from(count) * 3_600_000_000, ..Interval::default() }
}
