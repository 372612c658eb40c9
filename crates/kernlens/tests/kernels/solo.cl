// A loop that one work-item runs for long becomes machine code. Each bug comes in a late round.

#define ROUNDS 3000
#define LATE (BUG && i == ROUNDS - 7)

// launch: 1 / 1 <size=12000 range=1:1:3000> <size=4 fill=0 dump>
// gives: 4501500
kernel void bounds(global const int *in, global int *out) {
  int sum = 0;
  for (int i = 0; i < ROUNDS; i++) sum += in[i + 7 * LATE]; // expect: out-of-bounds
  *out = sum;
}

// launch: 1 / 1 <size=12000 fill=0> <size=4 fill=0 dump>
// gives: 2999
kernel void alignment(global int *cells, global int *out) {
  for (int i = 0; i < ROUNDS; i++) *(global int *)((global char *)(cells + i) + LATE) = i; // expect: misaligned
  *out = cells[ROUNDS - 1];
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 6000
kernel void arithmetic(global int *out) {
  int sum = 0;
  for (int i = 0; i < ROUNDS; i++) {
    sum += LATE ? INT_MAX : 1; // expect: signed-overflow
    sum += 1 / !LATE; // expect: division-by-zero
  }
  *out = sum;
}

// launch: 1 / 1 <size=12000 noinit> <size=4 fill=0 dump>
// gives: 1500
kernel void unset_memory(global int *cells, global int *out) {
  for (int i = 0; i < ROUNDS; i++) if (!LATE) cells[i] = i;
  int odd = 0;
  for (int i = 0; i < ROUNDS; i++) if (cells[i] & 1) odd++; // expect: uninitialized
  *out = odd;
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 2999
kernel void unset_variable(global int *out) {
  int last = 0;
  for (int i = 0; i < ROUNDS; i++) {
    int next;
    if (!LATE) next = i;
    if (next > last) last = next; // expect: uninitialized
  }
  *out = last;
}

// launch: 2 / 2 <size=12004 fill=0> <size=8 fill=0 dump>
// gives: 2999 5
kernel void beside_another_work_item(global int *cells, global int *out) {
  int own = get_global_id(0);
  if (own == 1) cells[ROUNDS] = 5;
  for (int i = 0; i < ROUNDS * (1 - own); i++) cells[LATE ? ROUNDS : i] = i; // expect: data-race
  out[own] = cells[ROUNDS - 1 + own];
}

// launch: 1 / 1 <size=8 fill=0 dump>
// gives: 375 1126125
kernel void private_arrays(global int *out) {
  ushort counts[8];
  double sums[4];
  for (int i = 0; i < 8; i++) counts[i] = sums[i % 4] = 0;
  for (int i = 0; i < ROUNDS; i++) {
    counts[i % 8 + 8 * LATE]++; // expect: out-of-bounds
    sums[i % 4] += i + 0.5;
  }
  out[0] = counts[5];
  out[1] = sums[3];
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 1500
kernel void each_lifetime_starts_unset(global int *out) {
  int odd = 0;
  for (int i = 0; i < ROUNDS; i++) {
    int pair[2];
    pair[(i + LATE) % 2] = i;
    if (pair[i % 2] & 1) odd++; // expect: uninitialized
  }
  *out = odd;
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 4498500
kernel void earlier_lifetime(global int *out) {
  int sum = 0, *last = 0;
  for (int i = 0; i < ROUNDS; i++) {
    int pair[2];
    pair[i % 2] = i;
    sum += (LATE ? last : pair)[i % 2]; // expect: dangling-pointer
    last = pair;
  }
  *out = sum;
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 1500
kernel void local_array(global int *out) {
  local uchar cells[ROUNDS];
  for (int i = 0; i < ROUNDS; i++) if (!LATE) cells[i] = i;
  int odd = 0;
  for (int i = 0; i < ROUNDS; i++) if (cells[i] & 1) odd++; // expect: uninitialized
  *out = odd;
}

// launch: 3 / 3 <size=36000 range=1:1:9000> <size=12 fill=0 dump>
// gives: 4501500 13501500 22501500
kernel void a_few_work_items(global const int *in, global int *out) {
  int own = get_global_id(0), sum = 0;
  for (int i = 0; i < ROUNDS; i++) sum += in[own * ROUNDS + i + 7 * LATE]; // expect: out-of-bounds
  out[own] = sum;
}

// launch: 4 / 2 <size=16 fill=0 dump>
// gives: 0 4500 9000 13500
kernel void a_few_that_part_and_leave_at_different_rounds(global int *out) {
  int own = get_global_id(0), sum = 0;
  for (int i = 0; i < own * ROUNDS; i++) {
    if ((i + own) % 2) sum += 2 / !LATE; // expect: division-by-zero
    else sum++;
  }
  out[own] = sum;
}
