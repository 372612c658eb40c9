//! From flags to a list of targets.

use super::{Target, nvidia, x86};
use crate::flags::{Flags, suggestion};
use crate::tools::{self, Tools};
use kernlens_front::BuildError;

/// The first that the toolkit knows is taken.
const DEFAULT_CAPABILITIES: [&str; 5] = ["80", "70", "60", "50", "30"];
const DEFAULT_RADEON: &str = "gfx1100";

/// In the order given, each once. `otherwise` is a sub-option of `-ta`, for when no flag names a target.
pub fn select(flags: &Flags, otherwise: &str) -> Result<Vec<Target>, BuildError> {
    let is_narrow = flags.last(&["-m32", "-m64"]).is_some_and(|setting| setting.key == "-m32");
    let is_named = |key: &str| !flags.values(key).is_empty();
    let mut targets = Vec::new();
    let mut add = |key: &str, value: Option<&str>| {
        let gpu = |capability| nvidia::Gpu::new(capability, flags.value("-ta=cuda")).map(Target::Nvidia);
        let found = match (key, value) {
            ("-ta=tesla", _) if !is_named("-ta=cc") => {
                let [newest, older @ ..] = DEFAULT_CAPABILITIES;
                vec![older.into_iter().fold(gpu(newest), |found, capability| found.or_else(|_| gpu(capability)))?]
            }
            ("-ta=cc", Some(capability)) => vec![gpu(capability)?],
            ("-ta=radeon", None) if !is_named("-ta=radeon") && !is_named("-ta=gfx") => vec![radeon(DEFAULT_RADEON)?],
            ("-ta=radeon", Some(name)) => vec![radeon(name)?],
            ("-ta=gfx", Some(number)) => vec![radeon(&format!("gfx{number}"))?],
            ("-ta=host", _) if !is_named("-tp") => vec![processor("host", is_narrow)?],
            ("-tp", Some(names)) => {
                names.split(',').map(|name| processor(name, is_narrow)).collect::<Result<_, _>>()?
            }
            ("-ta=spirv", _) => vec![Target::Spirv { bits: if is_narrow { 32 } else { 64 } }],
            ("-ta=klp", _) => vec![Target::Precompiled],
            ("-ta", _) if flags.settings().iter().all(|setting| !setting.key.starts_with("-ta=")) => {
                return Err(BuildError::Options("`-ta` needs a target, as in `-ta=tesla:cc90`".into()));
            }
            _ => Vec::new(),
        };
        for target in found {
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        Ok(targets.len())
    };
    let count = flags.settings().iter().try_fold(0, |_, setting| add(&setting.key, setting.value.as_deref()))?;
    if count == 0 {
        add(&format!("-ta={otherwise}"), None)?;
    }
    Ok(targets)
}

/// The processors of one of LLVM's back ends.
fn known_to_llvm(target: &Target) -> Result<Vec<String>, BuildError> {
    let log = Tools::new()?.run(tools::LLC, ["-mtriple", target.triple(), "-mcpu=help"], "")?.log;
    let listed = log.lines().filter(|line| line.ends_with(" processor."));
    Ok(listed.filter_map(|line| line.split_whitespace().next().map(str::to_owned)).collect())
}

fn radeon(name: &str) -> Result<Target, BuildError> {
    let target = Target::Amd(name.to_lowercase());
    let mut known = known_to_llvm(&target)?;
    known.retain(|name| !name.contains("generic"));
    if known.contains(&name.to_lowercase()) {
        return Ok(target);
    }
    Err(BuildError::Options(format!("`{name}` is no AMD GPU{}", suggestion(name, known))))
}

fn processor(written: &str, is_narrow: bool) -> Result<Target, BuildError> {
    let name = written.to_lowercase();
    let (name, is_narrow) = match name.rsplit_once('-') {
        Some((name, "32")) => (name, true),
        Some((name, "64")) if name != "x86" => (name, false),
        _ => (name.as_str(), is_narrow),
    };
    let called = |name: &str| Target::X86(x86::Processor { name: name.to_owned(), is_narrow });
    if let Some((_, llvm)) = x86::PGI_NAMES.iter().find(|(pgi, _)| *pgi == name) {
        return Ok(called(if is_narrow && name == "p7" { "pentium4" } else { llvm }));
    }
    let known = known_to_llvm(&called(name))?;
    if !known.iter().any(|known| known == name) {
        let all = x86::PGI_NAMES.iter().map(|(pgi, _)| *pgi).chain(known.iter().map(String::as_str));
        return Err(BuildError::Options(format!("`{written}` is no x86 processor{}", suggestion(name, all))));
    }
    // LLVM aborts on a processor that lacks the mode.
    let tools = Tools::new()?;
    match x86::macros(&tools, &x86::Processor { name: name.to_owned(), is_narrow })? {
        Some(macros) if macros.contains(" __SSE2__ ") => Ok(called(name)),
        _ => Err(BuildError::Options(format!(
            "`{written}` is too old: kernels need SSE2, and a 64-bit processor unless -m32 is given"
        ))),
    }
}
