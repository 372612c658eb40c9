// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 1 0
kernel void decides_a_branch(global int *out) {
  int chosen; // expect: uninitialized
  if (get_global_id(0) == 0)
    chosen = 1;
  else if (!BUG)
    chosen = 0;
  if (chosen) // expect: uninitialized
    out[get_global_id(0)] = 1;
}

// launch: 1 / 1 <size=4> 8 <size=8 fill=0 dump>
// gives: 8 4
kernel void decides_an_address_or_a_divisor(global int *in, global int *out) {
  int index, divisor;
  if (!BUG)
    index = 0, divisor = 2;
  out[0] = in[index]; // expect: uninitialized
  out[1] = *in / divisor; // expect: uninitialized
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 1
kernel void pointer_that_was_never_set(global int *out) {
  global int *p;
  if (!BUG)
    p = out;
  *p = 1; // expect: uninitialized
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 3 0
kernel void unset_only_where_unused(global int *out) {
  int i = get_global_id(0), value;
  if (i == 0)
    value = 1;
  int tripled = 3 * value;
  out[i] = i == 0 ? tripled : 0;
}

// launch: 1 / 1 <size=12 fill=0 dump>
// gives: 5 0 255
kernel void bits_are_tracked(global uint *out) {
  uint word;
  word = (word & ~15u) | 5;
  out[0] = word & (15 + 16 * BUG); // expect: uninitialized
  out[1] = (word << 28 >> 31) + word * 0;
  out[2] = (uchar)(word | 0xf0 | 10);
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 2
kernel void renewed_in_each_round(global int *out) {
  for (int round = 0; round < 2; round++) {
    int fresh;
    if (round == 0 || !BUG)
      fresh = 1;
    *out += fresh; // expect: uninitialized
  }
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 1 -1
int sign_of(int x) {
  if (x > 0)
    return 1;
  if (!BUG)
    return -1;
}
kernel void missing_return(global int *out) {
  out[get_global_id(0)] = sign_of(1 - (int)get_global_id(0)); // expect: uninitialized
}

// launch: 2 / 2 <size=8 noinit> <size=8 fill=0 dump>
// gives: 4 4
kernel void origin_is_the_first_read(global int *fresh, global int *out) {
  local int staged[2];
  int l = get_local_id(0), kept[2];
  if (!BUG || l == 0)
    fresh[l] = 4;
  int value = fresh[l]; // expect: uninitialized
  kept[l] = value;
  staged[l] = kept[l];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[l] = staged[1 - l]; // expect: uninitialized
}

// launch: 4 / 2 <size=8 fill=0 dump>
// gives: 2 2
kernel void local_memory_is_fresh_for_each_group(global int *out) {
  local int count;
  if (get_local_id(0) == 0 && (!BUG || get_group_id(0) == 0))
    count = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&count); // expect: uninitialized
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_group_id(0)] = count; // expect: uninitialized
}

// launch: 2 / 2 <size=4 noinit dump>
// gives: 1
kernel void atomic_on_a_fresh_buffer(global int *counter) {
  if (BUG)
    atomic_inc(counter); // expect: uninitialized
  else
    atomic_xchg(counter, 1);
}

// launch: 1 / 1 <size=16 int fill=0 dump> <size=16 fill=0> <size=16 int fill=0>
// gives: 1 2 3 0
typedef struct { char tag; int value; union { char small; long large; } extra; } Padded;
Padded make(void) {
  Padded made;
  made.tag = 1;
  if (!BUG)
    made.value = 2;
  made.extra.small = 3;
  return made;
}
kernel void padding_may_be_copied(global Padded *out, global uchar *bytes, global Padded *again) {
  Padded made = make();
  *out = made; // expect: uninitialized
  made.value = 2;
  for (int i = 0; i < sizeof made; i++)
    bytes[i] = ((uchar *)&made)[i];
  *again = *out;
}

// launch: 1 / 1 <size=16 fill=0 dump> <size=16 fill=0 dump>
// gives: 1 2 3 0 1 2 3 4
kernel void vectors_are_filled_component_by_component(global float3 *three, global float4 *four) {
  float4 v;
  v.xy = (float2)(1, 2);
  v.z = 3;
  *three = v.xyz;
  if (!BUG)
    v.w = 4;
  *four = v; // expect: uninitialized
}

// launch: 1 / 1
// gives: 3
kernel void printed(void) {
  int value;
  if (!BUG)
    value = 3;
  printf("%d\n", value); // expect: uninitialized
}

// launch: 1 / 1 <size=8 fill=0 dump>
// gives: 1
kernel void larger_member_of_a_union(global double *out) {
  union { int i; double d; } u;
  if (BUG) u.i = 1; else u.d = 1;
  *out = u.d; // expect: uninitialized
}

// launch: 1 / 1 <size=16 fill=0 dump>
// gives: 3 4 3 4
kernel void declared_near_a_label(global int *out) {
  for (int round = 0; round < 2; round++) {
    if (out[round] < 0) goto next;
    int one, many[2];
    if (round == 0 || !BUG) one = 3, many[1] = 4;
    out[2 * round] = one; // expect: uninitialized
    out[2 * round + 1] = many[1]; // expect: uninitialized
  next:;
  }
}
