#include "check.h"
#include <cublas_v2.h>

int main(void) {
  enum { N = 1000 };
  float x[N], *y = acc_malloc(sizeof x), two = 2, sum = 0;
  cublasHandle_t handle;
  CHECK(cublasCreate(&handle) == 0);
#pragma acc data create(x) deviceptr(y)
  {
#pragma acc parallel loop
    EACH(i, N) x[i] = i, y[i] = 1;
#pragma acc host_data use_device(x)
    CHECK(cublasSaxpy(handle, N, &two, x, 1, y, 1) == 0);
#pragma acc parallel loop reduction(+ : sum)
    EACH(i, N) sum += y[i];
  }
  CHECK(sum == N * N);
  puts("done");
}
