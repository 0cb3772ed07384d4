//! The part of an e-graph that one picture shows.

use std::collections::VecDeque;

use itertools::Itertools;

use crate::ir::Name;
use crate::report::{ClassReport, MemberReport};

/// A memo of up to this many members is in every picture whole.
const SMALL: usize = 40;
/// The most classes of a picture, and the most members of one class.
const MOST_CLASSES: usize = 200;
const MOST_MEMBERS: usize = 5;
/// The most classes in which a rule's additions are shown.
const MOST_ADDED_TO: usize = 40;

/// What a picture is about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Focus<'a> {
    Winner,
    Rule(&'a Name),
    All,
}

impl Focus<'_> {
    pub(super) fn has(self, member: &MemberReport) -> bool {
        match self {
            Self::Winner => member.is_chosen,
            Self::Rule(rule) => member.rule.as_ref() == Some(rule),
            Self::All => true,
        }
    }
}

/// A class as it is drawn.
pub(super) struct Shown<'a> {
    /// Each with its inputs, as positions in the picture. Those outside it are left out.
    pub(super) members: Vec<(&'a MemberReport, Vec<usize>)>,
    pub(super) hidden: usize,
}

pub(super) fn is_small(graph: &[ClassReport]) -> bool {
    graph.iter().map(|class| class.members.len()).sum::<usize>() <= SMALL
}

/// The members in focus with their rivals, their inputs, and the way to them from the top.
pub(super) fn excerpt<'a>(graph: &'a [ClassReport], focus: Focus<'_>) -> Vec<Shown<'a>> {
    let focus = if is_small(graph) { Focus::All } else { focus };
    let (order, parents) = from_the_top(graph);
    let in_focus = |at: &usize| graph[*at].members.iter().filter(|it| focus.has(it));
    let most = if matches!(focus, Focus::Rule(_)) { MOST_ADDED_TO } else { MOST_CLASSES };
    let (mut taken, mut ways) = (Vec::new(), Vec::new());
    for at in order.iter().filter(|at| in_focus(at).next().is_some()).take(most) {
        let mut next = Some(*at);
        while let Some(class) = next.filter(|class| !taken.contains(class)) {
            taken.push(class);
            ways.extend(parents[class].filter(|_| matches!(focus, Focus::Rule(_))));
            next = parents[class].map(|(parent, _)| parent);
        }
    }
    let below =
        taken.iter().flat_map(|at| in_focus(at).take(MOST_MEMBERS).flat_map(|it| &it.inputs));
    let taken = taken.iter().chain(below).copied().unique().take(MOST_CLASSES).collect_vec();

    let show = |at: &usize| {
        let all = &graph[*at].members;
        let is_followed = |nth: usize| focus.has(&all[nth]) || ways.contains(&(*at, nth));
        let rank =
            |nth: &usize| (!ways.contains(&(*at, *nth)), !is_followed(*nth), !all[*nth].is_chosen);
        let most = if is_small(graph) { SMALL } else { MOST_MEMBERS };
        let shown = (0..all.len()).sorted_by_key(rank).take(most).sorted();
        let with_inputs = |nth: usize| {
            let inputs = all[nth].inputs.iter().filter(|_| is_followed(nth));
            (
                &all[nth],
                inputs.filter_map(|input| taken.iter().position(|it| it == input)).collect(),
            )
        };
        Shown { members: shown.map(with_inputs).collect(), hidden: all.len().saturating_sub(most) }
    };
    taken.iter().map(show).collect()
}

/// The classes from the top down, those of the winner first, and for each the class and member through
/// which it is reached.
fn from_the_top(graph: &[ClassReport]) -> (Vec<usize>, Vec<Option<(usize, usize)>>) {
    let (mut order, mut parents) = (vec![0], vec![None; graph.len()]);
    for only_chosen in [true, false] {
        let mut pending: VecDeque<_> = order.iter().copied().collect();
        while let Some(at) = pending.pop_front() {
            let members = graph[at].members.iter().enumerate();
            for (nth, member) in members.filter(|(_, it)| it.is_chosen || !only_chosen) {
                for &input in &member.inputs {
                    if input != 0 && parents[input].is_none() {
                        parents[input] = Some((at, nth));
                        order.push(input);
                        pending.push_back(input);
                    }
                }
            }
        }
    }
    (order, parents)
}
