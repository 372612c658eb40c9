//! Which devices a program is built for.

use crate::{Result, refusal};
use kernlens_compile::flags::Flags;
use serde::{Deserialize, Serialize};

/// PTX for it runs on every GPU since 2016, and has atomic sums of `double`.
const USUAL_CAPABILITY: u32 = 60;
/// Today's drivers take no older PTX.
const OLDEST_CAPABILITY: u32 = 50;
/// The flags that act on kernels too.
const KERNEL_FLAGS: [&str; 4] = ["-ta=fastmath", "-ta=maxregcount", "-Mfprelaxed", "-Mfpapprox"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Offload {
    /// Of `tesla`, `radeon`, `multicore` and `host`, in the order that the program tries them.
    pub targets: Vec<String>,
    /// For `kernlens_compile`.
    pub kernel_flags: String,
    pub is_managed: bool,
    pub pins: bool,
    pub has_fast_maths: bool,
}

impl Offload {
    /// `None` if directives are to be ignored.
    pub fn of(flags: &Flags, note: &dyn Fn(&str)) -> Result<Option<Self>> {
        let is_switch = |key: &str| key == "-acc" || key == "-ta";
        if !flags.settings().iter().rfind(|it| is_switch(&it.key)).is_some_and(|it| it.on) {
            return Ok(None);
        }
        let mut targets = Vec::<String>::new();
        let has_choice = ["-acc=gpu", "-acc=host", "-acc=multicore"].iter().any(|key| flags.is_on(key));
        for setting in
            flags.settings().iter().filter(|it| it.written.is_some() && it.key.starts_with("-acc") == has_choice)
        {
            let target = match setting.key.split_once('=').map_or("", |(_, option)| option) {
                "gpu" if flags.is_on("-ta=radeon") => "radeon",
                "gpu" | "tesla" | "nvidia" | "cc" => "tesla",
                "radeon" | "gfx" => "radeon",
                target @ ("host" | "multicore") => target,
                other @ ("spirv" | "klp") => return Err(refusal(format!("`-ta={other}` is for `kernlens compile`"))),
                _ => continue,
            };
            targets.extend((!targets.iter().any(|known| known == target)).then(|| target.to_owned()));
        }
        if targets.is_empty() {
            targets = vec!["tesla".into(), "host".into()];
        }
        let mut kernel_flags = String::from("-O3");
        for written in flags.values("-ta=cc").into_iter().rev() {
            let is_old = written.parse().is_ok_and(|capability: u32| capability < OLDEST_CAPABILITY);
            if is_old {
                note(&format!(
                    "today's drivers take no PTX for `cc{written}`, so it is made for cc{OLDEST_CAPABILITY} and later"
                ));
            }
            kernel_flags += &if is_old { format!(" -ta=cc{OLDEST_CAPABILITY}") } else { format!(" -ta=cc{written}") };
        }
        if !kernel_flags.contains("-ta=cc") {
            kernel_flags += &format!(" -ta=cc{USUAL_CAPABILITY}");
        }
        if let Some(toolkit) = flags.value("-ta=cuda") {
            note(&format!("`cuda{toolkit}` has no effect: the driver compiles the PTX, and no toolkit is used"));
        }
        let acting = flags.settings().iter().filter(|it| KERNEL_FLAGS.iter().any(|key| it.key.starts_with(key)));
        kernel_flags.extend(acting.filter_map(|it| Some(format!(" {}", it.written.as_ref()?))));
        let is_managed = match flags.value("-ta=mem") {
            None | Some("separate") => flags.is_on("-ta=managed"),
            Some("managed") => true,
            Some(other) => return Err(refusal(format!("`mem:{other}` is neither `mem:separate` nor `mem:managed`"))),
        };
        Ok(Some(Self {
            targets,
            kernel_flags,
            is_managed,
            pins: flags.is_on("-ta=pin"),
            has_fast_maths: flags.is_on("-ta=fastmath"),
        }))
    }

    pub fn has(&self, target: &str) -> bool {
        self.targets.iter().any(|known| known == target)
    }

    pub fn is_host_only(&self) -> bool {
        self.targets == ["host"]
    }
}
