//! Directives and their clauses, as written.

mod parse;
mod rules;

pub use parse::parse;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Parallel,
    Kernels,
    Serial,
    Loop,
    Data,
    HostData,
    Atomic,
    EnterData,
    ExitData,
    Update,
    Wait,
    Cache,
    Init,
    Shutdown,
    Set,
    Declare,
    Routine,
}

impl Kind {
    pub fn computes(self) -> bool {
        matches!(self, Self::Parallel | Self::Kernels | Self::Serial)
    }

    pub fn has_body(self) -> bool {
        self.computes() || matches!(self, Self::Loop | Self::Data | Self::HostData | Self::Atomic)
    }
}

#[derive(Debug)]
pub struct Directive {
    pub kind: Kind,
    /// Such as `parallel loop`.
    pub title: &'static str,
    /// The arguments of `wait`, `cache` and `routine` are a clause of that name.
    pub clauses: Vec<Clause>,
    /// The expressions that clang is asked about.
    pub probes: Vec<String>,
    pub span: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Clause {
    /// The usual one of its spellings.
    pub name: &'static str,
    /// Such as `zero`, a reduction's operator or the word of `default`.
    pub word: String,
    pub items: Vec<Item>,
    pub values: Vec<Value>,
}

#[derive(Clone, Debug)]
pub struct Value {
    pub text: String,
    /// Its place among the directive's probes.
    pub probe: usize,
}

/// A variable or an array section.
#[derive(Debug)]
pub struct Item {
    pub text: String,
    /// What stands before the first range.
    pub base: Value,
    pub sections: Vec<Section>,
}

impl Item {
    pub fn limits(&self) -> impl Iterator<Item = &Value> {
        self.sections.iter().flat_map(|section| section.length.iter().chain([&section.lower]))
    }
}

#[derive(Debug)]
pub struct Section {
    pub lower: Value,
    pub length: Option<Value>,
}

pub const DATA_CLAUSES: [&str; 9] =
    ["copy", "copyin", "copyout", "create", "no_create", "present", "device_resident", "link", "deviceptr"];

impl Directive {
    pub fn is_combined(&self) -> bool {
        self.kind.computes() && self.title.ends_with("loop")
    }

    pub fn clause(&self, name: &str) -> Option<&Clause> {
        self.clauses.iter().rfind(|clause| clause.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.clause(name).is_some()
    }

    pub fn value(&self, name: &str) -> Option<&Value> {
        self.clause(name)?.values.first()
    }

    pub fn items<'a>(&'a self, names: &[&str]) -> Vec<(&'a Clause, &'a Item)> {
        let clauses = self.clauses.iter().filter(|clause| names.contains(&clause.name));
        clauses.flat_map(|clause| clause.items.iter().map(move |item| (clause, item))).collect()
    }
}
