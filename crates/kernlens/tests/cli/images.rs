//! Image formats and samplers, against the rules of the OpenCL C specification's "Image Addressing and Filtering".

use crate::harness::Folder;

/// For each channel in memory, the component that it holds.
const ORDERS: [(&str, &[usize]); 8] = [
    ("R", &[0]),
    ("A", &[3]),
    ("RG", &[0, 1]),
    ("RA", &[0, 3]),
    ("RGBA", &[0, 1, 2, 3]),
    ("BGRA", &[2, 1, 0, 3]),
    ("ARGB", &[3, 0, 1, 2]),
    ("ABGR", &[3, 2, 1, 0]),
];
/// The components that are written to an image of each kind of channel: some exact, some to round, some too large.
const WRITTEN: [(&str, &str); 3] = [
    ("f", "(float4)(0.25f, -0.3f, 1.5f, 0.75f)"),
    ("i", "(int4)(5, -200, 70000, -7)"),
    ("ui", "(uint4)(5, 300, 70000, 7)"),
];
/// A channel type, its functions' suffix, what it stores for those components, and the value that reads as 1.
const TYPES: [(&str, &str, [f64; 4], f64); 12] = [
    ("UNORM_INT8", "f", [64., 0., 255., 191.], 255.),
    ("UNORM_INT16", "f", [16384., 0., 65535., 49151.], 65535.),
    ("SNORM_INT8", "f", [32., -38., 127., 95.], 127.),
    ("SNORM_INT16", "f", [8192., -9830., 32767., 24575.], 32767.),
    ("HALF_FLOAT", "f", [0.25, -0.300049, 1.5, 0.75], 1.),
    ("FLOAT", "f", [0.25, -0.3, 1.5, 0.75], 1.),
    ("SIGNED_INT8", "i", [5., -128., 127., -7.], 1.),
    ("SIGNED_INT16", "i", [5., -200., 32767., -7.], 1.),
    ("SIGNED_INT32", "i", [5., -200., 70000., -7.], 1.),
    ("UNSIGNED_INT8", "ui", [5., 255., 255., 7.], 1.),
    ("UNSIGNED_INT16", "ui", [5., 300., 65535., 7.], 1.),
    ("UNSIGNED_INT32", "ui", [5., 300., 70000., 7.], 1.),
];

/// A launch, and the values that it must dump.
type Case = (String, Vec<f64>);

fn check(source: &str, cases: &[Case]) {
    let (folder, names) = (Folder::new(), (0..cases.len()).map(|index| format!("{index}.sim")).collect::<Vec<_>>());
    for (name, (launch, _)) in names.iter().zip(cases) {
        folder.write(name, format!("# options: -cl-std=CL3.0\nk.cl {launch}"));
    }
    let values =
        folder.write("k.cl", source).sim(&names.iter().map(|name| &**name).collect::<Vec<_>>()).expect(0, "").values();
    let mut values = values.split(' ').map(|value| value.parse::<f64>().unwrap());
    for (launch, wanted) in cases {
        let got: Vec<_> = values.by_ref().take(wanted.len()).collect();
        let is_close = |(got, wanted): (&f64, &f64)| (got - wanted).abs() <= 1e-5 * wanted.abs().max(1.0);
        assert!(
            got.len() == wanted.len() && got.iter().zip(wanted).all(is_close),
            "{launch}\n{got:?}, not\n{wanted:?}"
        );
    }
}

#[test]
fn each_format_stores_what_is_written_and_reads_it_back() {
    let kernel = |(suffix, value): (&str, &str)| {
        format!(
            "kernel void with_{suffix}(read_write image2d_t image, global float4 *out) {{
                write_image{suffix}(image, (int2)(0), {value});
                atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
                *out = convert_float4(read_image{suffix}(image, (int2)(0)));
            }}"
        )
    };
    let case = |format: &str, suffix: &str, stored: &[f64], read: [f64; 4]| {
        let launch = format!("with_{suffix} 1 1 1 1 1 1 <image=1x1 format={format} noinit dump> <size=16 noinit dump>");
        (launch, [stored, &read].concat())
    };
    let (red, alpha, dark) = (64. / 255., 191. / 255., 0.250158);
    let mut cases = vec![
        case("INTENSITY:UNORM_INT8", "f", &[64.], [red; 4]),
        case("LUMINANCE:FLOAT", "f", &[0.25], [0.25, 0.25, 0.25, 1.]),
        case("sRGBA:UNORM_INT8", "f", &[137., 0., 255., 191.], [dark, 0., 1., alpha]),
        case("sBGRA:UNORM_INT8", "f", &[255., 0., 137., 191.], [dark, 0., 1., alpha]),
        case("RGB:UNORM_SHORT_565", "f", &[f64::from(8 << 11 | 31)], [8. / 31., 0., 1., 1.]),
        case("RGB:UNORM_SHORT_555", "f", &[f64::from(8 << 10 | 31)], [8. / 31., 0., 1., 1.]),
        case("RGB:UNORM_INT_101010", "f", &[f64::from(256 << 20 | 1023)], [256. / 1023., 0., 1., 1.]),
    ];
    for (ty, suffix, stored, one) in TYPES {
        // The last three orders are only for channels of one byte.
        for &(order, components) in &ORDERS[..if ty.ends_with('8') { 8 } else { 5 }] {
            let mut read = [0., 0., 0., 1.];
            components.iter().for_each(|&component| read[component] = stored[component] / one);
            let stored: Vec<_> = components.iter().map(|&component| stored[component]).collect();
            cases.push(case(&format!("{order}:{ty}"), suffix, &stored, read));
        }
    }
    check(&WRITTEN.map(kernel).concat(), &cases);
}

