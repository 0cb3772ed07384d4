//! `CREATE DOMAIN`, `CREATE TYPE` and `CREATE COLLATION`, and the types that DDL names.

use eggplan_ir::{Catalog, DataType, Name, OwnType, Server, Table};
use sqlparser::ast::{self, Ident, ObjectName, ObjectNamePart};
use sqlparser::parser::Parser;

use super::loader::Loader;
use super::script::{at_end, is_true, list, settings, skip, take, take_any};
use crate::error::Result;
use crate::names::WrittenTable;
use crate::parse::Parsed;
use crate::types;

impl Loader<'_> {
    pub(super) fn server(&self) -> &Server {
        self.catalog.functions().server()
    }

    pub(super) fn server_mut(&mut self) -> &mut Server {
        self.catalog.functions_mut().server_mut()
    }

    /// The schema, if it is known, and the name of a new type, collation or function.
    pub(super) fn new_object(&self, name: &ObjectName) -> (Option<Name>, Name) {
        let (schema, name) = types::schema_and_name(name).unwrap_or_default();
        (schema.or_else(|| self.current_schema().cloned()), name)
    }

    /// A type of which eggplan knows only how it was written.
    pub(super) fn unknown_type(&self, declared: &str) -> DataType {
        if self.server().text.is_some() { DataType::opaque() } else { DataType::other(declared) }
    }

    /// Reads the name after `COLLATE`. SQLite takes one on any type, where it has no effect.
    pub(super) fn collate(&self, parser: &mut Parser, base: DataType) -> Result<DataType> {
        let name = parser.parse_object_name(false).or_syntax_error()?;
        let (schema, last) = types::schema_and_name(&name).unwrap_or_default();
        Ok(match self.server().collation(schema.as_deref(), &last) {
            Some((schema, false)) if base.is_text() => types::collation(schema, &last, false),
            _ if self.server().text.is_some() => types::under(&base, &name, self.server())?,
            _ => types::collated(&base, &name, self.dialect).unwrap_or(base),
        })
    }

    pub(super) fn create_domain(&mut self, parser: &mut Parser) -> Result<()> {
        let (schema, name) = self.new_object(&parser.parse_object_name(false).or_syntax_error()?);
        self.optional = Some(format!("the domain {name}"));
        take(parser, "as");
        let mut base = self.column_type(parser)?.data_type;
        while !at_end(parser) {
            if take(parser, "collate") {
                base = self.collate(parser, base)?;
            } else {
                skip(parser);
            }
        }
        self.server_mut().add_type(schema, name, OwnType::Domain(base));
        Ok(())
    }

    pub(super) fn create_type(&mut self, parser: &mut Parser) -> Result<()> {
        take(parser, "if not exists");
        let mut written = parser.parse_object_name(false).or_syntax_error()?;
        let (schema, name) = self.new_object(&written);
        self.optional = Some(format!("the type {name}"));
        if take_any(parser, &["as enum", "as range"]) {
            if let Some(schema) = schema.as_ref().filter(|_| written.0.len() == 1) {
                let schema = Ident::with_quote('"', schema.as_str());
                written.0.insert(0, ObjectNamePart::Identifier(schema));
            }
            let ordered = types::other(&ast::DataType::Custom(written, Vec::new()));
            self.server_mut().add_type(schema, name, OwnType::Ordered(ordered));
            return Ok(());
        }
        self.server_mut().add_type(schema, name, OwnType::Opaque);
        if take(parser, "as") {
            let name = self.full_name(&WrittenTable::new(&written, self.dialect)?);
            let mut row = Table::new(name.clone(), []);
            list(parser, |parser| self.element(parser, &mut row, &mut Vec::new()))?;
            self.known.unlisted.insert(name.clone(), row.clone());
            self.known.composites.insert(name, row.columns);
        }
        Ok(())
    }

    pub(super) fn create_sequence(&mut self, parser: &mut Parser) -> Result<()> {
        take(parser, "if not exists");
        let written = self.table_name(parser)?;
        let counts =
            ["last_value", "log_cnt"].map(|it| eggplan_ir::Column::new(it, DataType::Int64));
        let columns =
            counts.into_iter().chain([eggplan_ir::Column::new("is_called", DataType::Boolean)]);
        let mut state = Table::new(self.full_name(&written), columns);
        state.volatile = true;
        self.known.unlisted.insert(state.name.clone(), state);
        Ok(())
    }

    pub(super) fn create_collation(&mut self, parser: &mut Parser) -> Result<()> {
        take(parser, "if not exists");
        let (schema, name) = self.new_object(&parser.parse_object_name(false).or_syntax_error()?);
        let mut deterministic = true;
        if take(parser, "from") {
            deterministic = self.collate(parser, DataType::Text)?.equal_means_identical();
        } else {
            settings(parser, |parser, setting| {
                deterministic &= setting != "deterministic" || is_true(parser);
                Ok(())
            })?;
        }
        self.server_mut().add_collation(schema, name, deterministic);
        Ok(())
    }
}
