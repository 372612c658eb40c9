// A kernel that overruns its memory must leave what lies beyond as it was.
#include "host.h"

int main(int argc, char **argv) {
  start(argc, argv);
  cl_kernel count = clCreateKernel(program, "count", NULL);
  static int host[2 * N];
  cl_mem whole = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof host, host, NULL);
  cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, BYTES}, NULL);
  SET(count, 0, part);
  OK(LAUNCH(queue, count, N + WRONG("sub-buffer"))); // sub-buffer: out-of-bounds `out[64]`
  clFinish(queue), clReleaseMemObject(part), clReleaseMemObject(whole);

  cl_mem lent = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, host, NULL);
  SET(count, 0, lent);
  OK(LAUNCH(queue, count, N + WRONG("lent"))); // lent: out-of-bounds `out[64]`
  clFinish(queue);
  if (host[N] != 0 || host[N - 1] != N - 1) return 9;

  static const int table[N] = {7};
  cl_mem constant = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, BYTES, (void *)table, NULL);
  if (WRONG("constant")) SET(count, 0, constant);
  OK(LAUNCH(queue, count, N)); // constant: access-violation `out[0]`
  clFinish(queue), clReleaseMemObject(constant);

  int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0);
  OK(clSetKernelArgSVMPointer(count, 0, shared + 1));
  OK(LAUNCH(queue, count, N - !WRONG("shared"))); // shared: out-of-bounds start, 4 bytes before it
  clFinish(queue);
  EXPECT(shared[N - 1] == N - 2);

  cl_program indirect = build("kernel void poke(global int *global *box) { **box = 7; }", "-cl-std=CL2.0");
  cl_kernel poke = clCreateKernel(indirect, "poke", NULL);
  int **box = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof *box, 0);
  *box = shared;
  OK(clSetKernelArgSVMPointer(poke, 0, box));
  if (!WRONG("unnamed")) clSetKernelExecInfo(poke, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof shared, &shared);
  OK(LAUNCH(queue, poke, 1)); // unnamed: out-of-bounds name it in CL_KERNEL_EXEC_INFO_SVM_PTRS
  clFinish(queue);
  EXPECT(shared[0] == 7);
  clSVMFree(context, box), clReleaseKernel(poke), clReleaseProgram(indirect);
  clSVMFree(context, shared), clReleaseMemObject(lent), clReleaseKernel(count);
  return finish();
}
