//! Writes OpenCL C 1.2.
//!
//! That has no generic pointers, so each pointer's address space is inferred, and a routine is a template with a
//! parameter `@N` for the space of each pointer that it takes. Each of the user's names gets a suffix `__N`, so that
//! none can clash with OpenCL's.

mod atomics;
mod expression;
mod kernel;
mod loops;
pub mod maths;
mod reductions;
mod routine;
mod row;
mod single;
mod statement;
mod storage;
mod types;

use crate::schedule::Schedule;
use crate::tree::{Expr, Program, VarId};
use crate::{Probe, quote};
pub use kernel::{Argument, Kernel, Sharing};
pub use routine::export;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};

const PRELUDE: &str = include_str!("prelude.cl");
/// Around an offset in generated text, to give what follows that line.
const MARK: char = '\u{1}';

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    Fast,
    /// For the checking device: every loop that is declared independent is spread, and no mistake is mended.
    Checked,
}

/// The name of a fragment, with a letter for each of its parameters.
type Need = (String, String);

/// A kernel, a routine, a helper or a struct.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Fragment {
    text: String,
    needs: Vec<Need>,
}

/// The device code of one file. Object files hold it if it calls, or may be called by, another file's.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct DeviceCode {
    /// The name of the `struct __kl_unit` that the host code refers to.
    pub unit: String,
    fragments: BTreeMap<String, Fragment>,
    /// For each [`Variant`].
    kernels: [Vec<String>; 2],
    pub has_exports: bool,
}

impl DeviceCode {
    pub(crate) fn new(unit: String) -> Self {
        Self { unit, ..Self::default() }
    }

    /// As PGI names them.
    pub(crate) fn kernel_name(&self, function: &str, line: u32, variant: Variant) -> String {
        let stem = format!("{}_{line}_gpu", function.replace(|it: char| !it.is_ascii_alphanumeric(), "_"));
        match self.kernels[variant as usize].iter().filter(|known| known.starts_with(&stem)).count() {
            0 => stem,
            count => format!("{stem}{}", count + 1),
        }
    }

    pub fn has_kernels(&self) -> bool {
        !self.kernels[0].is_empty()
    }

    /// Fails with the name of a routine that neither it nor `others` has.
    pub fn source(&self, variant: Variant, others: &[Self]) -> Result<String, String> {
        let (mut text, mut done) = (PRELUDE.to_owned(), BTreeSet::new());
        for kernel in &self.kernels[variant as usize] {
            self.instantiate(&(kernel.clone(), String::new()), others, &mut done, &mut text)?;
        }
        Ok(text)
    }

    fn instantiate(
        &self,
        need: &Need,
        others: &[Self],
        done: &mut BTreeSet<Need>,
        text: &mut String,
    ) -> Result<(), String> {
        if !done.insert(need.clone()) {
            return Ok(());
        }
        let found = [self].into_iter().chain(others).find_map(|code| code.fragments.get(&need.0));
        let fragment = found.ok_or_else(|| need.0.rsplit_once("__").map_or(&*need.0, |(name, _)| name).to_owned())?;
        let fill = |template: &str| {
            need.1.chars().enumerate().fold(template.to_owned(), |text, (index, letter)| {
                text.replace(&Space::Parameter(index).letter(), &letter.to_string())
            })
        };
        for (name, spaces) in &fragment.needs {
            self.instantiate(&(name.clone(), fill(spaces)), others, done, text)?;
        }
        *text += &fill(&fragment.text);
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Space {
    Global,
    Local,
    Private,
    Parameter(usize),
}

impl Space {
    fn letter(self) -> String {
        match self {
            Self::Global => "g".into(),
            Self::Local => "l".into(),
            Self::Private => "p".into(),
            Self::Parameter(index) => format!("@{index}@"),
        }
    }
}

impl std::fmt::Display for Space {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "__kl_{}", self.letter())
    }
}

/// How generated code names a variable. An array is named as it decays.
#[derive(Clone)]
struct Binding {
    text: String,
    space: Space,
    /// For a pointer.
    target: Space,
}

/// One function while it is being written.
struct Writer<'w, 'e> {
    program: &'e Program<'e>,
    code: &'w mut DeviceCode,
    schedule: &'w Schedule<'e>,
    needs: Vec<Need>,
    bindings: HashMap<VarId, Binding>,
    /// Declarations that must stand at the top of a kernel.
    preamble: String,
    local_bytes: u64,
    parameters: Vec<String>,
    /// `None` in a routine, which the host cannot pass anything to.
    arguments: Option<Vec<Argument>>,
    /// Whether host code at the launch can name a variable.
    is_on_host: &'w dyn Fn(VarId) -> bool,
    hoisted: &'w [VarId],
    /// The offset of a kernel's only statement, and how many axes of the launch that has if it is a loop.
    root: Option<usize>,
    rank: usize,
    /// Where a routine's result points.
    result_target: Space,
    names: usize,
    follows_pointers: bool,
    /// Whether lanes may have used memory since the last barrier.
    needs_barrier: bool,
    /// The target of an atomic construct, and what stands for it.
    replaced: Option<(&'e Expr, String)>,
    /// The routines that are being written, outermost first.
    callers: Vec<String>,
}

impl<'w, 'e> Writer<'w, 'e> {
    fn new(program: &'e Program<'e>, code: &'w mut DeviceCode, schedule: &'w Schedule<'e>) -> Self {
        let (needs, bindings, preamble, parameters, callers) = Default::default();
        Self {
            program,
            code,
            schedule,
            needs,
            bindings,
            preamble,
            parameters,
            callers,
            local_bytes: 0,
            arguments: None,
            is_on_host: &|_| false,
            hoisted: &[],
            root: None,
            rank: 1,
            result_target: Space::Global,
            names: 0,
            follows_pointers: false,
            needs_barrier: false,
            replaced: None,
        }
    }

    fn fresh(&mut self, name: &str) -> String {
        self.names += 1;
        format!("{name}__{}", self.names)
    }

    fn need(&mut self, name: &str, spaces: String) {
        let need = (name.to_owned(), spaces);
        if !self.needs.contains(&need) {
            self.needs.push(need);
        }
    }

    fn finish(&mut self, name: String, text: &str) {
        let fragment = Fragment { text: with_lines(text, self.program.probe), needs: self.needs.clone() };
        self.code.fragments.insert(name, fragment);
    }
}

fn mark(at: usize) -> String {
    format!("{MARK}{at}{MARK}")
}

/// Turns marks into `#line`. A line without one belongs to the last mark.
fn with_lines(text: &str, probe: &Probe) -> String {
    let (mut out, mut place, mut file) = (String::new(), None, None);
    for line in text.lines().filter(|line| !line.is_empty()) {
        let mut shown = None;
        for (index, part) in line.split(MARK).enumerate() {
            if index % 2 == 1 {
                place = part.parse().ok().map(|at| probe.place(at));
                continue;
            }
            if let Some(place) = place.filter(|&place| shown != Some(place) && !part.trim().is_empty()) {
                out +=
                    &format!("{}#line {}", if shown.replace(place).is_some() { "\n" } else { "" }, place.line.max(1));
                if file.replace(&place.file) != Some(&place.file) {
                    out += &format!(" {}", quote(&*place.file));
                }
                out.push('\n');
            }
            out += part;
        }
        out.push('\n');
    }
    out
}
