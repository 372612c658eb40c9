//! Runs kernlens in a scratch folder.

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub const KERNLENS: &str = env!("CARGO_BIN_EXE_kernlens");

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub struct Folder(tempfile::TempDir);

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    /// `Null` if none was written.
    pub report: Value,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("kernlens test ").tempdir().unwrap())
    }

    /// With `k.cl`, and a `k.sim` that launches its kernel `k` with what `launch` says after the kernel's name.
    pub fn with_kernel(source: &str, launch: &str) -> Self {
        let folder = Self::new();
        folder.write("k.cl", source).write("k.sim", format!("k.cl\nk\n{launch}\n"));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).env("KERNLENS_CACHE_DIR", self.path("cache")).env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// One of the names that `kernlens links` makes.
    pub fn link(&self, name: &str) -> Command {
        assert!(self.command(KERNLENS).args(["links", "bin"]).output().unwrap().status.success());
        self.command(self.path("bin").join(name))
    }

    /// The commands are parted by semicolons.
    pub fn pipe(&self, command: &mut Command, commands: &str) -> Run {
        self.write("commands", commands.replace("; ", "\n"));
        self.finish(command.stdin(std::fs::File::open(self.path("commands")).unwrap()).output())
    }

    pub fn sim_command(&self, arguments: &[&str]) -> Command {
        let _ = std::fs::remove_file(self.path("report.json"));
        let mut command = self.command(KERNLENS);
        command.args(["sim", "--report", "report.json"]).args(arguments);
        command
    }

    pub fn finish(&self, output: std::io::Result<Output>) -> Run {
        let (output, text) = (output.unwrap(), |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned());
        Run {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            report: std::fs::read(self.path("report.json"))
                .map_or(Value::Null, |json| serde_json::from_slice(&json).unwrap()),
        }
    }

    pub fn sim(&self, arguments: &[&str]) -> Run {
        self.finish(self.sim_command(arguments).output())
    }
}

pub fn simulate(source: &str, launch: &str) -> Run {
    Folder::with_kernel(source, launch).sim(&["k.sim"])
}

impl Run {
    /// The dumped values, and any other line of output, joined by spaces.
    pub fn values(&self) -> String {
        let lines = self.stdout.lines().filter(|line| !line.is_empty() && !line.starts_with("Argument '"));
        lines.map(|line| line.split_once("] = ").map_or(line, |(_, value)| value)).collect::<Vec<_>>().join(" ")
    }

    pub fn findings(&self) -> &[Value] {
        self.report["findings"].as_array().unwrap_or_else(|| panic!("no report:\n{}", self.stderr))
    }

    /// Each finding's kind, with each line that it names.
    pub fn places(&self) -> Vec<(String, Vec<u64>)> {
        let lines = |finding: &Value| {
            finding["locations"].as_array().unwrap().iter().map(|place| place["line"].as_u64().unwrap()).collect()
        };
        self.findings().iter().map(|finding| (finding["kind"].as_str().unwrap().to_owned(), lines(finding))).collect()
    }

    #[track_caller]
    pub fn expect(&self, status: i32, in_stderr: &str) -> &Self {
        assert!(
            self.status == status && self.stderr.contains(in_stderr),
            "wanted {status} and `{in_stderr}`, got {}:\n{}",
            self.status,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn expect_values(&self, values: &str) {
        assert_eq!(self.expect(0, "").values(), values);
    }
}
