//! The pipe functions, as atomics and copies on the layout of [`kernlens_ir::pipe`].
//!
//! A reservation holds the index of its first packet above its length. Packets are in the pipe, or out of it, from the
//! moment that they are reserved; no kernel can tell, since a pipe's other end never runs at the same time.

use super::Call;
use super::groups::{from_first, own_number};
use kernlens_ir::{Atomic, Binary, Builder, Group, Op, Predicate, Scalar, Space, Type, Value, order, pipe, scope};

const NO_RESERVATION: u64 = u64::MAX;

pub fn lower(b: &mut Builder, call: &Call) -> Option<Value> {
    let name = if call.name() == "is_valid_reserve_id" { call.name() } else { call.name().strip_prefix("__")? };
    let groups = [("work_group_", Group::WorkGroup), ("sub_group_", Group::SubGroup)];
    let (group, name) = groups
        .into_iter()
        .find_map(|(prefix, group)| Some((Some(group), name.strip_prefix(prefix)?)))
        .unwrap_or((None, name));
    let writes = name.contains("write");
    Some(match (name, call.args) {
        ("is_valid_reserve_id", &[reservation]) => {
            let reservation = b.coerce(reservation, Type::I64);
            b.compare_with(Predicate::NotEqual, reservation, NO_RESERVATION)
        }
        ("reserve_read_pipe" | "reserve_write_pipe", &[pipe, count, ..]) => match group {
            None => reserve(b, pipe, count, writes),
            Some(group) => {
                let (own, none) = (own_number(b, group), b.long(NO_RESERVATION));
                let is_first = b.compare_with(Predicate::Equal, own, 0);
                let reservation = b.when_else(is_first, none, |b| reserve(b, pipe, count, writes));
                from_first(b, group, reservation)
            }
        },
        // Nothing is left to do but to check that the whole group is here.
        ("commit_read_pipe" | "commit_write_pipe", &[_, _, size, _]) => {
            group.map_or(size, |group| from_first(b, group, size))
        }
        ("read_pipe_2" | "write_pipe_2", &[pipe, data, size, _]) => {
            let (first, one) = (b.int(0), b.int(1));
            let reservation = reserve(b, pipe, one, writes);
            transfer(b, [pipe, reservation, first, data, size], writes)
        }
        ("read_pipe_4" | "write_pipe_4", &[pipe, reservation, index, data, size, _]) => {
            let reservation = b.coerce(reservation, Type::I64);
            transfer(b, [pipe, reservation, index, data, size], writes)
        }
        (_, &[pipe, ..]) if name.starts_with("get_pipe_num_packets") => {
            let (written, read) = (word(b, pipe, pipe::WRITTEN), word(b, pipe, pipe::READ));
            b.binary(Binary::Sub, written, read)
        }
        (_, &[pipe, ..]) if name.starts_with("get_pipe_max_packets") => word(b, pipe, pipe::CAPACITY),
        _ => return None,
    })
}

fn word(b: &mut Builder, pipe: Value, offset: u64) -> Value {
    let address = b.offset_by(pipe, offset);
    b.load(address, Type::I64, Space::Global, 8)
}

fn reserve(b: &mut Builder, pipe: Value, count: Value, writes: bool) -> Value {
    let (own, other) = if writes { (pipe::WRITTEN, pipe::READ) } else { (pipe::READ, pipe::WRITTEN) };
    let (count, capacity, other_end) =
        (b.cast(count, Scalar::I64, false), word(b, pipe, pipe::CAPACITY), word(b, pipe, other));
    let limit = if writes { b.binary(Binary::Add, other_end, capacity) } else { other_end };
    let fits = |b: &mut Builder, start: Value| {
        let (room, last) = (b.binary(Binary::Sub, limit, start), b.binary_by(Binary::Sub, count, 1));
        b.compare(Predicate::UnsignedLess, last, room)
    };
    let (cursor, relaxed, device, first) =
        (b.offset_by(pipe, own), b.int(order::RELAXED), b.int(scope::DEVICE), word(b, pipe, own));
    let [start] = b.repeat([first], |b, [start]| {
        let (has_room, end) = (fits(b, start), b.binary(Binary::Add, start, count));
        let swap = |b: &mut Builder| {
            b.push(Op::Atomic(Atomic::CompareExchange), &[cursor, relaxed, device, end, start, relaxed], Type::I64)
        };
        let found = b.when_else(has_room, start, swap);
        (b.compare(Predicate::NotEqual, found, start), [found])
    });
    let (has_room, none) = (fits(b, start), b.long(NO_RESERVATION));
    b.when_else(has_room, none, |b| {
        let index = b.binary(Binary::UnsignedRem, start, capacity);
        let raised = b.binary_by(Binary::ShiftLeft, index, 32);
        b.binary(Binary::Or, raised, count)
    })
}

/// Gives 0, or -1 if the reservation has no such packet.
fn transfer(b: &mut Builder, [pipe, reservation, index, data, size]: [Value; 5], writes: bool) -> Value {
    let (length, is_valid) =
        (b.cast(reservation, Scalar::I32, false), b.compare_with(Predicate::NotEqual, reservation, NO_RESERVATION));
    let is_within = b.compare(Predicate::UnsignedLess, index, length);
    let (exists, failure) = (b.binary(Binary::And, is_valid, is_within), b.int(u64::MAX));
    b.when_else(exists, failure, |b| {
        let [index, size] = [index, size].map(|number| b.cast(number, Scalar::I64, false));
        let (first, capacity) =
            (b.binary_by(Binary::UnsignedShiftRight, reservation, 32), word(b, pipe, pipe::CAPACITY));
        let place = b.binary(Binary::Add, first, index);
        let place = b.binary(Binary::UnsignedRem, place, capacity);
        let (packets, offset) = (b.offset_by(pipe, pipe::PACKETS), b.binary(Binary::Mul, place, size));
        let packet = b.offset(packets, offset, 1);
        let (target, source) = if writes { (packet, data) } else { (data, packet) };
        b.push(Op::Copy { target_align: 1, source_align: 1 }, &[target, source, size], Type::VOID);
        b.int(0)
    })
}
