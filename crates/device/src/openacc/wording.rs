//! Findings in programs from `kernlens cc`. Their kernels are generated, so each finding is put back into the terms of
//! the C source: its names, its lines and its array sections.

use super::Section;
use crate::{Device, Storage};
use kernlens_evidence::Kind;
use kernlens_report::{Finding, Location};
use std::ops::Range;
use std::sync::Arc;

const FIRST_READ: &str = " is read here before any write";

/// For an error that ends the program.
pub fn report_directive(message: &str, file: String, line: u32, function: String) {
    let (message, help) =
        message.split_once("; ").map_or((message, None), |(message, help)| (message, Some(help.into())));
    let message = if line == 0 { format!("`{function}` fails: {message}") } else { message.to_owned() };
    let locations = Vec::from_iter((line > 0).then(|| locate(file, line, "", "in this directive", function)));
    Device::get().record(crate::Record::Finding(Finding {
        locations,
        help,
        ..Finding::of_host(Kind::ApiError, message)
    }));
}

/// Takes off what the compiler adds to a name: `__3`, a routine's `__3gp`, and `__3s[0]` for a single object.
fn plain(text: &str) -> String {
    let mut parts = text.split("__");
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let digits = part.trim_start_matches('_');
        let rest = digits.trim_start_matches(|letter: char| letter.is_ascii_digit());
        match rest.strip_prefix("s[0]").unwrap_or(rest.trim_start_matches(['g', 'l', 'p', 's'])) {
            after if rest.len() < digits.len() && !after.starts_with(|it: char| it.is_alphanumeric()) => {
                result.extend([&part[..part.len() - digits.len()], after]);
            }
            _ => result.extend(["__", part]),
        }
    }
    result
}

/// The first name in backticks, without its subscripts and members.
fn first_name(text: &str) -> &str {
    text.split('`').nth(1).unwrap_or_default().split(['[', '.']).next().unwrap_or_default()
}

/// Makes the subscripts of an array count from its element 0, and not from the start of its section.
fn shift(text: &str, name: &str, first: i64) -> String {
    let start = format!("`{name}[");
    let mut parts = text.split(&start);
    let head = parts.next().unwrap_or_default().to_owned();
    parts.fold(head, |text, part| {
        match part.split_once(']').and_then(|(index, rest)| Some((index.parse::<i64>().ok()?, rest))) {
            Some((index, rest)) => format!("{text}{start}{}]{rest}", index.saturating_add(first)),
            None => format!("{text}{start}{part}"),
        }
    })
}

/// The use of a name in a line, with its subscripts: one that is assigned to if `is_write`, and else one that is not.
fn find_use(line: &str, name: &str, is_write: bool) -> Option<Range<usize>> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let starts = line
        .match_indices(name)
        .map(|(at, _)| at)
        .filter(|&at| !line[..at].ends_with(is_word) && !line[at + name.len()..].starts_with(is_word));
    let uses: Vec<_> = starts
        .map(|start| {
            let mut depth = 0;
            let ends = |letter| {
                depth += i32::from(letter == '[') - i32::from(letter == ']');
                depth < 0 || (depth == 0 && letter != ']')
            };
            start..line[start + name.len()..].find(ends).map_or(line.len(), |length| start + name.len() + length)
        })
        .collect();
    let is_assigned = |span: &&Range<usize>| {
        line[span.end..].trim_start().strip_prefix('=').is_some_and(|rest| !rest.starts_with('='))
    };
    uses.iter().find(|span| is_assigned(span) == is_write).or(uses.first()).filter(|_| !name.is_empty()).cloned()
}

fn locate(file: String, line: u32, name: &str, label: &str, function: String) -> Location {
    let text = crate::host::caller::source_line(file.as_ref(), line);
    let is_write = ["written", "stored", "updated"].iter().any(|word| label.contains(word));
    let span = find_use(&text, name, is_write).unwrap_or(text.len() - text.trim_start().len()..text.len());
    Location::in_host(file, line, text, span, label, function)
}

