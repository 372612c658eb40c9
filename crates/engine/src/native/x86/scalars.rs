//! Turns the steps of a loop into x86-64 code.
//!
//! `rbx` points to the values and `rbp` to the [`Context`]. The busiest values live in `r8` to `r15`; `rax`, `rcx`, `rdx`,
//! `rsi` and `rdi` are scratch. Memory is reached only through a [`Window`], after a test of its bounds.

use super::executable;
use crate::native::Window;
use crate::native::loops::{Code, Slots};
use crate::plan::{Action, Compute, Edge, Node, Reg, Step};
use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler, dynasm};
use kernlens_ir::builtin::Math;
use kernlens_lanes::{Cast, FloatOp, IntOp, Operation, Width};
use rustc_hash::FxHashMap;
use std::mem::offset_of;

pub(super) const RAX: u8 = 0;
pub(super) const RCX: u8 = 1;
pub(super) const RDX: u8 = 2;
pub(super) const RSI: u8 = 6;
const HOMES: std::ops::Range<u8> = 8..16;
/// Makes the next instruction work on 64 bits.
const REX_W: u8 = 0x48;

#[repr(C)]
pub(super) struct Context<'a> {
    pub windows: *const Window<'a>,
    pub window_count: usize,
    fuel: u32,
}

type Entry = extern "sysv64" fn(values: *mut u64, context: &mut Context, step: *const u8) -> usize;
type Scalar = fn(u64, u64, u64) -> (u64, bool);

#[repr(C)]
struct Computed {
    value: u64,
    faults: u64,
}

/// For the operations that have no instructions here.
#[allow(improper_ctypes_definitions, reason = "machine code only passes the function on")]
extern "sysv64" fn call_scalar(a: u64, b: u64, c: u64, scalar: Scalar) -> Computed {
    let (value, faults) = scalar(a, b, c);
    Computed { value, faults: faults.into() }
}

/// Emits one instruction that is written for 32 bits, at a width.
macro_rules! sized {
    ($writer:expr, $width:expr; $($code:tt)*) => {{
        $writer.out.extend(($width == Width::Wide).then_some(REX_W));
        emit!($writer; $($code)*);
    }};
}

pub(super) struct Writer<'a> {
    pub out: VecAssembler<X64Relocation>,
    first: usize,
    slot_of: &'a FxHashMap<Reg, usize>,
    /// Each slot that lives in a processor's register, with that register.
    homes: Vec<(usize, u8)>,
    starts: Vec<DynamicLabel>,
    /// For each access, the start of the code for its rarer kinds.
    pub detours: Vec<(usize, DynamicLabel)>,
    /// So far; each probe adds one.
    slot_count: usize,
    /// Of the step that is being written: its number, and the way out before it.
    pub index: usize,
    pub stop: DynamicLabel,
}

pub fn assemble(
    steps: &[Step],
    first: usize,
    slot_of: &FxHashMap<Reg, usize>,
    slots: &[(Slots, Slots)],
) -> Option<Code> {
    let mut out = VecAssembler::new(0);
    let [starts, stops]: [Vec<_>; 2] = [(); 2].map(|()| steps.iter().map(|_| out.new_dynamic_label()).collect());
    let mut writer = Writer {
        out,
        first,
        slot_of,
        homes: choose_homes(steps, first, slots),
        starts,
        detours: Vec::new(),
        slot_count: slot_of.len(),
        index: 0,
        stop: stops[0],
    };
    writer.enter();
    let mut offsets = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        (writer.index, writer.stop) = (index, stops[index]);
        offsets.push(writer.out.offset().0);
        writer.out.dynamic_label(writer.starts[index]);
        writer.step(step);
    }
    for (index, detour) in std::mem::take(&mut writer.detours) {
        let (Step::Load(motion) | Step::Store(motion)) = &steps[index] else { unreachable!("only accesses have one") };
        writer.stop = stops[index];
        writer.out.dynamic_label(detour);
        writer.detour(motion, writer.starts[index + 1]);
    }
    writer.leave(&stops);
    let (slot_count, memory) = (writer.slot_count, executable(writer.out)?);
    Some(Box::new(move |step, values, windows, fuel| {
        let mut context = Context { windows: windows.as_ptr(), window_count: windows.len(), fuel: *fuel };
        // SAFETY: the code starts with such a function. It touches only its slots, the context, and what windows allow.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(memory.as_ptr()) };
        let stop = entry(values[..slot_count].as_mut_ptr(), &mut context, &memory[offsets[step]]);
        *fuel = context.fuel;
        stop
    }))
}

