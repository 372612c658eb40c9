//! Runs the examples of the README, of the pages under `docs` and of `--help`, and follows the pages' links.
//!
//! A page's blocks are taken in order, in one folder that has the checkout's `examples` and `include`:
//!
//! - One with `title="NAME"` is saved under that name.
//! - In a `console` block, a line that starts with `$ ` is run. Its status must be 0, or the N of a comment
//!   `# status N`. The lines after it must be in its stdout and then its stderr, in order, with `...` for any text.
//!   Those that start with the debugger's prompt are its input.
//! - A `diff` block is saved without its `+` lines. The next `console` block then runs a second time, with them and
//!   without the `-` lines, and must find nothing.
//! - Other blocks need something that a test lacks, so only the options that they give to kernlens are checked.

use crate::harness::{Folder, KERNLENS, ROOT};
use kernlens_evidence::Kind;
use regex_lite::Regex;
use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use strum::IntoEnumIterator;

const PROMPT: &str = "(kernlens) ";

struct Page {
    path: PathBuf,
    text: String,
}

struct Block<'a> {
    language: &'a str,
    title: Option<&'a str>,
    lines: Vec<&'a str>,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        Self { text: std::fs::read_to_string(&path).unwrap_or_else(|_| panic!("{path:?} is missing")), path }
    }

    fn named(name: &str) -> Self {
        Self::read(Path::new(ROOT).join(name))
    }

    fn all() -> impl Iterator<Item = Self> {
        let paths = Path::new(ROOT).join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let pages = paths.filter(|path| path.extension().is_some_and(|it| it == "md")).map(Self::read);
        pages.chain([Self::named("README.md")])
    }

    fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.text.split("\n```").skip(1).step_by(2).map(|text| {
            let (head, body) = text.split_once('\n').unwrap_or((text, ""));
            let language = head.split(' ').next().unwrap();
            Block { language, title: head.split('"').nth(1), lines: body.lines().collect() }
        })
    }

    fn prose(&self) -> String {
        self.text.split("\n```").step_by(2).collect()
    }

    /// As GitHub makes them from the headings.
    fn anchors(&self) -> BTreeSet<String> {
        let anchor = |heading: &str| {
            let kept = heading.chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
            kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
        };
        self.prose().lines().filter(|line| line.starts_with('#')).map(anchor).collect()
    }
}

/// A folder in which commands find `kernlens`, and the Python that Debian's PyOpenCL belongs to.
fn workplace() -> Folder {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("path")).unwrap();
    symlink(KERNLENS, folder.path("path/kernlens")).unwrap();
    symlink("/usr/bin/python3", folder.path("path/python3")).unwrap();
    for name in ["examples", "include"] {
        symlink(Path::new(ROOT).join(name), folder.path(name)).unwrap();
    }
    folder
}

/// The status, and stdout followed by stderr.
fn shell(folder: &Folder, line: &str, input: &str) -> (i32, String) {
    let script = format!("export PATH=\"$PWD/path:$PATH\" XDG_CACHE_HOME=\"$PWD/cache\"\n{line}");
    let run = folder.pipe(folder.command("sh").args(["-c", &script]), input);
    (run.status, run.stdout + &run.stderr)
}

/// Spaces that only align count as one.
fn shows(output: &str, expected: &[&str]) -> bool {
    let tidy = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut printed = output.lines().map(tidy);
    expected.iter().map(|line| tidy(line)).filter(|line| !line.is_empty() && line != "...").all(|line| {
        let pattern = Vec::from_iter(line.split("...").map(regex_lite::escape)).join(".*");
        let pattern = Regex::new(&format!("^{pattern}$")).unwrap();
        printed.any(|line| pattern.is_match(&line))
    })
}

/// Each command, with the lines that follow it.
fn commands<'a>(block: &'a Block) -> impl Iterator<Item = (&'a str, &'a [&'a str])> {
    let groups = block.lines.chunk_by(|_, next| !next.starts_with("$ "));
    groups.map(|lines| (lines[0].strip_prefix("$ ").expect("a console block starts with a command"), &lines[1..]))
}

fn one_side(diff: &Block, dropped: char) -> String {
    let kept = diff.lines.iter().filter(|line| !line.starts_with(dropped));
    kept.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect()
}

fn run_page(page: &Page, faults: &mut Vec<String>) {
    let (folder, mut fix) = (workplace(), None);
    let mut fail = |command: &str, status, output| {
        faults.push(format!("{}: `{command}` gave status {status} and:\n{output}", page.path.display()));
    };
    for block in page.blocks() {
        match (block.language, block.title) {
            ("diff", Some(name)) => {
                folder.write(name, one_side(&block, '+'));
                fix = Some((name, one_side(&block, '-')));
            }
            (_, Some(name)) => _ = folder.write(name, block.lines.join("\n") + "\n"),
            ("console", None) => {
                for (command, after) in commands(&block) {
                    let (input, expected): (Vec<&str>, Vec<_>) = after.iter().partition(|it| it.starts_with(PROMPT));
                    let (status, output) = shell(&folder, command, &input.join("\n").replace(PROMPT, ""));
                    let wanted = command.split_once("# status ").map_or(0, |(_, number)| number.parse().unwrap());
                    if status != wanted || !shows(&output, &expected) {
                        fail(command, status, output);
                    }
                }
                let Some((name, fixed)) = fix.take() else { continue };
                folder.write(name, fixed);
                for (command, _) in commands(&block) {
                    let (status, output) = shell(&folder, command, "");
                    if status != 0 || output.contains("warning[") {
                        fail(&format!("{command}`, after the fix`"), status, output);
                    }
                }
            }
            _ => {}
        }
    }
}

fn help(words: &[&str]) -> String {
    let folder = Folder::new();
    folder.finish(folder.command(KERNLENS).args(words).output()).expect(0, "").stdout.clone()
}

/// The indented lines below a heading of a help text.
fn section<'a>(help: &'a str, heading: &str) -> Vec<&'a str> {
    let lines = help.lines().skip_while(|line| *line != heading).skip(1);
    lines.map_while(|line| line.strip_prefix("  ")).collect()
}

