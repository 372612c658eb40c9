//! Decides which faults are reported, and which of them are errors.
//!
//! An error must pass two tests. By the code, nothing that was made up can reach its address or operands. And it has
//! happened in every launch that reached its lines. Blind spot: a kernel that is only right for a work-group size of
//! which its code gives no hint, and that none of the launches had.

use crate::bench::{Bench, Run};
use crate::flow::{Sources, bit};
use crate::trial::Purpose;
use crate::usage::{Role, Site};
use kernlens_evidence::{Element, Evidence, Fault, Kind, Location, Misuse, Space, Usage};
use kernlens_ir::ParameterKind;
use kernlens_report::{Finding, Severity, plural};
use rustc_hash::FxHashSet;

const MOST_ALIKE: usize = 3;

fn locations(evidence: &Evidence) -> impl Iterator<Item = &Location> {
    [Some(&evidence.place), evidence.fault.other_place()].into_iter().flatten().filter_map(|place| place.first())
}

fn identity(evidence: &Evidence) -> (Kind, Vec<(&str, u32, u32)>) {
    let mut places: Vec<_> = locations(evidence).map(|at| (&*at.file, at.line, at.column)).collect();
    places.sort();
    (evidence.fault.kind(), places)
}

/// Launches with other values show one mistake in many guises: races between the same two lines, or one use of several
/// unset values. It is told once.
fn lines(evidence: &Evidence) -> (Kind, Vec<(&str, u32, u32)>) {
    let (kind, mut places) = identity(evidence);
    match kind {
        Kind::DataRace => places.iter_mut().for_each(|place| place.2 = 0),
        Kind::Uninitialized => {
            places = Vec::from_iter(evidence.place.first().map(|at| (&*at.file, at.line, at.column)))
        }
        _ => {}
    }
    (kind, places)
}

/// The made-up values that may decide a fault. Without debug information, any may.
pub fn dependence(bench: &Bench, evidence: &Evidence) -> Site {
    let (subject, usage) = (&bench.subject, bench.subject.usage);
    let mask =
        |keep: &dyn Fn(usize) -> bool| subject.parameters().filter(|&it| keep(it)).map(bit).fold(0, |a, b| a | b);
    let made_up = mask(&|index| subject.pinned[index].is_none());
    let is_arithmetic = matches!(evidence.fault, Fault::DivisionByZero { .. } | Fault::Overflow { .. });
    let any = Site { operands: usage.steering, control: usage.steering };
    let site = |place| usage.site(place, is_arithmetic).unwrap_or(any);
    let Site { operands, control } = match &evidence.fault {
        // Whatever was to set the value may lie anywhere.
        Fault::Uninitialized { .. } => {
            let guards = mask(&|index| usage.parameters[index].role == Role::Bound);
            let control = Sources { scalars: usage.definedness.scalars & !guards, ..usage.definedness };
            Site { operands: Sources::default(), control }
        }
        Fault::Dangling { .. } | Fault::CopyNeverWaited => Site::default(),
        Fault::Race(race) => {
            let [a, b] = [&evidence.place, &race.other_place].map(site);
            Site { operands: a.operands | b.operands, control: a.control | b.control }
        }
        _ => site(&evidence.place),
    };
    let [operands, control] = [operands, control].map(|it| Sources { scalars: it.scalars & made_up, ..it });
    Site { operands, control }
}

