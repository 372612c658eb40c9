//! Turns what a machine notices into evidence.

use super::Machine;
use crate::findings::{Key, Spot};
use crate::plan::Site;
use kernlens_evidence::{Crowd, Evidence, Fault, Kind, WorkItem};
use kernlens_lanes::Mask;

impl Machine<'_> {
    /// Stands for the calls that the active lanes are in.
    #[inline]
    pub(super) fn context(&self) -> u32 {
        if self.flow.calls.is_empty() { 0 } else { self.context_of(self.flow.calls.iter().map(|call| call.pc)) }
    }

    fn context_of(&self, calls: impl Iterator<Item = usize>) -> u32 {
        self.stage.context(calls.filter_map(|pc| self.stage.plan.steps[pc].site()).collect())
    }

    pub(super) fn work_item(&self, lane: usize) -> WorkItem {
        self.stage.partition.work_item(&self.batch, lane)
    }

    /// `describe` is given the first of the lanes, and is called only if the finding is new.
    #[inline]
    pub(super) fn report(
        &mut self,
        kind: Kind,
        site: Site,
        lanes: &Mask,
        describe: impl FnOnce(&Self, usize) -> Fault,
    ) {
        if let Some(first) = lanes.first() {
            let key = Key::at(kind, (site, self.context()));
            self.record(key, first, lanes.count() as u64, |machine| describe(machine, first));
        }
    }

    pub(super) fn record(&mut self, key: Key, lane: usize, count: u64, describe: impl FnOnce(&Self) -> Fault) {
        self.record_at(key, key.spot, lane, count, describe);
    }

    pub(super) fn record_at(
        &mut self,
        key: Key,
        spot: Spot,
        lane: usize,
        count: u64,
        describe: impl FnOnce(&Self) -> Fault,
    ) {
        if self.stage.checks.has(key.kind) && !self.findings.add_to_count(key, self.batch.index, count) {
            let place = self.stage.place(spot.0, spot.1);
            let evidence = Evidence {
                fault: describe(self),
                place,
                item: self.work_item(lane),
                count,
                count_is_lower_bound: false,
            };
            self.findings.insert(key, self.batch.index, evidence);
        }
    }

    /// Where the work-items that have not finished stand.
    pub fn crowds(&self) -> Vec<(Spot, Crowd)> {
        self.crowds_among(&self.everyone.mask)
    }

    pub(super) fn crowds_among(&self, among: &Mask) -> Vec<(Spot, Crowd)> {
        let plan = self.stage.plan;
        let crowd = |(standing, mut lanes): (Vec<usize>, Mask)| {
            lanes.keep(among);
            let (&pc, calls) = standing.split_last()?;
            let mut sites = plan.steps[pc..].iter().filter_map(|step| step.site());
            let site =
                sites.clone().find(|&site| plan.sites[site as usize].position.is_known()).or_else(|| sites.next())?;
            let context = if calls.is_empty() { 0 } else { self.context_of(calls.iter().copied()) };
            Some((
                (site, context),
                Crowd {
                    place: self.stage.place(site, context),
                    first: self.work_item(lanes.first()?),
                    count: lanes.count() as u64,
                },
            ))
        };
        self.everyones_standing().into_iter().filter_map(crowd).collect()
    }
}
