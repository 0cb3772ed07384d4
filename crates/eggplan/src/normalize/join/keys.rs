//! Removes a table from an inner or semi join, where the other input has all that it would give.
//!
//! ```text
//! before: Join[child.fk = parent.id](child, Scan parent), reading only parent.id
//! after:  Project[parent.id := child.fk](Filter[child.fk IS NOT NULL](child))
//!
//! before: Join[a.id = b.id](Scan t AS a, Scan t AS b)
//! after:  Project[b.* := a.*](Filter[a.id IS NOT NULL](Scan t AS a))
//! ```
//!
//! Valid because the foreign key, or the row itself, promises a match, and the key only one.

use itertools::Itertools;

use super::Joining;
use crate::ir::{
    ColumnId, ColumnSet, Columns, DataType, Expr, ForeignKey, JoinKind, Op, Rel, Scan, with_stack,
};
use crate::normalize::scalar::is_delicate;
use crate::normalize::{Pass, with_columns_of};

/// `Filter?(Scan)`.
struct FilteredScan<'a> {
    scan: &'a Scan,
    conjuncts: &'a [Expr],
}

impl<'a> FilteredScan<'a> {
    fn of(rel: &'a Rel) -> Option<Self> {
        let (conjuncts, source) = match rel.parts() {
            (Op::Filter(conjuncts), [input]) => (&conjuncts[..], input),
            _ => (&[][..], rel),
        };
        match source.op() {
            Op::Scan(scan) if !rel.is_volatile() && !scan.table.keys.is_empty() => {
                Some(Self { scan, conjuncts })
            }
            _ => None,
        }
    }
}

/// The join without one of its tables.
pub(super) fn without_table(join: &Joining, needed: &ColumnSet, pass: &Pass<'_>) -> Option<Rel> {
    let columns = &*pass.columns;
    if join.on.is_empty() || join.on.iter().any(Expr::is_volatile) {
        return None;
    }
    let remove = |table: &Rel, other: &Rel| {
        // A write or a lock may find other values in the row than the scan did.
        (!other.is_pinned()).then_some(())?;
        let table = FilteredScan::of(table)
            .filter(|table| is_related(table.scan, other, &join.on, columns))?;
        let mut read = join.reads(needed);
        table.conjuncts.iter().for_each(|conjunct| read |= conjunct.columns());
        let removal =
            Removal { on: &join.on, read: &read & &table.scan.columns, scan: table.scan, columns };
        let may_copy = !removal.read.intersects(&pass.seen.survey.inspected);
        let copied = may_copy.then(|| removal.by_foreign_key(other)).flatten();
        let rows = copied.or_else(|| removal.by_same_row(other))?;
        Some(rows.filter(table.conjuncts.iter().chain(&join.on).cloned().collect()))
    };
    let commutes = || join.kind == JoinKind::Inner && !join.is_lateral();
    remove(&join.right, &join.left)
        .or_else(|| commutes().then(|| remove(&join.left, &join.right))?)
}

/// A quick test: whether `on` reads the same table in `other`, or one that refers to it.
fn is_related(scan: &Scan, other: &Rel, on: &[Expr], columns: &Columns) -> bool {
    let name = &scan.table.name;
    let pairs = on.iter().filter_map(Expr::as_column_equality);
    let partners = pairs.map(|(a, b)| if other.columns().contains(a) { a } else { b });
    partners.filter_map(|partner| columns.get(partner).origin).any(|origin| {
        origin.table.name == *name
            || origin.table.foreign_keys.iter().any(|key| key.parent == *name)
    })
}

/// As [`without_table`], for a parent table further down among the inner joins of a normal input.
pub(super) fn without_nested_parent(
    join: &Joining,
    needed: &ColumnSet,
    pass: &Pass<'_>,
) -> Option<Rel> {
    if join.kind != JoinKind::Inner || join.is_lateral() || join.on.iter().any(is_delicate) {
        return None;
    }
    let pairs = join.on.iter().filter_map(Expr::as_column_equality);
    pairs.flat_map(|(a, b)| [(a, b), (b, a)]).find_map(|(child, parent)| {
        let on_left = join.left.columns().contains(parent);
        let (tree, other) =
            if on_left { (&join.left, &join.right) } else { (&join.right, &join.left) };
        let Op::Join(_) = tree.op() else { return None };
        let origin = pass.columns.get(child).origin?;
        let key =
            origin.table.foreign_keys.iter().find(|key| key.columns.contains(&origin.position))?;
        let mut on = Vec::new();
        let (rest, table) = detach(tree, parent, key.columns.len(), &mut on)?;
        on.extend_from_slice(&join.on);
        let left = rest.join(JoinKind::Inner, other.clone(), Vec::new());
        let last =
            Joining { kind: JoinKind::Inner, left, right: table, on, above: join.above.clone() };
        without_table(&last, needed, pass)
    })
}

