// launch: 6 / 6 <size=24 fill=0 dump>
// gives: 11 10 100 7 7 1000
kernel void switch_with_fall_through(global int *out) {
  int i = get_global_id(0), value = 0;
  switch (i) {
  case 0: value += 1;
  case 1: value += 10; break;
  case 2: value = 100; break;
  case 5: out[i] = 1000; return;
  default: value = 7;
  }
  out[i] = value;
}

// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 33 32 33 32
kernel void jump_into_a_loop(global int *out) {
  int i = get_global_id(0), value = 0, round = 0;
  if (i & 1)
    goto middle;
  for (; round < 3; round++) {
    value += 1;
  middle:
    value += 10;
  }
  out[i] = value;
}

// launch: 4 / 4 <size=32 fill=0 dump>
// gives: 0 0 1 0 0 1 1 1
kernel void values_leave_nested_loops(global int *out) {
  int i = get_global_id(0), x, y;
  for (y = 0; y < 2; y++)
    for (x = 0; x < 2; x++)
      if (2 * y + x == i)
        goto found;
found:
  out[2 * i] = x;
  out[2 * i + 1] = y;
}

// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 123 231 312 123
kernel void variables_rotate(global int *out) {
  int i = get_global_id(0), a = 1 + out[i], b = 2 + out[i], c = 3 + out[i];
  for (int round = 0; round < i; round++) {
    int first = a;
    a = b, b = c, c = first;
  }
  out[i] = 100 * a + 10 * b + c;
}

// launch: 3 / 3 <size=12 fill=0 dump>
// gives: 65536 65537 131074
#define TWICE(name, inner) int name(int x, global int *p) { return inner(inner(x, p), p); }
int step(int x, global int *p) { return x + 1 + *p; } // expect: out-of-bounds
TWICE(f1, step) TWICE(f2, f1) TWICE(f3, f2) TWICE(f4, f3) TWICE(f5, f4) TWICE(f6, f5) TWICE(f7, f6) TWICE(f8, f7)
TWICE(f9, f8) TWICE(f10, f9) TWICE(f11, f10) TWICE(f12, f11) TWICE(f13, f12) TWICE(f14, f13) TWICE(f15, f14)
TWICE(f16, f15)
kernel void calls_that_cannot_all_be_inlined(global int *out) {
  int i = get_global_id(0), value = BUG ? f2(i, out + 3) : f16(i, out + i);
  if (i == 2 && !BUG)
    value = f16(value, out + i);
  out[i] = value;
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 2 2
inline void bump(global int *out) { out[get_global_id(0)]++; }
kernel void calls_a_kernel(global int *out);
kernel void callee(global int *out) { bump(out); }
kernel void calls_a_kernel(global int *out) {
  callee(out);
  callee(out);
}

// launch: 2x2x2 / 1x2x1 <size=32 fill=0 dump>
// gives: 3000 3001 3110 3111 3002 3003 3112 3113
kernel void ids(global int *out) {
  int index = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
  int beyond = get_global_id(3) + get_local_size(7) * get_num_groups(index + 3) - 1;
  out[index] = 1000 * get_work_dim() + 100 * get_local_id(1) + 10 * get_global_id(1) + get_group_id(0)
      + 2 * get_group_id(2) + beyond;
}
