//! The model, on programs whose cost can be worked out by hand. Mali-G78 does 32 operations of each kind in a cycle.

use super::*;

fn fragment(precision: &str, body: &str) -> Value {
    let declarations = "in vec4 a, b; uniform vec4 u; out vec4 o;";
    estimate(
        "s.frag",
        &format!("#version 300 es\nprecision {precision} float; {declarations} void main() {{ {body} }}"),
    )
}

fn kernel(body: &str) -> String {
    format!("kernel void k(global float *a, global float4 *v, int n) {{\n  int id = get_global_id(0);\n{body}\n}}")
}

/// `count` running values, which a loop keeps alive together.
fn crowded(count: u32) -> Value {
    let each = |text: &str| (0..count).map(|index| text.replace('#', &index.to_string())).collect::<String>();
    let (starts, steps, ends) = (each("float x# = #;"), each("x# = x# * x# + a[i];"), each("a[9 * # + id] = x#;"));
    estimate("k.cl", &kernel(&format!("{starts}\nfor (int i = 0; i < n; i++)\n{{ {steps} }}\n{ends}")))
}

#[test]
fn modifiers_fold_and_products_fuse() {
    for body in ["o = a * b;", "o = a * b + u;", "o = clamp(u - abs(a) * -b, 0.0, 1.0);"] {
        assert_eq!(total(&fragment("highp", body), "arith_fma"), 4.0 / 32.0, "{body}");
    }
}

#[test]
fn halves_go_in_pairs() {
    let [wide, narrow] = ["highp", "mediump"].map(|precision| fragment(precision, "o = a / b + a;"));
    for pipeline in ["arith_fma", "varying"] {
        assert_eq!(total(&narrow, pipeline), total(&wide, pipeline) / 2.0, "{pipeline}");
    }
    assert_eq!([&wide, &narrow].map(|entry| total(entry, "arith_sfu")), [0.5; 2]);
    assert_eq!([&wide, &narrow].map(|entry| property(entry, "fp16_arithmetic")), [0, 100]);
    assert!(property(&fragment("highp", "o = a;"), "fp16_arithmetic").is_null());
}

#[test]
fn uniform_work_costs_a_thread_nothing() {
    let entry = fragment("highp", "o = a * pow(u, u.wzyx);");
    assert_eq!([total(&entry, "arith_fma"), total(&entry, "arith_sfu")], [4.0 / 32.0, 0.0]);
    let buffers = "layout(binding = 0) ACCESS buffer A { float a; }; layout(binding = 1) buffer B { float b[]; };";
    let accesses = |access| {
        let main = "void main() { b[gl_GlobalInvocationID.x] = a; }";
        let text =
            format!("#version 310 es\nlayout(local_size_x = 8) in; {} {main}", buffers.replace("ACCESS", access));
        total(&estimate("s.comp", &text), "load_store")
    };
    assert_eq!(["readonly", ""].map(accesses), [1.0, 2.0]);
}

#[test]
fn a_vertex_shader_is_split_from_bifrost_on() {
    let [split, whole] = folder_with("s.vert", TRANSFORM).estimates("-c G76,T880 s.vert").try_into().unwrap();
    let arithmetic = |variant: &Value| (variant["name"].clone(), cycles_of(variant, "total", "arithmetic").unwrap());
    let variants: Vec<_> = split["variants"].as_array().unwrap().iter().map(arithmetic).collect();
    assert_eq!(variants, [("Position".into(), (16.0_f32 / 24.0).into()), ("Varying".into(), 0.0)]);
    let streams = &split["attribute_streams"];
    assert!(streams["position"][0]["symbol"] == "corner" && streams["nonposition"][0]["symbol"] == "texel");
    assert!(whole["variants"][0]["name"] == "Main" && whole.get("attribute_streams").is_none());
}

