//! The end within the program, for the length of one launch. The threads are the work-items of the current group.

use super::variables::{Handle, Handles};
use super::wire::{self, command, list};
use super::{CONFIGURE, Configuration, FIRST_OF_EDITOR, NOT_STOPPED};
use crate::breakpoints::Target;
use crate::commands::{After, Commands};
use crate::expression::Context;
use crate::paused::{Motion, Paused};
use crate::{Frontend, Goal, Item, Reason, State, triple};
use kernlens_engine::{ItemState, NdRange};
use kernlens_evidence::Location;
use kernlens_ir::{EntityRef, FileId};
use serde_json::{Value, json};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};

pub const REQUESTS: [&str; 13] = [
    "threads",
    "stackTrace",
    "scopes",
    "variables",
    "evaluate",
    "source",
    "dataBreakpointInfo",
    "setDataBreakpoints",
    "continue",
    "next",
    "stepIn",
    "stepOut",
    "pause",
];

/// Far above the numbers of breakpoints.
const FIRST_WATCHPOINT: u32 = 1 << 30;

pub struct Session {
    socket: PathBuf,
    link: Option<(UnixStream, Receiver<Value>)>,
    handles: Handles,
    commands: Commands,
    /// Whether the request being answered lets the launch go on.
    resumes: bool,
}

fn thread_of(range: &NdRange, item: Item) -> u64 {
    1 + (0..3).rfold(0, |id, axis| id * range.global[axis] + item[axis] - range.offset[axis])
}

fn lane_of(paused: &Paused, arguments: &Value) -> Result<usize, String> {
    let is_named = |&lane: &usize| {
        arguments["threadId"] == thread_of(&paused.scene.launch().range, paused.scene.work_item(lane).global)
    };
    paused.group().find(is_named).ok_or_else(|| "the current work-group has no such thread".into())
}

fn configure(request: &Value, state: &mut State) {
    let configuration: Configuration = serde_json::from_value(request["arguments"].clone()).unwrap_or_default();
    state.breakpoints.clear_breakpoints_from(FIRST_OF_EDITOR);
    configuration.breakpoints.into_iter().for_each(|breakpoint| _ = state.breakpoints.add(breakpoint));
    if configuration.stops_on_entry {
        state.goal = Goal::AnyLine(Reason::Entry);
    }
}

impl Session {
    pub fn new(socket: PathBuf) -> Self {
        Self { socket, link: None, handles: Handles::default(), commands: Commands::default(), resumes: false }
    }

    /// If the adapter has gone, the next read says so.
    fn send(&self, message: &Value) {
        self.link.iter().for_each(|(stream, _)| _ = wire::write(stream, message));
    }

    fn receive(&self) -> Option<Value> {
        self.link.as_ref()?.1.recv().ok()
    }

    fn answer(&mut self, paused: &mut Paused, name: &str, arguments: &Value) -> Result<Value, String> {
        Ok(match name {
            "threads" => threads(paused),
            "stackTrace" => self.stack_trace(paused, arguments)?,
            "scopes" => self.handles.scopes(&arguments["frameId"])?,
            "variables" => self.handles.variables(paused, arguments)?,
            "evaluate" => {
                let text = arguments["expression"].as_str().unwrap_or_default();
                let context = self.handles.context(paused, &arguments["frameId"])?;
                match text.strip_prefix('/') {
                    Some(line) => self.run_command(paused, context, line)?,
                    None => self.handles.evaluate(context, text)?,
                }
            }
            "source" => {
                let index = arguments["sourceReference"].as_u64().and_then(|reference| reference.checked_sub(1));
                let file = index.and_then(|index| paused.scene.program().module.files.values().nth(index as usize));
                json!({"content": String::from_utf8_lossy(&file.ok_or("there is no such source")?.text)})
            }
            "dataBreakpointInfo" => self.handles.data_breakpoint(paused, arguments)?,
            "setDataBreakpoints" => set_watchpoints(paused, arguments),
            "pause" => json!({}),
            "continue" => {
                self.resumes = true;
                json!({"allThreadsContinued": true})
            }
            _ => {
                paused.select(paused.scene.work_item(lane_of(paused, arguments)?).global);
                paused.step(if name == "next" {
                    Motion::Over
                } else if name == "stepIn" {
                    Motion::Into
                } else {
                    Motion::Out
                });
                if paused.item_state() == ItemState::Finished {
                    paused.state.goal = Goal::AnyLine(Reason::Step);
                }
                self.resumes = true;
                json!({})
            }
        })
    }

