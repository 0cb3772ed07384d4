use eggplan::ir::{DataType, MemoryCatalog, Partition, PartitionBound, PhysicalOp, Table};
use eggplan::{Optimizer, Plan};

use super::{checked, operators, shop_with};

const RANGES: &str = "
    CREATE TABLE events (day int, kind int) PARTITION BY RANGE (day);
    CREATE TABLE late PARTITION OF events FOR VALUES FROM (4) TO (MAXVALUE);
    CREATE TABLE early PARTITION OF events FOR VALUES FROM (MINVALUE) TO (2);
    CREATE TABLE middle PARTITION OF events FOR VALUES FROM (2) TO (4);";
const LISTS: &str = "
    CREATE TABLE events (day int, kind int) PARTITION BY LIST (day);
    CREATE TABLE odd PARTITION OF events FOR VALUES IN (1, 3);
    CREATE TABLE even PARTITION OF events FOR VALUES IN (2, 4, NULL);
    CREATE TABLE other PARTITION OF events DEFAULT;";

/// The plan, and the partitions that it reads, in order.
fn read(ddl: &str, sql: &str) -> (Plan, String) {
    let plan = checked(&shop_with(ddl, |_| {}).build().unwrap(), sql);
    let names = plan.physical().root.walk().find_map(|node| {
        let (scan, partitions) = match &node.op {
            PhysicalOp::TableScan(read) => (&read.scan, read.partitions.as_ref()?),
            PhysicalOp::IndexScan(read) => (&read.scan, read.partitions.as_ref()?),
            _ => return None,
        };
        let all = &scan.table.partitioning.as_ref()?.partitions;
        Some(Vec::from_iter(partitions.iter().map(|&at| all[at].name.as_str())).join(" "))
    });
    (plan, names.unwrap_or_default())
}

#[test]
fn partitions_that_cannot_match_are_not_read() {
    for (ddl, condition, expected) in [
        (RANGES, "day = 2", "middle"),
        (RANGES, "day < 2", "early"),
        (RANGES, "day <= 2", "early middle"),
        (RANGES, "day IN (0, 7)", "late early"),
        (RANGES, "day = 2 OR kind = 1", "late early middle"),
        (RANGES, "day IS NULL", ""),
        (LISTS, "day = 3", "odd"),
        (LISTS, "day IS NULL", "even"),
        (LISTS, "day > 3", "even other"),
        (LISTS, "day = 9", "other"),
    ] {
        assert_eq!(
            read(ddl, &format!("SELECT * FROM events WHERE {condition}")).1,
            expected,
            "{condition}"
        );
    }
}

#[test]
fn the_greatest_key_is_sought_in_the_last_partition_first() {
    for index in ["", "CREATE INDEX events_day ON events (day);"] {
        let (plan, partitions) = read(&format!("{RANGES} {index}"), "SELECT max(day) FROM events");
        assert_eq!(plan.rules(), ["min-max-to-limit"], "{plan}");
        assert_eq!(operators(&plan)[..2], ["StreamAggregate", "Limit"]);
        assert_eq!(partitions, "late middle early");
    }
}

#[test]
fn partitions_whose_values_mingle_give_no_order() {
    let ddl = format!("{LISTS} CREATE INDEX events_day ON events (day);");
    let (plan, _) = read(&ddl, "SELECT day FROM events WHERE day IN (1, 2, 3) ORDER BY day");
    assert!(operators(&plan).contains(&"Sort"));
}

#[test]
fn a_built_table_is_partitioned_by_a_named_column() {
    let partitions = [
        Partition::new("early", PartitionBound::Range(None, Some(2.into()))),
        Partition::new("late", PartitionBound::Range(Some(2.into()), None)),
    ];
    let events = || {
        Table::builder("events").column("kind", DataType::Int32).not_null("day", DataType::Int32)
    };
    assert!(events().partitioned_by("week", partitions.clone()).build().is_err());
    let mut catalog = MemoryCatalog::new();
    catalog.add_table(events().partitioned_by("day", partitions).build().unwrap());
    let optimizer = Optimizer::builder(catalog).build().unwrap();
    let plan = checked(&optimizer, "SELECT * FROM events WHERE day = 3");
    let last = plan.physical().root.walk().last().unwrap();
    assert!(matches!(&last.op, PhysicalOp::TableScan(read) if read.partitions == Some(vec![1])));
}
