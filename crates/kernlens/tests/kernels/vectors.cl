// options: -cl-std=CL3.0
// Each kernel counts its wrong results over every width, and then how many it tried.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define EXPECT(truth) out[0] += !(truth), out[1]++
#define WIDTHS(M, ...) M(2, __VA_ARGS__) M(4, __VA_ARGS__) M(8, __VA_ARGS__) M(16, __VA_ARGS__)

#define COPY(n, type)                                                                                                  \
  {                                                                                                                    \
    type own[3 * n + 1];                                                                                               \
    local type *shared = (local type *)tile;                                                                           \
    for (int i = 0; i <= 3 * n; i++) own[i] = shared[i] = i;                                                           \
    vstore##n(vload##n(2, own + 1), 1, shared), vstore##n(vload##n(0, shared + n), 0, own);                            \
    for (int i = 0; i <= n; i++) EXPECT(own[i] == (i < n ? 2 * n + 1 + i : n));                                        \
  }

// launch: 1 / 1 <size=512> <size=8 fill=0 dump>
// gives: 0 190
kernel void loads_and_stores_need_only_the_alignment_of_an_element(local long *tile, global int *out) {
  COPY(3, char) COPY(3, half) COPY(3, int) COPY(3, double) COPY(3, ulong)
  WIDTHS(COPY, char) WIDTHS(COPY, half) WIDTHS(COPY, int) WIDTHS(COPY, double) WIDTHS(COPY, ulong)
}

#define HALVES(n, a, step)                                                                                             \
  for (int i = 0; i < 3 * step; i++) own[i] = -1;                                                                      \
  vstore##a##_half##n##_rtp(vload##a##_half##n(1, in) + 1e-4f, 1, own);                                                \
  for (int i = 0; i < 3 * step; i++)                                                                                   \
    EXPECT(own[i] == (i >= step && i < step + n ? nextafter((half)i, 99.0h) : -1));
#define BOTH(n, ...) HALVES(n, , n) HALVES(n, a, n)

// launch: 1 / 1 <size=64 range=0:1:31> <size=8 fill=0 dump>
// gives: 0 201
kernel void halves_packed_and_aligned(constant half *in, global int *out) {
  half own[48] __attribute__((aligned(32)));
  HALVES(3, , 3) HALVES(3, a, 4) WIDTHS(BOTH)
}

#define SHUFFLE(m, n, type, index)                                                                                     \
  {                                                                                                                    \
    type values[32], one[m], two[m];                                                                                   \
    index mask[m];                                                                                                     \
    for (int i = 0; i < 32; i++) values[i] = i;                                                                        \
    for (int i = 0; i < m; i++) mask[i] = seed * (i + 1);                                                              \
    vstore##m(shuffle(vload##n(0, values), vload##m(0, mask)), 0, one);                                                \
    vstore##m(shuffle2(vload##n(0, values), vload##n(1, values), vload##m(0, mask)), 0, two);                          \
    for (int i = 0; i < m; i++) EXPECT(one[i] == mask[i] % n && two[i] == mask[i] % (2 * n));                          \
  }
#define SHUFFLES(m, ...) SHUFFLE(m, 2, char, uchar) SHUFFLE(m, 4, double, ulong) \
  SHUFFLE(m, 8, half, ushort) SHUFFLE(m, 16, float, uint)

// launch: 1 / 1 <size=4> 1000003 <size=8 fill=0 dump>
// gives: 0 120
kernel void shuffles_use_the_low_bits_of_each_index(int seed, global int *out) { WIDTHS(SHUFFLES) }
