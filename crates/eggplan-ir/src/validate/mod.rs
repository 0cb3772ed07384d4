//! Checks that a plan or a table made by hand is one that the optimizer can trust.

mod effects;
mod exprs;
mod operators;
mod table;

use std::fmt;

use crate::{
    ColumnId, ColumnSet, Columns, CteId, DataType, Name, Op, Query, Rel, limits, with_stack,
};

/// What is wrong with a plan or a table, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {defect}")]
#[non_exhaustive]
pub struct Invalid {
    /// The place, such as `Filter, input 2 of Join` or `table orders`.
    pub place: String,
    /// The cause.
    pub defect: Defect,
}

/// The ways in which a plan or a table can be ill-formed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Defect {
    /// A list has the wrong length.
    #[error("expected {expected} {what}, found {found}")]
    #[non_exhaustive]
    WrongCount {
        /// What the list holds.
        what: &'static str,
        /// The nearest length that would do.
        expected: usize,
        /// Its length.
        found: usize,
    },
    /// A column is read where no input gives it.
    #[error("the column {1} ({0:?}) is not available here")]
    MissingColumn(ColumnId, Name),
    /// Two operators define one column, as when a subplan is used twice.
    #[error("the column {1} ({0:?}) is defined twice; `Rel::duplicate` copies a subplan")]
    DefinedTwice(ColumnId, Name),
    /// An id was not handed out for this use by the query's [`Columns`].
    #[error("the id {0:?} was not made for this by the query's `Columns`")]
    ForeignColumn(ColumnId),
    /// A value has the wrong type for its place.
    #[error("{what} has the type {found}, where {expected} is needed")]
    #[non_exhaustive]
    WrongType {
        /// The value.
        what: String,
        /// The type that its place asks for.
        expected: DataType,
        /// Its type.
        found: DataType,
    },
    /// A common table expression is read outside the operator that defines it.
    #[error("no enclosing With or Recursive defines {0:?}")]
    MissingCte(CteId),
    /// The plan is past one of the [`limits`].
    #[error("the limit of {limit} {what} is exceeded")]
    #[non_exhaustive]
    TooLarge {
        /// What there is too much of.
        what: &'static str,
        /// The most that is accepted.
        limit: usize,
    },
    /// Any other broken rule, which the text states.
    #[error("{0}")]
    Malformed(String),
}

type Checked = Result<(), Defect>;

impl Query {
    /// Checks everything that the optimizer takes for granted: the number of each operator's
    /// inputs, that each column is defined once and read only where it exists, types, and the
    /// [`limits`].
    ///
    /// ```
    /// use eggplan_ir::{Columns, DataType, Defect, Output, Query, Rel};
    ///
    /// let mut columns = Columns::new();
    /// let total = columns.add("total", DataType::Int64);
    /// let query = Query::new(Rel::unit(), vec![Output::new("total", total)], columns);
    /// assert!(matches!(query.validate().unwrap_err().defect, Defect::MissingColumn(..)));
    /// ```
    pub fn validate(&self) -> Result<(), Invalid> {
        at_most("joins and other operators in a row", self.root.depth(), limits::PLAN_DEPTH)
            .map_err(|defect| Invalid { place: "the query".into(), defect })?;
        let mut validator = Validator {
            columns: &self.columns,
            defined: ColumnSet::new(),
            named_ctes: Vec::new(),
            visible_ctes: Vec::new(),
        };
        validator.plan(&self.root, &ColumnSet::new(), None)?;
        let needed = self.outputs.iter().map(|output| output.column);
        (validator
            .within(needed.chain(self.order.iter().map(|key| key.column)), self.root.columns()))
        .map_err(|defect| Invalid { place: "the query's outputs and order".into(), defect })
    }
}

struct Validator<'q> {
    columns: &'q Columns,
    defined: ColumnSet,
    /// Sorted.
    named_ctes: Vec<CteId>,
    /// Those that may be read at this point, each with its columns.
    visible_ctes: Vec<(CteId, &'q ColumnSet)>,
}

