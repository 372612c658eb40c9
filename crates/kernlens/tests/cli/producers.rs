//! The tools that make binaries for the tests.

use crate::harness::Folder;
use kernlens_front::Toolchain;
use std::process::Command;

#[derive(Clone, Copy, Debug)]
pub enum Producer {
    /// clang 22 with LLVM's own back end.
    BackEnd,
    /// clang 15 with the Khronos translator.
    Translator,
    Bitcode,
    /// Of clang 15, with typed pointers.
    OldBitcode,
}

const TRANSLATOR_EXTENSIONS: &str = "--spirv-ext=+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,\
+SPV_KHR_subgroup_rotate,+SPV_KHR_no_integer_wrap_decoration";

#[track_caller]
fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; `./x test` installs it"));
    assert!(output.status.success(), "{command:?}:\n{}", String::from_utf8_lossy(&output.stderr));
}

impl Producer {
    /// Compiles the folder's `k.cl` to `k.bin`, and returns its bytes.
    #[track_caller]
    pub fn compile(self, folder: &Folder, options: &str) -> Vec<u8> {
        let (clang, target) = match self {
            Self::BackEnd => (Toolchain::find().unwrap().clang, &["--target=spirv64"][..]),
            Self::Bitcode => (Toolchain::find().unwrap().clang, &["--target=spir64", "-emit-llvm"][..]),
            Self::Translator | Self::OldBitcode => ("clang-15".into(), &["--target=spir64", "-emit-llvm"][..]),
        };
        let mut command = folder.command(clang);
        command.args(target).args([
            "-w",
            "-cl-std=CL1.2",
            "-fgnu89-inline",
            "-fno-discard-value-names",
            "-c",
            "k.cl",
            "-o",
            "k.bin",
        ]);
        succeed(command.args(options.split_whitespace()));
        if let Self::Translator = self {
            std::fs::rename(folder.path("k.bin"), folder.path("k.bc")).unwrap();
            succeed(folder.command("llvm-spirv-15").args([TRANSLATOR_EXTENSIONS, "k.bc", "-o", "k.bin"]));
        }
        std::fs::read(folder.path("k.bin")).unwrap()
    }
}

/// Assembles SPIR-V to the folder's `k.bin`, and returns its bytes.
#[track_caller]
pub fn assemble(folder: &Folder, text: &str) -> Vec<u8> {
    succeed(folder.write("k.spvasm", text).command("spirv-as").args(["k.spvasm", "-o", "k.bin"]));
    std::fs::read(folder.path("k.bin")).unwrap()
}
