//! The work-group and sub-group functions that pass values between work-items. They order no memory.

use crate::machine::Machine;
use crate::machine::combine::{combined, identity};
use crate::memory::{Origin, Unset};
use crate::plan::{Node, tag};
use kernlens_evidence::{Kind, Meeting, Usage};
use kernlens_ir::{Collective, Group, Scalar};

/// A value, and its unset bits if it has any.
type Shared = (u64, Option<Unset>);

impl Machine<'_> {
    pub(in crate::machine) fn collective(&mut self, node: &Node, group: Group, collective: Collective, scalar: Scalar) {
        let (input, output, size) = (node.inputs[0], node.outputs[0], self.party_size(group));
        let (mut cluster, mut is_oversized) = (size, false);
        if let Some(&operand) = node.inputs.get(1) {
            self.report_unset(operand, node.site, |_, _| Usage::Argument("a work-group or sub-group function"));
            match collective {
                Collective::Shuffle => {}
                Collective::Broadcast => self.require_agreement(node, Meeting::Collective(group), &[operand]),
                _ => {
                    let asked = self.value(operand, self.active.first) as usize;
                    (cluster, is_oversized) = (if asked == 0 { size } else { asked.min(size) }, asked > size);
                }
            }
        }
        let own = |lane: usize| (self.value(input, lane), self.taints.at(input, lane).copied());
        let (checks_floats, mut steps) = (scalar.is_float() && self.stage.checks.has(Kind::FpException), Vec::new());
        let mut join = |combine, a: Shared, b: Shared| {
            steps.extend((checks_floats && a.1.or(b.1).is_none()).then_some((combine, [a.0, b.0])));
            (
                combined(combine, scalar, a.0, b.0),
                a.1.or(b.1).map(|unset| Unset { bits: scalar.ones(), is_padding: false, ..unset }),
            )
        };
        let lanes: Vec<_> = self.active.mask.iter().collect();
        let mut results = Vec::<Shared>::with_capacity(lanes.len());
        for members in lanes.chunk_by(|a, b| a / cluster == b / cluster) {
            let (start, values) = (members[0] / size * size, members.iter().map(|&lane| own(lane)));
            let for_all = |result: Option<Shared>| std::iter::repeat_n(result.unwrap_or_default(), members.len());
            match collective {
                _ if is_oversized => results.extend(for_all(Some(self.absent(node, scalar)))),
                Collective::First => results.extend(for_all(Some(own(members[0])))),
                Collective::Reduce(combine) => results.extend(for_all(values.reduce(|a, b| join(combine, a, b)))),
                Collective::InclusiveScan(combine) | Collective::ExclusiveScan(combine) => {
                    let mut total = None;
                    for value in values {
                        let before = total.replace(total.map_or(value, |total| join(combine, total, value)));
                        let result = if let Collective::InclusiveScan(_) = collective { total } else { before };
                        results.push(result.unwrap_or((identity(combine, scalar), None)));
                    }
                }
                Collective::Ballot => {
                    let vote = |(&lane, (value, unset)): (&usize, Shared)| {
                        (
                            value << (lane % 64 - start % 64),
                            unset.map(|unset| Unset { bits: 1 << (lane - start), ..unset }),
                        )
                    };
                    let add = |a: Shared, b: Shared| (a.0 | b.0, a.1.into_iter().chain(b.1).reduce(Unset::join));
                    results.extend(for_all(members.iter().zip(values).take(64).map(vote).reduce(add)));
                }
                Collective::Shuffle | Collective::Broadcast => results.extend(members.iter().map(|&lane| {
                    let source = Some(self.value(node.inputs[1], lane) as usize)
                        .filter(|&number| number < size)
                        .map(|number| start + number);
                    source
                        .filter(|&source| source < self.geometry.lanes && self.active.mask.contains(source))
                        .map_or_else(|| self.absent(node, scalar), own)
                })),
            }
        }
        for (combine, operands) in steps {
            self.check_combined(node.site, self.active.first, combine, scalar, operands);
        }
        self.registers.fill_from(output, &self.active, results.iter().map(|result| result.0));
        lanes
            .into_iter()
            .zip(results)
            .for_each(|(lane, (_, unset))| unset.into_iter().for_each(|unset| self.taints.set(output, lane, unset)));
    }

    /// The value of a work-item that takes no part. It is no fault until it is used.
    fn absent(&self, node: &Node, scalar: Scalar) -> Shared {
        let origin = Origin { site: node.site, context: self.context(), object: tag::NONE, offset: 0 };
        (0, self.tracks_unset().then_some(Unset { bits: scalar.ones(), origin: Some(origin), is_padding: false }))
    }
}
