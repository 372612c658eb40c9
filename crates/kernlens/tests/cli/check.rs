//! `kernlens check` on bare kernels.

use crate::harness::{Folder, KERNLENS, Run};

fn check_in(folder: &Folder, arguments: &[&str]) -> Run {
    folder.finish(folder.command(KERNLENS).args(["check", "--report", "report.json"]).args(arguments).output())
}

fn check(source: &str, options: &[&str]) -> Run {
    check_in(Folder::new().write("k.cl", source), &[&["k.cl"], options].concat())
}

/// Such as `error data-race`, for each kernel that has findings.
fn verdicts(run: &Run) -> Vec<String> {
    let words = |finding: &serde_json::Value| {
        ["kernel", "severity", "kind"].map(|key| finding[key].as_str().unwrap().to_owned())
    };
    let mut verdicts: Vec<_> = run.findings().iter().map(|finding| words(finding).join(" ")).collect();
    verdicts.dedup();
    verdicts
}

const RIGHT: &str = "
kernel void axpy(global const float *x, global float *y, float a, int n) {
  int i = get_global_id(0);
  if (i < n) y[i] += a * x[i];
}
kernel void pitched(global const uchar *in, global uchar *out, int width, int height, int pitch) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  out[y * width + x] = in[y * pitch + x];
}
kernel void halo(global const int *in, global int *out) {
  local int tile[14];
  int l = get_local_id(0), i = get_global_id(0);
  tile[l] = in[i];
  if (l < 2) tile[l + 12] = in[i + 12];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_group_id(0) * 12 + l] = tile[l] + tile[l + 2];
}
kernel void sum(global const int *in, global int *out, local int *part) {
  int l = get_local_id(0);
  part[l] = in[get_global_id(0)];
  for (int s = get_local_size(0) / 2; s > 0; s /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < s) part[l] += part[l + s];
  }
  if (l == 0) out[get_group_id(0)] = part[0];
}
kernel void far(global const int *index, global const float *table, global float *out) {
  out[get_global_id(0) * 3000] = table[index[get_global_id(0)]];
}
kernel void planes(global int *out) {
  out[get_global_id(0)] = 1;
  out[128 + get_global_id(0)] = 2;
}
kernel void task(global int *total, global const int *in, int n) {
  for (int i = 0; i < n; i++) *total += in[i];
}
kernel void volume(global float *v, int3 size) {
  int3 at = (int3)(get_global_id(0), get_global_id(1), get_global_id(2));
  if (all(at < size)) v[(at.z * size.y + at.y) * size.x + at.x] = 0;
}
kernel void frames(global float *out) { out[get_global_id(1) * 3840 * 2160 + get_global_id(0)] = 1; }
kernel void row_blur(global const float *in, global float *out, local float *row, int width) {
  int l = get_local_id(0), i = get_global_id(1) * width + get_global_id(0);
  row[l] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = row[l] + row[l ^ 1];
}
kernel void flat_tile(global float *a, local float *tile) {
  int x = get_local_id(0), y = get_local_id(1);
  tile[y * 24 + x] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  a[y * 24 + x] = tile[y * 24 + 23 - x];
}
kernel void strips(global float *a) {
  local float tile[32][32];
  int x = get_local_id(0), y = get_local_id(1);
  for (int j = 0; j < 32; j += 8) tile[y + j][x] = j;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int j = 0; j < 32; j += 8) a[(y + j) * 32 + x] = tile[x][y + j];
}
kernel void last_of_192(global int *out) {
  local int seen[192];
  seen[get_local_id(0)] = 1;
  if (get_local_id(0) == 191)
    out[get_group_id(0)] = seen[191];
}
kernel void staged(global const float *source, global float *target) {
  local float part[200];
  event_t done = async_work_group_copy(part, source + 200 * get_group_id(0), 200, 0);
  wait_group_events(1, &done);
  done = async_work_group_strided_copy(target + 400 * get_group_id(0), part, 200, 2, 0);
  wait_group_events(1, &done);
}
kernel void window(global int *a, int left, int n) {
  if (get_global_id(0) < n) a[get_global_id(0) + left] = 1;
}
kernel void picture(read_only image2d_t in, write_only image2d_t out, sampler_t how) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imageui(out, 2 * at, read_imageui(in, how, at - 1));
}";

