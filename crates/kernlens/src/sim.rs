//! `kernlens sim`, which is also `oclgrind-kernel`.

use crate::options::CheckOptions;
use crate::profile::Profiling;
use crate::session::Session;
use crate::status::{Failure, Status};
use crate::{console, progress, signals};
use kernlens_engine::{Argument, BufferView, Error, Launch, Program};
use kernlens_front::{BuildError, BuildOptions, Compiler, Source};
use kernlens_ir::{Kernel, Module};
use kernlens_launch::{Output, SimError, SimFile};
use kernlens_report::classic::MAIN_FILE;
use kernlens_runner::{HostEvent, Launched, Runner};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(clap::Args)]
pub struct Sim {
    /// Files that each describe one launch
    #[arg(required = true, value_name = "FILE.sim")]
    pub files: Vec<PathBuf>,

    /// Print all of global memory after each launch
    #[arg(short, long)]
    pub global_mem: bool,

    /// Run only the Kth of N even shares of the files; `kernlens merge` joins the shards' reports
    #[arg(long, value_name = "K/N")]
    pub shard: Option<kernlens_report::Shard>,

    #[command(flatten)]
    pub options: CheckOptions,
}

struct Simulator<'a> {
    sim: &'a Sim,
    runner: Runner,
    interrupt: Arc<AtomicBool>,
}

impl Sim {
    pub fn run(self) -> Status {
        self.run_with(None)
    }

    /// A profile takes the place of the dumps and the kernel's text.
    pub fn run_with(self, profiling: Option<Profiling>) -> Status {
        let is_classic = self.options.is_classic();
        if self.shard.is_some() {
            self.options.remove_reports();
        }
        let (mut session, simulator) =
            match Session::new(&self.options, profiling).and_then(|it| Ok((it, Simulator::new(&self)?))) {
                Ok(started) => started,
                Err(failure) => return failure.tell(is_classic),
            };
        let is_interrupted = || simulator.interrupt.load(Relaxed);
        session.each_input(&self.files, self.shard, |session, file| {
            if let Some(failure) = simulator.simulate(file, session).err().filter(|_| !is_interrupted()) {
                let place = if is_classic { String::new() } else { format!("{}: ", file.display()) };
                session.take_failure(Failure { message: place + &failure.message, ..failure });
            }
            !is_interrupted()
        });
        session.conclude().max(if is_interrupted() { Status::Interrupted } else { Status::Clean })
    }
}

fn find_kernel<'a>(module: &'a Module, file: &SimFile) -> Result<&'a Kernel, SimError> {
    module.kernel(&file.kernel).ok_or_else(|| {
        let names: Vec<_> = module.public_kernels().take(20).map(|kernel| format!("`{}`", kernel.name)).collect();
        let known = if names.is_empty() { "no kernels".into() } else { names.join(", ") };
        SimError {
            line: Some(file.kernel_line),
            message: format!("Failed to create kernel {}: `{}` has {known}", file.kernel, file.program.display()),
        }
    })
}

fn contents(view: &BufferView) -> Vec<u8> {
    let mut bytes = vec![0; view.size as usize];
    view.buffer.read(view.start, &mut bytes);
    bytes
}

impl<'a> Simulator<'a> {
    fn new(sim: &'a Sim) -> Result<Self, Failure> {
        let runner = Runner::new(sim.options.run_options()).map_err(Failure::bad_input)?;
        let interrupt = if runner.options.is_debugged() { Arc::default() } else { signals::interrupt() };
        Ok(Self { sim, runner, interrupt })
    }

    fn build(&self, file: &SimFile) -> Result<Program, Failure> {
        let options = BuildOptions::parse(&format!("{} {}", file.build_options, self.runner.options.build_options))?;
        let (source, path) = (Source::read(&file.program)?, file.program.to_string_lossy());
        let is_classic = self.sim.options.is_classic();
        let main_file = path.trim_start_matches("./").to_owned();
        self.runner.name_main_files(move |path| path == main_file);
        let build = Compiler::in_this_executable()?.build(&source, &options).map_err(|error| match error {
            BuildError::Invalid(log) if is_classic => {
                BuildError::Invalid(log.replace(&format!("{path}:"), &format!("{MAIN_FILE}:")))
            }
            error => error,
        })?;
        // Oclgrind shows only the last line, which counts the warnings.
        let log = if is_classic { build.log.lines().last().unwrap_or_default() } else { &build.log };
        if !log.is_empty() {
            console::say(log);
        }
        if self.runner.options.dumps_spir {
            kernlens_front::dump_spir(&source, &options)?;
        }
        Ok(Program::new(build.module))
    }

