//! Finds and runs the programs and libraries that code generation needs.

use kernlens_front::{BuildError, Toolchain, tool};
use kernlens_system::{Child, Scratch, linux};
use std::env;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Copy, PartialEq)]
pub struct Component {
    pub name: &'static str,
    /// The Debian package that has it.
    pub package: &'static str,
    pub purpose: &'static str,
    /// An environment variable that names the file. No other place is searched then.
    variable: &'static str,
}

const fn component(
    name: &'static str,
    package: &'static str,
    purpose: &'static str,
    variable: &'static str,
) -> Component {
    Component { name, package, purpose, variable }
}

pub const LINK: Component = component("llvm-link", "llvm-22", "every target", "KERNLENS_LLVM_LINK");
pub const OPT: Component = component("opt", "llvm-22", "every target", "KERNLENS_OPT");
pub const LLC: Component = component("llc", "llvm-22", "every target", "KERNLENS_LLC");
pub const ASSEMBLER: Component = component("llvm-mc", "llvm-22", "AMD and x86", "KERNLENS_LLVM_MC");
pub const OBJCOPY: Component = component("llvm-objcopy", "llvm-22", "several x86 processors", "KERNLENS_LLVM_OBJCOPY");
pub const CLANG: Component = component("clang", "clang-22", "every target", "");
pub const MCA: Component = component("llvm-mca", "llvm-22", "cycles on x86", "KERNLENS_LLVM_MCA");
pub const LLD: Component = component("ld.lld", "lld-22", "AMD, and several x86 processors", "KERNLENS_LLD");
pub const LIBCLC: Component = component("libclc", "libclc-22", "NVIDIA, AMD and x86", "KERNLENS_LIBCLC");
pub const SPIRV_VAL: Component = component("spirv-val", "spirv-tools", "SPIR-V", "KERNLENS_SPIRV_VAL");
pub const SPIRV_DIS: Component = component("spirv-dis", "spirv-tools", "SPIR-V", "KERNLENS_SPIRV_DIS");
pub const PTXAS: Component = component("ptxas", "", "registers and occupancy on NVIDIA", "KERNLENS_PTXAS");
pub const FLANG: Component = component("flang", "flang-22", "Fortran", "KERNLENS_FLANG");
pub const PROFDATA: Component = component("llvm-profdata", "llvm-22", "-Mpfo", "KERNLENS_LLVM_PROFDATA");
const LIBOMP: Component = component("libomp", "libomp-22-dev", "-mp and -Mconcur", "");

/// What `cc` needs beyond those of `compile`.
pub const HOST_COMPONENTS: [Component; 3] = [FLANG, LIBOMP, PROFDATA];
/// What `compile` needs beyond what the checker does.
pub const COMPONENTS: [Component; 11] =
    [LINK, OPT, LLC, ASSEMBLER, OBJCOPY, MCA, LLD, LIBCLC, SPIRV_VAL, SPIRV_DIS, PTXAS];

pub(crate) const LIBCLC_FOR_NVIDIA: &str = "nvptx64--.bc";
/// Debian's back ends also serve a clang that came from elsewhere.
const DEBIAN_FOLDER: &str = "/usr/lib/llvm-22/bin";
/// Where `./x` puts NVIDIA's wheel, below the home folder.
const WHEEL_FOLDER: &str = ".local/share/kernlens/cuda";

impl Component {
    pub fn find(self, toolchain: &Toolchain) -> Option<PathBuf> {
        if self == CLANG {
            return Some(toolchain.clang.clone());
        }
        if let Some(chosen) = env::var_os(self.variable).filter(|path| !path.is_empty()) {
            return std::path::absolute(chosen).ok().filter(|path| path.exists());
        }
        let prefix = toolchain.prefix()?;
        if self == LIBCLC {
            let folders = [prefix.join("share/clc"), prefix.join("lib/clc"), "/usr/lib/clc".into()];
            return folders.into_iter().find(|folder| folder.join(LIBCLC_FOR_NVIDIA).is_file());
        }
        if self == LIBOMP {
            return Some(prefix.join("lib/libomp.so")).filter(|path| path.is_file());
        }
        let mut folders = vec![prefix.join("bin"), DEBIAN_FOLDER.into()];
        // LLVM's own programs on the path may be of any version.
        if !self.package.ends_with("-22") {
            folders.extend(env::var_os("PATH").iter().flat_map(env::split_paths));
            folders.extend(env::home_dir().map(|home| home.join(WHEEL_FOLDER).join("nvidia/cuda_nvcc/bin")));
            folders.push("/usr/local/cuda/bin".into());
        }
        folders.into_iter().map(|folder| folder.join(self.name)).find(|path| path.is_file())
    }

    pub fn advice(self) -> String {
        let command = match self.package {
            "" => format!("python3 -m pip install --target ~/{WHEEL_FOLDER} nvidia-cuda-nvcc-cu12"),
            package => format!("sudo apt-get install {package}"),
        };
        match self.variable {
            "" => format!("run `{command}`"),
            variable => format!("run `{command}`, or set {variable} to its path"),
        }
    }
}

/// The toolchain, and a folder for the files of one build.
pub struct Tools {
    pub toolchain: Toolchain,
    scratch: Scratch,
}

pub struct Printed {
    pub output: Vec<u8>,
    pub log: String,
}

impl Printed {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.output).into_owned()
    }
}

impl Tools {
    pub fn new() -> Result<Self, BuildError> {
        Ok(Self { toolchain: Toolchain::find()?, scratch: Scratch::new().map_err(BuildError::of_scratch)? })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn save(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf, BuildError> {
        std::fs::write(self.path(name), contents).map_err(BuildError::of_scratch).map(|()| self.path(name))
    }

    pub fn need(&self, component: Component) -> Result<PathBuf, BuildError> {
        component.find(&self.toolchain).ok_or_else(|| {
            let Component { name, purpose, .. } = component;
            BuildError::Options(format!("`{name}` is needed for {purpose}, and was not found; {}", component.advice()))
        })
    }

    /// A program that refuses its input gives `Ok(Err(log))`; one that crashes gives an error.
    pub fn attempt(
        &self,
        component: Component,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        input: impl AsRef<[u8]>,
    ) -> Result<Result<Printed, String>, BuildError> {
        let program = self.need(component)?;
        let stdin = linux::memory_file(input.as_ref()).map_err(BuildError::of_scratch)?;
        let mut command = Command::new(&program);
        command.args(arguments).stdin(stdin).current_dir(self.scratch.path()).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let output =
            Child::start_piped(&mut command).and_then(Child::output).map_err(|error| cannot_run(&program, &error))?;
        let log = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
        tool::check_ending(component.name, output.status, &log)?;
        match output.status.code() {
            Some(0) => Ok(Ok(Printed { output: output.stdout, log })),
            Some(_) => Ok(Err(log)),
            None => {
                // The rest asks for a report to LLVM, and is a stack trace.
                let reason = log.split("PLEASE submit").next().unwrap_or_default().trim_end();
                Err(BuildError::Internal(format!("`{}` crashed with {}\n{reason}", component.name, output.status)))
            }
        }
    }

    /// For input that we made, so that a refusal is our fault too.
    pub fn run(
        &self,
        component: Component,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        input: impl AsRef<[u8]>,
    ) -> Result<Printed, BuildError> {
        let failed = |log| BuildError::Internal(format!("`{}` failed\n{log}", component.name));
        self.attempt(component, arguments, input)?.map_err(failed)
    }
}

fn cannot_run(program: &Path, error: &io::Error) -> BuildError {
    BuildError::Internal(format!("cannot run `{}`: {error}", program.display()))
}
