//! Messages, and how they are framed on a stream.

use serde_json::{Value, json};
use std::io::{self, BufRead, BufReader, Read, Write};

const LARGEST_MESSAGE: u64 = 64 << 20;
const LONGEST_HEADER: u64 = 1024;

/// A message that cannot be understood is an error, after which the next is read.
pub fn messages(stream: impl Read) -> impl Iterator<Item = Result<Value, String>> {
    let mut stream = BufReader::new(stream);
    std::iter::from_fn(move || read(&mut stream))
}

fn read(stream: &mut impl BufRead) -> Option<Result<Value, String>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        stream.take(LONGEST_HEADER).read_until(b'\n', &mut line).ok().filter(|&read| read > 0)?;
        let line = String::from_utf8_lossy(&line).trim().to_ascii_lowercase();
        // What is left of a message with a wrong length may stand before the next header.
        match (line.rsplit_once("content-length:"), length) {
            (Some((_, number)), _) => match number.trim().parse().ok().filter(|&length| length <= LARGEST_MESSAGE) {
                None => return Some(Err(format!("Content-Length must be a number up to {LARGEST_MESSAGE}"))),
                valid => length = valid,
            },
            (None, Some(length)) if line.is_empty() => {
                let mut body = Vec::new();
                stream.take(length).read_to_end(&mut body).ok()?;
                return Some(
                    serde_json::from_slice(&body).map_err(|error| format!("the message is not JSON: {error}")),
                );
            }
            (None, None) if !line.is_empty() && !line.starts_with("content-type:") => {
                return Some(Err("a message must start with a Content-Length header".into()));
            }
            (None, _) => {}
        }
    }
}

pub fn write(mut stream: impl Write, message: &Value) -> io::Result<()> {
    let body = message.to_string();
    stream.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    stream.flush()
}

pub fn event(name: &str, body: Value) -> Value {
    json!({"type": "event", "event": name, "body": body})
}

pub fn command(request: &Value) -> &str {
    request["command"].as_str().unwrap_or_default()
}

pub fn response(request: &Value, result: Result<Value, String>) -> Value {
    let number = request["seq"].as_i64().unwrap_or(0);
    let mut response =
        json!({"type": "response", "request_seq": number, "command": command(request), "success": result.is_ok()});
    match result {
        Ok(body) => response["body"] = body,
        Err(message) => (response["message"], response["body"]) = (message.into(), json!({})),
    }
    response
}

/// Empty if the value is no array.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
