//! The cheap test that every launch runs under. It logs a batch's footprints, tests them against each other at each
//! barrier, and against those of other batches at the end.

use super::footprint::is_injective;
use super::marks::WordWriter;
use super::owners::Owners;
use super::suspects::{Signature, signature};
use super::{Footprint, Mark, Pattern, SharedMarks, Sharing, Suspects};
use crate::batch::Offsets;
use crate::plan::Site;
use crate::stage::Watched;
use kernlens_lanes::{Active, Geometry};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A log that is longer than these is folded into tables.
const MOST_FOOTPRINTS: usize = 1024;
const MOST_ADDRESSES: usize = 1 << 16;
/// With more footprints than this, testing each pair is slower than testing each lane.
const MOST_PAIRED: usize = 32;
/// How far back the log is searched for a footprint to extend.
const LOOK_BACK: usize = 8;

#[derive(Default)]
struct Log {
    footprints: Vec<Footprint>,
    addresses: Vec<u64>,
    /// Where the last list of addresses starts.
    latest: usize,
    /// Holds the footprints of this interval that have left the log.
    owners: Owners,
    /// The marks of the batch that are not published yet, by word.
    pending: FxHashMap<u64, (u64, Signature)>,
    is_open: bool,
}

/// What the filter needs to know of the batch and of the launch.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub geometry: &'a Geometry,
    pub batch: u64,
    /// Empty if the launch has one batch.
    pub marks: &'a [SharedMarks],
    pub is_parallel: bool,
}

pub struct Filter<'a> {
    watched: &'a [Watched],
    logs: Vec<Log>,
    /// The logs that this batch has used.
    open: Vec<usize>,
    pub suspects: Suspects,
}

impl<'a> Filter<'a> {
    pub fn new(watched: &'a [Watched]) -> Self {
        Self {
            watched,
            logs: watched.iter().map(|_| Log::default()).collect(),
            open: Vec::new(),
            suspects: Suspects::default(),
        }
    }

    /// Whether lanes that access with these strides may touch the same byte.
    pub fn may_collide(size: u64, strides: [i32; 3], lanes: &Active) -> bool {
        !is_injective(size, strides, lanes.span, (0, 1))
    }

    #[inline]
    pub fn record(&mut self, watch: usize, access: Recorded, lanes: &Active, around: Surroundings) {
        let Recorded { site, mark, size, offsets, bounds, sharing } = access;
        let log = &mut self.logs[watch];
        let pattern = match offsets {
            Offsets::Affine { base, strides } => Pattern::Affine { base, strides },
            Offsets::Listed { addresses, bias } => {
                let (addresses, latest) =
                    (&addresses[..=lanes.last], log.addresses.get(log.latest..).unwrap_or_default());
                // An element is often read and then written.
                if latest.get(lanes.first) != Some(&addresses[lanes.first]) || !latest.starts_with(addresses) {
                    log.latest = log.addresses.len();
                    log.addresses.extend_from_slice(addresses);
                }
                Pattern::Listed { start: log.latest, bias }
            }
        };
        let earlier = log.footprints.iter_mut().rev().take(LOOK_BACK).find(|footprint| footprint.site == site);
        if earlier.is_some_and(|footprint| footprint.extend((mark, sharing), size, pattern, &bounds, lanes)) {
            return;
        }
        let footprint =
            Footprint { site, mark, size, pattern, repeats: 1, step: 0, bounds, lanes: lanes.clone(), sharing };
        self.push(watch, footprint, around);
    }

    #[inline]
    pub fn push(&mut self, watch: usize, footprint: Footprint, around: Surroundings) {
        let log = &mut self.logs[watch];
        log.footprints.push(footprint);
        if !std::mem::replace(&mut log.is_open, true) {
            self.open.push(watch);
        }
        if log.footprints.len() >= MOST_FOOTPRINTS || log.addresses.len() >= MOST_ADDRESSES {
            self.test_lanes(watch, around);
            self.defer(watch, around);
        }
    }

    /// At a barrier with these flags.
    pub fn close_interval(&mut self, flags: u64, around: Surroundings) {
        for index in 0..self.open.len() {
            let watch = self.open[index];
            if self.watched[watch].fence & flags != 0 {
                self.test_interval(watch, around);
                self.defer(watch, around);
            }
        }
    }

    pub fn close_batch(&mut self, around: Surroundings) {
        while let Some(watch) = self.open.pop() {
            self.logs[watch].is_open = false;
            if self.watched[watch].is_local || around.marks.is_empty() {
                self.test_interval(watch, around);
            } else if !self.publish_scattered(watch, around) {
                self.test_interval(watch, around);
                self.publish(watch, around);
            }
            self.logs[watch].footprints.clear();
            self.logs[watch].addresses.clear();
        }
    }

    fn test_interval(&mut self, watch: usize, around: Surroundings) {
        let log = &self.logs[watch];
        if log.owners.is_empty() && is_provably_clean(&log.footprints) {
            return;
        }
        self.test_lanes(watch, around);
        self.logs[watch].owners.clear();
    }

    fn test_lanes(&mut self, watch: usize, around: Surroundings) {
        let (log, watched) = (&mut self.logs[watch], &self.watched[watch]);
        for footprint in &log.footprints {
            let mut last = None;
            log.owners.add(footprint, &log.addresses, around.geometry, (watched.size, watched.grain), |word| {
                let unit = if watched.is_local { around.batch } else { word };
                if last.replace(unit) != Some(unit) {
                    self.suspects.add(watch, signature(footprint.site), unit, around.batch);
                }
            });
        }
    }

