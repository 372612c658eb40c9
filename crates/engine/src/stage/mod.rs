//! A plan bound to the arguments of one launch: what all of the launch's machines share and none changes.

mod addresses;
mod binding;
mod naming;
use crate::batch::Partition;
use crate::family::Heritage;
use crate::image::Image;
use crate::memory::{Snapshot, Trace};
use crate::plan::{ObjectId, Plan, Usage};
use crate::{Buffer, BufferView, Error, Form, Launch, Limits, Program, Reachable, Settings, Touch, Touched};
pub use addresses::own_space;
use kernlens_evidence::{Checks, Kind};
use kernlens_ir::{Space, Variable, fence};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

/// Groups are packed into a batch only while its private memory fits the second cache.
const PACKED_PRIVATE_BYTES: u64 = 512 << 10;
/// A trial packs groups that meet only while their local memory fits the first cache.
const PACKED_LOCAL_BYTES: u64 = 32 << 10;
/// Taking turns is slow, so a larger launch only does if it has one thread.
const MOST_ITEMS_IN_TURN: u64 = 1 << 14;

/// Each variant holds an index into the list of its kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    pub is_traced: bool,
    /// Whether the host asked for the trace.
    pub is_for_host: bool,
    /// How far into it the kernel's own pointer to it points.
    pub entry: u64,
    /// An index into [`Stage::watched`], if it can race.
    pub watch: Option<usize>,
}

impl Object {
    /// Whether it may be read, with neither the race checks nor a trace to be told.
    #[inline]
    pub fn has_plain_reads(&self) -> bool {
        self.readable && self.watch.is_none() && !self.is_traced
    }
}

/// What an object is to the user.
pub struct Description<'a> {
    pub variable: &'a Variable,
    /// Whose frames the variable's position refers to.
    pub function: Option<u32>,
    /// Whether the variable is a pointer to the object, rather than the object itself.
    pub is_buffer: bool,
    pub image: Option<&'a Image>,
}

pub struct Shared {
    pub buffer: Arc<Buffer>,
    pub usage: Usage,
    /// The flag of the barriers that order it. None does for a pipe, which needs none.
    pub fence: u64,
    /// For a buffer that is written and cannot simply be made again.
    pub snapshot: Option<Snapshot>,
    pub trace: Option<Trace>,
}

/// A buffer or local variable whose accesses are tracked for races.
#[derive(Clone)]
pub struct Watched {
    pub is_local: bool,
    /// The flag of the barriers that order it.
    pub fence: u64,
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
    pub limits: Limits,
    pub threads: usize,
    pub is_classic: bool,
    /// Whether the result must be that of work-items which each run alone from barrier to barrier, as in Oclgrind.
    pub keeps_order: bool,
    pub occurrences: usize,
    pub heritage: &'a Heritage,
    pub partition: Partition,
    /// Whether the batches are larger than findings allow; see [`crate::schedule`].
    pub is_trial: bool,
    /// Those of the plan, and then the reachable ones.
    pub objects: Vec<Object>,
    pub descriptions: Vec<Description<'a>>,
    pub shared: Vec<Shared>,
    pub local_sizes: Vec<u64>,
    pub private_sizes: Vec<u64>,
    pub watched: Vec<Watched>,
    /// The objects in shared memory, by address.
    by_address: Vec<ObjectId>,
    contexts: Mutex<naming::Contexts>,
}

impl<'a> Stage<'a> {
    pub fn new(
        program: &'a Program,
        plan: &'a Plan,
        launch: &'a Launch,
        settings: &Settings,
        heritage: &'a Heritage,
        may_be_trial: bool,
    ) -> Result<Self, Error> {
        launch.range.check(launch.kernel, &settings.limits)?;
        let required = launch.kernel.required_sub_group.filter(|size| size.is_power_of_two() && *size <= 64);
        let mut stage = Self {
            program,
            plan,
            launch,
            checks: settings.checks,
            limits: Limits { sub_group_size: required.unwrap_or(settings.limits.sub_group_size), ..settings.limits },
            // Children run in the order in which they were enqueued, which must not hang on timing.
            threads: if plan.enqueues { 1 } else { settings.threads },
            is_classic: settings.is_classic,
            keeps_order: settings.is_classic
                && !plan.is_for_debugging
                && (settings.threads == 1 || launch.range.global.iter().product::<u64>() <= MOST_ITEMS_IN_TURN),
            occurrences: settings.occurrences,
            heritage,
            partition: Partition::new(launch.range, 1),
            is_trial: false,
            objects: Vec::new(),
            descriptions: Vec::new(),
            shared: Vec::new(),
            local_sizes: Vec::new(),
            private_sizes: Vec::new(),
            watched: Vec::new(),
            by_address: Vec::new(),
            contexts: Mutex::default(),
        };
        stage.bind_objects()?;
        let private_bytes = stage.check_sizes(&settings.limits)?;
        let most_lanes = PACKED_PRIVATE_BYTES / private_bytes.max(1);
        if settings.is_quick {
            stage.partition = Partition::quick(launch.range);
        } else if stage.ignores_groups() {
            stage.partition = Partition::new(launch.range, most_lanes);
        }
        if may_be_trial
            && !settings.is_quick
            && let Some(partition) = stage.trial_partition(most_lanes)
        {
            (stage.partition, stage.is_trial) = (partition, true);
        }
        stage.choose_watched();
        Ok(stage)
    }

