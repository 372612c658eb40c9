//! Headers that a program hands over as text, rather than as files.

use crate::{Build, BuildError, BuildOptions, Compiler, Source};
use std::path::{Component, Path};

impl Compiler {
    /// `headers` are names and texts. They come before the folders of `-I`, and the first of a name counts.
    pub fn build_with_headers(
        &self,
        source: &Source,
        options: &BuildOptions,
        headers: &[(String, Vec<u8>)],
    ) -> Result<Build, BuildError> {
        if headers.is_empty() {
            return self.build(source, options);
        }
        let folder = kernlens_system::Scratch::new().map_err(BuildError::of_scratch)?;
        for (name, text) in headers.iter().rev() {
            let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            if Path::new(name).file_name().is_none() || !Path::new(name).components().all(is_plain) {
                return Err(BuildError::Invalid(format!(
                    "error: the header name `{name}` is no relative path, or has `..`"
                )));
            }
            let path = folder.path().join(name);
            path.parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .and_then(|()| std::fs::write(&path, text))
                .map_err(BuildError::of_scratch)?;
        }
        let (prefix, mut options) = (format!("{}/", folder.path().display()), options.clone());
        options.arguments.insert(0, format!("-I{prefix}"));
        // The folder's name is new each time, so a cache entry would never be found again.
        match (Self { worker: self.worker.clone(), cache: None }).build(source, &options) {
            Ok(mut build) => {
                build.module.files.values_mut().for_each(|file| file.path = file.path.replace(&prefix, ""));
                Ok(Build { log: build.log.replace(&prefix, ""), ..build })
            }
            Err(BuildError::Invalid(log)) => Err(BuildError::Invalid(log.replace(&prefix, ""))),
            Err(error) => Err(error),
        }
    }
}