    fn run_command(&mut self, paused: &mut Paused, context: Context, line: &str) -> Result<Value, String> {
        let (mut out, before) = (Vec::new(), paused.state.item);
        (paused.lane, paused.frame) = (context.lane, context.frame);
        match self.commands.run(paused, line, &mut out).map_err(|error| error.to_string())? {
            After::Stay if paused.state.item != before => self.announce(paused, &Reason::Switch),
            After::Stay => {}
            After::DeleteAll => Commands::delete_all(paused),
            After::Resume => {
                let thread = thread_of(&paused.scene.launch().range, before);
                self.send(&wire::event("continued", json!({"threadId": thread, "allThreadsContinued": true})));
                self.resumes = true;
            }
        }
        Ok(json!({"result": String::from_utf8_lossy(&out).trim_end(), "variablesReference": 0}))
    }

    fn stack_trace(&mut self, paused: &Paused, arguments: &Value) -> Result<Value, String> {
        let lane = lane_of(paused, arguments)?;
        let stack = if paused.scene.state(lane) == ItemState::Finished { Vec::new() } else { paused.scene.stack(lane) };
        let frames = stack.iter().enumerate().skip(arguments["startFrame"].as_u64().unwrap_or(0) as usize);
        let most = arguments["levels"].as_u64().filter(|&levels| levels > 0).unwrap_or(u64::MAX);
        let frames = frames.take(most as usize).map(|(frame, at)| {
            let id = self.handles.add(Handle { lane, frame, expression: None });
            json!({"id": id, "name": at.function, "source": source(paused, at), "line": at.line, "column": at.column.max(1)})
        });
        Ok(json!({"stackFrames": frames.collect::<Vec<_>>(), "totalFrames": stack.len()}))
    }

    fn announce(&self, paused: &Paused, reason: &Reason) {
        let (name, text, number) = match reason {
            Reason::Entry => ("entry", None, None),
            Reason::Step | Reason::Held => ("step", None, None),
            Reason::Switch => ("goto", None, None),
            Reason::Interrupt => ("pause", None, None),
            Reason::Breakpoint(number, failure) => ("breakpoint", failure.as_ref(), Some(number)),
            Reason::Watchpoint(number, change) => ("data breakpoint", Some(change), Some(number)),
            Reason::Finding { headline, .. } => ("exception", Some(headline), None),
        };
        let thread = thread_of(&paused.scene.launch().range, paused.state.item);
        let mut body = json!({"reason": name, "threadId": thread, "allThreadsStopped": true, "hitBreakpointIds": number.as_slice()});
        if let Some(text) = text {
            body["text"] = text.clone().into();
            self.send(&wire::event("output", json!({"category": "console", "output": format!("{text}\n")})));
        }
        self.send(&wire::event("stopped", body));
    }
}

fn threads(paused: &Paused) -> Value {
    let thread = |lane: usize| {
        let item = paused.scene.work_item(lane).global;
        let state = match paused.scene.state(lane) {
            ItemState::Running => "",
            ItemState::AtBarrier => ", at a barrier",
            ItemState::Finished => ", finished",
        };
        json!({"id": thread_of(&paused.scene.launch().range, item), "name": format!("work-item {}{state}", triple(item))})
    };
    json!({"threads": paused.group().map(thread).collect::<Vec<_>>()})
}

