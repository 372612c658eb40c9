//! Appends nodes to the graph, folding and sharing the ones that cannot fault.

use super::graph::{Action, Graph, Node, Preset, Reg, Value};
use super::{Site, SourcePoint};
use cranelift_entity::SecondaryMap;
use kernlens_ir::builtin::Math;
use kernlens_ir::{Block, Cfg, Position, Scalar};
use kernlens_lanes::{Cast, FloatOp, IntOp, Operation, Width};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

type Expression = (Operation, [Reg; 3]);

pub struct Emitter {
    pub graph: Graph,
    /// Of the function that is being lowered, and the block of it.
    pub cfg: Option<Cfg>,
    pub block: Block,
    point: SourcePoint,
    site: Option<Site>,
    presets: FxHashMap<(Preset, Width), Reg>,
    computed: FxHashMap<Expression, (Reg, Block)>,
    definitions: SecondaryMap<Reg, Option<Expression>>,
}

pub fn width_of(scalar: Scalar) -> Width {
    Width::for_bits(scalar.bits())
}

impl Emitter {
    pub fn new() -> Self {
        Self {
            graph: Graph::default(),
            cfg: None,
            block: Block::ENTRY,
            point: SourcePoint { function: 0, position: Position::UNKNOWN },
            site: None,
            presets: FxHashMap::default(),
            computed: FxHashMap::default(),
            definitions: SecondaryMap::new(),
        }
    }

    pub fn start_function(&mut self, cfg: Cfg) {
        self.computed.clear();
        self.cfg = Some(cfg);
        (self.point.function, self.site) = (self.graph.functions.len() as u32, None);
    }

    pub fn move_to(&mut self, position: Position) {
        (self.point.position, self.site) = (position, None);
    }

    pub fn site(&mut self) -> Site {
        *self.site.get_or_insert_with(|| {
            self.graph.sites.push(self.point);
            self.graph.sites.len() as Site - 1
        })
    }

    pub fn new_value(&mut self, width: Width) -> Reg {
        self.graph.values.push(Value { width, preset: None })
    }

    pub fn width(&self, value: Reg) -> Width {
        self.graph.values[value].width
    }

    pub fn preset(&mut self, preset: Preset, width: Width) -> Reg {
        *self
            .presets
            .entry((preset, width))
            .or_insert_with(|| self.graph.values.push(Value { width, preset: Some(preset) }))
    }

    pub fn constant(&mut self, bits: u64, width: Width) -> Reg {
        self.preset(Preset::Constant(bits & width.ones()), width)
    }

    pub fn narrow(&mut self, bits: u32) -> Reg {
        self.constant(bits.into(), Width::Narrow)
    }

    pub fn wide(&mut self, bits: u64) -> Reg {
        self.constant(bits, Width::Wide)
    }

    pub fn number(&mut self, value: f64, width: Width) -> Reg {
        self.constant(if width == Width::Wide { value.to_bits() } else { (value as f32).to_bits().into() }, width)
    }

    pub fn act(&mut self, action: Action, inputs: &[Reg], outputs: &[Width]) -> SmallVec<[Reg; 4]> {
        let outputs: SmallVec<_> = outputs.iter().map(|&width| self.new_value(width)).collect();
        let node = Node { action, inputs: inputs.into(), outputs: outputs.clone(), site: self.site() };
        self.graph.blocks.last_mut().expect("a block is open").nodes.push(node);
        outputs
    }

    pub fn compute(&mut self, operation: Operation, inputs: &[Reg]) -> Reg {
        let zero = self.narrow(0);
        let inputs = [0, 1, 2].map(|index| inputs.get(index).copied().unwrap_or(zero));
        self.fold(operation, inputs).unwrap_or_else(|| self.emit(operation, inputs))
    }

    fn emit(&mut self, operation: Operation, inputs: [Reg; 3]) -> Reg {
        let dominates = |home: Block| self.cfg.as_ref().is_some_and(|cfg| cfg.dominates(home, self.block));
        if let Some(&(known, _)) = self.computed.get(&(operation, inputs)).filter(|&&(_, home)| dominates(home)) {
            return known;
        }
        let result = self.act(Action::Compute(operation), &inputs, &[operation.output()])[0];
        self.definitions[result] = Some((operation, inputs));
        // Each place that can fault must be there to be reported.
        if !operation.can_fault() {
            self.computed.insert((operation, inputs), (result, self.block));
        }
        result
    }

