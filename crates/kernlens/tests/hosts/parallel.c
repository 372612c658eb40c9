// Forks workers before its first OpenCL call. Each process then shares one context among sixteen threads.
#include "host.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 2, THREADS = 16, ROUNDS = 10 };
static cl_mem table;

static void *work(void *number) {
  cl_command_queue own = (size_t)number % 2 ? queue : clCreateCommandQueue(context, device, 0, NULL);
  cl_program again = (size_t)number % 4 ? NULL : build(SOURCE, NULL);
  cl_kernel twice = clCreateKernel(again ? again : program, "twice", NULL);
  for (int round = 0; round < ROUNDS; round++) {
    int values[N];
    cl_mem out = BUFFER(BYTES - 4 * WRONG("overrun"));
    SET(twice, 0, table), SET(twice, 1, out);
    OK(LAUNCH(own, twice, N));
    OK(clEnqueueReadBuffer(own, out, CL_TRUE, 0, BYTES - 4, values, 0, NULL, NULL));
    for (int i = 0; i < N - 1; i++) EXPECT(values[i] == 2 * (i + getpid()));
    OK(clReleaseMemObject(out));
  }
  clReleaseKernel(twice);
  if (again) clReleaseProgram(again);
  if (own != queue) clReleaseCommandQueue(own);
  return NULL;
}

int main(int argc, char **argv) {
  for (int worker = 0; worker < WORKERS && fork() != 0; worker++) {}
  start(argc, argv);
  int values[N], status, worst = 0;
  for (int i = 0; i < N; i++) values[i] = i + getpid();
  table = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, values, NULL);
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)i);
  for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  // A helper that exits has leaked none of its parent's objects.
  if (fork() == 0) exit(0);
  clReleaseMemObject(table);
  while (wait(&status) > 0) worst |= status;
  return finish() || worst;
}
