//! The profile as one HTML page. It has no script and loads nothing, and all that the user wrote is escaped.

mod pictures;

use crate::Profile;
use crate::advice::{self, Advice};
use crate::counts::share;
use crate::data::{KernelProfile, LineProfile, Step};
use crate::text::{self, grouped, percent};
use kernlens_report::{Finding, Severity};
use quick_xml::escape::escape;
use std::collections::BTreeSet;
use std::fmt::Write;

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">",
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">",
    "<meta name=\"viewport\" content=\"width=device-width\"><title>kernlens profile</title><style>",
    include_str!("style.css"),
    "</style></head><body>",
);
/// Each with what it means.
const COLUMNS: [(&str, &str); 10] = [
    ("Runs", "Work-items that ran the line, as it is written"),
    ("Operations", "Of all work-items, in optimised code"),
    ("Lanes", "The share of a warp's lanes that are active"),
    ("Diverged", "The share of branches that split their warp"),
    ("Bytes", "Of global and local memory"),
    ("Requests", "To global and local memory, by whole warps"),
    ("Sectors", "Of global memory that the requests touch"),
    ("Coalesced", "The share of sectors that the bytes would need if they lay together"),
    ("Conflicts", "Bank conflicts, and atomics that wait for another of their warp"),
    ("Share", "Of the kernel's warp operations, sectors and conflicts"),
];
/// Lines this near to code are shown with it.
const CONTEXT: u32 = 3;
const MOST_PICTURES: usize = 6;
const MOST_STEPS: usize = 2000;

/// What stands between backticks is code.
fn prose(text: &str) -> String {
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => escape(part).into_owned(),
        _ => format!("<code>{}</code>", escape(part)),
    };
    text.split('`').enumerate().map(part).collect()
}

fn finding_note(finding: &Finding) -> String {
    let severity = if finding.severity == Severity::Error { "error" } else { "warning" };
    format!("<p class=\"{severity}\"><b>{severity}[{}]</b> {}</p>", finding.kind, prose(&finding.message))
}

fn cells(profile: &Profile, kernel: &KernelProfile, line: &LineProfile) -> [String; COLUMNS.len()] {
    let (it, count) = (&line.counts, |count| if count == 0 { String::new() } else { grouped(count) });
    let part = |share: Option<f64>| if share.is_some() { percent(share) } else { String::new() };
    [
        grouped(line.executions),
        count(it.operations),
        part(it.active_lanes(profile.device.warp())),
        part(share(it.divergent_branches, it.branches).filter(|&share| share > 0.0)),
        count(it.global_bytes + it.local_bytes),
        count(it.global_requests + it.local_requests),
        count(it.global_sectors),
        part(it.coalescing()),
        count(it.bank_conflicts + it.atomic_collisions),
        part(share(it.turns(), kernel.totals.turns()).filter(|&share| share > 0.0)),
    ]
}

struct Section<'a> {
    profile: &'a Profile,
    kernel: &'a KernelProfile,
    advice: Vec<Advice<'a>>,
    findings: Vec<&'a Finding>,
}