/// `storages` are those of the launch, with the kernel's names for them.
pub(crate) fn reword(finding: &mut Finding, storages: &[(Arc<Storage>, Arc<str>)]) {
    let first_read = finding.locations.iter().position(|place| place.label.ends_with(FIRST_READ));
    let subject = first_read.map_or(&finding.message, |index| &finding.locations[index].label).clone();
    let generated = storages.iter().find(|(_, name)| {
        subject
            .split('`')
            .nth(1)
            .is_some_and(|it| it.strip_prefix(&**name).is_some_and(|rest| !rest.starts_with(char::is_numeric)))
    });
    let section = generated.and_then(|(storage, _)| storage.section.lock().clone());
    let name = plain(first_name(&subject));
    let restate = |text: &str| shift(&plain(text), &name, section.as_ref().map_or(0, |section| section.first));

    finding.message = restate(&finding.message);
    finding.help = finding.help.as_deref().map(restate);
    finding.notes = finding.notes.iter().map(|note| restate(note)).collect();
    for place in &mut finding.locations {
        *place = locate(
            place.file.clone(),
            place.line,
            &name,
            restate(&place.label).trim_end_matches(", with no barrier between"),
            plain(&place.function),
        );
    }
    // These are about the variables of generated code.
    finding.locations.retain(|place| !place.label.contains("__kl_"));
    let element = restate(&format!("`{}`", subject.split('`').nth(1).unwrap_or_default()));
    let clause = match (finding.kind, &section, first_read) {
        (Kind::DataRace, ..) => {
            finding.help = Some(match element.contains('[') {
                true => "the trips of the loop are not independent: use `atomic`, make the array `private`, or make the loop `seq`".into(),
                false => format!("name `{name}` in a `reduction` or `private` clause of the loop, or update it under `atomic`"),
            });
            None
        }
        (Kind::OutOfBounds, Some(section), _) if section.text.contains('[') => {
            let access = finding.message.split(", b").next().unwrap_or_default();
            finding.message = format!("{access}, outside the section `{}` that is on the device", section.text);
            finding.help = Some("a section is written `[first:length]`; widen it, or narrow the loop".into());
            Some(section)
        }
        (Kind::Uninitialized, Some(section), Some(index)) if section.line > 0 || section.is_stale => {
            let (rule, problem, help) = match section.is_stale {
                true => (
                    "stale-device-copy",
                    "the host has changed it since it was copied in",
                    "add `#pragma acc update device` after the change",
                ),
                false => (
                    "not-copied-in",
                    "it was never copied in or written there",
                    "use `copyin` or `copy` for it, or `update device`",
                ),
            };
            (finding.rule, finding.help) = (Some(rule.into()), Some(help.into()));
            finding.message = format!("{element} is read on the device, but {problem}");
            finding.locations.drain(..index.min(finding.locations.len()));
            finding.locations.iter_mut().take(1).for_each(|place| place.label = "read here".into());
            Some(section)
        }
        _ => None,
    };
    if let Some(Section { file, line: line @ 1.., text, .. }) = clause {
        let function = finding.locations.first().map(|place| place.function.clone()).unwrap_or_default();
        finding.locations.push(locate(
            file.clone(),
            *line,
            &name,
            &format!("`{text}` is put on the device here"),
            function,
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_suffixes_and_nothing_else() {
        assert_eq!(
            plain("`a__3[2].x__0`, `sum__12s[0]`, `f__77gp`, `__kl_x`, `b___4`, `c__2d`"),
            "`a[2].x`, `sum`, `f`, `__kl_x`, `b_`, `c__2d`"
        );
        assert_eq!(shift("`a[0]` and `aa[1]` and `a[-1][2]`", "a", 5), "`a[5]` and `aa[1]` and `a[4][2]`");
    }

    #[test]
    fn a_read_and_a_write_are_told_apart() {
        let line = "  a[k[i]] = ba[i] + a[i - 1];";
        assert_eq!(
            [true, false].map(|is_write| &line[find_use(line, "a", is_write).unwrap()]),
            ["a[k[i]]", "a[i - 1]"]
        );
    }
}
