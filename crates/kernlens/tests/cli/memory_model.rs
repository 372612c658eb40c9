//! A report says why two accesses are unordered, and who waits where.

use crate::harness::Folder;

const MESSAGE: &str = "kernel void k(global atomic_int *flag, global int *data) {
    if (get_global_id(0) == 0) {
        data[0] = 42;
        atomic_store_explicit(flag, 1, ORDER, SCOPE);
    } else {
        while (!atomic_load_explicit(flag, memory_order_acquire)) {}
        data[1] = data[0];
    }
}";

#[test]
fn a_race_names_the_order_or_the_scope_that_is_too_weak() {
    let folder = Folder::with_kernel(MESSAGE, "2 1 1 1 1 1 <size=4 int fill=0> <size=8 fill=0 dump>");
    let send = |order, scope| {
        let options = format!("-cl-std=CL3.0 -DORDER=memory_order_{order} -DSCOPE=memory_scope_{scope}");
        folder.sim(&["k.sim", "--build-options", &options])
    };
    send("release", "device").expect_values("42 42");
    send("seq_cst", "all_devices").expect_values("42 42");
    let relaxed = send("relaxed", "device");
    relaxed.expect(1, "the memory order is relaxed").expect(1, "this order is relaxed");
    assert_eq!(relaxed.places(), [("data-race".into(), vec![7, 3, 4])]);
    send("release", "work_group").expect(1, "the memory scope is too narrow").expect(1, "this scope is too narrow");
}

#[test]
fn an_idiom_is_named_and_can_be_allowed_alone() {
    let source = "kernel void k(global int *total, global int *last) {
        int seen;
        do seen = *total;
        while (atomic_cmpxchg(total, seen, seen + 1) != seen);
        *last = get_global_id(0);
    }";
    let folder = Folder::with_kernel(source, "8 1 1 4 1 1 <size=4 fill=0> <size=4 fill=0>");
    let rules = |checks| -> Vec<_> {
        let run = folder.sim(&["k.sim", "--checks", checks]);
        run.findings().iter().map(|finding| finding["rule"].as_str().map(str::to_owned)).collect()
    };
    assert_eq!(rules("all"), [Some("cas-read".into()), None]);
    assert_eq!(rules("-cas-read"), [None]);
    folder.sim(&["k.sim"]).expect(1, "the usual plain read before a compare-and-swap loop");
}

#[test]
fn a_deadlock_shows_each_place_where_work_items_wait() {
    let source = "kernel void k(global int *locks) {
        int i = get_global_id(0);
        atomic_xchg(locks + i, 1);
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (i == 0) while (atomic_cmpxchg(locks + 1, 0, 1)) {}
        else while (atomic_cmpxchg(locks, 0, 1)) {}
    }";
    let run = Folder::with_kernel(source, "3 1 1 3 1 1 <size=12 fill=0 dump>").sim(&["k.sim"]);
    assert_eq!(
        run.expect(1, "work-item (0,0,0)").expect(1, "2 work-items").places(),
        [("deadlock".into(), vec![5, 6])]
    );
    assert_eq!((&*run.stdout, &run.report["launches"][0]["finished"]), ("", &false.into()));
}

#[test]
fn a_barrier_with_the_wrong_fence_is_blamed_before_a_relaxed_atomic() {
    let source = "kernel void k(global int *total) {
        local int count;
        if (get_local_id(0) == 0) count = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&count, *total);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) *total = atomic_or(&count, 0);
    }";
    let run = Folder::with_kernel(source, "4 1 1 4 1 1 <size=4 fill=1>").sim(&["k.sim"]);
    run.expect(1, "add `CLK_GLOBAL_MEM_FENCE` to the barrier's flags");
}
