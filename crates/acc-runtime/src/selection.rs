//! Which device a thread uses.

use crate::abi::Site;
use crate::backend::{Adapter, Queue, cuda, opencl};
use crate::data::Lifetime;
use crate::device::Device;
use crate::piece::Piece;
use crate::{Result, host};
use std::cell::Cell;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

/// The values of `acc_device_t`.
pub mod kind {
    pub const NONE: i32 = 0;
    pub const DEFAULT: i32 = 1;
    pub const HOST: i32 = 2;
    pub const NOT_HOST: i32 = 3;
    pub const NVIDIA: i32 = 4;
    pub const RADEON: i32 = 5;
    pub const OPENCL: i32 = 9;
    pub const CURRENT: i32 = 10;
}

pub const NO_VALUE: i64 = -1;
pub const SYNC: i64 = -2;
pub const DEFAULT_QUEUE: i64 = -3;

/// A device, which is opened when it is first used.
pub struct Slot {
    pub adapter: Box<dyn Adapter>,
    device: Mutex<Option<Device>>,
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub kind: i32,
    pub number: usize,
}

/// The words of `-ta` that the program was linked with.
static TARGETS: OnceLock<String> = OnceLock::new();
static DECLARED: Mutex<Vec<(Site, Piece)>> = Mutex::new(Vec::new());
/// What new threads start with: the first choice that was made.
static FIRST: OnceLock<Choice> = OnceLock::new();
/// `kernlens run` sets it.
static IS_CHECKED: LazyLock<bool> = LazyLock::new(|| host::variable("KERNLENS_RUN").is_some());
static ASKED_TYPE: LazyLock<Option<String>> =
    LazyLock::new(|| host::variable("ACC_DEVICE_TYPE").or(host::variable("ACC_DEVICE")).map(|it| it.to_lowercase()));

thread_local! {
    static CHOICE: Cell<Option<Choice>> = const { Cell::new(None) };
    pub static USUAL_QUEUE: Cell<i64> = const { Cell::new(0) };
}

pub fn start(targets: &str) {
    TARGETS.get_or_init(|| targets.to_owned());
}

fn targets() -> impl Iterator<Item = &'static str> {
    TARGETS.get().map_or("tesla,host", String::as_str).split(',')
}

fn kind_named(name: &str) -> Option<i32> {
    match name.trim_start_matches("acc_device_") {
        "tesla" | "nvidia" => Some(kind::NVIDIA),
        "radeon" => Some(kind::RADEON),
        "multicore" | "opencl" => Some(kind::OPENCL),
        "host" => Some(kind::HOST),
        "not_host" => Some(kind::NOT_HOST),
        "default" => Some(kind::DEFAULT),
        _ => None,
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The devices of a kind, or why there are none. Under `kernlens run`, the checking device is every kind.
fn find(kind: i32) -> &'static Result<Vec<Slot>> {
    fn slots(adapters: Vec<Box<dyn Adapter>>) -> Vec<Slot> {
        adapters.into_iter().map(|adapter| Slot { adapter, device: Mutex::default() }).collect()
    }
    static CUDA: LazyLock<Result<Vec<Slot>>> = LazyLock::new(|| match targets().any(|it| it == "tesla") {
        true => cuda::adapters(targets().any(|it| it == "pin")).map(slots),
        false => Err("the program was not built for NVIDIA GPUs".into()),
    });
    static OPENCL: LazyLock<Result<Vec<Slot>>> = LazyLock::new(|| {
        let first = ASKED_TYPE.as_deref().into_iter().chain(targets()).find(|it| ["multicore", "radeon"].contains(it));
        opencl::adapters(first == Some("multicore")).map(slots)
    });
    if kind == kind::NVIDIA && !*IS_CHECKED { &CUDA } else { &OPENCL }
}

pub fn slots(kind: i32) -> &'static [Slot] {
    match kind {
        kind::NVIDIA | kind::RADEON | kind::OPENCL => find(kind).as_deref().unwrap_or_default(),
        _ => &[],
    }
}

pub fn count(kind: i32) -> usize {
    if kind == kind::HOST { 1 } else { slots(kind).len() }
}

fn accelerator() -> i32 {
    let built = targets().filter_map(kind_named).chain(IS_CHECKED.then_some(kind::OPENCL));
    built.into_iter().find(|&kind| !slots(kind).is_empty()).unwrap_or(kind::NONE)
}

