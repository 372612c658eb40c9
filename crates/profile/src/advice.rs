//! Picks the places that waste the most, and says what to do about each.

use crate::counts::share;
use crate::data::{Access, KernelProfile, LineProfile, Pattern};
use crate::text::{grouped, percent};
use crate::{Device, Profile};

/// Less waste than this share of a kernel's turns, or of the place's own, is not worth a word.
const OF_KERNEL: f64 = 0.01;
const OF_PLACE: f64 = 0.25;
const MOST_PADDING: u64 = 8;
const MOST_SUBJECTS: usize = 4;

pub struct Advice<'a> {
    pub file: &'a str,
    pub line: u32,
    /// The accesses that it is about, if any.
    subjects: Vec<String>,
    finding: String,
    wasted: u64,
}

impl Advice<'_> {
    pub fn text(&self) -> String {
        let colon = if self.subjects.is_empty() { "" } else { ": " };
        format!("{}{colon}{}", self.subjects.join(", "), self.finding)
    }
}

/// Such as "read of `a[i]`": as the source has it, or else by the variable's name.
pub fn subject(profile: &Profile, access: &Access) -> String {
    let written = kernlens_report::expression_at(profile.source(&access.file, access.line), access.column);
    let name = if written.contains(&access.worst.variable) { written } else { &access.worst.variable };
    match (access.counts.atomics, access.writes) {
        (1.., _) => format!("`{name}`"),
        (_, true) => format!("write of `{name}`"),
        (_, false) => format!("read of `{name}`"),
    }
}

/// The distance in bytes between most neighbouring lanes, if they have one. Idle lanes lie between the others.
fn stride(pattern: &Pattern) -> Option<u64> {
    let pairs = pattern.lanes().zip(pattern.lanes().skip(1));
    let mut steps: Vec<_> = pairs.map(|(a, b)| a.1.abs_diff(b.1) / (b.0 - a.0) as u64).collect();
    steps.sort_unstable();
    steps.chunk_by(u64::eq).find(|same| 2 * same.len() > steps.len()).map(|same| same[0])
}

/// The shortest row with which the same subscripts conflict the least, if that is better.
fn padded_row(device: Device, pattern: &Pattern) -> Option<u64> {
    let (length, element) = pattern.row.filter(|&(length, element)| length * element > 0)?;
    let lanes = pattern.lanes().fold(0, |lanes, (lane, _)| lanes | 1 << lane);
    let wasted = |padding: u64| {
        let moved = |at: u64| at.wrapping_add(at / (length * element) * padding * element);
        device.passes(lanes, |lane| pattern.offsets[lane].map_or(0, moved), pattern.size).wasted
    };
    let aligned = (0..=MOST_PADDING).filter(|padding| (padding * element).is_multiple_of(pattern.size));
    aligned.min_by_key(|&padding| wasted(padding)).filter(|&padding| padding > 0).map(|padding| length + padding)
}

fn on_banks(device: Device, pattern: &Pattern) -> String {
    let ways = pattern.taken.div_ceil((pattern.taken - pattern.wasted).max(1));
    let cure = match (padded_row(device, pattern), stride(pattern)) {
        (Some(length), _) => format!("pad the row to {length}"),
        (None, Some(stride)) if stride > pattern.size => {
            format!("neighbouring work-items are {stride} bytes apart, so make that an odd number of elements")
        }
        _ => "let neighbouring work-items use neighbouring elements".into(),
    };
    format!("{ways}-way bank conflict; {cure}")
}

