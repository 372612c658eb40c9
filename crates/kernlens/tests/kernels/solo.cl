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
