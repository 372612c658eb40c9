//! The commands of the prompt. Those that Oclgrind has answer in its words.

use crate::breakpoints::{Breakpoint, Target};
use crate::expression::{self, Context};
use crate::paused::{Motion, Paused, Selection};
use crate::{Goal, Item, Reason, memory, triple};
use kernlens_engine::ItemState;
use kernlens_ir::{SourceFile, Space};
use std::io::{self, Write};
use std::path::Path;

const LISTED_LINES: u32 = 10;

/// The name, its short form, and its help.
const COMMANDS: [(&str, &str, &str); 19] = [
    ("backtrace", "bt", "backtrace: show the calls that the work-item is in."),
    ("break", "b", "break [LINE | FILE:LINE | FUNCTION] [workitem X [Y [Z]]] [if CONDITION]: set a breakpoint."),
    ("continue", "c", "continue: run all work-items until a breakpoint or a finding."),
    ("delete", "d", "delete [N]: delete one breakpoint or watchpoint, or all."),
    ("finish", "fin", "finish: run until the function returns."),
    ("frame", "f", "frame N: look at the variables of another call in the backtrace."),
    ("gmem", "gm", "gmem [ADDRESS [BYTES]]: show global memory."),
    ("group", "g", "group EXPRESSION: show its value in each work-item of the work-group."),
    ("help", "h", "help [COMMAND]: list the commands, or explain one."),
    ("info", "i", "info [break | locals]: show the launch, the breakpoints or the variables."),
    ("list", "l", "list [LINE | -]: show the next ten lines, those around LINE, or the previous ten."),
    ("next", "n", "next: run the work-item to its next line, over calls."),
    ("lmem", "lm", "lmem [ADDRESS [BYTES]]: show the work-group's local memory."),
    ("pmem", "pm", "pmem [ADDRESS [BYTES]]: show the work-item's private memory."),
    ("print", "p", "print EXPRESSION...: show the values of C expressions, such as a[i+1], *p or v.xy."),
    ("quit", "q", "quit: leave the debugger, and let the program run to its end."),
    ("step", "s", "step: run the work-item to its next line, into calls."),
    ("watch", "w", "watch EXPRESSION: stop when any work-item changes its memory."),
    ("workitem", "wi", "workitem X [Y [Z]]: switch to the work-item with this global id."),
];

pub enum After {
    Stay,
    Resume,
    /// The front end asks first.
    DeleteAll,
}

#[derive(Default)]
pub struct Commands {
    /// The first line of the last listing since the launch stopped.
    listed: Option<u32>,
    /// The depth and function of the last stop.
    function: (usize, String),
}

fn find(word: &str) -> Option<&'static (&'static str, &'static str, &'static str)> {
    COMMANDS.iter().find(|(name, short, _)| word == *name || word == *short)
}

fn parse_item(words: &[&str]) -> Option<Item> {
    let numbers = words.iter().flat_map(|word| word.split([',', '(', ')'])).filter(|number| !number.is_empty());
    let numbers: Vec<u64> = numbers.map(|number| number.parse().ok()).collect::<Option<_>>()?;
    (1..=3).contains(&numbers.len()).then(|| [0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(0)))
}

fn show_line(paused: &Paused, out: &mut dyn Write) -> io::Result<()> {
    match paused.location().filter(|at| paused.file_of(at).is_some_and(|file| !file.text.is_empty())) {
        Some(at) => writeln!(out, "{}\t{}", at.line, String::from_utf8_lossy(&at.text)),
        None => writeln!(out, "Source line not available."),
    }
}

fn show_function(paused: &Paused, out: &mut dyn Write) -> io::Result<()> {
    let Some(at) = paused.location() else { return Ok(()) };
    writeln!(out, "In function {} at line {}", paused.call(paused.frame, &at.function), at.line)
}

fn why_held(paused: &Paused) -> Option<&'static str> {
    match paused.item_state() {
        ItemState::Running => None,
        ItemState::AtBarrier => Some("Work-item is at barrier."),
        ItemState::Finished => Some("Work-item has finished."),
    }
}

