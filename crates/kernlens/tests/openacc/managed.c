#include "check.h"
#include <string.h>

int main(void) {
  int n = 100, **rows = malloc(2 * sizeof *rows), *order = calloc(n, sizeof *order);
  rows[0] = realloc(calloc(1, sizeof(int)), n * sizeof(int)), rows[1] = malloc(3 << 20);
  EACH(i, n) order[i] = n - 1 - i;
#pragma acc parallel loop
  EACH(i, n) rows[i % 2][order[i]] = i;
  CHECK(rows[0][n - 1] == 0 && rows[1][0] == n - 1);
  free(rows[0]), free(rows[1]), free(rows), free(strdup("from the C library"));
  puts("done");
}
