//! Removes a join to a table of which only the key is read, where a foreign key promises the row.
//!
//! ```text
//! before: Join[child.fk = parent.id](child, Scan parent)
//! after:  Project[parent.id := child.fk](Filter[child.fk IS NOT NULL](child))
//! ```

use super::Joining;
use crate::ir::{ColumnId, ColumnSet, Expr, ForeignKey, JoinKind, Op, Rel, Scan};
use crate::normalize::Pass;

impl Pass<'_> {
    /// An inner or semi join without its parent table.
    pub(super) fn without_parent(&self, join: &Joining, needed: &ColumnSet) -> Option<Rel> {
        self.through_foreign_key(join, &join.left, &join.right, needed).or_else(|| {
            let commutes = join.kind == JoinKind::Inner && !join.is_lateral();
            commutes.then(|| self.through_foreign_key(join, &join.right, &join.left, needed))?
        })
    }

    fn through_foreign_key(
        &self,
        join: &Joining,
        child: &Rel,
        parent: &Rel,
        needed: &ColumnSet,
    ) -> Option<Rel> {
        let (scan, conjuncts) = match parent.parts() {
            (Op::Scan(scan), _) => (scan, &[][..]),
            (Op::Filter(conjuncts), [input]) if let Op::Scan(scan) = input.op() => {
                (scan, &conjuncts[..])
            }
            _ => return None,
        };
        let is_key = |columns: &ColumnSet| {
            scan.table.keys.iter().any(|key| {
                key.columns.len() == columns.len()
                    && key.columns.iter().all(|&position| columns.contains(scan.id(position)))
            })
        };
        let mut read = join.reads(needed);
        conjuncts.iter().for_each(|conjunct| read |= conjunct.columns());
        let read = &read & parent.columns();
        if !is_key(&read) || parent.is_volatile() || join.on.iter().any(Expr::is_volatile) {
            return None;
        }
        let equalities = join.on.iter().filter_map(Expr::as_column_equality);
        let pairs: Vec<_> = equalities
            .flat_map(|(a, b)| [(a, b), (b, a)])
            .filter(|(from, to)| child.columns().contains(*from) && read.contains(*to))
            .collect();
        let copies = pairs.iter().find_map(|&(column, _)| {
            let origin = self.columns.get(column).origin?;
            let first = column.index() - origin.position;
            origin
                .table
                .foreign_keys
                .iter()
                .find_map(|key| self.copies(key, first, scan, &pairs, &read))
        })?;
        let present = copies.iter().map(|(_, source)| source.clone().is_not_null()).collect();
        let rest = conjuncts.iter().chain(&join.on).cloned().collect();
        Some(child.clone().filter(present).extend(copies).filter(rest))
    }

    /// Each `read` column of the parent, defined by the child's, if `pairs` equates them as `key`
    /// does. The child table's ids start at `first`.
    fn copies(
        &self,
        key: &ForeignKey,
        first: usize,
        parent: &Scan,
        pairs: &[(ColumnId, ColumnId)],
        read: &ColumnSet,
    ) -> Option<Vec<(ColumnId, Expr)>> {
        if key.parent != parent.table.name || key.parent_columns.len() != read.len() {
            return None;
        }
        let copy = |(&from, &to): (&usize, &usize)| {
            let (from, to) = (ColumnId::new(first + from), parent.id(to));
            let (source, data_type) = (self.columns.expr(from), self.columns.get(to).data_type);
            let widens = source.data_type().is_integer()
                && data_type.is_integer()
                && source.data_type() < data_type;
            let same = source.data_type() == data_type && data_type.equal_means_identical();
            (pairs.contains(&(from, to)) && (same || widens))
                .then(|| (to, source.cast(data_type.clone())))
        };
        key.columns.iter().zip(&key.parent_columns).map(copy).collect()
    }
}
