//! PGI's flags on the commands that run kernels. To clap, they are the options `-M` and `-K` with a joined value.

use crate::options::CHECKS;
use kernlens_compile::flags::{self, Flags};
use kernlens_engine::Assumptions;
use kernlens_evidence::Kind;
use kernlens_runner::RunOptions;

/// In the order of `Flags::traps`.
const TRAPS: [&str; 6] = ["invalid", "denormal", "divide-by-zero", "overflow", "underflow", "inexact"];

const EFFECTIVE: [&str; 6] = ["-Mpfi", "-Mflushz", "-Mdaz", "-Msafeptr", "-Mdepchk", "-Ktrap"];

#[derive(clap::Args)]
pub struct PgiFlags {
    /// PGI's flags: -Mpfi records a profile, -Mflushz and -Mdaz flush subnormal numbers, and -Msafeptr and -Mnodepchk are checked as promises
    #[arg(short = 'M', value_name = "FLAG", value_parser = |rest: &str| valid("-M", rest), help_heading = CHECKS)]
    m_flags: Vec<String>,

    /// -Ktrap=fp reports floating-point exceptions; so do inv, denorm, divz, ovf, unf and inexact
    #[arg(short = 'K', value_name = "FLAG", value_parser = |rest: &str| valid("-K", rest), help_heading = CHECKS)]
    k_flags: Vec<String>,
}

fn take(flags: &mut Flags, word: &str) -> Result<(), flags::FlagError> {
    if flags.take(word, &mut std::iter::empty())? { Ok(()) } else { Err(flags::unknown(word, [])) }
}

fn valid(letter: &str, rest: &str) -> Result<String, flags::FlagError> {
    let word = [letter, rest].concat();
    take(&mut Flags::default(), &word).map(|()| word)
}

impl PgiFlags {
    fn flags(&self) -> Flags {
        let mut flags = Flags::default();
        self.m_flags.iter().chain(&self.k_flags).for_each(|word| take(&mut flags, word).expect("clap has checked it"));
        flags
    }

    /// For those that were given and do nothing here.
    pub fn notes(&self) -> Vec<String> {
        let flags = self.flags();
        let idle = flags.settings().iter().filter(|setting| match setting.key.split_once('=') {
            Some(("-Msafeptr", class)) => !matches!(class, "arg" | "dummy" | "all"),
            Some((flag, _)) => {
                EFFECTIVE.contains(&flag) && matches!(setting.row.reach, flags::Reach::Nothing | flags::Reach::Host)
            }
            None => !EFFECTIVE.contains(&setting.key.as_str()),
        });
        idle.filter_map(|it| Some(format!("`{}` has no effect on a simulated run", it.written.as_ref()?))).collect()
    }

    pub fn apply(&self, options: &mut RunOptions) {
        let (flags, settings) = (self.flags(), &mut options.settings);
        settings.assumptions = Assumptions {
            flushes_results: flags.is_on("-Mflushz"),
            flushes_operands: flags.is_on("-Mdaz"),
            has_safe_pointers: flags.is_on("-Msafeptr=arg"),
        };
        options.has_independent_trips = flags.is_off("-Mdepchk");
        // They are off under Oclgrind's names, until a flag makes the promise.
        for (kind, is_promised) in
            [(Kind::RestrictAlias, flags.is_on("-Msafeptr=arg")), (Kind::LoopDependence, flags.is_off("-Mdepchk"))]
        {
            settings.checks = settings.checks.with(kind, settings.checks.has(kind) || is_promised);
        }
        let traps: Vec<_> = flags.traps().map(|index| TRAPS[index]).collect();
        if !traps.is_empty() {
            settings.checks = settings.checks.trapping(&traps.join(",")).expect("these are exceptions");
        }
        // The program under `run` may change its folder.
        let file = flags.value("-Mpfi=file").unwrap_or(kernlens_pgo::DEFAULT_FILE);
        options.profile = flags.is_on("-Mpfi").then(|| std::path::absolute(file).unwrap_or(file.into()));
    }
}
