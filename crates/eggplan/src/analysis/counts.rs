//! Counting each operator's rows with a query of its own, which any engine can run.

use hashbrown::HashMap;
use itertools::Itertools;

use super::{OperatorRows, SqlRunner};
use crate::Plan;
use crate::ir::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnId, Columns, DataType, Expr, ExprKind,
    JoinKind, Op, Output, PhysicalOp, PlanNode, Query, Rel, Volatility, With, with_stack,
};

const MARKED: usize = 3;
/// An operator is not marked for adding less error than this.
const TOLERATED_ERROR: f64 = 2.0;

pub(super) fn operators(runner: &mut impl SqlRunner, plan: &Plan) -> Vec<OperatorRows> {
    let mut counter = Counter { runner, plan, answers: HashMap::new(), counts: Vec::new() };
    counter.visit(&plan.physical().root, &Surroundings::default());
    let tree = plan.tree();
    let counted = tree.walk().zip(counter.counts).zip(plan.estimated_subplans());
    let operators = counted.map(|(((node, depth), actual), rel)| OperatorRows {
        label: format!("{} {}", node.op, node.detail).trim_end().to_owned(),
        depth,
        estimated: node.rows,
        actual,
        is_worst: false,
        fingerprint: node.fingerprint.filter(|_| is_worth_keeping(&rel)),
    });
    let mut operators = operators.collect_vec();
    mark_worst(&mut operators);
    operators
}

fn is_worth_keeping(rel: &Rel) -> bool {
    let mut has_parameter = false;
    let mut is_parameter = |part: &Expr| matches!(part.kind(), ExprKind::Parameter(_));
    rel.walk().for_each(|it| {
        it.op().for_each_expr(|expr| has_parameter |= expr.contains(&mut is_parameter))
    });
    let is_table = rel.walk().all(|it| matches!(it.op(), Op::Scan(_) | Op::Project(_)));
    !has_parameter && !is_table && rel.volatility() == Volatility::Immutable && rel.stands_alone()
}

/// An error that an operator only hands up is its input's fault.
fn mark_worst(operators: &mut [OperatorRows]) {
    let added = operators.iter().enumerate().filter_map(|(at, operator)| {
        let below = operators[at + 1..].iter().take_while(|next| next.depth > operator.depth);
        let inputs = below.filter(|next| next.depth == operator.depth + 1);
        Some((at, operator.error()? / inputs.filter_map(OperatorRows::error).fold(1.0, f64::max)))
    });
    let worst =
        added.filter(|(_, error)| *error > TOLERATED_ERROR).sorted_by(|a, b| b.1.total_cmp(&a.1));
    worst.take(MARKED).for_each(|(at, _)| operators[at].is_worst = true);
}

/// What an operator needs from the plan around it in order to run.
#[derive(Clone, Default)]
struct Surroundings {
    /// The common table expressions in scope, outermost first.
    shared: Vec<(With, Rel)>,
    /// The rows for each of which it runs.
    driver: Option<Rel>,
    is_under_limit: bool,
}

struct Counter<'a, X> {
    runner: &'a mut X,
    plan: &'a Plan,
    /// By SQL, since a sort or a projection asks the same as its input.
    answers: HashMap<String, Option<f64>>,
    counts: Vec<Option<f64>>,
}

impl<X: SqlRunner> Counter<'_, X> {
    fn visit(&mut self, node: &PlanNode, around: &Surroundings) {
        let count = self.count(self.plan.subplan(node), around);
        self.counts.push(count);
        let mut around = around.clone();
        around.is_under_limit |= matches!(node.op, PhysicalOp::Limit(_));
        for input in &node.inputs {
            with_stack(|| self.visit(input, &around));
            match &node.op {
                PhysicalOp::With(with) => {
                    around.shared.push((with.clone(), self.plan.subplan(input)))
                }
                PhysicalOp::Apply(_) | PhysicalOp::IndexLookupJoin(_) => {
                    around.driver = Some(self.plan.subplan(input));
                }
                _ => {}
            }
        }
    }

    fn count(&mut self, rows: Rel, around: &Surroundings) -> Option<f64> {
        let mut columns = self.plan.physical().columns.clone();
        let is_correlated = !rows.outer_columns().is_empty();
        let (mut root, mut result) = aggregate(rows, None, &mut columns);
        if is_correlated {
            let each = around.driver.clone()?.apply(JoinKind::Single, root, Vec::new());
            (root, result) = aggregate(each, Some(columns.expr(result)), &mut columns);
        }
        for (with, definition) in around.shared.iter().rev() {
            if root.reads_outer_cte(with.cte) {
                root = Rel::new(Op::With(with.clone()), [definition.clone(), root]);
            }
        }
        // Only the limit may be keeping a recursion from running forever.
        let is_recursive = root.walk().any(|rel| matches!(rel.op(), Op::Recursive(_)));
        if !root.outer_columns().is_empty() || (around.is_under_limit && is_recursive) {
            return None;
        }
        let query = Query::new(root, vec![Output::new("n", result)], columns);
        let sql = self.runner.print(&query).ok()?;
        // This may fail where the plan does not, on rows that the plan never reaches.
        *self.answers.entry(sql).or_insert_with_key(|sql| {
            self.runner.run(sql).ok()?.first()?.first()?.to_string().parse().ok()
        })
    }
}

/// The mean of `value` over the rows, or else their number.
fn aggregate(rows: Rel, value: Option<Expr>, columns: &mut Columns) -> (Rel, ColumnId) {
    let (call, data_type) = match value {
        Some(value) => (BuiltinAggregate::Avg.of(value), DataType::NUMERIC),
        None => (AggregateCall::count_rows(), DataType::Int64),
    };
    let result = columns.add("n", data_type);
    (rows.aggregate(Aggregate::new(Default::default(), vec![(result, call)])), result)
}
