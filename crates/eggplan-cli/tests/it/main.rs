//! Tests of the `eggplan` binary.

mod commands;
mod database;
mod live;
mod model;
mod page;
mod postgres;
mod statistics;
mod substrait;

use std::process::Command;

use tempfile::TempDir;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/model.json");

/// A directory to run the binary in.
struct Folder(TempDir);

struct Outcome {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| folder.write(name, content));
        folder
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), content).unwrap();
    }

    /// Runs with the words of `flags`, and then `last` unless it is empty.
    fn run(&self, flags: &str, last: &str) -> Outcome {
        let flags = flags.split(' ').map(|flag| if flag == "SAMPLE" { SAMPLE } else { flag });
        let output = Command::new(env!("CARGO_BIN_EXE_eggplan"))
            .args(flags.chain((!last.is_empty()).then_some(last)))
            .current_dir(self.0.path())
            .output()
            .unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code(), out, err }
    }

    #[track_caller]
    fn output(&self, flags: &str, last: &str) -> String {
        let Outcome { status, out, err } = self.run(flags, last);
        assert_eq!((status, err.as_str()), (Some(0), ""));
        out
    }

    #[track_caller]
    fn json(&self, flags: &str, last: &str) -> serde_json::Value {
        serde_json::from_str(&self.output(&format!("{flags} --format json"), last)).unwrap()
    }

    #[track_caller]
    fn assert_fails(&self, flags: &str, last: &str, expected: &str) {
        let Outcome { status, out, err } = self.run(flags, last);
        assert_eq!((status, out.as_str()), (Some(1), ""), "{err}");
        assert!(err.contains(expected), "{err}");
    }
}
