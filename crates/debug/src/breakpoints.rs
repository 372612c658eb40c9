//! Breakpoints, which last from launch to launch, and watchpoints, which end with their memory.

use crate::expression::{self, Context, Expr, Value};
use crate::{Item, Reason, triple};
use kernlens_engine::Scene;
use kernlens_ir::{FileId, Function, Inst, Line, Module, Op, SourceFile, Space, passes};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::Path;

/// The most bytes that one watchpoint covers, since they are compared after each store.
const MOST_WATCHED: u64 = 1 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub enum Target {
    /// A host program passes its source as a string with no name, so a file is known by its text if that is at hand.
    Line {
        path: String,
        text: String,
        line: u32,
    },
    Function(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Breakpoint {
    pub number: u32,
    pub target: Target,
    pub item: Option<Item>,
    pub condition: Option<String>,
}

struct Armed {
    breakpoint: Breakpoint,
    condition: Option<Expr>,
    /// Where it lies in the running program, once that is known.
    lines: Option<Vec<(FileId, u32)>>,
}

struct Watchpoint {
    number: u32,
    text: String,
    /// For private and local memory, a work-item that has it.
    owner: Option<Item>,
    address: u64,
    value: Value,
}

#[derive(Default)]
pub struct Breakpoints {
    armed: Vec<Armed>,
    watchpoints: Vec<Watchpoint>,
    last_number: u32,
}

impl Target {
    /// `None` if the file has no such line. Its text is empty if it is not at hand.
    pub fn at_line(path: &str, text: &[u8], line: u32) -> Option<Self> {
        let text = String::from_utf8_lossy(text).into_owned();
        let is_within = line > 0 && (text.is_empty() || line as usize <= text.lines().count());
        is_within.then(|| Self::Line { path: path.into(), text, line })
    }

    pub fn is_in(&self, file: &SourceFile) -> bool {
        match self {
            Self::Line { path, text, .. } if text.is_empty() || file.text.is_empty() => {
                Path::new(path).ends_with(&file.path)
            }
            Self::Line { text, .. } => *text == String::from_utf8_lossy(&file.text),
            Self::Function(_) => false,
        }
    }

    /// A line without code stands for the next that has some.
    fn lines(&self, module: &Module) -> Vec<(FileId, u32)> {
        let &Self::Line { line, .. } = self else { return Vec::new() };
        let mut starts = BTreeSet::new();
        for mut function in module.functions.values().filter(|function| function.is_defined()).cloned() {
            passes::mark_for_debugging(&mut function, false);
            let marks = function.placed().filter(|inst| matches!(inst.op, Op::Line(Line::First | Line::Later)));
            starts.extend(marks.map(|inst| (inst.position.file, inst.position.line)));
        }
        let files = module.files.iter().filter(|(_, file)| self.is_in(file));
        files.filter_map(|(id, _)| starts.range((id, line)..=(id, u32::MAX)).next().copied()).collect()
    }
}

/// The one work-item for which a condition can hold, if it plainly says so. It then need not be tried on the others.
fn only_item(condition: &Expr, scene: &Scene) -> Option<Item> {
    let range = &scene.launch().range;
    let id = |axis: usize| condition.pinned_id(axis).or((range.global[axis] == 1).then_some(range.offset[axis]));
    Some([id(0)?, id(1)?, id(2)?])
}

impl Breakpoints {
    pub fn next_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    pub fn add(&mut self, breakpoint: Breakpoint) -> Result<(), String> {
        let condition = breakpoint.condition.as_deref().map(expression::parse).transpose()?;
        self.armed.push(Armed { breakpoint, condition, lines: None });
        Ok(())
    }

    pub fn all(&self) -> impl Iterator<Item = &Breakpoint> {
        self.armed.iter().map(|armed| &armed.breakpoint)
    }

    pub fn watch(&mut self, text: &str, context: &Context, number: Option<u32>) -> Result<u32, String> {
        let value = context.evaluate(&expression::parse(text)?)?;
        let address = value.address.ok_or("it is not in memory")?;
        if value.ty.size(context.types()) > MOST_WATCHED {
            return Err(format!("it is larger than the limit of {} MiB", MOST_WATCHED >> 20));
        }
        let is_shared = matches!(context.scene.space_of(address), Some(Space::Global | Space::Constant));
        let owner = (!is_shared).then(|| context.scene.work_item(context.lane).global);
        let (value, number) = (context.load(value)?, number.unwrap_or_else(|| self.next_number()));
        self.watchpoints.push(Watchpoint { number, text: text.to_owned(), owner, address, value });
        Ok(number)
    }

    pub fn start_launch(&mut self) {
        self.clear_watchpoints();
        self.armed.iter_mut().for_each(|armed| armed.lines = None);
    }

    /// Keeps those with lower numbers.
    pub fn clear_breakpoints_from(&mut self, first: u32) {
        self.armed.retain(|armed| armed.breakpoint.number < first);
    }

    pub fn clear_watchpoints(&mut self) {
        self.watchpoints.clear();
    }

    /// Returns whether there was one with this number.
    pub fn delete(&mut self, number: u32) -> bool {
        let breakpoints = self.armed.extract_if(.., |armed| armed.breakpoint.number == number).count();
        breakpoints + self.watchpoints.extract_if(.., |watchpoint| watchpoint.number == number).count() > 0
    }

    /// One line for each. `current` is the file that needs no name.
    pub fn list(&self, current: Option<&SourceFile>) -> Vec<String> {
        let breakpoints = self.all().map(|Breakpoint { number, target, item, condition }| {
            let place = match target {
                Target::Line { line, .. } if current.is_some_and(|file| target.is_in(file)) => format!("Line {line}"),
                Target::Line { path, line, .. } => format!("Line {line} of {path}"),
                Target::Function(name) => format!("Function {name}"),
            };
            let item = item.map(|item| format!(", work-item {}", triple(item))).unwrap_or_default();
            let condition = condition.as_ref().map(|condition| format!(", if {condition}")).unwrap_or_default();
            format!("Breakpoint {number}: {place}{item}{condition}")
        });
        breakpoints
            .chain(self.watchpoints.iter().map(|watch| format!("Watchpoint {}: {}", watch.number, watch.text)))
            .collect()
    }

    /// The lowest of the active lanes that stops at the scene's line.
    pub fn hit(&mut self, scene: &Scene, line: Line) -> Option<(usize, Reason)> {
        let (position, function) = scene.position().filter(|_| line != Line::Resumed)?;
        let hits = self.armed.iter_mut().filter_map(|Armed { breakpoint, condition, lines }| {
            let is_here = match &breakpoint.target {
                Target::Function(name) => line == Line::First && name == function,
                target => {
                    let lines = lines.get_or_insert_with(|| target.lines(&scene.program().module));
                    lines.contains(&(position.file, position.line))
                }
            };
            let test = |lane: usize| {
                let context = Context { scene, lane, frame: 0 };
                let holds = condition.as_ref().map_or(Ok(true), |condition| context.holds(condition));
                (holds != Ok(false)).then(|| (lane, Reason::Breakpoint(breakpoint.number, holds.err())))
            };
            match breakpoint.item.or_else(|| only_item(condition.as_ref().filter(|_| is_here)?, scene)) {
                _ if !is_here => None,
                Some(item) => scene.lane_of(item).filter(|&lane| scene.is_active(lane)).and_then(test),
                None => scene.active().find_map(test),
            }
        });
        hits.min_by_key(|&(lane, _)| lane)
    }

    /// A watchpoint whose memory the instruction has changed, with the lane that wrote it.
    pub fn changed(&mut self, scene: &Scene, call: (&Function, &Inst)) -> Option<(usize, Reason)> {
        if self.watchpoints.is_empty() || matches!(call.1.op, Op::Load(_) | Op::Barrier(_) | Op::WaitEvents) {
            return None;
        }
        let first = scene.active().next().filter(|_| !call.1.args.is_empty())?;
        self.watchpoints.iter_mut().find_map(|watch| {
            let lane = watch.owner.map_or(Some(first), |owner| scene.lane_of(owner))?;
            let size = watch.value.bytes.len() as u64;
            let bytes = scene.read(lane, watch.address, size).filter(|bytes| *bytes != watch.value.bytes)?;
            let changed = bytes.iter().zip(&watch.value.bytes).position(|(new, old)| new != old)? as u64;
            let context = Context { scene, lane, frame: 0 };
            let old = context.show(&watch.value);
            watch.value.bytes = bytes;
            let change = format!("{}: {old} -> {}", watch.text, context.show(&watch.value));
            // Of the lanes whose access starts nearest below the byte, the last has had the last word.
            let distance = |&lane: &usize| (watch.address + changed).wrapping_sub(scene.operand(call, 0, 0, lane));
            let writer = match scene.space_of(watch.address) {
                Some(Space::Private) => lane,
                _ => scene.active().min_by_key(|lane| (distance(lane), std::cmp::Reverse(*lane)))?,
            };
            Some((writer, Reason::Watchpoint(watch.number, change)))
        })
    }
}
