//! What data clauses do: reference counts, copies and attached pointers.

use crate::abi::action::{ATTACH, BARE, FINALIZE, IMPLICIT, IN, OPTIONAL, OUT, PRESENT, ZERO};
use crate::device::Device;
use crate::piece::Piece;
use crate::present::{Attachment, Entry};
use crate::{Result, host, managed};

#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    /// That of a construct.
    Structured,
    /// From `enter data` to `exit data`.
    Dynamic,
}

impl Entry {
    fn count(&mut self, lifetime: Lifetime) -> &mut u64 {
        if lifetime == Lifetime::Structured { &mut self.structured } else { &mut self.dynamic }
    }
}

pub fn absent(name: &str) -> String {
    format!("`{name}` is not present on the device; name it in a `copyin`, `copy` or `create` clause, with its bounds")
}

fn partly_present(piece: &Piece, entry: &Entry) -> String {
    let Entry { piece: Piece { name, size, .. }, site, .. } = entry;
    let place = if site.line > 0 { format!("{}:{}", site.file, site.line) } else { format!("`{}`", site.function) };
    format!(
        "`{}` is only partly present on the device: it has {} bytes, and overlaps the {size} of `{name}` from {place}",
        piece.name, piece.size
    )
}

impl Device {
    /// Returns what the end of the construct must undo.
    pub fn enter(&mut self, mut piece: Piece, lifetime: Lifetime) -> Result<Option<Piece>> {
        if managed::holds(piece.start) {
            return Ok(None);
        }
        if piece.has(ATTACH) {
            return self.attach_clause(piece);
        }
        if piece.size == 0 {
            return self.attach_clause(Piece { action: ATTACH, ..piece });
        }
        let is_on_device = self.block_at(piece.start).is_some();
        match self.table.overlapping(piece.start, piece.size) {
            Some(entry) if entry.piece.start <= piece.start && piece.end() <= entry.piece.end() => {
                *entry.count(lifetime) += 1;
            }
            Some(_) if piece.has(IMPLICIT) => return Ok(None),
            Some(entry) => return Err(partly_present(&piece, entry)),
            None if piece.has(OPTIONAL) || is_on_device => return Ok(None),
            None if piece.has(PRESENT) => return Err(absent(piece.name)),
            None => self.create(piece, lifetime)?,
        }
        if !self.attach(piece.holder, Some(piece.start))? {
            piece.holder = 0;
        }
        Ok(Some(piece))
    }

    /// The compiler's own attachments are only for a struct that it has just copied.
    fn attach_clause(&mut self, piece: Piece) -> Result<Option<Piece>> {
        let is_implicit = piece.has(IMPLICIT);
        if is_implicit && !self.table.containing(piece.holder, 8).is_some_and(|parent| parent.piece.has(IMPLICIT)) {
            return Ok(None);
        }
        match self.attach(piece.holder, None)? {
            false if is_implicit && self.is_unreachable(host::word(piece.holder)) => Err(absent(piece.name)),
            is_attached => Ok(is_attached.then_some(piece)),
        }
    }

    fn is_unreachable(&self, pointer: u64) -> bool {
        pointer != 0 && self.block_at(pointer).is_none() && !managed::holds(pointer)
    }

    fn create(&mut self, piece: Piece, lifetime: Lifetime) -> Result {
        let device = self.allocate(piece.size, piece.name)?;
        self.backend.pin(piece.start, piece.size);
        *self.insert(piece, device).count(lifetime) = 1;
        if piece.has(IN) {
            self.transfer(&piece, IN)
        } else if piece.has(ZERO) {
            self.upload(piece.name, device, &vec![0; piece.size as usize])
        } else {
            Ok(())
        }
    }

    pub fn insert(&mut self, piece: Piece, device: u64) -> &mut Entry {
        let mut seen = Vec::new();
        if let Some(checker) = self.backend.checker() {
            checker.describe(device, &piece, self.site);
            seen = host::bytes(piece.start, piece.size).to_vec();
        }
        let (site, attachments) = (self.site, Default::default());
        let entry = Entry { piece, site, device, structured: 0, dynamic: 0, is_mapped: false, attachments, seen };
        self.table.0.entry(piece.start).or_insert(entry)
    }

    /// As in PGI's library, `delete(p)` means the section that `p` leads to, unless `p` itself was entered.
    fn meant_by_pointer(&mut self, piece: &Piece) -> Piece {
        let own = self.table.containing(piece.start, piece.size);
        if own.is_some_and(|it| it.dynamic > 0 && it.piece.size == piece.size && it.piece.name == piece.name) {
            return *piece;
        }
        let target = self.table.pointed_to(host::word(piece.start));
        let (start, size) = target.map_or((0, 0), |entry| (entry.piece.start, entry.piece.size));
        Piece { start, size, holder: piece.start, ..*piece }
    }

