//! The `.klp` format: a lowered program, which runs where no LLVM is installed.
//!
//! A file is the magic, the format version (32 bits), the length of the rest after the checksum (64 bits), its BLAKE3
//! hash, and the [`Module`] in CBOR. Numbers are little-endian. Fields and variants are stored by name, so a stored
//! file keeps opening as long as none is renamed and each new field has a `#[serde(default)]`.

use crate::BuildError;
use kernlens_ir::Module;

pub const MAGIC: &[u8; 8] = b"\x89KLP\r\n\x1a\n";
/// Raise it when an older release would misread a new file, and keep reading every earlier one.
const VERSION: u32 = 1;

pub fn write(module: &Module) -> Vec<u8> {
    let mut payload = Vec::new();
    ciborium::into_writer(module, &mut payload).expect("a module is plain data, and memory takes every write");
    frame(VERSION, &payload)
}

/// Puts the header before a module that is in CBOR.
pub fn frame(version: u32, payload: &[u8]) -> Vec<u8> {
    let (length, checksum) = (payload.len() as u64, blake3::hash(payload));
    [&MAGIC[..], &version.to_le_bytes(), &length.to_le_bytes(), checksum.as_bytes(), payload].concat()
}

/// The module is verified.
pub fn read(bytes: &[u8]) -> Result<Module, BuildError> {
    let refuse = |reason: &str| BuildError::Invalid(format!("the precompiled program {reason}"));
    if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
        return Err(refuse("does not start as a .klp file does"));
    }
    let truncated = || refuse("is truncated");
    let (version, rest) = bytes.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk).ok_or_else(truncated)?;
    match u32::from_le_bytes(*version) {
        0 => return Err(refuse("is damaged: it has no format version")),
        1..=VERSION => {}
        newer => return Err(refuse(&format!("has format version {newer}, which needs a newer kernlens"))),
    }
    let (length, rest) = rest.split_first_chunk().ok_or_else(truncated)?;
    let (checksum, payload) = rest.split_first_chunk().ok_or_else(truncated)?;
    if blake3::hash(payload) != *checksum {
        let is_short = (payload.len() as u64) < u64::from_le_bytes(*length);
        return Err(if is_short { truncated() } else { refuse("is damaged: its checksum is wrong") });
    }
    let module = ciborium::from_reader(payload)
        .map_err(|error| refuse(&format!("holds something that needs a newer kernlens: {error}")))?;
    crate::check(&module, |reason| refuse(&format!("is invalid: {reason}")))?;
    Ok(module)
}

#[cfg(test)]
mod tests {
    use super::*;
    use kernlens_ir::{Block, Builder, Function, FunctionId, Kernel, Terminator, Type};

    fn module() -> Module {
        let mut b = Builder::new(Function::declare("k", "k", Type::VOID), &[]);
        b.terminate(Terminator::Return(None));
        let mut module = Module::default();
        module.kernels.push(Kernel::new("k", module.functions.push(b.function), Vec::new()));
        module
    }

    fn refusal(bytes: &[u8]) -> String {
        read(bytes).expect_err("it is refused").to_string()
    }

    #[test]
    fn a_module_comes_back_as_it_was() {
        assert_eq!(format!("{:?}", read(&write(&module())).unwrap()), format!("{:?}", module()));
    }

    #[test]
    fn every_truncation_and_every_flipped_bit_of_the_contents_is_refused() {
        let bytes = write(&module());
        for length in 0..bytes.len() {
            assert!(refusal(&bytes[..length]).contains("truncated"), "{length}");
        }
        for place in frame(VERSION, &[]).len()..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[place] ^= 1 << (place % 8);
            assert!(refusal(&damaged).contains("damaged"), "{place}");
        }
    }

    #[test]
    fn newer_and_inconsistent_files_are_told_apart() {
        assert!(refusal(&frame(VERSION + 1, &[])).contains("newer kernlens"));
        let mut module = module();
        module.kernels[0].function = FunctionId::from_u32(7);
        assert!(refusal(&write(&module)).contains("is invalid"));
    }

    #[test]
    fn the_id_that_stands_for_none_is_refused() {
        let mut module = module();
        module.kernels[0].function = FunctionId::from_bits(u32::MAX);
        assert!(refusal(&write(&module)).contains("an id is out of range"));
    }

    #[test]
    fn a_line_of_a_file_that_is_not_there_is_refused() {
        let mut module = module();
        module.functions[module.kernels[0].function].blocks[Block::ENTRY].position.line = 1;
        assert!(refusal(&write(&module)).contains("is invalid"));
    }
}
