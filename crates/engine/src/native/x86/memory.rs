//! Loads and stores. Once an access is found to fit, `rax` points to its [`Window`] and `rcx` holds its offset.

use super::scalars::{Context, RAX, RCX, RDX, RSI, Writer};
use crate::memory::CELL_LAYOUT;
use crate::native::window::{Window, kind};
use crate::plan::{Motion, Reg, Request, tag};
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, dynasm};
use kernlens_ir::Space;
use std::mem::offset_of;

const KIND: i32 = offset_of!(Window, kind) as i32;
const START: i32 = offset_of!(Window, start) as i32;
const DEFINED: i32 = offset_of!(Window, defined) as i32;

fn flat_kinds(space: Space) -> u8 {
    match space {
        Space::Local => kind::LOCAL,
        Space::Generic => kind::GLOBAL | kind::LOCAL,
        _ => kind::GLOBAL,
    }
}

impl Writer<'_> {
    /// The usual kind of access. The code may stop between the components, and the machine then makes the whole access
    /// again, which does no harm.
    pub(super) fn access(&mut self, motion: &Motion) {
        let Motion { request, size, parts, .. } = motion;
        let is_inside = |&(offset, _): &(u64, Reg)| offset + u64::from(*size) <= request.access.size;
        assert!(parts.iter().all(is_inside), "a component lies outside its access");
        self.find_window(request);
        if request.space == Space::Private {
            return self.access_cells(motion);
        }
        let detour = self.out.new_dynamic_label();
        self.detours.push((self.index, detour));
        emit!(self; test BYTE [rax + KIND], flat_kinds(request.space) as i8; jz =>detour);
        self.check_bounds(request);
        self.move_bytes(motion);
    }

    /// The other kinds, which stand after the loop. `next` is the step after the access.
    pub(super) fn detour(&mut self, motion: &Motion, next: DynamicLabel) {
        let other = self.out.new_dynamic_label();
        emit!(self; test BYTE [rax + KIND], (flat_kinds(motion.request.space) << kind::PARTLY_SET) as i8; jz =>other);
        self.check_bounds(&motion.request);
        self.follow_unset(motion);
        self.move_bytes(motion);
        emit!(self; jmp =>next; =>other);
        if motion.request.space == Space::Generic {
            self.access_cells(motion);
            emit!(self; jmp =>next);
        } else {
            emit!(self; jmp =>self.stop);
        }
    }

    fn find_window(&mut self, request: &Request) {
        let stop = self.stop;
        self.get(RAX, request.tag);
        self.get(RCX, request.address);
        if request.align > 1 {
            emit!(self; test ecx, (request.align - 1) as i32; jnz =>stop);
        }
        if matches!(request.space, Space::Private | Space::Generic) {
            emit!(self; and eax, tag::object(u32::MAX) as i32);
        }
        emit!(self
            ; cmp rax, [rbp + offset_of!(Context, window_count) as i32]; jae =>stop
            ; shl rax, const { size_of::<Window>().ilog2() } as i8
            ; add rax, [rbp + offset_of!(Context, windows) as i32]
        );
    }

    fn check_bounds(&mut self, request: &Request) {
        let stop = self.stop;
        let room = if request.access.writes { offset_of!(Window, writable) } else { offset_of!(Window, readable) };
        emit!(self; sub rcx, [rax + offset_of!(Window, address) as i32]);
        if request.skip != 0 {
            emit!(self; add rcx, request.skip as i32);
        }
        emit!(self
            ; mov rdx, [rax + room as i32]
            ; sub rdx, request.access.size as i32; jb =>stop
            ; cmp rcx, rdx; ja =>stop
        );
    }

    fn follow_unset(&mut self, Motion { request, size, parts, .. }: &Motion) {
        let (stop, writes) = (self.stop, request.access.writes);
        emit!(self; test ecx, (size - 1) as i32; jnz =>stop);
        for &(offset, _) in parts {
            // An aligned component has all its bits in one byte. `esi` gets those that are clear.
            emit!(self
                ; lea rdx, [rcx + offset as i32]; mov esi, edx; and esi, 7
                ; mov edi, (1 << size) - 1; shlx edi, edi, esi
                ; shr rdx, 3; add rdx, [rax + DEFINED]
                ; movzx esi, BYTE [rdx]; andn esi, esi, edi
            );
            if writes {
                let next = self.out.new_dynamic_label();
                emit!(self
                    ; jz =>next; or [rdx], dil; popcnt esi, esi
                    ; mov rdx, [rax + offset_of!(Window, unset_bytes) as i32]; lock sub [rdx], rsi
                    ; =>next
                );
            } else {
                emit!(self; jnz =>stop);
            }
        }
    }

    fn move_bytes(&mut self, Motion { request, size, parts, .. }: &Motion) {
        emit!(self; add rcx, [rax + START]);
        for &(offset, register) in parts {
            if request.access.writes {
                self.get(RAX, register);
                self.store(*size, RCX, offset as i32);
            } else {
                self.load(*size, RCX, offset as i32);
                self.put(register);
            }
        }
    }

    /// Each cell holds four bytes, beside their unset bits.
    fn access_cells(&mut self, Motion { request, size, parts, .. }: &Motion) {
        let (stop, piece, layout) = (self.stop, (*size).min(4), CELL_LAYOUT);
        emit!(self; test BYTE [rax + KIND], kind::PRIVATE as i8; jz =>stop);
        self.check_bounds(request);
        self.get(RSI, request.tag);
        emit!(self
            ; cmp esi, [rax + offset_of!(Window, tag) as i32]; jne =>stop
            ; test ecx, (piece - 1) as i32; jnz =>stop
            ; mov rdi, [rax + START]
        );
        for &(offset, register) in parts {
            let halves = [0, layout.size].into_iter().take(size.div_ceil(4) as usize);
            emit!(self; lea rdx, [rcx + offset as i32]; mov esi, edx; shr rdx, 2; imul rdx, rdx, layout.size; add rdx, rdi);
            for row in halves.clone().flat_map(|cell| [cell + layout.bits, cell + layout.unset]) {
                emit!(self; cmp BYTE [rdx + row + layout.is_spread], 0; jne =>stop);
            }
            if piece < 4 {
                emit!(self; and esi, 3; add rdx, rsi);
            }
            if request.access.writes {
                self.get(RAX, register);
                for cell in halves.clone() {
                    self.store(piece, RDX, cell + layout.bits);
                    emit!(self; shr rax, 32);
                }
                emit!(self; xor eax, eax);
                halves.for_each(|cell| self.store(piece, RDX, cell + layout.unset));
                continue;
            }
            for cell in halves {
                self.load(piece, RDX, cell + layout.unset);
                emit!(self; test eax, eax; jnz =>stop);
            }
            self.load(piece, RDX, layout.bits);
            if *size == 8 {
                emit!(self; mov esi, [rdx + layout.size + layout.bits]; shl rsi, 32; or rax, rsi);
            }
            self.put(register);
        }
    }

    /// To `rax`.
    fn load(&mut self, size: u32, base: u8, offset: i32) {
        match size {
            1 => emit!(self; movzx eax, BYTE [Rq(base) + offset]),
            2 => emit!(self; movzx eax, WORD [Rq(base) + offset]),
            4 => emit!(self; mov eax, [Rq(base) + offset]),
            8 => emit!(self; mov rax, [Rq(base) + offset]),
            _ => unreachable!("no scalar has this size"),
        }
    }

    fn store(&mut self, size: u32, base: u8, offset: i32) {
        match size {
            1 => emit!(self; mov [Rq(base) + offset], al),
            2 => emit!(self; mov [Rq(base) + offset], ax),
            4 => emit!(self; mov [Rq(base) + offset], eax),
            8 => emit!(self; mov [Rq(base) + offset], rax),
            _ => unreachable!("no scalar has this size"),
        }
    }
}