impl<'q> Validator<'q> {
    /// `outer` holds the columns of the left sides of the enclosing Apply operators.
    fn plan(
        &mut self,
        rel: &'q Rel,
        outer: &ColumnSet,
        parent: Option<(&Op, usize)>,
    ) -> Result<(), Invalid> {
        let place = |defect| {
            let place = match parent {
                Some((op, at)) => format!("{}, input {} of {}", rel.op().name(), at + 1, op.name()),
                None => format!("{} at the root", rel.op().name()),
            };
            Invalid { place, defect }
        };
        self.define(rel.op()).map_err(place)?;
        for (position, input) in rel.inputs().iter().enumerate() {
            let (enclosing, widened) = (self.visible_ctes.len(), rel.inputs()[0].columns());
            let mut correlated = None;
            match (rel.op(), position) {
                (Op::Apply(_), 1) => correlated = Some(outer | widened),
                (Op::Write(write), 1..) => {
                    correlated = Some(write.conflicting().map(|it| it.0).collect())
                }
                (Op::With(with), 1) => self.visible_ctes.push((with.cte, widened)),
                (Op::Recursive(union), 1) => self.visible_ctes.push((union.cte, rel.columns())),
                _ => {}
            }
            if input.writes() {
                effects::keeps_write(rel, position).map_err(place)?;
            }
            let outer = correlated.as_ref().unwrap_or(outer);
            with_stack(|| self.plan(input, outer, Some((rel.op(), position))))?;
            self.visible_ctes.truncate(enclosing);
        }
        self.operator(rel, outer).map_err(place)
    }

    fn define(&mut self, op: &Op) -> Checked {
        let mut define = |column: ColumnId| {
            if column.index() >= self.columns.len() {
                return Err(Defect::ForeignColumn(column));
            }
            let twice = || Defect::DefinedTwice(column, self.columns.get(column).name.clone());
            self.defined.insert(column).then_some(()).ok_or_else(twice)
        };
        // The lists are walked as they are, because a set would hide a repeat within one.
        match op {
            Op::Values(values) => values.columns.iter().copied().try_for_each(define)?,
            Op::SetOp(set) => set.columns.iter().copied().try_for_each(define)?,
            Op::Recursive(all) => all.union.columns.iter().copied().try_for_each(define)?,
            Op::Extension(own) => own.produced.iter().copied().try_for_each(define)?,
            Op::FunctionScan(scan) => scan.columns().try_for_each(define)?,
            Op::Write(write) => write
                .returned
                .iter()
                .chain(write.conflicting())
                .try_for_each(|each| define(each.0))?,
            Op::Project(project) => project.computed.iter().try_for_each(|each| define(each.0))?,
            Op::Aggregate(groups) => groups.calls.iter().try_for_each(|each| define(each.0))?,
            Op::Window(window) => window.calls.iter().try_for_each(|each| define(each.0))?,
            Op::CteScan(scan) => scan.columns.iter().try_for_each(|each| define(each.0))?,
            _ => op.defines().iter().try_for_each(define)?,
        }
        let cte = match op {
            Op::With(with) => with.cte,
            Op::Recursive(recursive) => recursive.cte,
            _ => return Ok(()),
        };
        let free = self.named_ctes.binary_search(&cte).err();
        let position = free.ok_or_else(|| malformed(format_args!("{cte:?} is defined twice")))?;
        self.named_ctes.insert(position, cte);
        Ok(())
    }

    fn within(&self, read: impl IntoIterator<Item = ColumnId>, given: &ColumnSet) -> Checked {
        match read.into_iter().find(|column| !given.contains(*column)) {
            Some(id) => Err(Defect::MissingColumn(id, self.columns.get(id).name.clone())),
            None => Ok(()),
        }
    }
}

fn malformed(rule: impl fmt::Display) -> Defect {
    Defect::Malformed(rule.to_string())
}

fn require(holds: bool, rule: impl fmt::Display) -> Checked {
    if holds { Ok(()) } else { Err(malformed(rule)) }
}

fn at_most(what: &'static str, found: usize, limit: usize) -> Checked {
    if found <= limit { Ok(()) } else { Err(Defect::TooLarge { what, limit }) }
}

fn count(what: &'static str, found: usize, least: usize, most: usize) -> Checked {
    let expected = found.clamp(least, most);
    if found == expected { Ok(()) } else { Err(Defect::WrongCount { what, expected, found }) }
}
