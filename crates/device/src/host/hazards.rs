//! Checks what a command touches against the host's mappings, and against the commands that may run beside it.
//!
//! Blind spots: commands are only remembered while their context has a second queue or an out-of-order one, and only
//! the latest [`MOST_USES`] of each buffer. The program's own memory is not followed.

use crate::{Caller, Context, Device, Mapping, Storage};
use kernlens_engine::Touch;
use kernlens_evidence::Kind;
use kernlens_report::{Finding, MAPPED_READ, MAPPED_WRITE};
use std::cell::OnceCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Weak};

const MOST_USES: usize = 256;

/// A command while it runs.
pub(crate) struct Actor {
    pub number: u64,
    /// The number of its queue, if that is in order.
    pub ordered_queue: Option<u64>,
    /// Unwinding is a fifth of a small launch, so a command that runs within its own call does it only at need.
    pub caller: OnceCell<Caller>,
    pub context: Arc<Context>,
}

/// What a command does to some bytes of a storage.
pub(crate) struct Use {
    pub touch: Touch,
    /// In order.
    pub runs: Vec<Range<u64>>,
    /// The kernel, and its name for the memory.
    pub by_kernel: Option<(String, String)>,
}

struct PastUse {
    what: Use,
    number: u64,
    ordered_queue: Option<u64>,
    caller: Caller,
    /// The latest command that was found to come after it.
    follower: u64,
}

#[derive(Default)]
pub(crate) struct History {
    pub mappings: Vec<Weak<Mapping>>,
    uses: VecDeque<PastUse>,
    /// For shared memory, the number and call of the latest command of each queue that was given it.
    borrowers: Vec<(Option<u64>, u64, Caller)>,
}

/// The first run of bytes that two ordered lists have in common.
pub(crate) fn overlap(
    a: impl IntoIterator<Item = Range<u64>>,
    b: impl IntoIterator<Item = Range<u64>>,
) -> Option<Range<u64>> {
    let (mut a, mut b) = (a.into_iter().peekable(), b.into_iter().peekable());
    loop {
        let (left, right) = (a.peek()?, b.peek()?);
        let common = left.start.max(right.start)..left.end.min(right.end);
        if !common.is_empty() {
            return Some(common);
        }
        if left.end <= right.end {
            a.next()
        } else {
            b.next()
        };
    }
}

/// Unlike a buffer, shared memory is not kept for the commands that use it. `actor` is the command that frees it, if any.
pub(crate) fn check_free(context: &Context, storage: &Storage, actor: Option<&Actor>) {
    let (borrowers, order) = (std::mem::take(&mut storage.history.lock().borrowers), context.order.lock());
    let has_ended =
        |number| order.is_settled(number) || actor.is_some_and(|actor| order.leads(number, number, actor.number));
    let Some((_, _, borrower)) = borrowers.into_iter().find(|&(_, number, _)| !has_ended(number)) else { return };
    drop(order);
    let caller = actor.map_or_else(Caller::here, |actor| *actor.caller());
    let message = format!("{} frees memory that {} may still be using", caller.describe(), borrower.describe());
    let places = [caller.location("freed here"), borrower.location("nothing has waited for this command")];
    Device::get().report(Finding {
        rule: Some("freed-in-use".into()),
        locations: places.into_iter().flatten().collect(),
        help: Some("wait for the command first, or enqueue clEnqueueSVMFree after it".into()),
        ..Finding::of_host(Kind::DanglingPointer, message)
    });
}

impl Use {
    fn verb(&self) -> &'static str {
        if self.touch == Touch::Read { "reads" } else { "writes" }
    }

    fn doer(&self, caller: &Caller) -> String {
        self.by_kernel.as_ref().map_or_else(|| caller.describe(), |(kernel, _)| format!("kernel `{kernel}`"))
    }

    /// Such as "kernel `k` writes bytes 0..16 of `out`".
    fn describe(&self, caller: &Caller, bytes: Range<u64>, other: Option<&Self>) -> String {
        let name = self.by_kernel.as_ref().or(other.and_then(|other| other.by_kernel.as_ref()));
        let name = name.map_or("a buffer".into(), |(_, name)| format!("`{name}`"));
        format!("{} {} bytes {bytes:?} of {name}", self.doer(caller), self.verb())
    }
}

impl Actor {
    pub fn caller(&self) -> &Caller {
        self.caller.get_or_init(Caller::here)
    }

