//! Words why a launch did not finish.

use crate::RunOptions;
use kernlens_engine::{Limits, Stop, StopCause};
use kernlens_evidence::Kind;
use kernlens_report::{Stopped, plural};

pub fn explain(stop: &Stop, kernel: &str, options: &RunOptions) -> Option<Stopped> {
    let cause = match stop.cause {
        // Its finding says it all.
        StopCause::Deadlock if options.settings.checks.has(Kind::Deadlock) => return None,
        StopCause::Deadlock => "cannot go on".into(),
        StopCause::Interrupted => "was interrupted".into(),
        StopCause::TimedOut => format!("passed the timeout of {:?}", options.timeout.unwrap_or_default()),
        StopCause::PrintedTooMuch => format!("printed more than the limit of {} MiB", Limits::MAX_PRINTED >> 20),
    };
    let groups = plural(stop.groups, "work-group");
    let headline = format!("kernel `{kernel}` {cause}, with {} of {groups} finished", stop.groups_finished);
    let note = stop.unconfirmed_races.then(|| "some accesses may race, but there was no time left to find out".into());
    Some(Stopped::new(headline, &stop.positions, note.into_iter().collect()))
}
