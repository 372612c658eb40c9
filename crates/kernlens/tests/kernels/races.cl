// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 1 2 3 0
kernel void missing_barrier(global int *out) {
  local int tile[4];
  int l = get_local_id(0);
  tile[l] = l; // expect: data-race
  if (!BUG)
    barrier(CLK_LOCAL_MEM_FENCE);
  out[l] = tile[(l + 1) % 4]; // expect: data-race
}

// launch: 2 / 2 <size=8 fill=0> <size=8 fill=0 dump>
// gives: 2 1
kernel void wrong_fence(global int *scratch, global int *out) {
  int l = get_local_id(0);
  scratch[l] = l + 1; // expect: data-race
  barrier(BUG ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
  out[l] = scratch[1 - l]; // expect: data-race
}

// launch: 4x2 / 2x2 <size=8 fill=0 dump>
// gives: 10 12
kernel void between_groups_in_two_dimensions(global int *out) {
  if (get_local_id(0) == 0 && get_global_id(1) == 1)
    out[get_group_id(0) * !BUG] = 10 + get_global_id(0); // expect: data-race
}

// launch: 4 / 2 <size=4 fill=0 dump>
// gives: 7
kernel void equal_writes_and_then_different_ones(global int *out) {
  *out = 7;
  if (BUG)
    *out = get_global_id(0); // expect: data-race
}

// launch: 4 / 4 <size=4 fill=0 dump> <size=16 fill=0>
// gives: 7
kernel void read_against_an_equal_write(global int *flag, global int *out) {
  *flag = 7; // expect: data-race
  if (BUG)
    out[get_global_id(0)] = *flag; // expect: data-race
}

// launch: 4 / 4 <size=4 fill=0 dump>
// gives: 1 2 3 4
kernel void neighbouring_bytes(global uchar *out) {
  int i = get_global_id(0);
  out[i] = i + 1; // expect: data-race
  if (BUG && i == 0)
    ((global ushort *)out)[1] = 0x0400; // expect: data-race
}

// launch: 2 / 2 <size=16 range=1:1:4 dump>
// gives: 3 2 4 4
kernel void components_of_one_vector(global int4 *v) {
  if (get_global_id(0) == 0)
    v->x += v->y; // expect: data-race
  else if (BUG)
    v->yz = 9; // expect: data-race
  else
    v->z = v->w;
}

// launch: 2 / 2 <size=16 int range=1:1:4 dump>
// gives: 4 2 2 4
typedef struct { int own; int shown; } Pair;
kernel void fields_of_neighbouring_structs(global Pair *pairs) {
  int i = get_global_id(0);
  pairs[i].own = BUG ? pairs[1 - i].own : pairs[1 - i].shown; // expect: data-race
}

// launch: 8 / 4 <size=4 fill=0 dump> <size=4 fill=0>
// gives: 8
kernel void plain_read_of_a_counter(global int *counter, global int *seen) {
  atomic_inc(counter); // expect: data-race
  if (BUG && get_global_id(0) == 7)
    *seen = *counter; // expect: data-race
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 5 5
kernel void failed_swap_only_reads(global int *out) {
  local int value;
  if (get_local_id(0) == 0)
    value = 5;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_local_id(0)] = get_local_id(0) ? value : atomic_cmpxchg(&value, BUG ? 5 : 0, 6); // expect: data-race
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 1 2
void put(global int *place, int value) {
  *place = value; // expect: data-race
}
kernel void in_a_helper(global int *out) {
  if (get_global_id(0) == 0)
    put(out, 1); // expect: data-race
  else
    put(out + !BUG, 2); // expect: data-race
}

// launch: 64 / 64 <size=1048576 fill=0> <size=4 fill=0 dump>
// gives: 1
kernel void late_in_a_long_irregular_loop(global int *cells, global int *out) {
  int i = get_global_id(0);
  for (int k = 0; k < 4096; k++)
    cells[(k * 37 % 4096) * 64 + (i ^ (k & 63))] += i + 1; // expect: data-race
  if (i == BUG)
    *out = cells[0]; // expect: data-race
}
