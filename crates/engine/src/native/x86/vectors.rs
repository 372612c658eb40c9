//! Turns a run of arithmetic into a loop of AVX2 code, over each eight lanes of which one is active.
//!
//! `rdi` points to the arguments: a value or the address of its lanes for each input, and then an address for each
//! output. `rsi` points to the mask, `rdx` has a bit for each eight lanes still to do, and `rcx` is their offset.

use super::executable;
use crate::native::fusion::{Operand, Piece, TEMPORARIES};
use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, DynasmLabelApi, VecAssembler, dynasm};
use kernlens_ir::builtin::Math;
use kernlens_lanes::{Active, Block, CHUNK, FloatOp, Input, IntOp, Operation};
use std::sync::Arc;

/// The registers after the temporaries.
const RESULT: u8 = TEMPORARIES;
const OVERFLOWS: u8 = RESULT + 1;
const SPARE: u8 = OVERFLOWS + 1;
const OPERANDS: [u8; 3] = [SPARE + 1, SPARE + 2, SPARE + 3];

/// The instructions on 256 bits that the assembler refuses or gets wrong.
mod by_hand {
    /// Each is an opcode map, a prefix and an opcode.
    type Instruction = [u8; 3];
    pub const VPMOVMSKB: Instruction = [1, 1, 0xd7];
    pub const VMOVMSKPS: Instruction = [1, 0, 0x50];
    const VCMPPS: Instruction = [1, 0, 0xc2];
    const VBROADCASTSS: Instruction = [2, 1, 0x18];

    fn encode([map, prefix, opcode]: Instruction, mode: u8, [target, first, last]: [u8; 3]) -> [u8; 5] {
        let extensions = !((target / 8) << 7 | (last / 8) << 5) & 0xe0;
        [0xc4, extensions | map, (15 - first) << 3 | 4 | prefix, opcode, mode << 6 | (target % 8) << 3 | (last % 8)]
    }

    /// To `eax`.
    pub fn signs(instruction: Instruction, source: u8) -> [u8; 5] {
        encode(instruction, 3, [0, 0, source])
    }

    pub fn compare(registers: [u8; 3], predicate: u8) -> impl Iterator<Item = u8> {
        encode(VCMPPS, 3, registers).into_iter().chain([predicate])
    }

    /// From an offset past `rdi`.
    pub fn broadcast(target: u8, offset: i32) -> impl Iterator<Item = u8> {
        encode(VBROADCASTSS, 2, [target, 0, 7]).into_iter().chain(offset.to_le_bytes())
    }
}

const UNORDERED: u8 = 3;

type Entry = extern "sysv64" fn(arguments: *const u64, mask: &[u64; 8], octets: usize) -> bool;

#[derive(Clone)]
pub struct Vectors {
    memory: Arc<memmap2::Mmap>,
    /// For each argument that the code reads, whether it is an address.
    addresses: Arc<[bool]>,
    inputs: usize,
}

struct Writer {
    out: VecAssembler<X64Relocation>,
    addresses: Vec<bool>,
    inputs: usize,
    /// The registers that hold no temporary keep the operands that will be read again.
    kept: Vec<(Operand, u8)>,
    free: Vec<u8>,
}

