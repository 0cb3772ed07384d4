//! `LIKE` and `ILIKE`.

use eggplan_ir::{Expr, LetterCase, LikeOptions, Value};

use super::sql::{Precedence, Sql};
use super::{Printer, Result};

const LOWER_ASCII: &str =
    "translate({0}, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')";

impl Printer {
    /// `a LIKE b`, with `not` before the operator, on an engine whose escape is `assumed` by default.
    pub(crate) fn standard_like(
        &mut self,
        options: LikeOptions,
        [a, b]: [&Expr; 2],
        not: &str,
        assumed: Option<char>,
    ) -> Result<Sql> {
        let known = b.as_literal().and_then(Value::as_str);
        let may_occur = |escape: &char| known.is_none_or(|text| text.contains(*escape));
        let escape = options.escape.filter(may_occur);
        let [mut value, mut pattern] = self.pair(a, b)?;
        let operator = match options.case {
            LetterCase::Exact => "LIKE",
            LetterCase::Ignore => "ILIKE",
            LetterCase::IgnoreAscii if !escape.is_some_and(|c| c.is_ascii_alphabetic()) => {
                value = self.template(LOWER_ASCII, &[value])?;
                pattern = match known {
                    Some(known) => self.text(&known.to_ascii_lowercase())?,
                    None => self.template(LOWER_ASCII, &[pattern])?,
                };
                "LIKE"
            }
            _ => return self.refuse("a LIKE that ignores case and escapes with a letter"),
        };
        let like = value.infix(&format!("{not}{operator}"), &pattern, Precedence::Comparison);
        let stated = (escape != assumed.filter(may_occur)).then(|| escape.into_iter().collect());
        self.with_escape(like, stated)
    }

    pub(crate) fn with_escape(&self, mut like: Sql, escape: Option<String>) -> Result<Sql> {
        if let Some(escape) = escape {
            like.text += &format!(" ESCAPE {}", self.text(&escape)?);
        }
        Ok(like)
    }
}
