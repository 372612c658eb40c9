//! A whole program.

use crate::{FileId, Function, SourceFile, SourceTypes, Space, Variable};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use serde::{Deserialize, Serialize};

id!(FunctionId, "function");
id!(GlobalId, "global");

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    pub kernels: Vec<Kernel>,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub files: PrimaryMap<FileId, SourceFile>,
    pub types: SourceTypes,
    /// Kernels that must run once, with one work-item, before any other: C++ constructors of program-scope objects.
    pub constructors: Vec<FunctionId>,
    #[serde(default)]
    pub symbols: Vec<crate::Symbol>,
}

/// A variable outside private memory: one at program scope, a string, or a kernel's `local` or `constant` variable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Global {
    pub variable: Variable,
    pub space: Space,
    pub size: u64,
    pub read_only: bool,
    /// False for an `extern` declaration.
    pub is_defined: bool,
    /// The first bytes; the rest are zero.
    #[serde(with = "serde_bytes")]
    pub initial: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// A pointer among a global's initial bytes. They hold its offset from the target.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u64,
    pub target: GlobalId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub function: FunctionId,
    pub parameters: Vec<Parameter>,
    /// From `reqd_work_group_size`.
    pub required_group: Option<[u64; 3]>,
    /// Whether the group size must divide the global size.
    pub uniform_groups: bool,
    /// From `intel_reqd_sub_group_size`.
    pub required_sub_group: Option<u32>,
    /// Whether the compiler made it, for a block or for constructors.
    pub is_internal: bool,
    /// As `CL_KERNEL_ATTRIBUTES` gives them.
    #[serde(default)]
    pub attributes: String,
    #[serde(default)]
    pub shader: Option<crate::shader::Shader>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub variable: Variable,
    pub kind: ParameterKind,
    /// As written, such as `float4*`.
    pub type_name: String,
    /// Such as `const restrict` or `read_only`.
    #[serde(default)]
    pub qualifiers: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParameterKind {
    /// A pointer to global, constant or local memory.
    Pointer(Space),
    /// A scalar or vector of this many bytes.
    Value(u64),
    /// A struct or union of this many bytes. The function takes a pointer to them.
    Record(u64),
    /// The function takes a pointer for each of these three.
    Image(ImageShape),
    Pipe,
    /// What an enqueued block has captured.
    Block,
    /// And an `I64` for each of these, or a pointer that stands for one.
    Sampler,
    Queue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageShape {
    Line,
    /// A line that lies in a buffer.
    Buffer,
    LineArray,
    Plane,
    PlaneArray,
    Volume,
}

impl ImageShape {
    /// From a type's name, such as `image2d_array_depth_t`.
    pub fn named(name: &str) -> Option<Self> {
        let (dimensions, rest) = name.strip_prefix("image")?.split_once("d_")?;
        Some(match (dimensions, rest.starts_with("array")) {
            ("1", _) if rest.starts_with("buffer") => Self::Buffer,
            ("1", false) => Self::Line,
            ("1", true) => Self::LineArray,
            ("2", false) => Self::Plane,
            ("2", true) => Self::PlaneArray,
            ("3", _) => Self::Volume,
            _ => return None,
        })
    }

    /// Without the one that picks an array's layer.
    pub fn dimensions(self) -> usize {
        match self {
            Self::Line | Self::Buffer | Self::LineArray => 1,
            Self::Plane | Self::PlaneArray => 2,
            Self::Volume => 3,
        }
    }

    pub fn is_array(self) -> bool {
        matches!(self, Self::LineArray | Self::PlaneArray)
    }
}

impl Kernel {
    /// With no attributes.
    pub fn new(name: &str, function: FunctionId, parameters: Vec<Parameter>) -> Self {
        Self {
            name: name.to_owned(),
            function,
            parameters,
            required_group: None,
            uniform_groups: false,
            required_sub_group: None,
            is_internal: false,
            attributes: String::new(),
            shader: None,
        }
    }
}

impl Parameter {
    /// With nothing known of how it was written.
    pub fn new(variable: Variable, kind: ParameterKind) -> Self {
        Self { variable, kind, type_name: String::new(), qualifiers: String::new() }
    }
}

impl Module {
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.public_kernels().find(|kernel| kernel.name == name)
    }

    pub fn public_kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.kernels.iter().filter(|kernel| !kernel.is_internal)
    }

    pub fn kernel_of(&self, function: FunctionId) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.function == function)
    }

    /// The functions that `roots` can reach, each after all that it calls.
    ///
    /// # Errors
    /// A chain of calls that starts and ends with the same function.
    pub fn call_order(&self, roots: impl IntoIterator<Item = FunctionId>) -> Result<Vec<FunctionId>, Vec<FunctionId>> {
        #[derive(Clone, Default, PartialEq)]
        enum Visit {
            #[default]
            New,
            Open,
            Done,
        }
        let callees = |function: FunctionId| self.functions[function].callees();
        let mut visits = SecondaryMap::<FunctionId, Visit>::new();
        let mut order = Vec::new();
        for root in roots {
            if visits[root] != Visit::New {
                continue;
            }
            visits[root] = Visit::Open;
            let mut chain = vec![(root, callees(root))];
            while let Some((function, rest)) = chain.last_mut() {
                match rest.next() {
                    None => {
                        visits[*function] = Visit::Done;
                        order.push(*function);
                        chain.pop();
                    }
                    Some(callee) if visits[callee] == Visit::Open => {
                        let cycle = chain.iter().map(|link| link.0).skip_while(|&function| function != callee);
                        return Err(cycle.chain([callee]).collect());
                    }
                    Some(callee) if visits[callee] == Visit::New => {
                        visits[callee] = Visit::Open;
                        chain.push((callee, callees(callee)));
                    }
                    Some(_) => {}
                }
            }
        }
        Ok(order)
    }
}
