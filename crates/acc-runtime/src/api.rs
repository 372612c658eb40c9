//! The functions of `openacc.h`. Where the host is the device, its memory is the device's.
#![allow(unsafe_code, reason = "the functions are exported by name")]

use crate::abi::Site;
use crate::abi::action::{FINALIZE, IN, OUT};
use crate::calls::{__kl_set_queue, __kl_wait, __kl_wait_all, INIT, SET, SHUTDOWN, control};
use crate::data::{Lifetime, absent};
use crate::device::Device;
use crate::piece::Piece;
use crate::selection::{self, SYNC, USUAL_QUEUE, fail, kind, with_device};
use crate::{Result, host, managed};
use std::ffi::{CStr, c_char};

unsafe extern "C" {
    safe fn malloc(size: u64) -> u64;
    fn free(address: u64);
}

const DATA: &str = "the data";

/// The values of `acc_device_property_t`. The vendor and the driver follow the name.
mod property {
    pub const MEMORY: i32 = 1;
    pub const FREE_MEMORY: i32 = 2;
    pub const SHARED_MEMORY_SUPPORT: i32 = 3;
    pub const NAME: i32 = 0x10001;
}

/// Exports functions, each with `$site` standing for its name.
macro_rules! exported {
    ($site:ident; $(fn $name:ident($($parameter:ident: $ty:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $ty),*) $(-> $result)? {
            #[allow(unused_variables)]
            let $site = Site { function: stringify!($name), ..Site::default() };
            $body
        }
    )*};
}

/// Exports a function without a result, and its twin that takes a queue.
macro_rules! queued {
    ($site:ident, $queue:ident; $(fn $name:ident, $twin:ident($($parameter:ident: $ty:ty),*) $body:block)*) => {$(
        exported! {
            $site;
            fn $name($($parameter: $ty),*) { let $queue = SYNC; $body }
            fn $twin($($parameter: $ty,)* number: i32) { let $queue = i64::from(number); $body }
        }
    )*};
}

fn act(site: Site, queue: i64, action: impl FnOnce(&mut Device) -> Result) {
    with_device(site, queue, action);
}

fn enter(site: Site, queue: i64, action: i64, start: u64, size: u64) -> u64 {
    act(site, queue, |device| device.enter(Piece::of_call(DATA, action, start, size), Lifetime::Dynamic).map(drop));
    acc_deviceptr(start)
}

fn exit(site: Site, queue: i64, action: i64, start: u64, size: u64) {
    act(site, queue, |device| device.exit(&Piece::of_call(DATA, action, start, size), Lifetime::Dynamic));
}

fn copy(site: Site, queue: i64, [to, from, size]: [u64; 3], action: impl FnOnce(&mut Device) -> Result) {
    let on_device = |device: &mut Device| {
        action(device)?;
        // What the program writes to the device itself is not stale.
        device.table.on_host(to).into_iter().for_each(|start| device.see(start, size));
        Ok(())
    };
    if size > 0 && with_device(site, queue, on_device).is_none() {
        let bytes = host::bytes(from, size).to_vec();
        host::bytes_mut(to, size).copy_from_slice(&bytes);
    }
}

fn slot(number: i32, kind: i32) -> Option<&'static selection::Slot> {
    selection::slots(selection::resolve(kind)).get(usize::try_from(number).ok()?)
}

