// options: -cl-std=CL3.0
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

// launch: 64 / 16 <size=32 long fill=0 dump>
// gives: 274877906944 -63 64 -1
kernel void of_64_bits(global atomic_long *out) {
  long i = get_global_id(0);
  atomic_fetch_add(out, 1L << 32), atomic_fetch_min(out + 1, -i);
  atom_inc((global long *)out + 2), atomic_fetch_or(out + 3, 1L << i);
}

// launch: 64 / 16 <size=12 float fill=0 dump> <size=8 double fill=1 dump> <size=4 half fill=0 dump>
// gives: 32 63 -63 -15 0 64
kernel void of_floats(global atomic_float *singles, global atomic_double *wide, global atomic_half *narrow) {
  float i = get_global_id(0);
  atomic_fetch_add(singles, 0.5f), atomic_fetch_max(singles + 1, i), atomic_fetch_min(singles + 2, -i);
  atomic_fetch_sub(wide, 0.25), atomic_fetch_add(narrow + 1, 1.0h);
}

// launch: 32 / 8 <size=4 int fill=1 dump>
// gives: 97
kernel void compare_and_swap_loop(global atomic_int *total) {
  int seen = atomic_load(total);
  while (!atomic_compare_exchange_weak(total, &seen, seen + 3)) {}
}

// launch: 32 / 8 <size=4 fill=0 dump>
// gives: 64
kernel void plain_read_before_the_loop(global int *total) {
  int seen;
  do seen = BUG ? *total : atomic_or(total, 0); // expect: data-race
  while (atomic_cmpxchg(total, seen, seen + 2) != seen);
}

// launch: 2 / 1 <size=4 int fill=0> <size=8 fill=0 dump>
// gives: 42 42
kernel void message_with_relaxed_order(global atomic_int *flag, global int *data) {
  if (get_global_id(0) == 1) {
    data[0] = 42; // expect: data-race
    atomic_store_explicit(flag, 1, BUG ? memory_order_relaxed : memory_order_release);
  } else {
    while (!atomic_load_explicit(flag, memory_order_acquire)) {}
    data[1] = data[0]; // expect: data-race
  }
}

// launch: 2 / 1 <size=4 int fill=0> <size=8 fill=0 dump>
// gives: 42 42
kernel void message_with_fences(global atomic_int *flag, global int *data) {
  if (get_global_id(0) == 0) {
    data[0] = 42; // expect: data-race
    memory_scope scope = BUG ? memory_scope_work_group : memory_scope_device;
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, scope);
    atomic_store_explicit(flag, 1, memory_order_relaxed);
  } else {
    while (!atomic_load_explicit(flag, memory_order_relaxed)) {}
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
    data[1] = data[0]; // expect: data-race
  }
}

// launch: 8 / 4 <size=4 int fill=0 dump>
// gives: 8
kernel void counter_of_too_narrow_a_scope(global atomic_int *count) {
  memory_scope scope = BUG ? memory_scope_work_group : memory_scope_device;
  atomic_fetch_add_explicit(count, 1, memory_order_relaxed, scope); // expect: data-race
}

// launch: 256 / 32 <size=4 int fill=0> <size=4 fill=0 dump>
// gives: 256
kernel void spin_lock(global atomic_flag *lock, global int *count) {
  while (atomic_flag_test_and_set_explicit(lock, BUG ? memory_order_relaxed : memory_order_acquire)) {}
  *count += 1; // expect: data-race
  atomic_flag_clear_explicit(lock, memory_order_release);
}

// launch: 256 / 32 <size=8 uint fill=0> <size=4 fill=0 dump>
// gives: 256
kernel void ticket_lock(global atomic_uint *tickets, global int *count) {
  uint own = atomic_fetch_add_explicit(tickets, 1, memory_order_relaxed);
  while (atomic_load(tickets + 1) != own) {} // expect: deadlock
  *count += 1;
  if (!BUG || own != 100) atomic_store(tickets + 1, own + 1);
}

// launch: 16 / 4 <size=4 int fill=0> <size=64 noinit> <size=4 fill=0 dump>
// gives: 120
kernel void last_group_sums(global atomic_int *arrived, global int *parts, global int *out) {
  local bool is_last;
  parts[get_global_id(0)] = get_global_id(0); // expect: data-race
  barrier(BUG ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) is_last = atomic_fetch_add(arrived, 1) == get_num_groups(0) - 1;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (is_last && get_local_id(0) == 1)
    for (int i = 0; i < 16; i++) *out += parts[i]; // expect: data-race
}

