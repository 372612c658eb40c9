#include "host.h"

int main(int argc, char **argv) {
  start(argc, argv);
  cl_kernel count = clCreateKernel(program, "count", NULL);
  cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL); // leaked: leak a buffer made by
  if (WRONG("stale")) clReleaseMemObject(out);
  OK(SET(count, 0, out)); // stale: api-error `*arg_value` is a buffer that has been released
  if (WRONG("small")) clSetKernelArg(count, 0, 4, &out); // small: api-error argument 0 (`int* out`) of `count`
  if (WRONG("type")) SET(count, 0, queue); // type: api-error is a command queue, not a memory object
  if (WRONG("freed")) clReleaseMemObject(out);
  OK(LAUNCH(queue, count, N)); // freed: api-error the memory of argument 0 (`out`) of `count` has been released
  EXPECT(last_of(out) == N - 1);
  if (!WRONG("leaked")) OK(clReleaseMemObject(out));
  OK(clReleaseKernel(count));
  if (WRONG("again")) clReleaseKernel(count); // again: api-error clReleaseKernel in `main` fails with CL_INVALID_KERNEL
  return finish();
}
