//! A compute construct as kernels, and the host code that launches them.

mod size;
mod steps;

use crate::analysis::{Effects, Trips, is_exposed};
use crate::device::{Argument, DeviceCode, Kernel, Sharing};
use crate::directive::{DATA_CLAUSES, Kind};
use crate::schedule::{Levels, Private, Reduction, Setting, Shape};
use crate::tree::{Expr, Function, Marked, Program, Stmt, VarId};
use crate::{Diagnostic, Result, Variant, malformed, quote, unsupported};
use std::collections::BTreeSet;

/// The gangs that combine the results of a reduction of arrays.
const FINISHING_GANGS: u32 = 64;

/// What the host must provide for the launches, and what there is to say about them.
#[derive(Default)]
pub struct Launches {
    pub text: String,
    /// The variables that the run-time library must find in the present table.
    pub data: BTreeSet<VarId>,
    pub hoisted: Vec<VarId>,
    pub has_tests: bool,
    /// Each with its place, and that of its loop if it gives a schedule.
    pub remarks: Vec<(usize, Option<usize>, String)>,
    pub warnings: Vec<Diagnostic>,
}

pub struct Region<'r, 'e> {
    setting: Setting<'e>,
    marked: &'e Marked<'e>,
    function: &'e Function<'e>,
    device_pointers: BTreeSet<VarId>,
    /// Variables that the region writes. Not the indices of the loops that the host is running.
    written: BTreeSet<VarId>,
    host_indices: Vec<VarId>,
    code: &'r mut DeviceCode,
    launches: Launches,
}

impl<'r, 'e> Region<'r, 'e> {
    /// `visible` are the directives whose data clauses apply, its own included.
    pub fn launches(
        program: &'e Program<'e>,
        function: &'e Function<'e>,
        (marked, body): (&'e Marked<'e>, &'e Stmt<'e>),
        visible: &[&Marked],
        code: &'r mut DeviceCode,
        variant: Variant,
    ) -> Result<Launches> {
        let named = |clauses| visible.iter().flat_map(move |it| it.variables(clauses)).map(|(variable, ..)| variable);
        let (kind, effects) = (marked.directive.kind, Effects::of(program, body));
        let own = if marked.directive.is_combined() { &["firstprivate"][..] } else { &["private", "firstprivate"] };
        let gang_private: BTreeSet<_> = marked.variables(own).into_iter().map(|(variable, ..)| variable).collect();
        let reductions = if marked.directive.is_combined() { Vec::new() } else { Reduction::all_of(program, marked)? };
        let in_memory = named(&DATA_CLAUSES)
            .filter(|it| program.variables[*it].ty.is_number() && !gang_private.contains(it))
            .collect();
        let mut setting = Setting {
            program,
            kind,
            variant,
            function: &function.body,
            region: body,
            in_memory,
            gang_private,
            reductions,
        };
        setting.in_memory.extend(results(program, marked, body));
        let (device_pointers, written) = (named(&["deviceptr"]).collect(), effects.written());
        let (host_indices, launches) = Default::default();
        let mut region = Self { setting, marked, function, device_pointers, written, host_indices, code, launches };
        region.launches.text =
            if kind == Kind::Kernels { region.steps(body)? } else { region.launch(body, None, false)? };
        Ok(region.launches)
    }

    /// Whether the host has its value.
    fn is_known(&self, variable: VarId) -> bool {
        let is_steady = !self.written.contains(&variable) && !self.device_pointers.contains(&variable);
        self.host_indices.contains(&variable) || (self.setting.is_outer(variable) && is_steady)
    }

    /// `is_fragment` says that the code is only part of a statement.
    fn sharing(&self, variable: VarId, code: &'e Stmt<'e>, effects: &Effects, is_fragment: bool) -> Result<Sharing> {
        let (setting, program) = (&self.setting, self.setting.program);
        let (about, is_written) = (&program.variables[variable], effects.written().contains(&variable));
        let clauses = self.marked.variables(&["private", "firstprivate"]);
        let named = clauses.into_iter().find(|(named, ..)| *named == variable && setting.gang_private.contains(named));
        if let Some((_, clause, item)) = named {
            let copy = Private::of(program, self.marked, item)?;
            if clause.name == "private" {
                return Ok(Sharing::Private(copy));
            } else if !matches!(&copy.shape, Shape::Fixed(ty) if ty.is_scalar()) {
                return Ok(Sharing::FirstPrivate(copy, effects.writes_through(variable)));
            }
        }
        let is_kernels = setting.kind == Kind::Kernels;
        let is_kept = setting.in_memory.contains(&variable)
            || (is_kernels && (is_fragment || setting.is_live_after(code, variable)));
        let is_temporary = about.ty.is_scalar() && is_written && !is_kept && !is_exposed(program, code, variable);
        Ok(match () {
            () if is_temporary => Sharing::Private(Private::whole(program, variable)),
            () if self.host_indices.contains(&variable) => Sharing::Value,
            () if self.launches.hoisted.contains(&variable) => Sharing::Memory,
            () if about.ty.is_pointer() && is_written && is_kept => {
                return unsupported(
                    code.span.start,
                    format!("a `kernels` region that changes the pointer `{}`", about.name),
                );
            }
            () if about.ty.is_pointer() && self.device_pointers.contains(&variable) => Sharing::DevicePointer,
            () if about.ty.is_pointer() => Sharing::Pointer,
            () if !about.ty.is_number() || setting.in_memory.contains(&variable) => Sharing::Memory,
            () if is_kernels && self.written.contains(&variable) => Sharing::Memory,
            () if is_kernels && about.has_address && !about.is_const => Sharing::Current,
            () => Sharing::Value,
        })
    }