impl Vectors {
    pub fn new(pieces: &[Piece], inputs: usize) -> Option<Self> {
        let is_free = |&register: &u8| pieces.iter().all(|piece| piece.result != Operand::Temporary(register));
        let (addresses, free) = (vec![false; inputs], (0..TEMPORARIES).filter(is_free).collect());
        let mut writer = Writer { out: VecAssembler::new(0), addresses, inputs, kept: Vec::new(), free };
        let [round, end] = [(); 2].map(|()| writer.out.new_dynamic_label());
        let can_fault = pieces.iter().any(|piece| piece.operation.can_fault());
        emit!(writer
            ; mov ecx, edx; vpxor xmm0, xmm0, xmm0
            ; vpcmpeqb ymm1, ymm0, [rsi]; .bytes by_hand::signs(by_hand::VPMOVMSKB, 1); mov edx, eax
            ; vpcmpeqb ymm1, ymm0, [rsi + 32]; .bytes by_hand::signs(by_hand::VPMOVMSKB, 1)
            ; shl rax, 32; or rdx, rax; not rdx; bzhi rdx, rdx, rcx; jz =>end
            ; =>round; tzcnt r8, rdx; mov ecx, r8d; shl ecx, 5
        );
        if can_fault {
            emit!(writer; vpxor Ry(OVERFLOWS), Ry(OVERFLOWS), Ry(OVERFLOWS));
        }
        pieces.iter().enumerate().for_each(|(index, piece)| writer.piece(piece, &pieces[index + 1..]));
        if can_fault {
            emit!(writer; .bytes by_hand::signs(by_hand::VMOVMSKPS, OVERFLOWS); test [rsi + r8], al; jnz =>end);
        }
        emit!(writer; blsr rdx, rdx; jnz =>round; =>end; setz al; vzeroupper; ret);
        Some(Self { memory: executable(writer.out)?.into(), addresses: writer.addresses.into(), inputs })
    }

    /// Returns false if an active lane faults, or there are too many lanes. Inactive lanes may get garbage.
    #[inline]
    pub fn run<'a>(
        &self,
        inputs: impl Iterator<Item = Input<'a>>,
        outputs: &mut [Box<[Block]>],
        &Active { ref mask, last, .. }: &Active,
        arguments: &mut Vec<u64>,
    ) -> bool {
        let Some(words) = mask.as_few_words() else { return false };
        arguments.clear();
        for (input, &is_address) in inputs.zip(&*self.addresses) {
            arguments.push(match (input, is_address) {
                (Input::Same(value), false) => value,
                (Input::Lanes(lanes), true) => lanes[..=last / CHUNK].as_ptr().expose_provenance() as u64,
                _ => unreachable!("the inputs have the forms that the code was made for"),
            });
        }
        assert!(arguments.len() == self.inputs && arguments.len() + outputs.len() == self.addresses.len());
        for lanes in outputs {
            arguments.push(lanes[..=last / CHUNK].as_mut_ptr().expose_provenance() as u64);
        }
        // SAFETY: the code is such a function. It touches the lanes of its arguments only in chunks up to that of
        // `last`, which each has been shown to hold, and writes only those of the outputs.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(self.memory.as_ptr()) };
        entry(arguments.as_ptr(), words, (last / 8 + 1).min(64))
    }
}

fn is_read(value: Operand, pieces: &[Piece]) -> bool {
    pieces.iter().any(|piece| piece.operands.contains(&value))
}

impl Writer {
    /// Puts the address of an argument's lanes in `rax`.
    fn reach(&mut self, argument: usize) {
        self.addresses.resize(self.addresses.len().max(argument + 1), true);
        self.addresses[argument] = true;
        emit!(self; mov rax, [rdi + argument as i32 * 8]);
    }

    /// The register for a value that has none yet.
    fn choose(&mut self, value: Operand, later: &[Piece], scratch: u8) -> u8 {
        let kept = is_read(value, later).then(|| self.free.pop()).flatten();
        self.kept.extend(kept.map(|register| (value, register)));
        kept.unwrap_or(scratch)
    }

    /// The register that then holds the operand.
    fn fetch(&mut self, operand: Operand, later: &[Piece], scratch: u8) -> u8 {
        let argument = match (operand, self.kept.iter().find(|kept| kept.0 == operand)) {
            (Operand::Temporary(register), _) | (_, Some(&(_, register))) => return register,
            (Operand::Count(_) | Operand::Absent, _) => return scratch,
            (Operand::Uniform(input), _) => {
                emit!(self; .bytes by_hand::broadcast(scratch, input as i32 * 8));
                return scratch;
            }
            (Operand::Lanes(input), _) => input,
            (Operand::Output(output), _) => self.inputs + output,
        };
        let register = self.choose(operand, later, scratch);
        self.reach(argument);
        emit!(self; vmovdqa Ry(register), [rax + rcx]);
        register
    }

