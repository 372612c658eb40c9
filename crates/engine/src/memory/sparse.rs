//! A table that threads fill at need, so that a launch pays only for the pages that it touches.

use std::sync::OnceLock;

const FAN_OUT: u64 = 128;

type Branch<T> = Box<[OnceLock<T>]>;

pub struct Sparse<T>(Branch<Branch<T>>);

fn branch<T>(length: u64) -> Branch<T> {
    (0..length).map(|_| OnceLock::new()).collect()
}

impl<T> Sparse<T> {
    pub fn new(length: u64) -> Self {
        Self(branch(length.div_ceil(FAN_OUT)))
    }

    /// Other threads that want the entry wait until it is made.
    #[inline(always)]
    pub fn get_or_make(&self, index: u64, make: impl FnOnce() -> T) -> &T {
        self.0[(index / FAN_OUT) as usize].get_or_init(|| branch(FAN_OUT))[(index % FAN_OUT) as usize].get_or_init(make)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        let branches = self.0.iter().zip(0..).filter_map(|(branch, high)| Some((high * FAN_OUT, branch.get()?)));
        branches.flat_map(|(first, branch)| {
            branch.iter().zip(first..).filter_map(|(entry, index)| Some((index, entry.get()?)))
        })
    }
}
