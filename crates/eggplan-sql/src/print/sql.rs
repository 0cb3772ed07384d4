//! Pieces of SQL text, and their layout.

use std::fmt;

use itertools::Itertools;

// Layout is marked with NUL, which no name or literal holds, so indenting cannot alter users' text.
/// Starts a new line.
pub(super) const LINE: &str = "\0\n";
/// Indents the lines that follow.
pub(super) const INDENT: &str = "\0>";
/// Undoes [`INDENT`].
pub(super) const OUTDENT: &str = "\0<";

/// Precedes the number of a parameter, which is not printed.
const NUMBER: &str = "\0$";
/// Precedes the spelling of that parameter.
const SPELLING: &str = "\0=";

/// Indentation stops here, so that the text stays linear in the plan.
const MAX_INDENT: usize = 20;
/// A list that is longer than this gets a line for each item.
const LINE_WIDTH: usize = 80;
/// The longest text that may be written out more than once.
const MAX_REPEATED: usize = 200;
/// The longest flat chain of one operator. SQLite parses a chain into a tree of at most 1,000 levels.
const MAX_CHAIN: usize = 100;

/// What a piece of SQL holds, as a set of the bits below.
pub(super) type Holds = u8;
pub(super) const COLUMN: Holds = 1;
pub(super) const AGGREGATE: Holds = 1 << 1;
pub(super) const WINDOW: Holds = 1 << 2;
pub(super) const SUBQUERY: Holds = 1 << 3;
pub(super) const VOLATILE: Holds = 1 << 4;
pub(super) const COLLATE: Holds = 1 << 5;
/// An aggregate or window call has landed in a subquery, where it would mean something else.
pub(super) const MISPLACED: Holds = 1 << 6;

/// How tightly an expression binds, on the level that all three engines agree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Or,
    And,
    Not,
    Comparison,
    /// `||` and `COLLATE`. The engines rank them differently against arithmetic.
    Other,
    Sum,
    Product,
    Sign,
    Atom,
}

/// The text of an expression.
#[derive(Clone, Debug)]
pub(super) struct Sql {
    pub text: String,
    pub precedence: Precedence,
    pub holds: Holds,
}

impl Sql {
    pub(super) fn new(text: impl Into<String>, precedence: Precedence, holds: Holds) -> Self {
        Self { text: text.into(), precedence, holds }
    }

    /// A constant that needs no parentheses.
    pub(super) fn atom(text: impl Into<String>) -> Self {
        Self::new(text, Precedence::Atom, 0)
    }

    /// `table.name`, both already quoted.
    pub(super) fn column(table: &str, name: &str) -> Self {
        Self::new(format!("{table}.{name}"), Precedence::Atom, COLUMN)
    }

    /// A parameter, which [`parameters`] will find.
    pub(super) fn parameter(number: u32, spelling: &str) -> Self {
        Self::atom(format!("{NUMBER}{number}{SPELLING}{spelling}"))
    }

    /// A query in parentheses.
    pub(super) fn subquery(query: &str) -> Self {
        Self::new(parenthesize(query), Precedence::Atom, SUBQUERY)
    }

    /// `name(arguments)`.
    pub(super) fn call(name: &str, arguments: &[Sql]) -> Self {
        let text = format!("{name}({})", arguments.iter().format(", "));
        Self::new(text, Precedence::Atom, holds(arguments))
    }

    /// `self operator right`, which associates to the left if it is arithmetic.
    pub(super) fn infix(&self, operator: &str, right: &Sql, precedence: Precedence) -> Self {
        let (left_needs, right_needs) = match precedence {
            Precedence::Sum => (Precedence::Sum, Precedence::Product),
            Precedence::Product => (Precedence::Product, Precedence::Sign),
            Precedence::Comparison => (Precedence::Other, Precedence::Other),
            _ => (Precedence::Atom, Precedence::Atom),
        };
        let text = format!("{} {operator} {}", self.at(left_needs), right.at(right_needs));
        Self::new(text, precedence, self.holds | right.holds)
    }

    /// `self suffix`, such as `IS NULL`.
    pub(super) fn test(&self, suffix: &str) -> Self {
        let text = format!("{} {suffix}", self.at(Precedence::Other));
        Self::new(text, Precedence::Comparison, self.holds)
    }

