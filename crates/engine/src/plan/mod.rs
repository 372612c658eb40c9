//! Turns a kernel into a [`Plan`]: steps on registers of lanes, which every launch of the kernel runs.
//!
//! [`lower`] splits vectors and pointers into scalars and expands built-ins, [`tidy`] drops what that made
//! needless, [`reach`] finds which objects each access may touch, [`polls`] marks the loops that may wait for
//! other work-items, and [`allocate`] assigns registers.

mod aliases;
mod allocate;
mod emitter;
mod graph;
mod lower;
mod ordering;
mod polls;
mod reach;
mod step;
mod tidy;

use crate::native::Fusions;
use crate::{Assumptions, Control, Error, Interests, Launch, Settings};
use aliases::Aliased;
use cranelift_entity::PrimaryMap;
pub use graph::{Action, FloatCheck, FloatSource, ImageAccess, Node, Preset, Probe, Reg};
use kernlens_evidence::Kind;
use kernlens_ir::{Frame, FrameData, Function, GlobalId, Kernel, Module, Position, Variable, passes};
use kernlens_lanes::Width;
pub use reach::Usage;
use std::ops::RangeInclusive;
use std::sync::atomic::AtomicBool;
pub use step::{Compute, Edge, Motion, Move, Request, Step};

/// An index into [`Plan::sites`].
pub type Site = u32;

/// An index into [`Plan::objects`]. A pointer's tag holds one in its low bits.
pub type ObjectId = u32;

/// The first object ids stand for no object.
pub mod tag {
    /// Of a null pointer, and of an integer that came from no pointer.
    pub const NONE: u32 = 0;
    /// Of a pointer to no object, and of an integer that came from several.
    pub const UNKNOWN: u32 = 1;
    /// Of a pointer whose fault has been reported. Accesses through it are dropped.
    pub const REPORTED: u32 = 2;
    /// Of a pointer into another work-item's private memory.
    pub const FOREIGN: u32 = 3;
    pub const FIRST_OBJECT: u32 = 4;

    /// The bits above these count the lifetimes of a private variable.
    pub const OBJECT_BITS: u32 = 20;

    #[inline]
    pub fn object(tag: u32) -> u32 {
        tag & ((1 << OBJECT_BITS) - 1)
    }
}

/// A position within one of the plan's functions.
#[derive(Clone, Copy)]
pub struct SourcePoint {
    pub function: u32,
    pub position: Position,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Provider {
    Nothing,
    Parameter(usize),
    Global(GlobalId),
    /// A private variable of this many bytes.
    Slot(u64),
    /// A private variable that lives in registers, and is listed only for its name.
    Promoted,
}

pub struct Object {
    pub variable: Variable,
    /// Whose frames the variable's position refers to.
    pub function: Option<u32>,
    pub provider: Provider,
    pub usage: Usage,
    /// Of a private variable: its number from 1, in the order of declarations.
    pub number: usize,
}

/// What a plan is made for, beyond its kernel.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    pub aliased: Aliased,
    pub checks_floats: bool,
    pub assumptions: Assumptions,
    /// Whether built-ins of several steps are computed in `double`, which gives Oclgrind's last bit.
    pub rounds_once: bool,
    /// Of the observer, if there is one.
    pub interests: Option<Interests>,
}

impl Variant {
    pub fn of(launch: &Launch, settings: &Settings, control: &Control) -> Self {
        Self {
            aliased: Aliased::among(launch.arguments),
            checks_floats: settings.checks.has(Kind::FpException),
            assumptions: settings.assumptions,
            rounds_once: settings.is_classic,
            interests: control.interests(),
        }
    }
}

