//! Why a module cannot be read, and where.

use super::binary::Instruction;
use crate::BuildError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    /// Whether the module is valid, and uses the feature that `text` names.
    pub is_lack: bool,
    pub text: String,
    /// The offset in words, and the instruction that starts there.
    place: Option<(usize, Option<spirv::Op>)>,
}

pub fn invalid(reason: impl Into<String>) -> Error {
    Error { is_lack: false, text: reason.into(), place: None }
}

pub fn lack(feature: impl Into<String>) -> Error {
    Error { is_lack: true, text: feature.into(), place: None }
}

pub fn require(holds: bool, reason: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(invalid(reason)) }
}

impl Error {
    /// The innermost place is kept.
    pub fn at(self, inst: Instruction) -> Self {
        Self { place: self.place.or(Some((inst.offset, Some(inst.op)))), ..self }
    }

    pub fn at_word(self, offset: usize) -> Self {
        Self { place: self.place.or(Some((offset, None))), ..self }
    }
}

impl From<Error> for BuildError {
    fn from(Error { is_lack, text, place }: Error) -> Self {
        let place = match place {
            Some((offset, Some(op))) => format!(" at word {offset} (Op{op:?})"),
            Some((offset, None)) => format!(" at word {offset}"),
            None => String::new(),
        };
        match is_lack {
            true => Self::Unsupported(format!("{text}, which the SPIR-V module has{place}")),
            false => Self::Invalid(format!("the SPIR-V module cannot be used{place}: {text}")),
        }
    }
}
