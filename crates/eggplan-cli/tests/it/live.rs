//! Runs the cases in `live/*.toml`, which bring their own schema and data, and compares eggplan's
//! rows with the engine's. `EGGPLAN_CASE=word` runs only those whose file or name has that word.

use std::process::Command;
use std::sync::Mutex;

use eggplan_benches::server::Server;
use eggplan_postgres::postgres::types::Type;
use eggplan_postgres::postgres::{self, Client, NoTls, SimpleQueryMessage};
use eggplan_sqlite::rusqlite::Connection;
use eggplan_sqlite::rusqlite::types::ValueRef;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Folder;

#[derive(Deserialize)]
struct File {
    case: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    path: Path,
    /// DDL and rows.
    setup: String,
    query: String,
    /// DDL for `eggplan refresh`, which runs after `setup`.
    views: Option<String>,
    /// Statements that run after that, on the connection that gives the right rows.
    #[serde(default)]
    after: String,
    /// An ICU locale for the PostgreSQL database.
    locale: Option<String>,
    #[serde(default)]
    flags: Vec<String>,
    /// The text of a statistics file.
    stats: Option<String>,
    /// Views, indexes and rules that `explain` must report.
    #[serde(default)]
    uses: Vec<String>,
    /// Whether a refusal is as good as the right rows.
    #[serde(default)]
    may_refuse: bool,
}

/// Where eggplan's rows come from. The right ones are PostgreSQL's, except for `Sqlite`.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Path {
    /// `rewrite --postgres`, run on that server.
    Postgres,
    /// `rewrite --schema` of its `pg_dump`, run on that server.
    Dump,
    /// Nowhere, for want of DuckDB: `rewrite --dialect duckdb` must only succeed.
    ToDuckdb,
    /// `run --read-as postgres --db`.
    ToSqlite,
    /// `run --db`.
    Sqlite,
}

enum Failure {
    Refused(String),
    Wrong(String),
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Wrong(format!("{error:?}"))
    }
}

type Rows = Vec<Vec<Value>>;

#[test]
fn sqlite_gives_the_same_rows() {
    run_all(|path| path == Path::Sqlite, |trial, _| trial.on_sqlite());
}

#[test]
fn postgres_gives_the_same_rows() {
    let Some(server) = Server::start() else { return };
    run_all(|path| path != Path::Sqlite, |trial, worker| trial.on_postgres(&server, worker));
}

