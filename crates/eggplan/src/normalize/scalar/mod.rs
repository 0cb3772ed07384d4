//! The normal form of expressions. Whatever is already simple comes back as the same `Expr`.

mod comparison;
mod equality;
mod logic;
mod ranges;

pub(super) use equality::respects_equality;
pub use equality::respects_equality_of;

use crate::ir::{
    ArithmeticOp, ColumnSet, CompareOp, DataType, Expr, ExprKind, LetterCase, Value, Volatility,
    with_stack,
};

/// A quotient with more decimals than this was probably rounded, which each engine does its own way.
const MAX_FOLDED_SCALE: u32 = 12;

/// The normal form of an expression, with the same value and type.
pub(crate) fn simplify(expr: &Expr) -> Expr {
    Simplifier::PLAIN.value(expr)
}

/// Whether normal conjuncts are true of no row.
pub(super) fn is_contradiction(conjuncts: &[Expr]) -> bool {
    conjuncts.first().is_some_and(|first| is_literal(first, false))
}

/// Whether it may become simpler once some columns are known not to be NULL.
pub(super) fn tests_for_null(expr: &Expr) -> bool {
    match expr.kind() {
        ExprKind::Column(_) | ExprKind::Literal(_) => false,
        ExprKind::IsNull(_) | ExprKind::IsTrue(_) => true,
        ExprKind::Compare(op, a, b) if a.size() == 1 && b.size() == 1 => !op.is_strict(),
        ExprKind::Compare(op, ..) if !op.is_strict() => true,
        ExprKind::Call(function, _) if function.builtin_name() == Some("coalesce") => true,
        _ => with_stack(|| expr.children().any(tests_for_null)),
    }
}

/// Finishes [`Simplifier::conjuncts`] for conjuncts that are each simple already.
pub(super) fn combine_conjuncts(conjuncts: &mut Vec<Expr>) {
    logic::combine(conjuncts, logic::Connective::And, Usage::Condition);
}

/// Whether it is the constant `truth`.
pub(super) fn is_literal(expr: &Expr, truth: bool) -> bool {
    matches!(expr.kind(), ExprKind::Literal(Value::Boolean(value)) if *value == truth)
}

/// Whether it has one value for the whole statement, and is sure to have it.
pub(super) fn is_constant(expr: &Expr) -> bool {
    expr.columns().is_empty() && !is_delicate(expr)
}

/// Whether it matters which rows the expression is evaluated on.
pub(super) fn is_delicate(expr: &Expr) -> bool {
    expr.is_volatile() || expr.can_fail()
}

/// Whether values of the two types may be compared without a cast.
pub(crate) fn comparable(a: &DataType, b: &DataType) -> bool {
    a == b || (a.is_exact_number() && b.is_exact_number())
}

/// What an expression's result is used for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Usage {
    Value,
    /// All that matters is whether it is true, so NULL and `FALSE` are alike.
    Condition,
}

#[derive(Clone, Copy)]
pub(super) struct Simplifier<'a> {
    /// The columns that are known not to be NULL.
    pub(super) not_null: &'a ColumnSet,
}

static NO_COLUMNS: ColumnSet = ColumnSet::new();

