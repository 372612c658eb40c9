kernel void shift(global int *a, global int *b) {
  int i = get_global_id(0);
  a[i] = a[i + 1];
  b[i] = 8 / i;
  b[i] += INT_MAX - i; // kernlens: ignore signed-overflow
}

kernel void sum(global const float *rows, global float *sums, int n) {
  local float tile[32][32];
  int i = get_local_id(0);
  for (int j = 0; j < n; j++) tile[i][j] = rows[i * n + j];
  barrier(CLK_LOCAL_MEM_FENCE);
  sums[i] = i % 2 ? tile[i][0] : tile[i][1];
}
