// options: -cl-std=CL2.0
// What clang accepts beyond OpenCL C.
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable

typedef struct __attribute__((packed)) {
  uint low : 20, high : 4;
} Three;
typedef struct __attribute__((packed)) {
  long low : 36, high : 4;
} Five;

// launch: 1 / 1 <size=6 uchar fill=0 dump> <size=8 fill=0 dump>
// gives: 0 0 0 2 1 48 -3
kernel void packed_bit_fields(global Three *three, global long *out) {
  three[1].low = 258, three[1].high = 3;
  Five five;
  five.low = -3;
  *out = BUG ? five.high : five.low; // expect: uninitialized
}

// launch: 1 / 1 <size=16> 1 2 3 4 <size=16 fill=0 dump>
// gives: -5 10 0.44 0.08
kernel void complex_numbers(global float *in, global float *out) {
  float _Complex a = __builtin_complex(in[0], in[1]), b = __builtin_complex(in[2], in[3]);
  float _Complex product = a * b, quotient = a / b;
  out[0] = __real__ product, out[1] = __imag__ product, out[2] = __real__ quotient, out[3] = __imag__ quotient;
}

global int prepared;
__attribute__((constructor)) void prepare(void) { prepared = 5; }

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 5
kernel void after_a_constructor(global int *out) { *out = prepared; }

// launch: 3 / 3 <size=4 fill=12 dump>
// gives: -9
kernel void atomic_nand(global int *bits) { __sync_fetch_and_nand(bits, 10); }

// launch: 1 / 1 <size=4> 2.5 <size=4> -2 <size=64 fill=0 dump>
// gives: 3 2 -2 1 0 1 1 4294967295
kernel void compiler_builtins(float x, int negative, global long *out) {
  __asm__ volatile("" ::: "memory");
  out[0] = __builtin_lroundf(x), out[1] = __builtin_lrintf(x);
  out[2] = __builtin_elementwise_minimum(x, (float)negative), out[3] = isnan(__builtin_elementwise_maximum(x, NAN));
  uint sum;
  out[4] = __builtin_add_overflow(negative, 3u, &sum), out[5] = sum;
  out[6] = __builtin_add_overflow(negative, 1u, &sum), out[7] = sum;
}
