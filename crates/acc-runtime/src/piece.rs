//! Array sections as runs of bytes.

use crate::abi::{Dimension, Item, action};
use crate::{Result, host};

/// Contiguous host memory that a clause names.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Piece {
    pub action: i64,
    /// As the clause has it.
    pub name: &'static str,
    pub start: u64,
    pub size: u64,
    /// Where element 0 is, and the index of the element at `start`.
    pub base: u64,
    pub first: i64,
    /// Where the pointer `base` is kept, or 0.
    pub holder: u64,
}

impl Piece {
    pub fn of_call(name: &'static str, action: i64, start: u64, size: u64) -> Self {
        Self { action, name, start, size, base: start, ..Self::default() }
    }

    pub fn has(&self, action: i64) -> bool {
        self.action & action != 0
    }

    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.size)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    /// One piece for a block of a larger array, gaps included.
    Covering,
    Exact,
}

/// An array of pointers comes before its rows.
pub fn pieces(items: &[Item], fit: Fit) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    for item in items {
        let (name, action) = (item.name.text(), item.action);
        let negative = item.dimensions().iter().find(|dimension| dimension.length < 0);
        if let Some(dimension) = negative.filter(|_| action & action::IMPLICIT == 0) {
            return Err(format!("`{name}` has the length {}", dimension.length));
        }
        let whole = Piece { action, name, base: item.base, holder: item.holder, ..Piece::default() };
        split(whole, item.dimensions(), fit, &mut pieces);
    }
    merge_implicit(&mut pieces);
    Ok(pieces)
}

fn element(base: u64, dimension: &Dimension, index: i64) -> u64 {
    base.wrapping_add_signed(dimension.lower.wrapping_add(index).wrapping_mul(dimension.stride))
}

/// The address of each element.
fn elements(base: u64, dimensions: &[Dimension]) -> Vec<u64> {
    dimensions.iter().fold(vec![base], |bases, dimension| {
        let row = |&base: &u64| (0..dimension.length).map(move |index| element(base, dimension, index));
        bases.iter().flat_map(row).collect()
    })
}

fn split(whole: Piece, dimensions: &[Dimension], fit: Fit, pieces: &mut Vec<Piece>) {
    let count = 1 + dimensions.iter().skip(1).take_while(|dimension| dimension.follows_pointer == 0).count();
    let (block, rest) = dimensions.split_at(count);
    let cover = |base, block: &[Dimension]| {
        let start = block.iter().fold(base, |at, dimension| element(at, dimension, 0));
        let last = block.iter().fold(base, |at, dimension| element(at, dimension, dimension.length - 1));
        let is_empty = whole.base == 0 || block.iter().any(|dimension| dimension.length <= 0);
        let size = last.wrapping_sub(start).wrapping_add_signed(block[block.len() - 1].stride);
        Piece { start, size: if is_empty { 0 } else { size }, first: dimensions[0].lower, ..whole }
    };
    let gaps = block.windows(2).rposition(|pair| pair[1].length.wrapping_mul(pair[1].stride) != pair[0].stride);
    match gaps.filter(|_| fit == Fit::Exact) {
        Some(last) => {
            pieces.extend(elements(whole.base, &block[..=last]).iter().map(|&at| cover(at, &block[last + 1..])))
        }
        None => pieces.push(cover(whole.base, block)),
    }
    if !rest.is_empty() && whole.base != 0 {
        for holder in elements(whole.base, block) {
            split(Piece { base: host::word(holder), holder, ..whole }, rest, fit, pieces);
        }
    }
}

/// Pointers into one array must get one copy of it.
fn merge_implicit(pieces: &mut [Piece]) {
    let is_open = |piece: &Piece| piece.action & !(action::IN | action::OUT) == action::IMPLICIT && piece.size > 0;
    let open: Vec<_> = (0..pieces.len()).filter(|&index| is_open(&pieces[index])).collect();
    let pairs = || open.iter().flat_map(|&a| open.iter().map(move |&b| (a, b))).filter(|(a, b)| a < b);
    let differ = |a: &Piece, b: &Piece| {
        a.start < b.end() && b.start < a.end() && (a.start, a.size, a.action) != (b.start, b.size, b.action)
    };
    while let Some((a, b)) = pairs().find(|&(a, b)| differ(&pieces[a], &pieces[b])) {
        let (start, end) = (pieces[a].start.min(pieces[b].start), pieces[a].end().max(pieces[b].end()));
        let action = pieces[a].action | pieces[b].action | action::IN;
        [a, b].into_iter().for_each(|it| pieces[it] = Piece { start, size: end - start, action, ..pieces[it] });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_pieces_hold_the_elements_of_a_block_and_no_others() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let (mut dimensions, mut stride) = (Vec::new(), 1);
            for _ in 0..random.usize(1..4) {
                let extent = random.i64(1..4);
                let lower = random.i64(0..extent);
                let length = random.i64(1..=extent - lower);
                dimensions.insert(0, Dimension { lower, length, stride, follows_pointer: 0 });
                stride *= extent;
            }
            let (mut exact, mut covering, whole) = (Vec::new(), Vec::new(), Piece::of_call("a", 0, 64, 0));
            split(whole, &dimensions, Fit::Exact, &mut exact);
            split(whole, &dimensions, Fit::Covering, &mut covering);
            let bytes: Vec<_> = exact.iter().flat_map(|piece| piece.start..piece.end()).collect();
            assert_eq!(bytes, elements(64, &dimensions));
            assert_eq!((covering[0].start, covering[0].end() - 1), (bytes[0], bytes[bytes.len() - 1]));
        }
    }
}
