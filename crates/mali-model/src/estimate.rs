//! Turns compiled code into the figures of a report.

use crate::machine::{Instruction, Opcode, Program};
use crate::paths::{self, Extreme, Way};
use crate::registers::{Allocation, overhead};
use crate::{Compiled, Core, Counts, Cycles, Family, Part, Properties, Scale, listing};
use kernlens_ir::shader::{Port, Stage};
use kernlens_ir::{Kernel, Module, Position};
use std::collections::BTreeMap;

/// While full occupancy allows, Arm's compilers spend registers on starting work early: about half as many again.
const EAGERNESS: f64 = 1.5;
/// A fragment shader leaves 16 registers to a blend shader, and keeps its coverage mask and a return address. Code for
/// positions is reported with about as many.
const GRAPHICS_MINIMUM: u32 = 18;
/// The bundles that Midgard's vertex shaders spend on the viewport, beyond the arithmetic that the model shows.
const VIEWPORT_BUNDLES: f64 = 3.0;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

impl Place {
    pub fn of(module: &Module, position: Position) -> Option<Self> {
        let file = module.files.get(position.file).filter(|_| position.is_known())?;
        Some(Self { file: file.path.clone(), line: position.line })
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

pub struct Request<'a> {
    pub scale: Scale,
    /// How many rounds the loop at a place makes, where the code does not say.
    pub rounds: &'a dyn Fn(Option<&Place>) -> Option<f64>,
    pub listing: bool,
}

#[derive(Clone, Debug)]
pub struct Estimate {
    pub variants: Vec<Variant>,
    pub properties: Properties,
    /// For a vertex shader that is split: the attributes that its position needs, and the others.
    pub streams: Option<[Vec<Port>; 2]>,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub part: Part,
    pub work_registers: u32,
    /// Those that it would take to spill nothing.
    pub wanted_registers: u32,
    /// The most registers that keep this occupancy.
    pub register_tier: u32,
    /// The percentage of the core's threads that fit.
    pub occupancy: u32,
    pub peak: Option<Place>,
    pub uniform_registers: u32,
    pub spill_bytes: u32,
    pub array_bytes: u64,
    /// The first private variable that stays in memory.
    pub array: Option<(String, Option<Place>)>,
    pub shared_bytes: u64,
    /// The percentage of arithmetic on 16 bits or fewer, if there is any arithmetic.
    pub half_share: Option<u32>,
    pub total: Cycles,
    pub shortest: Cycles,
    pub longest: Option<Cycles>,
    pub loops: Vec<LoopCost>,
    pub lines: Vec<LineCost>,
    pub slow: Vec<Slow>,
    /// Copies of unknown length, which are counted as one access.
    pub open_copies: Vec<Place>,
    pub listing: Vec<String>,
}

impl Variant {
    pub fn stack_bytes(&self) -> u64 {
        self.array_bytes.saturating_add(self.spill_bytes.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounds {
    Constant(f64),
    AtMost(f64),
    Given(f64),
    Unknown,
}

impl Rounds {
    pub fn count(self) -> Option<f64> {
        match self {
            Self::Constant(count) | Self::AtMost(count) | Self::Given(count) => Some(count),
            Self::Unknown => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct LoopCost {
    pub place: Option<Place>,
    /// How many loops are around it.
    pub depth: usize,
    pub rounds: Rounds,
    /// The longest way through one round.
    pub round: Cycles,
    /// Whether that leaves out the rounds of a loop inside it, since their number is unknown.
    pub is_open: bool,
}

#[derive(Clone, Debug)]
pub struct LineCost {
    pub place: Place,
    /// With each of its instructions counted once.
    pub cycles: Cycles,
    /// The most that hold values there.
    pub registers: u32,
}

/// An operation that takes many instructions.
#[derive(Clone, Debug)]
pub struct Slow {
    pub name: &'static str,
    pub place: Option<Place>,
    pub instructions: u32,
    /// Those of its approximate form, if it has one.
    pub rough_instructions: Option<u32>,
}

struct Figures<'a> {
    module: &'a Module,
    stage: Option<Stage>,
    core: &'static Core,
    request: &'a Request<'a>,
}

pub(crate) fn estimate(
    module: &Module,
    kernel: &Kernel,
    compiled: &Compiled,
    core: &'static Core,
    request: &Request,
) -> Estimate {
    let figures = Figures { module, stage: kernel.shader.as_ref().map(|shader| shader.stage), core, request };
    let variants = compiled.parts.iter().map(|(part, program, allocation)| figures.variant(*part, program, allocation));
    Estimate { variants: variants.collect(), properties: compiled.properties, streams: compiled.streams.clone() }
}

impl Figures<'_> {
    fn place(&self, position: Position) -> Option<Place> {
        Place::of(self.module, position)
    }

    fn cycles(&self, counts: Counts) -> Cycles {
        self.core.cycles(&counts.tidied(), self.request.scale)
    }

    /// A fragment shader ends by setting up the call of a blend shader, which Valhall skips where it has none.
    fn ending(&self, extreme: Extreme) -> Counts {
        match (self.stage, self.core.family, extreme) {
            (Some(Stage::Fragment), Family::Bifrost, _) => Counts { words: 2.0, ..Counts::default() },
            (Some(Stage::Fragment), Family::Midgard, _) => Counts { words: 1.0, ..Counts::default() },
            (Some(Stage::Vertex), Family::Midgard, _) => Counts { words: VIEWPORT_BUNDLES, ..Counts::default() },
            (Some(Stage::Fragment), _, Extreme::Longest) => Counts { cvt: 2.0, ..Counts::default() },
            _ => Counts::default(),
        }
    }

    fn work_registers(&self, part: Part, program: &Program, words: u32) -> u32 {
        let family = self.core.family;
        let needed = (words + overhead(family)).div_ceil(family.register_words());
        if family == Family::Midgard {
            return needed;
        }
        // All attributes are asked for at the start.
        let attributes = program.instructions().filter(|it| it.opcode == Opcode::Attribute).map(|it| it.results.len());
        let mut eager =
            ((f64::from(words) * EAGERNESS) as u32).max(attributes.sum::<usize>() as u32) + overhead(family);
        if matches!(self.stage, Some(Stage::Fragment | Stage::Vertex)) && part != Part::Varying {
            eager = eager.max(GRAPHICS_MINIMUM);
        }
        needed.max(eager.min(family.register_tiers()[0]))
    }

    fn variant(&self, part: Part, program: &Program, allocation: &Allocation) -> Variant {
        let rounds: Vec<_> = program.loops.iter().map(|found| self.rounds(found)).collect();
        let [shortest, longest] = [Extreme::Shortest, Extreme::Longest].map(|extreme| {
            let repeats = |(found, rounds): (&crate::machine::Loop, &Rounds)| match *rounds {
                Rounds::AtMost(_) if extreme == Extreme::Shortest => Some(0.0),
                _ => rounds.count().map(|count| (count - f64::from(u8::from(!found.tests_first))).max(0.0)),
            };
            let repeats: Vec<_> = program.loops.iter().zip(&rounds).map(repeats).collect();
            paths::find(program, extreme, &repeats, |counts| {
                let cycles = self.core.cycles(counts, Scale::Hardware);
                let arithmetic = cycles.arithmetic.max(cycles.fma + cycles.cvt + cycles.sfu);
                arithmetic + cycles.load_store + cycles.varying + cycles.texture
            })
        });
        let loop_cost = |(number, round): (usize, &Way)| {
            let found = &program.loops[number];
            let depth = program.loops[..number].iter().filter(|outer| outer.last >= found.last).count();
            let (place, cycles) = (self.place(found.position), self.cycles(round.counts));
            LoopCost { place, depth, rounds: rounds[number], round: cycles, is_open: round.is_open }
        };
        let family = self.core.family;
        let wanted_registers = self.work_registers(part, program, allocation.peak);
        let tiers = family.register_tiers();
        let tier = tiers.iter().position(|&most| wanted_registers <= most).unwrap_or(tiers.len() - 1);
        let total = program.blocks.iter().map(|block| block.counts()).sum::<Counts>();
        let slow = program.sequences.iter().rev().map(|sequence| Slow {
            name: sequence.name,
            place: self.place(sequence.position),
            instructions: sequence.instructions,
            rough_instructions: sequence.rough_instructions,
        });
        Variant {
            part,
            work_registers: wanted_registers.min(tiers[tier]),
            wanted_registers,
            register_tier: tiers[tier],
            occupancy: 100 >> tier,
            peak: self.place(allocation.peak_position),
            uniform_registers: self.uniform_registers(program.uniform_words),
            spill_bytes: allocation.spill_bytes,
            array_bytes: program.array_bytes,
            array: program.array.clone().map(|(position, name)| (name, self.place(position))),
            shared_bytes: program.shared_bytes,
            half_share: half_share(program),
            total: self.cycles(total + self.ending(Extreme::Longest)),
            shortest: self.cycles(shortest.whole.counts + self.ending(Extreme::Shortest)),
            longest: (!longest.whole.is_open)
                .then(|| self.cycles(longest.whole.counts + self.ending(Extreme::Longest))),
            loops: longest.rounds.iter().enumerate().map(loop_cost).collect(),
            lines: self.lines(program, allocation),
            slow: slow.collect(),
            open_copies: program.open_copies.iter().filter_map(|&position| self.place(position)).collect(),
            listing: if self.request.listing { listing::lines(program) } else { Vec::new() },
        }
    }

    /// They are loaded in pairs. A vertex shader's also hold the viewport and where its buffers are.
    fn uniform_registers(&self, words: u32) -> u32 {
        let family = self.core.family;
        let own = match (self.stage, family) {
            (Some(Stage::Vertex), Family::Bifrost) => 18,
            (Some(Stage::Vertex), _) => 8,
            _ => 0,
        };
        (words + own).next_multiple_of(2).min(family.uniform_words()).div_ceil(family.register_words())
    }

    fn rounds(&self, found: &crate::machine::Loop) -> Rounds {
        let known = found.trips.map(|trips| ((trips.repeats + u64::from(!found.tests_first)) as f64, trips.is_exact));
        match (known, (self.request.rounds)(self.place(found.position).as_ref())) {
            (Some((count, true)), _) => Rounds::Constant(count),
            (Some((most, false)), Some(given)) => Rounds::Given(given.min(most)),
            (Some((most, false)), None) => Rounds::AtMost(most),
            (None, given) => given.map_or(Rounds::Unknown, Rounds::Given),
        }
    }

    fn lines(&self, program: &Program, allocation: &Allocation) -> Vec<LineCost> {
        let mut lines = BTreeMap::<_, (Counts, u32)>::new();
        for instruction in program.instructions() {
            let (counts, _) = lines.entry((instruction.position.file, instruction.position.line)).or_default();
            *counts = *counts + instruction.counts();
        }
        for &(position, words) in &allocation.pressure {
            lines.entry((position.file, position.line)).and_modify(|(_, most)| *most = words.max(*most));
        }
        let cost = |((file, line), (counts, words)): (_, (Counts, u32))| {
            let place = self.place(Position { file, line, ..Position::UNKNOWN })?;
            Some(LineCost {
                place,
                cycles: self.cycles(counts),
                registers: words.div_ceil(self.core.family.register_words()),
            })
        };
        lines.into_iter().filter_map(cost).collect()
    }
}

/// As in malioc, 32-bit integers do not count.
fn half_share(program: &Program) -> Option<u32> {
    use Opcode::*;
    let counts = |instruction: &&Instruction| match instruction.opcode {
        Fadd | Fmul | Fma | MinMax | Round | Special => true,
        Move | Convert | Branch | End => false,
        opcode => opcode.is_arithmetic() && instruction.bits <= 16,
    };
    let sizes: Vec<_> = program.instructions().filter(counts).map(|instruction| instruction.bits).collect();
    (100 * sizes.iter().filter(|&&bits| bits <= 16).count()).checked_div(sizes.len()).map(|share| share as u32)
}
