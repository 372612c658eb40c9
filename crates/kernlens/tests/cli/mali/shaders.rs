//! GLSL of each version and stage, and SPIR-V.

use super::*;
use crate::producers::assemble;

/// For both APIs: the extension, the flag, the name in reports, and the text after `#version`.
const STAGES: [(&str, &str, &str, &str); 6] = [
    ("vert", "-v", "Vertex", "layout(location = 0) in vec4 p; void main() { gl_Position = p * p; }"),
    (
        "tesc",
        "-t",
        "Tessellation Control",
        "layout(vertices = 3) out;
         void main() { gl_out[gl_InvocationID].gl_Position = 3.0 * gl_in[gl_InvocationID].gl_Position; }",
    ),
    (
        "tese",
        "-e",
        "Tessellation Evaluation",
        "layout(triangles) in; void main() { gl_Position = gl_TessCoord.x * gl_in[0].gl_Position; }",
    ),
    (
        "geom",
        "-g",
        "Geometry",
        "layout(points) in; layout(points, max_vertices = 1) out;
         void main() { gl_Position = 3.0 * gl_in[0].gl_Position; EmitVertex(); }",
    ),
    (
        "frag",
        "-f",
        "Fragment",
        "layout(location = 0) in highp vec4 v; layout(location = 0) out highp vec4 o; void main() { o = v * v; }",
    ),
    (
        "comp",
        "-C",
        "Compute",
        "layout(local_size_z = 8) in; layout(std430, binding = 0) buffer B { vec4 a[]; };
         void main() { a[gl_GlobalInvocationID.z] *= 3.0; }",
    ),
];

const SPECIALISED: &str = "#version 450
layout(constant_id = 3) const int TAPS = 2;
layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 at;
layout(location = 0) out vec4 sum;
void main() {
  sum = vec4(0);
  for (int i = 0; i < TAPS; i++) sum += texture(image, at + float(i));
}";

#[test]
fn each_stage_costs_the_same_from_each_kind_of_input() {
    let folder = Folder::new();
    for (extension, flag, title, body) in STAGES {
        let (name, text) = (format!("s.{extension}"), format!("#version 320 es\n{body}"));
        folder.write(&name, &text).write("s.txt", &text).glslang(&format!("{name} -o s.bin"));
        for (words, api) in [(&*name, "OpenGL ES"), (&format!("--vulkan {flag} s.txt"), "Vulkan"), ("s.bin", "Vulkan")]
        {
            let entry = folder.estimate(&format!("-c G78 {words}"));
            assert_eq!(entry["shader"], serde_json::json!({"api": api, "type": title}));
            assert_eq!(total(&entry, "arith_fma"), 4.0 / 32.0, "{words}");
        }
    }
}

#[test]
fn old_versions_keep_their_own_rules_and_names() {
    let own_names = "precision mediump float; varying vec2 buffer; uniform sampler2D texture[2];
        vec4 round(vec4 x) { return floor(x + 0.5); }
        #if defined(__VERSION__) && __VERSION__ == 100
        void main() { for (int i = 0; i < 2; i++) gl_FragData[i] = round(texture2D(texture[i], buffer)); }
        #else
        void main() { gl_FragColor = vec4(0); }
        #endif";
    assert_eq!(total(&estimate("s.frag", own_names), "texture"), 0.5);
    folder_with("s.frag", "void main() {\n  int mask = 1 & 2;\n}").malioc("s.frag").expect(1, "s.frag:2: error");
    folder_with("s.frag", format!("{ES_300}void main() {{ bitCount(1); }}")).malioc("s.frag").expect(1, "s.frag:3");
}

#[test]
fn macros_and_includes_work_in_each_version() {
    let folder = folder_with("my headers/read.h", "#define READ(at) SAMPLE(image, at)\n");
    let body = |input: &str, output: &str| {
        format!(
            "#include \"read.h\"\nprecision highp float; layout(binding = 0) uniform sampler2D image; {input} vec2 at;
            #if ON\n{output} = READ(at) + READ(at.yx); }}\n#endif"
        )
    };
    let modern = body("layout(location = 0) in", "layout(location = 0) out vec4 o; void main() { o");
    let old = body("varying", "void main() { gl_FragColor").replace("layout(binding = 0)", "");
    let unbound = modern.replace("layout(binding = 0)", "").replacen("layout(location = 0)", "", 1);
    for (version, text, words) in [
        ("100", &old, "-DSAMPLE=texture2D"),
        ("300 es", &unbound, "-D SAMPLE=texture"),
        ("310 es", &modern, "-DSAMPLE=texture"),
        ("450", &modern, "-DSAMPLE=texture --vulkan"),
    ] {
        folder.write("s.frag", format!("#version {version}\n{text}"));
        assert_eq!(total(&folder.estimate(&format!("-c G78 -I 'my headers' -DON s.frag {words}")), "texture"), 0.5);
    }
    folder.write("s.frag", "void main() { gl_FragColor = COLOUR; }").estimate("-DCOLOUR=vec4(1) s.frag");
}

