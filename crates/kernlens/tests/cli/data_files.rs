//! What `.sim` files have beyond Oclgrind's: files of data, offsets, shared buffers, images, pipes and queues.

use crate::harness::{Folder, simulate};

const DOUBLE: &str = "kernel void k(global float *x) { x[get_global_id(0)] *= 2; }";

fn floats(values: impl IntoIterator<Item = u8>) -> Vec<u8> {
    values.into_iter().flat_map(|value| f32::from(value).to_le_bytes()).collect()
}

/// A file as NumPy saves it, in version 1 or 2 of its format.
fn npy(version: u8, descr: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let preamble = 8 + 2 * usize::from(version);
    let text = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}");
    let text = format!("{text:0$}\n", (preamble + text.len() + 1).next_multiple_of(64) - preamble - 1);
    [b"\x93NUMPY", &[version, 0][..], &(text.len() as u32).to_le_bytes()[..preamble - 8], text.as_bytes(), data]
        .concat()
}

/// The header of a saved file without its spaces and final commas, and the data.
fn saved(folder: &Folder, name: &str) -> (String, Vec<u8>) {
    let bytes = std::fs::read(folder.path(name)).unwrap();
    let (text, data) = bytes[10..].split_at(u16::from_le_bytes([bytes[8], bytes[9]]).into());
    assert_eq!((&bytes[..8], text.last()), (&b"\x93NUMPY\x01\x00"[..], Some(&b'\n')));
    (String::from_utf8_lossy(text).replace([' ', '\n'], "").replace(",)", ")").replace(",}", "}"), data.into())
}

fn header(descr: &str, shape: &str) -> String {
    format!("{{'descr':'{descr}','fortran_order':False,'shape':{shape}}}")
}

#[test]
fn buffers_are_read_from_files_and_written_to_them() {
    let folder = Folder::new();
    folder.write("deep/k.cl", DOUBLE).write("deep/my data.bin", floats(1..=6));
    folder.write("deep/one.npy", npy(1, "'<f4'", "False", "(2, 3)", &floats(1..=6)));
    folder.write("deep/two.NPY", npy(2, "'<f4'", "True", "(1, 6)", &floats(1..=6)));
    let run = |words: &str| folder.write("deep/k.sim", format!("k.cl k 6 1 1 1 1 1 <{words}>")).sim(&["deep/k.sim"]);
    let doubled = floats((2..=12).step_by(2));

    run("file=\"my data.bin\" out=flat.npy dump").expect_values("2 4 6 8 10 12");
    assert_eq!(saved(&folder, "deep/flat.npy"), (header("<f4", "(6)"), doubled.clone()));
    run("FILE = one.npy size=24 out=one.npy").expect_values("");
    assert_eq!(saved(&folder, "deep/one.npy"), (header("<f4", "(2,3)"), doubled.clone()));
    run("file=one.npy dump").expect_values("4 8 12 16 20 24");
    run("file=two.NPY out=raw").expect_values("");
    assert_eq!(std::fs::read(folder.path("deep/raw")).unwrap(), doubled);
    run("size=24 fill=1 out=gone/x.npy").expect(2, "cannot write `deep/gone/x.npy`");
}

