// The OpenACC examples in plain CUDA, with the same algorithms and inputs: plain NAME SIZE ROUNDS.
#include <string>

#include "common.h"
#include "sparse.h"

#define AT(axis) int(blockIdx.axis * blockDim.axis + threadIdx.axis)

template <class T> static T *on_device(const T *values, long count) {
  T *copy;
  cudaMalloc(&copy, count * sizeof(T));
  cudaMemcpy(copy, values, count * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

template <class T> static T *on_host(const T *values, long count) {
  T *copy = (T *)malloc(count * sizeof(T));
  cudaMemcpy(copy, values, count * sizeof(T), cudaMemcpyDeviceToHost);
  return copy;
}

static unsigned blocks(int count, int size) { return (count + size - 1) / size; }

template <class Round> static double timed(int rounds, Round run) {
  double start = 0;
  EACH_ROUND(rounds, start) {
    run();
    if (cudaDeviceSynchronize() != cudaSuccess) exit(1);
  }
  return now() - start;
}

__global__ void relax(int n, const double *__restrict__ grid, double *__restrict__ next, double *change) {
  __shared__ double warps[8];
  int x = AT(x) + 1, y = AT(y) + 1, at = y * n + x;
  double own = 0;
  if (x < n - 1 && y < n - 1) {
    next[at] = 0.25 * (grid[at - 1] + grid[at + 1] + grid[at - n] + grid[at + n]);
    own = fabs(next[at] - grid[at]);
  }
  for (int lanes = 16; lanes; lanes /= 2) own = fmax(own, __shfl_down_sync(~0u, own, lanes));
  if (threadIdx.x == 0) warps[threadIdx.y] = own;
  __syncthreads();
  if (threadIdx.x || threadIdx.y) return;
  for (int warp = 1; warp < 8; warp++) own = fmax(own, warps[warp]);
  atomicMax((long long *)change, __double_as_longlong(own));
}

__global__ void copy_inside(int n, const double *__restrict__ next, double *__restrict__ grid) {
  int x = AT(x) + 1, y = AT(y) + 1;
  if (x < n - 1 && y < n - 1) grid[y * n + x] = next[y * n + x];
}

static int jacobi(int n, int rounds) {
  double *start = (double *)malloc(sizeof(double) * n * n), change = 0;
  for (int i = 0; i < n * n; i++) start[i] = noise(i);
  double *grid = on_device(start, n * n), *next = on_device(start, n * n), *largest = on_device(&change, 1);
  dim3 block(32, 8), all(blocks(n - 2, 32), blocks(n - 2, 8));
  double seconds = timed(rounds, [&] {
    cudaMemsetAsync(largest, 0, sizeof change);
    relax<<<all, block>>>(n, grid, next, largest);
    copy_inside<<<all, block>>>(n, next, grid);
    cudaMemcpy(&change, largest, sizeof change, cudaMemcpyDeviceToHost);
  });
  return report(change + on_host(grid, n * n)[n / 2 * n + n / 2], seconds);
}

__global__ void multiply(int n, const float *a, const float *b, float *c) {
  int j = AT(x), i = AT(y);
  if (i >= n || j >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
  c[i * n + j] = sum;
}

static int matmul(int n, int rounds) {
  float *a = on_device(noisy(n * n, 0), n * n), *b = on_device(noisy(n * n, 1 << 28), n * n), *c = on_device(noisy(n * n, 0), n * n);
  double seconds = timed(rounds, [&] { multiply<<<dim3(blocks(n, 32), blocks(n, 8)), dim3(32, 8)>>>(n, a, b, c); });
  return report(checksum(on_host(c, n * n), n * n), seconds);
}

__global__ void multiply_rows(Matrix m, const float *x, float *y) {
  int row = AT(x);
  if (row >= m.rows) return;
  float sum = 0;
  for (int k = m.starts[row]; k < m.starts[row + 1]; k++) sum += m.values[k] * x[m.columns[k]];
  y[row] = sum;
}

static int spmv(int n, int rounds) {
  Matrix m = banded(n);
  m = {n, m.entries, on_device(m.starts, n + 1), on_device(m.columns, m.entries), on_device(m.values, m.entries)};
  float *x = on_device(noisy(n, 3), n), *y = on_device(noisy(n, 3), n);
  double seconds = timed(rounds, [&] { multiply_rows<<<blocks(n, 128), 128>>>(m, x, y); });
  return report(checksum(on_host(y, n), n), seconds);
}

struct Body {
  float x, y, z, mass;
};

__global__ void accelerate(int n, const Body *bodies, float *speeds, float step) {
  int i = AT(x);
  if (i >= n) return;
  float ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; j++) {
    float dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y, dz = bodies[j].z - bodies[i].z;
    float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f), strength = bodies[j].mass * inverse * inverse * inverse;
    ax += dx * strength, ay += dy * strength, az += dz * strength;
  }
  speeds[3 * i] += step * ax, speeds[3 * i + 1] += step * ay, speeds[3 * i + 2] += step * az;
}

__global__ void move(int n, Body *bodies, const float *speeds) {
  int i = AT(x);
  if (i < n) bodies[i].x += speeds[3 * i], bodies[i].y += speeds[3 * i + 1], bodies[i].z += speeds[3 * i + 2];
}

static int nbody(int n, int rounds) {
  Body *bodies = on_device((Body *)noisy(4 * n, 0), n);
  float *speeds = on_device((float *)calloc(3 * n, sizeof(float)), 3 * n);
  double seconds = timed(rounds, [&] {
    accelerate<<<blocks(n, 128), 128>>>(n, bodies, speeds, 0.01f / n);
    move<<<blocks(n, 128), 128>>>(n, bodies, speeds);
  });
  return report(checksum(on_host(speeds, 3 * n), 3 * n), seconds);
}

__global__ void smooth(int n, const float *__restrict__ in, float *__restrict__ out) {
  int x = AT(x) + 1, y = AT(y) + 1, at = ((AT(z) + 1) * n + y) * n + x;
  if (x < n - 1 && y < n - 1)
    out[at] = 0.4f * in[at] + 0.1f * (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] + in[at + n * n]);
}

