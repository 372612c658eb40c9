//! A plan bound to the arguments of one launch: what all of the launch's machines share and none changes.

use crate::batch::Partition;
use crate::memory::Snapshot;
use crate::plan::{ObjectId, Plan, Provider, Site, Usage, tag};
use crate::{Argument, Buffer, BufferView, Contents, Error, Launch, Limits, Program, Settings};
use kernlens_evidence::{Checks, Element, Kind, Place};
use kernlens_ir::{ParameterKind, Position, SourceType, Space, TypeId};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex};

/// Local and private objects have the same address in every group and work-item, as on a GPU. The address holds the
/// object's id, and for a private one the number of its lifetime, so most stored pointers need no shadow.
const LOCAL_BASE: u64 = 0x4000 << 48;
const LOCAL_SHIFT: u32 = 32;
const PRIVATE_BASE: u64 = 0x6000 << 48;
const PRIVATE_SHIFT: u32 = 40;
const GENERATION_SHIFT: u32 = 28;
/// An address below this that belongs to no object is taken for an offset from null.
const NULL_PAGE: u64 = 1 << 16;
/// Groups are packed into a batch only while its private memory fits the second cache.
const PACKED_PRIVATE_BYTES: u64 = 512 << 10;

/// Each variant holds an index into the list of its kind.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Nowhere,
    Shared(usize),
    Local(usize),
    Private(usize),
}

pub struct Object {
    pub home: Home,
    pub space: Space,
    pub address: u64,
    pub size: u64,
    /// Where it starts within its buffer.
    pub start: u64,
    pub readable: bool,
    pub writable: bool,
    pub polled: bool,
    /// An index into [`Stage::watched`], if it can race.
    pub watch: Option<usize>,
}

impl Object {
    /// The address of its first byte, for a pointer with this tag.
    #[inline(always)]
    pub fn base(&self, tag: u32) -> u64 {
        self.address + (u64::from(tag >> tag::OBJECT_BITS) << GENERATION_SHIFT)
    }
}

pub struct Shared {
    pub buffer: Arc<Buffer>,
    pub usage: Usage,
    /// For a buffer that is written and cannot simply be made again.
    pub snapshot: Option<Snapshot>,
}

/// A buffer or local variable whose accesses are tracked for races.
#[derive(Clone)]
pub struct Watched {
    pub is_local: bool,
    pub size: u64,
    /// Accesses are tracked in cells of `1 << grain` bytes.
    pub grain: u32,
    pub has_atomics: bool,
}

pub struct Stage<'a> {
    pub program: &'a Program,
    pub plan: &'a Plan,
    pub launch: &'a Launch<'a>,
    pub checks: Checks,
    pub threads: usize,
    pub partition: Partition,
    pub objects: Vec<Object>,
    pub shared: Vec<Shared>,
    pub local_sizes: Vec<u64>,
    pub private_sizes: Vec<u64>,
    pub watched: Vec<Watched>,
    /// The objects in shared memory, by address.
    by_address: Vec<ObjectId>,
    contexts: Mutex<Contexts>,
}

/// Chains of calls that were not inlined, numbered from 1 as they are met.
#[derive(Default)]
struct Contexts {
    numbers: FxHashMap<Vec<Site>, u32>,
    chains: Vec<Vec<Site>>,
}

