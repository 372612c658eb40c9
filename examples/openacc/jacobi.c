/* Laplace's equation by Jacobi's method, until the largest change is small. */
#include "common.h"

int main(int argc, char **argv) {
  int n = argument(argc, argv, 1, 64), rounds = argument(argc, argv, 2, 10);
  double(*restrict grid)[n] = calloc(n, sizeof *grid), (*restrict next)[n] = calloc(n, sizeof *next);
  for (int i = 0; i < n * n; i++) grid[i / n][i % n] = noise(i);

  double change = 0, start = 0, seconds;
#pragma acc data copy(grid[0:n][0:n]) create(next[0:n][0:n])
  {
    EACH_ROUND(rounds, start) {
      change = 0;
#pragma acc kernels
      {
        for (int y = 1; y < n - 1; y++)
          for (int x = 1; x < n - 1; x++) {
            next[y][x] = 0.25 * (grid[y][x - 1] + grid[y][x + 1] + grid[y - 1][x] + grid[y + 1][x]);
            change = fmax(change, fabs(next[y][x] - grid[y][x]));
          }
        for (int y = 1; y < n - 1; y++)
          for (int x = 1; x < n - 1; x++) grid[y][x] = next[y][x];
      }
      if (change < 1e-6) break;
    }
    seconds = now() - start;
  }
  return report(change + grid[n / 2][n / 2], seconds);
}
