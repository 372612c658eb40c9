//! What an observer can see of a batch while an event lasts. Work-items are named by their lanes.

use crate::findings::Spot;
use crate::machine::Machine;
use crate::machine::memory::transfer::flat;
use crate::plan::{Node, ObjectId, Provider, Site, tag};
use crate::stage::Home;
use crate::{Launch, Program};
use kernlens_evidence::{Element, Place, WorkItem};
use kernlens_ir::{Function, Inst, Position, Space, Type, Variable};
use kernlens_lanes::Form;

pub struct Scene<'a> {
    pub(in crate::machine) machine: &'a Machine<'a>,
    pub(in crate::machine) here: Option<Site>,
    pub(in crate::machine) node: Option<&'a Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemState {
    Running,
    AtBarrier,
    Finished,
}

/// A variable or buffer in memory.
#[derive(Clone, Copy)]
pub struct Extent<'a> {
    pub variable: &'a Variable,
    pub space: Space,
    pub address: u64,
    pub size: u64,
    /// Whether the variable is a pointer to the memory, rather than the memory itself.
    pub is_buffer: bool,
}

impl<'a> Scene<'a> {
    pub fn program(&self) -> &'a Program {
        self.machine.stage.program
    }

    pub fn launch(&self) -> &'a Launch<'a> {
        self.machine.stage.launch
    }

    pub fn active(&self) -> impl Iterator<Item = usize> + use<'a> {
        self.machine.active.mask.iter()
    }

    pub fn active_count(&self) -> usize {
        self.machine.active.count
    }

    /// One bit for each lane.
    pub fn active_words(&self) -> &'a [u64] {
        self.machine.active.mask.words()
    }

    /// At the end of a block whose branch splits the active lanes: those that take its first edge.
    pub fn taking_words(&self) -> &'a [u64] {
        self.machine.observed.taking.words()
    }

    /// At the end of a block: what its branch or switch tests.
    pub fn selector(&self, lane: usize) -> u64 {
        self.node.and_then(|node| node.inputs.first()).map_or(0, |&input| self.machine.value(input, lane))
    }

    /// The base and strides of one of the pointers that an instruction's operands start with, if it is affine in the
    /// lanes' coordinates.
    pub fn pointer_shape(&self, index: usize) -> Option<(u64, [i32; 3])> {
        let shape = self.machine.registers.shape(self.node?.inputs[index]);
        (shape.form != Form::Lanes).then_some((shape.base, shape.strides))
    }

    /// That pointer's address at the place of each active lane. `spare` holds them unless a register does.
    pub fn pointers<'s>(&'s self, index: usize, spare: &'s mut Vec<u64>) -> &'s [u64] {
        let (machine, Some(node)) = (self.machine, self.node) else { return &[] };
        let pointer = node.inputs[index];
        if machine.registers.form(pointer) == Form::Lanes {
            return kernlens_lanes::lanes_of(machine.registers.lanes(pointer));
        }
        spare.resize(machine.geometry.lanes, 0);
        machine.active.mask.iter().for_each(|lane| spare[lane] = machine.value(pointer, lane));
        spare
    }

    /// Of each of the batch's work-groups.
    pub fn group_size(&self) -> [u64; 3] {
        self.machine.batch.group_size
    }

    pub fn is_active(&self, lane: usize) -> bool {
        self.machine.active.mask.contains(lane)
    }

    /// The lanes of each of the batch's work-groups.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> + use<> {
        let size = self.machine.batch.group_size.iter().product::<u64>() as usize;
        (0..self.machine.batch.group_count as usize).map(move |group| group * size..(group + 1) * size)
    }

    pub fn work_item(&self, lane: usize) -> WorkItem {
        self.machine.work_item(lane)
    }

    /// `None` unless the work-item with this global id is in the batch.
    pub fn lane_of(&self, global: [u64; 3]) -> Option<usize> {
        let (batch, lane) = self.machine.stage.partition.find(global)?;
        (batch == self.machine.batch.index).then_some(lane)
    }

    /// Whether a work-item's batch has finished; `None` if the launch has no such work-item.
    pub fn is_gone(&self, global: [u64; 3]) -> Option<bool> {
        Some(self.machine.pass.has_finished(self.machine.stage.partition.find(global)?.0))
    }

    /// Has one work-item run alone from the next line on, until it is held.
    pub fn focus_on(&self, global: Option<[u64; 3]>) {
        let present = global.filter(|&global| self.is_gone(global) == Some(false));
        let focus = present.and_then(|global| self.machine.stage.partition.find(global));
        self.machine.pass.audience.iter().for_each(|audience| audience.course().focus = focus);
    }

    pub fn state(&self, lane: usize) -> ItemState {
        match () {
            () if self.machine.observed.finished.contains(lane) => ItemState::Finished,
            () if self.machine.waiting.is_at_meeting(lane) => ItemState::AtBarrier,
            () => ItemState::Running,
        }
    }

    /// Whether the lane was at this line already when the focus last changed.
    pub fn is_repeating(&self, lane: usize) -> bool {
        self.machine.observed.repeating.contains(lane)
    }

    /// Of the event, with the name of its function.
    pub fn position(&self) -> Option<(Position, &'a str)> {
        let plan = self.machine.stage.plan;
        let point = plan.sites[self.here? as usize];
        let function = &plan.frames[point.function as usize][point.position.frame].function;
        point.position.is_known().then_some((point.position, &**function))
    }

    /// One component of an argument of the event's instruction. The result follows the last argument.
    pub fn operand(&self, (function, inst): (&Function, &Inst), index: usize, component: u8, lane: usize) -> u64 {
        let types = inst.args[..index].iter().map(|&arg| function.type_of(arg)).filter(|&ty| ty != Type::VOID);
        let input = types.map(|ty| usize::from(ty.components)).sum::<usize>() + usize::from(component);
        self.node.map_or(0, |node| self.machine.value(node.inputs[input], lane))
    }

    fn spot(&self, lane: usize) -> Option<Spot> {
        let here = self.here.filter(|_| self.is_active(lane) && self.position().is_some());
        here.map(|site| (site, self.machine.context())).or(self.machine.observed.spot(lane))
    }

    /// Where a lane stands, and then each call that led there.
    pub fn stack(&self, lane: usize) -> Place {
        self.spot(lane).map(|(site, context)| self.machine.stage.place(site, context)).unwrap_or_default()
    }

    /// The length of [`Self::stack`].
    pub fn depth(&self, lane: usize) -> usize {
        self.spot(lane).map_or(0, |spot| self.machine.stage.frames(spot).count())
    }

    /// The private variables that are alive in one frame of a lane's stack.
    pub fn locals(&self, lane: usize, frame: usize) -> impl Iterator<Item = Extent<'a>> {
        let stage = self.machine.stage;
        let frame = self.spot(lane).and_then(|spot| stage.frames(spot).nth(frame));
        let own = stage.plan.objects.iter().enumerate().filter(move |(_, object)| {
            matches!(object.provider, Provider::Slot(_))
                && frame.is_some_and(|(function, position)| {
                    object.function == Some(function) && object.variable.position.frame == position.frame
                })
        });
        own.filter_map(move |(id, _)| self.extent(id, lane))
    }

    /// All the memory that a lane can reach.
    pub fn extents(&self, lane: usize) -> impl Iterator<Item = Extent<'a>> {
        (0..self.machine.stage.objects.len()).filter_map(move |id| self.extent(id, lane))
    }

    fn extent(&self, id: usize, lane: usize) -> Option<Extent<'a>> {
        let (object, description) = (&self.machine.stage.objects[id], &self.machine.stage.descriptions[id]);
        let generation = match object.home {
            Home::Nowhere => return None,
            Home::Private(index) => self.machine.privates[index].generation(lane)?,
            Home::Shared(_) | Home::Local(_) => 0,
        };
        Some(Extent {
            variable: description.variable,
            space: object.space,
            address: object.base(generation << tag::OBJECT_BITS),
            size: object.size,
            is_buffer: description.is_buffer,
        })
    }

    /// The object that holds all these bytes for a lane, and their offset within its memory.
    fn find(&self, lane: usize, address: u64, size: u64) -> Option<(Home, u64)> {
        let id = tag::object(self.machine.stage.tag_at(address)) as usize;
        let (extent, object) = (self.extent(id, lane)?, &self.machine.stage.objects[id]);
        let offset = address.wrapping_sub(extent.address);
        (offset <= extent.size.checked_sub(size)?).then_some((object.home, object.start + offset))
    }

    /// `None` unless one object holds all the bytes.
    pub fn read(&self, lane: usize, address: u64, size: u64) -> Option<Vec<u8>> {
        let (home, offset) = self.find(lane, address, size)?;
        if let Home::Private(_) = home {
            return Some((offset..offset + size).map(|byte| self.machine.peek(home, byte, 1, lane) as u8).collect());
        }
        let mut bytes = vec![0; size as usize];
        flat(self.machine.stage, &self.machine.locals, home).read(offset, &mut bytes);
        Some(bytes)
    }

    /// What the source calls these bytes; `None` unless one object holds them all.
    pub fn element(&self, lane: usize, address: u64, size: u64) -> Option<Element> {
        let (stage, (_, offset)) = (self.machine.stage, self.find(lane, address, size)?);
        let id = tag::object(stage.tag_at(address));
        Some(stage.element(id, (offset - stage.objects[id as usize].start) as i64, size))
    }

    /// The address space that an address lies in.
    pub fn space_of(&self, address: u64) -> Option<Space> {
        let id: ObjectId = tag::object(self.machine.stage.tag_at(address));
        Some(&self.machine.stage.objects[id as usize]).filter(|object| object.home != Home::Nowhere).map(|o| o.space)
    }

    /// The address as Oclgrind would give it.
    pub fn classic_address(&self, address: u64) -> u64 {
        self.machine.stage.classic_address(address)
    }
}
