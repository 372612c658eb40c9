#include "host.h"

int main(int argc, char **argv) {
  start(argc, argv);
  cl_kernel count = clCreateKernel(program, "count", NULL), twice = clCreateKernel(program, "twice", NULL);
  cl_mem counted = BUFFER(BYTES), copied = BUFFER(BYTES), mapped = BUFFER(BYTES), out = BUFFER(BYTES);
  SET(count, 0, counted), SET(twice, 0, copied), SET(twice, 1, out);
  OK(LAUNCH(queue, count, N - WRONG("launch"))); // launch: uninitialized work-item (63,0,0)
  OK(clEnqueueCopyBuffer(queue, counted, copied, 0, 0, BYTES - 8 * WRONG("copy"), 0, NULL, NULL));
  OK(LAUNCH(queue, twice, N)); // copy: uninitialized work-item (62,0,0)

  int *values = clEnqueueMapBuffer(queue, mapped, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL);
  for (int i = 0; i < N; i++)
    if (i != 7 || !WRONG("map")) values[i] = 0;
  OK(clEnqueueUnmapMemObject(queue, mapped, values, 0, NULL, NULL));
  SET(twice, 0, mapped);
  OK(LAUNCH(queue, twice, N)); // map: uninitialized work-item (7,0,0)
  clReleaseMemObject(counted), clReleaseMemObject(copied), clReleaseMemObject(mapped), clReleaseMemObject(out);
  clReleaseKernel(count), clReleaseKernel(twice);
  return finish();
}
