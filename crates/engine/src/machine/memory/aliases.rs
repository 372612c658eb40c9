//! Checks the promise of `restrict`: while the pointer lives, what a work-item modifies through it or otherwise, it
//! does not access both ways. The same holds between work-items across a barrier; with none it is a race instead.

use crate::findings::{Key, Spot};
use crate::machine::Machine;
use crate::plan::{Node, ObjectId};
use crate::stage::Home;
use kernlens_evidence::{Access, Fault, Kind};

/// Bytes that one site has touched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    spot: Spot,
    is_based: bool,
    writes: bool,
    home: Home,
    object: ObjectId,
    /// Within the object's buffer.
    start: u64,
    end: u64,
    lane: usize,
    /// The time of the last barrier before its first access.
    barrier: u64,
}

impl Span {
    /// Takes in another from the same site that it touches.
    fn absorb(&mut self, other: &Self) -> bool {
        let joins = (self.spot, self.is_based, self.writes, self.object)
            == (other.spot, other.is_based, other.writes, other.object)
            && self.start <= other.end
            && other.start <= self.end;
        if joins {
            (self.start, self.end) = (self.start.min(other.start), self.end.max(other.end));
        }
        joins
    }
}

/// For each promise and each lane.
#[derive(Default)]
pub struct Aliases(Vec<Vec<Vec<Span>>>);

/// How far back a list is searched for a span to extend.
const LOOK_BACK: usize = 4;

impl Aliases {
    fn spans(&mut self, promise: usize, lane: usize) -> &mut Vec<Span> {
        self.0.resize(self.0.len().max(promise + 1), Vec::new());
        let lanes = &mut self.0[promise];
        lanes.resize(lanes.len().max(lane + 1), Vec::new());
        &mut lanes[lane]
    }

    fn add(&mut self, promise: usize, span: Span) {
        let spans = self.spans(promise, span.lane);
        if spans.iter_mut().rev().take(LOOK_BACK).any(|known| known.absorb(&span)) {
            return;
        }
        if spans.len() == spans.capacity() && spans.len() >= 1024 {
            spans.sort_unstable();
            spans.dedup_by(|later, earlier| earlier.absorb(later));
            spans.reserve(spans.len());
        }
        spans.push(span);
    }
}

impl Machine<'_> {
    pub(in crate::machine) fn note_alias(&mut self, node: &Node, sets: [u128; 2], writes: bool) {
        let (spot, barrier) = ((node.site, self.context()), self.meetings.last_barrier);
        for lane in self.active.mask.iter().filter(|_| self.stage.checks.has(Kind::RestrictAlias)) {
            let (Some((id, offset)), bytes) = (self.pointee(&node.inputs, lane), self.value(node.inputs[2], lane))
            else {
                continue;
            };
            let object = &self.stage.objects[id as usize];
            if bytes == 0 || object.size.checked_sub(bytes).is_none_or(|room| offset as u64 > room) {
                continue;
            }
            let start = object.start + offset as u64;
            for (mut set, is_based) in sets.into_iter().zip([true, false]) {
                while let Some(promise) = set.checked_ilog2() {
                    set ^= 1 << promise;
                    self.aliases.add(
                        promise as usize,
                        Span {
                            spot,
                            is_based,
                            writes,
                            home: object.home,
                            object: id,
                            start,
                            end: start + bytes,
                            lane,
                            barrier,
                        },
                    );
                }
            }
        }
    }

    pub(in crate::machine) fn check_aliases(&mut self, promise: usize) {
        let mut shared = Vec::new();
        for lane in self.active.mask.clone().iter() {
            let mut spans = std::mem::take(self.aliases.spans(promise, lane));
            self.report_overlaps(promise, &mut spans, |_, _| true);
            let has_barriers = self.meetings.last_barrier != 0;
            shared.extend(spans.drain(..).filter(|span| has_barriers && !matches!(span.home, Home::Private(_))));
            *self.aliases.spans(promise, lane) = spans;
        }
        if shared.iter().any(|span| span.barrier != shared[0].barrier) {
            self.report_overlaps(promise, &mut shared, |a, b| a.lane != b.lane && a.barrier != b.barrier);
        }
    }

    fn report_overlaps(&mut self, promise: usize, spans: &mut [Span], counts: impl Fn(&Span, &Span) -> bool) {
        spans.sort_unstable_by_key(|span| (span.home, span.start, span.spot, span.lane));
        // By whether it is based and whether it writes: the span so far that reaches furthest.
        let mut furthest = [[None::<Span>; 2]; 2];
        for &span in &*spans {
            let overlaps = |earlier: &Span| earlier.home == span.home && earlier.end > span.start;
            let rivals = furthest[usize::from(!span.is_based)].into_iter().flatten();
            rivals
                .filter(|rival| overlaps(rival) && (rival.writes || span.writes) && counts(rival, &span))
                .for_each(|rival| self.report_alias(promise, span, rival));
            let own = &mut furthest[usize::from(span.is_based)][usize::from(span.writes)];
            *own = own.filter(|earlier| overlaps(earlier) && earlier.end >= span.end).or(Some(span));
        }
    }

    fn report_alias(&mut self, promise: usize, later: Span, earlier: Span) {
        let (based, other) = if later.is_based { (later, earlier) } else { (earlier, later) };
        // When both pointers are `restrict`, each breaks the other's promise; that is one fault.
        let key =
            Key { other: Some(based.spot.max(other.spot)), ..Key::at(Kind::RestrictAlias, based.spot.min(other.spot)) };
        self.record_at(key, other.spot, other.lane, 1, |machine| Fault::Alias {
            access: Access { writes: other.writes, ..Access::read(1) },
            element: machine.stage.element(
                other.object,
                (later.start - machine.stage.objects[other.object as usize].start) as i64,
                1,
            ),
            pointer: machine.stage.element(machine.stage.plan.promises[promise], 0, 8),
            based_access: Access { writes: based.writes, ..Access::read(1) },
            based_item: machine.work_item(based.lane),
            based_place: machine.stage.place(based.spot.0, based.spot.1),
        });
    }
}
