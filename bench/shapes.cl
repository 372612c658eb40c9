// Kernels of the shapes that a batched simulator finds hard. shapes.py has their launches.

uint mix32(uint x) {
  x = (x ^ (x >> 16)) * 0x45d9f3bu;
  x = (x ^ (x >> 15)) * 0x9e3779b1u;
  return x ^ (x >> 16);
}

// Keeps the dump small.
#define SAMPLE(value) \
  if (get_global_id(0) % 1021 == 0) sample[get_global_id(0) / 1021] = (value)

kernel void small_groups(global uint *sample, global uint *cells) {
  uint i = get_global_id(0), sum = get_group_id(0);
  for (uint k = 0; k < 8; k++) sum += mix32(cells[i] + k);
  cells[i] = sum;
  SAMPLE(sum);
}

kernel void small_groups_that_meet(global uint *sample, global uint *cells) {
  local uint shared[8];
  uint i = get_global_id(0), l = get_local_id(0), sum = 0;
  shared[l] = mix32(cells[i]);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint k = 0; k < get_local_size(0); k++) sum += mix32(shared[k] + l);
  cells[i] = sum;
  SAMPLE(sum);
}

kernel void divergence(global uint *sample) {
  uint h = mix32(get_global_id(0) + 1), sum = 0;
  for (uint rounds = h % 32; rounds > 0; rounds--) {
    h = mix32(h);
    switch (h % 6) {
      case 0: sum += h; break;
      case 1: sum ^= h >> 3; break;
      case 2: for (uint bits = h >> 26; bits; bits &= bits - 1) sum++; break;
      case 3: if (h & 64) sum *= 3; else if (h & 128) sum -= 7; break;
      case 4: sum = rotate(sum, h); break;
      default: if (h >> 29 == 0) rounds = 1;
    }
  }
  SAMPLE(sum);
}

kernel void chars_and_shorts(global uint *sample, global const uchar *text, global short *levels, global char *out) {
  uint i = get_global_id(0);
  short level = levels[i];
  for (uint k = 0; k < 4; k++) level += (char)text[i + k] * 3;
  levels[i] = level;
  out[i] = add_sat((char)level, (char)(level >> 8));
  SAMPLE(out[i]);
}

kernel void wide_numbers(global uint *sample, global double *x) {
  ulong state = get_global_id(0) * 0x9e3779b97f4a7c15ul;
  double sum = x[get_global_id(0)];
  for (int k = 0; k < 8; k++) {
    state = state * 6364136223846793005ul + 1442695040888963407ul;
    state ^= mul_hi(state, 0xd6e8feb86659fd93ul) % 1000003;
    sum += sqrt((double)(state >> 11)) / (k + 1.0);
  }
  x[get_global_id(0)] = sum;
  SAMPLE((long)sum >> 8);
}

kernel void vectors_of_4(global uint *sample, global const float4 *x, global float4 *y) {
  uint i = get_global_id(0);
  float4 v = y[i];
  for (int k = 0; k < 4; k++) v = fmin(fma(x[i + k], v.yzwx, v), 1e6f) * 0.5f;
  y[i] = v;
  SAMPLE(v.x + v.w);
}

kernel void vectors_of_16(global uint *sample, global const float16 *x, global float16 *y) {
  uint i = get_global_id(0);
  float16 v = y[i];
  for (int k = 0; k < 4; k++) v = fmin(fma(x[i + k], (float16)(v.hi, v.lo), v), 1e6f) * 0.5f;
  y[i] = v;
  SAMPLE(v.s0 + v.sf);
}

kernel void private_arrays(global uint *sample) {
  uint keys[16], counts[8] = {0};
  for (int k = 0; k < 16; k++) {
    uint key = mix32(get_global_id(0) * 16 + k);
    int j = k;
    for (; j > 0 && keys[j - 1] > key; j--) keys[j] = keys[j - 1];
    keys[j] = key;
    counts[key % 8]++;
  }
  SAMPLE(keys[counts[3] % 16]);
}

typedef struct { float x, y, z; } Point;
typedef struct { Point place, speed; int age; uchar kind; } Particle;

