// Hot runs of arithmetic become machine code. Each bug comes in a late round, in one work-item.

#define ROUNDS 400
#define LATE (BUG && i == ROUNDS - 7 && own == 41)

// launch: 64 / 64 <size=256 range=0:1:63> <size=4 fill=0 dump>
// gives: 806400
kernel void overflow(global const int *in, global int *total) {
  int own = in[get_global_id(0)], sum = 0;
  for (int i = 0; i < ROUNDS; i++) {
    int extra = LATE ? INT_MAX : 0;
    sum = ((sum ^ own) ^ own) + (own | extra); // expect: signed-overflow
  }
  atomic_add(total, sum);
}

// launch: 64 / 64 <size=256 range=0:1:63> <size=4 fill=0 dump>
// gives: 12800
kernel void lanes_that_wait_cannot_overflow(global const int *in, global int *total) {
  int own = in[get_global_id(0)], start = (own & 1) * INT_MAX, count = 0;
  for (int i = 0; i < ROUNDS; i++)
    if (own % 2 == 0) count += (((start ^ i) | 1) + own + own) & 1;
  atomic_add(total, count);
}

// launch: 64 / 64 <size=256 range=0:1:63> <size=4 fill=0 dump>
// gives: 12800
kernel void unset_operand(global const int *in, global int *total) {
  int own = in[get_global_id(0)], count = 0;
  for (int i = 0; i < ROUNDS; i++) {
    int next;
    if (!LATE) next = own;
    if ((((next ^ i) << 3) >> 3) & 1) count++; // expect: uninitialized
  }
  atomic_add(total, count);
}