fn run_all(wanted: fn(Path) -> bool, run: impl Fn(&Trial, usize) -> Result<(), Failure> + Sync) {
    let (word, mut cases) = (std::env::var("EGGPLAN_CASE").unwrap_or_default(), Vec::new());
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/live")).unwrap() {
        let path = entry.unwrap().path();
        let file: File = toml::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
        for mut case in file.case {
            case.name = format!("{}::{}", path.file_stem().unwrap().display(), case.name);
            cases.extend((wanted(case.path) && case.name.contains(&word)).then_some(case));
        }
    }
    let (waiting, failures) = (Mutex::new(cases), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().pop();
    let work = |worker| {
        while let Some(case) = next() {
            let trial = Trial { case, folder: Folder::with(&[]) };
            match run(&trial, worker) {
                Ok(()) => {}
                Err(Failure::Refused(_)) if trial.case.may_refuse => {}
                Err(Failure::Refused(why) | Failure::Wrong(why)) => {
                    failures.lock().unwrap().push(format!("{}: {why}", trial.case.name));
                }
            }
        }
    };
    std::thread::scope(|scope| {
        for worker in 0..std::thread::available_parallelism().map_or(1, usize::from).min(8) {
            scope.spawn(move || work(worker));
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

/// One case, in a folder of its own.
struct Trial {
    case: Case,
    folder: Folder,
}

impl Trial {
    fn on_sqlite(&self) -> Result<(), Failure> {
        let connection = self.sqlite_file()?;
        let mut statement = connection.prepare(&self.case.query)?;
        let width = statement.column_count();
        let cell = |value: ValueRef| match value {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => json!(number),
            ValueRef::Real(number) => json!(number),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => json!(String::from_utf8_lossy(bytes)),
        };
        let expected = statement
            .query_map([], |row| Ok((0..width).map(|at| cell(row.get_ref_unwrap(at))).collect()))?
            .collect::<Result<_, _>>()?;
        drop(statement);
        drop(connection);
        self.compare(expected, self.run_on_file(&[])?)
    }

    fn sqlite_file(&self) -> Result<Connection, Failure> {
        let open = || {
            let connection = Connection::open(self.folder.0.path().join("case.db"))?;
            // The bundled SQLite is built with another default than the usual one.
            connection.execute_batch("PRAGMA foreign_keys = OFF").map(|()| connection)
        };
        open()?.execute_batch(&self.case.setup)?;
        if let Some(views) = &self.case.views {
            self.folder.write("views.sql", views);
            self.call(&["refresh", "--db", "case.db", "--schema", "views.sql"])?;
        }
        let connection = open()?;
        connection.execute_batch(&self.case.after)?;
        Ok(connection)
    }

    fn run_on_file(&self, flags: &[&str]) -> Result<Rows, Failure> {
        let catalog = [&["--db", "case.db"], flags].concat();
        let out = self.plan(&["run", "--format", "json"], &catalog)?;
        // Unlike JSON's own map, this one keeps the order of the columns.
        let rows: Vec<serde_norway::Mapping> = serde_json::from_str(&out)?;
        Ok(rows.iter().map(|row| row.values().map(|cell| json!(cell)).collect()).collect())
    }

    fn on_postgres(&self, server: &Server, worker: usize) -> Result<(), Failure> {
        let (case, database) = (&self.case, format!("trial_{worker}"));
        let locale = case.locale.as_ref().map_or(String::new(), |locale| {
            format!("LOCALE_PROVIDER icu ICU_LOCALE '{locale}' LOCALE 'C.UTF-8'")
        });
        let mut admin = server.client();
        admin.batch_execute(&format!("DROP DATABASE IF EXISTS {database} WITH (FORCE)"))?;
        admin.batch_execute(&format!("CREATE DATABASE {database} TEMPLATE template0 {locale}"))?;
        let address = server.address().replace("dbname=postgres", &format!("dbname={database}"));
        let mut client = Client::connect(&address, NoTls)?;
        let script = format!("{};{}", case.setup, case.after);
        client.batch_execute(&script.replace("DATABASE trial", &format!("DATABASE {database}")))?;
        if case.path == Path::Postgres {
            client.batch_execute("ANALYZE")?;
        }
        let (names, expected) = ask(&mut client, &case.query)?;
        let catalog = match case.path {
            Path::Postgres => ["--postgres", &address],
            Path::Dump => {
                self.folder.write("schema.sql", server.dump_of(&database));
                ["--schema", "schema.sql"]
            }
            Path::ToDuckdb => {
                self.folder.write("schema.sql", &case.setup);
                let command = ["rewrite", "--dialect", "duckdb"];
                return self.plan(&command, &["--schema", "schema.sql"]).map(drop);
            }
            Path::ToSqlite | Path::Sqlite => {
                self.sqlite_file()?;
                return self.compare(expected, self.run_on_file(&["--read-as", "postgres"])?);
            }
        };
        let sql = self.plan(&["rewrite", "--dialect", "postgres"], &catalog)?;
        match ask(&mut client, &sql) {
            Ok((own, actual)) if own == names => self.compare(expected, actual),
            Ok((own, _)) => Err(Failure::Wrong(format!("the columns are {own:?}, not {names:?}"))),
            Err(error) => Err(Failure::Wrong(format!("{error:?} in\n{sql}"))),
        }
    }

    fn plan(&self, command: &[&str], catalog: &[&str]) -> Result<String, Failure> {
        self.folder.write("query.sql", &self.case.query);
        let mut words = [catalog, &["--file", "query.sql"]].concat();
        words.extend(self.case.flags.iter().map(String::as_str));
        if let Some(stats) = &self.case.stats {
            self.folder.write("stats.json", stats);
            words.extend(["--stats", "stats.json"]);
        }
        if !self.case.uses.is_empty() {
            let report = self.call(&[&["explain", "--format", "json"], &words[..]].concat())?;
            let report: Value = serde_json::from_str(&report)?;
            let lists = ["views", "indexes", "rules"].map(|key| report[key].as_array().unwrap());
            let names = lists.into_iter().flatten().filter_map(Value::as_str);
            let used: Vec<_> = names.filter_map(|name| name.rsplit('.').next()).collect();
            if let Some(unused) = self.case.uses.iter().find(|name| !used.contains(&name.as_str()))
            {
                return Err(Failure::Wrong(format!("it uses {used:?}, and not {unused}")));
            }
        }
        self.call(&[command, &words].concat())
    }

    fn call(&self, words: &[&str]) -> Result<String, Failure> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_eggplan"));
        let output = command.args(words).env_clear().current_dir(self.folder.0.path()).output()?;
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        match output.status.code() {
            Some(0) => Ok(String::from_utf8(output.stdout)?),
            Some(1) => Err(Failure::Refused(message)),
            _ => Err(Failure::Wrong(format!("{}: {message}", output.status))),
        }
    }

    fn compare(&self, expected: Rows, actual: Rows) -> Result<(), Failure> {
        let (ordered, mut unmatched) = (is_ordered(&self.case.query), Vec::from_iter(&actual));
        let all_found = expected.iter().all(|row| {
            let twin = unmatched.iter().position(|other| {
                row.len() == other.len() && row.iter().zip(*other).all(|(a, b)| is_same(a, b))
            });
            twin.filter(|at| !ordered || *at == 0).map(|at| unmatched.remove(at)).is_some()
        });
        if all_found && unmatched.is_empty() {
            return Ok(());
        }
        Err(Failure::Wrong(format!("expected {}, got {}", json!(expected), json!(actual))))
    }
}

/// The names of the columns, and the rows.
fn ask(client: &mut Client, sql: &str) -> Result<(Vec<String>, Rows), postgres::Error> {
    const NUMBERS: [Type; 6] =
        [Type::INT2, Type::INT4, Type::INT8, Type::NUMERIC, Type::FLOAT4, Type::FLOAT8];
    let statement = client.prepare(sql)?;
    let cell = |text: Option<&str>, data_type: &Type| match text {
        Some(text) if *data_type == Type::BOOL => json!(text == "t"),
        Some(text) if NUMBERS.contains(data_type) => text.parse().unwrap_or(json!(text)),
        text => json!(text),
    };
    let mut rows = Rows::new();
    for message in client.simple_query(sql)? {
        if let SimpleQueryMessage::Row(row) = message {
            let columns = statement.columns().iter().enumerate();
            rows.push(columns.map(|(at, column)| cell(row.get(at), column.type_())).collect());
        }
    }
    Ok((statement.columns().iter().map(|column| column.name().to_owned()).collect(), rows))
}

/// Equality, up to the last digits of a float and the ways in which SQLite stores a value.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Bool(flag), other) | (other, Value::Bool(flag)) => {
            is_same(&json!(u8::from(*flag)), other)
        }
        (Value::String(a), Value::String(b)) => {
            a.trim_end_matches(" 00:00:00") == b.trim_end_matches(" 00:00:00")
        }
        _ => match a.as_f64().zip(b.as_f64()).filter(|_| a.is_f64() || b.is_f64()) {
            Some((a, b)) => (a - b).abs() <= 1e-7 * a.abs().max(b.abs()).max(1.0),
            None => a == b,
        },
    }
}

/// Whether the query has an `ORDER BY` outside all brackets and quotes.
fn is_ordered(query: &str) -> bool {
    let (mut outside, mut level) = (String::new(), 0);
    for letter in query.split('\'').step_by(2).flat_map(str::chars) {
        level += i32::from(letter == '(') - i32::from(letter == ')');
        outside.push(if level == 0 && letter != ')' { letter.to_ascii_lowercase() } else { ' ' });
    }
    Vec::from_iter(outside.split_whitespace()).windows(2).any(|pair| pair == ["order", "by"])
}
