//! Follows launches for the user: through plugins with a C interface, and with counts of instructions.

pub mod abi;
mod counts;
mod instructions;
mod library;
mod names;

use abi::kind;
pub use counts::Counts;
use kernlens_engine::{Event, Interests, Launch, NdRange, Observer, Program, Scene};
use kernlens_ir::Space;
use library::Loaded;
use std::ffi::CString;
use std::path::Path;
use std::ptr::null;

#[derive(Default)]
pub struct Plugins {
    loaded: Vec<Loaded>,
    /// All the kinds that any of them has subscribed to.
    events: u32,
    launch: Option<(CString, NdRange)>,
}

/// What the host does with global memory, at the addresses that kernels see.
#[derive(Clone, Copy)]
pub enum HostEvent<'a> {
    Allocated { address: u64, size: u64, flags: u64 },
    Deallocated { address: u64 },
    Load { address: u64, size: u64 },
    Store { address: u64, bytes: &'a [u8] },
    Map { address: u64, size: u64, flags: u64 },
    Unmap { address: u64 },
}

const BLANK: abi::Event = abi::Event {
    kind: 0,
    space: abi::space::GLOBAL,
    launch: null(),
    global_id: [0; 3],
    local_id: [0; 3],
    group_id: [0; 3],
    file: c"".as_ptr(),
    function: c"".as_ptr(),
    line: 0,
    column: 0,
    address: 0,
    size: 0,
    flags: 0,
    data: null(),
    text: c"".as_ptr(),
};

fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

fn by_lane(event: abi::Event, scene: &Scene, lane: usize) -> abi::Event {
    let item = scene.work_item(lane);
    abi::Event { global_id: item.global, local_id: item.local, group_id: item.group, ..event }
}

impl Plugins {
    pub fn load(&mut self, path: &Path) -> Result<(), String> {
        let plugin = Loaded::new(path)?;
        self.events |= plugin.events();
        self.loaded.push(plugin);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.loaded.is_empty()
    }

    fn want(&self, kinds: u32) -> bool {
        self.events & kinds != 0
    }

    fn send(&self, event: abi::Event) {
        let launch = self.launch.as_ref().map(|(kernel, range)| abi::Launch {
            kernel: kernel.as_ptr(),
            dimensions: range.dimensions,
            global_size: range.global,
            local_size: range.local,
            global_offset: range.offset,
        });
        let event = abi::Event { launch: launch.as_ref().map_or(null(), std::ptr::from_ref), ..event };
        self.loaded.iter().for_each(|plugin| plugin.send(&event));
    }

    pub fn log(&self, is_error: bool, text: &str) {
        let (text, flags) = (c_text(text), if is_error { abi::LOG_ERROR } else { abi::LOG_WARNING });
        self.send(abi::Event { kind: kind::LOG, flags, text: text.as_ptr(), ..BLANK });
    }

    pub fn show_host_event(&self, event: HostEvent) {
        let (kind, address, size, flags, data) = match event {
            HostEvent::Allocated { address, size, flags } => (kind::ALLOCATED, address, size, flags, null()),
            HostEvent::Deallocated { address } => (kind::DEALLOCATED, address, 0, 0, null()),
            HostEvent::Load { address, size } => (kind::HOST_LOAD, address, size, 0, null()),
            HostEvent::Store { address, bytes } => (kind::HOST_STORE, address, bytes.len() as u64, 0, bytes.as_ptr()),
            HostEvent::Map { address, size, flags } => (kind::MAP, address, size, flags, null()),
            HostEvent::Unmap { address } => (kind::UNMAP, address, 0, 0, null()),
        };
        self.send(abi::Event { kind, address, size, flags, data: data.cast(), ..BLANK });
    }

    fn show_locals(&self, kind: u32, scene: &Scene, lane: usize) {
        for extent in scene.extents(lane).filter(|extent| self.want(kind) && extent.space == Space::Local) {
            let (address, space) = (scene.classic_address(extent.address), abi::space::LOCAL);
            self.send(by_lane(abi::Event { kind, space, address, size: extent.size, ..BLANK }, scene, lane));
        }
    }

    fn show_lanes(&self, kind: u32, scene: &Scene, lanes: impl Iterator<Item = usize>) {
        if self.want(kind) {
            lanes.for_each(|lane| self.send(by_lane(abi::Event { kind, ..BLANK }, scene, lane)));
        }
    }
}

impl Observer for Plugins {
    fn interests(&self) -> Interests {
        Interests {
            instructions: self.want(kind::INSTRUCTION),
            accesses: self.want(kind::LOAD | kind::STORE | kind::ATOMIC_LOAD | kind::ATOMIC_STORE | kind::BARRIER),
            blocks: self.want(kind::INSTRUCTION),
            ..Interests::default()
        }
    }

    fn begin(&mut self, _: &Program, launch: &Launch) {
        self.launch = Some((c_text(&launch.kernel.name), launch.range));
        self.send(abi::Event { kind: kind::KERNEL_BEGIN, ..BLANK });
    }

    fn notice(&mut self, event: Event, scene: &Scene) {
        match event {
            _ if self.is_empty() => {}
            Event::BatchBegin => scene.groups().for_each(|lanes| {
                self.show_locals(kind::ALLOCATED, scene, lanes.start);
                self.show_lanes(kind::GROUP_BEGIN, scene, lanes.clone().take(1));
                self.show_lanes(kind::ITEM_BEGIN, scene, lanes);
            }),
            Event::Finish => self.show_lanes(kind::ITEM_END, scene, scene.active()),
            Event::BatchEnd => scene.groups().for_each(|lanes| {
                self.show_lanes(kind::GROUP_END, scene, lanes.clone().take(1));
                self.show_locals(kind::DEALLOCATED, scene, lanes.start);
            }),
            Event::Instruction { function, inst } => self.show_instruction(scene, (function, inst)),
            Event::Block { function, block, .. } => self.show_terminator(scene, &function.blocks[block].terminator),
            _ => {}
        }
    }

    fn end(&mut self, _: &Program, _: &Launch) {
        self.send(abi::Event { kind: kind::KERNEL_END, ..BLANK });
        self.launch = None;
    }
}
