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
