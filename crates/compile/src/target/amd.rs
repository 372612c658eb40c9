//! AMD GPUs: code objects, and the resources that LLVM records for them.

use super::Target;
use crate::resources::{Occupancy, Resources};
use crate::tools::{self, Tools};
use kernlens_front::BuildError;
use yaml_rust2::YamlLoader;

fn is_rdna(name: &str) -> bool {
    name.starts_with("gfx1")
}

pub fn wave_size(name: &str) -> u32 {
    if is_rdna(name) { 32 } else { 64 }
}

/// For one SIMD unit: the most waves, its vector registers, and the unit in which a wave gets them.
fn capacity(name: &str) -> (u64, u64, u64) {
    match name {
        "gfx90a" | "gfx942" | "gfx950" => (8, 512, 8),
        "gfx1100" | "gfx1101" | "gfx1151" | "gfx1200" | "gfx1201" => (16, 1536, 24),
        _ if name.starts_with("gfx101") => (20, 1024, 8),
        _ if is_rdna(name) => (16, 1024, 16),
        _ => (10, 256, 4),
    }
}

/// The waves on each of the four SIMD units that share a local memory.
fn waves_by_memory(name: &str, group_size: u64, local_bytes: u64) -> u64 {
    let kib: u64 = match name {
        "gfx950" => 160,
        _ if is_rdna(name) => 128,
        _ => 64,
    };
    let groups = (kib << 10).checked_div(local_bytes);
    groups.map_or(u64::MAX, |groups| (groups * group_size.div_ceil(wave_size(name).into())).div_ceil(4))
}

/// The first generation cannot follow a generic pointer, and LLVM crashes on one that it has failed to resolve.
pub fn explain_crash(target: &Target, module: &str, crash: BuildError) -> BuildError {
    let first_generation = ["gfx6", "tahiti", "pitcairn", "verde", "oland", "hainan"];
    let is_old = matches!(target, Target::Amd(name) if first_generation.iter().any(|it| name.starts_with(it)));
    if is_old && module.contains("addrspacecast") && crash.to_string().contains("Cannot select") {
        return BuildError::Unsupported(format!(
            "generic pointers on {target}, whose hardware has none; use -cl-std=CL1.2, or gfx700 or later"
        ));
    }
    crash
}

pub fn code_object(tools: &Tools, target: &Target, assembly: &str) -> Result<Vec<u8>, BuildError> {
    tools.save("program.o", target.assemble(tools, assembly)?)?;
    Ok(tools.run(tools::LLD, ["-shared", "--no-undefined", "program.o", "-o", "-"], "")?.output)
}

pub fn measure(name: &str, assembly: &str, kernels: &mut [Resources]) {
    let metadata = assembly.split(".amdgpu_metadata").nth(1).and_then(|rest| rest.split("\n...").next());
    let documents = YamlLoader::load_from_str(metadata.unwrap_or_default()).unwrap_or_default();
    let records = documents.first().and_then(|document| document["amdhsa.kernels"].as_vec());
    for kernel in kernels {
        let is_its = |record: &&yaml_rust2::Yaml| record[".symbol"].as_str() == Some(&format!("{}.kd", kernel.symbol));
        let Some(record) = records.into_iter().flatten().find(is_its) else { continue };
        let count = |key: &str| record[key].as_i64().map(|count| count as u64);
        (kernel.registers, kernel.scalar_registers) = (count(".vgpr_count"), count(".sgpr_count"));
        kernel.spill_bytes = count(".vgpr_spill_count").zip(count(".sgpr_spill_count")).map(|(a, b)| 4 * (a + b));
        kernel.private_bytes = count(".private_segment_fixed_size");
        kernel.local_bytes = count(".group_segment_fixed_size").unwrap_or(0);

        let after = assembly.split(&format!(".amdhsa_kernel {}\n", kernel.symbol)).nth(1).unwrap_or_default();
        let waves = after.lines().find_map(|line| line.strip_prefix("; Occupancy: ")).and_then(|it| it.parse().ok());
        let (most, registers, unit) = capacity(name);
        let by_registers = (registers / kernel.registers.unwrap_or(0).max(1).next_multiple_of(unit)).min(most);
        let by_memory = |group_size| waves_by_memory(name, group_size, kernel.local_bytes);
        // With calls, LLVM leaves a formula for the assembler. Its limit by memory is for the largest group only.
        let largest = count(".max_flat_workgroup_size").unwrap_or(kernel.group_size);
        let by_scalars = waves.filter(|&waves| waves < by_memory(largest)).unwrap_or(most);
        let limits = [
            ("registers", by_registers),
            ("local memory", by_memory(kernel.group_size)),
            ("scalar registers", by_scalars),
        ];
        let (limit, waves) = limits.into_iter().min_by_key(|&(_, waves)| waves).unwrap_or_default();
        kernel.occupancy = Some(Occupancy::new(waves, most, limit));
    }
}
