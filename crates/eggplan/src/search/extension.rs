//! Running the embedder's own physical operators.

use std::rc::Rc;

use super::goal::{Goal, needed_order};
use super::task::{Algorithm, Proposal, Task};
use super::{GroupId, Search};
use crate::cost::Size;
use crate::ir::{Distribution, Name, Rel};
use crate::{Error, Implementation, Properties, Property};

impl<'s> Search<'s> {
    pub(super) fn property_bits(&self, names: &[Name]) -> Result<u64, Error> {
        let known = self.env.properties.iter().map(|it| &it.name);
        let bit = |name| Ok::<u64, Error>(1 << Error::position("property", name, known.clone())?);
        names.iter().try_fold(0, |bits, name| Ok(bits | bit(name)?))
    }

    /// The properties that `goal` needs, each with its position.
    pub(super) fn properties_of(
        &self,
        goal: &Goal,
    ) -> impl Iterator<Item = (usize, &'s Property)> + use<'s> {
        let (all, bits) = (&self.env.properties, goal.properties);
        all.iter().enumerate().filter(move |(position, _)| bits & (1 << position) != 0)
    }

    /// Proposes the embedder's ways to run the top of `rel`, and tells whether there are any.
    /// Each costs `extra` more, for a filter above it.
    pub(super) fn own_operators(
        &mut self,
        task: &mut Task<'_>,
        rel: &Rel,
        inputs: &[GroupId],
        extra: f64,
    ) -> bool {
        let own = self.env.implementations.iter().filter_map(|implement| implement(rel));
        own.map(|own| self.propose_own(task, own, rel, inputs, extra)).count() > 0
    }

    pub(super) fn propose_own(
        &mut self,
        task: &mut Task<'_>,
        own: Implementation,
        rel: &Rel,
        inputs: &[GroupId],
        extra: f64,
    ) {
        let (goal, gives) = (task.goal, self.goal_for(&own.gives, rel));
        let fits = goal.source.is_none()
            && gives.order.starts_with(&goal.order)
            && goal.properties & !gives.properties == 0;
        let blocks = own.operator.operator.is_blocking();
        if !fits
            || (blocks && !inputs.iter().all(|&input| self.ends("a blocking extension", input)))
        {
            return;
        }
        let sizes: Vec<Size> = inputs.iter().map(|&input| self.size(input)).collect();
        let cost = self.cost.extension(&own.operator, &sizes, task.size);
        self.is_valid(own.operator.operator.name(), cost);
        let (own, plain) = (Rc::new(own), Properties::new());
        let mut proposal = Proposal::new("Extension", Algorithm::Own(own.clone()), cost + extra);
        for (position, &input) in inputs.iter().enumerate() {
            let needs = own.inputs.get(position).unwrap_or(&plain);
            proposal = proposal.input(input, self.goal_for(needs, &self.rel(input)));
        }
        self.consider(task, proposal.delivering(gives.place));
    }

    fn goal_for(&mut self, needs: &Properties, rel: &Rel) -> Goal {
        let properties = self.property_bits(&needs.properties).unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            0
        });
        let is_sharded = self.env.engine.workers > 1;
        let place = if is_sharded { needs.distribution.clone() } else { Distribution::Single };
        let order = needed_order(rel, needs.order.iter().copied());
        Goal { order, place, properties, ..Goal::default() }
    }
}