#[test]
fn paths_take_one_arm_and_the_total_takes_both() {
    let entry = estimate("k.cl", &kernel("if (id < n) a[id] = 1; else { a[id] = a[2 * id] + a[3 * id]; v[id] = 0; }"));
    let rows =
        ["total", "shortest_path", "longest_path"].map(|row| cycles_of(&entry["variants"][0], row, "load_store"));
    assert_eq!(rows, [5.0, 1.0, 4.0].map(Some));
}

#[test]
fn neighbouring_accesses_merge() {
    let accesses = |body| total(&estimate("k.cl", &kernel(body)), "load_store");
    assert_eq!(accesses("v[id] = (float4)(a[id], a[id + 1], a[id + 2], a[id + 3]);"), 2.0);
    assert_eq!(accesses("v[id] = (float4)(a[id], a[id + 9], a[id + 18], a[id + 27]);"), 5.0);
}

#[test]
fn registers_decide_occupancy_and_then_spill() {
    let [few, many, too_many] = [12, 30, 80].map(crowded);
    assert_eq!([&few, &many, &too_many].map(|entry| property(entry, "thread_occupancy")), [100, 50, 50]);
    assert_eq!([&few, &many, &too_many].map(|entry| property(entry, "has_stack_spilling")), [false, false, true]);
    let registers = property(&many, "work_registers_used").as_u64().unwrap();
    let wanted =
        format!("{registers} registers: {} fewer would double occupancy; the peak is at line 5", registers - 32);
    assert!(advice(&many).contains(&wanted), "{}", advice(&many));
    assert_eq!(property(&too_many, "work_registers_used"), 64);
    assert!(own(&too_many, "loops")[0]["round_cycles"]["cycle_count"][4].as_f64() > Some(5.0));
}

#[test]
fn values_that_can_wait_are_made_late() {
    let table = "float t[48], x = a[id], y = x; for (int i = 0; i < 48; i++) t[i] = x * (i + 3);";
    let entry =
        estimate("k.cl", &kernel(&format!("{table} for (int i = 0; i < 48; i++) y = y * y + t[i]; a[id] = y;")));
    assert_eq!([property(&entry, "thread_occupancy"), property(&entry, "stack_size")], [100, 0]);
}

#[test]
fn an_array_with_a_variable_index_stays_on_the_stack() {
    let entry = estimate("k.cl", &kernel("float t[8] = {0};\nt[n] = 1; a[id] = t[id];"));
    assert_eq!(property(&entry, "stack_alloca_bytes"), 32);
    assert!(advice(&entry).contains("`t` at line 3 stays on the stack"));
}

#[test]
fn only_the_arithmetic_of_valhall_and_later_depends_on_the_scale() {
    let folder = folder_with("s.frag", TINT);
    let [new, old] = ["", "--cycle-scale 7.7"].map(|scale| folder.estimates(&format!("-c G78,G76 s.frag {scale}")));
    assert_eq!(total(&new[0], "arith_total"), 2.0 * total(&old[0], "arith_total"));
    assert_eq!((total(&new[0], "texture"), &new[1]["variants"]), (total(&old[0], "texture"), &old[1]["variants"]));
    assert!(new[0]["notes"].to_string().contains("malioc 8.8") && old[0]["notes"].to_string().contains("malioc 7.7"));
}

#[test]
fn shifts_leave_the_special_function_unit_with_the_second_fma_unit() {
    let folder = folder_with("k.cl", "kernel void k(global int *a) { int i = get_global_id(0); a[i] = i << a[i]; }");
    let special: Vec<_> = folder.estimates("-c G710,G715 k.cl").iter().map(|entry| total(entry, "arith_sfu")).collect();
    assert_eq!(special, [4.0 / 64.0, 0.0]);
}

