//! The `eggplan` command.

fn main() {}
