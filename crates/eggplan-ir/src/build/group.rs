//! Aggregates and windows.

use super::relation::Field;
use super::{BuildError, Built, Named, Relation, Sorted};
use crate::{Aggregate, AggregateCall, ColumnSet, Name, Op, Rel, Window, WindowCall};

impl Relation<'_> {
    /// `GROUP BY keys`. The result has the keys, then the named calls.
    pub fn aggregate(
        self,
        keys: impl IntoIterator<Item = impl Into<Named>>,
        calls: impl IntoIterator<Item = (impl Into<Name>, AggregateCall)>,
    ) -> Result<Self, BuildError> {
        self.grouping_sets(keys, &[], calls)
    }

    /// Aggregates without `GROUP BY`, which give exactly one row.
    pub fn aggregate_all(
        self,
        calls: impl IntoIterator<Item = (impl Into<Name>, AggregateCall)>,
    ) -> Result<Self, BuildError> {
        self.aggregate(None::<Named>, calls)
    }

    /// `GROUP BY GROUPING SETS`. Each set lists some of `keys` by name.
    pub fn grouping_sets(
        mut self,
        keys: impl IntoIterator<Item = impl Into<Named>>,
        sets: &[&[&str]],
        calls: impl IntoIterator<Item = (impl Into<Name>, AggregateCall)>,
    ) -> Result<Self, BuildError> {
        let keys = self.compute_named(keys)?;
        let mut aggregate = Aggregate::new(keys.iter().map(|key| key.column).collect(), vec![]);
        let mut grouped = Self::new(self.builder, self.rel.clone(), keys);
        for set in sets {
            let mut columns = ColumnSet::new();
            for name in *set {
                columns |= grouped.column(name)?.columns();
            }
            aggregate.sets.push(columns);
        }
        let mut results = Vec::new();
        for (name, call) in calls {
            let of_keys = call.builtin() == Some(crate::BuiltinAggregate::Grouping);
            let (name, call) = (name.into(), if of_keys { &grouped } else { &self }.call(call)?);
            let column = self.builder.add_column(name.clone(), call.data_type.clone());
            results.push(Field::new(name, column));
            aggregate.calls.push((column, call));
        }
        grouped.fields.extend(results);
        grouped.rel = self.rel.aggregate(aggregate);
        Ok(grouped)
    }

    /// `DISTINCT`.
    pub fn distinct(self) -> Self {
        let group = self.fields.iter().map(|field| field.column).collect();
        let rel = match self.fields.is_empty() {
            true => self.limit(1),
            false => Self { rel: self.rel.aggregate(Aggregate::new(group, vec![])), ..self },
        };
        Self { order: Vec::new(), ..rel }
    }

    /// Adds the column `call OVER (PARTITION BY partition ORDER BY order) AS name`.
    pub fn window(
        mut self,
        name: impl Into<Name>,
        call: WindowCall,
        partition: &[Named],
        order: &[Sorted],
    ) -> Result<Self, BuildError> {
        let mut typed = WindowCall::new(call.function, self.resolve_all(&call.arguments)?);
        typed.filter = call.filter.map(|filter| self.condition(&filter)).transpose()?;
        typed.frame = call.frame;
        let partition =
            self.compute_named(partition.to_vec())?.iter().map(|key| key.column).collect();
        let (name, order) = (name.into(), self.compute_keys(order.to_vec())?);
        let column = self.builder.add_column(name.clone(), typed.data_type.clone());
        self.fields.push(Field::new(name, column));
        let window = Window::new(partition, order, vec![(column, typed)]);
        Ok(Self { rel: Rel::new(Op::Window(window), [self.rel]), ..self })
    }

    fn call(&self, call: AggregateCall) -> Built<AggregateCall> {
        let mut typed = call.function.call(self.resolve_all(&call.arguments)?);
        typed.distinct = call.distinct;
        typed.filter = call.filter.map(|filter| self.condition(&filter)).transpose()?;
        for (key, direction) in call.order {
            typed.order.push((self.resolve(&key)?, direction));
        }
        Ok(typed)
    }
}
