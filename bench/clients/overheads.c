// Prints the median microseconds of what test suites do thousands of times.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ITEMS = 64, MOST_ROUNDS = 2001 };

static const char *SOURCE = "kernel void bump(global float *x) { x[get_global_id(0)] += 1; }";
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;

static void check(cl_int error) {
  if (error != CL_SUCCESS) fprintf(stderr, "OpenCL error %d\n", error), exit(2);
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

// It gives up on further rounds after two seconds.
static void measure(const char *name, void (*action)(void)) {
  double times[MOST_ROUNDS], total = 0;
  int rounds = 0;
  action();
  while (rounds < MOST_ROUNDS && total < 2e6) {
    double start = microseconds();
    action();
    total += times[rounds++] = microseconds() - start;
  }
  qsort(times, rounds, sizeof *times, compare);
  printf("%s\t%.1f\n", name, times[rounds / 2]);
}

static void build(void) {
  if (kernel) clReleaseKernel(kernel);
  cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
  check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  kernel = clCreateKernel(program, "bump", NULL);
  clReleaseProgram(program);
}

static void launch(void) {
  size_t items = ITEMS;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
  check(clFinish(queue));
}

static void measure_launch(const char *name, size_t bytes) {
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
  check(clEnqueueFillBuffer(queue, buffer, &(float){0}, sizeof(float), 0, ITEMS * sizeof(float), 0, NULL, NULL));
  check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  measure(name, launch);
  clReleaseMemObject(buffer);
}

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  check(clGetPlatformIDs(1, &platform, NULL));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  measure("Building a program again", build);
  measure_launch("A launch of 64 work-items, with `clFinish`", ITEMS * sizeof(float));
  measure_launch("The same, on a buffer of 32 MiB", 32 << 20);
  clReleaseKernel(kernel), clReleaseCommandQueue(queue), clReleaseContext(context);
}
