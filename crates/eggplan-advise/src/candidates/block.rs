//! The parts of a plan that a view could stand for: inner joins of tables, perhaps grouped.

use eggplan::ir::{
    AggregateCall, ColumnId, ColumnSet, Columns, Expr, JoinKind, Op, Query, Rel, Scan, with_stack,
};
use hashbrown::HashMap;

/// Its expressions read the columns of `scans`, and perhaps others from elsewhere in the query.
#[derive(Default)]
pub(super) struct Block {
    pub(super) scans: Vec<Scan>,
    pub(super) conjuncts: Vec<Expr>,
    /// The columns that other blocks are joined on.
    pub(super) kept: ColumnSet,
    /// What it groups by, or else gives.
    pub(super) outputs: Vec<Expr>,
    /// The aggregates, if it is grouped.
    pub(super) calls: Option<Vec<AggregateCall>>,
}

pub(super) fn blocks(query: &Query) -> Vec<Block> {
    let (mut blocks, mut pending) = (Vec::new(), vec![&query.root]);
    while let Some(top) = pending.pop() {
        let mut reader =
            Reader { block: Block::default(), computed: HashMap::new(), pending: &mut pending };
        let (outputs, calls) = match top.parts() {
            (Op::Aggregate(aggregate), [input]) => {
                reader.read(input);
                (&aggregate.group, Some(&aggregate.calls))
            }
            (Op::Scan(_) | Op::Filter(_) | Op::Project(_) | Op::Join(_) | Op::Apply(_), _) => {
                reader.read(top);
                (top.columns(), None)
            }
            (_, inputs) => {
                pending.extend(inputs);
                continue;
            }
        };
        let calls = calls.map(|calls| {
            calls.iter().map(|(_, it)| it.map_exprs(|it| reader.expand(it))).collect()
        });
        let outputs = reader.values(outputs, &query.columns);
        let mut block = Block { outputs, calls, ..reader.block };
        block.scans.sort_by_key(|scan| scan.first);
        blocks.extend((!block.scans.is_empty()).then_some(block));
    }
    blocks
}

struct Reader<'r, 'q> {
    block: Block,
    computed: HashMap<ColumnId, Expr>,
    /// The subplans that are blocks of their own.
    pending: &'r mut Vec<&'q Rel>,
}

impl<'q> Reader<'_, 'q> {
    fn read(&mut self, rel: &'q Rel) {
        with_stack(|| match rel.parts() {
            // No view can stand in for rows that are written or locked.
            (Op::Scan(scan), _) if scan.table.pin.is_none() => self.block.scans.push(scan.clone()),
            (Op::Scan(_), _) => {}
            (Op::Filter(conjuncts), [input]) => {
                self.read(input);
                self.require(conjuncts);
            }
            (Op::Project(project), [input]) => {
                self.read(input);
                let computed: Vec<_> =
                    project.computed.iter().map(|(id, it)| (*id, self.expand(it))).collect();
                self.computed.extend(computed);
            }
            (Op::Join(join), [left, right]) if join.kind == JoinKind::Inner => {
                self.read(left);
                self.read(right);
                self.require(&join.on);
            }
            // The right side is another block, and needs only that the columns it reads be kept.
            (Op::Join(join) | Op::Apply(join), [left, right]) => {
                self.read(left);
                self.pending.push(right);
                let mut read = right.outer_columns().clone();
                join.exprs().for_each(|it| read |= it.columns());
                for id in read.iter() {
                    self.block.kept |=
                        self.computed.get(&id).map_or(&ColumnSet::of(id), Expr::columns);
                }
            }
            _ => self.pending.push(rel),
        });
    }

    fn require(&mut self, conjuncts: &[Expr]) {
        let expanded: Vec<_> = conjuncts.iter().map(|conjunct| self.expand(conjunct)).collect();
        self.block.conjuncts.extend(expanded);
    }

    fn expand(&self, expr: &Expr) -> Expr {
        expr.substitute(|id| self.computed.get(&id).cloned())
    }

    fn values(&self, ids: &ColumnSet, columns: &Columns) -> Vec<Expr> {
        ids.iter().map(|id| self.expand(&columns.expr(id))).collect()
    }
}
