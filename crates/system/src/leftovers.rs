//! What a signal would leave behind: running children and temporary files.
//!
//! Nothing is listed until the executable calls [`track`], so the driver takes no lock that its host could fork over.

use crate::linux;
use parking_lot::Mutex;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

#[derive(Default)]
pub(crate) struct List {
    pub children: Vec<u32>,
    pub paths: Vec<PathBuf>,
    pub refuses_children: bool,
}

static WATCH: OnceLock<fn()> = OnceLock::new();
static LIST: OnceLock<Mutex<List>> = OnceLock::new();

/// `watch` is called before the first thing is listed, so that a process that lists nothing pays nothing.
pub fn track(watch: fn()) {
    WATCH.get_or_init(|| watch);
}

/// A thing is made and listed in one step, so that [`clear_and_end`] sees it or it is never made.
pub(crate) fn with<T>(change: impl FnOnce(&mut List) -> T) -> T {
    let Some(watch) = WATCH.get() else { return change(&mut List::default()) };
    let list = LIST.get_or_init(|| {
        watch();
        Mutex::default()
    });
    change(&mut list.lock())
}

pub(crate) fn forget(path: &Path) {
    with(|list| list.paths.retain(|listed| listed != path));
}

/// Ends the children, and lets no more start.
pub fn stop_children() {
    with(|list| {
        list.refuses_children = true;
        // Unlike SIGKILL, this lets a compiler remove its unfinished output.
        list.children.iter().for_each(|&child| linux::send(child, libc::SIGTERM));
    });
}

/// `end` must end the process. Other threads wait meanwhile, if they come to make or finish anything.
pub fn clear_and_end(end: impl FnOnce()) {
    stop_children();
    with(|list| {
        list.children.iter().for_each(|&child| linux::await_end(child));
        list.paths.iter().for_each(|path| _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path)));
        end();
    });
}
