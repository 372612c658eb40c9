//! Calls every overload that clang's `opencl-c.h` declares for the extensions and features that kernlens reports.
//!
//! Programs are built without that header, from clang's table of built-ins, so this also finds what the table lacks.

use crate::harness::Folder;
use kernlens_front::{Toolchain, extensions};
use std::collections::BTreeSet;
use std::fmt::Write;

const CALLS_IN_A_KERNEL: usize = 400;
/// These cannot be loaded from a buffer.
const HANDLES: [&str; 6] = ["event_t", "clk_event_t", "queue_t", "reserve_id_t", "sampler_t", "ndrange_t"];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Overload {
    name: String,
    result: String,
    parameters: Vec<String>,
}

fn without_attributes(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, rest)) = text.split_once("__attribute__") {
        let mut depth = 0;
        let closes = |c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ')' && depth == 0
        };
        kept += before;
        text = &rest[rest.find(closes).unwrap() + 1..];
    }
    kept + text
}

/// Drops the parameter's name, if it has one, and the qualifiers of the parameter itself.
fn type_of(parameter: &str) -> String {
    let (declarator, array) = parameter.split_once('[').map_or((parameter, ""), |(before, _)| (before, " private *"));
    if let Some(star) = declarator.rfind('*') {
        return declarator[..=star].trim().to_owned();
    }
    let words: Vec<_> = declarator.split_whitespace().filter(|&word| word != "const").collect();
    let is_prefix = |word: &str| word == "unsigned" || word.ends_with("_only") || word.ends_with("read_write");
    words[..words.len().min(1 + usize::from(is_prefix(words[0])))].join(" ") + array
}

fn declared(version: &str) -> BTreeSet<Overload> {
    let folder = Folder::new();
    folder.write("all.cl", "#include <opencl-c.h>");
    let mut clang = folder.command(Toolchain::find().unwrap().clang);
    clang.args(["-target", "spir64", "-E", "-P", "all.cl", version]).args(extensions::clang_arguments());
    let text = folder.finish(clang.output()).expect(0, "").stdout.clone();
    let text =
        without_attributes(&text.lines().filter(|line| !line.trim().starts_with('#')).collect::<Vec<_>>().join(" "));
    let overload = |statement: &str| {
        let (head, parameters) = statement.trim().strip_suffix(')')?.split_once('(')?;
        let (result, name) = head.trim().rsplit_once(' ')?;
        let parameters = parameters.split(',').map(str::trim).filter(|text| !["", "void", "..."].contains(text));
        Some(Overload {
            name: name.into(),
            result: result.trim().into(),
            parameters: parameters.map(type_of).collect(),
        })
    };
    // The kernels that are tested for their output call `printf`, whose format must be a literal.
    text.split(';').filter_map(overload).filter(|overload| overload.name != "printf").collect()
}

fn kernel(overloads: &[&Overload]) -> (String, String) {
    let (mut images, mut body) = (Vec::new(), String::new());
    for Overload { name, result, parameters } in overloads {
        let mut argument = |ty: &String| match ty {
            _ if ty.contains("image") => {
                images.push(ty.clone());
                format!("image{}", images.len() - 1)
            }
            _ if HANDLES.contains(&&**ty) => format!("a_{ty}"),
            _ if ty.ends_with('*') => format!("({ty})at"),
            _ => format!("*(global {ty} *)in"),
        };
        let call = format!("{name}({})", parameters.iter().map(&mut argument).collect::<Vec<_>>().join(", "));
        let is_kept = result != "void" && !HANDLES.contains(&&**result);
        writeln!(body, "{}{call};", if is_kept { format!("*(global {result} *)out = ") } else { String::new() })
            .unwrap();
    }
    let mut parameters = String::from("global long16 *in, global long16 *out, ulong at, sampler_t a_sampler_t");
    let mut launch = String::from("1 1 1 1 1 1 <size=128 fill=0> <size=128 fill=0> <size=8> 0 <sampler=nearest>");
    for (index, ty) in images.iter().enumerate() {
        let sides =
            usize::from(ty.split("image").nth(1).unwrap().as_bytes()[0] - b'0') + usize::from(ty.contains("array"));
        write!(parameters, ", {ty} image{index}").unwrap();
        write!(launch, " <image={} format=R:FLOAT fill=0>", vec!["1"; sides].join("x")).unwrap();
    }
    let used = HANDLES.iter().filter(|&&ty| ty != "sampler_t" && body.contains(&format!("a_{ty}")));
    let handles: String = used.map(|ty| format!("{ty} a_{ty};\n")).collect();
    let pragmas: String =
        extensions::EXTENSIONS.map(|name| format!("#pragma OPENCL EXTENSION {name} : enable\n")).concat();
    (format!("{pragmas}kernel void k({parameters}) {{\n{handles}{body}}}"), launch)
}

#[test]
fn each_one_has_an_implementation() {
    let (mut called, mut faults) = (BTreeSet::new(), Vec::new());
    for version in ["-cl-std=CL3.0", "-cl-std=CL2.0", "-cl-std=CL1.2"] {
        let declared = declared(version);
        let new: Vec<_> = declared.difference(&called).collect();
        for overloads in new.chunks(CALLS_IN_A_KERNEL) {
            let (source, launch) = kernel(overloads);
            let options = format!("-w {version}");
            let run =
                Folder::with_kernel(&source, &launch).sim(&["k.sim", "--checks=none", "--build-options", &options]);
            faults.extend((run.status != 0).then(|| format!("{version}: {}", run.stderr)));
        }
        called.extend(declared);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    println!("{} overloads", called.len());
    for name in ["sqrt", "convert_half3_rtp", "read_imageh", "sub_group_rotate", "arm_dot_acc_sat", "atom_cmpxchg"] {
        assert!(called.iter().any(|overload| overload.name == name), "`{name}` was not found in the header");
    }
}
