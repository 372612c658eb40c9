//! Targets that steer a launch.

use crate::launching::run_made_up;
use crate::{fixtures, process};
use kernlens_debug::Debugger;
use std::io::{Read, Write, sink};
use std::net::Shutdown;
use std::os::unix::net::UnixListener;
use std::sync::{Arc, LazyLock, Mutex};

const SOCKET: &str = "adapter.socket";
const BREAK_IN_INNER: &[u8] =
    br#"{"arguments": {"stops_on_entry": false, "breakpoints": [{"number": 1000, "target": {"Function": "inner"}}]}}"#;

fn debug(debugger: Debugger) {
    let program = fixtures::own_program();
    run_made_up(program, program.module.kernel("k").unwrap(), Some(Arc::new(Mutex::new(debugger))));
}

/// The commands are given at a line where variables of every kind of type have values.
pub fn debugger(input: &[u8]) {
    process::feed_stdin(&[b"break inner\ncontinue\nfinish\n", input].concat());
    debug(Debugger::with_prompt(""));
}

/// The input is what the launch hears from the debug adapter, with a message's header left out before each `{` that
/// starts a line.
pub fn adapter(input: &[u8]) {
    static LISTENER: LazyLock<UnixListener> = LazyLock::new(|| {
        let _ = std::fs::remove_file(SOCKET);
        UnixListener::bind(SOCKET).unwrap()
    });
    let frame = |line: &[u8]| match line {
        [b'{', ..] => [format!("Content-Length: {}\r\n\r\n", line.len()).as_bytes(), line].concat(),
        _ => line.to_vec(),
    };
    let messages: Vec<_> = input.split_inclusive(|&byte| byte == b'\n').flat_map(frame).collect();
    let listener = &*LISTENER;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let (mut stream, _) = listener.accept().unwrap();
            stream.write_all(&frame(BREAK_IN_INNER)).unwrap();
            // Requests are refused until the launch says that it has stopped.
            let _ = stream.read_exact(&mut [0]);
            let _ = stream.write_all(&messages).and_then(|()| stream.shutdown(Shutdown::Write));
            let _ = std::io::copy(&mut stream, &mut sink());
        });
        debug(Debugger::for_adapter(SOCKET.into()));
    });
}