#[test]
fn joined_files_keep_their_own_lines_however_they_are_saved() {
    let (head, tail) = TINT.split_at(TINT.find("void").unwrap());
    let folder = folder_with("head.glsl", format!("\u{feff}{}", head.trim_end().replace('\n', "\r\n")));
    let entry = folder.write("my tail.FRAG", tail).estimate("-c G78 head.glsl 'my tail.FRAG'");
    assert_eq!(entry["variants"], estimate("s.frag", TINT)["variants"]);
    assert_eq!(own(&entry, "lines")[0]["place"], serde_json::json!({"file": "my tail.FRAG", "line": 2}));
    folder.write("bad.frag", tail.replace("tint", "tnit")).malioc("head.glsl bad.frag").expect(1, "bad.frag:2: error");

    let input = std::fs::File::open(folder.write("s.frag", TINT).path("s.frag")).unwrap();
    folder.finish(folder.link("malioc").args(["-f", "-"]).stdin(input).output()).expect(0, "").prints("Fragment");
}

#[test]
fn specialisation_constants_change_the_cost() {
    let folder = folder_with("s.frag", SPECIALISED);
    folder.glslang("s.frag -o s.frag.spv");
    for input in ["--vulkan s.frag", "s.frag.spv"] {
        let samples = |words| 4.0 * total(&folder.estimate(&format!("-c G78 {input} {words}")), "texture");
        assert_eq!([samples(""), samples("-S 3=5")], [2.0, 5.0]);
    }
    folder.malioc("s.frag.spv -S 4=1").expect(2, "no specialisation constant 4; the ids are [3]");
    folder.malioc("s.frag.spv -S 3=many").expect(2, "`many` is no value");
}

