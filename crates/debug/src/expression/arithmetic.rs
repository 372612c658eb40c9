//! OpenCL C's operators, on values that have been loaded.

use super::value::{Scalar, Type, Value};
use kernlens_ir::{Number, SourceTypes};
use std::cmp::Ordering::{self, Equal, Greater, Less};

/// The type that C's usual conversions give two numbers. Beside a vector it is that of the components.
fn common(left: &Type, right: &Type) -> Result<(Number, u64), String> {
    let rank = |ty: &Type| match *ty {
        Type::Number(Number::Float, size) => Ok((Number::Float, size)),
        Type::Number(_, ..4) => Ok((Number::Signed, 4)),
        Type::Number(number, size) => Ok((number, size)),
        Type::Pointer(_) => Ok((Number::Unsigned, 8)),
        _ => Err("not a number".to_owned()),
    };
    match (left, right) {
        (Type::Vector(..), Type::Vector(..)) if left != right => Err("the vectors have different types".into()),
        (&Type::Vector(number, size, _), _) | (_, &Type::Vector(number, size, _)) => Ok((number, size)),
        _ => {
            let order = |&(number, size): &(Number, u64)| (number == Number::Float, size, number == Number::Unsigned);
            Ok(std::cmp::max_by_key(rank(left)?, rank(right)?, order))
        }
    }
}

fn compare(operator: &str, order: Option<Ordering>) -> Option<bool> {
    Some(match operator {
        "==" => order == Some(Equal),
        "!=" => order != Some(Equal),
        "<" => order == Some(Less),
        ">" => order == Some(Greater),
        "<=" => matches!(order, Some(Less | Equal)),
        ">=" => matches!(order, Some(Greater | Equal)),
        _ => return None,
    })
}

fn compute(operator: &str, a: Scalar, b: Scalar, size: u64) -> Result<Scalar, String> {
    let (Scalar::Integer(a), Scalar::Integer(b)) = (a, b) else {
        let (a, b) = (a.float(), b.float());
        return Ok(Scalar::Float(match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            _ => return Err(format!("'{operator}' needs integers")),
        }));
    };
    let shift = b as u32 % (8 * size as u32);
    Ok(Scalar::Integer(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b).ok_or("division by zero")?,
        "%" => a.checked_rem(b).ok_or("division by zero")?,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<<" => a << shift,
        _ => a >> shift,
    }))
}

fn with_pointer(operator: &str, left: &Value, right: &Value, types: &SourceTypes) -> Option<Value> {
    let moved = |pointer: &Value, index: i128| {
        pointer.pointee(index, types).and_then(|to| Some(Value::pointer(to.ty, to.address?)))
    };
    match (operator, &left.ty, &right.ty) {
        ("-", Type::Pointer(pointee), Type::Pointer(_)) => {
            let distance = (left.integer()? - right.integer()?) / i128::from(pointee.size(types).max(1));
            Some(Value::of(Type::Number(Number::Signed, 8), Scalar::Integer(distance)))
        }
        ("-", ..) => moved(left, -right.integer()?),
        ("+", ..) => moved(left, right.integer()?).or_else(|| moved(right, left.integer()?)),
        _ => None,
    }
}

pub fn binary(operator: &str, left: &Value, right: &Value, types: &SourceTypes) -> Result<Value, String> {
    with_pointer(operator, left, right, types).map_or_else(|| with_numbers(operator, left, right), Ok)
}

fn with_numbers(operator: &str, left: &Value, right: &Value) -> Result<Value, String> {
    let is_shift = matches!(operator, "<<" | ">>");
    let (number, size) =
        common(&left.ty, if is_shift && !matches!(right.ty, Type::Vector(..)) { &left.ty } else { &right.ty })?;
    let count =
        [left, right].iter().find_map(|value| if let Type::Vector(.., count) = value.ty { Some(count) } else { None });
    let component = |index: u64| {
        let converted = |value: &Value| Value::of(Type::Number(number, size), value.component(index)?).scalar();
        let (a, b) = (converted(left)?, converted(right)?);
        Ok::<_, String>(match compare(operator, a.partial_cmp(&b)) {
            Some(holds) if count.is_none() => Value::truth(holds),
            Some(holds) => Value::of(Type::Number(Number::Signed, size), Scalar::Integer(-i128::from(holds))),
            None => Value::of(Type::Number(number, size), compute(operator, a, b, size)?),
        })
    };
    let Some(count) = count else { return component(0) };
    let components = (0..count).map(component).collect::<Result<Vec<_>, _>>()?;
    let number = if compare(operator, None).is_some() { Number::Signed } else { number };
    Ok(Value::vector(number, size, components.into_iter().flat_map(|value| value.bytes).collect()))
}

pub fn unary(operator: &str, operand: &Value) -> Result<Value, String> {
    let int = |value| Value::of(Type::INT, Scalar::Integer(value));
    match operator {
        "-" => with_numbers("*", operand, &int(-1)),
        "~" => with_numbers("^", operand, &int(-1)),
        _ => with_numbers("*", operand, &int(1)),
    }
}
