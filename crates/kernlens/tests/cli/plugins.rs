//! The two example plugins, built as their comments say.

use crate::harness::{Folder, ROOT};
use expect_test::expect;

const SOURCE: &str = "kernel void k(global int *a, local int *l) {
  int i = get_global_id(0);
  event_t e = async_work_group_copy(l, a, 1, 0);
  wait_group_events(1, &e);
  a[i + 1] = atomic_cmpxchg(l, 5, 6);
}";
const LAUNCH: &str = "2 1 1 2 1 1\n<size=8 fill=5 dump>\n<size=4>";

impl Folder {
    pub fn build_plugin(&self, source: &str, name: &str) {
        let flags =
            ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-I", &format!("{ROOT}/include"), source, "-o", name];
        self.finish(self.command("cc").args(flags).output()).expect(0, "");
    }

    pub fn build_tracer(&self) {
        self.build_plugin(&format!("{ROOT}/examples/plugins/trace.c"), "trace.so");
    }

    fn trace(&self, events: u32) -> String {
        let mut command = self.sim_command(&["--max-errors", "0", "--plugins", "trace.so", "k.sim"]);
        self.finish(command.env("TRACE_EVENTS", events.to_string()).output()).stderr
    }
}

#[test]
fn a_c_plugin_gets_the_events_that_it_subscribes_to() {
    let folder = Folder::with_kernel(SOURCE, LAUNCH);
    folder.build_tracer();
    const INSTRUCTION: u32 = 1 << 7;
    const LOG: u32 = 1 << 18;
    expect![[r#"
        allocated global 0x1000000000000+8 flags=1
        host-store global 0x1000000000000+8 = 0500000005000000
        kernel-begin k(0)
        allocated k(0) local 0x1000000000000+4
        group-begin k(0)
        item-begin k(0)
        item-begin k(1)
        load k(1) k.cl:3:15 global 0x1000000000000+4 flags=1
        store k(1) k.cl:3:15 local 0x1000000000000+4 flags=1 = 05000000
        store k(0) k.cl:3:11 private 0x400000000+8 = 0100000000000000
        store k(1) k.cl:3:11 private 0x400000000+8 = 0100000000000000
        barrier k(1) k.cl:4:3 flags=3
        atomic-load k(0) k.cl:5:14 local 0x1000000000000+4 cmpxchg
        atomic-store k(0) k.cl:5:14 local 0x1000000000000+4 cmpxchg
        atomic-load k(1) k.cl:5:14 local 0x1000000000000+4 cmpxchg
        store k(0) k.cl:5:12 global 0x1000000000004+4 = 05000000
        store k(1) k.cl:5:12 global 0x1000000000008+4 = 06000000
        item-end k(0)
        item-end k(1)
        group-end k(0)
        deallocated k(0) local 0x1000000000000+4
        kernel-end k(0)
        host-load global 0x1000000000000+8
        deallocated global 0x1000000000000+0
        kernlens: 1 finding in 1 launch; 1 not shown
        released
    "#]]
    .assert_eq(&folder.trace(LOG - 1 - INSTRUCTION));
    assert!(folder.trace(LOG).starts_with("log flags=3 error[out-of-bounds]"));
    let instructions = folder.trace(INSTRUCTION);
    assert!(instructions.contains("instruction k(1) k.cl:5:7 add = 02000000\n"), "{instructions}");
    assert_eq!(instructions.matches(" ret\n").count(), 2);
}

#[test]
fn a_replay_repeats_no_event() {
    let folder = Folder::with_kernel(
        "kernel void k(global int *a) { *a = get_global_id(0); }",
        "3000 1 1 3 1 1\n<size=4 fill=0>",
    );
    folder.build_tracer();
    let run = folder.sim(&["--plugins", "trace.so", "k.sim"]);
    assert_eq!(run.expect(1, "data-race").stderr.matches("store k(").count(), 3000);
}

#[test]
fn a_rust_plugin_runs_beside_a_c_one() {
    let folder = Folder::with_kernel(SOURCE, LAUNCH);
    folder.build_tracer();
    let mut rustc = folder.command("rustc");
    rustc.args(["--edition", "2024", "--crate-type", "cdylib", "-Dwarnings", "-o", "traffic.so"]);
    folder.finish(rustc.arg(format!("{ROOT}/examples/plugins/traffic.rs")).output()).expect(0, "");
    let output = folder.link("oclgrind-kernel").env("OCLGRIND_PLUGINS", "trace.so:traffic.so").arg("k.sim").output();
    let lines = "k.cl:3: 4 bytes loaded, 0 stored\nk.cl:5: 0 bytes loaded, 8 stored\n";
    folder.finish(output).expect(0, lines).expect(0, "released");
}

#[test]
fn a_plugin_that_cannot_be_used_is_explained() {
    let folder = Folder::with_kernel("kernel void k(global int *a) { *a = 1; }", "1 1 1 1 1 1\n<size=4 fill=0 dump>");
    folder.write("old.c", "int initializePlugins(void) { return 1; }").build_plugin("old.c", "old.so");
    let newer = "#include <kernlens_plugin.h>
        const kernlens_plugin *kernlens_plugin_init(uint32_t v) { static kernlens_plugin p; p.version = v + 1; return &p; }";
    folder.write("new.c", newer).build_plugin("new.c", "new.so");
    let run = folder.classic(&["--plugins", "old.so:./none.so:new.so"]);
    run.expect(0, "Loading Oclgrind plugin failed (dlsym): ").expect(0, "To port it, include kernlens_plugin.h");
    run.expect(0, "Loading Oclgrind plugin failed (dlopen): ./none.so").expect(0, "needs version 2").expect_values("1");
    folder.sim(&["--plugins", "old.so", "k.sim"]).expect(2, "To port it");
}
