//! The sound files that damaged ones are used with. `seeds.py` makes them.

use kernlens_engine::Program;
use kernlens_front::precompiled;
use kernlens_ir::Module;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub fn path(name: &str) -> PathBuf {
    Path::new("fixtures").join(name)
}

pub fn text(name: &str) -> String {
    std::fs::read_to_string(path(name)).unwrap()
}

/// Each with the name of its file.
pub fn modules() -> impl Iterator<Item = (PathBuf, Module)> {
    let files = path("programs").read_dir().unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name().into(), precompiled::read(&std::fs::read(file.path()).unwrap()).unwrap()))
}

pub fn program(name: &Path) -> Option<&'static Program> {
    static PROGRAMS: LazyLock<HashMap<PathBuf, Program>> =
        LazyLock::new(|| modules().map(|(name, module)| (name, Program::new(module))).collect());
    PROGRAMS.get(name)
}

/// That of `fixture.cl`.
pub fn own_program() -> &'static Program {
    program("fixture.klp".as_ref()).unwrap()
}
