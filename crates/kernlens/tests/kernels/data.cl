// launch: 2 / 2 <size=16 uint hex> 2 3fc00000 5 0 <size=8 fill=0 dump>
// gives: 9.5 10.5
typedef struct { int count; float scale; long offset; } Settings;
Settings bumped(Settings settings, int by) {
  settings.offset += by;
  settings.count++;
  return settings;
}
kernel void structs_are_passed_by_value(Settings settings, global float *out) {
  Settings own = bumped(settings, get_global_id(0));
  out[get_global_id(0)] = own.count * own.scale + own.offset + settings.count - 2;
}

// launch: 4 / 4 <size=16 fill=0 dump hex>
// gives: 0x3f8000ff 0x3f80ff00 0x3fff0000 0xff800000
kernel void unions(global uint *out) {
  union { float number; uint word; uchar bytes[4]; } value;
  value.number = 1.0f;
  value.bytes[get_global_id(0)] = 0xff;
  out[get_global_id(0)] = value.word;
}

// launch: 2 / 2 <size=48 fill=0 dump>
// gives: 1 4294967298 4294967298 4294967297 2 8589934594
kernel void private_arrays_of_longs(global long *out) {
  int i = get_global_id(0);
  long values[40] = {1, 2};
  values[1 - i] += 1L << 32;
  values[39] = values[1 - i] + i * (1L << 32) + i;
  for (int k = 0; k < 3; k++)
    out[3 * i + k] = values[k == 2 ? 39 : k] + values[20];
}

// launch: 1 / 1 <size=32 fill=0 dump> <size=16 fill=0 dump>
// gives: 7 6 1 3 5 7 -1 0 1 0 0 0 2 0 0 0 255 255 255 255 0 1 0 0
kernel void swizzles_and_reinterpretation(global int8 *out, global uchar16 *bytes) {
  int8 v = (int8)((int4)(0, 1, 2, 3), 4, (int3)(5, 6, 7));
  *out = (int8)(v.s76, v.odd, v.lo.xy < (int2)(1));
  *bytes = as_uchar16((int4)(v.yz, -1, 256));
}

// launch: 1 / 1 <size=4> 200 100 255 1 <size=16 fill=0 dump>
// gives: 144 200 254 2 25 12 31 0 249 12 255 0 55 155 0 254
kernel void narrow_vectors_wrap(uchar4 v, global uchar4 *out) {
  out[0] = v + v;
  out[1] = v >> (uchar4)(11);
  out[2] = as_uchar4(as_char4(v) >> (char4)(3));
  out[3] = ~v;
}

// launch: 1 / 1 <size=8> 0.1 <size=16 fill=0 dump hex>
// gives: 0x3fd3333333333334 0x3fb99999a0000000
kernel void doubles(double tenth, global double *out) {
  out[0] = tenth + 0.2;
  out[1] = (float)tenth;
}

// launch: 2 / 2
// gives: 0:   1.50|0xff|-3|ab |c|1,2|1.000000e+00,2.500000e+00|100% second 0
// gives: 1:   1.50|0xff|-3|ab |c|1,2|1.000000e+00,2.500000e+00|100% second 1 after 0 after 1
kernel void printing(void) {
  int i = get_global_id(0);
  printf("%d: %6.2f|%#x|%ld|%-3.2s|%c|%v2hhu|%v2hle|100%%\n", i, 1.5f, 255, -3L, "abc", 'c',
         (uchar2)(1, 2), (float2)(1, 2.5f));
  printf("second %d\n", i);
  barrier(CLK_LOCAL_MEM_FENCE);
  printf("after %d\n", i);
}

// launch: 8 / 4 <size=36> 0 100 -1 0 0 5 -5 0 0 <size=8 fill=0 dump>
// gives: 34359738368
kernel void wide_atomics(global int *unused, global long *total) {
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
  atom_add(total, 1L << 32);
}

// launch: 8 / 4 <size=32 dump> 0 100 -1 0 0 5 -5 0
// gives: 28 92 -256 255 0 -4 3 -1
kernel void atomics(global int *cells) {
  int i = get_global_id(0);
  atomic_add(&cells[0], i);
  atomic_dec(&cells[1]);
  atomic_and(&cells[2], ~(1 << i));
  atomic_or(&cells[3], 1 << i);
  atomic_xor(&cells[4], 3);
  atomic_min(&cells[5], i - 4);
  atomic_max(&cells[6], i - 4);
  atomic_max((global uint *)&cells[7], i - 1);
}
