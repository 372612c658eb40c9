// Adds up each work-group's values.
kernel void sum(global const int *values, global int *sums) {
  local int partial[64];
  size_t l = get_local_id(0);
  partial[l] = values[get_global_id(0)];
  for (size_t width = 32; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < width) partial[l] += partial[l + width];
  }
  if (l == 0) sums[get_group_id(0)] = partial[0];
}
