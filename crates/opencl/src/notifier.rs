//! Calls event callbacks in order, on a thread that lives only while some are due.
//!
//! Commands end within the calls that enqueue them. If their callbacks ran there too, a program that holds a lock which
//! its callback takes would hang, and a callback that enqueues the next command would recurse without end.

use parking_lot::{Condvar, Mutex};
use std::cell::Cell;
use std::collections::VecDeque;
use std::time::Duration;

/// As for a program's own threads, since a callback may launch kernels.
const STACK_SIZE: usize = 8 << 20;
/// Most callbacks return in this time, so that most runs see them in one order.
const MOMENT: Duration = Duration::from_millis(5);
/// A callback that takes longer may be waiting for the thread that waits for it.
const PATIENCE: Duration = Duration::from_millis(200);

struct State {
    due: VecDeque<Box<dyn FnOnce() + Send>>,
    posted: u64,
    returned: u64,
    /// The process whose thread serves them, since a fork leaves that behind.
    server: Option<u32>,
}

static STATE: Mutex<State> = Mutex::new(State { due: VecDeque::new(), posted: 0, returned: 0, server: None });
static RETURNED: Condvar = Condvar::new();

thread_local! {
    static IS_SERVER: Cell<bool> = const { Cell::new(false) };
}

pub fn post(callback: impl FnOnce() + Send + 'static) {
    let (mut state, process) = (STATE.lock(), Some(std::process::id()));
    state.due.push_back(Box::new(callback));
    state.posted += 1;
    if state.server != process {
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(serve).expect("a thread can be started");
        state.server = process;
    }
    drop(state);
    wait(MOMENT);
}

/// Programs count on the callbacks of what they have waited for, although OpenCL does not promise them.
pub fn catch_up() {
    wait(PATIENCE);
}

fn wait(longest: Duration) {
    let mut state = STATE.lock();
    let posted = state.posted;
    if state.returned < posted && !IS_SERVER.get() {
        RETURNED.wait_while_for(&mut state, |state| state.returned < posted, longest);
    }
}

fn serve() {
    IS_SERVER.set(true);
    let mut state = STATE.lock();
    while let Some(callback) = state.due.pop_front() {
        parking_lot::MutexGuard::unlocked(&mut state, callback);
        state.returned += 1;
        RETURNED.notify_all();
    }
    state.server = None;
}
