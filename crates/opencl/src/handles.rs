//! The table of handles. It counts the program's references apart from the driver's own, and remembers released
//! handles, so that a stale one is named rather than followed.
//!
//! The loader reads the dispatch table through a handle before the driver sees it, so a handle's memory is never freed.

use crate::icd;
use kernlens_device::{Caller, Code, Context, Device, Error, Event, Kernel, Memory, Program, Queue, Result};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::any::Any;
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Weak};

/// A released handle is given out again only after this many others.
const QUARANTINE: usize = 1 << 16;

pub type Handle = usize;

pub trait Object: Any + Send + Sync {
    const NOUN: &'static str;
    const INVALID: Code;

    fn context(self: &Arc<Self>) -> Arc<Context>;

    fn noun(&self) -> &'static str {
        Self::NOUN
    }
}

macro_rules! object {
    ($ty:ty, $noun:literal, $invalid:ident, |$this:ident| $context:expr $(, $rest:item)?) => {
        impl Object for $ty {
            const NOUN: &'static str = $noun;
            const INVALID: Code = Code::$invalid;

            fn context(self: &Arc<Self>) -> Arc<Context> {
                let $this = self;
                $context.clone()
            }

            $($rest)?
        }
    };
}

object!(Context, "context", InvalidContext, |context| context);
object!(Queue, "command queue", InvalidCommandQueue, |queue| queue.context);
object!(Program, "program", InvalidProgram, |program| program.context);
object!(Kernel, "kernel", InvalidKernel, |kernel| kernel.program.context);
object!(Event, "event", InvalidEvent, |event| event.context);
object!(crate::api::Sampler, "sampler", InvalidSampler, |sampler| sampler.context);
object!(
    Memory,
    "memory object",
    InvalidMemObject,
    |memory| memory.context,
    fn noun(&self) -> &'static str {
        Memory::noun(self)
    }
);

type Erased = dyn Any + Send + Sync;

struct Entry {
    object: Weak<Erased>,
    /// While the program has references.
    held: Option<Arc<Erased>>,
    references: u32,
    /// Whether a query or a callback has handed it back since the program let go of it.
    is_lent: bool,
    noun: &'static str,
    made: Caller,
    context: Weak<Context>,
}

#[derive(Default)]
struct Table {
    entries: FxHashMap<Handle, Entry>,
    /// By the address of the object, which the entry's weak pointer keeps from being used again.
    handles: FxHashMap<usize, Handle>,
    released: VecDeque<Handle>,
}

static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

thread_local! {
    /// The first handle of the call under way.
    static SUBJECT: Cell<Handle> = const { Cell::new(0) };
}

pub fn with_article(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['e', 'i']) { "an" } else { "a" })
}

impl Table {
    fn fresh_handle(&mut self) -> Handle {
        if self.released.len() > QUARANTINE
            && let Some(oldest) = self.released.pop_front()
            && let Some(entry) = self.entries.get(&oldest)
        {
            if entry.object.strong_count() == 0 {
                self.handles.remove(&entry.object.as_ptr().addr());
                return oldest;
            }
            self.released.extend((entry.references == 0).then_some(oldest));
        }
        icd::new_handle()
    }

    fn entry<T: Object>(&mut self, handle: Handle, name: &str) -> Result<(&mut Entry, Arc<T>)> {
        let refuse = |what: String| Error::new(T::INVALID, format!("`{name}` {what}"));
        let entry = self.entries.get_mut(&handle).ok_or_else(|| match handle {
            0 => refuse("is null".into()),
            _ => refuse(format!("is not {}", with_article(T::NOUN))),
        })?;
        let object = entry.object.upgrade().ok_or_else(|| refuse(entry.describe_released()))?;
        let object = object
            .downcast()
            .map_err(|_| refuse(format!("is {}, not {}", with_article(entry.noun), with_article(T::NOUN))))?;
        Ok((entry, object))
    }
}

