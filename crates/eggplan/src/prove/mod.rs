//! Proves that one condition implies another, for views, partial indexes and partitions.
//!
//! A conclusion is proved when no row can satisfy the premises and leave it false or NULL. Each
//! condition becomes a [`Formula`] about the values of terms, and a [`Solver`] looks for a
//! contradiction within a fixed effort. The answer is "proved" or "unknown", never "disproved".
//!
//! It knows `AND`, `OR`, `NOT` and NULLs; ranges, lists and `LIKE 'prefix%'`; that integers and
//! dates have no values in between; casts that lose nothing; equal columns; and that bounds travel
//! along `a < b`. It does no algebra (`x + 1 > 5`), does not chain `a < b < c` without constants,
//! knows no collation's order, and concludes nothing from or about a volatile call.

mod classes;
mod formula;
mod solver;
#[cfg(test)]
mod tests;
mod value_set;

pub(crate) use classes::{Classes, without_exact_casts};
use formula::{Formula, Outcome, Term};
use solver::{Bounds, Solver};
pub(crate) use value_set::{Cut, ValueSet};

use crate::ir::{ColumnSet, DataType, Expr, ExprKind, Scan, Value};

/// What is known of a row.
#[derive(Clone, Debug, Default)]
pub(crate) struct Premises {
    conjuncts: Vec<Expr>,
    classes: Classes,
    not_null: ColumnSet,
    bounds: Bounds,
    /// Disjunctions, each with the columns that it speaks of.
    choices: Vec<(ColumnSet, Vec<Formula>)>,
    contradictory: bool,
}

impl Premises {
    /// Premises that these conjuncts are true.
    pub(crate) fn new(conjuncts: &[Expr]) -> Self {
        let classes = Classes::of(conjuncts);
        let mut premises = Self { classes, ..Self::default() };
        conjuncts.iter().for_each(|conjunct| premises.assume(conjunct));
        premises
    }

    /// Adds a true conjunct. Only those given to [`new`](Self::new) put columns in one class.
    pub(crate) fn assume(&mut self, conjunct: &Expr) {
        self.conjuncts.push(conjunct.clone());
        self.assume_outcome(conjunct, Outcome::TRUE);
    }

    /// Adds the `NOT NULL` and `CHECK` constraints of the scanned table.
    pub(crate) fn assume_constraints(&mut self, scan: &Scan) {
        let columns = scan.table.columns.iter().enumerate();
        let required = columns.filter(|(_, column)| !column.nullable);
        self.assume_not_null(&required.map(|(position, _)| scan.id(position)).collect());
        for check in &scan.table.checks {
            self.assume_outcome(&scan.localize(check), Outcome::NOT_FALSE);
        }
    }

    /// Adds that these columns are not NULL.
    pub(crate) fn assume_not_null(&mut self, columns: &ColumnSet) {
        self.not_null.extend(columns.iter().map(|column| self.classes.leader(column)));
    }

    fn assume_outcome(&mut self, condition: &Expr, outcome: Outcome) {
        let condition = self.classes.canonical(condition);
        self.absorb(Formula::of(&condition, outcome), condition.columns());
    }

    fn absorb(&mut self, formula: Formula, columns: &ColumnSet) {
        match formula {
            Formula::All(parts) => parts.into_iter().for_each(|part| self.absorb(part, columns)),
            Formula::Any(arms) => {
                self.contradictory |= arms.is_empty();
                self.choices.push((columns.clone(), arms));
            }
            Formula::In(term, mut values) => {
                if let Some(known) = self.bounds.iter().position(|(other, _)| *other == term) {
                    values = values.intersection(&self.bounds.swap_remove(known).1);
                }
                self.contradictory |= values.is_empty();
                self.bounds.push((term, values));
            }
        }
    }

    /// Whether `conclusion`, which need not be normalized, is proved true.
    pub(crate) fn implies(&self, conclusion: &Expr) -> bool {
        conclusion.conjuncts().iter().all(|part| {
            (self.conjuncts.contains(part) && !part.is_volatile())
                || self.excludes(part, Outcome::NOT_TRUE)
        })
    }

    /// Whether `condition` is proved not to be true.
    pub(crate) fn refutes(&self, condition: &Expr) -> bool {
        self.excludes(condition, Outcome::TRUE)
    }

    fn excludes(&self, condition: &Expr, outcome: Outcome) -> bool {
        if self.contradictory {
            return true;
        }
        let condition = self.classes.canonical(condition);
        // Splitting on unrelated disjunctions would only use up the effort.
        let (mut related, mut choices) = (condition.columns().clone(), Vec::new());
        let mut unrelated: Vec<_> = self.choices.iter().collect();
        for _hop in 0..2 {
            let near = related.clone();
            let is_near = |columns: &ColumnSet| columns.is_empty() || columns.intersects(&near);
            for (columns, arms) in unrelated.extract_if(.., |(columns, _)| is_near(columns)) {
                related |= columns;
                choices.push(&arms[..]);
            }
        }
        self.solver().refutes(&Formula::of(&condition, outcome), &choices)
    }

    fn solver(&self) -> Solver<'_> {
        Solver::new(&self.bounds, &self.not_null)
    }

    /// The classes of equal columns.
    pub(crate) fn classes(&self) -> &Classes {
        &self.classes
    }

    /// A set that holds every value that `column` can have.
    pub(crate) fn values(&self, column: &Expr) -> ValueSet {
        let leader = self.classes.canonical(column);
        self.solver().values(&Term::Value(without_exact_casts(&leader).clone()))
    }

    /// The one value that `column` can have, if a constant can stand for it in any expression.
    pub(crate) fn constant(&self, column: &Expr) -> Option<Expr> {
        let data_type = column.data_type();
        let value = match (self.values(column).values(data_type, 1)?.pop()?, data_type) {
            (Value::Null, _) => Value::Null,
            (Value::Integer(n), DataType::Decimal(Some((_, scale)))) => rescaled(n.into(), *scale)?,
            (Value::Decimal(n), DataType::Decimal(Some((_, scale)))) => rescaled(n, *scale)?,
            (value, _) => data_type.equal_means_identical().then_some(value)?,
        };
        Some(Expr::new(ExprKind::Literal(value), data_type.clone()))
    }
}

fn rescaled(number: rust_decimal::Decimal, scale: u16) -> Option<Value> {
    let mut stored = number;
    stored.rescale(scale.into());
    (stored == number).then_some(stored.into())
}
