//! The names of the tools that kernlens stands in for, and `kernlens links`, which makes them.

use crate::console;
use crate::status::Status;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// It is given the whole command line, with the name first.
type Main = fn(Vec<OsString>) -> ExitCode;

const NAMES: &[(&str, Main)] = &[
    ("oclgrind", crate::oclgrind::program_main),
    ("oclgrind-kernel", crate::oclgrind::kernel_main),
    ("malioc", crate::malioc::main),
    ("pgcc", crate::cc::c_main),
    ("nvc", crate::cc::c_main),
    ("pgCC", crate::cc::cpp_main),
    ("pgc++", crate::cc::cpp_main),
    ("nvc++", crate::cc::cpp_main),
    ("pgf95", crate::cc::fortran_main),
    ("pgfortran", crate::cc::fortran_main),
    ("nvfortran", crate::cc::fortran_main),
];

/// The tool that this executable was called as.
pub fn find(called_as: &Path) -> Option<Main> {
    NAMES.iter().find(|(name, _)| called_as.file_name().is_some_and(|file| file == *name)).map(|&(_, main)| main)
}

#[derive(clap::Args)]
pub struct Links {
    /// Where to make them; put it at the front of PATH
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Links {
    pub fn run(self) -> Status {
        let make = |&(name, _): &(&str, Main)| {
            let link = self.folder.join(name);
            match self.make(&link) {
                Ok(()) => console::answer(format!("{}\n", link.display())),
                Err(error) => {
                    console::fail(Status::BadInput, format_args!("cannot make `{}`: {error}", link.display()))
                }
            }
        };
        NAMES.iter().map(make).fold(Status::Clean, Status::max)
    }

    /// Replaces a link to a kernlens, but never the real tool.
    fn make(&self, link: &Path) -> io::Result<()> {
        let executable = std::env::current_exe()?;
        std::fs::create_dir_all(&self.folder)?;
        if link.read_link().is_ok_and(|target| target.file_name() == executable.file_name()) {
            std::fs::remove_file(link)?;
        }
        std::os::unix::fs::symlink(executable, link)
    }
}
