//! What a device says of itself, and holds programs to.

use kernlens_engine::Limits;
use kernlens_front::extensions;
use kernlens_runner::{OCLGRIND_VERSION, RunOptions};
use opencl_sys::{CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_DEFAULT, CL_DEVICE_TYPE_GPU};
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

/// Those that the driver adds to the language's.
const DRIVER_EXTENSIONS: [&str; 6] = [
    "cl_khr_icd",
    "cl_khr_il_program",
    "cl_khr_image2d_from_buffer",
    "cl_khr_create_command_queue",
    "cl_khr_extended_versioning",
    "cl_khr_spirv_no_integer_wrap_decoration",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceProfile {
    pub name: String,
    pub platform: String,
    pub vendor: String,
    pub vendor_id: u32,
    pub icd_suffix: String,
    /// What follows the OpenCL version in version strings.
    pub release: String,
    pub driver: String,
    /// The `CL_DEVICE_TYPE_` bits that find it.
    pub types: u64,
    pub compute_units: u32,
    pub limits: Limits,
    pub constant_memory: u64,
    pub largest_allocation: u64,
    /// The most texels along a side of a 2-D image.
    pub image_side: u64,
    /// The global memory and largest allocation that it claims, if it does not hold programs to them.
    pub claimed_memory: Option<u64>,
    /// Whether it names OpenCL C 1.2 as its language, whatever it compiles.
    pub claims_language_1: bool,
    /// Patterns for the extensions and OpenCL C features that it does not have.
    lacks: Vec<String>,
}

impl DeviceProfile {
    pub const NAMES: [&str; 5] = ["default", "minimal", "nvidia", "amd", "mali"];
    /// In bytes, of buffers and of the origins of sub-buffers.
    pub const ALIGNMENT: u64 = 128;
    pub const VOLUME_SIDE: u64 = 2048;
    pub const IMAGE_LAYERS: u64 = 2048;
    pub const IMAGE_BUFFER_TEXELS: u64 = 1 << 27;
    pub const PIPE_PACKET: u32 = 1024;
    pub const DEVICE_QUEUE_SIZE: u32 = 256 << 10;

    pub fn named(name: &str) -> Option<Self> {
        let roomy = Limits::default();
        let no_enqueue = "*_pipes *_device_enqueue";
        let no_arm = "cl_arm_*";
        let no_new_atomics = "cl_ext_float_atomics *_ext_fp*";
        let (group_size, local_kib, sub_group_size, global_gib, constant_kib, image_side, lacks) = match name {
            "default" => {
                (roomy.group_size, roomy.local_memory >> 10, 32, roomy.global_memory >> 30, 16 << 10, 16384, vec![])
            }
            "nvidia" => (1024, 48, 32, 8, 64, 32768, vec![no_enqueue, no_arm, no_new_atomics, "*_fp16 *_subgroup*"]),
            "amd" => (256, 64, 64, 8, 16 << 10, 16384, vec![no_arm, no_new_atomics, "*dot_product*"]),
            "mali" => (512, 32, 16, 4, 16 << 10, 65536, vec![no_new_atomics, "*_fp64"]),
            "minimal" => {
                let numbers = "*_fp16 *_fp64 cl_khr_int64_* *dot_product* *_extended_bit_ops";
                let images = "*_3d_image_writes *_read_write_images *_depth_images *_srgb_* *_image2d_from_buffer";
                let language =
                    "*_subgroup* *_atomic_* *_generic_* *_program_scope_* *_work_group_* *_il_* *_spirv_* svm";
                (64, 32, 8, 1, 64, 8192, vec![no_enqueue, no_arm, no_new_atomics, numbers, images, language])
            }
            _ => return None,
        };
        Some(Self {
            name: format!("kernlens {name} GPU").replace(" default", ""),
            platform: "kernlens".into(),
            vendor: "kernlens".into(),
            vendor_id: 0x4b4c,
            icd_suffix: "KL".into(),
            release: format!("kernlens {}", env!("CARGO_PKG_VERSION")),
            driver: env!("CARGO_PKG_VERSION").into(),
            types: CL_DEVICE_TYPE_GPU,
            compute_units: 8,
            limits: Limits {
                group_size,
                local_memory: local_kib << 10,
                global_memory: global_gib << 30,
                sub_group_size,
            },
            constant_memory: constant_kib << 10,
            largest_allocation: global_gib << 28,
            image_side,
            claimed_memory: None,
            claims_language_1: false,
            lacks: lacks.iter().flat_map(|patterns| patterns.split(' ')).map(str::to_owned).collect(),
        })
    }

    /// Oclgrind's names, and the sizes that its options give, with all that kernlens can run.
    pub(crate) fn of_oclgrind(options: &RunOptions) -> Self {
        let (own, limits) = (Self::named("default").expect("it is one of the names"), options.settings.limits);
        Self {
            name: "Oclgrind Simulator".into(),
            platform: "Oclgrind".into(),
            vendor: "Oclgrind".into(),
            vendor_id: 0x42,
            icd_suffix: "oclg".into(),
            release: format!("(Oclgrind {OCLGRIND_VERSION})"),
            driver: format!("Oclgrind {OCLGRIND_VERSION}"),
            types: CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR,
            compute_units: options.compute_units.unwrap_or(own.compute_units),
            limits: Limits { global_memory: limits.global_memory.max(own.limits.global_memory), ..limits },
            constant_memory: options.constant_memory.unwrap_or(own.constant_memory),
            largest_allocation: limits.global_memory.max(own.largest_allocation),
            image_side: 8192,
            claimed_memory: Some(limits.global_memory),
            claims_language_1: true,
            ..own
        }
    }

    /// Takes an extension, a feature's macro, or `svm`.
    pub fn has(&self, name: &str) -> bool {
        !self.lacks.iter().any(|pattern| WildMatch::new(pattern).matches(name))
    }

    /// Takes a feature of OpenCL C 3.0 without its `__opencl_c_`.
    pub fn has_feature(&self, name: &str) -> bool {
        self.has(&format!("__opencl_c_{name}"))
    }

    pub fn extensions(&self) -> impl Iterator<Item = &'static str> {
        DRIVER_EXTENSIONS.into_iter().chain(extensions::EXTENSIONS).filter(|name| self.has(name))
    }

    pub fn features(&self) -> impl Iterator<Item = String> {
        extensions::features().filter(|name| self.has(name))
    }

    /// Whether it has all of OpenCL C 2.0, and so may say that it has that version.
    pub fn has_all_of_2(&self) -> bool {
        self.has_feature("pipes") && self.has_feature("device_enqueue")
    }

    /// Whether it compiles OpenCL C 2.0, as NVIDIA's driver does although it lacks parts of it.
    pub(crate) fn has_language_2(&self) -> bool {
        self.has_feature("generic_address_space")
    }

    /// The build options that make the compiler agree with the device.
    pub(crate) fn build_options(&self) -> String {
        let names = extensions::EXTENSIONS.into_iter().map(str::to_owned).chain(extensions::features());
        let removed = names.filter(|name| !self.has(name)).map(|name| match name.starts_with("cl_arm_") {
            true => format!("-U{name}"),
            false => format!("-cl-ext=-{name}"),
        });
        let added = DRIVER_EXTENSIONS.into_iter().filter(|name| self.has(name)).map(|name| format!("-D{name}=1"));
        removed.chain(added).chain(["-D__IMAGE_SUPPORT__=1".into()]).collect::<Vec<_>>().join(" ")
    }
}
