//! What ties the IR to the text that the user wrote.

use crate::TypeId;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

id!(FileId, "file");
id!(
    /// The function itself, or one of the calls that were inlined into it.
    Frame,
    "frame"
);

impl Frame {
    /// The frame of the code that was written in the function itself.
    pub const OWN: Self = Self(0);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: String,
    /// Empty when the text is not at hand, as with a binary input.
    #[serde(with = "serde_bytes")]
    pub text: Vec<u8>,
}

/// Lines and columns count from 1, columns in bytes. Zero means unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
    pub frame: Frame,
}

impl Position {
    pub const UNKNOWN: Self = Self { file: FileId(0), line: 0, column: 0, frame: Frame::OWN };

    pub fn is_known(self) -> bool {
        self.line != 0
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameData {
    /// The function's name in the source.
    pub function: Arc<str>,
    /// The inlined call. It lies in an earlier frame.
    pub call: Option<Position>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// Empty for a temporary.
    pub name: Arc<str>,
    pub ty: Option<TypeId>,
    pub position: Position,
}

impl Variable {
    pub fn temporary(ty: Option<TypeId>) -> Self {
        Self { name: Arc::default(), ty, position: Position::UNKNOWN }
    }
}
