//! Writes the operators above a target as the clauses of one statement.
//!
//! An `UPDATE` must name its table itself, and a lock must name the tables in its own `FROM`. Only
//! there does PostgreSQL test the conditions again on a row that has just changed. So the path from
//! the target up to the write or lock, the spine, takes no derived table. Its joins become items of
//! `FROM` or subqueries, and its filters become one `WHERE`.

use eggplan_ir::{
    ColumnId, ColumnSet, CompareOp, DataType, Expr, ExprKind, Join, JoinKind, Op, Rel, With,
    with_stack,
};

use super::join::Joining;
use super::rel::columns_of;
use super::select::{Select, Stage};
use super::sql::{self, LINE, Sql, VOLATILE};
use super::{Printer, Result};

/// The operators on the paths from the bases up, in the order in which they run.
#[derive(Default)]
pub(super) struct Spine<'r> {
    pub(super) ctes: Vec<(&'r With, &'r Rel, &'r Rel)>,
    pub(super) bases: Vec<&'r Rel>,
    pub(super) steps: Vec<Step>,
}

pub(super) enum Step {
    Define(ColumnId, Expr),
    Require(Expr),
    Join(Join, Rel),
    /// Columns that are read by a subquery which is written elsewhere.
    Mention(ColumnSet),
    /// What can fail after this must not be tested sooner.
    Fence,
}

/// Where a joined table can be written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tables {
    /// Only in a subquery, as in `VALUES` and `RETURNING`.
    Nowhere,
    /// In a `FROM` whose items cannot read the target, as in `UPDATE`.
    Beside,
    /// In the target's own `FROM`.
    Along,
}

impl Step {
    fn reads(&self) -> ColumnSet {
        match self {
            Self::Define(_, expr) | Self::Require(expr) => expr.columns().clone(),
            Self::Join(join, right) => {
                &(&columns_of(join.exprs()) - right.columns()) | right.outer_columns()
            }
            Self::Mention(columns) => columns.clone(),
            Self::Fence => ColumnSet::new(),
        }
    }

    fn gives(&self) -> ColumnSet {
        match self {
            Self::Define(column, _) => ColumnSet::of(*column),
            Self::Join(join, right) => join.kind.columns(&ColumnSet::new(), right.columns()),
            _ => ColumnSet::new(),
        }
    }
}

impl<'r> Spine<'r> {
    /// The spine of `rel`, which ends in the subplans that hold a base and are none of its operators.
    pub(super) fn of(rel: &'r Rel, holds_base: &dyn Fn(&Rel) -> bool) -> Self {
        let mut spine = Self::default();
        match holds_base(rel) {
            true => spine.add(rel, holds_base),
            false => {
                spine.steps.push(Step::Join(Join::new(JoinKind::Inner, Vec::new()), rel.clone()))
            }
        }
        spine
    }

    /// The spine of subqueries over one row of no columns.
    pub(super) fn over_unit(rel: &'r Rel) -> Self {
        fn holds_unit(rel: &Rel) -> bool {
            match rel.parts() {
                (Op::Values(values), _) => values.columns.is_empty() && values.rows.len() == 1,
                (Op::Limit(limit), _) if !limit.is_fence() => false,
                (Op::Join(join), _) if join.kind == JoinKind::Full => false,
                (
                    Op::Project(_) | Op::Filter(_) | Op::Limit(_) | Op::Join(_) | Op::Apply(_),
                    [first, ..],
                ) => with_stack(|| holds_unit(first)),
                _ => false,
            }
        }
        Self::of(rel, &holds_unit)
    }

