//! Substrait on the command line.

use crate::Folder;

const QUERY: &str =
    "SELECT deptno, count(*) AS n FROM emps WHERE deptno > 10 GROUP BY deptno ORDER BY 1";

#[test]
fn a_plan_goes_out_and_comes_back_in_either_format() {
    let folder = Folder::with(&[]);
    let json = folder.output("rewrite --model SAMPLE --to substrait-json --strict", QUERY);
    folder.write("plan.json", json);
    let binary = std::process::Command::new(env!("CARGO_BIN_EXE_eggplan"))
        .args([
            "rewrite",
            "--model",
            crate::SAMPLE,
            "--to",
            "substrait",
            "--substrait",
            "plan.json",
        ])
        .current_dir(folder.0.path())
        .output();
    folder.write("plan.pb", binary.unwrap().stdout);

    let expected = folder.output("run --model SAMPLE --format csv", QUERY);
    assert!(expected.lines().count() > 1);
    for file in ["plan.json", "plan.pb"] {
        assert_eq!(folder.output("run --model SAMPLE --format csv --substrait", file), expected);
        assert!(folder.json("explain --model SAMPLE --repeat 2", &format!("--substrait={file}"))["plan"].is_object());
    }
}

#[test]
fn a_fault_is_named_with_its_file() {
    let ddl = "CREATE TABLE t (n numeric(5, 2))";
    let folder = Folder::with(&[("t.sql", ddl), ("none.sql", ""), ("query.sql", "SELECT 1")]);
    folder.write(
        "plan",
        folder.output("rewrite --schema t.sql --to substrait-json", "SELECT n / 3 FROM t"),
    );
    folder.assert_fails(
        "explain --schema none.sql --substrait plan",
        "",
        "plan: root.input.project",
    );
    folder.assert_fails(
        "explain --schema t.sql --substrait query.sql",
        "",
        "query.sql: the plan is cut short",
    );
    folder.assert_fails(
        "rewrite --schema t.sql --dialect duckdb --substrait plan",
        "",
        "is carried as Substrait",
    );
    folder.assert_fails(
        "rewrite --schema t.sql --to substrait",
        "DELETE FROM t",
        "the operator Delete",
    );
}
