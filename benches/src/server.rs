//! A PostgreSQL cluster that lives as long as one test or benchmark.

use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use postgres::{Client, NoTls};
use rusqlite::types::ValueRef;
use tempfile::TempDir;

use crate::tpch;

/// PostgreSQL does not run as root, so for root it runs as `nobody`.
#[cfg(unix)]
const NOBODY: u32 = 65534;

/// A cluster in a temporary directory. It trusts its socket, and asks for a password on loopback.
pub struct Server {
    folder: TempDir,
    programs: PathBuf,
    /// The port on 127.0.0.1.
    pub port: u16,
}

impl Server {
    /// Starts a cluster, or says that the test is skipped because PostgreSQL is not installed.
    pub fn start() -> Option<Self> {
        Self::start_with(&[], "")
    }

    /// The same, with further files in the data directory and further lines of configuration.
    pub fn start_with(files: &[(&str, &str)], configuration: &str) -> Option<Self> {
        let Some(programs) = programs() else {
            assert!(std::env::var_os("EGGPLAN_REQUIRE_POSTGRES").is_none(), "initdb was not found");
            // The test harness hides what `eprintln!` writes in a test that passes.
            let test = std::thread::current().name().unwrap_or_default().to_owned();
            #[expect(clippy::explicit_write, reason = "the test harness would hide `eprintln!`")]
            writeln!(std::io::stderr(), "skipped {test}: PostgreSQL is not installed").unwrap();
            return None;
        };
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { folder: tempfile::tempdir().unwrap(), programs, port };
        hand_over(server.folder(), 0o700);
        let options = "-D data -U postgres -E UTF8 --locale=C --no-sync --auth-local=trust --auth-host=scram-sha-256";
        server.run("initdb", options.split(' '));
        let configuration = format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = '{}'\n\
             fsync = off\njit = off\ntimezone = UTC\nautovacuum = off\n{configuration}\n",
            server.folder().display()
        );
        for (name, content) in files.iter().chain([&("postgresql.auto.conf", &*configuration)]) {
            let path = server.folder().join("data").join(name);
            std::fs::write(&path, content).unwrap();
            hand_over(&path, 0o600);
        }
        server.run("pg_ctl", ["start", "-D", "data", "-l", "log"]);
        Some(server)
    }

    /// The directory that holds the socket and `data`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The address of the socket, for the superuser. Further `key=value` pairs may follow it.
    pub fn address(&self) -> String {
        format!(
            "host='{}' port={} user=postgres dbname=postgres",
            self.folder().display(),
            self.port
        )
    }

    /// A new connection as the superuser.
    pub fn client(&self) -> Client {
        Client::connect(&self.address(), NoTls).unwrap()
    }

    /// Runs statements as the superuser.
    pub fn execute(&self, script: &str) {
        self.client().batch_execute(script).unwrap();
    }

    /// What `pg_dump --schema-only` writes.
    pub fn dump(&self) -> String {
        self.dump_of("postgres")
    }

    /// The same for another database.
    pub fn dump_of(&self, database: &str) -> String {
        self.dump_with(database, "--schema-only")
    }

    /// What `pg_dump` writes of a database with these options.
    pub fn dump_with(&self, database: &str, options: &str) -> String {
        let address = format!("{} dbname={database}", self.address());
        self.run("pg_dump", options.split(' ').chain([&*address]))
    }

    /// Creates and fills the TPC-H tables, their indexes and six materialized views.
    pub fn load_tpch(&self, scale: f64) {
        let (source, mut client) = (tpch::generate(scale), self.client());
        // The data obeys its foreign keys, and checking each row takes most of the time.
        client
            .batch_execute(&format!("{}; SET session_replication_role = replica", tpch::SCHEMA))
            .unwrap();
        for table in "region nation part supplier partsupp customer orders lineitem".split(' ') {
            let mut copy = client.copy_in(&format!("COPY {table} FROM STDIN")).unwrap();
            let mut select = source.prepare(&format!("SELECT * FROM {table}")).unwrap();
            let (width, mut rows) = (select.column_count(), select.raw_query());
            while let Some(row) = rows.next().unwrap() {
                let cells = (0..width).map(|at| match row.get_ref_unwrap(at) {
                    ValueRef::Integer(number) => number.to_string(),
                    ValueRef::Real(number) => number.to_string(),
                    text => text.as_str().unwrap().to_owned(),
                });
                writeln!(copy, "{}", cells.collect::<Vec<_>>().join("\t")).unwrap();
            }
            copy.finish().unwrap();
        }
        client.batch_execute(&format!("{} {}", tpch::INDEXES, tpch::VIEWS)).unwrap();
        client.batch_execute("VACUUM ANALYZE").unwrap();
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.current_dir(self.folder()).env_clear().env("LC_ALL", "C");
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::uid(&self.folder().metadata().unwrap()) == NOBODY {
            use std::os::unix::process::CommandExt;
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn run<'a>(&self, program: &str, arguments: impl IntoIterator<Item = &'a str>) -> String {
        let output = self.command(program).args(arguments).output().unwrap();
        let log = std::fs::read_to_string(self.folder().join("log")).unwrap_or_default();
        assert!(
            output.status.success(),
            "{program}: {}{log}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output();
    }
}

/// The directory of `initdb`: on the path, or else where Debian puts its newest release.
fn programs() -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let newest = debian
        .map(|release| release.path().join("bin"))
        .filter(|bin| bin.join("initdb").exists())
        .max();
    let initdb =
        std::env::split_paths(&path).find_map(|folder| folder.join("initdb").canonicalize().ok());
    initdb.and_then(|file| Some(file.parent()?.to_owned())).or(newest).filter(|_| cfg!(unix))
}

/// Makes a file that this process created private to the user that the server runs as.
#[cfg_attr(not(unix), allow(unused_variables))]
fn hand_over(path: &Path, mode: u32) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(mode)).unwrap();
        if path.metadata().unwrap().uid() == 0 {
            chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }
}
