//! What the device says of itself. All that differs between devices comes from its profile.

use super::platform::platform_handle;
use super::prelude::*;
use info::version;

const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4233;
const SPIRV_VERSIONS: std::ops::RangeInclusive<u32> = 0..=6;

#[entry]
fn clGetDeviceInfo(_device: OurDevice, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    let profile = Device::profile();
    let answers = [identity, limits, images, arithmetic, features].into_iter().find_map(|part| part(profile, name));
    answers.ok_or_else(|| info::unknown(name))?.give(room, value, size)
}

fn identity(profile: &DeviceProfile, name: u32) -> Option<Info> {
    let release = &profile.release;
    let (major, minor) = if profile.has_all_of_2() && !profile.claims_language_1 { (2, 0) } else { (1, 2) };
    let spirv = SPIRV_VERSIONS.filter(|_| profile.has("cl_khr_il_program"));
    let extension_version = |name: &str| version(if name == "cl_khr_integer_dot_product" { 2 } else { 1 }, 0);
    Some(match name {
        CL_DEVICE_TYPE => Info::wide(profile.types),
        CL_DEVICE_VENDOR_ID => Info::word(profile.vendor_id),
        CL_DEVICE_NAME => Info::text(&profile.name),
        CL_DEVICE_VENDOR => Info::text(&profile.vendor),
        CL_DRIVER_VERSION => Info::text(&profile.driver),
        CL_DEVICE_PROFILE => Info::text("FULL_PROFILE"),
        CL_DEVICE_VERSION => Info::text(format!("OpenCL 3.0 {release}")),
        CL_DEVICE_NUMERIC_VERSION => Info::word(version(3, 0)),
        CL_DEVICE_OPENCL_C_VERSION => Info::text(format!("OpenCL C {major}.{minor} {release}")),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => Info::word(version(major, minor)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let versions = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0)].into_iter();
            let versions = versions.filter(|&(major, _)| major != 2 || profile.has_all_of_2());
            Info::versions(versions.map(|(major, minor)| ("OpenCL C", version(major, minor))))
        }
        CL_DEVICE_OPENCL_C_FEATURES => Info::versions(profile.features().map(|name| (name, version(3, 0)))),
        CL_DEVICE_EXTENSIONS => Info::text(profile.extensions().collect::<Vec<_>>().join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => {
            Info::versions(profile.extensions().map(|name| (name, extension_version(name))))
        }
        CL_DEVICE_IL_VERSION => {
            Info::text(spirv.map(|minor| format!("SPIR-V_1.{minor}")).collect::<Vec<_>>().join(" "))
        }
        CL_DEVICE_ILS_WITH_VERSION => Info::versions(spirv.map(|minor| ("SPIR-V", version(1, minor)))),
        CL_DEVICE_BUILT_IN_KERNELS => Info::text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_PARTITION_TYPE => Info::empty(),
        // The form is prescribed; this is the date that stands for none.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Info::text("v0000-01-01-00"),
        CL_DEVICE_PLATFORM => Info::of(platform_handle()),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_AFFINITY_DOMAIN => Info::wide(0),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => Info::word(0),
        CL_DEVICE_REFERENCE_COUNT => Info::word(1),
        _ => return None,
    })
}

