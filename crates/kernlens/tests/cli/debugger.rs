//! The debugger's prompt, through a pipe and on a terminal.

use crate::harness::{Folder, KERNLENS, Run};
use expect_test::expect;
use std::io::{Read, Write};
use std::process::Stdio;

const SOURCE: &str = "typedef struct { int n; float w; struct { char c[2]; } in; } P;
int twice(int v) {
  return 2 * v;
}
kernel void k(global int *a) {
  local int t[4];
  int i = get_global_id(0), l = get_local_id(0);
  float4 f = (float4)(1.5, 2, 3, 0);
  P p = {7, 0.25f, {{65, 66}}}, *q = &p;
  t[l] = twice(i) + 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int j = 0; j < 2; j++)
    a[i] += t[3 - l];
}";
const LAUNCH: &str = "8 1 1 4 1 1\n<size=32 range=0:10:70 dump>";
const RESULT: &str = "14 20 26 32 70 76 82 88";

impl Folder {
    fn debug(&self, commands: &str) -> Run {
        self.pipe(&mut self.sim_command(&["-i", "k.sim"]), commands)
    }
}

/// What the debugger says. However it steers the work-items, the kernel must give its usual result.
fn session(commands: &str) -> String {
    let mut run = Folder::with_kernel(SOURCE, LAUNCH).debug(commands);
    let said: String = run.stdout.drain(..run.stdout.find("\nArgument").expect(&run.stderr)).collect();
    run.expect_values(RESULT);
    said.replace('\t', "→")
}

