//! What a launch is given, and what it gives back.

use crate::image::Image;
use crate::{Buffer, Error, Interests, Observer, Pipe, Touch};
use kernlens_evidence::{Checks, Crowd, Evidence};
use kernlens_ir::{Kernel, Space, Variable};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NdRange {
    pub dimensions: u32,
    pub global: [u64; 3],
    pub local: [u64; 3],
    pub offset: [u64; 3],
}

impl NdRange {
    pub fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis]))
    }

    /// Picks a work-group size that divides the global size, for a launch that leaves the choice to the device.
    pub fn choose_local(&mut self, limits: &Limits) {
        let mut room = limits.group_size.min(256);
        for axis in 0..3 {
            self.local[axis] =
                (1..=room).rev().find(|&size| self.global[axis].max(1).is_multiple_of(size)).unwrap_or(1);
            room /= self.local[axis];
        }
    }

    /// Whether the kernel may be launched over this range.
    pub fn check(&self, kernel: &Kernel, limits: &Limits) -> Result<(), Error> {
        let show = |[x, y, z]: [u64; 3]| format!("{x}x{y}x{z}");
        let volume = |sizes: [u64; 3]| sizes.into_iter().fold(1u64, u64::saturating_mul);
        let (global, local) = (show(self.global), show(self.local));
        let ends_fit = (0..3).all(|axis| self.offset[axis].checked_add(self.global[axis]).is_some());
        Err(Error::Invalid(if self.local.contains(&0) {
            format!("the work-group size {local} has a zero in it")
        } else if volume(self.local) > limits.group_size.min(Limits::MAX_GROUP_SIZE) {
            format!(
                "the work-group size {local} is over the limit of {} work-items",
                limits.group_size.min(Limits::MAX_GROUP_SIZE)
            )
        } else if volume(self.global) > Limits::MAX_WORK_ITEMS || !ends_fit {
            format!("the global size {global} is over the limit of 2^{} work-items", Limits::MAX_WORK_ITEMS.ilog2())
        } else if let Some(required) = kernel.required_group.filter(|&required| required != self.local) {
            format!("kernel `{}` has reqd_work_group_size {}, not {local}", kernel.name, show(required))
        } else if kernel.uniform_groups && (0..3).any(|axis| !self.global[axis].is_multiple_of(self.local[axis])) {
            format!("Work group size must divide NDRange exactly. {local} does not divide {global}")
        } else {
            return Ok(());
        }))
    }
}

/// The part of a buffer that a kernel is given.
#[derive(Clone)]
pub struct BufferView {
    pub buffer: Arc<Buffer>,
    pub start: u64,
    pub size: u64,
    pub readable: bool,
    pub writable: bool,
    /// Whether [`Outcome::touched`] lists the bytes that are used. A replay then leaves all others alone.
    pub is_traced: bool,
    /// The address of `start`, if the host chooses it.
    pub address: Option<u64>,
    /// How far into the view an argument points.
    pub entry: u64,
}

impl BufferView {
    pub fn whole(buffer: Arc<Buffer>) -> Self {
        let size = buffer.size();
        Self { buffer, start: 0, size, readable: true, writable: true, is_traced: false, address: None, entry: 0 }
    }
}

#[derive(Clone)]
pub enum Argument {
    Value(Vec<u8>),
    Buffer(BufferView),
    /// This many bytes of local memory.
    Local(u64),
    Null,
    Image(Image),
    Pipe(Pipe),
}

/// Memory that is no argument, but that the kernel may reach through a pointer that it loads.
#[derive(Clone)]
pub struct Reachable {
    pub view: BufferView,
    pub address: u64,
    pub space: Space,
    pub variable: Variable,
    /// Whether the variable is a pointer to the memory, rather than the memory itself.
    pub is_buffer: bool,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    Plain,
    Image(Image),
    Pipe,
}

pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub range: NdRange,
    pub arguments: &'a [Argument],
    pub reachable: &'a [Reachable],
}

impl<'a> Launch<'a> {
    pub fn new(kernel: &'a Kernel, range: NdRange, arguments: &'a [Argument]) -> Self {
        Self { kernel, range, arguments, reachable: &[] }
    }
}

/// The simulated device's limits, in bytes unless they count work-items.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub group_size: u64,
    pub local_memory: u64,
    pub global_memory: u64,
    /// A power of two, up to 64.
    pub sub_group_size: u32,
}

impl Limits {
    /// What no setting can raise.
    pub const MAX_GROUP_SIZE: u64 = 8192;
    pub const MAX_WORK_ITEMS: u64 = 1 << 36;
    pub const MAX_LOCAL_MEMORY: u64 = 1 << 30;
    /// For one work-item, and for a whole work-group.
    pub const MAX_PRIVATE_MEMORY: (u64, u64) = (64 << 20, 1 << 30);
    pub const MAX_PRINTED: u64 = 256 << 20;
    /// Commands and events that one launch and its descendants may enqueue.
    pub const MAX_DEVICE_EVENTS: u64 = 1 << 20;
    /// How many work-items may wait for groups that have not started. A GPU holds far fewer.
    pub const MAX_WAITING_ITEMS: u64 = 1 << 20;
}