Point advance(Point from, Point by, float time) {
  return (Point){fma(by.x, time, from.x), fma(by.y, time, from.y), fma(by.z, time, from.z)};
}

kernel void structs(global uint *sample, global Particle *particles) {
  Particle one = particles[get_global_id(0)];
  one.speed.z = get_global_id(0) % 9;
  for (int k = 0; k < 4; k++) {
    one.place = advance(one.place, one.speed, 0.5f);
    one.age += one.kind + 1;
  }
  particles[get_global_id(0)] = one;
  SAMPLE(one.place.z + one.age);
}

#define LEVEL(name, below) \
  __attribute__((noinline)) uint name(uint x) { return below(x + 1) ^ (x % 4 ? x : below(x >> 1)); }
LEVEL(call1, mix32) LEVEL(call2, call1) LEVEL(call3, call2) LEVEL(call4, call3) LEVEL(call5, call4)
LEVEL(call6, call5) LEVEL(call7, call6) LEVEL(call8, call7) LEVEL(call9, call8) LEVEL(call10, call9)

kernel void deep_calls(global uint *sample) {
  uint result = call10(mix32(get_global_id(0)));
  SAMPLE(result);
}

kernel void scattered_writes(global uint *sample, global uint *cells) {
  uint cell = get_global_id(0) * 2654435761u % get_global_size(0);
  cells[cell] += get_global_id(0);
  SAMPLE(cells[cell]);
}

kernel void contended_atomics(global uint *sample) {
  uint h = mix32(get_global_id(0));
  atomic_inc(&sample[0]);
  atomic_max(&sample[1], h);
  atomic_add(&sample[2 + h % 4], h >> 20);
}

kernel void locked_data(global uint *sample) {
  local int locks[16];
  local uint sums[16];
  uint l = get_local_id(0);
  if (l < 16) locks[l] = sums[l] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint h = mix32(get_global_id(0));
  while (atomic_cmpxchg(&locks[h % 16], 0, 1) != 0) {}
  mem_fence(CLK_LOCAL_MEM_FENCE);
  sums[h % 16] += h >> 16;
  mem_fence(CLK_LOCAL_MEM_FENCE);
  atomic_xchg(&locks[h % 16], 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (l < 16) atomic_add(&sample[l], sums[l]);
}

kernel void lone_tables(global uint *sample, global const uchar *text) {
  uint counts[256] = {0};
  local uint latest[256];
  for (uint k = 0; k < 1 << 19; k++) {
    uchar symbol = text[k] + k * k;
    latest[symbol] = k + counts[symbol]++;
  }
  SAMPLE(counts[1] + latest[1]);
}

kernel void few_long_loops(global uint *sample, global const uchar *text) {
  uint own = get_global_id(0), hash = own;
  for (uint k = 0; k < 1 << 19; k++) hash = hash * 31 + text[own << 19 | k];
  sample[own] = hash;
}

// For a launch of more than 2^32 work-items.
kernel void far_ids(global ulong *ids) {
  ulong id = get_global_id(0);
  if (id % (1 << 30) == (1 << 30) - 1) ids[id >> 30] = id;
}

// With `is_wrong`, each of these has a million faults or more.

kernel void overruns(global uint *cells, uint is_wrong) {
  uint i = get_global_id(0);
  cells[i + is_wrong * get_global_size(0)] = mix32(cells[i]);
}

kernel void global_races(global uint *cells, uint is_wrong) {
  uint i = get_global_id(0);
  cells[i >> is_wrong] += mix32(i);
}

kernel void local_races(global uint *cells, uint is_wrong) {
  local uint tile[256];
  uint l = get_local_id(0);
  tile[l] = mix32(cells[get_global_id(0)]);
  if (!is_wrong) barrier(CLK_LOCAL_MEM_FENCE);
  cells[get_global_id(0)] = tile[255 - l];
}

kernel void unset_values(global uint *cells, uint is_wrong) {
  uint sum;
  if (!is_wrong) sum = 0;
  sum += mix32(cells[get_global_id(0)]);
  cells[get_global_id(0)] = sum;
}
