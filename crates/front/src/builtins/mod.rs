//! Lowers calls of OpenCL's built-in functions, given their names and arguments.

mod complex;
mod dot_products;
mod enqueue;
mod groups;
mod images;
mod mangled;
mod memory;
mod pipes;
mod synchronisation;
mod values;

use kernlens_ir::{Builder, FunctionId, Type, Value};
pub use mangled::{Mangled, Param};

pub struct Call<'a> {
    pub mangled: &'a Mangled<'a>,
    pub args: &'a [Value],
    /// Of the result.
    pub ty: Type,
    /// The kernel that is among the arguments, for device-side enqueue.
    pub kernel: Option<FunctionId>,
}

impl Call<'_> {
    fn name(&self) -> &str {
        self.mangled.name
    }

    fn param(&self, index: usize) -> Param<'_> {
        self.mangled.params.get(index).copied().unwrap_or(Param::UNKNOWN)
    }
}

/// Each gives `None` for a name that is not its own. One with no result gives any value.
const FAMILIES: [fn(&mut Builder, &Call) -> Option<Value>; 9] = [
    dot_products::lower,
    values::lower,
    memory::lower,
    synchronisation::lower,
    groups::lower,
    images::lower,
    pipes::lower,
    enqueue::lower,
    complex::lower,
];

/// `None` if this is no built-in that we know; otherwise its result, if it has one.
pub fn lower(b: &mut Builder, call: &Call) -> Option<Option<Value>> {
    let result = FAMILIES.iter().find_map(|lower| lower(b, call))?;
    Some(Some(result).filter(|_| call.ty != Type::VOID))
}

/// clang gives each kernel a wrapper with its name, and puts the body in a function with this prefix.
pub const BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

/// Whether a function that has no body and that we do not know is probably a built-in that we lack, rather than
/// one that the user forgot to define.
pub fn is_reserved(name: &str) -> bool {
    const PREFIXES: [&str; 16] = [
        "__",
        "amd_",
        "arm_",
        "intel_",
        "atomic_",
        "work_group_",
        "sub_group_",
        "get_",
        "read_image",
        "write_image",
        "async_",
        "dot",
        "ndrange_",
        "enqueue_",
        "is_valid_",
        "create_user_event",
    ];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !name.starts_with(BODY_PREFIX)
}
