//! Logs whose writes turn the advice around.

use eggplan::sql::Dialect;
use eggplan_advise::{Advice, Advisor, Kind, QueryLog};

use crate::optimizer_for;

const LOOKUP: &str = "SELECT * FROM sales WHERE price = 7";
const TOTALS: &str = "SELECT store, sum(price), count(*) FROM sales GROUP BY store";
const INSERT: &str = "INSERT INTO sales VALUES (1, 2, 3, 4, 'a')";

fn advise(target: Dialect, statements: &[(&str, u64)]) -> Advice {
    let mut log = QueryLog::new();
    statements.iter().for_each(|(sql, calls)| log.add(sql, *calls));
    let advice = Advisor::new(&optimizer_for(target, "")).targeting(target).advise(&log).unwrap();
    assert!(advice.skipped.is_empty() && advice.cost_after <= advice.cost_before, "{advice}");
    advice
}

fn count(advice: &Advice, kind: Kind) -> usize {
    advice.proposals.iter().filter(|proposal| proposal.kind == kind).count()
}

fn ddl(advice: &Advice) -> Vec<&str> {
    advice.proposals.iter().map(|proposal| &*proposal.ddl).collect()
}

#[test]
fn a_max_gets_an_index_and_no_view() {
    let cheap = ["SELECT 1", "SELECT 1, 2", "SELECT 1, 2, 3"].map(|sql| (sql, 1));
    for target in [Dialect::Postgres, Dialect::Sqlite, Dialect::DuckDb] {
        for (calls, others) in [(1, &[][..]), (1_000_000, &cheap)] {
            let log = [&[("SELECT max(price) FROM sales", calls)], others].concat();
            assert_eq!(ddl(&advise(target, &log)), ["CREATE INDEX sales_price ON sales (price)"]);
        }
    }
}

#[test]
fn a_view_stands_in_for_an_index_that_does_not_fit() {
    let log = crate::log("SELECT max(price) FROM sales");
    let advice = Advisor::new(&crate::optimizer("")).budget(10_000).advise(&log).unwrap();
    assert_eq!((count(&advice, Kind::View), advice.proposals.len()), (1, 1));
    assert!(advice.to_string().contains("a refresh computes it whole"), "{advice}");
}

#[test]
fn an_index_must_save_more_than_the_writes_that_touch_it_pay() {
    for (write, calls, indexes) in [
        (INSERT, 1_000, 1),
        (INSERT, 10_000_000, 0),
        ("INSERT INTO sales SELECT id + 1, store, day, price, note FROM sales", 1, 0),
        ("DELETE FROM sales WHERE id = 3", 10_000_000, 0),
        ("UPDATE sales SET price = 1 WHERE id = 3", 10_000_000, 0),
        ("UPDATE sales SET note = 'a' WHERE id = 3", 10_000_000, 1),
        ("INSERT INTO stores VALUES (1, 'a')", 10_000_000, 1),
    ] {
        let advice = advise(Dialect::Postgres, &[(LOOKUP, 10), (write, calls)]);
        assert_eq!(count(&advice, Kind::Index), indexes, "{write}\n{advice}");
    }
}

#[test]
fn a_write_gains_from_an_index_that_finds_its_rows() {
    for (write, pays) in [
        ("UPDATE sales SET day = 1 WHERE price = 7", false),
        ("DELETE FROM sales WHERE price = 7", true),
    ] {
        let advice = advise(Dialect::Postgres, &[(write, 100)]);
        assert_eq!(ddl(&advice), ["CREATE INDEX sales_price ON sales (price)"]);
        assert_eq!(advice.proposals[0].upkeep.cost > 0.0, pays);
    }
}

#[test]
fn postgres_pays_a_whole_refresh_for_a_write() {
    for (write, calls, refreshes) in [
        (INSERT, 10, Some(10.0)),
        (INSERT, 60, None),
        (INSERT, 1_000, None),
        ("UPDATE sales SET price = 1 WHERE id = 3", 1_000, None),
        ("UPDATE sales SET note = 'a' WHERE id = 3", 1_000, Some(0.0)),
    ] {
        let advice = advise(Dialect::Postgres, &[(TOTALS, 100), (write, calls)]);
        let refresh = advice.proposals.iter().find_map(|proposal| proposal.upkeep.refresh);
        assert_eq!(refresh.map(|it| it.count), refreshes, "{write}\n{advice}");
        assert!(refresh.is_none_or(|it| !it.is_incremental && it.cost > 1e6));
    }
}

#[test]
fn sqlite_pays_for_triggers_and_for_applying_the_changes() {
    for write in [INSERT, "UPDATE sales SET price = 1 WHERE id = 3"] {
        let advice = advise(Dialect::Sqlite, &[(TOTALS, 100), (write, 1_000)]);
        let upkeep = &advice.proposals[0].upkeep;
        let refresh = upkeep.refresh.unwrap();
        assert!(
            refresh.is_incremental && refresh.triggers > 0.0 && refresh.cost < 1e4,
            "{refresh:?}"
        );
        assert_eq!(advice.queries[upkeep.writes[0]].sql, write);
        assert!(advice.to_string().contains("with 100 refreshes. It slows:"), "{advice}");
        assert_eq!(advice.to_json()["proposals"][0]["upkeep"]["cost"], upkeep.cost);
        let flooded = advise(Dialect::Sqlite, &[(TOTALS, 1), (write, 100_000_000)]);
        assert_eq!(count(&flooded, Kind::View), 0, "{flooded}");
    }
}

#[test]
fn only_a_delete_makes_a_view_of_extremes_read_its_table() {
    let extremes =
        ("SELECT store, day, max(price), count(note) FROM sales GROUP BY store, day", 100);
    let refresh = |deletes| {
        let mut log = QueryLog::new();
        for (sql, calls) in [extremes, (INSERT, 1_000), ("DELETE FROM sales WHERE id = 3", deletes)]
        {
            log.add(sql, calls);
        }
        let optimizer = optimizer_for(Dialect::Sqlite, "");
        let advisor = Advisor::new(&optimizer).targeting(Dialect::Sqlite).budget(10_000_000);
        advisor.advise(&log).unwrap().proposals.iter().find_map(|it| it.upkeep.refresh)
    };
    assert!(refresh(1).is_some_and(|it| it.count == 100.0 && it.cost < 1e6));
    assert!(refresh(1_000).is_none_or(|it| it.cost > 1e6));
}

#[test]
fn a_write_pays_although_hundreds_of_shapes_cost_more() {
    let lookups = Vec::from_iter((0..201).map(|n| format!("SELECT id AS c{n} FROM stores")));
    let mut log = Vec::from_iter(lookups.iter().map(|sql| (&**sql, 100)));
    log.extend([(LOOKUP, 10), (INSERT, 1)]);
    assert_eq!(advise(Dialect::Postgres, &log).proposals[0].upkeep.writes, [202]);
}
