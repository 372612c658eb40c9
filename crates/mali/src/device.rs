//! What each core's driver offers: APIs, language versions and extensions.

use kernlens_mali_model::{Core, Family};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Api {
    #[strum(serialize = "OpenGL ES")]
    OpenGlEs,
    Vulkan,
    #[strum(serialize = "OpenCL")]
    OpenCl,
}

/// The oldest core has no Vulkan, and no stages between vertex and fragment.
fn is_oldest(core: &Core) -> bool {
    core.name == "Mali-T720"
}

pub fn apis(core: &Core) -> &'static [Api] {
    if is_oldest(core) { &[Api::OpenGlEs, Api::OpenCl] } else { &[Api::OpenGlEs, Api::Vulkan, Api::OpenCl] }
}

pub fn driver(core: &Core) -> String {
    format!("r{}p0-00rel0", core.driver)
}

/// Of the API's language, in hundredths. For Vulkan that is SPIR-V.
pub fn newest_version(core: &Core, api: Api) -> Option<u32> {
    apis(core).contains(&api).then_some(match (api, core.family) {
        (Api::OpenGlEs, _) if is_oldest(core) => 310,
        (Api::OpenGlEs, _) => 320,
        (Api::Vulkan, Family::Midgard) => 100,
        (Api::Vulkan, _) => 160,
        (Api::OpenCl, Family::Midgard) => 120,
        (Api::OpenCl, _) => 300,
    })
}

/// `1.2` for 120.
pub fn dotted(version: u32) -> String {
    format!("{}.{}", version / 100, version / 10 % 10)
}

/// Which cores have an extension.
#[derive(Clone, Copy)]
enum Cores {
    All,
    ButTheOldest,
    Only(Family),
    From(Family),
    WithDotProduct,
}

use Cores::*;
use Family::{Bifrost, Midgard, Valhall};

const OPENCL: &[(Cores, &str)] = &[
    (
        All,
        "cl_arm_core_id cl_arm_import_memory cl_arm_non_uniform_work_group_size cl_arm_printf cl_arm_thread_limit_hint \
         cl_khr_3d_image_writes cl_khr_byte_addressable_store cl_khr_fp16 cl_khr_global_int32_base_atomics \
         cl_khr_global_int32_extended_atomics cl_khr_image2d_from_buffer cl_khr_int64_base_atomics \
         cl_khr_int64_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics",
    ),
    (Only(Midgard), "cl_khr_fp64"),
    (
        From(Bifrost),
        "cl_khr_depth_images cl_khr_extended_bit_ops cl_khr_il_program cl_khr_integer_dot_product \
         cl_khr_subgroup_ballot cl_khr_subgroup_clustered_reduce cl_khr_subgroup_extended_types \
         cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_rotate \
         cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative cl_khr_subgroups",
    ),
    (
        WithDotProduct,
        "cl_arm_integer_dot_product_accumulate_int16 cl_arm_integer_dot_product_accumulate_int8 \
         cl_arm_integer_dot_product_int8",
    ),
    (From(Valhall), "cl_arm_integer_dot_product_accumulate_saturate_int8"),
];

const OPENGL_ES: &[(Cores, &str)] = &[
    (
        All,
        "GL_ARM_shader_framebuffer_fetch GL_ARM_shader_framebuffer_fetch_depth_stencil GL_EXT_shader_io_blocks \
         GL_EXT_YUV_target GL_EXT_shader_pixel_local_storage \
         GL_EXT_shader_non_constant_global_initializers GL_EXT_shader_texture_lod GL_EXT_shadow_samplers \
         GL_OES_EGL_image_external GL_OES_EGL_image_external_essl3 GL_OES_sample_variables GL_OES_shader_image_atomic \
         GL_OES_shader_io_blocks GL_OES_shader_multisample_interpolation GL_OES_standard_derivatives GL_OES_texture_3D \
         GL_OES_texture_storage_multisample_2d_array",
    ),
    (
        ButTheOldest,
        "GL_EXT_geometry_shader GL_EXT_gpu_shader5 GL_EXT_tessellation_shader GL_EXT_texture_buffer \
         GL_EXT_texture_cube_map_array GL_OES_geometry_shader GL_OES_gpu_shader5 GL_OES_tessellation_shader \
         GL_OES_texture_buffer GL_OES_texture_cube_map_array GL_OVR_multiview GL_OVR_multiview2",
    ),
    (
        From(Bifrost),
        "GL_EXT_shader_framebuffer_fetch GL_KHR_shader_subgroup_arithmetic GL_KHR_shader_subgroup_ballot \
         GL_KHR_shader_subgroup_basic GL_KHR_shader_subgroup_clustered GL_KHR_shader_subgroup_quad \
         GL_KHR_shader_subgroup_shuffle GL_KHR_shader_subgroup_shuffle_relative GL_KHR_shader_subgroup_vote",
    ),
];

const VULKAN: &[(Cores, &str)] = &[
    (ButTheOldest, "VK_KHR_storage_buffer_storage_class"),
    (
        From(Bifrost),
        "VK_KHR_16bit_storage VK_KHR_8bit_storage VK_KHR_multiview VK_KHR_shader_float16_int8 \
         VK_KHR_shader_integer_dot_product VK_KHR_shader_subgroup_extended_types",
    ),
];

/// The extensions of the language that the core has, or else those that only other cores have.
pub fn extensions(core: &Core, api: Api, has: bool) -> Vec<&'static str> {
    let table = match api {
        Api::OpenGlEs => OPENGL_ES,
        Api::Vulkan => VULKAN,
        Api::OpenCl => OPENCL,
    };
    let includes = |cores: Cores| match cores {
        All => true,
        ButTheOldest => !is_oldest(core),
        Only(family) => core.family == family,
        From(family) => core.family >= family,
        WithDotProduct => core.has_dot_product(),
    };
    let rows = table.iter().filter(|&&(cores, _)| includes(cores) == has);
    let mut names: Vec<_> = rows.flat_map(|(_, names)| names.split_ascii_whitespace()).collect();
    names.sort_unstable();
    names
}

/// The build options that turn the checking device's macros and extensions into this core's.
pub fn opencl_options(core: &Core) -> Vec<String> {
    use kernlens_front::extensions::{EXTENSIONS, features};
    let own = extensions(core, Api::OpenCl, true);
    let lacks = |feature: &String| feature.contains("_ext_") || (feature.ends_with("fp64") && core.family != Midgard);
    let lacking = EXTENSIONS.iter().filter(|name| !own.contains(name)).map(|name| name.to_string());
    let lacking: Vec<_> = lacking.chain(features().filter(lacks)).collect();
    let version = newest_version(core, Api::OpenCl).unwrap_or_default();
    let mut options = vec![
        format!("-cl-ext=-{}", lacking.join(",-")),
        "-U__OPENCL_VERSION__".into(),
        format!("-D__OPENCL_VERSION__={version}"),
        // Like the number of a work-group, that of a core is in a register when a thread starts.
        "-Darm_get_core_id()=((uint)get_group_id(2))".into(),
        "-Darm_thread_limit_hint(threads)=".into(),
        // clang does not know Arm's extensions, and would warn of each pragma that enables one.
        "-Wno-ignored-pragmas".into(),
    ];
    options.extend(lacking.iter().map(|name| format!("-U{name}")));
    options.extend(own.iter().filter(|name| !EXTENSIONS.contains(name)).map(|name| format!("-D{name}=1")));
    options
}
