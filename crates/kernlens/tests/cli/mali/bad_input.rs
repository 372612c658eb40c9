//! Status 1 is for a source that does not compile, and 2 for a fault of configuration, which is never JSON.

use super::*;

#[test]
fn faults_of_configuration_are_plain_text() {
    let folder = folder_with("s.frag", TINT);
    folder.write("s.vert", TRANSFORM).write("k.cl", SUM).write("s.rgen", "").write("s.txt", TINT);
    for (words, message) in [
        ("-c Mali-G79 s.frag", "the nearest names are Mali-G78, Mali-G77"),
        ("s.vert s.frag", "the files' extensions name different stages"),
        ("s.txt", "no file's extension names a stage"),
        ("-v -f s.frag", "cannot be used with"),
        ("--vulkan s.rgen", "holds a ray-tracing stage"),
        ("--vulkan -c Mali-T720 s.frag", "Mali-T720 does not support Vulkan"),
        ("--vulkan k.cl", "Vulkan has no kernels"),
        ("-cl-std=CL2.0 s.frag", "does not apply to a shader"),
        ("-cl-std=CL9 k.cl", "names none of"),
        ("-cl-faster k.cl", "unknown build option"),
        ("-n other k.cl", "the input has `k`"),
        ("--trip-count 3=-1 k.cl", "give ROUNDS"),
        ("missing.frag", "missing.frag"),
        ("-o no/folder.json s.frag", "cannot write `no/folder.json`"),
        ("-o s.frag s.frag", "would overwrite the input"),
        ("--baseline k.cl k.cl", "cannot compare with `k.cl`"),
    ] {
        assert_eq!(folder.malioc(&format!("--format json {words}")).expect(2, message).stdout, "", "{words}");
    }
}

#[test]
fn a_feature_that_the_core_lacks_is_an_error_at_its_line() {
    let folder =
        folder_with("k.cl", "kernel void k(global float *a) {\n  double wide = a[0];\n  a[1] = wide * wide;\n}");
    folder.malioc("-c Mali-G76 k.cl").expect(1, "k.cl:2:3: error: use of type 'double'");
    folder.compile_for_mali("--core Mali-G76 k.cl").expect(2, "k.cl:2:3");
    folder.malioc("-c T880 --opencl 2.0 k.cl").expect(1, "this core has OpenCL C up to 1.2");
    // The cores that can compile it still get their reports.
    folder.malioc("-c G76,T880 k.cl").expect(1, "For Mali-G76:").prints("Hardware: Mali-T880");

    let shader = "#version 450\nlayout(binding = 0) buffer B { double d; };\nvoid main() {\n  d *= d;\n}";
    folder.write("s.comp", shader).malioc("--vulkan s.comp").expect(1, "s.comp:4: error: this core has no double");
    folder.malioc("s.comp").expect(1, "for Vulkan's GLSL, add --vulkan");
}

#[test]
fn damaged_spirv_is_refused_or_estimated_but_never_a_crash() {
    let text = "#version 450
layout(binding = 0) uniform sampler2D image; layout(binding = 1) uniform U { mat3 m; int n; };
layout(location = 0) in vec3 at; layout(location = 0) out vec4 o;
void main() { o = vec4(0); for (int i = 0; i < n; i++) o += textureProj(image, normalize(inverse(m) * at)); }";
    let folder = folder_with("s.frag", text);
    folder.glslang("s.frag -o whole.spv");
    let whole = std::fs::read(folder.path("whole.spv")).unwrap();
    folder.write("s.spv", &whole[..whole.len() - 8]).malioc("s.spv").expect(1, "the SPIR-V module cannot be used");
    folder.malioc("--spirv s.frag").expect(1, "magic number");
    folder.malioc("whole.spv s.frag").expect(2, "cannot be joined");

    let samples = std::env::var("KERNLENS_SAMPLES").map_or(400, |count| count.parse().unwrap());
    let cores = kernlens_mali::select_cores(&["G78,G76,T880".into()]).unwrap();
    for seed in 0..samples {
        let (mut random, mut damaged) = (fastrand::Rng::with_seed(seed), whole.clone());
        damaged[4 * random.usize(5..whole.len() / 4)] = random.u8(..80);
        let sources = vec![kernlens_front::Source::from_text("s.spv", damaged)];
        let job = kernlens_mali::Job { sources, cores: cores.clone(), ..Default::default() };
        let errors = job.run().map_or_else(|error| vec![error], |it| it.failures.into_iter().map(|it| it.1).collect());
        assert!(errors.iter().all(|error| !error.to_string().contains("internal")), "seed {seed}: {errors:?}");
    }
}

#[test]
fn a_missing_glslang_comes_with_advice() {
    let folder = folder_with("s.frag", TINT);
    folder.finish(folder.link("malioc").arg("s.frag").env("PATH", "").output()).expect(2, "install glslang-tools");
}
