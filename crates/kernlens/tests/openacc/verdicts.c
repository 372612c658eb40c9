// After each loop stands the start of what -Minfo must say of it.
#include <math.h>
#include <stdlib.h>

typedef struct { double *restrict p; double x, y; } Pair;

double loops(int n, int m, double *restrict a, double *restrict b, double *p, double *q, int *k, Pair *restrict s, double (*restrict g)[9]) {
  double t, sum = 0, last = 0, *fresh = malloc(8), *other = malloc(8);
  int count = 0;
#pragma acc kernels
  {
    for (int i = 0; i < n; i++) a[i] = b[i + 1]; // Loop is parallelizable
    for (int i = 1; i < n; i++) a[i] = a[i - 1]; // Loop carried dependence of a-> prevents
    for (int i = 0; i < n; i++) p[i] = q[i]; // Complex loop carried dependence of q->,p->
    for (int i = 0; i < n; i++) p[i] = k[i]; // Loop is parallelizable
    for (int i = 0; i < n; i++) fresh[i] = other[i + 1]; // Loop is parallelizable
    for (int i = 0; i < n; i++) a[k[i]] = 1; // Loop carried dependence of a->
    for (int i = 0; i < n; i++) a[2 * i] = a[2 * i + 1]; // Loop is parallelizable
    for (int i = 0; i < n; i += 2) a[i] = a[i + 1]; // Loop is parallelizable
    for (int i = 0; i < n; i++) a[i] = a[i + n]; // Loop is parallelizable
    for (int i = 0; i < n; i++) a[i] = a[i + m]; // Loop carried dependence
    for (int i = 0; i < n; i++) a[i] = a[0]; // Loop carried dependence
    for (int i = 0; i < n; i++) a[i / 2] = i; // Loop carried dependence
    for (int i = 0; i < n; i++) s[i].x = s[i + 1].y; // Loop is parallelizable
    for (int i = 0; i < n; i++) { t = b[i]; a[i] = t * t; } // Loop is parallelizable
    for (int i = 0; i < n; i++) sum += sqrt(a[i]); // Generating implicit reduction(+:sum)
    for (int i = 0; i < n; i++) sum = a[i] < sum ? a[i] : sum; // Generating implicit reduction(min:sum)
    for (int i = 0; i < n; i++) sum = sum * 2 + a[i]; // Loop carried scalar dependence for sum
    for (int i = 0; i < n; i++) count += a[i]; // Loop carried scalar dependence for count
    for (int i = 0; i < n; i++) if (a[i]) b[count++] = 1; // Loop carried scalar dependence for count
    for (int i = 0; i < n; i++) if (a[i]) last = i; // Scalar last value needed after loop for last
    for (int i = 0; i < n; i++) if (!(b[i] = a[i])) break; // Loop not vectorized/parallelized: not countable
    for (int i = 0; i < n; i++) // Loop is parallelizable
      for (int j = 0; j < m; j++) a[i * m + j] += 1;
    for (int i = 0; i < n; i++) // Loop is parallelizable
      for (int j = 0; j < m; j++) a[j * n + i] += 1;
    for (int i = 0; i < n; i++) // Loop carried dependence
      for (int j = 0; j <= m; j++) a[i * m + j] += 1;
    for (int i = 0; i < n; i++) { // Loop is parallelizable
      double *row = a + i * m;
      for (int j = 1; j < m; j++) row[j] += row[j - 1]; // Loop carried dependence
    }
    for (int pivot = 0; pivot < 9; pivot++) // Loop carried dependence
      for (int i = pivot + 1; i < 9; i++) // Loop is parallelizable
        for (int j = 0; j < 9; j++) g[i][j] -= g[pivot][j];
  }
  return sum + last + count;
}
