//! `CREATE FUNCTION`, `AGGREGATE`, `OPERATOR` and `CAST`: what a familiar name may mean besides.

use eggplan_ir::{DataType, Name, Overload, OverloadKind, Volatility};
use sqlparser::ast::{self, ArrayElemTypeDef};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, Token};

use super::loader::Loader;
use super::script::{
    at_end, at_item_end, expect, list, rewind, sees, sees_bracket, settings, skip, skip_item, take,
    take_any,
};
use crate::error::Result;
use crate::parse::Parsed;
use crate::{Dialect, types};

/// The types of a parameter that takes every type.
const ANY: [&str; 5] =
    ["any", "anyelement", "anynonarray", "anycompatible", "anycompatiblenonarray"];

impl Loader<'_> {
    pub(super) fn create_function(&mut self, parser: &mut Parser) -> Result<()> {
        let (name, mut overload) = self.signature(parser, "function")?;
        if take(parser, "returns setof") || sees(parser, "returns table") {
            overload.kind = OverloadKind::Set;
        }
        if (!sees(parser, "returns null") && take(parser, "returns"))
            || overload.kind == OverloadKind::Set
        {
            self.result(parser, &mut overload)?;
        }
        read_attributes(parser, &mut overload);
        self.server_mut().add_overload(name, overload);
        Ok(())
    }

    /// Adds the changed function beside the old one, since a call is granted what both grant.
    pub(super) fn alter_function(&mut self, parser: &mut Parser) -> Result<()> {
        let (_, name) = self.new_object(&parser.parse_object_name(false).or_syntax_error()?);
        let start = parser.index();
        for mut new in self.server().overloads(&name).to_vec() {
            rewind(parser, start);
            read_attributes(parser, &mut new);
            let grants = |it: &Overload| (it.volatility, it.strict, it.leakproof);
            let is_known =
                |it: &Overload| it.parameters == new.parameters && grants(it) == grants(&new);
            if !self.server().overloads(&name).iter().any(is_known) {
                self.server_mut().add_overload(name.clone(), new);
            }
        }
        Ok(())
    }

    pub(super) fn create_aggregate(&mut self, parser: &mut Parser) -> Result<()> {
        let (name, mut overload) = self.signature(parser, "aggregate")?;
        overload.kind = OverloadKind::Aggregate;
        let (mut state, mut is_finished) = (DataType::opaque(), false);
        if sees_bracket(parser) {
            settings(parser, |parser, setting| {
                match setting {
                    "stype" => state = self.result_type(parser),
                    "finalfunc" => is_finished = true,
                    _ => {}
                }
                Ok(())
            })?;
        } else if self.dialect != Dialect::Sqlite {
            // The old syntax has one list, with the parameter among the settings.
            (overload.parameters, overload.defaults) = (vec![DataType::Unknown], 1);
        }
        overload.result = if is_finished { DataType::opaque() } else { state };
        self.server_mut().add_overload(name, overload);
        Ok(())
    }

    pub(super) fn create_operator(&mut self, parser: &mut Parser) -> Result<()> {
        let mut schema = self.current_schema().cloned();
        if parser.peek_nth_token_ref(1).token == Token::Period {
            schema = Some(self.name(parser)?.name);
            parser.advance_token();
        }
        let mut place = Span::empty();
        while !sees_bracket(parser) && !at_end(parser) {
            place = place.union(&parser.next_token().span);
        }
        let symbol = match self.source.text(place) {
            "!=" => "<>",
            symbol => symbol,
        };
        self.optional = Some(format!("the operator {symbol}"));
        let (mut operands, mut function) = ([None, None], (None, Name::default()));
        settings(parser, |parser, setting| {
            match setting {
                "leftarg" | "rightarg" => {
                    let written = parser.parse_data_type().ok();
                    operands[usize::from(setting == "rightarg")] =
                        Some(self.parameter_type(written));
                }
                "function" | "procedure" => {
                    let name = parser.parse_object_name(false).or_syntax_error()?;
                    function = types::schema_and_name(&name).unwrap_or_default();
                }
                _ => {}
            }
            Ok(())
        })?;
        let operands: Vec<_> = operands.into_iter().flatten().collect();
        let mut overloads = self.server().overloads(&function.1).to_vec();
        overloads.retain(|each| {
            each.parameters == operands
                && (each.schema == function.0 || (function.0.is_none() && !self.is_dump))
        });
        if overloads.is_empty() {
            overloads.push(Overload::new(None, operands, DataType::opaque()));
        }
        for mut overload in overloads {
            overload.schema = schema.clone();
            self.server_mut().add_overload(symbol, overload);
        }
        Ok(())
    }

    pub(super) fn create_cast(&mut self, parser: &mut Parser) -> Result<()> {
        self.optional = Some("a cast".into());
        parser.expect_token(&Token::LParen).or_syntax_error()?;
        let source = self.result_type(parser);
        expect(parser, "as")?;
        let target = self.result_type(parser);
        self.server_mut().add_cast(source, target);
        Ok(())
    }

    /// Reads `name (parameters)`.
    fn signature(&mut self, parser: &mut Parser, what: &str) -> Result<(Name, Overload)> {
        take(parser, "if not exists");
        let (schema, name) = self.new_object(&parser.parse_object_name(false).or_syntax_error()?);
        self.optional = Some(format!("the {what} {name}"));
        let mut overload = Overload::new(schema, Vec::new(), DataType::opaque());
        overload.columns = self.out_parameters(parser)?;
        list(parser, |parser| {
            self.parameter(parser, &mut overload);
            skip_item(parser);
            Ok(())
        })?;
        Ok((name, overload))
    }

    /// Reads `[mode] [name] [mode] type [DEFAULT …]`.
    fn parameter(&self, parser: &mut Parser, overload: &mut Overload) {
        let has_default =
            |parser: &Parser| sees(parser, "default") || parser.peek_token_ref().token == Token::Eq;
        let (mut is_input, mut written) = (!parser.consume_token(&Token::Mul), None);
        while !at_item_end(parser) && !has_default(parser) && !sees(parser, "order by") {
            let start = parser.index();
            if take(parser, "variadic") {
                overload.variadic = true;
            } else if take(parser, "out") {
                is_input = false;
            } else if take(parser, "in") {
                take(parser, "out");
            } else if parser.consume_token(&Token::Mod) {
                // `table.column%TYPE` may be any type.
                skip(parser);
            } else {
                written = parser.parse_data_type().ok();
                if written.is_none() || !(at_item_end(parser) || has_default(parser)) {
                    written = None;
                    rewind(parser, start);
                    skip(parser);
                }
            }
        }
        let written = match written {
            Some(ast::DataType::Array(ArrayElemTypeDef::SquareBracket(item, _)))
                if overload.variadic =>
            {
                Some(*item)
            }
            written => written.filter(|_| !overload.variadic),
        };
        if is_input {
            overload.parameters.push(self.parameter_type(written));
            overload.defaults += usize::from(has_default(parser));
        }
    }

    /// The type of a parameter, by what converts to it.
    fn parameter_type(&self, written: Option<ast::DataType>) -> DataType {
        let Some(written) = written else { return DataType::Unknown };
        match written.to_string().to_ascii_lowercase().trim_matches('"') {
            name if ANY.contains(&name) => DataType::Unknown,
            "name" => DataType::Text,
            "regclass" => DataType::other("regclass"),
            "regproc" | "regprocedure" | "regtype" | "regrole" | "regnamespace" | "regconfig" => {
                DataType::other("oid")
            }
            _ => self.unlimited(&written),
        }
    }

    pub(super) fn result_type(&self, parser: &mut Parser) -> DataType {
        let written = parser.parse_data_type().ok();
        let written = written.filter(|_| parser.peek_token_ref().token != Token::Mod);
        written.map_or_else(DataType::opaque, |written| self.unlimited(&written))
    }

    /// The type without its length or precision, which a function does not keep.
    fn unlimited(&self, written: &ast::DataType) -> DataType {
        match types::stored(written, self.server()) {
            Ok(DataType::Decimal(_)) => DataType::NUMERIC,
            Ok(DataType::Other(name)) if name.starts_with("any") => DataType::opaque(),
            stored => stored.unwrap_or_else(|_| DataType::opaque()),
        }
    }
}

/// Reads what follows a function's result, up to a body that is written as SQL.
fn read_attributes(parser: &mut Parser, overload: &mut Overload) {
    while !at_end(parser) && !sees(parser, "return") && !sees(parser, "begin atomic") {
        if take(parser, "immutable") {
            overload.volatility = Volatility::Immutable;
        } else if take(parser, "stable") {
            overload.volatility = Volatility::Stable;
        } else if take(parser, "volatile") {
            overload.volatility = Volatility::Volatile;
        } else if take_any(parser, &["strict", "returns null on null input"]) {
            overload.strict = true;
        } else if take(parser, "called on null input") {
            overload.strict = false;
        } else if take(parser, "not leakproof") {
            overload.leakproof = false;
        } else if take(parser, "leakproof") {
            overload.leakproof = true;
        } else if take(parser, "window") {
            overload.kind = OverloadKind::Other;
        } else {
            // What follows these is a name, as in `SET search_path TO stable`.
            let _ = take_any(parser, &["to", "language"])
                || parser.consume_token(&Token::Eq)
                || parser.consume_token(&Token::Comma);
            skip(parser);
        }
    }
}
