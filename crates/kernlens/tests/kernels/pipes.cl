// options: -cl-std=CL2.0

// launch: 5 / 5 <pipe=3 dump> <size=4 fill=0 dump>
// gives: 0 10 20 2
kernel void writes_until_full(write_only pipe int out, global int *failures) {
  int value;
  if (!BUG) value = 10 * get_global_id(0);
  if (write_pipe(out, &value) != 0) atomic_inc(failures); // expect: uninitialized
}

// launch: 2 / 2 <pipe=4 size=24 dump> 1 2 3 4 5 6 <size=16 fill=0 dump> <size=4 fill=0 dump>
// gives: 5 6 1 2 3 4 4
kernel void reads(read_only pipe float2 in, global float2 *out, global int *room) {
  read_pipe(in, out + get_global_id(0) + BUG); // expect: out-of-bounds
  *room = get_pipe_max_packets(in);
}

typedef struct {
  short id, square;
} Pair;

// launch: 4 / 2 <pipe=4 short dump>
// gives: 1 1 0 0 3 9 2 4
kernel void reserves_as_a_group(write_only pipe Pair out) {
  Pair pair = {get_global_id(0), get_global_id(0) * get_global_id(0)};
  reserve_id_t reserved = work_group_reserve_write_pipe(out, 2);
  if (!is_valid_reserve_id(reserved)) return;
  write_pipe(out, reserved, 1 - get_local_id(0), &pair);
  if (!BUG || get_local_id(0) == 0) work_group_commit_write_pipe(out, reserved); // expect: barrier-divergence
}

// launch: 1 / 1 <pipe=8 size=12> 7 8 9 <size=16 fill=0 dump>
// gives: 3 0 8 1
kernel void reserves_alone(read_only pipe int in, global int *out) {
  out[0] = get_pipe_num_packets(in);
  out[1] = is_valid_reserve_id(reserve_read_pipe(in, 4));
  reserve_id_t reserved = reserve_read_pipe(in, 2);
  read_pipe(in, reserved, 1, &out[2]);
  commit_read_pipe(in, reserved);
  out[3] = get_pipe_num_packets(in);
}

// launch: 4 / 4 <pipe=8 size=20 dump> 1 2 3 4 5 <pipe=4 dump>
// gives: 5 8 6 4 2
kernel void from_a_group_to_a_sub_group(read_only pipe int in, write_only pipe int out) {
  int i = get_local_id(0), value;
  reserve_id_t taken = work_group_reserve_read_pipe(in, 4);
  read_pipe(in, taken, i, &value);
  work_group_commit_read_pipe(in, taken);
  value *= 2;
  reserve_id_t room = sub_group_reserve_write_pipe(out, 4);
  write_pipe(out, room, 3 - i, &value);
  sub_group_commit_write_pipe(out, room);
}

// launch: 1 / 1 <pipe=2> <size=4 fill=0 dump>
// gives: -1
kernel void nothing_comes_from_an_empty_pipe(read_only pipe int in, global int *out) {
  int value;
  int status = read_pipe(in, &value);
  *out = BUG || status == 0 ? value : status; // expect: uninitialized
}
