use eggplan::ir::{Catalog, DataType, MemoryCatalog, PartitionBound, Table, Value};
use eggplan::sql::load_schema;
use eggplan_benches::server::Server;
use eggplan_postgres::{Database, Error, Settings};

use crate::check;

const SCHEMA: &str = r#"
    CREATE SCHEMA shop;
    CREATE DOMAIN amount AS numeric(8, 2);
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE FUNCTION shop.twice(n int) RETURNS int IMMUTABLE STRICT LANGUAGE sql AS 'SELECT 2 * n';
    CREATE TABLE shop.stores (id int PRIMARY KEY, code char(4) UNIQUE);
    CREATE TABLE sales (gone int, id bigserial PRIMARY KEY, store int NOT NULL REFERENCES shop.stores,
        other int, price amount CHECK (price >= 0), "Mood" mood, note varchar(9), tags text[], at timestamptz);
    ALTER TABLE sales DROP gone;
    INSERT INTO shop.stores VALUES (1, 'a'), (2, 'b');
    INSERT INTO sales (store, other, price, "Mood", note, tags, at)
        SELECT 1 + n % 2, 9, n, 'glad', nullif('n' || n % 4, 'n0'), '{x}', '2024-01-01' FROM generate_series(1, 2000) n;
    ALTER TABLE sales ADD FOREIGN KEY (other) REFERENCES shop.stores NOT VALID, ADD CHECK (price > 5) NOT VALID;
    CREATE INDEX by_price ON sales (price DESC NULLS LAST, lower(note)) INCLUDE (store) WHERE note <> 'n1';
    CREATE INDEX by_tag ON sales USING gin (tags);
    CREATE INDEX by_first_tag ON sales ((tags[1]));
    CREATE TABLE events (day date PRIMARY KEY) PARTITION BY RANGE (day);
    CREATE TABLE old PARTITION OF events FOR VALUES FROM (MINVALUE) TO ('2024-01-01');
    CREATE TABLE rest PARTITION OF events DEFAULT;
    CREATE TABLE notes (day date NOT NULL REFERENCES events);
    INSERT INTO events VALUES ('2020-01-01'), ('2025-01-01');
    INSERT INTO notes VALUES ('2025-01-01');
    CREATE TABLE animals (id int PRIMARY KEY);
    CREATE TABLE dogs () INHERITS (animals);
    INSERT INTO animals VALUES (1);
    INSERT INTO dogs VALUES (1);
    CREATE VIEW numbers AS SELECT n FROM xmltable('a' PASSING '<a>1</a>' COLUMNS n int PATH '.');
    ANALYZE"#;

fn start() -> Option<(Server, Database)> {
    let server = Server::start()?;
    server.execute(SCHEMA);
    // The build fails, and leaves an index that is not valid.
    server
        .client()
        .batch_execute("CREATE UNIQUE INDEX CONCURRENTLY broken ON sales (store)")
        .unwrap_err();
    let database = Database::new(server.client(), Settings::new()).unwrap();
    Some((server, database))
}

fn assert_facts(catalog: &MemoryCatalog) {
    let table = |name: &str| Table::clone(&catalog.table(&name.into()).unwrap());
    catalog.tables().iter().for_each(|table| table.validate().unwrap());
    let sales = table("sales");
    let mut indexes: Vec<_> = sales.indexes.iter().map(|index| index.name.as_str()).collect();
    indexes.sort();
    assert_eq!(indexes, ["by_first_tag", "by_price", "by_tag", "sales_pkey"]);
    assert!(sales.indexes.iter().all(|index| (index.kind == "gin") == (index.name == "by_tag")));
    let by_price = sales.indexes.iter().find(|index| index.name == "by_price").unwrap();
    assert!(by_price.keys[0].direction.descending && !by_price.keys[0].direction.nulls_first);
    assert_eq!(
        (format!("{:?}", by_price.keys[1].expr), &by_price.included),
        ("lower(#5)".into(), &vec![1])
    );
    assert_eq!((sales.keys.len(), sales.checks.len(), by_price.predicate.is_some()), (1, 1, true));
    let [key] = &sales.foreign_keys[..] else { panic!("{:?}", sales.foreign_keys) };
    assert_eq!((&key.columns, key.parent.to_string()), (&vec![1], "shop.stores".into()));
    let bounds: Vec<_> = table("events")
        .partitioning
        .unwrap()
        .partitions
        .into_iter()
        .map(|each| each.bound)
        .collect();
    let new_year = Value::parse("2024-01-01", &DataType::Date).unwrap();
    assert_eq!(bounds, [PartitionBound::Range(None, Some(new_year)), PartitionBound::Default]);
    assert_eq!((table("notes").foreign_keys.len(), table("animals").keys.len()), (1, 0));
}