    fn ignores_groups(&self) -> bool {
        !self.plan.has_meetings && !self.plan.has_narrow_scopes && self.local_sizes.is_empty()
    }

    /// `None` unless its batches would be at least twice as large.
    fn trial_partition(&self, most_lanes: u64) -> Option<Partition> {
        let (range, local_bytes) = (self.launch.range, self.local_sizes.iter().sum::<u64>());
        let group = range.local.iter().product::<u64>();
        // The host may be updating such memory too, so it cannot be put back.
        let is_live = |shared: &Shared| shared.buffer.is_lent && shared.usage.atomic;
        let suits = self.plan.suits_trials.load(Relaxed) && !self.keeps_order && !self.shared.iter().any(is_live);
        let most_lanes = most_lanes.min(PACKED_LOCAL_BYTES / local_bytes.max(1) * group);
        let partition = suits.then(|| Partition::for_threads(self.threads, range, most_lanes))?;
        (partition.most_lanes() >= 2 * self.partition.most_lanes()).then_some(partition)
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
        let checks_copies = self.checks.has(Kind::AsyncCopy) && self.plan.has_meetings && !self.is_classic;
        let finds_races = !is_alone && (self.checks.has(Kind::DataRace) || checks_copies || self.keeps_order);
        let mut watch = |fence: u64, size: u64, usage: Usage| {
            (finds_races && fence != 0 && usage.can_race()).then(|| {
                self.watched.push(Watched {
                    is_local: fence == fence::LOCAL,
                    fence,
                    size,
                    grain: usage.grain.ilog2(),
                    has_atomics: usage.atomic,
                });
                self.watched.len() - 1
            })
        };
        let shared: Vec<_> =
            self.shared.iter().map(|shared| watch(shared.fence, shared.buffer.size(), shared.usage)).collect();
        for (id, object) in self.objects.iter_mut().enumerate() {
            object.watch = match object.home {
                Home::Shared(index) => shared[index],
                Home::Local(_) => {
                    watch(fence::LOCAL, object.size * self.partition.groups_per_batch(), self.plan.objects[id].usage)
                }
                Home::Private(_) | Home::Nowhere => None,
            };
        }
        let may_wait_for_threads = self.threads > 1 && self.plan.polls > 0 && self.partition.batch_count() > 1;
        let may_replay = !self.watched.is_empty() || may_wait_for_threads || self.keeps_order || self.is_trial;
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
                Some(snapshot) => snapshot.restore(&shared.buffer, shared.trace.as_ref()),
                None => shared.buffer.restart(),
            }
        }
    }

    pub fn touched(&self) -> Vec<Touched> {
        let is_wanted =
            |index| self.objects.iter().any(|object| object.home == Home::Shared(index) && object.is_for_host);
        let wanted =
            self.shared.iter().enumerate().filter(|&(index, shared)| shared.trace.is_some() && is_wanted(index));
        let traced =
            wanted.map(|(_, shared)| shared).filter_map(|shared| Some((&shared.buffer, shared.trace.as_ref()?)));
        let each = traced.flat_map(|(buffer, trace)| {
            Touch::ALL.map(|touch| Touched { buffer: buffer.clone(), touch, runs: trace.runs(touch) })
        });
        each.filter(|touched| !touched.runs.is_empty()).collect()
    }

    /// The global and constant memory of this launch.
    pub fn reachable(&self) -> Vec<Reachable> {
        let reachable = |(object, description): (&Object, &Description)| {
            let Home::Shared(index) = object.home else { return None };
            let &Object { space, address, size, start, readable, writable, is_for_host: is_traced, .. } = object;
            let whole = BufferView::whole(self.shared[index].buffer.clone());
            let view = BufferView { start, size, readable, writable, is_traced, ..whole };
            let (variable, is_buffer) = (description.variable.clone(), description.is_buffer);
            let form = match description.image {
                Some(image) => Form::Image(image.clone()),
                None if self.shared[index].fence == 0 => Form::Pipe,
                None => Form::Plain,
            };
            (space != Space::Private).then_some(Reachable { view, address, space, variable, is_buffer, form })
        };
        self.objects.iter().zip(&self.descriptions).filter_map(reachable).collect()
    }
}