    pub(super) fn not(&self) -> Self {
        Self::new(format!("NOT {}", self.at(Precedence::Atom)), Precedence::Not, self.holds)
    }

    /// The text as an operand that must bind at least as tightly as `needed`.
    pub(super) fn at(&self, needed: Precedence) -> impl fmt::Display {
        let (open, close) = if self.precedence < needed { ("(", ")") } else { ("", "") };
        fmt::from_fn(move |f| write!(f, "{open}{}{close}", self.text))
    }

    pub(super) fn has(&self, any: Holds) -> bool {
        self.holds & any != 0
    }

    pub(super) fn with(self, more: Holds) -> Self {
        Self { holds: self.holds | more, ..self }
    }

    /// Whether it may be written out twice.
    pub(super) fn is_cheap(&self) -> bool {
        self.text.len() <= MAX_REPEATED && !self.has(SUBQUERY | VOLATILE)
    }

    /// Whether all rows have the same value. As a key, SQL would take it for a position.
    pub(super) fn is_constant(&self) -> bool {
        !self.has(!COLLATE)
    }
}

impl fmt::Display for Sql {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// What any of the parts holds.
pub(super) fn holds(parts: &[Sql]) -> Holds {
    parts.iter().fold(0, |all, part| all | part.holds)
}

/// The operands with `separator`, an `AND` or an `OR`, between them.
pub(super) fn chain(operands: &[Sql], separator: &str, precedence: Precedence) -> Sql {
    if let [only] = operands {
        return only.clone();
    }
    if operands.len() > MAX_CHAIN {
        let parts = operands.chunks(MAX_CHAIN).map(|part| chain(part, separator, precedence));
        return chain(&parts.collect_vec(), separator, precedence);
    }
    let text = operands.iter().map(|operand| operand.at(Precedence::Not)).join(separator);
    Sql::new(text, precedence, holds(operands))
}

/// The conjuncts of a clause, on a line each if they are long.
pub(super) fn conjunction(conjuncts: &[Sql]) -> String {
    match conjuncts {
        [] => "TRUE".to_owned(),
        _ if fits_line(conjuncts.iter().map(|conjunct| &conjunct.text)) => {
            chain(conjuncts, " AND ", Precedence::And).text
        }
        [only] => only.text.clone(),
        _ => format!(
            "{INDENT}{}{OUTDENT}",
            chain(conjuncts, &format!("{LINE}AND "), Precedence::And)
        ),
    }
}

/// `keyword` and a list, with a line for each item if they are long.
pub(super) fn list(keyword: &str, items: &[String]) -> String {
    if items.is_empty() {
        return keyword.to_owned();
    }
    if items.len() == 1 || fits_line(items.iter()) {
        return format!("{keyword} {}", items.join(", "));
    }
    format!("{keyword}{INDENT}{LINE}{}{OUTDENT}", items.join(&format!(",{LINE}")))
}

fn fits_line<'a>(items: impl Iterator<Item = &'a String> + Clone) -> bool {
    items.clone().map(|item| item.len() + 2).sum::<usize>() <= LINE_WIDTH
        && items.into_iter().all(|item| !item.contains(LINE))
}

/// A query or a join in parentheses, indented unless it is one line.
pub(super) fn parenthesize(query: &str) -> String {
    if query.contains(LINE) {
        format!("({INDENT}{LINE}{query}{OUTDENT}{LINE})")
    } else {
        format!("({query})")
    }
}

/// The number of each parameter in the text, from left to right.
pub(super) fn parameters(marked: &str) -> impl Iterator<Item = u32> {
    marked.split(NUMBER).skip(1).filter_map(|rest| rest.split_once(SPELLING)?.0.parse().ok())
}

/// Turns the marks into line breaks and spaces.
pub(super) fn lay_out(marked: &str) -> String {
    let mut parts = marked.split('\0');
    let mut text = String::with_capacity(marked.len());
    text.extend(parts.next());
    let mut depth = 0_usize;
    for (mark, rest) in parts.filter_map(|part| part.split_at_checked(1)) {
        match mark {
            "$" => continue,
            "=" => {}
            ">" => depth += 1,
            "<" => depth = depth.saturating_sub(1),
            _ => {
                text.push('\n');
                text.extend(std::iter::repeat_n("  ", depth.min(MAX_INDENT)));
            }
        }
        text.push_str(rest);
    }
    text
}
