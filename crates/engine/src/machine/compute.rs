//! Runs an operation in the cheapest way that the shapes of its operands allow.

use super::Machine;
use crate::plan::{Compute, Reg, Site};
use kernlens_evidence::{Fault, Kind};
use kernlens_lanes::{Form, IntOp, Mask, Operation, Shape, Spare, Width, affine, nonzero};

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn compute(&mut self, step: &Compute) {
        if self.taints.any() {
            self.compute_with_taints(step);
        } else if !self.registers.compute(&step.primitive, &step.inputs, step.output, &self.active) {
            self.compute_shapes(step);
        }
    }

    /// Returns the number of steps that it took, which is more than one if they were fused.
    #[inline(always)]
    pub(super) fn compute_from(&mut self, step: &Compute, pc: usize) -> usize {
        if step.may_fuse
            && step.inputs.iter().fold(0, |forms, &input| forms | self.registers.form(input) as u8) >= Form::Lanes as u8
            && let Some(length) = self.try_fused(pc)
        {
            return length;
        }
        self.compute(step);
        1
    }

    #[inline(never)]
    fn try_fused(&mut self, pc: usize) -> Option<usize> {
        let plan = (self.active.count > 1 && !self.taints.any()).then_some(self.stage.plan)?;
        let run = plan.fusions.warm(plan, pc, &self.registers)?;
        run.apply(&mut self.registers, &self.active, &self.geometry, &mut self.scratch).then_some(run.length)
    }

    #[inline(never)]
    fn compute_with_taints(&mut self, step: &Compute) {
        self.propagate(step);
        if !self.registers.compute(&step.primitive, &step.inputs, step.output, &self.active) {
            self.compute_shapes(step);
        }
    }

    #[inline(never)]
    fn compute_shapes(&mut self, step: &Compute) {
        let ([a, b, c], registers) = (step.inputs, &mut self.registers);
        let forms = registers.form(a) as u8 | registers.form(b) as u8 | registers.form(c) as u8;
        if forms == Form::Uniform as u8 || self.active.count == 1 {
            self.compute_once(step);
        } else if step.selects && registers.form(a) == Form::Uniform {
            registers.copy(step.output, if registers.base(a) != 0 { b } else { c }, false);
        } else if forms != Form::Affine as u8
            || !registers.compute_affine(&step.primitive, &step.inputs, step.output, &self.active)
        {
            self.compute_lanes(step);
        }
    }

    /// For operands that are the same in all active lanes.
    #[inline(never)]
    fn compute_once(&mut self, step: &Compute) {
        let value = |operand: usize| self.value(step.inputs[operand], self.active.first);
        let (result, fault) = (step.primitive.scalar)(value(0), value(1), value(2));
        if fault {
            self.report_arithmetic(step, self.active.mask.clone());
        }
        self.registers.set(step.output, Shape::uniform(result));
    }

    #[inline(never)]
    fn compute_lanes(&mut self, step: &Compute) {
        if !self.registers.compute_expanded(&step.primitive, &step.inputs, step.output, &self.active, &self.geometry) {
            self.compute_each_lane(step);
        }
    }

    #[inline(never)]
    fn compute_each_lane(&mut self, step: &Compute) {
        let mut faulty = Mask::none(self.geometry.lanes);
        self.registers.fill(step.output, &self.active, |registers, lane| {
            let value = |operand: usize| registers.value(step.inputs[operand], lane, &self.geometry);
            let (result, fault) = (step.primitive.scalar)(value(0), value(1), value(2));
            if fault {
                faulty.set(lane, true);
            }
            result
        });
        if !faulty.is_empty() {
            self.report_arithmetic(step, faulty);
        }
    }

    #[cold]
    fn report_arithmetic(&mut self, step: &Compute, mut lanes: Mask) {
        let Operation::Int(op, width) = step.operation else { return };
        let [a, b, _] = step.inputs;
        // An unset operand is the fault to report, and its value means nothing.
        self.taints.remove_tainted(b, &mut lanes);
        let by_zero = lanes.filter(|lane| op.is_division() && self.value(b, lane) == 0);
        lanes.remove(&by_zero);
        self.taints.remove_tainted(a, &mut lanes);
        let is_remainder = matches!(op, IntOp::SignedRem | IntOp::UnsignedRem);
        self.report(Kind::DivisionByZero, step.site, &by_zero, |_, _| Fault::DivisionByZero { is_remainder });
        self.report(Kind::SignedOverflow, step.site, &lanes, |machine, lane| Fault::Overflow {
            operator: match op {
                IntOp::SignedAdd => '+',
                IntOp::SignedSub => '-',
                IntOp::SignedMul => '*',
                IntOp::SignedRem => '%',
                _ => '/',
            },
            operands: [a, b].map(|input| width.signed(machine.value(input, lane))),
            bits: width.bits(),
        });
    }

    #[inline(always)]
    pub(super) fn value(&self, register: Reg, lane: usize) -> u64 {
        self.registers.value(register, lane, &self.geometry)
    }

    /// The register's value, if it is known to be the same in every active lane.
    #[inline(always)]
    pub(super) fn uniform(&self, register: Reg) -> Option<u64> {
        match self.registers.form(register) {
            Form::Uniform => Some(self.registers.base(register)),
            _ => (self.active.count == 1).then(|| self.value(register, self.active.first)),
        }
    }

    /// Runs an operation that cannot fault and is not a step of the plan.
    #[inline(never)]
    pub(super) fn apply(&mut self, operation: Operation, output: Reg, [a, b]: [Reg; 2]) {
        self.compute(&Compute::new(operation, output, [a, b, b], Site::default()));
    }

    /// Like [`Self::apply`] with a constant second operand.
    pub(super) fn apply_by(&mut self, op: IntOp, output: Reg, a: Reg, b: u64) {
        let width = self.registers.width(a);
        let limit = self.registers.spare(Spare::Limit, width);
        self.registers.set(limit, Shape::uniform(b & width.ones()));
        self.apply(Operation::Int(op, width), output, [a, limit]);
    }

    /// The active lanes in which a narrow register is not zero.
    #[inline(always)]
    pub(super) fn lanes_with(&mut self, register: Reg) -> Mask {
        if self.uniform(register) == Some(0) {
            return Mask::none(self.geometry.lanes);
        }
        let mut lanes = self.active.mask.clone();
        if self.uniform(register).is_none() {
            self.registers.prepare(register, &self.geometry);
            nonzero(self.registers.lanes(register), &mut lanes);
        }
        lanes
    }

    /// The active lanes whose unsigned value is at least `limit`, if there are any. Those that are unset are left out.
    #[inline(always)]
    pub(super) fn lanes_reaching(&mut self, register: Reg, limit: u64) -> Option<Mask> {
        let (shape, width) = (self.registers.shape(register), self.registers.width(register));
        let is_clear = match shape.form {
            Form::Uniform => shape.base < limit,
            Form::Affine => {
                affine::exact(&shape, width, false, &self.active).is_some_and(|range| (range.high as u64) < limit)
            }
            Form::Lanes => false,
        };
        if is_clear || limit > width.ones() { None } else { self.test_limit(register, limit) }
    }

    #[inline(never)]
    fn test_limit(&mut self, register: Reg, limit: u64) -> Option<Mask> {
        let tested = self.registers.spare(Spare::Tested, Width::Narrow);
        self.apply_by(IntOp::UnsignedLess, tested, register, limit);
        let mut lanes = self.active.mask.clone();
        lanes.remove(&self.lanes_with(tested));
        self.taints.remove_tainted(register, &mut lanes);
        self.taints.clear(tested);
        (!lanes.is_empty()).then_some(lanes)
    }
}
