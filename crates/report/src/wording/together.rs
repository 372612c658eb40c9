//! Faults in how work-items work together.

use super::{Words, crowd_location, name, participle, party, triple, verb};
use crate::plural;
use kernlens_evidence::{Crowd, Group, Idiom, Meeting, Place, Race, RaceCause, Space, WorkItem};

fn noun(meeting: Meeting) -> &'static str {
    match meeting {
        Meeting::Barrier(Group::WorkGroup) => "barrier",
        Meeting::Barrier(Group::SubGroup) => "sub-group barrier",
        Meeting::Collective(Group::WorkGroup) => "work-group function",
        Meeting::Collective(Group::SubGroup) => "sub-group function",
        Meeting::AsyncCopy => "asynchronous copy",
        Meeting::WaitEvents => "wait for events",
    }
}

impl Words<'_> {
    pub(super) fn race(&mut self, race: &Race) {
        let Race { access, other_access, cause, .. } = *race;
        let (doer, element, other) = (self.doer(access), name(&race.element), party(other_access, race.other_item));
        let flag = if race.element.space == Space::Local { "CLK_LOCAL_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" };
        let is_same_place = race.other_place == self.evidence.place;
        let (unordered, help) = match cause {
            RaceCause::UnorderedKernels => return self.unordered_kernels(race),
            RaceCause::CopyInFlight => ("before the copy is waited for", "call `wait_group_events` first".into()),
            RaceCause::DifferentSubGroups => ("and a sub-group barrier does not order two sub-groups", format!("use `work_group_barrier({flag})`")),
            RaceCause::RelaxedOrder => (
                "and the atomics between have relaxed order",
                "a relaxed atomic orders no other memory: write the flag with `memory_order_release`, and read it with `memory_order_acquire`, or put fences around them".into(),
            ),
            RaceCause::NarrowScope => ("and the memory scope is too narrow to include both work-items", "use `memory_scope_device` between work-groups, and `memory_scope_work_group` between sub-groups".into()),
            RaceCause::Idiom(Idiom::CasRead) => {
                self.finding.notes.push("this is the usual plain read before a compare-and-swap loop (`atomic_cmpxchg`); it races with the other work-items' swaps".into());
                ("with no barrier between", "read the value with `atomic_or(p, 0)` or `atomic_load`, or allow this idiom with `--checks -cas-read`".into())
            }
            RaceCause::Idiom(Idiom::FenceHandover) => {
                self.finding.notes.push("this is the usual hand-over through a fence and an atomic flag, but the scope of those fences is one work-group".into());
                ("in another work-group", "use release and acquire atomics with `memory_scope_device`, or allow this idiom with `--checks -fence-handover`".into())
            }
            RaceCause::WrongFence => {
                ("and the barrier between does not fence this memory", format!("add `{flag}` to the barrier's flags"))
            }
            RaceCause::DifferentGroups => ("in another work-group",
                "no barrier orders two work-groups; use atomics, or split the kernel into two launches".into(),
            ),
            RaceCause::NoBarrier if access.atomic || other_access.atomic => {
                ("with no barrier between", format!("make both accesses atomic, or put `barrier({flag})` between them"))
            }
            RaceCause::NoBarrier if is_same_place && access.writes != other_access.writes => {
                ("with no barrier between", "use an atomic for this update, or give each work-item its own element".into())
            }
            RaceCause::NoBarrier if is_same_place && access.writes && other_access.writes => {
                ("with no barrier between", "let one work-item make this write, or use an atomic".into())
            }
            RaceCause::NoBarrier => (
                "with no barrier between",
                format!("add `barrier({flag})` after the {}", if other_access.writes { "write" } else { "read" }),
            ),
        };
        let separator =
            if matches!(cause, RaceCause::DifferentGroups | RaceCause::Idiom(Idiom::FenceHandover)) { "" } else { "," };
        let because = match cause {
            RaceCause::RelaxedOrder => ": the memory order is relaxed",
            RaceCause::NarrowScope => ": the memory scope is too narrow",
            _ => "",
        };
        self.say(
            format!("{doer} {element} while {other} {} it{because}", verb(other_access)),
            &format!("{} here{separator} {unordered}", participle(access)),
        );
        self.also(&race.other_place, &format!("{} here", participle(other_access)));
        let weakness =
            if cause == RaceCause::RelaxedOrder { "this order is relaxed" } else { "this scope is too narrow" };
        race.culprits.iter().for_each(|culprit| self.also(culprit, weakness));
        self.help(help);
    }

    fn unordered_kernels(&mut self, race: &Race) {
        let (does, other_does) = (verb(race.access), verb(race.other_access));
        self.say(
            format!("an enqueued kernel {does} {} while another {other_does} it", name(&race.element)),
            &format!("the kernel that {does} it is enqueued here, and no event orders the two"),
        );
        self.also(&race.other_place, &format!("the other, which {other_does} it, is enqueued here"));
        self.help("a device queue runs kernels in any order; put the event of one in the wait list of the other");
    }

    pub(super) fn divergence(&mut self, meeting: Meeting, arrived: u64, expected: u64, absent: &[Crowd]) {
        let within = if matches!(meeting, Meeting::Barrier(Group::SubGroup) | Meeting::Collective(Group::SubGroup)) {
            "a sub-group of "
        } else {
            ""
        };
        let (group, noun) = (triple(self.evidence.item.group), noun(meeting));
        self.say(
            format!("only {arrived} of the {expected} work-items of {within}work-group {group} reach this {noun}"),
            &format!("reached by {}", self.item()),
        );
        absent.iter().for_each(|crowd| self.finding.locations.extend(crowd_location(crowd, " meanwhile")));
        let finished = (expected - arrived).saturating_sub(absent.iter().map(|crowd| crowd.count).sum());
        if finished > 0 {
            self.finding.notes.push(format!("{} finished without reaching it", plural(finished, "work-item")));
        }
        self.help(format!(
            "every work-item of the group must reach the same {noun}, in the same round of each loop around it"
        ));
    }

    pub(super) fn disagreement(&mut self, meeting: Meeting, other: WorkItem) {
        let items = format!("work-items {} and {}", triple(self.evidence.item.global), triple(other.global));
        self.say(format!("{items} pass different arguments to this {}", noun(meeting)), "called here");
        self.help("the group makes this call as one, so every work-item must pass the same values");
    }

    pub(super) fn other_barrier(&mut self, other: WorkItem, place: &Place) {
        let items = format!("work-items {} and {}", triple(self.evidence.item.global), triple(other.global));
        self.say(format!("{items} wait at different barriers"), "one waits here");
        self.also(place, "the other waits here");
    }

    pub(super) fn copy_never_waited(&mut self) {
        self.say(
            format!("work-group {} ends without waiting for this copy", triple(self.evidence.item.group)),
            "started here",
        );
        self.help("pass its event to `wait_group_events` before the kernel ends");
    }

    pub(super) fn invalid_event(&mut self) {
        self.say(
            format!("work-group {} uses an event that belongs to no copy under way", triple(self.evidence.item.group)),
            "used here",
        );
        self.help("an event is released when it is waited for; pass 0 to start a copy with a new one");
    }

    pub(super) fn deadlock(&mut self, waiting: &[Crowd], groups_not_started: u64) {
        self.finding.message = format!("{} waits for a change that no work-item is left to make", self.item());
        self.finding.locations = waiting.iter().flat_map(|crowd| crowd_location(crowd, " waiting")).collect();
        if groups_not_started > 0 {
            let groups = plural(groups_not_started, "work-group");
            self.finding
                .notes
                .push(format!("more work-items are waiting than a GPU holds at once, so {groups} cannot start"));
        }
    }
}
