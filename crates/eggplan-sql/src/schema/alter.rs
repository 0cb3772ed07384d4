//! `ALTER TABLE`, which is how `pg_dump` adds keys and partitions.

use eggplan_ir::Table;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::constraint::starts_table_constraint;
use super::loader::Loader;
use super::script::{expected, sees, skip_item, take, take_any};
use crate::SqlError;
use crate::error::Result;

/// The actions that change nothing that eggplan knows of.
const IGNORED: [&str; 11] = [
    "owner to",
    "enable",
    "disable",
    "force",
    "no force",
    "cluster on",
    "set",
    "reset",
    "replica",
    "validate",
    "options",
];

impl Loader<'_> {
    pub(super) fn alter_table(&mut self, parser: &mut Parser) -> Result<()> {
        let may_lack = take(parser, "if exists");
        take(parser, "only");
        let name = self.table_name(parser)?;
        self.optional =
            self.missing.contains(&name.name.name).then(|| format!("a change to {}", name.exact()));
        let mut table = match self.table(&name) {
            Ok(table) => table,
            // pg_dump also says ALTER TABLE of sequences and views, and drops what is not there.
            Err(_) if may_lack || !["add", "attach"].iter().any(|word| sees(parser, word)) => {
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        self.optional = None;
        loop {
            self.alteration(parser, &mut table)?;
            skip_item(parser);
            if !parser.consume_token(&Token::Comma) {
                self.catalog.add_table(table);
                return Ok(());
            }
        }
    }

    fn alteration(&mut self, parser: &mut Parser, table: &mut Table) -> Result<()> {
        let first = parser.peek_token();
        let refused =
            || SqlError::unsupported(format_args!("this ALTER TABLE … {first}")).at(first.span);
        if take(parser, "add") {
            if !starts_table_constraint(parser) {
                take(parser, "column");
                if take(parser, "if not exists")
                    && self
                        .name(parser)?
                        .column_of(table)
                        .inspect_err(|_| parser.prev_token())
                        .is_ok()
                {
                    return Ok(());
                }
            }
            let mut constraints = Vec::new();
            self.element(parser, table, &mut constraints)?;
            return constraints.into_iter().try_for_each(|each| self.add_constraint(table, each));
        }
        if take(parser, "attach partition") {
            let child = self.table(&self.table_name(parser)?)?.name;
            self.attach_partition(parser, table, &child)?;
        } else if take(parser, "enable row level security") {
            self.secured.insert(table.name.clone());
        } else if take(parser, "inherit") {
            self.inherited.insert(self.table(&self.table_name(parser)?)?.name);
        } else if take_any(parser, &["alter column", "alter"]) {
            let position = self.name(parser)?.column_of(table)?;
            if sees(parser, "type") || sees(parser, "set data") {
                return Err(refused());
            } else if take(parser, "set not null") {
                table.columns[position].nullable = false;
            } else if take(parser, "drop not null") {
                table.columns[position].nullable = true;
            }
        } else if take_any(parser, &["set schema", "drop", "rename", "detach"]) {
            // To pass over these would leave facts that are no longer true.
            return Err(refused());
        } else if !take_any(parser, &IGNORED) {
            return Err(expected(parser, "an action such as ADD CONSTRAINT"));
        }
        Ok(())
    }
}