    fn add(&mut self, rel: &'r Rel, holds_base: &dyn Fn(&Rel) -> bool) {
        let below = |this: &mut Self, input: &'r Rel| with_stack(|| this.add(input, holds_base));
        match rel.parts() {
            (Op::Project(project), [input]) => {
                below(self, input);

                project.computed.iter().for_each(|(column, expr)| self.define(*column, expr));
            }
            (Op::Filter(conjuncts), [input]) => {
                below(self, input);
                self.steps.extend(conjuncts.iter().cloned().map(Step::Require));
            }
            (Op::Limit(limit), [input]) if limit.is_fence() => {
                below(self, input);
                self.steps.push(Step::Fence);
            }
            (Op::With(with), [definition, body]) => {
                self.ctes.push((with, definition, body));
                below(self, body);
            }
            (Op::Join(join) | Op::Apply(join), [left, right]) => {
                let commutes = join.kind == JoinKind::Inner
                    && !right.outer_columns().intersects(left.columns());
                match (holds_base(left), holds_base(right) && commutes) {
                    (true, true) => {
                        [left, right].into_iter().for_each(|input| below(self, input));
                        self.steps.extend(join.on.iter().cloned().map(Step::Require));
                    }
                    (true, false) if join.kind != JoinKind::Full => {
                        below(self, left);
                        self.steps.push(Step::Join(join.clone(), right.clone()));
                    }
                    (false, true) => {
                        below(self, right);
                        self.steps.push(Step::Join(join.clone(), left.clone()));
                    }
                    _ => self.bases.push(rel),
                }
            }
            _ => self.bases.push(rel),
        }
    }

    /// What is computed from a subquery's columns goes back into it, so that it is written once.
    fn define(&mut self, column: ColumnId, expr: &Expr) {
        let source = self.steps.iter_mut().find_map(|step| match step {
            Step::Join(Join { kind: JoinKind::Single, .. }, right)
                if expr.columns().is_subset(right.columns())
                    && expr.is_null_on(right.columns()) =>
            {
                Some(right)
            }
            _ => None,
        });
        match source.filter(|_| !expr.columns().is_empty() && !expr.is_volatile()) {
            Some(right) => *right = right.clone().extend(vec![(column, expr.clone())]),
            None => self.steps.push(Step::Define(column, expr.clone())),
        }
    }

    /// All that the steps read, with `needed`.
    pub(super) fn reads(&self, needed: &ColumnSet) -> ColumnSet {
        self.steps.iter().fold(needed.clone(), |all, step| &all | &step.reads())
    }

    /// `columns`, and those that the steps make from them.
    pub(super) fn dependent_on(&self, mut columns: ColumnSet) -> ColumnSet {
        for step in &self.steps {
            let is_table = matches!(step, Step::Join(join, right)
                if join.kind == JoinKind::Inner && !right.outer_columns().intersects(&columns));
            if !is_table && step.reads().intersects(&columns) {
                columns |= &step.gives();
            }
        }
        columns
    }

    /// Makes `IN` of each join whose table only chooses among the target's rows.
    ///
    /// A row is written once however many matches it has, so nothing changes.
    pub(super) fn without_idle_tables(
        &mut self,
        needed: &ColumnSet,
        mut mark: impl FnMut() -> ColumnId,
    ) {
        let (mut read, mut steps) = (needed.clone(), Vec::new());
        for step in std::mem::take(&mut self.steps).into_iter().rev() {
            let is_idle = !step.gives().intersects(&read);
            read |= &step.reads();
            let Step::Join(Join { kind: JoinKind::Inner, mut on, .. }, right) = step else {
                steps.push(step);
                continue;
            };
            let is_own = |side: &Expr| side.columns().intersects(right.columns());
            let is_key = |it: &mut Expr| {
                matches!(it.kind(), ExprKind::Compare(CompareOp::Eq, a, b)
                if is_own(a) != is_own(b) && [a, b].iter().all(|it| !is_own(it) || it.columns().is_subset(right.columns())))
            };
            let keys: Vec<_> = on.extract_if(.., |it| is_idle && is_key(it)).collect();
            let kind = match keys.is_empty() {
                true if is_idle => JoinKind::Semi,
                true => JoinKind::Inner,
                false => {
                    let column = mark();
                    steps.push(Step::Require(Expr::column(column, DataType::Boolean)));
                    JoinKind::Mark { column, test: Some(Expr::all(keys)) }
                }
            };
            steps.push(Step::Join(Join::new(kind, on), right));
        }
        self.steps = steps.into_iter().rev().collect();
    }
}

