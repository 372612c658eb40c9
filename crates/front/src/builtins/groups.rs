//! The work-group and sub-group functions.

use super::Call;
use super::synchronisation::combine;
use kernlens_ir::builtin::{Builtin, Integer, Query};
use kernlens_ir::{Binary, Builder, Collective, Combine, Group, Op, Predicate, Scalar, Type, Value};

/// Builds the collectives of one call.
struct Members<'a> {
    b: &'a mut Builder,
    group: Group,
    by_all: bool,
}

pub fn lower(b: &mut Builder, call: &Call) -> Option<Value> {
    if let Some(relation) = call.name().strip_prefix("get_sub_group_").and_then(|name| name.strip_suffix("_mask")) {
        return mask(b, relation).map(|bits| to_ballot(b, bits));
    }
    let (group, name) = match call.name().strip_prefix("work_group_") {
        Some(name) => (Group::WorkGroup, name),
        None => (Group::SubGroup, call.name().strip_prefix("sub_group_")?),
    };
    let (is_partial, name) = name.strip_prefix("non_uniform_").map_or((false, name), |name| (true, name));
    let by_all = !is_partial
        && ["all", "any", "broadcast", "reduce", "scan"].contains(&name.split('_').next()?)
        && name != "broadcast_first";
    let mut members = Members { b, group, by_all };
    let result = members
        .combined(call, name)
        .or_else(|| members.exchanged(call, name))
        .or_else(|| read_ballot(members.b, call, name))?;
    Some(b.cast(result, call.ty.scalar, false))
}

/// The first work-item's value, for calls that the group makes as one.
pub fn from_first(b: &mut Builder, group: Group, value: Value) -> Value {
    Members { b, group, by_all: true }.push(Collective::First, &[value])
}

/// A work-item's number within its group.
pub fn own_number(b: &mut Builder, group: Group) -> Value {
    query(b, if group == Group::WorkGroup { Query::LocalLinearId } else { Query::SubGroupLocalId })
}

fn query(b: &mut Builder, query: Query) -> Value {
    b.builtin(Builtin::Query(query), &[], Type::I32)
}

impl Members<'_> {
    fn push(&mut self, collective: Collective, args: &[Value]) -> Value {
        let ty = if collective == Collective::Ballot { Type::I64 } else { self.b.type_of(args[0]) };
        self.b.push(Op::Collective { group: self.group, collective, by_all: self.by_all }, args, ty)
    }

    fn truth(&mut self, value: Value) -> Value {
        self.b.compare_with(Predicate::NotEqual, value, 0)
    }

    fn reduce(&mut self, combine: Combine, value: Value) -> Value {
        let whole = self.b.int(0);
        self.push(Collective::Reduce(combine), &[value, whole])
    }

    /// Votes, reductions and scans.
    fn combined(&mut self, call: &Call, name: &str) -> Option<Value> {
        let &value = call.args.first()?;
        let (form, operation) = match name {
            "all" => ("reduce_logical", "and"),
            "any" => ("reduce_logical", "or"),
            "all_equal" => {
                let first = self.push(Collective::First, &[value]);
                let equal =
                    if self.b.type_of(value).scalar.is_float() { Predicate::FloatEqual } else { Predicate::Equal };
                let is_equal = self.b.compare(equal, value, first);
                return Some(self.reduce(Combine::And, is_equal));
            }
            _ => name.rsplit_once('_')?,
        };
        let combine = combine(operation, call.param(0).signed)?;
        let (form, value) = form.strip_suffix("_logical").map_or((form, value), |form| (form, self.truth(value)));
        Some(match (form, call.args) {
            ("reduce", _) => self.reduce(combine, value),
            ("clustered_reduce", &[_, cluster]) => self.push(Collective::Reduce(combine), &[value, cluster]),
            ("scan_inclusive", _) => self.push(Collective::InclusiveScan(combine), &[value]),
            ("scan_exclusive", _) => self.push(Collective::ExclusiveScan(combine), &[value]),
            _ => return None,
        })
    }

    /// Whatever passes values between work-items unchanged.
    fn exchanged(&mut self, call: &Call, name: &str) -> Option<Value> {
        let own = own_number(self.b, self.group);
        let b = &mut *self.b;
        let source = match (name, call.args) {
            ("elect", []) => {
                let first = self.push(Collective::First, &[own]);
                return Some(self.b.compare(Predicate::Equal, first, own));
            }
            ("broadcast_first", &[value]) => return Some(self.push(Collective::First, &[value])),
            ("ballot", &[value]) => {
                let truth = self.truth(value);
                let bits = self.push(Collective::Ballot, &[truth]);
                return Some(to_ballot(self.b, bits));
            }
            ("broadcast", &[value, ref ids @ ..]) => {
                let source = linear_id(b, self.group, ids)?;
                return Some(self.push(Collective::Broadcast, &[value, source]));
            }
            ("shuffle", &[_, source]) => source,
            ("shuffle_xor", &[_, mask]) => b.binary(Binary::Xor, own, mask),
            ("shuffle_up", &[_, delta]) => b.binary(Binary::Sub, own, delta),
            ("shuffle_down", &[_, delta]) => b.binary(Binary::Add, own, delta),
            ("rotate" | "clustered_rotate", &[_, delta, ref cluster @ ..]) => {
                let size = cluster.first().copied().unwrap_or_else(|| query(b, Query::MaxSubGroupSize));
                let (moved, within) = (b.binary(Binary::Add, own, delta), b.binary_by(Binary::Sub, size, 1));
                let changed = b.binary(Binary::Xor, moved, own);
                let changed = b.binary(Binary::And, changed, within);
                b.binary(Binary::Xor, own, changed)
            }
            _ => return None,
        };
        Some(self.push(Collective::Shuffle, &[call.args[0], source]))
    }
}