#[test]
fn one_work_item_steps_up_to_the_barrier_and_its_end() {
    expect![[r#"
        7→  int i = get_global_id(0), l = get_local_id(0);
        Running kernel 'k'
        -> Global work size:   (8,1,1)
        -> Global work offset: (0,0,0)
        -> Local work size:    (4,1,1)

        Current work-item: (0,0,0)
        In function k(a=0x2000000000000) at line 7
        7→  int i = get_global_id(0), l = get_local_id(0);
        8→  float4 f = (float4)(1.5, 2, 3, 0);
        9→  P p = {7, 0.25f, {{65, 66}}}, *q = &p;
        10→  t[l] = twice(i) + 1;
        In function twice(v=0) at line 3
        3→  return 2 * v;
        #1 twice(v=0) at line 3
        #0 k(a=0x2000000000000) at line 10
        In function k(a=0x2000000000000) at line 10
        10→  t[l] = twice(i) + 1;
        i = 0
        Work-item is at barrier.
        Work-item is at barrier.
        Work-item is at barrier.
        Work-item is at barrier.
        Breakpoint 1 hit at line 12 by work-item (0,0,0)
        In function k(a=0x2000000000000) at line 12
        12→  for (int j = 0; j < 2; j++)
        13→    a[i] += t[3 - l];
        12→  for (int j = 0; j < 2; j++)
        13→    a[i] += t[3 - l];
        12→  for (int j = 0; j < 2; j++)
        Work-item has finished.
        Work-item has finished.
        Work-item has finished.
        i = 0
    "#]]
    .assert_eq(&session("info; n; n; n; s; bt; frame 0; p i; finish; n; n; n; b 12; c; d 1; n; n; n; n; n; n; n; p i"));
}

#[test]
fn breakpoints_stop_each_work_item_once_for_each_pass() {
    expect![[r#"
        7→  int i = get_global_id(0), l = get_local_id(0);
        Breakpoint 1 hit at line 7 by work-item (0,0,0)
        7→  int i = get_global_id(0), l = get_local_id(0);
        Breakpoint 2 hit at line 10 by work-item (0,0,0)
        10→  t[l] = twice(i) + 1;
        Breakpoint 2 hit at line 10 by work-item (1,0,0)
        10→  t[l] = twice(i) + 1;
        Breakpoint 3: Function twice, if v > 2
        Breakpoint 4: Line 13, work-item (5,0,0)
        Breakpoint 3 hit at line 3 by work-item (3,0,0)
        In function twice(v=3) at line 3
        3→  return 2 * v;
        Breakpoint 4 hit at line 13 by work-item (5,0,0)
        In function k(a=0x2000000000000) at line 13
        13→    a[i] += t[3 - l];
        Breakpoint 4 hit at line 13 by work-item (5,0,0)
        13→    a[i] += t[3 - l];
        Delete all breakpoints? (y/n) "#]]
    .assert_eq(&session(
        "b 7; c; d 1; b 10; c; c; d 2; b twice if v > 2; b k.cl:13 workitem 5; info break; c; d 3; c; c; d; y; c",
    ));
}

#[test]
fn any_work_item_can_be_switched_to_until_its_group_ends() {
    expect![[r#"
        7→  int i = get_global_id(0), l = get_local_id(0);
        8→  float4 f = (float4)(1.5, 2, 3, 0);
        Switched to work-item: (2,0,0)
        7→  int i = get_global_id(0), l = get_local_id(0);
        8→  float4 f = (float4)(1.5, 2, 3, 0);
        i = 2
        Switched to work-item: (6,0,0)
        7→  int i = get_global_id(0), l = get_local_id(0);
        8→  float4 f = (float4)(1.5, 2, 3, 0);
        (4,0,0) to (5,0,0): i = 0
        (6,0,0): i = 6
        (7,0,0): i = 0
        Switched to work-item: (0,0,0)
        8→  float4 f = (float4)(1.5, 2, 3, 0);
        i = 0
        Invalid global ID.
        Invalid global ID.
        Switched to work-item: (7,0,0)
        7→  int i = get_global_id(0), l = get_local_id(0);
        Breakpoint 1 hit at line 13 by work-item (0,0,0)
        13→    a[i] += t[3 - l];
        Work-item has already finished, unable to load state.
        Breakpoint 1 hit at line 13 by work-item (0,0,0)
        13→    a[i] += t[3 - l];
    "#]]
    .assert_eq(&session("n; wi 2; n; p i; wi 6; n; group i; wi 0; p i; wi 8; wi 1 2 3 4; wi 7; b 13 wi 0; c; wi 4; c"));
}

#[test]
fn conditions_and_literals_are_written_as_in_c() {
    let commands = r"b 13 if(i == 6 && p.in.c[0] != ' ' && q != NULL); c; p 'A' '\n' '\'' '\xff' '\0'
        p (bool)256 sizeof(bool) (signed char)200 sizeof(1.5h); p get_local_linear_id() get_global_linear_id(); p 09; p 'é'";
    expect![[r#"
        7→  int i = get_global_id(0), l = get_local_id(0);
        Breakpoint 1 hit at line 13 by work-item (6,0,0)
        13→    a[i] += t[3 - l];
        'A' = 65
        '\n' = 10
        '\'' = 39
        '\xff' = -1
        '\0' = 0
        (bool)256 = 1
        sizeof(bool) = 1
        (signed char)200 = -56
        sizeof(1.5h) = 2
        get_local_linear_id() = 2
        get_global_linear_id() = 6
        09 = '09' is not a number
        'é' = unexpected '''
    "#]]
    .assert_eq(&session(commands));
}

#[test]
fn print_takes_c_expressions() {
    let commands = "b 13 wi 1; c; p i f p t a; p a[i+1] *a f.xy f.hi.x q->w p.in.c[1] t[3 - l]; p i + 1; p &a[2] - a; \
        p (f * 2).s012 (uchar)-1 1u-2 7/2.0 sizeof(P) sizeof(p) sizeof(int2); p i ? get_local_size(0) : 0; \
        p zz a[99] t[4] a[f] *i q->zz 1/0; p a[; p; info locals; group t[l] > 3";
    expect![[r#"
        7→  int i = get_global_id(0), l = get_local_id(0);
        Breakpoint 1 hit at line 13 by work-item (1,0,0)
        13→    a[i] += t[3 - l];
        i = 1
        f = (1.5,2,3,0)
        p = (raw) 0x070000000000803E41420000
        t = {1,3,5,7}
        a = 0x2000000000000
        a[i+1] = 20
        *a = 0
        f.xy = (1.5,2)
        f.hi.x = 3
        q->w = 0.25
        p.in.c[1] = 66
        t[3 - l] = 5
        i + 1 = 2
        &a[2] - a = 2
        (f * 2).s012 = (3,4,6)
        (uchar)-1 = 255
        1u-2 = 4294967295
        7/2.0 = 3.5
        sizeof(P) = not found
        sizeof(p) = 12
        sizeof(int2) = 8
        i ? get_local_size(0) : 0 = 4
        zz = not found
        a[99] = invalid memory address
        t[4] = invalid subscript index
        a[f] = invalid subscript index
        *i = not a pointer type
        q->zz = no member named 'zz' found
        1/0 = division by zero
        a[ = incomplete expression
        Variable name(s) required.
        a = 0x2000000000000
        t = {1,3,5,7}
        i = 1
        l = 1
        f = (1.5,2,3,0)
        p = {n = 7, w = 0.25, in = {c = {65,66}}}
        q = 0x600000000
        j = 0
        (0,0,0) to (1,0,0): t[l] > 3 = 0
        (2,0,0) to (3,0,0): t[l] > 3 = 1
    "#]]
    .assert_eq(&session(commands));
}

#[test]
fn source_and_memory_are_listed_as_by_oclgrind() {
    expect![[r#"
        7→  int i = get_global_id(0), l = get_local_id(0);
        8→  float4 f = (float4)(1.5, 2, 3, 0);
        9→  P p = {7, 0.25f, {{65, 66}}}, *q = &p;
        10→  t[l] = twice(i) + 1;
        11→  barrier(CLK_LOCAL_MEM_FENCE);
        12→  for (int j = 0; j < 2; j++)
        13→    a[i] += t[3 - l];
        14→}
        1→typedef struct { int n; float w; struct { char c[2]; } in; } P;
        2→int twice(int v) {
        3→  return 2 * v;
        4→}
        5→kernel void k(global int *a) {
        6→  local int t[4];
        7→  int i = get_global_id(0), l = get_local_id(0);
        8→  float4 f = (float4)(1.5, 2, 3, 0);
        9→  P p = {7, 0.25f, {{65, 66}}}, *q = &p;
        10→  t[l] = twice(i) + 1;
        Breakpoint 1 hit at line 12 by work-item (0,0,0)
        12→  for (int j = 0; j < 2; j++)

           1000000000000: 01 00 00 00
           1000000000004: 03 00 00 00
           1000000000008: 05 00 00 00
           100000000000C: 07 00 00 00

           2000000000004: 0A 00 00 00
           2000000000008: 14 00 00 00

        Invalid memory address.
        Invalid address.
        Invalid size
        Invalid line number.
        Breakpoint not found.
        Invalid info command: foo
        Unrecognized command 'foo'
        print EXPRESSION...: show the values of C expressions, such as a[i+1], *p or v.xy.
    "#]]
    .assert_eq(&session(
        "l; l -; b 12; c; lmem; gm 2000000000004; pm 0 4; gm 1; gm 0 x; b 99; d 9; i foo; foo; ; h p; q",
    ));
}

#[test]
fn a_watchpoint_names_the_work_item_that_wrote() {
    expect![[r#"
        7→  int i = get_global_id(0), l = get_local_id(0);
        Watchpoint 1: a[6]
        Watchpoint 2: t[2]
        Cannot watch '1': it is not in memory
        Watchpoint 2 hit at line 10 by work-item (2,0,0)
        t[2]: 0 -> 5
        10→  t[l] = twice(i) + 1;
        Watchpoint 1 hit at line 13 by work-item (6,0,0)
        a[6]: 60 -> 71
        13→    a[i] += t[3 - l];
        Watchpoint 1 hit at line 13 by work-item (6,0,0)
        a[6]: 71 -> 82
        13→    a[i] += t[3 - l];
        j = 1
    "#]]
    .assert_eq(&session("watch a[6]; watch t[2]; watch 1; c; c; c; p j; c"));
}

#[test]
fn it_stops_at_a_race_and_at_other_findings() {
    let source = "kernel void k(global int *a) {\n  int i = get_global_id(0);\n  if (i % 300 == 7) *a = i;\n  if (i == 899) a[1] = 0;\n}";
    let folder = Folder::with_kernel(source, "900 1 1 3 1 1\n<size=4 fill=0>");
    let run = folder.debug("c; p i; c; p i; c");
    expect![[r#"
        2	  int i = get_global_id(0);
        error[data-race]: work-item (307,0,0) writes `a[0]` while work-item (7,0,0) writes it
        3	  if (i % 300 == 7) *a = i;
        i = 307
        error[out-of-bounds]: work-item (899,0,0) writes `a[1]`, but `a` has 1 element
        4	  if (i == 899) a[1] = 0;
        i = 899
    "#]]
    .assert_eq(&run.stdout);
    assert_eq!(run.report["findings"], folder.sim(&["k.sim"]).report["findings"]);

    let mut classic = folder.link("oclgrind-kernel");
    let run =
        folder.pipe(classic.env("OCLGRIND_INTERACTIVE", "1").args(["--data-races", "k.sim"]), "c; p i; c; p i; q");
    assert!(run.stdout.contains("i = 307\n") && run.stdout.contains("i = 607\n"), "{}", run.stdout);
    assert_eq!(crate::oclgrind::headlines(&run.stderr).len(), 3);
}

#[test]
fn a_far_work_item_is_reached_with_all_before_it_run() {
    let source = "kernel void k(global int *a) {\n  int i = get_global_id(0);\n  a[i] = i;\n}";
    let folder = Folder::with_kernel(source, "1048576 1 1 256 1 1\n<size=4194304 fill=0>");
    let run = folder.debug("b 3 workitem 1000000; c; p i a[999000] a[i]; wi 5");
    let by_condition = folder.debug("b 3 if i > 9 && 1000000 == get_global_id(0); c; p i a[999000] a[i]; wi 5");
    assert_eq!(by_condition.stdout, run.stdout);
    expect![[r#"
        2	  int i = get_global_id(0);
        Breakpoint 1 hit at line 3 by work-item (1000000,0,0)
        3	  a[i] = i;
        i = 1000000
        a[999000] = 999000
        a[i] = 0
        Work-item has already finished, unable to load state.
    "#]]
    .assert_eq(&run.stdout);
}

#[test]
fn a_lock_and_printf_work_while_stepping() {
    let source = "kernel void k(volatile global int *turn) {
        int i = get_global_id(0);
        while (atomic_add(turn, 0) != 3 - i);
        printf(\"%d\\n\", i);
        atomic_inc(turn);
    }";
    let run = Folder::with_kernel(source, "4 1 1 2 1 1\n<size=4 fill=0>").debug("n; n; n; c");
    expect![[r#"
        2	        int i = get_global_id(0);
        3	        while (atomic_add(turn, 0) != 3 - i);
        3
        2
        1
        4	        printf("%d\n", i);
        0
        5	        atomic_inc(turn);
    "#]]
    .assert_eq(&run.expect(0, "no findings").stdout);
}

#[test]
fn any_text_gets_an_answer() {
    let words = "p b d wi l gm lm pm watch g f i h s n fin if workitem a i f p q t . -> [ ] ( ) * & - ! ? : << / % , xy s9 in c \
        0 1 -1 4 0x 1e999 18446744073709551615 4294967296 (int*) (float4*) (void*) (half) sizeof get_group_id( é \0 k.cl: twice";
    let (words, mut random) = (words.split(' ').collect::<Vec<_>>(), fastrand::Rng::with_seed(5));
    let mut line = |round: usize| {
        let command = words[if round.is_multiple_of(2) { 0 } else { random.usize(..16) }];
        (0..random.usize(..7)).fold(format!("{command} "), |line, _| {
            line + words[random.usize(16..words.len())] + ["", " "][random.usize(..2)]
        })
    };
    let lines: Vec<_> = (0..4000).map(&mut line).collect();
    let said = session(&format!(
        "b 10; c; p {}; {}; {}; n; p 6*7",
        "(".repeat(100_000),
        "x".repeat(300_000),
        lines.join("\n")
    ));
    assert!(said.contains("limit of 200 tokens") && said.ends_with("6*7 = 42\n"));
}

#[test]
fn a_terminal_has_a_prompt_line_editing_and_ctrl_c() {
    let source =
        "kernel void k(global int *a) {\n  printf(\"spinning\\n\");\n  for (uint n = 0; *a != 1; n++) a[1] = n;\n}";
    let folder = Folder::with_kernel(source, "1 1 1 1 1 1\n<size=8 fill=0>");
    // `script` gives its command a terminal. Should the test fail, `timeout` ends the endless kernel.
    let mut script = folder.command("timeout");
    script.args(["120", "script", "-qec", "exec \"$KERNLENS\" sim -i k.sim", "/dev/null"]);
    script.envs([("KERNLENS", KERNLENS), ("TERM", "xterm"), ("SHELL", "/bin/sh")]);
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keys, mut screen) =
        (child.stdin.take().unwrap(), std::io::BufReader::new(child.stdout.take().unwrap()).bytes());
    // Left and a digit, then Up to repeat that line, and Ctrl-C.
    let prompt = "(kernlens) ";
    let dialogue = [
        (prompt, "p 13\x1b[D2\r"),
        ("123 = 123", ""),
        (prompt, "\x1b[A+1\r"),
        ("123+1 = 124", ""),
        (prompt, "c\r"),
        ("spinning", "\x03"),
        ("Interrupted at line 3", ""),
        (prompt, "q\r"),
        ("\n", ""),
    ];
    for (awaited, typed) in dialogue {
        let mut shown = Vec::new();
        while !shown.ends_with(awaited.as_bytes()) {
            shown.push(screen.next().unwrap_or_else(|| panic!("no `{awaited}` in {}", shown.escape_ascii())).unwrap());
        }
        keys.write_all(typed.as_bytes()).unwrap();
    }
    // Once the debugger has left, Ctrl-C ends the program.
    while child.try_wait().unwrap().is_none() {
        let _ = keys.write_all(b"\x03");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    assert_eq!(child.wait().unwrap().code(), Some(130));
}
