//! Finds races between enqueued kernels that no event orders. They run one at a time here, but a device may run them
//! at once, or the other way round.

use crate::plan::ObjectId;
use crate::stage::{Home, Stage};
use crate::{Buffer, Touch};
use kernlens_evidence::{Access, Crowd, Evidence, Fault, Place, Race, RaceCause};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;
use std::sync::Arc;

/// How many kernels that used a byte are remembered, besides its last writer.
const MOST_SHARERS: usize = 4;

/// A kernel's own work, or the completion of an event. They are numbered as they happen.
pub type Moment = usize;

#[derive(Default)]
pub struct Timeline {
    /// For each moment, those that it directly follows.
    causes: Vec<Vec<Moment>>,
}

impl Timeline {
    pub fn add(&mut self, causes: Vec<Moment>) -> Moment {
        self.causes.push(causes);
        self.causes.len() - 1
    }
}

/// The moments that one moment follows, searched only as far back as is asked.
struct Past<'a> {
    timeline: &'a Timeline,
    found: FxHashSet<Moment>,
    open: BinaryHeap<Moment>,
}

impl Past<'_> {
    fn holds(&mut self, moment: Moment) -> bool {
        while let Some(&latest) = self.open.peek().filter(|&&latest| latest > moment) {
            self.open.pop();
            self.open.extend(self.timeline.causes[latest].iter().filter(|&&cause| self.found.insert(cause)));
        }
        self.found.contains(&moment)
    }
}

struct Kernel {
    moment: Moment,
    enqueued_by: Crowd,
    has_atomics: bool,
}

/// Who has used some bytes, as indices of kernels.
#[derive(Clone, Default)]
struct Users {
    writer: Option<usize>,
    sharers: SmallVec<[(usize, Touch); 1]>,
}

struct History {
    buffer: Arc<Buffer>,
    /// Each entry holds up to the next.
    users: BTreeMap<u64, Users>,
    /// The bytes as their last writer left them.
    written: Vec<u8>,
}

#[derive(Default)]
pub struct Siblings {
    kernels: Vec<Kernel>,
    histories: Vec<History>,
    races: Vec<Evidence>,
    by_places: FxHashMap<[Place; 2], usize>,
}

impl History {
    fn new(buffer: &Arc<Buffer>) -> Self {
        Self { buffer: buffer.clone(), users: [(0, Users::default())].into(), written: Vec::new() }
    }

    /// Notes an access. `rival` is given each earlier one that it clashes with, and the first byte of that.
    fn add(
        &mut self,
        (kernel, touch): (usize, Touch),
        run: Range<u64>,
        equal_writes_race: bool,
        mut rival: impl FnMut((usize, Touch), u64),
    ) {
        for edge in [run.start, run.end] {
            let (_, users) = self.users.range(..=edge).next_back().expect("the first entry starts at zero");
            self.users.insert(edge, users.clone());
        }
        let mut before = Vec::new();
        if touch == Touch::Write {
            if self.written.is_empty() {
                self.written = vec![0; self.buffer.size() as usize];
            }
            let written = &mut self.written[run.start as usize..run.end as usize];
            before = written.to_vec();
            self.buffer.read(run.start, written);
        }
        let mut end = run.end;
        for (&start, users) in self.users.range_mut(run.clone()).rev() {
            let mut bytes = start..std::mem::replace(&mut end, start);
            if let Some(writer) = users.writer {
                let is_harmless = |byte: u64| {
                    !equal_writes_race && before.get((byte - run.start) as usize) == Some(&self.written[byte as usize])
                };
                bytes.find(|&byte| !is_harmless(byte)).into_iter().for_each(|byte| rival((writer, Touch::Write), byte));
            }
            users.sharers.iter().filter(|sharer| sharer.1 != touch).for_each(|&sharer| rival(sharer, start));
            if touch == Touch::Write {
                *users = Users { writer: Some(kernel), sharers: SmallVec::new() };
            } else {
                users.sharers.insert(0, (kernel, touch));
                users.sharers.truncate(MOST_SHARERS);
            }
        }
    }
}

fn access(touch: Touch) -> Access {
    Access { writes: touch != Touch::Read, atomic: touch == Touch::Atomic, ..Access::read(1) }
}

impl Siblings {
    /// Takes in a kernel that has just run with its memory traced.
    pub fn add(&mut self, stage: &Stage, timeline: &Timeline, moment: Moment, enqueued_by: Crowd) {
        let (own, has_atomics) = (self.kernels.len(), stage.plan.has_atomics);
        self.kernels.push(Kernel { moment, enqueued_by, has_atomics });
        let mut past = Past { timeline, found: [moment].into_iter().collect(), open: [moment].into() };
        let mut clashes = BTreeMap::new();
        for (home, shared) in stage.shared.iter().enumerate().filter(|(_, shared)| shared.fence != 0) {
            let Some(trace) = &shared.trace else { continue };
            let known = self.histories.iter().position(|history| Arc::ptr_eq(&history.buffer, &shared.buffer));
            let index = known.unwrap_or(self.histories.len());
            self.histories.extend(known.is_none().then(|| History::new(&shared.buffer)));
            for touch in Touch::ALL {
                for run in trace.runs(touch) {
                    self.histories[index].add((own, touch), run, stage.checks.uniform_writes, |(other, did), byte| {
                        let earlier = &self.kernels[other];
                        // Two kernels with atomics may order their accesses themselves.
                        let may_be_ordered = has_atomics && earlier.has_atomics;
                        if !may_be_ordered && !past.holds(earlier.moment) {
                            clashes.entry(other).or_insert((home, byte, touch, did));
                        }
                    });
                }
            }
        }
        for (other, (home, byte, touch, did)) in clashes {
            let [later, earlier] = [own, other].map(|kernel| &self.kernels[kernel].enqueued_by);
            let mut places = [later.place.clone(), earlier.place.clone()];
            places.sort();
            let index = *self.by_places.entry(places).or_insert_with(|| {
                let mut objects = stage.objects.iter().zip(0..);
                let (object, id): (_, ObjectId) = objects
                    .find(|(object, _)| {
                        object.home == Home::Shared(home) && byte.wrapping_sub(object.start) < object.size
                    })
                    .expect("only the bytes of objects are traced");
                let race = Race {
                    access: access(touch),
                    element: stage.element(id, (byte - object.start) as i64, 1),
                    other_access: access(did),
                    other_place: earlier.place.clone(),
                    other_item: earlier.first,
                    cause: RaceCause::UnorderedKernels,
                    culprits: Vec::new(),
                };
                let (fault, place) = (Fault::Race(Box::new(race)), later.place.clone());
                self.races.push(Evidence { fault, place, item: later.first, count: 0, count_is_lower_bound: false });
                self.races.len() - 1
            });
            self.races[index].count += 1;
        }
    }

    pub fn into_races(self) -> Vec<Evidence> {
        self.races
    }
}