fn is_independent(bench: &Bench, evidence: &Evidence) -> bool {
    let (subject, Site { operands, control }) = (&bench.subject, dependence(bench, evidence));
    let knows_range = !subject.pins.global.is_empty();
    let knows_group = !subject.pins.local.is_empty() || subject.kernel.required_group.is_some();
    let is_unguarded = control.scalars == 0;
    let is_image = |name: &str| {
        subject
            .kernel
            .parameters
            .iter()
            .any(|it| *it.variable.name == *name && matches!(it.kind, ParameterKind::Image(_)))
    };
    let holds_for_kind = match &evidence.fault {
        Fault::OutOfBounds { element, .. } if let Some((buffer, _)) = bench.overrun(evidence) => {
            // A global offset moves every global id.
            let is_bound_known = element.offset < 0 || subject.pinned[buffer].is_some();
            is_bound_known && is_unguarded && (knows_range || operands.group_ids == 0)
        }
        // An image with fewer channels would not take the value.
        Fault::Uninitialized { usage: Usage::Stored(element), .. } if is_image(&element.object) => false,
        Fault::Uninitialized { origin, .. } => {
            // It may be another work-item's to give, in a group of another size.
            let is_shared =
                origin.iter().any(|origin| origin.element.as_ref().is_none_or(|it| it.space == Space::Local));
            is_unguarded && (knows_group || !is_shared)
        }
        Fault::ImageMisuse { misuse: Misuse::Function { .. }, .. } => false,
        Fault::OutsideImage { .. } | Fault::FloatException { .. } => false,
        Fault::Race(_) | Fault::Dangling { .. } | Fault::CopyNeverWaited => true,
        Fault::DivisionByZero { .. } if operands.local_ids & operands.group_ids != 0 && !knows_range => false,
        _ => {
            is_unguarded
                || operands.ids() == 0 && !matches!(evidence.fault.kind(), Kind::BarrierDivergence | Kind::Deadlock)
        }
    };
    holds_for_kind && operands.scalars == 0 && !operands.data && !control.data
}

fn reaches_lines(bench: &Bench, run: &Run, evidence: &Evidence) -> bool {
    let files = &bench.subject.module.files;
    locations(evidence)
        .all(|at| files.iter().any(|(id, it)| it.path == at.file && run.reached.contains(&(id, at.line))))
}

/// Whether a run misses the lines of one of another's faults.
pub fn avoids_faults(bench: &Bench, run: usize, other: usize) -> bool {
    bench.runs[other].evidence.iter().any(|evidence| !reaches_lines(bench, &bench.runs[run], evidence))
}

/// Whether a run has a race that another lacks.
pub fn adds_race(bench: &Bench, run: usize, other: usize) -> bool {
    let is_new = |race: &Evidence| bench.runs[other].evidence.iter().all(|known| identity(known) != identity(race));
    bench.runs[run].evidence.iter().any(|it| it.fault.kind() == Kind::DataRace && is_new(it))
}

/// How many launches reached the fault's lines, if it happened in all of them.
fn always(bench: &Bench, evidence: &Evidence) -> Option<usize> {
    let wanted = identity(evidence);
    let shows = |run: &Run| run.evidence.iter().any(|other| identity(other) == wanted);
    // Where races are all that is wrong, a group that reads what nobody has written is too small to be an alibi.
    let only_races = |run: &Run| shows(run) && run.evidence.iter().all(|it| it.fault.kind() == Kind::DataRace);
    let fits_somewhere = bench.runs.iter().any(only_races);
    let is_unfit = |run: &Run| fits_somewhere && run.purpose == Purpose::Alibi && !shows(run) && lacks_neighbours(run);
    let reaches = |run: &&Run| run.has_ended && !is_unfit(run) && reaches_lines(bench, run, evidence);
    let reaching = || bench.runs.iter().filter(reaches);
    Some(reaching().count()).filter(|&count| count > 0 && reaching().all(shows))
}

fn lacks_neighbours(run: &Run) -> bool {
    let is_local = |element: &Option<Element>| element.as_ref().is_some_and(|it| it.space == Space::Local);
    run.evidence.iter().any(|it| match &it.fault {
        Fault::Uninitialized { origin, .. } => origin.iter().any(|origin| is_local(&origin.element)),
        _ => false,
    })
}

