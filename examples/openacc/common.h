/* Inputs and timing for the examples. Each takes a size and a number of rounds, and prints a result and a time. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline int argument(int argc, char **argv, int index, int otherwise) {
  return index < argc ? atoi(argv[index]) : otherwise;
}

/* The same on every machine, from 0 to 1. */
static inline float noise(unsigned seed) {
  seed = (seed ^ seed >> 15) * 0x2c1b3c6du + 1;
  seed = (seed ^ seed >> 12) * 0x297a2d39u;
  return (seed >> 8) / 16777216.0f;
}

static inline float *noisy(long count, unsigned seed) {
  float *values = (float *)malloc(count * sizeof *values);
  for (long i = 0; i < count; i++) values[i] = noise(seed + i);
  return values;
}

/* Weighted, so that values in the wrong places show. */
static inline double checksum(const float *values, long count) {
  double sum = 0;
  for (long i = 0; i < count; i++) sum += fabs(values[i]) * (1 + i % 7);
  return sum;
}

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

/* Round 0 is not timed, since it loads the kernels. */
#define EACH_ROUND(rounds, start) for (int round = 0; round <= (rounds); start = round++ ? start : now())

static inline int report(double result, double seconds) {
  return printf("result %.9g\nseconds %.6f\n", result, seconds) < 0;
}
