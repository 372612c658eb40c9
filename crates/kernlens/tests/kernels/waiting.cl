// launch: 512 / 128 <size=4 fill=0> <size=4 fill=0 dump>
// gives: 512
kernel void spin_lock_among_all_items(volatile global int *lock, volatile global int *total) {
  while (atomic_cmpxchg(lock, 0, 1) != 0) // expect: deadlock
    ;
  atomic_xchg(total, atomic_add(total, 0) + 1);
  if (!BUG || get_global_id(0) != 200)
    atomic_xchg(lock, 0);
}

// launch: 16 / 8 <size=64 fill=0 dump>
// gives: 7 6 5 4 3 2 1 0 7 6 5 4 3 2 1 0
kernel void turns_in_reverse_and_then_a_barrier(global int *out) {
  local int turn, order[8];
  int l = get_local_id(0), tries = 0;
  if (l == 0)
    turn = 7;
  barrier(CLK_LOCAL_MEM_FENCE);
  while (atomic_or(&turn, 0) != l)
    tries++;
  order[7 - atomic_dec(&turn)] = l;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = order[l];
}

// launch: 64 / 2 <size=4 fill=0> <size=4 fill=0 dump>
// gives: 64
kernel void every_group_waits_for_the_last(volatile global int *arrived, global int *passed) {
  if (get_local_id(0) == 0) {
    atomic_inc(arrived);
    while (atomic_add(arrived, 0) < get_num_groups(0) + BUG) // expect: deadlock
      ;
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  atomic_inc(passed);
}

// launch: 2 / 2 <size=4 fill=0> <size=4 fill=0 dump>
// gives: 1
kernel void wait_with_a_time_limit(volatile global int *flag, global int *seen) {
  if (get_global_id(0) == 0) {
    for (int tries = 0; tries < 100000000 && !*seen; tries++)
      *seen = atomic_or(flag, 0);
  } else {
    atomic_xchg(flag, 1);
  }
}

// launch: 2 / 1 <size=4 fill=0 dump>
// gives: 1
kernel void spinning_on_a_plain_flag(volatile global int *flag) {
  if (get_global_id(0) == 1)
    *flag = 1; // expect: data-race
  else if (BUG)
    while (!*flag) // expect: data-race
      ;
}

// launch: 300 / 100 <size=4 fill=0 dump>
// gives: 150
kernel void contended_swap_loop(volatile global float *sum) {
  volatile global uint *bits = (volatile global uint *)sum;
  uint seen = atomic_or(bits, 0), expected;
  do {
    expected = seen;
    seen = atomic_cmpxchg(bits, expected, as_uint(as_float(expected) + 0.5f));
  } while (seen != expected);
}

// launch: 256 / 64 <size=4 fill=1> <size=4 fill=0 dump>
// gives: 256
kernel void semaphore(volatile global int *free, global int *passed) {
  while (atomic_dec(free) <= 0)
    atomic_inc(free);
  atomic_inc(passed);
  atomic_inc(free);
}
