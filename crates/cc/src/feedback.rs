//! `-Minfo` and `-Mneginfo`: what the translator and LLVM did, together in PGI's layout.

use crate::source::Job;
use crate::{Message, Result, finish};
use kernlens_acc::{Probe, Topic, Translation};
use kernlens_compile::feedback::{self, HostRemark, PASSES};
use kernlens_front::BuildError;
use std::ffi::OsString;

/// The topics that need LLVM's view of the host code.
const HOST_TOPICS: [&str; 7] = ["inline", "ipa", "loop", "lre", "mp", "opt", "vect"];

pub fn tell(job: &Job, input: &[OsString], translated: Option<(&Probe, &Translation)>) -> Result {
    let flags = &job.driver.arguments.flags;
    let is_on_host = job.driver.offload.as_ref().is_none_or(|offload| offload.is_host_only());
    // Each with its function, its line, and the line of the loop whose schedule it gives.
    let mut messages = Vec::new();
    for (probe, remark) in
        translated.iter().flat_map(|(probe, translation)| translation.remarks.iter().map(move |it| (probe, it)))
    {
        let is_wanted = match remark.topic {
            Topic::Accelerator => {
                (flags.is_on("-Minfo=accel") && !is_on_host) || (flags.is_on("-Mneginfo=accel") && remark.is_negative())
            }
            Topic::Spread => flags.is_on("-Minfo=par"),
            Topic::NotSpread => flags.is_on("-Mneginfo=par"),
        };
        let line = |at| probe.place(at).line;
        messages.extend(
            is_wanted.then(|| (remark.function.clone(), line(remark.at), remark.nested.map(line), remark.text.clone())),
        );
    }
    if HOST_TOPICS
        .iter()
        .any(|topic| flags.is_on(&format!("-Minfo={topic}")) || flags.is_on(&format!("-Mneginfo={topic}")))
    {
        // The host's copy of a region hardly ever runs.
        let is_offloaded = |remark: &HostRemark| {
            let is_inside = |(probe, translation): (&Probe, &Translation)| {
                translation
                    .regions
                    .iter()
                    .any(|span| (probe.place(span.start).line..=probe.place(span.end - 1).line).contains(&remark.line))
            };
            !is_on_host && translated.is_some_and(is_inside)
        };
        let remarks =
            of_host(job, input, translated.map(|(probe, _)| probe))?.into_iter().filter(|it| !is_offloaded(it));
        messages.extend(remarks.map(|it| (it.function, it.line, None, it.text)));
    }
    let first_line = |function: &str| messages.iter().filter(|it| it.0 == function).map(|it| it.1).min();
    let mut ordered: Vec<_> = messages.iter().collect();
    ordered.sort_by_cached_key(|(function, line, nested, _)| (first_line(function), function, *line, nested.is_some()));
    ordered.dedup();
    let mut lines = Vec::new();
    for of_function in ordered.chunk_by(|a, b| a.0 == b.0) {
        lines.push(format!("{}:", of_function[0].0));
        for of_line in of_function.chunk_by(|a, b| (a.1, a.2) == (b.1, b.2)) {
            let head = of_line[0].2.map_or(format!("{:7}, ", of_line[0].1), |nested| format!("{nested:11}, "));
            let texts: Vec<_> = of_line.iter().map(|it| it.3.as_str()).collect();
            lines.push(format!("{head}{}", texts.join(&format!("\n{}", " ".repeat(head.len())))));
        }
    }
    if !lines.is_empty() {
        (job.driver.say)(Message::Text(&lines.join("\n")));
    }
    Ok(())
}

fn of_host(job: &Job, input: &[OsString], probe: Option<&Probe>) -> Result<Vec<HostRemark>> {
    let [written, optimised, remarks] =
        ["written.ll", "optimised.ll", "remarks.yaml"].map(|name| job.driver.tools.path(name));
    let clang = |output| {
        let mut command = job.clang();
        command
            .args(["-w", "-S", "-emit-llvm", "-fno-lto", "-gline-directives-only", "-fdebug-compilation-dir=.", "-o"])
            .arg(output)
            .args(input);
        command
    };
    finish(clang(&written).args(["-Xclang", "-disable-llvm-passes"]))?;
    let record: OsString = ["-foptimization-record-file=".as_ref(), remarks.as_os_str()].into_iter().collect();
    finish(clang(&optimised).arg(record).arg(format!("-foptimization-record-passes={PASSES}")))?;
    let [written, optimised, remarks] = [written, optimised, remarks]
        .map(|path| std::fs::read(path).map(|it| String::from_utf8_lossy(&it).into_owned()));
    let regions =
        probe.iter().flat_map(|probe| probe.openmp_regions()).map(|place| (place.file.to_string(), place.line));
    let texts = [
        written.map_err(BuildError::of_scratch)?,
        optimised.map_err(BuildError::of_scratch)?,
        remarks.map_err(BuildError::of_scratch)?,
    ];
    Ok(feedback::of_host(&job.driver.arguments.flags, &texts, regions))
}