    /// Empties the log, keeping what other batches must be tested against.
    fn defer(&mut self, watch: usize, around: Surroundings) {
        let (log, watched) = (&mut self.logs[watch], &self.watched[watch]);
        if !watched.is_local && !around.marks.is_empty() {
            log.footprints.iter_mut().for_each(Footprint::face_other_groups);
            for footprint in &log.footprints {
                for_each_word(footprint, &log.addresses, watched.grain, around.geometry, |word, marks| {
                    let pending = log.pending.entry(word).or_default();
                    *pending = (pending.0 | marks, pending.1 | signature(footprint.site));
                });
            }
        }
        log.footprints.clear();
        log.addresses.clear();
    }

    /// For a batch whose lanes each write one scattered element, and touch no other: publishing lane by lane also finds
    /// the lanes that collide. Returns false for any other batch.
    fn publish_scattered(&mut self, watch: usize, around: Surroundings) -> bool {
        let (log, grain) = (&self.logs[watch], self.watched[watch].grain);
        let is_scattered = |one: &&Footprint| {
            (one.mark, one.sharing) == (Mark::Write, Sharing::Usual) && matches!(one.pattern, Pattern::Listed { .. })
        };
        let Some(write) = log.footprints.iter().find(is_scattered) else { return false };
        let is_alone = log.owners.is_empty()
            && log.pending.is_empty()
            && log.footprints.iter().all(|other| write.contains_by_lane(other, &log.addresses, around.geometry));
        if is_alone {
            let (mut suspected, marks) = (None, &around.marks[watch]);
            let mut writer = WordWriter::new(
                Mark::Write,
                #[inline(always)]
                |word, bits| {
                    if marks.publish(word, bits, around.is_parallel) && suspected.replace(word) != Some(word) {
                        self.suspects.add(watch, signature(write.site), word, around.batch);
                    }
                },
            );
            write.for_each_run(
                &log.addresses,
                around.geometry,
                #[inline(always)]
                |run| {
                    writer.add(run.start >> grain..((run.end - 1) >> grain) + 1);
                    writer.flush();
                },
            );
        }
        is_alone
    }

    /// A batch must publish each cell once, or it would conflict with itself.
    fn publish(&mut self, watch: usize, around: Surroundings) {
        let (log, marks) = (&mut self.logs[watch], &around.marks[watch]);
        log.footprints.iter_mut().for_each(Footprint::face_other_groups);
        if log.pending.is_empty() && drop_covered(&mut log.footprints) {
            for footprint in &log.footprints {
                for_each_word(
                    footprint,
                    &log.addresses,
                    self.watched[watch].grain,
                    around.geometry,
                    #[inline(always)]
                    |word, bits| {
                        if marks.publish(word, bits, around.is_parallel) {
                            self.suspects.add(watch, signature(footprint.site), word, around.batch);
                        }
                    },
                );
            }
            return;
        }
        self.defer(watch, around);
        for (word, (bits, sites)) in self.logs[watch].pending.drain() {
            if marks.publish(word, bits, around.is_parallel) {
                self.suspects.add(watch, sites, word, around.batch);
            }
        }
    }
}

/// One step's access, as [`Filter::record`] takes it.
pub struct Recorded<'a> {
    pub site: Site,
    pub mark: Mark,
    pub size: u64,
    pub offsets: Offsets<'a>,
    pub bounds: Range<u64>,
    pub sharing: Sharing,
}

#[inline(always)]
fn for_each_word(
    footprint: &Footprint,
    addresses: &[u64],
    grain: u32,
    geometry: &Geometry,
    sink: impl FnMut(u64, u64),
) {
    let mut writer = WordWriter::new(footprint.mark, sink);
    footprint.for_each_run(
        addresses,
        geometry,
        #[inline(always)]
        |run| writer.add(run.start >> grain..((run.end - 1) >> grain) + 1),
    );
    writer.flush();
}

fn all_commute(footprints: &[Footprint]) -> bool {
    footprints.iter().fold(0, |marks, footprint| marks | footprint.mark as u8) != Mark::Write as u8
}

fn conflicting_pairs(footprints: &[Footprint]) -> impl Iterator<Item = (&Footprint, &Footprint)> {
    let pairs = footprints.iter().enumerate().flat_map(|(index, a)| footprints[..index].iter().map(move |b| (a, b)));
    pairs.filter(|(a, b)| a.mark.conflicts_with(b.mark))
}

fn is_provably_clean(footprints: &[Footprint]) -> bool {
    let is_clean_alone =
        |one: &Footprint| one.mark != Mark::Write || one.is_joint() || one.lanes.count == 1 || one.is_injective();
    all_commute(footprints)
        || (footprints.len() <= MOST_PAIRED
            && footprints.iter().all(is_clean_alone)
            && conflicting_pairs(footprints).all(|(a, b)| a.has_same_owners(b) || a.is_apart_from(b)))
}

/// Drops the footprints that add nothing to another. Returns whether the rest mark no cell twice in a conflicting way.
fn drop_covered(footprints: &mut Vec<Footprint>) -> bool {
    if all_commute(footprints) {
        return true;
    }
    if footprints.len() > MOST_PAIRED {
        return false;
    }
    for index in (0..footprints.len()).rev() {
        if footprints
            .iter()
            .enumerate()
            .any(|(other, footprint)| other != index && footprint.covers(&footprints[index]))
        {
            footprints.remove(index);
        }
    }
    footprints.iter().all(|one| one.mark != Mark::Write || one.is_injective())
        && conflicting_pairs(footprints).all(|(a, b)| a.is_apart_from(b))
}
