// options: -cl-std=CL3.0
// Compares each work-group and sub-group function with a loop over the inputs of the work-items that take part.
// `out` gets the number of wrong results. The last sub-group of a group of 70 is partial at every size.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define EXPECT(truth) atomic_add(out, !(truth))
#define add(a, b) ((a) + (b))
#define mul(a, b) ((a) * (b))
#define and(a, b) ((a) & (b))
#define or(a, b) ((a) | (b))
#define xor(a, b) ((a) ^ (b))
#define logical_and(a, b) ((a) && (b))
#define logical_or(a, b) ((a) || (b))
#define logical_xor(a, b) (!(a) != !(b))

#define SETUP                                                                                                          \
  uint i = get_local_id(0), size = get_max_sub_group_size(), first = i / size * size, end = min(first + size, 70u);

// Small enough that every sum and product is exact in every type.
int input(uint item) { return item % 23 == 4 ? 2 : item % 11 == 7 ? 0 : item * item % 7 < 3 ? 1 : -1; }
bool takes_part(uint item) { return item % 3 != 0; }

#define AGREES(call, type, op, identity, from, to, among)                                                              \
  {                                                                                                                    \
    type total = identity;                                                                                             \
    for (uint item = from; item < to; item++)                                                                          \
      if (among) total = op(total, (type)input(item));                                                                 \
    EXPECT(call == total);                                                                                             \
  }