    fn simulate(&self, path: &Path, session: &mut Session) -> Result<(), Failure> {
        let is_source = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("cl"));
        let file = SimFile::read(path).map_err(|mut error| {
            if is_source && !self.sim.options.is_classic() {
                error.message += "; for a kernel file with no launch, use `kernlens check`";
            }
            error
        })?;
        let program = self.build(&file)?;
        let (kernel, range) = (find_kernel(&program.module, &file)?, file.range);
        program.prepare(kernel).inspect_err(|error| {
            if let Error::Unsupported(_) = error {
                self.runner.log_fatal(&format!("{error}\nWhen creating kernel '{}'", kernel.name));
            }
        })?;
        let limits = &self.runner.options.settings.limits;
        range
            .check(kernel, limits)
            .map_err(|error| SimError { line: Some(file.range_line), message: error.to_string() })?;
        let arguments = file.arguments(&program.module, kernel, limits)?;
        arguments.warnings.iter().for_each(|warning| console::warn(format_args!("{}: {warning}", path.display())));
        self.launch(&program, &Launch::new(kernel, range, &arguments.values), &arguments.outputs, session)
    }

    fn launch(
        &self,
        program: &Program,
        launch: &Launch,
        outputs: &[Output],
        session: &mut Session,
    ) -> Result<(), Failure> {
        let (runner, shows_memory) = (&self.runner, self.sim.global_mem);
        let needs_memory = shows_memory || runner.has_plugins();
        let memory = needs_memory
            .then(|| program.global_memory(launch, &runner.options.settings))
            .transpose()?
            .unwrap_or_default();
        for (address, view) in memory.iter().filter(|_| runner.has_plugins()) {
            // As `cl_mem_flags` has them.
            let flags = if view.readable && view.writable {
                1
            } else if view.writable {
                2
            } else {
                4
            };
            runner.show_host_event(HostEvent::Allocated { address: *address, size: view.size, flags });
            runner.show_host_event(HostEvent::Store { address: *address, bytes: &contents(view) });
        }
        let control = runner.control(self.interrupt.clone());
        let run = || runner.run(program, &kernlens_runner::comments_of(&program.module), launch, &control);
        let Launched { report, printed, costs, .. } = if runner.options.is_debugged() {
            run()
        } else {
            progress::show_while(&launch.kernel.name, &control, run)
        }?;
        let has_results = report.record.finished || (self.sim.options.is_classic() && !self.interrupt.load(Relaxed));
        let outputs = if has_results { outputs } else { &[] };
        let printed = console::print(|out| {
            if runner.options.costs.is_some() {
                return Ok(());
            }
            out.write_all(&printed)?;
            outputs.iter().try_for_each(|output| output.dump(out))?;
            if has_results && shows_memory {
                out.write_all(b"\nGlobal Memory:\n\n")?;
                memory
                    .iter()
                    .try_for_each(|(address, view)| kernlens_debug::write_rows(out, *address, &contents(view)))?;
            }
            Ok(())
        });
        for &(address, ref view) in &memory {
            let is_read = |output: &Output| matches!(&output.argument, Argument::Buffer(read) if Arc::ptr_eq(&read.buffer, &view.buffer));
            if outputs.iter().any(is_read) {
                runner.show_host_event(HostEvent::Load { address, size: view.size });
            }
            runner.show_host_event(HostEvent::Deallocated { address });
        }
        let lacks_costs = report.record.finished && runner.options.costs.is_some() && costs.is_none();
        session.take_launch(report);
        costs.into_iter().for_each(|costs| session.take_costs(costs));
        if lacks_costs {
            return Err(Failure::bad_input("there is no profile, since the optimised kernel did not finish"));
        }
        outputs.iter().try_for_each(Output::save).map_err(Failure::bad_input)?;
        printed.map_err(console::unwritten)
    }
}
