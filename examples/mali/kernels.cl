// malioc --core Mali-G76 -cl-std=CL2.0 kernels.cl
kernel void energy(global const float *samples, int count, global float *sums)
{
  float sum = 0;
  for (int i = get_global_id(0); i < count; i += get_global_size(0))
    sum += exp(samples[2 * i]) * samples[2 * i + count];
  sum = work_group_reduce_add(sum);
  if (get_local_id(0) == 0)
    sums[get_group_id(0)] = sum;
}
