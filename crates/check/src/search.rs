//! Chooses the launches: first the one that suits the kernel best, and then awkward ones near it.

use crate::bench::Bench;
use crate::contents::Data;
use crate::flow::bit;
use crate::judge;
use crate::shapes::axes;
use crate::trial::{Choice, Component, Purpose, Trial};
use crate::usage::Role;
use kernlens_engine::{Error, NdRange};
use kernlens_ir::{ParameterKind, Space};

const MOST_CONSTANTS: usize = 8;
/// How far a count falls short of the rounded-up range. It is odd, and more than a vector of four.
const SHORTFALL: u64 = 7;
const SURVEYS: usize = 4;
/// In launches that may clear an error: how far bounds pass the range, and the groups along each of one to three axes.
const SPARE_ROOM: [i64; 2] = [1 << 11, 1 << 20];
const MANY_GROUPS: [u64; 3] = [256, 32, 8];

/// Returns the run that suits the kernel best.
pub fn explore(bench: &mut Bench) -> Result<usize, Error> {
    let mut base = bench.find_shape()?;
    if !bench.runs[base].has_ended {
        return Ok(base);
    }
    base = bench.vary_scalars(base);
    bench.runs[base].purpose = Purpose::Likely;
    bench.vary_data(base);
    bench.vary_sizes(base);
    bench.survey(base);
    if judge::has_errors(bench, base) {
        bench.seek_alibis(base);
    }
    Ok(base)
}