impl Simplifier<'_> {
    /// One that knows nothing of the columns.
    pub(super) const PLAIN: Simplifier<'static> = Simplifier { not_null: &NO_COLUMNS };

    pub(super) fn value(self, expr: &Expr) -> Expr {
        self.rewrite(expr, Usage::Value)
    }

    pub(super) fn condition(self, expr: &Expr) -> Expr {
        self.rewrite(expr, Usage::Condition)
    }

    /// The normal form of a filter's conjuncts: flat, sorted and distinct, and true of the same rows.
    /// If no row can satisfy them, it is a lone `FALSE`.
    pub(super) fn conjuncts(self, conjuncts: &[Expr]) -> Vec<Expr> {
        let mut simple = Vec::with_capacity(conjuncts.len());
        conjuncts.iter().for_each(|conjunct| self.add_conjuncts(conjunct, &mut simple));
        combine_conjuncts(&mut simple);
        simple
    }

    /// Adds the simplified conjuncts of `condition` to `conjuncts`.
    pub(super) fn add_conjuncts(self, condition: &Expr, conjuncts: &mut Vec<Expr>) {
        for part in condition.conjuncts() {
            let simple = self.condition(part);
            match simple.kind() {
                ExprKind::And(parts) => conjuncts.extend_from_slice(parts),
                ExprKind::Literal(Value::Boolean(true)) => {}
                _ => conjuncts.push(simple),
            }
        }
    }

    fn rewrite(self, expr: &Expr, usage: Usage) -> Expr {
        match expr.kind() {
            ExprKind::Literal(Value::Null) if usage == Usage::Condition => Expr::literal(false),
            ExprKind::Column(_) | ExprKind::Literal(_) | ExprKind::Parameter(_) => expr.clone(),
            ExprKind::And(_) | ExprKind::Or(_) => {
                logic::connect(&expr.map_children(|item| self.rewrite(item, usage)), usage)
            }
            ExprKind::Not(operand) => with_stack(|| self.not(expr, operand, usage)),
            ExprKind::IsTrue(operand) => with_stack(|| self.truth_test(expr, operand, usage)),
            // Only the engine knows the type, which comes from all the branches.
            ExprKind::Case(..) if expr.data_type().is_opaque() => {
                expr.map_children(|part| self.value(part))
            }
            ExprKind::Case(branches, otherwise) => {
                with_stack(|| self.case(expr, branches, otherwise, usage))
            }
            kind => {
                let is_leaf = |child: &Expr| child.size() == 1;
                let expr = match kind {
                    ExprKind::Compare(_, a, b) if is_leaf(a) && is_leaf(b) => expr.clone(),
                    _ => expr.map_children(|child| self.value(child)),
                };
                match fold(&expr).or_else(|| self.step(&expr, usage)) {
                    Some(simpler) => self.rewrite(&simpler, usage),
                    None => expr,
                }
            }
        }
    }

    /// A simpler form of an expression whose operands are simple.
    fn step(self, expr: &Expr, usage: Usage) -> Option<Expr> {
        match expr.kind() {
            ExprKind::Compare(op, a, b) => comparison::compare(*op, a, b, usage, self.not_null),
            ExprKind::InList(value, items) => comparison::in_list(value, items, usage),
            ExprKind::IsNull(operand) => {
                operand.is_never_null(self.not_null).then(|| Expr::literal(false))
            }
            ExprKind::Cast(operand) if operand.data_type() == expr.data_type() => {
                Some(operand.clone())
            }
            ExprKind::Cast(operand) if expr.data_type().is_default_text() => {
                let text =
                    operand.as_literal().filter(|_| *operand.data_type() == DataType::Text)?;
                Some(Expr::new(ExprKind::Literal(text.clone()), expr.data_type().clone()))
            }
            ExprKind::Negate(operand) => match operand.kind() {
                ExprKind::Negate(inner) => Some(inner.clone()),
                _ => None,
            },
            ExprKind::Arithmetic(op @ (ArithmeticOp::Add | ArithmeticOp::Multiply), a, b) => {
                let numbers = a.data_type().is_number() && b.data_type().is_number();
                (numbers && comparison::belongs_right(a, b)).then(|| {
                    let swapped = ExprKind::Arithmetic(*op, b.clone(), a.clone());
                    Expr::new(swapped, expr.data_type().clone())
                })
            }
            ExprKind::Like(options, value, pattern) => {
                let is_special = |c: char| c == '%' || c == '_' || Some(c) == options.escape;
                let exact = options.case == LetterCase::Exact
                    && value.data_type().is_default_text()
                    && pattern.data_type().is_default_text()
                    && !pattern.as_literal()?.as_str()?.contains(is_special);
                exact.then(|| value.clone().coerced_compare(CompareOp::Eq, pattern.clone()).ok())?
            }
            ExprKind::Call(function, arguments) if function.builtin_name() == Some("coalesce") => {
                let mut live: Vec<_> = arguments.iter().filter(|a| !is_null(a)).cloned().collect();
                if let Some(last) = live.iter().position(|a| a.is_never_null(self.not_null)) {
                    live.truncate(last + 1);
                }
                match &live[..] {
                    [only] if only.data_type() == expr.data_type() => Some(only.clone()),
                    [_, _, ..] if live.len() < arguments.len() => {
                        let shorter = ExprKind::Call(function.clone(), live);
                        Some(Expr::new(shorter, expr.data_type().clone()))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn not(self, expr: &Expr, operand: &Expr, usage: Usage) -> Expr {
        if let Some(pushed) = logic::negate(operand) {
            return self.rewrite(&pushed, usage);
        }
        let simple = self.value(operand);
        if let Some(pushed) = logic::negate(&simple) {
            return self.rewrite(&pushed, usage);
        }
        match simple.kind() {
            ExprKind::InList(_, items)
                if usage == Usage::Condition && items.iter().any(is_null) =>
            {
                Expr::literal(false)
            }
            _ if simple.ptr_eq(operand) => expr.clone(),
            _ => !simple,
        }
    }

    fn truth_test(self, expr: &Expr, operand: &Expr, usage: Usage) -> Expr {
        let simple = self.condition(operand);
        if usage == Usage::Condition || simple.is_never_null(self.not_null) {
            simple
        } else if simple.ptr_eq(operand) {
            expr.clone()
        } else {
            simple.is_true()
        }
    }

    fn case(self, expr: &Expr, branches: &[(Expr, Expr)], otherwise: &Expr, usage: Usage) -> Expr {
        let (mut live, mut last) = (Vec::with_capacity(branches.len()), otherwise);
        for (when, then) in branches {
            let when = self.condition(when);
            if is_literal(&when, true) {
                last = then;
                break;
            } else if !is_literal(&when, false) {
                live.push((when, self.rewrite(then, usage)));
            }
        }
        let last = self.rewrite(last, usage);
        while live.pop_if(|(_, then)| *then == last).is_some() {}
        match &live[..] {
            [] if last.data_type() == expr.data_type() => last,
            [] => self.rewrite(&last.cast(expr.data_type().clone()), usage),
            [(when, then)] if is_literal(then, true) && is_literal(&last, false) => {
                self.rewrite(&when.clone().is_true(), usage)
            }
            _ if live == branches && last == *otherwise => expr.clone(),
            _ => Expr::new(ExprKind::Case(live, last), expr.data_type().clone()),
        }
    }
}

fn is_null(expr: &Expr) -> bool {
    matches!(expr.kind(), ExprKind::Literal(Value::Null))
}

/// The constant that an expression with simple operands comes to, if it does.
fn fold(expr: &Expr) -> Option<Expr> {
    let data_type = expr.data_type();
    let has_null = match expr.kind() {
        ExprKind::Compare(_, a, b) => is_null(a) || is_null(b),
        _ => expr.children().any(is_null),
    };
    if has_null && expr.is_null_on(&NO_COLUMNS) && !data_type.is_opaque() {
        return Some(Expr::null(data_type.clone()));
    }
    // A constant cannot carry a collation or a type of the engine's own: the cast does.
    let foldable = expr.depth() <= 2
        && expr.columns().is_empty()
        && expr.volatility() == Volatility::Immutable
        && data_type.has_known_order()
        && !is_approximate(expr);
    match foldable.then(|| expr.evaluate(&|_| None))?.ok()? {
        Value::Decimal(number) if number.normalize().scale() > MAX_FOLDED_SCALE => None,
        value => Some(Expr::new(ExprKind::Literal(value), data_type.clone())),
    }
}

/// Whether the last digit is up to the engine's library of mathematics.
fn is_approximate(expr: &Expr) -> bool {
    const EXACT: [&str; 12] = [
        "abs", "ceil", "coalesce", "floor", "greatest", "least", "nullif", "pi", "round", "sign",
        "sqrt", "trunc",
    ];
    matches!(expr.kind(), ExprKind::Call(function, _) if expr.data_type().is_float()
        && function.builtin_name().is_some_and(|name| !EXACT.contains(&name)))
}