#[test]
fn right_kernels_are_clean_and_say_what_their_buffers_must_hold() {
    let run = check(RIGHT, &[]);
    for need in [
        "reads `x[0..n)`, `y[0..n)`\n  writes `y[0..n)`",
        "reads `in[0..(height-1)*pitch+width)`\n  writes `out[0..width*height)`",
        "global size 24, group size 12",
        "reads `in[0..global_size+2)`",
        "writes `out[0..num_groups)`",
        "`table` where the data leads\n  writes `out[0..3000*global_size-2999)`",
        "global size 1, group size 1",
        "size = 8,8,8\n  writes `v[0..size.x*size.y*size.z)`",
        "writes `out` further than a made-up buffer grows",
        "global size 128x2, group size 64x1",
        "group size 24x24",
        "group size 32x8",
        "group size 192",
        "reads `source[0..200*",
        "writes `target[0..400*global_size-1)`",
        "writes `a[0..left+n)`",
    ] {
        assert!(run.expect(0, "no findings").stdout.contains(need), "{need}:\n{}", run.stdout);
    }
}

const WRONG: &str = "
kernel void no_barrier(global int *a) {
  local int tile[16];
  int l = get_local_id(0);
  tile[l] = a[get_global_id(0)];
  a[get_global_id(0)] = tile[l ^ 1];
}
kernel void past_array(global int *a) {
  int own[4];
  for (int k = 0; k <= 4; k++) own[k] = k;
  a[get_global_id(0)] = own[3];
}
kernel void lost_update(global const int *a, global int *total) { *total += a[get_global_id(0)]; }
kernel void past_counts(global int *a) {
  int own[4] = {0};
  for (int k = 0; k <= 4; k++) own[k] /= a[k] | 1;
  a[0] = own[3];
}
kernel void one_too_many(global int *a, int n) {
  int i = get_global_id(0);
  if (i <= n) a[i] = 0;
}
kernel void early_return(global int *a, int n) {
  if (get_global_id(0) >= n) return;
  barrier(CLK_GLOBAL_MEM_FENCE);
}
kernel void mean(global int *a, global const int *count) { a[get_global_id(0)] /= count[get_global_id(0)]; }
kernel void histogram(global const int *key, global int *bins) { bins[key[get_global_id(0)]]++; }
kernel void no_default(global int *a, int mode) {
  int v;
  if (mode == 700) v = 1;
  a[get_global_id(0)] = v;
}
kernel void one_channel(write_only image2d_t out) {
  float4 texel;
  texel.x = 1;
  write_imagef(out, (int2)(get_global_id(0), get_global_id(1)), texel);
}";

#[test]
fn a_fault_is_an_error_only_if_nothing_made_up_decides_it() {
    let run = check(WRONG, &["--checks", "-uninitialized"]);
    let expected = [
        "no_barrier error data-race",
        "past_array error out-of-bounds",
        "lost_update error data-race",
        "past_counts error out-of-bounds",
        "one_too_many warning out-of-bounds",
        "early_return warning barrier-divergence",
        "mean warning division-by-zero",
        "histogram warning data-race",
    ];
    assert_eq!(
        verdicts(run.expect(1, "assumed: global size 192, group size 64, n = 185, `a` has n elements")),
        expected
    );
    assert!(run.stdout.contains("writes `a[0..n]`"), "{}", run.stdout);
    let warned = check(WRONG, &["--kernel", "no_default,one_channel"]);
    assert_eq!(
        verdicts(warned.expect(0, "mode = ")),
        ["no_default warning uninitialized", "one_channel warning uninitialized"]
    );
}

#[test]
fn a_grid_is_held_to_the_product_of_its_sides() {
    let grid = |sides: &str, guard: &str, index: &str| {
        let body = format!("int x = get_global_id(0), y = get_global_id(1); if ({guard}) a[{index}] = 1;");
        check(&format!("kernel void k(global int *a, {sides}) {{ {body} }}"), &[])
    };
    let (sides, inside) = ("int w, int h", "x < w && y < h");
    for (guard, index) in [("x <= w && y < h", "y * w + x"), (inside, "y * h + x"), (inside, "x * w + y")] {
        grid(sides, guard, index).expect(0, "`a` has w*h elements");
    }
    grid("int2 n", "x < n.x && y <= n.y", "y * n.x + x").expect(0, "`a` has n.x*n.y elements");
    for index in ["y * w + x", "x * h + y", "y * get_global_size(0) + x", "y * ((w + 7) & ~7) + x"] {
        grid(sides, inside, index).expect(0, "no findings");
    }
}

