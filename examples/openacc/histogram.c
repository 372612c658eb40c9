/* A histogram with atomic updates. */
#include "common.h"

#define BINS 4096

int main(int argc, char **argv) {
  int n = argument(argc, argv, 1, 10000), rounds = argument(argc, argv, 2, 1);
  float *values = noisy(n, 0);
  static int counts[BINS];

  double start = 0, seconds, sum = 0;
#pragma acc data copyin(values[0:n]) copy(counts)
  {
    EACH_ROUND(rounds, start) {
#pragma acc parallel loop
      for (int i = 0; i < n; i++) {
#pragma acc atomic update
        counts[(int)(values[i] * BINS)]++;
      }
    }
    seconds = now() - start;
  }
  for (int bin = 0; bin < BINS; bin++) sum += (double)counts[bin] * (1 + bin % 7);
  return report(sum, seconds);
}
