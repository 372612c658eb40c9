//! The driver's library, which the executable carries because `cargo install` installs nothing else.

use crate::console;
use crate::status::Status;
use clap::Args;
use kernlens_system::write_whole;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub static DRIVER: &[u8] = kernlens_macros::shared_library!("kernlens_opencl");

pub const DRIVER_NAME: &str = "libkernlens_opencl.so";
/// Of the library, and of the file that makes a loader find it.
pub const OWN_NAMES: [&str; 2] = [DRIVER_NAME, "kernlens.icd"];
/// Under this name the library has Oclgrind's defaults and variables.
pub const OCLGRIND_NAMES: [&str; 2] = ["liboclgrind-rt-icd.so", "oclgrind.icd"];

pub fn write(folder: &Path, [library, icd]: [&str; 2]) -> io::Result<()> {
    let library = folder.join(library);
    // A program may have the old one loaded, so it is replaced rather than overwritten.
    write_whole(&library, DRIVER)?;
    write_whole(&folder.join(icd), [library.as_os_str().as_bytes(), b"\n"].concat())
}

#[derive(Args)]
pub struct WriteDriver {
    /// The folder that takes the library, its .icd file and a link to this executable
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// Stand in for Oclgrind's driver, which the OCLGRIND_ variables set up
    #[arg(long)]
    oclgrind: bool,
}

impl WriteDriver {
    pub fn run(self) -> Status {
        match self.install() {
            Ok(folder) => {
                console::say(format_args!("To use the driver, set OCL_ICD_VENDORS to {}", folder.display()));
                Status::Clean
            }
            Err(error) => {
                console::fail(Status::BadInput, format_args!("cannot write to `{}`: {error}", self.folder.display()))
            }
        }
    }

    fn install(&self) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.folder)?;
        let folder = self.folder.canonicalize()?;
        let link = folder.join("kernlens");
        write(&folder, if self.oclgrind { OCLGRIND_NAMES } else { OWN_NAMES })?;
        if link.is_symlink() {
            fs::remove_file(&link)?;
        }
        if !link.exists() {
            std::os::unix::fs::symlink(std::env::current_exe()?, link)?;
        }
        Ok(folder)
    }
}
