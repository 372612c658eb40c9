// options: -cl-std=CL2.0
// What enqueued kernels take over from their parent, and how they are ordered among themselves.
#define ENQUEUE(items, ...) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(items), __VA_ARGS__)

// launch: 1 / 1 <image=2x1 format=R:SIGNED_INT32> 4 5 <sampler=nearest> <pipe=2 dump>
// gives: 4 5
kernel void images_and_pipes(read_only image2d_t image, sampler_t sampler, write_only pipe int out) {
  ENQUEUE(2, ^{
    int texel = read_imagei(image, sampler, (int2)(get_global_id(0) + BUG, 0)).x; // expect: out-of-bounds
    write_pipe(out, &texel);
  });
}

// launch: 1 / 1 <size=8> 4 5 <size=4 fill=0 dump>
// gives: 5
kernel void a_pointer_outside_its_buffer(global int *in, global int *out) {
  global int *shifted = in - 1000;
  ENQUEUE(1, ^{
    *out = shifted[1001 + BUG]; // expect: out-of-bounds
  });
}

// launch: 1 / 1 <size=8 fill=0 dump>
// gives: 3 4
kernel void pointers_into_the_parent(global int *out) {
  local int shared;
  int own = 3, *to_own = &own, *to_shared = &shared;
  int copy = shared = 4;
  ENQUEUE(1, ^{
    out[0] = BUG ? *to_own : own; // expect: dangling-pointer
    out[1] = BUG ? *to_shared : copy; // expect: dangling-pointer
  });
}

typedef struct {
  char tag;
  int value;
} Padded;

// launch: 1 / 1 <size=8 int fill=0 dump>
// gives: 1 2
kernel void unset_captures(global Padded *out) {
  Padded padded;
  padded.tag = 1;
  if (!BUG) padded.value = 2;
  ENQUEUE(1, ^{
    *out = padded; // expect: uninitialized
  });
}

// launch: 1 / 1 <size=8 fill=0 dump>
// gives: 4 4
kernel void a_forgotten_event(global int *out) {
  clk_event_t written = CLK_NULL_EVENT, passed;
  if (is_valid_event(written)) return;
  ENQUEUE(1, 0, NULL, &written, ^{ out[0] = 4; }); // expect: data-race
  enqueue_marker(get_default_queue(), 1, &written, &passed);
  ENQUEUE(1, !BUG, &passed, NULL, ^{ out[1] = out[0]; }); // expect: data-race
}

// launch: 3 / 3 <size=4 fill=7> <size=20 fill=0 dump>
// gives: 7 7 7 1 3
kernel void siblings_share_inputs_flags_and_counters(global int *in, global int *out) {
  int own = get_global_id(0);
  ENQUEUE(1, ^{ out[own] = *in, out[3] = 1 + BUG * own; }); // expect: data-race
  ENQUEUE(1, ^{ atomic_inc(out + 4); });
}

// launch: 1 / 1 <size=32 dump> 5 3 8 1 9 2 7 4 <size=4> 0 <size=4> 7
// gives: 1 2 3 4 5 7 8 9
kernel void quicksort(global int *items, int low, int high) {
  int pivot = items[high], middle = low;
  for (int i = low; i < high; i++) {
    int item = items[i];
    if (item < pivot) items[i] = items[middle], items[middle++] = item;
  }
  items[high] = items[middle], items[middle] = pivot;
  if (low < middle - 1) ENQUEUE(1, ^{ quicksort(items, low, middle - 1); });
  if (middle + 1 < high) ENQUEUE(1, ^{ quicksort(items, middle + 1, high); });
}