queued! {
    site, queue;
    fn acc_copyout, acc_copyout_async(start: u64, size: u64) { exit(site, queue, OUT, start, size) }
    fn acc_copyout_finalize, acc_copyout_finalize_async(start: u64, size: u64) {
        exit(site, queue, OUT | FINALIZE, start, size)
    }
    fn acc_delete, acc_delete_async(start: u64, size: u64) { exit(site, queue, 0, start, size) }
    fn acc_delete_finalize, acc_delete_finalize_async(start: u64, size: u64) { exit(site, queue, FINALIZE, start, size) }
    fn acc_update_device, acc_update_device_async(start: u64, size: u64) {
        act(site, queue, |device| device.update(&Piece::of_call(DATA, IN, start, size)))
    }
    fn acc_update_self, acc_update_self_async(start: u64, size: u64) {
        act(site, queue, |device| device.update(&Piece::of_call(DATA, OUT, start, size)))
    }
    fn acc_memcpy_to_device, acc_memcpy_to_device_async(to: u64, from: u64, size: u64) {
        copy(site, queue, [to, from, size], |device| device.upload(DATA, to, host::bytes(from, size)))
    }
    fn acc_memcpy_from_device, acc_memcpy_from_device_async(to: u64, from: u64, size: u64) {
        copy(site, queue, [to, from, size], |device| {
            device.download(DATA, from, host::bytes_mut(to, size)).map(|()| device.see(to, size))
        })
    }
    fn acc_memcpy_device, acc_memcpy_device_async(to: u64, from: u64, size: u64) {
        copy(site, queue, [to, from, size], |device| {
            device.backend.copy(to, from, size, device.queue)?;
            if device.queue.is_none() { device.backend.finish(None) } else { Ok(()) }
        })
    }
    fn acc_attach, acc_attach_async(holder: u64) { act(site, queue, |device| device.attach(holder, None).map(drop)) }
    fn acc_detach, acc_detach_async(holder: u64) { act(site, queue, |device| device.detach(holder, false)) }
    fn acc_detach_finalize, acc_detach_finalize_async(holder: u64) {
        act(site, queue, |device| device.detach(holder, true))
    }
}

