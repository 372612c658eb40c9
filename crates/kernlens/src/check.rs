//! `kernlens check`

use crate::options::CheckOptions;
use crate::session::Session;
use crate::status::{Failure, Status};
use crate::{console, signals};
use clap::{Arg, value_parser};
use kernlens_check::{Example, Pin, Pins, Request, Verdict};
use kernlens_engine::{Error, Launch, Program};
use kernlens_front::{BuildOptions, Compiler, Source};
use kernlens_ir::{Kernel, Module};
use kernlens_report::{Suppression, plural};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const SOURCE_EXTENSIONS: [&str; 3] = ["cl", "clcpp", "ocl"];
/// They are about one launch or a host program.
const IDLE_OPTIONS: [&str; 10] = [
    "quick",
    "interactive",
    "inst_counts",
    "plugins",
    "dump_spir",
    "compute_units",
    "constant_mem_size",
    "check_api",
    "disable_pch",
    "pch_dir",
];

#[derive(clap::Args)]
#[command(mut_args = |arg: Arg| match IDLE_OPTIONS.contains(&arg.get_id().as_str()) {
    true => arg.hide(true).conflicts_with("inputs"),
    false => arg,
})]
pub struct Check {
    /// Kernel files, or folders to search for them
    #[arg(required = true, value_name = "FILE.cl")]
    inputs: Vec<PathBuf>,

    /// The global size, such as 1024 or 640x480
    #[arg(long, value_name = "SIZE", value_parser = sizes)]
    global: Option<Sizes>,

    /// The work-group size
    #[arg(long, value_name = "SIZE", value_parser = sizes)]
    local: Option<Sizes>,

    /// Pin an argument: n=1024, size=640,480, bias=null, or x[1024] for a buffer's length
    #[arg(long = "arg", value_name = "PIN")]
    arguments: Vec<Pin>,

    /// Check only the kernels with these names
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    kernel: Vec<String>,

    /// Write a .sim file for each finding, and a starting one for each clean kernel [default: kernlens-sims]
    #[arg(long, value_name = "DIR", num_args = 0..=1, require_equals = true, default_missing_value = "kernlens-sims")]
    emit_sim: Option<PathBuf>,

    /// Stop a launch after this many steps; a step is one instruction for up to 16 work-items [default: 10000000, and
    /// as many again for each group that ends if the size is pinned]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    steps: Option<u64>,

    /// Define a macro, as --build-options can
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    macros: Vec<String>,

    /// Search this folder for headers, likewise
    #[arg(short = 'I', value_name = "DIR")]
    include_folders: Vec<String>,

    /// Check only the Kth of N even shares of the files; `kernlens merge` joins the shards' reports
    #[arg(long, value_name = "K/N")]
    shard: Option<kernlens_report::Shard>,

    #[command(flatten)]
    options: CheckOptions,
}

#[derive(Clone)]
struct Sizes(Vec<u64>);

fn sizes(text: &str) -> Result<Sizes, &'static str> {
    let size = |word: &str| word.trim().parse().ok().filter(|&size: &u64| size > 0);
    let sizes: Option<Vec<_>> = text.split(['x', 'X', ',']).map(size).collect();
    sizes.filter(|sizes| sizes.len() <= 3).map(Sizes).ok_or("give one to three numbers above zero, such as 640x480")
}

/// In the order of their names. Links to folders are not followed, since they may lead in a circle.
fn find_sources(folder: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    let mut entries = std::fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let path = entry.path();
        let is_source =
            path.extension().is_some_and(|it| SOURCE_EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)));
        if entry.file_type()?.is_dir() {
            find_sources(&path, found)?;
        } else if is_source && path.is_file() {
            found.push(path);
        }
    }
    Ok(())
}

/// Such as `blur.cl:7, 12-14`.
fn list_lines(module: &Module, verdict: &Verdict) -> String {
    let list = |lines: &[(kernlens_ir::FileId, u32)]| {
        let runs = lines.chunk_by(|a, b| a.1 + 1 == b.1).map(|run| match run {
            [first, .., last] => format!("{}-{}", first.1, last.1),
            _ => run[0].1.to_string(),
        });
        format!("{}:{}", module.files[lines[0].0].path, runs.collect::<Vec<_>>().join(", "))
    };
    verdict.unreached.chunk_by(|a, b| a.0 == b.0).map(list).collect::<Vec<_>>().join("; ")
}

