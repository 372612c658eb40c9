//! Runs clang for unoptimised bitcode that still has lifetime markers.

use crate::tool::{self, Parser};
use crate::{BuildError, BuildOptions, Source, Toolchain};
use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Output {
    /// Or LLVM's text form, if that was asked for.
    pub bitcode: Vec<u8>,
    pub log: String,
    /// The user's headers that were included.
    pub headers: Vec<Source>,
}

/// The folders that are searched after those of the build options: as in C, and then as in OpenCL drivers.
pub fn implied_folders(source: &Source) -> [PathBuf; 2] {
    [source.path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new(".")).to_owned(), ".".into()]
}

/// Targets with the same layout and address spaces. clang 22 crashes, or writes invalid bitcode, for some valid
/// programs on the first.
const TARGETS: [&[&str]; 3] = [
    &["-target", "spir64"],
    // This has plain pointers for opaque types, as `CLK_NULL_EVENT` and `queue == CLK_NULL_QUEUE` need.
    &["-target", "wasm64", "-Xclang", "-ffake-address-space-map", "-Xclang", "-faddress-space-map-mangling=yes"],
    // This has no COMDATs, through which C++ would name an inline variable in the wrong address space.
    &["-target", "spir64", "-Xclang", "-triple", "-Xclang", "spir64-unknown-unknown-macho"],
];

/// Gives clang's output to `read`, which fails with an internal error if it is faulty. `form` is `-c` for bitcode, or
/// `-S` for text.
pub(crate) fn compile<T>(
    form: &str,
    toolchain: &Toolchain,
    source: &Source,
    options: &BuildOptions,
    mut read: impl FnMut(Output) -> Result<T, BuildError>,
) -> Result<T, BuildError> {
    let mut attempt = |target| compile_for(form, target, toolchain, source, options).and_then(&mut read);
    match attempt(TARGETS[0]) {
        Err(fault @ BuildError::Internal(_)) => {
            TARGETS[1..].iter().find_map(|target| attempt(target).ok()).ok_or(fault)
        }
        result => result,
    }
}

fn compile_for(
    form: &str,
    target: &[&str],
    toolchain: &Toolchain,
    source: &Source,
    options: &BuildOptions,
) -> Result<Output, BuildError> {
    let mut arguments = [target, &[form, "-g", "-fstandalone-debug", "-cl-kernel-arg-info"]].concat();
    // -O0 would leave out the lifetime markers.
    arguments.extend(["-O1", "-Xclang", "-disable-llvm-passes", "-fno-strict-aliasing"]);
    // Otherwise -O1 marks every loop as if it had `#pragma nounroll`.
    arguments.push("-funroll-loops");
    // Otherwise a constant that is cast out of range becomes poison, which is how a constant division by zero shows.
    arguments.push("-fno-strict-float-cast-overflow");
    let extensions = crate::extensions::clang_arguments();
    arguments.extend(extensions.iter().map(String::as_str));
    run(&arguments, toolchain, source, options)
}

/// Reads the source as drivers do. `arguments` choose the target, its extensions and the form of the output.
pub fn run(
    arguments: &[impl AsRef<OsStr>],
    toolchain: &Toolchain,
    source: &Source,
    options: &BuildOptions,
) -> Result<Output, BuildError> {
    let internal =
        |error: std::io::Error| BuildError::Internal(format!("cannot run `{}`: {error}", toolchain.clang.display()));
    let is_cpp_file = source.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("clcpp"));
    let version = options.version().unwrap_or(if is_cpp_file { "CLC++2021" } else { "CL1.2" });

    let mut command = Command::new(&toolchain.clang);
    command.args(["--no-default-config", "-emit-llvm", "-o", "-", "-fno-crash-diagnostics"]).args(arguments);
    // Drivers are built on older versions of clang, which only warn of these.
    if !options.arguments.iter().any(|argument| argument == "-Werror") {
        command.args(
            ["incompatible-pointer-types", "int-conversion", "implicit-int"].map(|name| format!("-Wno-error={name}")),
        );
    }
    // clang's own limit on brackets is more than its stack holds.
    command.args(["-fdebug-compilation-dir=.", "-fbracket-depth=1024"]);
    // clang appends the list to the file in memory that is its stdin, so a build needs no folder to write to.
    command.args(["-Xclang", "-header-include-file", "-Xclang", "/proc/self/fd/0"]);
    command.args(["-nostdlibinc", "-D__OPENCL_VERSION__=300", "-D__KERNLENS__=1"]).arg(format!("-cl-std={version}"));
    if version.starts_with("CLC++") {
        // The language has no `typeid`, but the table of a virtual base would refer to the library behind it.
        command.args(["-x", "clcpp", "-Xclang", "-fno-rtti"]);
    } else {
        // Otherwise a plain `inline` function has no body, though every driver gives it one.
        command.args(["-x", "cl", "-fgnu89-inline"]);
    }
    command.args(&options.arguments);
    for folder in implied_folders(source) {
        command.arg([OsString::from("-I"), folder.into()].into_iter().collect::<OsString>());
    }
    for variable in ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"] {
        command.env_remove(variable);
    }

    let text = if source.is_file {
        let looks_like_option = matches!(source.path.as_os_str().as_encoded_bytes().first(), Some(b'-' | b'@'));
        command.arg(if looks_like_option { Path::new(".").join(&source.path) } else { source.path.clone() });
        Vec::new()
    } else {
        command.arg("-");
        let unmarked = source.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&source.bytes);
        [format!("#line 1 {:?}\n", source.path).as_bytes(), unmarked].concat()
    };
    let mut stdin = kernlens_system::linux::memory_file(&text).map_err(BuildError::of_scratch)?;
    let output =
        Parser::start("clang", command.stdin(stdin.try_clone().map_err(internal)?)).map_err(internal)?.finish()?;
    let log = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
    tool::check_nesting(output.status, &log)?;
    match output.status.code() {
        Some(0) => {}
        Some(1) if !log.contains("frontend command failed") => return Err(BuildError::Invalid(log)),
        _ => {
            // The rest is a stack trace of clang's own.
            let lines =
                log.lines().filter(|line| !line.trim_start().starts_with('#') && !line.contains("Program arguments"));
            return Err(BuildError::Internal(format!(
                "clang stopped with {}\n{}",
                output.status,
                lines.collect::<Vec<_>>().join("\n")
            )));
        }
    }
    let mut listed = Vec::new();
    stdin.seek(SeekFrom::Start(text.len() as u64)).and_then(|_| stdin.read_to_end(&mut listed)).map_err(internal)?;
    let mut paths: Vec<_> = listed.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).map(unescape).collect();
    paths.sort();
    paths.dedup();
    let headers = paths.iter().map(|path| Source::read(path)).collect::<Result<_, _>>()?;
    Ok(Output { bitcode: output.stdout, log, headers })
}

/// clang lists paths as the insides of C strings.
fn unescape(line: &[u8]) -> PathBuf {
    let mut escaped = false;
    let kept = line.iter().filter(|&&byte| {
        escaped = byte == b'\\' && !escaped;
        !escaped
    });
    OsString::from_vec(kept.copied().collect()).into()
}
