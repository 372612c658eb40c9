//! `-Mpfo`: gives LLVM the counts that simulated runs have recorded.

use crate::feedback::Feedback;
use crate::flags::Flags;
use crate::llvm_text::{Module, Place, instruction};
use instruction::{opcode, operands, value_of};
use kernlens_front::Source;
use kernlens_pgo::{Counts, Profile};
use std::collections::BTreeMap;
use std::path::Path;

/// Returns the notes: a profile that cannot be used is named, and the build goes on without it.
pub fn apply(module: &mut Module, flags: &Flags, sources: &[&Source], feedback: &mut Feedback) -> Vec<String> {
    let path = flags.value("-Mpfo=file").unwrap_or(kernlens_pgo::DEFAULT_FILE);
    let profile = match Profile::read(Path::new(path)) {
        Ok(profile) => profile,
        Err(reason) => return vec![format!("{reason}; `-Mpfo` is ignored")],
    };
    let (mut files, mut notes) = (BTreeMap::new(), Vec::new());
    for source in sources {
        let name = source.path().to_string_lossy().trim_start_matches("./").to_owned();
        let has_run = profile.files.iter().any(|it| Path::new(&it.path).file_name() == source.path().file_name());
        match profile.of(source.bytes()) {
            Some(counts) => _ = files.insert(name, counts),
            None if has_run => notes.push(format!("the profile `{path}` is stale for `{name}`, and is ignored there")),
            None => {}
        }
    }
    if files.is_empty() && notes.is_empty() {
        notes.push(format!("the profile `{path}` is stale or of another program, and is ignored"));
    }
    weigh_branches(module, &files, feedback);
    notes
}

fn weigh_branches(module: &mut Module, files: &BTreeMap<String, &Counts>, feedback: &mut Feedback) {
    let (functions, metadata) = module.written();
    for function in functions {
        let is_choice = |line: &str| line.starts_with("br i1 ") || opcode(line) == "switch";
        let definitions = function.definitions();
        let mut sharers = BTreeMap::<Place, u32>::new();
        let places = function.lines().filter(|line| is_choice(line)).filter_map(|line| metadata.place_of(line));
        places.for_each(|place| *sharers.entry(place).or_default() += 1);
        // The branches of a macro have one place, so their counts are mixed. `__builtin_expect` outranks any count.
        for line in function.lines_mut().filter(|line| is_choice(line) && !line.contains("!prof")) {
            let Some(place) = metadata.place_of(line).filter(|place| sharers[place] == 1) else { continue };
            let Some(counts) = files.get(&place.file) else { continue };
            let is_merged = definitions.get(value_of(operands(line)[0])).is_some_and(|made| opcode(made) == "phi");
            let found = counts.loops.iter().find(|found| (found.line, found.column) == (place.line, place.column));
            let ways = instruction::successors(line).count();
            let branch = counts
                .branches
                .iter()
                .find(|branch| (branch.line, branch.column, branch.taken.len()) == (place.line, place.column, ways));
            let mut weights = match (found, branch) {
                // In a simulated run, the first half of `a && b` bypasses the test of the whole.
                (Some(found), _) if is_merged && ways == 2 => vec![found.trips, found.entries],
                (_, Some(branch)) if !is_merged => branch.taken.clone(),
                _ => continue,
            };
            let total: f64 = weights.iter().map(|&count| count as f64).sum();
            let text = match found {
                Some(found) => format!("Profile: {:.1} trips on average", found.mean_trips()),
                None if opcode(line) == "switch" => format!("Profile: switch ran {total} times"),
                None => {
                    let taken = weights[usize::from(is_negated(line))] as f64;
                    format!("Profile: branch taken {:.1}% of {total} times", 100.0 * taken / total)
                }
            };
            feedback.say(&["-Minfo=opt"], &place, text);
            if opcode(line) == "switch" {
                // LLVM has the default first.
                weights.rotate_right(1);
            }
            let scale = weights.iter().max().unwrap_or(&0) / u64::from(u32::MAX / 2) + 1;
            let list: String = weights.iter().map(|count| format!(", i32 {}", count / scale + 1)).collect();
            *line += &format!(", !prof !{}", metadata.add(format!("!{{!\"branch_weights\"{list}}}")));
        }
    }
}

/// For `!x`, clang tests `x` and swaps the ways. Its labels show which way is for a condition that holds.
fn is_negated(branch: &str) -> bool {
    let when_true = ["if.then", "cond.true", "land.lhs.true", "land.rhs", "lor.end"];
    instruction::successors(branch).nth(1).is_some_and(|label| when_true.iter().any(|start| label.starts_with(start)))
}

/// LLVM only peels and unrolls by trip counts in a function that has an entry count; which one does not matter.
pub fn mark_functions(module: &mut Module) {
    let weighed = module.callers_of(|it| it.is_written() && it.lines().any(|line| line.contains(", !prof !")));
    let (functions, metadata) = module.written();
    for function in functions.filter(|function| weighed.contains(&function.name)) {
        function.tail += &format!(" !prof !{}", metadata.add("!{!\"function_entry_count\", i64 1000000}"));
    }
}
