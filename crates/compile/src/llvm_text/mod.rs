//! LLVM's text form, as far as flags and the x86 target need to edit it.
//!
//! Only text that LLVM 22 itself has printed is read, so the layout is known: one instruction a line. LLVM checks
//! every edit when it reads the result.

mod ascii;
pub mod instruction;
mod loops;
mod metadata;

pub use ascii::use_ascii_names;
use instruction::{closing, split_outside};
pub use kernlens_front::BODY_PREFIX;
pub use loops::Loop;
pub use metadata::{Metadata, Place, unescape};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

const LINKAGES: [&str; 9] = [
    "dso_local",
    "internal",
    "private",
    "linkonce_odr",
    "weak_odr",
    "weak",
    "available_externally",
    "hidden",
    "protected",
];

#[derive(Clone, Default)]
pub struct Module {
    /// The target, types, variables, attribute groups and named metadata.
    pub lines: Vec<String>,
    pub functions: Vec<Function>,
    pub metadata: Metadata,
}

#[derive(Clone, Default)]
pub struct Function {
    /// Between `define` or `declare` and the name: linkage, calling convention and result.
    pub lead: String,
    /// Without the `@`, and in quotes if LLVM needs them.
    pub name: String,
    pub params: Vec<String>,
    pub attributes: Vec<String>,
    /// After the attributes: metadata, mostly.
    pub tail: String,
    /// Empty for a declaration.
    pub blocks: Vec<Block>,
}

#[derive(Clone, Default)]
pub struct Block {
    /// Empty for an entry block without a name.
    pub label: String,
    pub lines: Vec<String>,
}

impl Module {
    pub fn parse(text: &str) -> Self {
        let mut module = Self::default();
        module.append(text);
        module
    }

    /// Adds more text. A definition takes the place of its declaration.
    pub fn append(&mut self, text: &str) {
        let groups: BTreeMap<_, _> = text
            .lines()
            .filter_map(|line| line.strip_prefix("attributes ")?.strip_suffix(" }")?.split_once(" = { "))
            .collect();
        let mut known: BTreeMap<_, _> = self.functions.iter().map(|it| it.name.clone()).zip(0..).collect();
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'));
        while let Some(line) = lines.next() {
            if let Some(header) = line.strip_prefix("define ").or(line.strip_prefix("declare ")) {
                let mut function = Function::parse(header.trim_end_matches(" {"), &groups);
                if line.ends_with('{') {
                    function.blocks = parse_blocks(&mut lines.by_ref().take_while(|line| *line != "}"));
                }
                match known.get(&function.name) {
                    Some(&index) if function.is_defined() => self.functions[index] = function,
                    Some(_) => {}
                    None => {
                        known.insert(function.name.clone(), self.functions.len());
                        self.functions.push(function);
                    }
                }
            } else if !self.metadata.take(line) {
                self.lines.push(line.to_owned());
            }
        }
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    pub fn kernels(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|function| function.is_kernel() && !function.is_constructor())
    }

    /// The user's functions, beside the metadata that edits to them need.
    pub fn written(&mut self) -> (impl Iterator<Item = &mut Function>, &mut Metadata) {
        (self.functions.iter_mut().filter(|function| function.is_written()), &mut self.metadata)
    }

