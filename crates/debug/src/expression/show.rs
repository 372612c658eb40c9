//! Values as text.

use super::value::{Scalar, Type, Value};
use super::{Context, Expr};
use kernlens_engine::{CNumber, c_format};

/// The most elements, members or raw bytes of one value that are shown.
pub const MOST_SHOWN: usize = 4096;

impl Context<'_> {
    /// The value, or why there is none.
    pub fn print(&self, expr: &Expr, show: fn(&Self, &Value) -> String) -> String {
        self.evaluate(expr).map_or_else(|cause| cause, |value| show(self, &value))
    }

    /// As Oclgrind does, with a struct as its bytes.
    pub fn show(&self, value: &Value) -> String {
        self.text(value, false, &mut { MOST_SHOWN }).unwrap_or_else(|cause| cause)
    }

    pub fn show_members(&self, value: &Value) -> String {
        self.text(value, true, &mut { MOST_SHOWN }).unwrap_or_else(|cause| cause)
    }

    fn text(&self, value: &Value, with_members: bool, room: &mut usize) -> Result<String, String> {
        let mut list = |parts: &mut dyn Iterator<Item = (String, Result<Value, String>)>, separator: &str| {
            let mut texts = Vec::new();
            for (label, part) in parts {
                let Some(left) = room.checked_sub(1) else {
                    texts.push("...".into());
                    break;
                };
                *room = left;
                texts.push(label + &self.text(&part?, with_members, room)?);
            }
            Ok::<_, String>(texts.join(separator))
        };
        let elements = |count: u64| (0..count).map(|index| (String::new(), self.element(value.clone(), index.into())));
        Ok(match value.ty {
            Type::Vector(.., count) => format!("({})", list(&mut elements(count), ",")?),
            Type::Array(_, count) => format!("{{{}}}", list(&mut elements(count), ",")?),
            Type::Record(record) if with_members => {
                let members = self.members(record).into_iter();
                let mut members =
                    members.map(|(name, offset, ty)| (format!("{name} = "), value.part(offset, ty, self.types())));
                format!("{{{}}}", list(&mut members, ", ")?)
            }
            Type::Record(_) | Type::Opaque(_) => {
                let bytes = self.load(value.clone())?.bytes;
                let digits: String = bytes.iter().take(MOST_SHOWN).map(|byte| format!("{byte:02X}")).collect();
                format!("(raw) 0x{digits}{}", if bytes.len() > MOST_SHOWN { "..." } else { "" })
            }
            Type::Pointer(_) => {
                format!("{:#x}", self.scene.classic_address(self.load(value.clone())?.scalar()?.integer() as u64))
            }
            Type::Number(..) => match self.load(value.clone())?.scalar()? {
                Scalar::Integer(integer) => integer.to_string(),
                Scalar::Float(float) => {
                    String::from_utf8_lossy(&c_format("", b'g', CNumber::Float(float)).unwrap_or_default()).into()
                }
            },
        })
    }
}
