//! How many rounds loops make, where the user or a profile knows and the code does not say.

use crate::Report;
use kernlens_ir::Module;
use kernlens_mali_model::{Place, Rounds};
use kernlens_pgo::Profile;
use std::collections::BTreeSet;
use std::path::Path;

/// `[[FILE:]LINE=]ROUNDS`. Without a line it is for every loop that has no count of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct TripCount {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub rounds: f64,
}

impl std::str::FromStr for TripCount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (place, rounds) = text.rsplit_once('=').map_or((None, text), |(place, rounds)| (Some(place), rounds));
            let rounds = rounds.parse().ok().filter(|rounds: &f64| rounds.is_finite() && *rounds >= 0.0)?;
            let Some(place) = place else { return Some(Self { file: None, line: None, rounds }) };
            let (file, line) = place.rsplit_once(':').map_or((None, place), |(file, line)| (Some(file.into()), line));
            Some(Self { file, line: Some(line.parse().ok()?), rounds })
        };
        parse().ok_or("give ROUNDS, LINE=ROUNDS or FILE:LINE=ROUNDS, such as 12=64")
    }
}

impl TripCount {
    /// A file may be named from another folder, so its own name decides.
    fn is_at(&self, place: &Place) -> bool {
        let is_file = |file: &String| Path::new(file).file_name() == Path::new(&place.file).file_name();
        self.line == Some(place.line) && self.file.as_ref().is_none_or(is_file)
    }
}

#[derive(Default)]
pub struct TripCounts {
    pub given: Vec<TripCount>,
    pub profile: Option<Profile>,
}

impl TripCounts {
    /// A count for the line itself comes first, then the profile's mean, and last the count for every loop.
    pub(crate) fn at(&self, module: &Module, place: Option<&Place>) -> Option<f64> {
        let own = |place: &Place| self.given.iter().rfind(|count| count.is_at(place)).map(|count| count.rounds);
        let measured = |place: &Place| {
            let file = module.files.values().find(|file| file.path == place.file)?;
            self.profile.as_ref()?.of(&file.text)?.mean_trips(place.line)
        };
        let general = || self.given.iter().rfind(|count| count.line.is_none()).map(|count| count.rounds);
        place.and_then(|place| own(place).or_else(|| measured(place))).or_else(general)
    }

    /// Of each line that was given a count and has no loop, and of each loop that the profile lacks.
    pub(crate) fn warnings(&self, reports: &[Report]) -> Vec<String> {
        let loops = || reports.iter().flat_map(|report| &report.estimate.variants).flat_map(|variant| &variant.loops);
        let is_used = |count: &TripCount| loops().filter_map(|found| found.place.as_ref()).any(|at| count.is_at(at));
        let lines =
            self.given.iter().filter(|count| !reports.is_empty() && !is_used(count)).filter_map(|count| count.line);
        let unused = lines.map(|line| format!("the trip count for line {line} is not used: no loop is left there"));
        let open = loops().filter(|found| self.profile.is_some() && found.rounds == Rounds::Unknown);
        let open: BTreeSet<_> = open.filter_map(|found| found.place.as_ref()).collect();
        let lacking =
            |place| format!("the profile lacks the loop at {place}: it has not run since its file last changed");
        unused.chain(open.into_iter().map(lacking)).collect()
    }
}
