//! Device-side enqueue, and its ranges and events.

use super::Call;
use kernlens_ir::builtin::{Builtin, Integer, Query};
use kernlens_ir::{Binary, Builder, DeviceOp, Op, Predicate, Scalar, Space, Type, Value};

/// `CLK_ENQUEUE_FAILURE`
const FAILURE: i32 = -101;
/// An `ndrange_t` is the number of dimensions, and then these, for three dimensions each.
const OFFSETS: u64 = 0;
const GLOBAL_SIZES: u64 = 1;
const LOCAL_SIZES: u64 = 2;

pub fn lower(b: &mut Builder, call: &Call) -> Option<Value> {
    let handle = |b: &mut Builder, value| b.coerce(value, Type::I64);
    Some(match (call.name(), call.args) {
        ("get_default_queue", []) => b.long(kernlens_ir::DEFAULT_QUEUE),
        ("create_user_event", []) => device(b, DeviceOp::UserEvent, &[]),
        // Events last as long as the launch that the host started.
        ("retain_event" | "release_event", &[event]) => event,
        ("is_valid_event", &[event]) => {
            let event = handle(b, event);
            device(b, DeviceOp::IsValid, &[event])
        }
        ("set_user_event_status", &[event, status]) => {
            let args = [handle(b, event), b.cast(status, Scalar::I64, true)];
            device(b, DeviceOp::SetStatus, &args)
        }
        // The simulated device has no clock.
        ("capture_event_profiling_info", &[_, _, times]) => {
            let nanosecond = b.constant(Type::vector(Scalar::I64, 2), 1);
            b.store(times, nanosecond, Space::Global, 8);
            times
        }
        ("enqueue_marker", &[queue, count, awaited, returned]) => {
            submit(b, queue, Some([count, awaited, returned]), |b| device(b, DeviceOp::Marker, &[]))
        }
        ("__enqueue_kernel_basic" | "__enqueue_kernel_varargs", &[queue, _, range, _, block, ref locals @ ..]) => {
            enqueue(b, call, [queue, range, block], None, locals)?
        }
        (
            "__enqueue_kernel_basic_events" | "__enqueue_kernel_events_varargs",
            &[queue, _, range, count, awaited, returned, _, block, ref locals @ ..],
        ) => enqueue(b, call, [queue, range, block], Some([count, awaited, returned]), locals)?,
        ("__get_kernel_work_group_size_impl", _) => query(b, Query::MaxWorkGroupSize),
        (
            "__get_kernel_preferred_work_group_size_multiple_impl" | "__get_kernel_max_sub_group_size_for_ndrange_impl",
            _,
        ) => query(b, Query::MaxSubGroupSize),
        ("__get_kernel_sub_group_count_for_ndrange_impl", &[range, ..]) => {
            let (one, size) = (b.long(1), query(b, Query::MaxSubGroupSize));
            let items = (0..3).fold(one, |items, dimension| {
                let size = field(b, range, LOCAL_SIZES, dimension);
                let size = b.load(size, Type::I64, Space::Generic, 8);
                let size =
                    b.builtin(Builtin::Integer { function: Integer::Max, signed: false }, &[size, one], Type::I64);
                b.binary(Binary::Mul, items, size)
            });
            let last = b.binary_by(Binary::Sub, items, 1);
            let full = b.binary(Binary::UnsignedDiv, last, size);
            b.binary_by(Binary::Add, full, 1)
        }
        (name @ ("ndrange_1D" | "ndrange_2D" | "ndrange_3D"), &[range, ref sizes @ ..]) => {
            build_range(b, range, u64::from(name.as_bytes()[8] - b'0'), sizes)?
        }
        _ => return None,
    })
}

fn query(b: &mut Builder, query: Query) -> Value {
    b.builtin(Builtin::Query(query), &[], Type::I64)
}

fn device(b: &mut Builder, op: DeviceOp, args: &[Value]) -> Value {
    b.push(
        Op::Device(op),
        args,
        if matches!(op, DeviceOp::After | DeviceOp::SetStatus) { Type::VOID } else { Type::I64 },
    )
}

