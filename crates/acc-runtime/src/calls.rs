//! What translated directives call.
#![allow(unsafe_code, reason = "the functions are exported by name")]

use crate::abi::{Held, Launch, Region, Site, Text};
use crate::data::{Lifetime, absent};
use crate::lending::replace;
use crate::piece::{self, Fit, Piece};
use crate::selection::{self, DEFAULT_QUEUE, NO_VALUE, SYNC, USUAL_QUEUE, fail, with_device};
use crate::{Result, device::Device, host, managed, timing};

pub const INIT: i64 = 0;
pub const SHUTDOWN: i64 = 1;
pub const SET: i64 = 2;

fn pieces(region: &Region, fit: Fit) -> Vec<Piece> {
    piece::pieces(region.items(), fit).unwrap_or_else(|message| fail(region.site(), &message))
}

fn within<T>(region: &Region, action: impl FnOnce(&mut Device) -> Result<T>) -> Option<T> {
    with_device(region.site(), region.queue, action)
}

#[unsafe(no_mangle)]
extern "C" fn __kl_start(targets: Text) {
    selection::start(targets.text());
}

/// 0 for the host, 2 for the checking device, and 1 for any other.
#[unsafe(no_mangle)]
extern "C" fn __kl_mode(region: &Region) -> i64 {
    within(region, |device| Ok(1 + i64::from(device.backend.checker().is_some()))).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn __kl_begin(region: &mut Region) {
    let Some(slot) = selection::current_slot(region.site()) else { return };
    timing::reach(region.site());
    let pieces = pieces(region, Fit::Covering);
    let entered = slot.with(region.site(), region.queue, |device| {
        pieces.into_iter().filter_map(|piece| device.enter(piece, Lifetime::Structured).transpose()).collect()
    });
    region.hold(Held::Pieces(slot, entered));
}

#[unsafe(no_mangle)]
extern "C" fn __kl_end(region: &mut Region) {
    if let Some(Held::Pieces(slot, pieces)) = region.take() {
        slot.with(region.site(), region.queue, |device| device.exit_all(&pieces, Lifetime::Structured));
    }
}

fn standalone(region: &Region, fit: Fit, action: impl FnOnce(&mut Device, Vec<Piece>) -> Result) {
    within(region, |device| {
        timing::reach(region.site());
        action(device, piece::pieces(region.items(), fit)?)
    });
}

#[unsafe(no_mangle)]
extern "C" fn __kl_enter(region: &Region) {
    standalone(region, Fit::Covering, |device, pieces| {
        pieces.into_iter().try_for_each(|piece| device.enter(piece, Lifetime::Dynamic).map(drop))
    });
}

#[unsafe(no_mangle)]
extern "C" fn __kl_exit(region: &Region) {
    standalone(region, Fit::Covering, |device, pieces| device.exit_all(&pieces, Lifetime::Dynamic));
}

#[unsafe(no_mangle)]
extern "C" fn __kl_update(region: &Region) {
    standalone(region, Fit::Exact, |device, pieces| pieces.iter().try_for_each(|piece| device.update(piece)));
}

#[unsafe(no_mangle)]
extern "C" fn __kl_declare(region: &Region) {
    selection::declare(region.site(), pieces(region, Fit::Covering));
}

#[unsafe(no_mangle)]
extern "C" fn __kl_run(region: &Region, launch: &Launch) {
    within(region, |device| device.launch(launch));
}

/// Reads the condition that a kernel has just worked out.
#[unsafe(no_mangle)]
extern "C" fn __kl_test(region: &Region, flag: u64) -> i64 {
    within(region, |device| device.current_bytes("a condition", flag, 4)).is_some_and(|bytes| bytes != [0; 4]).into()
}

#[unsafe(no_mangle)]
extern "C" fn __kl_use_device(region: &Region, name: Text, pointer: u64, is_optional: i64) -> u64 {
    let translate = |device: &mut Device| match device.table.pointed_to(pointer) {
        Some(entry) => Ok(entry.on_device(pointer)),
        None if is_optional != 0 || pointer == 0 || managed::holds(pointer) => Ok(pointer),
        None => Err(absent(name.text())),
    };
    within(region, translate).unwrap_or(pointer)
}

/// Keeps the values of private arrays while a region runs on the host.
#[unsafe(no_mangle)]
extern "C" fn __kl_save(region: &mut Region) {
    let saved = pieces(region, Fit::Covering).into_iter().map(|it| (it.start, host::bytes(it.start, it.size).to_vec()));
    region.hold(Held::Bytes(saved.collect()));
}

#[unsafe(no_mangle)]
extern "C" fn __kl_restore(region: &mut Region) {
    if let Some(Held::Bytes(saved)) = region.take() {
        saved.iter().for_each(|(start, bytes)| replace(*start, bytes));
    }
}

#[unsafe(no_mangle)]
extern "C" fn __kl_borrow(region: &mut Region) {
    if let Some(saved) = within(region, Device::lend_to_host) {
        region.hold(Held::Bytes(saved));
    }
}

#[unsafe(no_mangle)]
extern "C" fn __kl_give_back(region: &mut Region) {
    if let Some(Held::Bytes(saved)) = region.take() {
        within(region, |device| device.take_back(saved));
    }
}

const WAIT: Site = Site { file: "", function: "wait", line: 0 };

#[unsafe(no_mangle)]
pub extern "C" fn __kl_wait(queue: i64, waiter: i64) {
    with_device(WAIT, waiter, |device| match (selection::queue(queue), device.queue) {
        (first, None) => device.backend.finish(first),
        (first, then) => device.backend.order(&[first], then),
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn __kl_wait_all(waiter: i64) {
    with_device(WAIT, waiter, |device| match (device.backend.queues(), device.queue) {
        (_, None) => device.backend.finish_all(),
        (all, then) => device.backend.order(&all, then),
    });
}

#[unsafe(no_mangle)]
extern "C" fn __kl_control(region: &Region, verb: i64, kind: i64, number: i64) {
    control(region.site(), verb, kind as i32, number);
}

/// `init`, `shutdown` and `set`. A negative number stands for all devices, or for the default one.
pub fn control(site: Site, verb: i64, kind: i32, number: i64) {
    let (kind, is_current) =
        (selection::resolve(kind), selection::resolve(kind) == selection::resolve(selection::kind::CURRENT));
    let mut slots = selection::slots(kind).iter().zip(0..).filter(|&(_, own)| number < 0 || own == number);
    let result = match verb {
        SHUTDOWN => slots.try_for_each(|(slot, _)| slot.shut_down()),
        INIT if selection::count(kind) == 0 => Ok(()),
        SET => selection::choose(kind, number).map(drop),
        _ => {
            if !is_current || number >= 0 {
                selection::choose(kind, number).unwrap_or_else(|message| fail(site, &message));
            }
            with_device(site, SYNC, |_| Ok(()));
            Ok(())
        }
    };
    result.unwrap_or_else(|message| fail(site, &message));
}

#[unsafe(no_mangle)]
pub extern "C" fn __kl_set_queue(queue: i64) {
    match queue {
        NO_VALUE => {}
        DEFAULT_QUEUE => USUAL_QUEUE.set(0),
        _ => USUAL_QUEUE.set(queue),
    }
}

#[unsafe(no_mangle)]
extern "C" fn __kl_managed_allocate(size: u64, alignment: u64) -> u64 {
    managed::allocate(size, alignment).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn __kl_managed_size(address: u64) -> u64 {
    managed::usable_size(address)
}

#[unsafe(no_mangle)]
extern "C" fn __kl_managed_free(address: u64) -> i64 {
    managed::free(address).into()
}
