//! Describes the memo, with the members that the chosen plan runs.
//!
//! One member stands for every order of a region, so the joins that won are added as members here.

use hashbrown::HashMap;
use itertools::Itertools;

use super::join::{Split, SubsetId};
use super::task::Algorithm;
use super::{GroupId, OutcomeId, Search};
use crate::ir::{Name, Op};
use crate::memo::{ClassId, MemberId};
use crate::report::{ClassReport, Describer, MemberReport};

#[derive(Default)]
struct Graph {
    classes: Vec<ClassReport>,
    /// By the index of the class.
    positions: HashMap<usize, usize>,
    subsets: Vec<(SubsetId, usize)>,
    /// The position of each one's class, and its own within that.
    members: HashMap<MemberId, (usize, usize)>,
}

impl Search<'_> {
    /// `names` are those of the rules.
    pub(crate) fn graph(&self, top: OutcomeId, names: &[Name]) -> Vec<ClassReport> {
        let mut graph = Graph::default();
        let mut classes = self.memo.inputs_first().collect_vec();
        classes.sort_by_key(|class| *class != self.memo.root);
        graph.positions = classes.iter().map(|class| class.index()).zip(0..).collect();
        for (at, class) in classes.into_iter().enumerate() {
            let ids = self.memo.members(class);
            graph.members.extend(ids.iter().enumerate().map(|(nth, id)| (*id, (at, nth))));
            let members = ids.iter().map(|id| self.member(*id, &graph, names)).collect();
            graph.classes.push(ClassReport { members });
        }

        let mut pending = vec![top];
        while let Some(id) = pending.pop() {
            let Some(winner) = self.winner(id) else { continue };
            pending.extend(&winner.inputs);
            match &winner.algorithm {
                Algorithm::Read(_) => self.choose_tree(winner.member, &mut graph),
                Algorithm::SkipScan(read, _) => self.choose_tree(*read, &mut graph),
                Algorithm::IndexLookupJoin(lookup) => self.choose_tree(lookup.member, &mut graph),
                _ => {}
            }
            match winner.split {
                _ if winner.algorithm.is_enforcer() => {}
                Some(split) => {
                    let rule = self.memo.ordered_by(winner.member).map(|rule| names[rule].clone());
                    self.choose_join(self.kept.outcomes[id.0].group, split, rule, &mut graph);
                }
                None => graph.choose(winner.member),
            }
        }
        graph.classes
    }

    fn member(&self, id: MemberId, graph: &Graph, names: &[Name]) -> MemberReport {
        let op = self.memo.rel(id).op();
        let rule = self.memo.rules(id).chain(self.memo.makers(id)).next();
        MemberReport {
            op: op.name().into(),
            detail: Describer(&self.session.columns).logical(op),
            inputs: self.memo.inputs(id).filter_map(|class| graph.position(class)).collect(),
            rule: rule.map(|rule| names[rule].clone()),
            is_chosen: false,
        }
    }

    /// A table's scan, filter and projection win together.
    fn choose_tree(&self, top: MemberId, graph: &mut Graph) {
        let below = self.memo.rel(top).walk().filter_map(|rel| self.memo.member_of(rel));
        below.chain([top]).for_each(|member| graph.choose(member));
    }

    fn choose_join(&self, group: GroupId, split: Split, rule: Option<Name>, graph: &mut Graph) {
        let at = self.place(group, graph);
        let inputs = self.kept.regions.inputs(split).map(|input| self.place(input, graph));
        let [left, right] = inputs;
        let members = &mut graph.classes[at].members;
        match members.iter_mut().find(|it| it.inputs == inputs || it.inputs == [right, left]) {
            Some(written) => written.is_chosen = true,
            None => {
                let op = Op::Join(self.kept.regions.operators(split).0);
                let detail = Describer(&self.session.columns).logical(&op);
                let (op, inputs) = (op.name().into(), inputs.into());
                members.push(MemberReport { op, detail, inputs, rule, is_chosen: true });
            }
        }
    }

    /// The position of a group's class. A set of leaves that the query does not join gets a new one.
    fn place(&self, group: GroupId, graph: &mut Graph) -> usize {
        let known = match group {
            GroupId::Class(class) => graph.position(class),
            GroupId::Subset(id) => {
                let written = self.kept.regions.written(id).and_then(|it| self.memo.member_of(it));
                let added = || graph.subsets.iter().find(|it| it.0 == id).map(|it| it.1);
                written.and_then(|it| Some(graph.members.get(&it)?.0)).or_else(added)
            }
        };
        known.unwrap_or_else(|| {
            if let GroupId::Subset(id) = group {
                graph.subsets.push((id, graph.classes.len()));
            }
            graph.classes.push(ClassReport::default());
            graph.classes.len() - 1
        })
    }
}

impl Graph {
    fn position(&self, class: ClassId) -> Option<usize> {
        self.positions.get(&class.index()).copied()
    }

    fn choose(&mut self, member: MemberId) {
        if let Some(&(class, nth)) = self.members.get(&member) {
            self.classes[class].members[nth].is_chosen = true;
        }
    }
}
