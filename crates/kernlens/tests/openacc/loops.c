#include "check.h"
#include <assert.h>
#define N 70

static void forms(void) {
  int a[N] = {0}, i = -5, step = 3;
#pragma acc parallel copy(a)
  {
#pragma acc loop
    for (i = N - 1; i >= 0; i -= step) a[i] = 1;
  }
#pragma acc parallel loop num_gangs(3) vector_length(5)
  for (size_t u = N; u != 0; u--) {
    if (u % 2) continue;
    a[u - 1] += 2;
  }
#pragma acc parallel loop
  for (short s = 0; N / 4.0 > s; s = s + 1) a[s] += 4;
  CHECK(i == -5);
  EACH(k, N) CHECK(a[k] == (k % 3 == 0) + 2 * (k % 2) + 4 * (k < 18));

  int b[3][4][5][6], n = 5, varying[n][n + 1];
#pragma acc parallel loop collapse(4)
  EACH(w, 3) EACH(x, 4) EACH(y, 5) EACH(z, 6) b[w][x][y][z] = ((w * 4 + x) * 5 + y) * 6 + z;
  EACH(k, 360) CHECK(((int *)b)[k] == k);
#pragma acc parallel loop tile(2, *)
  EACH(y, n) EACH(x, n + 1) varying[y][x] = 10 * y + x + sizeof varying[0];
  CHECK(varying[4][5] == 45 + 24);
}

static void reductions(void) {
  double sum = 1, least = 5;
  unsigned char bits = 0;
  _Bool all = 1;
  long bins[4] = {1, 1, 1, 1}, n = 3, *some = calloc(4, sizeof *some);
#pragma acc parallel loop reduction(+ : sum, bins, some[1:n]) reduction(min : least) reduction(| : bits) reduction(&& : all)
  EACH(i, 300) sum += i, least = fmin(least, i + 2), bits |= 1 << i % 5, all = all && i != 77, bins[i % 4]++, some[1 + i % 3]++;
  CHECK(sum == 1 + 299 * 150 && least == 2 && bits == 31 && !all && bins[3] == 76 && some[0] == 0 && some[3] == 100);

  int gangs = 0;
#pragma acc parallel num_gangs(7) reduction(+ : gangs)
  gangs++;
  CHECK(gangs == (IS_SEPARATE ? 7 : 1));
}

// Code between the loops of a gang runs once, and its lanes see what it did.
static void gangs(int n) {
  float out[6][N], *row = malloc(n * sizeof *row), scale[2] = {2, 3};
  int visits[6] = {0};
#pragma acc parallel loop gang private(row[0:n]) firstprivate(scale) copyout(out) copy(visits)
  EACH(g, 6) {
    float total = 0, pair[2] = {1, g};
    int ticket = visits[g]++, found = 0;
#pragma acc loop vector
    EACH(i, n) row[i] = i * pair[1] + ticket;
    while (visits[g]++ < 2) {
#pragma acc loop vector reduction(+ : total)
      EACH(i, n) total += row[n - 1 - i];
      if (total < 0) break;
    }
#pragma acc loop vector
    EACH(i, n) if (i == 50) found = 1;
    switch (found) {
    case 1: total *= scale[0];
    }
#pragma acc loop worker
    EACH(i, n) out[g][i] = total + pair[0];
  }
  EACH(g, 6) CHECK(visits[g] == 3 && out[g][N - 1] == g * N * (N - 1) + 1);
}

static void kernels(int n, double *restrict a, double *restrict b) {
  double error = 1, temporary, total = 0;
  int rounds = 0, i;
#pragma acc kernels
  {
    const int half = n / 2;
    for (i = 0; i < n; i++) a[i] = 8;
    while (error > 1 || rounds == 0) {
      error = 0;
      for (i = 0; i < n; i++) {
        temporary = a[i] / 2;
        if (temporary > error) error = temporary;
        a[i] = temporary;
      }
      rounds++;
    }
    for (int t = 0; t < 3; t++) {
      for (i = 0; i < n; i++) b[i] = a[i] + t;
      for (i = 0; i < n; i++) a[i] = b[n - 1 - i];
    }
    for (i = 1; i < n; i++) b[i] += b[i - 1];
    if (rounds == 3)
      for (int k = 0; k < half; k++) total += b[k];
  }
  CHECK(rounds == 3 && error == 1 && a[0] == 4 && b[n - 1] == 4 * n && total == 4 * 35 * 18);
}

static void atomics(void) {
  int count = 0, tickets[N], last = -1;
  float sum = 0;
  double product = 1;
  unsigned char small[4] = {0};
  long flip = 1;
#pragma acc parallel loop copy(last)
  EACH(i, N) {
#pragma acc atomic capture
    tickets[i] = count++;
#pragma acc atomic
    sum -= 0.5f;
#pragma acc atomic update
    product = (i < 9 ? 2 : 1) * product;
#pragma acc atomic
    small[i % 4]++;
#pragma acc atomic
    flip = 3 - flip;
#pragma acc atomic write
    last = 4;
    assert(i < N);
  }
  int total = 0;
  EACH(i, N) total += tickets[i];
  CHECK(count == N && total == N * (N - 1) / 2 && sum == -35 && product == 512 && small[1] == 18 && flip == 1 && last == 4);
}

int main(void) {
  double a[N], b[N];
  forms(), reductions(), gangs(N), kernels(N, a, b), atomics();
#pragma acc serial
  printf("done %lld %.1lf\n", 1LL << 40, sqrt(abs(-4)));
}
