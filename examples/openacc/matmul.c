/* The product of two square matrices. */
#include "common.h"

int main(int argc, char **argv) {
  int n = argument(argc, argv, 1, 48), rounds = argument(argc, argv, 2, 1);
  float *a = noisy(n * n, 0), *b = noisy(n * n, 1 << 28), *c = malloc(n * n * sizeof *c);

  double start = 0, seconds;
#pragma acc data copyin(a[0:n * n], b[0:n * n]) copyout(c[0:n * n])
  {
    EACH_ROUND(rounds, start) {
#pragma acc parallel loop collapse(2)
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
          float sum = 0;
#pragma acc loop reduction(+ : sum)
          for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
          c[i * n + j] = sum;
        }
    }
    seconds = now() - start;
  }
  return report(checksum(c, n * n), seconds);
}
