//! Estimates what a kernel or shader costs on a Mali GPU, by compiling it for a model of the core.
//!
//! The steps are those of a real back end: optimise, split a vertex shader, hoist uniform work, select instructions,
//! pack narrow ones, allocate registers, fill instruction words, and walk the paths. All of that gives counts, which
//! are the same for the cores of one family. A core's rates come last.

mod cores;
mod counts;
mod estimate;
mod issue;
mod listing;
mod machine;
mod order;
mod pack;
mod paths;
mod registers;
mod select;
mod spill;
mod stages;
mod texels;

pub use cores::{CORES, Core, Family, Scale, UnknownCore};
pub use counts::{Counts, Cycles};
pub use estimate::{Estimate, LineCost, LoopCost, Place, Request, Rounds, Slow, Variant};
use kernlens_ir::shader::Port;
use kernlens_ir::{Function, Kernel, Module, Position};
use kernlens_opt::Settings;
use rustc_hash::FxHashMap;
pub use stages::{Part, Properties};
use std::collections::hash_map::Entry;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] kernlens_opt::Error),
    #[error("kernlens does not support {0}")]
    Unsupported(String),
}

impl Error {
    fn unsupported(module: &Module, feature: &str, position: Position) -> Self {
        let place = Place::of(module, position).map(|place| format!(", used at {place}"));
        Self::Unsupported(format!("{feature}{}", place.unwrap_or_default()))
    }
}

/// How freely floats may be computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Maths {
    /// Only what the front end has contracted is fused.
    #[default]
    Exact,
    /// Any product may join a sum.
    Fused,
    /// As `-cl-fast-relaxed-math` allows, and as shaders always are.
    Relaxed,
}

/// All that the code for a core depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Target {
    family: Family,
    warp: u32,
    has_slow_functions: bool,
    has_quick_bits: bool,
    has_dot_product: bool,
}

impl Target {
    fn of(core: &Core) -> Self {
        Self {
            // The fifth generation is taken to run Valhall's instructions.
            family: core.family.min(Family::Valhall),
            warp: core.warp,
            has_slow_functions: core.has_slow_functions(),
            has_quick_bits: core.has_quick_bits(),
            has_dot_product: core.has_dot_product(),
        }
    }

    /// How eagerly Arm's compilers unroll and flatten is fitted to published reports.
    fn settings(self, kernel: &Kernel, maths: Maths) -> Settings {
        let unroll_budget = if self.family == Family::Bifrost { 150 } else { 400 };
        Settings {
            relaxed_maths: maths == Maths::Relaxed,
            medium_precision: kernel.shader.is_some(),
            unroll_budget,
            flatten_budget: 6,
            group_size: kernel.required_group.filter(|_| kernel.uniform_groups),
        }
    }
}

/// One kernel's code for one target.
struct Compiled {
    parts: Vec<(Part, machine::Program, registers::Allocation)>,
    properties: Properties,
    /// The attributes that the position needs, and the others.
    streams: Option<[Vec<Port>; 2]>,
}

/// Estimates one kernel for any number of cores, and does no work twice.
pub struct Estimator<'a> {
    module: &'a Module,
    kernel: &'a Kernel,
    maths: Maths,
    optimised: FxHashMap<Settings, Function>,
    compiled: FxHashMap<Target, Compiled>,
}

impl<'a> Estimator<'a> {
    pub fn new(module: &'a Module, kernel: &'a Kernel, maths: Maths) -> Self {
        let maths = if kernel.shader.is_some() { Maths::Relaxed } else { maths };
        Self { module, kernel, maths, optimised: FxHashMap::default(), compiled: FxHashMap::default() }
    }

    pub fn estimate(&mut self, core: &'static Core, request: &Request) -> Result<Estimate, Error> {
        let target = Target::of(core);
        if !self.compiled.contains_key(&target) {
            let compiled = self.compile(target)?;
            self.compiled.insert(target, compiled);
        }
        Ok(estimate::estimate(self.module, self.kernel, &self.compiled[&target], core, request))
    }

    fn compile(&mut self, target: Target) -> Result<Compiled, Error> {
        let (module, shader) = (self.module, self.kernel.shader.as_ref());
        let settings = target.settings(self.kernel, self.maths);
        let function = match self.optimised.entry(settings) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(kernlens_opt::optimise(module, self.kernel.function, &settings)?),
        };
        if texels::narrow(function) {
            kernlens_opt::prune(module, function, &settings);
        }
        stages::drop_unset_outputs(function);
        let mut properties = stages::properties(function, shader);
        let split_shader = shader.filter(|_| target.family != Family::Midgard);
        let functions = match split_shader.and_then(|shader| stages::split(function, shader)) {
            Some(mut halves) => {
                halves.iter_mut().for_each(|(_, half)| kernlens_opt::prune(module, half, &settings));
                halves.into()
            }
            None => vec![(Part::Main, function.clone())],
        };
        let streams = split_shader.filter(|shader| shader.stage == kernlens_ir::shader::Stage::Vertex).map(|shader| {
            let (first, all) = (stages::attributes(&functions[0].1, shader), stages::attributes(function, shader));
            let others =
                all.into_iter().filter(|port| first.iter().all(|early| early.id != port.id)).cloned().collect();
            [first.into_iter().cloned().collect(), others]
        });
        let mut parts = Vec::new();
        for (part, function) in functions {
            let mut program = select::select(module, function, self.kernel, target, self.maths)?;
            pack::pack(&mut program, target.family);
            let allocation = registers::allocate(&mut program, target.family);
            issue::schedule(&mut program, target.family);
            properties.has_uniform_computation |= program.has_uniform_computation;
            parts.push((part, program, allocation));
        }
        Ok(Compiled { parts, properties, streams })
    }
}
