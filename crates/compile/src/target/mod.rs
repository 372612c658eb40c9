//! The machines that code is made for.

pub mod amd;
pub mod nvidia;
mod select;
pub mod spirv;
pub mod x86;

use crate::flags::Machines;
use crate::tools::{self, Tools};
use kernlens_front::BuildError;
pub use select::select;
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Nvidia(nvidia::Gpu),
    /// By LLVM's name for it.
    Amd(String),
    X86(x86::Processor),
    Spirv {
        bits: u8,
    },
    Precompiled,
}

/// The name that reports and output files carry.
impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Nvidia(gpu) => write!(out, "sm_{}", gpu.model.capability),
            Self::Amd(name) => out.write_str(name),
            Self::X86(x86::Processor { name, is_narrow }) => {
                out.write_str(if name == x86::THIS_PROCESSOR { "host" } else { name })?;
                out.write_str(if *is_narrow { "-32" } else { "" })
            }
            Self::Spirv { bits: 32 } => out.write_str("spirv32"),
            Self::Spirv { .. } => out.write_str("spirv"),
            Self::Precompiled => out.write_str("klp"),
        }
    }
}

impl Target {
    pub fn is_cpu(&self) -> bool {
        matches!(self, Self::X86(_))
    }

    pub(crate) fn is_narrow_cpu(&self) -> bool {
        matches!(self, Self::X86(processor) if processor.is_narrow)
    }

    pub fn machines(&self) -> Machines {
        match self {
            Self::Nvidia(_) => Machines::NVIDIA,
            Self::Amd(_) => Machines::AMD,
            Self::X86(_) => Machines::CPU,
            Self::Spirv { .. } => Machines::PORTABLE,
            // It stays as written, for checking.
            Self::Precompiled => Machines::NONE,
        }
    }

    pub fn extension(&self, is_assembly: bool) -> &'static str {
        match (self, is_assembly) {
            (Self::Nvidia(_), _) => "ptx",
            (Self::Amd(_), false) => "hsaco",
            (Self::X86(_), false) => "o",
            (Self::Amd(_) | Self::X86(_), true) => "s",
            (Self::Spirv { .. }, false) => "spv",
            (Self::Spirv { .. }, true) => "spvasm",
            (Self::Precompiled, false) => "klp",
            (Self::Precompiled, true) => "kir",
        }
    }

    /// The macro that picks its part of our built-in library.
    pub(crate) fn family(&self) -> &'static str {
        match self {
            Self::Nvidia(_) => "NVIDIA",
            Self::Amd(_) => "AMD",
            Self::X86(_) => "X86",
            Self::Spirv { .. } | Self::Precompiled => "PORTABLE",
        }
    }

    /// The size of a sub-group.
    pub(crate) fn lanes(&self) -> u32 {
        match self {
            Self::Nvidia(gpu) if gpu.has_warp_functions() => 32,
            Self::Amd(name) => amd::wave_size(name),
            _ => 1,
        }
    }

    /// What starts a comment in its assembly.
    pub(crate) fn comment(&self) -> &'static str {
        match self {
            Self::Nvidia(_) => "//",
            Self::X86(_) => "#",
            _ => ";",
        }
    }

    pub(crate) fn triple(&self) -> &'static str {
        match self {
            Self::Nvidia(_) => nvidia::TRIPLE,
            Self::Amd(_) => "amdgcn-amd-amdhsa",
            Self::X86(processor) => processor.triple(),
            Self::Spirv { bits: 32 } => "spirv32-unknown-unknown",
            Self::Spirv { .. } | Self::Precompiled => "spirv64-unknown-unknown",
        }
    }

    /// For `opt`, `llc` and `llvm-mc`.
    pub(crate) fn processor_arguments(&self) -> Vec<String> {
        match self {
            Self::Nvidia(gpu) => vec![format!("-mcpu={self}"), format!("-mattr=+ptx{}", gpu.ptx)],
            Self::Amd(name) | Self::X86(x86::Processor { name, .. }) => vec![format!("-mcpu={name}")],
            _ => Vec::new(),
        }
    }

    pub(crate) fn assemble(&self, tools: &Tools, assembly: &str) -> Result<Vec<u8>, BuildError> {
        let mut arguments = vec!["-filetype=obj".to_owned(), format!("-triple={}", self.triple())];
        // The x86 assembler takes every instruction, and does not know `native`.
        arguments.extend(self.processor_arguments().into_iter().filter(|_| !self.is_cpu()));
        Ok(tools.run(tools::ASSEMBLER, arguments, assembly)?.output)
    }

    pub(crate) fn clang_arguments(&self) -> Vec<String> {
        let text = match self {
            Self::Nvidia(gpu) => {
                format!("-target {} -march={self} --cuda-feature=+ptx{} -U__CUDA_ARCH__", self.triple(), gpu.ptx)
            }
            Self::Amd(name) => format!("-target {} -mcpu={name} -nogpulib", self.triple()),
            // libclc has no build for x86. Its portable build for NVIDIA serves, if calls follow the same rules.
            Self::X86(processor) => {
                let (triple, name) =
                    if processor.is_narrow { ("nvptx-unknown-nvidiacl", "i386") } else { (nvidia::TRIPLE, "x86_64") };
                format!("-target {triple} -U__NVPTX__ -U__PTX__ -U__CUDA_ARCH__ -D__{name}__")
            }
            _ => format!("-target {}", self.triple()),
        };
        text.split(' ').map(str::to_owned).chain(kernlens_front::extensions::clang_arguments()).collect()
    }
}