#[test]
fn a_running_value_that_spills_has_one_place_and_is_moved_once_each_way() {
    let [some, more] = [80, 120].map(crowded);
    let bytes = |entry| property(entry, "stack_spill_bytes").as_u64().unwrap();
    let accesses = |entry| own(entry, "loops")[0]["round_cycles"]["cycle_count"][4].as_f64().unwrap();
    assert!((4 * (80 - 64)..4 * (80 - 48)).contains(&bytes(&some)), "{}", bytes(&some));
    assert_eq!((bytes(&more) - bytes(&some), accesses(&more) - accesses(&some)), (40 * 4, 2.0 * 40.0 / 4.0));
}

#[test]
fn accesses_merge_past_others_only_where_those_cannot_touch_them() {
    let accesses = |qualifier: &str, index: &str, body: &str| {
        let text = format!(
            "kernel void k(global float *{qualifier} a, global float *b) {{
              {index} i = get_global_id(0);
              for (int j = 0; j < 4; j++) {body};
            }}"
        );
        total(&estimate("k.cl", &text), "load_store")
    };
    for index in ["int", "uint", "size_t"] {
        assert_eq!(accesses("restrict", index, "a[4 * i + j] += b[4 * i + j]"), 3.0, "{index}");
    }
    // Without it, only the loads from `a` are known to miss the stores.
    assert_eq!(accesses("", "int", "a[4 * i + j] += b[4 * i + j]"), 1.0 + 4.0 + 4.0);
    assert_eq!(accesses("", "int", "a[i + j] *= 3"), 2.0);
    // An unsigned index may wrap between two neighbours.
    assert_eq!(accesses("", "uint", "a[i + j] = 3"), 4.0);
}

#[test]
fn half_images_need_no_conversions() {
    let [wide, narrow] = ["f", "h"].map(|kind| {
        let text = format!(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
            kernel void k(read_only image2d_t a, read_only image2d_t b, write_only image2d_t c) {{
              int2 at = (int2)(get_global_id(0), get_global_id(1));
              write_image{kind}(c, at, read_image{kind}(a, at) * read_image{kind}(b, at));
            }}"
        );
        estimate("k.cl", &text)
    });
    assert_eq!([&wide, &narrow].map(|entry| total(entry, "arith_fma")), [4.0 / 32.0, 2.0 / 32.0]);
    assert_eq!(total(&narrow, "arith_cvt"), total(&wide, "arith_cvt"));
}

#[test]
fn built_ins_take_the_multiplications_that_their_formulas_have() {
    for (formula, count) in [
        ("dot(v[id], v[id + 9])", 4.0),
        ("mix(a[id], v[id].x, v[id].y)", 2.0),
        ("pown(a[id], 5)", 3.0),
        ("(half)a[id] / (half)v[id].x", 1.0),
    ] {
        let text = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{}", kernel(&format!("a[id] = {formula};")));
        assert_eq!(total(&estimate("k.cl", &text), "arith_fma"), count / 32.0, "{formula}");
    }
}

#[test]
fn a_required_group_size_bounds_a_loop() {
    let text = kernel("for (int step = get_local_size(0) / 2; step > 0; step /= 2) a[id * step] = 1;");
    let [free, fixed] = ["", "__attribute__((reqd_work_group_size(64, 1, 1))) "]
        .map(|attribute| longest(&estimate("k.cl", &format!("{attribute}{text}")), "load_store"));
    assert_eq!([free, fixed], [None, Some(6.0)]);
}

#[test]
fn an_event_takes_no_stack() {
    let copy =
        "local float t[8]; event_t e = async_work_group_copy(t, a, 8, 0); wait_group_events(1, &e); v[id] = t[n];";
    assert_eq!(property(&estimate("k.cl", &kernel(copy)), "stack_size"), 0);
}

#[test]
fn advice_names_only_native_functions_that_exist() {
    let said = advice(&estimate("k.cl", &kernel("a[id] = tanh(sin(a[id]));")));
    assert!(said.contains("8 with `native_sin` or -cl-fast") && said.contains("8 with -cl-fast"), "{said}");
}
