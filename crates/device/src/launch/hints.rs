//! What the device knows of a kernel's fault and the engine does not: how the host has set up shared memory.

use crate::{Context, Storage};
use kernlens_engine::{Argument, BufferView, Launch};
use kernlens_evidence::{Element, Fault, Usage};
use kernlens_report::Finding;
use std::sync::Arc;

fn unset_source(fault: &Fault) -> Option<&Element> {
    if let Fault::Uninitialized { origin, .. } = fault { origin.as_ref()?.element.as_ref() } else { None }
}

/// Whether the fault is about an element of the buffer that a kernel calls `name`.
fn involves(fault: &Fault, name: &str) -> bool {
    let accessed = match fault {
        Fault::OutOfBounds { element, .. }
        | Fault::Misaligned { element, .. }
        | Fault::Forbidden { element, .. }
        | Fault::WrongSpace { element, .. }
        | Fault::Alias { element, .. }
        | Fault::Dependence { element, .. }
        | Fault::Uninitialized { usage: Usage::Stored(element), .. } => Some(element),
        Fault::Race(race) => Some(&race.element),
        _ => None,
    };
    accessed.into_iter().chain(unset_source(fault)).any(|element| element.is_buffer && element.object == name)
}

/// A finding counts elements from the start of the allocation, which a shared pointer need not point at.
pub fn explain_offsets(finding: &mut Finding, fault: &Fault, launch: &Launch) {
    for (parameter, argument) in launch.kernel.parameters.iter().zip(launch.arguments) {
        let name = &parameter.variable.name;
        if let Argument::Buffer(BufferView { entry: entry @ 1.., .. }) = argument
            && involves(fault, name)
        {
            finding.notes.push(format!("`{name}` is counted from its allocation's start, {entry} bytes before it"));
        }
    }
}

/// A pointer that a kernel loads reaches only the shared memory that the host has named.
pub fn explain_strays(finding: &mut Finding, fault: &Fault, context: &Context) {
    if matches!(*fault, Fault::WildPointer { address, .. } if context.svm.around(address).is_some()) {
        finding.help = Some("it is shared memory; name it in CL_KERNEL_EXEC_INFO_SVM_PTRS of this kernel".into());
    }
}

/// A program that writes to coarse-grained memory without a map would not see why it counts as unset.
pub fn explain_unmapped(finding: &mut Finding, fault: &Fault, storages: &[(Arc<Storage>, Arc<str>)]) {
    let Some(source) = unset_source(fault).filter(|source| source.is_buffer) else { return };
    if storages.iter().any(|(storage, name)| storage.is_svm && !storage.is_fine_grained && **name == source.object) {
        finding.notes.push("the host's writes to coarse-grained shared memory count only while it is mapped".into());
    }
}
