//! Program binaries. An executable is a plain `.klp` file. A compiled object or a library is one behind eight bytes:
//! `KLPART`, the format version, and `O` or `L`.

use crate::{Device, Result, refusal};
use kernlens_front::{BuildOptions, Format, Source, precompiled};
use kernlens_ir::Module;

const MAGIC: &[u8; 6] = b"KLPART";
const VERSION: u8 = 1;

/// The values are OpenCL's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryType {
    Object = 1,
    Library = 2,
    Executable = 4,
}

pub(crate) fn write(ty: BinaryType, module: &Module) -> Vec<u8> {
    let prefix = match ty {
        BinaryType::Object => [&MAGIC[..], &[VERSION, b'O']].concat(),
        BinaryType::Library => [&MAGIC[..], &[VERSION, b'L']].concat(),
        BinaryType::Executable => Vec::new(),
    };
    [prefix, precompiled::write(module)].concat()
}

/// Also takes SPIR-V and LLVM bitcode.
pub(crate) fn read(bytes: &[u8]) -> Result<(BinaryType, Module)> {
    let (ty, bytes) = match bytes.strip_prefix(MAGIC) {
        Some([VERSION, b'O', rest @ ..]) => (BinaryType::Object, rest),
        Some([VERSION, b'L', rest @ ..]) => (BinaryType::Library, rest),
        Some(_) => return Err(refusal!(InvalidBinary, "the binary is damaged, or needs a newer kernlens")),
        None => (BinaryType::Executable, bytes),
    };
    if Format::of(bytes) == Format::Text {
        return Err(refusal!(InvalidBinary, "the binary is none of a kernlens program, SPIR-V and LLVM bitcode"));
    }
    let build = Device::get().compiler.build(&Source::from_text("binary", bytes.into()), &BuildOptions::default());
    Ok((ty, build.map_err(|error| refusal!(InvalidBinary, "{error}"))?.module))
}
