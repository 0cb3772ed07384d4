//! SQLite's further ways to resolve a name, and its names for results.

use eggplan_ir::{Expr, Output};
use hashbrown::HashSet;
use sqlparser::ast::{self, Ident, SelectItem};
use sqlparser::tokenizer::{Span, Token};

use crate::SqlError;
use crate::binder::Context;
use crate::binder::Source;
use crate::error::Result;
use crate::names::lower_case;
use crate::parse::is_word;

impl<'a> Context<'a> {
    /// The select item with this alias, unless `FROM` has a column of that name.
    pub(super) fn sqlite_alias(&mut self, name: &Ident) -> Result<Option<Expr>> {
        let name = self.written(name);
        let aliased = self.frame.aliases.iter().find_map(|item| match item {
            SelectItem::ExprWithAlias { expr, alias } if name.matches(&alias.value, true) => {
                Some(expr)
            }
            _ => None,
        });
        let Some(expr) = aliased else { return Ok(None) };
        if self.frame.scope.find(&[], &name, true)?.is_some() {
            return Ok(None);
        }
        let aliases = std::mem::take(&mut self.frame.aliases);
        let value = self.expr(expr)?;
        self.frame.aliases = aliases;
        Ok(Some(value))
    }

    /// What a name that is no column means.
    pub(super) fn sqlite_name(&mut self, parts: &[Ident]) -> Result<Expr> {
        let is_rowid =
            |name: &Ident| ["rowid", "oid", "_rowid_"].contains(&&*lower_case(&name.value));
        match parts {
            [.., last] if is_rowid(last) => {
                let found =
                    self.rowid(&parts[..parts.len() - 1]).or_else(|| self.system_column(parts));
                found.ok_or_else(|| SqlError::unsupported("the rowid of anything but one table"))
            }
            [Ident { value, quote_style: Some('"'), .. }] => Ok(Expr::literal(value.as_str())),
            _ => Err(self.unknown_column(parts)),
        }
    }

    /// The column that is another name for the rowid of the table that `qualifier` names.
    fn rowid(&self, qualifier: &[Ident]) -> Option<Expr> {
        let table = self.qualifier(qualifier);
        let named = |source: &&Source| {
            table.as_ref().is_none_or(|(_, table)| {
                source.name.as_ref().is_some_and(|name| table.matches(name, true))
            })
        };
        let mut found =
            self.frames().map(|frame| frame.scope.sources.iter().filter(named).collect::<Vec<_>>());
        let [source] = found.find(|sources| !sources.is_empty())?[..] else { return None };
        let scan = source.scan.as_ref()?;
        let [key] = &scan.table.indexes.iter().find(|index| index.clustered)?.keys[..] else {
            return None;
        };
        key.expr.data_type().is_integer().then(|| scan.localize(&key.expr))
    }

    /// The text of each select item, which is its name in SQLite. Other dialects get none.
    pub(crate) fn item_texts(&self, select: &ast::Select) -> Vec<&'a str> {
        let Some((_, parser)) = self.text else { return Vec::new() };
        let start = select.select_token.0.span.start;
        let (mut low, mut high) = (0, parser.index());
        while low < high {
            let middle = low.midpoint(high);
            if parser.token_at(middle).span.start <= start {
                low = middle + 1
            } else {
                high = middle
            }
        }
        self.texts_from(low + usize::from(select.distinct.is_some()))
    }

    /// The same for the items of `RETURNING`.
    pub(crate) fn returning_texts(&self) -> Vec<&'a str> {
        let Some((_, parser)) = self.text else { return Vec::new() };
        let keyword =
            (0..parser.index()).rfind(|at| is_word(&parser.token_at(*at).token, "returning"));
        keyword.map_or_else(Vec::new, |at| self.texts_from(at + 1))
    }

    fn texts_from(&self, first: usize) -> Vec<&'a str> {
        const ENDS: [&str; 12] = [
            "on",
            "returning",
            "from",
            "where",
            "group",
            "having",
            "window",
            "order",
            "limit",
            "union",
            "except",
            "intersect",
        ];
        let Some((source, parser)) = self.text else { return Vec::new() };
        let (mut texts, mut item, mut level) = (Vec::new(), Span::empty(), 0_usize);
        for at in first.. {
            let token = parser.token_at(at);
            let is_end = |word: &&str| {
                is_word(&token.token, word) && !is_word(&parser.token_at(at - 1).token, "distinct")
            };
            match token.token {
                Token::Comma if level == 0 => {
                    texts.push(source.text(std::mem::replace(&mut item, Span::empty())));
                    continue;
                }
                Token::LParen => level += 1,
                Token::RParen if level > 0 => level -= 1,
                Token::RParen | Token::SemiColon | Token::EOF => break,
                _ if level == 0 && ENDS.iter().any(is_end) => break,
                _ => {}
            }
            item = item.union(&token.span);
        }
        texts.push(source.text(item));
        texts
    }
}

/// Numbers the repeats among a subquery's column names.
pub(super) fn make_distinct(outputs: &mut [Output]) {
    let mut taken = HashSet::new();
    let mut repeats = 0;
    for output in outputs {
        let original = output.name.clone();
        while !taken.insert(lower_case(&output.name)) {
            repeats += 1;
            output.name = format!("{original}:{repeats}").into();
        }
    }
}
