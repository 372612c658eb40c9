// launch: 2 / 2 <null> <size=8 fill=0 dump>
// gives: 7 7
kernel void null_argument(global const int *optional, global int *out) {
  int i = get_global_id(0);
  out[i] = optional || BUG ? optional[i] : 7; // expect: null-pointer
}

// launch: 4 / 4 <size=16 range=1:1:4> <size=16 range=10:10:40> <size=16 fill=0 dump>
// gives: 10 2 30 4
kernel void each_lane_has_its_own_object(global int *a, global int *b, global int *out) {
  int i = get_global_id(0);
  global int *choice = i & 1 ? a : BUG && i == 2 ? 0 : b;
  out[i] = choice[i]; // expect: null-pointer
}

// launch: 2 / 2 <size=8> 1 2 <size=8> 3 4 <size=8 fill=0 dump>
// gives: 1 4
kernel void through_private_memory(global int *a, global int *b, global int *out) {
  int i = get_global_id(0);
  global int *table[2] = {a + BUG * (1L << 46), b};
  out[i] = table[i][i]; // expect: out-of-bounds
}

// launch: 2 / 2 <size=8> 1 2 <size=8 fill=0 dump>
// gives: 2 1
typedef struct { global int *at; int unused; } Holder;
kernel void through_local_memory_and_a_copy(global int *a, global int *out) {
  local Holder holders[2];
  int i = get_local_id(0);
  Holder own = {a + i - 1 + BUG * (1L << 46), 0};
  holders[i] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = holders[1 - i].at[1]; // expect: out-of-bounds
}

// launch: 2 / 2 <size=8> 1 2 <size=8 fill=0 dump> <size=16 fill=0>
// gives: 1 2
kernel void through_an_integer_in_memory(global int *a, global int *out, global ulong *spill) {
  int i = get_global_id(0);
  spill[i] = (ulong)a + 4 * i + ((ulong)BUG << 48);
  out[i] = *(global int *)(spill[i] & ~3UL); // expect: out-of-bounds
}

// launch: 1 / 1 <size=4> 1 <size=4> 2 <size=4 fill=0 dump>
// gives: 2
kernel void integers_may_lead_from_one_buffer_to_another(global int *a, global int *b, global int *out) {
  ulong gap = (ulong)b - (ulong)a;
  *out = *(global int *)((ulong)a + gap);
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 0
kernel void made_up_address(global int *out) {
  if (BUG)
    *(global int *)0x7f0012345678 = 1; // expect: out-of-bounds
}

// launch: 1 / 1 <size=12 int> 1 2 3 <size=4 fill=0 dump>
// gives: 2
typedef struct { int part[2]; int other; } Parts;
kernel void member_bounds_survive_memory(global Parts *parts, global int *out) {
  global int *kept[2] = {parts->part, out};
  *out = kept[get_global_id(0)][1 + BUG]; // expect: out-of-bounds
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 5 6
kernel void past_the_end_of_a_block(global int *out) {
  int outer = 5 + get_global_id(0), *p = &outer;
  {
    int inner = 1;
    if (BUG)
      p = &inner;
  }
  out[get_global_id(0)] = *p; // expect: dangling-pointer
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 3 3
kernel void from_an_earlier_round(global int *out) {
  int *previous = 0;
  for (int round = 0; round < 3; round++) {
    int value[1] = {round};
    if (!BUG)
      previous = value;
    if (previous)
      out[get_global_id(0)] += *previous; // expect: dangling-pointer
    previous = value;
  }
}

// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 0 1 2 3
kernel void lanes_leave_a_block_in_different_rounds(global int *out) {
  for (int round = 0;; round++) {
    int values[2] = {round, round};
    if (round == get_global_id(0)) {
      out[round] = values[round & 1];
      break;
    }
  }
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 0 1
kernel void private_memory_of_another_item(global int *out) {
  private int *local shared[2];
  int i = get_local_id(0), own = i;
  shared[i] = &own;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = *shared[i ^ BUG]; // expect: dangling-pointer
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 110 121
constant char *constant WORDS[2] = {"no", "yes"};
kernel void pointers_in_an_initialiser(global int *out) {
  out[get_global_id(0)] = WORDS[get_global_id(0)][3 * BUG]; // expect: out-of-bounds
}

// launch: 1 / 1 <size=8 fill=0 dump>
// gives: 0 2
kernel void cast_of_a_sum(global uint *out) {
  uchar bytes[16] = {0};
  local float floats[16];
  out[0] = *(uint *)(bytes + (BUG ? 1 : 4)); // expect: misaligned
  *(local float4 *)(floats + (BUG ? 1 : 4)) = 2; // expect: misaligned
  out[1] = floats[4];
}

// launch: 1 / 1 <size=4 fill=1>
// gives: 1065353219
kernel void what_older_compilers_only_warn_of(global float *out) {
  const three = 3;
  global int *bits = out;
  ulong address = bits;
  printf("%d\n", *(global int *)address + three);
}

// launch: 1 / 1 <size=16 int fill=0 dump>
// gives: 0 3 0 0
typedef struct { int x[2], y[2]; } TwoArrays;
kernel void member_bounds_survive_a_copy_as_numbers(global TwoArrays *record) {
  global int *p = record->x, *q;
  ulong bits[1];
  __builtin_memcpy(bits, &p, 8);
  __builtin_memcpy(&q, bits, 8);
  q[1 + BUG] = 3; // expect: out-of-bounds
}