/// A file that has the source's text if one is known, and otherwise a reference by which the editor can ask for it.
fn source(paused: &Paused, at: &Location) -> Value {
    let mut files = paused.scene.program().module.files.iter();
    let Some((id, file)): Option<(FileId, _)> = files.find(|(_, file)| file.path == at.file) else {
        return json!({"name": at.file});
    };
    let marked = paused.state.breakpoints.all().filter_map(|breakpoint| match &breakpoint.target {
        Target::Line { path, .. } if breakpoint.target.is_in(file) => Some(path),
        _ => None,
    });
    let has_text =
        |path: &&String| Path::new(path).is_file() && std::fs::read(path).is_ok_and(|text| text == file.text);
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    match [&file.path].into_iter().chain(marked).find(has_text).and_then(|path| std::path::absolute(path).ok()) {
        Some(path) => json!({"name": name(&path), "path": path.to_string_lossy()}),
        None => json!({"name": name(file.path.as_ref()), "sourceReference": id.index() + 1}),
    }
}

fn set_watchpoints(paused: &mut Paused, arguments: &Value) -> Value {
    paused.state.breakpoints.clear_watchpoints();
    let set = |(wanted, number): (&Value, u32)| {
        let watch = |(item, frame, text): (Item, usize, String)| {
            let lane = paused.scene.lane_of(item).ok_or("its work-group is not the current one")?;
            paused.state.breakpoints.watch(&text, &Context { scene: paused.scene, lane, frame }, Some(number))
        };
        let id = serde_json::from_str(wanted["dataId"].as_str().unwrap_or_default());
        match id.map_err(|_| "it has no valid dataId".to_owned()).and_then(watch) {
            Ok(number) => json!({"id": number, "verified": true}),
            Err(cause) => json!({"verified": false, "message": cause}),
        }
    };
    json!({"breakpoints": list(&arguments["breakpoints"]).iter().zip(FIRST_WATCHPOINT..).map(set).collect::<Vec<_>>()})
}

impl Frontend for Session {
    fn begin(&mut self, state: &mut State) {
        let (sender, requests) = mpsc::channel();
        self.link = UnixStream::connect(&self.socket).ok().and_then(|stream| {
            let reader = stream.try_clone().ok()?;
            std::thread::spawn(move || {
                wire::messages(reader).flatten().try_for_each(|request| sender.send(request).ok())
            });
            Some((stream, requests))
        });
        state.goal = Goal::End;
        match self.receive() {
            Some(request) => configure(&request, state),
            None => state.goal = Goal::Detached,
        }
    }

    fn poll(&mut self, state: &mut State) {
        while let Some(request) = self.link.as_ref().and_then(|(_, requests)| requests.try_recv().ok()) {
            let result = match command(&request) {
                CONFIGURE => {
                    configure(&request, state);
                    continue;
                }
                "pause" => {
                    state.goal = Goal::AnyLine(Reason::Interrupt);
                    Ok(json!({}))
                }
                "threads" => Ok(super::running_threads()),
                _ => Err(NOT_STOPPED.into()),
            };
            self.send(&wire::response(&request, result));
        }
    }

    fn stopped(&mut self, paused: &mut Paused, reason: &Reason) {
        (self.handles, self.resumes) = Default::default();
        self.announce(paused, reason);
        while !self.resumes {
            let Some(request) = self.receive() else { return paused.state.goal = Goal::Detached };
            if command(&request) == CONFIGURE {
                configure(&request, paused.state);
            } else {
                let result = self.answer(paused, command(&request), &request["arguments"]);
                self.send(&wire::response(&request, result));
            }
        }
    }

    fn end(&mut self) {
        self.link.take().into_iter().for_each(|(stream, _)| _ = stream.shutdown(std::net::Shutdown::Both));
    }

    fn steps_past_holds(&self) -> bool {
        true
    }
}
