//! Compiles one source file in C or C++.

use crate::arguments::{Language, Stage};
use crate::header::include_folder;
use crate::needs::{self, Linkable, Needs};
use crate::unit::{self, Unit};
use crate::{Driver, Error, Message, Result, cannot_run, check_ending, feedback, finish, refusal};
use kernlens_acc::{Concur, Diagnostic, Dump, Options, Probe, Severity, Translation, quote};
use kernlens_front::BuildError;
use kernlens_system::{Child, write_whole};
use std::ffi::OsString;
use std::io::{BufReader, ErrorKind};
use std::path::Path;
use std::process::{Command, Stdio};

/// Generated code stands in a system header, where clang does not warn.
const GENERATED: &str = "\n# 1 \"<kernlens>\" 3\n";

/// One file on its way through clang.
pub struct Job<'a> {
    pub driver: &'a Driver<'a>,
    options: Vec<OsString>,
    is_cpp: bool,
}

/// clang writes `x.o` as `x-1a2b3c4d.o.tmp`, and leaves that if the disk is full or it is killed.
fn remove_unfinished(product: &Path) -> Option<()> {
    let product = std::path::absolute(product).ok()?;
    let (start, end) =
        (format!("{}-", product.file_stem()?.display()), format!(".{}.tmp", product.extension()?.display()));
    let is_unfinished = |name: &str| {
        let middle = name.strip_prefix(&start).and_then(|rest| rest.strip_suffix(&end));
        middle.is_some_and(|it| it.len() == 8 && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    let mut entries = std::fs::read_dir(product.parent()?).ok()?.flatten();
    std::fs::remove_file(entries.find(|entry| is_unfinished(&entry.file_name().to_string_lossy()))?.path()).ok()
}

impl Driver<'_> {
    pub fn compile(&self, path: &Path, language: &Language, product: Option<&Path>) -> Result {
        let (arguments, is_cpp) = (&self.arguments, *language == Language::Cpp);
        let mut options: Vec<OsString> = self.host_options(is_cpp)?.into_iter().map(Into::into).collect();
        options.extend(arguments.others.iter().cloned().chain(["-isystem".into(), include_folder()?.into()]));
        let job = Job { driver: self, options, is_cpp };
        let name = match language {
            Language::Other(name) => name,
            _ => ["c", "c++"][usize::from(is_cpp)],
        };
        let original = [OsString::from("-x"), name.into(), path.into()];
        let dependencies = self.dependency_options(path, product);
        let is_code = !matches!(language, Language::Other(_)) && arguments.stage != Stage::Preprocess;
        let is_piped = path.as_os_str() == "-";
        if !is_code
            || !(self.offload.is_some()
                || arguments.flags.is_on("-Mconcur")
                || arguments.flags.is_on("-Minfo=mp")
                || is_piped)
        {
            job.emit(&[&original[..], &dependencies].concat(), product)?;
            return if is_code { feedback::tell(&job, &original, None) } else { Ok(()) };
        }

        // Only with Microsoft's extensions does clang expand the macros in directives that it does not know.
        let mut command = job.clang();
        command.args(["-E", "-fms-extensions"]).args(&original).args(&dependencies).stdin(Stdio::inherit());
        let output =
            Child::start_piped(&mut command).and_then(Child::output).map_err(|error| cannot_run(&command, error))?;
        let log = String::from_utf8_lossy(&output.stderr);
        check_ending(&command, output.status, &log)?;
        let has_directives = self.offload.is_some() && Probe::has_directives(&output.stdout);
        let is_translated = has_directives || arguments.flags.is_on("-Mconcur") || is_piped;
        if !log.is_empty() && (is_translated || !output.status.success()) {
            (self.say)(Message::Text(log.trim_end()));
        }
        let options = self.translation_options(is_cpp);
        let probe = Probe::new(&output.stdout, &options, has_directives);
        if !output.status.success() {
            return Err(Error::Told { is_unsupported: false });
        } else if !is_translated {
            job.emit(&original, product)?;
            return feedback::tell(&job, &original, Some((&probe, &Translation::default())));
        }
        self.report(&probe, &probe.diagnostics)?;
        let translation = kernlens_acc::translate(&probe, &job.read_tree(&probe, &output.stdout)?, &options);
        self.report(&probe, &translation.diagnostics)?;
        let translated = job.preprocessed("host", &job.host_text(&translation, path)?)?;
        job.emit(&translated, product)?;
        feedback::tell(&job, &translated, Some((&probe, &translation)))
    }

    /// clang would name the file and the target after a temporary file.
    fn dependency_options(&self, path: &Path, product: Option<&Path>) -> Vec<OsString> {
        let mut options = self.arguments.dependencies.clone();
        let has =
            |words: &[&str]| self.arguments.dependencies.iter().any(|given| words.iter().any(|word| given == word));
        if has(&["-MD", "-MMD"]) && self.arguments.stage != Stage::Preprocess {
            let own = Path::new(path.file_name().unwrap_or_default()).with_extension("o");
            let target = if self.arguments.stage == Stage::Link { self.arguments.output.as_deref() } else { product }
                .unwrap_or(&own);
            options.extend(
                (!has(&["-MF"])).then(|| ["-MF".into(), target.with_extension("d").into()]).into_iter().flatten(),
            );
            options.extend((!has(&["-MT", "-MQ"])).then(|| ["-MQ".into(), target.into()]).into_iter().flatten());
        }
        options
    }

    fn translation_options(&self, is_cpp: bool) -> Options {
        let (flags, offload) = (&self.arguments.flags, self.offload.clone().unwrap_or_default());
        let names =
            [("tesla", "nvidia", "Tesla"), ("radeon", "radeon", "Radeon"), ("multicore", "multicore", "Multicore")];
        let devices: Vec<_> =
            offload.targets.iter().filter_map(|target| names.iter().find(|(name, ..)| name == target)).collect();
        let concur = Concur {
            least_trips: if flags.is_off("-Mconcur=altcode") {
                Some(0)
            } else {
                flags.number("-Mconcur=altcode").filter(|&it| it > 0)
            },
            innermost: flags.is_on("-Mconcur=innermost"),
            levels: flags.number("-Mconcur=levels").unwrap_or(3),
            reductions: !flags.is_off("-Mconcur=assoc"),
            trusts_calls: flags.is_on("-Mconcur=cncall"),
            is_cyclic: flags.value("-Mconcur=dist") == Some("cyclic"),
        };
        Options {
            is_cpp,
            device_type: devices.first().map_or("host", |(_, name, _)| name),
            headlines: devices.iter().map(|(.., headline)| *headline).collect(),
            falls_back: offload.is_host_only() || flags.is_on("-acc=hostfallback"),
            autopar: !flags.is_off("-acc=autopar"),
            has_safe_pointers: flags.is_on("-Msafeptr=arg"),
            trusts_loops: flags.is_off("-Mdepchk"),
            has_safe_last_values: flags.is_on("-Msafe_lastval"),
            has_large_arrays: flags.is_on("-Mlarge_arrays"),
            concur: flags.is_on("-Mconcur").then_some(concur),
        }
    }

    fn report(&self, probe: &Probe, diagnostics: &[Diagnostic]) -> Result {
        let is_quiet = self.arguments.others.iter().any(|word| word == "-w");
        for Diagnostic { at, severity, message } in
            diagnostics.iter().filter(|it| !is_quiet || it.severity != Severity::Warning)
        {
            let (place, kind) = (probe.place(*at), if *severity == Severity::Warning { "warning" } else { "error" });
            (self.say)(Message::Text(&format!("{}:{}: {kind}: {message}", place.file, place.line)));
        }
        let has = |severity| diagnostics.iter().any(|it| it.severity == severity);
        if has(Severity::Unsupported) && probe.diagnostics.is_empty() {
            (self.say)(Message::Note("with `-acc=hostfallback`, a region that cannot be offloaded runs on the host"));
        }
        match has(Severity::Malformed) || has(Severity::Unsupported) {
            true => Err(Error::Told { is_unsupported: !has(Severity::Malformed) }),
            false => Ok(()),
        }
    }
}

impl Job<'_> {
    pub fn clang(&self) -> Command {
        let mut command = self.driver.clang();
        command.args(&self.options);
        command
    }

    fn preprocessed(&self, name: &str, text: &[u8]) -> Result<Vec<OsString>> {
        let language = if self.is_cpp { "c++-cpp-output" } else { "cpp-output" };
        // The warnings that clang holds back within macros would now appear.
        let quiet = [
            "-Wno-gnu-line-marker",
            "-Wno-parentheses-equality",
            "-Wno-unused-value",
            "-Wno-self-assign",
            "-x",
            language,
        ];
        Ok(quiet.into_iter().map(OsString::from).chain([self.driver.tools.save(name, text)?.into()]).collect())
    }

    fn emit(&self, input: &[OsString], product: Option<&Path>) -> Result {
        let (driver, mut command) = (self.driver, self.clang());
        command.args(input).args(product.into_iter().flat_map(|path| [Path::new("-o"), path]));
        command.arg(driver.arguments.stage.option());
        let note = needs::note(needs::NEEDS, &Needs::of(&driver.arguments.flags, driver.offload.as_ref()));
        finish(command.args(["-Xclang", "-record-command-line", "-Xclang", &note]))
            .inspect_err(|_| _ = product.map(remove_unfinished))
    }

    fn read_tree(&self, probe: &Probe, original: &[u8]) -> Result<Dump> {
        let (mut command, log) = (self.clang(), self.driver.tools.path("probe.log"));
        command.args([
            "-w",
            "-fsyntax-only",
            "-fno-caret-diagnostics",
            "-fno-show-column",
            "-Xclang",
            "-ast-dump=json",
        ]);
        command
            .args(self.preprocessed("probe", &probe.text)?)
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(&log).map_err(BuildError::of_scratch)?);
        let mut child = Child::start(&mut command).map_err(|error| cannot_run(&command, error))?;
        let dump = Dump::read(BufReader::with_capacity(1 << 16, child.stdout.take().expect("it is piped")), probe);
        if let Some(error) = dump.as_ref().err().filter(|error| error.kind() == ErrorKind::QuotaExceeded) {
            return Err(refusal(error.to_string()));
        }
        let status = child.wait().map_err(|error| cannot_run(&command, error))?;
        let log = String::from_utf8_lossy(&std::fs::read(log).map_err(BuildError::of_scratch)?).into_owned();
        check_ending(&command, status, &log)?;
        if !status.success() && !log.is_empty() {
            // If the fault is not in a directive, clang can show it in the user's own words.
            finish(self.clang().arg("-fsyntax-only").args(self.preprocessed("original", original)?))?;
            let log = log.replace("while loop outside", "this directive cannot stand outside");
            (self.driver.say)(Message::Text(log.trim_end()));
            return Err(Error::Told { is_unsupported: false });
        }
        Ok(dump.map_err(|error| BuildError::Internal(format!("clang's syntax tree cannot be read: {error}")))?)
    }

    fn host_text(&self, translation: &Translation, path: &Path) -> Result<Vec<u8>> {
        let (code, offload) = (&translation.device, self.driver.offload.clone().unwrap_or_default());
        let (mut end, mut pending) = (String::new(), None);
        match code.has_kernels().then(|| Unit::build(code, &[], &offload)).transpose()? {
            Some(Ok(unit)) => {
                self.keep(&unit, path)?;
                end = unit.definition(&code.unit);
            }
            Some(Err(_)) => pending = Some(offload),
            None => {}
        }
        if pending.is_some() || code.has_exports {
            let note = needs::note(needs::DEVICE_CODE, &Linkable { code: code.clone(), pending });
            end += &format!("__attribute__((used)) static const char __kl_device_code[] = {};\n", quote(note));
        }
        let wrap = |text: &str| {
            if self.is_cpp { format!("{GENERATED}extern \"C\" {{\n{text}}}\n") } else { format!("{GENERATED}{text}\n") }
        };
        // The first line names the main file.
        let (first, rest) =
            translation.host.split_at(translation.host.iter().position(|&byte| byte == b'\n').unwrap_or(0));
        let start = wrap(&format!("{}{}\n", unit::calls(), unit::declaration(&code.unit)));
        Ok([first, start.as_bytes(), first, rest, wrap(&end).as_bytes()].concat())
    }

    /// For `-ta=keep`.
    fn keep(&self, unit: &Unit, path: &Path) -> Result {
        let texts = [("cl", unit.opencl.as_bytes())].into_iter().chain(unit.ptx.last().map(|ptx| ("ptx", &ptx[..])));
        for (extension, text) in texts.filter(|_| self.driver.arguments.flags.is_on("-ta=keep")) {
            let name = Path::new(path.file_name().unwrap_or_default()).with_extension(format!("acc.{extension}"));
            write_whole(&name, text).map_err(|error| refusal(format!("cannot write `{}`: {error}", name.display())))?;
        }
        Ok(())
    }
}