struct Checker<'a> {
    command: &'a Check,
    request: Request,
    build_options: String,
    /// Of the kernels that were met, and of their parameters.
    kernels: BTreeSet<String>,
    parameters: BTreeSet<String>,
    /// How often each name has been given to a .sim file.
    examples: BTreeMap<String, usize>,
}

impl Check {
    pub fn run(self) -> Status {
        self.check_all().unwrap_or_else(|failure| failure.tell(false))
    }

    fn with_flags(&self, mut build_options: String) -> Result<String, Failure> {
        for (flag, values) in [("-D", &self.macros), ("-I", &self.include_folders)] {
            for value in values {
                let _ = write!(build_options, " {flag} {}", shlex::try_quote(value).map_err(Failure::bad_input)?);
            }
        }
        Ok(build_options)
    }

    fn check_all(&self) -> Result<Status, Failure> {
        if self.shard.is_some() {
            self.options.remove_reports();
        }
        let (mut session, options) = (Session::new(&self.options, None)?, self.options.run_options());
        let build_options = self.with_flags(options.build_options)?;
        BuildOptions::parse(&build_options)?;
        if options.profile.is_some() || options.has_independent_trips {
            return Err(Failure::bad_input("`-Mpfi` and `-Mnodepchk` need a real launch; use `kernlens sim`"));
        }
        let mut files = Vec::new();
        for input in &self.inputs {
            let before = files.len();
            let problem = match input.is_dir().then(|| find_sources(input, &mut files)) {
                None => {
                    files.push(input.clone());
                    continue;
                }
                Some(Err(error)) => error.to_string(),
                Some(Ok(())) if files.len() == before => "the folder has no .cl file".into(),
                Some(Ok(())) => continue,
            };
            session.take_failure(Failure::bad_input(format_args!("{}: {problem}", input.display())));
        }
        let [global, local] = [&self.global, &self.local].map(|sizes| sizes.clone().map(|it| it.0).unwrap_or_default());
        let request = Request {
            settings: options.settings,
            pins: Pins { global, local, arguments: self.arguments.clone() },
            steps: self.steps,
            timeout: options.timeout,
            interrupt: signals::interrupt(),
            wants_examples: self.emit_sim.is_some(),
        };
        let (kernels, parameters, examples) = Default::default();
        let mut checker = Checker { command: self, request, build_options, kernels, parameters, examples };
        let mut all_built = true;
        session.each_input(&files, self.shard, |session, file| {
            if let Some(failure) = checker.check_file(file, session).err().filter(|_| !checker.is_interrupted()) {
                all_built = false;
                session
                    .take_failure(Failure { message: format!("{}: {}", file.display(), failure.message), ..failure });
            }
            !checker.is_interrupted()
        });
        if checker.is_interrupted() {
            return Ok(session.conclude().max(Status::Interrupted));
        }
        // Another shard, or a file that did not compile, may have what was named.
        if self.shard.is_none() && all_built && !files.is_empty() {
            checker.idle_names().for_each(|message| session.take_failure(Failure::bad_input(message)));
        }
        Ok(session.conclude())
    }
}

