//! `CREATE EXTENSION`, whose functions and operators a dump does not list.

use sqlparser::parser::Parser;

use super::loader::Loader;
use super::script::{at_end, skip, take};
use crate::dialect::postgres::read::library;
use crate::error::Result;

/// The name of a widely used extension, and then a line as in the [`library`].
const EXTENSIONS: &str = include_str!("extensions.txt");

impl Loader<'_> {
    pub(super) fn create_extension(&mut self, parser: &mut Parser) -> Result<()> {
        take(parser, "if not exists");
        let (extension, mut schema) = (self.name(parser)?.name, self.current_schema().cloned());
        while !at_end(parser) {
            if take(parser, "schema") {
                schema = Some(self.name(parser)?.name);
            } else {
                skip(parser);
            }
        }
        let own = |line: &'static str| line.strip_prefix(&*extension)?.strip_prefix(' ');
        for (name, signatures) in EXTENSIONS.lines().filter_map(|line| own(line)?.split_once(' ')) {
            for overload in library::overloads(schema.as_ref(), signatures) {
                self.server_mut().add_overload(name, overload);
            }
        }
        Ok(())
    }
}
