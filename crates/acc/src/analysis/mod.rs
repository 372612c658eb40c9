//! What code does to its variables, and whether the trips of a loop depend on each other.

mod counted;
mod dependence;
mod effects;
mod flow;
mod polynomial;
mod reduction;
mod sections;
mod subscripts;

pub use counted::Counted;
pub use dependence::Trips;
pub use effects::{Access, Effects, Summary};
pub use flow::{is_exposed, is_live_after};
pub use polynomial::Algebra;
pub use sections::{Inferred, infer};
