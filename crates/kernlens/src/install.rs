//! `kernlens install`. The executable carries all its other files, because `cargo install` installs nothing else.

use crate::status::Status;
use crate::{console, manual, run};
use clap_complete::Shell;
use kernlens_system::{Staged, write_whole};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

const EXECUTABLE: &str = "bin/kernlens";
/// The driver looks for the executable beside itself.
const LINK: &str = "lib/kernlens/kernlens";

#[derive(clap::Args)]
pub struct Install {
    /// The folder that takes bin, lib, include and share; it can be moved afterwards
    #[arg(value_name = "PREFIX")]
    prefix: PathBuf,
}

/// Their paths are below the prefix.
fn files() -> Vec<(String, Vec<u8>)> {
    let carried = [
        (format!("lib/kernlens/{}", run::DRIVER_NAME), run::DRIVER),
        ("lib/kernlens/libkernlens_acc.so.1".into(), kernlens_cc::RUNTIME_LIBRARY),
        (kernlens_cc::INSTALLED_HEADER.into(), kernlens_cc::OPENACC_HEADER.as_bytes()),
        ("include/kernlens_plugin.h".into(), include_bytes!("../../../include/kernlens_plugin.h")),
    ];
    let completions = [
        ("share/bash-completion/completions/kernlens", Shell::Bash),
        ("share/zsh/site-functions/_kernlens", Shell::Zsh),
        ("share/fish/vendor_completions.d/kernlens.fish", Shell::Fish),
    ];
    let pages = manual::pages().into_iter().map(|(name, page)| (format!("share/man/man1/{name}"), page));
    let completions = completions.map(|(path, shell)| (path.into(), manual::completions(shell)));
    carried.map(|(path, bytes)| (path, bytes.to_vec())).into_iter().chain(completions).chain(pages).collect()
}

fn copy_executable(path: &Path) -> io::Result<()> {
    let own = std::env::current_exe()?;
    if path.canonicalize().is_ok_and(|there| there == own) {
        return Ok(());
    }
    let mut copy = Staged::new(path)?;
    io::copy(&mut File::open(own)?, &mut copy)?;
    copy.finish().and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o755)))
}

fn link_executable(link: &Path) -> io::Result<()> {
    if link.is_symlink() {
        fs::remove_file(link)?;
    }
    symlink(Path::new("../..").join(EXECUTABLE), link)
}

impl Install {
    pub fn run(self) -> Status {
        let written = self
            .make(EXECUTABLE, copy_executable)
            .and_then(|()| self.make(LINK, link_executable))
            .and_then(|()| files().iter().try_for_each(|(name, bytes)| self.make(name, |it| write_whole(it, bytes))));
        written.map_or_else(|message| console::fail(Status::BadInput, message), |()| Status::Clean)
    }

    fn make(&self, name: &str, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), String> {
        let path = self.prefix.join(name);
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| write(&path))
            .map_err(|error| format!("cannot write `{}`: {error}", path.display()))?;
        console::print(|out| writeln!(out, "{}", path.display())).map_err(|error| console::unwritten(error).message)
    }
}