impl Section<'_> {
    fn listing(&self, html: &mut String, lines: &[LineProfile]) {
        let (file, kernel) = (&*lines[0].file, self.kernel);
        let hottest = kernel.lines.iter().map(|line| line.counts.turns()).max().unwrap_or(0);
        let last = self.profile.sources.get(file).map_or(0, Vec::len) as u32;
        let near = |it: &LineProfile| {
            it.line.saturating_sub(CONTEXT).max(1)..=it.line.saturating_add(1).min(last).max(it.line)
        };
        let shown: BTreeSet<_> = lines.iter().flat_map(near).collect();
        let heads: String =
            COLUMNS.iter().map(|(name, meaning)| format!("<th title=\"{meaning}\">{name}</th>")).collect();
        let _ = write!(
            html,
            "<div class=\"scroll\"><table class=\"source\"><tr><th></th><th class=\"text\">{}</th>{heads}</tr>",
            escape(file)
        );
        for &number in &shown {
            let line = lines.binary_search_by_key(&number, |line| line.line).ok().map(|at| &lines[at]);
            let heat = line.and_then(|line| share(line.counts.turns(), hottest)).unwrap_or(0.0);
            let gap = if number > 1 && !shown.contains(&(number - 1)) { " gap" } else { "" };
            let class = if line.is_some_and(|line| line.executions == 0) { "unreached" } else { "line" };
            let source = escape(self.profile.source(file, number));
            let _ = write!(
                html,
                "<tr class=\"{class}{gap}\" style=\"--heat:{heat:.2}\"><td>{number}</td><td class=\"text\">{source}</td>"
            );
            let cells = line.map(|line| cells(self.profile, kernel, line)).unwrap_or_default();
            cells.iter().for_each(|cell| _ = write!(html, "<td>{cell}</td>"));
            let is_here = |finding: &&&Finding| {
                finding.locations.first().is_some_and(|at| (&*at.file, at.line) == (file, number))
            };
            let advice = self.advice.iter().filter(|it| (it.file, it.line) == (file, number));
            let advice = advice.map(|it| format!("<p class=\"advice\">{}</p>", prose(&it.text())));
            let notes: String = self.findings.iter().filter(is_here).map(|it| finding_note(it)).chain(advice).collect();
            html.push_str("</tr>\n");
            if !notes.is_empty() {
                let _ = write!(
                    html,
                    "<tr class=\"notes\"><td></td><td colspan=\"{}\">{notes}</td></tr>",
                    COLUMNS.len() + 1
                );
            }
        }
        html.push_str("</table></div>");
    }

    fn write(&self, html: &mut String) {
        let (profile, kernel) = (self.profile, self.kernel);
        let _ = write!(
            html,
            "<section><h2><code>{}</code> <small>{}</small></h2><div class=\"top\"><dl>",
            escape(&kernel.name),
            text::heading(kernel)
        );
        text::facts(profile.device, kernel)
            .iter()
            .for_each(|(label, fact)| _ = write!(html, "<dt>{label}</dt><dd>{fact}</dd>"));
        let _ = write!(html, "</dl>{}</div>", pictures::roofline(profile.device, &kernel.totals));
        kernel.lines.chunk_by(|a, b| a.file == b.file).for_each(|lines| self.listing(html, lines));
        let mut accesses: Vec<_> = kernel.accesses.iter().collect();
        accesses.sort_by_key(|it| std::cmp::Reverse(it.counts.turns() + it.counts.local_requests));
        html.push_str("<div class=\"patterns\">");
        for access in accesses.into_iter().take(MOST_PICTURES) {
            let subject = prose(&advice::subject(profile, access));
            let picture = pictures::pattern(profile.device, access);
            let _ = write!(html, "<figure><figcaption>Line {}: {subject}</figcaption>{picture}</figure>", access.line);
        }
        html.push_str("</div></section>\n");
    }
}

fn timeline(html: &mut String, steps: &[Step]) {
    let size = |step: &Step| match *step {
        Step::Launch { global_bytes: bytes, .. } | Step::Transfer { bytes, .. } => bytes,
    };
    let most = steps.iter().map(size).max().unwrap_or(0);
    html.push_str("<section><h2>Launches and transfers</h2><table class=\"timeline\"><tr><th></th><th class=\"text\">Step</th><th>Bytes</th><th></th></tr>");
    for (number, step) in (1..).zip(steps).take(MOST_STEPS) {
        let sizes = |[x, y, z]: [u64; 3]| format!("{x}×{y}×{z}");
        let (class, what) = match step {
            Step::Launch { kernel, global_size, local_size, .. } => (
                "launch",
                format!(
                    "<code>{}</code> on {} in groups of {}",
                    escape(kernel),
                    sizes(*global_size),
                    sizes(*local_size)
                ),
            ),
            Step::Transfer { kind, .. } => ("transfer", kind.describe().into()),
        };
        let (bytes, width) = (grouped(size(step)), 300.0 * share(size(step), most).unwrap_or(0.0));
        let bar = format!("<div class=\"bar\" style=\"width:{width:.0}px\"></div>");
        let _ = writeln!(
            html,
            "<tr class=\"{class}\"><td>{number}</td><td class=\"text\">{what}</td><td>{bytes}</td><td>{bar}</td></tr>"
        );
    }
    let rest =
        steps.len().checked_sub(MOST_STEPS + 1).map(|rest| format!("<p>The JSON report has {} more.</p>", rest + 1));
    let _ = write!(html, "</table>{}</section>", rest.unwrap_or_default());
}

pub fn page(profile: &Profile, findings: &[Finding]) -> String {
    let mut html = format!("{HEAD}<h1>kernlens profile <small>{}</small></h1>", text::rules(profile.device));
    for finding in findings {
        let place = finding.locations.first().map(|at| format!("{}:{}", at.file, at.line)).unwrap_or_default();
        let _ = write!(html, "<div class=\"finding\"><code>{}</code>{}</div>", escape(&place), finding_note(finding));
    }
    for kernel in &profile.kernels {
        let findings = findings.iter().filter(|finding| finding.kernel == kernel.name).collect();
        Section { profile, kernel, advice: advice::advise(profile, kernel), findings }.write(&mut html);
    }
    if profile.timeline.len() > 1 {
        timeline(&mut html, &profile.timeline);
    }
    html + "</body></html>\n"
}
