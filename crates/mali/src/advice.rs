//! What follows from the figures.

use crate::output::pipelines::{self, Pipeline};
use crate::{Kind, Report, Stage};
use kernlens_mali_model::{Cycles, Family, Place, Rounds, Slow, Variant};

/// A line is named if it holds this share of the busiest pipeline's work.
const NOTABLE_SHARE: f64 = 0.25;
/// A loop of unknown length is taken to outweigh the code around it.
const ASSUMED_ROUNDS: f64 = 100.0;
/// The most lines that one piece of advice lists.
const LISTED_LINES: usize = 4;
/// The functions that OpenCL C also has with `native_` before their names.
const NATIVE: [&str; 12] =
    ["cos", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "rsqrt", "sin", "sqrt", "tan"];

pub fn advise(report: &Report, variant: &Variant) -> Vec<String> {
    let adviser = Adviser { report, variant };
    let single = [adviser.registers(), adviser.array(), adviser.busiest(), adviser.precision(), adviser.open_loops()];
    single.into_iter().flatten().chain(adviser.slow_operations()).collect()
}

/// The start of a choice between OpenCL's quick form of an operation and something else.
fn native(operation: &str) -> Option<String> {
    match operation {
        "division" => Some("`native_divide` or ".into()),
        "pow" => Some("`native_powr`, if the base is not negative, or with ".into()),
        _ => NATIVE.contains(&operation).then(|| format!("`native_{operation}` or ")),
    }
}

struct Adviser<'a> {
    report: &'a Report,
    variant: &'a Variant,
}

