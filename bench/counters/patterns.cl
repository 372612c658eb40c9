// Each runs on 256x256 work-items in groups of 32x8, with two buffers of 8 MiB.
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#define I (Y * 256 + X)
#define LX ((int)get_local_id(0))
#define LY ((int)get_local_id(1))
#define L (LY * 32 + LX)

uint mix(uint x) {
  x = (x ^ (x >> 16)) * 0x45d9f3bu;
  return x ^ (x >> 15);
}

kernel void contiguous(global const float *in, global float *out) { out[I] = in[I]; }

kernel void shifted(global const float *in, global float *out) { out[I] = in[I + 1]; }

kernel void every_third(global const float *in, global float *out) { out[I] = in[3 * I]; }

kernel void columns(global const float *in, global float *out) { out[X * 256 + Y] = in[I]; }

kernel void broadcast(global const float *in, global float *out) { out[I] = in[Y]; }

kernel void gather(global const float *in, global float *out) { out[I] = in[Y * 256 + mix(I) % 512]; }

kernel void vectors(global const float4 *in, global float4 *out) { out[I] = in[I] * 2; }

kernel void bytes(global const uchar *in, global uchar *out) { out[I] = in[2 * I] + 1; }

kernel void ragged_loop(global const float *in, global float *out) {
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < (int)(mix(I) % 8); k++) sum += in[k * 65536 + I];
  out[I] = sum;
}

#define TRANSPOSE(ROW)                                                                 \
  local float tile[32][ROW];                                                           \
  int left = get_group_id(0) * 32, top = get_group_id(1) * 32;                         \
  for (int k = 0; k < 32; k += 8) tile[LY + k][LX] = in[(top + LY + k) * 256 + left + LX]; \
  barrier(CLK_LOCAL_MEM_FENCE);                                                        \
  for (int k = 0; k < 32; k += 8) out[(left + LY + k) * 1024 + top + LX] = tile[LX][LY + k];

kernel void tile(global const float *in, global float *out) { TRANSPOSE(32) }

kernel void padded_tile(global const float *in, global float *out) { TRANSPOSE(33) }

kernel void interleaved_sum(global const float *in, global float *out) {
  local float part[256];
  part[L] = in[I];
  for (int step = 1; step < 256; step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int at = 2 * step * L;
    if (at < 256) part[at] += part[at + step];
  }
  if (L == 0) out[I] = part[0];
}

kernel void local_lookup(global const float *in, global float *out) {
  local float table[256];
  table[L] = in[I];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[I] = table[mix(I) % 256];
}
