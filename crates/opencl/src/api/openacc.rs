//! What the run-time library of `kernlens cc` tells the device. Compiled programs call these, so they cannot change.

use super::prelude::*;
use kernlens_device::openacc::{self, Section};
use std::sync::atomic::Ordering::Relaxed;

#[entry]
fn clUseForOpenAccKERNLENS(context: Arc<Context>) -> Result {
    context.is_for_openacc.store(true, Relaxed);
    Ok(())
}

#[entry]
fn clDescribeSectionKERNLENS(
    context: Arc<Context>,
    address: u64,
    text: Ptr,
    first: u64,
    file: Ptr,
    line: u32,
) -> Result {
    let section = Section { text: text.text(), first: first.cast_signed(), file: file.text(), line, is_stale: false };
    context.describe_section(address, section);
    Ok(())
}

#[entry]
fn clMarkStaleKERNLENS(context: Arc<Context>, address: u64, size: u64) -> Result {
    context.mark_stale(address, size)
}

#[entry]
fn clReportDirectiveKERNLENS(_context: Arc<Context>, message: Ptr, file: Ptr, line: u32, function: Ptr) -> Result {
    openacc::report_directive(&message.text(), file.text(), line, function.text());
    Ok(())
}