    fn piece(&mut self, &Piece { operation, operands, result }: &Piece, later: &[Piece]) {
        let a = self.fetch(operands[0], later, OPERANDS[0]);
        let b = if operands[1] == operands[0] { a } else { self.fetch(operands[1], later, OPERANDS[1]) };
        let c = self.fetch(operands[2], later, OPERANDS[2]);
        let r = if let Operand::Temporary(register) = result { register } else { self.choose(result, later, RESULT) };
        match (operation, operands[1]) {
            (Operation::Int(op, _), Operand::Count(count)) => self.shift_by(op, r, a, count as i8),
            (Operation::Int(op, _), _) => self.integer(op, r, [a, b, c]),
            (Operation::Float(op, _), _) => self.float(op, r, a, b),
            (Operation::Math(Math::Fma, _), _) => emit!(self; vmovaps Ry(r), Ry(c); vfmadd231ps Ry(r), Ry(a), Ry(b)),
            (Operation::Math(Math::Sqrt, _), _) => emit!(self; vsqrtps Ry(r), Ry(a)),
            // Each instruction gives its second operand unless the first is beyond it, which leaves a NaN in `a`.
            (Operation::Math(function, _), _) => {
                match function {
                    Math::Fmin => emit!(self; vminps Ry(r), Ry(b), Ry(a)),
                    Math::Fmax => emit!(self; vmaxps Ry(r), Ry(b), Ry(a)),
                    _ => unreachable!("no other is fused"),
                }
                emit!(self; .bytes by_hand::compare([SPARE, a, a], UNORDERED); vblendvps Ry(r), Ry(r), Ry(b), Ry(SPARE));
            }
            (Operation::Cast(_), _) => unreachable!("no cast is fused"),
        }
        if let Operand::Output(output) = result {
            self.reach(self.inputs + output);
            emit!(self; vmovdqa [rax + rcx], Ry(r));
        }
        self.free.extend(self.kept.extract_if(.., |kept| !is_read(kept.0, later)).map(|kept| kept.1));
    }

    fn shift_by(&mut self, op: IntOp, r: u8, a: u8, count: i8) {
        match op {
            IntOp::ShiftLeft => emit!(self; vpslld Ry(r), Ry(a), count),
            IntOp::UnsignedShiftRight => emit!(self; vpsrld Ry(r), Ry(a), count),
            IntOp::SignedShiftRight => emit!(self; vpsrad Ry(r), Ry(a), count),
            IntOp::ExtendSign => emit!(self; vpslld Ry(r), Ry(a), count; vpsrad Ry(r), Ry(r), count),
            _ => {
                emit!(self; vpslld Ry(r), Ry(a), count; vpsrld Ry(SPARE), Ry(a), 32 - count; vpor Ry(r), Ry(r), Ry(SPARE))
            }
        }
    }

    fn shift(&mut self, op: IntOp, r: u8, a: u8, b: u8) {
        emit!(self; vpslld Ry(SPARE), Ry(b), 27; vpsrld Ry(SPARE), Ry(SPARE), 27);
        match op {
            IntOp::ShiftLeft => emit!(self; vpsllvd Ry(r), Ry(a), Ry(SPARE)),
            IntOp::UnsignedShiftRight => emit!(self; vpsrlvd Ry(r), Ry(a), Ry(SPARE)),
            IntOp::SignedShiftRight => emit!(self; vpsravd Ry(r), Ry(a), Ry(SPARE)),
            IntOp::ExtendSign => emit!(self; vpsllvd Ry(r), Ry(a), Ry(SPARE); vpsravd Ry(r), Ry(r), Ry(SPARE)),
            IntOp::RotateLeft => emit!(self
                ; vpsllvd Ry(r), Ry(a), Ry(SPARE)
                ; vpxor Ry(SPARE), Ry(SPARE), Ry(SPARE); vpsubd Ry(SPARE), Ry(SPARE), Ry(b)
                ; vpslld Ry(SPARE), Ry(SPARE), 27; vpsrld Ry(SPARE), Ry(SPARE), 27
                ; vpsrlvd Ry(SPARE), Ry(a), Ry(SPARE); vpor Ry(r), Ry(r), Ry(SPARE)
            ),
            _ => unreachable!("no other is fused"),
        }
    }

