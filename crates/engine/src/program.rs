//! A module that is ready to run, with the state that outlives a launch.

use crate::plan::{Plan, Provider, Variant};
use crate::stage::Stage;
use crate::{Buffer, BufferView, Contents, Control, Error, Launch, NdRange, Outcome, Settings, family};
use kernlens_evidence::Location;
use kernlens_ir::{FileId, FunctionId, GlobalId, Kernel, Module, Position, PrimaryMap, Space};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, OnceLock};

type Plans = FxHashMap<(FunctionId, Variant), Result<Arc<Plan>, Error>>;

pub struct Program {
    pub module: Module,
    plans: Mutex<Plans>,
    twins: Mutex<FxHashMap<FunctionId, Arc<Self>>>,
    /// Those that are still to run.
    constructors: Mutex<Vec<FunctionId>>,
    /// The address of each variable at program scope, and its memory once a kernel has needed it.
    variables: PrimaryMap<GlobalId, (u64, OnceLock<Arc<Buffer>>)>,
    /// The distance between the addresses of buffers, and the first address that no variable has.
    pub(crate) spacing: u64,
    pub(crate) free_address: u64,
    line_starts: PrimaryMap<FileId, OnceLock<Vec<usize>>>,
}

impl Program {
    pub const OWN_ADDRESSES: u64 = 0x3f00 << 48;

    /// The module must have been verified.
    pub fn new(module: Module) -> Self {
        // Oclgrind's spacing, unless there are too many strings for it.
        let spacing = if module.globals.len() < 1 << 13 { 1 << 48 } else { 1 << 36 };
        let mut next = 0;
        let program = Self::placed(module, || {
            next += spacing;
            next
        });
        Self { spacing, free_address: next + spacing, ..program }
    }

    /// For a host that gives buffers their addresses, below [`Self::OWN_ADDRESSES`]. `next` gives each variable one.
    pub fn placed(module: Module, mut next: impl FnMut() -> u64) -> Self {
        let place =
            |global: &kernlens_ir::Global| (if global.space == Space::Local { 0 } else { next() }, OnceLock::new());
        Self {
            plans: Mutex::default(),
            twins: Mutex::default(),
            constructors: Mutex::new(module.constructors.clone()),
            variables: module.globals.values().map(place).collect(),
            line_starts: module.files.values().map(|_| OnceLock::new()).collect(),
            spacing: 1 << 36,
            free_address: Self::OWN_ADDRESSES,
            module,
        }
    }

