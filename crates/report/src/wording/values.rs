//! Faults in what is computed.

use super::{Words, name, object_name};
use kernlens_evidence::{Origin, Space, Usage};

impl Words<'_> {
    pub(super) fn uninitialized(&mut self, usage: &Usage, origin: Option<&Origin>) {
        let named = origin.filter(|origin| !origin.element.object.is_empty());
        let value = named.map_or("an uninitialised value".into(), |origin| {
            format!("an uninitialised value from {}", name(&origin.element))
        });
        let (action, label) = match usage {
            Usage::Branch => (format!("branches on {value}"), "decides this branch"),
            Usage::Address => (format!("computes an address with {value}"), "used for this access"),
            Usage::Divisor => (format!("divides by {value}"), "used as a divisor here"),
            Usage::Stored(element) => (format!("stores {value} in {}", name(element)), "stored here"),
            Usage::Argument(function) => (format!("passes {value} to {function}"), "passed here"),
        };
        self.say(format!("{} {action}", self.item()), label);
        let Some(origin) = origin else { return };
        if origin.element.object.is_empty() {
            self.also(&origin.read, "the value comes from here");
            return self.help("if this is a function's result, return a value on every path");
        }
        self.also(&origin.read, &format!("{} is read here before any write", name(&origin.element)));
        let object = object_name(&origin.element);
        if origin.element.space == Space::Global {
            return self.help(format!("write {object} from the host or in the kernel before it is read"));
        }
        self.also(&origin.element.declared, &format!("{object} is declared here"));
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
