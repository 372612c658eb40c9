//! `-Mpfi`: counts which way each branch goes, and the trips of each loop.

use crate::loops::{self, Loop};
use kernlens_engine::{Event, Interests, Launch, Observer, Program, Scene};
use kernlens_ir::{Block, Function, Position, PrimaryMap, SecondaryMap, Terminator};
use kernlens_pgo::{Branch, Counts, Profile};
use std::collections::BTreeMap;

/// For each block, how many work-items took each of its edges.
type Taken = SecondaryMap<Block, Vec<u64>>;

#[derive(Default)]
pub struct Recorder {
    running: BTreeMap<usize, (Function, Taken)>,
    /// Of the launches that have ended.
    pub profile: Profile,
}

impl Observer for Recorder {
    fn interests(&self) -> Interests {
        Interests { blocks: true, ..Interests::default() }
    }

    fn begin(&mut self, _: &Program, _: &Launch) {
        self.running.clear();
    }

    fn notice(&mut self, event: Event, _: &Scene) {
        if let Event::Block { function, block, taken } = event {
            let (_, all) = self.running.entry(loops::key(function)).or_insert_with(|| (function.clone(), Taken::new()));
            all[block].resize(taken.len(), 0);
            all[block].iter_mut().zip(taken).for_each(|(sum, more)| *sum += more);
        }
    }

    fn end(&mut self, program: &Program, _: &Launch) {
        let files = &program.module.files;
        let mut counts: PrimaryMap<_, _> = files.values().map(|file| Counts::new(&file.path, &file.text)).collect();
        for (function, taken) in std::mem::take(&mut self.running).into_values() {
            for (block, taken) in taken.iter().filter(|(_, taken)| taken.len() > 1) {
                let position @ Position { file, line, column, .. } = function.blocks[block].position;
                if position.is_known() {
                    counts[file].add_branch(Branch { line, column, taken: taken.clone() });
                }
            }
            for found in loops::of(&function) {
                let (Position { file, line, column, .. }, last_line) = (found.start, found.last_line);
                if let (entries @ 1.., trips) = entries_and_trips(&function, &found, &taken) {
                    counts[file].add_loop(kernlens_pgo::Loop { line, column, last_line, entries, trips });
                }
            }
        }
        counts.into_iter().filter(|(id, _)| !files[*id].text.is_empty()).for_each(|(_, it)| self.profile.add(it));
    }
}

fn entries_and_trips(function: &Function, found: &Loop, taken: &Taken) -> (u64, u64) {
    let header = found.blocks[0];
    let edges = |block: Block| function.blocks[block].terminator.edges().iter().zip(&taken[block]);
    let returning = found.blocks.iter().flat_map(|&block| edges(block)).filter(|(edge, _)| edge.target == header);
    let (rounds, returns) = (taken[header].iter().sum::<u64>(), returning.map(|(_, count)| count).sum());
    // A test at the top runs once more than the body.
    let test = found.blocks.iter().find(|&&block| {
        let data = &function.blocks[block];
        data.position == found.start
            && matches!(&data.terminator, Terminator::Branch(_, [_, otherwise]) if !found.blocks.contains(&otherwise.target))
    });
    (rounds.saturating_sub(returns), test.map_or(rounds, |&block| taken[block].first().copied().unwrap_or(0)))
}
