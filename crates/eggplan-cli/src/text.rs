//! Reading text from files and standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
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
        let content = match name.as_str() {
            "-" => io::read_to_string(decoded(io::stdin())),
            _ => File::open(path).and_then(|file| io::read_to_string(decoded(file))),
        };
        Ok(Self { content: content.with_context(|| format!("cannot read {name}"))?, name })
    }
}

/// The bytes as UTF-8, without a byte order mark. With one, they may also be UTF-16.
pub(crate) fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
