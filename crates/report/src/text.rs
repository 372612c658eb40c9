//! Findings for a terminal, with their source lines. The text has colour codes, for the output stream to drop.

use crate::wording::triple;
use crate::{Finding, Location, Severity, Stopped};
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

/// Places further apart than this many lines are shown separately.
const NEAR: u32 = 200;

pub fn plural(count: u64, noun: &str) -> String {
    let ending = if count == 1 {
        ""
    } else if noun.ends_with("ch") {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{ending}")
}

pub fn render(finding: &Finding) -> String {
    render_with(&Renderer::styled(), finding)
}

/// With no colour codes.
pub fn render_plain(finding: &Finding) -> String {
    render_with(&Renderer::plain(), finding)
}

fn render_with(renderer: &Renderer, finding: &Finding) -> String {
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let group = with_source(
        Group::with_title(level.primary_title(&finding.message).id(finding.kind.to_string())),
        &finding.locations,
    );
    let (kernel, place) = (&finding.kernel, triple(finding.work_group));
    let tally = match (finding.count, finding.count_is_lower_bound) {
        (1, _) if finding.is_of_host => "once".into(),
        (count, _) if finding.is_of_host => plural(count, "time"),
        (1, false) => format!("once in kernel `{kernel}`, in work-group {place}"),
        (count, is_lower_bound) => {
            let at_least = if is_lower_bound { "at least " } else { "" };
            format!("{at_least}{} in kernel `{kernel}`; first in work-group {place}", plural(count, "time"))
        }
    };
    let notes = finding.notes.iter().map(|note| Level::NOTE.message(note));
    let help = finding.help.iter().map(|help| Level::HELP.message(help));
    renderer.render(&[group.element(Level::NOTE.no_name().message(tally)).elements(notes).elements(help)])
}

/// Says where the work-items of a launch were when it was stopped.
pub fn render_stop(Stopped { headline, locations, notes }: &Stopped) -> String {
    let group = with_source(Group::with_title(Level::ERROR.with_name("stopped").primary_title(headline)), locations);
    Renderer::styled().render(&[group.elements(notes.iter().map(|note| Level::NOTE.message(note)))])
}

fn with_source<'a>(mut group: Group<'a>, locations: &'a [Location]) -> Group<'a> {
    let mut rest: Vec<_> = locations.iter().enumerate().collect();
    while let Some(&(_, leader)) = rest.first() {
        if leader.source.is_empty() {
            rest.remove(0);
            let origin = Origin::path(&leader.file).line(leader.line as usize).char_column(leader.column as usize);
            group = group.element(origin).element(Level::NOTE.no_name().message(&leader.label));
            continue;
        }
        let is_near = |(_, other): &mut (usize, &Location)| {
            other.file == leader.file && other.line.abs_diff(leader.line) <= NEAR && !other.source.is_empty()
        };
        group = group.element(snippet(rest.extract_if(.., is_near).collect()));
    }
    group
}

/// Lines that are not known stay blank, and the renderer folds them away.
fn snippet<'a>(mut places: Vec<(usize, &'a Location)>) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    places.sort_by_key(|(_, place)| place.line);
    let (first, mut text, mut annotations) = (places[0].1, String::new(), Vec::new());
    let mut shown: Option<(&Location, usize)> = None;
    for &(index, place) in &places {
        let start = match shown {
            Some((last, start)) if last.line == place.line => start,
            _ => {
                if let Some((last, _)) = shown {
                    let gap = (place.line - last.line) as usize;
                    text += &format!("\n{}{}", if gap > 1 { &last.next_source } else { "" }, "\n".repeat(gap - 1));
                }
                text += &place.source;
                text.len() - place.source.len()
            }
        };
        shown = Some((place, start));
        let source = &text[start..];
        let byte = |column: u32| {
            start + source.char_indices().nth(column.saturating_sub(1) as usize).map_or(source.len(), |(byte, _)| byte)
        };
        let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        annotations.push(kind.span(byte(place.column)..byte(place.end_column.max(place.column))).label(&place.label));
    }
    Snippet::source(text).path(&first.file).line_start(first.line as usize).annotations(annotations)
}
