//! Splits the bytes of a module into instructions. It knows nothing of what they mean.

use super::error::{Result, invalid};
use spirv::Op;

pub type Id = u32;

const HEADER_WORDS: usize = 5;
const NEWEST_MINOR_VERSION: u8 = 6;

/// The words of a module whose header is valid, in this machine's byte order.
pub struct Binary {
    words: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub op: Op,
    /// In words, from the start of the module.
    pub offset: usize,
    /// The words after the first, so a result's type and id are among them.
    pub operands: &'a [u32],
}

impl Binary {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let (chunks, rest) = bytes.as_chunks::<4>();
        let decode = match chunks.first() {
            Some(&magic) if u32::from_be_bytes(magic) == spirv::MAGIC_NUMBER => u32::from_be_bytes,
            Some(&magic) if u32::from_le_bytes(magic) != spirv::MAGIC_NUMBER => {
                return Err(invalid("it does not start with the magic number of SPIR-V").at_word(0));
            }
            _ => u32::from_le_bytes,
        };
        if chunks.len() < HEADER_WORDS || !rest.is_empty() {
            return Err(invalid("it is truncated").at_word(chunks.len()));
        }
        let words: Vec<_> = chunks.iter().map(|&chunk| decode(chunk)).collect();
        match words[1].to_be_bytes() {
            [0, 1, ..=NEWEST_MINOR_VERSION, 0] => Ok(Self { words }),
            [_, major, minor, _] => Err(invalid(format!(
                "its version is {major}.{minor}, and kernlens reads 1.0 to 1.{NEWEST_MINOR_VERSION}"
            ))
            .at_word(1)),
        }
    }

    /// The number that Khronos has given to the tool that wrote the module, and that tool's version.
    pub fn generator(&self) -> (u32, u32) {
        (self.words[2] >> 16, self.words[2] & 0xffff)
    }

    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    pub fn instructions(&self) -> Result<Vec<Instruction<'_>>> {
        let (mut instructions, mut offset) = (Vec::new(), HEADER_WORDS);
        while let Some(&first) = self.words.get(offset) {
            let (length, opcode) = (first as usize >> 16, first & 0xffff);
            let refuse = |reason: String| invalid(reason).at_word(offset);
            let op = Op::from_u32(opcode).ok_or_else(|| refuse(format!("no instruction has the opcode {opcode}")))?;
            let operands = self.words.get(offset + 1..offset + length).ok_or_else(|| match length {
                0 => refuse(format!("Op{op:?} has a length of zero")),
                _ => refuse(format!("it is truncated within Op{op:?}")),
            })?;
            instructions.push(Instruction { op, offset, operands });
            offset += length;
        }
        Ok(instructions)
    }
}

impl<'a> Instruction<'a> {
    pub fn word(self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or_else(|| invalid("an operand is missing").at(self))
    }

    /// The first operands.
    pub fn words<const N: usize>(self) -> Result<[u32; N]> {
        self.operands.first_chunk().copied().ok_or_else(|| invalid("an operand is missing").at(self))
    }

    /// The operands from `start` on, if there are any.
    pub fn rest(self, start: usize) -> &'a [u32] {
        self.operands.get(start..).unwrap_or_default()
    }

    /// An operand that is one of an enumeration, given that one's `from_u32`.
    pub fn choice<T>(self, index: usize, from_u32: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(index)?;
        let kind = std::any::type_name::<T>().rsplit(':').next().unwrap_or_default();
        from_u32(word).ok_or_else(|| invalid(format!("{word} is no {kind}")).at(self))
    }

    /// The string that starts at an operand, and the index of the operand after it.
    pub fn string(self, start: usize) -> Result<(String, usize)> {
        let bytes = self.rest(start).iter().flat_map(|word| word.to_le_bytes());
        let text: Vec<_> = bytes.take_while(|&byte| byte != 0).collect();
        let end = start + text.len() / 4 + 1;
        if end > self.operands.len() {
            return Err(invalid("a string has no end").at(self));
        }
        Ok((String::from_utf8_lossy(&text).into_owned(), end))
    }
}

/// The number that one or two words of a literal hold.
pub fn literal(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |high, &word| high << 32 | u64::from(word))
}
