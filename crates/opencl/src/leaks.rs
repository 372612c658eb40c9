//! Reports what the program has not released when it ends.

use crate::handles;
use kernlens_device::{Caller, Device, Record};
use kernlens_evidence::Kind;
use kernlens_report::Finding;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_REPORTED: AtomicBool = AtomicBool::new(false);

fn finding(noun: &str, made: &Caller, count: u64) -> Finding {
    let message = format!("{} made by {} is never released", handles::with_article(noun), made.describe());
    Finding { count, locations: Vec::from_iter(made.location("made here")), ..Finding::of_host(Kind::Leak, message) }
}

pub fn report(device: &Device) {
    // A forked process holds its parent's objects, which are the parent's to release.
    if !device.checks(Kind::Leak) || device.process != std::process::id() {
        return;
    }
    let ((objects, contexts), mut counts) = (handles::unreleased(), FxHashMap::default());
    // OpenACC has no call that a program must make at its end.
    if contexts.iter().any(|context| context.is_for_openacc.load(Relaxed)) {
        return;
    }
    let shared = contexts.iter().flat_map(|context| context.svm.origins()).map(|made| ("shared allocation", made));
    objects.into_iter().chain(shared).for_each(|leak| *counts.entry(leak).or_default() += 1);
    let mut findings: Vec<_> = counts.into_iter().map(|((noun, made), count)| finding(noun, &made, count)).collect();
    findings.sort_by_key(|finding| (finding.locations.first().map(|place| place.line), finding.message.clone()));
    HAS_REPORTED.store(true, Relaxed);
    device.record(Record::Leaks { process: device.process, findings });
}

/// The destructors of other libraries may run after the driver's.
pub fn note_release() {
    if HAS_REPORTED.load(Relaxed) {
        report(Device::get());
    }
}
