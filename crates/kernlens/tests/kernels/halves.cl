// options: -cl-std=CL3.0
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// launch: 2 / 2 <size=4> 1.5 2049 <size=2> 3 <size=12 fill=0 dump>
// gives: 4.5 0.5 1.22461 2052 682.5 45.25
kernel void arithmetic(global half *in, half by, global half *out) {
  int i = get_global_id(0);
  vstore3((half3)(in[i] + by, in[i] / by, sqrt(in[i])), i, out);
}

// launch: 1 / 1 <size=4> 1.0001 <size=16 fill=0 dump hex>
// gives: 0x3c00 0x3c00 0x3c01 0x3c00 0xbc00 0xbc01 0x7bff 0x7c00
kernel void directed_stores(float x, global half *out) {
  vstore_half_rte(x, 0, out), vstore_half_rtz(x, 1, out), vstore_half_rtp(x, 2, out), vstore_half_rtn(x, 3, out);
  vstore_half_rtp(-x, 4, out), vstore_half_rtn(-x, 5, out);
  vstore_half_rtz(x * 1e9, 6, out), vstore_half(x * 1e9f, 7, out);
}

// launch: 1 / 1 <size=16 range=1:1:8> <size=24 fill=0 dump>
// gives: 4 5 6 5 6 7
kernel void packed_and_aligned_triples(global half *in, global float *out) {
  vstore3(vload_half3(1, in), 0, out);
  vstore3(vloada_half3(1, in + BUG), 1, out); // expect: misaligned
}

// launch: 1 / 1 <size=8> 1 nan -3 inf <size=24 fill=0 dump>
// gives: 0 -1 0 0 1 0 -3 32767 -1 0 0 -1
kernel void relations_and_conversions(half4 x, global short4 *out) {
  out[0] = isnan(x), out[1] = convert_short4_sat(x), out[2] = x > 0.5h;
}
