//! Addresses, loads and stores: constant offsets go outermost, and a load of what is already known goes away.

use super::{Key, Rewriter};
use crate::effects::{base_and_offset, written_space};
use kernlens_ir::{Access, Binary, Block, Cfg, Function, Op, Scalar, SecondaryMap, Space, Type, Value};

/// Copies and fills of up to this many bytes become loads and stores, which frees their variables for registers.
const EXPANDED_BYTES: u64 = 512;
const WRITABLE: [Space; 4] = [Space::Private, Space::Global, Space::Local, Space::Generic];

/// Numbers the states of each kind of memory. Two loads of one address in the same state give the same value.
pub struct Versions {
    current: [u32; WRITABLE.len()],
    at_end: SecondaryMap<Block, [u32; WRITABLE.len()]>,
    last: u32,
    is_ever_written: [bool; WRITABLE.len()],
}

fn may_overlap(a: Space, b: Space) -> bool {
    a == b || a == Space::Generic || b == Space::Generic
}

impl Versions {
    pub fn new(function: &Function) -> Self {
        let is_written = |space| function.placed().filter_map(written_space).any(|other| may_overlap(space, other));
        Self { current: [0; _], at_end: SecondaryMap::new(), last: 0, is_ever_written: WRITABLE.map(is_written) }
    }

    pub fn enter(&mut self, block: Block, cfg: &Cfg) {
        match cfg.predecessors[block][..] {
            [only] => self.current = self.at_end[only],
            _ => self.write(Space::Generic),
        }
    }

    pub fn leave(&mut self, block: Block) {
        self.at_end[block] = self.current;
    }

    pub fn write(&mut self, written: Space) {
        self.last += 1;
        for (index, space) in WRITABLE.into_iter().enumerate() {
            if may_overlap(space, written) && self.is_ever_written[index] {
                self.current[index] = self.last;
            }
        }
    }

    pub fn of(&self, space: Space) -> u32 {
        WRITABLE.iter().position(|&other| other == space).map_or(0, |index| self.current[index])
    }
}

