// launch: 8 / 4 <size=28 range=0:1:6> <size=28 fill=0 dump> <size=4> 7
// gives: 0 2 4 6 8 10 12
kernel void past_the_end(global const int *in, global int *out, int n) {
  int i = get_global_id(0);
  if (i < n + BUG)
    out[i] = 2 * in[i]; // expect: out-of-bounds
}

// launch: 2 / 2 <size=8> 1 2 <size=8 fill=0 dump> <size=8> 70368744177664
// gives: 1 2
kernel void as_far_as_the_next_buffer(global const int *in, global int *out, long far) {
  out[get_global_id(0)] = in[get_global_id(0) + BUG * far]; // expect: out-of-bounds
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 5
kernel void read_that_is_never_used(global int *out) {
  int pair[2] = {4, 5};
  int j = 1 + BUG;
  int unused = pair[j]; // expect: out-of-bounds
  *out = pair[1];
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 3
kernel void literal_index_of_a_scalar(global int *out) {
  int x = 3;
  *out = (&x)[BUG]; // expect: out-of-bounds
}

// launch: 3 / 3 <size=12 fill=0 dump>
// gives: 2 3 5
constant int PRIMES[3] = {2, 3, 5};
kernel void constant_table(global int *out) {
  out[get_global_id(0)] = PRIMES[get_global_id(0) + BUG]; // expect: out-of-bounds
}

// launch: 4 / 4 <size=16 fill=0 dump> <size=16>
// gives: 3 2 1 0
kernel void local_argument(global int *out, local int *tile) {
  int l = get_local_id(0);
  tile[l] = l;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[l] = tile[3 - l - BUG]; // expect: out-of-bounds
}

// launch: 2x2 / 2x2 <size=16 fill=0 dump>
// gives: 1 2 3 4
kernel void row_of_a_private_array(global int *out) {
  int grid[2][2] = {{1, 2}, {3, 4}};
  int x = get_global_id(0), y = get_global_id(1);
  out[2 * y + x] = grid[y * !BUG][x + BUG]; // expect: out-of-bounds
}

// launch: 1 / 1 <size=12 fill=0 dump>
// gives: 10 10 10
kernel void a_pointer_may_walk_all_rows(global int *out) {
  int grid[2][2] = {{1, 2}, {3, 4}};
  int *first = &grid[0][0];
  for (int i = 0; i < 4 + BUG; i++) {
    out[0] += first[i]; // expect: out-of-bounds
    out[1] += (&grid[0][0])[i % 4];
    out[2] += ((int *)grid)[i % 4];
  }
}

// launch: 2 / 2 <size=32 int range=1:1:8> <size=8 fill=0 dump>
// gives: 5 13
typedef struct { int id; int part[2]; int next; } Item;
int sum(global const int *values, int count) {
  int total = 0;
  for (int i = 0; i < count; i++)
    total += values[i]; // expect: out-of-bounds
  return total;
}
kernel void a_pointer_stays_in_its_member(global const Item *items, global int *out) {
  out[get_global_id(0)] = sum(items[get_global_id(0)].part, 2 + BUG);
}

// launch: 1 / 1 <size=16 int> 3 7 8 9 <size=4 fill=0 dump>
// gives: 24
typedef struct { int length; int data[1]; } Open;
kernel void last_member_of_one_is_open_ended(global const Open *list, global int *out) {
  for (int i = 0; i < list->length + BUG; i++)
    *out += list->data[i]; // expect: out-of-bounds
}

// launch: 1 / 1 <size=12 int> 1 2 3 <size=4 fill=0 dump>
// gives: 3
typedef struct { int head[2]; int tail; } Headed;
kernel void first_member_converts_back_to_its_struct(global Headed *whole, global int *out) {
  global int *head = whole->head;
  *out = ((global Headed *)head)->tail;
}

// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 11 12 13 14
kernel void vector_component(global int *out) {
  int4 v = (int4)(1, 2, 3, 4);
  int i = get_global_id(0);
  v[i + BUG] += 10; // expect: out-of-bounds
  out[i] = v[i];
}

// launch: 1 / 1 <size=28 range=0:1:6> <size=12 fill=0 dump>
// gives: 3 4 5
kernel void vector_that_straddles_the_end(global const float *in, global float *out) {
  vstore3(vload3(1, in + 2 * BUG), 0, out); // expect: out-of-bounds
}

// launch: 2 / 2 <size=32 int range=1:1:8> <size=32 int fill=0 dump>
// gives: 5 6 7 8 1 2 3 4
kernel void copy_of_a_struct(global const Item *in, global Item *out) {
  out[get_global_id(0)] = in[1 + BUG - get_global_id(0)]; // expect: out-of-bounds
}

// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 0 1 0 0
kernel void atomic(global int *bins) {
  if (get_global_id(0) == 1)
    atomic_inc(&bins[1 + 3 * BUG]); // expect: out-of-bounds
}

// launch: 1 / 1 <size=4 fill=0 ro> <size=4 fill=0 wo dump>
// gives: 1
kernel void read_only_and_write_only(global int *in, global int *out) {
  if (BUG) {
    *in = 1; // expect: access-violation
    int old = *out; // expect: access-violation
  }
  *out = 1;
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 2
kernel void write_to_constant_memory(global int *out) {
  *out = PRIMES[0];
  if (BUG)
    *(global int *)(size_t)PRIMES = 1; // expect: access-violation
}

// launch: 1 / 1 <size=12 range=0:1:11> <size=8 fill=0 dump hex>
// gives: 0x07060504 0x04030201
typedef struct __attribute__((packed)) { uchar tag; uint value; } Packed;
kernel void alignment(global const uchar *bytes, global uint *out) {
  out[0] = *(global const uint *)(bytes + 4 + BUG); // expect: misaligned
  out[1] = ((global const Packed *)bytes)->value;
}

// launch: 1 / 1 <size=16 fill=0 dump>
// gives: 4 5 6 7
kernel void alignment_in_an_array_variable(global float4 *out) {
  float values[9] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
  *out = *(float4 *)&values[4 + BUG]; // expect: misaligned
}