fn field(b: &mut Builder, range: Value, array: u64, dimension: u64) -> Value {
    b.offset_by(range, 8 * (1 + 3 * array + dimension))
}

fn element(b: &mut Builder, array: Value, index: Value) -> Value {
    let address = b.offset(array, index, 8);
    b.load(address, Type::I64, Space::Generic, 8)
}

/// A local size of zero leaves the choice to the device.
fn build_range(b: &mut Builder, range: Value, dimensions: u64, sizes: &[Value]) -> Option<Value> {
    let arrays = match *sizes {
        [global] => [None, Some(global), None],
        [global, local] => [None, Some(global), Some(local)],
        [offset, global, local] => [Some(offset), Some(global), Some(local)],
        _ => return None,
    };
    let count = b.int(dimensions);
    b.store(range, count, Space::Generic, 4);
    for (array, given) in [OFFSETS, GLOBAL_SIZES, LOCAL_SIZES].into_iter().zip(arrays) {
        for dimension in 0..3 {
            let (address, index) = (field(b, range, array, dimension), b.long(dimension));
            let value = match given.filter(|_| dimension < dimensions) {
                Some(given) if b.type_of(given) == Type::PTR => element(b, given, index),
                Some(given) if b.type_of(given).is_vector() => b.extract(given, dimension as u8),
                Some(given) => given,
                None => b.long((array != OFFSETS && dimension >= dimensions).into()),
            };
            b.store(address, value, Space::Generic, 8);
        }
    }
    Some(range)
}

/// `locals` is the number of local arguments and a pointer to their sizes, or else a pointer to each size.
fn enqueue(
    b: &mut Builder,
    call: &Call,
    [queue, range, block]: [Value; 3],
    events: Option<[Value; 3]>,
    locals: &[Value],
) -> Option<Value> {
    let dimensions = b.load(range, Type::I32, Space::Generic, 4);
    let mut args = vec![block, b.cast(dimensions, Scalar::I64, false)];
    let mut places: Vec<_> = (0..9).map(|index| field(b, range, index / 3, index % 3)).collect();
    match *locals {
        [count, sizes] if b.type_of(count) != Type::PTR => {
            places.extend((0..b.function.constant(count)?.min(1024)).map(|index| b.offset_by(sizes, 8 * index)))
        }
        _ => places.extend(locals),
    }
    args.extend(places.into_iter().map(|place| b.load(place, Type::I64, Space::Generic, 8)));
    let kernel = call.kernel?;
    Some(submit(b, queue, events, |b| device(b, DeviceOp::Enqueue(kernel), &args)))
}

/// Makes a command, orders it after the awaited events, hands its own event back and gives the status.
fn submit(
    b: &mut Builder,
    queue: Value,
    events: Option<[Value; 3]>,
    make: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    let (queue, none) = (b.coerce(queue, Type::I64), b.long(0));
    let has_queue = b.compare(Predicate::NotEqual, queue, none);
    let event = b.when_else(has_queue, none, make);
    let is_made = b.compare(Predicate::NotEqual, event, none);
    if let Some([count, awaited, returned]) = events {
        let (first, has_list) = (b.int(0), b.compare_with(Predicate::NotEqual, count, 0));
        b.when(has_list, |b| {
            b.repeat([first], |b, [index]| {
                let earlier = element(b, awaited, index);
                device(b, DeviceOp::After, &[event, earlier]);
                let next = b.binary_by(Binary::Add, index, 1);
                (b.compare(Predicate::UnsignedLess, next, count), [next])
            });
        });
        let is_wanted = b.compare_with(Predicate::NotEqual, returned, 0);
        b.when(is_wanted, |b| b.store(returned, event, Space::Generic, 8));
    }
    let (success, failure) = (b.int(0), b.int(FAILURE as u64));
    b.select(is_made, success, failure)
}
