/* Heat in a cube, by a stencil of seven points. */
#include "common.h"

static void smooth(int n, const float *restrict in, float *restrict out) {
#pragma acc parallel loop present(in[0:n * n * n], out[0:n * n * n])
  for (int z = 1; z < n - 1; z++)
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++) {
        int at = (z * n + y) * n + x;
        out[at] = 0.4f * in[at] + 0.1f * (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] + in[at + n * n]);
      }
}

int main(int argc, char **argv) {
  int n = argument(argc, argv, 1, 16), rounds = argument(argc, argv, 2, 2), cells = n * n * n;
  float *a = noisy(cells, 0), *b = noisy(cells, 0);

  double start = 0;
#pragma acc enter data copyin(a[0:cells], b[0:cells])
  EACH_ROUND(rounds, start) {
    smooth(n, a, b);
    smooth(n, b, a);
  }
  double seconds = now() - start;
#pragma acc exit data copyout(a[0:cells]) delete(b[0:cells])
  return report(checksum(a, cells), seconds);
}
