//! What a launch gives back.

use crate::{Buffer, Touch};
use kernlens_evidence::{Crowd, Evidence};
use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub struct Outcome {
    /// In the order in which each first happened.
    pub evidence: Vec<Evidence>,
    /// Those that the settings ask for, in the order of running each work-item alone up to its next barrier.
    pub occurrences: Vec<Evidence>,
    /// What `printf` wrote.
    pub printed: Vec<u8>,
    /// Why the launch did not finish. Its buffers then hold no result.
    pub stop: Option<Stop>,
    pub touched: Vec<Touched>,
}

impl Outcome {
    /// Adds the outcome of a later launch.
    pub(crate) fn append(&mut self, later: Self) {
        // Without debug information, one launch's findings may differ in nothing that is compared here.
        let earlier = self.evidence.len();
        for evidence in later.evidence {
            let is_alike = |known: &&mut Evidence| {
                let [a, b] = [&**known, &evidence]
                    .map(|it| (it.fault.kind(), it.fault.rule(), &it.place, it.fault.other_place()));
                a == b
            };
            match self.evidence[..earlier].iter_mut().find(is_alike) {
                Some(known) => {
                    known.count += evidence.count;
                    known.count_is_lower_bound |= evidence.count_is_lower_bound;
                }
                None => self.evidence.push(evidence),
            }
        }
        self.occurrences.extend(later.occurrences);
        self.printed.extend(later.printed);
        self.touched.extend(later.touched);
        self.stop = later.stop.or(self.stop.take());
    }
}

/// The bytes of a traced buffer that a launch used in one way, in order.
pub struct Touched {
    pub buffer: Arc<Buffer>,
    pub touch: Touch,
    pub runs: Vec<Range<u64>>,
}

pub struct Stop {
    pub cause: StopCause,
    /// Where the work-items of the groups that were running stood.
    pub positions: Vec<Crowd>,
    pub groups_finished: u64,
    pub groups: u64,
    /// Whether some accesses looked like a race, but there was no time to confirm it.
    pub unconfirmed_races: bool,
}

impl Stop {
    pub(crate) fn new(cause: StopCause) -> Self {
        Self { cause, positions: Vec::new(), groups_finished: 0, groups: 0, unconfirmed_races: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopCause {
    Interrupted,
    TimedOut,
    Deadlock,
    PrintedTooMuch,
}
