//! Says which of the flags that were given do nothing.

use crate::flags::{Flags, Machines, Reach, Setting};
use crate::target::Target;

/// The flags that act without the optimiser.
const AT_ANY_LEVEL: [&str; 17] = [
    "-O",
    "-fast",
    "-g",
    "-m",
    "-t",
    "-Mflushz",
    "-Mdaz",
    "-Ktrap",
    "-Mframe",
    "-Mcache_align",
    "-Minline",
    "-Mautoinline",
    "-Mfprelaxed",
    "-Mfpapprox",
    "-Mloop32",
    "-Mipa=vestigial",
    "-Mipa=inline",
];

/// For a build of kernels.
pub fn notes(flags: &Flags, targets: &[Target]) -> Vec<String> {
    let mut notes = Vec::<String>::new();
    // A flag that does nothing as a whole gets one note, and its sub-options none.
    let mut idle_flag = None;
    for setting in flags.settings() {
        let Some(written) = &setting.written else { continue };
        if setting.row.is_option() && idle_flag == Some(setting.row.reach) {
            continue;
        }
        let reason = why_idle(setting, flags, targets);
        if !setting.row.is_option() {
            idle_flag = reason.as_ref().map(|_| setting.row.reach);
        }
        notes
            .extend(reason.map(|reason| format!("`{written}` has no effect{reason}")).filter(|it| !notes.contains(it)));
    }
    notes
}

fn why_idle(setting: &Setting, flags: &Flags, targets: &[Target]) -> Option<String> {
    match setting.row.reach {
        Reach::Nothing => Some(format!(". {}", setting.row.help)),
        Reach::Host => Some(" on kernels. It is for host programs".into()),
        Reach::Simulator => Some(" here. Give it to `kernlens sim` or `kernlens run`".into()),
        Reach::Feedback => None,
        // These choose the targets.
        Reach::Code(Machines::ALL) if ["-t", "-gpu", "-m"].iter().any(|start| setting.key.starts_with(start)) => None,
        Reach::Code(machines) => {
            let missed: Vec<_> =
                targets.iter().filter(|it| !machines.meets(it.machines())).map(Target::to_string).collect();
            if !missed.is_empty() {
                return Some(format!(
                    " on {}. It acts on {}",
                    missed.join(", "),
                    match missed[..] {
                        [ref only] if only == "klp" => "code for hardware",
                        _ => setting.row.reach.describe(),
                    }
                ));
            }
            (flags.level() == 0 && !AT_ANY_LEVEL.iter().any(|start| setting.key.starts_with(start)))
                .then(|| " at -O0".into())
        }
    }
}