/// Splits inner joins into the rest and the table that gives `column`, if it gives only `width`
/// columns. The conjuncts that read that table move to `on`.
fn detach(tree: &Rel, column: ColumnId, width: usize, on: &mut Vec<Expr>) -> Option<(Rel, Rel)> {
    let (Op::Join(join), [left, right]) = tree.parts() else { return None };
    let (input, other) =
        if left.columns().contains(column) { (left, right) } else { (right, left) };
    if join.kind != JoinKind::Inner || join.on.iter().any(is_delicate) {
        return None;
    }
    if FilteredScan::of(input).is_some_and(|table| !table.conjuncts.iter().any(is_delicate)) {
        (input.columns().len() == width).then(|| on.extend_from_slice(&join.on))?;
        return Some((other.clone(), input.clone()));
    }
    let (rest, table) = with_stack(|| detach(input, column, width, on))?;
    let mut staying = join.on.clone();
    on.extend(staying.extract_if(.., |conjunct| conjunct.columns().intersects(table.columns())));
    Some((rest.join(JoinKind::Inner, other.clone(), staying), table))
}

struct Removal<'a> {
    on: &'a [Expr],
    scan: &'a Scan,
    /// The columns of `scan` to be found elsewhere.
    read: ColumnSet,
    columns: &'a Columns,
}

impl Removal<'_> {
    /// The columns that the condition equates with `column`.
    fn partners(&self, column: ColumnId) -> impl Iterator<Item = ColumnId> {
        let pairs = self.on.iter().filter_map(Expr::as_column_equality);
        pairs.filter_map(move |(a, b)| (a == column).then_some(b).or((b == column).then_some(a)))
    }

    /// `child` with the parent's key. The join's condition is left to drop the NULLs.
    fn by_foreign_key(&self, child: &Rel) -> Option<Rel> {
        let is_read = |positions: &[usize]| {
            positions.len() == self.read.len()
                && positions.iter().all(|&position| self.read.contains(self.scan.id(position)))
        };
        if !self.scan.table.keys.iter().any(|key| is_read(&key.columns)) {
            return None;
        }
        let copies = self.partners(self.read.first()?).find_map(|partner| {
            let origin = self.columns.get(partner).origin?;
            let refers = |key: &&ForeignKey| {
                key.parent == self.scan.table.name && is_read(&key.parent_columns)
            };
            origin.table.foreign_keys.iter().filter(refers).find_map(|key| {
                let copy = |(&from, &to): (&usize, &usize)| {
                    let from = ColumnId::new(partner.index() - origin.position + from);
                    child.columns().contains(from).then(|| self.copy(from, self.scan.id(to)))?
                };
                key.columns.iter().zip(&key.parent_columns).map(copy).collect()
            })
        })?;
        Some(child.clone().extend(copies))
    }

    /// The definition of `to` by `from`, if they are equated and then identical.
    fn copy(&self, from: ColumnId, to: ColumnId) -> Option<(ColumnId, Expr)> {
        let (source, target) = (self.columns.expr(from), self.columns.get(to).data_type);
        let widens = |from: &DataType| from.is_integer() && target.is_integer() && from < target;
        let fits = widens(source.data_type())
            || (source.data_type() == target && target.equal_means_identical());
        (fits && self.partners(to).contains(&from)).then(|| (to, source.cast(target.clone())))
    }

    /// `other` with this table's columns, if it is the same table and they are joined on a key.
    fn by_same_row(&self, other: &Rel) -> Option<Rel> {
        let FilteredScan { scan: kept, conjuncts } = FilteredScan::of(other)?;
        let is_equated =
            |&position: &usize| self.partners(self.scan.id(position)).contains(&kept.id(position));
        if kept.table.name != self.scan.table.name
            || !kept.table.keys.iter().any(|key| key.columns.iter().all(is_equated))
        {
            return None;
        }
        let copy = |column| Some((column, kept.expr(self.scan.position(column)?)?));
        let copies: Vec<_> = self.read.iter().map(copy).collect::<Option<_>>()?;
        let read = with_columns_of(&kept.columns, copies.iter().map(|(_, source)| source));
        Some(Rel::scan(kept.reading(read)).filter(conjuncts.to_vec()).extend(copies))
    }
}
