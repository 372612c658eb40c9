//! Kernel objects, and the arguments that they hold.

use crate::program::Compiled;
use crate::{Allocation, Caller, Device, Memory, Program, Result, refusal};
use kernlens_ir::{GlobalId, Op, Parameter, Space};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock, Weak};

/// A kernel does not keep its arguments alive.
#[derive(Clone)]
pub enum Value {
    Bytes(Vec<u8>),
    Local(u64),
    Null,
    /// With the call that made the memory.
    Memory(Weak<Memory>, Option<Caller>),
    /// With the pointer, and the call that made the memory.
    Svm(Weak<Allocation>, u64, Option<Caller>),
}

impl Value {
    pub fn memory(memory: &Arc<Memory>) -> Self {
        Self::Memory(Arc::downgrade(memory), memory.storage.origin)
    }

    pub fn svm(allocation: &Arc<Allocation>, address: u64) -> Self {
        Self::Svm(Arc::downgrade(allocation), address, allocation.storage.origin)
    }
}

pub struct Kernel {
    pub program: Arc<Program>,
    pub(crate) code: Arc<Compiled>,
    index: usize,
    pub arguments: Mutex<Vec<Option<Value>>>,
    /// The shared memory that it may reach through pointers that it loads.
    pub indirect: Mutex<Vec<Weak<Allocation>>>,
    own_local_memory: OnceLock<u64>,
    _attachment: Arc<()>,
}

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Self> {
        let state = program.state();
        let code = state.executable()?;
        let module = &code.program.module;
        let index = module.kernels.iter().position(|kernel| !kernel.is_internal && kernel.name == name);
        let index = index.ok_or_else(|| {
            let names: Vec<_> = module.public_kernels().map(|kernel| format!("`{}`", kernel.name)).collect();
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            let error =
                refusal!(InvalidKernelName, "`kernel_name` is `{name}`, but the program's kernels are: {names}");
            // PyOpenCL tries each missing attribute of a program as a kernel, its own private ones too.
            if name.starts_with('_') { error.probe() } else { error }
        })?;
        Ok(Self {
            program: program.clone(),
            arguments: Mutex::new(vec![None; module.kernels[index].parameters.len()]),
            indirect: Mutex::default(),
            own_local_memory: OnceLock::new(),
            _attachment: state.attachment.clone(),
            code,
            index,
        })
    }

    pub fn duplicate(&self) -> Self {
        Self {
            program: self.program.clone(),
            code: self.code.clone(),
            index: self.index,
            arguments: Mutex::new(self.arguments.lock().clone()),
            indirect: Mutex::new(self.indirect.lock().clone()),
            own_local_memory: self.own_local_memory.clone(),
            _attachment: self._attachment.clone(),
        }
    }

    pub fn definition(&self) -> &kernlens_ir::Kernel {
        &self.code.program.module.kernels[self.index]
    }

    pub(crate) fn index(&self) -> usize {
        self.index
    }

    pub fn parameter(&self, index: u32) -> Result<&Parameter> {
        let kernlens_ir::Kernel { name, parameters, .. } = self.definition();
        let count = kernlens_report::plural(parameters.len() as u64, "parameter");
        let missing = || refusal!(InvalidArgIndex, "`arg_index` is {index}, but kernel `{name}` has {count}");
        parameters.get(index as usize).ok_or_else(missing)
    }

    pub fn sub_group_size(&self) -> u64 {
        self.definition().required_sub_group.unwrap_or(Device::profile().limits.sub_group_size).into()
    }

    /// In bytes, with the arguments that have been set.
    pub fn local_memory(&self) -> u64 {
        let own = *self.own_local_memory.get_or_init(|| {
            let module = &self.code.program.module;
            let functions = module.call_order([self.definition().function]).unwrap_or_default();
            let insts = functions.iter().flat_map(|&function| module.functions[function].placed());
            let used: BTreeSet<GlobalId> =
                insts.filter_map(|inst| if let Op::GlobalAddress(id) = inst.op { Some(id) } else { None }).collect();
            let locals = used.iter().map(|&id| &module.globals[id]).filter(|global| global.space == Space::Local);
            locals.map(|global| global.size).fold(0, u64::saturating_add)
        });
        let size = |value: &Option<Value>| if let Some(Value::Local(size)) = value { *size } else { 0 };
        self.arguments.lock().iter().map(size).fold(own, u64::saturating_add)
    }
}
