//! Reads input up to a limit, since a path may name a device or the wrong file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// In bytes, for what people write: suppressions and response files.
pub const MAX_LIST_SIZE: u64 = 64 << 20;
/// In bytes, for what kernlens wrote: reports, baselines and profiles.
pub const MAX_REPORT_SIZE: u64 = 1 << 30;

fn too_large(limit: u64) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than the limit of {} MiB", limit >> 20))
}

fn fill(mut bytes: Vec<u8>, stream: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    if stream.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit { Err(too_large(limit)) } else { Ok(bytes) }
}

pub fn stream(stream: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    fill(Vec::new(), stream, limit)
}

pub fn bytes(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > limit { Err(too_large(limit)) } else { fill(Vec::with_capacity(size as usize), file, limit) }
}

/// UTF-8, without its byte-order mark.
pub fn text(path: &Path, limit: u64) -> io::Result<String> {
    let mut text = String::from_utf8(bytes(path, limit)?)
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text"))?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}
