//! Holds the built-ins that compute numbers to the specification, on seeded values and the values at the edges.
//!
//! Each test makes one kernel of many formulas. `KERNLENS_SAMPLES` sets how many random operands each formula gets.

mod conversions;
mod integers;
mod maths;
mod mpfr;
mod scalars;

use crate::harness::Folder;
use scalars::Scalar;
use std::fmt::Write;

/// Formulas take turns at these.
const WIDTHS: [usize; 11] = [1, 2, 1, 3, 1, 4, 1, 8, 1, 16, 1];
const MULTIPLE_OF_ALL_WIDTHS: usize = 48;

type Operands = [u64; 3];
/// Given the bits of the operands and of a result, says what was wanted if the result is wrong.
type Judge = Box<dyn Fn(Operands, u64) -> Result<(), String>>;

struct Formula {
    /// An expression of `x`, `y` and `z`. It may store to `t`, which is like `x`, and to `k`, which is of `int`s.
    /// `#` stands for the vector width, and a formula that casts to `T`, the type of `x`, stays scalar.
    text: String,
    operands: [Scalar; 3],
    result: Scalar,
    cases: Vec<Operands>,
    judge: Judge,
}

fn samples(usual: usize) -> usize {
    std::env::var("KERNLENS_SAMPLES").map_or(usual, |count| count.parse().unwrap())
}

impl Formula {
    /// The statement that applies it to `count` cases, whose columns start at `input` and result at `output`.
    fn statement(&self, width: usize, count: usize, (input, output): ([usize; 3], usize)) -> String {
        let suffix = if width == 1 { String::new() } else { width.to_string() };
        let (result, element) = (self.result, self.operands[0]);
        let mut text = format!("if (i < {}) {{ {element}{suffix} t; int{suffix} k; ", count / width);
        for ((name, ty), start) in ["x", "y", "z"].into_iter().zip(self.operands).zip(input) {
            let column = format!("((global const {ty} *)(in + {start}))");
            let load = if width == 1 { format!("{column}[i]") } else { format!("vload{width}(i, {column})") };
            write!(text, "{ty}{suffix} {name} = {load}; ").unwrap();
        }
        let value = self.text.replace('#', &suffix).replace("(T", &format!("({element}"));
        let column = format!("((global {result} *)(out + {output}))");
        let store =
            if width == 1 { format!("{column}[i] = {value}") } else { format!("vstore{width}({value}, i, {column})") };
        format!("{text}{store}; }}\n")
    }
}

fn check(mut formulas: Vec<Formula>) {
    let (mut body, mut input, mut output_size, mut outputs) = (String::new(), Vec::new(), 0, Vec::new());
    for (formula, &width) in formulas.iter_mut().zip(WIDTHS.iter().cycle()) {
        let count = formula.cases.len().next_multiple_of(MULTIPLE_OF_ALL_WIDTHS);
        formula.cases.resize(count, formula.cases[0]);
        let columns = [0, 1, 2].map(|operand| {
            let (start, size) = (input.len(), formula.operands[operand].bytes());
            formula.cases.iter().for_each(|case| input.extend_from_slice(&case[operand].to_le_bytes()[..size]));
            start
        });
        let width = if formula.text.contains("(T") { 1 } else { width };
        body += &formula.statement(width, count, (columns, output_size));
        outputs.push(output_size);
        output_size += count * formula.result.bytes();
    }
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n\
         kernel void k(global const uchar *in, global uchar *out) {{\nsize_t i = get_global_id(0);\n{body}}}"
    );
    let items = formulas.iter().map(|formula| formula.cases.len()).max().unwrap();
    let launch = format!("{items} 1 1 {MULTIPLE_OF_ALL_WIDTHS} 1 1 <file=in> <size={output_size} noinit out=out>");
    let folder = Folder::with_kernel(&source, &launch);
    folder.write("in", input).sim(&["k.sim", "--build-options", "-cl-std=CL3.0"]).expect(0, "");

    let output = std::fs::read(folder.path("out")).unwrap();
    let first_fault = |(formula, start): (&Formula, usize)| {
        formula.cases.iter().zip(output[start..].chunks(formula.result.bytes())).find_map(|(&case, bytes)| {
            let got = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let wanted = (formula.judge)(case, got).err()?;
            let [x, y, z] = [0, 1, 2].map(|operand| formula.operands[operand].show(case[operand]));
            Some(format!("{} of {x}, {y}, {z} is {}, but {wanted}", formula.text, formula.result.show(got)))
        })
    };
    let faults: Vec<_> = formulas.iter().zip(outputs).filter_map(first_fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A judge for a result that is an integer.
fn exactly(result: Scalar, wanted: impl Fn(Operands) -> i128 + 'static) -> Judge {
    Box::new(move |operands, got| {
        let wanted = result.wrap(wanted(operands));
        if got == wanted { Ok(()) } else { Err(format!("should be {}", result.show(wanted))) }
    })
}
