//! malioc's text report and JSON documents, as the tools around it read them.

use super::*;
use expect_test::expect;

fn keys(object: &Value) -> String {
    let mut keys: Vec<_> = object.as_object().unwrap().keys().map(String::as_str).collect();
    keys.sort_unstable();
    keys.join(" ")
}

/// Without the banner, which has the version.
fn report(name: &str, text: &str, words: &str) -> String {
    let run = folder_with(name, text).malioc(&format!("{name} {words}"));
    let (banner, rest) = run.stdout.split_once("\n\n").unwrap();
    assert!(banner.starts_with("kernlens ") && banner.ends_with("not the output of Arm's compiler."), "{banner}");
    assert_eq!((run.status, &*run.stderr), (0, ""));
    rest.to_owned()
}

#[test]
fn a_fragment_shader_has_the_classic_layout() {
    expect![[r#"
        Configuration
        =============

        Hardware: Mali-G78 r1p1
        Architecture: Valhall
        Driver: r51p0-00rel0
        Shader type: OpenGL ES Fragment

        Compiler messages
        =================

        INFO: Arithmetic cycles are on the scale of malioc 8.8; see --cycle-scale.

        Main shader
        ===========

        Work registers: 18 (56% used at 100% occupancy)
        Uniform registers: 4 (3% used)
        Stack spilling: false
        16-bit arithmetic: 0%

                                        A     FMA     CVT     SFU      LS       V       T    Bound
        Total instruction cycles:    0.12    0.12    0.06    0.00    0.00    0.25    0.25     V, T
        Shortest path cycles:        0.12    0.12    0.00    0.00    0.00    0.25    0.25     V, T
        Longest path cycles:         0.12    0.12    0.06    0.00    0.00    0.25    0.25     V, T

        A = Arithmetic, FMA = Arith FMA, CVT = Arith CVT, SFU = Arith SFU, LS = Load/Store, V = Varying, T = Texture

        Shader properties
        =================

        Has uniform computation: false
        Has side-effects: false
        Modifies coverage: false
        Uses late ZS test: false
        Uses late ZS update: false
        Reads color buffer: false

        Note: These follow from the shader alone.
        The state that is set through the API can change them.

    "#]]
    .assert_eq(&report("s.frag", TINT, "-c Mali-G78 -d"));
}

#[test]
fn a_vertex_shader_has_the_classic_layout() {
    expect![[r#"
        Configuration
        =============

        Hardware: Mali-G76 r0p0
        Architecture: Bifrost
        Driver: r51p0-00rel0
        Shader type: OpenGL ES Vertex

        Main shader
        ===========

        Position variant
        ----------------

        Work registers: 18 (56% used at 100% occupancy)
        Uniform registers: 34 (26% used)
        Stack spilling: false
        16-bit arithmetic: 0%

                                        A      LS       T    Bound
        Total instruction cycles:    0.67    1.00    0.00       LS
        Shortest path cycles:        0.67    1.00    0.00       LS
        Longest path cycles:         0.67    1.00    0.00       LS

        A = Arithmetic, LS = Load/Store, T = Texture

        Varying variant
        ---------------

        Work registers: 7 (21% used at 100% occupancy)
        Uniform registers: 18 (14% used)
        Stack spilling: false
        16-bit arithmetic: N/A

                                        A      LS       T    Bound
        Total instruction cycles:    0.00    3.00    0.00       LS
        Shortest path cycles:        0.00    3.00    0.00       LS
        Longest path cycles:         0.00    3.00    0.00       LS

        A = Arithmetic, LS = Load/Store, T = Texture

        Shader properties
        =================

        Has uniform computation: false

        Recommended attribute streams
        =============================

        Position attributes
          - corner (location=dynamic)

        Non-position attributes
          - texel (location=dynamic)

    "#]]
    .assert_eq(&report("s.vert", TRANSFORM, "--core Mali-G76 --format text"));
}

#[test]
fn the_list_and_each_core_s_information_agree() {
    let folder = Folder::new();
    let (list, text) = (folder.malioc("--list --format json"), folder.malioc("-l"));
    assert_eq!((keys(&list.document()), &*list.stderr), ("cores producer schema".into(), ""));
    for core in list.document()["cores"].as_array().unwrap() {
        let (name, apis) = (core["core"].as_str().unwrap(), core["apis"].as_array().unwrap());
        let names: Vec<_> = apis.iter().map(|api| api.as_str().unwrap()).collect();
        text.prints(&format!("\n{name} ({})\n", names.join(", ")));
        let run = folder.malioc(&format!("--info --core {name} --format json"));
        let info = run.document();
        assert_eq!((keys(&info), &*run.stderr), ("apis driver hardware producer schema".into(), ""));
        assert_eq!(keys(&info["apis"]), "opencl opengles vulkan");
        assert_eq!(info["apis"]["vulkan"]["max_version"].is_number(), names.contains(&"Vulkan"), "{name}");
    }
    folder.malioc("-i -c Mali-G76").prints("Max version: OpenCL C 3.0").prints("  - cl_arm_integer_dot_product_int8\n");
    folder.malioc("--version").expect(0, "").prints(concat!("kernlens Mali estimator v", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_performance_document_has_each_family_s_pipelines_and_no_stray_keys() {
    let folder = folder_with("s.frag", TINT);
    let document = folder.malioc("s.frag --format json -c T880,G76,G78").document();
    assert_eq!(document["schema"], serde_json::json!({"name": "performance", "version": 2}));
    assert_eq!(keys(&document["producer"]), "build documentation name version");
    let pipelines = [
        r#"["arithmetic","load_store","texture"]"#,
        r#"["arithmetic","load_store","varying","texture"]"#,
        r#"["arith_total","arith_fma","arith_cvt","arith_sfu","load_store","varying","texture"]"#,
    ];
    for (entry, wanted) in document["shaders"].as_array().unwrap().iter().zip(pipelines) {
        assert_eq!(keys(entry), "driver filename hardware kernlens notes properties shader variants warnings");
        assert_eq!(keys(&entry["hardware"]), "architecture core pipelines revision");
        assert_eq!(keys(&entry["variants"][0]), "name performance properties");
        assert_eq!(entry["variants"][0]["performance"]["pipelines"].to_string(), wanted);
        assert!(entry["notes"][0].as_str().unwrap().contains("estimates by kernlens"));
    }
    assert_eq!(folder.estimate("s.frag")["hardware"]["core"], "Mali-G1");
}

#[test]
fn a_path_of_unknown_length_is_null() {
    let row = &estimate("k.cl", SUM)["variants"][0]["performance"]["longest_path_cycles"];
    assert_eq!(*row, serde_json::json!({"cycle_count": vec![Value::Null; 6], "bound_pipelines": [null]}));
}

#[test]
fn the_output_file_gets_the_report_or_the_errors() {
    let folder = folder_with("s.vkspv.frag", "#version 450\nvoid main() {}");
    folder.glslang("s.vkspv.frag -o s.vkspv");
    let words = "--format json --fragment --core Mali-G78 --vulkan s.vkspv";
    let run = folder.malioc(&format!("{words} --output out.json"));
    assert_eq!((run.status, &*run.stdout, &*run.stderr), (0, "", ""));
    assert_eq!(folder.read("out.json"), folder.malioc(words).stdout);

    folder
        .write("bad.frag", "void main() {\n  \"oops\";\n}")
        .malioc("bad.frag --format json -o out.json")
        .expect(1, "bad.frag:2");
    let errors = folder.malioc("bad.frag --format json");
    assert_eq!((errors.status, &errors.stdout, &*errors.stderr), (1, &folder.read("out.json"), ""));
    assert_eq!(errors.document()["schema"]["name"], "error");
    assert_eq!(keys(&errors.document()["shaders"][0]), "driver errors filename hardware shader warnings");
}
