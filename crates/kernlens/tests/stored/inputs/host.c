// Runs a kernel with every kind of argument from an executable's binary, and again from an object's and a library's.
// Given `save`, it first writes those three files.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>

static cl_device_id device;
static cl_context context;
static unsigned char bytes[1 << 20];

static const char *KERNEL =
    "int triple(int);\n"
    "typedef struct { char c; int i; } Pair;\n"
    "kernel void all(global int *a, global int *same, global int *none, local int *l, int n, Pair pair,\n"
    "                read_only image2d_t image, sampler_t sampler, write_only pipe int packets) {\n"
    "  *l = triple(n) + pair.i + read_imagei(image, sampler, (int2)(5, 0)).x;\n"
    "  printf(\"%d %d %d %d\\n\", *l, same == a && !none, write_pipe(packets, &n), (int)get_global_id(0));\n"
    "  a[0] = a[0] + a[1];\n"
    "}\n";

static cl_program compile(const char *source) {
  cl_program made = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clCompileProgram(made, 0, NULL, "-cl-std=CL2.0", 0, NULL, NULL, NULL, NULL);
  return made;
}

static cl_program join(const char *options, cl_uint count, cl_program *parts) {
  return clLinkProgram(context, 0, NULL, options, count, parts, NULL, NULL, NULL);
}

static void save(cl_program program, const char *name) {
  size_t size;
  clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
  clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(void *), &(void *){bytes}, NULL);
  FILE *file = fopen(name, "wb");
  fwrite(bytes, 1, size, file), fclose(file);
}

static cl_program load(const char *name) {
  size_t size = fread(bytes, 1, sizeof bytes, fopen(name, "rb"));
  return clCreateProgramWithBinary(context, 1, &device, &size, &(const unsigned char *){bytes}, NULL, NULL);
}

static void launch(cl_program program) {
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "all", NULL);
  int n = 5, texels[] = {100, 200}, pair[] = {0, 7};
  cl_mem a = clCreateBuffer(context, 0, 8, NULL, NULL), packets = clCreatePipe(context, 0, 4, 2, NULL, NULL);
  cl_mem image = clCreateImage(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_R, CL_SIGNED_INT32},
                               &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 2, 1}, texels, NULL);
  cl_sampler_properties edge[] = {CL_SAMPLER_NORMALIZED_COORDS, 0, CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP_TO_EDGE, 0};
  cl_sampler sampler = clCreateSamplerWithProperties(context, edge, NULL);
  void *values[] = {&a, &a, NULL, NULL, &n, pair, &image, &sampler, &packets};
  for (int i = 0; i < 9; i++) clSetKernelArg(kernel, i, i == 4 ? sizeof n : 8, values[i]);
  clEnqueueWriteBuffer(queue, a, CL_TRUE, 0, sizeof n, &n, 0, NULL, NULL);
  clEnqueueNDRangeKernel(queue, kernel, 1, &(size_t){9}, &(size_t){1}, NULL, 0, NULL, NULL);
  clFinish(queue);
}

int main(int argc, char **argv) {
  cl_platform_id platform;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  if (argc > 1) {
    cl_program parts[] = {compile(KERNEL), compile("int triple(int x) { return 3 * x; }")};
    save(parts[0], "object.bin");
    save(join("-create-library", 1, parts + 1), "library.bin");
    save(join(NULL, 2, parts), "executable.bin");
  }
  cl_program whole = load("executable.bin");
  clBuildProgram(whole, 0, NULL, NULL, NULL, NULL);
  launch(whole);
  launch(join(NULL, 2, (cl_program[]){load("object.bin"), load("library.bin")}));
}
