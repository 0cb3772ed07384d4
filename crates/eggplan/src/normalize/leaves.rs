//! Operators without inputs give only the columns that are read.

use super::{Pass, filter, scalar, simplify, with_columns_of};
use crate::ir::{ColumnSet, CteScan, Expr, Op, Rel, Scan, Values};
use crate::prove::Premises;

impl Pass<'_> {
    pub(super) fn scan(
        &mut self,
        rel: &Rel,
        scan: &Scan,
        mut conjuncts: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Rel {
        // Before the columns are chosen, since a test for NULL may be all that reads one.
        if conjuncts.iter().any(scalar::tests_for_null) {
            conjuncts = filter::given_not_null(&conjuncts, rel.facts().not_null());
        }
        if breaks_checks(scan, &conjuncts) {
            return Rel::empty(needed);
        }
        let read = &with_columns_of(needed, &conjuncts) & &scan.columns;
        let pruned = if read == scan.columns { rel.clone() } else { Rel::scan(scan.reading(read)) };
        self.hold_as_is(pruned, conjuncts)
    }

    pub(super) fn values(
        &mut self,
        values: &Values,
        conjuncts: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Rel {
        let read = with_columns_of(needed, &conjuncts);
        // As a projection, a lone row's constants reach the conditions that read them.
        if let ([row], [_, ..]) = (&values.rows[..], &values.columns[..]) {
            let computed = values.columns.iter().copied().zip(row.iter().cloned()).collect();
            return self.rewrite(&Rel::unit().extend(computed), conjuncts, needed);
        }
        let prune = |row: &Vec<Expr>| {
            let live = values.columns.iter().zip(row).filter(|(column, _)| read.contains(**column));
            live.map(|(_, cell)| simplify(cell)).collect()
        };
        let columns = values.columns.iter().copied().filter(|column| read.contains(*column));
        let pruned = Values::new(columns.collect(), values.rows.iter().map(prune).collect());
        self.hold(Rel::new(Op::Values(pruned), []), conjuncts)
    }

    pub(super) fn cte_scan(
        &mut self,
        scan: &CteScan,
        conjuncts: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Rel {
        let read = with_columns_of(needed, &conjuncts);
        let live = scan.columns.iter().copied().filter(|(column, _)| read.contains(*column));
        self.hold(Rel::new(Op::CteScan(CteScan::new(scan.cte, live.collect())), []), conjuncts)
    }
}

/// Whether the table's `CHECK` constraints leave no row that satisfies the conjuncts.
fn breaks_checks(scan: &Scan, conjuncts: &[Expr]) -> bool {
    if conjuncts.is_empty() || scan.table.checks.is_empty() {
        return false;
    }
    let mut premises = Premises::new(&[]);
    premises.assume_constraints(scan);
    premises.refutes(&Expr::all(conjuncts.iter().cloned()))
}
