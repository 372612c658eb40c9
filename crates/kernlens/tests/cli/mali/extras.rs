//! What malioc lacks: loops, lines, the listing, baselines, and our own layout.

use super::*;
use expect_test::expect;

#[test]
fn a_loop_has_a_cost_for_each_round_and_takes_a_trip_count() {
    let folder = folder_with("k.cl", SUM);
    let open = folder.estimate("-c G78 k.cl");
    assert_eq!(own(&open, "loops")[0]["round_cycles"]["cycle_count"][4], 2.0);
    assert!(advice(&open).contains("the loop at line 3 is bound by load/store; 2 of its 2 accesses"));
    for count in ["10", "3=10", "k.cl:3=10", "99 --trip-count 3=10"] {
        assert_eq!(longest(&folder.estimate(&format!("-c G78 k.cl --trip-count {count}")), "load_store"), Some(21.0));
    }
    folder.malioc("k.cl --trip-count 5=10").expect(0, "the trip count for line 5 is not used");
    folder.write("k.cl", SUM.replace("i < n", "i < 5000"));
    assert_eq!(longest(&folder.estimate("k.cl"), "load_store"), Some(10_001.0));
}

#[test]
fn a_profile_gives_the_trip_counts_until_the_file_changes() {
    let folder = Folder::with_kernel(SUM, "1 1 1\n1 1 1\n<size=64 fill=1>\n<size=4 fill=6>");
    folder.sim(&["-Mpfi", "k.sim"]).expect(0, "");
    let accesses = |words| longest(&folder.estimate(&format!("k.cl --profile pgfi.out {words}")), "load_store");
    assert_eq!(["", "--trip-count 2", "--trip-count 3=2"].map(accesses), [13.0, 13.0, 5.0].map(Some));
    folder.compile_for_mali("k.cl --core G76 -Mpfo").expect(0, "").prints("6 (given)");
    folder.write("k.cl", format!("\n{SUM}")).malioc("k.cl --profile pgfi.out").expect(0, "lacks the loop at k.cl:4");
    folder.malioc("k.cl --profile k.cl").expect(2, "cannot read the profile `k.cl`");
}

#[test]
fn nested_counts_multiply() {
    let folder =
        folder_with("k.cl", SUM.replace("  for", "  for (int j = 0; j < n; j++)\n  for").replace("a[i]", "a[j * i]"));
    let accesses = |words| longest(&folder.estimate(&format!("k.cl {words}")), "load_store");
    assert_eq!(["--trip-count 3=5", "--trip-count 3=5 --trip-count 4=7"].map(accesses), [None, Some(71.0)]);
}

#[test]
fn unrolling_follows_the_source_s_hints() {
    let loops = |name: &str, text: String, words: &str| {
        own(&folder_with(name, text).estimate(&format!("{name} {words}")), "loops").len()
    };
    let kernel = |pragma: &str, rounds: &str| SUM.replace("  for", &format!("{pragma}\n  for")).replace("< n", rounds);
    let hinted = [("", "< 4"), ("#pragma nounroll", "< 4"), ("", "< 300"), ("#pragma unroll", "< 300")];
    assert_eq!(hinted.map(|(pragma, rounds)| loops("k.cl", kernel(pragma, rounds), "")), [0, 1, 1, 0]);
    let shader = |attribute: &str| {
        format!(
            "#version 450\n#extension GL_EXT_control_flow_attributes : require\nshared float x;
            void main() {{\n{attribute} for (int i = 0; i < 4; i++)\nx *= x;\n}}"
        )
    };
    assert_eq!(["", "[[dont_unroll]]"].map(|attribute| loops("s.comp", shader(attribute), "--vulkan")), [0, 1]);
}

