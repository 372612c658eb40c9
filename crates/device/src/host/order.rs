//! Which commands are sure to end before which others start, on any device.
//!
//! One command comes before another if a chain of queues and wait lists leads from it to the other, or if the host has
//! learned that it is complete. A command that the host knows of is *settled*, as are all before it, and is forgotten.
//! The host's threads count as one: what one of them has waited for, all are taken to know.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// Commands by number. Each waits only for lower numbers.
#[derive(Default)]
pub struct Order {
    unsettled: FxHashMap<u64, SmallVec<[u64; 2]>>,
}

impl Order {
    pub fn add(&mut self, command: u64, awaited: SmallVec<[u64; 2]>) {
        self.unsettled.insert(command, awaited);
    }

    pub fn settle(&mut self, commands: impl IntoIterator<Item = u64>) {
        let mut open: SmallVec<[u64; 8]> = commands.into_iter().collect();
        while let Some(command) = open.pop() {
            open.extend(self.unsettled.remove(&command).unwrap_or_default());
        }
    }

    pub fn is_settled(&self, command: u64) -> bool {
        !self.unsettled.contains_key(&command)
    }

    /// Whether a chain leads from `earlier` to `later`. `follower` is a command that is known to come after `earlier`,
    /// which keeps the search short when one old command is compared with a long run of new ones.
    pub fn leads(&self, earlier: u64, follower: u64, later: u64) -> bool {
        let (mut open, mut seen) = (vec![later], FxHashSet::default());
        while let Some(command) = open.pop() {
            let awaited = self.unsettled.get(&command).map_or(&[][..], |awaited| awaited);
            if awaited.contains(&earlier) || awaited.contains(&follower) {
                return true;
            }
            open.extend(awaited.iter().filter(|&&next| next > earlier && seen.insert(next)));
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chains_and_settling_agree_with_the_transitive_closure() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..200 {
            let (mut order, mut before, mut settled) = (Order::default(), Vec::<u64>::new(), 0u64);
            for command in 0..40 {
                let awaited: SmallVec<_> = (0..random.u64(..3).min(command)).map(|_| random.u64(..command)).collect();
                before.push(awaited.iter().fold(0, |all, &other: &u64| all | before[other as usize] | 1u64 << other));
                order.add(command, awaited);
                for other in 0..command {
                    let is_ordered = order.is_settled(other) || order.leads(other, other, command);
                    assert_eq!(is_ordered, (before[command as usize] | settled) >> other & 1 != 0);
                }
                if random.u8(..8) == 0 {
                    let known = random.u64(..=command);
                    order.settle([known]);
                    settled |= before[known as usize] | 1 << known;
                }
            }
        }
    }
}