#[test]
fn a_missing_barrier_is_one_error_though_a_tiny_group_would_not_race() {
    let source = "kernel void k(global int *a) {
      local int tile[64];
      tile[get_local_id(0)] = 1;
      a[get_global_id(0)] = tile[63 - get_local_id(0)] + tile[get_local_id(0) ^ 32];
    }";
    assert_eq!(check(source, &[]).expect(1, "error[data-race]").findings().len(), 1);
}

#[test]
fn a_flood_of_warnings_is_folded_and_errors_never_are() {
    let flood = |divisor: &str| {
        let lines = format!("a[get_global_id(0)] /= {divisor};\n").repeat(6);
        check(&format!("kernel void k(global int *a, global const int *b) {{\n{lines}}}"), &[])
    };
    let warned = flood("b[get_global_id(0)]");
    assert_eq!(warned.expect(0, "3 more like it in that launch, at lines 5, 6, 7").findings().len(), 3);
    assert_eq!(flood("(int)get_local_id(0)").expect(1, "").findings().len(), 6);
}

#[test]
fn a_pinned_size_gets_the_steps_and_the_memory_that_it_needs() {
    let source = "kernel void k(global float4 *a, uint2 size) {
      uint x = get_global_id(0), y = get_global_id(1);
      if (x < size.x && y < size.y) for (int k = 0; k < ROUNDS; k++) a[y * size.x + x].x = k;
    }";
    let run = check(source, &["--arg", "size=1200,1000", "-DROUNDS=(4 + 4)", "--local", "240x1"]);
    assert!(run.expect(0, "no findings").stdout.contains("`a[0..1200000)`"), "{}", run.stdout);
    check(source, &["--arg", "size=1200,1000", "-D", "ROUNDS=8", "--steps", "9999"]).expect(2, "not checked");
}

#[test]
fn the_fault_that_keeps_a_loop_from_ending_is_told() {
    let source = "kernel void k(global int *a, uint n) { for (uint i = n; i >= 0; i--) a[i] = 0; }";
    check(source, &["--steps", "100000"]).expect(2, "not checked").expect(2, "writes `a[4294967295]`");
}

#[test]
fn a_kernel_that_is_right_for_some_odd_launch_gets_no_error() {
    let source = "
    kernel void pair(global int *out) { int i = get_global_id(0); out[i] = i; out[2 + i] = -i; }
    kernel void alone(global int *cell, global int *out) { *out = atomic_inc(cell); }
    kernel void cube(global int *out) { out[get_local_linear_id()] = work_group_broadcast(1, 1, 2, 3); }";
    let run = check(source, &["--build-options=-cl-std=CL2.0"]);
    assert_eq!(verdicts(run.expect(0, "assumed")).len(), 3);
}

#[test]
fn a_kernel_that_needs_a_large_launch_or_an_offset_gets_no_error() {
    let source = "
kernel void tail(global const float *x, global float *y, int n) {
  int i = get_global_id(0);
  float v;
  if (i + 5000 < n) v = x[i + 5000];
  y[i] = v;
}
kernel void slices(global const float *x, global float *y) {
  y[get_global_id(0)] = x[get_group_id(0) % (get_num_groups(0) / 16)];
}
kernel void from_one(global int *a) { a[get_global_id(0)] = 1000 / get_global_id(0); }";
    let expected =
        ["tail warning uninitialized", "slices warning division-by-zero", "from_one warning division-by-zero"];
    assert_eq!(verdicts(check(source, &[]).expect(0, "")), expected);
}