fn on_sectors(device: Device, access: &Access) -> String {
    let (pattern, counts) = (&access.worst, &access.counts);
    let has_gaps = pattern.lanes().zip(pattern.lanes().skip(1)).any(|(a, b)| b.0 > a.0 + 1);
    let cure = match stride(pattern) {
        Some(stride) if stride > 4 * device.sector_bytes() => format!(
            "neighbouring work-items are {} bytes apart; let the first id pick the column, or go through a local tile",
            grouped(stride)
        ),
        Some(stride) if stride > pattern.size => format!(
            "neighbouring work-items are {stride} bytes apart; let them use neighbouring elements, with an array for each field or as whole vectors"
        ),
        Some(_) if has_gaps => "idle lanes leave gaps; let the work-items that take part be neighbours".into(),
        Some(_) => format!("runs are short or start inside a sector; align them to {} bytes", device.sector_bytes()),
        None => "the addresses are scattered; sort or group the indices".into(),
    };
    let sectors = share(counts.global_sectors, counts.global_requests).unwrap_or(0.0);
    format!("{sectors:.1} sectors a request, {} coalesced; {cure}", percent(counts.coalescing()))
}

fn of_access<'a>(profile: &'a Profile, access: &'a Access) -> Option<Advice<'a>> {
    let (counts, device) = (&access.counts, profile.device);
    let matters = |part, whole| share(part, whole).is_some_and(|share| share >= OF_PLACE);
    let (wasted, text) = if matters(counts.atomic_collisions, counts.atomics) {
        let cure = if access.is_local {
            "keep several copies, or add up in each work-item first"
        } else {
            "add up within the work-group first"
        };
        let waiting = percent(share(counts.atomic_collisions, counts.atomics));
        (counts.atomic_collisions, format!("{waiting} of these atomics wait for another of their warp; {cure}"))
    } else if matters(counts.bank_conflicts, counts.local_requests) {
        (counts.bank_conflicts, on_banks(device, &access.worst))
    } else if matters(counts.wasted_sectors, counts.global_sectors) {
        (counts.wasted_sectors, on_sectors(device, access))
    } else {
        return None;
    };
    Some(Advice {
        file: &access.file,
        line: access.line,
        subjects: vec![subject(profile, access)],
        finding: text,
        wasted,
    })
}

/// Idle lanes are blamed on the branch that splits the most warps.
fn of_idle_lanes<'a>(device: Device, kernel: &'a KernelProfile) -> Option<Advice<'a>> {
    let active = kernel.totals.active_lanes(device.warp()).filter(|active| 1.0 - active >= OF_PLACE)?;
    let splits = |line: &&LineProfile| line.counts.divergent_branches;
    let (line, cause) = match kernel.lines.iter().max_by_key(splits).filter(|line| splits(line) > 0) {
        Some(line) => {
            let split = percent(share(splits(&line), line.counts.branches));
            (line, format!("this branch splits {split} of its warps; give neighbouring work-items like work"))
        }
        None => (kernel.lines.first()?, format!("make the work-group size a multiple of {}", device.warp())),
    };
    let wasted = (kernel.totals.warp_operations as f64 * (1.0 - active)) as u64;
    Some(Advice {
        file: &line.file,
        line: line.line,
        subjects: Vec::new(),
        finding: format!("{} of lanes are active; {cause}", percent(Some(active))),
        wasted,
    })
}

/// The greatest waste comes first.
pub fn advise<'a>(profile: &'a Profile, kernel: &'a KernelProfile) -> Vec<Advice<'a>> {
    let all =
        kernel.accesses.iter().filter_map(|it| of_access(profile, it)).chain(of_idle_lanes(profile.device, kernel));
    let mut advice: Vec<Advice> = Vec::new();
    for new in all {
        match advice.iter_mut().find(|it| (it.file, it.line, &it.finding) == (new.file, new.line, &new.finding)) {
            Some(known) => {
                known.wasted += new.wasted;
                let is_new = |it: &String| known.subjects.len() < MOST_SUBJECTS && !known.subjects.contains(it);
                let subject = new.subjects.into_iter().find(is_new);
                known.subjects.extend(subject);
            }
            None => advice.push(new),
        }
    }
    advice.retain(|it| it.wasted as f64 >= OF_KERNEL * kernel.totals.turns() as f64);
    advice.sort_by_key(|it| std::cmp::Reverse(it.wasted));
    advice
}
