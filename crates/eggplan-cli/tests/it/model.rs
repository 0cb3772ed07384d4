//! Calcite models and their CSV files.

use std::io::Write;

use serde_json::json;

use crate::Folder;

const MODEL: &str = "{defaultSchema: 'S', schemas: [{name: 'S', type: 'custom',
    factory: 'org.apache.calcite.adapter.csv.CsvSchemaFactory', operand: {directory: '.'}}]}";
const RUN: &str = "run --model model.json --format csv";

fn with_csv(csv: &str) -> Folder {
    Folder::with(&[("model.json", MODEL), ("T.csv", csv)])
}

#[test]
fn the_sample_answers_from_its_materializations() {
    let (folder, sql) = (
        Folder::with(&[]),
        "SELECT deptno, sum(salary) AS pay FROM female_emps GROUP BY 1 ORDER BY 1",
    );
    let rows = folder.output("run --model SAMPLE --format csv --prefer-views", sql);
    assert_eq!(rows.to_lowercase(), "deptno,pay\n10,10200.5\n20,6100.0\n,\n");
    assert_eq!(
        folder.json("explain --model SAMPLE --prefer-views", sql)["views"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    let rows = folder
        .json("run --model SAMPLE", r#"SELECT count(*) AS n FROM sales.emps, "SALES"."DEPTS""#);
    assert_eq!(rows, json!([{"n": 32}]));
}

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    let expected = "n,cost,day,ok,note\n1,2.50,2024-02-03,true,\"\"\n,,,,x\n";
    let plain =
        "n:int,cost:\"decimal(9,2)\",day:date,ok:boolean,note\n1,2.5,2024-02-03,true,\n,,,,x\n";
    let forms = [
        plain.to_owned(),
        format!("sep=,\n{}", plain.replace(',', ", ").replace("\n1,", "\n1.0,")),
        format!("\u{feff}\r\n{}\r\n,,,,\r\n", plain.replace('\n', ",\r\n")),
        plain.replace(',', ";").replace("9;2", "9,2"),
        plain.replace(',', ";").replace("9;2", "9,2").replace("2.5", "2,5"),
        plain
            .replace(":int", ":INTEGER")
            .replace("decimal", "numeric")
            .replace("note", "note:varchar(9)"),
        plain.replace(":int", ":int(11) unsigned").replace("decimal", "dec"),
        plain.replace(',', ", ").replace(" x", " \"x\""),
        plain.replace(',', "\t").replace("9\t2", "9,2"),
        plain
            .replace("2024-02-03", "3 Feb 2024")
            .replace("true", " TRUE ")
            .replace(":int", ": INT"),
    ];
    for form in forms {
        assert_eq!(with_csv(&form).output(RUN, "SELECT * FROM t"), expected, "{form}");
    }
    let zipped = Folder::with(&[("model.json", MODEL)]);
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(plain.as_bytes()).unwrap();
    zipped.write("t.CSV.gz", encoder.finish().unwrap());
    assert_eq!(zipped.output(RUN, "SELECT * FROM t"), expected);
}

#[test]
fn a_bad_file_is_refused_with_the_place() {
    let cases = [
        (
            "a:int,b:date\n1,2024-01-01\n2,01/02/2024\n",
            "T.csv, line 3, column 2 (b): \"01/02/2024\"",
        ),
        ("a:int,b\n1,\"x\"\"\"\n2,\"cut \"\"o", "line 3 has a quote that is not closed"),
        ("a:int,b:boolean\n1,maybe\n", "line 2, column 2 (b)"),
        ("a:int,b\n1.5,x\n", "line 2, column 1 (a)"),
        ("a:int,b\n1\n", "line 2: the row has 1 cells"),
        ("Staff\na,b\n1,x\n", "is a title"),
        ("Staff,2024\n\na:int,b\n1,x\n", "line 3 is the header"),
        ("a:int,b\r\n1,\"x\r\ny\"\r\n\r\nz,x\r\n", "line 5, column 1"),
        ("a:int,b\r1,x\r\rz,x\r", "line 4, column 1"),
        ("a:int,b\n1,\"big box\n2,x\n", "line 2 has a quote that is not closed"),
        ("a:int,b\n1,\"big box\n2,\"x\"\n3,y\n", "line 2 has a quote that is not closed"),
        ("a:double;b\n1,234;x\n", "may mark thousands or decimals"),
        ("a:double;b\n1,5;x\n2.5;x\n", "line 3, column 1 (a): \"2.5\" is not a number with"),
        ("a,A\n", "two columns are named A"),
        ("", "has no header"),
    ];
    for (csv, expected) in cases {
        with_csv(csv).assert_fails(RUN, "SELECT * FROM t", expected);
    }
}

#[test]
fn a_schema_adds_constraints_that_the_data_must_meet() {
    let folder = with_csv("id:int,boss:int\n1,\n2,1\n3,1\n");
    let run = format!("{RUN} --schema keys.sql");
    let fitting = [
        "ALTER TABLE t ADD PRIMARY KEY (id); CREATE INDEX by_boss ON t ((boss + 1)) WHERE id > 1",
        "CREATE TABLE t (boss int REFERENCES t (id), id int PRIMARY KEY CHECK (id > 0))",
    ];
    for ddl in fitting {
        folder.write("keys.sql", ddl);
        assert_eq!(folder.output(&run, "SELECT max(id) AS n FROM s.t"), "n\n3\n");
        let plan = folder.output(
            "rewrite --dialect sqlite --model model.json --schema keys.sql",
            "SELECT DISTINCT id FROM t",
        );
        assert!(!plan.contains("DISTINCT"), "{plan}");
    }
    let broken = [
        ("CREATE UNIQUE INDEX one ON t (boss)", "line 4"),
        ("CREATE TABLE t (id int, boss int NOT NULL)", "line 2"),
        ("CREATE TABLE t (id int CHECK (id < 3), boss int)", "CHECK"),
        (
            "CREATE TABLE u (k int PRIMARY KEY); CREATE TABLE t (id int, boss int REFERENCES u)",
            "foreign key to u",
        ),
    ];
    for (ddl, expected) in broken {
        folder.write("keys.sql", ddl);
        folder.assert_fails(&run, "SELECT 1 FROM t", expected);
    }
}

#[test]
fn yaml_may_list_views_in_any_order_and_parts_that_are_not_supported() {
    let model = "
schemas:
- {name: REMOTE, type: jdbc}
- name: S
  lattices: []
  materializations:
  - {table: STORED, sql: [SELECT a, FROM large]}
  tables:
  - {name: LARGE, type: view, sql: SELECT * FROM t WHERE a > 1}
  - {name: T, factory: org.apache.calcite.adapter.file.CsvTableFactory, operand: {file: t.txt, separator: '#'}}";
    let folder = Folder::with(&[("model.yaml", model), ("t.txt", "a:int#b\n1#x\n2#y\n")]);
    let outcome = folder.run("run --model model.yaml --format csv", "SELECT * FROM stored");
    assert_eq!(outcome.out, "a\n2\n", "{}", outcome.err);
    assert!(outcome.err.contains("jdbc") && outcome.err.contains("lattices"), "{}", outcome.err);
}

#[test]
fn one_fraction_settles_what_the_marks_in_a_file_mean() {
    for rows in
        ["1.234;1.000\n-1.234,5;2\n", "1,234;1,000\n-1,234.5;2\n", "1 234;1'000\n-1234,5;2,0\n"]
    {
        let folder = with_csv(&format!("x:double;n:int\n{rows}"));
        assert_eq!(
            folder.output(RUN, "SELECT * FROM t"),
            "x,n\n1234.0,1000\n-1234.5,2\n",
            "{rows}"
        );
    }
}

#[test]
fn csv_is_written_as_copy_writes_it() {
    let sql = r#"SELECT NULL AS "a,b", '' AS b, 'x"y' AS c, '\.' AS d, CAST(0.1 AS real) AS e"#;
    let expected = "\"a,b\",b,c,d,e\n,\"\",\"x\"\"y\",\"\\.\",0.1\n";
    assert_eq!(with_csv("a\n").output(RUN, sql), expected);
    assert_eq!(with_csv("a\n").output(RUN, "SELECT NULL AS a"), "a\n\n");
}

#[test]
fn text_that_is_not_utf8_is_refused_with_its_line() {
    let folder = with_csv("a\n");
    folder.write("query.sql", b"SELECT 1\r\n-- caf\xe9");
    folder.assert_fails(RUN, "--file=query.sql", "query.sql, line 2: this is not UTF-8");
}

#[test]
fn a_materialization_answers_only_if_its_file_is_up_to_date() {
    let model = MODEL.replace(
        "}}]}",
        "}, materializations: [{table: 'M', sql: 'SELECT sum(a) AS n FROM t'}]}]}",
    );
    for (stored, views) in [("3", 1), ("2", 0)] {
        let stored = format!("n:long\n{stored}\n");
        let folder =
            Folder::with(&[("model.json", &model), ("T.csv", "a:int\n1\n2\n"), ("M.csv", &stored)]);
        let sql = "SELECT sum(a) AS n FROM t";
        assert_eq!(folder.output(&format!("{RUN} --prefer-views"), sql), "n\n3\n");
        let plan = folder.json("explain --model model.json --prefer-views", sql);
        assert_eq!(plan["views"].as_array().unwrap().len(), views);
    }
}
