//! The editor's end: it outlives launches, and owns the program that makes them.

use super::wire::{self, command, list};
use super::{CONFIGURE, Configuration, FIRST_OF_EDITOR, NOT_STOPPED};
use crate::breakpoints::{Breakpoint, Target};
use crate::expression;
use serde_json::{Value, json};
use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, SyncSender};
use std::thread::spawn;

/// How many messages may wait, which holds back a program that prints faster than the editor reads.
const BACKLOG: usize = 256;
const LONGEST_OUTPUT: u64 = 64 << 10;

enum News {
    FromEditor(Result<Value, String>),
    EditorGone,
    Connected(UnixStream),
    FromSession(Value),
    SessionOver,
    Output(&'static str, Vec<u8>),
    Exited(i32),
}

struct Adapter {
    news: SyncSender<News>,
    executable: PathBuf,
    socket: PathBuf,
    sent: u64,
    /// The editor's number for the first line of a file, and for the first column.
    first_line: u64,
    first_column: u64,
    /// By source, with those on functions under the empty name.
    breakpoints: BTreeMap<String, Vec<Breakpoint>>,
    last_breakpoint: u32,
    stops_on_entry: bool,
    /// It is started once the editor has sent its breakpoints.
    program: Option<Command>,
    is_configured: bool,
    process_group: Option<u32>,
    session: Option<UnixStream>,
    /// The requests that the session has not answered.
    forwarded: VecDeque<Value>,
}

/// Serves the editor on stdin and stdout until it leaves. `executable` is kernlens.
pub fn serve(executable: PathBuf) -> io::Result<()> {
    let folder = kernlens_system::Scratch::new()?;
    let (socket, (news, inbox)) = (folder.path().join("socket"), mpsc::sync_channel(BACKLOG));
    let (listener, editor, sessions) = (UnixListener::bind(&socket)?, news.clone(), news.clone());
    spawn(move || {
        wire::messages(io::stdin())
            .map(News::FromEditor)
            .chain([News::EditorGone])
            .try_for_each(|item| editor.send(item))
            .ok()
    });
    // Launches of several processes take turns.
    spawn(move || {
        listener.incoming().flatten().try_for_each(|stream| {
            let connected = stream.try_clone().map(News::Connected);
            let messages = wire::messages(stream).flatten().map(News::FromSession);
            connected
                .into_iter()
                .chain(messages)
                .chain([News::SessionOver])
                .try_for_each(|item| sessions.send(item).ok())
        })
    });
    let mut adapter = Adapter {
        news,
        executable,
        socket,
        sent: 0,
        first_line: 1,
        first_column: 1,
        breakpoints: BTreeMap::new(),
        last_breakpoint: FIRST_OF_EDITOR,
        stops_on_entry: false,
        program: None,
        is_configured: false,
        process_group: None,
        session: None,
        forwarded: VecDeque::new(),
    };
    let result = inbox.iter().map(|news| adapter.take(news)).find(|goes_on| !matches!(goes_on, Ok(true)));
    adapter.end_program();
    result.transpose().map(drop)
}

impl Adapter {
    fn send(&mut self, mut message: Value) -> io::Result<()> {
        self.sent += 1;
        message["seq"] = self.sent.into();
        wire::write(io::stdout(), &message)
    }

    fn output(&mut self, category: &str, text: &str) -> io::Result<()> {
        self.send(wire::event("output", json!({"category": category, "output": text})))
    }

