//! Prints a buffer after the launch, byte for byte as Oclgrind does.

use crate::element::Element;
use kernlens_engine::Buffer;
use kernlens_ir::Number;
use std::io::{self, Write};
use std::sync::Arc;

const PIECE: u64 = 64 << 10;

pub struct Dump {
    pub(crate) name: String,
    pub(crate) buffer: Arc<Buffer>,
    pub(crate) element: Element,
    pub(crate) is_hex: bool,
}

impl Dump {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (size, width) = (self.buffer.size(), self.element.size as usize);
        writeln!(out, "\nArgument '{}': {size} bytes", self.name)?;
        let (mut bytes, mut text) = (Vec::new(), Vec::new());
        for offset in (0..size).step_by(PIECE as usize) {
            bytes.resize(PIECE.min(size - offset) as usize, 0);
            self.buffer.read(offset, &mut bytes);
            text.clear();
            for (index, element) in (offset / self.element.size..).zip(bytes.chunks(width)) {
                let bits = element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                write!(text, "  {}[{index}] = ", self.name)?;
                match self.element.number {
                    _ if self.is_hex => write!(text, "0x{bits:0digits$x}", digits = 2 * width)?,
                    Number::Unsigned => write!(text, "{bits}")?,
                    Number::Signed => write!(text, "{}", self.element.signed(bits))?,
                    Number::Float => write_float(&mut text, self.element.float(bits))?,
                }
                text.push(b'\n');
            }
            out.write_all(&text)?;
        }
        writeln!(out)
    }
}

/// C's `%g`. A general `printf` takes several times as long, and dumps can be most of a run.
fn write_float(text: &mut Vec<u8>, value: f64) -> io::Result<()> {
    text.extend(value.is_sign_negative().then_some(b'-'));
    if !value.is_finite() {
        return text.write_all(if value.is_nan() { b"nan" } else { b"inf" });
    }
    let mut scientific = io::Cursor::new([0; 16]);
    write!(scientific, "{:.5e}", value.abs())?;
    let (mantissa, exponent) = scientific.get_ref()[..scientific.position() as usize].split_at(8);
    let exponent: i32 = str::from_utf8(exponent).ok().and_then(|exponent| exponent.parse().ok()).unwrap_or(0);
    let digits = [0, 2, 3, 4, 5, 6].map(|index| mantissa[index]);
    let (whole, zeros, fraction) = match exponent {
        -4..0 => (&b"0"[..], -exponent as usize - 1, &digits[..]),
        0..6 => (&digits[..=exponent as usize], 0, &digits[exponent as usize + 1..]),
        _ => (&digits[..1], 0, &digits[1..]),
    };
    text.extend(whole);
    if let Some(last) = fraction.iter().rposition(|&digit| digit != b'0') {
        text.extend([&b".000"[..=zeros], &fraction[..=last]].into_iter().flatten());
    }
    if (-4..6).contains(&exponent) { Ok(()) } else { write!(text, "e{exponent:+03}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_written_as_printf_writes_them() {
        let mut random = fastrand::Rng::with_seed(9);
        let awkward = [
            0.0,
            -0.0,
            0.0001,
            0.00001,
            100000.0,
            999999.5,
            1e6,
            0.5,
            1234565.0,
            100000.5,
            f64::NEG_INFINITY,
            f64::MIN_POSITIVE,
        ];
        let random = (0..20_000).map(|round| {
            if round % 2 == 0 { f64::from_bits(random.u64(..)) } else { f64::from(random.i32(..)) / 8192.0 }
        });
        for value in awkward.into_iter().chain(random) {
            let mut text = Vec::new();
            write_float(&mut text, value).unwrap();
            assert_eq!(
                Some(text),
                kernlens_engine::c_format("", b'g', kernlens_engine::CNumber::Float(value)),
                "{value:e}"
            );
        }
    }
}
