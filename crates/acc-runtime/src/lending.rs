//! Lets a region that cannot be offloaded work on the device's data.

use crate::abi::action::IN;
use crate::device::Device;
use crate::piece::Piece;
use crate::{Result, host};

impl Device {
    /// For a region that runs on the host: puts the device's data in place of the host's, which it returns.
    pub fn lend_to_host(&mut self) -> Result<Vec<(u64, Vec<u8>)>> {
        self.backend.finish_all()?;
        let pieces: Vec<_> = self.table.0.values().map(|entry| entry.piece).collect();
        let mut saved = Vec::new();
        for Piece { name, start, size, .. } in pieces {
            let (own, current) = (host::bytes(start, size).to_vec(), self.current_bytes(name, start, size)?);
            for run in self.table.0[&start].plain_runs(start..start + size) {
                let bytes = &current[(run.start - start) as usize..(run.end - start) as usize];
                replace(run.start, bytes);
            }
            saved.push((start, own));
        }
        Ok(saved)
    }

    pub fn take_back(&mut self, saved: Vec<(u64, Vec<u8>)>) -> Result {
        for (start, own) in saved {
            self.transfer(&Piece::of_call("lent data", IN, start, own.len() as u64), IN)?;
            self.backend.finish(self.queue)?;
            replace(start, &own);
            self.see(start, own.len() as u64);
        }
        Ok(())
    }
}

/// Constants may be in memory that cannot be written, but then they do not differ.
pub fn replace(address: u64, bytes: &[u8]) {
    if host::bytes(address, bytes.len() as u64) != bytes {
        host::bytes_mut(address, bytes.len() as u64).copy_from_slice(bytes);
    }
}
