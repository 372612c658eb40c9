// Overruns a buffer in one kernel and reads what was never written in another, and then ends as its argument says.
#include "host.h"
#include <unistd.h>

int main(int argc, char **argv) {
  start(argc, argv);
  cl_kernel count = clCreateKernel(program, "count", NULL), twice = clCreateKernel(program, "twice", NULL);
  cl_mem in = BUFFER(BYTES), out = BUFFER(BYTES);
  SET(count, 0, out), SET(twice, 0, in), SET(twice, 1, out);
  LAUNCH(queue, count, N + 1);
  printf("%d\n", last_of(out));
  fflush(stdout);
  LAUNCH(queue, twice, N);
  clReleaseMemObject(in), clReleaseMemObject(out), clReleaseKernel(count), clReleaseKernel(twice);
  finish();
  if (WRONG("crash")) abort();
  if (WRONG("_exit")) _exit(0);
  return WRONG("status") ? 7 : 0;
}
