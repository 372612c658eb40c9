// Uses event callbacks as programs do on drivers that call them from a thread of their own.
#include "host.h"
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int links_left = 20000;

static void follow(cl_event event, cl_int status, void *unused);

static void add_link(void) {
  cl_event link;
  OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &link));
  OK(clSetEventCallback(link, CL_COMPLETE, follow, NULL));
  OK(clFlush(queue));
}

static void follow(cl_event event, cl_int status, void *unused) {
  OK(clReleaseEvent(event));
  pthread_mutex_lock(&lock);
  if (--links_left > 0) add_link();
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&lock);
}

static void *open_late(void *gate) {
  usleep(400000);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  return NULL;
}

int main(int argc, char **argv) {
  start(argc, argv);
  alarm(120);
  pthread_mutex_lock(&lock);
  add_link();
  while (links_left > 0) pthread_cond_wait(&changed, &lock);
  pthread_mutex_unlock(&lock);

  cl_event gate = clCreateUserEvent(context, NULL);
  OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
  cl_kernel count = clCreateKernel(program, "count", NULL);
  cl_mem out = BUFFER(BYTES);
  SET(count, 0, out);
  OK(LAUNCH(queue, count, N));
  pthread_t opener;
  if (!WRONG("gate")) pthread_create(&opener, NULL, open_late, gate);
  OK(clFinish(queue)); // gate: deadlock clFinish in `main` waits for a user event
  pthread_join(opener, NULL);
  EXPECT(last_of(out) == N - 1);
  clReleaseEvent(gate), clReleaseMemObject(out), clReleaseKernel(count);
  return finish();
}
