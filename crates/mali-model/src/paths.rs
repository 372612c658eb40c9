//! The cheapest and the dearest way through a program, and through one round of each loop.

use crate::counts::Counts;
use crate::machine::Program;

#[derive(Clone, Copy, PartialEq)]
pub enum Extreme {
    Shortest,
    Longest,
}

/// The cost of a way, and whether it leaves out rounds of a loop because their number is unknown.
#[derive(Clone, Copy, Default)]
pub struct Way {
    pub counts: Counts,
    pub is_open: bool,
}

pub struct Paths {
    pub whole: Way,
    /// One for each loop.
    pub rounds: Vec<Way>,
}

/// `repeats` says how often each loop goes back to its header, and `weight` ranks costs.
pub fn find(program: &Program, extreme: Extreme, repeats: &[Option<f64>], weight: impl Fn(&Counts) -> f64) -> Paths {
    let mut own: Vec<_> = program.blocks.iter().map(|block| Way { counts: block.counts(), is_open: false }).collect();
    let better = |a: Way, b: Way| {
        let counts =
            if (weight(&a.counts) <= weight(&b.counts)) == (extreme == Extreme::Shortest) { a } else { b }.counts;
        Way { counts, is_open: a.is_open || b.is_open }
    };
    // The best way from `first` to each block up to `last`, and on to where `is_end` holds.
    let walk = |own: &[Way], first: usize, last: usize, is_end: &dyn Fn(usize) -> bool| {
        let mut reaching = vec![None; last + 1 - first];
        reaching[0] = Some(Way::default());
        let mut best = None;
        for index in first..=last {
            let Some(Way { counts, is_open }) = reaching[index - first] else { continue };
            let way = Way { counts: counts + own[index].counts, is_open: is_open || own[index].is_open };
            let merge = |other: Option<Way>| Some(other.map_or(way, |other| better(other, way)));
            for edge in program.blocks[index].edges.iter().filter(|edge| (index + 1..=last).contains(&edge.target)) {
                reaching[edge.target - first] = merge(reaching[edge.target - first]);
            }
            if is_end(index) {
                best = merge(best);
            }
        }
        best
    };
    let mut rounds = vec![Way::default(); program.loops.len()];
    // Inner loops go first, and each leaves the cost of all its full rounds on its header.
    for (number, found) in program.loops.iter().enumerate().rev() {
        let goes_back = |index: usize| program.blocks[index].edges.iter().any(|edge| edge.target == found.first);
        let round = walk(&own, found.first, found.last, &goes_back).unwrap_or_default();
        let header = &mut own[found.first];
        header.counts = header.counts + round.counts * repeats[number].unwrap_or(0.0);
        header.is_open = round.is_open || repeats[number].is_none();
        rounds[number] = round;
    }
    let last = program.blocks.len() - 1;
    let endless = || Way { is_open: true, ..walk(&own, 0, last, &|index| index == last).unwrap_or_default() };
    Paths {
        whole: walk(&own, 0, last, &|index| program.blocks[index].edges.is_empty()).unwrap_or_else(endless),
        rounds,
    }
}
