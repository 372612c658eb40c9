// flags: --fp-exceptions invalid,divide-by-zero,overflow,underflow,denormal

// launch: 2 / 2 <size=8> 4 9 <size=8 fill=0 dump>
// gives: 5 7
kernel void only_the_first_nan_is_named(global float *in, global float *out) {
  int i = get_global_id(0);
  float root = sqrt(in[i] - 5 * BUG); // expect: fp-exception
  out[i] = 2 * root + 1;
}

// launch: 1 / 1 <size=8> 1 <size=8 fill=0 dump>
// gives: 1
kernel void division_by_zero(double one, global double *out) {
  *out = one / (one - BUG); // expect: fp-exception
}

// launch: 1 / 1 <size=4> 1e19 <size=8 fill=0 dump>
// gives: 1e+38 1e-19
kernel void overflow_and_underflow(float big, global float *out) {
  out[0] = big * (BUG ? 1e20f : big); // expect: fp-exception
  out[1] = (BUG ? 1e-22f : 1) / big; // expect: fp-exception
}

// launch: 1 / 1 <size=8 dump> nan inf
// gives: nan inf
kernel void special_inputs_only_pass_through(global float2 *data) { *data = *data * 2 + 1; }
