//! Holds a profile against an earlier one, or against a budget. Kernels are matched by name.

use crate::Profile;
use crate::counts::Counts;
use crate::text::grouped;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::str::FromStr;

fn totals(profile: &Profile) -> BTreeMap<&str, Counts> {
    let mut totals = BTreeMap::<_, Counts>::new();
    profile.kernels.iter().for_each(|kernel| totals.entry(&*kernel.name).or_default().add(&kernel.totals));
    totals
}

/// Each counter that differs, with its values before and after.
fn changes(before: &Counts, after: &Counts) -> impl Iterator<Item = (&'static str, u64, u64)> + use<> {
    let pairs = before.named().into_iter().zip(after.named());
    pairs.map(|((name, old), (_, new))| (name, old, new)).filter(|(_, old, new)| old != new)
}

/// A kernel that is alone in both profiles may have been renamed.
fn pairs<'a>(before: &'a Profile, after: &'a Profile) -> Vec<(&'a str, Option<Counts>, Option<Counts>)> {
    let (mut old, new) = (totals(before), totals(after));
    let is_alone = old.len() == 1 && new.len() == 1;
    let mut earlier = |name| if is_alone { old.pop_first().map(|it| it.1) } else { old.remove(name) };
    let mut pairs: Vec<_> = new.into_iter().map(|(name, counts)| (name, earlier(name), Some(counts))).collect();
    pairs.extend(old.into_iter().map(|(name, counts)| (name, Some(counts), None)));
    pairs
}

pub fn compare(before: &Profile, after: &Profile) -> String {
    let mut text = String::new();
    for (kernel, old, new) in pairs(before, after) {
        let _ = match (old, new) {
            (None, _) => writeln!(text, "kernel `{kernel}`: new"),
            (_, None) => writeln!(text, "kernel `{kernel}`: gone"),
            _ if old == new => writeln!(text, "kernel `{kernel}`: no change"),
            _ => writeln!(text, "kernel `{kernel}`:\n  {:<20}{:>16}{:>16}", "", "before", "after"),
        };
        for (name, old, new) in old.zip(new).into_iter().flat_map(|(old, new)| changes(&old, &new)) {
            let change =
                if old == 0 { "new".into() } else { format!("{:+.1}%", 100.0 * (new as f64 / old as f64 - 1.0)) };
            let _ = writeln!(text, "  {name:<20}{:>16}{:>16}{change:>10}", grouped(old), grouped(new));
        }
    }
    text
}

/// A message for each counter that has grown by more than `percent`.
pub fn grown(before: &Profile, after: &Profile, percent: f64) -> Vec<String> {
    let both = pairs(before, after).into_iter().filter_map(|(kernel, old, new)| Some((kernel, old?, new?)));
    let changed = both.flat_map(|(kernel, old, new)| changes(&old, &new).map(move |change| (kernel, change)));
    let word = |(kernel, (name, old, new))| {
        format!("kernel `{kernel}`: {name} grew from {} to {}, by more than {percent}%", grouped(old), grouped(new))
    };
    changed
        .filter(|&(_, (_, old, new))| 100.0 * new.saturating_sub(old) as f64 > percent * old as f64)
        .map(word)
        .collect()
}

/// `COUNTER=N` for each kernel, or `KERNEL:COUNTER=N` for one.
#[derive(Clone)]
pub struct Budget {
    kernel: Option<String>,
    counter: usize,
    most: u64,
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (subject, most) = text.split_once('=').ok_or("write COUNTER=N or KERNEL:COUNTER=N")?;
        let (kernel, name) =
            subject.rsplit_once(':').map_or((None, subject), |(kernel, name)| (Some(kernel.into()), name));
        let names: Vec<_> = Counts::default().named().into_iter().map(|(name, _)| name).collect();
        let counter = names.iter().position(|known| known.eq_ignore_ascii_case(&name.trim().replace('-', "_")));
        Ok(Self {
            kernel,
            counter: counter.ok_or_else(|| format!("`{name}` is no counter; choose from {}", names.join(", ")))?,
            most: most.trim().replace([',', '_'], "").parse().map_err(|_| format!("`{most}` is not a whole number"))?,
        })
    }
}

impl Budget {
    /// A message for each kernel that is over it. It fails if it is about no kernel that ran.
    pub fn excesses(&self, profile: &Profile) -> Result<Vec<String>, String> {
        let mut kernels = totals(profile);
        kernels.retain(|name, _| self.kernel.as_ref().is_none_or(|wanted| wanted == name));
        if kernels.is_empty() {
            let name = self.kernel.as_ref().map(|name| format!(" `{name}`")).unwrap_or_default();
            return Err(format!("`--budget`: no kernel{name} was profiled"));
        }
        let counts = kernels.into_iter().map(|(kernel, counts)| (kernel, counts.named()[self.counter]));
        let word = |(kernel, (name, count))| {
            format!("kernel `{kernel}`: {name} is {}, over the budget of {}", grouped(count), grouped(self.most))
        };
        Ok(counts.filter(|&(_, (_, count))| count > self.most).map(word).collect())
    }
}