impl<'a> Stage<'a> {
    pub fn new(program: &'a Program, plan: &'a Plan, launch: &'a Launch, settings: &Settings) -> Result<Self, Error> {
        launch.range.check(launch.kernel, &settings.limits)?;
        let mut stage = Self {
            program,
            plan,
            launch,
            checks: settings.checks,
            threads: settings.threads,
            partition: Partition::new(launch.range, 1),
            objects: Vec::new(),
            shared: Vec::new(),
            local_sizes: Vec::new(),
            private_sizes: Vec::new(),
            watched: Vec::new(),
            by_address: Vec::new(),
            contexts: Mutex::default(),
        };
        let mut free_address = program.free_address;
        for object in &plan.objects {
            let bound = stage.bind(object.provider, &mut free_address, &settings.limits)?;
            if let Home::Shared(index) = bound.home {
                stage.shared[index].usage = stage.shared[index].usage.join(object.usage);
                stage.by_address.push(stage.objects.len() as ObjectId);
            }
            stage.objects.push(Object { polled: object.usage.polled, ..bound });
        }
        stage.by_address.sort_by_key(|&id| stage.objects[id as usize].address);
        let private_bytes = stage.check_sizes(&settings.limits)?;
        if !plan.has_meetings && stage.local_sizes.is_empty() {
            stage.partition = Partition::new(launch.range, PACKED_PRIVATE_BYTES / private_bytes.max(1));
        }
        stage.choose_watched();
        Ok(stage)
    }

    fn bind(&mut self, provider: Provider, free_address: &mut u64, limits: &Limits) -> Result<Object, Error> {
        let id = self.objects.len() as u64;
        let object = |home, space, address, size| Object {
            home,
            space,
            address,
            size,
            start: 0,
            readable: true,
            writable: true,
            polled: false,
            watch: None,
        };
        let local = |sizes: &mut Vec<u64>, size: u64| {
            sizes.push(size);
            object(Home::Local(sizes.len() - 1), Space::Local, LOCAL_BASE | id << LOCAL_SHIFT, size)
        };
        let mut next_address = || std::mem::replace(free_address, *free_address + self.program.spacing);
        let (view, space, address) = match provider {
            Provider::Slot(size) => {
                self.private_sizes.push(size);
                let home = Home::Private(self.private_sizes.len() - 1);
                return Ok(object(home, Space::Private, PRIVATE_BASE | id << PRIVATE_SHIFT, size));
            }
            Provider::Global(id) => match &self.program.module.globals[id] {
                global if global.space == Space::Local => return Ok(local(&mut self.local_sizes, global.size)),
                global if global.size > limits.global_memory => {
                    return Err(Error::Invalid(format!(
                        "`{}` is larger than the {} bytes of global memory",
                        global.variable.name, limits.global_memory
                    )));
                }
                global => {
                    let (address, buffer) = self.program.variable(id)?;
                    (BufferView { writable: !global.read_only, ..BufferView::whole(buffer) }, global.space, address)
                }
            },
            Provider::Parameter(index) => {
                let parameter = &self.launch.kernel.parameters[index];
                match (parameter.kind, self.launch.arguments.get(index)) {
                    (ParameterKind::Pointer(Space::Local), Some(&Argument::Local(size))) => {
                        return Ok(local(&mut self.local_sizes, size));
                    }
                    (ParameterKind::Pointer(space), Some(Argument::Null)) => {
                        return Ok(object(Home::Nowhere, space, 0, 0));
                    }
                    (
                        ParameterKind::Pointer(space @ (Space::Global | Space::Constant)),
                        Some(Argument::Buffer(view)),
                    ) => (
                        BufferView { writable: view.writable && space == Space::Global, ..view.clone() },
                        space,
                        next_address(),
                    ),
                    (ParameterKind::Record(size), Some(Argument::Value(bytes))) if size == bytes.len() as u64 => {
                        let buffer = Buffer::new(size, Contents::Zero)?;
                        buffer.write(0, bytes);
                        (BufferView::whole(Arc::new(buffer)), Space::Private, PRIVATE_BASE | id << PRIVATE_SHIFT)
                    }
                    (ParameterKind::Value(size), Some(Argument::Value(bytes))) if size == bytes.len() as u64 => {
                        return Ok(object(Home::Nowhere, Space::Private, 0, 0));
                    }
                    _ => {
                        return Err(Error::Invalid(format!(
                            "the argument for `{}` does not fit its type",
                            parameter.variable.name
                        )));
                    }
                }
            }
            Provider::Nothing | Provider::Promoted => return Ok(object(Home::Nowhere, Space::Private, 0, 0)),
        };
        let index = self
            .shared
            .iter()
            .position(|shared| Arc::ptr_eq(&shared.buffer, &view.buffer))
            .unwrap_or(self.shared.len());
        if index == self.shared.len() {
            self.shared.push(Shared { buffer: view.buffer, usage: Usage::default(), snapshot: None });
        }
        let usage = &mut self.shared[index].usage;
        usage.grain = 1 << (usage.grain | view.start).trailing_zeros();
        Ok(Object {
            start: view.start,
            readable: view.readable,
            writable: view.writable,
            ..object(Home::Shared(index), space, address, view.size)
        })
    }

