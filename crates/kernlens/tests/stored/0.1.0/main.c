#include <stdio.h>
typedef struct { int by; } Step;
#pragma acc routine seq
void add(int *to, const Step *step);

int main(void) {
  int a[9] = {0}, sum = 0;
  volatile float tiny = 1e-38f;
#pragma acc data copy(a[0:9])
#pragma acc parallel loop reduction(+:sum)
  for (int i = 0; i < 9; i++) {
    Step step = {i};
    add(&a[i], &step);
    sum += a[i];
  }
  printf("%d %d %g\n", a[8], sum, tiny / 4);
}
