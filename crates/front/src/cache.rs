//! The compile cache. It is disposable, so every failure here only means that the source is built again.

use crate::{Build, BuildOptions, Source, Toolchain, clang};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Each of the 16 folders is trimmed by itself, which keeps trimming quick.
const FOLDER_LIMIT: u64 = 32 << 20;
/// An entry's time is that of its last use, to this precision.
const TOUCH_INTERVAL: Duration = Duration::from_secs(3600);
/// Source that mentions one of these can build differently though no file that it read has changed.
const UNREPEATABLE: [&[u8]; 3] = [b"__has_include", b"__TIME", b"__DATE__"];

pub struct Cache {
    pub folder: PathBuf,
}

pub(crate) struct Key(String);

impl Key {
    pub fn new(worker: &Path, source: &Source, options: &BuildOptions) -> Self {
        let context = format!("{:?} {:?} {options:?}\n", identity(worker), source.path);
        Self(blake3::Hasher::new().update(context.as_bytes()).update(&source.bytes).finalize().to_hex().to_string())
    }
}

/// What must still hold for an entry to be used.
#[derive(Serialize, Deserialize)]
struct Conditions {
    toolchain: String,
    headers: Vec<(PathBuf, [u8; 32])>,
    /// Files that would be included in place of a header, if they existed.
    absent: Vec<PathBuf>,
}

impl Cache {
    /// `KERNLENS_CACHE_DIR`, or else `kernlens` in the user's cache folder.
    pub fn from_environment() -> Option<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let users = || variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        Some(Self { folder: variable("KERNLENS_CACHE_DIR").or_else(|| Some(users()?.join("kernlens")))? })
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join("programs").join(&key.0[..1]).join(&key.0)
    }

    /// Without a toolchain, an entry made by any is good.
    pub(crate) fn load(&self, key: &Key, toolchain: Option<&Toolchain>) -> Option<Build> {
        let path = self.path(key);
        let bytes = kernlens_system::read::bytes(&path, 2 * FOLDER_LIMIT).ok()?;
        let (checksum, payload) = bytes.split_first_chunk::<32>()?;
        let (conditions, build) = postcard::take_from_bytes::<Conditions>(payload).ok()?;
        let valid = blake3::hash(payload) == *checksum
            && toolchain.is_none_or(|toolchain| describe(toolchain) == conditions.toolchain)
            && conditions
                .headers
                .iter()
                .all(|(path, hash)| fs::read(path).is_ok_and(|text| blake3::hash(&text) == *hash))
            && !conditions.absent.iter().any(|path| path.exists());
        let (_, used) = identity(&path).filter(|_| valid)?;
        if used.elapsed().is_ok_and(|age| age > TOUCH_INTERVAL) {
            let _ = fs::File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        postcard::from_bytes(build).ok()
    }

    pub(crate) fn store(
        &self,
        key: &Key,
        toolchain: &Toolchain,
        source: &Source,
        headers: &[Source],
        options: &BuildOptions,
        build: &Build,
    ) -> Option<()> {
        let mentions = |text: &[u8], word: &[u8]| text.windows(word.len()).any(|window| window == word);
        let mut files = headers.iter().chain([source]);
        let repeatable = !files.any(|file| UNREPEATABLE.iter().any(|word| mentions(&file.bytes, word)));
        // clang read the file after we did, so it may have seen another text.
        if !repeatable || (source.is_file && fs::read(&source.path).ok()? != source.bytes) {
            return None;
        }
        let conditions = Conditions {
            toolchain: describe(toolchain),
            headers: headers.iter().map(|header| (header.path.clone(), blake3::hash(&header.bytes).into())).collect(),
            absent: possible_shadows(source, headers, options),
        };
        let payload = postcard::to_stdvec(&(conditions, build)).ok()?;
        let path = self.path(key);
        let folder = path.parent()?;
        fs::create_dir_all(folder).ok()?;
        trim(folder, FOLDER_LIMIT.checked_sub(payload.len() as u64)?);
        // Renaming a finished file into place is what makes parallel writers safe.
        kernlens_system::write_whole(&path, [blake3::hash(&payload).as_bytes(), &payload[..]].concat()).ok()
    }
}

fn identity(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

fn describe(toolchain: &Toolchain) -> String {
    format!("{:?} {:?}", identity(&toolchain.clang), identity(&toolchain.library))
}

/// Each header's name in each other folder that is searched.
fn possible_shadows(source: &Source, headers: &[Source], options: &BuildOptions) -> Vec<PathBuf> {
    let implied = clang::implied_folders(source);
    let beside_headers = headers.iter().filter_map(|header| header.path.parent());
    let searched = options.include_folders.iter().chain(&implied).map(PathBuf::as_path);
    let folders: BTreeSet<_> = searched.chain(beside_headers).collect();
    let names =
        headers.iter().flat_map(|header| folders.iter().filter_map(|folder| header.path.strip_prefix(folder).ok()));
    let names: BTreeSet<_> = names.collect();
    let candidates = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    candidates.filter(|path| !path.exists()).collect()
}

/// Removes the entries that were used longest ago until the rest take at most `limit` bytes.
fn trim(folder: &Path, limit: u64) {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut entries: Vec<_> = paths.filter_map(|path| Some((identity(&path)?, path))).collect();
    entries.sort_by_key(|&((_, used), _)| std::cmp::Reverse(used));
    let mut total = 0;
    for ((size, _), path) in entries {
        total += size;
        if total > limit {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn trimming_keeps_the_most_recently_used() {
        let folder = tempfile::tempdir().unwrap();
        for (name, age) in [("old", 30), ("new", 10), ("middle", 20)] {
            let mut file = fs::File::create(folder.path().join(name)).unwrap();
            file.write_all(&[0; 100]).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        trim(folder.path(), 250);
        assert_eq!(["old", "middle", "new"].map(|name| folder.path().join(name).exists()), [false, true, true]);
    }
}