#define FORMS(prefix, type, op, identity, among)                                                                       \
  AGREES(prefix##_reduce_##op((type)input(i)), type, op, identity, first, end, among)                                  \
  AGREES(prefix##_scan_inclusive_##op((type)input(i)), type, op, identity, first, i + 1, among)                        \
  AGREES(prefix##_scan_exclusive_##op((type)input(i)), type, op, identity, first, i, among)
#define UNIFORM(prefix, type, least, greatest)                                                                         \
  FORMS(prefix, type, add, 0, true) FORMS(prefix, type, min, greatest, true) FORMS(prefix, type, max, least, true)
#define AMONG_SOME(type, op, identity)                                                                                 \
  AGREES(sub_group_non_uniform_reduce_##op((type)input(i)), type, op, identity, first, end, takes_part(item))          \
  AGREES(sub_group_non_uniform_scan_inclusive_##op((type)input(i)), type, op, identity, first, i + 1, takes_part(item))\
  AGREES(sub_group_non_uniform_scan_exclusive_##op((type)input(i)), type, op, identity, first, i, takes_part(item))    \
  AGREES(sub_group_clustered_reduce_##op((type)input(i), 4), type, op, identity, i & ~3, min(end, i / 4 * 4 + 4),      \
         takes_part(item))

// launch: 70 / 70 <size=4 fill=0 dump>
// gives: 0
kernel void arithmetic(global int *out) {
  SETUP
  UNIFORM(sub_group, char, CHAR_MIN, CHAR_MAX) UNIFORM(sub_group, ushort, 0, USHRT_MAX)
  UNIFORM(sub_group, ulong, 0, ULONG_MAX) UNIFORM(sub_group, half, -INFINITY, INFINITY)
  if (takes_part(i)) {
    AMONG_SOME(double, add, 0) AMONG_SOME(float, mul, 1) AMONG_SOME(short, mul, 1)
    AMONG_SOME(long, min, LONG_MAX) AMONG_SOME(uchar, max, 0)
    AMONG_SOME(uchar, and, 255) AMONG_SOME(long, or, 0) AMONG_SOME(uint, xor, 0)
    AMONG_SOME(int, logical_and, 1) AMONG_SOME(int, logical_or, 0) AMONG_SOME(int, logical_xor, 0)
  }
  first = 0, end = 70;
  UNIFORM(work_group, uint, 0, UINT_MAX) UNIFORM(work_group, long, LONG_MIN, LONG_MAX)
  UNIFORM(work_group, double, -INFINITY, INFINITY)
}

// launch: 70 / 70 <size=4 fill=0 dump>
// gives: 0
kernel void ballots_and_votes(global int *out) {
  SETUP
  ulong own = 1ul << (i - first), present = 0, votes = 0, everyone = ULONG_MAX >> (64 - get_max_sub_group_size());
  for (uint item = first; item < end; item++) {
    ulong bit = 1ul << (item - first);
    present |= bit * takes_part(item), votes |= bit * (takes_part(item) && input(item) > 0);
  }
#define IS(ballot, bits) all(as_ulong2(ballot) == (ulong2)(bits, 0))
  EXPECT(IS(get_sub_group_eq_mask(), own) && IS(get_sub_group_lt_mask(), own - 1));
  EXPECT(IS(get_sub_group_le_mask(), own | own - 1) && IS(get_sub_group_ge_mask(), everyone & -own));
  EXPECT(IS(get_sub_group_gt_mask(), everyone & -own & ~own));
  EXPECT(!!sub_group_all(i < 69) == (end < 70) && !!sub_group_any(i == 0) == (first == 0));
  if (!takes_part(i)) return;
  uint4 ballot = sub_group_ballot(input(i) > 0);
  EXPECT(IS(ballot, votes) && sub_group_ballot_bit_count(ballot) == popcount(votes));
  EXPECT(!sub_group_inverse_ballot(ballot) == !(votes & own));
  EXPECT(!sub_group_ballot_bit_extract(ballot, 1) == !(votes & 2));
  EXPECT(sub_group_ballot_exclusive_scan(ballot) == popcount(votes & own - 1));
  EXPECT(sub_group_ballot_inclusive_scan(ballot) == popcount(votes & (own | own - 1)));
  EXPECT(sub_group_ballot_bit_count((uint4)UINT_MAX) == get_max_sub_group_size());
  ballot = sub_group_ballot(1);
  EXPECT(sub_group_ballot_find_lsb(ballot) == ctz(present) && sub_group_ballot_find_msb(ballot) == 63 - clz(present));
  EXPECT(!!sub_group_elect() == (i - first == ctz(present)) && sub_group_broadcast_first(i) == first + ctz(present));
  EXPECT(!!sub_group_non_uniform_all(input(i) > 0) == (votes == present));
  EXPECT(!sub_group_non_uniform_any(input(i) > 0) == !votes);
  EXPECT(!!sub_group_non_uniform_all_equal((long)(input(i) > 0)) == (votes == present || !votes));
  EXPECT(all(sub_group_non_uniform_broadcast((short3)i, ctz(present)) == (short)(first + ctz(present))));
}

// launch: 70 / 70 <size=4 fill=0 dump>
// gives: 0
kernel void shuffles(global int *out) {
  SETUP
  uint lane = i - first, count = end - first;
  double up = sub_group_shuffle_up((double)i, 3);
  half down = sub_group_shuffle_down((half)i, 2);
  long across = sub_group_shuffle_xor((long)i << 32, 3);
  char rotated = sub_group_rotate((char)i, -1), clustered = sub_group_clustered_rotate((char)i, 1, 2);
  EXPECT(sub_group_shuffle(i, count - 1 - lane) == end - 1 - lane && clustered == (i ^ 1));
  EXPECT((lane < 3 || up == i - 3) && (i + 2 >= end || down == i + 2) && ((i ^ 3) >= end || across >> 32 == (i ^ 3)));
  EXPECT(count < size || rotated == first + (lane + size - 1) % size);
  EXPECT(all(sub_group_broadcast((float8)i, 1) == first + 1) && work_group_broadcast(i, 69) == 69);
  EXPECT(get_sub_group_size() == count && get_sub_group_local_id() == lane && get_sub_group_id() == i / size);
  EXPECT(get_num_sub_groups() == 69 / size + 1 && get_enqueued_num_sub_groups() == 69 / size + 1);
}

// launch: 2x3x4 / 2x3x4 <size=4 fill=0 dump>
// gives: 0
kernel void in_three_dimensions(global int *out) {
  uint i = get_local_linear_id();
  EXPECT(work_group_broadcast(i, 1, 2, 3) == 23 && work_group_scan_exclusive_add(1) == i);
  EXPECT(get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id() == i);
}
