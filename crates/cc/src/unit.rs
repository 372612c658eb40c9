//! The device code of one file, as the `struct __kl_unit` that its host code refers to.

use crate::offload::Offload;
use crate::{Result, refusal};
use kernlens_acc::{DeviceCode, Variant, quote};
use kernlens_compile::flags::Flags;
use kernlens_compile::{Product, Request, select_targets};
use kernlens_front::{BuildError, BuildOptions, Source};

pub struct Unit {
    pub opencl: String,
    checked: String,
    pub ptx: Vec<Vec<u8>>,
    options: &'static str,
}

impl Unit {
    /// The inner error is the name of a routine that is missing.
    pub fn build(
        code: &DeviceCode,
        others: &[DeviceCode],
        offload: &Offload,
    ) -> Result<std::result::Result<Self, String>> {
        let (opencl, checked) = match (code.source(Variant::Fast, others), code.source(Variant::Checked, others)) {
            (Ok(opencl), Ok(checked)) => (opencl, checked),
            (Err(missing), _) | (_, Err(missing)) => return Ok(Err(missing)),
        };
        let flags = Flags::parse(&offload.kernel_flags).map_err(|error| refusal(error.0))?;
        let targets = if offload.has("tesla") { select_targets(&flags, "tesla")? } else { Vec::new() };
        let request = Request {
            sources: vec![Source::from_text("regions.cl", opencl.clone().into_bytes())],
            options: BuildOptions::parse("-w -D__kl_device_type=4")?,
            flags,
            product: Product::Binary,
            group_size: 128,
            measures: false,
        };
        let blame = |error| match error {
            BuildError::Invalid(log) => {
                BuildError::Internal(format!("the code made for a region does not compile\n{log}"))
            }
            other => other,
        };
        let ptx =
            targets.iter().map(|target| Ok(request.compile(target).map_err(blame)?.product)).collect::<Result<_>>()?;
        Ok(Ok(Self {
            opencl,
            checked,
            ptx,
            options: if offload.has_fast_maths { "-w -cl-fast-relaxed-math" } else { "-w" },
        }))
    }

    pub fn definition(&self, name: &str) -> String {
        let ptx: String = self.ptx.iter().map(|text| quote(text) + ", ").collect();
        let (version, [opencl, checked, options]) =
            (kernlens_acc_runtime::VERSION, [&*self.opencl, &self.checked, self.options].map(quote));
        format!(
            "static const char *const {name}_ptx[] = {{{ptx}0}};\n{}\nconst struct __kl_unit {name} = {{{version}, {opencl}, {checked}, {options}, {name}_ptx}};\n",
            declaration(name)
        )
    }
}

/// It is weak, since one file may be compiled twice into one program.
pub fn declaration(name: &str) -> String {
    format!("extern const struct __kl_unit {name} __attribute__((weak, visibility(\"hidden\")));")
}

/// `calls.h` without its comment, which preprocessed text may not have in old C.
pub fn calls() -> &'static str {
    kernlens_acc_runtime::CALLS_HEADER.split_once('\n').map_or("", |(_, rest)| rest)
}
