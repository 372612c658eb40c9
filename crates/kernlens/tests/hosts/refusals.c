// Each call here must fail with the code that the specification gives it.
#include "host.h"
#include <stdint.h>

#define GIVES(code, call) EXPECT((call) == code)
#define SETS(code, call) EXPECT(!(call) && error == code)

int main(int argc, char **argv) {
  start(argc, argv);
  cl_kernel count = clCreateKernel(program, "count", NULL);
  cl_mem buffer = BUFFER(BYTES), stale = BUFFER(BYTES);
  clReleaseMemObject(stale);
  int values[N];
  size_t huge = SIZE_MAX, one = 1, zeros[3] = {0}, box[3] = {4, SIZE_MAX / 2, 4};
  GIVES(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(queue, NULL, CL_TRUE, 0, 4, values, 0, NULL, NULL));
  GIVES(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(queue, stale, CL_TRUE, 0, 4, values, 0, NULL, NULL));
  GIVES(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(queue, (cl_mem)values, CL_TRUE, 0, 4, values, 0, NULL, NULL));
  GIVES(CL_INVALID_COMMAND_QUEUE, clFinish((cl_command_queue)buffer));
  GIVES(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, buffer, CL_TRUE, huge, 2, values, 0, NULL, NULL));
  GIVES(CL_INVALID_VALUE, clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, NULL, 0, NULL, NULL));
  GIVES(CL_INVALID_VALUE, clEnqueueCopyBufferRect(queue, buffer, buffer, zeros, zeros, box, 0, 0, 0, 0, 0, NULL, NULL));
  GIVES(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 8, 0, NULL, NULL));
  GIVES(CL_INVALID_EVENT_WAIT_LIST, clEnqueueMarkerWithWaitList(queue, 1, NULL, NULL));
  GIVES(CL_INVALID_EVENT_WAIT_LIST, clEnqueueMarkerWithWaitList(queue, 1, (cl_event *)&buffer, NULL));
  GIVES(CL_INVALID_KERNEL_ARGS, LAUNCH(queue, count, N));
  GIVES(CL_INVALID_ARG_INDEX, SET(count, 1, buffer));
  OK(SET(count, 0, buffer));
  GIVES(CL_INVALID_WORK_DIMENSION, clEnqueueNDRangeKernel(queue, count, 4, NULL, &one, NULL, 0, NULL, NULL));
  GIVES(CL_INVALID_GLOBAL_OFFSET, clEnqueueNDRangeKernel(queue, count, 1, &huge, &one, NULL, 0, NULL, NULL));
  GIVES(CL_INVALID_GLOBAL_WORK_SIZE, clEnqueueNDRangeKernel(queue, count, 1, NULL, &huge, &one, 0, NULL, NULL));
  GIVES(CL_INVALID_OPERATION, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  SETS(CL_INVALID_KERNEL_NAME, clCreateKernel(program, "cuont", &error));
  SETS(CL_INVALID_BUFFER_SIZE, clCreateBuffer(context, 0, huge, NULL, &error));
  SETS(CL_INVALID_HOST_PTR, clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, NULL, &error));
  SETS(CL_INVALID_VALUE, clCreateProgramWithIL(context, SOURCE, 64, &error));
  SETS(CL_MISALIGNED_SUB_BUFFER_OFFSET,
       clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4, 4}, &error));
  cl_image_desc wide = {CL_MEM_OBJECT_IMAGE2D, huge, huge};
  SETS(CL_INVALID_IMAGE_SIZE, clCreateImage(context, 0, &(cl_image_format){CL_R, CL_FLOAT}, &wide, NULL, &error));
  clReleaseMemObject(buffer), clReleaseKernel(count);
  return finish();
}
