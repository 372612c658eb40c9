//! What the source holds, taken before the optimiser blurs it.

use crate::llvm_text::{self, Metadata, Module, Place, instruction};
use std::collections::BTreeSet;

#[derive(Clone)]
pub struct Function {
    pub symbol: String,
    pub name: String,
    pub place: Place,
    /// Of its last statement.
    last_line: u32,
    /// Counted as the assignments, calls, tests and returns.
    pub statements: u32,
    pub is_kernel: bool,
    pub is_kernel_body: bool,
}

pub struct Loop {
    pub start: Place,
    pub last_line: u32,
}

#[derive(Default)]
pub struct Outline {
    /// In the order of the source.
    pub functions: Vec<Function>,
    pub loops: Vec<Loop>,
}

impl Function {
    /// `None` unless the user wrote it.
    pub fn of(function: &llvm_text::Function, metadata: &Metadata) -> Option<Self> {
        let subprogram = function.subprogram().filter(|_| function.is_defined())?;
        let is_statement = |line: &&String| match instruction::opcode(line) {
            "store" | "ret" | "switch" => true,
            "br" => line.contains("br i1"),
            "call" => instruction::result(line).is_none() && !line.contains("@llvm."),
            _ => false,
        };
        let places: BTreeSet<_> =
            function.lines().filter(is_statement).filter_map(|it| instruction::attachment(it, "dbg")).collect();
        Some(Self {
            symbol: function.name.clone(),
            name: metadata.string(subprogram, "name").unwrap_or_else(|| function.name.clone()),
            place: metadata.place(subprogram)?,
            last_line: places.iter().filter_map(|&node| metadata.place(node)).map(|it| it.line).max().unwrap_or(0),
            statements: places.len() as u32,
            is_kernel: function.is_kernel(),
            is_kernel_body: function.is_kernel_body(),
        })
    }

    /// LLVM quotes a symbol such as a lambda's in a program's text, but not in remarks.
    pub fn has_symbol(&self, symbol: &str) -> bool {
        self.symbol == symbol || self.symbol.starts_with('"') && llvm_text::unescape(&self.symbol) == symbol.as_bytes()
    }
}

impl Outline {
    pub fn of(module: &Module) -> Self {
        let metadata = &module.metadata;
        let mut functions: Vec<_> = module.functions.iter().filter_map(|it| Function::of(it, metadata)).collect();
        functions.sort_by(|a, b| a.place.cmp(&b.place));
        let lines = module.functions.iter().flat_map(llvm_text::Function::lines);
        let loops = lines.filter_map(|line| metadata.loop_span(instruction::attachment(line, "llvm.loop")?));
        Self { functions, loops: loops.map(|(start, end)| Loop { start, last_line: end.line }).collect() }
    }

    pub fn named(&self, symbol: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.has_symbol(symbol))
    }

    /// The innermost, since a lambda stands within another function.
    pub fn function_at(&self, place: &Place) -> Option<&Function> {
        let after = self.functions.partition_point(|it| (&it.place.file, it.place.line) <= (&place.file, place.line));
        let mut earlier = self.functions[..after].iter().rev().take_while(|it| it.place.file == place.file).peekable();
        let nearest = earlier.peek().copied();
        earlier.find(|function| function.last_line >= place.line).or(nearest)
    }

    /// The innermost.
    pub fn loop_at(&self, place: &Place) -> Option<&Loop> {
        let is_inside =
            |it: &&Loop| it.start.file == place.file && (it.start.line..=it.last_line).contains(&place.line);
        self.loops.iter().filter(is_inside).max_by_key(|found| &found.start)
    }
}