fn command_names() -> Vec<String> {
    let help = help(&["--help"]);
    let names = section(&help, "Commands:").into_iter().map(|line| line.split(' ').next().unwrap().to_owned());
    names.filter(|name| name != "help").collect()
}

#[test]
fn the_examples_of_the_pages_run_as_shown() {
    let mut faults = Vec::new();
    Page::all().for_each(|page| run_page(&page, &mut faults));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_kind_of_finding_has_a_wrong_example_and_its_fix() {
    let (examples, rules) = (Page::named("docs/findings.md").text, Page::named("docs/checks.md").text);
    for kind in Kind::iter() {
        let section = examples.split("\n## ").find(|section| section.starts_with(&format!("{kind}\n")));
        assert!(section.is_some_and(|it| it.contains("```diff") && it.contains(&format!("[{kind}]: "))), "{kind}");
        assert!(rules.contains(&format!("`{kind}`")), "{kind}");
    }
}

#[test]
fn every_command_has_a_page_and_help_whose_examples_run() {
    let folder = workplace();
    let files = "cp examples/blur/* examples/transpose/* examples/pyopencl/* examples/openacc/jacobi.c \
                 examples/openacc/common.h .";
    assert_eq!(shell(&folder, files, ""), (0, String::new()));
    let host = crate::hosts::built("counted");
    symlink(host.path("app"), folder.path("app")).unwrap();
    for name in command_names() {
        assert!(Page::named(&format!("docs/{name}.md")).text.contains(&format!("kernlens {name}")));
        let text = help(&[&name, "--help"]);
        assert_eq!(text.trim_end(), help(&["help", &name]).trim_end());
        assert!(help(&["--help"]).contains(text.lines().next().unwrap()), "the summaries of `{name}` differ");
        let examples = section(&text, "Examples:");
        assert!(!examples.is_empty() && !section(&text, "Exit status:").is_empty(), "{text}");
        for example in examples {
            let (status, output) = shell(&folder, example.split("  ").next().unwrap(), "");
            assert!(status <= 1, "`{example}` gave status {status} and:\n{output}");
        }
    }
}

#[test]
fn the_pages_give_commands_only_options_that_they_have() {
    let option = Regex::new(r" (--[a-z][a-z-]*)").unwrap();
    for name in command_names() {
        // `compile` and `cc` list PGI's flags apart.
        let flags = if ["compile", "cc"].contains(&&*name) { help(&[&name, "-help"]) } else { help(&[&name, "-h"]) };
        let known: BTreeSet<_> = option.captures_iter(&flags).map(|found| found[1].to_owned()).collect();
        let call = Regex::new(&format!(r"kernlens {name}( [^`'\n|;&#]*)")).unwrap();
        for page in Page::all() {
            for words in call.captures_iter(&page.text) {
                let own = words[1].split(" -- ").next().unwrap();
                let unknown = option.captures_iter(own).find(|found| !known.contains(&found[1]));
                assert!(unknown.is_none(), "{}: {}", page.path.display(), &words[0]);
            }
        }
    }
}

#[test]
fn links_lead_somewhere_and_the_readme_lists_every_page() {
    let (link, readme) = (Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap(), Page::named("README.md"));
    let (_, table) = readme.text.split_once("\n## Docs").unwrap();
    let mut faults = Vec::new();
    for page in Page::all() {
        for found in link.captures_iter(&page.prose()) {
            let target = if found[1].is_empty() { page.path.clone() } else { page.path.with_file_name(&found[1]) };
            let has_anchor = |anchor: regex_lite::Match| Page::read(target.clone()).anchors().contains(anchor.as_str());
            if !target.exists() || !found.get(2).is_none_or(has_anchor) {
                faults.push(format!("{}: {}", page.path.display(), &found[0]));
            }
        }
        let name = page.path.strip_prefix(ROOT).unwrap().display();
        if page.path != readme.path && !table.contains(&format!("({name})")) {
            faults.push(format!("the README's table lacks {name}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
