// Links a kernel with a library from a file, and runs it from its binary. Given `save`, it first writes that file.
#include "host.h"

static cl_program compile(const char *source) {
  cl_program header = clCreateProgramWithSource(context, 1, &(const char *){"int triple(int);"}, NULL, NULL);
  cl_program made = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  OK(clCompileProgram(made, 0, NULL, NULL, 1, &header, &(const char *){"lib/triple.h"}, NULL, NULL));
  clReleaseProgram(header);
  return made;
}

static unsigned char bytes[1 << 16];

static size_t store(cl_program stored) {
  size_t size;
  OK(clGetProgramInfo(stored, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  OK(clGetProgramInfo(stored, CL_PROGRAM_BINARIES, sizeof(void *), &(void *){bytes}, NULL));
  clReleaseProgram(stored);
  return size;
}

static cl_program load(size_t size) {
  return clCreateProgramWithBinary(context, 1, &device, &size, &(const unsigned char *){bytes}, NULL, &error);
}

int main(int argc, char **argv) {
  start(1, argv);
  if (argc > 1) {
    cl_program object = compile("int triple(int x) { return 3 * x; }");
    size_t size = store(clLinkProgram(context, 0, NULL, "-create-library", 1, &object, NULL, NULL, NULL));
    FILE *file = fopen("library.bin", "wb");
    fwrite(bytes, 1, size, file), fclose(file), clReleaseProgram(object);
  }
  size_t size = fread(bytes, 1, sizeof bytes, fopen("library.bin", "rb"));
  for (size_t cut = 1; cut < size; cut += 7) EXPECT(!load(cut) && error == CL_INVALID_BINARY);
  cl_program parts[] = {load(size), compile("#include \"lib/triple.h\"\n#line 40 \"mine.cl\"\n"
                                            "kernel void k(global int *out) { out[get_global_id(0)] = triple(5); }")};
  cl_program whole = load(store(clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, NULL)));
  OK(clBuildProgram(whole, 0, NULL, NULL, NULL, NULL));
  cl_kernel kernel = clCreateKernel(whole, "k", NULL);
  cl_mem out = BUFFER(BYTES);
  SET(kernel, 0, out);
  OK(LAUNCH(queue, kernel, N + 1));
  printf("%d\n", last_of(out));
  clReleaseKernel(kernel);

  cl_program callers[] = {compile("kernel void count(global int *);\nkernel void outer(global int *x) { count(x); }"),
                          compile(SOURCE)};
  cl_program both = clLinkProgram(context, 0, NULL, NULL, 2, callers, NULL, NULL, NULL);
  kernel = clCreateKernel(both, "outer", NULL);
  SET(kernel, 0, out);
  OK(LAUNCH(queue, kernel, N));
  EXPECT(last_of(out) == N - 1);
  cl_program lacking = clLinkProgram(context, 0, NULL, NULL, 1, callers, NULL, NULL, &error);
  EXPECT(error == CL_LINK_PROGRAM_FAILURE);
  clReleaseProgram(lacking), clReleaseProgram(both), clReleaseProgram(callers[0]), clReleaseProgram(callers[1]);
  clReleaseMemObject(out), clReleaseKernel(kernel);
  clReleaseProgram(whole), clReleaseProgram(parts[0]), clReleaseProgram(parts[1]);
  return finish();
}
