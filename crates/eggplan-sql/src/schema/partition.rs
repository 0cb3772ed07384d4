//! Tables that are split by the range or the list of one column.

use std::sync::Arc;

use eggplan_ir::{
    Catalog, IndexOrigin, Partition, PartitionBound, Partitioning, Table, TableName, Value,
};
use sqlparser::ast;
use sqlparser::parser::Parser;

use super::loader::Loader;
use super::script::{expect, list, rewind, sees, skip, take, take_any};
use crate::SqlError;
use crate::error::Result;
use crate::parse::{Parsed, place};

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
    ) -> Result<()> {
        self.partitions.push((parent.name.clone(), child.clone()));
        self.known.coverage.children.entry(parent.name.clone()).or_default().push(child.clone());
        let Some(mut partitioning) = parent.partitioning.take() else { return Ok(()) };
        let at = parser.peek_token_ref().span;
        match self.bound(parser, parent, partitioning.column) {
            Ok(bound)
                if partitioning.partitions.iter().any(|other| overlap(&other.bound, &bound)) =>
            {
                return Err(SqlError::invalid(format!("{child} overlaps another partition")).at(at));
            }
            Ok(bound) => {
                partitioning.partitions.push(Partition::new(child.name.clone(), bound));
                parent.partitioning = Some(partitioning);
            }
            // Without one of its partitions, the list would say that those rows cannot exist.
            Err(cause) => self.warn(format!("the partitioning of {}", parent.name), cause.at(at)),
        }
        Ok(())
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

    /// Gives each partition the keys and indexes of its parent, unless it was given its own.
    pub(super) fn inherit_indexes(&mut self) {
        for (parent, child) in std::mem::take(&mut self.partitions) {
            let (Some(parent), Some(mut child)) =
                (self.catalog.table(&parent), self.catalog.table(&child))
            else {
                continue;
            };
            if parent.columns == child.columns && child.indexes.is_empty() && child.keys.is_empty()
            {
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
}

fn overlap(a: &PartitionBound, b: &PartitionBound) -> bool {
    use PartitionBound::*;
    let starts_before = |start: &Option<Value>, end: &Option<Value>| match (start, end) {
        (Some(start), Some(end)) => start.compare(end).is_some_and(|order| order.is_lt()),
        _ => true,
    };
    match (a, b) {
        (Range(a_start, a_end), Range(b_start, b_end)) => {
            starts_before(a_start, b_end) && starts_before(b_start, a_end)
        }
        (List(a), List(b)) => a.iter().any(|value| b.contains(value)),
        (Default, Default) => true,
        _ => false,
    }
}