impl Printer {
    /// Moves the spine's common table expressions to the top of the statement.
    pub(super) fn hoist_ctes(&mut self, spine: &Spine<'_>) -> Result<()> {
        for (with, definition, body) in &spine.ctes {
            if self.define_cte(with, definition, body)?.is_some() {
                return self.refuse("a correlated WITH around rows that are locked or written");
            }
        }
        Ok(())
    }

    /// Adds the steps to `select`, and binds those of `needed` that they give. The bases are bound
    /// already, and `of_target` are the columns that depend on them.
    pub(super) fn unroll(
        &mut self,
        select: &mut Select,
        steps: &[Step],
        needed: &ColumnSet,
        (tables, of_target): (Tables, &ColumnSet),
    ) -> Result<()> {
        // What is read after each step.
        let mut later = vec![needed.clone()];
        for step in steps.iter().rev() {
            later.extend(later.last().map(|read| read | &step.reads()));
        }
        let mut is_fenced = false;
        for (step, read) in steps.iter().zip(later.iter().rev().skip(1)) {
            match step {
                Step::Fence => is_fenced = true,
                Step::Require(conjunct) => self.require(select, conjunct, is_fenced)?,
                Step::Define(column, expr) if read.contains(*column) => {
                    let sql = self.exactly_typed(expr)?;
                    self.places.note(*column, [expr]);
                    self.bind_once(select, *column, sql)?;
                }
                Step::Define(_, expr) if expr.has_effect() => {
                    return self.refuse("a volatile value that a write or a lock does not read");
                }
                Step::Define(..) | Step::Mention(_) => {}
                Step::Join(join, right) => {
                    let wanted = read & right.columns();
                    let is_one_row =
                        right.facts().at_most_one_row() && right.facts().min_rows() > 0;
                    let reads_target = match join.kind {
                        JoinKind::Inner => right.outer_columns().intersects(of_target),
                        _ => step.reads().intersects(of_target),
                    };
                    let is_table = matches!(join.kind, JoinKind::Inner | JoinKind::Left)
                        && !(is_one_row && wanted.len() <= 1 && right.columns().len() <= 1)
                        && (tables == Tables::Along || (tables == Tables::Beside && !reads_target));
                    match is_table {
                        true => {
                            self.add_table(select, join, right, &wanted, (tables, of_target))?
                        }
                        false => self.add_subquery(select, join, right, wanted)?,
                    }
                }
            }
        }
        Ok(())
    }

    fn require(&mut self, select: &mut Select, conjunct: &Expr, is_fenced: bool) -> Result<()> {
        let mut sql = self.expr(conjunct)?;
        let guards: Vec<_> = select
            .filter
            .iter()
            .filter(|it| !it.has(VOLATILE) && !it.text.starts_with("CASE WHEN "))
            .cloned()
            .collect();
        if is_fenced && self.can_fail(conjunct) && !guards.is_empty() {
            let guard = sql::chain(&guards, " AND ", sql::Precedence::And);
            sql = Sql::atom(format!("CASE WHEN {guard} THEN {sql} END"))
                .with(guard.holds | sql.holds);
        }
        select.restrict(vec![sql]);
        Ok(())
    }

    /// No derived table can hold the value, so it is written out wherever it is read.
    fn bind_once(&mut self, select: &mut Select, column: ColumnId, sql: Sql) -> Result<()> {
        if sql.has(VOLATILE) && self.uses.get(column.index()).is_some_and(|uses| *uses > 1) {
            return self.refuse("a volatile value that a write or a lock reads twice");
        }
        self.define(select, column, sql);
        Ok(())
    }

