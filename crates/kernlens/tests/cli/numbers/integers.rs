//! The functions of integers, against arithmetic in 128 bits.

use super::scalars::{INTEGERS, Scalar, Scalar::Signed, Scalar::Unsigned, cases};
use super::{Formula, check, exactly, samples};

fn formula(text: &str, operands: [Scalar; 3], result: Scalar, wanted: impl Fn([i128; 3]) -> i128 + 'static) -> Formula {
    let judge = exactly(result, move |bits| wanted([0, 1, 2].map(|index| operands[index].integer(bits[index]))));
    Formula { text: text.into(), operands, result, cases: cases(operands, samples(400)), judge }
}

/// The product of two `ulong`s needs the sign bit too.
fn high_half(x: i128, y: i128, bits: u32) -> i128 {
    x.checked_mul(y).map_or_else(|| ((x as u128 * y as u128) >> bits) as i128, |product| product >> bits)
}

fn formulas_of(ty: Scalar) -> Vec<Formula> {
    let (bits, mut all) = (ty.bits(), Vec::new());
    let pattern = move |value| i128::from(ty.wrap(value));
    let mut add = |text: &str, wanted: Box<dyn Fn([i128; 3]) -> i128>| {
        all.push(formula(&format!("convert_{ty}#({text})"), [ty; 3], ty, wanted));
    };
    macro_rules! table {
        ($x:ident $y:ident $z:ident: $($text:expr => $wanted:expr,)*) => {$(
            add($text, Box::new(move |operands| {
                #[allow(unused_variables, reason = "most formulas have fewer operands")]
                let [$x, $y, $z] = operands;
                $wanted
            }));
        )*};
    }
    table! { x y z:
        "abs(x)" => x.abs(),
        "abs_diff(x, y)" => (x - y).abs(),
        "add_sat(x, y)" => ty.saturate(x + y),
        "sub_sat(x, y)" => ty.saturate(x - y),
        "mad_sat(x, y, z)" => ty.saturate(x.saturating_mul(y).saturating_add(z)),
        "hadd(x, y)" => (x + y) >> 1,
        "rhadd(x, y)" => (x + y + 1) >> 1,
        "min(x, y)" => x.min(y),
        "max(x, y)" => x.max(y),
        "clamp(x, min(y, z), max(y, z))" => x.clamp(y.min(z), y.max(z)),
        "clz(x)" => (pattern(x).leading_zeros() + bits - 128).into(),
        "ctz(x)" => x.trailing_zeros().min(bits).into(),
        "popcount(x)" => pattern(x).count_ones().into(),
        "bit_reverse(x)" => ((x as u128).reverse_bits() >> (128 - bits)) as i128,
        "mul_hi(x, y)" => high_half(x, y, bits),
        "mad_hi(x, y, z)" => high_half(x, y, bits) + z,
        "rotate(x, y)" => (pattern(x) << bits | pattern(x)) >> (i128::from(bits) - y.rem_euclid(bits.into())),
        "bitselect(x, y, z)" => x & !z | y & z,
    }
    if bits == 32 {
        table! { x y z:
            "mul24(x >> 8, y >> 8)" => (x >> 8) * (y >> 8),
            "mad24(x >> 8, y >> 8, z)" => (x >> 8) * (y >> 8) + z,
        }
    }
    if bits < 64 {
        let wide = if ty == Signed(bits) { Signed(2 * bits) } else { Unsigned(2 * bits) };
        all.push(formula("upsample(x, y)", [ty, Unsigned(bits), ty], wide, move |[x, y, _]| x << bits | y));
    }
    // A scalar condition is any bit, and a vector's is the top one.
    for width in [1, 2] {
        let choose = move |[x, y, z]: [i128; 3]| if pattern(z) >> ((bits - 1) * (width - 1)) != 0 { y } else { x };
        let text = if width == 1 { "select((T)x, y, z)" } else { "select((T2)x, (T2)y, (T2)z).y" };
        all.push(formula(text, [ty; 3], ty, choose));
    }
    all.push(formula("any((T3)(x, y, z)) + 2 * all((T3)(x, y, z))", [Signed(bits); 3], Signed(32), |parts| {
        i128::from(parts.iter().any(|&part| part < 0)) + 2 * i128::from(parts.iter().all(|&part| part < 0))
    }));
    all.extend(bit_fields(ty));
    all
}

fn bit_fields(ty: Scalar) -> [Formula; 3] {
    let bits = i128::from(ty.bits());
    // Any field that lies within the type, the empty one and the whole included.
    let offset = format!("(uint)(z & 127) % {}", bits + 1);
    let arguments = format!("{offset}, (uint)((z >> 1) & 127) % ({} - {offset})", bits + 1);
    let field = move |z: i128| {
        let offset = (z & 127) % (bits + 1);
        (offset, (1 << ((z >> 1 & 127) % (bits + 1 - offset))) - 1)
    };
    let extract = move |x: i128, z| (x >> field(z).0 & field(z).1, field(z).1);
    [
        formula(&format!("bitfield_insert((T)x, y, {arguments})"), [ty; 3], ty, move |[x, y, z]| {
            let (offset, mask) = field(z);
            x & !(mask << offset) | (y & mask) << offset
        }),
        formula(&format!("bitfield_extract_unsigned((T)x, {arguments})"), [ty; 3], ty, move |[x, _, z]| {
            extract(x, z).0
        }),
        formula(&format!("bitfield_extract_signed((T)x, {arguments})"), [ty; 3], ty, move |[x, _, z]| {
            let (value, mask) = extract(x, z);
            if value > mask >> 1 { value - mask - 1 } else { value }
        }),
    ]
}

/// Four bytes of each operand.
fn dot_products() -> Vec<Formula> {
    let mut all = Vec::new();
    for signs in ["uu", "ss", "us", "su"] {
        let types = [0, 1].map(|index| if signs.as_bytes()[index] == b's' { Signed(8) } else { Unsigned(8) });
        let result = if signs == "uu" { Unsigned(32) } else { Signed(32) };
        let product = move |[x, y, _]: [i128; 3], at: u32| {
            types[0].integer(types[0].wrap(x >> at)) * types[1].integer(types[1].wrap(y >> at))
        };
        let dot = move |operands| [0, 8, 16, 24].map(|at| product(operands, at)).iter().sum::<i128>();
        let (vectors, packed) =
            (format!("as_{}4((T)x), as_{}4(y)", types[0], types[1]), format!("4x8packed_{signs}_{result}((T)x, y"));
        let (operands, has_arm) = ([Unsigned(32), Unsigned(32), result], types[0] == types[1]);
        let plain = [format!("dot({vectors})"), format!("dot_{packed})"), format!("arm_dot({vectors})")];
        let saturated = [
            format!("dot_acc_sat({vectors}, z)"),
            format!("dot_acc_sat_{packed}, z)"),
            format!("arm_dot_acc_sat({vectors}, z)"),
        ];
        for (plain, saturated) in plain.iter().zip(&saturated).take(2 + usize::from(has_arm)) {
            all.push(formula(plain, operands, result, dot));
            all.push(formula(saturated, operands, result, move |given| result.saturate(dot(given) + given[2])));
        }
        let wrapping = format!("arm_dot_acc({vectors}, z)");
        all.extend(has_arm.then(|| formula(&wrapping, operands, result, move |given| dot(given) + given[2])));
    }
    all
}

#[test]
fn of_every_type() {
    check(INTEGERS.into_iter().flat_map(formulas_of).chain(dot_products()).collect());
}
