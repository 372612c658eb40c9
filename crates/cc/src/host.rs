//! What PGI's flags mean for host code.

use crate::{Driver, Result, finish, refusal};
use kernlens_compile::flags::Flags;
use kernlens_compile::select_targets;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Where a program that was built with `-Mpfi` leaves its counts.
const PROFILE_FOLDER: &str = "pgfi.d";

/// A flag, and clang's words for it and for its `no` form.
const SWITCHES: [(&str, &str, &str); 20] = [
    ("-Munroll", "-funroll-loops", "-fno-unroll-loops"),
    ("-Mvect", "", "-fno-vectorize -fno-slp-vectorize"),
    ("-Mvect=sse", "", "-fno-vectorize"),
    ("-Mvect=simd", "", "-fno-vectorize"),
    ("-Mvect=short", "", "-fno-slp-vectorize"),
    ("-Mvect=assoc", "-fassociative-math -fno-signed-zeros -fno-trapping-math", ""),
    ("-Mvect=idiom", "", "-mllvm -disable-loop-idiom-all"),
    ("-Midiom", "", "-mllvm -disable-loop-idiom-all"),
    ("-Mpre", "", "-mllvm -enable-pre=false"),
    ("-Mfprelaxed=order", "-fassociative-math -fno-signed-zeros -fno-trapping-math", ""),
    ("-Mfprelaxed=div", "-freciprocal-math", ""),
    ("-Mfpapprox", "-freciprocal-math -fapprox-func", ""),
    ("-Mframe", "-fno-omit-frame-pointer", "-fomit-frame-pointer"),
    ("-Minline", "-mllvm -inline-threshold=2000", "-fno-inline"),
    ("-Mloop32", "-falign-loops=32", ""),
    ("-alias=traditional", "-fno-strict-aliasing", ""),
    ("-Kieee", "-ffp-contract=off", ""),
    ("-gopt", "-g", ""),
    ("--exceptions", "", "-fno-exceptions"),
    ("--rtti", "", "-fno-rtti"),
];

/// As `<fenv.h>` names them.
const TRAPS: [(&str, &str); 5] = [
    ("inv", "FE_INVALID"),
    ("divz", "FE_DIVBYZERO"),
    ("ovf", "FE_OVERFLOW"),
    ("unf", "FE_UNDERFLOW"),
    ("inexact", "FE_INEXACT"),
];

pub fn traps(flags: &Flags) -> Vec<String> {
    TRAPS.iter().filter(|(name, _)| flags.is_on(&format!("-Ktrap={name}"))).map(|(_, bit)| (*bit).to_owned()).collect()
}

pub fn profile_folder(flags: &Flags, key: &str) -> PathBuf {
    flags.value(key).unwrap_or(PROFILE_FOLDER).into()
}

/// For `-cudalib`.
pub fn cuda_home() -> Result<PathBuf> {
    let home = std::env::var_os("CUDA_HOME").map_or("/usr/local/cuda".into(), PathBuf::from);
    let missing = format!("`-cudalib` needs CUDA's libraries in `{}`; set CUDA_HOME", home.display());
    Some(home).filter(|home| home.is_dir()).ok_or_else(|| refusal(missing))
}

impl Driver<'_> {
    /// Those that flang takes too.
    pub fn common_options(&self) -> Result<Vec<String>> {
        let flags = &self.arguments.flags;
        let has_level = flags.settings().iter().any(|setting| setting.key.starts_with("-O"));
        let mut options = vec![format!("-O{}", if flags.is_on("-g") && !has_level { 0 } else { flags.level() })];
        let switches = [(flags.is_on("-g"), "-g"), (flags.is_on("-mp") || flags.is_on("-Mconcur"), "-fopenmp")];
        options.extend(switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, option)| option.to_owned()));
        if let Some(names) = flags.value("-tp") {
            // One binary for several processors needs the oldest, which is named first.
            let first = names.split(',').next().unwrap_or(names);
            let only = Flags::parse(&format!("-tp={first}")).map_err(|error| refusal(error.0))?;
            options.extend(
                select_targets(&only, "host")?.iter().map(|it| format!("-march={it}").replace("=host", "=native")),
            );
        }
        Ok(options)
    }

    /// For every run of clang on C or C++.
    pub fn host_options(&self, is_cpp: bool) -> Result<Vec<String>> {
        let (flags, mut options) = (&self.arguments.flags, self.common_options()?);
        let mut add = |is_wanted: bool, words: &str| {
            options.extend(words.split_whitespace().filter(|_| is_wanted).map(str::to_owned))
        };
        for (key, on, off) in SWITCHES {
            add(flags.is_on(key), on);
            add(flags.is_off(key), off);
        }
        // PGI's compilers take C as it used to be written.
        let lenient = "-fcommon -Wno-error=implicit-function-declaration -Wno-error=implicit-int -Wno-error=int-conversion \
                       -Wno-error=incompatible-pointer-types -Wno-error=incompatible-function-pointer-types";
        add(!is_cpp, lenient);
        add(true, "-fno-math-errno");
        add(!traps(flags).is_empty(), "-ffp-exception-behavior=maytrap");
        add(flags.is_on("-Mipa"), "-flto -ffat-lto-objects");
        add(self.arguments.is_narrow(), "-m32");
        add(self.offload.is_some(), "-D_OPENACC=201811");
        let standard = if is_cpp {
            flags.value("--c++").map(|it| format!("++{it}"))
        } else {
            flags.last(&["-c89", "-c99", "-c11", "-c17"]).map(|it| it.key[2..].to_owned())
        };
        options.extend(standard.map(|standard| format!("-std=gnu{standard}")));
        options.extend(
            flags.number("-Mvect=simd").filter(|&bits| bits > 0).map(|bits| format!("-mprefer-vector-width={bits}")),
        );
        options.extend(flags.value("-mcmodel").map(|model| format!("-mcmodel={model}")));
        options.extend(
            flags
                .is_on("-Mpfi")
                .then(|| format!("-fprofile-generate={}", profile_folder(flags, "-Mpfi=file").display())),
        );
        if flags.is_on("-cudalib") {
            options.push(format!("-isystem{}", cuda_home()?.join("include").display()));
        }
        if flags.is_on("-Mpfo") {
            options.push(format!(
                "-fprofile-use={}",
                self.merged_profile(&profile_folder(flags, "-Mpfo=file"))?.display()
            ));
        }
        Ok(options)
    }

    fn merged_profile(&self, folder: &Path) -> Result<PathBuf> {
        let merged = self.tools.path("merged.profdata");
        if !folder.is_dir() {
            return Err(refusal(format!(
                "`-Mpfo` needs the folder `{}`; build with `-Mpfi`, and run the program",
                folder.display()
            )));
        } else if !merged.exists() {
            finish(
                Command::new(self.tools.need(kernlens_compile::tools::PROFDATA)?)
                    .args(["merge", "-o"])
                    .args([&merged, folder]),
            )?;
        }
        Ok(merged)
    }
}