impl Default for Limits {
    fn default() -> Self {
        Self { group_size: 1024, local_memory: 256 << 10, global_memory: 16 << 30, sub_group_size: 32 }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub checks: Checks,
    pub limits: Limits,
    pub threads: usize,
    /// Whether only the first and the last work-group run.
    pub is_quick: bool,
    /// Whether faults have the consequences that they have in Oclgrind: a bad subscript is still used, a read that is
    /// dropped gives unset bits, members have no bounds, and an early access to a copy counts as a race.
    /// Work-items also take turns in its order, in a launch that is small or has one thread.
    pub is_classic: bool,
    /// How many occurrences of each finding are listed.
    pub occurrences: usize,
    pub assumptions: Assumptions,
}

/// What a compiler's flags change in the meaning of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Assumptions {
    /// Whether subnormal results, and subnormal operands, are zero.
    pub flushes_results: bool,
    pub flushes_operands: bool,
    /// Whether every pointer parameter is `restrict`.
    pub has_safe_pointers: bool,
}

impl Settings {
    pub fn new(checks: Checks, limits: Limits, threads: usize) -> Self {
        Self {
            checks,
            limits,
            threads,
            is_quick: false,
            is_classic: false,
            occurrences: 0,
            assumptions: Assumptions::default(),
        }
    }

    pub fn unchecked(self) -> Self {
        Self { checks: Checks::NONE, ..self }
    }
}

impl Outcome {
    /// Adds the outcome of a later launch.
    pub(crate) fn append(&mut self, later: Self) {
        // Without debug information, one launch's findings may differ in nothing that is compared here.
        let earlier = self.evidence.len();
        for evidence in later.evidence {
            let is_alike = |known: &&mut Evidence| {
                let [a, b] = [&**known, &evidence]
                    .map(|it| (it.fault.kind(), it.fault.rule(), &it.place, it.fault.other_place()));
                a == b
            };
            match self.evidence[..earlier].iter_mut().find(is_alike) {
                Some(known) => {
                    known.count += evidence.count;
                    known.count_is_lower_bound |= evidence.count_is_lower_bound;
                }
                None => self.evidence.push(evidence),
            }
        }
        self.occurrences.extend(later.occurrences);
        self.printed.extend(later.printed);
        self.touched.extend(later.touched);
        self.stop = later.stop.or(self.stop.take());
    }
}

/// Lets another thread watch a launch and stop it.
#[derive(Default)]
pub struct Control {
    /// May be set by a signal handler.
    pub interrupt: Arc<AtomicBool>,
    pub deadline: Option<Instant>,
    pub observer: Option<Arc<Mutex<dyn Observer>>>,
    pub(crate) finished: AtomicU64,
    pub(crate) total: AtomicU64,
}

impl Control {
    pub fn new(interrupt: Arc<AtomicBool>, deadline: Option<Instant>) -> Self {
        Self { interrupt, deadline, ..Self::default() }
    }

    pub(crate) fn interests(&self) -> Option<Interests> {
        self.observer.as_ref().map(|observer| observer.lock().expect("no observer panicked").interests())
    }

    /// How many work-groups have finished, and how many there are. A replay starts the count again.
    pub fn progress(&self) -> (u64, u64) {
        (self.finished.load(Relaxed), self.total.load(Relaxed))
    }
}

#[derive(Default)]
pub struct Outcome {
    /// In the order in which each first happened.
    pub evidence: Vec<Evidence>,
    /// Those that the settings ask for, in the order of running each work-item alone up to its next barrier.
    pub occurrences: Vec<Evidence>,
    /// What `printf` wrote.
    pub printed: Vec<u8>,
    /// Why the launch did not finish. Its buffers then hold no result.
    pub stop: Option<Stop>,
    pub touched: Vec<Touched>,
}

/// The bytes of a traced buffer that a launch used in one way, in order.
pub struct Touched {
    pub buffer: Arc<Buffer>,
    pub touch: Touch,
    pub runs: Vec<Range<u64>>,
}

pub struct Stop {
    pub cause: StopCause,
    /// Where the work-items of the groups that were running stood.
    pub positions: Vec<Crowd>,
    pub groups_finished: u64,
    pub groups: u64,
    /// Whether some accesses looked like a race, but there was no time to confirm it.
    pub unconfirmed_races: bool,
}

impl Stop {
    pub(crate) fn new(cause: StopCause) -> Self {
        Self { cause, positions: Vec::new(), groups_finished: 0, groups: 0, unconfirmed_races: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopCause {
    Interrupted,
    TimedOut,
    Deadlock,
    PrintedTooMuch,
}
