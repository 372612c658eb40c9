// options: -cl-std=CL3.0
// flags: --sub-group-size 8
// Sub-group functions among the work-items that are in the same round of a loop.

void count(global int *total) {
  int alike = sub_group_non_uniform_reduce_add(1);
  if (sub_group_elect()) atomic_add(total, alike);
}

// launch: 32 / 32 <size=12 fill=0 dump>
// gives: 11 11 10
kernel void one_key_in_each_round(global int *out) {
  int key = get_global_id(0) % 3;
  for (;;) {
    if (sub_group_broadcast_first(key) == key) {
      count(out + key);
      break;
    }
  }
}

// launch: 8 / 8 <size=32 fill=0 dump>
// gives: 38 38 28 38 38 28 38 38
kernel void all_meet_again_after_the_loop(global int *out) {
  int key = get_global_id(0) % 3, alike;
  while (true) {
    if (sub_group_broadcast_first(key) != key) continue;
    alike = sub_group_ballot_bit_count(sub_group_ballot(1));
    break;
  }
  out[get_global_id(0)] = 10 * alike + sub_group_non_uniform_reduce_add(1);
}

// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 5 10 5 10
kernel void a_return_from_two_loops(global int *out) {
  for (int row = 0; row < 2; row++)
    for (int column = 0; column < 2; column++)
      if (column == 1 && row == get_global_id(0) % 2) {
        out[get_global_id(0)] = sub_group_ballot(1).x;
        return;
      }
}

// launch: 16 / 16 <size=4 fill=0 dump>
// gives: 128
kernel void a_cluster_must_fit_the_sub_group(global int *out) {
  atomic_add(out, sub_group_clustered_reduce_add(1, BUG ? 16 : 8)); // expect: uninitialized
}

// launch: 16 / 16 <size=4 int fill=0> <size=4 fill=0 dump>
// gives: 128
kernel void all_meet_again_after_a_lock(global atomic_int *lock, global int *out) {
  while (atomic_exchange(lock, 1))
    ;
  atomic_store(lock, 0);
  atomic_add(out, sub_group_non_uniform_reduce_add(1));
}

// launch: 16 / 16 <size=4 int fill=0> <size=4 fill=0 dump>
// gives: 8
kernel void a_sub_group_waits_with_a_ballot(global atomic_int *flag, global int *out) {
  if (get_sub_group_id() == 0) {
    while (sub_group_ballot(atomic_load(flag)).x != 255) // expect: deadlock
      ;
    atomic_inc(out);
  } else if (sub_group_elect()) {
    atomic_store(flag, !BUG);
  }
}
