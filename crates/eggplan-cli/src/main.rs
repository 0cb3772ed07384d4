//! The `eggplan` command line.

mod commands;
mod diagnostic;
mod measure;
mod model;
mod planning;
mod progress;
mod rows;
mod server;
mod source;
mod substrait;
mod text;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;

// Planning makes many small allocations, a fifth of its time with the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A cost-based SQL optimizer: see a query's best plan, print it as SQL, or run it.
#[derive(Parser)]
#[command(name = "eggplan", version, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let cli = Cli::parse_from(std::env::args_os().map(shield_comment));
    let mut out = BufWriter::new(io::stdout().lock());
    let done = cli.command.run(&mut out);
    match done.and(out.flush().map_err(Into::into)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            diagnostic::report(&error);
            ExitCode::FAILURE
        }
    }
}

/// Keeps SQL that opens with a `--` comment from being taken for a flag.
fn shield_comment(argument: OsString) -> OsString {
    match argument.to_str() {
        Some(sql) if sql.starts_with("--") && sql.contains('\n') => format!(" {sql}").into(),
        _ => argument,
    }
}

/// Whether the reader of the output, such as `head`, has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
}
