// Each function has one mistake, which -DFIXED mends. A comment marks its line, with the finding's kind and words.
#include "check.h"

#ifdef FIXED
#define EITHER(wrong, right) right
#else
#define EITHER(wrong, right) wrong
#endif

enum { N = 200 };
static double *a, *b;
static int *k;

static void false_independent(void) {
#pragma acc kernels loop EITHER(independent, auto) copy(a[0:N])
  for (int i = 1; i < N; i++) a[i] = a[i - 1] + 1; // data-race `a[
}

static void missing_reduction(void) {
  double sum = 0;
#pragma acc parallel loop copyin(a[0:N]) EITHER(, reduction(+ : sum))
  EACH(i, N) sum += a[i]; // data-race `sum`
}

static void missing_inner_reduction(void) {
#pragma acc parallel loop copyin(a[0:N]) copyout(b[0:4])
  EACH(row, 4) {
    double most = 0;
#pragma acc loop vector EITHER(, reduction(max : most))
    EACH(i, 50) most = fmax(most, a[50 * row + i]); // data-race `most`
    b[row] = most;
  }
}

static void missing_atomic(void) {
#pragma acc parallel loop copyin(k[0:N]) copy(a[0:N])
  EACH(i, N) {
    EITHER(, _Pragma("acc atomic")) a[k[i]] += 1; // data-race `a[
  }
}

static void missing_private(void) {
  double pair[2];
#pragma acc parallel loop copy(a[0:N]) EITHER(, private(pair))
  EACH(i, N) {
    pair[0] = a[i], a[i] = pair[0] * 2; // data-race `pair[0]`
  }
}

static void short_section(void) {
#pragma acc parallel loop copyin(a[0:EITHER(N - 1, N)]) copyout(b[0:N - 1])
  EACH(i, N - 1) b[i] = a[i] + a[i + 1]; // out-of-bounds `a[199]`, outside the section
}

static void late_section(void) {
#pragma acc data copy(a[EITHER(10, 9):100])
#pragma acc parallel loop
  for (int i = 9; i < 100; i++) a[i] = 0; // out-of-bounds `a[9]`
}

static void missing_copyin(void) {
#pragma acc data EITHER(create, copyin)(a[0:N]) copyout(b[0:N])
#pragma acc parallel loop
  EACH(i, N) {
    double twice = 2 * a[i]; // uninitialized `a[0]` is read on the device, but it was never copied in
    b[i] = twice;
  }
}

static void copyout_for_copy(void) {
#pragma acc kernels EITHER(copyout, copy)(a[0:N])
  EACH(i, N) a[i] += 1; // uninitialized never copied in
}

static void forgotten_update(void) {
#pragma acc data copyin(a[0:N]) copyout(b[0:N])
  {
    a[7] = -1;
#pragma acc update device(a[7:1]) if(EITHER(0, 1))
#pragma acc parallel loop
    EACH(i, N) b[i] = a[i]; // uninitialized `a[7]` is read on the device, but the host has changed it
  }
}

static void stale_member(void) {
  struct { double *cells; } grid = {a};
#pragma acc data copyin(grid, grid.cells[0:N]) copyout(b[0:N])
  {
    grid.cells[3] = 0.1;
#pragma acc update device(grid.cells[0:N]) if(EITHER(0, 1))
#pragma acc parallel loop
    EACH(i, N) b[i] = grid.cells[i]; // uninitialized `grid.cells
  }
}

// It ends the program, so it comes last.
static void not_present(void) {
#pragma acc parallel loop copyin(k[0:N]) copyout(b[0:N]) EITHER(, copyin(a[0:N])) // api-error `a` is not present
  EACH(i, N) b[i] = a[k[i]];
}

int main(void) {
  a = malloc(N * sizeof *a), b = malloc(N * sizeof *b), k = malloc(N * sizeof *k);
  void (*all[])(void) = {false_independent, missing_reduction, missing_inner_reduction, missing_atomic,
                         missing_private,   short_section,     late_section,            missing_copyin,
                         copyout_for_copy,  forgotten_update,  stale_member,            not_present};
  EACH(which, sizeof all / sizeof *all) {
    EACH(i, N) a[i] = i, k[i] = i / 2;
    all[which]();
  }
}