/// The texels along one coordinate that a sample takes, with their weights.
fn taps(addressing: &str, is_linear: bool, normalized: f64, size: i64) -> [(i64, f64); 2] {
    let at = size as f64
        * match addressing {
            "repeat" => normalized - normalized.floor(),
            "mirrored_repeat" => (normalized - 2.0 * (normalized / 2.0).round_ties_even()).abs(),
            _ => normalized,
        };
    let (first, weight) = if is_linear { ((at - 0.5).floor(), (at - 0.5).rem_euclid(1.0)) } else { (at.floor(), 0.0) };
    let address = |index: i64| match addressing {
        "repeat" => index.rem_euclid(size),
        "clamp" => index,
        _ => index.clamp(0, size - 1),
    };
    [(address(first as i64), 1.0 - weight), (address(first as i64 + 1), weight)]
}

/// Of an image whose texels count from 1. A coordinate after its dimensions is the layer.
fn sample(sizes: &[i64], dimensions: usize, at: &[f64], addressing: &str, is_linear: bool) -> f64 {
    let corner = |corner: usize| {
        let (mut number, mut weight) = (0, 1.0);
        for (axis, &size) in sizes.iter().enumerate().rev() {
            let layer = [((at[axis].round_ties_even() as i64).clamp(0, size - 1), 1.0), (0, 0.0)];
            let tap =
                if axis < dimensions { taps(addressing, is_linear, at[axis], size) } else { layer }[corner >> axis & 1];
            (number, weight) = (number * size + tap.0, weight * if (0..size).contains(&tap.0) { tap.1 } else { 0.0 });
        }
        (number + 1) as f64 * weight
    };
    (0..1 << sizes.len()).map(corner).sum()
}

#[test]
fn each_shape_is_sampled_in_each_mode() {
    const SAMPLES: usize = 48;
    let shapes: [(&str, &[i64], usize, &str); 7] = [
        ("image1d_t", &[5], 1, "x).x"),
        ("image1d_array_t", &[4, 3], 1, "xy).x"),
        ("image2d_t", &[3, 4], 2, "xy).x"),
        ("image2d_depth_t", &[4, 2], 2, "xy)"),
        ("image2d_array_t", &[2, 3, 2], 2, "xyzw).x"),
        ("image2d_array_depth_t", &[3, 1, 3], 2, "xyzw)"),
        ("image3d_t", &[3, 2, 4], 3, "xyzw).x"),
    ];
    let (mut random, mut source, mut cases) = (fastrand::Rng::with_seed(6), String::new(), Vec::new());
    for (ty, sizes, dimensions, ending) in shapes {
        source += &format!(
            "kernel void of_{ty}({ty} image, sampler_t sampler, global float4 *at, global float *out) {{
                out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)].{ending};
            }}"
        );
        let extents = sizes.iter().map(i64::to_string).collect::<Vec<_>>().join("x");
        let order = if ty.contains("depth") { "DEPTH" } else { "R" };
        let image = format!("<image={extents} format={order}:FLOAT range=1:1:{}>", sizes.iter().product::<i64>());
        let modes = ["none", "clamp", "clamp_to_edge", "repeat", "mirrored_repeat"].map(|mode| (mode, "normalized"));
        for (addressing, scale) in modes.into_iter().chain(modes[..3].iter().map(|mode| (mode.0, "unnormalized"))) {
            for filter in ["nearest", "linear"] {
                // Multiples of 1/16 fall on the edges of texels too, and nothing about them is rounded.
                let mut coordinate =
                    || f64::from(random.i32(if addressing == "none" { 0..16 } else { -24..40 })) / 16.0;
                let points = [(); SAMPLES].map(|()| [(); 4].map(|()| coordinate()));
                let factor = |axis| if scale == "unnormalized" && axis < dimensions { sizes[axis] as f64 } else { 1.0 };
                let given = points.map(|at| [0, 1, 2, 3].map(|axis| format!("{} ", at[axis] * factor(axis))).concat());
                let launch = format!(
                    "of_{ty} {SAMPLES} 1 1 {SAMPLES} 1 1 {image} <sampler={scale},{addressing},{filter}>\n\
                     <size={}> {} <size={} noinit dump>",
                    16 * SAMPLES,
                    given.concat(),
                    4 * SAMPLES
                );
                cases.push((
                    launch,
                    points.map(|at| sample(sizes, dimensions, &at, addressing, filter == "linear")).into(),
                ));
            }
        }
    }
    check(&source, &cases);
}
