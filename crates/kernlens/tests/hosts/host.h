// What the test programs share. Each is right unless its argument names a mistake. A comment `// NAME: KIND WORDS` marks
// a line that the finding for that mistake must name, with words from its message.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 64, BYTES = N * sizeof(int) };

static const char *mistake = "";
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_int error;

static const char *SOURCE = "kernel void count(global int *out) { out[get_global_id(0)] = get_global_id(0); }\n"
                            "kernel void twice(global int *in, global int *out) {\n"
                            "  out[get_global_id(0)] = 2 * in[get_global_id(0)];\n"
                            "}\n";

#define WRONG(name) (strcmp(mistake, name) == 0)
// After a mistake anything may follow.
#define EXPECT(condition) ((condition) || *mistake ? 0 : (printf("line %d: %s\n", __LINE__, #condition), exit(9), 0))
#define OK(call) EXPECT((call) == CL_SUCCESS)
#define LAUNCH(on, kernel, size) clEnqueueNDRangeKernel(on, kernel, 1, NULL, &(size_t){size}, NULL, 0, NULL, NULL)
#define SET(kernel, index, value) clSetKernelArg(kernel, index, sizeof(value), &value)
#define BUFFER(bytes) clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL)

static cl_program build(const char *source, const char *options) {
  cl_program made = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  OK(clBuildProgram(made, 0, NULL, options, NULL, NULL));
  return made;
}

static void start(int argc, char **argv) {
  cl_platform_id platform;
  cl_uint platforms;
  if (argc > 1) mistake = argv[1];
  if (clGetPlatformIDs(1, &platform, &platforms) != CL_SUCCESS || platforms != 1) exit(8);
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  program = build(SOURCE, NULL);
}

static int last_of(cl_mem buffer) {
  int values[N] = {0};
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
  return values[N - 1];
}

static int finish(void) {
  OK(clFinish(queue));
  OK(clReleaseProgram(program));
  OK(clReleaseCommandQueue(queue));
  OK(clReleaseContext(context));
  return 0;
}