    /// Returns the private bytes of one work-item.
    fn check_sizes(&self, limits: &Limits) -> Result<u64, Error> {
        let total = |sizes: &[u64]| sizes.iter().copied().fold(0, u64::saturating_add);
        let (local, private) = (total(&self.local_sizes), total(&self.private_sizes));
        let group = self.launch.range.local.iter().product();
        let needs = [
            ("local memory", local, limits.local_memory.min(Limits::MAX_LOCAL_MEMORY)),
            ("private memory for each work-item", private, Limits::MAX_PRIVATE_MEMORY.0),
            ("private memory for each work-group", private.saturating_mul(group), Limits::MAX_PRIVATE_MEMORY.1),
        ];
        match needs.into_iter().find(|&(_, needed, limit)| needed > limit) {
            Some((what, needed, limit)) => {
                Err(Error::Invalid(format!("the launch needs {needed} bytes of {what}, over the limit of {limit}")))
            }
            None => Ok(private),
        }
    }

    fn choose_watched(&mut self) {
        let is_alone = self.launch.range.global.iter().product::<u64>() == 1 && !self.plan.has_meetings;
        let finds_races = !is_alone
            && (self.checks.has(Kind::DataRace) || (self.checks.has(Kind::AsyncCopy) && self.plan.has_meetings));
        let mut watch = |is_local: bool, size: u64, usage: Usage| {
            (finds_races && usage.can_race()).then(|| {
                self.watched.push(Watched { is_local, size, grain: usage.grain.ilog2(), has_atomics: usage.atomic });
                self.watched.len() - 1
            })
        };
        let shared: Vec<_> =
            self.shared.iter().map(|shared| watch(false, shared.buffer.size(), shared.usage)).collect();
        for (object, planned) in self.objects.iter_mut().zip(&self.plan.objects) {
            object.watch = match object.home {
                Home::Shared(index) => shared[index],
                Home::Local(_) => watch(true, object.size, planned.usage),
                Home::Private(_) | Home::Nowhere => None,
            };
        }
        let may_replay = !self.watched.is_empty() || (self.threads > 1 && self.plan.polls > 0);
        for shared in self
            .shared
            .iter_mut()
            .filter(|shared| may_replay && shared.usage.is_written() && !shared.buffer.is_pristine())
        {
            shared.snapshot = Some(Snapshot::new(&shared.buffer));
        }
    }

    /// Puts the buffers back as they were before the launch.
    pub fn rewind(&self) {
        for shared in self.shared.iter().filter(|shared| shared.usage.is_written()) {
            match &shared.snapshot {
                Some(snapshot) => snapshot.restore(&shared.buffer),
                None => shared.buffer.restart(),
            }
        }
    }

    /// The tag of the object that an address lies in or just past.
    pub fn tag_at(&self, address: u64) -> u32 {
        let tag = match address {
            PRIVATE_BASE.. => {
                let generation = (address >> GENERATION_SHIFT) as u32;
                tag::object(((address - PRIVATE_BASE) >> PRIVATE_SHIFT) as u32) | generation << tag::OBJECT_BITS
            }
            LOCAL_BASE.. => tag::object(((address - LOCAL_BASE) >> LOCAL_SHIFT) as u32),
            _ => {
                let below = self.by_address.partition_point(|&id| self.objects[id as usize].address <= address);
                below.checked_sub(1).map_or(tag::NONE, |index| self.by_address[index])
            }
        };
        let object = self.objects.get(tag::object(tag) as usize).filter(|object| object.home != Home::Nowhere);
        match object.is_some_and(|object| address.wrapping_sub(object.base(tag)) <= object.size) {
            true => tag,
            false if address < NULL_PAGE => tag::NONE,
            false => tag::UNKNOWN,
        }
    }

