// launch: 4 / 4 <size=16> 7 -7 9 -9 <size=16> 2 2 -4 -4 <size=32 fill=0 dump>
// gives: 3 1 -3 -1 -2 1 2 -1
kernel void division(global int *a, global int *b, global int *out) {
  int i = get_global_id(0), divisor = BUG && i == 2 ? 0 : b[i];
  out[2 * i] = a[i] / divisor; // expect: division-by-zero
  out[2 * i + 1] = a[i] % divisor; // expect: division-by-zero
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 6 3 2 1
kernel void division_of_vectors(global uchar4 *out) {
  *out = (uchar4)(6) / (uchar4)(1, 2, 3 * (out->z == BUG), 4); // expect: division-by-zero
}

// launch: 1 / 1 <size=4> 5 <size=4 fill=0 dump>
// gives: 5
kernel void divisor_that_an_optimiser_would_fold(global int *in, global int *out) {
  int divisor = !BUG;
  *out = *in / divisor; // expect: division-by-zero
}

// launch: 2 / 2 <size=4> 2147483646 <size=24 fill=0 dump>
// gives: 2147483646 2147483647 -2147483647 -2147483648 2147483646 2147483646
kernel void overflow_of_int(int big, global int *out) {
  int i = get_global_id(0);
  out[i] = big + i + BUG; // expect: signed-overflow
  out[2 + i] = -big - 1 - i - BUG; // expect: signed-overflow
  out[4 + i] = big * (1 + BUG * i); // expect: signed-overflow
}

// launch: 1 / 1 <size=8> -9223372036854775807 <size=16 fill=0 dump>
// gives: 9223372036854775807 9223372036854775807
kernel void overflow_of_long(long least, global long *out) {
  out[0] = -(least - BUG); // expect: signed-overflow
  out[1] = (least - BUG) / -1; // expect: signed-overflow
}

// launch: 1 / 1 <size=4> 127 <size=16 fill=0 dump>
// gives: -128 -2 -2147483648 1
kernel void wrapping_that_is_allowed(int value, global int *out) {
  char small = value;
  small++;
  out[0] = small;
  out[1] = (uint)INT_MAX * 2u * (uint)(value - 126);
  out[2] = (value - 126) << 31;
  out[3] = 1 << (value - 95);
}

// launch: 4 / 4 <size=16 fill=0 dump>
// gives: 1 1000 1000000 1000000000
kernel void lanes_that_have_left_a_loop_cannot_overflow(global int *out) {
  int power = 1;
  for (int k = 0; k < get_global_id(0); k++)
    power *= 1000;
  out[get_global_id(0)] = power;
}

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 1 1
kernel void unreachable(global int *out) {
  if (BUG && get_global_id(0) == 1)
    __builtin_unreachable(); // expect: unreachable
  out[get_global_id(0)] = 1;
}

// launch: 1 / 1 <size=4 fill=0 dump>
// gives: 11
kernel void division_of_constants(global int *out) {
  *out = 10 / (1 - BUG) + 1; // expect: division-by-zero
}

// launch: 1 / 1 <size=12 fill=0 dump>
// gives: 2147483647 0 44
kernel void constants_that_are_cast_out_of_range(global int *out) {
  const float endless = INFINITY;
  out[0] = (int)endless, out[1] = (uint)-1.0f, out[2] = (uchar)300.0f;
}

// launch: 4 / 4 <size=16> nan -inf 1e-40 -2 <size=16 fill=0 dump>
// gives: 1 2 8 12
kernel void classes_of_floats(global float *in, global int *out) {
  float x = in[get_global_id(0)];
  out[get_global_id(0)] =
      __builtin_isnan(x) + 2 * !!__builtin_isinf(x) + 4 * __builtin_isnormal(x) + 8 * __builtin_isfinite(x);
}

// launch: 1 / 1 <size=4> 2.5 <size=16 fill=0 dump>
// gives: 0.625 2 0.5 2
kernel void intrinsics_with_two_results(float x, global float *out) {
  int exponent;
  float whole;
  out[0] = __builtin_frexpf(x, &exponent), out[1] = exponent;
  out[2] = __builtin_modff(x, &whole), out[3] = whole;
}