exported! {
    site;
    fn acc_get_num_devices(kind: i32) -> i32 {
        if kind == kind::NONE { 0 } else { selection::count(selection::resolve(kind)) as i32 }
    }
    fn acc_set_device_type(kind: i32) { control(site, SET, kind, -1) }
    fn acc_get_device_type() -> i32 { selection::resolve(kind::CURRENT) }
    fn acc_set_device_num(number: i32, kind: i32) { control(site, SET, kind, number.into()) }
    fn acc_get_device_num(kind: i32) -> i32 {
        let is_current = selection::resolve(kind) == acc_get_device_type() && acc_get_device_type() != kind::NONE;
        if is_current { selection::current(site).number as i32 } else { 0 }
    }
    fn acc_get_property(number: i32, kind: i32, property: i32) -> u64 {
        slot(number, kind).map_or(u64::from(property == property::SHARED_MEMORY_SUPPORT), |slot| match property {
            property::MEMORY => slot.adapter.about().memory,
            property::FREE_MEMORY => slot.with(site, SYNC, |device| {
                Ok(device.backend.usable_memory().saturating_sub(device.blocks.values().sum()))
            }),
            _ => 0,
        })
    }
    fn acc_get_property_string(number: i32, kind: i32, property: i32) -> *const c_char {
        let texts: [&CStr; 3] = match slot(number, kind).map(|slot| slot.adapter.about()) {
            Some(about) => [&about.name, &about.vendor, &about.driver],
            None if selection::resolve(kind) == kind::HOST => [c"host", c"kernlens", c"none"],
            None => return std::ptr::null(),
        };
        texts.get(property.wrapping_sub(property::NAME) as usize).map_or(std::ptr::null(), |text| text.as_ptr())
    }
    fn acc_init(kind: i32) { control(site, INIT, kind, -1) }
    fn acc_init_device(number: i32, kind: i32) { control(site, INIT, kind, number.into()) }
    fn acc_shutdown(kind: i32) { control(site, SHUTDOWN, kind, -1) }
    fn acc_shutdown_device(number: i32, kind: i32) { control(site, SHUTDOWN, kind, number.into()) }
    fn acc_on_device(kind: i32) -> i32 { (kind == kind::HOST).into() }

    fn acc_async_test(queue: i32) -> i32 {
        with_device(site, queue.into(), |device| device.backend.is_idle(device.queue)).unwrap_or(true).into()
    }
    fn acc_async_test_all() -> i32 {
        let all_idle = |device: &mut Device| {
            device.backend.queues().into_iter().try_fold(true, |all, queue| Ok(all && device.backend.is_idle(queue)?))
        };
        with_device(site, SYNC, all_idle).unwrap_or(true).into()
    }
    fn acc_wait(queue: i32) { __kl_wait(queue.into(), SYNC) }
    fn acc_wait_async(queue: i32, waiter: i32) { __kl_wait(queue.into(), waiter.into()) }
    fn acc_wait_all() { __kl_wait_all(SYNC) }
    fn acc_wait_all_async(waiter: i32) { __kl_wait_all(waiter.into()) }
    fn acc_wait_any(count: i32, queues: u64) -> i32 {
        let queues = host::bytes(queues, 4 * count.max(0) as u64).as_chunks().0.iter().map(|&it| i32::from_ne_bytes(it));
        let mut waiting = queues.zip(0..).filter(|&(queue, _)| i64::from(queue) != SYNC).cycle();
        waiting.find(|&(queue, _)| acc_async_test(queue) != 0).map_or(-1, |(_, index)| index)
    }
    fn acc_get_default_async() -> i32 { USUAL_QUEUE.get() as i32 }
    fn acc_set_default_async(queue: i32) { __kl_set_queue(queue.into()) }

    fn acc_malloc(size: u64) -> u64 {
        let allocate = |device: &mut Device| Ok(if size == 0 { 0 } else { device.allocate(size, DATA).unwrap_or(0) });
        with_device(site, SYNC, allocate).unwrap_or_else(|| malloc(size))
    }
    fn acc_free(address: u64) {
        if address != 0 && with_device(site, SYNC, |device| device.release(address)).is_none() {
            // SAFETY: on the host, `acc_malloc` is `malloc`.
            unsafe { free(address) }
        }
    }
    fn acc_copyin(start: u64, size: u64) -> u64 { enter(site, SYNC, IN, start, size) }
    fn acc_copyin_async(start: u64, size: u64, queue: i32) { enter(site, queue.into(), IN, start, size); }
    fn acc_create(start: u64, size: u64) -> u64 { enter(site, SYNC, 0, start, size) }
    fn acc_create_async(start: u64, size: u64, queue: i32) { enter(site, queue.into(), 0, start, size); }
    fn acc_map_data(start: u64, address: u64, size: u64) {
        act(site, SYNC, |device| match device.table.overlapping(start, size) {
            Some(entry) => Err(format!("the data is already present, as `{}`", entry.piece.name)),
            None => {
                device.insert(Piece::of_call(DATA, 0, start, size), address).is_mapped = true;
                Ok(())
            }
        })
    }
    fn acc_unmap_data(start: u64) {
        act(site, SYNC, |device| match device.table.0.remove(&start).filter(|entry| entry.is_mapped) {
            Some(entry) if entry.structured > 0 => Err("a data region still uses the data".into()),
            Some(_) => Ok(()),
            None => Err("the address was not given to `acc_map_data`".into()),
        })
    }
    fn acc_deviceptr(pointer: u64) -> u64 {
        let translate = |device: &mut Device| Ok(device.table.containing(pointer, 0).map_or(0, |it| it.on_device(pointer)));
        with_device(site, SYNC, translate).filter(|_| !managed::holds(pointer)).unwrap_or(pointer)
    }
    fn acc_hostptr(address: u64) -> u64 {
        let translate = |device: &mut Device| Ok(device.table.on_host(address).unwrap_or(0));
        with_device(site, SYNC, translate).filter(|_| !managed::holds(address)).unwrap_or(address)
    }
    fn acc_is_present(start: u64, size: u64) -> i32 {
        let is_present = with_device(site, SYNC, |device| Ok(device.table.containing(start, size).is_some()));
        (is_present.unwrap_or(true) || managed::holds(start)).into()
    }
    fn acc_memcpy_d2d(to: u64, from: u64, size: u64, to_device: i32, from_device: i32) {
        let (Some(target), Some(source)) = (slot(to_device, kind::CURRENT), slot(from_device, kind::CURRENT)) else {
            if acc_get_device_type() != kind::HOST {
                fail(site, "there is no device of that number");
            }
            return acc_memcpy_device(to, from, size);
        };
        let bytes = source.with(site, SYNC, |device| device.current_bytes(DATA, from, size));
        target.with(site, SYNC, |device| {
            let address = device.table.containing(to, size).ok_or_else(|| absent(DATA))?.on_device(to);
            device.upload(DATA, address, &bytes)
        })
    }
    fn acc_get_cuda_stream(queue: i32) -> u64 {
        with_device(site, queue.into(), |device| device.backend.cuda_stream(device.queue, None)).unwrap_or(0)
    }
    fn acc_set_cuda_stream(queue: i32, stream: u64) {
        act(site, queue.into(), |device| device.backend.cuda_stream(device.queue, Some(stream)).map(drop))
    }
}
