//! Oclgrind's layout, which scripts search and count. Where it shows an LLVM instruction, this has our own message.

use crate::wording::triple;
use crate::{Finding, Location, MAPPED_READ, MAPPED_WRITE, Stopped};
use kernlens_evidence::{Access, Bound, Element, Evidence, Fault, Kind, Meeting, Place, Space, Usage, WorkItem};

/// What Oclgrind calls every program's own source.
pub const MAIN_FILE: &str = "input.cl";
const FATAL: &str = "OCLGRIND FATAL ERROR (kernlens:0)";
const NO_POSITION: &str = "Debugging information not available.";

struct Layout<'a> {
    evidence: &'a Evidence,
    finding: &'a Finding,
    is_main_file: &'a dyn Fn(&str) -> bool,
}

/// The entries for one occurrence; an atomic counts as a read and as a write.
pub fn entries(evidence: &Evidence, finding: &Finding, is_main_file: &dyn Fn(&str) -> bool) -> Vec<String> {
    let layout = Layout { evidence, finding, is_main_file };
    let invalid = |access: Access, space: Space, address: u64| {
        let verbs = [(!access.writes || access.atomic, "read"), (access.writes, "write")];
        let headline = |verb| format!("Invalid {verb} of size {} at {}", access.size, memory(space, address));
        verbs.iter().filter(|verb| verb.0).map(|verb| layout.plain(&headline(verb.1), access.by_group)).collect()
    };
    let headline = match &evidence.fault {
        Fault::OutOfBounds { bound: Bound::Dimension { index, length, .. }, .. } => {
            format!("Index ({index}) exceeds static array size ({length})")
        }
        Fault::ComponentOutOfRange { index, length } => format!("Index ({index}) exceeds static array size ({length})"),
        Fault::OutOfBounds { access, element, bound: Bound::Object { elements: Some(length), .. } }
            if let Some(index) = layout.subscript_of_array(element) =>
        {
            let exceeds = layout.plain(&format!("Index ({index}) exceeds static array size ({length})"), false);
            return [invalid(*access, element.space, element.address), vec![exceeds]].concat();
        }
        Fault::OutOfBounds { access, element, .. } | Fault::Dangling { access, element } => {
            return invalid(*access, element.space, element.address);
        }
        Fault::WrongSpace { access, element, pointer } => return invalid(*access, *pointer, element.address),
        Fault::WildPointer { access, address } | Fault::NullPointer { access, address, .. } => {
            return invalid(*access, Space::Global, *address);
        }
        Fault::ForeignPrivate { access } => return invalid(*access, Space::Private, 0),
        Fault::ParentMemory { access, space } => return invalid(*access, *space, 0),
        Fault::OutsideImage { access, .. } => return invalid(*access, Space::Global, 0),
        Fault::Forbidden { access, .. } if access.writes => "Invalid write to read-only buffer".into(),
        Fault::Forbidden { .. } => "Invalid read from write-only buffer".into(),
        Fault::Misaligned { access, .. } if access.atomic => format!("Unaligned address on {}", layout.called()),
        Fault::Misaligned { access, .. } => {
            let what = if access.writes { "store" } else { "load" };
            format!("Invalid memory {what} - source pointer is not aligned to the pointed type")
        }
        Fault::Race(race) => {
            let both_write = race.access.writes && race.other_access.writes;
            let kinds = [
                ("Read-write", !both_write || race.access.atomic || race.other_access.atomic),
                ("Write-write", both_write),
            ];
            let mut lines = vec![format!("Kernel: {}", finding.kernel), String::new()];
            lines.extend(layout.side("First entity:  ", race.access, evidence.item, &evidence.place));
            lines.push(String::new());
            lines.extend(layout.side("Second entity: ", race.other_access, race.other_item, &race.other_place));
            let place = memory(race.element.space, race.element.address);
            let kinds = kinds.iter().filter(|kind| kind.1);
            return kinds.map(|(kind, _)| entry(&format!("{kind} data race at {place}"), lines.clone())).collect();
        }
        &Fault::Divergence { meeting, arrived, expected, .. } => {
            let what = if meeting == Meeting::AsyncCopy { "copy" } else { "barrier" };
            let count = format!("Only {arrived} out of {expected} work-items executed {what}");
            return vec![layout.divergence(meeting, [vec![count], layout.position(&evidence.place)].concat())];
        }
        Fault::Disagreement { meeting, other, arguments: [previous, own], elsewhere } => {
            let call = |heading: String, place: &Place, arguments: &[u64]| {
                [vec![String::new(), heading], layout.position(place), passed(*meeting, arguments)].concat()
            };
            let own = call(
                format!("Work-item:  {}", entity(*other, false)),
                elsewhere.as_ref().unwrap_or(&evidence.place),
                own,
            );
            let previous = call("Previous work-items executed:".into(), &evidence.place, previous);
            return vec![layout.divergence(*meeting, [own, previous].concat())];
        }
        Fault::CopyNeverWaited => "Work-item finished without waiting for events".into(),
        Fault::InvalidEvent => "Invalid wait event".into(),
        Fault::Uninitialized { usage, .. } => match usage {
            Usage::Stored(element) => {
                format!("Uninitialized value written to {}", memory(element.space, element.address))
            }
            &Usage::Pointer { writes, space, address } => {
                let what = if writes { "write to" } else { "read from" };
                format!("Uninitialized address used to {what} {}", memory(space, address))
            }
            Usage::Address => "Instruction depends on an uninitialized index value".into(),
            Usage::Branch | Usage::Divisor | Usage::Argument(_) => "Controlflow depends on uninitialized value".into(),
        },
        Fault::Unreachable => format!("{FATAL}\nEncountered unreachable instruction"),
        _ => own_headline(finding),
    };
    vec![layout.plain(&headline, false)]
}

