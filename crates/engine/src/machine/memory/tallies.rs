//! Lets each thread gather its atomics on a small buffer apart, when nothing in the launch can see their order. Threads
//! would otherwise fight over the buffer's few cache lines.

use super::locate::Target;
use crate::machine::Machine;
use crate::machine::combine::{combined, identity};
use crate::memory::Region;
use crate::stage::Home;
use kernlens_ir::{Combine, Scalar};

/// In a larger buffer threads seldom meet.
const MOST_BYTES: u64 = 64 << 10;

/// What 32-bit atomics would have made of a buffer that changes nothing when it is combined with another.
pub struct Tally {
    pub region: Region,
    combine: Combine,
}

impl Machine<'_> {
    /// The index of the buffer, if it has a tally or can be given one.
    pub(super) fn open_tally(&mut self, target: &Target, combine: Combine) -> Option<usize> {
        let Home::Shared(index) = target.object.home else { return None };
        let (usage, buffer) = (self.stage.shared[index].usage, &self.stage.shared[index].buffer);
        let suits = self.stage.plan.atomics_commute
            && !(usage.read || usage.stored || buffer.is_lent)
            && buffer.size() <= MOST_BYTES
            && buffer.partly_set().is_none()
            && (target.bits | target.bias).is_multiple_of(4);
        if suits && self.tallies[index].is_none() {
            let combine = if combine == Combine::Sub { Combine::Add } else { combine };
            let region = Region::new(buffer.size()).ok()?;
            (0..buffer.size() / 4).for_each(|word| region.write(word * 4, 4, identity(combine, Scalar::I32)));
            self.tallies[index] = Some(Tally { region, combine });
        }
        suits.then_some(index)
    }

    /// Must be called before the machine is dropped.
    pub fn hand_in_tallies(&mut self) {
        for (shared, tally) in self.stage.shared.iter().zip(&mut self.tallies) {
            let Some(Tally { region, combine }) = tally.take() else { continue };
            let words = (0..region.len() / 4).map(|word| (word * 4, region.read(word * 4, 4)));
            for (offset, own) in words.filter(|&(_, own)| own != identity(combine, Scalar::I32)) {
                shared.buffer.region.update(offset, 4, |old| combined(combine, Scalar::I32, old, own));
            }
        }
    }
}
