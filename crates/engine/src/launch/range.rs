//! The work-items of a launch.

use crate::{Error, Limits};
use kernlens_ir::Kernel;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NdRange {
    pub dimensions: u32,
    pub global: [u64; 3],
    pub local: [u64; 3],
    pub offset: [u64; 3],
}

impl NdRange {
    pub fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis]))
    }

    /// Picks a work-group size that divides the global size, for a launch that leaves the choice to the device.
    pub fn choose_local(&mut self, limits: &Limits) {
        let mut room = limits.group_size.min(256);
        for axis in 0..3 {
            self.local[axis] =
                (1..=room).rev().find(|&size| self.global[axis].max(1).is_multiple_of(size)).unwrap_or(1);
            room /= self.local[axis];
        }
    }

    /// Whether the kernel may be launched over this range.
    pub fn check(&self, kernel: &Kernel, limits: &Limits) -> Result<(), Error> {
        let show = |[x, y, z]: [u64; 3]| format!("{x}x{y}x{z}");
        let volume = |sizes: [u64; 3]| sizes.into_iter().fold(1u64, u64::saturating_mul);
        let (global, local) = (show(self.global), show(self.local));
        let ends_fit = (0..3).all(|axis| self.offset[axis].checked_add(self.global[axis]).is_some());
        Err(Error::Invalid(if self.local.contains(&0) {
            format!("the work-group size {local} has a zero in it")
        } else if volume(self.local) > limits.group_size.min(Limits::MAX_GROUP_SIZE) {
            format!(
                "the work-group size {local} is over the limit of {} work-items",
                limits.group_size.min(Limits::MAX_GROUP_SIZE)
            )
        } else if volume(self.global) > Limits::MAX_WORK_ITEMS || !ends_fit {
            format!("the global size {global} is over the limit of 2^{} work-items", Limits::MAX_WORK_ITEMS.ilog2())
        } else if let Some(required) = kernel.required_group.filter(|&required| required != self.local) {
            format!("kernel `{}` has reqd_work_group_size {}, not {local}", kernel.name, show(required))
        } else if kernel.uniform_groups && (0..3).any(|axis| !self.global[axis].is_multiple_of(self.local[axis])) {
            format!("Work group size must divide NDRange exactly. {local} does not divide {global}")
        } else {
            return Ok(());
        }))
    }
}
