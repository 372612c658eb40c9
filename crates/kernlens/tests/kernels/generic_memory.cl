// options: -cl-std=CL2.0

int space_of(int *pointer) { return 100 * !!to_global(pointer) + 10 * !!to_local(pointer) + !!to_private(pointer); }

// launch: 3 / 3 <size=24 fill=5 dump>
// gives: 6 8 10 100 10 1
kernel void pointers_to_three_spaces(global int *out) {
  local int shared[1];
  int i = get_local_id(0), own[1] = {9};
  if (i == 1) shared[0] = 7;
  int *pointer = i == 0 ? (int *)out : i == 1 ? (int *)shared : (int *)own;
  pointer[BUG && i == 1] += 1; // expect: out-of-bounds
  out[i] = *pointer, out[3 + i] = space_of(pointer);
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 4
kernel void cast_to_the_wrong_space(global int *out) {
  local int shared;
  shared = *out = 4;
  int *pointer = BUG ? (int *)&shared : (int *)out;
  *out = *(global int *)pointer; // expect: access-violation
}

global int table[4] = {1, 2, 3, 4};
global int *global second = &table[1];
global atomic_int visits = ATOMIC_VAR_INIT(10);

// launch: 4 / 2 <size=20 fill=0 dump>
// gives: 2 3 4 2 1
kernel void program_scope_variables(global int *out) {
  static global int counted;
  int i = get_global_id(0);
  out[i] = second[i % (3 + BUG)]; // expect: out-of-bounds
  if (atomic_fetch_add(&visits, 1) == 13) out[4] = ++counted;
}

// launch: 5 / 2 offset=10 dimensions=1 <size=20 fill=0 dump>
// gives: 110220 111220 112221 113221 114122
kernel void smaller_last_group_and_an_offset(global int *out) {
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_linear_id()] = get_work_dim() * 100000 + get_global_id(0) * 1000 + get_local_size(0) * 100 +
                                get_enqueued_local_size(0) * 10 + get_group_id(0);
}

// launch: 3x3 / 2x2 <size=36 fill=0 dump>
// gives: 40 41 20 42 43 21 20 21 10
kernel void smaller_groups_in_two_dimensions(global int *out) {
  out[get_global_linear_id()] = 10 * work_group_reduce_add(1) + get_local_linear_id();
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 7 11
kernel void blocks(global int *out) {
  int i = get_global_id(0), scale = 4;
  int (^line)(int) = ^(int x) { return x * scale + 7; };
  out[i] = line(i);
}
