//! A launch that is observed takes no shortcut for locks or for the copies of structs, so it must find the same.

use crate::harness::{Folder, Run};

/// Returns the plain run.
fn compare(folder: &Folder, arguments: &[&str], about: &str) -> Run {
    let run = |more: &[&str]| folder.sim(&[&["k.sim", "--timeout", "60"], arguments, more].concat());
    let (plain, observed) = (run(&[]), run(&["--inst-counts"]));
    // A copy in memory counts each four unset bytes, and one in registers each number.
    let findings = |run: &Run| {
        let mut findings = run.findings().to_vec();
        findings.iter_mut().filter(|it| it["kind"] == "uninitialized").for_each(|it| it["count"] = 0.into());
        findings
    };
    assert_eq!(findings(&plain), findings(&observed), "{about}");
    assert_eq!(plain.status, observed.status, "{about}");
    plain
}

fn samples(usual: u64) -> u64 {
    std::env::var("KERNLENS_SAMPLES").map_or(usual, |count| count.parse().unwrap())
}

/// Each work-item takes a lock twice, and perhaps another within it. Work-item `odd` follows the second recipe, and the others the first.
const LOCKS: &str = "
typedef struct { int style, take, give, scope, before, after, fence_scope, other_lock, slip, inner; } Recipe;
void section(atomic_int *locks, int *cells, int index, Recipe r) {
    atomic_int *lock = locks + (index ^ r.other_lock);
    atomic_int *inner = locks + 8 + get_global_id(0) % max(r.inner, 1);
    if (r.slip == 1) cells[index]++;
    int expected = 0;
    if (r.style == 0) while (atomic_exchange_explicit(lock, 1, r.take, r.scope)) {}
    else while (!atomic_compare_exchange_strong_explicit(lock, &expected, 1, r.take, memory_order_relaxed, r.scope))
        expected = 0;
    if (r.slip == 2) cells[index]++;
    if (r.before) atomic_work_item_fence(r.before, memory_order_acquire, r.fence_scope);
    if (r.inner) {
        while (atomic_exchange(inner, 1)) {}
        cells[inner - locks - (r.slip == 6)]++;
        if (r.slip == 7) atomic_store(lock, 0);
        cells[index]++;
        atomic_store(inner, 0);
    }
    if (r.slip == 7 && r.inner) return;
    cells[index] += get_global_id(0) + 1;
    if (r.after) atomic_work_item_fence(r.after, memory_order_release, r.fence_scope);
    if (r.slip == 3) cells[index]++;
    if (r.slip == 4) atomic_fetch_add((atomic_int *)cells + (index ^ 1), 1);
    if (r.style == 2) atomic_fetch_sub_explicit(lock, 1, r.give, r.scope);
    else atomic_store_explicit(lock, 0, r.give, r.scope);
    if (r.slip == 5) cells[index]++;
}
kernel void k(global atomic_int *locks, global int *cells, global const Recipe *recipes, int odd, int where, int count) {
    local atomic_int near_locks[12];
    local int near_cells[12];
    for (int i = get_local_id(0); i < 12; i += get_local_size(0)) {
        atomic_init(near_locks + i, 0);
        near_cells[i] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int round = 0; round < 2; round++)
        section(where & 1 ? (atomic_int *)near_locks : locks, where & 2 ? (int *)near_cells : cells,
                (get_global_id(0) + round) % count, recipes[get_global_id(0) == odd]);
}";

#[test]
fn locks_excuse_only_what_the_tracker_would() {
    let (folder, mut racy) = (Folder::with_kernel(LOCKS, ""), 0);
    for seed in 0..samples(120) {
        let mut random = fastrand::Rng::with_seed(seed);
        let [by_fences, by_atomics] = [[0, 0, 0, 2, 3, 3, 2, 0, 0, 0], [0, 2, 3, 2, 0, 0, 2, 0, 0, 0]];
        let mut recipes = [if random.bool() { by_fences } else { by_atomics }; 2];
        recipes.iter_mut().for_each(|recipe| (recipe[0], recipe[9]) = (random.u8(..3), seed as u8 % 2 * 3));
        let others: [&[u8]; 8] = [&[0, 5], &[0, 5], &[1], &[0, 1, 2], &[0, 1, 2], &[1], &[1], &[1, 2, 3, 4, 5, 6, 7]];
        for _ in 0..random.u8(..3) {
            let (field, first) = (random.usize(..others.len()), random.usize(..2));
            let value = others[field][random.usize(..others[field].len())];
            recipes[first..].iter_mut().for_each(|recipe| recipe[field + 1] = value);
        }
        let (group, groups, place) =
            ([1, 3, 40][random.usize(..3)], random.u32(1..4), [0, 0, 3, 1, 2][random.usize(..5)]);
        let (items, count) = (group * groups, [1, 8][random.usize(..2)]);
        let recipes = recipes.concat().iter().map(u8::to_string).collect::<Vec<_>>().join(" ");
        let launch = format!(
            "k.cl k {items} 1 1 {group} 1 1 <size=48 int fill=0> <size=48 fill=0> <size=80 int> {recipes}
             <size=4> {} <size=4> {place} <size=4> {count}",
            random.u32(..items)
        );
        folder.write("k.sim", &launch);
        let run = compare(&folder, &["--build-options", "-cl-std=CL2.0"], &format!("seed {seed}: {launch}"));
        racy += u64::from(run.status != 0);
    }
    assert!((samples(120) / 8..samples(120) * 3 / 4).contains(&racy), "{racy} samples race");
}

const STRUCTS: &str = "
typedef struct { float x, y; int tag; } Point;
typedef union { struct { double re, im; }; long bits[2]; } Number;
Point moved(Point from, float by) { from.x += by; return from; }
kernel void k(global Point *points, global Number *numbers, global const Point *in, int bug) {
    local Point shared[4];
    int i = get_global_id(0);
    Point part, zero = {0}, given = in[i + (bug == 1) * 3];
    part.x = part.y = i;
    if (bug != 2) part.tag = 7;
    Point copy = part;
    shared[i] = moved(copy, given.x + zero.y);
    if (bug != 3) barrier(CLK_LOCAL_MEM_FENCE);
    Point other = shared[3 - i];
    points[i + (bug == 4)] = other;
    Number number = numbers[i], twin;
    if (bug == 5) number = twin;
    if (number.bits[1] == 0) number.re = other.x;
    numbers[bug == 6 ? 0 : i] = number;
    if (bug == 7) other = *(global Point *)((global char *)in + 1);
}";

#[test]
fn a_struct_in_registers_has_the_faults_of_one_in_memory() {
    let folder = Folder::with_kernel(STRUCTS, "");
    for bug in 0..8 {
        let buffers = "<size=48 int fill=0> <size=64 double fill=0 dump> <size=48 float fill=2>";
        folder.write("k.sim", format!("k.cl k 4 1 1 4 1 1 {buffers} <size=4> {bug}"));
        let run = compare(&folder, &[], &format!("bug {bug}"));
        if bug == 0 { run.expect_values("5 0 4 0 3 0 2 0") } else { assert_eq!(run.status, 1, "bug {bug}") }
    }
}
