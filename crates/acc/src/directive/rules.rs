//! Which clauses there are, and which directives take them.

use super::{Directive, Kind};
use crate::{Result, malformed};

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    Value,
    OptionalValue,
    OptionalValues,
    Values,
    Items,
    Reduction,
    Word,
}

const COMPUTE: &str =
    "async wait device_type if self copy copyin copyout create no_create present deviceptr attach default";
const SIZES: &str = "num_gangs num_workers vector_length";
const PRIVATE: &str = "private firstprivate reduction";
const LOOP: &str = "collapse gang worker vector seq independent auto tile device_type private reduction";

/// Longer titles come before those that they start with.
pub const DIRECTIVES: [(&str, Kind, &[&str]); 20] = [
    ("parallel loop", Kind::Parallel, &[COMPUTE, SIZES, PRIVATE, LOOP]),
    ("kernels loop", Kind::Kernels, &[COMPUTE, SIZES, LOOP]),
    ("serial loop", Kind::Serial, &[COMPUTE, PRIVATE, LOOP]),
    ("parallel", Kind::Parallel, &[COMPUTE, SIZES, PRIVATE]),
    ("kernels", Kind::Kernels, &[COMPUTE, SIZES]),
    ("serial", Kind::Serial, &[COMPUTE, PRIVATE]),
    ("loop", Kind::Loop, &[LOOP]),
    (
        "data",
        Kind::Data,
        &["if async wait device_type copy copyin copyout create no_create present deviceptr attach default"],
    ),
    ("enter data", Kind::EnterData, &["if async wait copyin create attach"]),
    ("exit data", Kind::ExitData, &["if async wait copyout delete detach finalize"]),
    ("host_data", Kind::HostData, &["use_device if if_present"]),
    ("atomic", Kind::Atomic, &["read write update capture"]),
    ("update", Kind::Update, &["async wait device_type if if_present host device"]),
    ("wait", Kind::Wait, &["async if"]),
    ("cache", Kind::Cache, &[]),
    ("init", Kind::Init, &["device_type device_num if"]),
    ("shutdown", Kind::Shutdown, &["device_type device_num if"]),
    ("set", Kind::Set, &["default_async device_num device_type if"]),
    ("declare", Kind::Declare, &["copy copyin copyout create present deviceptr device_resident link"]),
    ("routine", Kind::Routine, &["gang worker vector seq bind device_type nohost"]),
];

pub fn usual_name(written: &str, kind: Kind) -> &str {
    match written.strip_prefix("present_or_").or(written.strip_prefix('p')) {
        Some(rest @ ("copy" | "copyin" | "copyout" | "create")) => rest,
        _ if written == "dtype" => "device_type",
        _ if written == "self" && kind == Kind::Update => "host",
        _ => written,
    }
}

pub fn takes(name: &str) -> Takes {
    match name {
        "seq" | "independent" | "auto" | "finalize" | "if_present" | "nohost" => Takes::Nothing,
        "read" | "write" | "update" | "capture" => Takes::Nothing,
        "if" | "collapse" | "num_gangs" | "num_workers" | "vector_length" | "device_num" | "default_async" => {
            Takes::Value
        }
        "async" | "self" | "worker" | "vector" => Takes::OptionalValue,
        "wait" | "gang" => Takes::OptionalValues,
        "tile" => Takes::Values,
        "reduction" => Takes::Reduction,
        "default" | "device_type" | "bind" | "routine" => Takes::Word,
        _ => Takes::Items,
    }
}

/// The words that may stand before a colon at the start of an argument.
pub fn modifiers(name: &str) -> &'static [&'static str] {
    match name {
        "copyin" | "cache" => &["readonly"],
        "copyout" | "create" => &["zero"],
        "gang" => &["num", "static"],
        "worker" => &["num"],
        "vector" => &["length"],
        "wait" => &["queues"],
        _ => &[],
    }
}

pub fn check(directive: &Directive) -> Result {
    let (at, title) = (directive.span.start, directive.title);
    let count =
        |names: &str| directive.clauses.iter().filter(|it| names.split(' ').any(|name| name == it.name)).count();
    let needed = match directive.kind {
        Kind::Data => "copy copyin copyout create no_create present deviceptr attach default",
        Kind::EnterData => "copyin create attach",
        Kind::ExitData => "copyout delete detach",
        Kind::HostData => "use_device",
        Kind::Update => "host device",
        Kind::Set => "default_async device_num device_type",
        Kind::Declare => "copy copyin copyout create present deviceptr device_resident link",
        Kind::Cache => "cache",
        _ => "",
    };
    if !needed.is_empty() && count(needed) == 0 {
        return malformed(at, format!("`{title}` needs one of: {}", needed.replace(' ', ", ")));
    }
    let levels = if directive.kind == Kind::Routine { "gang worker vector seq" } else { "" };
    let rivals = ["seq independent auto", "read write update capture", "seq gang", "seq worker", "seq vector", levels];
    for names in rivals {
        let given: Vec<_> = names.split(' ').filter(|name| directive.has(name)).collect();
        if let [first, second, ..] = given[..] {
            return malformed(at, format!("`{first}` and `{second}` cannot stand together"));
        }
    }
    if let Some(name) = ["if", "default", "self"].into_iter().find(|name| count(name) > 1) {
        return malformed(at, format!("`{name}` is given twice"));
    }
    match directive.clause("default").map(|clause| clause.word.as_str()) {
        None | Some("none" | "present") => Ok(()),
        Some(word) => malformed(at, format!("`default` takes `none` or `present`, not `{word}`")),
    }
}