impl Bench<'_> {
    /// `None` if the launch did not end, or the device cannot hold it.
    fn attempt(&mut self, trial: Trial, purpose: Purpose) -> Option<usize> {
        self.run(trial, purpose).ok().filter(|&run| self.runs[run].has_ended)
    }

    /// Those that other sizes or scalars might cure.
    fn faults(&self, run: usize) -> usize {
        self.runs[run].evidence.iter().filter(|evidence| !judge::dependence(self, evidence).operands.data).count()
    }

    fn made_up_integers(&self) -> Vec<usize> {
        let subject = &self.subject;
        subject.parameters().filter(|&index| subject.is_made_up_number(index) && subject.is_integer(index)).collect()
    }

    fn role(&self, index: usize) -> Role {
        self.subject.usage.parameters[index].role
    }

    fn find_shape(&mut self) -> Result<usize, Error> {
        let (likely, others) = self.subject.shapes();
        let choices = vec![Choice::FITTING; self.subject.parameters().len()];
        let first = Trial { shape: likely[0], choices, data: Data::Ascending, counted: Vec::new(), count: Vec::new() };
        let mut best = self.run(first.clone(), Purpose::Alibi)?;
        if !self.runs[best].has_ended {
            self.runs[best].purpose = Purpose::Probe;
            let smaller = Trial { shape: first.shape.with_groups(|_| 1), ..first };
            let small = Trial { choices: vec![Choice::Fixed(2); smaller.choices.len()], ..smaller.clone() };
            let lighter = [Trial { data: Data::Ones, ..smaller }, Trial { data: Data::Zeros, ..small }];
            return Ok(lighter.into_iter().find_map(|trial| self.attempt(trial, Purpose::Probe)).unwrap_or(best));
        }
        for (place, &shape) in likely.iter().chain(&others).enumerate().skip(1) {
            let (is_likely, has_gaps) = (place < likely.len(), self.unreached().next().is_some());
            if (self.faults(best) == 0 && !(is_likely && has_gaps)) || !self.has_budget() {
                break;
            }
            let mut run = self.attempt(Trial { shape, ..first.clone() }, Purpose::Alibi);
            // Scalars shrink with the range, and a loop that no longer runs cures nothing.
            if run.is_some_and(|run| judge::avoids_faults(self, run, best)) {
                let global = self.runs[best].trial.shape.range.global;
                let shape = shape.with_groups(|axis| global[axis].div_ceil(shape.range.local[axis]).max(2));
                run = self.attempt(Trial { shape, ..first.clone() }, Purpose::Alibi);
            }
            let rank = |run: usize| (self.faults(run), std::cmp::Reverse(self.runs[run].reached.len()));
            best = run.filter(|&run| rank(run) < rank(best) && (is_likely || self.faults(run) == 0)).unwrap_or(best);
        }
        Ok(best)
    }

    fn alternatives(&self, base: usize, index: usize) -> Vec<Choice> {
        use Choice::{Fitting, Fixed};
        let (has_faults, has_gaps) = (self.faults(base) > 0, self.unreached().next().is_some());
        let widest = self.runs[base].trial.shape.range.global.into_iter().fold(1, u64::max) as i64;
        let by_role = match self.role(index) {
            _ if !self.subject.is_integer(index) && (has_gaps || has_faults) => vec![Fixed(0), Fixed(100)],
            _ if !self.subject.is_integer(index) => vec![],
            Role::Bound if has_gaps => vec![Fixed(1), Fitting(4, 0)],
            Role::Pitch | Role::SlicePitch if has_faults => vec![Fitting(4, 0), Fitting(16, 0), Fixed(4)],
            Role::Bound | Role::Pitch | Role::SlicePitch => vec![],
            // A loop may take a tile at a time, and some races need its second round.
            Role::Count if has_faults || has_gaps || self.subject.has_local_memory() => {
                vec![Fixed(1), Fixed(7), Fixed(widest)]
            }
            Role::Count => vec![Fixed(1), Fixed(7)],
            Role::Offset if has_faults => vec![Fixed(1), Fixed(widest)],
            Role::Offset => vec![Fixed(1)],
            Role::Plain if has_faults || has_gaps => vec![Fixed(0), Fixed(2), Fixed(widest)],
            Role::Plain => vec![Fixed(0)],
        };
        let constants = self.subject.usage.parameters[index].constants.iter().take(MOST_CONSTANTS);
        constants.flat_map(|&constant| [Fixed(constant), Fixed(constant.saturating_add(1))]).chain(by_role).collect()
    }

    /// Changes one at a time, and keeps a value that reaches more lines or cures a fault.
    fn vary_scalars(&mut self, mut base: usize) -> usize {
        let steering = self.subject.usage.steering.scalars;
        let steers = |&index: &usize| self.subject.is_made_up_number(index) && steering & bit(index) != 0;
        for index in self.subject.parameters().filter(steers).collect::<Vec<_>>() {
            for choice in self.alternatives(base, index) {
                let mut trial = self.runs[base].trial.clone();
                let known = self.subject.value(&trial, (index, 0));
                trial.choices[index] = choice;
                if !self.has_budget() || self.subject.value(&trial, (index, 0)) == known {
                    continue;
                }
                let Some(run) = self.attempt(trial, Purpose::Probe) else { continue };
                let [lines, faults] = [
                    self.runs[run].reached.len().cmp(&self.runs[base].reached.len()),
                    self.faults(run).cmp(&self.faults(base)),
                ];
                // A smaller bound cures any race, by leaving one work-item.
                let is_cure = faults.is_lt()
                    && lines.is_ge()
                    && self.role(index) != Role::Bound
                    && !judge::adds_race(self, run, base);
                if is_cure || (lines.is_gt() && faults.is_le()) {
                    self.runs[base].purpose = Purpose::Probe;
                    base = run;
                }
            }
        }
        base
    }

    fn vary_data(&mut self, base: usize) {
        for data in Data::OTHERS {
            if self.subject.usage.steering.data && (self.has_budget() || data == Data::Small) {
                self.attempt(Trial { data, ..self.runs[base].trial.clone() }, Purpose::Likely);
            }
        }
    }

    /// An odd number of groups, with counts that leave the last one partly idle.
    fn vary_sizes(&mut self, base: usize) {
        let mut trial = self.runs[base].trial.clone();
        trial.shape = trial.shape.with_groups(|_| 3);
        let range = trial.shape.range;
        if self.subject.usage.expects_short_groups
            && !self.subject.kernel.uniform_groups
            && trial.shape.free_axes & 1 != 0
        {
            let mut short = trial.clone();
            short.shape.range.global[0] -= range.local[0] / 2;
            self.attempt(short, Purpose::Likely);
        }
        let is_bound = |&index: &usize| self.role(index) == Role::Bound && trial.choices[index] == Choice::FITTING;
        let bounds: Vec<_> = self.made_up_integers().into_iter().filter(is_bound).collect();
        // With nothing to hold its ids back, a kernel may have its size compiled in, and more groups would pass it.
        if bounds.is_empty() {
            return;
        }
        let uses = &self.subject.usage.parameters;
        let factors = bounds.iter().flat_map(|&index| uses[index].bounded_axes.iter().map(move |it| (index, it.0)));
        let factors = Vec::from_iter(factors.collect::<std::collections::BTreeSet<_>>());
        // Each side is the shorter once, since a square hides a mix-up of width and height.
        for milder in 0..range.dimensions.min(2) as usize {
            let mut trial = trial.clone();
            for &index in &bounds {
                let axis = axes(uses[index].bounded_axes[0].1).next().unwrap_or(0);
                let most = if axis == milder && range.dimensions > 1 { SHORTFALL - 2 } else { SHORTFALL };
                trial.choices[index] = Choice::Fitting(1, -(most.min(range.local[axis].max(2) - 1) as i64));
            }
            let Some(short) = self.attempt(trial.clone(), Purpose::Probe) else { return };
            let overrun = self.subject.parameters().filter(|&buffer| self.overruns(buffer, &factors, [base, short]));
            trial.counted = overrun.collect();
            if !trial.counted.is_empty() {
                self.attempt(Trial { count: factors.clone(), ..trial }, Purpose::Probe);
            }
        }
    }

    /// Whether a buffer has just `count` elements touched while that is round, and more once it is not.
    fn overruns(&self, buffer: usize, count: &[Component], runs: [usize; 2]) -> bool {
        let (subject, uses) = (&self.subject, &self.subject.usage.parameters);
        let [round, short] = runs.map(|run| {
            let (run, range) = (&self.runs[run], self.runs[run].trial.shape.range);
            let elements = run.extent(buffer).div_ceil(subject.element_size(buffer));
            (elements, subject.product(&run.trial, count), range.global.iter().product::<u64>())
        });
        let (addresses, NdRange { dimensions, global, .. }) =
            (uses[buffer].addresses, self.runs[runs[1]].trial.shape.range);
        let is_free = subject.pinned[buffer].is_none()
            && subject.kernel.parameters[buffer].kind != ParameterKind::Pointer(Space::Local)
            && !addresses.data;
        // Rows may be meant to lie further apart than they are long. A slip is smaller: two rows or slices at most.
        let factors = count.iter().fold(0, |all, it| all | bit(it.0));
        let is_slip = short.0.saturating_sub(short.1) <= 2 * short.2 / global[dimensions as usize - 1];
        let is_packed = dimensions == 1 || (is_slip && addresses.scalars != 0 && addresses.scalars & !factors == 0);
        // A buffer with an element for each work-item need not be counted by a bound on something else.
        let is_counted = short.0 < short.2 || count.iter().all(|it| uses[it.0].guards_range);
        let is_over = round.0 == round.1 && short.0 > short.1 && short.1 > 0;
        count.len() == dimensions as usize && is_free && is_packed && is_counted && is_over
    }

    /// Launches in which all the sizes differ, so that it shows which of them a buffer's length follows.
    fn survey(&mut self, base: usize) {
        let touches = self.subject.parameters().any(|index| self.runs[base].extent(index) > 0);
        let is_affordable = self.has_budget() || !self.subject.has_pinned_range();
        for round in (0..SURVEYS).filter(|_| touches && is_affordable) {
            let mut trial = self.runs[base].trial.clone();
            trial.shape = trial.shape.with_groups(|axis| [[4, 5, 6, 7], [3, 2, 4, 1], [1, 3, 2, 2]][axis][round]);
            for (place, index) in self.made_up_integers().into_iter().enumerate() {
                let step = 1 + ((place + 1) * [2, 4, 1, 3][round] % 5) as i64;
                trial.choices[index] = match (self.role(index), trial.choices[index]) {
                    (Role::Plain, choice) => choice,
                    (Role::Bound, Choice::FITTING) => Choice::Fitting(1, -step),
                    // Or its number of whole tiles would always be the number of groups.
                    (Role::Pitch, Choice::Fitting(factor, _)) if (place + round) % 2 == 1 => {
                        Choice::Fitting(factor, step + trial.shape.range.local[0] as i64)
                    }
                    (_, Choice::Fitting(factor, _)) => Choice::Fitting(factor, step),
                    (_, Choice::Fixed(value)) => Choice::Fixed(value.saturating_add(step)),
                };
            }
            if self.attempt(trial, Purpose::Survey).is_none() {
                return;
            }
        }
    }

    /// Real launches are larger than made-up ones, and a kernel may rely on that.
    fn larger(&self, start: &Trial) -> Vec<Trial> {
        let bounds: Vec<_> = self.made_up_integers().into_iter().filter(|&it| self.role(it) == Role::Bound).collect();
        let with_room = |&room: &i64| {
            let mut trial = start.clone();
            bounds.iter().for_each(|&index| trial.choices[index] = Choice::Fitting(1, room));
            trial
        };
        let groups = MANY_GROUPS[start.shape.range.dimensions as usize - 1];
        let crowded = Trial { shape: start.shape.with_groups(|_| groups), ..start.clone() };
        SPARE_ROOM.iter().map(with_room).chain(self.subject.usage.asks_for_range.then_some(crowded)).collect()
    }

    fn seek_alibis(&mut self, base: usize) {
        let start = self.runs[base].trial.clone();
        let mut few = start.clone();
        self.made_up_integers().into_iter().for_each(|index| few.choices[index] = Choice::Fixed(3));
        let reshaped = self.subject.unlike(start.shape).into_iter().map(|shape| Trial { shape, ..start.clone() });
        for trial in [few].into_iter().chain(reshaped).chain(self.larger(&start)) {
            if !judge::has_errors(self, base) {
                break;
            }
            self.attempt(trial, Purpose::Alibi);
        }
    }
}