// launch: 64 / 64 <size=4 fill=0 dump>
// gives: 64
kernel void lock_of_version_1_within_a_group(global int *out) {
  local int lock, count;
  if (get_local_id(0) == 0) lock = count = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  while (atomic_cmpxchg(&lock, 0, 1)) {}
  if (!BUG) mem_fence(CLK_LOCAL_MEM_FENCE);
  count++; // expect: data-race
  mem_fence(CLK_LOCAL_MEM_FENCE);
  atomic_xchg(&lock, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) *out = count;
}

// launch: 64 / 4 <size=64 int fill=0> <size=64 noinit dump>
// gives: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16
kernel void chained_scan(global atomic_int *ready, global int *sums) {
  int group = get_group_id(0);
  if (get_local_id(0) > 0) return;
  while (group > 0 && !atomic_load_explicit(ready + group - 1, memory_order_acquire)) {}
  sums[group] = 1 + (group > 0 ? sums[group - 1] : 0);
  atomic_store_explicit(ready + group, 1, memory_order_release);
}

// launch: 1 / 1 <size=8 int noinit> <size=48 fill=0 dump>
// gives: 12 7 4 4 13 8 -3 5 0 -3 1 9
kernel void each_operation_gives_the_old_value(global atomic_int *cells, global int *out) {
  if (!BUG) atomic_init(cells, 12);
  out[0] = atomic_exchange(cells, 7); // expect: uninitialized
  out[1] = atomic_fetch_sub(cells, 3), out[2] = atomic_fetch_and(cells, 6);
  out[3] = atomic_fetch_or(cells, 9), out[4] = atomic_fetch_xor(cells, 5), out[5] = atomic_fetch_min(cells, -3);
  out[6] = atomic_fetch_min((global atomic_uint *)cells, 5), out[7] = atomic_load(cells);
  atomic_store(cells + 1, -3);
  int expected = 1;
  out[8] = atomic_compare_exchange_strong(cells + 1, &expected, 9), out[9] = expected;
  out[10] = atomic_compare_exchange_strong(cells + 1, &expected, 9), out[11] = atomic_load(cells + 1);
}

// launch: 8 / 8 <size=24 fill=0 dump>
// gives: 30064771072 8 4
kernel void of_64_bits_and_floats_in_local_memory(global long *out) {
  local long greatest, swapped;
  local atomic_double sum;
  long i = get_local_id(0), seen = 0, expected;
  if (i == 0) greatest = swapped = 0, atomic_init(&sum, 0.0);
  barrier(CLK_LOCAL_MEM_FENCE);
  atom_max(&greatest, i << 32), atomic_fetch_add_explicit(&sum, 0.5, memory_order_relaxed, memory_scope_work_group);
  do expected = seen;
  while ((seen = atom_cmpxchg(&swapped, expected, expected + (1L << 40))) != expected);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i == 0) out[0] = greatest, out[1] = swapped >> 40, out[2] = atomic_load(&sum);
}

// launch: 2 / 1 <size=8 int fill=0> <size=4 fill=0> <size=4 int fill=0 dump>
// gives: 1
kernel void at_most_one_sees_the_other_flag_clear(global atomic_int *flags, global int *owned, global atomic_int *out) {
  int i = get_global_id(0);
  atomic_store(flags + i, 1);
  if (atomic_load(flags + 1 - i) == 0 || BUG) *owned = i + 1; // expect: data-race
  atomic_store(out, 1);
}

// launch: 3 / 1 <size=8 int fill=0> <size=8 fill=0 dump>
// gives: 42 42
kernel void order_is_passed_along(global atomic_int *flags, global int *data) {
  int i = 2 - get_global_id(0);
  while (i > 0 && !atomic_load_explicit(flags + i - 1, memory_order_acquire)) {}
  if (i == 0) data[0] = 42; // expect: data-race
  if (i == 2) data[1] = data[0]; // expect: data-race
  else atomic_exchange_explicit(flags + i, 1, BUG && i == 1 ? memory_order_acquire : memory_order_acq_rel);
}

// launch: 64 / 64 <size=4 fill=0 dump>
// gives: 64
kernel void lock_among_sub_groups(global int *out) {
  local atomic_int lock;
  memory_scope scope = BUG ? memory_scope_sub_group : memory_scope_work_group;
  if (get_local_id(0) == 0) atomic_init(&lock, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  while (atomic_exchange_explicit(&lock, 1, memory_order_acquire, scope)) {} // expect: data-race
  *out += 1; // expect: data-race
  atomic_store_explicit(&lock, 0, memory_order_release, scope); // expect: data-race
}

// launch: 8 / 8 <size=4 fill=0 dump>
// gives: 8
kernel void a_counter_is_set_before_it_is_used(global int *out) {
  local atomic_int count;
  if (get_local_id(0) == 0) atomic_init(&count, 0); // expect: data-race
  if (!BUG) barrier(CLK_LOCAL_MEM_FENCE);
  atomic_fetch_add(&count, 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  *out = atomic_load(&count);
}
