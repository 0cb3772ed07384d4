//! `FOR UPDATE` and its kin, which lock the tables in `FROM`, and those in its subqueries.

use eggplan_ir::{
    ColumnId, ColumnSet, Limit, Lock, LockMode, LockStrength, LockWait, Name, Op, Project, Rel,
    with_stack,
};
use sqlparser::ast::{self, LockType, NonBlock, SetExpr};

use super::context::Context;
use crate::SqlError;
use crate::error::Result;
use crate::names::Written;
use crate::parse::marked;

/// The locks of the query that is being bound.
#[derive(Default)]
pub(super) struct Locking {
    /// The lock on every item of `FROM`.
    all: Option<LockMode>,
    /// The items that `OF` names, each with whether it has been found.
    named: Vec<(Written, LockMode, bool)>,
    /// The addresses of the rows to lock.
    pub(super) targets: Vec<(ColumnId, LockMode)>,
    /// The lock on the subquery in `FROM` that is bound next.
    pub(super) handed_down: Option<LockMode>,
}

impl Locking {
    /// The lock on the item of `FROM` that has this name.
    pub(super) fn of_item(&mut self, name: Option<&Name>) -> Option<LockMode> {
        let mut mode = self.all;
        for (written, own, is_found) in &mut self.named {
            if name.is_some_and(|name| written.matches(name, true)) {
                (mode, *is_found) = (Some(own.with(mode.unwrap_or(*own))), true);
            }
        }
        mode
    }
}

impl Context<'_> {
    /// What `query` is to lock, with what the query around it does.
    pub(super) fn locks_of(&self, query: &ast::Query, all: Option<LockMode>) -> Result<Locking> {
        let mut locking = Locking { all, ..Locking::default() };
        if let SetExpr::Query(inner) = &*query.body {
            let limits = |it: &ast::Query| it.limit_clause.is_some() || it.fetch.is_some();
            let locks = all.is_some() || !query.locks.is_empty();
            if (locks && !super::query::is_bare(inner))
                || (limits(query) && !inner.locks.is_empty())
            {
                return Err(SqlError::unsupported("a bracket between a lock and other clauses"));
            }
        }
        for clause in &query.locks {
            let mut names: Vec<_> =
                clause.of.iter().flat_map(|it| &it.0).filter_map(|it| it.as_ident()).collect();
            let on_key = names.first().and_then(|first| marked(first)) == Some("key");
            names.retain(|name| marked(name).is_none());
            let strength = match (clause.lock_type, on_key) {
                (LockType::Update, false) => LockStrength::Update,
                (LockType::Update, true) => LockStrength::NoKeyUpdate,
                (LockType::Share, false) => LockStrength::Share,
                (LockType::Share, true) => LockStrength::KeyShare,
            };
            let wait = match clause.nonblock {
                None => LockWait::Wait,
                Some(NonBlock::Nowait) => LockWait::NoWait,
                Some(NonBlock::SkipLocked) => LockWait::SkipLocked,
            };
            let mode = LockMode { strength, wait };
            if names.is_empty() {
                locking.all = Some(mode.with(locking.all.unwrap_or(mode)));
            }
            locking.named.extend(names.into_iter().map(|name| (self.written(name), mode, false)));
        }
        Ok(locking)
    }

    /// `rel` under the query's limit, if it has one, and its locks.
    ///
    /// A subquery with neither of its own leaves its rows for the query around it to lock, which
    /// may want only some of them.
    pub(super) fn limit_and_lock(
        &mut self,
        rel: Rel,
        limit: Limit,
        query: &ast::Query,
    ) -> Result<Rel> {
        let limits = limit.count.is_some() || limit.offset.is_some();
        if let Some((name, ..)) = self.locking.named.iter().find(|(.., is_found)| !is_found) {
            return Err(name.unknown("table or subquery in FROM named", std::iter::empty()));
        }
        if self.locking.targets.is_empty() {
            return Ok(if limits { rel.limit(limit) } else { rel });
        }
        let addresses: ColumnSet = self.locking.targets.iter().map(|(id, _)| *id).collect();
        let (given, rows) = (rel.columns() - &addresses, with_addresses(&rel, &addresses)?);
        if !limits && query.locks.is_empty() {
            return Ok(rows);
        }
        let lock = Lock::new(std::mem::take(&mut self.locking.targets), limit);
        Ok(Rel::new(Op::Lock(Box::new(lock)), [rows]).project(given, Vec::new()))
    }
}

/// `rel`, giving also the addresses of the rows that it comes from.
fn with_addresses(rel: &Rel, addresses: &ColumnSet) -> Result<Rel> {
    if !rel.is_pinned() {
        return Ok(rel.clone());
    }
    let inputs = rel.inputs().iter().map(|input| with_stack(|| with_addresses(input, addresses)));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let mut own = ColumnSet::new();
    inputs.iter().for_each(|input| own |= &(input.columns() & addresses));
    let op = match rel.op() {
        _ if own.is_empty() => return Ok(rel.clone()),
        Op::Project(project) => {
            Op::Project(Project::new(&project.keep | &own, project.computed.clone()))
        }
        op @ (Op::Filter(_) | Op::Join(_) | Op::Apply(_) | Op::With(_) | Op::Limit(_)) => {
            op.clone()
        }
        _ => {
            let what = "grouping, DISTINCT, a window function or a set operation";
            return Err(SqlError::invalid(format!("rows cannot be locked after {what}")));
        }
    };
    Ok(Rel::new(op, inputs))
}
