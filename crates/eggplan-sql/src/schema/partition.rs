//! Tables that are split by the range or the list of one column.

use std::cmp::Ordering;
use std::sync::Arc;

use eggplan_ir::{
    Catalog, IndexOrigin, Partition, PartitionBound, Partitioning, Table, TableName, Value,
};
use hashbrown::HashMap;
use itertools::Itertools;
use sqlparser::ast;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Span;

use super::loader::Loader;
use super::script::{expect, list, rewind, sees, skip, take, take_any};
use crate::SqlError;
use crate::error::Result;
use crate::parse::{Parsed, place};

/// A partition that the script has declared. Its parent lists it only at the end, since every
/// statement that changes a table copies it.
pub(super) struct Attached {
    pub(super) parent: TableName,
    pub(super) child: TableName,
    /// None if the parent has no `partitioning`.
    bound: Option<PartitionBound>,
    at: Span,
}

impl Loader<'_> {
    pub(super) fn partition_by(&mut self, parser: &mut Parser, table: &mut Table) -> Result<()> {
        self.known.coverage.partitioned.insert(table.name.clone());
        let method = parser.peek_token_ref().span;
        let ordered = take_any(parser, &["range", "list"]) || {
            expect(parser, "hash")?;
            false
        };
        let start = parser.index();
        match list(parser, |parser| parser.parse_expr().or_syntax_error()).as_deref() {
            Ok([ast::Expr::Identifier(name)]) if ordered => {
                table.partitioning =
                    Some(Partitioning::new(self.written(name).column_of(table)?, Vec::new()));
            }
            _ => {
                let cause = SqlError::unsupported(
                    "partitioning by anything but one column's range or list",
                );
                self.warn(format!("the partitioning of {}", table.name), cause.at(method));
                rewind(parser, start);
                skip(parser);
            }
        }
        Ok(())
    }

    /// Reads `FOR VALUES …` or `DEFAULT`.
    pub(super) fn attach_partition(
        &mut self,
        parser: &mut Parser,
        parent: &mut Table,
        child: &TableName,
    ) {
        self.known.coverage.children.entry(parent.name.clone()).or_default().push(child.clone());
        let at = parser.peek_token_ref().span;
        let column = parent.partitioning.as_ref().map(|split| split.column);
        let bound = column.map(|column| self.bound(parser, parent, column)).transpose();
        let bound = bound.unwrap_or_else(|cause| {
            // Without one of its partitions, the list would say that those rows cannot exist.
            parent.partitioning = None;
            self.warn(format!("the partitioning of {}", parent.name), cause.at(at));
            None
        });
        self.partitions.push(Attached {
            parent: parent.name.clone(),
            child: child.clone(),
            bound,
            at,
        });
    }

    fn bound(&self, parser: &mut Parser, parent: &Table, column: usize) -> Result<PartitionBound> {
        if take(parser, "default") {
            return Ok(PartitionBound::Default);
        }
        expect(parser, "for values")?;
        let target = &parent.columns[column].data_type;
        let is_listed = sees(parser, "in") && target.equal_means_identical();
        if !target.has_known_order() && !is_listed {
            return Err(SqlError::unsupported(format_args!("a bound of the type {target}")));
        }
        let value = |parser: &mut Parser| {
            let written = parser.parse_expr().or_syntax_error()?;
            let value = self.fixed_expr(parent, &written)?.convert(target)?.evaluate(&|_| None);
            value.map_err(|_| {
                SqlError::unsupported(format_args!("this bound of the type {target}"))
                    .at(place(&written))
            })
        };
        if take(parser, "in") {
            return list(parser, value).map(PartitionBound::List);
        }
        let mut end = |word, open| -> Result<Option<Value>> {
            expect(parser, word)?;
            match &list(parser, |parser| {
                if take(parser, open) { Ok(None) } else { value(parser).map(Some) }
            })?[..]
            {
                [only] if *only != Some(Value::Null) => Ok(only.clone()),
                _ => Err(SqlError::invalid("each end of a range takes one value")),
            }
        };
        Ok(PartitionBound::Range(end("from", "minvalue")?, end("to", "maxvalue")?))
    }

    /// Lists the partitions in their parents.
    pub(super) fn settle_partitions(&mut self) -> Result<()> {
        let attached = std::mem::take(&mut self.partitions);
        attached.iter().for_each(|it| self.inherit_indexes(it));
        let bounded = attached.iter().filter_map(|it| Some((it, it.bound.clone()?)));
        for (name, new) in
            &bounded.sorted_by_key(|(it, _)| &it.parent).chunk_by(|(it, _)| &it.parent)
        {
            let Some(mut parent) = self.catalog.table(name) else { continue };
            let Some(split) = &mut Arc::make_mut(&mut parent).partitioning else { continue };
            let mut sources = vec![None; split.partitions.len()];
            for (attached, bound) in new {
                split.partitions.push(Partition::new(attached.child.name.clone(), bound));
                sources.push(Some(attached));
            }
            if let Some(Attached { child, at, .. }) =
                overlapping(&split.partitions).find_map(|it| sources[it])
            {
                return Err(
                    SqlError::invalid(format!("{child} overlaps another partition")).at(*at)
                );
            }
            self.catalog.add_table(parent);
        }
        Ok(())
    }

    /// Gives a partition the keys and indexes of its parent, unless it was given its own.
    fn inherit_indexes(&mut self, Attached { parent, child, .. }: &Attached) {
        let (Some(parent), Some(mut child)) =
            (self.catalog.table(parent), self.catalog.table(child))
        else {
            return;
        };
        if parent.columns == child.columns && child.indexes.is_empty() && child.keys.is_empty() {
            let table = Arc::make_mut(&mut child);
            table.keys = parent.keys.clone();
            table.indexes = parent.indexes.clone();
            table
                .indexes
                .iter_mut()
                .for_each(|index| Arc::make_mut(index).origin = IndexOrigin::Key);
            self.catalog.add_table(child);
        }
    }
}

/// The positions of partitions that overlap an earlier one. There is one at least if any overlap.
fn overlapping(partitions: &[Partition]) -> impl Iterator<Item = usize> {
    let (mut ranges, mut owners, mut found) = (Vec::new(), HashMap::new(), Vec::new());
    for (position, partition) in partitions.iter().enumerate() {
        let mut claim = |value| {
            found
                .extend((*owners.entry(value).or_insert(position) != position).then_some(position));
        };
        match &partition.bound {
            PartitionBound::Range(from, to) => ranges.push((from, to, position)),
            PartitionBound::List(values) => values.iter().map(Some).for_each(claim),
            _ => claim(None),
        }
    }
    let compare = |a: &Option<Value>, b: &Option<Value>| a.as_ref()?.compare(b.as_ref()?);
    let is_before = |start, end| compare(start, end).is_none_or(Ordering::is_lt);
    ranges.retain(|(from, to, _)| is_before(from, to));
    ranges.sort_by(|a, b| compare(a.0, b.0).unwrap_or(a.0.is_some().cmp(&b.0.is_some())));
    let meeting = ranges.iter().tuple_windows().filter(|(first, next)| is_before(next.0, first.1));
    found.extend(meeting.map(|(first, next)| first.2.max(next.2)));
    found.into_iter().sorted()
}
