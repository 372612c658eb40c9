// options: -cl-std=CL2.0
// clang cannot compile these for SPIR, so this file takes the other route.

// launch: 1 / 1 <size=12 fill=0 dump>
// gives: 0 0 7
kernel void null_queue_and_event(global int *out) {
  queue_t queue = get_default_queue();
  clk_event_t event = CLK_NULL_EVENT;
  out[0] = queue == CLK_NULL_QUEUE, out[1] = is_valid_event(event);
  enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ out[2 + BUG] = 7; }); // expect: out-of-bounds
}