    fn add_table(
        &mut self,
        select: &mut Select,
        join: &Join,
        right: &Rel,
        wanted: &ColumnSet,
        (tables, of_target): (Tables, &ColumnSet),
    ) -> Result<()> {
        let is_inner = join.kind == JoinKind::Inner;
        let mut item = self.rel(right, &(wanted | &columns_of(&join.on)))?;
        let merges = item.stage == Stage::Rows
            && item.with.is_none()
            && !item.from.is_empty()
            && !item.has(VOLATILE)
            && !item.from.pads_left
            && item.from.outer.is_empty()
            && (is_inner || (item.columns.is_subset(&item.stored) && !item.from.is_join()));
        if right.is_volatile() && item.is_self_contained() {
            // In a join it could be run again for each row, and lock or choose others each time.
            item = self.materialize(item)?;
        } else if !merges && item.outer.is_empty() {
            item = self.derive(item)?;
        } else if !merges {
            item = self.lateral(item, &ColumnSet::new())?;
        }
        if select.from.is_empty() && !is_inner {
            select.from.first = format!("(SELECT 1) AS {}", self.names.aliases.fresh("one_row")?);
        }
        let is_early = |it: &&Expr| {
            !is_inner || tables == Tables::Along || !it.columns().intersects(of_target)
        };
        let is_first = select.from.is_empty();
        let (on, late): (Vec<_>, Vec<_>) =
            join.on.iter().partition(|it| !is_first && !item.from.is_join() && is_early(it));
        let mut on = self.exprs(on)?;
        if !is_inner {
            on.splice(..0, item.filter.drain(..));
        }
        let text = format!("{}{}", item.from.first, item.from.joins);
        match (is_first, is_inner && on.is_empty()) {
            (true, _) => select.from.first = text,
            (_, true) => select.from.joins.extend([LINE, "CROSS JOIN ", &text]),
            (_, false) => {
                let keyword = if is_inner { "JOIN " } else { "LEFT JOIN " };
                select.from.joins.extend([LINE, keyword, &text, " ON ", &sql::conjunction(&on)]);
            }
        }
        select.enclose(&item);
        select.stored |= &item.stored;
        select.restrict(item.filter);
        select.restrict(self.exprs(late)?);
        Ok(())
    }

    fn add_subquery(
        &mut self,
        select: &mut Select,
        join: &Join,
        right: &Rel,
        mut wanted: ColumnSet,
    ) -> Result<()> {
        let (unit, nothing, always) =
            (Rel::unit(), ColumnSet::new(), Join::new(JoinKind::Left, Vec::new()));
        let mut joining = Joining { join, left: &unit, right, needed: &nothing };
        let mut conditions = &[][..];
        match &join.kind {
            JoinKind::Mark { column, test } => {
                let inner = self.mark_join(joining, *column, test.as_ref())?;
                select.enclose(&inner);
                return self.bind_once(select, *column, self.column(*column)?);
            }
            JoinKind::Inner if right.facts().at_most_one_row() && right.facts().min_rows() > 0 => {
                (joining.join, conditions) = (&always, &join.on);
                wanted |= &(&columns_of(conditions) & right.columns());
            }
            kind @ (JoinKind::Semi | JoinKind::Anti | JoinKind::Inner) => {
                if right.is_volatile() && !wanted.is_empty() {
                    return self.refuse("a volatile subquery that a write or a lock reads twice");
                }
                let inner = self.existence_filter(joining, *kind != JoinKind::Anti)?;
                select.enclose(&inner);
                select.restrict(inner.filter);
            }
            _ => {}
        }
        if right.volatility() == eggplan_ir::Volatility::Volatile && wanted.len() > 1 {
            return self.refuse("a volatile subquery that a write or a lock reads twice");
        }
        let checked = !right.facts().matches_at_most_once(&joining.join.on);
        let mut values = Vec::new();
        for column in wanted.iter() {
            let inner = self
                .scalar_subquery(Joining { needed: &ColumnSet::of(column), ..joining }, checked)?;
            select.enclose(&inner);
            values.push((column, self.column(column)?));
        }
        values.into_iter().try_for_each(|(column, sql)| self.bind_once(select, column, sql))?;
        select.restrict(self.conjuncts(conditions)?);
        Ok(())
    }
}
