//! Functions that device code calls. One lane runs each call, and the globals that it uses are extra parameters.

use super::storage::Owner;
use super::{Binding, DeviceCode, Space, Writer, mark};
use crate::directive::Kind;
use crate::schedule::{Levels, Setting};
use crate::tree::{Expr, Function, Op, Program, Type, VarId};
use crate::{Result, Variant, digest, unsupported};

fn fragment_name(name: &str, symbol: &str, unit: Option<&str>) -> String {
    format!("{}__{}", name.replace(|it: char| !it.is_alphanumeric(), "_"), digest((symbol, unit)) as u32)
}

fn globals(program: &Program, function: &Function) -> Vec<VarId> {
    program.summary(&function.name, &function.symbol).globals.keys().copied().collect()
}

/// Makes a routine available to other files.
pub fn export<'e>(program: &'e Program<'e>, code: &mut DeviceCode, function: &'e Function<'e>) -> Result {
    if let Some(&global) = globals(program, function).first() {
        let name = &program.variables[global].name;
        return unsupported(
            function.body.span.start,
            format!("a call from another file, since the routine uses `{name}`"),
        );
    }
    write(program, code, function, Vec::new()).map(|_| code.has_exports = true)
}

/// Returns its name.
fn write<'e>(
    program: &'e Program<'e>,
    code: &mut DeviceCode,
    function: &'e Function<'e>,
    mut callers: Vec<String>,
) -> Result<String> {
    let (at, globals) = (function.body.span.start, globals(program, function));
    let name = fragment_name(
        &function.name,
        &function.symbol,
        (function.is_static || !globals.is_empty()).then_some(&code.unit),
    );
    if callers.contains(&name) {
        return unsupported(at, format!("`{}`, which calls itself", function.name));
    } else if code.fragments.contains_key(&name) {
        return Ok(name);
    }
    let (in_memory, gang_private, reductions) = Default::default();
    let (body, kind, variant) = (&function.body, Kind::Routine, Variant::Fast);
    let setting = Setting { program, kind, variant, function: body, region: body, in_memory, gang_private, reductions };
    let gangs = program.routines.get(&function.name).is_some_and(|routine| routine.has("gang"));
    let schedule = setting.schedule(body, Levels { gangs, lanes: false })?;
    let mut writer = Writer::new(program, code, &schedule);
    callers.push(name.clone());
    writer.callers = callers;

    let mut letters = String::new();
    for (index, &variable) in function.parameters.iter().chain(&globals).enumerate() {
        let (about, is_own) = (&program.variables[variable], index < function.parameters.len());
        let (text, space) = (writer.fresh(&about.name), Space::Parameter(letters.matches('@').count() / 2));
        letters.extend((about.ty.is_pointer() || !is_own).then(|| space.letter()));
        let declaration = if is_own || about.ty.is_pointer() {
            writer.bindings.insert(variable, Binding { text: text.clone(), space: Space::Private, target: space });
            writer.spell(&about.ty, space, &text, at)?
        } else {
            writer.bind_through(variable, text.clone(), space, false);
            writer.pointer_to(about.ty.element().unwrap_or(&about.ty), space, &text, at)?
        };
        writer.parameters.push(declaration);
    }
    if function.parameters.iter().any(|&parameter| program.variables[parameter].ty.is_pointer()) {
        writer.result_target = Space::Parameter(0);
    }
    let parameters = if writer.parameters.is_empty() { "void".into() } else { writer.parameters.join(", ") };
    let head = writer.spell(&function.result, writer.result_target, &format!("{name}{letters}({parameters})"), at)?;
    let text = format!("{}static {head} {}", mark(at), writer.statement(body, Owner::Lane)?);
    writer.finish(name.clone(), &text);
    Ok(name)
}

impl<'e> Writer<'_, 'e> {
    pub fn call(&mut self, name: &str, symbol: &str, call: &'e Expr) -> Result<String> {
        let (program, at) = (self.program, call.span.start);
        let (fragment, globals) = match program.callee(name, symbol) {
            Some(function) => (write(program, self.code, function, self.callers.clone())?, globals(program, function)),
            None => match self.library_call(name, call)? {
                Some(text) => return Ok(text),
                None if program.routines.contains_key(name) && !symbol.is_empty() => {
                    (fragment_name(name, symbol, None), Vec::new())
                }
                None if symbol.is_empty() => return unsupported(at, format!("a call of `{name}`")),
                None => {
                    return crate::malformed(
                        at,
                        format!("`{name}` is called on the device, so it needs `#pragma acc routine`"),
                    );
                }
            },
        };
        let (mut texts, mut letters) = (Vec::new(), String::new());
        for argument in &call.parts {
            if matches!(argument.uncast().op, Op::Text(_)) {
                return unsupported(at, "a string literal as an argument");
            }
            letters.extend(argument.ty.element().map(|_| self.target_of(argument).unwrap_or(Space::Global).letter()));
            texts.push(self.expr(argument)?);
        }
        let summary = program.summary(name, symbol);
        for global in globals {
            let (about, binding) = (&program.variables[global], self.bindings.get(&global));
            let Some(binding) = binding.filter(|_| !(about.ty.is_pointer() && summary.globals[&global].0)) else {
                return unsupported(at, format!("`{name}`, which changes or hides the global `{}`", about.name));
            };
            letters += &if about.ty.is_pointer() { binding.target } else { binding.space }.letter();
            texts.push(format!("{}{}", if about.ty.element().is_some() { "" } else { "&" }, binding.text));
        }
        // What a routine does with its data is not known here.
        let holds_pointers = |ty: &Type| !ty.element().unwrap_or(ty).innermost().is_number();
        let globals = summary.globals.keys().map(|&global| &program.variables[global].ty);
        self.follows_pointers |= call.parts.iter().map(|it| &it.ty).chain(globals).any(holds_pointers);
        self.need(&fragment, letters.clone());
        Ok(format!("{fragment}{letters}({})", texts.join(", ")))
    }
}
