//! Finds which objects each access may touch, so that those which cannot race need no tracking.

use super::graph::{Action, Graph, Node, Preset, Reg};
use super::{ObjectId, Provider, tag};
use cranelift_entity::SecondaryMap;
use kernlens_lanes::{IntOp, Operation, Width};
use smallvec::SmallVec;

/// A tag that may name more objects than this is taken to name any.
const MOST_OBJECTS: usize = 16;

/// What a kernel may do to an object.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub read: bool,
    pub stored: bool,
    pub atomic: bool,
    /// Whether an atomic may have a scope below the device, so that it can race with another.
    pub narrow: bool,
    /// Whether a loop may wait for it to change.
    pub polled: bool,
    /// A power of two that divides the offset and size of every aligned access.
    pub grain: u64,
}

impl Default for Usage {
    fn default() -> Self {
        Self { read: false, stored: false, atomic: false, narrow: false, polled: false, grain: 16 }
    }
}

impl Usage {
    pub fn join(self, other: Self) -> Self {
        Self {
            read: self.read | other.read,
            stored: self.stored | other.stored,
            atomic: self.atomic | other.atomic,
            narrow: self.narrow | other.narrow,
            polled: self.polled | other.polled,
            grain: self.grain.min(other.grain),
        }
    }

    pub fn is_written(self) -> bool {
        self.stored || self.atomic
    }

    pub fn can_race(self) -> bool {
        self.stored || self.narrow || (self.atomic && self.read)
    }
}

/// The objects that a tag may name.
#[derive(Clone, Default, PartialEq)]
pub struct Targets {
    pub any: bool,
    pub objects: SmallVec<[ObjectId; 4]>,
}

impl Targets {
    /// Returns whether that was news.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let before = (self.any, self.objects.len());
        for &object in &other.objects {
            if !self.any && !self.objects.contains(&object) {
                self.objects.push(object);
            }
        }
        self.any |= other.any || self.objects.len() > MOST_OBJECTS;
        before != (self.any, self.objects.len())
    }

    pub fn meets(&self, other: &Self) -> bool {
        let is_some = |targets: &Self| targets.any || !targets.objects.is_empty();
        (self.any && is_some(other))
            || (other.any && is_some(self))
            || self.objects.iter().any(|object| other.objects.contains(object))
    }
}

pub struct Reach(SecondaryMap<Reg, Targets>);

/// Each tag that a node accesses memory through, and how.
pub fn accesses(graph: &Graph, node: &Node) -> SmallVec<[(Reg, Usage); 2]> {
    let grain = |multiples: u64| Usage { grain: 1 << (multiples | 16).trailing_zeros(), ..Usage::default() };
    let read = |index: usize, multiples| (node.inputs[index], Usage { read: true, ..grain(multiples) });
    let store = |index: usize, multiples| (node.inputs[index], Usage { stored: true, ..grain(multiples) });
    let bytes = || graph.constant(node.inputs[node.inputs.len() - 1]).unwrap_or(1);
    let mut found = SmallVec::new();
    match node.action {
        Action::Load(transfer) | Action::Store(transfer) => {
            let multiples = transfer.runs().fold(transfer.align.into(), |all: u64, run| all | run.start | run.end);
            found.push(if matches!(node.action, Action::Load(_)) { read(0, multiples) } else { store(0, multiples) });
        }
        Action::Copy { target_align, source_align } => {
            found.extend([store(0, bytes() | u64::from(target_align)), read(2, bytes() | u64::from(source_align))]);
        }
        Action::Fill { align } => found.push(store(0, bytes() | u64::from(align))),
        Action::AsyncCopy { element } => found.extend([store(0, element.into()), read(2, element.into())]),
        Action::ReadImage(_) => found.push(read(0, 0)),
        Action::WriteImage(_) => found.push(store(0, 0)),
        Action::Atomic { scalar, .. } => found.push((
            node.inputs[0],
            Usage {
                atomic: true,
                narrow: super::ordering::is_narrow(graph, node.inputs[3]),
                ..grain(scalar.bytes().into())
            },
        )),
        _ => {}
    }
    found
}

impl Reach {
    pub fn find(graph: &Graph) -> Self {
        let mut targets = SecondaryMap::<Reg, Targets>::new();
        let mut receivers = SecondaryMap::<Reg, Vec<Reg>>::new();
        let only = |object: ObjectId| Targets { any: false, objects: SmallVec::from_slice(&[object]) };
        // Any small constant may be a tag; only the ones that reach an access count.
        for (value, data) in &graph.values {
            if let (Some(Preset::Constant(bits)), Width::Narrow) = (data.preset, data.width)
                && (tag::FIRST_OBJECT.into()..graph.objects.len() as u64).contains(&bits)
            {
                targets[value] = only(bits as ObjectId);
            }
        }
        graph.passings().for_each(|(to, from)| receivers[from].push(to));
        for node in graph.nodes() {
            match node.action {
                Action::Begin(object) => targets[node.outputs[0]] = only(object),
                Action::Resolve | Action::Recall { .. } => targets[node.outputs[0]].any = true,
                Action::CheckSubscript { .. } | Action::CheckMember { .. } => {
                    receivers[node.inputs[0]].push(node.outputs[0])
                }
                Action::Compute(Operation::Int(IntOp::Select, Width::Narrow)) => {
                    node.inputs[1..].iter().for_each(|&choice| receivers[choice].push(node.outputs[0]));
                }
                _ => {}
            }
        }
        let mut open: Vec<_> =
            targets.iter().filter(|(_, known)| **known != Targets::default()).map(|(value, _)| value).collect();
        while let Some(value) = open.pop() {
            let known = targets[value].clone();
            open.extend(receivers[value].iter().filter(|&&receiver| targets[receiver].absorb(&known)));
        }
        Self(targets)
    }

    pub fn of(&self, tag: Reg) -> &Targets {
        &self.0[tag]
    }

    pub fn note_usage(&self, graph: &mut Graph) {
        let found: Vec<_> =
            graph.nodes().flat_map(|node| accesses(graph, node)).map(|(tag, usage)| (self.of(tag), usage)).collect();
        note(graph, found);
    }
}

/// Adds each usage to the objects that it is listed with.
pub fn note<'a>(graph: &mut Graph, usages: impl IntoIterator<Item = (&'a Targets, Usage)>) {
    let mut anywhere = Usage::default();
    for (targets, usage) in usages {
        if targets.any {
            anywhere = anywhere.join(usage);
        }
        for &object in &targets.objects {
            let known = &mut graph.objects[object as usize].usage;
            *known = known.join(usage);
        }
    }
    graph.stray_usage = graph.stray_usage.join(anywhere);
    for object in graph.objects.iter_mut().filter(|object| object.provider != Provider::Promoted) {
        object.usage = object.usage.join(anywhere);
    }
}