    /// A program with other code for one kernel, and with a copy of this one's state at the same addresses. `rewrite`
    /// is called once for each kernel, and must keep the globals as they are.
    pub fn twin(
        &self,
        kernel: &Kernel,
        rewrite: impl FnOnce(&Module) -> Result<Module, Error>,
    ) -> Result<Arc<Self>, Error> {
        let twin = match self.twins.lock().expect("no thread panicked").entry(kernel.function) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => {
                let variables = self.variables.values().map(|&(address, _)| (address, OnceLock::new())).collect();
                let (spacing, free_address) = (self.spacing, self.free_address);
                let twin = Self { variables, spacing, free_address, ..Self::placed(rewrite(&self.module)?, || 0) };
                place.insert(Arc::new(twin)).clone()
            }
        };
        *twin.constructors.lock().expect("no thread panicked") =
            self.constructors.lock().expect("no thread panicked").clone();
        for (id, (_, memory)) in self.variables.iter().filter(|&(id, _)| !self.module.globals[id].read_only) {
            if let Some(buffer) = memory.get() {
                twin.variable(id)?.1.copy_from(0, buffer, 0..buffer.size());
            }
        }
        Ok(twin)
    }

    /// Finds out whether one of the module's kernels can run, without launching it.
    pub fn prepare(&self, kernel: &Kernel) -> Result<(), Error> {
        self.plan(kernel, Variant::default()).map(drop)
    }

    /// For each argument of a launch, whether its code holds a way to write through it.
    pub fn may_write(&self, launch: &Launch, settings: &Settings, control: &Control) -> Result<Vec<bool>, Error> {
        let plan = self.plan(launch.kernel, Variant::of(launch, settings, control))?;
        let written = || plan.objects.iter().filter(|object| object.usage.is_written());
        let is_named = |index| written().any(|object| object.provider == Provider::Parameter(index));
        let any = plan.enqueues || plan.stray_usage.is_written();
        Ok((0..launch.arguments.len()).map(|index| any || is_named(index)).collect())
    }

    /// Also runs the program's constructors if they have not run, and the kernels that this one enqueues.
    pub fn run(&self, launch: &Launch, settings: &Settings, control: &Control) -> Result<Outcome, Error> {
        let mut outcome = Outcome::default();
        // Held while they run, so that no other launch overtakes them.
        let mut constructors = self.constructors.lock().expect("no thread panicked");
        for kernel in constructors.drain(..).filter_map(|function| self.module.kernel_of(function)) {
            let alone = NdRange { dimensions: 1, global: [1; 3], local: [1; 3], offset: [0; 3] };
            outcome.append(family::run(self, &Launch::new(kernel, alone, &[]), settings, control)?);
        }
        drop(constructors);
        outcome.append(family::run(self, launch, settings, control)?);
        Ok(outcome)
    }

    /// The variables at program scope and then the buffers of a launch, each with the address that its kernel sees.
    pub fn global_memory(&self, launch: &Launch, settings: &Settings) -> Result<Vec<(u64, BufferView)>, Error> {
        let variables = self.module.globals.iter().filter(|(_, global)| global.space != Space::Local);
        let variables =
            variables.map(|(id, _)| self.variable(id).map(|(address, buffer)| (address, BufferView::whole(buffer))));
        let plan = self.plan(launch.kernel, Variant::default())?;
        let reachable = Stage::new(self, &plan, launch, settings, &family::Heritage::default(), false)?.reachable();
        let mut seen = rustc_hash::FxHashSet::default();
        let buffers = reachable.into_iter().filter(|found| found.is_buffer && seen.insert(found.address));
        variables.chain(buffers.map(|found| Ok((found.address, found.view)))).collect()
    }

    pub(crate) fn plan(&self, kernel: &Kernel, variant: Variant) -> Result<Arc<Plan>, Error> {
        let mut plans = self.plans.lock().expect("no thread panicked");
        plans
            .entry((kernel.function, variant))
            .or_insert_with(|| Plan::new(&self.module, kernel, variant).map(Arc::new))
            .clone()
    }

    pub(crate) fn variable(&self, id: GlobalId) -> Result<(u64, Arc<Buffer>), Error> {
        let (address, memory) = &self.variables[id];
        if let Some(buffer) = memory.get() {
            return Ok((*address, buffer.clone()));
        }
        let global = &self.module.globals[id];
        let buffer = Buffer::new(global.size, Contents::Zero)?;
        buffer.write(0, &global.initial);
        for relocation in &global.relocations {
            let mut offset = [0; 8];
            buffer.read(relocation.offset, &mut offset);
            let pointer = self.variables[relocation.target].0.wrapping_add(u64::from_le_bytes(offset));
            buffer.write(relocation.offset, &pointer.to_le_bytes());
        }
        Ok((*address, memory.get_or_init(|| Arc::new(buffer)).clone()))
    }

    pub(crate) fn locate(&self, position: Position, function: &str) -> Option<Location> {
        let file = self.module.files.get(position.file).filter(|_| position.is_known())?;
        let starts = self.line_starts[position.file].get_or_init(|| {
            let text = &file.text;
            let ends_line = |&at: &usize| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'));
            [0].into_iter().chain((0..text.len()).filter(ends_line).map(|at| at + 1)).collect()
        });
        let start_of = |line: u32| starts.get(line as usize - 1).copied().unwrap_or(file.text.len());
        let text = |line: u32| file.text[start_of(line)..start_of(line.saturating_add(1))].trim_ascii_end().to_vec();
        Some(Location {
            file: file.path.clone(),
            line: position.line,
            column: position.column,
            function: function.to_owned(),
            text: text(position.line),
            next_text: text(position.line.saturating_add(1)),
        })
    }
}
