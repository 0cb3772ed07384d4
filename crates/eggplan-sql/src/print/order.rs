//! `ORDER BY` and `LIMIT`.

use eggplan_ir::{ColumnSet, Direction, Expr, Limit, Query, Rel, SortKey, Value};

use super::select::{Grouping, OrderKey, Select, Stage};
use super::sql::Precedence;
use super::{Printer, Result};

impl Printer {
    pub(crate) fn limit(
        &mut self,
        limit: &Limit,
        input: &Rel,
        needed: &ColumnSet,
    ) -> Result<Select> {
        let keys: ColumnSet = limit.order.iter().map(|key| key.column).collect();
        let select = self.rel(input, &(needed | &keys))?;
        self.limited(select, limit, input)
    }

    /// The first rows of `select`, which has those of `input`.
    pub(super) fn limited(
        &mut self,
        mut select: Select,
        limit: &Limit,
        input: &Rel,
    ) -> Result<Select> {
        let keys: ColumnSet = limit.order.iter().map(|key| key.column).collect();
        // SQLite finds no outer column in an ORDER BY.
        let may_read_outer = !select.outer.is_empty() && !keys.is_subset(&select.stored);
        if select.stage == Stage::Limited || may_read_outer || select.with.is_some() {
            select = self.derive(select)?;
        }
        self.sort(&mut select, &limit.order, input)?;
        let is_given = |expr: &&Expr| expr.as_literal() != Some(&Value::Null);
        let count = limit.count.as_ref().filter(is_given);
        let offset = limit.offset.as_ref().filter(is_given);
        let mut clauses = Vec::new();
        match (count, self.can.no_limit) {
            (Some(count), all) => clauses.push(format!("LIMIT {}", self.row_count(count, all)?)),
            (None, Some(all)) => clauses.push(format!("LIMIT {all}")),
            (None, None) if offset.is_none() => clauses.push("LIMIT ALL".to_owned()),
            (None, None) => {}
        }
        if let Some(offset) = offset {
            clauses.push(format!(
                "OFFSET {}",
                self.row_count(offset, self.can.no_limit.and(Some("0")))?
            ));
        }
        select.limit = Some(clauses.join(" "));
        select.stage = Stage::Limited;
        Ok(select)
    }

    fn row_count(&mut self, count: &Expr, if_null: Option<&str>) -> Result<String> {
        let sql = self.expr(count)?;
        Ok(match if_null.filter(|_| count.as_literal().is_none()) {
            Some(if_null) => format!("coalesce({sql}, {if_null})"),
            None => sql.at(Precedence::Atom).to_string(),
        })
    }

    /// Puts the statement's rows in the query's order.
    pub(crate) fn order_result(&mut self, mut select: Select, query: &Query) -> Result<Select> {
        let wanted = self.varying_keys(&select, &query.order)?;
        let mut present = select.order.iter().map(|key| key.key);
        if wanted.iter().all(|key| present.next() == Some(*key)) {
            return Ok(select);
        }
        if select.stage == Stage::Limited {
            select = self.derive(select)?;
        }
        self.sort(&mut select, &wanted, &query.root)?;
        Ok(select)
    }

    /// The keys that are not constants, which SQL would take for positions.
    fn varying_keys(&self, select: &Select, keys: &[SortKey]) -> Result<Vec<SortKey>> {
        let mut varying = Vec::new();
        let is_one_row = matches!(select.grouping, Some(Grouping::Whole));
        for key in keys.iter().filter(|_| !is_one_row) {
            if select.compound.is_some() || !self.column(key.column)?.is_constant() {
                varying.push(*key);
            }
        }
        Ok(varying)
    }

    fn sort(&mut self, select: &mut Select, keys: &[SortKey], rows: &Rel) -> Result<()> {
        for key in self.varying_keys(select, keys)? {
            let sql = select.compound.is_none().then(|| self.column(key.column)).transpose()?;
            let is_filtered = sql.as_ref().is_some_and(|sql| {
                let not_null = sql.test("IS NOT NULL").text;
                select.stage == Stage::Rows && select.filter.iter().any(|c| c.text == not_null)
            });
            let direction = match is_filtered || rows.facts().not_null().contains(key.column) {
                true => self.direction_without_nulls(key),
                false => self.direction(key.direction),
            };
            select.order.push(OrderKey { key, sql, direction });
        }
        Ok(())
    }

    /// The words after a sort key, which say only what the engine would not assume.
    pub(crate) fn direction(&self, direction: Direction) -> &'static str {
        let assumes_nulls_first = self.can.nulls_first(direction.descending);
        match (direction.descending, direction.nulls_first) {
            (false, first) if first == assumes_nulls_first => "",
            (true, first) if first == assumes_nulls_first => " DESC",
            (false, true) => " NULLS FIRST",
            (false, false) => " NULLS LAST",
            (true, true) => " DESC NULLS FIRST",
            (true, false) => " DESC NULLS LAST",
        }
    }

    /// An engine reads an index in order only if the key puts NULLs where the index has them,
    /// even when there are none.
    fn direction_without_nulls(&self, key: SortKey) -> &'static str {
        let descending = key.direction.descending;
        let origin = self.columns.get(key.column).origin.filter(|_| self.can.index_null_order);
        let indexed = origin.and_then(|origin| {
            let keys = origin.table.indexes.iter().flat_map(|index| &index.keys);
            keys.filter(|key| key.expr.as_column().is_some_and(|c| c.index() == origin.position))
                .map(|key| key.direction)
                .min_by_key(|direction| direction.descending != direction.nulls_first)
        });
        match indexed {
            Some(stored) if stored.descending == descending => self.direction(stored),
            Some(stored) => self.direction(stored.reversed()),
            None if descending => " DESC",
            None => "",
        }
    }
}