impl Adviser<'_> {
    fn line(&self, place: &Place) -> String {
        let is_main = place.file.trim_start_matches("./") == self.report.subject.filename.trim_start_matches("./");
        if is_main { format!("line {}", place.line) } else { place.to_string() }
    }

    fn lines<'p>(&self, places: impl Iterator<Item = &'p Place>) -> String {
        let mut places: Vec<_> = places.collect();
        places.sort();
        places.dedup();
        let more = if places.len() > LISTED_LINES { ", ..." } else { "" };
        let listed: Vec<_> = places.iter().take(LISTED_LINES).map(|place| self.line(place)).collect();
        if listed.is_empty() { String::new() } else { format!(" at {}{more}", listed.join(", ")) }
    }

    fn registers(&self) -> Option<String> {
        let Variant { work_registers, wanted_registers, register_tier, spill_bytes, .. } = *self.variant;
        let peak = self.variant.peak.as_ref().map(|peak| format!("; the peak is at {}", self.line(peak)));
        let peak = peak.unwrap_or_default();
        if spill_bytes > 0 {
            let wanted = format!("{wanted_registers} registers are wanted and a thread has {register_tier}");
            return Some(format!("{wanted}, so {spill_bytes} bytes spill to the stack{peak}"));
        }
        (self.variant.occupancy < 100).then(|| {
            format!(
                "{work_registers} registers: {} fewer would double occupancy{peak}",
                work_registers - register_tier / 2
            )
        })
    }

    fn array(&self) -> Option<String> {
        let (name, place) = self.variant.array.as_ref()?;
        let name = if name.is_empty() { "a temporary array".to_owned() } else { format!("`{name}`") };
        let (at, bytes) = (self.lines(place.iter()), self.variant.array_bytes);
        Some(format!(
            "{name}{at} stays on the stack ({bytes} bytes in all): index it by constants to get it into registers"
        ))
    }

    /// One round of the innermost loop where most of the time goes, or else the longest path.
    fn dominant(&self) -> (Cycles, Option<&Place>) {
        let (loops, mut runs_around, mut innermost) = (&self.variant.loops, Vec::new(), Vec::new());
        for (index, found) in loops.iter().enumerate() {
            runs_around.truncate(found.depth);
            let runs = runs_around.last().unwrap_or(&1.0) * found.rounds.count().unwrap_or(ASSUMED_ROUNDS);
            runs_around.push(runs);
            if loops.get(index + 1).is_none_or(|next| next.depth <= found.depth) {
                innermost.push((runs * found.round.bound(), found));
            }
        }
        let dearest = innermost.into_iter().max_by(|(a, first), (b, second)| {
            a.total_cmp(b).then(first.round.arithmetic.total_cmp(&second.round.arithmetic))
        });
        match (dearest, self.variant.longest) {
            (Some((cost, found)), whole) if whole.is_none_or(|whole| 2.0 * cost >= whole.bound()) => {
                (found.round, found.place.as_ref())
            }
            (_, whole) => (whole.unwrap_or(self.variant.total), None),
        }
    }

    fn busiest(&self) -> Option<String> {
        let (cycles, in_loop) = self.dominant();
        let shown = pipelines::of(&self.report.subject, false);
        let pipeline = *pipelines::bound(&shown, &cycles).first().filter(|_| cycles.bound() > 0.0)?;
        let name = pipeline.display_name().to_lowercase();
        let Cycles { narrow_accesses, load_store, .. } = cycles;
        let can_widen =
            pipeline == Pipeline::LoadStore && self.report.subject.has_work_groups() && narrow_accesses > 1.0;
        let remedy = can_widen.then(|| {
            let narrow = format!("{narrow_accesses:.0} of its {load_store:.0} accesses");
            format!("; {narrow} move less than the 16 bytes that a cycle can, so use wider vectors")
        });
        let cost = |cycles: &Cycles| pipeline.cycles(cycles);
        let dearest = self.variant.lines.iter().max_by(|a, b| cost(&a.cycles).total_cmp(&cost(&b.cycles)));
        let share = dearest.map_or(0.0, |line| (cost(&line.cycles) / cost(&self.variant.total)).min(1.0));
        let stands_out = share >= NOTABLE_SHARE && self.variant.lines.len() > 1 && self.variant.loops.is_empty();
        let finding = match in_loop {
            Some(place) => format!("the loop at {} is bound by {name}", self.line(place)),
            None if let Some(line) = dearest.filter(|_| stands_out) => {
                format!("bound by {name}, of which {} has {:.0}%", self.line(&line.place), 100.0 * share)
            }
            None if can_widen => format!("bound by {name}"),
            None => return None,
        };
        Some(finding + &remedy.unwrap_or_default())
    }

    fn precision(&self) -> Option<String> {
        let (cycles, subject) = (self.dominant().0, &self.report.subject);
        let is_worthwhile = subject.kind == Kind::Shader(Stage::Fragment)
            && subject.core.family != Family::Midgard
            && self.variant.half_share == Some(0)
            && cycles.arithmetic >= cycles.bound();
        is_worthwhile.then(|| "no arithmetic is 16-bit: `mediump` vectors would take half the instructions".into())
    }

    fn open_loops(&self) -> Option<String> {
        let mut open = self.variant.loops.iter().filter(|found| found.rounds == Rounds::Unknown).peekable();
        open.peek()?;
        let at = self.lines(open.filter_map(|found| found.place.as_ref()));
        let how = if at.is_empty() { "ROUNDS" } else { "LINE=ROUNDS or --profile" };
        Some(format!("for a longest path, give the rounds of each loop{at} with --trip-count {how}"))
    }

    fn slow_operations(&self) -> Vec<String> {
        let mut slow: Vec<_> = self.variant.slow.iter().collect();
        slow.sort_by_key(|slow| (std::cmp::Reverse(slow.instructions), slow.name));
        let advise = |same: &[&Slow]| {
            let &Slow { name, instructions, rough_instructions, .. } = same[0];
            let remedy = match rough_instructions {
                Some(rough) => format!("{rough} with {}-cl-fast-relaxed-math", native(name).unwrap_or_default()),
                None if name == "integer division" => "at most 6 if the divisor is a constant".into(),
                None if name.ends_with("integer division") => "a fifth as many on 32 bits".into(),
                None => return None,
            };
            let at = self.lines(same.iter().filter_map(|slow| slow.place.as_ref()));
            Some(format!("{name}{at} takes about {instructions} instructions; {remedy}"))
        };
        slow.chunk_by(|a, b| (a.name, a.instructions) == (b.name, b.instructions)).filter_map(advise).collect()
    }
}
