//! `printf`. Text comes out as if each work-item had run alone up to its next barrier.

use super::Machine;
use crate::plan::{Node, Reg, Request};
use crate::{CNumber, c_format};
use kernlens_evidence::{Access, Usage};
use kernlens_ir::{Scalar, Type};
use kernlens_lanes::{Mask, float_value};
use std::sync::atomic::Ordering::Relaxed;

/// The largest width or precision.
const MOST_DIGITS: usize = 1 << 14;

#[derive(Default)]
pub struct Printer {
    /// By lane, since the last barrier.
    recent: Vec<Vec<u8>>,
    has_recent: bool,
    /// Each with its batch.
    pub texts: Vec<(u64, Vec<u8>)>,
}

impl Printer {
    #[inline]
    pub fn flush(&mut self, batch: u64) {
        if std::mem::take(&mut self.has_recent) {
            self.texts.push((batch, self.recent.concat()));
            self.recent.iter_mut().for_each(Vec::clear);
        }
    }
}

/// `%[flags][width][.precision][vector][length]conversion`
struct Specifier<'a> {
    /// The flags, width and precision, as C has them.
    layout: &'a str,
    width: usize,
    precision: Option<usize>,
    components: usize,
    /// Of an integer, if a length is given.
    bits: Option<u32>,
    conversion: u8,
}

impl<'a> Specifier<'a> {
    /// Takes one from the text that follows a `%`.
    fn take(rest: &mut &'a [u8]) -> Option<Self> {
        let start = *rest;
        let mut span = |allowed: &[u8]| {
            rest.split_off(..rest.iter().take_while(|byte| allowed.contains(byte)).count()).unwrap_or_default()
        };
        let number = |digits: &[u8]| {
            digits.iter().try_fold(0, |value, digit| {
                Some(value * 10 + usize::from(digit - b'0')).filter(|&value| value <= MOST_DIGITS)
            })
        };
        const DIGITS: &[u8] = b"0123456789";
        let (flags, width, point, precision) = (span(b"-+ #0"), span(DIGITS), span(b"."), span(DIGITS));
        let layout = str::from_utf8(&start[..flags.len() + width.len() + point.len() + precision.len()]).ok()?;
        let components = if span(b"v").is_empty() { 1 } else { number(span(DIGITS))? };
        let bits = match span(b"hlzjt") {
            b"" => None,
            b"hh" => Some(8),
            b"h" => Some(16),
            b"hl" => Some(32),
            _ => Some(64),
        };
        let precision = if point.is_empty() { None } else { Some(number(precision)?) };
        Some(Self { layout, width: number(width)?, precision, components, bits, conversion: *rest.split_off_first()? })
    }

    fn pad(&self, text: &[u8], out: &mut Vec<u8>) -> Option<()> {
        let spaces = vec![b' '; self.width.saturating_sub(text.len())];
        out.extend(if self.layout.contains('-') { [text, &spaces] } else { [&spaces, text] }.concat());
        Some(())
    }

    fn number(&self, scalar: Scalar, bits: u64, out: &mut Vec<u8>) -> Option<()> {
        let integer = Scalar::integer(self.bits.unwrap_or(32).min(scalar.bits()))?;
        let number = match (self.conversion, scalar) {
            (b'c', _) if scalar.is_integer() => return self.pad(&[bits as u8], out),
            (b'p', _) => return self.pad(format!("{bits:#x}").as_bytes(), out),
            _ if scalar.is_float() => CNumber::Float(float_value(scalar, bits)),
            (b'd' | b'i', _) => CNumber::Integer(integer.signed(bits) as u64),
            _ => CNumber::Integer(bits & integer.ones()),
        };
        out.extend(c_format(self.layout, self.conversion, number)?);
        Some(())
    }
}

impl Machine<'_> {
    pub(super) fn printf(&mut self, node: &Node, types: &[Type]) {
        node.inputs.iter().for_each(|&input| self.report_unset(input, node.site, |_, _| Usage::Argument("`printf`")));
        self.printer.recent.resize(self.geometry.lanes, Vec::new());
        self.printer.has_recent = true;
        let mut statuses = Vec::new();
        for lane in self.active.mask.clone().iter() {
            let mut text = std::mem::take(&mut self.printer.recent[lane]);
            let (before, mut status) = (text.len(), None);
            self.with_lanes(Mask::span(self.geometry.lanes, lane..lane + 1), |machine| {
                status = machine.format(node, types, &mut text)
            });
            self.pass.printed.fetch_add((text.len() - before) as u64, Relaxed);
            self.printer.recent[lane] = text;
            statuses.push(status.map_or(u32::MAX.into(), |()| 0));
        }
        self.registers.fill_from(node.outputs[0], &self.active, statuses.iter().copied());
        // Lets the scheduler stop a loop that prints without end.
        self.fuel = 1;
    }

    /// For one active lane. From a specifier that does not fit its argument on, the format is printed as it stands.
    fn format(&mut self, node: &Node, types: &[Type], out: &mut Vec<u8>) -> Option<()> {
        let format = self.read_string(node, &node.inputs, usize::MAX)?;
        let (mut rest, mut types, mut inputs) = (&format[..], types[1..].iter(), &node.inputs[2..]);
        while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
            out.extend(&rest[..percent]);
            let unformatted = &rest[percent..];
            rest = &unformatted[1..];
            let formatted = Specifier::take(&mut rest).and_then(|specifier| {
                if specifier.conversion == b'%' {
                    out.push(b'%');
                    return Some(());
                }
                let &ty = types.next().filter(|ty| usize::from(ty.components) == specifier.components)?;
                let argument = inputs.split_off(..if ty == Type::PTR { 2 } else { specifier.components })?;
                if (specifier.conversion, ty) == (b's', Type::PTR) {
                    return specifier
                        .pad(&self.read_string(node, argument, specifier.precision.unwrap_or(usize::MAX))?, out);
                }
                argument[argument.len() - specifier.components..].iter().enumerate().try_for_each(
                    |(index, &component)| {
                        out.extend((index > 0).then_some(b','));
                        specifier.number(ty.scalar, self.value(component, self.active.first), out)
                    },
                )
            });
            if formatted.is_none() {
                out.extend(unformatted);
                return None;
            }
        }
        out.extend(rest);
        Some(())
    }

    /// Up to a zero or `most` bytes. `None` if it cannot be read, which is reported.
    fn read_string(&mut self, node: &Node, pointer: &[Reg], most: usize) -> Option<Vec<u8>> {
        let (request, lane, mut found) =
            (Request::new(node.site, pointer, Access::read(1), 1), self.active.first, None);
        self.for_each_target(&request, |_, target| found = Some(target.clone()));
        let target = found?;
        let bytes = (target.low..target.object.start + target.object.size)
            .map(|offset| self.peek(target.object.home, offset, 1, lane) as u8);
        let text: Vec<_> = bytes.take(most).take_while(|&byte| byte != 0).collect();
        let read = target.low..target.low + (text.len() + 1).min(most) as u64;
        if read.end > target.object.start + target.object.size {
            self.sort_out(&Request { skip: text.len() as u64, ..request }, &mut |_, _| {});
        } else if let Some(unset) = read.into_iter().find_map(|offset| {
            Some(self.with_origin(self.unset_in(target.object.home, offset, 1, lane)?, &target, offset, self.context()))
        }) {
            self.report_unset_value(unset, node.site, lane, &|_, _| Usage::Argument("`printf`"));
        }
        Some(text)
    }
}