    /// In bytes, by OpenCL's rules for layout: the size of a type, and its alignment.
    pub fn layout(&self, ty: &str) -> (u64, u64) {
        let inside = |skipped: usize| ty.get(skipped..ty.len().saturating_sub(skipped)).unwrap_or_default();
        let repeated = || inside(1).split_once(" x ").map(|(count, of)| (count.parse().unwrap_or(0), self.layout(of)));
        let fields = |skipped| split_outside(inside(skipped), ',').map(|field| self.layout(field));
        let whole = |size| (size, size);
        match ty.as_bytes() {
            [b'<', b'{', ..] => (fields(2).map(|(size, _)| size).sum(), 1),
            [b'{', ..] => {
                let place = |(end, most): (u64, u64), (size, alignment)| {
                    (end.next_multiple_of(alignment) + size, most.max(alignment))
                };
                let (end, alignment) = fields(1).fold((0, 1), place);
                (end.next_multiple_of(alignment), alignment)
            }
            [b'[', ..] => {
                repeated().map_or((0, 1), |(count, (size, alignment))| (size.saturating_mul(count), alignment))
            }
            [b'<', ..] => repeated().map_or((0, 1), |(count, (size, _))| whole((size * count).next_power_of_two())),
            [b'%', ..] => {
                let body = self.lines.iter().find_map(|line| line.strip_prefix(ty)?.strip_prefix(" = type "));
                body.map_or((0, 1), |body| self.layout(body))
            }
            b"i1" | b"i8" => whole(1),
            b"i16" | b"half" => whole(2),
            b"i32" | b"float" => whole(4),
            [b'p', ..] if self.lines.iter().any(|line| line.starts_with("target datalayout = \"e-p:32:")) => whole(4),
            _ => whole(8),
        }
    }

    /// The functions that call one of `roots`, directly or not, and the roots themselves.
    pub fn callers_of(&self, roots: impl Fn(&Function) -> bool) -> BTreeSet<String> {
        let edges = self.functions.iter().flat_map(|it| it.callees().map(move |callee| (callee, it.name.as_str())));
        let roots = self.functions.iter().filter(|function| roots(function)).map(|function| function.name.as_str());
        distances(roots, edges).into_keys().collect()
    }

    /// For each function that `roots` reach, the fewest calls that it takes.
    pub fn depths_below(&self, roots: impl Fn(&Function) -> bool) -> BTreeMap<String, u32> {
        let edges = self.functions.iter().flat_map(|it| it.callees().map(move |callee| (it.name.as_str(), callee)));
        distances(self.functions.iter().filter(|function| roots(function)).map(|it| it.name.as_str()), edges)
    }
}

/// The name, type and alignment of the variable in local memory that a line defines.
pub fn local_variable(line: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = line.split_once(" = ").filter(|(name, _)| name.starts_with('@'))?;
    let (_, rest) = rest.split_once("addrspace(3) global ")?;
    let mut parts = split_outside(rest, ',');
    let ty = parts.next()?.rsplit_once(' ')?.0;
    Some((name, ty, parts.find_map(|part| part.strip_prefix("align ")).unwrap_or("16")))
}

/// Breadth first.
fn distances<'a>(
    roots: impl IntoIterator<Item = &'a str>,
    edges: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> BTreeMap<String, u32> {
    let mut next = BTreeMap::<_, Vec<_>>::new();
    edges.into_iter().for_each(|(from, to)| next.entry(from).or_default().push(to));
    let mut queue: std::collections::VecDeque<_> = roots.into_iter().map(|root| (root, 0)).collect();
    let mut found = BTreeMap::new();
    while let Some((name, distance)) = queue.pop_front() {
        found.entry(name.to_owned()).or_insert(distance);
        queue.extend(next.remove(name).into_iter().flatten().map(|to| (to, distance + 1)));
    }
    found
}

fn parse_blocks(lines: &mut dyn Iterator<Item = &str>) -> Vec<Block> {
    let mut blocks = Vec::<Block>::new();
    while let Some(line) = lines.next() {
        let first = line.split(' ').next().unwrap_or(line);
        if let Some(label) = first.strip_suffix(':') {
            blocks.push(Block { label: label.to_owned(), lines: Vec::new() });
            continue;
        }
        let mut line = line.to_owned();
        if first == "switch" && line.ends_with('[') {
            for case in &mut *lines {
                line.extend([" ", case]);
                if case.starts_with(']') {
                    break;
                }
            }
        }
        match blocks.last_mut() {
            Some(block) => block.lines.push(line),
            None => blocks.push(Block { label: String::new(), lines: vec![line] }),
        }
    }
    blocks
}