pub struct Plan {
    pub steps: Vec<Step>,
    pub fusions: Fusions,
    /// The step that the kernel starts at.
    pub entry: usize,
    /// The first registers are those of `presets`; no step writes them.
    pub widths: Vec<Width>,
    pub presets: Vec<Preset>,
    /// For each other value, the steps at which it needs its register.
    lives: Vec<(RangeInclusive<u32>, Reg)>,
    pub objects: Vec<Object>,
    pub sites: Vec<SourcePoint>,
    pub frames: Vec<PrimaryMap<Frame, FrameData>>,
    /// What the steps were made from, if there are probes among them.
    pub functions: Vec<Function>,
    pub is_for_debugging: bool,
    /// The number of loops that have an [`Action::Poll`].
    pub polls: usize,
    /// Whether the work-items of a group do anything together.
    pub has_meetings: bool,
    pub has_atomics: bool,
    /// Whether the result is the same in whichever order they run.
    pub atomics_commute: bool,
    /// Whether anything but a work-group's barrier can order accesses.
    pub has_orders: bool,
    /// Whether an atomic or fence may have a scope below the device.
    pub has_narrow_scopes: bool,
    pub enqueues: bool,
    /// Whether launches should start with a [trial](crate::schedule). It is cleared when one has failed.
    pub suits_trials: AtomicBool,
    /// The loads that give a compare-and-swap the value that it expects, sorted.
    pub swap_reads: Vec<Site>,
    /// For each `restrict` pointer that is checked, the object that names it.
    pub promises: Vec<ObjectId>,
    /// What may be done to an object that is reached only through a loaded pointer.
    pub stray_usage: Usage,
}

impl Plan {
    pub fn new(module: &Module, kernel: &Kernel, variant: Variant) -> Result<Self, Error> {
        let is_for_debugging = variant.interests.is_some_and(|interests| interests.debugging);
        let mut module = std::borrow::Cow::Borrowed(module);
        if variant.assumptions.has_safe_pointers {
            let functions = module.to_mut().functions.values_mut();
            functions.filter(|function| function.is_defined()).for_each(passes::restrict_parameters);
        }
        if is_for_debugging {
            for (id, function) in module.to_mut().functions.iter_mut().filter(|(_, function)| function.is_defined()) {
                passes::mark_for_debugging(function, id == kernel.function);
            }
        }
        let module = &*module;
        let is_shown = variant.interests.is_some() || variant.rounds_once;
        let copies = if is_shown { passes::Copies::Kept } else { passes::Copies::Split };
        let functions =
            passes::prepare_with(module, kernel.function, copies).map_err(|error| Error::Invalid(error.to_string()))?;
        let mut graph = lower::lower(module, kernel, &functions, variant)?;
        tidy::tidy(&mut graph);
        let reach = reach::Reach::find(&graph);
        aliases::keep_contested(&mut graph, &reach, variant.aliased);
        let ordering = ordering::examine(&mut graph);
        let enqueues = graph.nodes().any(|node| matches!(node.action, Action::Device(_)));
        reach.note_usage(&mut graph);
        let polls = polls::insert(&mut graph, &reach);
        let has_meetings = graph.nodes().any(|node| node.action.is_meeting());
        let suits_trials = variant.interests.is_none()
            && ordering.atomics_commute
            && graph.nodes().all(|node| node.action.suits_trials());
        let mut code = allocate::allocate(&mut graph);
        Ok(Self {
            fusions: Fusions::new(&mut code.steps, code.last_uses),
            steps: code.steps,
            entry: code.entry,
            widths: code.widths,
            presets: code.presets,
            lives: code.lives,
            objects: graph.objects,
            sites: graph.sites,
            frames: functions.iter().map(|(_, function)| function.frames.clone()).collect(),
            functions: functions
                .into_iter()
                .filter_map(|(_, function)| variant.interests.and(Some(function)))
                .collect(),
            is_for_debugging,
            polls,
            has_meetings,
            has_atomics: ordering.has_atomics,
            atomics_commute: ordering.atomics_commute,
            has_orders: ordering.has_orders,
            has_narrow_scopes: ordering.has_narrow_scopes,
            swap_reads: ordering.swap_reads,
            enqueues,
            suits_trials: suits_trials.into(),
            promises: graph.promises,
            stray_usage: graph.stray_usage,
        })
    }

    /// The registers of its own function that a lane at this step may still read, apart from presets.
    pub fn needed_at(&self, step: usize) -> Box<[Reg]> {
        self.lives.iter().filter(|(steps, _)| steps.contains(&(step as u32))).map(|&(_, register)| register).collect()
    }
}
