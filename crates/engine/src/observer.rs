//! Lets a debugger, a plugin or a profiler follow a launch.
//!
//! An observed launch has a plan of its own, with a probe for each thing that the observer is interested in, so other
//! launches pay nothing. It runs on one thread, and every event happens once: replays are not shown.

use crate::{Launch, Program, Scene};
use kernlens_evidence::Evidence;
use kernlens_ir::{Block, Function, Inst, Line, Op, Space};
use rustc_hash::FxHashSet;
use std::sync::{Mutex, MutexGuard};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interests {
    /// [`Event::Block`]
    pub blocks: bool,
    /// [`Event::Instruction`], for all of them or for those that touch memory or order it.
    pub instructions: bool,
    pub accesses: bool,
    /// Lines, findings and text as they happen, variables that can be read, and a focus.
    pub debugging: bool,
    /// [`Event::Sum`], which costs far less than an event for each run of a block.
    pub sums: bool,
    /// What sums do not tell of a GPU's warps: the other runs of blocks, and accesses that may reach global or local
    /// memory. A lone lane's loads and stores are mostly summed up as [`Event::Repeats`].
    pub warps: bool,
}

impl Interests {
    pub fn join(self, other: Self) -> Self {
        Self {
            blocks: self.blocks | other.blocks,
            instructions: self.instructions | other.instructions,
            accesses: self.accesses | other.accesses,
            debugging: self.debugging | other.debugging,
            sums: self.sums | other.sums,
            warps: self.warps | other.warps,
        }
    }

    pub(crate) fn cover(self, op: &Op) -> bool {
        match op {
            Op::Line(_) | Op::Keep | Op::Const(_) => false,
            Op::Load(access) | Op::Store(access) if matches!(access.space, Space::Private | Space::Constant) => {
                self.accesses || self.instructions
            }
            Op::Load(_) | Op::Store(_) | Op::Copy { .. } | Op::Fill { .. } | Op::Atomic(_) | Op::AsyncCopy { .. } => {
                self.accesses || self.instructions || self.warps
            }
            Op::Barrier(_) | Op::WaitEvents => self.accesses || self.instructions,
            _ => self.instructions,
        }
    }
}

/// The runs of a block in one batch, since its last sum.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub lanes: u64,
    /// The lanes of each run in sixteens, rounded up.
    pub chunks: u64,
    /// Runs of one lane; and, for [`Interests::warps`], those of the whole batch after which it stayed together.
    pub alone: u64,
    pub whole: u64,
}

/// It concerns the active lanes of its scene, unless it names one or is a sum.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// A batch of one or more work-groups starts, or has finished.
    BatchBegin,
    BatchEnd,
    /// The kernel returns.
    Finish,
    /// A block of a prepared function has run. `taken` counts the lanes for each edge of its terminator.
    Block {
        function: &'a Function,
        block: Block,
        taken: &'a [u64],
    },
    /// It has run. The scene has its operands.
    Instruction {
        function: &'a Function,
        inst: &'a Inst,
    },
    /// These two come whenever a batch pauses or ends, in the order of their first runs.
    Sum {
        function: &'a Function,
        block: Block,
        sum: Sum,
    },
    /// A load or store that has been shown has run again, this many times with one lane.
    Repeats {
        function: &'a Function,
        inst: &'a Inst,
        times: u64,
    },
    /// It is about to run. If the focus changes while several lanes are here, they are all shown this line again.
    Line(Line),
    /// One that is new to this batch, or is listed as an occurrence.
    Finding {
        evidence: &'a Evidence,
        lane: usize,
    },
    /// From `printf`. It is then missing from the outcome.
    Printed(&'a [u8]),
    /// The focus is back in a batch that had been left.
    Resumed,
    /// This lane had the focus, and has lost it since it has finished or must wait for others.
    Held(usize),
    /// Comes every so often, even in a loop on one line.
    Tick,
}

pub trait Observer: Send {
    fn interests(&self) -> Interests;

    /// Also for each constructor, and each kernel that is enqueued by another.
    fn begin(&mut self, program: &Program, launch: &Launch);

    fn notice(&mut self, event: Event, scene: &Scene);

    fn end(&mut self, program: &Program, launch: &Launch);
}

/// The observer of one pass, and how it has changed the order of work.
pub struct Audience<'a> {
    observer: &'a Mutex<dyn Observer>,
    pub interests: Interests,
    course: Mutex<Course>,
}

#[derive(Default)]
pub struct Course {
    /// The batch and lane that run alone.
    pub focus: Option<(u64, usize)>,
    /// Batches that were started before their turn.
    pub early: FxHashSet<u64>,
    pub unfinished: FxHashSet<u64>,
}

impl<'a> Audience<'a> {
    pub fn new(observer: &'a Mutex<dyn Observer>) -> Self {
        let interests = observer.lock().expect("no observer panicked").interests();
        Self { observer, interests, course: Mutex::default() }
    }

    pub fn observer(&self) -> MutexGuard<'a, dyn Observer + 'static> {
        self.observer.lock().expect("no observer panicked")
    }

    pub fn course(&self) -> MutexGuard<'_, Course> {
        self.course.lock().expect("no thread panicked")
    }
}
