//! Puts evidence into words.

mod memory;
mod together;
mod values;

use crate::{Finding, Location, Severity, plural, span};
use kernlens_evidence::{Access, Crowd, Element, Evidence, Fault, Place};

/// A finding while it is being worded.
struct Words<'a> {
    evidence: &'a Evidence,
    finding: Finding,
}

impl Finding {
    pub fn new(evidence: &Evidence, kernel: &str) -> Self {
        let finding = Self {
            kind: evidence.fault.kind(),
            rule: evidence.fault.rule().map(str::to_owned),
            severity: Severity::Error,
            message: String::new(),
            kernel: kernel.to_owned(),
            count: evidence.count,
            count_is_lower_bound: evidence.count_is_lower_bound,
            is_of_host: false,
            work_item: evidence.item.global,
            work_group: evidence.item.group,
            locations: Vec::new(),
            notes: Vec::new(),
            help: None,
        };
        let mut words = Words { evidence, finding };
        words.describe();
        words.finding
    }

    /// For a run in which a flag, and not the source, has made pointers `restrict`.
    pub fn blame_safe_pointers(&mut self) {
        if self.kind == kernlens_evidence::Kind::RestrictAlias {
            self.notes.push("`-Msafeptr` makes every pointer parameter `restrict`".into());
            self.help = Some("pass memory that does not overlap, or drop `-Msafeptr` and `restrict`".into());
        }
    }
}

impl Words<'_> {
    fn describe(&mut self) {
        match self.evidence.fault {
            Fault::OutOfBounds { access, ref element, ref bound } => self.out_of_bounds(access, element, bound),
            Fault::WildPointer { access, address } => self.wild_pointer(access, address),
            Fault::NullPointer { access, ref argument, .. } => self.null_pointer(access, argument.as_deref()),
            Fault::ComponentOutOfRange { index, length } => self.component_out_of_range(index, length),
            Fault::Misaligned { access, ref element, align } => self.misaligned(access, element, align),
            Fault::Forbidden { access, ref element } => self.forbidden(access, element),
            Fault::WrongSpace { access, ref element, pointer } => self.wrong_space(access, element, pointer),
            Fault::Dangling { access, ref element } => self.dangling(access, element),
            Fault::ParentMemory { access, space } => self.parent_memory(access, space),
            Fault::ForeignPrivate { access } => self.foreign_private(access),
            Fault::OutsideImage { access, ref image, ref at, ref size } => self.outside_image(access, image, at, size),
            Fault::ImageMisuse { access, ref image, ref misuse } => self.image_misuse(access, image, misuse),
            Fault::Alias { access, ref element, ref pointer, based_access, ref based_place, based_item } => {
                self.alias(access, element, pointer, (based_access, based_place, based_item))
            }
            Fault::Dependence { access, ref element, earlier_access, ref earlier_place } => {
                self.dependence(access, element, (earlier_access, earlier_place))
            }
            Fault::FloatException { exception, operation, ref operands, result } => {
                self.float_exception(exception, operation, operands, result)
            }
            Fault::Race(ref race) => self.race(race),
            Fault::Divergence { meeting, arrived, expected, ref absent } => {
                self.divergence(meeting, arrived, expected, absent)
            }
            Fault::Disagreement { other, elsewhere: Some(ref place), .. } => self.other_barrier(other, place),
            Fault::Disagreement { meeting, other, .. } => self.disagreement(meeting, other),
            Fault::CopyNeverWaited => self.copy_never_waited(),
            Fault::InvalidEvent => self.invalid_event(),
            Fault::Deadlock { ref waiting, groups_not_started } => self.deadlock(waiting, groups_not_started),
            Fault::Uninitialized { ref usage, ref origin } => self.uninitialized(usage, origin.as_ref()),
            Fault::DivisionByZero { is_remainder } => self.division_by_zero(is_remainder),
            Fault::Overflow { operator, operands, bits } => self.overflow(operator, operands, bits),
            Fault::Unreachable => self.unreachable(),
        }
    }

    fn item(&self) -> String {
        format!("work-item {}", triple(self.evidence.item.global))
    }

    /// Such as "work-item (3,0,0) reads".
    fn doer(&self, access: Access) -> String {
        format!("{} {}", party(access, self.evidence.item), verb(access))
    }

    /// The message, and the label of the fault's own place.
    fn say(&mut self, message: String, label: &str) {
        self.finding.message = message;
        let is_access = !matches!(
            self.evidence.fault,
            Fault::DivisionByZero { .. } | Fault::Overflow { .. } | Fault::FloatException { .. }
        );
        self.finding.locations.extend(locations(&self.evidence.place, label, is_access));
    }

    fn also(&mut self, place: &Place, label: &str) {
        for location in locations(place, label, true) {
            let is_shown = |known: &Location| {
                (&known.file, known.line, known.column, &known.label)
                    == (&location.file, location.line, location.column, &location.label)
            };
            if !self.finding.locations.iter().any(is_shown) {
                self.finding.locations.push(location);
            }
        }
    }

    fn help(&mut self, help: impl Into<String>) {
        self.finding.help = Some(help.into());
    }
}

/// The place with its label, and then each call that led there.
fn locations(place: &Place, label: &str, is_access: bool) -> Vec<Location> {
    let callers = place.iter().map(|callee| format!("`{}` is called here", callee.function));
    let locate = |(at, label): (&kernlens_evidence::Location, String)| {
        let whole_line = at.text.len() - at.text.trim_ascii_start().len()..at.text.len();
        let span =
            (at.column as usize).checked_sub(1).map_or(whole_line, |point| span::around(&at.text, point, is_access));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned();
        let column = |byte: usize| {
            if at.text.is_empty() { at.column.max(1) } else { text(&at.text[..byte]).chars().count() as u32 + 1 }
        };
        Location {
            file: at.file.clone(),
            line: at.line,
            column: column(span.start),
            end_column: column(span.end),
            label,
            function: at.function.clone(),
            source: text(&at.text),
            next_source: text(&at.next_text),
        }
    };
    place.iter().zip([label.to_owned()].into_iter().chain(callers)).map(locate).collect()
}

pub fn crowd_location(crowd: &Crowd, doing: &str) -> Vec<Location> {
    let label = match crowd.count {
        1 => format!("work-item {} is{doing} here", triple(crowd.first.global)),
        count => {
            format!("{} are{doing} here, the first being {}", plural(count, "work-item"), triple(crowd.first.global))
        }
    };
    locations(&crowd.place, &label, true)
}

pub fn triple([x, y, z]: [u64; 3]) -> String {
    format!("({x},{y},{z})")
}

fn party(access: Access, item: kernlens_evidence::WorkItem) -> String {
    match access.by_group {
        true => format!("an asynchronous copy of work-group {}", triple(item.group)),
        false => format!("work-item {}", triple(item.global)),
    }
}

fn verb(access: Access) -> &'static str {
    match (access.atomic, access.writes) {
        (false, false) => "reads",
        (false, true) => "writes",
        (true, false) => "atomically reads",
        (true, true) => "atomically updates",
    }
}

fn participle(access: Access) -> &'static str {
    if access.writes { "written" } else { "read" }
}

fn object_name(element: &Element) -> String {
    if element.object.is_empty() {
        format!("an unnamed {} object", element.space)
    } else {
        format!("`{}`", element.object)
    }
}

fn name(element: &Element) -> String {
    match (element.object.is_empty(), element.path.is_empty() && element.offset != 0) {
        (true, _) | (_, true) => format!("byte {} of {}", element.offset, object_name(element)),
        _ => format!("`{}{}`", element.object, element.path),
    }
}