impl Entry {
    fn describe_released(&self) -> String {
        format!("is {} that has been released\nit was made by {}", with_article(self.noun), self.made.describe())
    }
}

/// The program gets one reference.
pub fn give<T: Object>(object: Arc<T>) -> Handle {
    let (made, noun, context) = (Caller::here(), object.noun(), Arc::downgrade(&object.context()));
    let (address, object): (_, Arc<Erased>) = (Arc::as_ptr(&object).addr(), object);
    let mut table = TABLE.lock();
    let known = table.handles.get(&address).copied();
    let handle = known.unwrap_or_else(|| table.fresh_handle());
    let references = known.map_or(0, |known| table.entries[&known].references) + 1;
    table.handles.insert(address, handle);
    let entry =
        Entry { object: Arc::downgrade(&object), held: Some(object), references, is_lent: false, noun, made, context };
    table.entries.insert(handle, entry);
    handle
}

/// The handle of an object that the program is told of, without a reference.
pub fn lend<T: Object>(object: &Arc<T>) -> Handle {
    let mut table = TABLE.lock();
    let handle = table.handles.get(&Arc::as_ptr(object).addr()).copied().unwrap_or(0);
    table.entries.entry(handle).and_modify(|entry| entry.is_lent = true);
    handle
}

/// A released object that the driver still holds is reported, but then served, as it would be by any driver.
pub fn find<T: Object>(handle: Handle, name: &str) -> Result<Arc<T>> {
    if SUBJECT.get() == 0 {
        SUBJECT.set(handle);
    }
    let mut table = TABLE.lock();
    let (entry, object) = table.entry::<T>(handle, name)?;
    let complaint = (entry.references == 0 && !entry.is_lent).then(|| entry.describe_released());
    drop(table);
    if let Some(complaint) = complaint {
        Device::get().report_misuse(&Error::new(T::INVALID, format!("`{name}` {complaint}")));
    }
    Ok(object)
}

pub fn references<T: Object>(object: &Arc<T>) -> u32 {
    let table = TABLE.lock();
    table.handles.get(&Arc::as_ptr(object).addr()).map_or(0, |handle| table.entries[handle].references)
}

pub fn retain<T: Object>(handle: Handle, name: &str) -> Result {
    let object = find::<T>(handle, name)?;
    TABLE.lock().entries.entry(handle).and_modify(|entry| {
        entry.held = Some(object.clone());
        entry.references = entry.references.saturating_add(1);
    });
    Ok(())
}

pub fn release<T: Object>(handle: Handle, name: &str) -> Result {
    SUBJECT.set(handle);
    let mut table = TABLE.lock();
    let (entry, object) = table.entry::<T>(handle, name)?;
    let result = match entry.references.checked_sub(1) {
        Some(left) => {
            entry.references = left;
            if left == 0 {
                entry.held = None;
                table.released.push_back(handle);
            }
            Ok(())
        }
        None => Err(Error::new(T::INVALID, format!("`{name}` {}", entry.describe_released()))),
    };
    // Its destructor may call back into the program, and that into the table.
    drop(table);
    drop(object);
    crate::leaks::note_release();
    result
}

pub fn forget_subject() {
    SUBJECT.set(0);
}

/// The context that the call under way is about.
pub fn subject_context() -> Option<Arc<Context>> {
    TABLE.lock().entries.get(&SUBJECT.get())?.context.upgrade()
}

/// What the program still has references to, with where each was made, and all contexts that are alive.
pub fn unreleased() -> (Vec<(&'static str, Caller)>, Vec<Arc<Context>>) {
    let table = TABLE.lock();
    let held = table.entries.values().filter(|entry| entry.references > 0);
    let contexts = table.entries.values().filter(|entry| entry.noun == Context::NOUN);
    (
        held.map(|entry| (entry.noun, entry.made)).collect(),
        contexts.filter_map(|entry| entry.context.upgrade()).collect(),
    )
}
