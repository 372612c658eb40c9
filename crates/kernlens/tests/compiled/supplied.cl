// Checks the built-ins that kernlens supplies against plain loops, at any sub-group size.
// `wrong[0]` becomes the last line that failed, and `wrong[1]` counts the work-items that got to the end.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define CHECK(holds) if (!(holds)) atomic_max(wrong, __LINE__)

int value_of(int item) { return item * 37 % 101 - 50; }

int sum(int first, int end) {
  int total = 0;
  for (int i = first; i < end; i++) total += value_of(i);
  return total;
}

void work_groups(global int *wrong, int l, int n) {
  int x = value_of(l), least = INT_MAX;
  for (int i = 0; i < l; i++) least = min(least, value_of(i));
  CHECK(work_group_reduce_add(x) == sum(0, n));
  CHECK(work_group_reduce_add((double)x) == sum(0, n));
  CHECK(work_group_scan_inclusive_add((long)x << 32) == (long)sum(0, l + 1) << 32);
  CHECK(work_group_scan_exclusive_add((float)x) == sum(0, l));
  CHECK(work_group_scan_exclusive_min(x) == least);
  CHECK(work_group_reduce_max((uint)l) == n - 1);
  CHECK(work_group_broadcast(x, 3, 1) == value_of(3 + get_local_size(0)));
  CHECK(work_group_any(l == n - 1) & !work_group_all(l != 1));
}

void sub_groups(global int *wrong, int l) {
  int lane = get_sub_group_local_id(), size = get_sub_group_size(), first = l - lane, x = value_of(l);
  CHECK(first == get_sub_group_id() * get_max_sub_group_size());
  CHECK(sub_group_reduce_add(x) == sum(first, first + size));
  CHECK(sub_group_scan_exclusive_add((short)x) == sum(first, l));
  CHECK(sub_group_scan_inclusive_max((double)lane) == lane);
  CHECK(sub_group_broadcast(x, size - 1) == value_of(first + size - 1));
  CHECK(sub_group_shuffle(x, size - 1 - lane) == value_of(first + size - 1 - lane));
  CHECK(sub_group_all(lane < size) & !sub_group_any(lane >= size));
  CHECK(sub_group_ballot_bit_count(sub_group_ballot(lane % 2 == 0)) == (size + 1) / 2);
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  if (lane % 2 == 0) CHECK(sub_group_non_uniform_scan_inclusive_add(1) == lane / 2 + 1);
}

void mathematics(global int *wrong, float x) {
  float4 v = (float4)(1, 2, 3, 4) * x, whole;
  CHECK(all(fabs(native_exp(native_log(v)) - v) < 1e-3f * v));
  CHECK(fabs(native_sin(x) - sin(x)) < 1e-3f && fabs(rsqrt(x) * sqrt(x) - 1) < 1e-6f);
  CHECK(all(fract(v, &whole) + whole == v));
  CHECK(fabs((float)sqrt((half)x) - sqrt(x)) < 0.01f && all(convert_int2(fmax((half2)(1, 5), (half)3)) == (int2)(3, 5)));
  CHECK(convert_half_rtz(2051) == 2050 && convert_half_rtp(2049.0f) == 2050);
  CHECK((half)(2049 + x * 0x1p-40) == 2050 && (half)(2051 - x * 0x1p-40) == 2050);
  CHECK(convert_long_sat(x * NAN) == 0 && convert_char_sat_rtn((double)x * NAN) == 0 && convert_int_sat((half)x) == (int)x);
  CHECK(all(convert_uchar4_sat_rte((float4)(NAN, -x, 2.5f, 300 * x)) == (uchar4)(0, 0, 2, 255)));
  CHECK(isnan(ldexp((double)x * NAN, -200)) && all(ldexp((double2)(x, 0x1p1000), -1060) == (double2)(x * 0x1p-1060, 0x1p-60)));
  CHECK(sinh(x * 1e300) == INFINITY && isnan(cosh((double)x * NAN)));
  CHECK(as_short(nextafter((half)1, (half)0)) == 0x3bff);
  for (float y = -86 - x; y < 88.7f; y += 1 / 3.0f) {
    double exact = exp((double)y);
    CHECK(exact < FLT_MIN || fabs(exp(y) - exact) <= ldexp(3.0, ilogb(exact) - 23));
  }
  CHECK(exp(x * 100) == INFINITY && exp(x * -1e30f) == 0 && exp(x * INFINITY) == INFINITY && isnan(exp(x * NAN)));
}

void integers(global int *wrong, int l) {
  CHECK(mad_sat((long)l, 0L, LONG_MIN + 1) == LONG_MIN + 1 && mad_sat(1L << 32, 1L << 31, -10L - l) == LONG_MAX - 9 - l);
  CHECK(all(mad_sat((long2)(-5, LONG_MAX), (long2)(5 + l), (long2)(LONG_MIN + 3, 0)) == (long2)(LONG_MIN, LONG_MAX)));
  CHECK(dot((char4)(1, -2, 3, l), (uchar4)(200, 2, 3, 4)) == 205 + 4 * l);
  CHECK(bitfield_extract_signed(0xf00 + l, 8, 4) == -1 && bitfield_extract_unsigned((short2)(l, -1), 12, 4).y == 15);
  CHECK(bitfield_insert(-1, l, 8, 8) == (0xffff00ff | l << 8) && bit_reverse((uchar)(l | 1)) >= 128);
}

kernel void supplied(global int *wrong, global int *data, local int *copy, constant int *table) {
  local atomic_int count;
  local int grid[2][3];
  int l = get_local_linear_id(), n = get_local_size(0) * get_local_size(1), kept[5];
  CHECK(get_global_linear_id() == get_global_id(1) * get_global_size(0) + get_global_id(0));
  CHECK(get_num_groups(0) * get_enqueued_local_size(0) == get_global_size(0) && table[l % 4] == l % 4);
  for (int i = 0; i < 5; i++) kept[i] = l + i;
  if (l == 0) atomic_init(&count, 0), grid[1][2] = 7;
  event_t copied = async_work_group_strided_copy(copy, data, n, 2, 0);
  wait_group_events(1, &copied);
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  CHECK(copy[n - 1 - l] == 2 * (n - 1 - l) && grid[1][2] == 7);

  atomic_fetch_add(&count, 2);
  int seen = atomic_load_explicit(&count, memory_order_relaxed, memory_scope_work_group);
  while (!atomic_compare_exchange_weak(&count, &seen, seen + 1)) {}
  barrier(CLK_LOCAL_MEM_FENCE);
  CHECK(atomic_load(&count) == 3 * n);

  int *own = kept;
  CHECK(to_global(data) == data && to_local(copy + 1) == copy + 1 && to_local(&grid[1][2]) && to_private(own) == kept);
  CHECK(!to_global(own) && !to_global(copy) && !to_local(own) && !to_local(data) && !to_private(&grid[0][0]));
  CHECK(get_fence(copy) == CLK_LOCAL_MEM_FENCE && isnan(nan((ushort)l)) && vload2(1, table).y == 3);

  work_groups(wrong, l, n);
  sub_groups(wrong, l);
  mathematics(wrong, 1 + l / 64.0f);
  integers(wrong, l);
  CHECK(kept[l % 5] == l + l % 5);
  atomic_inc(wrong + 1);
}
