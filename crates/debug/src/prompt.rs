//! The front end for a terminal, or for commands that are piped in.

use crate::commands::{After, Commands};
use crate::paused::Paused;
use crate::signals::Interrupt;
use crate::{Frontend, Goal, Reason, State};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use std::io::{self, BufRead, IsTerminal, Read, Write};

/// The rest of a longer line is skipped.
const LONGEST_LINE: u64 = 64 << 10;

pub struct Prompt {
    text: &'static str,
    /// Only on a terminal.
    editor: Option<DefaultEditor>,
    commands: Commands,
    interrupt: Option<Interrupt>,
}

impl Prompt {
    pub fn new(text: &'static str) -> Self {
        let editor = io::stdin().is_terminal().then(DefaultEditor::new).and_then(Result::ok);
        Self { text, editor, commands: Commands::default(), interrupt: None }
    }

    /// `None` at the end of the input.
    fn read(&mut self, prompt: &str) -> Option<String> {
        let Some(editor) = &mut self.editor else {
            let (mut line, mut stdin) = (Vec::new(), io::stdin().lock());
            stdin.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).ok().filter(|&length| length > 0)?;
            if !line.ends_with(b"\n") {
                stdin.skip_until(b'\n').ok()?;
            }
            return Some(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').to_owned());
        };
        match editor.readline(prompt) {
            Ok(line) => editor.add_history_entry(&line).map(|_| line).ok(),
            Err(ReadlineError::Interrupted) => Some(String::new()),
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => Some(String::new()),
            Err(_) => None,
        }
    }

    fn confirm(&mut self, question: &str) -> io::Result<bool> {
        if self.editor.is_none() {
            write!(io::stdout(), "{question}")?;
        }
        Ok(self.read(question).is_some_and(|answer| matches!(answer.trim(), "y" | "Y" | "yes")))
    }

    fn converse(&mut self, paused: &mut Paused, reason: &Reason) -> io::Result<()> {
        let mut out = io::BufWriter::new(io::stdout());
        self.commands.announce(paused, reason, &mut out)?;
        loop {
            out.flush()?;
            let line = self.read(self.text).ok_or(io::ErrorKind::UnexpectedEof)?;
            match self.commands.run(paused, &line, &mut out)? {
                After::Stay => {}
                After::Resume => return out.flush(),
                After::DeleteAll if self.confirm("Delete all breakpoints? (y/n) ")? => Commands::delete_all(paused),
                After::DeleteAll => {}
            }
        }
    }
}

impl Frontend for Prompt {
    fn begin(&mut self, state: &mut State) {
        state.goal = Goal::AnyLine(Reason::Entry);
        self.interrupt.get_or_insert_with(Interrupt::catch);
    }

    fn poll(&mut self, state: &mut State) {
        if self.interrupt.as_ref().is_some_and(Interrupt::has_happened) {
            state.goal = Goal::AnyLine(Reason::Interrupt);
        }
    }

    fn stopped(&mut self, paused: &mut Paused, reason: &Reason) {
        // With no input or no output left, there is nobody to stop for.
        if self.converse(paused, reason).is_err() || paused.state.goal == Goal::Detached {
            (paused.state.goal, self.interrupt) = (Goal::Detached, None);
        }
        self.interrupt.iter().for_each(|interrupt| _ = interrupt.has_happened());
    }

    fn end(&mut self) {
        self.interrupt = None;
    }

    fn steps_past_holds(&self) -> bool {
        false
    }
}
