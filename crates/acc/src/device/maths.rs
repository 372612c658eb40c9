//! The functions of C's library that device code may call.

use super::{Writer, types::number_name};
use crate::tree::{Expr, Op, Type};
use crate::{Result, unsupported};

const FLOATING: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs \
    fdim floor fma fmax fmin fmod hypot lgamma log log10 log1p log2 logb nextafter pow remainder rint round rsqrt sin sinh \
    sqrt tan tanh tgamma trunc";
const TESTS: &str =
    "isnan isinf isfinite isnormal signbit isgreater isgreaterequal isless islessequal isunordered ilogb";

#[derive(Clone, Copy, PartialEq)]
pub enum Known {
    /// Its arguments take the type of its result.
    Floating(&'static str),
    /// Its arguments stay as they are.
    Renamed(&'static str),
    /// It stores through a pointer.
    Storing(&'static str),
    Absolute,
    Extreme(&'static str),
    Constant(&'static str),
    Expect,
    OnDevice,
}

impl Known {
    pub fn writes(self) -> bool {
        matches!(self, Self::Storing(_))
    }
}

pub fn find(name: &str) -> Option<Known> {
    let name = name.trim_start_matches("__builtin_");
    [Some(name), name.strip_suffix('f')].into_iter().flatten().find_map(|name| {
        let listed = |list: &'static str| list.split_whitespace().find(|known| *known == name);
        Some(match name {
            "abs" | "labs" | "llabs" => Known::Absolute,
            "max" => Known::Extreme(">"),
            "min" => Known::Extreme("<"),
            "inf" | "huge_val" => Known::Constant("INFINITY"),
            "nan" => Known::Constant("NAN"),
            "nearbyint" => Known::Floating("rint"),
            "lrint" | "llrint" => Known::Renamed("rint"),
            "lround" | "llround" => Known::Renamed("round"),
            "ldexp" | "scalbn" => Known::Renamed("ldexp"),
            "isinf_sign" => Known::Renamed("isinf"),
            "popcount" | "popcountl" | "popcountll" => Known::Renamed("popcount"),
            "clz" | "clzl" | "clzll" => Known::Renamed("clz"),
            "expect" => Known::Expect,
            "acc_on_device" => Known::OnDevice,
            _ => (listed(FLOATING).map(Known::Floating))
                .or(listed(TESTS).map(Known::Renamed))
                .or(listed("frexp modf sincos remquo").map(Known::Storing))?,
        })
    })
}

/// OpenCL has no `ll`, `z` or `t`, and no `l` for floats.
fn portable_format(literal: &str) -> String {
    let (mut text, mut rest) = (String::new(), literal);
    while let Some((before, after)) = rest.split_once('%') {
        let (options, after) = after.split_at(after.find(|it| !"-+ #0123456789.".contains(it)).unwrap_or(after.len()));
        let conversion = after.trim_start_matches(['l', 'z', 't', 'j']);
        let is_long = conversion.len() < after.len() && conversion.starts_with(['d', 'i', 'u', 'x', 'X', 'o']);
        let kept = usize::from(conversion.starts_with('%'));
        text += &format!("{before}%{options}{}{}", if is_long { "l" } else { "" }, &conversion[..kept]);
        rest = &conversion[kept..];
    }
    text + rest
}

impl<'e> Writer<'_, 'e> {
    /// `None` if it is not one of them.
    pub fn library_call(&mut self, name: &str, call: &'e Expr) -> Result<Option<String>> {
        let (arguments, at) = (&call.parts, call.span.start);
        let result = number_name(&call.ty).unwrap_or_default();
        let known = match (name, arguments.first().map(|first| &first.uncast().op)) {
            ("printf", Some(Op::Text(format))) => {
                let values = arguments[1..].iter().map(|argument| Ok(format!(", {}", self.expr(argument)?)));
                let values = values.collect::<Result<String>>()?;
                return Ok(Some(format!("printf({}{values})", portable_format(format).replace('@', "\\100"))));
            }
            ("printf", _) => return unsupported(at, "`printf` with a format that is not a literal"),
            ("__assert_fail", _) => {
                let (place, test) = (self.program.probe.place(at), self.expr(arguments[0].uncast())?);
                let (file, line) = (crate::quote(&*place.file), place.line);
                return Ok(Some(format!(
                    "(printf(\"%s:{line}: assertion `%s` failed\\n\", {file}, {test}), __builtin_trap())"
                )));
            }
            _ => find(name),
        };
        let Some(known) = known else { return Ok(None) };
        if let Known::Constant(constant) = known {
            return Ok(Some(format!("(({result}){constant})")));
        }
        self.spell(&call.ty, super::Space::Global, "", at)?;
        let texts = arguments.iter().map(|argument| self.expr(argument)).collect::<Result<Vec<_>>>()?;
        let converted = || texts.iter().map(|text| format!("({result}){text}")).collect::<Vec<_>>().join(", ");
        let is_floating = matches!(call.ty, Type::Float { .. });
        Ok(Some(match (known, &texts[..]) {
            (Known::Storing("sincos"), [angle, sine, cosine]) => format!("(void)(*{sine} = sincos({angle}, {cosine}))"),
            (Known::Floating(name), _) => format!("{name}({})", converted()),
            (Known::Renamed(name) | Known::Storing(name), _) => format!("(({result}){name}({}))", texts.join(", ")),
            (Known::Absolute, _) => {
                format!("(({result}){}({}))", if is_floating { "fabs" } else { "abs" }, converted())
            }
            (Known::Extreme(comparison), [_, _]) => {
                format!(
                    "{}{}({})",
                    if is_floating { "f" } else { "" },
                    if comparison == ">" { "max" } else { "min" },
                    converted()
                )
            }
            (Known::Expect, [value, _]) => value.clone(),
            (Known::OnDevice, [kind]) => format!("({kind} == 3 || {kind} == __kl_device_type)"),
            _ => return unsupported(at, format!("this call of `{name}`")),
        }))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn formats_lose_the_lengths_that_opencl_lacks() {
        assert_eq!(super::portable_format("\"%5lld %%ld %zu %.3lf %hd %\""), "\"%5ld %%ld %lu %.3f %hd %\"");
    }
}
