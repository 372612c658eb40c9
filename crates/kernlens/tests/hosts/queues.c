#include "host.h"

int main(int argc, char **argv) {
  start(argc, argv);
  cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
  cl_kernel count = clCreateKernel(program, "count", NULL), twice = clCreateKernel(program, "twice", NULL);
  cl_mem in = BUFFER(BYTES), out = BUFFER(BYTES);
  SET(count, 0, in), SET(twice, 0, in), SET(twice, 1, out);
  cl_event counted;
  size_t all = N, half = N / 2;
  OK(clEnqueueNDRangeKernel(queue, count, 1, NULL, &all, NULL, 0, NULL, &counted));
  if (!WRONG("event")) OK(clEnqueueBarrierWithWaitList(other, 1, &counted, NULL));
  OK(LAUNCH(other, twice, N)); // event: data-race `twice` reads bytes 0..256 of `in` while kernel `count` writes
  if (!WRONG("finish")) OK(clFinish(other));
  int last;
  OK(clEnqueueReadBuffer(queue, out, CL_TRUE, BYTES - 4, 4, &last, 0, NULL, NULL)); // finish: data-race bytes 252..256
  EXPECT(last == 2 * (N - 1));
  clFinish(other), clReleaseCommandQueue(other);

  // Commands that touch different halves need no order.
  other = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
  OK(clEnqueueNDRangeKernel(other, count, 1, NULL, &half, NULL, 0, NULL, NULL));
  OK(clEnqueueNDRangeKernel(other, count, 1, &half, &half, NULL, 0, NULL, NULL));
  if (!WRONG("barrier")) OK(clEnqueueBarrierWithWaitList(other, 0, NULL, NULL));
  OK(LAUNCH(other, twice, N)); // barrier: data-race `twice` reads bytes 0..128 of `in`
  clFinish(other);

  if (!WRONG("property")) OK(clSetCommandQueueProperty(other, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_FALSE, NULL));
  OK(LAUNCH(other, count, N));
  OK(LAUNCH(other, twice, N)); // property: data-race `twice` reads bytes 0..256 of `in`
  clFinish(other), clReleaseCommandQueue(other), clReleaseEvent(counted);
  clReleaseMemObject(in), clReleaseMemObject(out), clReleaseKernel(count), clReleaseKernel(twice);
  return finish();
}
