//! `-Minfo` and `-Mneginfo`, in PGI's layout and with its key phrases, which users' scripts match.

mod remarks;

use crate::flags::Flags;
use crate::listing::Listing;
use crate::llvm_text::{Module, Place, instruction};
use crate::outline::Outline;
use crate::resources::{Resources, mix};
use crate::target::Target;
pub use remarks::PASSES;
use std::collections::{BTreeMap, BTreeSet};

/// By a line of the function, and by a line of the body that is inlined there.
type ByLine = BTreeMap<(u32, Option<u32>), Vec<String>>;

/// Messages about lines, by function.
pub(crate) struct Feedback<'a> {
    flags: &'a Flags,
    outline: &'a Outline,
    messages: BTreeMap<(Place, &'a str), ByLine>,
    /// While a remark about an inlined body is worded, the call that brought it.
    inlined_at: Option<Place>,
    /// The symbol of each callee, and the place of the call.
    inlined_calls: Vec<(String, Place)>,
}

pub(crate) fn is_wanted(flags: &Flags) -> bool {
    flags.is_on("-Minfo") || flags.is_on("-Mneginfo")
}

impl<'a> Feedback<'a> {
    pub fn new(flags: &'a Flags, outline: &'a Outline) -> Self {
        Self { flags, outline, messages: BTreeMap::new(), inlined_at: None, inlined_calls: Vec::new() }
    }

    /// Keeps the message if one of `topics`, such as `-Minfo=loop`, was asked for.
    pub fn say(&mut self, topics: &[&str], place: &Place, text: impl Into<String>) {
        let is_asked = topics.iter().any(|key| self.flags.is_on(key)) && !self.flags.is_off(topics[0]);
        let (place, inner) = self.inlined_at.as_ref().map_or((place, None), |call| (call, Some(place.line)));
        if let Some(function) = self.outline.function_at(place).filter(|_| is_asked) {
            let of_function = self.messages.entry((function.place.clone(), &function.name)).or_default();
            let (said, text) = (of_function.entry((place.line, inner)).or_default(), text.into());
            if !said.contains(&text) {
                said.push(text);
            }
        }
    }

    /// For when the code that the messages were about is not used.
    pub fn forget(&mut self) {
        self.messages.clear();
    }

    pub fn note_resources(&mut self, target: &Target, kernels: &[Resources]) {
        let headline = match target {
            Target::Nvidia(_) => "Generating Tesla code",
            Target::Amd(_) => "Generating Radeon code",
            Target::X86(_) => "Generating Multicore code",
            _ => "Generating SPIR-V code",
        };
        let outline = self.outline;
        for (kernel, written) in kernels.iter().filter_map(|kernel| Some((kernel, outline.named(&kernel.kernel)?))) {
            let figures = [
                kernel.registers.map(|count| format!("{count} registers")),
                kernel.spill_bytes.map(|bytes| format!("{bytes} bytes spilled")),
                Some(format!("{} bytes local memory", kernel.local_bytes)),
                kernel.occupancy.as_ref().map(|occupancy| format!("{}% occupancy", occupancy.percent)),
            ];
            let figures: Vec<_> = figures.into_iter().flatten().collect();
            self.say(&["-Minfo=accel"], &written.place, headline);
            self.say(&["-Minfo=accel"], &written.place, format!("{target}: {}", figures.join(", ")));
            if let Some(bytes @ 1..) = kernel.private_bytes.or(kernel.spill_bytes) {
                let text = format!("{bytes} bytes not kept in registers: spills, or arrays with indices that vary");
                self.say(&["-Mneginfo=accel"], &written.place, text);
            }
        }
    }

    /// What only the final code shows.
    pub fn note_code(&mut self, listing: &Listing) {
        let mut prefetches = BTreeMap::<_, u32>::new();
        for (symbol, instruction) in
            listing.functions.iter().flat_map(|(name, all)| all.iter().map(move |it| (name, it)))
        {
            let place = Place { file: listing.file(instruction).to_owned(), line: instruction.line, column: 0 };
            if mix::is_fused_multiply_add(instruction.mnemonic()) {
                self.inlined_at = self.only_call(&place, symbol);
                self.say(&["-Minfo=opt"], &place, "FMA (fused multiply-add) instruction(s) generated");
            } else if instruction.mnemonic().starts_with("prefetch") {
                let start = self.outline.loop_at(&place).map_or(place, |found| found.start.clone());
                *prefetches.entry((start, symbol, instruction.innermost_loop)).or_default() += 1;
            }
        }
        for ((start, symbol, _), count) in prefetches {
            self.inlined_at = self.only_call(&start, symbol);
            self.say(&["-Minfo=loop"], &start, format!("Generated {count} prefetch instructions for the loop"));
        }
        self.inlined_at = None;
    }

