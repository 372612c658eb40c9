//! Reads from an Itanium-mangled name what LLVM's types do not say: signs, and what pointers point at.

use kernlens_ir::{Scalar, Space, Type};

#[derive(Debug, PartialEq)]
pub struct Mangled<'a> {
    pub name: &'a str,
    pub params: Vec<Param<'a>>,
}

/// A parameter, or for a pointer what it points at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Param<'a> {
    /// `Void` for a named type.
    pub ty: Type,
    pub signed: bool,
    pub space: Space,
    /// Of a named type, such as `ocl_image2d_ro`.
    pub type_name: &'a str,
}

impl Param<'_> {
    pub const UNKNOWN: Self = Self { ty: Type::VOID, signed: false, space: Space::Private, type_name: "" };
}

impl<'a> Mangled<'a> {
    /// Reads the names that built-ins have: a plain function, with no namespace or template.
    pub fn parse(symbol: &'a str) -> Option<Self> {
        let mut rest = symbol.strip_prefix("_Z")?;
        let name = take_name(&mut rest)?;
        let mut params = Vec::new();
        // What a substitution repeats. In a built-in that is always the last vector or named type.
        let mut repeatable = Param::UNKNOWN;
        while let Some(param) = take_param(&mut rest, repeatable) {
            if param.ty.is_vector() || !param.type_name.is_empty() {
                repeatable = param;
            }
            params.push(param);
        }
        Some(Self { name, params })
    }
}

fn take_number(rest: &mut &str) -> Option<usize> {
    let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    *rest = after;
    digits.parse().ok()
}

fn take_name<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let length = take_number(rest)?;
    let (name, after) = rest.split_at_checked(length)?;
    *rest = after;
    Some(name)
}

fn take_param<'a>(rest: &mut &'a str, repeatable: Param<'a>) -> Option<Param<'a>> {
    let mut param = Param::UNKNOWN;
    loop {
        if rest.starts_with(|c: char| c.is_ascii_digit()) {
            return Some(Param { type_name: take_name(rest)?, ..param });
        }
        let code;
        (code, *rest) = rest.split_at_checked(if rest.starts_with('D') { 2 } else { 1 })?;
        param.ty.scalar = match code {
            "P" | "K" | "V" | "r" => continue,
            "U" => {
                param.space = match take_name(rest)? {
                    "AS1" => Space::Global,
                    "AS2" => Space::Constant,
                    "AS3" => Space::Local,
                    "AS4" => Space::Generic,
                    _ => param.space,
                };
                continue;
            }
            "Dv" => {
                param.ty.components = take_number(rest)?.try_into().ok()?;
                *rest = rest.strip_prefix('_')?;
                continue;
            }
            "S" => {
                *rest = rest.split_once('_')?.1;
                return Some(Param { space: param.space, ..repeatable });
            }
            "v" => Scalar::Void,
            "b" => Scalar::Bool,
            "c" | "a" | "h" => Scalar::I8,
            "s" | "t" => Scalar::I16,
            "i" | "j" => Scalar::I32,
            "l" | "m" | "x" | "y" => Scalar::I64,
            "Dh" => Scalar::F16,
            "f" => Scalar::F32,
            "d" => Scalar::F64,
            _ => return None,
        };
        return Some(Param { signed: "casilx".contains(code), ..param });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pointees_signs_and_substitutions_are_read() {
        let copy = Mangled::parse("_Z21async_work_group_copyPU3AS3Dv3_tPU3AS1KS_m9ocl_event").unwrap();
        let element = Param { ty: Type::vector(Scalar::I16, 3), ..Param::UNKNOWN };
        assert_eq!(copy.name, "async_work_group_copy");
        assert_eq!(
            copy.params[..2],
            [Param { space: Space::Local, ..element }, Param { space: Space::Global, ..element }]
        );
        assert_eq!(copy.params[3].type_name, "ocl_event");

        let atomic = Mangled::parse("_Z16atomic_fetch_minPU3AS4VU7_Atomicii").unwrap().params[0];
        assert_eq!((atomic.ty, atomic.signed, atomic.space), (Type::I32, true, Space::Generic));
    }
}