impl Function {
    fn parse(header: &str, groups: &BTreeMap<&str, &str>) -> Self {
        let (lead, rest) = header.split_once(" @").unwrap_or_default();
        let (name, rest) = rest.split_at(rest.find('(').unwrap_or(0));
        let (params, rest) = rest.split_at(closing(rest));
        let params = split_outside(params.trim_start_matches('('), ',').map(str::to_owned).collect();
        let mut function = Self { lead: lead.to_owned(), name: name.to_owned(), params, ..Self::default() };
        // Functions have no address to compare in OpenCL, so `unnamed_addr` says nothing.
        for word in split_outside(rest.trim_start_matches(')'), ' ').filter(|word| !word.ends_with("unnamed_addr")) {
            match groups.get(word) {
                Some(group) => function.attributes = split_outside(group, ' ').map(str::to_owned).collect(),
                None if matches!(word, "alwaysinline" | "noinline") => function.attributes.push(word.to_owned()),
                None => function.tail.extend([" ", word]),
            }
        }
        function
    }

    pub fn is_defined(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// Whether the user wrote it. The built-in library has no line numbers.
    pub fn is_written(&self) -> bool {
        self.is_defined() && self.subprogram().is_some()
    }

    pub fn is_kernel(&self) -> bool {
        self.is_defined() && self.lead.split(' ').any(|word| word.ends_with("_kernel"))
    }

    /// C++ for OpenCL has a kernel that runs the constructors of global objects.
    pub fn is_constructor(&self) -> bool {
        self.name.starts_with("_GLOBAL__")
    }

    pub fn is_kernel_body(&self) -> bool {
        self.name.contains(BODY_PREFIX)
    }

    pub fn attachment(&self, kind: &str) -> Option<u32> {
        instruction::attachment(&self.tail, kind)
    }

    pub fn subprogram(&self) -> Option<u32> {
        self.attachment("dbg")
    }

    pub fn lines(&self) -> impl Iterator<Item = &String> {
        self.blocks.iter().flat_map(|block| &block.lines)
    }

    pub fn lines_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.blocks.iter_mut().flat_map(|block| &mut block.lines)
    }

    /// The instruction that makes each value.
    pub fn definitions(&self) -> BTreeMap<String, String> {
        self.lines().filter_map(|line| Some((instruction::result(line)?.to_owned(), line.clone()))).collect()
    }

    pub fn callees(&self) -> impl Iterator<Item = &str> {
        self.lines().filter_map(|line| instruction::callee(line))
    }

    pub fn has(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|present| present == attribute)
    }

    /// Removes the attributes that start with any of these.
    pub fn unset(&mut self, starts: &[&str]) {
        self.attributes.retain(|attribute| !starts.iter().any(|start| attribute.starts_with(start)));
    }

    /// Sets an attribute with a value, such as `"frame-pointer"="all"`.
    pub fn set(&mut self, key: &str, value: impl fmt::Display) {
        self.unset(&[&format!("\"{key}\"")]);
        self.attributes.push(format!("\"{key}\"=\"{value}\""));
    }

    pub fn set_inlined(&mut self, is_inlined: bool) {
        self.unset(&["alwaysinline", "noinline", "optnone"]);
        self.attributes.push(if is_inlined { "alwaysinline" } else { "noinline" }.to_owned());
    }

    pub fn is_internal(&self) -> bool {
        self.lead.starts_with("internal ") || self.lead.starts_with("private ")
    }

    pub fn set_linkage(&mut self, linkage: &str) {
        let kept = self.lead.split(' ').filter(|word| !LINKAGES.contains(word));
        self.lead = [linkage].into_iter().chain(kept).collect::<Vec<_>>().join(" ");
        self.tail =
            split_outside(&self.tail, ' ').filter(|word| !word.starts_with("comdat")).collect::<Vec<_>>().join(" ");
    }
}

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        for function in &self.functions {
            let Function { lead, name, params, attributes, tail, blocks } = function;
            let header = format!("{lead} @{name}({}) {} {tail}", params.join(", "), attributes.join(" "));
            if blocks.is_empty() {
                writeln!(out, "declare {header}")?;
                continue;
            }
            writeln!(out, "define {header} {{")?;
            for block in blocks {
                if !block.label.is_empty() {
                    writeln!(out, "{}:", block.label)?;
                }
                block.lines.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
            }
            writeln!(out, "}}")?;
        }
        self.metadata.fmt(out)
    }
}
