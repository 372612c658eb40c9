//! `kernlens sim`.

use crate::options::CheckOptions;
use crate::session::Session;
use crate::status::{Failure, Status};
use crate::{console, progress};
use kernlens_engine::{Launch, Program};
use kernlens_front::{BuildOptions, Compiler, Source};
use kernlens_ir::{Kernel, Module};
use kernlens_launch::{Output, SimError, SimFile};
use kernlens_runner::{Launched, Runner};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(clap::Args)]
pub struct Sim {
    /// Files that each describe one launch; see docs/sim-format.md
    #[arg(required = true, value_name = "FILE.sim")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: CheckOptions,
}

struct Simulator<'a> {
    runner: Runner,
    interrupt: Arc<AtomicBool>,
    session: Session<'a>,
}

impl Sim {
    pub fn run(self) -> Status {
        let interrupt = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // The first stops the launch and keeps its findings. A second ends the process.
            let _ = signal_hook::flag::register_conditional_default(signal, interrupt.clone());
            let _ = signal_hook::flag::register(signal, interrupt.clone());
        }
        let runner = Runner::new(self.options.run_options());
        let mut simulator = Simulator { runner, interrupt, session: Session::new(&self.options) };
        for file in &self.files {
            let result = simulator.simulate(file);
            if simulator.interrupt.load(Relaxed) {
                return simulator.session.conclude().max(Status::Interrupted);
            }
            if let Err(failure) = result {
                let message = format!("{}: {}", file.display(), failure.message);
                simulator.session.take_failure(Failure { message, ..failure });
            }
        }
        simulator.session.conclude()
    }
}

fn find_kernel<'a>(module: &'a Module, file: &SimFile) -> Result<&'a Kernel, SimError> {
    module.kernel(&file.kernel).ok_or_else(|| {
        let names: Vec<_> = module.public_kernels().map(|kernel| format!("`{}`", kernel.name)).collect();
        let known = if names.is_empty() { "no kernels".into() } else { names.join(", ") };
        SimError {
            line: Some(file.kernel_line),
            message: format!("Failed to create kernel {}: `{}` has {known}", file.kernel, file.program.display()),
        }
    })
}

impl Simulator<'_> {
    fn simulate(&mut self, path: &Path) -> Result<(), Failure> {
        let file = SimFile::read(path)?;
        let options = BuildOptions::parse(&format!("{} {}", file.build_options, self.runner.options.build_options))?;
        let build = Compiler::in_this_executable()?.build(&Source::read(&file.program)?, &options)?;
        if !build.log.is_empty() {
            console::say(&build.log);
        }
        let program = Program::new(build.module);
        let (kernel, range) = (find_kernel(&program.module, &file)?, file.range);
        program.prepare(kernel)?;
        let limits = &self.runner.options.settings.limits;
        range
            .check(kernel, limits)
            .map_err(|error| SimError { line: Some(file.range_line), message: error.to_string() })?;
        let arguments = file.arguments(&program.module, kernel, limits)?;
        arguments.warnings.iter().for_each(|warning| console::warn(format_args!("{}: {warning}", path.display())));

        let (launch, control) =
            (Launch::new(kernel, range, &arguments.values), self.runner.control(self.interrupt.clone()));
        let Launched { report, printed, .. } =
            progress::show_while(&kernel.name, &control, || self.runner.run(&program, &launch, &control))?;
        let outputs = if report.record.finished { &arguments.outputs[..] } else { &[] };
        let printed = console::print(|out| {
            out.write_all(&printed)?;
            outputs.iter().try_for_each(|output| output.dump(out))
        });
        self.session.take_launch(report);
        outputs.iter().try_for_each(Output::save).map_err(Failure::bad_input)?;
        printed.map_err(|error| Failure::bad_input(format_args!("cannot write the results: {error}")))
    }
}
