//! Runs a launch with all that the user asked for, and words its outcome. `kernlens sim` and the OpenCL driver both
//! launch through here, so that an option means the same to both.

mod stop;

use kernlens_engine::{Control, Error, Launch, Limits, Program, Settings};
use kernlens_evidence::Checks;
use kernlens_report::{Finding, LaunchRecord, LaunchReport};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

/// Everything that the command line says about a launch. It is sent to the driver, but never stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunOptions {
    pub settings: Settings,
    /// They follow the program's own.
    pub build_options: String,
    pub timeout: Option<Duration>,
}

impl Default for RunOptions {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            settings: Settings::new(Checks::default(), Limits::default(), threads),
            build_options: String::new(),
            timeout: None,
        }
    }
}

/// Lives as long as the process, and may be shared by its threads.
pub struct Runner {
    pub options: RunOptions,
}

pub struct Launched {
    pub report: LaunchReport,
    /// For stdout.
    pub printed: Vec<u8>,
    pub touched: Vec<kernlens_engine::Touched>,
}

impl Runner {
    pub fn new(options: RunOptions) -> Self {
        Self { options }
    }

    /// For a launch that starts now.
    pub fn control(&self, interrupt: Arc<AtomicBool>) -> Control {
        Control::new(interrupt, self.options.timeout.and_then(|timeout| Instant::now().checked_add(timeout)))
    }

    pub fn run(&self, program: &Program, launch: &Launch, control: &Control) -> Result<Launched, Error> {
        let (start, kernel) = (Instant::now(), &launch.kernel.name);
        let outcome = program.run(launch, &self.options.settings, control)?;
        let record = LaunchRecord {
            kernel: kernel.clone(),
            global_size: launch.range.global,
            local_size: launch.range.local,
            seconds: start.elapsed().as_secs_f64(),
            finished: outcome.stop.is_none(),
        };
        let findings = outcome.evidence.iter().map(|evidence| Finding::new(evidence, kernel)).collect();
        let stopped = outcome.stop.and_then(|stop| stop::explain(&stop, kernel, &self.options));
        Ok(Launched {
            report: LaunchReport { record, findings, stopped },
            printed: outcome.printed,
            touched: outcome.touched,
        })
    }
}