#[test]
fn our_own_layout_has_cores_loops_lines_and_operations() {
    let folder = folder_with("k.cl", SUM);
    let run = folder.compile_for_mali("--core Mali-G78 --trip-count 3=8 --lines --listing k.cl");
    expect![[r#"
        kernel `k`: cycles for one thread
          core      registers  occupancy  stack  shared  16-bit  path           A      LS       T    Bound
          Mali-G78         11       100%      0       0      0%  only        2.19   17.00    0.00       LS

          Cycles for one round of each loop, on Mali-G78
                                            A      LS       T    Bound  Rounds
            k.cl:3                       0.25    2.00    0.00       LS  8 (given)

          Cycles by line, on Mali-G78
                                            A      LS       T    Bound  Live registers
            k.cl:3                       0.09    0.00    0.00        A  3
            k.cl:4                       0.16    2.00    0.00       LS  5
            k.cl:5                       0.06    1.00    0.00       LS  3

          Operations, on Mali-G78
            block0():
              CVT v15 = move.32 0x0
              CVT v16 = move.32 0x0
                  -> block1(v15, v16)
            block1(v1, v6):
              CVT v14 = compare.32 v6, u1                              ; line 3
              CVT branch.32 v14                                        ; line 3
                  -> block2()
                  -> block3()
            block2():
              CVT v13 = iadd.32 u0, v6                                 ; line 4
              CVT v12 = iadd.64 v13, u0, v6                            ; line 4
              LS  v7 = load.32 v12                                     ; line 4
              CVT v10 = iadd.32 u1, v6                                 ; line 4
              CVT v11 = iadd.32 u0, v10                                ; line 4
              CVT v9 = iadd.64 v11, u0, v10                            ; line 4
              LS  v8 = load.32 v9                                      ; line 4
              FMA v4 = fma.32 v7, v8, v1                               ; line 4
              CVT v5 = iadd.32 v6, 0x1                                 ; line 3
                  -> block1(v4, v5)
            block3():
              -   v2 = preload.32                                      ; line 5
              CVT v3 = iadd.32 u0, v2                                  ; line 5
              CVT v0 = iadd.64 v3, u0, v2                              ; line 5
              LS  store.32 v0, v1                                      ; line 5

          Advice, on Mali-G78
            - the loop at line 3 is bound by load/store; 2 of its 2 accesses move less than the 16 bytes that a cycle can, so use wider vectors

        These figures are estimates by kernlens, not the output of Arm's compiler.
        Arithmetic cycles are on the scale of malioc 8.8; see --cycle-scale.
        The model was checked against reports for shaders; there are none for OpenCL.
    "#]].assert_eq(&run.expect(0, "").stdout);
}

#[test]
fn estimates_stand_beside_other_targets() {
    let folder = folder_with("k.cl", SUM);
    folder.compile_for_mali("k.cl --core G76 -ta=tesla").expect(0, "").prints("Mali-G76").prints("sm_");
    let document = folder.compile_for_mali("k.cl --core G76 -ta=tesla --format json").document();
    assert_eq!(document["mali"][0], folder.estimate("k.cl -c G76"));
    folder.write("s.frag", TINT).compile_for_mali("s.frag --core G76").expect(0, "").prints("fragment `main`");
    folder.compile_for_mali("s.frag -ta=tesla").expect(2, "`s.frag` is a shader");
}

#[test]
fn a_baseline_fails_only_what_got_worse() {
    let folder = folder_with("s.frag", TINT);
    folder.malioc("-c G78 s.frag --format json -o old.json").expect(0, "");
    let compare = |words: &str| folder.malioc(&format!("-c G78 s.frag --baseline old.json {words}"));
    compare("").expect(0, "no Mali estimate has changed");
    compare("--cycle-scale 7.7").expect(2, "add --cycle-scale 8.8");
    folder.malioc("-c G76 s.frag --baseline old.json").expect(2, "none of these kernels for these cores");
    folder.write("s.frag", TINT.replace("* tint", "* texture2D(image, at.yx)"));
    compare("").expect(1, "`main` on Mali-G78: total texture cycles went from 0.25 to 0.5");
    folder.compile_for_mali("--core G78 s.frag --baseline old.json").expect(1, "went from 0.25 to 0.5");
    compare("--tolerance 100").expect(0, "went from 0.25 to 0.5");
    folder.write("s.frag", TINT.replace(" * tint", ""));
    compare("").expect(0, "total arithmetic cycles went from");

    folder.write("k.cl", SUM).malioc("k.cl --trip-count 4 --format json -o old.json").expect(0, "");
    folder.malioc("k.cl --baseline old.json").expect(1, "unknown longest paths went from 0 to 1");
}

#[test]
fn a_stored_document_stays_readable() {
    let folder = folder_with("old.json", include_str!("../fixtures/mali-performance-2.json"));
    folder.write("s.frag", TINT.replace("* tint", "* texture2D(image, at.yx)"));
    folder.malioc("-c G78 s.frag --baseline old.json").expect(1, "total texture cycles went from 0.25 to 0.5");
}