impl Checker<'_> {
    fn is_interrupted(&self) -> bool {
        self.request.interrupt.load(Relaxed)
    }

    fn idle_names(&self) -> impl Iterator<Item = String> {
        let kernels = self.command.kernel.iter().filter(|name| !self.kernels.contains(*name));
        let pins = self.command.arguments.iter().filter(|pin| !self.parameters.contains(&pin.name));
        let none =
            (self.kernels.is_empty() && self.command.kernel.is_empty()).then(|| "there is no kernel to check".into());
        let kernels = kernels.map(|name| format!("`--kernel`: there is no kernel `{name}`"));
        kernels.chain(pins.map(|pin| format!("`--arg`: no kernel has a parameter `{}`", pin.name))).chain(none)
    }

    fn check_file(&mut self, file: &Path, session: &mut Session) -> Result<(), Failure> {
        let build =
            Compiler::in_this_executable()?.build(&Source::read(file)?, &BuildOptions::parse(&self.build_options)?)?;
        if !build.log.is_empty() {
            console::say(&build.log);
        }
        let (program, names) = (Program::new(build.module), &self.command.kernel);
        let module = &program.module;
        let kernels: Vec<_> =
            module.public_kernels().filter(|it| names.is_empty() || names.contains(&it.name)).collect();
        let comments = kernlens_runner::comments_of(module);
        for (kernel, verdict) in kernels.iter().zip(self.verdicts(&program, &kernels)) {
            if self.is_interrupted() {
                break;
            }
            self.kernels.insert(kernel.name.clone());
            self.parameters.extend(kernel.parameters.iter().map(|parameter| parameter.variable.name.to_string()));
            let told =
                verdict.map_err(Failure::from).and_then(|it| self.tell(file, (module, kernel), it, &comments, session));
            if let Err(failure) = told {
                let message = format!("{}: kernel `{}`: {}", file.display(), kernel.name, failure.message);
                session.take_failure(Failure { message, ..failure });
            }
        }
        Ok(())
    }

    /// Each launch has one thread, so threads take whole kernels.
    fn verdicts(&self, program: &Program, kernels: &[&Kernel]) -> Vec<Result<Verdict, Error>> {
        let (next, request) = (AtomicUsize::new(0), &self.request);
        let work = || {
            let places =
                std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&place| place < kernels.len());
            places.map(|place| (place, kernlens_check::check(program, kernels[place], request))).collect::<Vec<_>>()
        };
        let verdicts: BTreeMap<_, _> = std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..request.settings.threads.min(kernels.len())).map(|_| scope.spawn(work)).collect();
            let joined =
                helpers.into_iter().flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            work().into_iter().chain(joined).collect()
        });
        verdicts.into_values().collect()
    }

    fn tell(
        &mut self,
        file: &Path,
        (module, kernel): (&Module, &Kernel),
        mut verdict: Verdict,
        comments: &[Suppression],
        session: &mut Session,
    ) -> Result<(), Failure> {
        if verdict.launches.is_empty() {
            session.take_launches(Vec::new(), verdict.findings.into_iter().map(|it| it.0).collect(), comments);
            return Err(Failure::bad_input(format_args!(
                "not checked: no launch ended within {} steps\nThe first had {}. Pin what it waits for with `--arg`, or raise `--steps`.",
                self.request.steps(),
                verdict.assumed
            )));
        }
        let launches = plural(verdict.launches.len() as u64, "launch");
        let mut text = format!("{}: kernel `{}`: {launches}, from {}\n", file.display(), kernel.name, verdict.assumed);
        verdict.needs.iter().for_each(|need| _ = writeln!(text, "  {need}"));
        if !verdict.unreached.is_empty() {
            let _ = writeln!(text, "  not reached: {}", list_lines(module, &verdict));
        }
        if let Some(first) = verdict.stopped.first() {
            let count = plural(verdict.stopped.len() as u64, "launch");
            let _ = writeln!(text, "  not checked: {count} that did not end, as with {first}");
        }
        if let Some(start) = verdict.start.as_ref().filter(|_| verdict.findings.is_empty()) {
            let _ = writeln!(text, "  wrote {}", self.emit(file, kernel, start, "start")?.display());
        }
        console::print_text(text)?;
        let mut findings = Vec::new();
        for (mut finding, example) in std::mem::take(&mut verdict.findings) {
            if let Some(example) = example {
                let sim = self.emit(file, kernel, &example, &finding.kind.to_string())?;
                finding.notes.push(format!("`kernlens sim {}` repeats it", sim.display()));
            }
            findings.push(finding);
        }
        session.take_launches(verdict.launches, findings, comments);
        Ok(())
    }

    /// Each has a folder of its own, for its data.
    fn emit(&mut self, file: &Path, kernel: &Kernel, example: &Example, label: &str) -> Result<PathBuf, Failure> {
        let name: String = kernel.name.chars().filter(|&c| c.is_alphanumeric() || c == '_').take(100).collect();
        let count = self.examples.entry(format!("{name}-{label}")).or_default();
        *count += 1;
        let number = if *count == 1 { String::new() } else { format!("-{count}") };
        let folder = self.command.emit_sim.clone().unwrap_or_default().join(format!("{name}-{label}{number}"));
        let (sim, launch) =
            (folder.join(format!("{name}.sim")), Launch::new(kernel, example.range, &example.arguments));
        std::fs::create_dir_all(&folder)
            .and_then(|()| kernlens_launch::write_sim(&sim, &std::path::absolute(file)?, &self.build_options, &launch))
            .map_err(|error| Failure::bad_input(format_args!("cannot write `{}`: {error}", sim.display())))?;
        Ok(sim)
    }
}
