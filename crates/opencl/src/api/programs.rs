//! Programs.

use super::prelude::*;
use kernlens_device::{BinaryType, Program, ProgramText};
use kernlens_ir::Space;

/// Those that a linker takes besides `-create-library`. None changes what is checked.
const LINK_OPTIONS: [&str; 9] = [
    "-enable-link-options",
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
    "-cl-kernel-arg-info",
];

#[entry(errcode)]
fn clCreateProgramWithSource(
    context: Arc<Context>,
    count: u32,
    strings: Ptr<usize>,
    lengths: Ptr<u64>,
) -> Result<Pointer> {
    require!(count > 0, InvalidValue, "`count` is 0");
    let (strings, mut source) = (strings.pointers(count)?, Vec::new());
    let lengths = lengths.read_all(count).unwrap_or_default().into_iter().chain(std::iter::repeat(0));
    for (string, length) in strings.into_iter().zip(lengths) {
        let text = if length == 0 { string.c_string()? } else { string.read_all(length)? };
        // Lengths often count the closing zero.
        source.extend(text.split(|&byte| byte == 0).next().unwrap_or_default());
    }
    Ok(Pointer::new(Program::new(context, ProgramText::Source(source))))
}

#[entry(errcode)]
fn clCreateProgramWithIL(context: Arc<Context>, il: Ptr, length: u64) -> Result<Pointer> {
    require!(Device::profile().has("cl_khr_il_program"), InvalidOperation, "the device takes no SPIR-V");
    Program::from_spirv(context, &il.read_all(length)?).map(Pointer::new)
}

#[entry(errcode)]
fn clCreateProgramWithBinary(
    context: Arc<Context>,
    num_devices: u32,
    device_list: Ptr<Handle>,
    lengths: Ptr<u64>,
    binaries: Ptr<usize>,
    binary_status: Ptr<i32>,
) -> Result<Pointer> {
    require!(num_devices > 0, InvalidValue, "`num_devices` is 0");
    OurDevice::check_list(num_devices, device_list)?;
    let (length, binary) = (lengths.read()?, binaries.pointers(1)?[0]);
    let bytes = if length == 0 { Err(refusal!(InvalidValue, "`lengths[0]` is 0")) } else { binary.read_all(length) };
    let program = bytes.and_then(|bytes| Program::from_binary(context, &bytes));
    binary_status
        .write_all(&vec![program.as_ref().map_or_else(|error| error.code as i32, |_| 0); num_devices as usize]);
    program.map(Pointer::new)
}

#[entry(errcode)]
fn clCreateProgramWithBuiltInKernels(
    _context: Arc<Context>,
    num_devices: u32,
    device_list: Ptr<Handle>,
    _kernel_names: Ptr,
) -> Result<Pointer> {
    OurDevice::check_list(num_devices, device_list)?;
    Err(refusal!(InvalidValue, "the device has no built-in kernels"))
}

reference_counting!(Program, program, clRetainProgram, clReleaseProgram);

/// Calls back, unless the work was refused before it began.
fn conclude(result: Result, program: Handle, notify: Option<OnObject>, user_data: UserData) -> Result {
    if !result.as_ref().is_err_and(|error| error.code == Code::InvalidOperation) {
        notify.into_iter().for_each(|notify| notify(program, user_data));
    }
    result
}

#[entry]
fn clBuildProgram(
    program: Handle,
    num_devices: u32,
    device_list: Ptr<Handle>,
    options: Ptr,
    pfn_notify: Callback<OnObject>,
    user_data: UserData,
) -> Result {
    let object = handles::find::<Program>(program, "program")?;
    OurDevice::check_list(num_devices, device_list)?;
    let notify = pfn_notify.optional(user_data)?;
    conclude(object.build(&options.text()), program, notify, user_data)
}

#[entry]
fn clCompileProgram(
    program: Handle,
    num_devices: u32,
    device_list: Ptr<Handle>,
    options: Ptr,
    num_input_headers: u32,
    input_headers: Ptr<Handle>,
    header_include_names: Ptr<usize>,
    pfn_notify: Callback<OnObject>,
    user_data: UserData,
) -> Result {
    let object = handles::find::<Program>(program, "program")?;
    OurDevice::check_list(num_devices, device_list)?;
    let (notify, mut headers) = (pfn_notify.optional(user_data)?, Vec::new());
    if num_input_headers > 0 || !input_headers.is_null() || !header_include_names.is_null() {
        require!(num_input_headers > 0, InvalidValue, "headers are given, but `num_input_headers` is 0");
        let names = header_include_names.pointers(num_input_headers)?;
        for (name, header) in names.into_iter().zip(input_headers.read_all(num_input_headers)?) {
            let ProgramText::Source(text) = &handles::find::<Program>(header, "input_headers")?.text else {
                return Err(refusal!(InvalidOperation, "a program of `input_headers` has no source"));
            };
            headers.push((name.text(), text.clone()));
        }
    }
    conclude(object.compile(&options.text(), headers), program, notify, user_data)
}

