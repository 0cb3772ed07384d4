//! `FOR UPDATE` and its kin.

use eggplan_ir::{ColumnSet, Lock, Op, Rel};
use itertools::Itertools;

use super::select::{Select, Stage};
use super::spine::{Spine, Tables};
use super::sql::LINE;
use super::{Printer, Result};

impl Printer {
    pub(crate) fn lock(&mut self, lock: &Lock, input: &Rel, needed: &ColumnSet) -> Result<Select> {
        if !self.can.row_locks {
            return self.refuse("a lock on rows");
        }
        let addresses: ColumnSet = lock.targets.iter().map(|(address, _)| *address).collect();
        let spine = Spine::of(input, &|rel| rel.columns().intersects(&addresses));
        self.hoist_ctes(&spine)?;
        let mut needed = needed - &addresses;
        needed.extend(lock.limit.order.iter().map(|key| key.column));
        let (read, mut select, mut locks) = (spine.reads(&needed), Select::default(), Vec::new());
        for base in &spine.bases {
            let Op::Scan(scan) = base.op() else { break };
            let (table, alias) = self.scan(scan, &(&read & &scan.columns))?;
            match select.from.is_empty() {
                true => select.from = table.from,
                false => select.from.joins.extend([LINE, "CROSS JOIN ", &table.from.first]),
            }
            select.stored |= &table.stored;
            let own = lock.targets.iter().filter(|(address, _)| scan.address() == Some(*address));
            locks.extend(own.map(|(_, mode)| (*mode, alias.clone())));
        }
        if locks.len() < lock.targets.len() {
            return self.refuse("a lock on the side of an outer join that may have no row");
        }
        self.unroll(&mut select, &spine.steps, &needed, (Tables::Along, &ColumnSet::new()))?;
        let mut select = self.limited(select, &lock.limit, input)?;
        if lock.limit.count.is_none() && lock.limit.offset.is_none() {
            select.limit = None;
        }
        let clauses = locks.chunk_by(|a, b| a.0 == b.0);
        let mut clauses =
            clauses.map(|all| all[0].0.clause(all.iter().map(|it| &it.1).format(", ")));
        (select.lock, select.stage) = (Some(clauses.join(LINE)), Stage::Limited);
        Ok(select)
    }
}
