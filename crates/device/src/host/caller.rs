//! Which OpenCL call is under way, and where the program made it.

use kernlens_report::Location;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::path::PathBuf;
use std::sync::LazyLock;

/// Enough to get past the loader and a C++ wrapper.
const FRAMES: usize = 6;
/// A larger source file is not read for one line.
const LARGEST_SOURCE: u64 = 16 << 20;

thread_local! {
    /// The function's name, and an address on the stack below which all frames are the driver's.
    static CALL: Cell<(&'static str, usize)> = const { Cell::new(("", 0)) };
}

/// Return addresses, which are only looked up if a finding needs them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Caller {
    /// Such as `clFinish`.
    pub call: &'static str,
    frames: [usize; FRAMES],
}

#[derive(Clone, Default)]
struct Site {
    function: Option<String>,
    /// With debug information: the file, the line and its text.
    line: Option<(String, u32, String)>,
}

impl Caller {
    #[inline(always)]
    pub fn within<R>(call: &'static str, body: impl FnOnce() -> R) -> R {
        let marker = 0u8;
        let outer = CALL.replace((call, std::hint::black_box(&raw const marker).addr()));
        let result = body();
        CALL.set(outer);
        result
    }

    pub fn here() -> Self {
        let (call, boundary) = CALL.get();
        let (mut frames, mut count) = ([0; FRAMES], 0);
        backtrace::trace(|frame| {
            if frame.sp().addr() > boundary {
                frames[count] = frame.ip().addr();
                count += 1;
            }
            count < FRAMES
        });
        Self { call, frames }
    }

    /// Such as "clFinish in `main`".
    pub fn describe(&self) -> String {
        self.site().function.map_or(self.call.into(), |function| format!("{} in `{function}`", self.call))
    }

    pub fn location(&self, label: &str) -> Option<Location> {
        let Site { function, line } = self.site();
        let (file, line, text) = line?;
        let start = text.find(self.call).unwrap_or(text.len() - text.trim_start().len());
        let end = if text.contains(self.call) { start + self.call.len() } else { text.len() };
        Some(Location::in_host(file, line, text, start..end, label, function.unwrap_or_default()))
    }

    fn site(&self) -> Site {
        static SITES: LazyLock<Mutex<FxHashMap<[usize; FRAMES], Site>>> = LazyLock::new(Mutex::default);
        SITES.lock().entry(self.frames).or_insert_with(|| self.look_up().unwrap_or_default()).clone()
    }

    /// The first function that is the program's own. One without a symbol hides those that called it.
    fn look_up(&self) -> Option<Site> {
        let mut functions = self.frames.iter().flat_map(|&address| functions_at(address));
        let (name, place) = functions.find(|(name, place)| {
            let is_wrapper = place.as_ref().and_then(|(file, _)| file.parent()).is_some_and(|at| at.ends_with("CL"));
            !is_wrapper && !name.as_deref().is_some_and(is_between)
        })?;
        let line = place.map(|(file, line)| {
            let text = source_line(&file, line);
            let here = std::env::current_dir().unwrap_or_default();
            (file.strip_prefix(here).unwrap_or(&file).to_string_lossy().into_owned(), line, text)
        });
        Some(Site { function: name, line })
    }
}

/// Empty if the file is not at hand.
pub(crate) fn source_line(file: &std::path::Path, line: u32) -> String {
    let is_source = file.metadata().is_ok_and(|about| about.is_file() && about.len() < LARGEST_SOURCE);
    let text = is_source.then(|| std::fs::read(file).ok()).flatten().unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    text.trim_start_matches('\u{feff}').lines().nth((line as usize).wrapping_sub(1)).unwrap_or("").trim_end().into()
}

/// Whether a function is one of the driver's, the loader's or the C++ bindings'.
fn is_between(name: &str) -> bool {
    let is_entry = name.strip_prefix("cl").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()));
    is_entry || name.starts_with("cl::") || name.contains("kernlens_")
}

/// A function's name, and a file and line in it.
type Function = (Option<String>, Option<(PathBuf, u32)>);

/// The function that a return address lies in, after those that were inlined there.
fn functions_at(address: usize) -> Vec<Function> {
    let mut functions = Vec::new();
    backtrace::resolve(std::ptr::without_provenance_mut(address), |symbol| {
        let name = symbol.name().map(|name| format!("{name:#}").split('(').next().unwrap_or_default().to_owned());
        let place = symbol.filename().map(PathBuf::from).zip(symbol.lineno().filter(|&line| line > 0));
        functions.push((name.filter(|name| !name.is_empty()), place));
    });
    if functions.is_empty() {
        functions.push((None, None));
    }
    functions
}