    /// LLVM has no remark for this, so a loop is fused if it holds the stores of one beside it.
    pub fn note_fusion(&mut self, optimised: &Module) {
        let (metadata, outline) = (&optimised.metadata, self.outline);
        for function in &optimised.functions {
            for found in function.loops() {
                let Some((start, end)) = metadata.loop_span(found.node) else { continue };
                let stores = function.lines_in(&found).filter(|line| instruction::opcode(line) == "store");
                let homes = stores.filter_map(|line| outline.loop_at(&metadata.place_of(line)?));
                let owner = |place| outline.function_at(place).map(|it| &it.symbol);
                let beside = homes.filter(|it| it.last_line < start.line || it.start.line > end.line);
                let all: BTreeSet<_> =
                    beside.map(|it| &it.start).filter(|it| owner(it) == owner(&start)).chain([&start]).collect();
                if let (Some(first), count @ 2..) = (all.first(), all.len()) {
                    self.say(&["-Minfo=loop"], first, format!("{count} loops fused"));
                }
            }
        }
    }

    /// `before` and `after` are the program on either side of the optimiser.
    pub fn note_parameters(&mut self, before: &Module, after: &Module) {
        for written in &self.outline.functions {
            let (Some(old), Some(new)) = (before.function(&written.symbol), after.function(&written.symbol)) else {
                continue;
            };
            let pointers = |params: &[String]| params.iter().filter(|param| param.starts_with("ptr")).count();
            if let Some(count @ 1..) = old.params.len().checked_sub(new.params.len()) {
                self.say(&["-Minfo=ipa"], &written.place, format!("IPA: {count} argument(s) removed"));
            } else if pointers(&new.params) < pointers(&old.params) {
                self.say(&["-Minfo=ipa"], &written.place, "IPA: pointer argument(s) replaced by values");
            }
        }
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        for ((_, name), lines) in &self.messages {
            text += &format!("{name}:\n");
            for (&(line, inner), said) in lines {
                let (line, width) = inner.map_or((line, 7), |line| (line, 11));
                text += &format!("{line:width$}, {}\n", said.join(&format!("\n{:width$}  ", "")));
            }
        }
        text
    }
}

pub struct HostRemark {
    pub function: String,
    pub line: u32,
    pub text: String,
}

/// For host code, from LLVM's text of it as written and as optimised, its remarks, and where OpenMP's regions start.
pub fn of_host(flags: &Flags, texts: &[String; 3], regions: impl Iterator<Item = (String, u32)>) -> Vec<HostRemark> {
    let [written, optimised] = [&texts[0], &texts[1]].map(|text| Module::parse(text));
    let mut outline = Outline::of(&written);
    let is_generated = |name: &str| name.contains(".omp") || name.starts_with("__kl_");
    outline.functions.retain(|it| !is_generated(&it.symbol) && !it.place.file.contains("/usr/"));
    let mut feedback = Feedback::new(flags, &outline);
    feedback.note_remarks(&texts[2], &optimised);
    feedback.note_parameters(&written, &optimised);
    for (file, line) in regions {
        let place = Place { file: file.trim_start_matches("./").to_owned(), line, column: 0 };
        feedback.say(&["-Minfo=mp"], &place, "Parallel region activated");
    }
    let mut remarks = Vec::new();
    for ((_, function), lines) in feedback.messages {
        let said = lines.into_iter().flat_map(|(line, texts)| texts.into_iter().map(move |text| (line, text)));
        remarks.extend(said.map(|((line, _), text)| HostRemark { function: function.to_owned(), line, text }));
    }
    remarks
}

/// A line for each of the user's functions, as written.
pub(crate) fn call_graph(module: &Module, outline: &Outline) -> String {
    let mut text = String::new();
    for written in outline.functions.iter().filter(|function| !function.is_kernel) {
        let callees = module.function(&written.symbol).into_iter().flat_map(|function| function.callees());
        let names: BTreeSet<_> = callees.filter_map(|it| Some(outline.named(it)?.name.as_str())).collect();
        let names = Vec::from_iter(names).join(", ");
        text += &format!("{} calls {}\n", written.name, if names.is_empty() { "nothing" } else { &names });
    }
    text
}
