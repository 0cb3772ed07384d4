//! Why a view cannot answer a block. A refusal holds no text until a report asks for it.

use itertools::Itertools;

use super::view::View;
use crate::ir::{AggregateCall, ColumnId, Columns, Expr, Op, Rel};

pub(super) type Step<T> = Result<T, Refusal>;

/// In the order of the steps that raise them, so that a later one is the nearer miss.
/// Expressions are the view's own, unless a variant says otherwise.
#[derive(Clone, Debug)]
pub(super) enum Refusal {
    /// The query has nothing like this source of the view.
    Source(Rel),

    /// The view has this operator, and the query has it with other arguments or inputs.
    Operator(Rel),
    /// A subquery, or the input of an operator, reads other tables or is grouped otherwise.
    Subquery,
    /// The view is grouped and the query is not.
    Grouped,
    /// The view's join to a parent table drops the rows with NULL in this column.
    NullableReference(Expr),
    /// The view's outer, semi or anti join has these conditions, and the query's has others.
    JoinCondition(Vec<Expr>),
    /// The query does not imply these conjuncts of the view.
    Rows(Vec<Expr>),
    /// The view has one row in all, and the query filters or groups.
    SingleRow,
    /// The query's grouping sets are not among those that the view tells apart.
    GroupingSets,
    /// The view has dropped groups that the query needs.
    Having,
    /// The view does not output this column, in the ids of the match.
    Column(ColumnId),
    /// The query tells apart values of this output that the view's grouping has merged.
    Merged(ColumnId),
    /// This call of the query cannot be had from the view's.
    Aggregate(AggregateCall),
    /// Using the view would reorder conditions and joins that can raise errors.
    ErrorOrder,
    /// Too many ways to pair the sources. One that was not tried may match.
    Effort,
}

impl Refusal {
    /// This refusal, unless an earlier one came as near to a match.
    pub(super) fn unless_nearer(self, earlier: Option<Self>) -> Self {
        earlier.filter(|earlier| earlier.progress() >= self.progress()).unwrap_or(self)
    }

    fn progress(&self) -> u8 {
        match self {
            Self::Source(_) => 0,
            Self::Operator(_) | Self::Subquery | Self::Grouped => 1,
            Self::NullableReference(_) | Self::JoinCondition(_) => 2,
            Self::Rows(_) => 3,
            Self::SingleRow | Self::GroupingSets => 4,
            Self::Having | Self::Column(_) | Self::Merged(_) => 5,
            Self::Aggregate(_) | Self::ErrorOrder => 6,
            Self::Effort => 7,
        }
    }

    /// The reason, for a person who can change the view.
    pub(super) fn describe(&self, view: &View, query: &Columns) -> String {
        let all = |exprs: &[Expr]| exprs.iter().map(|it| it.display(&view.columns)).join(" AND ");
        match self {
            Self::Source(rel) => format!(
                "the view reads {}, which the query does not join in the same way, and no foreign \
                 key shows that the join keeps every row once",
                source_name(rel)
            ),
            Self::Effort => "there are too many ways to pair its tables with the query's".into(),
            Self::Operator(rel) => {
                format!("the view's {} is not the same as the query's", operator_name(rel))
            }
            Self::Subquery => "a subquery of the view is not the same as the query's".into(),
            Self::Grouped => "the view is grouped, and the query needs single rows".into(),
            Self::NullableReference(column) => format!(
                "the view's join drops the rows where {} is NULL, which the query needs",
                column.display(&view.columns)
            ),
            Self::JoinCondition(on) if on.is_empty() => {
                "the query's outer join or subquery has a condition that the view's lacks".into()
            }
            Self::JoinCondition(on) => {
                format!("the view joins on {}, and the query on something else", all(on))
            }
            Self::Rows(conjuncts) => {
                format!("holds only the rows where {}, and the query needs others", all(conjuncts))
            }
            Self::SingleRow => {
                "has one row in all, and the query needs it split: add a GROUP BY".into()
            }
            Self::GroupingSets => "has no grouping set that fits, or none that can be told from \
                                   the others: output GROUPING() of its keys"
                .into(),
            Self::Having => "its HAVING drops groups that the query needs".into(),
            Self::Column(column) => {
                let (columns, column) = match column.index().checked_sub(view.columns.len()) {
                    Some(index) => (query, ColumnId::new(index)),
                    None => (&view.columns, *column),
                };
                let info = columns.get(column);
                let table = info.origin.map(|at| format!("{}.", at.table.name)).unwrap_or_default();
                let grouped =
                    view.variants.first().and_then(|it| it.pattern.block.grouping.as_ref());
                let verb = match grouped {
                    Some(grouping)
                        if info.origin.is_some() && !grouping.key_columns().contains(column) =>
                    {
                        "group by"
                    }
                    _ => "output",
                };
                format!("needs {table}{}, which the view does not {verb}", info.name)
            }
            Self::Merged(column) => format!(
                "groups equal values of {}, and the query can tell them apart",
                view.columns.get(*column)
            ),
            Self::Aggregate(call) => format!(
                "needs {}, which cannot be derived from the view's aggregates",
                call_text(call, query)
            ),
            Self::ErrorOrder => {
                "the query has both conditions and joins that can fail, whose order must stay"
                    .into()
            }
        }
    }
}

fn source_name(rel: &Rel) -> String {
    let tables = super::tables(rel).map(|table| &table.name).unique().join(", ");
    match rel.walk().find(|rel| !matches!(rel.op(), Op::Project(_) | Op::Filter(_))) {
        Some(top) if !matches!(top.op(), Op::Scan(_)) => {
            format!("the result of its {} over {tables}", operator_name(top))
        }
        _ => tables,
    }
}

fn operator_name(rel: &Rel) -> String {
    match rel.op() {
        Op::Join(join) | Op::Apply(join) => format!("{} join", join.kind.name()),
        op => op.name().to_lowercase(),
    }
}

fn call_text(call: &AggregateCall, columns: &Columns) -> String {
    let arguments = call.arguments.iter().map(|it| it.display(columns)).join(", ");
    let arguments = if arguments.is_empty() { "*" } else { &arguments };
    let distinct = if call.distinct { "DISTINCT " } else { "" };
    let filter = call.filter.iter().map(|it| format!(" FILTER (WHERE {})", it.display(columns)));
    format!("{}({distinct}{arguments}){}", call.function.name(), filter.format(""))
}
