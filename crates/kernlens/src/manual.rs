//! Man pages and shell completions, both made from the definitions behind `--help`.

use crate::status::Status;
use crate::{CommandLine, compile, console};
use clap::{Arg, Command, CommandFactory, ValueHint};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
use std::io;

#[derive(clap::Args)]
pub struct Completions {
    /// The shell that is to read the script
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Status {
        console::answer(completions(self.shell))
    }
}

/// The commands that users call, with the options of those that sort their own words.
fn commands() -> Command {
    let parsed = CommandLine::command();
    let texts = |text: Option<&clap::builder::StyledStr>| text.cloned().unwrap_or_default();
    let shown = parsed.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| match it.get_name() {
        "compile" => compile::options().name("compile").bin_name(clap::builder::Resettable::Reset),
        "cc" => cc().about(texts(it.get_about())),
        _ => it.clone(),
    });
    Command::new("kernlens")
        .version(env!("CARGO_PKG_VERSION"))
        .about(texts(parsed.get_about()))
        .after_help(texts(parsed.get_after_help()))
        .subcommand_required(true)
        .disable_help_subcommand(true)
        .subcommands(shown)
}

/// Its help is one text, of which a man page makes the first two paragraphs itself.
fn cc() -> Command {
    let help = crate::help::CC.splitn(3, "\n\n").last().unwrap_or_default();
    let words = Arg::new("FLAGS AND FILES").num_args(1..).required(true).value_hint(ValueHint::FilePath);
    Command::new("cc")
        .arg(words.help("In any order, as for other C compilers"))
        .after_help(format!("{help}{}", kernlens_compile::flags::help::for_all()))
}

pub fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut commands(), "kernlens", &mut script);
    script
}

/// Each with the name of its file.
pub fn pages() -> Vec<(String, Vec<u8>)> {
    let mut all = commands();
    all.build();
    [&all].into_iter().chain(all.get_subcommands()).map(|it| page(it).expect("memory takes any text")).collect()
}

fn page(command: &Command) -> io::Result<(String, Vec<u8>)> {
    let (man, mut text) = (Man::new(command.clone()).source(concat!("kernlens ", env!("CARGO_PKG_VERSION"))), vec![]);
    man.render_title(&mut text)?;
    man.render_name_section(&mut text)?;
    man.render_synopsis_section(&mut text)?;
    man.render_description_section(&mut text)?;
    man.render_options_section(&mut text)?;
    if command.has_subcommands() {
        man.render_subcommands_section(&mut text)?;
    }
    // The text after the options has tables, which must keep their lines.
    if let Some(notes) = command.get_after_long_help().or(command.get_after_help()) {
        let mut roff = Roff::new();
        roff.control("SH", ["NOTES"]).control("nf", []);
        for line in notes.to_string().lines() {
            roff.text([if line.ends_with(':') && !line.starts_with(' ') { bold(line) } else { roman(line) }]);
        }
        roff.control("fi", []).to_writer(&mut text)?;
    }
    Ok((man.get_filename(), text))
}
