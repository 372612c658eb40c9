//! Faults in what is computed.

use super::{Words, name, object_name};
use kernlens_evidence::{Exception, Origin, Space, Usage};

impl Words<'_> {
    pub(super) fn uninitialized(&mut self, usage: &Usage, origin: Option<&Origin>) {
        let named = origin.and_then(|origin| origin.element.as_ref()).filter(|element| !element.object.is_empty());
        let value = named.map_or("an uninitialised value".into(), |element| {
            format!("an uninitialised value from {}", name(element))
        });
        let (action, label) = match usage {
            Usage::Branch => (format!("branches on {value}"), "decides this branch"),
            Usage::Address | Usage::Pointer { .. } => {
                (format!("computes an address with {value}"), "used for this access")
            }
            Usage::Divisor => (format!("divides by {value}"), "used as a divisor here"),
            Usage::Stored(element) => (format!("stores {value} in {}", name(element)), "stored here"),
            Usage::Argument(function) => (format!("passes {value} to {function}"), "passed here"),
        };
        self.say(format!("{} {action}", self.item()), label);
        let Some(origin) = origin else { return };
        let Some(element) = &origin.element else {
            self.also(&origin.read, "takes the value of a work-item that is not in the group, or not at this call");
            return self
                .help("ask `get_local_size()` or, as sub-group sizes differ between devices, `get_sub_group_size()`");
        };
        if element.object.is_empty() {
            self.also(&origin.read, "the value comes from here");
            return self.help("if this is a function's result, return a value on every path");
        }
        self.also(&origin.read, &format!("{} is read here before any write", name(element)));
        let object = object_name(element);
        if element.space == Space::Global {
            return self.help(format!("write {object} from the host or in the kernel before it is read"));
        }
        self.also(&element.declared, &format!("{object} is declared here"));
    }

    pub(super) fn float_exception(&mut self, exception: Exception, operation: &str, operands: &[f64], result: f64) {
        let show = |&value: &f64| {
            if f64::from(value as f32) == value { format!("{:?}", value as f32) } else { format!("{value:?}") }
        };
        let operands: Vec<_> = operands.iter().map(show).collect();
        let computed = match operation {
            "+" | "-" | "*" | "/" => operands.join(&format!(" {operation} ")),
            function => format!("{function}({})", operands.join(", ")),
        };
        let label = match exception {
            Exception::Invalid if result.is_nan() => "the first NaN is made here",
            Exception::Invalid => "the value is out of the integer's range",
            Exception::DivideByZero => "an infinity is made here",
            Exception::Overflow => "the result is too large",
            Exception::Underflow => "the result is too small, and loses precision",
            Exception::Inexact => "the result is rounded",
            Exception::Denormal => "the result is denormal",
        };
        self.say(format!("{exception}: {} computes {computed}, which gives {}", self.item(), show(&result)), label);
    }

    pub(super) fn division_by_zero(&mut self, is_remainder: bool) {
        let action = if is_remainder { "takes a remainder modulo zero" } else { "divides by zero" };
        self.say(format!("{} {action}", self.item()), "the divisor is zero");
    }

    pub(super) fn overflow(&mut self, operator: char, [a, b]: [i64; 2], bits: u32) {
        let ty = if bits == 64 { "long" } else { "int" };
        self.say(format!("{} computes {a} {operator} {b}, which overflows `{ty}`", self.item()), "overflows here");
        let wider = if bits == 64 { "" } else { "compute in `long`, or " };
        self.help(format!("{wider}use `u{ty}` if wrapping is meant"));
    }

    pub(super) fn unreachable(&mut self) {
        self.say(format!("{} reaches a point that must not be reached", self.item()), "reached here");
        self.finding.notes.push(
            "this is a trap, `__builtin_unreachable()`, or the end of a C++ function that must return a value".into(),
        );
    }
}
