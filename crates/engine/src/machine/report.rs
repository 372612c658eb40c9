//! Turns what a machine notices into evidence.

use super::Machine;
use super::together::waiting::Standing;
use crate::Event;
use crate::findings::{Key, Moment, Spot};
use crate::plan::Site;
use kernlens_evidence::{Crowd, Evidence, Fault, Kind, WorkItem};
use kernlens_lanes::Mask;

impl Machine<'_> {
    /// Stands for the calls that the active lanes are in.
    #[inline]
    pub(super) fn context(&self) -> u32 {
        if self.flow.calls.is_empty() { 0 } else { self.context_of(self.flow.calls.iter().map(|call| call.pc)) }
    }

    pub(super) fn context_of(&self, calls: impl Iterator<Item = usize>) -> u32 {
        self.stage.context(calls.filter_map(|pc| self.stage.plan.steps[pc].site()).collect())
    }

    pub(super) fn work_item(&self, lane: usize) -> WorkItem {
        self.stage.partition.work_item(&self.batch, lane)
    }

    /// `describe` is given the first of the lanes if the finding is new, and each whose occurrence is listed.
    #[inline]
    pub(super) fn report(&mut self, kind: Kind, site: Site, lanes: &Mask, describe: impl Fn(&Self, usize) -> Fault) {
        if !lanes.is_empty() {
            self.report_lanes(kind, site, lanes, &describe);
        }
    }

    #[inline(never)]
    fn report_lanes(&mut self, kind: Kind, site: Site, lanes: &Mask, describe: &dyn Fn(&Self, usize) -> Fault) {
        let (key, mut left) = (Key::at(kind, (site, self.context())), lanes.count() as u64);
        for lane in lanes.iter() {
            // Where one occurrence is not listed, those of higher lanes are not either.
            let count = if self.is_listed(key, lane) { 1 } else { left };
            self.record(key, lane, count, |machine| describe(machine, lane));
            left -= count;
            if left == 0 {
                break;
            }
        }
    }

    pub(super) fn moment(&self, lane: usize) -> Moment {
        (self.batch.index, self.meetings.last_barrier, lane)
    }

    #[inline]
    pub(super) fn is_listed(&self, key: Key, lane: usize) -> bool {
        self.stage.occurrences != 0 && self.findings.has_room(key, self.moment(lane), self.stage.occurrences)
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
        if !self.stage.checks.has(key.kind) {
            return;
        }
        if self.stage.is_trial {
            return self.pass.abandon();
        }
        let (is_new, is_listed) =
            (!self.findings.add_to_count(key, self.batch.index, count), self.is_listed(key, lane));
        if !is_new && !is_listed {
            return;
        }
        let (fault, place) = (describe(self), self.stage.place(spot.0, spot.1));
        let evidence = Evidence { fault, place, item: self.work_item(lane), count, count_is_lower_bound: false };
        if self.is_debugged() {
            self.show(Event::Finding { evidence: &evidence, lane }, Some(spot.0), None);
        }
        if is_listed {
            self.findings.list(key, self.moment(lane), self.stage.occurrences, evidence.clone());
        }
        if is_new {
            self.findings.insert(key, self.batch.index, evidence);
        }
    }

    /// Whether this is the lane's first such fault in the current step, which counts once however many bytes it has.
    pub(super) fn is_first_in_step(&mut self, key: Key, lane: usize) -> bool {
        let lanes = self.raced.entry(key).or_insert_with(|| Mask::none(self.geometry.lanes));
        let is_first = !lanes.contains(lane);
        lanes.set(lane, true);
        is_first
    }

    /// Where the work-items that have not finished stand.
    pub fn crowds(&self) -> Vec<(Spot, Crowd)> {
        self.crowds_among(&self.everyone.mask)
    }

    pub(super) fn crowds_among(&self, among: &Mask) -> Vec<(Spot, Crowd)> {
        let plan = self.stage.plan;
        let crowd = |(standing, mut lanes): (Standing, Mask)| {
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