/// Oclgrind names a bad subscript after the access that it leads to.
pub fn reorder(occurrences: &mut [Evidence]) {
    let is_subscript =
        |found: &Evidence| matches!(found.fault, Fault::OutOfBounds { bound: Bound::Dimension { .. }, .. });
    let line = |found: &Evidence| (found.item.global, found.place.first().map(|at| at.line));
    let mut index = 1;
    while let Some([subscript, access]) = occurrences.get_mut(index - 1..=index) {
        let is_pair = is_subscript(subscript) && !is_subscript(access) && line(subscript) == line(access);
        if is_pair && access.fault.kind() == Kind::OutOfBounds {
            std::mem::swap(subscript, access);
            index += 1;
        }
        index += 1;
    }
}

pub fn stopped(stopped: &Stopped) -> String {
    entry(&format!("{FATAL}\n{}", stopped.headline), labelled(&stopped.locations))
}

pub fn fatal(reason: &str) -> String {
    format!("\n{FATAL}\n{reason}\n")
}

pub fn api_error(function: &str, error: &str, reason: &str) -> String {
    format!("\nOclgrind - OpenCL runtime error detected\n\tFunction: {function}\n\tError:    {error}\n\t{reason}\n\n")
}

/// The entry for a finding about the host program, if it is one that Oclgrind has.
pub fn known_of_host(finding: &Finding) -> Option<String> {
    let (kernel, message) = (&finding.kernel, &finding.message);
    let headline = match finding.rule.as_deref().filter(|_| !kernel.is_empty())? {
        MAPPED_READ => "Invalid read from buffer mapped for writing",
        MAPPED_WRITE => "Invalid write to mapped buffer",
        _ => return None,
    };
    Some(entry(headline, vec![format!("Kernel: {kernel}"), format!("  {message}"), NO_POSITION.into()]))
}

pub fn other_of_host(finding: &Finding) -> String {
    entry(&own_headline(finding), labelled(&finding.locations))
}

fn labelled(locations: &[Location]) -> Vec<String> {
    locations.iter().map(|at| format!("At line {} of {}: {}", at.line, at.file, at.label)).collect()
}