#[test]
fn only_what_the_server_guarantees_is_a_fact() {
    let Some((server, mut database)) = start() else { return };
    assert_facts(&database.catalog());
    let skipped: Vec<_> = database.warnings().iter().map(|each| each.what.as_str()).collect();
    assert_eq!(skipped, ["the definition of public.numbers"]);
    for sql in [
        "SELECT DISTINCT id FROM animals",
        "SELECT count(*) FROM sales s JOIN shop.stores t ON s.other = t.id",
        "SELECT count(*) FROM sales WHERE price <= 5",
        "SELECT count(*) FROM notes JOIN old USING (day)",
        "SELECT min(day), max(day) FROM events",
        "SELECT max(n) FROM numbers",
        "SELECT code, code || '|', length(code), code LIKE 'a' FROM shop.stores WHERE code = 'a ' AND code = 'a'",
        r#"SELECT max("Mood"), min(at), count(*) FROM sales WHERE "Mood" > 'sad' AND at < now() - interval '1 day'"#,
        "SELECT shop.twice(store), cardinality(tags), array_agg(DISTINCT note) FROM sales GROUP BY 1, 2",
    ] {
        check(&mut database, sql);
    }

    let mut dumped = MemoryCatalog::new();
    load_schema(&server.dump(), &mut dumped).unwrap();
    assert_facts(&dumped);
}

#[test]
fn statistics_come_from_analyze() {
    let Some((_server, mut database)) = start() else { return };
    let query = database.binder().bind("SELECT 1 FROM sales, events").unwrap();
    let tables: Vec<_> = database.statistics(&query).unwrap().tables.into_values().collect();
    let [events, sales] = &tables[..] else { panic!("{tables:?}") };
    assert_eq!((events.rows, sales.rows), (Some(2.0), Some(2000.0)));
    let (price, note) = (&sales.columns["price"], &sales.columns["note"]);
    assert_eq!(
        (price.distinct, price.max.as_ref().and_then(Value::as_f64)),
        (Some(2000.0), Some(2000.0))
    );
    assert_eq!((price.histogram.len(), note.nulls, note.distinct), (101, Some(500.0), Some(3.0)));
    assert!(note.most_common.contains(&("n1".into(), 500.0)));
}

#[test]
fn nothing_is_written() {
    let Some((_server, mut database)) = start() else { return };
    for sql in ["DELETE FROM notes", "SELECT nextval('sales_id_seq')", "COMMIT; DELETE FROM notes"]
    {
        assert!(matches!(database.rows(sql), Err(Error::Postgres(_))), "{sql}");
        assert!(database.for_each_row(sql, |_| Ok::<_, Error>(())).is_err(), "{sql}");
    }
    assert_eq!(database.rows("SELECT count(*) FROM notes").unwrap(), [[1.into()]]);
}

#[test]
fn streamed_rows_are_the_fetched_ones() {
    let Some((_server, mut database)) = start() else { return };
    let sql = r"SELECT E'a\tb\n\\N\r', '\N', NULL, '', '\x00ff'::bytea, 'infinity'::date, 1e40, * FROM sales LIMIT 2";
    let mut streamed = Vec::new();
    let mut keep = |row: &[Value]| {
        streamed.push(row.to_vec());
        Ok::<_, Error>(())
    };
    database.for_each_row(sql, &mut keep).unwrap();
    let error = database.for_each_row("SELECT 1 / (id - 1) FROM sales", keep).unwrap_err();
    assert_eq!(error.to_string(), "division by zero");
    assert_eq!(streamed[0][..4], ["a\tb\n\\N\r".into(), r"\N".into(), Value::Null, "".into()]);
    assert_eq!(streamed, database.rows(sql).unwrap());
}