#[test]
fn an_entry_point_is_chosen_by_name_or_by_stage() {
    let functions: String = ["paint", "count"]
        .map(|name| {
            format!("%{name} = OpFunction %void None %type\n%{name}_start = OpLabel\nOpReturn\nOpFunctionEnd\n")
        })
        .concat();
    let text = format!(
        "OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %paint \"paint\"
        OpEntryPoint GLCompute %count \"count\"
        %void = OpTypeVoid
        %type = OpTypeFunction %void
        {functions}"
    );
    let folder = Folder::new();
    folder.write("m.spv", assemble(&folder, &text));
    let names = |words: &str| {
        let entries = folder.estimates(&format!("m.spv {words}"));
        entries.iter().map(|entry| entry["kernlens"]["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(["", "-n count", "-p -y paint", "--compute"].map(names), ["paint count", "count", "paint", "count"]);
    folder.malioc("m.spv -n main").expect(2, "the input has `paint`, `count`");
    folder.malioc("m.spv --vertex").expect(2, "no entry point for the stage");
}

#[test]
fn properties_follow_from_what_a_fragment_shader_does() {
    let extension = |name: &str| format!("#extension GL_{name} : require\n");
    let [fetch, fetch_arm, local] =
        ["EXT_shader_framebuffer_fetch", "ARM_shader_framebuffer_fetch", "EXT_shader_pixel_local_storage"]
            .map(extension);
    let buffer = "out vec4 o; layout(std430, binding = 0) buffer B { float b; };";
    for (extension, declarations, body, wanted) in [
        ("", "out vec4 o;", "o = v * u;", ""),
        ("", "out vec4 o;", "o = v * sin(u);", "has_uniform_computation"),
        ("", "out vec4 o;", "if (v.a < 0.5) discard; o = v;", "modifies_coverage uses_late_zs_update"),
        ("", "out vec4 o;", "gl_FragDepth = v.x; o = v;", "uses_late_zs_test uses_late_zs_update"),
        ("", buffer, "b = v.x; o = v;", "has_side_effects uses_late_zs_test uses_late_zs_update"),
        ("", &format!("layout(early_fragment_tests) in; {buffer}"), "b = v.x; o = v;", "has_side_effects"),
        (&fetch, "inout vec4 o;", "o *= v;", "reads_color_buffer"),
        (&fetch_arm, "out vec4 o;", "o = gl_LastFragColorARM * v;", "reads_color_buffer"),
        (&local, "__pixel_localEXT P { layout(rgba8) vec4 c; } p;", "p.c *= v;", "reads_color_buffer"),
    ] {
        let common = "precision mediump float; in vec4 v; uniform vec4 u;";
        let entry = estimate(
            "s.frag",
            &format!("#version 310 es\n{extension}{common} {declarations} void main() {{ {body} }}"),
        );
        let set = entry["properties"].as_array().unwrap().iter().filter(|property| property["value"] == true);
        assert_eq!(
            set.map(|property| property["name"].as_str().unwrap()).collect::<Vec<_>>().join(" "),
            wanted,
            "{body}"
        );
    }
}

#[test]
fn an_extension_exists_only_on_the_cores_that_have_it() {
    let text = "#version 320 es
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_z = 128) in; shared float s[128];
void main() { s[gl_LocalInvocationIndex] = subgroupAdd(s[gl_LocalInvocationIndex]); }";
    let folder = folder_with("s.comp", text);
    assert_eq!(property(&folder.estimate("-c G76 s.comp"), "shared_storage_used"), 512);
    folder
        .malioc("-c T880 s.comp")
        .expect(1, "s.comp:2: error: '#extension' : extension not supported: GL_KHR_shader_");
    folder.malioc("-c T720 s.comp").expect(1, "s.comp:1: error: `#version 320` is not supported");
}

#[test]
fn headers_are_read_as_people_save_and_name_them() {
    let folder = folder_with("é h/a.h", "\u{feff}#ifndef A\r\n#define A\r\n#include \"b.h\"\r\n#endif");
    folder.write("é h/b.h", "#include \"a.h\"\rvec4 wave(vec4 x) {\r  return sin(ARGUMENT);\r}");
    let absolute = format!("\"{}\"", folder.path("é h/a.h").display());
    for (name, api) in [("<a.h>", "--opengles"), ("\"é h/a.h\"", "--vulkan"), (&absolute, "--opengles")] {
        let main = "layout(location = 0) in vec4 v; layout(location = 0) out vec4 o; void main() { o = v * wave(v); }";
        folder.write("s.frag", format!("#version 310 es\nprecision highp float;\n#include {name}\n{main}"));
        let entry = folder.estimate(&format!("{api} -I 'é h' -DARGUMENT=x s.frag"));
        let place = |line: &Value| format!("{}:{}", line["place"]["file"].as_str().unwrap(), line["place"]["line"]);
        let places: Vec<_> = own(&entry, "lines").iter().map(place).collect();
        assert!(["é h/b.h:3", "s.frag:4"].iter().all(|end| places.iter().any(|it| it.ends_with(end))), "{places:?}");
        folder.malioc(&format!("{api} -I 'é h' s.frag")).expect(1, "é h/b.h:3: error: 'ARGUMENT'");
    }
}

#[test]
fn a_header_that_includes_itself_is_an_error() {
    let folder = folder_with("a.h", "#include \"a.h\"\n#include \"./a.h\"\n");
    folder.write("s.vert", "#version 310 es\n#include \"a.h\"\nvoid main() {}");
    for api in ["--opengles", "--vulkan"] {
        folder.malioc(&format!("{api} s.vert")).expect(1, "a.h:1: error: '#error' : includes are nested more than 32");
    }
}

#[test]
fn a_macro_may_stand_for_inout() {
    let text = "#define INOUT(type) inout type
        in vec4 v; out vec4 o;
        void square(INOUT(vec4) x) { x *= x; }
        void main() { o = v; square(o); }";
    let entry = estimate("s.frag", &format!("{ES_300}{text}"));
    assert_eq!([total(&entry, "arith_fma"), total(&entry, "varying")], [2.0 / 32.0, 0.25]);
}

#[test]
fn an_attribute_has_only_the_location_that_the_text_gives() {
    let text = "#version 300 es
        #if GL_ES
        #define AT(number) layout(location = number)
        #endif
        AT(3) in vec4 placed; in vec4 free; out vec4 v;
        void main() { gl_Position = placed; v = free; }";
    let streams = &estimate("s.vert", text)["attribute_streams"];
    assert!(streams["position"][0]["location"] == 3 && streams["nonposition"][0]["location"].is_null(), "{streams}");
}

#[test]
fn a_module_without_lines_says_so_and_still_gets_advice() {
    let text =
        "#version 450\nlayout(binding = 0) buffer B { float b[]; }; void main() { b[gl_GlobalInvocationID.x]++; }";
    let folder = folder_with("s.comp", text);
    folder.glslang("s.comp -o s.spv");
    folder.malioc("s.spv --lines").expect(0, "compile it with -g").prints("so use wider vectors");
}
