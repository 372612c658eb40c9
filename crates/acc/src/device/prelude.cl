#if defined(cl_khr_fp64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#if defined(cl_khr_int64_base_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#if defined(cl_khr_int64_extended_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

#define __kl_g __global
#define __kl_l __local
#define __kl_p __private
#define __kl_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#if defined(__NVPTX__) && defined(__KERNLENS__)
#define __kl_axis(name, axis) \
  (uint)(axis == 0 ? __nvvm_read_ptx_sreg_##name##_x() : axis == 1 ? __nvvm_read_ptx_sreg_##name##_y() : __nvvm_read_ptx_sreg_##name##_z())
#define __kl_lane_at(axis) __kl_axis(tid, axis)
#define __kl_lanes_at(axis) __kl_axis(ntid, axis)
#define __kl_gang_at(axis) __kl_axis(ctaid, axis)
#define __kl_gangs_at(axis) __kl_axis(nctaid, axis)
#define __kl_is_nvidia 1
#define __kl_add_float(p, x) __scoped_atomic_fetch_add(p, x, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define __kl_peek(compare, p) (*(p))
#define __kl_strided _Pragma("nounroll")
#else
#define __kl_lane_at(axis) (uint)get_local_id(axis)
#define __kl_lanes_at(axis) (uint)get_local_size(axis)
#define __kl_gang_at(axis) (uint)get_group_id(axis)
#define __kl_gangs_at(axis) (uint)get_num_groups(axis)
#define __kl_is_nvidia 0
#define __kl_add_float(p, x) 0
#define __kl_peek(compare, p) compare(p, 0, 0)
#define __kl_strided
#endif

#define __kl_lane (__kl_lane_at(0) + __kl_lanes_at(0) * __kl_lane_at(1))
#define __kl_lanes (__kl_lanes_at(0) * __kl_lanes_at(1))
#define __kl_gang (__kl_gang_at(0) + __kl_gangs_at(0) * (__kl_gang_at(1) + (ulong)__kl_gangs_at(1) * __kl_gang_at(2)))
