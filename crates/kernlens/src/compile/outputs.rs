//! Files that appear whole, and only if the whole build succeeds.

use crate::console;
use crate::status::Failure;
use kernlens_system::{Staged, write_whole};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub const STDOUT: &str = "-";

/// Each file is written beside its place first, so that one that cannot be written keeps all the others back.
pub fn write_all(outputs: &[(PathBuf, Vec<u8>)], inputs: &[PathBuf]) -> Result<(), Failure> {
    let refuse =
        |path: &Path, error: io::Error| Failure::bad_input(format!("cannot write `{}`: {error}", path.display()));
    let mut staged = Vec::<Option<(_, PathBuf)>>::new();
    for (path, contents) in outputs {
        let real = path.canonicalize().unwrap_or(path.clone());
        if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == real)) {
            return Err(refuse(path, io::Error::other("it is an input")));
        }
        let is_stream = path == Path::new(STDOUT) || Staged::is_direct(path);
        if !is_stream && staged.iter().flatten().any(|(_, earlier)| *earlier == real) {
            return Err(refuse(path, io::Error::other("two outputs have this name")));
        }
        staged.push(if is_stream {
            None
        } else {
            Some((stage(&real, contents).map_err(|it| refuse(path, it))?, real))
        });
    }
    for ((path, contents), staged) in outputs.iter().zip(staged) {
        match staged {
            Some((file, _)) => file.finish(),
            None if path == Path::new(STDOUT) => console::print(|out| out.write_all(contents)),
            None => write_whole(path, contents),
        }
        .map_err(|error| refuse(path, error))?;
    }
    Ok(())
}

fn stage(path: &Path, contents: &[u8]) -> io::Result<Staged> {
    let mut file = Staged::new(path)?;
    file.write_all(contents).and_then(|()| file.flush()).map(|()| file)
}
