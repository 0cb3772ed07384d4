//! Step 3: writes what is left of the query over the view's outputs.

use super::Pairing;
use super::rows::Wanted;
use super::vocabulary::{Vocabulary, tells_apart};
use crate::ir::{AggregateCall, BuiltinAggregate, ColumnId, ColumnSet, Columns, Expr, Scan};
use crate::prove::Premises;
use crate::views::block::{Block, Definitions, Grouping, Source, inline};
use crate::views::refusal::{Refusal, Step};

/// What to do with the view's rows, in the ids of the match.
///
/// The block's sources are the query's further ones. If it has a grouping, then the ids of its keys
/// and calls, and everything above them, are the query's own.
pub(super) struct Compensation {
    pub(super) block: Block,
    /// The values of the view's columns that correlated further sources read, by the query's ids.
    pub(super) correlations: Definitions,
}

/// A table of the view that is joined again, for columns that the view lacks.
pub(super) struct Rejoin<'a> {
    pub(super) scan: &'a Scan,
    /// Each column of a key, with its value in the view.
    pub(super) key: Vec<(usize, Expr)>,
}

pub(super) struct Compensator<'a> {
    pub(super) pairing: &'a Pairing<'a>,
    pub(super) wanted: &'a Wanted,
    pub(super) view_columns: &'a Columns,
    /// For any of the view's rows.
    all_rows: Vocabulary<'a>,
    /// For those that pass the residual filter.
    wanted_rows: Vocabulary<'a>,
    /// The outputs of a grouped view that stand for several values that are equal, but not the same.
    merged: ColumnSet,
    pub(super) rejoined: Vec<Rejoin<'a>>,
    /// Whether the block is part of a larger one. It may then leave out outputs, but not regroup.
    nested: bool,
}

impl<'a> Compensator<'a> {
    pub(super) fn new(pairing: &'a Pairing<'a>, wanted: &'a Wanted, columns: &'a Columns) -> Self {
        let (view, hidden) = (pairing.view, pairing.hidden_columns());
        let calls = view.block.grouping.iter().flat_map(|it| &it.calls);
        let calls: ColumnSet = calls.map(|(id, _)| *id).collect();
        let is_merged = |(_, term): &&(ColumnId, Expr)| {
            view.block.grouping.is_some()
                && !term.data_type().equal_means_identical()
                && !term.columns().intersects(&calls)
        };
        Self {
            pairing,
            wanted,
            view_columns: columns,
            all_rows: Vocabulary::new(&view.terms, &view.premises, hidden.clone(), columns),
            wanted_rows: Vocabulary::new(&view.terms, &wanted.premises, hidden, columns),
            merged: view.terms.iter().filter(is_merged).map(|(id, _)| *id).collect(),
            rejoined: Vec::new(),
            nested: false,
        }
    }

    pub(super) fn nested(self) -> Self {
        Self { nested: true, ..self }
    }

    pub(super) fn compensate(&self, columns: &mut Columns) -> Step<Compensation> {
        let (query, view) = (self.pairing.query, self.pairing.view);
        let residual = self.residual(&self.wanted.conjuncts, &view.premises)?;
        let (sources, correlations) = self.further_sources(columns)?;
        let joined = Block { sources, conjuncts: residual, ..Block::default() };
        let block = match (&query.grouping, &view.block.grouping) {
            (None, _) => {
                let outputs = self.outputs(|output| Ok(self.translate(output)))?;
                Block { outputs, ..joined }
            }
            (Some(theirs), None) => self.regroup(joined, theirs, |id, call| {
                Ok((vec![(id, self.express_call(call)?)], columns.expr(id)))
            })?,
            (Some(theirs), Some(own)) => self.regroup_groups(joined, theirs, own, columns)?,
        };
        let risky = block.conjuncts.iter().any(Expr::can_fail);
        if risky && self.pairing.further_sources().any(Source::link_can_fail) {
            return Err(Refusal::ErrorOrder);
        }
        Ok(Compensation { block, correlations })
    }

    /// Joins a table of the view again, if that may supply what `refusal` misses.
    pub(super) fn rejoin_for(&mut self, refusal: &Refusal) -> bool {
        let (Refusal::Column(missing), view) = (refusal, self.pairing.view) else { return false };
        let is_new = |scan: &&Scan| self.rejoined.iter().all(|it| it.scan.first != scan.first);
        let equal = view.premises.classes().equal_to(*missing);
        let tables = view.block.sources.iter().filter_map(Source::table).filter(is_new);
        let mut holders = tables.filter(|scan| equal.iter().any(|it| scan.position(it).is_some()));
        let Some(rejoin) = holders.find_map(|scan| self.rejoin(scan)) else { return false };
        let positions = 0..rejoin.scan.table.columns.len();
        let revealed = positions.map(|position| rejoin.scan.id(position)).collect();
        self.all_rows.reveal(&revealed);
        self.wanted_rows.reveal(&revealed);
        self.rejoined.push(rejoin);
        true
    }

