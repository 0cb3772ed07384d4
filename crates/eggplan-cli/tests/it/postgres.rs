use std::process::{Command, Output};

use eggplan_benches::server::Server;
use eggplan_benches::tpch;
use eggplan_postgres::postgres::SimpleQueryMessage;

/// Runs the binary with only these variables, and with the server's folder as its home.
fn eggplan(
    server: &Server,
    variables: &[(&str, &str)],
    arguments: &[&str],
) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_eggplan"));
    command.env_clear().env("HOME", server.folder()).envs(variables.iter().copied());
    let Output { status, stdout, stderr } = command.args(arguments).output().unwrap();
    let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(matches!(status.code(), Some(0 | 1)), "{err}");
    if status.success() { Ok(out) } else { Err(err) }
}

#[test]
fn tpch_gives_the_rows_that_postgres_gives() {
    let Some(server) = Server::start() else { return };
    server.load_tpch(0.01);
    let (address, mut client, mut served) = (server.address(), server.client(), Vec::new());
    for number in 1..=22 {
        let sql = tpch::query(number);
        let expected =
            client.simple_query(&sql).unwrap().into_iter().filter_map(|message| match message {
                SimpleQueryMessage::Row(row) => {
                    Some((0..row.len()).map(|at| row.get(at).unwrap().to_owned()).collect())
                }
                _ => None,
            });
        let expected: Vec<Vec<String>> = expected.collect();
        assert!(!expected.is_empty(), "query {number}");
        for flags in
            [&["--format", "csv"][..], &["--format", "csv", "--allow-views", "--prefer-views"]]
        {
            let out =
                eggplan(&server, &[], &[&["run", "--postgres", &address, &sql], flags].concat())
                    .unwrap();
            let actual: Vec<Vec<String>> = csv::Reader::from_reader(out.as_bytes())
                .deserialize()
                .map(Result::unwrap)
                .collect();
            assert_eq!(actual, expected, "query {number} with {flags:?}");
        }
        let plan = eggplan(
            &server,
            &[],
            &[
                "explain",
                "--postgres",
                &address,
                "--allow-views",
                "--prefer-views",
                "--format",
                "json",
                &sql,
            ],
        );
        let plan: serde_json::Value = serde_json::from_str(&plan.unwrap()).unwrap();
        served.extend((plan["views"] != serde_json::json!([])).then_some(number));
    }
    assert!([1, 5, 6, 12, 15, 18].iter().all(|number| served.contains(number)), "{served:?}");

    let flags = ["--postgres", &address, "--allow-view", "pricing_by_day", &tpch::query(1)];
    let run = |command: &[&str]| eggplan(&server, &[], &[command, &flags].concat()).unwrap();
    assert!(run(&["rewrite", "--dialect", "postgres"]).contains("pricing_by_day"));
    assert!(run(&["explain", "--analyze", "--format", "json"]).contains(r#""rows_agree": true"#));
    assert!(
        eggplan(&server, &[], &["analyze", "--postgres", &address]).unwrap().contains("l_shipdate")
    );
}

#[test]
fn the_variables_and_the_password_file_are_read() {
    let Some(server) = Server::start() else { return };
    server.execute("CREATE USER ann PASSWORD 'se:cret'");
    let port = server.port.to_string();
    let place =
        [("PGHOST", "127.0.0.1"), ("PGPORT", &port), ("PGUSER", "ann"), ("PGDATABASE", "postgres")];
    let run = |more: &[(&str, &str)]| {
        eggplan(
            &server,
            &[&place, more].concat(),
            &["run", "--postgres", "", "--format", "csv", "SELECT 1 AS n"],
        )
    };
    assert_eq!(run(&[("PGPASSWORD", "se:cret")]).unwrap(), "n\n1\n");
    let refusal = run(&[("PGPASSWORD", "mistaken")]).unwrap_err();
    assert!(
        refusal.contains("authentication failed") && !refusal.contains("mistaken"),
        "{refusal}"
    );
    assert!(run(&[]).unwrap_err().contains("password"));

    // A temporary file can be read only by its owner, as a password file must.
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("elsewhere:*:*:*:no\n127.0.0.1:{port}:*:ann:se\\:cret\n"))
        .unwrap();
    assert!(run(&[("PGPASSFILE", file.path().to_str().unwrap())]).is_ok());
}