impl Commands {
    pub fn announce(&mut self, paused: &Paused, reason: &Reason, out: &mut dyn Write) -> io::Result<()> {
        let (line, item) = (paused.location().map_or(0, |at| at.line), triple(paused.state.item));
        match reason {
            Reason::Held => return writeln!(out, "{}", why_held(paused).unwrap_or_default()),
            Reason::Switch => return self.announce_switch(paused, out),
            Reason::Breakpoint(number, failure) => {
                writeln!(out, "Breakpoint {number} hit at line {line} by work-item {item}")?;
                failure.iter().try_for_each(|failure| writeln!(out, "Its condition has no value: {failure}"))?;
            }
            Reason::Watchpoint(number, change) => {
                writeln!(out, "Watchpoint {number} hit at line {line} by work-item {item}\n{change}")?
            }
            Reason::Finding { headline, is_logged: false } => writeln!(out, "{headline}")?,
            Reason::Interrupt => writeln!(out, "Interrupted at line {line} in work-item {item}")?,
            Reason::Entry | Reason::Step | Reason::Finding { .. } => {}
        }
        if self.arrive(paused) && *reason != Reason::Entry {
            show_function(paused, out)?;
        }
        show_line(paused, out)
    }

    /// Returns whether the function has changed.
    fn arrive(&mut self, paused: &Paused) -> bool {
        let function = (paused.scene.depth(paused.lane), paused.location().map(|at| at.function).unwrap_or_default());
        self.listed = None;
        std::mem::replace(&mut self.function, function) != self.function
    }

    fn announce_switch(&mut self, paused: &Paused, out: &mut dyn Write) -> io::Result<()> {
        self.arrive(paused);
        writeln!(out, "Switched to work-item: {}", triple(paused.state.item))?;
        match paused.item_state() {
            ItemState::Finished => writeln!(out, "Work-item has finished execution."),
            _ => show_line(paused, out),
        }
    }

    pub fn delete_all(paused: &mut Paused) {
        paused.state.breakpoints.clear_breakpoints_from(0);
        paused.state.breakpoints.clear_watchpoints();
    }