#[test]
fn a_file_that_does_not_fit_is_refused_with_the_cause() {
    let folder = Folder::with_kernel(DOUBLE, "2 1 1 1 1 1\n<file=x.npy>");
    let data = floats([1, 2, 3, 4]);
    let mistakes = [
        (data.clone(), "not a valid .npy file"),
        (npy(1, "'<f8'", "False", "(2,)", &data), "holds double, not float"),
        (npy(1, "'<i4'", "False", "(4,)", &data), "holds int, not float"),
        (npy(1, "'>f4'", "False", "(4,)", &data), "no little-endian OpenCL type"),
        (npy(1, "'<U4'", "False", "(1,)", &data), "no little-endian OpenCL type"),
        (npy(1, "'|O'", "False", "(2,)", &data), "x.npy"),
        (npy(1, "[('a', '<f4')]", "False", "(4,)", &data), "it holds records"),
        (npy(1, "'<f4'", "True", "(2, 2)", &data), "Fortran order"),
        (npy(1, "'<f4'", "False", "(5,)", &data), "needs 20 bytes of data, but it has 16"),
        (npy(1, "'<f4'", "False", "(3,)", &data), "needs 12 bytes of data, but it has 16"),
        (npy(1, "'<f4'", "False", "(-4,)", &data), "not a valid .npy file"),
        (npy(1, "'<f4'", "False", "(4294967296, 4294967296, 4294967296)", &data), "x.npy"),
        (npy(1, "'<f4'", "maybe", "(4,)", &data), "not a valid .npy file"),
        ([&b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"[..], &data].concat(), "not a valid .npy file"),
    ];
    for (bytes, message) in mistakes {
        folder.write("x.npy", bytes).sim(&["k.sim"]).expect(2, message).expect(2, "Line 4");
    }
    folder.write("odd", [0; 6]).write("folder/file", "");
    for (words, message) in [
        ("file=gone", "cannot read `gone`"),
        ("file=folder", "it is not a plain file"),
        ("file=odd", "must exactly divide"),
        ("file=odd size=8", "8 bytes are needed, but `odd` holds 6"),
        ("file=odd fill=0", "Multiple initializers"),
        ("file", "Expected = after 'file'"),
        ("size=8 fill=0 out=a out=b", "'out' is given twice"),
    ] {
        folder.write("k.sim", format!("k.cl k 1 1 1 1 1 1 <{words}>")).sim(&["k.sim"]).expect(2, message);
    }
}

#[test]
fn a_file_that_is_cut_short_or_damaged_anywhere_is_never_our_fault() {
    let (folder, whole) = (Folder::new(), npy(1, "'<f4'", "False", "(2,)", &floats([1, 2])));
    let mut random = fastrand::Rng::with_seed(4);
    let cut = (0..whole.len()).step_by(3).map(|length| whole[..length].to_vec());
    let damaged = (0..66).map(|at| [&whole[..at], &[random.u8(..)], &whole[at + 1..]].concat());
    for (prefix, files) in [("cut", cut.collect::<Vec<_>>()), ("damaged", damaged.collect())] {
        let names: Vec<_> = (0..files.len()).map(|index| format!("{prefix}{index}")).collect();
        for (name, bytes) in names.iter().zip(files) {
            folder.write(&format!("{name}.npy"), bytes).write(name, format!("k.cl k 1 1 1 1 1 1 <file={name}.npy>"));
        }
        let run = folder.write("k.cl", DOUBLE).sim(&names.iter().map(|name| &**name).collect::<Vec<_>>());
        let refused = run.expect(2, "cannot read").report["errors"].as_array().unwrap().len();
        assert!(prefix == "damaged" || refused == names.len(), "{}", run.stderr);
    }
}

#[test]
fn an_image_keeps_its_shape_in_a_file() {
    let source = "kernel void k(read_only image2d_t in, write_only image2d_t out) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(out, at.yx, read_imageui(in, at));
    }";
    let images =
        "<image=3x1 format=RG:UNSIGNED_INT8 file=in.npy> <image=1x3 format=rg:cl_unsigned_int8 noinit out=o.npy>";
    let folder = Folder::with_kernel(source, &format!("3 1 1 1 1 1 {images}"));
    folder.write("in.npy", npy(1, "'|u1'", "False", "(1, 3, 2)", &[1, 2, 3, 4, 5, 6])).sim(&["k.sim"]).expect(0, "");
    assert_eq!(saved(&folder, "o.npy"), (header("|u1", "(3,1,2)"), vec![1, 2, 3, 4, 5, 6]));
    folder.write("in.npy", npy(1, "'|u1'", "False", "(2,)", &[1, 2])).sim(&["k.sim"]).expect(2, "6 bytes are needed");
}

#[test]
fn an_array_of_the_right_size_but_the_wrong_layout_is_refused() {
    let source = "kernel void k(read_only image2d_t image, global float3 *points) {}";
    let folder = Folder::with_kernel(source, "1 1 1 1 1 1 <image=3x2 format=R:FLOAT file=i.npy> <file=p.npy>");
    for (image, points, status, message) in [
        ("(2, 3, 1)", "(3, 4)", 0, "no findings"),
        ("(6,)", "(12,)", 0, "no findings"),
        ("(3, 2)", "(3, 4)", 2, "the shape [3, 2], but the image has [2, 3]"),
        ("(2, 3)", "(4, 3)", 2, "a 3-vector takes four"),
    ] {
        folder.write("i.npy", npy(1, "'<f4'", "False", image, &floats(0..6)));
        folder.write("p.npy", npy(1, "'<f4'", "False", points, &floats(0..12))).sim(&["k.sim"]).expect(status, message);
    }
}

#[test]
fn a_range_may_have_an_offset_and_fewer_dimensions() {
    let source = "kernel void k(global ulong4 *out) {
        *out = (ulong4)(get_work_dim(), get_global_id(0), get_global_id(1), get_global_offset(2));
    }";
    let folder = Folder::new();
    folder.write("k.cl", source);
    let run = |words: &str| {
        folder.write("k.sim", format!("k.cl k 1 1 1 1 1 1\n{words}\n<size=32 noinit dump>")).sim(&["k.sim"])
    };
    run("").expect_values("3 0 0 0");
    run("offset=5000000000,6,7").expect_values("3 5000000000 6 7");
    run("Dimensions=2 OFFSET=0,9").expect_values("2 0 9 0");
    run("offset=1,2,3,4").expect(2, "Line 2: Expected offset=X,Y,Z");
    run("offset=-1").expect(2, "Expected offset=X,Y,Z");
    run("dimensions=4").expect(2, "Expected dimensions=1, 2 or 3");
    run("offset=0,1 dimensions=1").expect(2, "the later sizes must be 1 and their offsets 0");
    run("offset=18446744073709551615").expect(2, "Line 2: the offset plus the global size is over");
}

