//! The facts of each operator, from those of its inputs.

use super::conditions::follows_from_its_columns;
use super::{Determinant, Facts, joins};
use crate::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnId, ColumnSet, FunctionScan, Limit, Op,
    Project, Rel, Scan, SetKind, SetOp, Values, Window, WindowFunction,
};

pub(super) fn derive(rel: &Rel) -> Facts {
    match rel.parts() {
        (Op::Scan(scan), _) => of_scan(scan),
        (Op::Values(values), _) => of_values(values),
        (Op::Filter(conjuncts), [input]) => {
            let mut facts = Facts { min_rows: 0, ..input.facts().clone() };
            facts.assume(conjuncts, input.columns());
            facts
        }
        (Op::Project(project), [input]) => of_project(project, input.facts(), rel.columns()),
        (Op::Join(join), [left, right]) => joins::derive(join, left.facts(), right.facts(), false),
        (Op::Apply(join), [left, right]) => joins::derive(join, left.facts(), right.facts(), true),
        (Op::Aggregate(aggregate), [input]) => of_aggregate(aggregate, input.facts()),
        (Op::Window(window), [input]) => of_window(window, input.facts()),
        (Op::Limit(limit), [input]) => of_limit(limit, input.facts()),
        (Op::SetOp(set), inputs) => of_set_operation(set, inputs),
        (Op::Recursive(recursive), inputs) => {
            Facts { min_rows: 0, max_rows: None, ..of_set_operation(&recursive.union, inputs) }
        }
        (Op::With(_), [_, body]) => body.facts().clone(),
        (Op::Lock(lock), [input]) => Facts { min_rows: 0, ..of_limit(&lock.limit, input.facts()) },
        (Op::FunctionScan(scan), _) => of_functions(scan),
        _ => Facts::default(),
    }
}

fn of_scan(scan: &Scan) -> Facts {
    let required = |column: &ColumnId| {
        let stored = scan.position(*column).and_then(|position| scan.table.columns.get(position));
        stored.is_some_and(|stored| !stored.nullable)
    };
    let not_null = scan.columns.iter().filter(required).collect();
    let mut facts = Facts { not_null, ..Facts::default() };
    for key in &scan.table.keys {
        let columns: ColumnSet = key.columns.iter().map(|&position| scan.id(position)).collect();
        if columns.is_subset(&scan.columns) {
            facts.dependencies.add_key(Determinant::lax(columns));
        }
    }
    facts
}

fn of_functions(scan: &FunctionScan) -> Facts {
    let mut facts = Facts::default();
    // Beside a longer one, any function is padded.
    if let [call] = &scan.calls[..] {
        let declared = call.columns.iter().zip(call.function.columns());
        facts.not_null.extend(declared.filter(|(_, it)| !it.nullable).map(|(id, _)| *id));
    }
    if let Some(number) = scan.ordinality {
        facts.not_null.insert(number);
        facts.dependencies.add_key(Determinant::strict(ColumnSet::of(number)));
    }
    facts
}

fn of_values(values: &Values) -> Facts {
    let rows = values.rows.len() as u64;
    let mut facts = Facts { min_rows: rows, max_rows: Some(rows), ..Facts::default() };
    let nothing = ColumnSet::new();
    for (position, &column) in values.columns.iter().enumerate() {
        let mut cells = values.rows.iter().filter_map(|row| row.get(position));
        facts.not_null.extend(cells.all(|cell| cell.is_never_null(&nothing)).then_some(column));
    }
    facts
}

fn of_project(project: &Project, input: &Facts, visible: &ColumnSet) -> Facts {
    let mut facts = input.clone();
    for (column, expr) in &project.computed {
        if expr.is_never_null(&input.not_null) {
            facts.not_null.insert(*column);
        }
        let read = expr.columns() & &input.columns;
        if read.is_empty() {
            facts.constant.extend((!expr.is_volatile()).then_some(*column));
        } else if let Some(source) = expr.as_column() {
            facts.dependencies.add_equality(source, *column);
        } else if follows_from_its_columns(expr) {
            facts.dependencies.add_dependency(Determinant::strict(read), ColumnSet::of(*column));
        }
    }
    facts.dependencies.narrow(visible);
    facts
}