/// The number of the work-item with these local ids, or one that no work-item has.
fn linear_id(b: &mut Builder, group: Group, ids: &[Value]) -> Option<Value> {
    if let (&[id], Type::I32) = (ids, b.type_of(*ids.first()?)) {
        return Some(id);
    }
    let (mut number, nobody) = (b.long(0), b.long(u32::MAX.into()));
    for (dimension, &id) in ids.iter().enumerate().rev() {
        let (dimension, id) = (b.int(dimension as u64), b.cast(id, Scalar::I64, false));
        let size = if ids.len() == 1 || group == Group::SubGroup {
            nobody
        } else {
            b.builtin(Builtin::Query(Query::LocalSize), &[dimension], Type::I64)
        };
        let (rows, is_valid) = (b.binary(Binary::Mul, number, size), b.compare(Predicate::UnsignedLess, id, size));
        let placed = b.binary(Binary::Add, rows, id);
        number = b.select(is_valid, placed, nobody);
    }
    Some(b.cast(number, Scalar::I32, false))
}

/// A sub-group has at most 64 work-items, so the upper half of a `uint4` stays zero.
fn to_ballot(b: &mut Builder, bits: Value) -> Value {
    let zero = b.long(0);
    let halves = b.build(&[bits, zero]);
    b.bitcast(halves, Type::vector(Scalar::I32, 4))
}

/// The ids that stand in a relation such as `lt` to this one, or `all` of them. A partial sub-group counts as whole.
fn mask(b: &mut Builder, relation: &str) -> Option<Value> {
    let (own, size) = (query(b, Query::SubGroupLocalId), query(b, Query::MaxSubGroupSize));
    let last = b.binary_by(Binary::Sub, size, 1);
    let [own, last] = [own, last].map(|number| {
        let (one, number) = (b.long(1), b.cast(number, Scalar::I64, false));
        b.binary(Binary::ShiftLeft, one, number)
    });
    let [below_own, below_last] = [own, last].map(|bit| b.binary_by(Binary::Sub, bit, 1));
    let (through_own, all) = (b.binary(Binary::Or, own, below_own), b.binary(Binary::Or, last, below_last));
    Some(match relation {
        "eq" => own,
        "lt" => below_own,
        "le" => through_own,
        "gt" => b.binary(Binary::Xor, all, through_own),
        "ge" => b.binary(Binary::Xor, all, below_own),
        "all" => all,
        _ => return None,
    })
}

fn read_ballot(b: &mut Builder, call: &Call, name: &str) -> Option<Value> {
    let (relation, function) = match name {
        "inverse_ballot" | "ballot_bit_extract" => ("eq", Integer::Popcount),
        "ballot_bit_count" => ("all", Integer::Popcount),
        "ballot_inclusive_scan" => ("le", Integer::Popcount),
        "ballot_exclusive_scan" => ("lt", Integer::Popcount),
        "ballot_find_lsb" => ("all", Integer::Ctz),
        "ballot_find_msb" => ("all", Integer::Clz),
        _ => return None,
    };
    let halves = b.bitcast(*call.args.first()?, Type::vector(Scalar::I64, 2));
    let (bits, considered) = match *call.args {
        [_, index] => {
            let (in_low, low, high) =
                (b.compare_with(Predicate::UnsignedLess, index, 64), b.extract(halves, 0), b.extract(halves, 1));
            let (half, index) = (b.select(in_low, low, high), b.cast(index, Scalar::I64, false));
            (b.binary(Binary::UnsignedShiftRight, half, index), b.long(1))
        }
        _ => (b.extract(halves, 0), mask(b, relation)?),
    };
    let bits = b.binary(Binary::And, bits, considered);
    let result = b.builtin(Builtin::Integer { function, signed: false }, &[bits], Type::I64);
    Some(if function == Integer::Clz { b.binary_by(Binary::Xor, result, 63) } else { result })
}
