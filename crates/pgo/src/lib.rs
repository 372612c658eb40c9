//! The counts that `-Mpfi` records and `-Mpfo` compiles with.
//!
//! They belong to a file's text, not to its path: a program that a host builds from a string has no path, and counts
//! for an edited file would land on the wrong lines.

use kernlens_system::{read, write_whole};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io;
use std::path::Path;

pub const DEFAULT_FILE: &str = "pgfi.out";

/// Keys may be added without raising it.
const SCHEMA: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Profile {
    schema: u32,
    pub files: Vec<Counts>,
}

/// For one source file or header. The lists are in the order of the source.
#[derive(Debug, Serialize, Deserialize)]
pub struct Counts {
    /// Only for messages.
    pub path: String,
    hash: String,
    pub branches: Vec<Branch>,
    pub loops: Vec<Loop>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Branch {
    pub line: u32,
    pub column: u32,
    /// Work-items for each way on: true and false, or each case of a `switch` and then its default.
    pub taken: Vec<u64>,
}

/// It starts at its `for` or `while`; a `do` loop starts at its first statement.
#[derive(Debug, Serialize, Deserialize)]
pub struct Loop {
    pub line: u32,
    pub column: u32,
    pub last_line: u32,
    /// Both are summed over all work-items.
    pub entries: u64,
    pub trips: u64,
}

/// Line ends, trailing blanks and a byte-order mark move no statement, so they do not count.
fn hash(text: &[u8]) -> String {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let end = text.iter().rposition(|byte| *byte != 0 && !byte.is_ascii_whitespace()).map_or(0, |last| last + 1);
    let mut hasher = blake3::Hasher::new();
    text[..end].split(|&byte| byte == b'\n').for_each(|line| _ = hasher.update(line.trim_ascii_end()).update(b"\n"));
    hasher.finalize().to_hex()[..32].to_owned()
}

impl Default for Profile {
    fn default() -> Self {
        Self { schema: SCHEMA, files: Vec::new() }
    }
}

impl Profile {
    pub fn read(path: &Path) -> Result<Self, String> {
        Self::load(path).map_err(|error| format!("cannot read the profile `{}`: {error}", path.display()))
    }

    fn load(path: &Path) -> io::Result<Self> {
        let profile: Self = serde_json::from_str(&read::text(path, read::MAX_REPORT_SIZE)?)
            .map_err(|error| io::Error::other(format!("kernlens's -Mpfi did not write it: {error}")))?;
        if profile.schema > SCHEMA {
            return Err(io::Error::other(format!("it has schema {}, which needs a newer kernlens", profile.schema)));
        }
        Ok(profile)
    }

    /// `None` if a file with this text has not run.
    pub fn of(&self, text: &[u8]) -> Option<&Counts> {
        let hash = hash(text);
        self.files.iter().find(|counts| counts.hash == hash)
    }

    pub fn add(&mut self, new: Counts) {
        match self.files.iter_mut().find(|counts| counts.hash == new.hash) {
            Some(counts) => {
                new.branches.into_iter().for_each(|branch| counts.add_branch(branch));
                new.loops.into_iter().for_each(|found| counts.add_loop(found));
            }
            None => self.files.push(new),
        }
    }

    /// Adds these counts to those in a file, which other processes may be adding to as well.
    pub fn add_to(self, path: &Path) -> Result<(), String> {
        let real = path.canonicalize().or_else(|_| std::path::absolute(path));
        real.and_then(|real| self.update(&real))
            .map_err(|error| format!("cannot add to the profile `{}`: {error}", path.display()))
    }

    fn update(self, path: &Path) -> io::Result<()> {
        // The file is replaced whole, so the lock is on its folder.
        let folder = path.parent().unwrap_or(path);
        let lock = File::open(folder)?;
        lock.lock()?;
        let mut all = match fs::metadata(path) {
            Ok(found) if !found.is_file() => return Err(io::Error::other("it is not a plain file")),
            Ok(found) if found.len() > 0 => Self::load(path)?,
            _ => Self::default(),
        };
        self.files.into_iter().for_each(|counts| all.add(counts));
        write_whole(path, serde_json::to_string_pretty(&all)? + "\n")
    }
}

impl Counts {
    pub fn new(path: &str, text: &[u8]) -> Self {
        Self { path: path.to_owned(), hash: hash(text), branches: Vec::new(), loops: Vec::new() }
    }

    pub fn add_branch(&mut self, new: Branch) {
        let key = |branch: &Branch| (branch.line, branch.column, branch.taken.len());
        match self.branches.binary_search_by_key(&key(&new), key) {
            Ok(at) => {
                let sums = self.branches[at].taken.iter_mut().zip(new.taken);
                sums.for_each(|(sum, more)| *sum = sum.saturating_add(more));
            }
            Err(at) => self.branches.insert(at, new),
        }
    }

    pub fn add_loop(&mut self, new: Loop) {
        match self.loops.binary_search_by_key(&(new.line, new.column), |found| (found.line, found.column)) {
            Ok(at) => {
                let Loop { entries, trips, .. } = &mut self.loops[at];
                (*entries, *trips) = (entries.saturating_add(new.entries), trips.saturating_add(new.trips));
            }
            Err(at) => self.loops.insert(at, new),
        }
    }

    /// Of the loop that starts on this line, or else of the innermost around it.
    pub fn mean_trips(&self, line: u32) -> Option<f64> {
        let starting = self.loops.iter().find(|found| found.line == line);
        let around = || self.loops.iter().rfind(|found| (found.line..=found.last_line).contains(&line));
        starting.or_else(around).map(Loop::mean_trips)
    }
}

impl Loop {
    pub fn mean_trips(&self) -> f64 {
        self.trips as f64 / self.entries.max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_run() -> Profile {
        let mut counts = Counts::new("k.cl", b"one\ntwo\n");
        counts.add_loop(Loop { line: 4, column: 5, last_line: 5, entries: 6, trips: 3 });
        counts.add_loop(Loop { line: 2, column: 3, last_line: 7, entries: 2, trips: 6 });
        counts.add_branch(Branch { line: 2, column: 3, taken: vec![6, 2] });
        Profile { files: vec![counts], ..Profile::default() }
    }

    #[test]
    fn counts_follow_the_text_however_it_is_saved() {
        let profile = one_run();
        let counts = profile.of("\u{feff}one \r\ntwo".as_bytes()).unwrap();
        assert_eq!([1, 2, 5, 6].map(|line| counts.mean_trips(line)), [None, Some(3.0), Some(0.5), Some(3.0)]);
        assert!(profile.of(b"\none\ntwo\n").is_none());
    }

    #[test]
    fn runs_at_the_same_time_all_count() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(DEFAULT_FILE);
        std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| one_run().add_to(&path).unwrap())));
        assert_eq!(Profile::read(&path).unwrap().files[0].branches[0].taken, [48, 16]);
    }
}
