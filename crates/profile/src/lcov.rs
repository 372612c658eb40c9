//! Line coverage, as a tracefile for `genhtml` and coverage services.

use crate::Profile;
use std::collections::BTreeMap;
use std::fmt::Write;

pub fn lcov(profile: &Profile) -> String {
    let mut files = BTreeMap::<&str, BTreeMap<u32, u64>>::new();
    for line in profile.kernels.iter().flat_map(|kernel| &kernel.lines) {
        *files.entry(&line.file).or_default().entry(line.line).or_default() += line.executions;
    }
    let mut text = String::new();
    for (file, lines) in files {
        let _ = writeln!(text, "TN:\nSF:{}", file.replace(['\n', '\r'], " "));
        lines.iter().for_each(|(line, executions)| _ = writeln!(text, "DA:{line},{executions}"));
        let hit = lines.values().filter(|&&executions| executions > 0).count();
        let _ = writeln!(text, "LF:{}\nLH:{hit}\nend_of_record", lines.len());
    }
    text
}