/// For what Oclgrind has no words for.
fn own_headline(finding: &Finding) -> String {
    format!("{:?} ({}): {}", finding.severity, finding.kind, finding.message)
}

fn entry(headline: &str, lines: Vec<String>) -> String {
    lines.iter().fold(format!("\n{headline}\n"), |text, line| text + "\t" + line + "\n") + "\t\n"
}

fn memory(space: Space, address: u64) -> String {
    let space = if matches!(space, Space::Local | Space::Private) { space } else { Space::Global };
    format!("{space} memory address {address:#x}")
}

fn entity(item: WorkItem, by_group: bool) -> String {
    let group = format!("Group{}", triple(item.group));
    if by_group { group } else { format!("Global{} Local{} {group}", triple(item.global), triple(item.local)) }
}

fn passed(meeting: Meeting, arguments: &[u64]) -> Vec<String> {
    match (meeting, arguments) {
        (Meeting::AsyncCopy, &[_, target, _, source, count, target_stride, source_stride, _, size]) => vec![
            format!("dest={target:#x}, src={source:#x}"),
            format!("elem_size={size}, num_elems={count}, src_stride={source_stride}, dest_stride={target_stride}"),
        ],
        (Meeting::Barrier(_), &[flags, ..]) => vec![format!("fence={flags:#x}, num_events=0")],
        (Meeting::WaitEvents, &[count, ..]) => vec![format!("fence=0x3, num_events={count}")],
        _ => Vec::new(),
    }
}

impl Layout<'_> {
    fn plain(&self, headline: &str, by_group: bool) -> String {
        let who =
            [format!("Kernel: {}", self.finding.kernel), format!("Entity: {}", entity(self.evidence.item, by_group))];
        entry(headline, [&who[..], &self.position(&self.evidence.place)].concat())
    }

    fn side(&self, heading: &str, access: Access, item: WorkItem, place: &Place) -> Vec<String> {
        [vec![format!("{heading}{}", entity(item, access.by_group))], self.position(place)].concat()
    }

    fn divergence(&self, meeting: Meeting, detail: Vec<String>) -> String {
        let what = if meeting == Meeting::AsyncCopy { "async copy" } else { "barrier" };
        let group = triple(self.evidence.item.group);
        let who = vec![format!("Kernel:     {}", self.finding.kernel), format!("Work-group: {group}")];
        entry(&format!("Work-group divergence detected ({what})"), [who, detail].concat())
    }

    fn position(&self, place: &Place) -> Vec<String> {
        let message = format!("  {}", self.finding.message);
        let Some(at) = place.first() else { return vec![message, NO_POSITION.into()] };
        let file = if (self.is_main_file)(&at.file) { MAIN_FILE } else { &at.file };
        let source = String::from_utf8_lossy(at.text.trim_ascii_start());
        let source = if source.is_empty() { "(source not available)" } else { &source };
        vec![message, format!("At line {} (column {}) of {file}:", at.line, at.column), format!("  {source}")]
    }

    /// The first index, if the source subscripts an array variable by its own name.
    fn subscript_of_array<'e>(&self, element: &'e Element) -> Option<&'e str> {
        let at = self.finding.locations.first().filter(|_| !element.is_buffer)?;
        let written: String = at.source.chars().skip(at.column.saturating_sub(1) as usize).collect();
        written.strip_prefix(&element.object).filter(|rest| rest.trim_start().starts_with('['))?;
        Some(element.path.strip_prefix('[')?.split_once(']')?.0)
    }

    /// The name of the atomic function that the finding points at.
    fn called(&self) -> String {
        let at = self.evidence.place.first();
        let rest = at.and_then(|at| at.text.get((at.column as usize).checked_sub(1)?..)).unwrap_or_default();
        let name = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
        let name: String = name.map(|&byte| char::from(byte)).collect();
        if name.starts_with("atom") { name } else { "atomic".into() }
    }
}
