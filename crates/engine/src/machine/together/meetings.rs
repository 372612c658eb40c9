//! What the work-items of a group or sub-group must do together. Outside a trial, a batch that has any of it is one group.

use crate::machine::Machine;
use crate::plan::{Action, Node, Reg};
use kernlens_evidence::{Fault, Meeting, Usage};
use kernlens_ir::{Group, fence, order, scope};
use kernlens_lanes::Mask;

#[derive(Default)]
pub struct Meetings {
    /// Counts the batch's barriers, atomics and fences.
    pub time: u64,
    /// The time after the last barrier of the group: for each flag, and then for any.
    intervals: [u64; 3],
    pub last_barrier: u64,
    pub last_sub_group_barrier: u64,
    /// How many lanes count as present at the next barrier, though they are at another.
    pub elsewhere: usize,
}

impl Meetings {
    pub fn interval(&self, flag: u64) -> u64 {
        self.intervals[flag.trailing_zeros() as usize]
    }
}

fn group_of(meeting: Meeting) -> Group {
    if let Meeting::Barrier(group) | Meeting::Collective(group) = meeting { group } else { Group::WorkGroup }
}

impl Machine<'_> {
    /// After a divergence the lanes that came go on, as if all had.
    pub(in crate::machine) fn meet(&mut self, node: &Node) {
        node.outputs.iter().for_each(|&output| self.taints.clear(output));
        match node.action {
            Action::AsyncCopy { element } => {
                self.require_everyone(node, Meeting::AsyncCopy, &node.inputs);
                self.with_lanes(self.first_lane(), |machine| machine.start_copy(node, element));
            }
            Action::WaitEvents => {
                self.require_everyone(node, Meeting::WaitEvents, &node.inputs[2..]);
                self.wait_for_events(node);
                self.pass_barrier(node, fence::LOCAL | fence::GLOBAL, scope::WORK_GROUP);
            }
            Action::Collective { group, collective, by_all, scalar } => {
                if by_all {
                    self.require_everyone(node, Meeting::Collective(group), &[]);
                }
                self.collective(node, group, collective, scalar);
            }
            Action::Barrier(_) if self.stage.is_trial => {
                if let Some(flags) = self.barrier_in_trial(node) {
                    self.fence_texels(node.inputs[0]);
                    self.pass_barrier(node, flags, scope::WORK_GROUP);
                }
            }
            Action::Barrier(group) => {
                self.require_everyone(node, Meeting::Barrier(group), &node.inputs);
                self.fence_texels(node.inputs[0]);
                match group {
                    Group::WorkGroup => self.pass_barrier(
                        node,
                        self.value(node.inputs[0], self.active.first),
                        self.value(node.inputs[1], self.active.first),
                    ),
                    Group::SubGroup => self.pass_sub_group_barrier(node),
                }
            }
            _ => unreachable!("this is no meeting"),
        }
    }

    pub(in crate::machine) fn first_lane(&self) -> Mask {
        Mask::span(self.geometry.lanes, self.active.first..self.active.first + 1)
    }

    pub(in crate::machine) fn party_size(&self, group: Group) -> usize {
        if group == Group::WorkGroup { self.geometry.lanes } else { self.stage.limits.sub_group_size as usize }
    }

    /// Splits lanes by their group or sub-group. Each part comes with the size that it would have if it were whole.
    pub(in crate::machine) fn parties(&self, group: Group, lanes: &Mask) -> Vec<(Mask, usize)> {
        let (size, all) = (self.party_size(group), self.geometry.lanes);
        let party = |start: usize| {
            let mut members = Mask::span(all, start..all.min(start + size));
            members.keep(lanes);
            (!members.is_empty()).then(|| (members, size.min(all - start)))
        };
        (0..all).step_by(size).filter_map(party).collect()
    }

    #[inline]
    fn require_everyone(&mut self, node: &Node, meeting: Meeting, arguments: &[Reg]) {
        let elsewhere = std::mem::take(&mut self.meetings.elsewhere);
        if self.active.count + elsewhere != self.everyone.count {
            for (members, expected) in self
                .parties(group_of(meeting), &self.active.mask)
                .into_iter()
                .filter(|(members, whole)| members.count() != *whole)
            {
                self.report(
                    meeting.kind(),
                    node.site,
                    &members.filter(|lane| Some(lane) == members.first()),
                    |machine, first| {
                        let start =
                            first / machine.party_size(group_of(meeting)) * machine.party_size(group_of(meeting));
                        let mut absent = Mask::span(machine.geometry.lanes, start..start + expected);
                        absent.remove(&members);
                        let absent = machine.crowds_among(&absent).into_iter().map(|(_, crowd)| crowd).collect();
                        Fault::Divergence {
                            meeting,
                            arrived: (members.count() + elsewhere) as u64,
                            expected: expected as u64,
                            absent,
                        }
                    },
                );
            }
        }
        self.require_agreement(node, meeting, arguments);
    }

    #[inline]
    pub(in crate::machine) fn require_agreement(&mut self, node: &Node, meeting: Meeting, arguments: &[Reg]) {
        arguments.iter().for_each(|&argument| {
            self.report_unset(argument, node.site, |_, _| Usage::Argument("a work-group function"))
        });
        if arguments.iter().all(|&argument| self.uniform(argument).is_some()) {
            return;
        }
        for (members, _) in self.parties(group_of(meeting), &self.active.mask) {
            let first = members.first().unwrap_or(0);
            let differs = |&lane: &usize| {
                arguments.iter().any(|&argument| self.value(argument, lane) != self.value(argument, first))
            };
            let most = if self.stage.is_classic { usize::MAX } else { 1 };
            for other in members.iter().filter(differs).take(most).collect::<Vec<_>>() {
                let element = if let Action::AsyncCopy { element } = node.action { Some(element.into()) } else { None };
                let passed = |&argument: &Reg, lane| self.stage.classic_address(self.value(argument, lane));
                let arguments = [first, other]
                    .map(|lane| arguments.iter().map(|argument| passed(argument, lane)).chain(element).collect());
                let first = Mask::span(self.geometry.lanes, first..first + 1);
                self.report(meeting.kind(), node.site, &first, |machine, _| Fault::Disagreement {
                    meeting,
                    other: machine.work_item(other),
                    arguments: Clone::clone(&arguments),
                    elsewhere: None,
                });
            }
        }
    }

    fn pass_barrier(&mut self, node: &Node, flags: u64, scope: u64) {
        if self.tracker.is_some() {
            let step = self.step(node, self.active.first, order::ACQUIRE_RELEASE, scope);
            self.orders(flags).for_each(|order| order.barrier(step, false));
        }
        let meetings = &mut self.meetings;
        meetings.time += 1;
        meetings.last_barrier = meetings.time;
        (0..3).filter(|flag| flags >> flag & 1 != 0).for_each(|flag| meetings.intervals[flag] = meetings.time);
        self.printer.flush(self.batch.index);
        let (filter, around) = self.filter();
        filter.into_iter().for_each(|filter| filter.close_interval(flags, around));
        self.reopen_copies(flags);
    }

    /// The filter takes no notice of it, so what it orders is cleared in a replay.
    fn pass_sub_group_barrier(&mut self, node: &Node) {
        if self.tracker.is_some() {
            for first in
                self.parties(Group::SubGroup, &self.active.mask).into_iter().filter_map(|(members, _)| members.first())
            {
                let step = self.step(node, first, order::ACQUIRE_RELEASE, self.value(node.inputs[1], first));
                self.orders(self.value(node.inputs[0], first)).for_each(|order| order.barrier(step, true));
            }
        }
        self.meetings.time += 1;
        self.meetings.last_sub_group_barrier = self.meetings.time;
    }

    pub(in crate::machine) fn fence(&mut self, node: &Node) {
        self.fence_texels(node.inputs[0]);
        if self.tracker.is_some() {
            for lane in self.active.mask.clone().iter() {
                let [flags, order, scope] = [0, 1, 2].map(|input| self.value(node.inputs[input], lane));
                let step = self.step(node, lane, order, scope);
                self.orders(flags).for_each(|order| order.fence(step));
            }
        } else if self.pass.words.is_some() {
            self.show_fence_to_locks(node);
        }
        self.meetings.time += 1;
    }
}
