//! What a query must give on some data, as far as SQL settles it.

use eggplan::Plan;
use eggplan::ir::{Op, Query, Rel, Value, with_stack};

use super::Fault;
use crate::execute::Answer;
use crate::row::{alike, is_sub_bag};
use crate::{Database, Executor, RunError};

pub(super) struct Expected {
    answer: Answer,
    freedom: Freedom,
}

enum Freedom {
    /// There is one right bag of rows.
    None,
    /// The query's last limit cuts through a tie, so the right number of these rows will do.
    AmongTies { candidates: Answer, same_keys: bool },
    /// Some inner choice is open, so the rows cannot be judged.
    Any,
}

impl Expected {
    pub(super) fn of(
        query: &Query,
        data: &Database,
        executor: &Executor,
    ) -> Result<Self, RunError> {
        let answer = executor.reference(query, data)?;
        if answer.choices == 0 {
            return Ok(Self { answer, freedom: Freedom::None });
        }
        let among_ties = without_limit(&query.root, query)
            .filter(|_| !query.root.writes())
            .and_then(|(root, same_keys)| {
                let mut unlimited = query.clone();
                unlimited.root = root;
                let candidates = executor.reference(&unlimited, data).ok()?;
                (candidates.choices == 0).then_some(Freedom::AmongTies { candidates, same_keys })
            });
        Ok(Self { answer, freedom: among_ties.unwrap_or(Freedom::Any) })
    }

    pub(super) fn is_settled(&self) -> bool {
        !matches!(self.freedom, Freedom::Any)
    }

    /// What is wrong with the plan, if anything.
    pub(super) fn judge(
        &self,
        plan: &Plan,
        data: &Database,
        executor: &Executor,
    ) -> Result<Option<Fault>, RunError> {
        let found = match executor.answer(plan.physical(), data) {
            Ok(found) => found,
            Err(RunError::Broken(promise)) => return Ok(Some(Fault::Broken(promise))),
            Err(RunError::Failed(cause)) => {
                return Ok(self.is_settled().then_some(Fault::Failed(cause)));
            }
            Err(error) => return Err(error),
        };
        let expected = &self.answer;
        let drawn_from = |all| {
            found.rows.len() == expected.rows.len() && is_sub_bag(&keyed(&found), &keyed(all))
        };
        if self.is_settled()
            && let Some(fault) = difference(expected.tables.as_ref(), found.tables.as_ref())
        {
            return Ok(Some(fault));
        }
        // The executor has seen to it that the rows are sorted by their keys.
        let right = match &self.freedom {
            Freedom::None => drawn_from(expected),
            Freedom::AmongTies { candidates, same_keys } => {
                let mut keys = found.sort_keys.iter().zip(&expected.sort_keys);
                drawn_from(candidates) && (!same_keys || keys.all(|(a, b)| alike(a, b)))
            }
            Freedom::Any => true,
        };
        Ok((!right).then(|| Fault::Rows { expected: expected.rows.clone(), found: found.rows }))
    }
}

/// The first table that a plan has left with other rows than the query does.
fn difference(expected: Option<&Database>, found: Option<&Database>) -> Option<Fault> {
    let names = expected.iter().chain(&found).flat_map(|data| data.tables()).map(|(name, _)| name);
    let mut tables =
        names.map(|name| [expected, found].map(|it| it.map_or(&[][..], |it| it.rows(name))));
    let [expected, found] = tables.find(|[a, b]| a.len() != b.len() || !is_sub_bag(a, b))?;
    Some(Fault::Rows { expected: expected.to_vec(), found: found.to_vec() })
}

fn keyed(answer: &Answer) -> Vec<Vec<Value>> {
    answer.rows.iter().zip(&answer.sort_keys).map(|(row, keys)| [&row[..], keys].concat()).collect()
}

/// The plan without its last limit, and whether that limit has the query's order.
fn without_limit(rel: &Rel, query: &Query) -> Option<(Rel, bool)> {
    let (last, others) = rel.inputs().split_last()?;
    match rel.op() {
        Op::Limit(limit) => Some((last.clone(), limit.order == query.order)),
        Op::Project(_) | Op::With(_) => {
            let (last, same_keys) = with_stack(|| without_limit(last, query))?;
            Some((rel.with_inputs(others.iter().cloned().chain([last])), same_keys))
        }
        _ => None,
    }
}
