//! Common table expressions. Each is bound once, however often it is read.

use eggplan_ir::{
    CteId, CteScan, DataType, Name, Op, Output, Recursive, Rel, SetKind, SetOp, Sharing, SortKey,
    With,
};
use sqlparser::ast::{self, SetExpr, SetOperator};

use super::context::{Bound, Context, shallow};
use super::query::order_by;
use super::set;
use crate::error::Result;
use crate::names::Written;
use crate::{SqlError, SqlErrorKind};

pub(super) struct Cte {
    name: Name,
    id: CteId,
    outputs: Vec<Output>,
    order: Vec<SortKey>,
    state: State,
    readers: usize,
}

enum State {
    /// It may name itself, but not in the part that is being bound.
    Open,
    /// Its recursive part is being bound, and reads the last round.
    Recurring,
    Defined(Rel, Sharing),
}

impl<'a> Context<'a> {
    pub(super) fn define_ctes(&mut self, with: &'a ast::With) -> Result<()> {
        let first = self.ctes.len();
        for cte in &with.cte_tables {
            let name = self.written(&cte.alias.name);
            self.count_tables(1)?;
            if self.ctes[first..].iter().any(|earlier| name.matches(&earlier.name, false)) {
                let message = format!("WITH defines {:?} twice", name.name);
                return Err(SqlError::new(SqlErrorKind::AmbiguousName, message).at(name.place));
            }
            let Bound { rel, mut outputs, order } =
                if with.recursive || self.syntax.always_recursive {
                    self.maybe_recursive(&name.name, cte).map_err(|error| error.at(name.place))?
                } else {
                    self.plain_cte(cte)?
                };
            let rel = self.reader.as_table(self, rel, &mut outputs);
            let sharing = match cte.materialized {
                _ if rel.writes() => Sharing::Shared,
                None => Sharing::ByCost,
                Some(ast::CteAsMaterialized::Materialized) => Sharing::Shared,
                Some(ast::CteAsMaterialized::NotMaterialized) => Sharing::Inlined,
            };
            let (id, state) = (self.columns.add_cte(), State::Defined(rel, sharing));
            self.ctes.push(Cte { name: name.name, id, outputs, order, state, readers: 0 });
        }
        Ok(())
    }

    /// Ends the scope of the definitions from position `first`, and puts those in use above `rel`.
    pub(super) fn close_ctes(&mut self, first: usize, mut rel: Rel) -> Result<Rel> {
        for cte in self.ctes.drain(first..).rev() {
            if let State::Defined(definition, sharing) = cte.state
                && (cte.readers > 0 || definition.writes())
            {
                // A correlated definition cannot be written `MATERIALIZED` on every engine.
                let is_local = sharing == Sharing::Shared && !definition.outer_columns().is_empty();
                let definition = if is_local { definition.fence() } else { definition };
                let mut with = With::new(cte.id, cte.name);
                with.sharing = sharing;
                rel = shallow(Rel::new(Op::With(with), [definition, rel]))?;
            }
        }
        Ok(rel)
    }

    /// A new reader of the nearest definition with this name, if there is one.
    pub(super) fn read_cte(&mut self, name: &Written) -> Result<Option<Bound>> {
        let Some(cte) = self.ctes.iter_mut().rev().find(|cte| name.matches(&cte.name, false))
        else {
            return Ok(None);
        };
        cte.readers += 1;
        if matches!((&cte.state, cte.readers), (State::Open, _) | (State::Recurring, 2..)) {
            let message = format!("{:?} may read itself only once, after the last UNION", cte.name);
            return Err(SqlError::invalid(message).at(name.place));
        }
        let mut outputs = cte.outputs.clone();
        let pairs = outputs.iter_mut().map(|output| {
            let source = output.column;
            let data_type = self.columns.get(source).data_type.clone();
            output.column = self.columns.add(output.name.clone(), data_type);
            self.computed.extend(self.computed.contains(source).then_some(output.column));
            (output.column, source)
        });
        let mut pairs: Vec<_> = pairs.collect();
        let mut order = cte.order.clone();
        for key in &mut order {
            let listed =
                pairs.iter().find(|(_, source)| *source == key.column).map(|(own, _)| *own);
            key.column = listed.unwrap_or_else(|| {
                let own = self.columns.add_like(key.column);
                pairs.push((own, key.column));
                own
            });
        }
        let rel = Rel::new(Op::CteScan(CteScan::new(cte.id, pairs)), []);
        Ok(Some(Bound { rel, outputs, order }))
    }

    pub(super) fn cte_names(&self) -> impl Iterator<Item = &str> {
        self.ctes.iter().map(|cte| cte.name.as_str())
    }

    fn plain_cte(&mut self, cte: &'a ast::Cte) -> Result<Bound> {
        let mut bound = self.query(&cte.query)?;
        self.rename(&mut bound.outputs, &cte.alias)?;
        Ok(bound)
    }