    fn launch(&mut self, code: &'e Stmt<'e>, test: Option<&'e Expr>, is_fragment: bool) -> Result<String> {
        let (program, kind, at) = (self.setting.program, self.setting.kind, code.unwrapped().span.start);
        let (effects, is_spread) = (Effects::of(program, code), kind != Kind::Serial);
        if effects.opaque.is_none()
            && !effects.accesses.iter().any(|access| access.writes)
            && kind == Kind::Kernels
            && test.is_none()
        {
            return Ok(String::new());
        }
        let schedule = self.setting.schedule(code, Levels { gangs: is_spread, lanes: is_spread })?;
        let mut used = effects.free();
        used.extend(self.launches.hoisted.iter().filter(|it| code.span.contains(&program.variables[**it].declared)));
        let mut reductions = Vec::<Reduction>::new();
        let of_loops = schedule.plans.values().filter(|plan| plan.on_gangs).flat_map(|plan| &plan.reductions);
        for reduction in self.setting.reductions.iter().chain(of_loops) {
            let variable = reduction.copy.variable;
            match reductions.iter().find(|known| known.copy.variable == variable) {
                Some(known) if known.operator != reduction.operator => {
                    return malformed(
                        at,
                        format!("`{}` has two reduction operators in one region", program.variables[variable].name),
                    );
                }
                None if used.contains(&variable) && !self.setting.gang_private.contains(&variable) => {
                    reductions.push(reduction.clone())
                }
                _ => {}
            }
        }
        let mut variables = Vec::new();
        for variable in used {
            let is_reduced =
                reductions.iter().any(|it| it.copy.variable == variable) && program.variables[variable].ty.is_number();
            let sharing =
                if is_reduced { Sharing::Memory } else { self.sharing(variable, code, &effects, is_fragment)? };
            self.launches.data.extend(matches!(sharing, Sharing::Memory | Sharing::Pointer).then_some(variable));
            variables.push((variable, sharing));
        }

        let size = self.size(code, &schedule, effects.spreads_over_gangs && kind == Kind::Parallel);
        let line = program.probe.place(at).line;
        let name = self.code.kernel_name(&self.function.name, line, self.setting.variant);
        let finishing_gangs = if reductions.iter().all(|it| program.variables[it.copy.variable].ty.is_number()) {
            1
        } else {
            FINISHING_GANGS
        };
        let finisher = if reductions.is_empty() { "0".into() } else { quote(format!("{name}_red")) };
        let (setting, host_indices) = (&self.setting, &self.host_indices);
        let is_on_host = &|variable| host_indices.contains(&variable) || setting.is_outer(variable);
        let (hoisted, rank) = (&self.launches.hoisted[..], size.rank);
        let kernel =
            Kernel { name, body: code, test, schedule: &schedule, variables, reductions, hoisted, rank, is_on_host };
        let written = kernel.write(program, self.code, setting.variant)?;
        let fields = format!(
            "&{}, {}, {finisher}, {line}, {}, {finishing_gangs}, {}",
            self.code.unit,
            quote(&kernel.name),
            size.fields,
            u8::from(written.follows_pointers)
        );
        if !is_fragment {
            self.describe(code, &schedule, &size);
        }
        self.launches.warnings.extend(schedule.warnings);
        Ok(launch_text(&fields, &written.arguments))
    }
}

/// Scalars that a region is plainly meant to hand back, though no clause says so.
pub fn results(program: &Program, marked: &Marked, body: &Stmt) -> Vec<VarId> {
    let named =
        |marked: &Marked, clauses| Vec::from_iter(marked.variables(clauses).into_iter().map(|(variable, ..)| variable));
    let mut results = named(marked, &["reduction"]);
    for it in body.loops() {
        let Some(own) = &it.marked else { continue };
        let mut sums = named(own, &["reduction"]);
        if marked.directive.kind == Kind::Parallel && !it.has("seq") {
            sums.extend(Trips::of(program, it).carried.iter().filter(|it| it.operator.is_some()).map(|it| it.variable));
        }
        results.extend(sums.into_iter().filter(|&variable| is_exposed(program, body, variable)));
    }
    // An atomic update has no other purpose, and routines and objects share their variables with the whole program.
    let is_member = |variable: VarId| program.variables[variable].host.starts_with("this->");
    for access in
        Effects::of(program, body).accesses.iter().filter(|it| it.writes && !it.is_inner && it.path.is_empty())
    {
        let is_update = access.is_atomic && access.root.is_some_and(|root| is_exposed(program, body, root));
        results.extend(access.root.filter(|&root| is_update || access.expr.is_none() || is_member(root)));
    }
    let (private, is_outer) = (named(marked, &["private", "firstprivate"]), |at| !body.span.contains(at));
    results.retain(|it| {
        program.variables[*it].ty.is_number() && is_outer(&program.variables[*it].declared) && !private.contains(it)
    });
    results
}

fn launch_text(fields: &str, arguments: &[Argument]) -> String {
    let (mut values, mut list) = (String::new(), String::new());
    for (index, Argument { kind, name, value, pointer, offset, size }) in arguments.iter().enumerate() {
        values.extend(value.as_ref().map(|ty| format!("const {ty} __kl_value{index} = ({ty})({pointer}); ")));
        let pointer = if value.is_some() { format!("&__kl_value{index}") } else { pointer.clone() };
        list += &format!("{{__kl_{kind}, {}, {pointer}, (long)({offset}), (long)({size})}}, ", quote(name));
    }
    format!(
        "{{ {values}const struct __kl_argument __kl_arguments[] = {{{list}{{0}}}}; \
         const struct __kl_launch __kl_kernel = {{{fields}, {}, __kl_arguments}}; __kl_run(&__kl_compute, &__kl_kernel); }} ",
        arguments.len()
    )
}