/// Made-up values easily lead outside a buffer, or disagree with each other. That says nothing about the kernel.
fn is_worth_telling(bench: &Bench, run: &Run, evidence: &Evidence) -> bool {
    let (operands, buffer) = (dependence(bench, evidence).operands, bench.overrun(evidence).map(|it| it.0));
    let strays = buffer.is_some()
        || matches!(evidence.fault, Fault::WildPointer { .. } | Fault::OutsideImage { .. } | Fault::Overflow { .. });
    let is_fixed = buffer.is_some_and(|buffer| bench.subject.fixed_size(&run.trial, buffer).is_some());
    let is_steered = operands.data || operands.scalars != 0;
    match run.purpose {
        _ if bench.lacks_room(run, evidence).is_some() => false,
        // It may be why no launch ends.
        _ if !run.has_ended => !operands.data && bench.runs.iter().all(|run| !run.has_ended),
        Purpose::Survey | Purpose::Alibi => false,
        _ if is_fixed && !operands.data => true,
        // Every pointer in made-up data is null.
        _ if operands.data && evidence.fault.kind() == Kind::NullPointer => false,
        _ if strays && is_steered => !operands.data && always(bench, evidence).is_some(),
        Purpose::Likely => true,
        // Elements past a count read as zero, which may lead anywhere.
        Purpose::Probe if !run.trial.counted.is_empty() => false,
        // A guard on the range must work for any size.
        Purpose::Probe if evidence.fault.kind() == Kind::DataRace && !operands.data => {
            let uses = bench.subject.usage.parameters.iter().enumerate();
            uses.filter(|(index, _)| operands.scalars & bit(*index) != 0).all(|(_, used)| used.guards_range)
        }
        Purpose::Probe => operands.scalars == 0 || evidence.fault.kind() == Kind::Misaligned,
    }
}

/// Each with the first run that showed it, starting from `base`.
fn faults<'a>(bench: &'a Bench, base: usize) -> Vec<(&'a Evidence, usize)> {
    let mut found: Vec<(&Evidence, usize)> = Vec::new();
    for number in [base].into_iter().chain(0..bench.runs.len()) {
        for evidence in &bench.runs[number].evidence {
            let is_new = found.iter().all(|(known, _)| identity(known) != identity(evidence));
            if is_new && is_worth_telling(bench, &bench.runs[number], evidence) {
                found.push((evidence, number));
            }
        }
    }
    found
}

/// The number of launches that bear an error out; `None` for a warning.
fn proof(bench: &Bench, evidence: &Evidence) -> Option<usize> {
    always(bench, evidence).filter(|_| is_independent(bench, evidence))
}

pub fn has_errors(bench: &Bench, base: usize) -> bool {
    faults(bench, base).into_iter().any(|(evidence, _)| proof(bench, evidence).is_some())
}

/// Errors come first. Each has the number of its run.
pub fn findings<'a>(bench: &'a Bench, base: usize) -> Vec<(Finding, usize)> {
    let word = |(evidence, run): (&'a Evidence, usize)| {
        let mut finding = Finding::new(evidence, &bench.subject.kernel.name);
        let launch = bench.subject.describe(&bench.runs[run].trial);
        let proof = proof(bench, evidence);
        finding.severity = if proof.is_some() { Severity::Error } else { Severity::Warning };
        finding.notes.push(match proof {
            Some(count) => {
                format!("in every launch that reached it ({}); shown for {launch}", plural(count as u64, "launch"))
            }
            None => format!("assumed: {launch}"),
        });
        (finding, run, lines(evidence))
    };
    let mut findings: Vec<_> = faults(bench, base).into_iter().map(word).collect();
    findings.sort_by_key(|(finding, ..)| finding.severity == Severity::Warning);
    let mut told = FxHashSet::default();
    fold(findings.into_iter().filter_map(|(finding, run, lines)| told.insert(lines).then_some((finding, run))))
}

/// One wrong assumption can set off a flood, so further warnings of a kind from one launch are only listed.
fn fold(findings: impl Iterator<Item = (Finding, usize)>) -> Vec<(Finding, usize)> {
    let mut kept: Vec<(Finding, usize, Vec<String>)> = Vec::new();
    for (finding, run) in findings {
        let is_alike =
            |it: &&mut (Finding, usize, _)| (it.0.kind, it.0.severity, it.1) == (finding.kind, Severity::Warning, run);
        match kept.iter_mut().filter(is_alike).nth(MOST_ALIKE - 1).zip(finding.locations.first()) {
            Some(((last, _, more), at)) => {
                let is_near = last.locations.first().is_some_and(|own| own.file == at.file);
                more.push(if is_near { at.line.to_string() } else { format!("{}:{}", at.file, at.line) });
            }
            None => kept.push((finding, run, Vec::new())),
        }
    }
    let note = |(mut finding, run, mut more): (Finding, usize, Vec<String>)| {
        let count = more.len();
        more.dedup();
        finding
            .notes
            .extend((count > 0).then(|| format!("{count} more like it in that launch, at lines {}", more.join(", "))));
        (finding, run)
    };
    kept.into_iter().map(note).collect()
}
