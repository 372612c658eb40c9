//! Drops the `restrict` checks that cannot fail, which is nearly all: those where the pointers lead to different
//! objects, or where nothing is written.

use super::graph::{Action, Graph, Node};
use super::reach::Reach;
use super::{ObjectId, Provider};
use crate::Argument;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The arguments that share a buffer with another, which `restrict` may forbid. The last bit is for all later ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Aliased(u64);

impl Aliased {
    pub fn among(arguments: &[Argument]) -> Self {
        let buffers = || {
            arguments.iter().enumerate().filter_map(|(index, argument)| match argument {
                Argument::Buffer(view) => Some((index, &view.buffer)),
                _ => None,
            })
        };
        let shared = buffers()
            .filter(|&(index, buffer)| buffers().any(|(other, theirs)| other != index && Arc::ptr_eq(buffer, theirs)));
        Self(shared.fold(0, |bits, (index, _)| bits | Self::bit(index)))
    }

    fn bit(argument: usize) -> u64 {
        1 << argument.min(63)
    }

    fn has(self, argument: usize) -> bool {
        self.0 & Self::bit(argument) != 0
    }
}

/// For one object, the promises under which it is accessed through their pointer, otherwise, and written.
#[derive(Clone, Copy, Default)]
struct Claims([u128; 3]);

impl Claims {
    fn join(self, other: Self) -> Self {
        Self([0, 1, 2].map(|set| self.0[set] | other.0[set]))
    }

    fn contested(self) -> u128 {
        self.0[0] & self.0[1] & self.0[2]
    }
}

pub fn keep_contested(graph: &mut Graph, reach: &Reach, aliased: Aliased) {
    // Arguments that may be one buffer count as one object, under the id of none.
    let is_merged: Vec<_> = graph
        .objects
        .iter()
        .map(|object| matches!(object.provider, Provider::Parameter(index) if aliased.has(index)))
        .collect();
    let objects = |node: &Node| {
        reach.of(node.inputs[0]).objects.clone().into_iter().map(|id| if is_merged[id as usize] { 0 } else { id })
    };
    let (mut claims, mut stray, mut all) =
        (FxHashMap::<ObjectId, Claims>::default(), Claims::default(), Claims::default());
    for node in graph.nodes() {
        let Action::NoteAlias { ref sets, writes } = node.action else { continue };
        let own = Claims([sets[0], sets[1], if writes { sets[0] | sets[1] } else { 0 }]);
        all = all.join(own);
        if reach.of(node.inputs[0]).any {
            stray = stray.join(own);
        }
        objects(node).for_each(|id| _ = claims.entry(id).and_modify(|known| *known = known.join(own)).or_insert(own));
    }
    let mut checked = 0;
    for block in &mut graph.blocks {
        block.nodes.retain_mut(|node| {
            let Action::NoteAlias { .. } = node.action else { return true };
            let anywhere = if reach.of(node.inputs[0]).any { all.contested() } else { 0 };
            let contested = objects(node).fold(anywhere, |found, id| found | claims[&id].join(stray).contested());
            let Action::NoteAlias { sets, .. } = &mut node.action else { return true };
            **sets = sets.map(|set| set & contested);
            checked |= sets[0] | sets[1];
            sets[0] | sets[1] != 0
        });
    }
    for block in &mut graph.blocks {
        block.nodes.retain(|node| !matches!(node.action, Action::CheckAliases(promise) if checked >> promise & 1 == 0));
    }
}
