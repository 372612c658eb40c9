//! Turns a region's variables into a kernel's arguments, and launches it.

use crate::abi::{Argument, Launch, Passing, VERSION, action};
use crate::backend::{Call, Parameter};
use crate::data::absent;
use crate::device::Device;
use crate::geometry::Geometry;
use crate::timing::Work;
use crate::{Result, host, managed, piece::Piece};

/// Enough to fill a GPU, and few enough for one gang to combine their results quickly.
const REDUCING_GANGS: u64 = 4096;
/// What the private copies of one launch should take together.
const SCRATCH_BYTES: u64 = 256 << 20;

/// What a launch holds on to.
#[derive(Default)]
struct Binding {
    parameters: Vec<Parameter>,
    temporaries: Vec<u64>,
    entries: Vec<u64>,
}

impl Device {
    pub fn launch(&mut self, launch: &Launch) -> Result {
        if launch.unit.version != VERSION {
            return Err("the file was compiled by another release of kernlens; compile it again".into());
        }
        let name = launch.name.get().unwrap_or_default();
        let lanes = launch.shape.lanes(self.backend.most_lanes(launch.unit, name)?);
        let items: u64 = lanes.iter().product();
        let per_gang = |argument: &Argument| match argument.passing {
            Passing::PerGang => argument.size.max(1) as u64,
            Passing::PerLane => (argument.size.max(1) as u64).saturating_mul(items),
            _ => 0,
        };
        let most_gangs = match launch.arguments().iter().map(per_gang).fold(0, u64::saturating_add) {
            0 => u64::MAX,
            bytes => (SCRATCH_BYTES / bytes).min(REDUCING_GANGS),
        };
        let geometry = launch.shape.geometry(lanes, most_gangs);
        let gangs: u64 = geometry.gangs.iter().product();

        let mut binding = Binding::default();
        for argument in launch.arguments() {
            self.bind(argument, per_gang(argument).saturating_mul(gangs), &mut binding)?;
        }
        binding.parameters.push(Parameter::Value(gangs.to_ne_bytes().into()));
        self.mark_stale(binding.entries);

        let finisher = launch
            .finisher
            .get()
            .map(|name| (name, Geometry { gangs: [launch.finishing_gangs as u64, 1, 1], lanes: [items, 1, 1] }));
        for (name, geometry) in [(name, geometry)].into_iter().chain(finisher) {
            let (unit, parameters, follows_pointers) = (launch.unit, &binding.parameters, launch.follows_pointers != 0);
            let call = Call { unit, name, geometry, parameters, follows_pointers };
            self.submit(Work::Kernel(launch.line, name, geometry), |backend, queue| backend.launch(&call, queue))?;
        }
        binding.temporaries.into_iter().try_for_each(|address| self.release(address))
    }

    fn bind(&mut self, argument: &Argument, scratch_size: u64, binding: &mut Binding) -> Result {
        let (name, pointer, size) = (argument.name.text(), argument.pointer, argument.size.max(0) as u64);
        let used = pointer.wrapping_add_signed(argument.offset);
        // A pointer is passed as a block and a distance from it, since it may lie outside the block.
        let (block, address) = match argument.passing {
            Passing::Value | Passing::Current => {
                let bytes = match argument.passing {
                    Passing::Value => host::bytes(pointer, size).to_vec(),
                    _ => self.current_bytes(name, pointer, size)?,
                };
                binding.parameters.push(Parameter::Value(bytes));
                return Ok(());
            }
            Passing::Device => (self.block_at(pointer).unwrap_or(pointer), pointer),
            Passing::Data if pointer == 0 || managed::holds(used) => (pointer, pointer),
            Passing::Data => {
                let known = self.table.overlapping(used, size).filter(|_| size > 0).map(|entry| entry.piece.start);
                match known.or_else(|| self.table.pointed_to(pointer).map(|entry| entry.piece.start)) {
                    Some(start) => {
                        let entry = &self.table.0[&start];
                        binding.entries.push(start);
                        (self.block_at(entry.device).unwrap_or(entry.device), entry.on_device(pointer))
                    }
                    None => match self.block_at(pointer) {
                        Some(block) => (block, pointer),
                        // The section is empty, or the clause was `no_create`.
                        None if argument.size == 0 => (0, 0),
                        None => return Err(absent(name)),
                    },
                }
            }
            Passing::Copy | Passing::PerGang | Passing::PerLane => {
                let block = self.allocate(size.max(scratch_size).max(1), name)?;
                binding.temporaries.push(block);
                if let Some(checker) = self.backend.checker() {
                    checker.describe(block, &Piece::of_call(name, action::IMPLICIT, used, size), self.site);
                }
                if argument.passing == Passing::Copy && size > 0 {
                    self.upload(name, block, host::bytes(used, size))?;
                }
                (block, block.wrapping_sub(argument.offset as u64))
            }
        };
        let distance = address.wrapping_sub(block).to_ne_bytes();
        binding.parameters.extend([Parameter::Block(block), Parameter::Value(distance.into())]);
        Ok(())
    }
}