/// A use in an inner loop counts for more.
fn choose_homes(steps: &[Step], first: usize, slots: &[(Slots, Slots)]) -> Vec<(usize, u8)> {
    let mut weights = vec![1u64; steps.len()];
    for (latch, step) in steps.iter().enumerate() {
        if let Step::Repeat(edge, ..) = step {
            weights[edge.target - first..=latch]
                .iter_mut()
                .for_each(|weight| *weight = weight.saturating_mul(8).min(1 << 40));
        }
    }
    let mut uses = FxHashMap::<usize, u64>::default();
    for ((reads, writes), weight) in slots.iter().zip(weights) {
        reads.iter().chain(writes).for_each(|&slot| *uses.entry(slot).or_default() += weight);
    }
    let mut uses: Vec<_> = uses.into_iter().collect();
    uses.sort_unstable_by_key(|&(slot, count)| (std::cmp::Reverse(count), slot));
    uses.into_iter().map(|(slot, _)| slot).zip(HOMES).collect()
}

impl Writer<'_> {
    fn enter(&mut self) {
        emit!(self; push rbx; push rbp; push r12; push r13; push r14; push r15; push rax; mov rbx, rdi; mov rbp, rsi);
        for &(slot, home) in &self.homes {
            emit!(self; mov Rq(home), [rbx + slot as i32 * 8]);
        }
        emit!(self; jmp rdx);
    }

    fn leave(&mut self, stops: &[DynamicLabel]) {
        let end = self.out.new_dynamic_label();
        for (index, &stop) in stops.iter().enumerate() {
            emit!(self; =>stop; mov eax, index as i32; jmp =>end);
        }
        emit!(self; =>end);
        for &(slot, home) in &self.homes {
            emit!(self; mov [rbx + slot as i32 * 8], Rq(home));
        }
        emit!(self; pop rcx; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx; ret);
    }

    /// The processor's register that holds a value, or else its offset among the values.
    fn place(&self, register: Reg) -> Result<u8, i32> {
        let slot = self.slot_of[&register];
        self.homes.iter().find(|home| home.0 == slot).map(|home| home.1).ok_or(slot as i32 * 8)
    }

    pub(super) fn get(&mut self, scratch: u8, register: Reg) {
        match self.place(register) {
            Ok(home) => emit!(self; mov Rq(scratch), Rq(home)),
            Err(offset) => emit!(self; mov Rq(scratch), [rbx + offset]),
        }
    }

    /// Gives a register the value of `rax`.
    pub(super) fn put(&mut self, register: Reg) {
        match self.place(register) {
            Ok(home) => emit!(self; mov Rq(home), rax),
            Err(offset) => emit!(self; mov [rbx + offset], rax),
        }
    }

    fn step(&mut self, step: &Step) {
        let stop = self.stop;
        match step {
            Step::Compute(compute) => self.compute(compute),
            Step::Load(motion) | Step::Store(motion) => self.access(motion),
            Step::Act(node) | Step::Together(node) => self.act(node),
            Step::Jump(edge) => self.jump(edge, true),
            Step::Repeat(edge, ..) => {
                let fuel = offset_of!(Context, fuel) as i32;
                emit!(self; cmp DWORD [rbp + fuel], 1; jbe =>stop; dec DWORD [rbp + fuel]);
                self.jump(edge, true);
            }
            Step::Branch { condition, edges, .. } => self.choose(*condition, &[(0, 1)], &edges[..], 0),
            Step::Switch { selector, cases, edges, .. } => self.choose(*selector, cases, edges, edges.len() - 1),
            _ => emit!(self; jmp =>stop),
        }
    }

    fn target(&self, edge: &Edge) -> Option<DynamicLabel> {
        self.starts.get(edge.target.checked_sub(self.first)?).copied()
    }

    /// With `is_last`, the next step follows at once.
    fn jump(&mut self, edge: &Edge, is_last: bool) {
        let Some(target) = self.target(edge) else { return emit!(self; jmp =>self.stop) };
        for moved in &edge.moves {
            self.get(RAX, moved.from);
            self.put(moved.to);
        }
        if !is_last || edge.target != self.first + self.index + 1 {
            emit!(self; jmp =>target);
        }
    }

    fn choose(&mut self, selector: Reg, cases: &[(u64, usize)], edges: &[Edge], default: usize) {
        self.get(RAX, selector);
        for &(value, edge) in cases {
            match i32::try_from(value) {
                Ok(value) => emit!(self; cmp rax, value),
                Err(_) => emit!(self; mov rcx, QWORD value as i64; cmp rax, rcx),
            }
            match self.target(&edges[edge]) {
                None => emit!(self; je =>self.stop),
                Some(target) if edges[edge].moves.is_empty() => emit!(self; je =>target),
                Some(_) => {
                    let other = self.out.new_dynamic_label();
                    emit!(self; jne =>other);
                    self.jump(&edges[edge], false);
                    emit!(self; =>other);
                }
            }
        }
        self.jump(&edges[default], true);
    }

    fn act(&mut self, node: &Node) {
        let stop = self.stop;
        match node.action {
            Action::CheckSubscript { length, .. } => {
                self.get(RAX, node.inputs[2]);
                emit!(self; mov rcx, QWORD length as i64; cmp rax, rcx; jae =>stop);
                self.get(RAX, node.inputs[0]);
                self.put(node.outputs[0]);
            }
            // No value here is unset, so there is no origin to note.
            Action::Read { .. } => {
                self.get(RAX, node.inputs[0]);
                self.put(node.outputs[0]);
            }
            Action::Probe(_) => {
                let counter = self.slot_count as i32 * 8;
                self.slot_count += 1;
                emit!(self; cmp QWORD [rbx + counter], 0; je =>stop; inc QWORD [rbx + counter]);
            }
            // A loop is not waiting while a value that steers it changes.
            Action::Poll { .. } => {
                for pair in node.inputs.chunks(2) {
                    self.get(RAX, pair[0]);
                    self.get(RCX, pair[1]);
                    emit!(self; cmp rax, rcx; jne =>self.starts[self.index + 1]);
                }
                emit!(self; jmp =>stop);
            }
            _ => emit!(self; jmp =>stop),
        }
    }

    fn compute(&mut self, step: &Compute) {
        let [a, b, c] = step.inputs;
        self.get(RAX, a);
        if !matches!(step.operation, Operation::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend)) {
            self.get(RCX, b);
        }
        let is_written = match step.operation {
            Operation::Int(op, width) => self.integer(op, width, c),
            Operation::Float(op, width) => self.float(op, width),
            Operation::Math(Math::Fma, width) => self.fma(width, c),
            Operation::Cast(Cast::ZeroExtend) => Some(()),
            Operation::Cast(Cast::Truncate) => Some(()).inspect(|()| emit!(self; mov eax, eax)),
            Operation::Cast(Cast::SignExtend) => Some(()).inspect(|()| emit!(self; cdqe)),
            _ => None,
        };
        if is_written.is_none() {
            self.get(RSI, b);
            self.get(RDX, c);
            emit!(self
                ; push r8; push r9; push r10; push r11
                ; mov rdi, rax
                ; mov rcx, QWORD step.primitive.scalar as usize as i64
                ; mov rax, QWORD call_scalar as *const () as i64
                ; call rax
                ; pop r11; pop r10; pop r9; pop r8
                ; test edx, edx; jnz =>self.stop
            );
        }
        self.put(step.output);
    }

    /// The first two operands are in `rax` and `rcx`, and the result goes to `rax`. `None` if nothing was written.
    fn integer(&mut self, op: IntOp, width: Width, third: Reg) -> Option<()> {
        use IntOp::*;
        if op.is_comparison() || matches!(op, SignedMin | SignedMax | UnsignedMin | UnsignedMax) {
            sized!(self, width; cmp eax, ecx);
        }
        match op {
            Add | SignedAdd => sized!(self, width; add eax, ecx),
            Sub | SignedSub => sized!(self, width; sub eax, ecx),
            Mul | SignedMul => sized!(self, width; imul eax, ecx),
            And => sized!(self, width; and eax, ecx),
            Or => sized!(self, width; or eax, ecx),
            Xor => sized!(self, width; xor eax, ecx),
            ShiftLeft => sized!(self, width; shl eax, cl),
            UnsignedShiftRight => sized!(self, width; shr eax, cl),
            SignedShiftRight => sized!(self, width; sar eax, cl),
            RotateLeft => sized!(self, width; rol eax, cl),
            ExtendSign => {
                sized!(self, width; shl eax, cl);
                sized!(self, width; sar eax, cl);
            }
            SignedMin => emit!(self; cmovg rax, rcx),
            SignedMax => emit!(self; cmovl rax, rcx),
            UnsignedMin => emit!(self; cmova rax, rcx),
            UnsignedMax => emit!(self; cmovb rax, rcx),
            Equal => emit!(self; sete al),
            NotEqual => emit!(self; setne al),
            SignedLess => emit!(self; setl al),
            SignedLessOrEqual => emit!(self; setle al),
            UnsignedLess => emit!(self; setb al),
            UnsignedLessOrEqual => emit!(self; setbe al),
            Select => {
                emit!(self; test eax, eax);
                self.get(RAX, third);
                emit!(self; cmovnz rax, rcx);
            }
            SignedIndex | UnsignedIndex => {
                if (op, width) == (SignedIndex, Width::Narrow) {
                    emit!(self; movsxd rcx, ecx);
                }
                self.get(RDX, third);
                emit!(self; imul rcx, rdx; add rax, rcx);
            }
            _ => return None,
        }
        if matches!(op, SignedAdd | SignedSub | SignedMul) {
            emit!(self; jo =>self.stop);
        } else if op.is_comparison() {
            emit!(self; movzx eax, al);
        }
        Some(())
    }

    fn float(&mut self, op: FloatOp, width: Width) -> Option<()> {
        emit!(self; vmovq xmm0, rax; vmovq xmm1, rcx);
        match (op, width) {
            (FloatOp::Add, Width::Narrow) => emit!(self; vaddss xmm0, xmm0, xmm1),
            (FloatOp::Sub, Width::Narrow) => emit!(self; vsubss xmm0, xmm0, xmm1),
            (FloatOp::Mul, Width::Narrow) => emit!(self; vmulss xmm0, xmm0, xmm1),
            (FloatOp::Div, Width::Narrow) => emit!(self; vdivss xmm0, xmm0, xmm1),
            (FloatOp::Add, Width::Wide) => emit!(self; vaddsd xmm0, xmm0, xmm1),
            (FloatOp::Sub, Width::Wide) => emit!(self; vsubsd xmm0, xmm0, xmm1),
            (FloatOp::Mul, Width::Wide) => emit!(self; vmulsd xmm0, xmm0, xmm1),
            (FloatOp::Div, Width::Wide) => emit!(self; vdivsd xmm0, xmm0, xmm1),
            (FloatOp::Less | FloatOp::LessOrEqual, Width::Narrow) => emit!(self; vucomiss xmm1, xmm0),
            (FloatOp::Less | FloatOp::LessOrEqual, Width::Wide) => emit!(self; vucomisd xmm1, xmm0),
            _ => return None,
        }
        match op {
            FloatOp::Less => emit!(self; seta al; movzx eax, al),
            FloatOp::LessOrEqual => emit!(self; setae al; movzx eax, al),
            _ => emit!(self; vmovq rax, xmm0),
        }
        Some(())
    }

    fn fma(&mut self, width: Width, third: Reg) -> Option<()> {
        self.get(RDX, third);
        emit!(self; vmovq xmm0, rax; vmovq xmm1, rcx; vmovq xmm2, rdx);
        match width {
            Width::Narrow => emit!(self; vfmadd213ss xmm0, xmm1, xmm2),
            Width::Wide => emit!(self; vfmadd213sd xmm0, xmm1, xmm2),
        }
        emit!(self; vmovq rax, xmm0);
        Some(())
    }
}
