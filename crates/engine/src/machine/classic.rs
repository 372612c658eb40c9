//! What follows from an invalid access in Oclgrind, for a launch that must give its findings.

use super::Machine;
use crate::memory::{Unset, ones};
use crate::plan::{Motion, Request, tag};
use crate::stage::Home;
use kernlens_evidence::Usage;

impl Machine<'_> {
    fn is_dangling(&self, request: &Request, lane: usize) -> bool {
        let tag = self.value(request.tag, lane) as u32;
        let home = self.stage.objects[tag::object(tag) as usize].home;
        matches!(home, Home::Private(index) if !self.privates[index].is_alive(lane, tag >> tag::OBJECT_BITS))
    }

    /// Comes before a load that may fail in some lanes. The others then replace these values.
    #[cold]
    pub(super) fn unset_failing_loads(&mut self, motion: &Motion) {
        let mut lanes = self.active.mask.filter(|lane| !self.is_dangling(&motion.request, lane));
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
