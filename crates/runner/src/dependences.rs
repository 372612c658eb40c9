//! `-Mnodepchk`: checks the promise that no trip of an innermost loop depends on another through memory.
//!
//! It judges what the compiler would reorder: plain loads and stores, in loops that do not synchronise, of memory
//! other than the variables of the loop's own function.

use crate::loops::{self, Loop};
use kernlens_engine::{Event, Interests, Launch, Observer, Program, Scene};
use kernlens_evidence::{Access, Evidence, Fault, Place};
use kernlens_ir::{Block, EntityRef, Function, Inst, Op, SecondaryMap, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// As many bytes as a mask has bits.
const SPAN: u64 = 64;

/// An index into [`Dependences::sites`].
type Site = usize;

/// The bytes of one span that one site has touched.
struct Touch {
    site: Site,
    trip: u64,
    in_that_trip: u64,
    before: u64,
}

/// One work-item in one run of a loop.
#[derive(Default)]
struct History {
    trip: u64,
    spans: FxHashMap<u64, Vec<Touch>>,
}

struct Judged {
    /// For each block of a judged loop, the loop's header.
    headers: SecondaryMap<Block, Option<Block>>,
    /// By the address of the instruction, with its number once it has run.
    accesses: FxHashMap<usize, Option<Site>>,
}

#[derive(Default)]
pub struct Dependences {
    functions: FxHashMap<usize, Judged>,
    sites: Vec<(Access, Place)>,
    /// By the first work-item of a batch and the function, and then by lane.
    histories: FxHashMap<([u64; 3], usize), FxHashMap<usize, History>>,
    /// An index into `evidence` for each pair of sites.
    reported: BTreeMap<(Site, Site), usize>,
    /// Of the launches that have ended.
    pub evidence: Vec<Evidence>,
}

fn address_of(inst: &Inst) -> usize {
    std::ptr::from_ref(inst).addr()
}

fn is_own_variable(function: &Function, found: &Loop, mut pointer: Value) -> bool {
    loop {
        let inst = &function.insts[pointer];
        match inst.op {
            Op::Offset { .. } | Op::Subscript { .. } | Op::Narrow { .. } | Op::Widen { .. } => pointer = inst.args[0],
            Op::Begin(slot) => {
                return function.slots[slot].variable.position.frame.index() >= found.start.frame.index();
            }
            _ => return false,
        }
    }
}

impl Judged {
    fn new(function: &Function) -> Self {
        let mut judged = Self { headers: SecondaryMap::new(), accesses: FxHashMap::default() };
        for found in loops::of(function).iter().filter(|found| found.is_innermost) {
            let values = found.blocks.iter().flat_map(|&block| &function.blocks[block].insts);
            let insts = values.map(|&value| &function.insts[value]);
            let synchronises = insts.clone().any(|inst| match inst.op {
                Op::Load(access) | Op::Store(access) => access.volatile,
                ref op => {
                    matches!(op, Op::Barrier(_) | Op::Atomic(_) | Op::Fence | Op::Collective { .. } | Op::WaitEvents)
                }
            });
            if !synchronises {
                found.blocks.iter().for_each(|&block| judged.headers[block] = Some(found.blocks[0]));
                let accesses = insts.filter(|inst| {
                    matches!(inst.op, Op::Load(_) | Op::Store(_)) && !is_own_variable(function, found, inst.args[0])
                });
                judged.accesses.extend(accesses.map(|inst| (address_of(inst), None)));
            }
        }
        judged
    }
}

impl History {
    /// Returns the sites that touched some of these bytes in earlier trips, each with the first such byte.
    fn touch(&mut self, site: Site, span: u64, bytes: u64) -> impl Iterator<Item = (Site, u64)> {
        let (trip, touches) = (self.trip, self.spans.entry(span).or_default());
        for touch in touches.iter_mut().filter(|touch| touch.trip != trip) {
            touch.before |= std::mem::take(&mut touch.in_that_trip);
            touch.trip = trip;
        }
        match touches.iter_mut().find(|touch| touch.site == site) {
            Some(own) => own.in_that_trip |= bytes,
            None => touches.push(Touch { site, trip, in_that_trip: bytes, before: 0 }),
        }
        let earlier = touches.iter().filter(move |touch| touch.before & bytes != 0);
        earlier.map(move |touch| (touch.site, span * SPAN + u64::from((touch.before & bytes).trailing_zeros())))
    }
}

impl Dependences {
    fn judged(&mut self, function: &Function) -> &mut Judged {
        self.functions.entry(loops::key(function)).or_insert_with(|| Judged::new(function))
    }

    fn pass_block(&mut self, function: &Function, block: Block, scene: &Scene) {
        let header = self.judged(function).headers[block];
        let Some(lanes) = self.histories.get_mut(&(scene.work_item(0).global, loops::key(function))) else { return };
        match header {
            None => lanes.retain(|&lane, _| !scene.is_active(lane)),
            Some(header) if function.blocks[block].terminator.edges().iter().any(|edge| edge.target == header) => {
                lanes.iter_mut().filter(|(lane, _)| scene.is_active(**lane)).for_each(|(_, history)| history.trip += 1);
            }
            Some(_) => {}
        }
    }

    fn access(&mut self, function: &Function, inst: &Inst, scene: &Scene) {
        let (Op::Load(made) | Op::Store(made)) = inst.op else { return };
        let next = self.sites.len();
        let Some(site) = self.judged(function).accesses.get_mut(&address_of(inst)) else { return };
        let site = *site.get_or_insert(next);
        let width = u64::from(inst.args.get(1).map_or(inst.ty, |&value| function.type_of(value)).scalar.bytes());
        let access = Access { writes: matches!(inst.op, Op::Store(_)), ..Access::read(width) };
        let lanes = self.histories.entry((scene.work_item(0).global, loops::key(function))).or_default();
        for lane in scene.active() {
            if site == self.sites.len() {
                self.sites.push((access, scene.stack(lane)));
            }
            let (history, mut clash) = (lanes.entry(lane).or_default(), None);
            for component in (0..16).filter(|component| made.components >> component & 1 != 0) {
                let address = scene.operand((function, inst), 0, 0, lane).wrapping_add(component * width);
                let mut earlier = history.touch(site, address / SPAN, !(u64::MAX << width) << (address % SPAN));
                clash = clash.or(earlier.find(|&(other, _)| access.writes || self.sites[other].0.writes));
            }
            let Some((other, address)) = clash else { continue };
            if let Some(&known) = self.reported.get(&(site.min(other), site.max(other))) {
                self.evidence[known].count += 1;
            } else if let Some(element) = scene.element(lane, address, width) {
                self.reported.insert((site.min(other), site.max(other)), self.evidence.len());
                let (earlier_access, earlier_place) = self.sites[other].clone();
                let fault = Fault::Dependence { access, element, earlier_access, earlier_place };
                let (place, item) = (scene.stack(lane), scene.work_item(lane));
                self.evidence.push(Evidence { fault, place, item, count: 1, count_is_lower_bound: false });
            }
        }
    }
}

impl Observer for Dependences {
    fn interests(&self) -> Interests {
        Interests { blocks: true, accesses: true, ..Interests::default() }
    }

    fn begin(&mut self, _: &Program, _: &Launch) {
        *self = Self { evidence: std::mem::take(&mut self.evidence), ..Self::default() };
    }

    fn notice(&mut self, event: Event, scene: &Scene) {
        match event {
            Event::Block { function, block, .. } => self.pass_block(function, block, scene),
            Event::Instruction { function, inst } => self.access(function, inst, scene),
            Event::BatchEnd => self.histories.retain(|(first, _), _| *first != scene.work_item(0).global),
            _ => {}
        }
    }

    fn end(&mut self, _: &Program, _: &Launch) {}
}
