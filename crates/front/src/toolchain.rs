//! Finds clang and libLLVM 22.

use std::env;
use std::path::{Path, PathBuf};

/// Names the folder that holds `bin/clang-22` (or `bin/clang`) and `lib/libLLVM.so.22.1`. No other place is searched then.
pub const LLVM_VARIABLE: &str = "KERNLENS_LLVM";

const LIBRARY_NAMES: [&str; 2] = ["libLLVM.so.22.1", "libLLVM-22.so"];

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub clang: PathBuf,
    pub library: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("{problem}\n{}", Self::ADVICE)]
pub struct MissingToolchain {
    pub problem: String,
}

impl MissingToolchain {
    pub const ADVICE: &str = "\
Install LLVM 22 in one of these ways:
  sudo apt-get install clang-22 libllvm22
  micromamba create -p ~/.local/share/kernlens/llvm -c conda-forge clang=22 libllvm22
or set KERNLENS_LLVM to the folder that holds its `bin` and `lib`.";
}

impl Toolchain {
    pub fn find() -> Result<Self, MissingToolchain> {
        let chosen = env::var_os(LLVM_VARIABLE).filter(|prefix| !prefix.is_empty()).map(PathBuf::from);
        let (clang, place) = match &chosen {
            Some(prefix) => {
                let clang =
                    ["bin/clang-22", "bin/clang"].map(|name| prefix.join(name)).into_iter().find(|path| path.is_file());
                (clang, format!(" in `{}`, which {LLVM_VARIABLE} names", prefix.display()))
            }
            None => (search_folders().map(|folder| folder.join("clang-22")).find(|path| path.is_file()), String::new()),
        };
        let clang = clang.ok_or_else(|| MissingToolchain { problem: format!("clang 22 was not found{place}") })?;
        let library = find_library(&clang).ok_or_else(|| MissingToolchain {
            problem: format!("libLLVM 22 was not found beside `{}`", clang.display()),
        })?;
        Ok(Self { clang, library })
    }

    /// The folder that holds this LLVM's `bin`.
    pub fn prefix(&self) -> Option<PathBuf> {
        prefix_of(&self.clang)
    }
}

fn search_folders() -> impl Iterator<Item = PathBuf> {
    let path: Vec<_> = env::var_os("PATH").iter().flat_map(env::split_paths).collect();
    let own = env::home_dir().map(|home| home.join(".local/share/kernlens/llvm"));
    let prefixes = [Some("/usr/lib/llvm-22".into()), env::var_os("CONDA_PREFIX").map(PathBuf::from), own];
    path.into_iter().chain(prefixes.into_iter().flatten().map(|prefix| prefix.join("bin")))
}

fn prefix_of(clang: &Path) -> Option<PathBuf> {
    Some(clang.canonicalize().ok()?.parent()?.parent()?.to_owned())
}

fn find_library(clang: &Path) -> Option<PathBuf> {
    let prefix = prefix_of(clang)?;
    // Debian keeps the library outside the prefix.
    let multiarch = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
    let folders = [prefix.join("lib"), prefix.join("lib64"), multiarch.into()];
    folders.iter().flat_map(|folder| LIBRARY_NAMES.map(|name| folder.join(name))).find(|path| path.is_file())
}
