//! The two functions that a C program calls for each kernel. docs/targets.md gives their contract.

use super::barriers::{FINISHED, Frame};
use super::item::{self, Variable};
use crate::flags::Flags;
use crate::llvm_text::{Function, Metadata, instruction};

pub const LEAD: &str = "dso_local default void";

/// The words of `struct kernlens_range`.
const RANGE_GLOBAL: usize = 1;
const RANGE_LOCAL: usize = 4;
const RANGE_OFFSET: usize = 7;

/// In x86's floating-point control register.
const FIRST_TRAP_MASK: u32 = 1 << 7;

pub struct Shape {
    /// Of the kernel as written.
    pub params: Vec<String>,
    pub frame: Option<Frame>,
    pub variables: Vec<Variable>,
    /// Whether the program asks which address space a pointer is in.
    pub tells_spaces: bool,
}

/// Writes a function in which every variable is in memory; the optimiser tidies it.
struct Writer<'a> {
    metadata: &'a mut Metadata,
    subprogram: u32,
    place: u32,
    slots: String,
    body: String,
    count: usize,
    /// The start and the size of each piece of local memory.
    regions: Vec<(String, String)>,
}

impl<'a> Writer<'a> {
    /// Its code counts as the kernel's first line.
    fn new(kernel: &Function, metadata: &'a mut Metadata) -> Self {
        let original = kernel.subprogram().unwrap_or_default();
        let line = metadata.field(original, "line").unwrap_or("0").to_owned();
        let subprogram = metadata.add(metadata.text(original).to_owned());
        let place = metadata.add(format!("!DILocation(line: {line}, scope: !{subprogram})"));
        Self { metadata, subprogram, place, slots: String::new(), body: String::new(), count: 0, regions: Vec::new() }
    }

    fn name(&mut self) -> String {
        self.count += 1;
        format!("w{}", self.count)
    }

    fn act(&mut self, instruction: impl AsRef<str>) {
        self.body += &format!("{}, !dbg !{}\n", instruction.as_ref(), self.place);
    }

    fn value(&mut self, instruction: impl AsRef<str>) -> String {
        let name = format!("%{}", self.name());
        self.act(format!("{name} = {}", instruction.as_ref()));
        name
    }

    fn slot(&mut self, ty: &str, alignment: &str) -> String {
        let name = format!("%{}", self.name());
        self.slots += &format!("{name} = alloca {ty}, align {alignment}\n");
        name
    }

    fn word(&mut self, array: &str, index: usize) -> String {
        self.value(format!("getelementptr i64, ptr {array}, i64 {index}"))
    }

    fn load(&mut self, ty: &str, array: &str, index: usize) -> String {
        let at = self.word(array, index);
        self.value(format!("load {ty}, ptr {at}"))
    }

    fn store(&mut self, ty: &str, value: &str, array: &str, index: usize) {
        let at = self.word(array, index);
        self.act(format!("store {ty} {value}, ptr {at}"));
    }

    fn label(&mut self, name: &str) {
        self.body += &format!("{name}:\n");
    }

    /// Runs `body` for each point of a box, with its coordinates in the first three words of `point`.
    fn for_each(&mut self, sizes: &[String], point: &str, body: &mut dyn FnMut(&mut Self)) {
        let Some((size, inner)) = sizes.split_last() else { return body(self) };
        let (counter, name) = (self.slot("i64", "8"), self.name());
        self.act(format!("store i64 0, ptr {counter}"));
        self.act(format!("br label %{name}.test"));
        self.label(&format!("{name}.test"));
        let index = self.value(format!("load i64, ptr {counter}"));
        let goes_on = self.value(format!("icmp ult i64 {index}, {size}"));
        self.act(format!("br i1 {goes_on}, label %{name}.body, label %{name}.end"));
        self.label(&format!("{name}.body"));
        self.store("i64", &index, point, inner.len());
        self.for_each(inner, point, body);
        let next = self.value(format!("add nuw nsw i64 {index}, 1"));
        self.act(format!("store i64 {next}, ptr {counter}"));
        let node = self.metadata.add_unique(&format!(", !{}, !{{!\"llvm.loop.unroll.disable\"}}", self.place));
        self.act(format!("br label %{name}.test, !llvm.loop !{node}"));
        self.label(&format!("{name}.end"));
    }

    /// The global size, the size of a full group and the number of groups.
    fn extent(&mut self, dimension: usize) -> [String; 3] {
        let [global, full] = [RANGE_GLOBAL, RANGE_LOCAL].map(|first| self.load("i64", "%range", first + dimension));
        let short = self.value(format!("sub i64 {full}, 1"));
        let padded = self.value(format!("add i64 {global}, {short}"));
        let groups = self.value(format!("udiv i64 {padded}, {full}"));
        [global, full, groups]
    }

    fn finish(mut self, name: &str, params: &str) -> String {
        self.act("ret void");
        format!("define {LEAD} @{name}({params}) !dbg !{} {{\nentry:\n{}{}}}\n", self.subprogram, self.slots, self.body)
    }
}

