#include "host.h"

static cl_kernel twice;

// Shared memory that a launch on `queue` reads.
static void *in_use(void) {
  int *values = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
  if (!WRONG("map")) OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, values, BYTES, 0, NULL, NULL));
  memset(values, 1, BYTES); // map: uninitialized count only while it is mapped
  if (!WRONG("map")) OK(clEnqueueSVMUnmap(queue, values, 0, NULL, NULL));
  OK(clSetKernelArgSVMPointer(twice, 0, values));
  OK(LAUNCH(queue, twice, N));
  return values;
}

static void free_first(cl_command_queue on, cl_uint count, void **pointers, void *unused) {
  clSVMFree(context, pointers[0]);
}

int main(int argc, char **argv) {
  start(argc, argv);
  cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
  cl_mem out = BUFFER(BYTES);
  twice = clCreateKernel(program, "twice", NULL);
  SET(twice, 1, out);

  void *values = in_use();
  if (!WRONG("early")) OK(clFinish(queue));
  clSVMFree(context, values); // early: dangling-pointer clEnqueueNDRangeKernel in `in_use` may still be using

  values = in_use();
  cl_command_queue on = WRONG("queue") ? other : queue;
  OK(clEnqueueSVMFree(on, 1, &values, NULL, NULL, 0, NULL, NULL)); // queue: dangling-pointer clEnqueueSVMFree in `main`

  values = in_use();
  OK(clEnqueueSVMFree(queue, 1, &values, free_first, NULL, 0, NULL, NULL));

  int *whole = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES + 4, 0);
  OK(clSetKernelArgSVMPointer(twice, 0, whole + 1 + WRONG("inner"))); // inner: out-of-bounds start, 8 bytes before it
  OK(LAUNCH(queue, twice, N));
  OK(clFinish(queue));
  clSVMFree(context, whole);
  clReleaseMemObject(out), clReleaseKernel(twice), clReleaseCommandQueue(other);
  return finish();
}
