//! The calls of OpenCL 3.0, with the rules of the specification for their arguments.

mod buffers;
mod commands;
mod contexts;
mod device_info;
mod events;
mod image_transfers;
mod images;
mod kernel_arguments;
mod kernels;
mod memory;
mod openacc;
mod platform;
mod programs;
mod queues;
mod samplers;
mod svm;

pub use {
    buffers::*, contexts::*, device_info::*, events::*, image_transfers::*, images::*, kernel_arguments::*, kernels::*,
    memory::*, openacc::*, platform::*, programs::*, queues::*, samplers::*, svm::*,
};

/// What every module here needs.
mod prelude {
    pub use super::commands::Enqueue;
    pub use super::platform::{OurDevice, device_handle};
    pub(crate) use super::reference_counting;
    pub use crate::call::Pointer;
    pub use crate::callbacks::{Callback, OnObject, UserData};
    pub(crate) use crate::handles::{self, Handle};
    pub(crate) use crate::info::{self, Info};
    pub use crate::pointers::Ptr;
    pub use kernlens_device::{Code, Context, Device, DeviceProfile, Queue, Result, refusal, require};
    pub use kernlens_macros::entry;
    pub use opencl_sys::*;
    pub use std::sync::Arc;
}

macro_rules! reference_counting {
    ($ty:ty, $name:ident, $retain:ident, $release:ident) => {
        #[entry]
        fn $retain($name: Handle) -> Result {
            handles::retain::<$ty>($name, stringify!($name))
        }

        #[entry]
        fn $release($name: Handle) -> Result {
            handles::release::<$ty>($name, stringify!($name))
        }
    };
}
pub(crate) use reference_counting;

/// The pairs of a list of properties. Each name must be among `known`, and given once.
fn property_pairs(list: &[u64], known: &[u64], code: prelude::Code) -> prelude::Result<Vec<[u64; 2]>> {
    let pairs = list.as_chunks::<2>().0;
    for (index, &[name, _]) in pairs.iter().enumerate() {
        let fault = match known.contains(&name) {
            true if pairs[..index].iter().any(|&[earlier, _]| earlier == name) => "twice",
            true => continue,
            false => "which this call does not take",
        };
        return Err(kernlens_device::Error::new(code, format!("`properties` holds {name:#x}, {fault}")));
    }
    Ok(pairs.to_vec())
}