#[test]
fn races_that_need_a_second_tile_or_a_ragged_edge_are_found() {
    let source = "
kernel void product(global const float *a, global const float *b, global float *c, int m, int k) {
  local float left[16][16], right[16][16];
  int x = get_global_id(0), y = get_global_id(1), i = get_local_id(0), j = get_local_id(1);
  float sum = 0;
  for (int t = 0; t < k / 16; t++) {
    left[j][i] = a[(16 * t + j) * m + x];
    right[j][i] = b[y * k + 16 * t + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int e = 0; e < 16; e++) sum += left[e][i] * right[j][e];
    if (FIXED) barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[y * m + x] = sum;
}
kernel void stepped(global const float *a, global float *sums, int n) {
  local float tile[64];
  float sum = 0;
  for (int start = 0; start < n; start += 64) {
    tile[get_local_id(0)] = a[start + get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int e = 0; e < 64; e++) sum += tile[e];
    if (FIXED) barrier(CLK_LOCAL_MEM_FENCE);
  }
  sums[get_global_id(0)] = sum;
}
kernel void guard(global int *a, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (FIXED ? x >= w || y >= h : x >= w && y >= h) return;
  a[y * w + x] = x;
}";
    let found = verdicts(&check(source, &["-DFIXED=0"]));
    for kernel in ["product", "stepped", "guard"] {
        assert!(found.iter().any(|it| it.starts_with(kernel) && it.ends_with("data-race")), "{kernel}: {found:?}");
    }
    let right = check(source, &["-DFIXED=1"]);
    assert!(!right.expect(0, "no findings").stdout.contains("`a[0..(global_size(0)-1)"), "{}", right.stdout);
}

#[test]
fn pins_turn_a_guess_into_a_fact() {
    let pinned = |pins: &str| check(WRONG, &format!("--kernel one_too_many {pins}").split(' ').collect::<Vec<_>>());
    pinned("--global 1024 --local 32 --arg n=1000 --arg a[1000]").expect(1, "writes `a[1000]`, but `a` has 1000");
    pinned("--arg n=1000 --arg a[1001]").expect(0, "no findings");
    pinned("--arg n=9 --arg a=null").expect(1, "null-pointer");
    pinned("--arg n=1.5").expect(2, "`n` is `int`; it cannot hold `1.5`");
    pinned("--arg m=1").expect(2, "no kernel has a parameter `m`");
    pinned("--global 100 --local 64").expect(2, "64x1x1 does not divide 100x1x1");
    pinned("--global 0").expect(2, "above zero");
}

#[test]
fn emitted_files_repeat_each_finding_or_run_clean() {
    let folder = Folder::new();
    folder.write("my kernels/wrong.cl", WRONG).write("my kernels/right.cl", RIGHT);
    let run = check_in(&folder, &["--emit-sim", "my kernels"]);
    for finding in run.expect(1, "").findings() {
        let note = finding["notes"].as_array().unwrap().last().unwrap().as_str().unwrap();
        let sim = note.strip_prefix("`kernlens sim ").and_then(|rest| rest.strip_suffix("` repeats it")).unwrap();
        folder.sim(&[sim]).expect(1, finding["message"].as_str().unwrap());
    }
    let starts: Vec<_> = run.stdout.lines().filter_map(|line| line.strip_prefix("  wrote ")).collect();
    folder.sim(&starts).expect(0, "no findings in 15 launches");
    let start = std::fs::read_to_string(folder.path(starts[0])).unwrap();
    assert!(start.contains("<size=512 float fill=1.0>  # y") && start.contains("<size=4 int> 128  # n"), "{start}");
}

#[test]
fn lines_that_no_launch_reached_are_listed_however_the_file_was_saved() {
    let source = "kernel void k(global int *a, int mode) {\n  int i = get_global_id(0);\n  if (mode == 4711)\n    a[i] = 1;\n  if (a[i] == -77) {\n    a[i] = 2;\n    a[i]++;\n  }\n}";
    let plain = check(source, &[]);
    assert!(plain.expect(0, "").stdout.ends_with("not reached: k.cl:6-7\n"), "{}", plain.stdout);
    assert_eq!(
        check(&format!("\u{feff}{}", source.replace('\n', "\r\n")), &["--num-threads", "1"]).stdout,
        plain.stdout
    );
}

#[test]
fn a_broken_file_and_an_endless_kernel_do_not_stop_the_rest() {
    let folder = Folder::new();
    folder.write("all/a.cl", "kernel void broken( {").write("all/deep/c.CL", WRONG).write("all/notes.txt", "no code");
    folder.write("all/b.cl", "kernel void endless(global uint *a) { for (ulong k = 0; k < 1ul << 60; k++) a[0] = k; }");
    let run = check_in(&folder, &["all", "--steps", "100000"]);
    run.expect(2, "all/a.cl: Build failure").expect(2, "kernel `endless`: not checked").expect(2, "error[data-race]");
    assert_eq!(run.report["errors"].as_array().unwrap().len(), 2);
    check_in(&folder, &["all", "--shard", "1/3", "--kernel", "none"]).findings();
    check_in(folder.write("empty/notes.txt", ""), &["empty"]).expect(2, "the folder has no .cl file");
    check("int helper(void) { return 1; }", &[]).expect(2, "there is no kernel to check");
}
