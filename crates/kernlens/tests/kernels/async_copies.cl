// launch: 4 / 4 <size=32 range=0:1:7> <size=32 fill=0 dump>
// gives: 6 0 4 0 2 0 0 0
kernel void strided_both_ways(global const int *in, global int *out) {
  local int tile[4], turned[4];
  event_t fetched = async_work_group_strided_copy(tile, in, 4, 2 + BUG, 0); // expect: out-of-bounds
  wait_group_events(1, &fetched);
  turned[get_local_id(0)] = tile[3 - get_local_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t sent = async_work_group_strided_copy(out, turned, 4, 2, 0);
  wait_group_events(1, &sent);
}

// launch: 2 / 2 <size=16 range=1:1:4> <size=8 fill=0 dump>
// gives: 4 6
kernel void barrier_is_no_wait(global const int *in, global int *out) {
  local int tile[4];
  event_t events[2];
  events[0] = async_work_group_copy(tile, in, 2, 0);
  events[1] = async_work_group_copy(tile + 2, in + 2, 2, 0); // expect: async-copy
  wait_group_events(2 - BUG, events);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_local_id(0)] = tile[get_local_id(0)] + tile[2 + get_local_id(0)]; // expect: async-copy
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 0 1
kernel void source_written_just_before(global int *out) {
  local int tile[2];
  tile[get_local_id(0)] = get_local_id(0); // expect: data-race
  if (!BUG)
    barrier(CLK_LOCAL_MEM_FENCE);
  event_t sent = async_work_group_copy(out, tile, 2, 0); // expect: data-race
  wait_group_events(1, &sent);
}

// launch: 2 / 2 <size=8> 1 2 <size=8 fill=0 dump>
// gives: 1 2
kernel void shared_event_and_second_wait(global const int *in, global int *out) {
  local int tile[2];
  event_t both = async_work_group_copy(tile, in, 1, 0);
  async_work_group_copy(tile + 1, in + 1, 1, both);
  wait_group_events(1, &both);
  if (BUG)
    wait_group_events(1, &both); // expect: async-copy
  out[get_local_id(0)] = tile[get_local_id(0)];
}

// launch: 2 / 2 <size=8> 1 2 <size=8 fill=0 dump>
// gives: 1 2
kernel void started_by_one_item(global const int *in, global int *out) {
  local int tile[2];
  if (!BUG || get_local_id(0) == 0) {
    event_t fetched = async_work_group_copy(tile, in, 2, 0); // expect: async-copy
    wait_group_events(1, &fetched); // expect: async-copy
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_local_id(0)] = tile[get_local_id(0)];
}

// launch: 2 / 2 <size=32 fill=0 dump>
// gives: 0 0 0 0 1 1 1 0
kernel void unset_elements_and_spare_components(global float3 *out) {
  local float3 tile[2];
  if (!BUG || get_local_id(0) == 0)
    tile[get_local_id(0)] = (float)get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t sent = async_work_group_copy(out, tile, 2, 0); // expect: uninitialized
  wait_group_events(1, &sent);
}