/// A name that needs quotes keeps them outside.
fn symbol(kernel: &Function, name: impl Fn(&str) -> String) -> String {
    let quote = if kernel.name.starts_with('"') { "\"" } else { "" };
    format!("{quote}{}{quote}", name(kernel.name.trim_matches('"')))
}

pub fn write(step: &Function, shape: &Shape, flags: &Flags, metadata: &mut Metadata) -> String {
    let group_function = symbol(step, super::group_function);
    let mut out = Writer::new(step, metadata);
    let (sizes, group) = ([0, 1, 2].map(|dimension| out.extent(dimension)[2].clone()), out.slot("[3 x i64]", "8"));
    out.for_each(&sizes, &group, &mut |out| {
        out.act(format!("call void @{group_function}(ptr %arguments, ptr %range, ptr {group})"))
    });
    let launch = out.finish(&symbol(step, super::launch_function), "ptr %arguments, ptr %range");

    let mut out = Writer::new(step, metadata);
    let record = out.slot(&format!("[{} x i64]", item::words(&shape.variables)), "8");
    let sizes = describe_group(&mut out, &record, &shape.variables);
    let arguments: String =
        shape.params.iter().enumerate().map(|(at, it)| format!(", {}", argument(&mut out, at, it))).collect();
    if shape.tells_spaces {
        describe_spaces(&mut out, &record);
    }
    let call = format!("@{}(ptr {record}{arguments}", step.name);
    let restore = set_float_modes(&mut out, flags);
    match &shape.frame {
        None => out.for_each(&sizes, &record, &mut |out| out.act(format!("call void {call})"))),
        Some(frame) => run_in_turns(&mut out, &call, frame, &sizes, &record),
    }
    restore.into_iter().for_each(|line| out.act(line));
    let declarations = "declare i64 @llvm.umin.i64(i64, i64)\ndeclare i32 @llvm.umin.i32(i32, i32)
        declare void @llvm.x86.sse.stmxcsr(ptr)\ndeclare void @llvm.x86.sse.ldmxcsr(ptr)
        declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)\ndeclare void @llvm.assume(i1)
        declare ptr @llvm.frameaddress.p0(i32)\n";
    [launch, out.finish(&group_function, "ptr %arguments, ptr %range, ptr %group"), declarations.into()].concat()
}

/// Fills the record, and returns the group's size.
fn describe_group(out: &mut Writer, record: &str, variables: &[Variable]) -> [String; 3] {
    let dimensions = out.load("i64", "%range", 0);
    out.store("i64", &dimensions, record, item::DIMENSIONS);
    for variable in variables {
        let slot = out.slot(&variable.ty, &variable.alignment);
        let address = out.value(format!("addrspacecast ptr {slot} to ptr addrspace(3)"));
        out.store("ptr addrspace(3)", &address, record, variable.word);
        out.regions.push((slot, format!("ptrtoint (ptr getelementptr ({}, ptr null, i64 1) to i64)", variable.ty)));
    }
    [0, 1, 2].map(|dimension| {
        let [global, full, groups] = out.extent(dimension);
        let (id, offset) = (out.load("i64", "%group", dimension), out.load("i64", "%range", RANGE_OFFSET + dimension));
        let before = out.value(format!("mul i64 {id}, {full}"));
        let rest = out.value(format!("sub i64 {global}, {before}"));
        let size = out.value(format!("call i64 @llvm.umin.i64(i64 {full}, i64 {rest})"));
        let has_items = out.value(format!("icmp ne i64 {size}, 0"));
        out.act(format!("call void @llvm.assume(i1 {has_items})"));
        for (first, value) in [
            (item::LOCAL_ID, "0"),
            (item::GROUP_ID, &id),
            (item::LOCAL_SIZE, &size),
            (item::GROUPS, &groups),
            (item::GLOBAL_SIZE, &global),
            (item::FULL_SIZE, &full),
            (item::OFFSET, &offset),
        ] {
            out.store("i64", value, record, first + dimension);
        }
        size
    })
}

/// Private and local memory are both on the stack, below this function's frame. A size of zero ends the list.
fn describe_spaces(out: &mut Writer, record: &str) {
    let regions = [std::mem::take(&mut out.regions), vec![("null".into(), "0".into())]].concat();
    let list = out.slot(&format!("[{} x i64]", 2 * regions.len()), "8");
    let top = out.value("call ptr @llvm.frameaddress.p0(i32 0)");
    let mut store_address = |pointer: &str, array: &str, index| {
        let number = out.value(format!("ptrtoint ptr {pointer} to i64"));
        out.store("i64", &number, array, index);
    };
    store_address(&top, record, item::STACK_TOP);
    store_address(&list, record, item::LOCAL_REGIONS);
    regions.iter().enumerate().for_each(|(index, (start, _))| store_address(start, &list, 2 * index));
    regions.iter().enumerate().for_each(|(index, (_, bytes))| out.store("i64", bytes, &list, 2 * index + 1));
}