    fn fold(&mut self, operation: Operation, inputs: [Reg; 3]) -> Option<Reg> {
        use IntOp::*;
        let known = inputs.map(|input| self.graph.constant(input));
        if let [Some(a), Some(b), Some(c)] = known
            && let (result, false) = (operation.primitive().scalar)(a, b, c)
        {
            return Some(self.constant(result, operation.output()));
        }
        let [a, b, c] = inputs;
        let source = |value: Reg| self.definitions[value];
        match (operation, known) {
            (
                Operation::Int(
                    Add | Sub | Or | Xor | ShiftLeft | UnsignedShiftRight | SignedShiftRight | ExtendSign,
                    _,
                ),
                [_, Some(0), _],
            ) => Some(a),
            (Operation::Int(Select, _), [Some(condition), ..]) => Some(if condition != 0 { b } else { c }),
            (Operation::Int(Select, _), _) if b == c => Some(b),
            (Operation::Int(And, width), [_, Some(mask), _]) if mask == width.ones() => Some(a),
            (Operation::Int(UnsignedDiv, _), [_, Some(divisor), _]) if divisor.is_power_of_two() => {
                Some(self.int_by(UnsignedShiftRight, a, divisor.ilog2().into()))
            }
            (Operation::Int(UnsignedRem, _), [_, Some(divisor), _]) if divisor.is_power_of_two() => {
                Some(self.int_by(And, a, divisor - 1))
            }
            (Operation::Int(SignedIndex | UnsignedIndex, width), [_, Some(index), Some(scale)]) => {
                let index =
                    if operation == Operation::Int(SignedIndex, width) { width.signed(index) as u64 } else { index };
                Some(self.int_by(Add, a, index.wrapping_mul(scale)))
            }
            (Operation::Int(SignedIndex, Width::Wide), _) => match source(b)? {
                (Operation::Cast(Cast::SignExtend), [index, ..]) => {
                    Some(self.compute(Operation::Int(SignedIndex, Width::Narrow), &[a, index, c]))
                }
                (Operation::Cast(Cast::ZeroExtend), [index, ..]) => {
                    Some(self.compute(Operation::Int(UnsignedIndex, Width::Narrow), &[a, index, c]))
                }
                _ => None,
            },
            (Operation::Cast(Cast::Truncate), _) => match source(a)? {
                (Operation::Cast(Cast::SignExtend | Cast::ZeroExtend), [narrow, ..]) => Some(narrow),
                // As in `i += get_global_size(0)`. The wide operation is then mostly dropped.
                (Operation::Int(op @ (Add | Sub | Mul), _), [x, y, _])
                    if self.is_extended(x) || self.is_extended(y) =>
                {
                    let [x, y] = [x, y].map(|wide| self.truncated(wide));
                    Some(self.int(op, x, y))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn is_extended(&self, value: Reg) -> bool {
        matches!(self.definitions[value], Some((Operation::Cast(Cast::SignExtend | Cast::ZeroExtend), _)))
    }

    /// Looks no further back than one step, so that a long sum costs no more than a short one.
    fn truncated(&mut self, value: Reg) -> Reg {
        let is_sum = matches!(self.definitions[value], Some((Operation::Int(..), _)));
        let operation = Operation::Cast(Cast::Truncate);
        let zero = self.narrow(0);
        if is_sum { self.emit(operation, [value, zero, zero]) } else { self.compute(operation, &[value]) }
    }

    pub fn int(&mut self, op: IntOp, a: Reg, b: Reg) -> Reg {
        self.compute(Operation::Int(op, self.width(a)), &[a, b])
    }

    /// With a constant as the second operand.
    pub fn int_by(&mut self, op: IntOp, a: Reg, b: u64) -> Reg {
        let b = self.constant(b, self.width(a));
        self.int(op, a, b)
    }

    pub fn unary(&mut self, op: IntOp, a: Reg) -> Reg {
        self.compute(Operation::Int(op, self.width(a)), &[a])
    }

    pub fn float(&mut self, op: FloatOp, a: Reg, b: Reg) -> Reg {
        self.compute(Operation::Float(op, self.width(a)), &[a, b])
    }

    pub fn float_by(&mut self, op: FloatOp, a: Reg, b: f64) -> Reg {
        let b = self.number(b, self.width(a));
        self.float(op, a, b)
    }

    pub fn math(&mut self, function: Math, args: &[Reg]) -> Reg {
        self.compute(Operation::Math(function, self.width(args[0])), args)
    }

    pub fn cast(&mut self, cast: Cast, value: Reg) -> Reg {
        self.compute(Operation::Cast(cast), &[value])
    }

    pub fn select(&mut self, condition: Reg, if_true: Reg, if_false: Reg) -> Reg {
        self.compute(Operation::Int(IntOp::Select, self.width(if_true)), &[condition, if_true, if_false])
    }

    /// Clears the bits above an integer that is narrower than its lane.
    pub fn wrap(&mut self, value: Reg, scalar: Scalar) -> Reg {
        self.int_by(IntOp::And, value, scalar.ones())
    }

    /// Fills the lane of an integer that is narrower with its sign, if it has one.
    pub fn extend(&mut self, value: Reg, scalar: Scalar, signed: bool) -> Reg {
        let spare = if signed { width_of(scalar).bits() - scalar.bits() } else { 0 };
        self.int_by(IntOp::ExtendSign, value, spare.into())
    }

    /// The narrow value that a wide one was sign-extended from, which is cheaper to test; otherwise the value itself.
    pub fn unextended(&self, value: Reg) -> Reg {
        match self.definitions[value] {
            Some((Operation::Cast(Cast::SignExtend), [narrow, ..])) => narrow,
            _ => value,
        }
    }

    /// Converts an integer that fills its lane.
    pub fn resize(&mut self, value: Reg, to: Width, signed: bool) -> Reg {
        match (self.width(value), to) {
            (Width::Wide, Width::Narrow) => self.cast(Cast::Truncate, value),
            (Width::Narrow, Width::Wide) => self.cast(if signed { Cast::SignExtend } else { Cast::ZeroExtend }, value),
            _ => value,
        }
    }

    /// A `half` is computed with as a `float`, which rounds no differently for `+`, `-`, `*`, `/` and `sqrt`.
    pub fn unpack_half(&mut self, value: Reg, scalar: Scalar) -> Reg {
        if scalar == Scalar::F16 { self.cast(Cast::HalfToSingle, value) } else { value }
    }

    pub fn pack_half(&mut self, value: Reg, scalar: Scalar) -> Reg {
        if scalar == Scalar::F16 { self.cast(Cast::SingleToHalf, value) } else { value }
    }
}
