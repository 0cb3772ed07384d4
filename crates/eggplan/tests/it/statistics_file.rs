//! Reading and writing statistics as JSON.

use eggplan::ir::{Column, DataType, MemoryCatalog, MemoryStatistics, Table, TableName, Value};
use eggplan::statistics_file::{Error, load, write};

fn read(text: &str) -> Result<(MemoryStatistics, Vec<String>), Error> {
    let columns = [
        Column::new("day", DataType::Date),
        Column::new("price", DataType::decimal(9, 2)),
        Column::new("units", DataType::Int32),
        Column::new("a \"note\"", DataType::Text),
    ];
    let mut catalog = MemoryCatalog::new();
    catalog.add_table(Table::new(TableName::in_schema("shop", "sales"), columns));
    let mut statistics = MemoryStatistics::new();
    load(text, &catalog, &mut statistics).map(|warnings| (statistics, warnings))
}

#[test]
fn what_is_written_is_read_back() {
    let text = r#"{"version": 1.0, "tables": {"SALES": {"rows": 1e3, "columns": {
        "Day": {"distinct": 30, "nulls": 2, "histogram": ["2020-01-01", "2020-02-01"]},
        "price": {"min": 0.1, "max": "99.90", "width": 7.5},
        "units": {"min": 1.0, "max": null, "most_common": [[3, 400], [1, 20]]},
        "a \"note\"": {"most_common": [["it's\n", 5]]}}}}}"#;
    let (mut statistics, warnings) = read(text).unwrap();
    assert_eq!(warnings, [""; 0]);
    assert_eq!(read(&write(&statistics)).unwrap().0, statistics);
    let units = statistics.column_mut(TableName::in_schema("shop", "sales"), "units");
    assert_eq!((&units.min, &units.max), (&Some(Value::Integer(1)), &None));
    assert_eq!(units.most_common, [(3.into(), 400.0), (1.into(), 20.0)]);
}

#[test]
fn what_does_not_fit_the_catalog_is_named_and_left_out() {
    let text = r#"{"tables": {"gone": {}, "sales": {"row": 1, "columns": {"x": {},
        "day": {"min": "soon"}, "units": {"histogram": [2, 1]}}}}}"#;
    let mut warnings = read(text).unwrap().1;
    warnings.sort();
    let expected = [
        "skipped tables.gone: there is no such table",
        "skipped tables.sales.columns.day.min: \"soon\" is not of type date",
        "skipped tables.sales.columns.units.histogram: its bounds do not ascend",
        "skipped tables.sales.columns.x: there is no such column",
        "skipped tables.sales.row: there is no such field",
    ];
    assert_eq!(warnings, expected);
}

#[test]
fn a_file_of_version_2_opens_whole() {
    let stored = include_str!("data/statistics_version_2.json");
    let (statistics, warnings) = read(stored).unwrap();
    assert_eq!((write(&statistics).as_str(), warnings), (stored, Vec::new()));
    let (_, warnings) = read(&stored.replace("[[1,1],[2.5,2]]", "[[1,1e18]]")).unwrap();
    assert_eq!(
        warnings,
        ["skipped tables.shop.sales.sample.units: it needs a bin for each row of sample_weights"]
    );
}

#[test]
fn a_malformed_file_is_refused_with_the_place() {
    let cases = [
        ("{\n\"tables\": {,}}", "line 2"),
        ("[]", "the file must be an object"),
        (r#"{"tables": {"sales": {"rows": -1}}}"#, "tables.sales.rows must be a number"),
        (r#"{"tables": {"sales": {"columns": {"units": {"most_common": [1]}}}}}"#, "[0] must be"),
        (r#"{"version": 3, "tables": []}"#, "version 3"),
        (r#"{"version": "one"}"#, "version must be a whole number"),
        (r#"{"tables": []}"#, "tables must be an object"),
        (r#"{"tables": {"sales": {"rows": "many"}}}"#, "tables.sales.rows must be a number"),
        (
            r#"{"tables": {"sales": {"columns": {"day": {"histogram": 1}}}}}"#,
            "day.histogram must be a list",
        ),
        (
            r#"{"tables": {"sales": {"columns": {"day": {"most_common": [[1, 2, 3]]}}}}}"#,
            "[0] must be a pair",
        ),
        (
            r#"{"tables": {"sales": {"sample": {"day": {"codes": "!"}}}}}"#,
            "day.codes must be bytes",
        ),
    ];
    for (text, expected) in cases {
        let message = read(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_file_of_version_1_opens_whole_with_or_without_the_default_schema() {
    let ddl = "CREATE TABLE stores (id int, city text); CREATE TABLE cities (city text, n int);
        CREATE TABLE sales (id int, store int, units int, day date, price float8);
        CREATE TABLE totals (store int, units int)";
    let mut catalog = MemoryCatalog::new();
    eggplan::sql::load_schema(ddl, &mut catalog).unwrap();
    let stored = include_str!("data/statistics_version_1.json");
    for text in [stored, &stored.replace("\"sales\"", "\"public.sales\"")] {
        let mut statistics = MemoryStatistics::new();
        assert_eq!(load(text, &catalog, &mut statistics).unwrap(), [""; 0]);
        let mut expected: serde_json::Value = serde_json::from_str(stored).unwrap();
        expected["version"] = 2.into();
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&write(&statistics)).unwrap(),
            expected
        );
    }
    let elsewhere = stored.replace("\"sales\"", "\"archive.sales\"");
    assert_eq!(load(&elsewhere, &catalog, &mut MemoryStatistics::new()).unwrap().len(), 1);
}