    /// Returns whether to go on.
    fn take(&mut self, news: News) -> io::Result<bool> {
        match news {
            News::FromEditor(Ok(request)) => return self.take_request(request),
            News::FromEditor(Err(cause)) => self.send(wire::response(&Value::Null, Err(cause)))?,
            News::EditorGone => return Ok(false),
            News::Connected(stream) => {
                self.session = Some(stream);
                self.configure();
            }
            News::FromSession(mut message) => {
                if message["type"] == "response" {
                    self.forwarded.pop_front();
                }
                let frames = message.pointer_mut("/body/stackFrames").and_then(Value::as_array_mut);
                for frame in frames.into_iter().flatten() {
                    for (key, first) in [("line", self.first_line), ("column", self.first_column)] {
                        frame[key] = (frame[key].as_u64().unwrap_or(1) + first).saturating_sub(1).into();
                    }
                }
                self.send(message)?;
            }
            News::SessionOver => {
                self.session = None;
                for request in std::mem::take(&mut self.forwarded) {
                    self.take_request(request)?;
                }
            }
            News::Output(category, bytes) => self.output(category, &String::from_utf8_lossy(&bytes))?,
            News::Exited(code) => {
                self.process_group = None;
                self.send(wire::event("exited", json!({"exitCode": code})))?;
                self.send(wire::event("terminated", json!({})))?;
            }
        }
        Ok(true)
    }

    fn take_request(&mut self, request: Value) -> io::Result<bool> {
        let (name, arguments) = (command(&request), &request["arguments"]);
        let result = match name {
            "initialize" => {
                self.first_line = u64::from(arguments["linesStartAt1"] != false);
                self.first_column = u64::from(arguments["columnsStartAt1"] != false);
                Ok(capabilities())
            }
            "launch" => self.prepare(arguments).and_then(|()| self.start()),
            "configurationDone" => {
                self.is_configured = true;
                self.start()
            }
            "setBreakpoints" | "setFunctionBreakpoints" => {
                Ok(self.set_breakpoints(arguments, name == "setBreakpoints"))
            }
            "setExceptionBreakpoints" => Ok(json!({})),
            "disconnect" | "terminate" => {
                self.end_program();
                Ok(json!({}))
            }
            _ if !super::session::REQUESTS.contains(&name) => Err(format!("kernlens has no request `{name}`")),
            _ if self.session.as_ref().is_some_and(|session| wire::write(session, &request).is_ok()) => {
                self.forwarded.push_back(request);
                return Ok(true);
            }
            "threads" => Ok(super::running_threads()),
            "setDataBreakpoints" => {
                let refused =
                    list(&arguments["breakpoints"]).iter().map(|_| json!({"verified": false, "message": NOT_STOPPED}));
                Ok(json!({"breakpoints": refused.collect::<Vec<_>>()}))
            }
            "pause" => {
                self.stops_on_entry = true;
                Ok(json!({}))
            }
            _ => Err(NOT_STOPPED.into()),
        };
        self.send(wire::response(&request, result))?;
        if name == "initialize" {
            self.send(wire::event("initialized", json!({})))?;
        }
        Ok(name != "disconnect")
    }

    fn configure(&mut self) {
        let Some(session) = &self.session else { return };
        let breakpoints = self.breakpoints.values().flatten().cloned().collect();
        let configuration = Configuration { breakpoints, stops_on_entry: std::mem::take(&mut self.stops_on_entry) };
        // A session that has ended is about to say so.
        let _ = wire::write(session, &json!({"command": CONFIGURE, "arguments": configuration}));
    }

