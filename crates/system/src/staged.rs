//! A file that appears whole or not at all.

use crate::leftovers;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Names of open streams, which may lead to a plain file that must not be replaced.
const STREAMS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];

/// It is written beside its place, and moved there by [`Self::finish`]. A device or a pipe is written directly.
pub struct Staged {
    out: BufWriter<File>,
    /// From the temporary file to the real one.
    rename: Option<(PathBuf, PathBuf)>,
}

impl Staged {
    pub fn new(path: &Path) -> io::Result<Self> {
        if Self::is_direct(path) {
            return Ok(Self { out: BufWriter::new(File::options().append(true).open(path)?), rename: None });
        }
        let real = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = real.parent().filter(|_| !real.is_dir()).ok_or(io::ErrorKind::IsADirectory)?;
        folder.metadata()?;
        let made = leftovers::with(|list| {
            let made = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
            // Its own message would name the temporary file.
            let kept = made.map_err(|error| io::Error::from(error.kind()))?.keep()?;
            list.paths.push(kept.1.clone());
            io::Result::Ok(kept)
        });
        let (file, rename) = match made {
            Ok((file, temporary)) => (file, Some((temporary, real))),
            // A file may be writable though its folder is not.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => (File::create(real)?, None),
            Err(error) => return Err(error),
        };
        if let Ok(old) = path.metadata() {
            let _ = file.set_permissions(old.permissions());
        }
        Ok(Self { out: BufWriter::new(file), rename })
    }

    pub fn is_direct(path: &Path) -> bool {
        STREAMS.iter().any(|stream| path.starts_with(stream))
            || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()?;
        self.rename.as_ref().map_or(Ok(()), |(temporary, real)| leftovers::with(|_| fs::rename(temporary, real)))
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Some((temporary, _)) = &self.rename {
            let _ = fs::remove_file(temporary);
            leftovers::forget(temporary);
        }
    }
}

pub fn write_whole(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let mut file = Staged::new(path)?;
    file.write_all(contents.as_ref())?;
    file.finish()
}