    /// Shared memory must then not be freed before this command is known to have ended.
    pub fn borrow(&self, storage: &Storage) {
        if storage.is_svm {
            let borrowers = &mut storage.history.lock().borrowers;
            let order = self.context.order.lock();
            borrowers
                .retain(|&(ordered_queue, number, _)| ordered_queue != self.ordered_queue && !order.is_settled(number));
            borrowers.push((self.ordered_queue, self.number, *self.caller()));
        }
    }

    /// Whether [`Self::touch`] can find anything.
    pub fn is_watched(&self, storage: &Storage) -> bool {
        storage.origin.is_some() && (self.context.is_concurrent() || !storage.history.lock().mappings.is_empty())
    }

    pub fn touch(&self, storage: &Storage, what: Use) {
        let mut history = storage.history.lock();
        let mut findings: Vec<_> =
            history.mappings.iter().filter_map(|mapping| self.clash(&what, &*mapping.upgrade()?)).collect();
        if self.context.is_concurrent() && Device::get().checks(Kind::DataRace) {
            findings.extend(self.race(&mut history.uses, what));
        }
        drop(history);
        for mut finding in findings {
            finding.locations.extend(storage.origin.and_then(|origin| origin.location("the memory was made here")));
            Device::get().report(finding);
        }
    }

    fn clash(&self, what: &Use, mapping: &Mapping) -> Option<Finding> {
        let bytes = overlap(what.runs.iter().cloned(), mapping.area.runs())?;
        (mapping.writes || what.touch != Touch::Read).then(|| {
            let purpose = if mapping.writes { "writing" } else { "reading" };
            let message = format!("{} while it is mapped for {purpose}", what.describe(self.caller(), bytes, None));
            let places = [self.caller().location("enqueued here"), mapping.caller.location("mapped here")];
            let rule = if what.touch == Touch::Read { MAPPED_READ } else { MAPPED_WRITE };
            self.finding(Kind::AccessViolation, rule, message, what, places, "unmap it before the command runs")
        })
    }

    fn race(&self, uses: &mut VecDeque<PastUse>, what: Use) -> Option<Finding> {
        let (order, mut clash) = (self.context.order.lock(), None);
        uses.retain_mut(|past| {
            let is_same_queue = past.ordered_queue.is_some() && past.ordered_queue == self.ordered_queue;
            let commutes = past.what.touch == what.touch && what.touch != Touch::Write;
            if order.is_settled(past.number) {
                return false;
            } else if is_same_queue {
                // Whatever is unordered with the old use is so with the new one too.
                return past.what.touch != what.touch || past.what.runs != what.runs;
            } else if commutes || past.number == self.number || clash.is_some() {
                return true;
            }
            if let Some(bytes) = overlap(past.what.runs.iter().cloned(), what.runs.iter().cloned()) {
                if order.leads(past.number, past.follower, self.number) {
                    past.follower = self.number;
                } else {
                    clash = Some((past.number, past.what.touch, bytes));
                }
            }
            true
        });
        drop(order);
        let finding = clash.and_then(|(number, touch, bytes)| {
            let past = uses.iter().find(|past| (past.number, past.what.touch) == (number, touch))?;
            let ours = what.describe(self.caller(), bytes, Some(&past.what));
            let message = format!("{ours} while {} {} them", past.what.doer(&past.caller), past.what.verb());
            let places = [
                self.caller().location("enqueued here"),
                past.caller.location("no event or queue orders it after this command"),
            ];
            let help = "put the first command's event in the wait list of the second, or wait for the first";
            Some(self.finding(Kind::DataRace, "unordered-commands", message, &what, places, help))
        });
        if uses.len() == MOST_USES {
            uses.pop_front();
        }
        let (&Self { number, ordered_queue, .. }, caller) = (self, *self.caller());
        uses.push_back(PastUse { what, number, ordered_queue, caller, follower: number });
        finding
    }

    fn finding(
        &self,
        kind: Kind,
        rule: &str,
        message: String,
        what: &Use,
        places: [Option<kernlens_report::Location>; 2],
        help: &str,
    ) -> Finding {
        Finding {
            rule: Some(rule.into()),
            kernel: what.by_kernel.as_ref().map(|(kernel, _)| kernel.clone()).unwrap_or_default(),
            locations: places.into_iter().flatten().collect(),
            help: Some(help.into()),
            ..Finding::of_host(kind, message)
        }
    }
}