impl Rewriter<'_> {
    pub(super) fn access(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        match (op, args) {
            (&(Op::Offset { scale } | Op::Subscript { scale, .. }), &[pointer, index]) => {
                Some(self.offset(pointer, index, scale))
            }
            (&Op::Load(access), &[pointer]) => {
                let access = Access { space: self.space_of(pointer).unwrap_or(access.space), ..access };
                Some(self.load_constant(pointer, ty).unwrap_or_else(|| self.intern(Op::Load(access), args, ty)))
            }
            (&Op::Store(access), &[pointer, value]) => {
                let access = Access { space: self.space_of(pointer).unwrap_or(access.space), ..access };
                let store = self.intern(Op::Store(access), args, ty);
                let (ty, version) = (self.type_of(value), self.versions.of(access.space));
                if access.components == ty.all_components() {
                    let key = Key { op: Op::Load(access), args: args[..1].into(), ty, is_approximate: false, version };
                    self.known.insert(key, (value, self.block));
                }
                Some(store)
            }
            (&Op::Copy { target_align, source_align }, &[target, source, bytes]) => {
                let (unit, count) = self.units(bytes, target_align.min(source_align))?;
                let load = |this: &mut Self, at| {
                    let pointer = this.offset_by(source, at);
                    this.emit(Op::Load(whole(unit)), &[pointer], unit)
                };
                let values: Vec<_> = (0..count).map(|index| load(self, index * i64::from(unit.stride()))).collect();
                self.store_all(target, &values)
            }
            (&Op::Fill { align }, &[target, byte, bytes]) => {
                let (unit, count) = self.units(bytes, align)?;
                let pattern = self.constant(unit, self.function.constant(byte)? * (u64::MAX / 255));
                self.store_all(target, &vec![pattern; count as usize])
            }
            _ => None,
        }
    }

    /// The type and number of the accesses that move a small, constant number of bytes.
    fn units(&self, bytes: Value, align: u32) -> Option<(Type, i64)> {
        let bytes = self.function.constant(bytes).filter(|bytes| (1..=EXPANDED_BYTES).contains(bytes))?;
        let unit = align.min(4).min(1 << bytes.trailing_zeros());
        Some((Type::of(Scalar::integer(unit * 8)?), (bytes / u64::from(unit)) as i64))
    }

    fn store_all(&mut self, target: Value, values: &[Value]) -> Option<Value> {
        let unit = self.type_of(values[0]);
        let stores = values.iter().zip(0..).map(|(&value, index)| {
            let pointer = self.offset_by(target, index * i64::from(unit.stride()));
            self.emit(Op::Store(whole(unit)), &[pointer, value], Type::VOID)
        });
        stores.fold(None, |_, store| Some(store))
    }

    /// Where the variable or argument that a pointer was made from lies.
    fn space_of(&self, mut pointer: Value) -> Option<Space> {
        // Longer chains are rare, and following them all would take quadratic time.
        for _ in 0..8 {
            let inst = &self.function.insts[pointer];
            match inst.op {
                Op::Offset { .. } => pointer = inst.args[0],
                Op::Begin(_) => return Some(Space::Private),
                Op::GlobalAddress(global) => return Some(self.module.globals[global].space),
                _ => break,
            }
        }
        None
    }

    fn offset_by(&mut self, pointer: Value, bytes: i64) -> Value {
        let (base, earlier) = base_and_offset(self.function, pointer);
        match earlier.wrapping_add(bytes) {
            0 => base,
            total => {
                let total = self.constant(Type::I64, total as u64);
                self.intern(Op::Offset { scale: 1 }, &[base, total], Type::PTR)
            }
        }
    }

    fn offset(&mut self, pointer: Value, index: Value, scale: u64) -> Value {
        let signed = |this: &Self, value| Some(this.type_of(value).scalar.signed(this.function.constant(value)?));
        if let Some(steps) = signed(self, index) {
            return self.offset_by(pointer, steps.wrapping_mul(scale as i64));
        }
        // An offset extends its index itself.
        let index = self.extended(index).filter(|&(_, signed)| signed).map_or(index, |(narrow, _)| narrow);
        // A shader's buffers are too small for an index to change its sign.
        let is_shader = self.module.kernels.first().is_some_and(|kernel| kernel.shader.is_some());
        let wraps_harmlessly = self.type_of(index) == Type::I64 || is_shader;
        let sum = self.operands(index, &Op::Binary(Binary::SignedAdd));
        let sum = sum.or(self.operands(index, &Op::Binary(Binary::Add)).filter(|_| wraps_harmlessly));
        if let Some([rest, last]) = sum
            && let Some(steps) = signed(self, last)
        {
            let moved = self.offset(pointer, rest, scale);
            return self.offset_by(moved, steps.wrapping_mul(scale as i64));
        }
        if let Some((narrow, false)) = self.extended(index)
            && let Some((rest, steps)) = self.split_low_bits(narrow)
        {
            let rest = self.cast(rest, self.type_of(index).scalar, false);
            let moved = self.offset(pointer, rest, scale);
            return self.offset_by(moved, steps.wrapping_mul(scale) as i64);
        }
        let (base, bytes) = base_and_offset(self.function, pointer);
        let moved = self.intern(Op::Offset { scale }, &[base, index], Type::PTR);
        self.offset_by(moved, bytes)
    }

    fn load_constant(&mut self, pointer: Value, ty: Type) -> Option<Value> {
        let (base, start) = base_and_offset(self.function, pointer);
        let Op::GlobalAddress(id) = self.function.insts[base].op else { return None };
        let (global, size) = (&self.module.globals[id], ty.scalar.bytes() as usize);
        let start = usize::try_from(start).ok()?;
        let is_known = (global.read_only || global.space == Space::Constant) && global.is_defined;
        let fits = (start + size * usize::from(ty.components)) as u64 <= global.size;
        (is_known && fits && ty != Type::PTR).then(|| {
            self.each(ty, |this, component| {
                let byte = |index| global.initial.get(start + usize::from(component) * size + index).copied();
                let bits = (0..size).rev().fold(0, |bits, index| bits << 8 | u64::from(byte(index).unwrap_or(0)));
                this.constant(ty.element(), bits)
            })
        })
    }
}

fn whole(unit: Type) -> Access {
    Access { space: Space::Generic, align: unit.stride(), components: 1, volatile: false }
}