/// The kind that `default` and its kin stand for.
pub fn resolve(kind: i32) -> i32 {
    let on_host = || if targets().any(|it| it == "host") { kind::HOST } else { kind::NONE };
    match kind {
        kind::NOT_HOST => accelerator(),
        kind::CURRENT | kind::NONE => {
            CHOICE.get().or(FIRST.get().copied()).map_or_else(|| resolve(kind::DEFAULT), |it| it.kind)
        }
        kind::DEFAULT => match ASKED_TYPE.as_deref().filter(|_| !*IS_CHECKED).map(|name| (name, kind_named(name))) {
            Some((name, None)) => fail(
                Site::default(),
                &format!("ACC_DEVICE_TYPE is `{name}`, not nvidia, radeon, opencl, multicore or host"),
            ),
            Some((_, Some(kind))) if kind != kind::DEFAULT => resolve(kind),
            _ => Some(accelerator()).filter(|&kind| kind != kind::NONE).unwrap_or_else(on_host),
        },
        _ => kind,
    }
}

fn why_none(kind: i32) -> String {
    let kinds: Vec<_> = if kind == kind::NONE { targets().filter_map(kind_named).collect() } else { vec![kind] };
    let reasons = kinds.into_iter().filter(|&it| it != kind::HOST).filter_map(|it| find(it).as_ref().err());
    let reasons: Vec<_> = reasons.map(|reason| format!(": {reason}")).collect();
    format!(
        "no accelerator was found{}\nTo run without one, set ACC_DEVICE_TYPE=host or add `,host` to `-ta`; to check the \
         program, start it with `kernlens run`",
        reasons.concat()
    )
}

/// A negative number stands for the default.
pub fn choose(kind: i32, number: i64) -> Result<Choice> {
    let kind = resolve(kind);
    let number = match (usize::try_from(number), host::variable("ACC_DEVICE_NUM").filter(|_| !*IS_CHECKED)) {
        (Ok(number), _) => number,
        (_, Some(text)) if kind != kind::HOST => {
            text.parse().map_err(|_| format!("ACC_DEVICE_NUM is `{text}`, not a number"))?
        }
        _ => 0,
    };
    match count(kind) {
        0 => Err(why_none(kind)),
        count if number >= count => Err(format!("there is no device {number}; the last is {}", count - 1)),
        _ => {
            let choice = Choice { kind, number };
            FIRST.get_or_init(|| choice);
            CHOICE.set(Some(choice));
            Ok(choice)
        }
    }
}

pub fn current(site: Site) -> Choice {
    let known = CHOICE.get().or(FIRST.get().copied());
    known.unwrap_or_else(|| choose(kind::DEFAULT, -1).unwrap_or_else(|message| fail(site, &message)))
}

pub fn queue(number: i64) -> Queue {
    match number {
        NO_VALUE | DEFAULT_QUEUE => Some(USUAL_QUEUE.get()).filter(|&usual| usual != SYNC),
        SYNC => None,
        _ => Some(number),
    }
}

/// Each device gets these when it is next used.
pub fn declare(site: Site, pieces: Vec<Piece>) {
    lock(&DECLARED).extend(pieces.into_iter().map(|piece| (site, piece)));
}

impl Slot {
    /// An error ends the program.
    pub fn with<T>(&self, site: Site, queue_number: i64, action: impl FnOnce(&mut Device) -> Result<T>) -> T {
        let attempt = || {
            let mut guard = lock(&self.device);
            let device = match &mut *guard {
                Some(device) => device,
                empty => empty.insert(Device::new(self.adapter.open()?)),
            };
            device.backend.activate();
            let declared = lock(&DECLARED)[device.declarations..].to_vec();
            for (site, piece) in declared {
                (device.site, device.queue, device.declarations) = (site, None, device.declarations + 1);
                device.enter(piece, Lifetime::Structured)?;
            }
            (device.site, device.queue) = (site, queue(queue_number));
            let result = action(device)?;
            device.settle().map(|()| result)
        };
        attempt().unwrap_or_else(|message: String| fail(site, &message))
    }

    pub fn shut_down(&self) -> Result {
        lock(&self.device).take().map_or(Ok(()), Device::shut_down)
    }
}

pub fn current_slot(site: Site) -> Option<&'static Slot> {
    let Choice { kind, number } = current(site);
    slots(kind).get(number)
}

/// `None` if the host is the device.
pub fn with_device<T>(site: Site, queue: i64, action: impl FnOnce(&mut Device) -> Result<T>) -> Option<T> {
    Some(current_slot(site)?.with(site, queue, action))
}

pub fn fail(site: Site, message: &str) -> ! {
    let Site { file, function, line } = site;
    let place = match (line, function) {
        (0, "") => String::new(),
        (0, _) => format!(" in `{function}`"),
        _ => format!(" in `{function}` at {file}:{line}"),
    };
    if !(*IS_CHECKED && opencl::report(site, message)) {
        host::say(&format!("OpenACC error{place}: {message}\n"));
    }
    std::process::exit(1)
}