#[test]
fn two_parameters_may_share_a_buffer_and_a_pipe_may_name_its_packets() {
    let source = "kernel void k(global int *a, constant int *b, global short *c) { a[1] = b[0], c[0] = 9; }";
    simulate(source, "1 1 1 1 1 1 <size=8 dump> 5 0 <same=a> <same=b>").expect_values("9 5");
    let source = "kernel void k(global int *a, global int *b) { a[0] = a == b, a[1] = b + 1 - a; }";
    simulate(source, "1 1 1 1 1 1 <size=8 fill=7 dump> <same=a>").expect_values("1 1");
    let source = "kernel void k(read_only pipe short2 in, global short2 *out) { read_pipe(in, out); }";
    simulate(
        source,
        "1 1 1 1 1 1\n# options: -cl-std=CL2.0\n<pipe=3 packet=4 size=8 dump> 1 2 3 4 <size=4 noinit dump>",
    )
    .expect_values("3 4 1 2");
}

#[test]
fn a_wrong_image_sampler_pipe_or_queue_gets_its_cause() {
    let folder = Folder::new();
    folder.write(
        "k.cl",
        "kernel void image(image2d_array_t a) {} kernel void sampler(sampler_t a) {} kernel void queue(queue_t a) {}
        kernel void piped(pipe int a) {} kernel void two(global int *a, global int *b) {}",
    );
    let mistakes = [
        ("image", "<size=4 fill=0>", "an image needs a header such as"),
        ("image", "<image=2x2 format=R:FLOAT fill=0>", "needs image=WIDTHxHEIGHTxLAYERS"),
        ("image", "<image=2x0x1 format=R:FLOAT fill=0>", "each above 0"),
        ("image", "<image=70000x1x1 format=R:FLOAT fill=0>", "over the limit of 65536"),
        ("image", "<image=65536x65536x65536 format=R:FLOAT fill=0>", "--global-mem-size"),
        ("image", "<image=1x1x1 format=R fill=0>", "Expected ORDER:TYPE"),
        ("image", "<image=1x1x1 format=YUV:FLOAT fill=0>", "'YUV' is not a channel order"),
        ("image", "<image=1x1x1 format=RGB:FLOAT fill=0>", "OpenCL has no image format RGB:FLOAT"),
        ("image", "<image=1x1x1 format=R:FLOAT size=8 fill=0>", "size is 8, but the image has 4 bytes"),
        ("image", "<image=1x1x1 format=RG:FLOAT> 1", "it needs 2 values, but has 1"),
        ("sampler", "<size=4> 1", "a sampler needs a header"),
        ("sampler", "<sampler=cubic>", "'cubic' is no word for a sampler"),
        ("sampler", "<sampler=linear,nearest>", "'linear' and 'nearest'"),
        ("queue", "<size=8> 0", "a queue needs the header <queue>"),
        ("piped", "<pipe=0>", "a pipe needs <pipe=N>"),
        ("piped", "<pipe=1 size=8> 1 2", "8 bytes are not a whole number, up to 1, of packets"),
        ("piped", "<pipe=4 packet=2>", "packet is 2, but `int` has 4 bytes"),
        ("two", "<same=b> <null>", "same=b names no earlier argument"),
        ("two", "<size=4 fill=0> <same=a dump>", "'same' takes its size and contents from the other"),
        ("two", "<queue> <null>", "'queue' only valid for queues"),
        ("two", "<pipe=1> <null>", "only valid for pipes"),
        ("two", "<image=1> <null>", "only valid for images"),
    ];
    for (kernel, headers, message) in mistakes {
        let sim = format!("# options: -cl-std=CL2.0\nk.cl {kernel} 1 1 1 1 1 1\n{headers}");
        folder.write("k.sim", sim).sim(&["k.sim"]).expect(2, message).expect(2, "Line 3");
    }
}

#[test]
fn part_of_a_buffer_may_count_as_never_written() {
    let source = "kernel void k(global int *x) { x[0] = x[2]; }";
    let run = |ranges: &str| simulate(source, &format!("1 1 1 1 1 1 <size=16 range=1:1:4 unset={ranges} out=x>"));
    run("0:8,12:16").expect(0, "no findings");
    run("11:12").expect(1, "an uninitialised value from `x[2]`");
    run("8:17").expect(2, "unset=8:17 is no part of the 16 bytes");
    run("8").expect(2, "Expected START:END");
}
