//! NVIDIA GPUs: PTX versions, `ptxas` and occupancy.

use crate::flags::suggestion;
use crate::resources::{Occupancy, Resources};
use crate::tools::{self, Tools};
use kernlens_front::BuildError;

pub const TRIPLE: &str = "nvptx64-unknown-nvidiacl";

/// What one multiprocessor holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Model {
    pub capability: u32,
    /// The first PTX version that has it, times ten.
    ptx: u32,
    warps: u64,
    groups: u64,
    local_kib: u64,
}

const fn model(capability: u32, ptx: u32, warps: u64, groups: u64, local_kib: u64) -> Model {
    Model { capability, ptx, warps, groups, local_kib }
}

const MODELS: [Model; 25] = [
    model(20, 32, 48, 8, 48),
    model(21, 32, 48, 8, 48),
    model(30, 32, 64, 16, 48),
    model(32, 40, 64, 16, 48),
    model(35, 32, 64, 16, 48),
    model(37, 41, 64, 16, 112),
    model(50, 40, 64, 32, 64),
    model(52, 41, 64, 32, 96),
    model(53, 42, 64, 32, 64),
    model(60, 50, 64, 32, 64),
    model(61, 50, 64, 32, 96),
    model(62, 50, 64, 32, 64),
    model(70, 60, 64, 32, 96),
    model(72, 61, 64, 32, 96),
    model(75, 63, 32, 16, 64),
    model(80, 70, 64, 32, 164),
    model(86, 71, 48, 16, 100),
    model(87, 74, 48, 16, 164),
    model(89, 78, 48, 24, 100),
    model(90, 78, 64, 32, 228),
    model(100, 86, 64, 32, 228),
    model(101, 86, 48, 24, 228),
    model(103, 88, 64, 32, 228),
    model(120, 87, 48, 24, 100),
    model(121, 88, 48, 24, 100),
];

/// Each toolkit's PTX version. LLVM writes none below 3.2.
const TOOLKITS: &str = "4.2=32 5.0=32 5.5=32 6.0=40 6.5=41 7.0=42 7.5=43 8.0=50 9.0=60 9.1=61 9.2=62 10.0=63 10.1=64 \
    10.2=65 11.0=70 11.1=71 11.2=72 11.3=73 11.4=74 11.5=75 11.6=76 11.7=77 11.8=78 12.0=80 12.1=81 12.2=82 12.3=83 \
    12.4=84 12.5=85 12.6=85 12.8=87 12.9=88 13.0=90";

/// The first version with `activemask` and scoped atomics.
const USUAL_PTX: u32 = 63;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gpu {
    pub model: Model,
    pub ptx: u32,
}

impl Gpu {
    pub fn new(capability: &str, toolkit: Option<&str>) -> Result<Self, BuildError> {
        let refuse = |message| Err(BuildError::Options(message));
        let Some(model) = MODELS.into_iter().find(|model| model.capability.to_string() == capability) else {
            let number = capability.trim_end_matches(char::is_alphabetic).parse().unwrap_or(0);
            let nearest = MODELS.iter().map(|model| model.capability).min_by_key(|known| known.abs_diff(number));
            return refuse(format!(
                "`cc{capability}` is no compute capability; did you mean `cc{}`?",
                nearest.unwrap_or(0)
            ));
        };
        let Some(toolkit) = toolkit else { return Ok(Self { model, ptx: model.ptx.max(USUAL_PTX) }) };
        let toolkits = || TOOLKITS.split(' ').filter_map(|pair| pair.split_once('='));
        match toolkits().find(|(known, _)| *known == toolkit).and_then(|(_, ptx)| ptx.parse().ok()) {
            Some(ptx) if ptx >= model.ptx => Ok(Self { model, ptx }),
            Some(_) => {
                refuse(format!("`cuda{toolkit}` is older than `cc{capability}`; name an older GPU or a newer toolkit"))
            }
            None => {
                let word = format!("cuda{toolkit}");
                let advice = suggestion(&word, toolkits().map(|(known, _)| format!("cuda{known}")));
                refuse(format!("`{word}` is no toolkit{advice}"))
            }
        }
    }

