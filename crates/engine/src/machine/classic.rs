//! What follows from a fault in Oclgrind, for a launch that must give its findings.

use super::Machine;
use super::together::waiting::Standing;
use crate::findings::Key;
use crate::memory::{Unset, ones};
use crate::plan::{Motion, Request, tag};
use crate::stage::Home;
use kernlens_evidence::{Fault, Kind, Meeting, Usage};
use kernlens_ir::{Group, Space};

impl Machine<'_> {
    /// Whether a load that fails gives bits that count as set.
    fn fails_quietly(&self, request: &Request, lane: usize) -> bool {
        let tag = self.value(request.tag, lane) as u32;
        let object = &self.stage.objects[tag::object(tag) as usize];
        object.space == Space::Constant
            || matches!(object.home, Home::Private(index) if !self.privates[index].is_alive(lane, tag >> tag::OBJECT_BITS))
    }

    /// For two lanes that are set aside at different barriers, with these flags.
    pub(super) fn report_other_barrier(&mut self, lanes: [(&Standing, usize); 2], flags: [u64; 2]) {
        let [(spot, first), (other_spot, other)] = lanes.map(|(standing, lane)| {
            let (&pc, calls) = standing.split_last().expect("a standing ends with a step");
            let site = self.stage.plan.steps[pc].site().expect("a barrier has a site");
            ((site, if calls.is_empty() { 0 } else { self.context_of(calls.iter().copied()) }), lane)
        });
        let key = Key { other: Some(other_spot), ..Key::at(Kind::BarrierDivergence, spot) };
        self.record(key, first, 1, |machine| Fault::Disagreement {
            meeting: Meeting::Barrier(Group::WorkGroup),
            other: machine.work_item(other),
            arguments: flags.map(|flags| vec![flags]),
            elsewhere: Some(machine.stage.place(other_spot.0, other_spot.1)),
        });
    }

    /// Comes before a load that may fail in some lanes. The others then replace these values.
    #[cold]
    pub(super) fn unset_failing_loads(&mut self, motion: &Motion) {
        let mut lanes = self.active.mask.filter(|lane| !self.fails_quietly(&motion.request, lane));
        self.taints.remove_tainted(motion.request.address, &mut lanes);
        for &(_, out) in &motion.parts {
            lanes.iter().for_each(|lane| self.taints.set(out, lane, Unset::fresh(ones(motion.size))));
        }
    }

    /// An unset value is reported even if its store misses the buffer.
    #[cold]
    pub(super) fn report_dropped_unset(&mut self, motion: &Motion) {
        let request = &motion.request;
        for lane in self.active.mask.clone().iter() {
            let unset = motion.parts.iter().find_map(|&(_, value)| self.taints.at(value, lane).copied());
            let Some((unset, (id, offset))) = unset.zip(self.pointee(&[request.tag, request.address], lane)) else {
                continue;
            };
            let (object, offset) = (&self.stage.objects[id as usize], offset.wrapping_add_unsigned(request.skip));
            if matches!(object.home, Home::Shared(_))
                && (offset as u64).saturating_add(request.access.size) > object.size
            {
                let usage = |machine: &Self, _| Usage::Stored(machine.stage.element(id, offset, request.access.size));
                self.report_unset_value(unset, request.site, lane, &usage);
            }
        }
    }
}