    pub fn run(&mut self, paused: &mut Paused, line: &str, out: &mut dyn Write) -> io::Result<After> {
        let (word, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        let (rest, words) = (rest.trim(), rest.split_whitespace().collect::<Vec<_>>());
        match find(word).map_or("", |command| command.0) {
            "continue" => return Ok(After::Resume),
            "quit" => {
                paused.state.goal = Goal::Detached;
                return Ok(After::Resume);
            }
            "step" | "next" | "finish" if let Some(why) = why_held(paused) => writeln!(out, "{why}")?,
            name @ ("step" | "next" | "finish") => {
                paused.step(if name == "step" {
                    Motion::Into
                } else if name == "next" {
                    Motion::Over
                } else {
                    Motion::Out
                });
                return Ok(After::Resume);
            }
            "workitem" => match parse_item(&words).map_or(Selection::Invalid, |item| paused.select(item)) {
                Selection::Here => self.announce_switch(paused, out)?,
                Selection::Elsewhere => return Ok(After::Resume),
                Selection::Gone => writeln!(out, "Work-item has already finished, unable to load state.")?,
                Selection::Invalid => writeln!(out, "Invalid global ID.")?,
            },
            "delete" if rest.is_empty() => return Ok(After::DeleteAll),
            "delete" => match rest.parse().map(|number| paused.state.breakpoints.delete(number)) {
                Ok(true) => {}
                Ok(false) => writeln!(out, "Breakpoint not found.")?,
                Err(_) => writeln!(out, "Invalid breakpoint number.")?,
            },
            "break" => set_breakpoint(paused, rest).or_else(|refusal| writeln!(out, "{refusal}"))?,
            "watch" => match paused.state.breakpoints.watch(rest, &paused.context(), None) {
                Ok(number) => writeln!(out, "Watchpoint {number}: {rest}")?,
                Err(cause) => writeln!(out, "Cannot watch '{rest}': {cause}")?,
            },
            "backtrace" => backtrace(paused, out)?,
            "frame" => select_frame(paused, rest, out)?,
            "info" => info(paused, rest, out)?,
            "list" => self.list(paused, rest, out)?,
            "print" | "group" if rest.is_empty() => writeln!(out, "Variable name(s) required.")?,
            "print" => print(paused, rest, out)?,
            "group" => print_group(paused, rest, out)?,
            "gmem" => memory::dump(paused, Space::Global, &words, out)?,
            "lmem" => memory::dump(paused, Space::Local, &words, out)?,
            "pmem" => memory::dump(paused, Space::Private, &words, out)?,
            "help" => help(rest, out)?,
            _ if word.is_empty() => {}
            _ => writeln!(out, "Unrecognized command '{word}'")?,
        }
        Ok(After::Stay)
    }

    fn list(&mut self, paused: &Paused, argument: &str, out: &mut dyn Write) -> io::Result<()> {
        let found =
            paused.location().and_then(|at| Some((at.line, paused.file_of(&at).filter(|file| !file.text.is_empty())?)));
        let Some((current, file)) = found else { return writeln!(out, "No source code available.") };
        let first = match (argument, argument.parse::<u32>()) {
            ("", _) => self.listed.map_or(current + 1, |first| first.saturating_add(LISTED_LINES)),
            ("-", _) => self.listed.unwrap_or(current).saturating_sub(LISTED_LINES),
            (_, Ok(line)) => line.saturating_sub(LISTED_LINES / 2),
            (_, Err(_)) => return writeln!(out, "Invalid line number."),
        };
        let text = String::from_utf8_lossy(&file.text);
        let first = *self.listed.insert(first.clamp(1, text.lines().count() as u32 + 1));
        let lines = text.trim_start_matches('\u{feff}').lines().zip(1..).skip(first as usize - 1);
        lines.take(LISTED_LINES as usize).try_for_each(|(line, number)| writeln!(out, "{number}\t{line}"))
    }
}

fn set_breakpoint(paused: &mut Paused, text: &str) -> Result<(), String> {
    let is_keyword = |&(at, keyword): &(usize, &str)| {
        let next = text[at + keyword.len()..].chars().next();
        text[..at].chars().next_back().is_none_or(char::is_whitespace)
            && next.is_none_or(|next| next == '(' || next.is_whitespace())
    };
    let keyword = text.match_indices("if").find(is_keyword);
    let condition = keyword.map(|(at, keyword)| text[at + keyword.len()..].trim().to_owned());
    let words: Vec<_> = text[..keyword.map_or(text.len(), |(at, _)| at)].split_whitespace().collect();
    let (place, item) =
        words.split_at(words.iter().position(|word| ["workitem", "wi"].contains(word)).unwrap_or(words.len()));
    let item = item.get(1..).map(|id| parse_item(id).ok_or("Invalid global ID.")).transpose()?;
    condition.as_deref().map(expression::parse).transpose().map_err(|cause| format!("Invalid condition: {cause}"))?;
    let target = target(paused, &place.join(" "))?;
    let number = paused.state.breakpoints.next_number();
    paused.state.breakpoints.add(Breakpoint { number, target, item, condition })
}

fn target(paused: &Paused, place: &str) -> Result<Target, String> {
    let (module, here) = (&paused.scene.program().module, paused.location());
    let at = |file: Option<&SourceFile>, line: Option<u32>| {
        let (file, line) = file.zip(line)?;
        Target::at_line(&file.path, &file.text, line)
    };
    let current = here.as_ref().and_then(|at| paused.file_of(at));
    let found = match place.rsplit_once(':') {
        None if place.is_empty() => at(current, here.map(|at| at.line)),
        None if module.functions.values().any(|function| function.is_defined() && function.name() == place) => {
            Some(Target::Function(place.to_owned()))
        }
        None => at(current, place.parse().ok()),
        Some((name, line)) => {
            let file = module
                .files
                .values()
                .find(|file| Path::new(&file.path).ends_with(name) || Path::new(name).ends_with(&file.path));
            // The log of findings gives the kernel's own file this name.
            let file = file.or(module.files.values().next().filter(|_| name == "input.cl"));
            at(Some(file.ok_or_else(|| format!("No source file named '{name}'."))?), line.parse().ok())
        }
    };
    found.ok_or_else(|| "Invalid line number.".into())
}

fn backtrace(paused: &Paused, out: &mut dyn Write) -> io::Result<()> {
    if paused.item_state() == ItemState::Finished {
        return writeln!(out, "Work-item has finished.");
    }
    let stack = paused.scene.stack(paused.lane);
    stack.iter().enumerate().try_for_each(|(frame, at)| {
        writeln!(out, "#{} {} at line {}", stack.len() - 1 - frame, paused.call(frame, &at.function), at.line)
    })
}

fn select_frame(paused: &mut Paused, number: &str, out: &mut dyn Write) -> io::Result<()> {
    let frame = number
        .parse::<usize>()
        .ok()
        .and_then(|number| paused.scene.depth(paused.lane).checked_sub(1)?.checked_sub(number));
    let Some(frame) = frame else { return writeln!(out, "Invalid frame number.") };
    paused.frame = frame;
    show_function(paused, out)?;
    show_line(paused, out)
}

fn info(paused: &Paused, topic: &str, out: &mut dyn Write) -> io::Result<()> {
    match topic {
        "" => {
            let launch = paused.scene.launch();
            writeln!(out, "Running kernel '{}'", launch.kernel.name)?;
            writeln!(out, "-> Global work size:   {}", triple(launch.range.global))?;
            writeln!(out, "-> Global work offset: {}", triple(launch.range.offset))?;
            writeln!(out, "-> Local work size:    {}", triple(launch.range.local))?;
            writeln!(out, "\nCurrent work-item: {}", triple(paused.state.item))?;
            if paused.item_state() == ItemState::Finished {
                return writeln!(out, "Work-item has finished.");
            }
            show_function(paused, out)?;
            show_line(paused, out)
        }
        "break" | "breakpoints" | "b" => {
            let current = paused.location().and_then(|at| paused.file_of(&at));
            paused.state.breakpoints.list(current).iter().try_for_each(|line| writeln!(out, "{line}"))
        }
        "locals" => paused.locals().iter().try_for_each(|(variable, value)| {
            writeln!(out, "{} = {}", variable.name, paused.context().show_members(value))
        }),
        _ => writeln!(out, "Invalid info command: {topic}"),
    }
}

fn print(paused: &Paused, text: &str, out: &mut dyn Write) -> io::Result<()> {
    match expression::parse_several(text) {
        Ok(all) => all
            .iter()
            .try_for_each(|(text, expr)| writeln!(out, "{text} = {}", paused.context().print(expr, Context::show))),
        Err(cause) => writeln!(out, "{text} = {cause}"),
    }
}

fn print_group(paused: &Paused, text: &str, out: &mut dyn Write) -> io::Result<()> {
    match paused.across_group(text) {
        Ok(runs) => runs.into_iter().try_for_each(|(first, last, value)| match first == last {
            true => writeln!(out, "{}: {text} = {value}", triple(first)),
            false => writeln!(out, "{} to {}: {text} = {value}", triple(first), triple(last)),
        }),
        Err(cause) => writeln!(out, "{text} = {cause}"),
    }
}

fn help(topic: &str, out: &mut dyn Write) -> io::Result<()> {
    if topic.is_empty() {
        writeln!(out, "Command list:")?;
        COMMANDS.iter().try_for_each(|(name, short, _)| writeln!(out, "  {name:13}({short})"))?;
        return writeln!(out, "(type 'help command' for more information)");
    }
    match find(topic) {
        Some((.., help)) => writeln!(out, "{help}"),
        None => writeln!(out, "Unrecognized command '{topic}'"),
    }
}
