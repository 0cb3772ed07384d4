//! What the fuzz targets share. Any text may be refused, but none may panic, hang, or be accepted
//! and then give a plan that is ill-formed.

use std::sync::LazyLock;

use eggplan::ir::MemoryCatalog;
use eggplan::sql::{Binder, Dialect, load_schema};
use eggplan::{Error, Optimizer, Options};

/// Every dialect that eggplan reads and writes.
pub const DIALECTS: [Dialect; 3] = [Dialect::Postgres, Dialect::Sqlite, Dialect::DuckDb];

/// Queries over [`CATALOG`], one to a line, which between them reach every operator.
pub const QUERIES: &str = include_str!("../queries.sql");

/// Tables with every type and constraint, indexes of all kinds, and views.
pub static CATALOG: LazyLock<MemoryCatalog> = LazyLock::new(|| {
    let mut catalog = MemoryCatalog::new();
    load_schema(include_str!("../seeds/ddl/schema.sql"), &mut catalog).expect("a valid schema");
    catalog
});

/// Takes a query from its text to each form of its plan.
pub fn exercise(optimizer: &Optimizer, dialect: Dialect, sql: &str) {
    let query = match Binder::new(optimizer.catalog()).reading(dialect).bind(sql) {
        Ok(query) => query,
        Err(refusal) => return drop(refusal.to_string()),
    };
    let plan = match optimizer.plan_with(&query, &Options::new().work_budget(2000)) {
        Ok(plan) => plan,
        Err(
            fault
            @ (Error::Invalid(_) | Error::Rule { .. } | Error::Cost { .. } | Error::NoPlan(_)),
        ) => {
            panic!("{fault}\n{sql}")
        }
        Err(_) => return,
    };
    let sound = |figure: f64| figure.is_finite() && figure >= 0.0;
    assert!(plan.physical().root.walk().all(|node| sound(node.rows) && sound(node.cost)), "{plan}");
    if let Err(invalid) = plan.to_query().validate() {
        panic!("{invalid}\n{sql}\n{plan}");
    }
    drop((plan.to_string(), DIALECTS.map(|dialect| plan.to_sql(dialect))));
}

/// Mostly changes whole words, since few changes of a byte get past a parser.
/// The new words come from the text itself, from `examples`, or from a list of awkward values.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32, examples: &str) -> usize {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|_| random.u8(..5) > 0);
    let Some(text) = text else { return libfuzzer_sys::fuzzer_mutate(data, size, max_size) };
    let mut own = words(text);
    let start = random.usize(..=own.len());
    let (source, most) = match random.u8(..4) {
        0 => (include_str!("../awkward.txt").lines().collect(), 1),
        1 => (own.clone(), random.choice([1, 12]).unwrap_or(1)),
        _ => (words(examples), random.choice([1, 12]).unwrap_or(1)),
    };
    let (from, end) = (random.usize(..=source.len()), start + random.usize(..=most));
    let added = source.iter().skip(from).take(random.usize(1..=most));
    own.splice(start..end.min(own.len()), added.copied());
    let mutated = own.concat();
    let length = mutated.len().min(max_size);
    data[..length].copy_from_slice(&mutated.as_bytes()[..length]);
    length
}

/// Each word, quoted text or sign, with the spaces before it.
fn words(mut text: &str) -> Vec<&str> {
    let is_in_word = |c: char| c.is_alphanumeric() || "_.".contains(c);
    let next = || {
        let rest = text.trim_start();
        let after = match rest.chars().next()? {
            quote @ ('\'' | '"') => rest[1..].split_once(quote).map_or("", |(_, after)| after),
            first if is_in_word(first) => rest.trim_start_matches(is_in_word),
            sign => &rest[sign.len_utf8()..],
        };
        let word;
        (word, text) = text.split_at(text.len() - after.len());
        Some(word)
    };
    std::iter::from_fn(next).collect()
}
