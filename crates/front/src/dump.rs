//! `--dump-spir`: a program's source and LLVM IR, as files for the user to read.

use crate::{BuildError, BuildOptions, Format, Source, Toolchain, clang};
use std::hash::{BuildHasher, RandomState};
use std::io::Write;

/// Writes `oclgrind_<HEX>.cl`, `.ll` and `.bc` to the system's temporary folder. A binary is not dumped.
pub fn dump_spir(source: &Source, options: &BuildOptions) -> Result<(), BuildError> {
    if !matches!(source.format(), Format::Text) {
        return Ok(());
    }
    let (toolchain, number) = (Toolchain::find()?, RandomState::new().hash_one(()));
    let compiled = |form| clang::compile(form, &toolchain, source, options, |output| Ok(output.bitcode));
    for (extension, bytes) in [("cl", source.bytes.clone()), ("ll", compiled("-S")?), ("bc", compiled("-c")?)] {
        let path = std::env::temp_dir().join(format!("oclgrind_{number:X}.{extension}"));
        let written = std::fs::File::create_new(&path).and_then(|mut file| file.write_all(&bytes));
        written.map_err(|error| BuildError::Options(format!("cannot write `{}`: {error}", path.display())))?;
    }
    Ok(())
}
