//! A module that is ready to run, with the state that outlives a launch.

use crate::plan::Plan;
use crate::stage::Stage;
use crate::{Buffer, Contents, Control, Error, Launch, Outcome, Settings, schedule};
use kernlens_evidence::Location;
use kernlens_ir::{FileId, GlobalId, Kernel, Module, Position, PrimaryMap, Space};
use std::sync::{Arc, OnceLock};

pub struct Program {
    pub module: Module,
    /// One for each kernel, made at its first use.
    plans: Vec<OnceLock<Result<Plan, Error>>>,
    /// The address of each variable at program scope, and its memory once a kernel has needed it.
    variables: PrimaryMap<GlobalId, (u64, OnceLock<Arc<Buffer>>)>,
    /// The distance between the addresses of buffers, and the first address that no variable has.
    pub(crate) spacing: u64,
    pub(crate) free_address: u64,
    line_starts: PrimaryMap<FileId, OnceLock<Vec<usize>>>,
}

impl Program {
    /// The module must have been verified.
    pub fn new(module: Module) -> Self {
        // Oclgrind's spacing, unless there are too many strings for it.
        let spacing = if module.globals.len() < 1 << 13 { 1 << 48 } else { 1 << 36 };
        let mut free_address = spacing;
        let place = |global: &kernlens_ir::Global| {
            let address = free_address;
            free_address += if global.space == Space::Local { 0 } else { spacing };
            (address, OnceLock::new())
        };
        Self {
            plans: module.kernels.iter().map(|_| OnceLock::new()).collect(),
            variables: module.globals.values().map(place).collect(),
            line_starts: module.files.values().map(|_| OnceLock::new()).collect(),
            spacing,
            free_address,
            module,
        }
    }

    /// Finds out whether one of the module's kernels can run, without launching it.
    pub fn prepare(&self, kernel: &Kernel) -> Result<(), Error> {
        self.plan(kernel).map(drop)
    }

    pub fn run(&self, launch: &Launch, settings: &Settings, control: &Control) -> Result<Outcome, Error> {
        let stage = Stage::new(self, self.plan(launch.kernel)?, launch, settings)?;
        Ok(schedule::run(&stage, control))
    }

    fn plan(&self, kernel: &Kernel) -> Result<&Plan, Error> {
        let index = self
            .module
            .kernels
            .iter()
            .position(|known| known.name == kernel.name)
            .expect("the kernel is this module's");
        self.plans[index].get_or_init(|| Plan::new(&self.module, kernel)).as_ref().map_err(Error::clone)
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
