// options: -cl-std=CL3.0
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

// launch: 1 / 1 <size=4> 1.17549435e-38 <size=4 fill=0 dump>
// gives: 2.35099e-38
kernel void exact_denormal(float least_normal, global float *out) {
  *out = least_normal * (BUG ? 0.5f : 2); // expect: fp-exception
}

// launch: 1 / 1 <size=4> 3e9 <size=8 fill=0 dump>
// gives: 2147483647 1500000000
kernel void conversion_out_of_range(float big, global int *out) {
  out[0] = convert_int_sat(big);
  out[1] = BUG ? big : big / 2; // expect: fp-exception
}

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// launch: 1 / 1 <size=4> 200 1 <size=8 fill=0 dump>
// gives: 40000 1 5.29688 0
kernel void one_component_of_halves(half2 x, global half2 *out) {
  out[0] = x * x * (half)(1 + BUG); // expect: fp-exception
  out[1] = log(x - (half)BUG); // expect: fp-exception
}

// launch: 2 / 2 <size=4> 1e38 <size=4 float fill=0 dump>
// gives: 2e+38
kernel void sums_of_a_group_and_of_atomics(float big, global atomic_float *out) {
  float sum = work_group_reduce_add(big * (1 + BUG)); // expect: fp-exception
  atomic_fetch_add(out, isinf(sum) ? 2 * big : big); // expect: fp-exception
}
