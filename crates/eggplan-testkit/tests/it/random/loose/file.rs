//! A random SQLite file: columns of every affinity and collation, and data that may defy them.

use eggplan_sqlite::{Database, Settings};
use rusqlite::Connection;

use super::queries::{Generator, Summary};
use crate::random::Dice;

pub(super) const TABLES: [&str; 3] = ["t0", "t1", "t2"];

/// The columns whose declarations are random. Each table also has `id`, `k` and `doc`.
pub(super) const COLUMNS: [&str; 4] = ["a", "b", "c", "d"];

const INTEGERS: &[&str] = &["0", "1", "2", "3", "-1", "10"];
const HUGE: &[&str] =
    &["9007199254740993", "9007199254740992", "1700000000000000001", "4000000000000000001", "2"];
const REALS: &[&str] = &["0.0", "1.0", "1.5", "2.0", "-0.25", "9007199254740992.0"];
const INFINITE: &[&str] = &["9e999", "-9e999", "9e999", "0.0", "1.5"];
const WORDS: &[&str] = &["'a'", "'A'", "'a '", "'b'", "'B'", "'Z'", "''", "'Ł'", "'é'"];
const NUMERALS: &[&str] = &["'1'", "'01'", "'1.0'", "'2'", "'10'", "'1.5'", "'2025'", "'1x'"];
const DATES: &[&str] = &["'2024-01-01'", "'2024-06-01'", "'2025-01-01'"];
const TIMES: &[&str] = &["'2024-01-01 00:00:00'", "'2024-06-01 09:30:00'", "'2025-01-01T08:00'"];
const BLOBS: &[&str] = &["x'61'", "x'6100'", "x'31'", "x''"];
const DOCUMENTS: &[&str] = &["'{\"n\":1}'", "'{\"n\":\"a\"}'", "'[2]'", "'oops'"];

/// What a query may spell.
pub(super) const CONSTANTS: &[&[&str]] = &[
    INTEGERS, INTEGERS, HUGE, REALS, WORDS, WORDS, NUMERALS, NUMERALS, DATES, TIMES, BLOBS,
    INFINITE,
];

/// Each declared type, with values that suit it.
const TYPES: &[(&str, &[&str])] = &[
    ("INTEGER", INTEGERS),
    ("INT", INTEGERS),
    ("BIGINT", HUGE),
    ("REAL", REALS),
    ("DOUBLE", INFINITE),
    ("DECIMAL(9, 2)", REALS),
    ("BOOLEAN", &["0", "1"]),
    ("TEXT", WORDS),
    ("TEXT", NUMERALS),
    ("VARCHAR(9)", WORDS),
    ("STRING", WORDS),
    ("DATE", DATES),
    ("DATETIME", TIMES),
    ("BLOB", BLOBS),
    ("ANY", NUMERALS),
    ("", WORDS),
    ("", INTEGERS),
    ("", NUMERALS),
];

pub(super) struct File {
    pub(super) script: String,
    pub(super) database: Database,
    /// The same rows without indexes, read backwards. Where it differs, the result is left open.
    pub(super) mirror: Connection,
    pub(super) summaries: Vec<Summary>,
}

impl File {
    pub(super) fn new(seed: u64) -> Self {
        let dice = Dice::new(!seed);
        let generator = Generator::new(&dice);
        let encoding = dice.pick(&["UTF-8", "UTF-8", "UTF-16le", "UTF-16be"]);
        let mut script = format!("PRAGMA encoding = '{encoding}'; CREATE TABLE writes (n);\n");
        TABLES.iter().for_each(|name| script += &table(name, &dice));
        script += &format!("CREATE VIEW plain AS {};\n", generator.rows(0));
        let mirror = Connection::open_in_memory().unwrap();
        eggplan_sqlite::add_math_functions(&mirror).unwrap();
        mirror.execute_batch(&script).expect(&script);
        let settings = "PRAGMA reverse_unordered_selects = ON; PRAGMA automatic_index = OFF";
        mirror.execute_batch(settings).unwrap();
        for number in 0..dice.below(8) {
            script += &format!("CREATE INDEX i{number} ON {};\n", index(&dice));
        }
        let connection = Connection::open_in_memory().unwrap();
        connection.execute_batch(&script).expect(&script);
        let mut database = Database::new(connection, Settings::new()).expect(&script);
        let mut summaries = Vec::new();
        for number in 0..dice.below(4) {
            let summary = Summary::new(&generator);
            // A sum may overflow, and then there is no such view.
            if database.store().rows(&summary.view()).is_ok() {
                let view = format!("CREATE MATERIALIZED VIEW v{number} AS {};\n", summary.view());
                script += &view;
                database.declare(&view).expect(&script);
                summaries.push(summary);
            }
        }
        database.refresh(drop).expect(&script);
        Self { script, database, mirror, summaries }
    }

    /// Makes the catalog forget the checks that earlier queries set off.
    pub(super) fn forget(&self) {
        self.database.connection().execute_batch("INSERT INTO writes VALUES (1)").unwrap();
    }
}

fn table(name: &str, dice: &Dice) -> String {
    let columns = COLUMNS.map(|column| {
        let (declared, values) = dice.pick(TYPES);
        let percent = if values == WORDS { 45 } else { 6 };
        let collation = dice
            .maybe(percent, || format!(" COLLATE {}", dice.pick(&["NOCASE", "NOCASE", "RTRIM"])));
        let constraint = dice.pick(&["", "", "", " NOT NULL", " NOT NULL", " UNIQUE"]);
        let strays = dice.pick(&[0, 0, 0, 40]);
        (format!("{column} {declared}{collation}{constraint}"), values, strays)
    });
    let declared = Vec::from_iter(columns.iter().map(|column| &*column.0)).join(", ");
    let mut script = format!(
        "CREATE TABLE {name} (id INTEGER PRIMARY KEY, k INTEGER NOT NULL, doc TEXT, {declared});\n"
    );
    for id in 1..=dice.pick(&[0, 3, 6, 6, 8, 8, 10, 10]) {
        let values = columns.each_ref().map(|&(_, values, strays)| match () {
            () if dice.chance(10) => "NULL",
            () if dice.chance(strays) => dice.pick(dice.pick(CONSTANTS)),
            () => dice.pick(values),
        });
        let (k, document, values) = (dice.below(3), dice.pick(DOCUMENTS), values.join(", "));
        script +=
            &format!("INSERT OR IGNORE INTO {name} VALUES ({id}, {k}, {document}, {values});\n");
    }
    script
}

fn index(dice: &Dice) -> String {
    let column = || dice.pick(&COLUMNS);
    let key = match dice.below(8) {
        0 => format!("{} COLLATE {}", column(), dice.pick(&["NOCASE", "BINARY"])),
        1 => format!("lower({})", column()),
        2 => format!("k, {}", column()),
        _ => column().to_owned(),
    };
    let condition = dice.maybe(25, || {
        let operator = dice.pick(&["=", ">", "<=", "<>"]);
        format!(" WHERE {} {operator} {}", column(), dice.pick(dice.pick(CONSTANTS)))
    });
    format!("{} ({key}){condition}", dice.pick(&TABLES))
}
