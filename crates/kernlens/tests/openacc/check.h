#include <math.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(test) ((test) ? (void)0 : (printf("%s:%d: %s\n", __FILE__, __LINE__, #test), exit(9)))
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define IS_SEPARATE (acc_get_device_type() != acc_device_host)
