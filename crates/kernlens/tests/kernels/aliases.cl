// launch: 1 / 1 <size=16 range=1:1:4 dump> <same=out>
// gives: 3 4 3 4
kernel void one_buffer_twice(global int *restrict out, const global int *restrict in) {
  for (int i = 0; i < 2; i++) out[i] = in[i + 2 - BUG]; // expect: restrict-alias
}

// launch: 4 / 2 <size=16 range=1:1:4> <same=a> <size=16 fill=0 dump>
// gives: 1 4 9 16
kernel void reading_through_both_is_allowed(global int *restrict a, global int *restrict b, global int *restrict out) {
  int i = get_global_id(0);
  out[i] = a[i] * b[i];
}

// launch: 1 / 1 <size=4 fill=5> <same=a> <size=8 range=1:1:2 dump> <same=out>
// gives: 12 2
kernel void two_pairs(const global int *a, const global int *b, global int *restrict out, const global int *in) {
  out[0] = *a + *b + in[1 - BUG]; // expect: restrict-alias
}

// launch: 2 / 2 <size=32 range=1:1:8 dump>
// gives: 4 6 3 4 12 14 7 8
void accumulate(global int *restrict total, global int *restrict part) {
  for (int i = 0; i < 2; i++) total[i] += part[i]; // expect: restrict-alias
}
kernel void parameters_of_a_helper(global int *data) {
  global int *own = data + 4 * get_global_id(0);
  accumulate(own, own + 2 - BUG);
}

// launch: 1 / 1 <size=8 fill=1 dump>
// gives: 3 2
kernel void promise_ends_with_its_block(global int *data) {
  {
    global int *restrict only = data;
    global int *derived = only + 1;
    only[0] = 2, *derived = only[0];
    if (BUG) data[0] = 9; // expect: restrict-alias
  }
  data[0] += 1;
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 3
void swap(int *restrict a, int *restrict b) {
  *a ^= *b, *b ^= *a, *a ^= *b; // expect: restrict-alias
}
kernel void private_variables(global int *out) {
  int pair[2] = {1, 3};
  swap(pair, pair + 1 - BUG);
  *out = pair[0];
}

// launch: 4 / 4 <size=32 range=1:1:8 dump>
// gives: 1 2 3 4 4 3 2 1
void reverse(global int *restrict to, global const int *restrict from) {
  int i = get_local_id(0), value = from[3 - i];
  barrier(CLK_GLOBAL_MEM_FENCE);
  to[i] = value; // expect: restrict-alias
}
kernel void in_place_across_a_barrier(global int *data) { reverse(data + (BUG ? 0 : 4), data); }
