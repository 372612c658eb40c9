//! `kernlens doctor`.

use crate::console;
use crate::status::Status;
use kernlens_compile::tools::{COMPONENTS, HOST_COMPONENTS};
use kernlens_engine::Isa;
use kernlens_front::{BuildOptions, Cache, Compiler, LLVM_VARIABLE, Source, Toolchain, glsl};

pub fn run() -> Status {
    let mut lines = vec![format!("kernlens {}", env!("CARGO_PKG_VERSION"))];
    let mut row =
        |name: &str, value: String| lines.push(format!("{name:<14}{}", value.replace('\n', "\n              ")));
    let works = match Toolchain::find() {
        Ok(toolchain) => {
            row("clang", toolchain.clang.display().to_string());
            row("libLLVM", toolchain.library.display().to_string());
            let source =
                Source::from_text("doctor.cl", b"kernel void k(global int *a) { a[get_global_id(0)] = 1; }".to_vec());
            let build = Compiler::in_this_executable()
                .and_then(|compiler| Compiler { cache: None, ..compiler }.build(&source, &BuildOptions::default()));
            row(
                "test build",
                build.as_ref().map_or_else(
                    |error| format!("FAILED: {error}\n{LLVM_VARIABLE} picks another LLVM."),
                    |_| "ok".into(),
                ),
            );
            for (command, components) in [("compile", &COMPONENTS[..]), ("cc", &HOST_COMPONENTS)] {
                for it in components {
                    let missing = || format!("missing; `{command}` needs it for {}\n{}", it.purpose, it.advice());
                    row(it.name, it.find(&toolchain).map_or_else(missing, |path| path.display().to_string()));
                }
            }
            build.is_ok()
        }
        Err(missing) => {
            row("LLVM 22", format!("MISSING: {missing}"));
            false
        }
    };
    row("glslang", glsl::version().unwrap_or_else(|error| format!("missing, which matters only for GLSL: {error}")));
    row(
        "cache",
        Cache::from_environment()
            .map_or("none; set KERNLENS_CACHE_DIR".into(), |cache| cache.folder.display().to_string()),
    );
    row(
        "processor",
        format!(
            "{} threads, {:?} vectors",
            std::thread::available_parallelism().map_or(1, usize::from),
            Isa::current()
        ),
    );
    console::answer(lines.join("\n") + "\n").max(if works { Status::Clean } else { Status::BadInput })
}
