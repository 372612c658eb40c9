// Averages each value with its right-hand neighbour in the work-group.
kernel void blur(global const float *src, global float *dst) {
  local float tile[8];
  int l = get_local_id(0), g = get_global_id(0);
  tile[l] = src[g];
#ifdef FIXED
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  dst[g] = (tile[l] + tile[min(l + 1, 7)]) / 2;
}