    fn rejoin(&self, scan: &'a Scan) -> Option<Rejoin<'a>> {
        let value = |&position: &usize| {
            let column = scan.expr(position)?;
            self.wanted.premises.implies(&column.clone().is_not_null()).then_some(())?;
            Some((
                position,
                self.all_rows
                    .output(&column)
                    .or_else(|| self.pairing.view.premises.constant(&column))?,
            ))
        };
        let key = scan.table.keys.iter().find_map(|key| key.columns.iter().map(value).collect())?;
        Some(Rejoin { scan, key })
    }

    pub(super) fn translate(&self, expr: &Expr) -> Expr {
        self.pairing.mapping.translate(expr)
    }

    /// `expr` over the view's outputs, for the rows that pass the residual filter.
    pub(super) fn express(&self, expr: &Expr) -> Step<Expr> {
        let expressed = self.all_rows.express(expr);
        self.faithful(expressed.or_else(|refusal| self.wanted_rows.express(expr).or(Err(refusal)))?)
    }

    fn faithful(&self, expr: Expr) -> Step<Expr> {
        match (expr.columns() & &self.merged).first() {
            Some(column) if tells_apart(&expr, &self.merged) => Err(Refusal::Merged(column)),
            _ => Ok(expr),
        }
    }

    /// A call of the query over the view's outputs.
    pub(super) fn express_call(&self, call: &AggregateCall) -> Step<AggregateCall> {
        let expressed = call.exprs().map(|expr| self.express(&self.translate(expr)));
        let mut expressed = expressed.collect::<Step<Vec<_>>>()?.into_iter();
        Ok(call.map_exprs(|old| expressed.next().unwrap_or_else(|| old.clone())))
    }

    /// The conjuncts that `held` does not imply, over the view's outputs.
    pub(super) fn residual(&self, conjuncts: &[Expr], held: &Premises) -> Step<Vec<Expr>> {
        let (mut residual, mut applied, mut refused) = (Vec::new(), Vec::new(), Vec::new());
        for conjunct in conjuncts.iter().filter(|conjunct| !held.implies(conjunct)) {
            match self.all_rows.express_condition(conjunct).and_then(|it| self.faithful(it)) {
                Ok(expressed) => {
                    residual.push(expressed);
                    applied.push(conjunct);
                }
                Err(refusal) => refused.push((conjunct, refusal)),
            }
        }
        if refused.is_empty() {
            return Ok(residual);
        }
        // A conjunct that cannot be tested may follow from those that can.
        let mut held = held.clone();
        applied.into_iter().for_each(|conjunct| held.assume(conjunct));
        let untested = refused.into_iter().find(|(conjunct, _)| !held.implies(conjunct));
        untested.map_or(Ok(residual), |(_, refusal)| Err(refusal))
    }

    fn further_sources(&self, columns: &Columns) -> Step<(Vec<Source>, Definitions)> {
        let (mut sources, mut correlations) = (Vec::new(), Vec::new());
        let hidden = self.pairing.hidden_columns();
        for Source { rel, link } in self.pairing.further_sources() {
            // A link decides which rows the filter sees, so it cannot rely on the filter.
            let express =
                |expr: &Expr| self.faithful(self.all_rows.express(&self.translate(expr))?);
            let exprs = link.iter().flat_map(|link| link.exprs()).map(express);
            let mut exprs = exprs.collect::<Step<Vec<_>>>()?.into_iter();
            let mut next = |old: &Expr| exprs.next().unwrap_or_else(|| old.clone());
            let link = link.as_ref().map(|link| link.map_exprs(&mut next));
            sources.push(Source { rel: rel.clone(), link });
            for column in rel.outer_columns().iter() {
                if hidden.contains(self.pairing.mapping.shift(column)) {
                    let value = express(&columns.expr(column))?;
                    if let Some(merged) = (value.columns() & &self.merged).first() {
                        return Err(Refusal::Merged(merged));
                    }
                    correlations.push((column, value));
                }
            }
        }
        Ok((sources, correlations))
    }

    /// The query's outputs over the view's, given each one's meaning in the ids of the match.
    pub(super) fn outputs(&self, meaning: impl Fn(&Expr) -> Step<Expr>) -> Step<Definitions> {
        let mut outputs = Vec::new();
        for (id, output) in &self.pairing.query.outputs {
            let output = meaning(output)?;
            let whole = self.nested.then(|| self.all_rows.output(&output)).flatten();
            match whole.map_or_else(|| self.express(&output), Ok) {
                Ok(expressed) => outputs.push((*id, expressed)),
                Err(_) if self.nested => {}
                Err(refusal) => return Err(refusal),
            }
        }
        Ok(outputs)
    }

    /// Groups as the query does. `derive` gives the calls that stand for one of the query's, and
    /// its value from theirs.
    pub(super) fn regroup(
        &self,
        joined: Block,
        theirs: &Grouping,
        mut derive: impl FnMut(ColumnId, &AggregateCall) -> Step<(Vec<(ColumnId, AggregateCall)>, Expr)>,
    ) -> Step<Block> {
        let key = |(id, key): &(ColumnId, Expr)| Ok((*id, self.express(&self.translate(key))?));
        let keys = theirs.keys.iter().map(key).collect::<Step<_>>()?;
        let (mut calls, mut values) = (Vec::new(), Vec::new());
        for (id, call) in &theirs.calls {
            if call.builtin() == Some(BuiltinAggregate::Grouping) {
                calls.push((*id, call.clone()));
                continue;
            }
            let (parts, value) = derive(*id, call)?;
            calls.extend(parts);
            values.push((*id, value));
        }
        let having = theirs.having.iter().map(|conjunct| inline(conjunct, &values)).collect();
        let outputs = self.pairing.query.outputs.iter();
        Ok(Block {
            outputs: outputs.map(|(id, output)| (*id, inline(output, &values))).collect(),
            grouping: Some(Grouping { keys, sets: theirs.sets.clone(), calls, having }),
            ..joined
        })
    }
}