    pub fn context(&self, calls: Vec<Site>) -> u32 {
        let Contexts { numbers, chains } = &mut *self.contexts.lock().expect("no thread panicked");
        *numbers.entry(calls).or_insert_with_key(|calls| {
            chains.push(calls.clone());
            chains.len() as u32
        })
    }

    pub fn place(&self, site: Site, context: u32) -> Place {
        let calls = context
            .checked_sub(1)
            .map(|index| self.contexts.lock().expect("no thread panicked").chains[index as usize].clone());
        let sites =
            [site].into_iter().chain(calls.into_iter().flatten().rev()).map(|site| self.plan.sites[site as usize]);
        sites.flat_map(|point| self.inlined_place(point.function, point.position)).collect()
    }

    fn inlined_place(&self, function: u32, position: Position) -> Place {
        let frames = &self.plan.frames[function as usize];
        let chain = std::iter::successors(Some(position), |position| frames[position.frame].call);
        chain.filter_map(|position| self.program.locate(position, &frames[position.frame].function)).collect()
    }

    /// The type of an object, or of its elements if it is a buffer of any number of them.
    fn source_type(&self, object: ObjectId) -> Option<(TypeId, bool)> {
        let planned = &self.plan.objects[object as usize];
        let is_buffer = matches!(planned.provider, Provider::Parameter(index) if matches!(self.launch.kernel.parameters[index].kind, ParameterKind::Pointer(_)));
        let ty = planned.variable.ty?;
        Some((if is_buffer { self.program.module.types.pointee(ty)? } else { ty }, is_buffer))
    }

    pub fn path(&self, object: ObjectId, offset: i64, size: u64) -> String {
        let types = &self.program.module.types;
        match self.source_type(object) {
            Some((element, true)) => types.buffer_path(element, offset, size),
            Some((ty, false)) if matches!(types[ty], SourceType::Array { .. }) || (offset as u64) < types.size(ty) => {
                types.path(ty, offset, size)
            }
            _ => String::new(),
        }
    }

    /// How many elements an array or buffer has.
    pub fn element_count(&self, object: ObjectId) -> Option<u64> {
        let types = &self.program.module.types;
        match self.source_type(object)? {
            (element, true) => self.objects[object as usize].size.checked_div(types.size(element)),
            (ty, false) => {
                if let SourceType::Array { count, .. } = types[ty] {
                    Some(count)
                } else {
                    None
                }
            }
        }
    }

    pub fn element(&self, id: ObjectId, offset: i64, size: u64) -> Element {
        let (object, planned) = (&self.objects[id as usize], &self.plan.objects[id as usize]);
        let declared = match planned.function {
            Some(function) => self.inlined_place(function, planned.variable.position),
            None => self.program.locate(planned.variable.position, "").into_iter().collect(),
        };
        Element {
            object: planned.variable.name.to_string(),
            path: self.path(id, offset, size),
            space: object.space,
            offset,
            address: object.address.wrapping_add_signed(offset),
            declared: declared.into_iter().take(1).collect(),
        }
    }

    /// The offset of the first byte that has some of `bits`, in a value at `offset`, and is not padding.
    pub fn first_data_byte(&self, object: ObjectId, offset: u64, bits: u64) -> Option<u64> {
        let (types, ty) = (&self.program.module.types, self.source_type(object));
        let bytes = (offset..).zip(bits.to_le_bytes()).filter(|&(_, bits)| bits != 0);
        bytes
            .map(|(byte, _)| byte)
            .find(|byte| !ty.is_some_and(|(ty, _)| types.is_padding(ty, byte % types.size(ty).max(1))))
    }
}
