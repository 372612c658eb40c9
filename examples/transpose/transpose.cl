// Scales and transposes a square matrix through a local tile.
#ifndef ROW
#define ROW 32
#endif

kernel void transpose(global const float *in, global float *out, float scale, int n) {
  local float tile[32][ROW];
  int x = get_local_id(0), y = get_local_id(1);
  int left = get_group_id(0) * 32, top = get_group_id(1) * 32;
  tile[y][x] = scale * in[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(left + y) * n + top + x] = tile[x][y];
}