/// Fetches what the caller gave for a parameter.
fn argument(out: &mut Writer, index: usize, param: &str) -> String {
    let place = out.value(format!("getelementptr ptr, ptr %arguments, i64 {index}"));
    let (ty, given) = (instruction::type_of(param), out.value(format!("load ptr, ptr {place}")));
    let passing = instruction::split_outside(param, ' ').filter(|it| it.starts_with("byval(") || it.ends_with("ext"));
    let passing: String = passing.filter(|word| !word.starts_with('%')).map(|word| format!(" {word}")).collect();
    let value = if passing.contains("byval(") {
        given
    } else if ty == "ptr addrspace(3)" {
        let bytes = out.value(format!("load i64, ptr {given}"));
        let memory = out.value(format!("alloca i8, i64 {bytes}, align 128"));
        out.regions.push((memory.clone(), bytes));
        out.value(format!("addrspacecast ptr {memory} to {ty}"))
    } else {
        out.value(format!("load {ty}, ptr {given}, align 1"))
    };
    format!("{ty}{passing} {value}")
}

/// Returns the instruction that puts the caller's modes back.
fn set_float_modes(out: &mut Writer, flags: &Flags) -> Option<String> {
    let set = u32::from(flags.is_on("-Mflushz")) << 15 | u32::from(flags.is_on("-Mdaz")) << 6;
    let cleared: u32 = flags.traps().map(|index| FIRST_TRAP_MASK << index).sum();
    if set | cleared == 0 {
        return None;
    }
    let (saved, wanted) = (out.slot("i32", "4"), out.slot("i32", "4"));
    out.act(format!("call void @llvm.x86.sse.stmxcsr(ptr {saved})"));
    let old = out.value(format!("load i32, ptr {saved}"));
    let flushing = out.value(format!("or i32 {old}, {set}"));
    let trapping = out.value(format!("and i32 {flushing}, {}", !cleared as i32));
    out.act(format!("store i32 {trapping}, ptr {wanted}"));
    out.act(format!("call void @llvm.x86.sse.ldmxcsr(ptr {wanted})"));
    Some(format!("call void @llvm.x86.sse.ldmxcsr(ptr {saved})"))
}

/// Runs the work-items that are at the earliest state up to their next barrier, until all have ended. So one that
/// returns before a barrier does not hold up the others, as on a GPU.
fn run_in_turns(out: &mut Writer, call: &str, frame: &Frame, sizes: &[String; 3], record: &str) {
    let plane = out.value(format!("mul i64 {}, {}", sizes[0], sizes[1]));
    let items = out.value(format!("mul i64 {plane}, {}", sizes[2]));
    let mut arrays = String::new();
    for slot in &frame.slots {
        let stride = format!("%{}", out.name());
        slot.stride(&stride).into_iter().for_each(|line| out.act(line));
        let bytes = out.value(format!("mul i64 {stride}, {items}"));
        arrays += &format!(", ptr {}", out.value(format!("alloca i8, i64 {bytes}, align {}", slot.alignment.max(64))));
    }
    let (states, bytes) =
        (out.value(format!("alloca i32, i64 {items}, align 64")), out.value(format!("mul i64 {items}, 4")));
    out.act(format!("call void @llvm.memset.p0.i64(ptr {states}, i8 0, i64 {bytes}, i1 false)"));
    let (earliest, position) = (out.slot("i32", "4"), out.slot("i64", "8"));
    out.act("br label %turn0");
    for state in 0..=frame.barriers {
        out.label(&format!("turn{state}"));
        out.act(format!("store i32 {FINISHED}, ptr {earliest}"));
        out.act(format!("store i64 0, ptr {position}"));
        out.for_each(sizes, record, &mut |out| {
            let index = out.value(format!("load i64, ptr {position}"));
            let own = out.value(format!("getelementptr inbounds i32, ptr {states}, i64 {index}"));
            let before = out.value(format!("load i32, ptr {own}"));
            let is_due = out.value(format!("icmp eq i32 {before}, {state}"));
            out.act(format!("br i1 {is_due}, label %run{state}, label %note{state}"));
            out.label(&format!("run{state}"));
            let reached = out.value(format!("call i32 {call}, i64 {index}, i32 {state}{arrays})"));
            out.act(format!("store i32 {reached}, ptr {own}"));
            out.act(format!("br label %note{state}"));
            out.label(&format!("note{state}"));
            let (after, least) =
                (out.value(format!("load i32, ptr {own}")), out.value(format!("load i32, ptr {earliest}")));
            let least = out.value(format!("call i32 @llvm.umin.i32(i32 {least}, i32 {after})"));
            out.act(format!("store i32 {least}, ptr {earliest}"));
            let next = out.value(format!("add nuw nsw i64 {index}, 1"));
            out.act(format!("store i64 {next}, ptr {position}"));
        });
        out.act("br label %choose");
    }
    out.label("choose");
    let next = out.value(format!("load i32, ptr {earliest}"));
    let cases: String = (1..=frame.barriers).map(|state| format!(" i32 {state}, label %turn{state}")).collect();
    out.act(format!("switch i32 {next}, label %done [{cases} ]"));
    out.label("done");
}
