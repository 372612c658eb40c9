//! Holds the crates' dependencies to the two tables at the top of `docs/architecture.md`.

use crate::harness::ROOT;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

type Graph = BTreeMap<String, BTreeSet<String>>;

/// The rows of the table whose heading starts with this, each as its cells.
fn table<'a>(page: &'a str, heading: &str) -> Vec<Vec<&'a str>> {
    let rows = page.lines().skip_while(|line| !line.starts_with(heading)).skip(2);
    rows.take_while(|line| line.starts_with('|')).map(|row| row.split('|').skip(1).map(str::trim).collect()).collect()
}

fn quoted(cell: &str) -> impl Iterator<Item = &str> {
    cell.split('`').skip(1).step_by(2)
}

/// Which of our crates each one uses, outside its tests.
fn dependencies() -> Graph {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version", "1"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(ROOT).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let name = |package: &Value| package["name"].as_str().unwrap().trim_start_matches("kernlens-").to_owned();
    let uses = |package: &Value| {
        let all = package["dependencies"].as_array().unwrap().iter();
        all.filter(|used| used["path"].is_string() && used["kind"] != "dev").map(name).collect()
    };
    let packages = metadata["packages"].as_array().unwrap().iter();
    let product = packages.filter(|package| package["manifest_path"].as_str().unwrap().contains("/crates/"));
    product.map(|package| (name(package), uses(package))).collect()
}

fn reaches(graph: &Graph, from: &str, to: &str) -> bool {
    graph[from].iter().any(|next| next == to || reaches(graph, next, to))
}

#[test]
fn dependencies_run_one_way() {
    let page = std::fs::read_to_string(format!("{ROOT}/docs/architecture.md")).unwrap();
    let (parts, crates, graph) = (table(&page, "| Part |"), table(&page, "| Crate |"), dependencies());
    let name = |row: &Vec<&str>| row[0].trim_matches('`').to_owned();
    assert_eq!(BTreeSet::from_iter(crates.iter().map(name)), graph.keys().cloned().collect());

    for (place, row) in crates.iter().enumerate() {
        let part = parts.iter().find(|part| part[0] == row[1]).expect("its part is in the first table");
        let is_allowed = |other: &&Vec<&str>| other[1] == row[1] || part[2].split(", ").any(|it| it == other[1]);
        let allowed: BTreeSet<_> = crates[..place].iter().filter(is_allowed).map(name).collect();
        let user = name(row);
        assert_eq!(graph[&user].difference(&allowed).next(), None, "`{user}` may not use that");
        for unknown in quoted(row[3]) {
            assert!(graph.contains_key(unknown) && !reaches(&graph, &user, unknown), "`{user}` knows `{unknown}`");
        }
    }
}