fn limits(profile: &DeviceProfile, name: u32) -> Option<Info> {
    let limits = &profile.limits;
    let if_has = |feature, value: u32| Info::word(if profile.has_feature(feature) { value } else { 0 });
    let variable_size = if profile.has_feature("program_scope_global_variables") { profile.constant_memory } else { 0 };
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => Info::word(profile.compute_units),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Info::word(1000),
        CL_DEVICE_ADDRESS_BITS => Info::word(64),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Info::word(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::of([limits.group_size; 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Info::wide(limits.group_size),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::wide(limits.group_size.min(limits.sub_group_size.into())),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => if_has("subgroups", (limits.group_size as u32).div_ceil(limits.sub_group_size)),
        CL_DEVICE_GLOBAL_MEM_SIZE => Info::wide(profile.claimed_memory.unwrap_or(limits.global_memory)),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => Info::wide(profile.claimed_memory.unwrap_or(profile.largest_allocation)),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Info::word(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Info::word(128),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Info::wide(1 << 20),
        CL_DEVICE_LOCAL_MEM_TYPE => Info::word(CL_LOCAL),
        CL_DEVICE_LOCAL_MEM_SIZE => Info::wide(limits.local_memory),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => Info::wide(profile.constant_memory),
        CL_DEVICE_MAX_CONSTANT_ARGS => Info::word(64),
        CL_DEVICE_MAX_PARAMETER_SIZE => Info::wide(4096),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            Info::wide(variable_size)
        }
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Info::word(DeviceProfile::ALIGNMENT as u32 * 8),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Info::word(DeviceProfile::ALIGNMENT as u32),
        CL_DEVICE_PRINTF_BUFFER_SIZE => Info::wide(kernlens_engine::Limits::MAX_PRINTED),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Info::wide(1),
        CL_DEVICE_MAX_PIPE_ARGS => if_has("pipes", 16),
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => if_has("pipes", 1),
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => if_has("pipes", DeviceProfile::PIPE_PACKET),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => {
            if_has("device_enqueue", DeviceProfile::DEVICE_QUEUE_SIZE)
        }
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => if_has("device_enqueue", 4),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => if_has("device_enqueue", 1024),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => Info::word(0),
        _ => return None,
    })
}

fn images(profile: &DeviceProfile, name: u32) -> Option<Info> {
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => Info::flag(true),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => Info::word(128),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => Info::word(64),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            Info::word(if profile.has_feature("read_write_images") { 64 } else { 0 })
        }
        CL_DEVICE_MAX_SAMPLERS => Info::word(16),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => Info::wide(profile.image_side),
        CL_DEVICE_IMAGE3D_MAX_WIDTH | CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_DEPTH => {
            Info::wide(DeviceProfile::VOLUME_SIDE)
        }
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => Info::wide(DeviceProfile::IMAGE_BUFFER_TEXELS),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => Info::wide(DeviceProfile::IMAGE_LAYERS),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            Info::flag(profile.has("cl_khr_image2d_from_buffer"))
        }
        _ => return None,
    })
}

#[allow(non_upper_case_globals, reason = "the specification names them")]
fn arithmetic(profile: &DeviceProfile, name: u32) -> Option<Info> {
    let ieee = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
    // OpenCL 1.x asks these of `double`. Only conversions can choose them.
    let directed = CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
    let (has_half, has_double) = (profile.has("cl_khr_fp16"), profile.has("cl_khr_fp64"));
    let has_dots = profile.has("cl_khr_integer_dot_product");
    let has_atomics = profile.has("cl_ext_float_atomics");
    let (loads_and_stores, sums_and_extremes) = (0x1_0001, 0x6_0006);
    Some(match name {
        CL_DEVICE_SINGLE_FP_CONFIG => Info::wide(ieee | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_DOUBLE_FP_CONFIG => Info::wide(if has_double { ieee | directed } else { 0 }),
        CL_DEVICE_HALF_FP_CONFIG => Info::wide(if has_half { ieee } else { 0 }),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => Info::flag(has_half),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => Info::flag(has_double),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => Info::word(1),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR if has_dots => Info::wide(0b11),
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR
            if has_dots =>
        {
            Info::of([0u32; 6])
        }
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT if has_atomics => Info::wide(loads_and_stores | sums_and_extremes),
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT | CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT if has_atomics => {
            Info::wide(sums_and_extremes)
        }
        _ => return None,
    })
}

fn features(profile: &DeviceProfile, name: u32) -> Option<Info> {
    let bits = |has: bool, bits: u64| if has { bits } else { 0 };
    let queues = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
    let has_enqueue = profile.has_feature("device_enqueue");
    let beyond_relaxed = CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_ORDER_SEQ_CST;
    let beyond_group = CL_DEVICE_ATOMIC_SCOPE_DEVICE | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
    let atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | bits(profile.has_feature("atomic_order_seq_cst"), beyond_relaxed | beyond_group);
    Some(match name {
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE | CL_DEVICE_ENDIAN_LITTLE => {
            Info::flag(true)
        }
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => Info::flag(true),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT | CL_DEVICE_HOST_UNIFIED_MEMORY => Info::flag(false),
        CL_DEVICE_EXECUTION_CAPABILITIES => Info::wide(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => Info::wide(queues),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => Info::wide(bits(has_enqueue, queues)),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            Info::wide(bits(has_enqueue, CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT))
        }
        CL_DEVICE_SVM_CAPABILITIES => {
            Info::wide(bits(profile.has("svm"), CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER))
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => Info::wide(atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            Info::wide(atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => Info::flag(profile.has_feature("subgroups")),
        CL_DEVICE_PIPE_SUPPORT => Info::flag(profile.has_feature("pipes")),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => Info::flag(profile.has_feature("generic_address_space")),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            Info::flag(profile.has_feature("work_group_collective_functions"))
        }
        _ => return None,
    })
}
