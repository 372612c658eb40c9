//! What the user knows about a launch.

use crate::contents::encode;
use kernlens_engine::Error;
use kernlens_ir::{Module, Number, Parameter, ParameterKind, Space};
use std::str::FromStr;

#[derive(Clone, Default)]
pub struct Pins {
    /// Empty if it is not known.
    pub global: Vec<u64>,
    pub local: Vec<u64>,
    pub arguments: Vec<Pin>,
}

/// `n=1024`, `size=640,480`, `bias=null` or `x[1024]`.
#[derive(Clone)]
pub struct Pin {
    pub name: String,
    text: String,
    elements: Option<u64>,
}

/// A pin, once its parameter's type is known.
pub enum Pinned {
    /// `numbers` are the components, if they are integers.
    Value {
        bytes: Vec<u8>,
        numbers: Vec<i64>,
    },
    Elements(u64),
    Null,
}

impl FromStr for Pin {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let pin =
            |name: &str, text: &str, elements| Self { name: name.trim().into(), text: text.trim().into(), elements };
        if let Some((name, count)) = word.trim().strip_suffix(']').and_then(|start| start.split_once('[')) {
            let count = count.trim().parse().ok().filter(|&count| count > 0);
            return Ok(pin(name, "", Some(count.ok_or("the number of elements must be above zero")?)));
        }
        word.split_once('=').map(|(name, text)| pin(name, text, None)).ok_or("write NAME=VALUE or NAME[ELEMENTS]")
    }
}

fn integer(word: &str) -> Option<i128> {
    word.strip_prefix("0x").map_or(word.parse(), |digits| i128::from_str_radix(digits, 16)).ok()
}

fn component(word: &str, number: Number, size: u64) -> Option<Vec<u8>> {
    let bits = 8 * size.min(8) as u32;
    let range = match number {
        Number::Float => return Some(encode(number, size, 0, word.parse().ok()?)),
        Number::Signed => -(1 << (bits - 1))..1 << (bits - 1),
        Number::Unsigned => 0..1 << bits,
    };
    integer(word).filter(|value| range.contains(value)).map(|value| encode(number, size, value as i64, 0.0))
}

impl Pins {
    /// The last pin of a name counts.
    pub fn of(&self, module: &Module, parameter: &Parameter) -> Result<Option<Pinned>, Error> {
        let pin = self.arguments.iter().rfind(|pin| *pin.name == *parameter.variable.name);
        let Some(Pin { name, text, elements }) = pin else { return Ok(None) };
        let refuse = |hint: String| Error::Invalid(format!("`--arg`: `{name}` is `{}`; {hint}", parameter.type_name));
        let number = parameter.variable.ty.and_then(|ty| module.types.number(ty));
        Ok(Some(match (parameter.kind, elements, number) {
            (ParameterKind::Pointer(_), &Some(count), _) => Pinned::Elements(count),
            (ParameterKind::Pointer(space), None, _) if text == "null" && space != Space::Local => Pinned::Null,
            (ParameterKind::Pointer(_), ..) => return Err(refuse(format!("give its length, as in `{name}[1024]`"))),
            (ParameterKind::Value(total), None, Some((number, size))) => {
                let words: Vec<_> = text.split(',').map(str::trim).collect();
                let parts: Option<Vec<_>> = words.iter().map(|word| component(word, number, size)).collect();
                let room = (total / size) as usize;
                let fits = words.len() == 1 || words.len() == room || (words.len(), room) == (3, 4);
                let parts = parts.filter(|_| fits).ok_or_else(|| refuse(format!("it cannot hold `{text}`")))?;
                let integers = words.iter().filter_map(|word| integer(word)).filter(|_| number != Number::Float);
                let numbers = integers.map(|value| value as i64).cycle().take(room).collect();
                Pinned::Value { bytes: parts.into_iter().cycle().take(room).flatten().collect(), numbers }
            }
            (ParameterKind::Value(_), Some(_), _) => return Err(refuse(format!("give its value, as in `{name}=1`"))),
            _ => return Err(refuse("only numbers and buffers can be pinned".into())),
        }))
    }
}
