//! Step 4: turns a compensation into a plan over the stored table, in the query's ids.

use super::Pairing;
use super::compensation::{Compensation, Rejoin};
use crate::ir::{BuiltinAggregate, ColumnId, Columns, Expr, Rel, Scan};
use crate::views::block::{Source, definition, substitute_outer};
use crate::views::refusal::{Refusal, Step};
use crate::views::view::{Variant, View};

pub(super) fn plan(
    Compensation { mut block, mut correlations }: Compensation,
    pairing: &Pairing<'_>,
    rejoined: &[Rejoin<'_>],
    (view, variant): (&View, &Variant),
    columns: &mut Columns,
) -> Step<Rel> {
    let stored = columns.add_scan(view.definition.table.clone(), view.name().name.clone());
    let again = |it: &Rejoin<'_>| columns.add_scan(it.scan.table.clone(), it.scan.alias.clone());
    let scans: Vec<Scan> = rejoined.iter().map(again).collect();

    let output = |column: ColumnId| {
        Some(stored.expr(view.position(column)?)?.cast(view.columns.get(column).data_type.clone()))
    };
    let read = |column: ColumnId| match pairing.mapping.unshift(column) {
        Some(own) => Some(columns.expr(own)),
        None if definition(column, &pairing.view.block.outputs).is_some() => output(column),
        None => {
            rejoined.iter().zip(&scans).find_map(|(old, new)| new.expr(old.scan.position(column)?))
        }
    };
    let export = |expr: &mut Expr| *expr = expr.substitute(read);
    let exported = |expr: &Expr| expr.substitute(read);

    block.conjuncts.iter_mut().for_each(export);
    match &mut block.grouping {
        None => block.outputs.iter_mut().for_each(|(_, expr)| export(expr)),
        Some(grouping) => {
            grouping.keys.iter_mut().for_each(|(_, key)| export(key));
            for (_, call) in &mut grouping.calls {
                if call.builtin() != Some(BuiltinAggregate::Grouping) {
                    *call = call.map_exprs(exported);
                }
            }
        }
    }
    correlations.iter_mut().for_each(|(_, value)| export(value));
    for Source { rel, link } in &mut block.sources {
        *link = link.as_ref().map(|link| link.map_exprs(exported));
        *rel = substitute_outer(rel, &correlations).ok_or(Refusal::Subquery)?;
    }

    let mut first = Vec::from_iter(variant.filter.iter().map(|it| it.substitute(output)));
    for (rejoin, scan) in rejoined.iter().zip(&scans) {
        let equal = |(at, value): &(usize, Expr)| Some(scan.expr(*at)?.equals(exported(value)));
        first.extend(rejoin.key.iter().filter_map(equal));
    }
    block.conjuncts.splice(..0, first);
    let tables = [&stored].into_iter().chain(&scans);
    block.sources.splice(..0, tables.map(|scan| Source::factor(Rel::scan(scan.clone()))));
    Ok(block.to_rel())
}
