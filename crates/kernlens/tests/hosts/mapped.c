#include "host.h"

int main(int argc, char **argv) {
  start(argc, argv);
  cl_kernel twice = clCreateKernel(program, "twice", NULL);
  cl_mem in = BUFFER(BYTES), out = BUFFER(BYTES);
  SET(twice, 0, in), SET(twice, 1, out);
  int *values = clEnqueueMapBuffer(queue, in, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL);
  for (int i = 0; i < N; i++) values[i] = i;
  if (!WRONG("written")) OK(clEnqueueUnmapMemObject(queue, in, values, 0, NULL, NULL));
  OK(LAUNCH(queue, twice, N)); // written: access-violation reads bytes 0..256 of `in` while it is mapped for writing

  // A kernel may read what is mapped for reading.
  values = clEnqueueMapBuffer(queue, WRONG("read") ? out : in, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
  OK(LAUNCH(queue, twice, N)); // read: access-violation writes bytes 0..256 of `out` while it is mapped for reading
  OK(clEnqueueUnmapMemObject(queue, in, values, 0, NULL, NULL));
  EXPECT(last_of(out) == 2 * (N - 1));
  clReleaseMemObject(in), clReleaseMemObject(out), clReleaseKernel(twice);
  return finish();
}
