//! Appends instructions to a function.

use crate::builtin::Builtin;
use crate::{
    Access, Binary, Block, BlockData, Conversion, Edge, Function, Op, Position, Predicate, Scalar, Space, Terminator,
    Type, Value,
};
use rustc_hash::FxHashMap;

pub struct Builder {
    pub function: Function,
    /// Where instructions go.
    pub block: Block,
    /// What they are tagged with.
    pub position: Position,
    constants: FxHashMap<(Type, u64), Value>,
}

impl Builder {
    /// Gives a declared function a body. The entry block is kept for parameters and constants.
    pub fn new(mut function: Function, params: &[Type]) -> Self {
        let entry = function.blocks.push(BlockData::default());
        let block = function.blocks.push(BlockData::default());
        function.blocks[entry].terminator = Terminator::Jump(Edge::to(block));
        for &ty in params {
            function.add_param(entry, ty);
        }
        Self { function, block, position: Position::UNKNOWN, constants: FxHashMap::default() }
    }

    pub fn new_block(&mut self) -> Block {
        self.function.blocks.push(BlockData::default())
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    pub fn push(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let value = self.function.make(op, args, ty, self.position);
        self.function.blocks[self.block].insts.push(value);
        value
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        block.terminator = terminator;
        block.position = self.position;
    }

    /// Builds code that runs only where `condition` holds.
    pub fn when(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        let (then, after) = (self.new_block(), self.new_block());
        self.terminate(Terminator::Branch(condition, [Edge::to(then), Edge::to(after)]));
        self.block = then;
        build(self);
        self.terminate(Terminator::Jump(Edge::to(after)));
        self.block = after;
    }

    /// Builds a loop. `round` is given the values that the last round left, and returns whether to go on and the new
    /// values. Returns those of the last round.
    pub fn repeat<const N: usize>(
        &mut self,
        first: [Value; N],
        round: impl FnOnce(&mut Self, [Value; N]) -> (Value, [Value; N]),
    ) -> [Value; N] {
        let (header, after) = (self.new_block(), self.new_block());
        let params = first.map(|value| self.function.add_param(header, self.function.type_of(value)));
        self.terminate(Terminator::Jump(Edge { target: header, args: first.to_vec() }));
        self.block = header;
        let (goes_on, next) = round(self, params);
        self.terminate(Terminator::Branch(goes_on, [Edge { target: header, args: next.to_vec() }, Edge::to(after)]));
        self.block = after;
        next
    }

    /// The value that `build` gives where `condition` holds, and `otherwise` elsewhere, where it is not run.
    pub fn when_else(&mut self, condition: Value, otherwise: Value, build: impl FnOnce(&mut Self) -> Value) -> Value {
        let (then, after) = (self.new_block(), self.new_block());
        let result = self.function.add_param(after, self.type_of(otherwise));
        self.terminate(Terminator::Branch(condition, [Edge::to(then), Edge { target: after, args: vec![otherwise] }]));
        self.block = then;
        let value = build(self);
        self.terminate(Terminator::Jump(Edge { target: after, args: vec![value] }));
        self.block = after;
        result
    }

    /// Converts between pointers and integers of any width.
    pub fn coerce(&mut self, value: Value, ty: Type) -> Value {
        match (self.type_of(value).scalar, ty.scalar) {
            (from, to) if from == to => value,
            (Scalar::Ptr, to) => {
                let integer = self.push(Op::PointerToInteger, &[value], Type::I64);
                self.cast(integer, to, false)
            }
            (_, Scalar::Ptr) => {
                let integer = self.cast(value, Scalar::I64, false);
                self.push(Op::IntegerToPointer, &[integer], ty)
            }
            (_, to) => self.cast(value, to, false),
        }
    }

    /// With a constant as the second operand.
    pub fn binary_by(&mut self, op: Binary, a: Value, b: u64) -> Value {
        let b = self.constant(self.type_of(a), b);
        self.binary(op, a, b)
    }

    pub fn compare_with(&mut self, predicate: Predicate, a: Value, b: u64) -> Value {
        let b = self.constant(self.type_of(a), b);
        self.compare(predicate, a, b)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.scalar.ones();
        *self.constants.entry((ty, bits)).or_insert_with(|| self.function.make_at_entry(Op::Const(bits), ty))
    }

    pub fn int(&mut self, bits: u64) -> Value {
        self.constant(Type::I32, bits)
    }

    pub fn long(&mut self, bits: u64) -> Value {
        self.constant(Type::I64, bits)
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.push(Op::Binary(op), &[a, b], self.type_of(a))
    }

    pub fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        self.push(Op::Compare(predicate), &[a, b], self.type_of(a).with_scalar(Scalar::Bool))
    }

    pub fn not(&mut self, value: Value) -> Value {
        let ones = self.constant(self.type_of(value), u64::MAX);
        self.binary(Binary::Xor, value, ones)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.push(Op::Select, &[condition, if_true, if_false], self.type_of(if_true))
    }

    pub fn builtin(&mut self, builtin: Builtin, args: &[Value], ty: Type) -> Value {
        self.push(Op::Builtin(builtin), args, ty)
    }

    /// Converts each component as a C cast would.
    pub fn cast(&mut self, value: Value, to: Scalar, signed: bool) -> Value {
        let ty = self.type_of(value);
        if ty.scalar == to {
            return value;
        }
        self.push(Op::Convert(Conversion::cast(signed)), &[value], ty.with_scalar(to))
    }

    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty { value } else { self.push(Op::Bitcast, &[value], ty) }
    }

    pub fn extract(&mut self, vector: Value, component: u8) -> Value {
        let inst = &self.function.insts[vector];
        let element = inst.ty.element();
        match inst.op {
            _ if !inst.ty.is_vector() => vector,
            Op::Build if usize::from(component) < inst.args.len() => inst.args[usize::from(component)],
            Op::Const(bits) => self.constant(element, bits),
            Op::Unset => self.push(Op::Unset, &[], element),
            _ => self.push(Op::Extract(component), &[vector], element),
        }
    }

    pub fn components(&mut self, vector: Value) -> Vec<Value> {
        (0..self.type_of(vector).components).map(|component| self.extract(vector, component)).collect()
    }

    pub fn build(&mut self, components: &[Value]) -> Value {
        match *components {
            [only] => only,
            _ => self.push(
                Op::Build,
                components,
                Type::vector(self.type_of(components[0]).scalar, components.len() as u8),
            ),
        }
    }

    /// Repeats a scalar into a vector; leaves a vector alone.
    pub fn splat(&mut self, value: Value, components: u8) -> Value {
        if self.type_of(value).is_vector() { value } else { self.build(&vec![value; usize::from(components)]) }
    }

    pub fn offset(&mut self, pointer: Value, index: Value, scale: u64) -> Value {
        self.push(Op::Offset { scale }, &[pointer, index], Type::PTR)
    }

    pub fn offset_by(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.long(bytes);
        self.offset(pointer, bytes, 1)
    }

    pub fn load(&mut self, pointer: Value, ty: Type, space: Space, align: u32) -> Value {
        let access = Access { space, align, components: ty.all_components(), volatile: false };
        self.push(Op::Load(access), &[pointer], ty)
    }

    pub fn store(&mut self, pointer: Value, value: Value, space: Space, align: u32) {
        let access = Access { space, align, components: self.type_of(value).all_components(), volatile: false };
        self.push(Op::Store(access), &[pointer, value], Type::VOID);
    }
}