    pub fn exit(&mut self, piece: &Piece, lifetime: Lifetime) -> Result {
        let piece = &if piece.has(BARE) { self.meant_by_pointer(piece) } else { *piece };
        self.detach(piece.holder, piece.has(FINALIZE))?;
        if piece.has(ATTACH) || piece.size == 0 {
            return Ok(());
        }
        let Some(entry) = self.table.overlapping(piece.start, piece.size) else { return Ok(()) };
        if piece.has(OUT) && (piece.start < entry.piece.start || entry.piece.end() < piece.end()) {
            return Err(partly_present(piece, entry));
        }
        let count = entry.count(lifetime);
        *count = if piece.has(FINALIZE) { 0 } else { count.saturating_sub(1) };
        if entry.structured + entry.dynamic > 0 || entry.is_mapped {
            return Ok(());
        }
        let (start, device) = (entry.piece.start, entry.device);
        if piece.has(OUT) {
            self.transfer(piece, OUT)?;
        }
        self.table.0.remove(&start);
        self.backend.unpin(start, self.queue)?;
        self.release(device)
    }

    /// Undoes the start of a construct. Of two clauses that name the same data, either may ask for it to be copied out.
    pub fn exit_all(&mut self, pieces: &[Piece], lifetime: Lifetime) -> Result {
        let outgoing = pieces.iter().filter(|piece| piece.has(OUT)).map(|piece| (piece.start, piece.size));
        let outgoing: std::collections::HashSet<_> = outgoing.collect();
        pieces.iter().rev().try_for_each(|piece| {
            let out = if outgoing.contains(&(piece.start, piece.size)) { OUT } else { 0 };
            self.exit(&Piece { action: piece.action | out, ..*piece }, lifetime)
        })
    }

    pub fn update(&mut self, piece: &Piece) -> Result {
        match self.table.overlapping(piece.start, piece.size) {
            _ if piece.size == 0 || managed::holds(piece.start) => Ok(()),
            None if piece.has(OPTIONAL) => Ok(()),
            None => Err(absent(piece.name)),
            Some(entry) if piece.start < entry.piece.start || entry.piece.end() < piece.end() => {
                Err(partly_present(piece, entry))
            }
            Some(_) => self.transfer(piece, piece.action & (IN | OUT)),
        }
    }

    /// The piece is present.
    pub fn transfer(&mut self, piece: &Piece, direction: i64) -> Result {
        let entry = self.table.containing(piece.start, piece.size).ok_or_else(|| absent(piece.name))?;
        let runs = entry.plain_runs(piece.start..piece.end());
        for (device, run) in runs.into_iter().map(|run| (entry.on_device(run.start), run)).collect::<Vec<_>>() {
            match direction {
                IN => self.upload(piece.name, device, host::bytes(run.start, run.end - run.start))?,
                _ => self.download(piece.name, device, host::bytes_mut(run.start, run.end - run.start))?,
            }
        }
        self.see(piece.start, piece.size);
        Ok(())
    }

    /// Makes the device's copy of a pointer lead to the copy of its target, which has the byte at `within`. Returns
    /// whether both are present.
    pub fn attach(&mut self, holder: u64, within: Option<u64>) -> Result<bool> {
        if holder == 0 || self.table.containing(holder, 8).is_none() {
            return Ok(false);
        }
        let pointer = host::word(holder);
        let target = match within {
            Some(address) => self.table.containing(address, 0),
            None => self.table.pointed_to(pointer),
        };
        let Some((value, target)) = target.map(|entry| (entry.on_device(pointer), entry.piece.start)) else {
            return Ok(false);
        };
        let parent = self.table.containing(holder, 8).expect("it was found above");
        match parent.attachments.get_mut(&holder) {
            Some(attachment) if attachment.value == value => attachment.count += 1,
            _ => {
                parent.attachments.insert(holder, Attachment { count: 1, value, target });
                let device = parent.on_device(holder);
                self.upload(".attach.", device, &value.to_ne_bytes())?;
            }
        }
        Ok(true)
    }

    pub fn detach(&mut self, holder: u64, is_final: bool) -> Result {
        let Some(parent) = self.table.containing(holder, 8) else { return Ok(()) };
        let Some(attachment) = parent.attachments.get_mut(&holder) else { return Ok(()) };
        attachment.count -= 1;
        if attachment.count > 0 && !is_final {
            return Ok(());
        }
        parent.attachments.remove(&holder);
        let device = parent.on_device(holder);
        self.see(holder, 8);
        self.upload(".detach.", device, host::bytes(holder, 8))
    }
}
