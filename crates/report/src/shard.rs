//! Splits a run's inputs among machines.

use serde::{Deserialize, Serialize};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// `K/N`, where K counts from 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shard {
    pub(crate) number: usize,
    pub(crate) count: usize,
}

/// What a shard's report holds beyond any other's.
#[derive(Clone, Serialize, Deserialize)]
pub struct ShardRecord {
    #[serde(flatten)]
    pub(crate) shard: Shard,
    /// Of the run's checks, and the names of all its inputs.
    pub(crate) digest: String,
    pub(crate) assigned: usize,
    pub(crate) finished: Vec<Progress>,
    /// Where each rule is written, and whether it has matched.
    pub(crate) suppressions: Vec<(String, bool)>,
}

/// How long each of the report's lists was when an input was done.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The input's place on the command line, from 0.
    pub input: usize,
    /// The worst exit status that errors had called for.
    pub status: u8,
    pub findings: usize,
    pub suppressed: usize,
    pub launches: usize,
    pub errors: usize,
    pub suppressions: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(number, count): (&str, &str)| Some((number.parse().ok()?, count.parse().ok()?));
        match text.split_once('/').and_then(parse) {
            Some((number @ 1.., count)) if number <= count => Ok(Self { number, count }),
            _ => Err("give K/N, with K from 1 to N"),
        }
    }
}

impl Shard {
    /// The places of this shard's inputs. They are dealt in the order of their names, so that machines agree however
    /// they list a folder, and neighbours of like cost are spread.
    pub fn deal(self, inputs: &[PathBuf], checks: &str) -> (Vec<usize>, ShardRecord) {
        let (mut places, mut digest) = (Vec::from_iter(0..inputs.len()), blake3::Hasher::new());
        places.sort_by_key(|&place| &inputs[place]);
        digest.update(checks.as_bytes()).update(&[0]);
        places.iter().for_each(|&place| _ = digest.update(inputs[place].as_os_str().as_bytes()).update(&[0]));
        let mut own: Vec<_> = places.into_iter().skip(self.number - 1).step_by(self.count).collect();
        own.sort_unstable();
        let (digest, assigned) = (digest.finalize().to_hex()[..16].to_owned(), own.len());
        (own, ShardRecord { shard: self, digest, assigned, finished: Vec::new(), suppressions: Vec::new() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_are_even_cover_each_input_once_and_ignore_the_order() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..100 {
            let inputs: Vec<PathBuf> = (0..random.usize(..40)).map(|name| format!("{name}.sim").into()).collect();
            let (count, mut shuffled, mut all) = (random.usize(1..9), inputs.clone(), Vec::new());
            random.shuffle(&mut shuffled);
            for number in 1..=count {
                let [own, same] = [&inputs, &shuffled].map(|list| {
                    let places = Shard { number, count }.deal(list, "").0;
                    places.into_iter().map(|place| list[place].clone()).collect::<std::collections::BTreeSet<_>>()
                });
                assert_eq!(own, same);
                assert!((inputs.len() / count..=inputs.len().div_ceil(count)).contains(&own.len()));
                all.extend(own);
            }
            all.sort();
            shuffled.sort();
            assert_eq!(all, shuffled);
        }
    }
}
