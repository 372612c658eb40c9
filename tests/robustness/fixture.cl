// The program that fuzzed commands, formats, reports and profiles are used with.

typedef struct {
  int n;
  float w;
  struct { char c[2]; } in;
  union { short s; long d; };
  global int *far;
} P;

constant ushort TABLE[2][3] = {{1, 2, 3}, {4, 5, 6}};

int inner(int v) {
  return 2 * v;
}

kernel void k(global int *a, local long *spare, ulong n) {
  local int t[4];
  int i = get_global_id(0), l = get_local_id(0), unset;
  float4 f = (float4)(1.5f, 2, 3, 0);
  uchar3 u = (uchar3)(1, 128, 255);
  long least = LONG_MIN;
  bool b = i > 0;
  P p = {7, 0.25f, {{65, 66}}, {3}, a}, *q = &p, pair[2];
  void *any = q;
  t[l] = inner(i) + TABLE[1][2];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int j = 0; j < 2; j++)
    a[i] += t[3 - l];
}

kernel void count(global int *a, int n) {
  for (int i = 0; i < n; i++)
    if (i & 1)
      a[32 * get_global_id(0)] += i;
}

kernel void faulty(global int *a, int n) {
  a[0] = get_global_id(0);
  a[n] = 1;
}

kernel void print(constant char *format) {
  printf(format, -1, 2.5f, "text", (int4)(1, 2, 3, 4), 'c');
  printf(format, (float2)(1, 2), format, ULONG_MAX, (uchar16)(200));
  printf(format, "text", (local int *)0, (long3)(-1));
  printf(format);
}
