//! Fortran goes to flang, which cannot offload.

use crate::arguments::Stage;
use crate::{Driver, Error, Message, Result, finish, refusal};
use std::path::Path;
use std::process::Command;

impl Driver<'_> {
    pub fn flang(&self) -> Result<Command> {
        Ok(Command::new(self.tools.need(kernlens_compile::tools::FLANG)?))
    }

    pub fn compile_fortran(&self, path: &Path, product: Option<&Path>) -> Result {
        let text =
            std::fs::read(path).map_err(|error| refusal(format!("cannot read `{}`: {error}", path.display())))?;
        let is_directive = |line: &[u8]| {
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_start().to_ascii_lowercase();
            [b"!$acc", b"c$acc", b"*$acc"].iter().any(|sentinel| line.starts_with(*sentinel))
        };
        let needs_device = self.offload.as_ref().is_some_and(|it| !it.is_host_only())
            && !self.arguments.flags.is_on("-acc=hostfallback");
        if let Some(index) = text
            .split(|&byte| byte == b'\n')
            .position(is_directive)
            .filter(|_| needs_device && self.arguments.stage != Stage::Preprocess)
        {
            (self.say)(Message::Text(&format!(
                "{}:{}: error: kernlens cannot offload Fortran",
                path.display(),
                index + 1
            )));
            (self.say)(Message::Note("with `-acc=host` or `-acc=hostfallback`, its regions run on the host"));
            return Err(Error::Told { is_unsupported: true });
        }
        let mut command = self.flang()?;
        command
            .args(self.common_options()?)
            .args(&self.arguments.others)
            .args(self.arguments.flags.is_on("-Mpreprocess").then_some("-cpp"));
        command
            .arg(self.arguments.stage.option())
            .arg(path)
            .args(product.into_iter().flat_map(|path| [Path::new("-o"), path]));
        finish(&mut command)
    }
}
