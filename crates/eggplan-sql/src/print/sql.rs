//! Pieces of SQL text, and their layout.

use std::fmt;

use eggplan_ir::ArithmeticOp;
use itertools::Itertools;

// Layout is marked with NUL, which no name or literal holds, so indenting cannot alter users' text.
/// Starts a new line.
pub(crate) const LINE: &str = "\0\n";
/// Indents the lines that follow.
pub(crate) const INDENT: &str = "\0>";
/// Undoes [`INDENT`].
pub(crate) const OUTDENT: &str = "\0<";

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
pub(crate) type Holds = u8;
pub(crate) const COLUMN: Holds = 1;
pub(crate) const AGGREGATE: Holds = 1 << 1;
pub(crate) const WINDOW: Holds = 1 << 2;
pub(crate) const SUBQUERY: Holds = 1 << 3;
pub(crate) const VOLATILE: Holds = 1 << 4;
pub(crate) const COLLATE: Holds = 1 << 5;
/// An aggregate or window call has landed in a subquery, where it would mean something else.
pub(crate) const MISPLACED: Holds = 1 << 6;

/// A computed key of `GROUP BY`, which a subquery cannot read.
pub(crate) const GROUPED: Holds = 1 << 7;

/// How tightly an expression binds, on the level that engines agree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Precedence {
    /// `OR`
    Or,
    /// `AND`
    And,
    /// `NOT`
    Not,
    /// `=`, `IS NULL`, `LIKE` and their kin.
    Comparison,
    /// `||`, `COLLATE` and any other operator. Engines rank them differently against arithmetic.
    Other,
    /// `+` and `-`.
    Sum,
    /// `*`, `/` and `%`.
    Product,
    /// A leading `-`.
    Sign,
    /// What never needs parentheses.
    Atom,
}

impl Precedence {
    pub(crate) fn of(op: ArithmeticOp) -> Self {
        if matches!(op, ArithmeticOp::Add | ArithmeticOp::Subtract) {
            Self::Sum
        } else {
            Self::Product
        }
    }
}

/// The SQL of an expression.
///
/// It knows whether it holds a column, an aggregate or a subquery, which decides where it may stand.
/// So put pieces together with its methods or a [template](super::Printer::template), not as text.
#[derive(Clone, Debug)]
pub struct Sql {
    pub(crate) text: String,
    pub(crate) precedence: Precedence,
    pub(crate) holds: Holds,
}

impl Sql {
    pub(crate) fn new(text: impl Into<String>, precedence: Precedence, holds: Holds) -> Self {
        Self { text: text.into(), precedence, holds }
    }

    /// A constant that needs no parentheses.
    pub fn atom(text: impl Into<String>) -> Self {
        Self::new(text, Precedence::Atom, 0)
    }

    /// `table.name`, both already quoted.
    pub(crate) fn column(table: &str, name: &str) -> Self {
        Self::new(format!("{table}.{name}"), Precedence::Atom, COLUMN)
    }

    /// The parameter of this number, spelled for instance `$1`.
    pub fn parameter(number: u32, spelling: &str) -> Self {
        Self::atom(format!("{NUMBER}{number}{SPELLING}{spelling}"))
    }

    /// A query in parentheses.
    pub(crate) fn subquery(query: &str) -> Self {
        Self::new(parenthesize(query), Precedence::Atom, SUBQUERY)
    }

    /// `name(arguments)`.
    pub fn call(name: &str, arguments: &[Sql]) -> Self {
        let text = format!("{name}({})", arguments.iter().format(", "));
        Self::new(text, Precedence::Atom, holds(arguments))
    }

    /// `self operator right`, which associates to the left if it is arithmetic.
    pub fn infix(&self, operator: &str, right: &Sql, precedence: Precedence) -> Self {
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
    pub(crate) fn test(&self, suffix: &str) -> Self {
        let text = format!("{} {suffix}", self.at(Precedence::Other));
        Self::new(text, Precedence::Comparison, self.holds)
    }

    pub(crate) fn not(&self) -> Self {
        Self::new(format!("NOT {}", self.at(Precedence::Atom)), Precedence::Not, self.holds)
    }

    /// The text as an operand that must bind at least as tightly as `needed`.
    pub(crate) fn at(&self, needed: Precedence) -> impl fmt::Display {
        let (open, close) = if self.precedence < needed { ("(", ")") } else { ("", "") };
        fmt::from_fn(move |f| write!(f, "{open}{}{close}", self.text))
    }

    pub(crate) fn has(&self, any: Holds) -> bool {
        self.holds & any != 0
    }

    pub(crate) fn with(self, more: Holds) -> Self {
        Self { holds: self.holds | more, ..self }
    }

    /// Whether it may be written out twice.
    pub(crate) fn is_cheap(&self) -> bool {
        self.text.len() <= MAX_REPEATED && !self.has(SUBQUERY | VOLATILE)
    }

    /// Whether all rows have the same value. As a key, SQL would take it for a position.
    pub(crate) fn is_constant(&self) -> bool {
        !self.has(!COLLATE)
    }
}

impl fmt::Display for Sql {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// What any of the parts holds.
pub(crate) fn holds(parts: &[Sql]) -> Holds {
    parts.iter().fold(0, |all, part| all | part.holds)
}

/// The operands with `separator`, an `AND` or an `OR`, between them.
pub(crate) fn chain(operands: &[Sql], separator: &str, precedence: Precedence) -> Sql {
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
pub(crate) fn conjunction(conjuncts: &[Sql]) -> String {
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
pub(crate) fn list(keyword: &str, items: &[String]) -> String {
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
pub(crate) fn parenthesize(query: &str) -> String {
    if query.contains(LINE) {
        format!("({INDENT}{LINE}{query}{OUTDENT}{LINE})")
    } else {
        format!("({query})")
    }
}

/// The number of each parameter in the text, from left to right.
pub(crate) fn parameters(marked: &str) -> impl Iterator<Item = u32> {
    marked.split(NUMBER).skip(1).filter_map(|rest| rest.split_once(SPELLING)?.0.parse().ok())
}

/// Turns the marks into line breaks and spaces.
pub(crate) fn lay_out(marked: &str) -> String {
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