#[entry(errcode)]
fn clLinkProgram(
    context: Arc<Context>,
    num_devices: u32,
    device_list: Ptr<Handle>,
    options: Ptr,
    num_input_programs: u32,
    input_programs: Ptr<Handle>,
    pfn_notify: Callback<OnObject>,
    user_data: UserData,
) -> Result<Pointer> {
    OurDevice::check_list(num_devices, device_list)?;
    require!(num_input_programs > 0, InvalidValue, "`num_input_programs` is 0");
    let (notify, options, mut inputs) = (pfn_notify.optional(user_data)?, options.text(), Vec::new());
    for handle in input_programs.read_all(num_input_programs)? {
        let code = handles::find::<Program>(handle, "input_programs")?.state().code.clone();
        let code = code.filter(|code| code.ty != BinaryType::Executable);
        inputs.push(code.ok_or_else(|| {
            refusal!(InvalidOperation, "each of `input_programs` must be a compiled object or a library")
        })?);
    }
    let mut ty = BinaryType::Executable;
    for word in options.split_whitespace() {
        match word {
            "-create-library" => ty = BinaryType::Library,
            _ => require!(LINK_OPTIONS.contains(&word), InvalidLinkerOptions, "`{word}` is not an OpenCL link option"),
        }
    }
    let program = Arc::new(Program::new(context, ProgramText::None));
    let (result, handle) = (program.link(&inputs, &options, ty), handles::give(program));
    // A program that did not link still has its log.
    Ok(Pointer(handle, conclude(result, handle, notify, user_data).err()))
}

#[entry]
fn clGetProgramInfo(program: Arc<Program>, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    let code = program.state().code.clone();
    let binary = || code.as_ref().map_or(&[][..], |code| code.binary());
    let kernel_names = || -> Result<Vec<String>> {
        Ok(program.state().executable()?.program.module.public_kernels().map(|kernel| kernel.name.clone()).collect())
    };
    let info = match (name, &program.text) {
        (CL_PROGRAM_REFERENCE_COUNT, _) => Info::references(&program),
        (CL_PROGRAM_CONTEXT, _) => Info::handle(&program.context),
        (CL_PROGRAM_NUM_DEVICES, _) => Info::word(1),
        (CL_PROGRAM_DEVICES, _) => Info::of(device_handle()),
        (CL_PROGRAM_SOURCE, ProgramText::Source(text)) => Info::text(text),
        (CL_PROGRAM_SOURCE, _) => Info::text(""),
        (CL_PROGRAM_IL, ProgramText::Spirv(bytes)) => Info::list(bytes),
        (CL_PROGRAM_IL, _) => Info::empty(),
        (CL_PROGRAM_BINARY_SIZES, _) => Info::of(binary().len()),
        // The value is an array of pointers, which the program has filled in.
        (CL_PROGRAM_BINARIES, _) if value.is_null() || room < 8 => Info::wide(0),
        (CL_PROGRAM_BINARIES, _) => {
            let target = value.cast::<usize>().pointers(1)?[0];
            target.write_all(binary());
            Info::wide(target.address())
        }
        (CL_PROGRAM_NUM_KERNELS, _) => Info::of(kernel_names()?.len()),
        (CL_PROGRAM_KERNEL_NAMES, _) => Info::text(kernel_names()?.join(";")),
        (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT, _) => {
            Info::flag(!program.state().executable()?.program.module.constructors.is_empty())
        }
        (CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => Info::flag(false),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}

#[entry]
fn clGetProgramBuildInfo(
    program: Arc<Program>,
    _device: OurDevice,
    name: u32,
    room: u64,
    value: Ptr,
    size: Ptr<u64>,
) -> Result {
    let state = program.state();
    let info = match name {
        CL_PROGRAM_BUILD_STATUS => Info::of(state.status),
        CL_PROGRAM_BUILD_OPTIONS => Info::text(&state.options),
        CL_PROGRAM_BUILD_LOG => Info::text(&state.log),
        CL_PROGRAM_BINARY_TYPE => {
            Info::word(state.code.as_ref().map_or(CL_PROGRAM_BINARY_TYPE_NONE, |code| code.ty as u32))
        }
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            let globals = state.code.iter().flat_map(|code| code.program.module.globals.values());
            Info::wide(
                globals
                    .filter(|global| global.space == Space::Global)
                    .map(|global| global.size)
                    .fold(0, u64::saturating_add),
            )
        }
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}

#[entry]
fn clSetProgramReleaseCallback(_program: Arc<Program>) -> Result {
    Err(refusal!(InvalidOperation, "the device runs no destructors of program-scope variables").probe())
}

#[entry]
fn clSetProgramSpecializationConstant(program: Arc<Program>, spec_id: u32, spec_size: u64, spec_value: Ptr) -> Result {
    require!(spec_size <= 8, InvalidValue, "`spec_size` is {spec_size}, larger than any constant");
    program.specialise(spec_id, &spec_value.read_all(spec_size)?)
}
