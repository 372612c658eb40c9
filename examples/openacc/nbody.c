/* Bodies that all attract each other. */
#include "common.h"

typedef struct {
  float x, y, z, mass;
} Body;

#pragma acc routine seq
static float pull(float dx, float dy, float dz, float mass) {
  float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
  return mass * inverse * inverse * inverse;
}

int main(int argc, char **argv) {
  int n = argument(argc, argv, 1, 100), rounds = argument(argc, argv, 2, 1);
  Body *bodies = (Body *)noisy(4 * n, 0);
  float *speeds = calloc(3 * n, sizeof *speeds), step = 0.01f / n;

  double start = 0, seconds;
#pragma acc data copy(bodies[0:n], speeds[0:3 * n])
  {
    EACH_ROUND(rounds, start) {
#pragma acc parallel loop async
      for (int i = 0; i < n; i++) {
        float ax = 0, ay = 0, az = 0;
#pragma acc loop reduction(+ : ax, ay, az)
        for (int j = 0; j < n; j++) {
          float dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y, dz = bodies[j].z - bodies[i].z;
          float strength = pull(dx, dy, dz, bodies[j].mass);
          ax += dx * strength, ay += dy * strength, az += dz * strength;
        }
        speeds[3 * i] += step * ax, speeds[3 * i + 1] += step * ay, speeds[3 * i + 2] += step * az;
      }
#pragma acc parallel loop async
      for (int i = 0; i < n; i++) {
        bodies[i].x += speeds[3 * i], bodies[i].y += speeds[3 * i + 1], bodies[i].z += speeds[3 * i + 2];
      }
#pragma acc wait
    }
    seconds = now() - start;
  }
  return report(checksum(speeds, 3 * n), seconds);
}
