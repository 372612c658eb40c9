// options: -cl-std=CL3.0
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
constant sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t smooth = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

// launch: 2x2 / 2x1 <image=2x2 format=RGBA:UNORM_INT8 range=0:17:255> <image=2x2 format=BGRA:UNORM_INT8 noinit dump>
// gives: 34 17 0 51 170 153 136 187 102 85 68 119 238 221 204 255
kernel void transpose(read_only image2d_t in, write_only image2d_t out) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float4 texel = read_imagef(in, exact, at + BUG); // expect: out-of-bounds
  write_imagef(out, at.yx, texel);
}

// launch: 3 / 3 <image=3 format=R:SIGNED_INT8 fill=0 dump>
// gives: -128 0 127
kernel void write_saturates(write_only image1d_t out) {
  int i = get_global_id(0);
  write_imagei(out, i + BUG, (int4)(i * 300 - 300)); // expect: out-of-bounds
}

// launch: 1 / 1 <image=2x1 format=RG:FLOAT> 1 2 3 4 <size=48 fill=0 dump>
// gives: 3 4 0 1 0 0 0 1 1 2 0 1
kernel void addressing(read_only image2d_t in, global float4 *out) {
  out[0] = read_imagef(in, edge, (int2)(9, -9)), out[1] = read_imagef(in, border, (int2)(2, 0));
  out[2] = read_imagef(in, edge, (float2)(0.9f, 0.5f));
}

// launch: 4 / 4 <image=4 format=R:FLOAT> 0 10 20 30 <sampler=normalized,repeat> <sampler=normalized,mirrored_repeat>
// with: <sampler=CLK_NORMALIZED_COORDS_TRUE|CLK_ADDRESS_REPEAT|CLK_FILTER_LINEAR>
// with: <size=16> -0.125 1 1.375 0.25 <size=48 fill=0 dump>
// gives: 30 0 30 0 30 15 10 20 10 10 10 5
kernel void repeating(read_only image1d_t in, sampler_t repeat, sampler_t mirror, sampler_t blend,
                      global float *at, global float *out) {
  int i = get_global_id(0);
  out[3 * i] = read_imagef(in, repeat, at[i]).x, out[3 * i + 1] = read_imagef(in, mirror, at[i]).x;
  out[3 * i + 2] = read_imagef(in, blend, at[i]).x;
}

// launch: 1 / 1 <image=2x2x2 format=R:HALF_FLOAT range=0:1:7> <image=2x2x3 format=R:FLOAT range=0:1:11>
// with: <size=16 fill=0 dump>
// gives: 3.5 1.25 9.5 7
kernel void filtering(read_only image3d_t volume, read_only image2d_array_t layers, global float *out) {
  out[0] = read_imagef(volume, smooth, (float4)(1)).x;
  out[1] = read_imagef(volume, smooth, (float4)(0.75f, 1, 0, 0)).x;
  out[2] = read_imagef(layers, smooth, (float4)(1, 1, 7, 0)).x;
  out[3] = read_imageh(volume, (int4)(1)).x;
}

// launch: 1 / 1 <image=5x3x2 format=R:UNSIGNED_INT16 fill=0> <image=4x7 format=RGBA:FLOAT fill=0>
// with: <image=9 format=A:SNORM_INT8 fill=0> <size=36 fill=0 dump>
// gives: 5 3 2 0 4 7 9 1 1
kernel void queries(read_only image3d_t volume, write_only image1d_array_t lines,
                    read_only image1d_buffer_t line, global int *out) {
  vstore4(get_image_dim(volume), 0, out);
  out[4] = get_image_width(lines), out[5] = get_image_array_size(lines), out[6] = get_image_width(line);
  out[7] = get_image_channel_order(line) == CLK_A, out[8] = get_image_channel_data_type(volume) == CLK_UNSIGNED_INT16;
}