    pub fn has_warp_functions(self) -> bool {
        self.model.capability >= 30 && self.ptx >= USUAL_PTX
    }
}

impl Model {
    /// As NVIDIA's calculator has it: registers come in units of 256 for a warp, from four separate files.
    fn occupancy(self, group_size: u64, registers: u64, local_bytes: u64) -> Occupancy {
        let warps = group_size.div_ceil(32);
        let by_registers = 65536 / 4 / (registers.max(1) * 32).next_multiple_of(256) * 4 / warps;
        let (reserved, unit) = if self.capability >= 80 { (1024, 128) } else { (0, 256) };
        let by_memory = self.local_kib * 1024 / (local_bytes + reserved).next_multiple_of(unit).max(1);
        let limits = [
            ("group size", (self.warps / warps).min(self.groups)),
            ("registers", by_registers),
            ("local memory", by_memory),
        ];
        let (limit, groups) = limits.into_iter().min_by_key(|&(_, groups)| groups).unwrap_or_default();
        Occupancy::new(groups * warps, self.warps, limit)
    }
}

/// Whether `ptxas` should see the kernel even if no report is wanted: it refuses more than 48 KiB of local variables.
pub fn may_not_fit(kernel: &Resources) -> bool {
    kernel.local_bytes > 48 << 10
}

/// Fills in what only NVIDIA's assembler knows. Returns a note if it could not be asked.
pub fn measure(tools: &Tools, gpu: Gpu, ptx: &str, kernels: &mut [Resources]) -> Result<Option<String>, BuildError> {
    if tools::PTXAS.find(&tools.toolchain).is_none() {
        return Ok(Some(format!("registers, spills and occupancy need NVIDIA's ptxas: {}", tools::PTXAS.advice())));
    }
    let (architecture, _) = (format!("-arch=sm_{}", gpu.model.capability), tools.save("program.ptx", ptx)?);
    let log = match tools.attempt(tools::PTXAS, ["-v", &architecture, "program.ptx", "-o", "program.cubin"], "")? {
        Ok(printed) => printed.log,
        Err(log) if log.contains("is not defined for option") || log.contains("Unsupported .version") => {
            return Ok(Some(format!("this ptxas does not know sm_{}, so registers are unknown", gpu.model.capability)));
        }
        Err(log) if log.contains("uses too much") => return Err(BuildError::Invalid(log)),
        Err(log) => return Err(BuildError::Internal(format!("ptxas refused the PTX\n{log}"))),
    };
    for kernel in kernels {
        let start = format!("Compiling entry function '{}'", kernel.symbol);
        let Some(part) = log.split(&start).nth(1).and_then(|rest| rest.split("Compiling entry").next()) else {
            continue;
        };
        let count =
            |unit: &str| part.split_once(unit).and_then(|(before, _)| before.split(' ').next_back()?.parse().ok());
        (kernel.registers, kernel.spill_bytes) = (count(" registers"), count(" bytes spill stores"));
        kernel.private_bytes = count(" bytes cumulative stack size").or(count(" bytes stack frame"));
        kernel.local_bytes = count(" bytes smem").unwrap_or(0);
        kernel.occupancy = kernel.registers.map(|it| gpu.model.occupancy(kernel.group_size, it, kernel.local_bytes));
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn occupancy_names_the_scarcest_resource() {
        let hopper = Gpu::new("90", None).unwrap().model;
        for (group, registers, local, percent, limit) in [
            (256, 32, 0, 100, "none"),
            (256, 33, 0, 75, "registers"),
            (256, 32, 48 << 10, 50, "local memory"),
            (32, 16, 0, 50, "group size"),
            (1024, 128, 0, 0, "registers"),
        ] {
            let found = hopper.occupancy(group, registers, local);
            assert_eq!((found.percent, found.limit.as_str()), (percent, limit));
        }
    }
}
