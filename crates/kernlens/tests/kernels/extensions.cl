// options: -cl-std=CL3.0

// launch: 1 / 1 <size=4 int> 1 <size=24 fill=0 dump>
// gives: 70 -2 2147483647 10 75 13
kernel void dot_products(int one, global int *out) {
  uchar4 a = (uchar4)(1, 2, 3, 4) * (uchar)one, b = (uchar4)(5, 6, 7, 8);
  out[0] = dot(a, b), out[1] = dot(a, (char4)(1, -1, 1, -1));
  out[2] = dot_acc_sat(as_char4(a), as_char4(b), INT_MAX - 5);
  out[3] = dot_4x8packed_uu_uint(as_uint(a), 0x01010101), out[4] = arm_dot_acc(a, b, 5u);
  out[5] = arm_dot_acc((short2)(2, -3), (short2)(5, one), 6);
}

// launch: 1 / 1 <size=4 uint hex> f0f <size=16 fill=0 dump hex>
// gives: 0x00000faf 0x0000000f 0xffffffff 0xf0f00000
kernel void bit_fields(uint bits, global uint *out) {
  out[0] = bitfield_insert(bits, 0x1au, 4, 4), out[1] = bitfield_extract_unsigned(bits, 8, 6);
  out[2] = bitfield_extract_signed(bits, 8, 4), out[3] = bit_reverse(bits);
}

// launch: 1 / 1
// gives: 1,2 on Mali
kernel void printing() {
#pragma OPENCL EXTENSION cl_arm_printf : enable
#if defined(cl_arm_printf) && !defined(cl_amd_media_ops)
  printf("%v2hld on %s\n", (int2)(1, 2), "Mali");
#endif
}
