//! Runs the kernels in `tests/kernels`. Comments in them say how, and what must come out:
//!
//! - `// options: ...` gives the build options of the file, and `// flags: ...` more arguments for kernlens.
//! - `// launch: GLOBAL / LOCAL HEADERS` starts a case, which runs the next kernel. Sizes are like `8` or `4x2`.
//! - `// with: HEADERS` goes on with a launch that is too long for one line.
//! - `// gives: VALUES` is its output when `BUG` is 0. It must then have no finding.
//! - `// expect: KIND` marks a line that a finding must name when `BUG` is 1. Each finding must name a marked line.

use crate::harness::Folder;
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Case {
    pub launch: String,
    pub kernel: String,
    pub output: Vec<String>,
    marks: BTreeSet<(String, u64)>,
}

pub fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.split_once(&format!("// {name}: "))?.1.trim())
}

pub fn cases(source: &str) -> Vec<Case> {
    let mut cases = Vec::<Case>::new();
    for (line, number) in source.lines().zip(1..) {
        if let Some(launch) = directive(line, "launch") {
            let (global, rest) = launch.split_once(" / ").unwrap();
            let (local, headers) = rest.split_once(' ').unwrap_or((rest, ""));
            let sizes = |text: &str| text.split('x').chain(["1", "1"]).take(3).collect::<Vec<_>>().join(" ");
            cases.push(Case { launch: format!("{}\n{}\n{headers}", sizes(global), sizes(local)), ..Case::default() });
        }
        let Some(case) = cases.last_mut() else { continue };
        case.launch.extend(directive(line, "with").map(|headers| format!("\n{headers}")));
        case.output.extend(directive(line, "gives").map(str::to_owned));
        case.marks.extend(
            directive(line, "expect").into_iter().flat_map(str::split_whitespace).map(|kind| (kind.to_owned(), number)),
        );
        if let Some((_, rest)) = line.split_once("kernel void ").filter(|_| case.kernel.is_empty()) {
            case.kernel = rest.split('(').next().unwrap().to_owned();
        }
    }
    cases
}

fn check_file(name: &str, flags: &[&str]) {
    let source = std::fs::read_to_string(format!("{}/tests/kernels/{name}.cl", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let folder = Folder::new();
    check_cases(folder.write("k.cl", &source), &source, |_| "k.cl".into(), &["portable", "avx2", "best"], flags);
}

/// `program` names the file to run for each value of `BUG`.
pub fn check_cases(folder: &Folder, source: &str, program: impl Fn(u8) -> String, isas: &[&str], flags: &[&str]) {
    let setting = |name| source.lines().find_map(|line| directive(line, name)).unwrap_or("");
    let (cases, mut faults) = (cases(source), Vec::new());
    assert!(!cases.is_empty());
    for case in cases {
        assert!(!case.output.is_empty() || !case.marks.is_empty(), "`{}` expects nothing", case.kernel);
        let run = |bug: u8, isa: &str| {
            folder.write("k.sim", format!("{}\n{}\n{}\n", program(bug), case.kernel, case.launch));
            let options = format!("-w -DBUG={bug} {}", setting("options"));
            let mut command = folder.sim_command(&["k.sim", "--timeout", "60", "--build-options", &options]);
            folder.finish(
                command.args(setting("flags").split_whitespace()).args(flags).env("KERNLENS_SIMD", isa).output(),
            )
        };
        for isa in isas {
            let right = run(0, isa);
            if right.status != 0 || right.values() != case.output.join(" ") {
                faults.push(format!("`{}` ({isa}) gives: {}\n{}", case.kernel, right.values(), right.stderr));
                break;
            }
        }
        if !case.marks.is_empty() {
            let wrong = run(1, "best");
            let named: Vec<BTreeSet<_>> = wrong
                .places()
                .into_iter()
                .map(|(kind, lines)| lines.into_iter().map(|line| (kind.clone(), line)).collect())
                .collect();
            let all_named = case.marks.iter().all(|mark| named.iter().any(|places| places.contains(mark)));
            if wrong.status != 1 || !all_named || named.iter().any(|places| places.is_disjoint(&case.marks)) {
                faults.push(format!("`{}` should have {:?}:\n{}", case.kernel, case.marks, wrong.stderr));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

macro_rules! files {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check_file(stringify!($name), &[]);
        }
    )*};
}

files!(
    aliases arithmetic async_copies atomics barriers bounds builtins children classes collectives control_flow data
    dialect enqueue exceptions extensions fusion generic_memory halves idioms images inline_variables null_handles
    packing pipes pointers races rounds solo trials uninitialized vectors waiting
);

#[test]
fn group_functions_at_every_sub_group_size() {
    for size in ["4", "8", "16", "32", "64"] {
        check_file("group_functions", &["--sub-group-size", size]);
    }
}
