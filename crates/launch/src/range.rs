//! `range=START:STEP:END`.

use crate::element::{Element, parse_integer};
use kernlens_ir::Number;

#[derive(Clone, Copy)]
pub enum Range {
    /// Wraps at the element's width.
    Integers { start: u64, step: u64 },
    /// Each `float` is the one before plus the step, and no sum is rounded.
    ExactSingles { start: f32, step: f32 },
    /// Each is the rounded sum of the one before and the step, as in Oclgrind.
    Sums { start: f64, step: f64 },
    /// Each is computed from the start, for a range whose rounded sums would miss its end.
    Multiples { start: f64, step: f64 },
}

impl Range {
    /// It must have `count` values.
    pub fn parse(text: &str, element: Element, is_hex: bool, count: u64) -> Result<Self, String> {
        let invalid = || {
            format!(
                "Invalid range format: '{}' is not START:STEP:END for {}",
                crate::scanner::shorten(text),
                element.name()
            )
        };
        let words: [&str; 3] = text.split(':').collect::<Vec<_>>().try_into().map_err(|_| invalid())?;
        let wrong_size = |found: f64| {
            format!(
                "Range doesn't produce correct buffer size: it has {} values, and the size needs {count}",
                found.max(0.0)
            )
        };
        if element.number != Number::Float {
            let [Some(start), Some(step), Some(end)] = words.map(|word| parse_integer(word, is_hex)) else {
                return Err(invalid());
            };
            if !element.holds(start) || !element.holds(end) || (step == 0 && start != end) {
                return Err(invalid());
            }
            let found =
                if step == 0 { count.into() } else { ((end - start) * step.signum()).div_euclid(step.abs()) + 1 };
            return if found.max(0) == count.into() {
                Ok(Self::Integers { start: start as u64, step: step as u64 })
            } else {
                Err(wrong_size(found as f64))
            };
        }
        let parse = |word: &str| Some(element.float(element.parse(word, false)?)).filter(|value| value.is_finite());
        let [Some(start), Some(step), Some(end)] = words.map(parse) else { return Err(invalid()) };
        let last = count.saturating_sub(1) as f64;
        if element.size == 4 && sums_are_exact(start, step, end) && start + last * step == end && count > 0 {
            return Ok(Self::ExactSingles { start: start as f32, step: step as f32 });
        }
        if count > 0 && sums_reach(element, start, step, end, count) {
            return Ok(Self::Sums { start, step });
        }
        let [start, step, end] = words.map(|word| word.parse::<f64>().unwrap_or(f64::NAN));
        let found = if step == 0.0 && start == end {
            count as f64
        } else {
            ((end - start) / step * (1.0 + 1e-12) + 1e-9).floor() + 1.0
        };
        if found.max(0.0) == count as f64 { Ok(Self::Multiples { start, step }) } else { Err(wrong_size(found)) }
    }

    /// Fills bytes with the next values. `done` is how many came before them.
    pub fn fill(&mut self, element: Element, done: u64, bytes: &mut [u8]) {
        match self {
            &mut Self::Integers { start, step } if element.size == 4 => {
                let mut value = start.wrapping_add(done.wrapping_mul(step)) as u32;
                for slot in bytes.as_chunks_mut().0 {
                    *slot = value.to_le_bytes();
                    value = value.wrapping_add(step as u32);
                }
            }
            Self::Integers { start, step } => {
                let (mut value, step) = (start.wrapping_add(done.wrapping_mul(*step)), *step);
                element.fill(bytes, || {
                    let next = value.wrapping_add(step);
                    std::mem::replace(&mut value, next)
                });
            }
            &mut Self::ExactSingles { start, step } => {
                let first = (f64::from(start) + done as f64 * f64::from(step)) as f32;
                for (index, slot) in (0..i32::MAX).zip(bytes.as_chunks_mut().0) {
                    *slot = (first + index as f32 * step).to_le_bytes();
                }
            }
            Self::Sums { start, step } => element.fill(bytes, || {
                let bits = element.round(*start);
                *start = element.float(bits) + *step;
                bits
            }),
            &mut Self::Multiples { start, step } => {
                let mut indices = done..;
                element.fill(bytes, || element.round(start + indices.next().unwrap_or(0) as f64 * step));
            }
        }
    }
}

/// Whether every multiple of the finest bit of `start` and `step` is a `float`, as far as the range reaches.
fn sums_are_exact(start: f64, step: f64, end: f64) -> bool {
    let finest_bit = |value: f64| {
        if value == 0.0 {
            f64::MAX
        } else {
            value.abs() - f64::from_bits(value.abs().to_bits() & (value.to_bits() - 1))
        }
    };
    let finest = |value: f64| if value.to_bits() << 12 == 0 && value != 0.0 { value.abs() } else { finest_bit(value) };
    start.abs().max(end.abs()).max((end - start).abs())
        <= finest(start).min(finest(step)) * f64::from(1 << f32::MANTISSA_DIGITS)
}

fn sums_reach(element: Element, start: f64, step: f64, end: f64, count: u64) -> bool {
    let advance = |value: f64, _| {
        Some(element.float(element.round(value + step))).filter(|&next| next != value && (end - next) * step >= 0.0)
    };
    (1..count).try_fold(start, advance) == Some(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str, ty: &str, count: usize) -> Result<Vec<f64>, String> {
        let element = Element::named(ty).unwrap();
        let mut bytes = vec![0; count * 4];
        Range::parse(text, element, false, count as u64)?.fill(element, 0, &mut bytes);
        let bits = bytes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
        Ok(bits.map(|bits| if ty == "float" { f32::from_bits(bits).into() } else { bits.into() }).collect())
    }

    #[test]
    fn ranges_run_either_way_and_include_their_end() {
        assert_eq!(values("2:-1:0", "uint", 3).unwrap(), [2.0, 1.0, 0.0]);
        assert_eq!(values("1:0.5:2.5", "float", 4).unwrap(), [1.0, 1.5, 2.0, 2.5]);
        assert_eq!(values("0:0.1:1", "float", 11).unwrap()[10], 1.0);
        assert!(values("0:1:4", "int", 4).unwrap_err().contains("it has 5 values"));
        assert!(values("0:0:4", "float", 4).is_err());
    }

    #[test]
    fn a_range_that_sums_reach_has_the_values_of_the_sums() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let [start, step] = [(); 2].map(|()| {
                random.i32(-(1 << 24)..1 << 24) as f32 / 2f32.powi(random.i32(0..12)) / 2f32.powi(random.i32(0..4) * 8)
            });
            let sums: Vec<f64> =
                std::iter::successors(Some(start), |value| Some(value + step)).take(20).map(f64::from).collect();
            if sums.windows(2).all(|pair| pair[0] != pair[1]) {
                assert_eq!(values(&format!("{start:e}:{step:e}:{:e}", sums[19] as f32), "float", 20).unwrap(), sums);
            }
        }
    }
}
