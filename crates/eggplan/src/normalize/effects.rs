//! Writes, locks and table functions, which stay where they are and do all that they were to do.

use super::{Pass, filter, is_empty, simplify, with_columns_of};
use crate::ir::{ColumnSet, Expr, Op, Rel};

impl Pass<'_> {
    /// A write returns only what is read. It stays even over no rows, for the engine's triggers.
    pub(super) fn write(&mut self, rel: &Rel, conjuncts: Vec<Expr>, needed: &ColumnSet) -> Rel {
        let (mut op, wanted) = (rel.op().map_exprs(simplify), with_columns_of(needed, &conjuncts));
        if let Op::Write(write) = &mut op {
            write.returned.retain(|(column, _)| wanted.contains(*column));
            write.passed = &write.passed & &wanted;
        }
        let read = op.reads();
        let inputs = rel.inputs().iter();
        let inputs: Vec<_> =
            inputs.map(|it| self.exactly(it, Vec::new(), &(&read & it.columns()))).collect();
        self.hold(Rel::new(op, inputs), conjuncts)
    }

    /// As in PostgreSQL, a row that a condition above would drop is not locked, unless it counts
    /// towards a limit.
    pub(super) fn lock(&mut self, rel: &Rel, conjuncts: Vec<Expr>, needed: &ColumnSet) -> Rel {
        let op = rel.op().map_exprs(simplify);
        let takes_all =
            matches!(&op, Op::Lock(it) if it.limit.count.is_none() && it.limit.offset.is_none());
        let (mut below, above) = filter::split(conjuncts, |it| takes_all && !it.can_fail());
        let read = &with_columns_of(needed, &above) | &op.reads();
        let locked = Rel::new(op, rel.inputs().iter().cloned()).map_inputs(|input| {
            self.exactly(input, std::mem::take(&mut below), &(&read & input.columns()))
        });
        match locked.inputs() {
            [input] if is_empty(input) => input.clone(),
            _ => self.hold(locked, above),
        }
    }

    pub(super) fn functions(&mut self, rel: &Rel, conjuncts: Vec<Expr>, needed: &ColumnSet) -> Rel {
        let (mut op, wanted) = (rel.op().map_exprs(simplify), with_columns_of(needed, &conjuncts));
        if let Op::FunctionScan(scan) = &mut op {
            scan.ordinality = scan.ordinality.filter(|number| wanted.contains(*number));
        }
        self.hold(Rel::new(op, []), conjuncts)
    }
}
