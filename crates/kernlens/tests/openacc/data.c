#include "check.h"

typedef struct Node {
  int count;
  double *values;
  union { int whole; float real; };
  struct Node *next;
} Node;

enum { SCALE = 3 };
static const double OFFSET = 0.5;
static const int TABLE[] = {2, 4, 8};
int bias = 1;
#pragma acc declare copyin(bias)

#pragma acc routine seq
static void swap(double *a, double *b) {
  double local = *a;
  *a = *b, *b = local;
}

static double biased(int k) { return TABLE[k % 3] + bias + OFFSET; }

static void sections(int n) {
  int *a = calloc(n, sizeof *a), grid[4][5] = {{0}};
#pragma acc data copy(a[2:n - 4], grid)
  {
#pragma acc parallel loop
    for (int i = 2; i < n - 2; i++) a[i] = i;
#pragma acc kernels
    EACH(y, 4) EACH(x, 5) grid[y][x] = 1;
    CHECK(!IS_SEPARATE || (a[2] == 0 && !acc_is_present(a, 4)));
#pragma acc update self(a[3:1], grid[1:2][2:2])
    CHECK(a[3] == 3 && grid[2][3] == 1 && (!IS_SEPARATE || (a[4] == 0 && grid[1][4] == 0 && grid[2][0] == 0)));
  }
  CHECK(a[1] == 0 && a[n - 3] == n - 3 && a[n - 2] == 0);

  // No clause says how much is needed, and the two pointers overlap.
  int *later = a + 1;
#pragma acc parallel loop
  for (int i = 0; i < n - 1; i += 2) a[i] = later[i];
  CHECK(a[2] == 3 && a[4] == 5);

  float *rows[3];
  EACH(y, 3) rows[y] = calloc(n, sizeof(float));
  float **matrix = rows;
#pragma acc parallel loop copy(matrix[0:3][0:n])
  EACH(y, 3) {
    float *row = matrix[y];
#pragma acc loop
    EACH(x, n) row[x] = y * x;
  }
  CHECK(rows[2][5] == 10);
}

static void structs(int n) {
  Node tail = {.whole = 7}, node = {n, calloc(n, sizeof(double)), .next = &tail}, *p = &node;
  bias = 2;
#pragma acc update device(bias)
#pragma acc enter data copyin(p->values[0:n], p->next[0:1]) async(1)
#pragma acc parallel loop async(2) wait(1)
  EACH(i, p->count) {
    double own = SCALE * biased(i) + p->next->whole;
    swap(&own, &p->values[i]);
  }
#pragma acc exit data copyout(p->values[0:n]) delete(p->next[0:1]) wait
  CHECK(node.values[2] == 3 * 10.5 + 7 && node.next == &tail);
}

static void counts(int n) {
  int *a = calloc(n, sizeof *a), *device = acc_malloc(n * sizeof *a), *seen, on_device = 0;
  acc_copyin(a, n * sizeof *a);
#pragma acc data copy(a[0:n])
  {
#pragma acc exit data delete(a[0:n]) finalize
    CHECK(acc_is_present(a, n * sizeof *a));
#pragma acc host_data use_device(a)
    seen = a;
    CHECK(seen == acc_deviceptr(a) && acc_hostptr(seen) == a);
#pragma acc parallel loop deviceptr(device)
    EACH(i, n) device[i] = i;
    acc_memcpy_device(seen, device, n * sizeof *a);
  }
  CHECK(a[n - 1] == n - 1 && acc_is_present(a, 4) != IS_SEPARATE);
  acc_free(device);
#pragma acc serial copy(on_device) if(n < 0)
  on_device = acc_on_device(acc_device_not_host);
  CHECK(!on_device);
#pragma acc serial copy(on_device)
  on_device = acc_on_device(acc_device_not_host);
  CHECK(on_device == IS_SEPARATE);
}

static void bare_pointers(int n) {
  Node node = {n, calloc(n, sizeof(double))};
  int *a = calloc(n, sizeof *a);
#pragma acc enter data copyin(node, node.values[0:n]) create(a[1:n - 1])
#pragma acc parallel loop present(a)
  for (int i = 1; i < n; i++) a[i] = i;
#pragma acc exit data copyout(a) delete(node.values, node.next)
  CHECK(a[n - 1] == n - 1 && acc_is_present(&node, sizeof node));
  CHECK(!IS_SEPARATE || !(acc_is_present(a + 1, 4) || acc_is_present(node.values, 8)));
#pragma acc exit data delete(node)
}

int main(void) {
  bare_pointers(40), sections(40), structs(40), counts(40);
  puts("done");
}
