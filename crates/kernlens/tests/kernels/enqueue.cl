// options: -cl-std=CL2.0

// launch: 2 / 2 <size=24 fill=0 dump>
// gives: 100 101 102 200 201 202
kernel void children_with_captures(global int *out) {
  int base = 100 * (get_global_id(0) + 1);
  global int *own = out + 3 * get_global_id(0);
  enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(3 + BUG), ^{ // expect: data-race
    own[get_global_id(0)] = base + get_global_id(0); // expect: out-of-bounds
  });
}

// launch: 1 / 1 <queue> <size=4 fill=1 dump>
// gives: 30
kernel void events_order_the_children(queue_t queue, global int *out) {
  clk_event_t start = create_user_event(), added;
  void (^add)(void) = ^{ *out += 2; };
  enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 1, &start, &added, add); // expect: deadlock
  enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 1, &added, NULL, ^{ *out *= 10; });
  if (!BUG) set_user_event_status(start, CL_COMPLETE);
  release_event(start), release_event(added);
}

// launch: 1 / 1 <size=16 fill=0 dump>
// gives: 3 2 1 0
kernel void child_with_local_memory(global int *out) {
  enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(4, 4), ^(local void *memory) {
    local int *tile = memory;
    tile[get_local_id(0)] = get_local_id(0); // expect: data-race
    if (!BUG) barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = tile[3 - get_local_id(0)];
  }, 16u);
}

// launch: 1 / 1 <size=4 fill=0 dump> <size=4> 5
// gives: 15
kernel void enqueues_itself(global int *out, int depth) {
  *out += depth;
  if (depth > 1)
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1),
                   ^{ enqueues_itself(out, depth - 1); });
}

// launch: 1 / 1 <size=32 fill=0 dump>
// gives: 11 12 21 22 1 1 1 0
kernel void ranges_and_failures(global int *out) {
  size_t offset[2] = {1, 1}, size[2] = {2, 2}, group[2] = {2, 1};
  void (^label)(void) = ^{ out[get_global_linear_id()] = 10 * get_global_id(1) + get_global_id(0); };
  queue_t queue = get_default_queue();
  out[4] = enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_2D(offset, size, group), label) == CLK_SUCCESS;
  out[5] = enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1 << 20, 1 << 20), label) != CLK_SUCCESS;
  out[6] = get_kernel_work_group_size(label) == 1024;
}

// launch: 1 / 1 <size=4 fill=1 dump>
// gives: 123
kernel void a_marker_waits_for_grandchildren(global int *out) {
  queue_t queue = get_default_queue();
  clk_event_t child, marker;
  void (^parent)(void) = ^{
    *out = 10 * *out;
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ *out += 2; });
  };
  enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), 0, NULL, &child, parent);
  retain_event(child), release_event(child);
  enqueue_marker(queue, 1, &child, &marker);
  enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 1, &marker, NULL, ^{ *out = 10 * *out + 3; });
  release_event(child), release_event(marker);
}

// launch: 1 / 1 <size=8 fill=0 dump>
// gives: 1 0
kernel void a_failed_event_cancels_what_waits_for_it(global int *out) {
  clk_event_t gate = create_user_event();
  out[0] = is_valid_event(gate);
  enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 1, &gate, NULL, ^{ out[1] = 9; });
  set_user_event_status(gate, -1);
  release_event(gate);
}

// launch: 1 / 1 <size=16 fill=0 dump>
// gives: 96 32 2 32
kernel void three_dimensions_and_sub_group_queries(global int *out) {
  size_t size[3] = {8, 4, 3}, group[3] = {4, 4, 3};
  ndrange_t range = ndrange_3D(size, group);
  void (^count)(void) = ^{ atomic_inc(out); };
  enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP, range, count);
  out[1] = get_kernel_max_sub_group_size_for_ndrange(range, count);
  out[2] = get_kernel_sub_group_count_for_ndrange(range, count);
  out[3] = get_kernel_preferred_work_group_size_multiple(count);
}

// launch: 1 / 1 <size=8 fill=0 dump>
// gives: 5 7
kernel void captures_of_structs_and_two_local_arguments(global int *out) {
  struct { char tag; long2 pair; } captured = {2, (long2)(3, 5)};
  void (^child)(local void *, local void *) = ^(local void *one, local void *other) {
    local int *a = one, *b = other;
    a[0] = captured.pair.x, b[1 + BUG] = captured.pair.y; // expect: out-of-bounds
    out[0] = a[0] + captured.tag, out[1] = BUG ? 0 : b[1] + captured.tag;
  };
  enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), child, 4u, 8u);
}
