//! Tells the kinds of input apart.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// OpenCL C or C++ for OpenCL.
    Text,
    Spirv,
    Bitcode,
    Precompiled,
}

impl Format {
    /// By the magic that the bytes start with.
    pub fn of(bytes: &[u8]) -> Self {
        match bytes {
            [3, 2, 0x23, 7, ..] | [7, 0x23, 2, 3, ..] => Self::Spirv,
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Self::Bitcode,
            _ if bytes.starts_with(&crate::precompiled::MAGIC[..4]) => Self::Precompiled,
            _ => Self::Text,
        }
    }

    /// The extension decides where there is no magic, so that a damaged binary is not shown as faulty source.
    pub(crate) fn of_file(path: &Path, bytes: &[u8]) -> Self {
        match (Self::of(bytes), path.extension().map(|extension| extension.to_ascii_lowercase())) {
            (Self::Text, Some(extension)) if extension == "spv" => Self::Spirv,
            (Self::Text, Some(extension)) if extension == "bc" => Self::Bitcode,
            (Self::Text, Some(extension)) if extension == "klp" => Self::Precompiled,
            (format, _) => format,
        }
    }
}