    fn set_breakpoints(&mut self, arguments: &Value, on_lines: bool) -> Value {
        let source = &arguments["source"];
        let path = source["path"].as_str().or(source["name"].as_str()).unwrap_or("?");
        let bytes =
            Some(path).filter(|path| on_lines && Path::new(path).is_file()).and_then(|path| std::fs::read(path).ok());
        let text = bytes.unwrap_or_default();
        let (mut valid, mut answers) = (Vec::new(), Vec::new());
        for wanted in list(&arguments["breakpoints"]) {
            self.last_breakpoint += 1;
            let line =
                wanted["line"].as_u64().and_then(|line| u32::try_from(line.checked_add(1)? - self.first_line).ok());
            let target = match on_lines {
                true => line.and_then(|line| Target::at_line(path, &text, line)),
                false => wanted["name"].as_str().map(|name| Target::Function(name.into())),
            };
            let condition = wanted["condition"].as_str().filter(|text| !text.trim().is_empty());
            let checked =
                condition.map(expression::parse).transpose().and(target.ok_or("there is no such place".into()));
            let mut answer = json!({"id": self.last_breakpoint, "verified": checked.is_ok()});
            match checked {
                Ok(target) => {
                    let condition = condition.map(str::to_owned);
                    valid.push(Breakpoint { number: self.last_breakpoint, target, item: None, condition });
                }
                Err(cause) => answer["message"] = cause.into(),
            }
            if line.is_some() {
                (answer["line"], answer["source"]) = (wanted["line"].clone(), source.clone());
            }
            answers.push(answer);
        }
        self.breakpoints.insert(if on_lines { path.into() } else { String::new() }, valid);
        self.configure();
        json!({"breakpoints": answers})
    }

    fn prepare(&mut self, arguments: &Value) -> Result<(), String> {
        if self.process_group.is_some() {
            return Err("a program is running already".into());
        }
        let words = |key: &str| {
            let words = list(&arguments[key]).iter().map(Value::as_str).collect::<Option<Vec<_>>>();
            words
                .filter(|_| arguments[key].is_array() || arguments[key].is_null())
                .ok_or(format!("`{key}` must be a list of strings"))
        };
        let program = arguments["program"].as_str().ok_or("`program` must name a .sim file or an OpenCL program")?;
        let folder = Path::new(arguments["cwd"].as_str().unwrap_or("."));
        let is_sim = Path::new(program).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sim"));
        if !folder.is_dir() || (is_sim && !folder.join(program).is_file()) {
            return Err(format!("there is no `{}`", folder.join(program).display()));
        }
        let mut command = Command::new(&self.executable);
        command.arg(if is_sim { "sim" } else { "run" }).args(words("options")?);
        if arguments["noDebug"] != true {
            command.arg("--debug-socket").arg(&self.socket);
        }
        command.args(["--", program]).args(words("args")?).current_dir(folder).process_group(0);
        let variables = arguments["env"].as_object().into_iter().flatten();
        command.envs(variables.filter_map(|(name, value)| Some((name, value.as_str()?))));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        (self.program, self.stops_on_entry) = (Some(command), arguments["stopOnEntry"] == true);
        Ok(())
    }

    fn start(&mut self) -> Result<Value, String> {
        if let Some(mut command) = self.program.take_if(|_| self.is_configured) {
            let child = command.spawn().map_err(|error| format!("cannot start the program: {error}"))?;
            self.process_group = Some(child.id());
            let news = self.news.clone();
            spawn(move || follow(child, news));
        }
        Ok(json!({}))
    }

    fn end_program(&mut self) {
        self.process_group.take().into_iter().for_each(crate::signals::kill_group);
    }
}

/// Passes on what the program prints, and then its exit status.
fn follow(mut child: Child, news: SyncSender<News>) {
    let pass = |category, stream: &mut dyn Read| {
        let mut stream = BufReader::new(stream);
        loop {
            let mut line = Vec::new();
            let has_read = stream.by_ref().take(LONGEST_OUTPUT).read_until(b'\n', &mut line).is_ok_and(|read| read > 0);
            if !has_read || news.send(News::Output(category, line)).is_err() {
                break;
            }
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| child.stderr.iter_mut().for_each(|stream| pass("stderr", stream)));
        child.stdout.iter_mut().for_each(|stream| pass("stdout", stream));
    });
    let code = child.wait().ok().and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
    let _ = news.send(News::Exited(code.unwrap_or(1)));
}

fn capabilities() -> Value {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsConditionalBreakpoints": true,
        "supportsFunctionBreakpoints": true,
        "supportsDataBreakpoints": true,
        "supportsEvaluateForHovers": true,
        "supportsTerminateRequest": true,
    })
}
