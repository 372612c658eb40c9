// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 1 1 1 0
kernel void early_return(global int *out) {
  int i = get_global_id(0);
  if (BUG && i == 3)
    return;
  barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
  out[i] = i < 3;
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 2 2
kernel void same_barrier_in_different_rounds(global int *out) {
  for (int round = 0; round < 2; round++) {
    if (round == BUG * get_local_id(0))
      barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
    out[get_global_id(0)]++;
  }
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 1 1
kernel void different_flags(global int *out) {
  barrier(BUG && get_local_id(0) ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
  out[get_global_id(0)] = 1;
}

// launch: 6 / 2 <size=24 fill=0 dump>
// gives: 0 0 1 1 2 2
kernel void groups_may_differ_from_each_other(global int *out) {
  for (int round = 0; round < get_group_id(0); round++) {
    for (int wait = 0; wait < get_local_id(0); wait++)
      if (wait == 5)
        continue;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0 && round == 9)
      continue;
    out[get_global_id(0)]++;
  }
}

// launch: 1024 / 1024 <size=4 fill=0 dump>
// gives: 523776
kernel void largest_group(global int *out) {
  local int part[1024];
  int l = get_local_id(0);
  part[l] = l;
  for (int span = 512; span > 0; span /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < span)
      part[l] += part[l + span];
  }
  if (l == 0)
    *out = part[0];
}
