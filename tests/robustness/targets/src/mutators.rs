//! Edits that libFuzzer's own seldom make: a whole value becomes an awkward one, and the input still parses.

use fastrand::Rng;
use std::ops::Range;

/// A part of the input, and what takes its place.
type Edit = (Range<usize>, Vec<u8>);
pub type Mutator = fn(&[u8], &mut Rng) -> Option<Edit>;

/// It is near zero or near a power of two.
fn awkward(random: &mut Rng) -> u64 {
    let base = 1u64.unbounded_shl(random.choice([1, 2, 3, 4, 5, 8, 16, 20, 30, 31, 32, 48, 62, 63, 64, 64]).unwrap());
    base.wrapping_add_signed(random.i64(-1..=1))
}

/// Changes a number, or what stands between quotes.
pub fn text(input: &[u8], random: &mut Rng) -> Option<Edit> {
    let from = random.choice(0..input.len())?;
    let find = |from: usize, wanted: &dyn Fn(&u8) -> bool| Some(from + input[from..].iter().position(wanted)?);
    if random.u8(..4) == 0 {
        let start = 1 + find(from, &|&byte| byte == b'"')?;
        let words = ["", "é", "\\t\\té\\u0301語", "\\n", "\\r", "\\u0000", "\\u001b", "]]><&", "*", "a b'"];
        return Some((start..find(start, &|&byte| byte == b'"')?, random.choice(words)?.into()));
    }
    let start = find(from, &u8::is_ascii_digit)?;
    let end = find(start, &|byte| !byte.is_ascii_digit()).unwrap_or(input.len());
    let start = input[..start].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |before| before + 1);
    Some((start..end, awkward(random).to_string().into()))
}

/// Changes a word of SPIR-V to a number or to another word, which is most often an id.
pub fn words(input: &[u8], random: &mut Rng) -> Option<Edit> {
    let (place, other) = (random.choice(0..input.len() / 4)? * 4, random.choice(input.as_chunks::<4>().0)?);
    let word = if random.bool() { *other } else { (awkward(random) as u32).to_le_bytes() };
    Some((place..place + 4, word.into()))
}

/// Changes a one-byte number of the compact form of a module.
pub fn compact(input: &[u8], random: &mut Rng) -> Option<Edit> {
    let place = random.choice(0..input.len())?;
    let number = if random.bool() { random.u64(..40) } else { awkward(random) };
    Some((place..place + 1, postcard::to_stdvec(&number).ok()?))
}
