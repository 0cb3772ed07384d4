//! The forms that an expression takes.

use std::cmp::Ordering;

use crate::{ColumnId, Expr, ScalarFunction, Value};

/// The top of an expression. Each form means what it means in PostgreSQL.
///
/// Integers and decimals may meet in one comparison, list or sum. Any other mix of types has an
/// explicit [`Cast`](Self::Cast), apart from arithmetic on dates, times and intervals.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum ExprKind {
    /// A column of an input, or of the left side of an enclosing Apply.
    Column(ColumnId),
    /// A constant.
    Literal(Value),
    /// `$1`, `$2` and so on: fixed for one run of the plan, but not known when planning.
    Parameter(u32),
    /// `NOT`. Also spells `IS NOT NULL`, `IS NOT TRUE`, `NOT IN` and `NOT LIKE`.
    Not(Expr),
    /// Two or more conditions that must all hold, evaluated in any order.
    And(Vec<Expr>),
    /// Two or more conditions of which one must hold, evaluated in any order.
    Or(Vec<Expr>),
    /// A comparison.
    Compare(CompareOp, Expr, Expr),
    /// `IS NULL`.
    IsNull(Expr),
    /// `IS TRUE`. `x IS FALSE` is `(NOT x) IS TRUE`.
    IsTrue(Expr),
    /// `value IN (items)`, with at least one item.
    InList(Expr, Vec<Expr>),
    /// Arithmetic. Division of integers truncates, and division by zero is an error.
    Arithmetic(ArithmeticOp, Expr, Expr),
    /// Unary minus.
    Negate(Expr),
    /// `CASE WHEN … THEN … ELSE … END`. Only the chosen result is evaluated.
    Case(Vec<(Expr, Expr)>, Expr),
    /// Conversion to the expression's own type. A cast to collated text spells `COLLATE`.
    Cast(Expr),
    /// `value LIKE pattern`.
    Like(LikeOptions, Expr, Expr),
    /// A function call.
    Call(ScalarFunction, Vec<Expr>),
    /// `value = ANY (array)`: an `IN` whose items are not known when planning. For an empty array
    /// it is `FALSE`, even if the value is NULL.
    InArray(Expr, Expr),
}

/// How a `LIKE` reads its pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct LikeOptions {
    /// The character that makes the next one literal.
    pub escape: Option<char>,
    /// Which letters match their other case.
    pub case: LetterCase,
}

impl LikeOptions {
    /// A pattern with this escape character, if any, and this treatment of case.
    pub fn new(escape: Option<char>, case: LetterCase) -> Self {
        Self { escape, case }
    }
}

/// PostgreSQL's plain `LIKE`.
impl Default for LikeOptions {
    fn default() -> Self {
        Self { escape: Some('\\'), case: LetterCase::Exact }
    }
}

/// Which letters match their other case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum LetterCase {
    /// None, as in PostgreSQL's `LIKE`.
    Exact,
    /// `A` to `Z`, as in SQLite's `LIKE`.
    IgnoreAscii,
    /// All, as in `ILIKE`.
    Ignore,
}

/// A comparison operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum CompareOp {
    /// `=`
    Eq,
    /// `<>`
    NotEq,
    /// `<`
    Lt,
    /// `<=`
    LtEq,
    /// `>`
    Gt,
    /// `>=`
    GtEq,
    /// `IS DISTINCT FROM`, which is never NULL.
    Distinct,
    /// `IS NOT DISTINCT FROM`, which is never NULL.
    NotDistinct,
}

impl CompareOp {
    /// The operator that says the same with its operands swapped.
    pub fn flipped(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::LtEq => Self::GtEq,
            Self::Gt => Self::Lt,
            Self::GtEq => Self::LtEq,
            symmetric => symmetric,
        }
    }

    /// The operator that gives `NOT` of this one.
    pub fn negated(self) -> Self {
        match self {
            Self::Eq => Self::NotEq,
            Self::NotEq => Self::Eq,
            Self::Lt => Self::GtEq,
            Self::LtEq => Self::Gt,
            Self::Gt => Self::LtEq,
            Self::GtEq => Self::Lt,
            Self::Distinct => Self::NotDistinct,
            Self::NotDistinct => Self::Distinct,
        }
    }

    /// Whether it holds for two values, neither NULL, that compare as `ordering`.
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Eq | Self::NotDistinct => ordering.is_eq(),
            Self::NotEq | Self::Distinct => ordering.is_ne(),
            Self::Lt => ordering.is_lt(),
            Self::LtEq => ordering.is_le(),
            Self::Gt => ordering.is_gt(),
            Self::GtEq => ordering.is_ge(),
        }
    }

    /// Whether a NULL operand makes it NULL.
    pub fn is_strict(self) -> bool {
        !matches!(self, Self::Distinct | Self::NotDistinct)
    }

    /// The operator in standard SQL.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Eq => "=",
            Self::NotEq => "<>",
            Self::Lt => "<",
            Self::LtEq => "<=",
            Self::Gt => ">",
            Self::GtEq => ">=",
            Self::Distinct => "IS DISTINCT FROM",
            Self::NotDistinct => "IS NOT DISTINCT FROM",
        }
    }
}

/// An arithmetic operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum ArithmeticOp {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`, with the sign of the dividend.
    Remainder,
}

impl ArithmeticOp {
    /// The operator in SQL.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }
}

impl ExprKind {
    /// The operands, left to right.
    pub fn children(&self) -> impl Iterator<Item = &Expr> {
        use ExprKind::*;
        type Parts<'a> = (&'a [(Expr, Expr)], Option<&'a Expr>, &'a [Expr]);
        let (branches, one, rest): Parts<'_> = match self {
            Column(_) | Literal(_) | Parameter(_) => (&[], None, &[]),
            Not(a) | IsNull(a) | IsTrue(a) | Negate(a) | Cast(a) => (&[], Some(a), &[]),
            Compare(_, a, b) | Arithmetic(_, a, b) | Like(_, a, b) | InArray(a, b) => {
                (&[], Some(a), std::slice::from_ref(b))
            }
            And(items) | Or(items) | Call(_, items) => (&[], None, items),
            InList(value, items) => (&[], Some(value), items),
            Case(branches, otherwise) => (branches, Some(otherwise), &[]),
        };
        branches.iter().flat_map(|(when, then)| [when, then]).chain(one).chain(rest)
    }

    /// The same form over other operands, which `map` is asked for from left to right.
    pub fn map(&self, mut map: impl FnMut(&Expr) -> Expr) -> Self {
        use ExprKind::*;
        match self {
            Column(_) | Literal(_) | Parameter(_) => self.clone(),
            Not(a) => Not(map(a)),
            IsNull(a) => IsNull(map(a)),
            IsTrue(a) => IsTrue(map(a)),
            Negate(a) => Negate(map(a)),
            Cast(a) => Cast(map(a)),
            Compare(op, a, b) => Compare(*op, map(a), map(b)),
            Arithmetic(op, a, b) => Arithmetic(*op, map(a), map(b)),
            Like(options, a, b) => Like(*options, map(a), map(b)),
            InArray(a, b) => InArray(map(a), map(b)),
            And(items) => And(items.iter().map(map).collect()),
            Or(items) => Or(items.iter().map(map).collect()),
            Call(function, items) => Call(function.clone(), items.iter().map(map).collect()),
            InList(value, items) => InList(map(value), items.iter().map(map).collect()),
            Case(branches, otherwise) => {
                let branches = branches.iter().map(|(when, then)| (map(when), map(then))).collect();
                Case(branches, map(otherwise))
            }
        }
    }
}
