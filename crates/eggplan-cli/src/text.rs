//! Reading text from files and standard input.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// A text, and what to call it in a message.
pub(crate) struct Text {
    pub(crate) name: String,
    pub(crate) content: String,
}

impl Text {
    /// Reads a file, or standard input for `-`.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        let read = match name.as_str() {
            "-" => decoded(io::stdin()).read_to_end(&mut bytes),
            _ => File::open(path).and_then(|file| decoded(file).read_to_end(&mut bytes)),
        };
        read.with_context(|| format!("cannot read {name}"))?;
        let content = String::from_utf8(bytes).map_err(|error| {
            let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            not_utf8(&name, before.split(|byte| *byte == b'\n').count() as u64)
        })?;
        Ok(Self { name, content })
    }
}

pub(crate) fn not_utf8(file: impl Display, line: u64) -> Error {
    anyhow!("{file}, line {line}: this is not UTF-8; save it as that")
}

/// The bytes as UTF-8, without a byte order mark. With one, they may also be UTF-16.
pub(crate) fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