    fn integer(&mut self, op: IntOp, r: u8, [a, b, c]: [u8; 3]) {
        use IntOp::*;
        let unused = OPERANDS[2];
        match op {
            Add | SignedAdd => emit!(self; vpaddd Ry(r), Ry(a), Ry(b)),
            Sub | SignedSub => emit!(self; vpsubd Ry(r), Ry(a), Ry(b)),
            Mul => emit!(self; vpmulld Ry(r), Ry(a), Ry(b)),
            And => emit!(self; vpand Ry(r), Ry(a), Ry(b)),
            Or => emit!(self; vpor Ry(r), Ry(a), Ry(b)),
            Xor => emit!(self; vpxor Ry(r), Ry(a), Ry(b)),
            SignedMin => emit!(self; vpminsd Ry(r), Ry(a), Ry(b)),
            SignedMax => emit!(self; vpmaxsd Ry(r), Ry(a), Ry(b)),
            UnsignedMin => emit!(self; vpminud Ry(r), Ry(a), Ry(b)),
            UnsignedMax => emit!(self; vpmaxud Ry(r), Ry(a), Ry(b)),
            Equal | NotEqual => emit!(self; vpcmpeqd Ry(r), Ry(a), Ry(b)),
            SignedLess => emit!(self; vpcmpgtd Ry(r), Ry(b), Ry(a)),
            SignedLessOrEqual => emit!(self; vpcmpgtd Ry(r), Ry(a), Ry(b)),
            UnsignedLess => emit!(self; vpmaxud Ry(r), Ry(a), Ry(b); vpcmpeqd Ry(r), Ry(r), Ry(a)),
            UnsignedLessOrEqual => emit!(self; vpminud Ry(r), Ry(a), Ry(b); vpcmpeqd Ry(r), Ry(r), Ry(a)),
            Select => emit!(self
                ; vpxor Ry(r), Ry(r), Ry(r); vpcmpeqd Ry(r), Ry(r), Ry(a); vblendvps Ry(r), Ry(b), Ry(c), Ry(r)
            ),
            _ => self.shift(op, r, a, b),
        }
        match op {
            SignedAdd | SignedSub => {
                let other = if op == SignedAdd { r } else { a };
                emit!(self
                    ; vpxor Ry(SPARE), Ry(a), Ry(r); vpxor Ry(unused), Ry(b), Ry(other)
                    ; vpand Ry(SPARE), Ry(SPARE), Ry(unused); vpor Ry(OVERFLOWS), Ry(OVERFLOWS), Ry(SPARE)
                );
            }
            // The test was for the opposite, so -1 becomes 0 and 0 becomes 1.
            NotEqual | SignedLessOrEqual | UnsignedLess => {
                emit!(self; vpcmpeqd Ry(SPARE), Ry(SPARE), Ry(SPARE); vpsubd Ry(r), Ry(r), Ry(SPARE))
            }
            _ if op.is_comparison() => emit!(self; vpsrld Ry(r), Ry(r), 31),
            _ => {}
        }
    }

    fn float(&mut self, op: FloatOp, r: u8, a: u8, b: u8) {
        let predicate = match op {
            FloatOp::Add => return emit!(self; vaddps Ry(r), Ry(a), Ry(b)),
            FloatOp::Sub => return emit!(self; vsubps Ry(r), Ry(a), Ry(b)),
            FloatOp::Mul => return emit!(self; vmulps Ry(r), Ry(a), Ry(b)),
            FloatOp::Div => return emit!(self; vdivps Ry(r), Ry(a), Ry(b)),
            FloatOp::Equal => 0,
            FloatOp::Less => 1,
            FloatOp::LessOrEqual => 2,
            FloatOp::Unordered => UNORDERED,
            FloatOp::NotEqual => 4,
            FloatOp::LessOrGreater => 12,
        };
        emit!(self; .bytes by_hand::compare([r, a, b], predicate); vpsrld Ry(r), Ry(r), 31);
    }
}
