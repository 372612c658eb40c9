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
        // With calls, LLVM leaves a formula for the assembler.
        let waves = waves.unwrap_or(by_registers);
        let limit = match kernel.local_bytes {
            _ if by_registers <= waves => "registers",
            1.. => "local memory",
            0 => "scalar registers",
        };
        kernel.occupancy = Some(Occupancy::new(waves, most, limit));
    }
}
