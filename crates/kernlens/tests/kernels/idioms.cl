// flags: --checks -cas-read,-fence-handover

// launch: 32 / 8 <size=4 fill=0 dump>
// gives: 64
kernel void plain_read_before_the_loop(global int *total) {
  int seen;
  do seen = *total;
  while (atomic_cmpxchg(total, seen, seen + 2) != seen);
  if (BUG && get_global_id(0) == 9) *total = 0; // expect: data-race
}

// launch: 4 / 1 <size=16 noinit> <size=8 fill=0 dump>
// gives: 4 6
kernel void hand_over_between_groups(global int *parts, global int *out) {
  parts[get_group_id(0)] = get_group_id(0); // expect: data-race
  if (!BUG) mem_fence(CLK_GLOBAL_MEM_FENCE);
  if (atomic_inc(out) == 3) out[1] = parts[0] + parts[1] + parts[2] + parts[3];
}