static int stencil(int n, int rounds) {
  int cells = n * n * n;
  float *a = on_device(noisy(cells, 0), cells), *b = on_device(noisy(cells, 0), cells);
  dim3 block(32, 8), all(blocks(n - 2, 32), blocks(n - 2, 8), n - 2);
  double seconds = timed(rounds, [&] {
    smooth<<<all, block>>>(n, a, b);
    smooth<<<all, block>>>(n, b, a);
  });
  return report(checksum(on_host(a, cells), cells), seconds);
}

constexpr int BINS = 4096;

__global__ void count(int n, const float *values, int *counts) {
  if (AT(x) < n) atomicAdd(&counts[int(values[AT(x)] * BINS)], 1);
}

static int histogram(int n, int rounds) {
  float *values = on_device(noisy(n, 0), n);
  int *counts = on_device((int *)calloc(BINS, sizeof(int)), BINS);
  double seconds = timed(rounds, [&] { count<<<blocks(n, 128), 128>>>(n, values, counts); }), sum = 0;
  counts = on_host(counts, BINS);
  for (int bin = 0; bin < BINS; bin++) sum += double(counts[bin]) * (1 + bin % 7);
  return report(sum, seconds);
}

int main(int argc, char **argv) {
  struct { std::string name; int (*run)(int, int); } programs[] = {
      {"jacobi", jacobi}, {"matmul", matmul}, {"spmv", spmv}, {"nbody", nbody}, {"stencil", stencil}, {"histogram", histogram}};
  for (auto &program : programs)
    if (argc == 4 && program.name == argv[1]) return program.run(atoi(argv[2]), atoi(argv[3]));
  return 2;
}
