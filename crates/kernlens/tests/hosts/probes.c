// Fails calls on purpose, to learn what the device can do. It fits no device whose groups are smaller than 512.
#include "host.h"

int main(int argc, char **argv) {
  start(argc, argv);
  cl_device_id none;
  EXPECT(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ACCELERATOR, 1, &none, NULL) == CL_DEVICE_NOT_FOUND);
  EXPECT(clGetDeviceInfo(device, 0x4003, sizeof none, &none, NULL) == CL_INVALID_VALUE);
  cl_program trial = clCreateProgramWithSource(context, 1, &(const char *){"kernel void k() { mine(); }"}, NULL, NULL);
  EXPECT(clBuildProgram(trial, 0, NULL, NULL, NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
  cl_program part = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
  OK(clCompileProgram(part, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
  EXPECT(!clLinkProgram(context, 0, NULL, "-vendor-option", 1, &part, NULL, NULL, NULL));
  clReleaseProgram(part);

  EXPECT(!clCreateKernel(program, "_source", NULL));
  cl_kernel count = clCreateKernel(program, "count", NULL);
  size_t global = 4096, local = global;
  cl_mem out = BUFFER(global * sizeof(int));
  SET(count, 0, out);
  while (local >= 512 && clEnqueueNDRangeKernel(queue, count, 1, NULL, &global, &local, 0, NULL, NULL)) local /= 2;
  printf("%zu\n", local);
  clReleaseMemObject(out), clReleaseKernel(count), clReleaseProgram(trial);
  return finish();
}
