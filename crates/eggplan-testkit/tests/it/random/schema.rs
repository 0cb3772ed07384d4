//! Random tables, constraints and layouts.

use eggplan::ir::{
    ColumnId, Direction, Distribution, MemoryStatistics, Partition, PartitionBound, Partitioning,
    SortKey, Table, Value,
};

use super::Dice;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Int,
    Text,
    Real,
    Date,
}

/// Every table has these columns, so that any two can be joined in many ways.
pub(super) const COLUMNS: [(&str, Type); 7] = [
    ("id", Type::Int),
    ("a", Type::Int),
    ("b", Type::Int),
    ("c", Type::Int),
    ("s", Type::Text),
    ("r", Type::Real),
    ("d", Type::Date),
];

pub(super) const TABLES: usize = 4;

/// DDL that SQLite and PostgreSQL read alike.
pub(super) fn tables(dice: &Dice) -> String {
    let mut keys: Vec<&str> = Vec::new();
    let mut ddl = String::new();
    for table in 0..TABLES {
        let key = dice.pick(&["id", "id", "id", "id, a", ""]);
        let real = dice.pick(&["DOUBLE PRECISION", "NUMERIC(4, 1)"]);
        let primary = dice.chance(70);
        let mut parts: Vec<_> = (COLUMNS.iter())
            .map(|(name, kind)| {
                let required = (primary && key.split(", ").any(|k| k == *name)) || dice.chance(25);
                let spelled = ["INT", "TEXT", real, "DATE"][*kind as usize];
                format!("{name} {spelled}{}", if required { " NOT NULL" } else { "" })
            })
            .collect();
        if !key.is_empty() {
            parts.push(format!("{} ({key})", if primary { "PRIMARY KEY" } else { "UNIQUE" }));
        }
        keys.push(key);
        if dice.chance(25) {
            parts.push(format!("UNIQUE ({})", dice.pick(&["b", "b, c", "s", "a, s"])));
        }
        for (single, double) in [("a", "a, c"), ("b", "b, c")] {
            let parent = dice.below(keys.len());
            let (key, wanted) = (keys[parent], dice.chance(50));
            if wanted && !key.is_empty() {
                let own = if key == "id" { single } else { double };
                parts.push(format!("FOREIGN KEY ({own}) REFERENCES t{parent} ({key})"));
            }
        }
        if dice.chance(30) {
            let checks = ["c >= 0", "b < 3", "c IN (0, 1, 2)", "b <= c", "s <> 'b' OR c > 0"];
            parts.push(format!("CHECK ({})", dice.pick(&checks)));
        }
        ddl += &format!("CREATE TABLE t{table} ({});\n", parts.join(", "));
    }
    ddl
}

/// What changes no result: the order of storage, partitions, remote sources and shards.
pub(super) fn lay_out(table: &mut Table, dice: &Dice) {
    let column = || ColumnId::new(dice.below(3));
    table.distribution = match dice.below(7) {
        0 | 4 => Distribution::Single,
        1 => Distribution::Broadcast,
        2 => Distribution::Scattered,
        3 => Distribution::Hashed(vec![ColumnId::new(1), ColumnId::new(2)]),
        _ => Distribution::Hashed(vec![column()]),
    };
    if table.distribution == Distribution::Single && dice.chance(60) {
        table.source = Some("far".into());
    }
    if dice.chance(25) {
        let direction = Direction { descending: dice.chance(30), nulls_first: dice.chance(30) };
        table.order = vec![SortKey { column: column(), direction }, SortKey::asc(ColumnId::new(3))];
    } else if dice.chance(30) {
        let range = |from: Option<i32>, to: Option<i32>| {
            PartitionBound::Range(from.map(Value::from), to.map(Value::from))
        };
        let mut bounds = match dice.chance(60) {
            true => vec![range(Some(2), None), range(None, Some(0)), range(Some(0), Some(2))],
            false => [[0.into(), 2.into()], [1.into(), Value::Null]]
                .map(|values| PartitionBound::List(values.into()))
                .into(),
        };
        bounds.extend(dice.chance(50).then_some(PartitionBound::Default));
        let partitions =
            bounds.into_iter().zip(0..).map(|(b, n)| Partition::new(format!("p{n}"), b));
        table.partitioning = Some(Partitioning::new(column().index(), partitions.collect()));
    }
}

/// Figures that have nothing to do with the data, so that every kind of plan wins somewhere.
pub(super) fn add_statistics(statistics: &mut MemoryStatistics, table: &Table, dice: &Dice) {
    let digits = dice.below(8);
    statistics.set_rows(table.name.clone(), 10_f64.powi(digits as i32));
    for column in table.columns.iter().filter(|_| dice.chance(70)) {
        let distinct = 10_f64.powi(dice.below(digits + 1) as i32);
        statistics.column_mut(table.name.clone(), column.name.clone()).distinct = Some(distinct);
    }
}
