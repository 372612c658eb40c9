//! Barriers, fences and atomics.

use super::Call;
use kernlens_ir::{Atomic, Builder, Combine, Group, Op, Predicate, Scalar, Type, Value, order, scope};

pub fn lower(b: &mut Builder, call: &Call) -> Option<Value> {
    let fence = |b: &mut Builder, flags: Value, order: u64| {
        let args = [flags, b.int(order), b.int(scope::WORK_GROUP)];
        Some(b.push(Op::Fence, &args, Type::VOID))
    };
    match (call.name(), call.args) {
        (name @ ("barrier" | "work_group_barrier" | "sub_group_barrier"), &[flags, ref rest @ ..]) => {
            let (group, own_scope) = if name.starts_with("sub") {
                (Group::SubGroup, scope::SUB_GROUP)
            } else {
                (Group::WorkGroup, scope::WORK_GROUP)
            };
            let scope = rest.first().copied().unwrap_or_else(|| b.int(own_scope));
            Some(b.push(Op::Barrier(group), &[flags, scope], Type::VOID))
        }
        ("mem_fence", &[flags]) => fence(b, flags, order::ACQUIRE_RELEASE),
        ("read_mem_fence", &[flags]) => fence(b, flags, order::ACQUIRE),
        ("write_mem_fence", &[flags]) => fence(b, flags, order::RELEASE),
        ("atomic_work_item_fence", [_, _, _]) => Some(b.push(Op::Fence, call.args, Type::VOID)),
        ("atomic_init", &[pointer, value]) => {
            b.store(pointer, value, call.param(0).space, b.type_of(value).stride());
            Some(value)
        }
        (name, [_, ..]) => {
            let operation = name.strip_prefix("atomic_").or(name.strip_prefix("atom_"))?;
            legacy_atomic(b, call, operation).or_else(|| c11_atomic(b, call, operation.trim_end_matches("_explicit")))
        }
        _ => None,
    }
}

pub fn combine(operation: &str, signed: bool) -> Option<Combine> {
    Some(match operation {
        "add" => Combine::Add,
        "sub" => Combine::Sub,
        "mul" => Combine::Mul,
        "and" => Combine::And,
        "or" => Combine::Or,
        "xor" => Combine::Xor,
        "min" => Combine::Min { signed },
        "max" => Combine::Max { signed },
        _ => return None,
    })
}

/// The atomics of OpenCL C 1.x, which order nothing else.
fn legacy_atomic(b: &mut Builder, call: &Call, operation: &str) -> Option<Value> {
    let relaxed = b.int(order::LEGACY);
    let (atomic, operands) = match (operation, &call.args[1..]) {
        ("inc", []) => (Atomic::Combine(Combine::Add), vec![b.constant(call.ty, 1)]),
        ("dec", []) => (Atomic::Combine(Combine::Sub), vec![b.constant(call.ty, 1)]),
        ("xchg", &[value]) => (Atomic::Exchange, vec![value]),
        ("cmpxchg", &[expected, value]) => (Atomic::CompareExchange, vec![value, expected, relaxed]),
        (_, &[value]) => (Atomic::Combine(combine(operation, call.param(0).signed)?), vec![value]),
        _ => return None,
    };
    let args = [vec![call.args[0], relaxed, b.int(scope::DEVICE)], operands].concat();
    Some(b.push(Op::Atomic(atomic), &args, call.ty))
}

fn c11_atomic(b: &mut Builder, call: &Call, operation: &str) -> Option<Value> {
    let (sequential, device) = (b.int(order::SEQUENTIAL), b.int(scope::DEVICE));
    let optional = |index: usize, default: Value| call.args.get(index).copied().unwrap_or(default);
    // The order and the scope follow the function's own arguments, of which there are `own`.
    let push = |b: &mut Builder, atomic: Atomic, own: usize, operand: Option<Value>| {
        let args = [call.args[0], optional(own, sequential), optional(own + 1, device)].into_iter().chain(operand);
        let ty = operand.map_or(call.ty, |operand| b.type_of(operand));
        b.push(Op::Atomic(atomic), &args.collect::<Vec<_>>(), ty)
    };
    let operand = call.args.get(1).copied();
    Some(match operation {
        "load" => push(b, Atomic::Load, 1, None),
        "store" => push(b, Atomic::Store, 2, Some(operand?)),
        "exchange" => push(b, Atomic::Exchange, 2, Some(operand?)),
        "flag_clear" => {
            let zero = b.int(0);
            push(b, Atomic::Store, 1, Some(zero))
        }
        "flag_test_and_set" => {
            let (zero, one) = (b.int(0), b.int(1));
            let old = push(b, Atomic::Exchange, 1, Some(one));
            b.compare(Predicate::NotEqual, old, zero)
        }
        "compare_exchange_strong" | "compare_exchange_weak" => {
            let (holder, space, value) = (operand?, call.param(1).space, *call.args.get(2)?);
            let ty = b.type_of(value);
            let expected = b.load(holder, ty, space, ty.stride());
            let args =
                [call.args[0], optional(3, sequential), optional(5, device), value, expected, optional(4, sequential)];
            let old = b.push(Op::Atomic(Atomic::CompareExchange), &args, ty);
            let [found, wanted] =
                [old, expected].map(|value| b.bitcast(value, Type::of(Scalar::as_integer(ty.scalar))));
            let failed = b.compare(Predicate::NotEqual, found, wanted);
            b.when(failed, |b| b.store(holder, old, space, ty.stride()));
            b.not(failed)
        }
        _ => push(
            b,
            Atomic::Combine(combine(operation.strip_prefix("fetch_")?, call.param(0).signed)?),
            2,
            Some(operand?),
        ),
    })
}
