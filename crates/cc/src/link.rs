//! Links a program. It gets the run-time library inside itself, so that it can be copied to any machine.

use crate::arguments::{Input, Language};
use crate::needs::{self, Linkable, Needs, Start};
use crate::unit::{self, Unit};
use crate::{Dialect, Driver, Result, finish, refusal};
use kernlens_acc::quote;
use kernlens_acc_runtime::{CALLS_HEADER, OPENACC_HEADER};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub static RUNTIME_LIBRARY: &[u8] = kernlens_macros::shared_library!("kernlens_acc_runtime");

const MANAGED: [&str; 8] = ["malloc", "calloc", "realloc", "free", "aligned_alloc", "posix_memalign", "_Znwm", "_Znam"];

/// The functions that the headers declare.
fn entries() -> impl Iterator<Item = &'static str> {
    let declarations = OPENACC_HEADER.lines().chain(CALLS_HEADER.lines()).filter(|line| line.ends_with(");"));
    declarations.filter_map(|line| line.split('(').next()?.rsplit([' ', '*']).next())
}

impl Driver<'_> {
    /// `objects` are those of the sources, in their order.
    pub fn link(&self, objects: Vec<PathBuf>) -> Result {
        let (arguments, mut objects) = (&self.arguments, objects.into_iter());
        let (mut needs, mut linkable) = (Needs::of(&arguments.flags, self.offload.as_ref()), Vec::<Linkable>::new());
        let mut words = Vec::<OsString>::new();
        for input in &arguments.inputs {
            let (word, file) = match input {
                Input::Source(..) => objects.next().map(|path| (path.clone().into(), Some(path))).unwrap_or_default(),
                Input::File(path) => (path.into(), Some(path.clone())),
                Input::Option(word) => (word.clone(), self.archive(word)),
            };
            let is_shared =
                |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so"));
            if let Some(bytes) = file.filter(|path| !is_shared(path)).and_then(|path| std::fs::read(path).ok()) {
                if needs::is_from_later_release(&bytes) {
                    return Err(refusal(format!("`{}` needs a newer kernlens, or to be rebuilt", word.display())));
                }
                needs.add(&bytes);
                linkable.extend(needs::find(&bytes, needs::DEVICE_CODE));
            }
            words.push(word);
        }
        if arguments.has_option("-shared") {
            needs.start = Start::default();
        }
        let has =
            |language| arguments.inputs.iter().any(|input| matches!(input, Input::Source(_, own) if *own == language));
        let mut command =
            if self.dialect == Dialect::Fortran || has(Language::Fortran) { self.flang()? } else { self.clang() };
        let is_cpp = self.dialect == Dialect::Cpp || has(Language::Cpp);
        let is_static = arguments.has_option("-Wl,-Bstatic") && !arguments.has_option("-Wl,-Bdynamic");
        if arguments.has_option("-static") && needs.offload.is_some() {
            return Err(refusal(
                "an OpenACC program opens its device's driver when it runs, so it cannot be linked with `-static`",
            ));
        }
        command.args(self.common_options()?).args(&arguments.others).args(words);
        match is_static && needs.offload.is_none() {
            true => command.arg("-static"),
            false => command.args(is_static.then_some("-Wl,-Bdynamic")),
        };
        if !arguments.has_option("-r") {
            command
                .args(self.support(&needs, &linkable)?)
                .args(is_cpp.then_some("-lstdc++"))
                .args(self.cuda_libraries()?)
                .arg("-lm");
        }
        let switches = [
            (needs.openmp, &["-fopenmp"][..]),
            (needs.profiles, &["-fprofile-generate"]),
            (needs.whole_program, &["-flto", "-ffat-lto-objects", "-fuse-ld=lld"]),
            (needs.offload.is_some(), &["-ldl"]),
            (arguments.is_narrow(), &["-m32"]),
        ];
        command.args(switches.into_iter().filter(|(is_on, _)| *is_on).flat_map(|(_, words)| words));
        if needs.offload.is_some_and(|offload| offload.is_managed) {
            command.args(MANAGED.map(|name| format!("-Wl,--wrap={name}")));
        }
        finish(command.args(arguments.output.iter().flat_map(|path| [Path::new("-o"), path])))
    }

    /// The static library that `-lNAME` finds in the folders of `-L`.
    fn archive(&self, word: &OsString) -> Option<PathBuf> {
        let name = word.to_str()?.strip_prefix("-l")?;
        let folder = |input: &Input| {
            if let Input::Option(word) = input { Some(PathBuf::from(word.to_str()?.strip_prefix("-L")?)) } else { None }
        };
        self.arguments
            .inputs
            .iter()
            .filter_map(folder)
            .map(|folder| folder.join(format!("lib{name}.a")))
            .find(|path| path.is_file())
    }

    /// For `-cudalib`.
    fn cuda_libraries(&self) -> Result<Vec<String>> {
        let names = self.arguments.flags.values("-cudalib");
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let folder = crate::host::cuda_home()?.join("lib64").display().to_string();
        let libraries =
            names.into_iter().flat_map(|list| list.split(',')).chain(["cudart"]).map(|name| format!("-l{name}"));
        Ok([format!("-L{folder}"), format!("-Wl,-rpath,{folder}")].into_iter().chain(libraries).collect())
    }

    /// An object with what runs before `main`, the run-time library, and the device code that spans files.
    fn support(&self, needs: &Needs, linkable: &[Linkable]) -> Result<Option<PathBuf>> {
        if needs.offload.is_none() && !needs.openmp && needs.start == Start::default() {
            return Ok(None);
        }
        let Start { traps, flushes_results, flushes_operands, binds, huge_pages, keeps_memory } = &needs.start;
        let mut text = String::from("#define _GNU_SOURCE\n");
        let mut define = |name: &str, value: String| text += &format!("#define {name} {value}\n");
        define("TRAPS", format!("({})", traps.iter().map(String::as_str).chain(["0"]).collect::<Vec<_>>().join(" | ")));
        define("HUGE_PAGES", huge_pages.map_or(-1, i64::from).to_string());
        for (name, is_on) in [
            ("FLUSHES_RESULTS", flushes_results),
            ("FLUSHES_OPERANDS", flushes_operands),
            ("BINDS", binds),
            ("KEEPS_MEMORY", keeps_memory),
        ] {
            define(name, u8::from(*is_on).to_string());
        }
        if let Some(offload) = &needs.offload {
            define("LIBRARY", quote(quote(self.tools.save("library.so", RUNTIME_LIBRARY)?.as_os_str().as_bytes())));
            define("TARGETS", quote(offload.targets.join(",") + if offload.pins { ",pin" } else { "" }));
            define("ENTRIES(X)", entries().map(|name| format!("X({name}) ")).collect());
        }
        text += include_str!("start.c");
        text.extend(needs.offload.as_ref().map(|_| include_str!("loader.c")));
        text.extend(needs.offload.as_ref().filter(|offload| offload.is_managed).map(|_| include_str!("managed.c")));
        text.extend(unit::calls().lines().find(|line| line.starts_with("struct __kl_unit ")));

        let (all, mut done): (Vec<_>, _) =
            (linkable.iter().map(|it| it.code.clone()).collect(), std::collections::BTreeSet::new());
        for (code, offload) in linkable
            .iter()
            .filter_map(|it| Some((&it.code, it.pending.as_ref()?)))
            .filter(|(code, _)| done.insert(&code.unit))
        {
            let missing = |name| {
                refusal(format!(
                    "device code calls `{name}`, but no file defines it under `#pragma acc routine` and was compiled with `-acc`"
                ))
            };
            text += &Unit::build(code, &all, offload)?.map_err(missing)?.definition(&code.unit);
        }
        let (source, object) = (self.tools.save("support.c", text)?, self.tools.path("support.o"));
        let is_narrow = self.arguments.is_narrow();
        finish(
            self.clang()
                .args(["-c", "-fPIC", "-w", "-fno-builtin", "-o"])
                .args([&object, &source])
                .args(is_narrow.then_some("-m32")),
        )?;
        Ok(Some(object))
    }
}
