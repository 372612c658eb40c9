//! One run over all the batches of a launch, and what its threads share.

use super::worker::Worker;
use crate::family::{Order, Orders};
use crate::findings::Findings;
use crate::memory::StoredPointers;
use crate::observer::Audience;
use crate::races::{SharedMarks, Surroundings, Suspects, Tracker, Words};
use crate::stage::Stage;
use crate::{Control, Limits, Stop, StopCause};
use kernlens_lanes::Geometry;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// The most batches that a thread takes at once. Neighbouring batches share cache lines of marks, and huge pages of
/// buffers, which a thread that comes second must wait for.
const LARGEST_CLAIM: u64 = 1024;

pub enum Limit {
    Control,
    /// The launch has been stopped already; this pass ends at the given time.
    Grace(Instant),
}

pub struct Pass<'a> {
    pub stage: &'a Stage<'a>,
    pub control: &'a Control,
    pub limit: Limit,
    /// Batches to run before all others, in order.
    pub urgent: &'a [u64],
    /// Whether machines run the race filter, rather than the tracker.
    pub filters: bool,
    /// Whether each work-item runs alone up to its next meeting.
    pub takes_turns: bool,
    /// Whether it is given up at the first suspect, as one with several threads always is.
    pub is_tentative: bool,
    /// What is known of global memory, if the filter is told of locks. Such a pass has one thread.
    pub words: Option<Mutex<Words>>,
    pub audience: Option<Audience<'a>>,
    pub marks: Vec<SharedMarks>,
    /// Of the pointers in global memory.
    pub pointers: Mutex<StoredPointers>,
    pub has_pointers: AtomicBool,
    pub printed: AtomicU64,
    pub orders: Mutex<Orders>,
    has_several_batches: bool,
    next_batch: AtomicU64,
    /// Set before a second thread starts.
    is_parallel: AtomicBool,
    is_abandoned: AtomicBool,
}

#[derive(Default)]
pub struct Ending {
    pub findings: Findings,
    pub texts: Vec<(u64, Vec<u8>)>,
    pub suspects: Suspects,
    pub tracker: Option<Box<Tracker>>,
    pub stop: Option<Stop>,
    pub orders: Vec<Order>,
    /// Whether the result hangs on the timing of threads, or is that of a tentative pass that has failed.
    pub is_unrepeatable: bool,
}

impl<'a> Pass<'a> {
    pub fn new(stage: &'a Stage, control: &'a Control, filters: bool) -> Self {
        control.finished.store(0, Relaxed);
        let has_several_batches = stage.partition.batch_count() > 1;
        let publishes = filters && has_several_batches;
        let items = u64::from(publishes) * stage.partition.batch_count() * stage.partition.most_lanes() as u64;
        Self {
            stage,
            control,
            limit: Limit::Control,
            urgent: &[],
            filters: filters && !stage.watched.is_empty(),
            takes_turns: false,
            is_tentative: stage.is_trial,
            words: None,
            audience: None,
            marks: stage.watched.iter().map(|watched| SharedMarks::new(watched, items)).collect(),
            pointers: Mutex::new(stage.heritage.stored_pointers(stage)),
            has_pointers: AtomicBool::new(!stage.heritage.pointers.is_empty()),
            printed: AtomicU64::new(0),
            orders: Mutex::new(Orders { list: Vec::new(), events: stage.heritage.events }),
            has_several_batches,
            next_batch: AtomicU64::new(0),
            is_parallel: AtomicBool::new(false),
            is_abandoned: AtomicBool::new(false),
        }
    }

    #[inline(always)]
    pub fn is_parallel(&self) -> bool {
        self.is_parallel.load(Relaxed)
    }

    pub fn ends_at_suspect(&self) -> bool {
        self.is_tentative || self.is_parallel()
    }

    #[inline(always)]
    pub fn surroundings<'s>(&'s self, geometry: &'s Geometry, batch: u64) -> Surroundings<'s> {
        let marks = if self.has_several_batches { &self.marks[..] } else { &[] };
        Surroundings { geometry, batch, marks, is_parallel: self.is_parallel() }
    }

    /// The calling thread starts alone, and calls for help once the launch has proved to be worth it.
    pub fn run(&self, threads: usize, tracker: Option<Box<Tracker>>) -> Ending {
        let mut ending = std::thread::scope(|scope| {
            let mut helpers = Vec::new();
            let mut call_for_help = || {
                let unclaimed = self.stage.partition.batch_count().saturating_sub(self.next_batch.load(Relaxed));
                for _ in 0..unclaimed.min(threads as u64 - 1) {
                    self.is_parallel.store(true, Relaxed);
                    // If no more threads can be had, those that there are do the work.
                    helpers.extend(
                        std::thread::Builder::new().spawn_scoped(scope, || Worker::new(self, None, None).run()),
                    );
                }
            };
            let mut ending = Worker::new(self, tracker, Some(&mut call_for_help)).run();
            for helper in helpers {
                ending.absorb(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            ending
        });
        ending.orders = std::mem::take(&mut self.orders.lock().expect("no thread panicked").list);
        let hangs_on_atomics = self.stage.plan.has_atomics && !ending.findings.is_empty();
        ending.is_unrepeatable = ((self.is_parallel() || self.stage.is_trial) && hangs_on_atomics)
            || (self.ends_at_suspect() && (self.is_abandoned() || !ending.suspects.is_empty()));
        if let Some(stop) = &mut ending.stop {
            (stop.groups_finished, stop.groups) = self.control.progress();
        }
        ending
    }

    /// Takes the next batches; none if all are taken.
    pub fn claim(&self) -> Range<u64> {
        let total = self.stage.partition.batch_count();
        let left = total.saturating_sub(self.next_batch.load(Relaxed));
        let count =
            if self.is_parallel() { (left / (4 * self.stage.threads as u64)).clamp(1, LARGEST_CLAIM) } else { 1 };
        let first = self.next_batch.fetch_add(count, Relaxed);
        first.min(total)..(first + count).min(total)
    }

    /// Only an observed pass knows.
    pub fn has_finished(&self, batch: u64) -> bool {
        self.audience.as_ref().map(Audience::course).is_some_and(|course| {
            (batch < self.next_batch.load(Relaxed) || course.early.contains(&batch))
                && !course.unfinished.contains(&batch)
        })
    }

    pub fn abandon(&self) {
        self.is_abandoned.store(true, Relaxed);
    }

    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned.load(Relaxed)
    }

    pub fn reason_to_stop(&self) -> Option<StopCause> {
        let has_passed = |deadline: Instant| Instant::now() >= deadline;
        match self.limit {
            _ if self.printed.load(Relaxed) > Limits::MAX_PRINTED => Some(StopCause::PrintedTooMuch),
            Limit::Grace(deadline) => has_passed(deadline).then_some(StopCause::TimedOut),
            Limit::Control if self.control.interrupt.load(Relaxed) => Some(StopCause::Interrupted),
            Limit::Control => self.control.deadline.is_some_and(has_passed).then_some(StopCause::TimedOut),
        }
    }
}

impl Ending {
    fn absorb(&mut self, other: Self) {
        self.findings.absorb(other.findings);
        self.texts.extend(other.texts);
        self.suspects.absorb(other.suspects);
        match (&mut self.stop, other.stop) {
            (Some(stop), Some(other)) => {
                other.positions.into_iter().for_each(|crowd| super::worker::join_crowd(&mut stop.positions, crowd))
            }
            (stop, other) => *stop = stop.take().or(other),
        }
    }
}
