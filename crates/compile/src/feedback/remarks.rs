//! Words the remarks of LLVM's passes.

use super::Feedback;
use crate::llvm_text::{Module, Place, instruction};
use yaml_rust2::{Yaml, YamlLoader};

pub const PASSES: &str = "^(inline|loop-unroll|loop-vectorize|slp-vectorizer|loop-idiom|loop-distribute|gvn|licm)$";

const LOOP: &[&str] = &["-Minfo=loop"];
const SIMD: &[&str] = &["-Minfo=vect", "-Minfo=loop"];
const NO_SIMD: &[&str] = &["-Mneginfo=vect", "-Mneginfo=loop"];

struct Remark<'a> {
    record: &'a Yaml,
    place: Place,
}

fn text(value: &Yaml) -> Option<String> {
    value.as_str().map(str::to_owned).or(value.as_i64().map(|number| number.to_string()))
}

impl Remark<'_> {
    fn arguments(&self) -> impl Iterator<Item = (&Yaml, &Yaml)> {
        self.record["Args"].as_vec().into_iter().flatten().filter_map(|argument| argument.as_hash()?.front())
    }

    fn argument(&self, key: &str) -> String {
        self.arguments().find(|(name, _)| name.as_str() == Some(key)).and_then(|(_, it)| text(it)).unwrap_or_default()
    }

    /// LLVM's own words, up to its advice.
    fn reason(&self) -> String {
        let whole: String = self.arguments().filter_map(|(_, value)| text(value)).collect();
        whole
            .trim_start_matches("loop not vectorized: ")
            .split(['\n', ';'])
            .next()
            .unwrap_or_default()
            .trim_end_matches('.')
            .to_owned()
    }
}

