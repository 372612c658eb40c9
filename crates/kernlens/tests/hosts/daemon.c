// Closes every descriptor from the one that its argument gives, opens files of its own, and then overruns a buffer.
#include "host.h"
#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv) {
  start(argc, argv);
  int first = atoi(argv[1]);
  closefrom(first);
  // Whatever numbers the driver had are now those of a file that must stay empty.
  for (int i = 0; first > 0 && i < 20; i++) open("own.txt", O_WRONLY | O_CREAT | O_APPEND, 0644);
  if (first == 0) close(creat("own.txt", 0644));

  cl_program later = build("kernel void late(global int *out) { out[get_global_id(0)] = 1; }", NULL);
  cl_kernel late = clCreateKernel(later, "late", NULL);
  cl_mem out = BUFFER(BYTES);
  SET(late, 0, out);
  LAUNCH(queue, late, N + 1);
  printf("this must not reach the findings\n");
  clReleaseMemObject(out), clReleaseKernel(late), clReleaseProgram(later);
  return finish();
}