    fn maybe_recursive(&mut self, name: &Name, cte: &'a ast::Cte) -> Result<Bound> {
        let (id, at) = (self.columns.add_cte(), self.ctes.len());
        self.ctes.push(Cte {
            name: name.clone(),
            id,
            outputs: vec![],
            order: vec![],
            state: State::Open,
            readers: 0,
        });
        let query = &*cte.query;
        let bound = match &*query.body {
            SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right }
                if mentions(right, name) =>
            {
                if !order_by(query)?.is_empty()
                    || query.limit_clause.is_some()
                    || query.fetch.is_some()
                    || !query.locks.is_empty()
                {
                    let error =
                        SqlError::unsupported("ORDER BY, LIMIT or a lock in a recursive query");
                    return Err(error.with_help("end the recursion with WHERE"));
                }
                self.under_ctes(query, |this| {
                    let mut anchor = this.ordered_body(left, &[])?;
                    this.rename(&mut anchor.outputs, &cte.alias)?;
                    this.recursive(at, anchor, set::keeps_duplicates(*set_quantifier)?, right)
                })?
            }
            _ => self.plain_cte(cte)?,
        };
        self.ctes.truncate(at);
        Ok(bound)
    }

    fn recursive(
        &mut self,
        at: usize,
        anchor: Bound,
        all: bool,
        written: &'a SetExpr,
    ) -> Result<Bound> {
        let types =
            anchor.outputs.iter().map(|output| match self.columns.get(output.column).data_type {
                DataType::Unknown if !self.syntax.dynamic_types => DataType::Text,
                known => known.clone(),
            });
        let mut types: Vec<_> = types.collect();
        let mut step = self.next_round(at, &anchor, &types, written)?;
        if self.ctes[at].readers == 0 {
            return self.combine(SetKind::Union, all, vec![anchor, step]);
        }
        while self.reader.widen(&mut types, &self.output_values(&step)) {
            step = self.next_round(at, &anchor, &types, written)?;
        }
        let (mut rels, mut inputs) = (Vec::new(), Vec::new());
        for part in [anchor, step] {
            let values =
                self.output_values(&part).into_iter().zip(&types).map(|(value, target)| {
                    self.reader.recur(value, target).map_err(|error| {
                        error.with_help("cast the column in the part before UNION")
                    })
                });
            let values = values.collect::<Result<_>>()?;
            let (rel, columns) = self.converted(part, values);
            rels.push(rel);
            inputs.push(columns);
        }
        let Cte { id, name, outputs, .. } = &self.ctes[at];
        let columns = outputs.iter().map(|output| output.column).collect();
        let union = SetOp::new(SetKind::Union, all, columns, inputs);
        let rel = Rel::new(Op::Recursive(Recursive::new(*id, name.clone(), union)), rels);
        Ok(Bound { rel, outputs: outputs.clone(), order: Vec::new() })
    }

    /// Binds the part after `UNION`, for which the definition at `at` has columns of these types.
    fn next_round(
        &mut self,
        at: usize,
        anchor: &Bound,
        types: &[DataType],
        written: &'a SetExpr,
    ) -> Result<Bound> {
        let outputs = anchor.outputs.iter().zip(types).map(|(Output { name, .. }, data_type)| {
            Output::new(name.clone(), self.columns.add(name.clone(), data_type.clone()))
        });
        let cte = &mut self.ctes[at];
        (cte.outputs, cte.state, cte.readers) = (outputs.collect(), State::Recurring, 0);
        for (own, first) in cte.outputs.iter().zip(&anchor.outputs) {
            self.computed.extend(self.computed.contains(first.column).then_some(own.column));
        }
        let step = self.ordered_body(written, &[])?;
        set::check_width(anchor, &step)?;
        Ok(step)
    }
}

/// Whether some `FROM` in `body` has a table of this name. SQL bars it from other subqueries.
fn mentions(body: &SetExpr, name: &str) -> bool {
    let (mut bodies, mut factors) = (vec![body], Vec::new());
    fn add<'a>(table: &'a ast::TableWithJoins, factors: &mut Vec<&'a ast::TableFactor>) {
        factors.push(&table.relation);
        factors.extend(table.joins.iter().map(|join| &join.relation));
    }
    fn enter<'a>(query: &'a ast::Query, bodies: &mut Vec<&'a SetExpr>) {
        bodies.push(&query.body);
        let ctes = query.with.iter().flat_map(|with| &with.cte_tables);
        bodies.extend(ctes.map(|cte| &*cte.query.body));
    }
    while let Some(body) = bodies.pop() {
        match body {
            SetExpr::Select(select) => {
                select.from.iter().for_each(|table| add(table, &mut factors))
            }
            SetExpr::Query(query) => enter(query, &mut bodies),
            SetExpr::SetOperation { left, right, .. } => bodies.extend([&**left, &**right]),
            _ => {}
        }
        while let Some(factor) = factors.pop() {
            match factor {
                ast::TableFactor::Table { name: ast::ObjectName(parts), .. } => {
                    if let [only] = &parts[..]
                        && only
                            .as_ident()
                            .is_some_and(|ident| ident.value.eq_ignore_ascii_case(name))
                    {
                        return true;
                    }
                }
                ast::TableFactor::Derived { subquery, .. } => enter(subquery, &mut bodies),
                ast::TableFactor::NestedJoin { table_with_joins, .. } => {
                    add(table_with_joins, &mut factors)
                }
                _ => {}
            }
        }
    }
    false
}