impl Feedback<'_> {
    /// `optimised` is the program that the remarks led to.
    pub fn note_remarks(&mut self, yaml: &str, optimised: &Module) {
        let is_reduction =
            |line: &&String| instruction::callee(line).is_some_and(|it| it.starts_with("llvm.vector.reduce"));
        let reductions = optimised.functions.iter().flat_map(|function| function.lines()).filter(is_reduction);
        let reducing: Vec<_> = reductions
            .filter_map(|line| {
                self.outline.loop_at(&optimised.metadata.place_of(line)?).map(|found| found.start.clone())
            })
            .collect();
        let mut gone = Vec::new();
        for record in &YamlLoader::load_from_str(yaml).unwrap_or_default() {
            let at = &record["DebugLoc"];
            let [line, column] = ["Line", "Column"].map(|key| at[key].as_i64().unwrap_or(0) as u32);
            let file = text(&at["File"]).unwrap_or_default().trim_start_matches("./").to_owned();
            let remark = Remark { record, place: Place { file, line, column } };
            let (pass, name) =
                (record["Pass"].as_str().unwrap_or_default(), record["Name"].as_str().unwrap_or_default());
            let around = self.outline.loop_at(&remark.place).map(|found| &found.start);
            gone.extend(around.filter(|start| name == "FullyUnrolled" && **start == remark.place));
            if matches!(name, "Inlined" | "AlwaysInline") {
                self.inlined_calls.push((remark.argument("Callee"), remark.place.clone()));
            }
            let holder = text(&record["Function"]).unwrap_or_default();
            self.inlined_at = self.only_call(&remark.place, &holder).filter(|_| pass != "inline");
            match (pass, name) {
                // These are now about a loop further out.
                ("gvn", "LoadPRE") | ("licm", _) if around.is_some_and(|start| gone.contains(&start)) => {}
                ("inline", name) => self.note_call(name, &remark),
                ("loop-vectorize", name) => self.note_simd(name, &remark, &reducing),
                (pass, name) => self.note_other(pass, name, &remark),
            }
        }
        self.inlined_at = None;
    }

    /// The call by which the code at `place` came into the function `holder`. A remark does not say which of several
    /// it is about, and stays with the callee then. So it does if the call itself is not shown.
    pub(super) fn only_call(&self, place: &Place, holder: &str) -> Option<Place> {
        let calls = &self.inlined_calls;
        let (mut function, mut found) = (self.outline.function_at(place)?, None);
        for _ in calls {
            if function.has_symbol(holder) || function.is_kernel || function.is_kernel_body {
                break;
            }
            let mut places = calls.iter().filter(|(callee, _)| function.has_symbol(callee)).map(|(_, place)| place);
            let call = places.next().filter(|first| places.all(|other| other == *first))?;
            (function, found) = (self.outline.function_at(call)?, Some(call.clone()));
        }
        found.filter(|_| self.flags.is_on("-Minfo=inline"))
    }

    fn note_call(&mut self, name: &str, remark: &Remark) {
        let callee = self.outline.named(&remark.argument("Callee"));
        let Some(callee) = callee.filter(|callee| !callee.is_kernel && !callee.is_kernel_body) else { return };
        let (title, Place { file, line, .. }, size) = (&callee.name, &callee.place, callee.statements);
        let (topics, text): (&[_], _) = match name {
            "Inlined" | "AlwaysInline" => {
                (&["-Minfo=inline"], format!("{title} inlined, size={size} (inline) file {file} ({line})"))
            }
            "TooCostly" => {
                (&["-Mneginfo=inline"], format!("{title} not inlined: too large, size={size}; -Minline would"))
            }
            "NeverInline" if remark.argument("Reason").contains("call site") => (
                &["-Mneginfo=ipa", "-Mneginfo=inline"],
                format!("{title} not inlined: it is in another file; -Mipa would"),
            ),
            "NeverInline" => (&["-Mneginfo=inline"], format!("{title} not inlined: a flag or an attribute forbids it")),
            _ => return,
        };
        self.say(topics, &remark.place, text);
    }

    fn is_written_loop(&self, place: &Place) -> bool {
        self.outline.loops.iter().any(|found| found.start == *place)
    }

    fn note_simd(&mut self, name: &str, remark: &Remark, reducing: &[Place]) {
        let place = &remark.place;
        if name == "Vectorized" {
            // The loops that the x86 target adds have no column.
            let subject = if self.is_written_loop(place) { "the loop" } else { "the loop over work-items" };
            let ending = if reducing.contains(place) { " containing reductions" } else { "" };
            if self.is_written_loop(place) || place.column == 0 {
                self.say(SIMD, place, format!("Generated vector simd code for {subject}{ending}"));
            }
            return;
        }
        // A loop that was unrolled away leaves its remarks to the loop over work-items.
        let Some(found) = self.outline.loop_at(place).filter(|_| place.column > 0) else { return };
        let text = match name {
            "UnsafeDep"
            | "CantIdentifyArrayBounds"
            | "CantReorderMemOps"
            | "CantCheckMemDepsAtRunTime"
            | "TooManyMemoryRuntimeChecks" => "Loop not vectorized: data dependency".to_owned(),
            "NonReductionValueUsedOutsideLoop" => "Loop not vectorized: data dependency through a variable".to_owned(),
            "CantVectorizeLibcall" | "CantVectorizeCall" => {
                "Loop not vectorized/parallelized: contains call".to_owned()
            }
            "VectorizationNotBeneficial" => "Loop not vectorized: may not be beneficial".to_owned(),
            "CantReorderFPOps" => {
                "Loop not vectorized: it would regroup a reduction; -Mvect=assoc allows that".to_owned()
            }
            _ if name == "CantComputeNumberOfIterations" || remark.reason().contains("uncountable loop") => {
                "Loop not vectorized/parallelized: not countable".to_owned()
            }
            _ if remark.reason().contains("explicitly request") => {
                "Loop not vectorized: the level is below -O2; -Mvect would raise it".to_owned()
            }
            _ if name.starts_with("Interleav")
                || matches!(name, "MissedDetails" | "AllDisabled" | "CantVectorizeInstruction") =>
            {
                return;
            }
            _ => format!("Loop not vectorized: {}", remark.reason()),
        };
        self.say(NO_SIMD, &found.start, text);
    }

    fn note_other(&mut self, pass: &str, name: &str, remark: &Remark) {
        let (place, count) = (&remark.place, remark.argument("UnrollCount"));
        let is_loop = self.is_written_loop(place);
        let around = self.outline.loop_at(place).map(|found| &found.start);
        let (topics, at, text): (&[_], _, _) = match (pass, name) {
            ("loop-unroll", _) if !is_loop => return,
            (_, "FullyUnrolled") => (LOOP, Some(place), format!("Loop unrolled {count} times (completely unrolled)")),
            (_, "PartialUnrolled") => (LOOP, Some(place), format!("Loop unrolled {count} times")),
            (_, "Peeled") => (LOOP, Some(place), format!("Loop peeled {} times", remark.argument("PeelCount"))),
            ("loop-unroll", _) => {
                (&["-Mneginfo=loop"], Some(place), format!("Loop not unrolled as asked: {}", remark.reason()))
            }
            ("loop-idiom", _) if !remark.argument("NewFunction").is_empty() => {
                let (kind, call) = if remark.argument("NewFunction").contains("memset") {
                    ("set", "memset")
                } else {
                    ("copy", "memcpy")
                };
                (LOOP, around, format!("Memory {kind} idiom, loop replaced by call to {call}"))
            }
            (_, "Distribute") => (LOOP, around, "Loop distributed".to_owned()),
            (_, "StoresVectorized") => {
                (&["-Minfo=vect"], Some(place), "Generated vector simd code for the statements".to_owned())
            }
            ("gvn", "LoadPRE") => (&["-Minfo=lre"], around, "Loop-carried redundant load removed".to_owned()),
            ("gvn", "LoadClobbered") if !remark.argument("OtherAccess").is_empty() => {
                (&["-Mneginfo=lre"], around, "Load repeated: a store between may overwrite it".to_owned())
            }
            ("licm", "Hoisted") if remark.argument("Inst") == "load" => {
                (&["-Minfo=opt"], around, "Invariant load hoisted out of the loop".to_owned())
            }
            (_, "LoadWithLoopInvariantAddressInvalidated") => {
                (&["-Mneginfo=opt"], around, "Invariant load not hoisted: the loop may overwrite it".to_owned())
            }
            _ => return,
        };
        at.into_iter().for_each(|place| self.say(topics, place, text.clone()));
    }
}
