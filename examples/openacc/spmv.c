/* The product of a sparse matrix and a vector. The matrix is a struct whose pointers are attached. */
#include "common.h"
#include "sparse.h"

int main(int argc, char **argv) {
  int n = argument(argc, argv, 1, 500), rounds = argument(argc, argv, 2, 1);
  Matrix m = banded(n);
  float *x = noisy(n, 3), *y = malloc(n * sizeof *y);

  double start = 0, seconds;
#pragma acc data copyin(m, m.starts[0:n + 1], m.columns[0:m.entries], m.values[0:m.entries], x[0:n]) copyout(y[0:n])
  {
    EACH_ROUND(rounds, start) {
#pragma acc parallel loop
      for (int row = 0; row < m.rows; row++) {
        float sum = 0;
#pragma acc loop reduction(+ : sum)
        for (int k = m.starts[row]; k < m.starts[row + 1]; k++) sum += m.values[k] * x[m.columns[k]];
        y[row] = sum;
      }
    }
    seconds = now() - start;
  }
  return report(checksum(y, n), seconds);
}
