//! The instructions that touch memory or involve other work-items.

use super::pointers::{ADDRESS, MEMBER_SIZE, MEMBER_START, TAG};
use super::{Lowering, Parts};
use crate::Error;
use crate::plan::emitter::width_of;
use crate::plan::graph::{Action, ImageAccess, Reg, Transfer};
use crate::plan::tag;
use kernlens_ir::{Access, Atomic, ImageOp, Inst, Op, Type, Value};
use kernlens_lanes::{IntOp, Width};
use smallvec::smallvec;

impl Lowering<'_> {
    pub(super) fn memory_inst(&mut self, inst: &Inst) -> Result<Parts, Error> {
        let args = &inst.args[..];
        let scalars = |this: &Self, from: usize| args[from..].iter().map(|&arg| this.scalar(arg)).collect::<Vec<_>>();
        let (action, inputs) = match inst.op {
            Op::Load(access) => return Ok(self.load(access, args[0], inst.ty)),
            Op::Store(access) => return Ok(self.store(access, args[0], args[1])),
            Op::Fence => (Action::Fence, scalars(self, 0)),
            Op::IsIn(space) => (Action::IsIn(space), vec![self.parts[args[0]][TAG]]),
            Op::Image(op @ (ImageOp::Read(texel) | ImageOp::Write(texel))) => {
                let at = self.function.type_of(args[1]);
                let access = ImageAccess {
                    texel,
                    coordinates: at.components.into(),
                    has_float_coordinates: at.scalar.is_float(),
                };
                (
                    if op == ImageOp::Read(texel) { Action::ReadImage(access) } else { Action::WriteImage(access) },
                    self.operands(args),
                )
            }
            Op::Image(query) => (Action::QueryImage(query), vec![self.parts[args[0]][TAG]]),
            Op::Device(op) => (Action::Device(op), self.operands(args)),
            Op::Copy { target_align, source_align } => {
                let bytes = self.scalar(args[2]);
                let (source, target) =
                    (self.accessed(args[1], 0, bytes, false), self.accessed(args[0], 0, bytes, true));
                (Action::Copy { target_align, source_align }, [&target[..], &source, &[bytes]].concat())
            }
            Op::Fill { align } => {
                let target = self.accessed(args[0], 0, self.scalar(args[2]), true);
                (Action::Fill { align }, [&target[..], &scalars(self, 1)].concat())
            }
            Op::Atomic(atomic) => {
                let bytes = self.e.wide(inst.ty.stride().into());
                let target = self.accessed(args[0], 0, bytes, atomic != Atomic::Load);
                (Action::Atomic { atomic, scalar: inst.ty.scalar }, [&target[..], &scalars(self, 1)].concat())
            }
            Op::Barrier(group) => (Action::Barrier(group), scalars(self, 0)),
            Op::AsyncCopy { element } => {
                let [target, source] = [0, 1].map(|side| {
                    let bytes = self.strided_extent(self.scalar(args[2]), self.scalar(args[3 + side]), element);
                    self.accessed(args[side], 0, bytes, side == 0)
                });
                (Action::AsyncCopy { element }, [&target[..], &source, &scalars(self, 2)].concat())
            }
            Op::WaitEvents => {
                (Action::WaitEvents, vec![self.parts[args[1]][TAG], self.scalar(args[1]), self.scalar(args[0])])
            }
            Op::Printf => {
                (Action::Printf(args.iter().map(|&arg| self.function.type_of(arg)).collect()), self.operands(args))
            }
            _ => return self.pointer_inst(inst),
        };
        let outputs = if inst.ty == Type::VOID { 0 } else { inst.ty.components.into() };
        Ok(self.e.act(action, &inputs, &vec![width_of(inst.ty.scalar); outputs]))
    }

    /// Each pointer as its tag and address, and each number as its components.
    fn operands(&self, args: &[Value]) -> Vec<Reg> {
        let passed = |&arg: &Value| match self.function.type_of(arg) {
            Type::PTR => smallvec![self.parts[arg][TAG], self.scalar(arg)],
            _ => self.components(arg),
        };
        args.iter().flat_map(passed).collect()
    }

    /// The bytes from the first of `count` elements to the end of the last.
    fn strided_extent(&mut self, count: Reg, stride: Reg, element: u32) -> Reg {
        let steps = self.e.int_by(IntOp::Sub, count, 1);
        let last = self.e.int(IntOp::Mul, steps, stride);
        let (elements, is_empty) = (self.e.int_by(IntOp::Add, last, 1), self.e.int_by(IntOp::Equal, count, 0));
        let elements = self.e.select(is_empty, count, elements);
        self.e.int_by(IntOp::Mul, elements, element.into())
    }

    fn transfer(&mut self, access: Access, pointer: Value, ty: Type, writes: bool) -> (Transfer, [Reg; 2]) {
        let Access { space, align, components, volatile } = access;
        let transfer = Transfer { size: ty.scalar.bytes(), align, components, space, volatile };
        let extent = transfer.extent();
        let bytes = self.e.wide(extent.end - extent.start);
        (transfer, self.accessed(pointer, extent.start, bytes, writes))
    }

    fn load(&mut self, access: Access, pointer: Value, ty: Type) -> Parts {
        let (transfer, holder) = self.transfer(access, pointer, ty, false);
        let width = width_of(ty.scalar);
        let widths = vec![width; access.components.count_ones() as usize];
        let mut loaded = self.e.act(Action::Load(transfer), &holder, &widths).into_iter();
        let zero = self.e.constant(0, width);
        let component = |index| (access.components >> index & 1 != 0).then(|| loaded.next()).flatten().unwrap_or(zero);
        let mut parts: Parts = (0..ty.components).map(component).collect();
        if self.has_tag(ty) {
            let (recall, inputs) =
                (Action::Recall { is_integer: ty != Type::PTR }, [holder[0], holder[1], parts[ADDRESS]]);
            parts.extend(self.e.act(recall, &inputs, &[Width::Narrow, Width::Wide, Width::Wide]));
        }
        parts
    }

    fn store(&mut self, access: Access, pointer: Value, value: Value) -> Parts {
        let (ty, parts) = (self.function.type_of(value), self.parts[value].clone());
        let (transfer, holder) = self.transfer(access, pointer, ty, true);
        let stored = (0..ty.components)
            .filter(|index| access.components >> index & 1 != 0)
            .map(|index| parts[usize::from(index)]);
        self.e.act(Action::Store(transfer), &holder.into_iter().chain(stored).collect::<Vec<_>>(), &[]);
        if self.has_tag(ty) && self.e.graph.constant(parts[TAG]) != Some(tag::NONE.into()) {
            let inputs = [holder[0], holder[1], parts[TAG], parts[ADDRESS], parts[MEMBER_START], parts[MEMBER_SIZE]];
            self.e.act(Action::Remember { is_integer: ty != Type::PTR }, &inputs, &[]);
        }
        Parts::new()
    }
}
