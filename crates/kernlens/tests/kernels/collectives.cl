// options: -cl-std=CL3.0
// flags: --sub-group-size 4
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// launch: 6 / 3 <size=24> 3 -1 4 1 5 -9 <size=96 fill=0 dump>
// gives: 6 3 2147483647 4 6 2 3 4 6 6 -1 4 -3 1 2147483647 -9 -3 6 1 -9 -3 -3 1 -9
kernel void of_work_groups(global int *in, global int4 *out) {
  int i = get_global_id(0), x = in[i];
  out[i] = (int4)(work_group_reduce_add(x), work_group_scan_inclusive_add(x), work_group_scan_exclusive_min(x),
                  work_group_broadcast(x, 2));
}

// launch: 2x2 / 2x2 <size=16 fill=0 dump>
// gives: 212.5 212.5 212.5 212.5
kernel void votes_and_floats(global float *out) {
  int i = get_local_linear_id();
  out[i] = 1000 * !!work_group_all(i) + 10 * !!work_group_any(i) + 100 * work_group_broadcast(i, 0, 1) +
           work_group_reduce_max(i - 0.5f);
}

// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 4 4 4 4
kernel void reached_by_part_of_the_group(global int *out) {
  int i = get_local_id(0);
  if (!BUG || i < 3) out[i] = work_group_reduce_add(1); // expect: barrier-divergence
}

// launch: 8 / 8 <size=32 fill=0 dump>
// gives: 4 4 4 4 0 0 0 0
kernel void reached_by_part_of_a_sub_group(global int *out) {
  int i = get_local_id(0);
  if (i < 4 - BUG) out[i] = sub_group_reduce_add(1); // expect: barrier-divergence
}

// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 1 1 1 1
kernel void broadcast_from_several(global int *out) {
  int i = get_local_id(0);
  out[i] = work_group_broadcast(i, BUG ? i : 1); // expect: barrier-divergence
}

// launch: 6 / 6 <size=24 fill=0 dump>
// gives: 24400 24401 24402 24403 24210 24211
kernel void queries(global int *out) {
  out[get_local_id(0)] = get_num_sub_groups() * 10000 + get_max_sub_group_size() * 1000 + get_sub_group_size() * 100 +
                         get_sub_group_id() * 10 + get_sub_group_local_id();
}

// launch: 8 / 8 <size=32 fill=0 dump>
// gives: 1 2 1 0 0 3 0 1 3 0 3 2 2 1 2 3 5 6 5 4 4 7 4 5 7 4 7 6 6 5 6 7
kernel void shuffles(global uchar4 *out) {
  uchar i = get_local_id(0);
  uint lane = get_sub_group_local_id();
  out[i] = (uchar4)(sub_group_shuffle_xor(i, 1), sub_group_rotate(i, 2), sub_group_clustered_rotate(i, 1, 2),
                    sub_group_shuffle(i, lane));
}

// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 1 2 3 3
kernel void shuffle_from_beyond_the_sub_group(global int *out) {
  int i = get_local_id(0), next = sub_group_shuffle_down(i, 1);
  out[i] = BUG || i < 3 ? next : i; // expect: uninitialized
}

// launch: 8 / 8 <size=32 fill=0 dump>
// gives: 0 10201 0 10210 0 10201 0 10210
kernel void ballots_among_some(global uint *out) {
  int i = get_local_id(0);
  if (i % 2) {
    uint4 present = sub_group_ballot(1);
    out[i] = present.x * 1000 + sub_group_ballot_bit_count(present) * 100 +
             sub_group_ballot_exclusive_scan(present) * 10 + !!sub_group_elect();
  }
}

// launch: 4 / 4 <size=64 fill=0 dump>
// gives: 0 0 0 0 24 2 2 1 24 6 7 1 24 24 7 1
kernel void arithmetic_among_some(global int4 *out) {
  int i = get_local_id(0), x = i + 1;
  if (i > 0)
    out[i] = (int4)(sub_group_non_uniform_reduce_mul(x), sub_group_non_uniform_scan_inclusive_mul(x),
                    sub_group_clustered_reduce_add(x, 2),
                    sub_group_broadcast_first(i) * !!sub_group_non_uniform_all_equal(7.0f));
}

// launch: 8 / 8 <size=32 fill=0 dump>
// gives: 1 0 3 2 5 4 7 6
kernel void code_that_assumes_a_warp(global int *out) {
  local int tile[8];
  int i = get_local_id(0);
  tile[i] = i; // expect: data-race
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = tile[i ^ (BUG ? 4 : 1)]; // expect: data-race
}

// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 3 2 3 2 3 2 3 2
kernel void extended_types(global half2 *out) {
  half i = get_local_id(0);
  out[get_local_id(0)] = sub_group_broadcast((half2)(sub_group_reduce_max(i), i), 2);
}
