// Scalars that are declared outside their loops, as in old C. -DWRONG adds the loops that the checker must blame.
#include "check.h"
#define N 70

double scale;

int main(int count, char **words) {
  int a[N], b[N][N], i, j, kind = 0, nearest = 0, extra = 5;
#pragma acc kernels
  for (unsigned u = N - 1; u < N; u--) a[u] = u;
  EACH(k, N) CHECK(a[k] == k);

#pragma acc parallel loop
  for (i = 0; i < N; i++)
#pragma acc loop
    for (j = 0; j < N; j++) {
      switch (a[j] % 2) {
      case 0: kind = i; break;
      default: kind = -j;
      }
      b[i][j] = kind;
    }
  CHECK(b[3][4] == 3 && b[3][5] == -5);

#pragma acc parallel loop
  for (i = 0; i < N; i++) {
    int least = N;
    for (j = 0; j < N; j++)
      if (abs(a[j] - i) < least) least = abs(a[j] - i), nearest = j;
    if (count > 1) extra = i;
    b[0][i] = nearest + extra;
  }
  EACH(k, N) CHECK(b[0][k] == k + 5);

#ifdef WRONG
#pragma acc parallel loop
  for (i = 0; i < N; i++) {
    if (i % 7 == 0) kind = i;
    b[0][i] = kind;
  }
#pragma acc kernels loop independent
  for (i = 0; i < N; i++) scale = i, a[i] = 2 * scale;
  CHECK(scale == N - 1 && a[9] == 18);
#endif
  puts("done");
}
