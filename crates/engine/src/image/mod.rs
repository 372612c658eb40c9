//! Images: how their texels lie in a buffer, and what they mean.

mod format;
mod sampler;

use crate::BufferView;
pub use format::{ChannelOrder, ChannelType, Format};
use kernlens_ir::ImageShape;
pub(crate) use sampler::Taps;
pub use sampler::{Addressing, Sampler};

#[derive(Clone)]
pub struct Image {
    pub view: BufferView,
    pub shape: ImageShape,
    pub format: Format,
    /// One for each coordinate, so an array's layers come after its dimensions. The rest are 1.
    pub extents: [u64; 3],
    /// The bytes from one texel to the next along the second and the third coordinate.
    pub pitches: [u64; 2],
}

impl Image {
    /// The most texels along any coordinate of an image that is not a buffer.
    pub const MAX_EXTENT: u64 = 1 << 16;

    /// The pitches and the size in bytes, with no gaps between rows.
    pub fn packed_layout(format: Format, extents: [u64; 3]) -> ([u64; 2], u64) {
        let row = format.texel_size().saturating_mul(extents[0]);
        let slice = row.saturating_mul(extents[1]);
        ([row, slice], slice.saturating_mul(extents[2]))
    }

    pub fn coordinates(&self) -> usize {
        self.shape.dimensions() + usize::from(self.shape.is_array())
    }

    pub fn strides(&self) -> [u64; 3] {
        [self.format.texel_size(), self.pitches[0], self.pitches[1]]
    }

    /// The coordinates of the texel at a byte offset, such as `(3,4)`.
    pub(crate) fn path(&self, mut offset: u64) -> String {
        let mut at = vec![String::new(); self.coordinates()];
        for (coordinate, stride) in at.iter_mut().zip(self.strides()).rev() {
            (*coordinate, offset) = ((offset / stride.max(1)).to_string(), offset % stride.max(1));
        }
        format!("({})", at.join(","))
    }
}
