//! What is kept of an argument after the launch: a dump, byte for byte as Oclgrind prints it, or a file.

use crate::data_file;
use crate::element::Element;
use kernlens_engine::Argument;
use kernlens_engine::image::Image;
use kernlens_ir::Number;
use std::io::{self, Write};
use std::path::PathBuf;

const PIECE: u64 = 64 << 10;

pub struct Output {
    pub(crate) name: String,
    pub argument: Argument,
    pub(crate) element: Element,
    /// For a `.npy` file. It is used only if it fits the contents.
    pub(crate) shape: Option<Vec<u64>>,
    pub(crate) is_hex: bool,
    pub(crate) is_dumped: bool,
    pub(crate) path: Option<PathBuf>,
}

impl Output {
    fn size(&self) -> u64 {
        match &self.argument {
            Argument::Buffer(view) | Argument::Image(Image { view, .. }) => view.size,
            Argument::Pipe(pipe) => pipe.filled(),
            Argument::Value(_) | Argument::Local(_) | Argument::Null => 0,
        }
    }

    /// Gives the contents in pieces, each with its offset.
    fn read(&self, mut take: impl FnMut(u64, &[u8]) -> io::Result<()>) -> io::Result<()> {
        match &self.argument {
            Argument::Buffer(view) | Argument::Image(Image { view, .. }) => {
                let mut bytes = Vec::new();
                (0..view.size).step_by(PIECE as usize).try_for_each(|offset| {
                    bytes.resize(PIECE.min(view.size - offset) as usize, 0);
                    view.buffer.read(view.start + offset, &mut bytes);
                    take(offset, &bytes)
                })
            }
            Argument::Pipe(pipe) => take(0, &pipe.packets()),
            Argument::Value(_) | Argument::Local(_) | Argument::Null => Ok(()),
        }
    }

    /// Writes the file that `out` names, if it was given.
    pub fn save(&self) -> Result<(), String> {
        let Some(path) = &self.path else { return Ok(()) };
        let count = self.size() / self.element.size;
        let shape = self.shape.clone().filter(|shape| shape.iter().product::<u64>() == count).unwrap_or(vec![count]);
        let saved = data_file::create(path, self.element, &shape).and_then(|mut file| {
            self.read(|_, bytes| file.write_all(bytes))?;
            file.finish()
        });
        saved.map_err(|error| format!("cannot write `{}`: {error}", path.display()))
    }

    /// Prints the contents, if `dump` was given.
    pub fn dump(&self, out: &mut dyn Write) -> io::Result<()> {
        if !self.is_dumped {
            return Ok(());
        }
        writeln!(out, "\nArgument '{}': {} bytes", self.name, self.size())?;
        let (width, mut text, mut digits) = (self.element.size as usize, Vec::new(), itoa::Buffer::new());
        self.read(|offset, bytes| {
            text.clear();
            for (index, element) in (offset / self.element.size..).zip(bytes.chunks(width)) {
                let bits = element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                for part in ["  ", &self.name, "[", digits.format(index), "] = "] {
                    text.extend_from_slice(part.as_bytes());
                }
                match self.element.number {
                    _ if self.is_hex => write!(text, "0x{bits:0places$x}", places = 2 * width)?,
                    Number::Unsigned => text.extend_from_slice(digits.format(bits).as_bytes()),
                    Number::Signed => text.extend_from_slice(digits.format(self.element.signed(bits)).as_bytes()),
                    Number::Float => write_float(&mut text, self.element.float(bits))?,
                }
                text.push(b'\n');
            }
            out.write_all(&text)
        })?;
        writeln!(out)
    }
}

/// C's `%g`. A general `printf` takes several times as long, and dumps can be most of a run.
fn write_float(text: &mut Vec<u8>, value: f64) -> io::Result<()> {
    text.extend(value.is_sign_negative().then_some(b'-'));
    if !value.is_finite() {
        return text.write_all(if value.is_nan() { b"nan" } else { b"inf" });
    }
    let (digits, exponent) = scaled_digits(value.abs()).map_or_else(|| exact_digits(value.abs()), Ok)?;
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

/// Six digits and the exponent, unless the rounding of `double` could have changed them.
fn scaled_digits(value: f64) -> Option<([u8; 6], i32)> {
    let exponent = Some(value.log10().floor()).filter(|exponent| exponent.abs() < 40.0)? as i32;
    let scaled = value * 10f64.powi(5 - exponent);
    let rounded = (scaled + 0.5) as u32;
    let is_clear = (100_000.0..999_999.0).contains(&scaled) && (scaled - f64::from(rounded)).abs() < 0.499_999;
    is_clear.then(|| ([100_000, 10_000, 1000, 100, 10, 1].map(|unit| b'0' + (rounded / unit % 10) as u8), exponent))
}

fn exact_digits(value: f64) -> io::Result<([u8; 6], i32)> {
    let mut scientific = io::Cursor::new([0; 16]);
    write!(scientific, "{value:.5e}")?;
    let (mantissa, exponent) = scientific.get_ref()[..scientific.position() as usize].split_at(8);
    let exponent = str::from_utf8(exponent).ok().and_then(|exponent| exponent.parse().ok()).unwrap_or(0);
    Ok(([0, 2, 3, 4, 5, 6].map(|index| mantissa[index]), exponent))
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
        let random = (0..20_000).map(|round| match round % 4 {
            0 => f64::from_bits(random.u64(..)),
            1 => f32::from_bits(random.u32(..)).into(),
            2 => f64::from(random.i32(..)) / 8192.0,
            _ => (f64::from(random.i32(99_990..1_000_010)) + 0.5) * 10f64.powi(random.i32(-30..30)),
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