// launch: 1 / 1 <image=1x1 format=RGB:UNORM_SHORT_565 hex> f81f
// with: <image=1x1 format=sRGBA:UNORM_INT8> 0 255 188 51
// with: <image=1x1 format=DEPTH:UNORM_INT16> 65535 <image=1x1 format=LUMINANCE:SNORM_INT16> -32768
// with: <size=64 fill=0 dump>
// gives: 1 0 1 1 0 1 0.502886 0.2 1 1 1 1 -1 -1 -1 1
kernel void formats(image2d_t packed, image2d_t srgb, image2d_depth_t depth, image2d_t grey, global float4 *out) {
  out[0] = read_imagef(packed, (int2)(0)), out[1] = read_imagef(srgb, (int2)(0));
  out[2] = read_imagef(depth, (int2)(0)), out[3] = read_imagef(grey, (int2)(0));
}

// launch: 1 / 1 <image=1x1 format=R:UNSIGNED_INT8> 200 <size=4 fill=0 dump>
// gives: 200
kernel void function_for_another_format(read_only image2d_t in, global int *out) {
  *out = BUG ? read_imagef(in, (int2)(0)).x : read_imageui(in, (int2)(0)).x; // expect: access-violation
}

// launch: 1 / 1 <image=1x1 format=R:UNSIGNED_INT8> 200 <size=4 fill=0 dump>
// gives: 200
kernel void filter_on_integers(read_only image2d_t in, global int *out) {
  float2 at = 0.5f;
  *out = BUG ? read_imageui(in, smooth, at).x : read_imageui(in, edge, at).x; // expect: access-violation
}

// launch: 1 / 1 <image=1 format=R:FLOAT fill=0 wo dump> <image=1 format=R:FLOAT fill=2 ro>
// gives: 2
kernel void qualifier_against_the_flags(read_write image1d_t out, read_write image1d_t in) {
  write_imagef(out, 0, read_imagef(in, 0));
  if (BUG) write_imagef(in, 0, 1.0f); // expect: access-violation
}

// launch: 4 / 4 <image=4 format=R:SIGNED_INT32 range=1:1:4 dump>
// gives: 4 3 2 1
kernel void read_and_write(read_write image1d_t image) {
  int i = get_local_id(0);
  int4 mirrored = read_imagei(image, 3 - i); // expect: data-race
  work_group_barrier(BUG ? CLK_GLOBAL_MEM_FENCE : CLK_IMAGE_MEM_FENCE);
  write_imagei(image, i, mirrored); // expect: data-race
}

// launch: 1 / 1 <image=2 format=R:FLOAT noinit> <size=4 fill=0 dump>
// gives: 5
kernel void texel_that_was_never_written(read_write image1d_t image, global float *out) {
  write_imagef(image, 0, 5.0f);
  atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
  *out = read_imagef(image, BUG).x; // expect: uninitialized
}

// launch: 2 / 2 <image=2x1 format=DEPTH:FLOAT noinit dump> <image=1x1x2 format=DEPTH:UNORM_INT16 noinit dump>
// with: <image=1x2x1 format=RG:HALF_FLOAT noinit dump> <image=1x2 format=R:UNSIGNED_INT8 noinit dump>
// with: <image=2 format=R:SNORM_INT8 noinit dump>
// gives: 0.25 0.5 16384 32768 0.25 -0.25 0.5 -0.5 0 255 32 64
kernel void writes_to_each_shape(write_only image2d_depth_t depth, write_only image2d_array_depth_t depths,
                                 write_only image3d_t volume, write_only image1d_array_t lines,
                                 write_only image1d_buffer_t line) {
  int i = get_global_id(0);
  float value = (i + 1) / 4.0f;
  write_imagef(depth, (int2)(i, 0), value);
  write_imagef(depths, (int4)(0, 0, i + BUG, 0), value); // expect: out-of-bounds
  write_imageh(volume, (int4)(0, i, 0, 0), (half4)(value, -value, 0, 0));
  write_imageui(lines, (int2)(0, i), (uint4)(i * 300));
  write_imagef(line, i, (float4)(value));
}

// launch: 2 / 2 <image=2 format=R:FLOAT fill=1> <size=8 fill=0 dump>
// gives: 2 2
kernel void reading_back_needs_a_fence(read_write image1d_t image, global float *out) {
  int i = get_global_id(0);
  write_imagef(image, i, read_imagef(image, i) + 1);
  atomic_work_item_fence(BUG ? CLK_GLOBAL_MEM_FENCE : CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
  out[i] = read_imagef(image, i).x; // expect: access-violation
}
