//! The rules for the size of a launch.

use crate::{Code, Device, Error, Kernel, Result, Trial, refusal};
use kernlens_engine::NdRange;

pub fn check(kernel: &Kernel, range: &NdRange) -> Result {
    let (definition, limits) = (kernel.definition(), &Device::profile().limits);
    let (name, most) = (&definition.name, limits.group_size);
    let trial =
        |error: Error, passes_limit| Err(Error { trial: Some(Trial { kernel: name.clone(), passes_limit }), ..error });
    let show = |sizes: [u64; 3]| sizes.map(|size| size.to_string())[..range.dimensions as usize].join("x");
    let (local, items) = (show(range.local), range.local.into_iter().fold(1, u64::saturating_mul));
    let subject = format_args!("`local_work_size` is {local}");
    let leaves_rest = |axis: usize| !range.global[axis].is_multiple_of(range.local[axis]);
    if items == 0 {
        return trial(refusal!(InvalidWorkGroupSize, "{subject}, which is empty"), false);
    } else if let Some([x, y, z]) = definition.required_group.filter(|&required| required != range.local) {
        let error = refusal!(InvalidWorkGroupSize, "{subject}, but `{name}` has reqd_work_group_size({x}, {y}, {z})");
        return trial(error, false);
    } else if items > most {
        // Both codes fit a size that is too large in one dimension. Drivers give this one unless there are others.
        let is_one_side = range.dimensions > 1 && range.local.iter().any(|&size| size > most);
        let error = refusal!(InvalidWorkGroupSize, "{subject} for `{name}`, but the device allows {most} work-items");
        return trial(if is_one_side { error.coded(Code::InvalidWorkItemSize) } else { error }, true);
    } else if definition.uniform_groups && (0..3).any(leaves_rest) {
        let global = show(range.global);
        let error =
            refusal!(InvalidWorkGroupSize, "{subject}, which does not divide the global size {global} of `{name}`");
        return trial(error.with_help("round the global size up, and let the spare work-items return"), false);
    }
    let (needed, limit) = (kernel.local_memory(), limits.local_memory);
    if needed > limit {
        let error =
            refusal!(OutOfResources, "`{name}` needs {needed} bytes of local memory, but the device has {limit}");
        return trial(error, true);
    }
    range.check(definition, limits).map_err(|error| refusal!(InvalidGlobalWorkSize, "`global_work_size`: {error}"))
}