fn of_aggregate(aggregate: &Aggregate, input: &Facts) -> Facts {
    let Aggregate { group, sets, .. } = aggregate;
    let has_total = group.is_empty() || sets.iter().any(ColumnSet::is_empty);
    let in_every_set = sets.iter().fold(group.clone(), |common, set| &common & set);
    let mut facts = Facts {
        not_null: &input.not_null & &in_every_set,
        constant: &input.constant & &in_every_set,
        min_rows: u64::from(!aggregate.partial && (has_total || input.min_rows > 0)),
        ..Facts::default()
    };
    if aggregate.is_scalar() {
        facts.max_rows = Some(1);
    } else if sets.is_empty() && !has_total {
        // Each group can stand for one of its rows, and what holds of all rows holds of some.
        facts.dependencies = input.dependencies.clone();
        facts.dependencies.narrow(group);
        facts.max_rows = input.max_rows;
        if !aggregate.partial {
            facts.dependencies.add_key(Determinant::strict(group.clone()));
        }
    }
    let never_empty = !has_total || (input.min_rows > 0 && !aggregate.partial);
    for (column, call) in &aggregate.calls {
        facts.not_null.extend(has_value(call, never_empty, &input.not_null).then_some(*column));
    }
    facts
}

fn has_value(call: &AggregateCall, never_empty: bool, not_null: &ColumnSet) -> bool {
    use BuiltinAggregate::*;
    match call.builtin() {
        Some(Count | Grouping) => true,
        // In SQLite, infinities of both signs add up to NULL.
        Some(Sum | Avg)
            if !call.arguments.iter().all(|term| term.data_type().is_exact_number()) =>
        {
            false
        }
        Some(Sum | Avg | Min | Max | BoolAnd | BoolOr | AnyValue) => {
            never_empty
                && call.filter.is_none()
                && call.arguments.iter().all(|argument| argument.is_never_null(not_null))
        }
        _ => false,
    }
}

fn of_window(window: &Window, input: &Facts) -> Facts {
    use WindowFunction::*;
    let mut facts = input.clone();
    for (column, call) in &window.calls {
        let has_value = match &call.function {
            RowNumber | Rank | DenseRank | PercentRank | CumeDist => true,
            Aggregate(function) => function.builtin() == Some(BuiltinAggregate::Count),
            _ => false,
        };
        facts.not_null.extend(has_value.then_some(*column));
        if call.function == RowNumber {
            let key = &window.partition | &ColumnSet::of(*column);
            facts.dependencies.add_key(Determinant::strict(key));
        }
    }
    facts
}

fn of_limit(limit: &Limit, input: &Facts) -> Facts {
    let mut facts = input.clone();
    let skipped = limit.known_offset();
    let taken = if limit.count.is_none() { Some(u64::MAX) } else { limit.known_count() };
    facts.min_rows = skipped.map_or(0, |skipped| input.min_rows.saturating_sub(skipped));
    facts.min_rows = facts.min_rows.min(taken.unwrap_or(0));
    facts.max_rows = input.max_rows.map(|rows| rows.saturating_sub(skipped.unwrap_or(0)));
    facts.cap_rows(limit.known_count());
    facts
}

fn of_set_operation(set: &SetOp, inputs: &[Rel]) -> Facts {
    let mut facts = Facts::default();
    let of_result = |sources: &[ColumnId], wanted: &ColumnSet| -> ColumnSet {
        let pairs = set.columns.iter().zip(sources);
        pairs.filter(|(_, source)| wanted.contains(**source)).map(|(column, _)| *column).collect()
    };
    let branches = inputs.iter().map(Rel::facts).zip(&set.inputs);
    if set.kind == SetKind::Union {
        facts.not_null = set.columns.iter().copied().collect();
        facts.max_rows = Some(0);
        for (input, sources) in branches {
            facts.not_null = &facts.not_null & &of_result(sources, &input.not_null);
            facts.min_rows = facts.min_rows.saturating_add(input.min_rows);
            facts.max_rows = facts.max_rows.zip(input.max_rows).and_then(|(a, b)| a.checked_add(b));
        }
    } else {
        // The result is part of its first input, and for an intersection of its second too.
        for (input, sources) in branches.take(if set.kind == SetKind::Except { 1 } else { 2 }) {
            facts.not_null |= &of_result(sources, &input.not_null);
            facts.constant |= &of_result(sources, &input.constant);
            facts.cap_rows(input.max_rows);
            let read: ColumnSet = sources.iter().copied().collect();
            for key in input.keys().filter(|key| key.is_subset(&read)) {
                facts.dependencies.add_key(Determinant::strict(of_result(sources, key)));
            }
        }
    }
    if !set.all {
        facts.min_rows = facts.min_rows.min(1);
        facts.dependencies.add_key(Determinant::strict(set.columns.iter().copied().collect()));
    }
    facts
}
