// Groups that meet are first tried several to a batch. Each bug lies in one group that is not the first.

#define GROUP ((int)get_group_id(0))
#define LID ((int)get_local_id(0))
#define IN(group) (BUG && GROUP == (group))

// launch: 32 / 4 <size=32 fill=0 dump>
// gives: 6 22 38 54 70 86 102 118
kernel void each_has_its_own_tile(global int *sums) {
  local int tile[4];
  tile[LID] = get_global_id(0); // expect: data-race
  barrier(BUG ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE);
  if (LID == 0 && (!BUG || GROUP == 5)) sums[GROUP] = tile[0] + tile[1] + tile[2] + tile[3];
}

// launch: 16 / 4 <size=16 fill=0 dump> <size=16>
// gives: 3 7 11 15
kernel void a_neighbours_copy_is_out_of_bounds(global int *out, local int *tile) {
  tile[LID] = get_global_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (LID == 3) out[GROUP] = tile[LID + IN(2)]; // expect: out-of-bounds
}

// launch: 16 / 4 <size=16 fill=0 dump>
// gives: 1 2 3 4
kernel void a_neighbours_write_sets_nothing(global int *out) {
  local int value;
  if (LID == 1 && !IN(2)) value = GROUP + 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (LID == 0) out[GROUP] = value; // expect: uninitialized
}

// launch: 24 / 4 <size=24 fill=0 dump>
// gives: 0 0 8 0 16 0
kernel void groups_leave_and_loop_on_their_own(global int *out) {
  local int count;
  if (GROUP % 2 || (IN(4) && LID == 2)) return;
  if (LID == 0) count = 0;
  for (int round = 0; round <= GROUP; round++) {
    barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
    if (round < GROUP) atomic_inc(&count);
  }
  if (LID == 0) out[GROUP] = count;
}

// launch: 8 / 2 <size=32 fill=0> <size=32 fill=0 dump>
// gives: 1 0 3 2 5 4 7 6
kernel void a_barrier_orders_only_its_own_group(global int *shared, global int *out) {
  int i = get_global_id(0);
  shared[i] = i;
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[i] = shared[IN(2) ? 0 : i ^ 1]; // expect: data-race
}

typedef struct { int whole; short half_a, half_b; } Pair;

// launch: 4x4 / 2x2 <size=64 fill=0 dump>
// gives: 15 14 17 16 11 10 13 12 23 22 25 24 19 18 21 20
kernel void structs_are_copied_within_a_group(global int *out) {
  local Pair first[2][2], second[2][2];
  int x = get_local_id(0), y = get_local_id(1), i = get_global_id(1) * 4 + get_global_id(0);
  first[y][x] = (Pair){i, 3, 7};
  barrier(CLK_LOCAL_MEM_FENCE);
  second[y][x] = first[1 - y][1 - x];
  Pair own = second[y][x];
  out[i] = own.whole + own.half_a + own.half_b;
}

// launch: 512 / 128 <size=16 fill=0 dump>
// gives: 8128 24512 40896 57280
kernel void halves_of_a_tile_stay_apart(global int *sums) {
  local int tile[128];
  tile[LID] = get_global_id(0);
  for (int span = 64; span > 0; span /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LID < span + (IN(3) && span == 16)) tile[LID] += tile[LID + span]; // expect: data-race
  }
  if (LID == 0) sums[GROUP] = tile[0];
}
