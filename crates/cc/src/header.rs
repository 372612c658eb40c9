//! Gives `openacc.h` a place on disk. It must stay there, since dependency files name it.

use crate::{Result, refusal};
use kernlens_acc_runtime::OPENACC_HEADER;
use kernlens_system::{linux, write_whole};
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// Below the prefix of an installation.
pub const INSTALLED_HEADER: &str = "include/kernlens/openacc.h";
const NAME: &str = "openacc.h";

fn is_current(path: &Path) -> bool {
    fs::read(path).is_ok_and(|known| known == OPENACC_HEADER.as_bytes())
}

/// Others must not be able to put headers into it.
fn own_temporary_folder() -> Option<PathBuf> {
    let folder = std::env::temp_dir().join(format!("kernlens-headers-{}", linux::user()));
    let _ = DirBuilder::new().mode(0o700).create(&folder);
    folder.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == linux::user()).then_some(folder)
}

pub fn include_folder() -> Result<PathBuf> {
    let installed = || {
        let header = std::env::current_exe().ok()?.parent()?.parent()?.join(INSTALLED_HEADER);
        header.parent().filter(|_| is_current(&header)).map(Path::to_owned)
    };
    let write_below = |place: PathBuf| {
        let folder = place.join(format!("include-{}", &blake3::hash(OPENACC_HEADER.as_bytes()).to_hex()[..12]));
        let write = || fs::create_dir_all(&folder).and_then(|()| write_whole(&folder.join(NAME), OPENACC_HEADER));
        (is_current(&folder.join(NAME)) || write().is_ok()).then_some(folder)
    };
    installed()
        .or_else(|| write_below(std::env::home_dir().filter(|home| home.is_dir())?.join(".local/share/kernlens")))
        .or_else(|| write_below(own_temporary_folder()?))
        .ok_or_else(|| refusal("`openacc.h` cannot be written to the home folder or the temporary one"))
}
