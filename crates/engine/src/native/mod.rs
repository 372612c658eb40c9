//! Machine code, made at run time for what is hot: [`loops`] that one lane or a few run, and the [`fusion`] of
//! arithmetic on many. It never makes a finding; where one is possible, the machine takes the steps itself.

mod fusion;
mod heat;
mod loops;
#[cfg(test)]
mod tests;
mod window;
#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(not(target_arch = "x86_64"))]
use elsewhere::{Vectors, assemble};
pub use fusion::{Fusions, Scratch};
pub use heat::Heat;
pub use loops::Loop;
pub use window::{Window, Windows};
#[cfg(target_arch = "x86_64")]
use x86::{Vectors, assemble};

/// No code is made for other processors.
#[cfg(not(target_arch = "x86_64"))]
mod elsewhere {
    use super::loops::{Code, Slots};
    use crate::plan::{Reg, Step};
    use kernlens_lanes::{Active, Block, Input};

    pub fn assemble(_: &[Step], _: usize, _: &rustc_hash::FxHashMap<Reg, usize>, _: &[(Slots, Slots)]) -> Option<Code> {
        None
    }

    #[derive(Clone)]
    pub enum Vectors {}

    impl Vectors {
        pub fn new(_: &[super::fusion::Piece], _: usize) -> Option<Self> {
            None
        }

        pub fn run<'a>(
            &self,
            _: impl Iterator<Item = Input<'a>>,
            _: &mut [Box<[Block]>],
            _: &Active,
            _: &mut Vec<u64>,
        ) -> bool {
            match *self {}
        }
    }
}
