// The arguments come from buffers, so that clang cannot fold the calls.

// launch: 1 / 1 <size=12> 2.5 -0.75 4 <size=64 fill=0 dump>
// gives: 2 -1 3 2 0.5 2 0.25 -0.75 0.625 2 2 0.5 39.0625 0.598472 -0.801144 20
kernel void maths(global float *x, global float *out) {
  float whole, cosine;
  int exponent;
  *(global float4 *)out = (float4)(floor(x[0]), round(x[1]), ceil(x[0]), rint(x[0]));
  out[4] = modf(x[0], &whole), out[5] = whole;
  out[6] = fract(x[1], out + 7), out[7] = fmin(x[1], NAN);
  out[8] = frexp(x[0], &exponent), out[9] = exponent;
  out[10] = sqrt(x[2]), out[11] = native_rsqrt(x[2]), out[12] = pow(x[0], x[2]);
  out[13] = sincos(x[0], &cosine), out[14] = cosine;
  out[15] = ldexp(x[0], 3);
}

// launch: 1 / 1 <size=8> 0.25 -3 <size=32 fill=0 dump>
// gives: 0.25 -1 1.25 0 1 0.15625 -1 -171.887
kernel void common(global float2 *v, global float *out) {
  vstore2(clamp(*v, -1.0f, 1.0f), 0, out);
  out[2] = mix(1.0f, 2.0f, v->x);
  vstore2(step(0.0f, v->yx), 0, out + 3);
  out[5] = smoothstep(0.0f, 1.0f, v->x), out[6] = sign(v->y), out[7] = degrees(v->y);
}

// launch: 1 / 1 <size=32> 3 4 0 9 0 0 2 9 <size=40 fill=0 dump>
// gives: 81 5 5.38516 8 -6 0 0.6 0.8 0 5e+30
kernel void geometric(global float4 *v, global float *out) {
  out[0] = dot(v[0], v[1]), out[1] = length(v[0].xy), out[2] = distance(v[0], v[1]);
  vstore3(cross(v[0].xyz, v[1].xyz), 1, out);
  vstore3(normalize(v[0].xyz), 2, out);
  out[9] = length(v[0].xy * 1e30f);
}

// launch: 1 / 1 <size=8> -100 7 <size=56 fill=0 dump>
// gives: 100 107 -128 0 -47 29 3 -1 -12673 -700 7 -1593 -25593 -32768
kernel void integer(global int *x, global int *out) {
  int a = x[0], b = x[1];
  out[0] = abs(a), out[1] = abs_diff(a, b), out[2] = add_sat((char)a, (char)a), out[3] = sub_sat((uint)b, 9u);
  out[4] = hadd(a, b), out[5] = clz(b), out[6] = popcount(b), out[7] = mul_hi(a, b), out[8] = rotate(a, b);
  out[9] = mul24(a, b), out[10] = clamp(b, a, 9), out[11] = mad24(a, 16, b);
  out[12] = upsample((char)a, (uchar)b), out[13] = mad_sat((short)a, (short)400, (short)b);
}

// launch: 1 / 1 <size=16> 1 nan -0 inf <size=64 fill=0 dump>
// gives: 0 -1 0 0 1 0 1 1 10 2 30 4 4 10 2 30
kernel void relational(global float4 *v, global int4 *out) {
  int4 small = (int4)(1, 2, 3, 4);
  out[0] = isnan(*v);
  out[1] = (int4)(isinf(v->w), all(isfinite(*v)), any(signbit(*v)), isnotequal(v->y, v->y));
  out[2] = select(small, 10 * small, isfinite(*v));
  out[3] = shuffle2(small, out[2], as_uint4(small) + (uint4)(2, 10, 6, 2));
}

// launch: 1 / 1 <size=16> 2.5 -2.5 300 nan <size=64 fill=0 dump>
// gives: 2 -2 300 0 3 -2 300 0 2 0 255 0 16777218 16777216 16640 0
kernel void conversions(global float4 *v, global int4 *out) {
  out[0] = convert_int4_sat_rte(*v);
  out[1] = convert_int4_sat_rtp(*v);
  out[2] = convert_int4(convert_uchar4_sat(*v));
  int odd = 16777215 + out[0].x;
  ushort stored;
  vstore_half(v->x, 0, (half *)&stored);
  out[3] = (int4)(convert_float_rtp(odd), convert_float_rtz(odd), stored, vload_half(0, (half *)&stored) != v->x);
}
