//! Lets a debugger, a plugin or a profiler follow a launch.
//!
//! An observed launch has a plan of its own, with a probe for each thing that the observer is interested in, so other
//! launches pay nothing. It runs on one thread, and every event happens once: replays are not shown.

use crate::{Launch, Program, Scene};
use kernlens_evidence::Evidence;
use kernlens_ir::{Block, Function, Inst, Line, Op};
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
}

impl Interests {
    pub fn join(self, other: Self) -> Self {
        Self {
            blocks: self.blocks | other.blocks,
            instructions: self.instructions | other.instructions,
            accesses: self.accesses | other.accesses,
            debugging: self.debugging | other.debugging,
        }
    }

    pub(crate) fn cover(self, op: &Op) -> bool {
        match op {
            Op::Line(_) | Op::Keep | Op::Const(_) => false,
            Op::Load(_) | Op::Store(_) | Op::Copy { .. } | Op::Fill { .. } | Op::Atomic(_) | Op::AsyncCopy { .. } => {
                self.accesses || self.instructions
            }
            Op::Barrier(_) | Op::WaitEvents => self.accesses || self.instructions,
            _ => self.instructions,
        }
    }
}

/// It concerns the active lanes of its scene, unless it names one.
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
        Self { observer, course: Mutex::default() }
    }

    pub fn observer(&self) -> MutexGuard<'a, dyn Observer + 'static> {
        self.observer.lock().expect("no observer panicked")
    }

    pub fn course(&self) -> MutexGuard<'_, Course> {
        self.course.lock().expect("no thread panicked")
    }
}
