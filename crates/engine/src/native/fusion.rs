//! Machine code for hot runs of 32-bit arithmetic on lanes. A run then costs one dispatch and one loop, which skips
//! inactive lanes, and the values that only it needs stay in the processor's registers.
//!
//! Each step of a run has an operand in lanes, so its result has the shape that the machine would give it.

use super::{Heat, Vectors};
use crate::plan::{Compute, Plan, Preset, Reg, Step};
use cranelift_entity::EntityRef;
use kernlens_ir::builtin::Math;
use kernlens_lanes::{Active, Block, Form, Geometry, IntOp, Operation, Registers, Width};
use rustc_hash::FxHashMap;

/// Making the code costs about as much as it saves in this many runs.
const HOT_RUNS: u32 = 64;
const FEWEST_STEPS: usize = 3;
const MOST_STEPS: usize = 96;
/// How many of the processor's registers hold values from step to step.
pub const TEMPORARIES: u8 = 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operand {
    /// These two are indices of the run's inputs.
    Uniform(usize),
    Lanes(usize),
    Output(usize),
    Temporary(u8),
    /// Of a shift.
    Count(u8),
    Absent,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Piece {
    pub operation: Operation,
    pub operands: [Operand; 3],
    /// Never one of the operands.
    pub result: Operand,
}

pub struct Run {
    pub length: usize,
    /// Each with the form that it must have.
    inputs: Vec<(Reg, Form)>,
    outputs: Vec<Reg>,
    code: Vectors,
}

pub struct Fusions {
    /// By step: the run that starts there, and the last step that reads its result.
    starts: Box<[Heat<Box<Run>>]>,
    last_uses: Vec<usize>,
    /// Inlining makes many runs that are alike.
    codes: std::sync::Mutex<FxHashMap<Vec<Piece>, Option<Vectors>>>,
}

/// Takes the results, so that a run which faults has changed nothing.
#[derive(Default)]
pub struct Scratch {
    results: Vec<Box<[Block]>>,
    arguments: Vec<u64>,
}

/// `None` for an operation that is not fused.
fn operand_count(operation: Operation) -> Option<usize> {
    use IntOp::*;
    match operation {
        Operation::Int(Select, Width::Narrow) | Operation::Math(Math::Fma, Width::Narrow) => Some(3),
        Operation::Int(op, Width::Narrow) if op.is_comparison() || is_shift(op) => Some(2),
        Operation::Int(
            Add | Sub | Mul | SignedAdd | SignedSub | And | Or | Xor | SignedMin | SignedMax | UnsignedMin
            | UnsignedMax,
            Width::Narrow,
        )
        | Operation::Float(_, Width::Narrow)
        | Operation::Math(Math::Fmin | Math::Fmax, Width::Narrow) => Some(2),
        Operation::Math(Math::Sqrt, Width::Narrow) => Some(1),
        _ => None,
    }
}

fn is_shift(op: IntOp) -> bool {
    use IntOp::*;
    matches!(op, ShiftLeft | UnsignedShiftRight | SignedShiftRight | RotateLeft | ExtendSign)
}

fn fusable(step: &Step) -> Option<&Compute> {
    let Step::Compute(compute) = step else { return None };
    operand_count(compute.operation).map(|_| compute)
}

impl Fusions {
    /// Marks the steps at which a run may start.
    pub fn new(steps: &mut [Step], last_uses: Vec<usize>) -> Self {
        let mut ahead = 0;
        for step in steps.iter_mut().rev() {
            ahead = if fusable(step).is_some() { ahead + 1 } else { 0 };
            if let Step::Compute(compute) = step {
                compute.may_fuse = ahead >= FEWEST_STEPS;
            }
        }
        Self { starts: steps.iter().map(|_| Heat::default()).collect(), last_uses, codes: Default::default() }
    }

    /// Counts a visit to a step, and gives the run that starts there once it is hot.
    #[inline]
    pub fn warm(&self, plan: &Plan, first: usize, registers: &Registers) -> Option<&Run> {
        let make = || self.make(&plan.steps, &plan.presets, first, registers).map(Box::new);
        self.starts[first].after(HOT_RUNS, make).map(Box::as_ref)
    }

    /// The longest run from a step on, for registers of these forms.
    pub(super) fn make(&self, steps: &[Step], presets: &[Preset], first: usize, registers: &Registers) -> Option<Run> {
        let mut steps: Vec<_> = steps[first..].iter().map_while(fusable).take(MOST_STEPS).collect();
        while steps.len() >= FEWEST_STEPS {
            let mut draft = Draft { free: (0..TEMPORARIES).rev().collect(), ..Draft::default() };
            let end = first + steps.len();
            let fails = |index: &usize| {
                let last_use = Some(self.last_uses[first + index]).filter(|&last| last < end).map(|last| last - first);
                draft.add(steps[*index], last_use, presets, registers).is_none()
            };
            if let Some(misfit) = (0..steps.len()).find(fails) {
                steps.truncate(misfit);
                continue;
            }
            let Draft { inputs, outputs, pieces, .. } = draft;
            let mut codes = self.codes.lock().expect("no thread panicked");
            let code = codes.entry(pieces).or_insert_with_key(|pieces| Vectors::new(pieces, inputs.len())).clone()?;
            return Some(Run { length: steps.len(), inputs, outputs, code });
        }
        None
    }
}

#[derive(Default)]
struct Draft {
    pieces: Vec<Piece>,
    inputs: Vec<(Reg, Form)>,
    outputs: Vec<Reg>,
    places: FxHashMap<Reg, Operand>,
    free: Vec<u8>,
    /// Each temporary that is in use, with the last piece that reads it.
    busy: Vec<(u8, usize)>,
}

impl Draft {
    /// `last_use` is a piece, or `None` for a result that outlives the run. Fails for a step that cannot join it.
    fn add(
        &mut self,
        step: &Compute,
        last_use: Option<usize>,
        presets: &[Preset],
        registers: &Registers,
    ) -> Option<()> {
        let mut operands = [Operand::Absent; 3];
        for (index, &input) in step.inputs.iter().enumerate().take(operand_count(step.operation)?) {
            operands[index] = match (step.operation, index, presets.get(input.index())) {
                (Operation::Int(op, _), 1, Some(&Preset::Constant(count))) if is_shift(op) => {
                    Operand::Count(count as u8 % 32)
                }
                _ => self.place(input, registers.form(input)),
            };
        }
        let is_in_lanes = |&operand: &Operand| match operand {
            Operand::Lanes(input) => self.inputs[input].1 == Form::Lanes,
            other => matches!(other, Operand::Output(_) | Operand::Temporary(_)),
        };
        let copies_shape = step.selects && matches!(operands[0], Operand::Uniform(_));
        (operands.iter().any(is_in_lanes) && !copies_shape).then_some(())?;
        let result = match last_use {
            Some(last_use) => {
                let temporary = self.free.pop()?;
                self.busy.push((temporary, last_use));
                Operand::Temporary(temporary)
            }
            None => {
                self.outputs.push(step.output);
                Operand::Output(self.outputs.len() - 1)
            }
        };
        self.free.extend(self.busy.extract_if(.., |busy| busy.1 <= self.pieces.len()).map(|busy| busy.0));
        self.places.insert(step.output, result);
        self.pieces.push(Piece { operation: step.operation, operands, result });
        Some(())
    }

    fn place(&mut self, register: Reg, form: Form) -> Operand {
        *self.places.entry(register).or_insert_with(|| {
            self.inputs.push((register, form));
            let index = self.inputs.len() - 1;
            if form == Form::Uniform { Operand::Uniform(index) } else { Operand::Lanes(index) }
        })
    }
}

impl Run {
    /// Returns false, and leaves every value as it was, if an input has another form now or an active lane faults.
    #[inline]
    pub fn apply(
        &self,
        registers: &mut Registers,
        active: &Active,
        geometry: &Geometry,
        scratch: &mut Scratch,
    ) -> bool {
        for &(input, form) in &self.inputs {
            if registers.form(input) != form {
                return false;
            }
            registers.prepare(input, geometry);
        }
        while scratch.results.len() < self.outputs.len() {
            scratch.results.push(registers.blank(Width::Narrow));
        }
        let (inputs, results) =
            (self.inputs.iter().map(|&(input, _)| registers.input(input)), &mut scratch.results[..self.outputs.len()]);
        let is_done = self.code.run(inputs, results, active, &mut scratch.arguments);
        for (&output, result) in self.outputs.iter().zip(results).filter(|_| is_done) {
            let old = registers.take(output);
            registers.put(output, std::mem::replace(result, old));
        }
        is_done
    }
}
