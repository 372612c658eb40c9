//! What the simulated device supports. clang is told exactly this, so that portable code takes paths that run.

pub const EXTENSIONS: [&str; 29] = [
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_integer_dot_product",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_srgb_image_writes",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
    "cl_ext_float_atomics",
    "cl_arm_printf",
    "cl_arm_integer_dot_product_int8",
    "cl_arm_integer_dot_product_accumulate_int8",
    "cl_arm_integer_dot_product_accumulate_int16",
    "cl_arm_integer_dot_product_accumulate_saturate_int8",
];

/// The optional features of OpenCL C 3.0, without their `__opencl_c_`.
const FEATURES: [&str; 17] = [
    "3d_image_writes",
    "atomic_order_acq_rel",
    "atomic_order_seq_cst",
    "atomic_scope_all_devices",
    "atomic_scope_device",
    "device_enqueue",
    "fp64",
    "generic_address_space",
    "images",
    "int64",
    "integer_dot_product_input_4x8bit",
    "integer_dot_product_input_4x8bit_packed",
    "pipes",
    "program_scope_global_variables",
    "read_write_images",
    "subgroups",
    "work_group_collective_functions",
];

pub fn features() -> impl Iterator<Item = String> {
    let float_atomics = [16, 32, 64].into_iter().flat_map(|bits| {
        let operations = ["add", "min_max", "load_store"].into_iter().take(if bits == 16 { 3 } else { 2 });
        operations.flat_map(move |operation| {
            ["global", "local"].map(|space| format!("ext_fp{bits}_{space}_atomic_{operation}"))
        })
    });
    let named = FEATURES.into_iter().map(str::to_owned);
    named.chain(float_atomics).map(|feature| format!("__opencl_c_{feature}"))
}

/// The arguments that tell clang.
pub fn clang_arguments() -> Vec<String> {
    // These only let a pragma switch on what clang can compile anyway.
    let permissions =
        ["cl_clang_storage_class_specifiers", "__cl_clang_bitfields", "__cl_clang_non_portable_kernel_param_types"];
    let names: Vec<_> = EXTENSIONS.into_iter().chain(permissions).map(str::to_owned).chain(features()).collect();
    // clang declares Arm's functions by these macros, but does not know the extensions.
    let macros = EXTENSIONS.iter().filter(|name| name.starts_with("cl_arm_")).map(|name| format!("-D{name}=1"));
    ["-Xclang".to_owned(), format!("-cl-ext=-all,+{}", names.join(",+"))].into_iter().chain(macros).collect()
}
