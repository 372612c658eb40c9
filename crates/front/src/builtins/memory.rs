//! Built-ins that move data: vector loads and stores, asynchronous copies and `printf`.

use super::Call;
use kernlens_ir::{Builder, Conversion, Op, Scalar, Space, Type, Value, fence};

pub fn lower(b: &mut Builder, call: &Call) -> Option<Value> {
    match (call.name(), call.args) {
        ("printf", [_, ..]) => Some(b.push(Op::Printf, call.args, Type::I32)),
        ("__to_global", &[pointer]) => Some(confine(b, pointer, Space::Global)),
        ("__to_local", &[pointer]) => Some(confine(b, pointer, Space::Local)),
        ("__to_private", &[pointer]) => Some(confine(b, pointer, Space::Private)),
        ("get_fence", &[pointer]) => {
            let (is_local, local, global) =
                (b.push(Op::IsIn(Space::Local), &[pointer], Type::BOOL), b.int(fence::LOCAL), b.int(fence::GLOBAL));
            Some(b.select(is_local, local, global))
        }
        // Objects at program scope are never destroyed.
        ("__cxa_atexit", _) => Some(b.int(0)),
        // Only a hint, and allowed to name any address.
        ("prefetch", &[pointer, _]) => Some(pointer),
        ("async_work_group_copy", &[target, source, count, event]) => {
            let one = b.long(1);
            Some(async_copy(b, call, [target, source, count, one, one], event))
        }
        ("async_work_group_strided_copy", &[target, source, count, stride, event]) => {
            // The stride is that of the global side.
            let one = b.long(1);
            let gathers = call.param(0).space == Space::Local;
            let (target_stride, source_stride) = if gathers { (one, stride) } else { (stride, one) };
            Some(async_copy(b, call, [target, source, count, target_stride, source_stride], event))
        }
        ("wait_group_events", [_, _]) => Some(b.push(Op::WaitEvents, call.args, Type::VOID)),
        (name, &[offset, pointer]) => {
            let form = VectorForm::parse(name.strip_prefix("vload")?, call.ty)?;
            let (address, align) = form.address(b, pointer, offset);
            let loaded = b.load(address, form.stored, call.param(1).space, align);
            Some(b.cast(loaded, call.ty.scalar, true))
        }
        (name, &[mut value, offset, pointer]) => {
            let form = VectorForm::parse(name.strip_prefix("vstore")?, b.type_of(value))?;
            if form.stored != b.type_of(value) {
                let rounding = name.rsplit_once('_').and_then(|(_, mode)| mode.parse().ok());
                value = b.push(Op::Convert(Conversion { rounding, ..Conversion::cast(true) }), &[value], form.stored);
            }
            let (address, align) = form.address(b, pointer, offset);
            b.store(address, value, call.param(2).space, align);
            Some(value)
        }
        _ => None,
    }
}

/// The pointer if its object lies in the space, and otherwise null.
fn confine(b: &mut Builder, pointer: Value, space: Space) -> Value {
    let (is_in, null) = (b.push(Op::IsIn(space), &[pointer], Type::BOOL), b.constant(Type::PTR, 0));
    b.select(is_in, pointer, null)
}

fn async_copy(b: &mut Builder, call: &Call, extent: [Value; 5], event: Value) -> Value {
    let args = [&extent[..], &[b.coerce(event, Type::I64)]].concat();
    b.push(Op::AsyncCopy { element: call.param(0).ty.stride() }, &args, Type::I64)
}

/// How one of the `vload` or `vstore` functions lays its vectors out.
struct VectorForm {
    stored: Type,
    /// Whether they are aligned to their size, rather than packed.
    aligned: bool,
}

impl VectorForm {
    fn parse(suffix: &str, value: Type) -> Option<Self> {
        let aligned = suffix.starts_with("a_half");
        if aligned || suffix.starts_with("_half") {
            return Some(Self { stored: value.with_scalar(Scalar::F16), aligned });
        }
        (suffix.parse() == Ok(value.components)).then_some(Self { stored: value, aligned })
    }

    fn address(&self, b: &mut Builder, pointer: Value, offset: Value) -> (Value, u32) {
        let element = self.stored.scalar.bytes();
        let (step, align) = match self.aligned {
            true => (self.stored.stride(), self.stored.stride()),
            false => (element * u32::from(self.stored.components), element),
        };
        (b.offset(pointer, offset, step.into()), align)
    }
}
