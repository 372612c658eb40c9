//! Joins the user's files, and refuses the mistakes that LLVM's linker lets through.

use crate::llvm_text::{Function, Module, instruction};
use crate::tools::{self, Tools};
use kernlens_front::{BuildError, Mangled};
use std::collections::{BTreeMap, BTreeSet};

pub fn link(tools: &Tools, texts: &[String]) -> Result<Module, BuildError> {
    let mut modules: Vec<_> = texts.iter().map(|text| Module::parse(text)).collect();
    check_declarations(&modules)?;
    let module = if modules.len() == 1 { modules.remove(0) } else { join(tools, modules)? };
    check_variables(&module).map(|()| module)
}

fn join(tools: &Tools, modules: Vec<Module>) -> Result<Module, BuildError> {
    let mut arguments = vec!["-S".into()];
    for (index, mut module) in modules.into_iter().enumerate() {
        // Each file that includes an `inline` function has a copy.
        let copies =
            module.functions.iter_mut().filter(|it| it.is_defined() && it.has("inlinehint") && !it.is_internal());
        copies.for_each(|function| function.set_linkage("weak_odr"));
        arguments.push(tools.save(&format!("file{index}.ll"), module.to_string())?);
    }
    match tools.attempt(tools::LINK, arguments, "")? {
        Ok(printed) => Ok(Module::parse(&printed.text())),
        Err(log) => Err(match log.split('\'').nth(1).filter(|_| log.contains("multiply defined")) {
            Some(name) => BuildError::Invalid(format!("`{name}` is defined in more than one file")),
            None => BuildError::Internal(format!("the files could not be linked\n{log}")),
        }),
    }
}

/// The types of the result and the parameters. Files may have different names for one struct.
fn signature(function: &Function) -> Vec<String> {
    let result = instruction::value_of(&function.lead).to_owned();
    let types = [result].into_iter().chain(function.params.iter().map(|param| instruction::type_of(param)));
    types.map(|ty| if ty.starts_with('%') { "struct".to_owned() } else { ty }).collect()
}

/// LLVM would take such a call for one that is never reached, and delete the code around it.
fn check_declarations(modules: &[Module]) -> Result<(), BuildError> {
    let shared = modules.iter().flat_map(|it| &it.functions).filter(|it| it.is_defined() && !it.is_internal());
    let definitions: BTreeMap<_, _> = shared.map(|function| (&function.name, function)).collect();
    for module in modules {
        let disagrees = |it: &&Function| definitions.get(&it.name).is_some_and(|real| signature(real) != signature(it));
        if let Some(declared) = module.functions.iter().filter(|it| !it.is_defined()).find(disagrees) {
            let mut lines = module.functions.iter().flat_map(Function::lines);
            let call = lines.find(|line| instruction::callee(line) == Some(&declared.name));
            let problem = "is declared with other types than it is defined with";
            return Err(BuildError::Invalid(complaint(module, call, &declared.name, problem)));
        }
    }
    Ok(())
}

fn check_variables(module: &Module) -> Result<(), BuildError> {
    let variables = || module.lines.iter().filter(|line| line.starts_with('@')).filter_map(|it| it.split_once(" = "));
    // Names with two underscores are the compiler's own.
    let is_missing = |(name, rest): &(&str, &str)| rest.starts_with("external ") && !name.starts_with("@__");
    let missing: BTreeSet<_> = variables().filter(is_missing).map(|(name, _)| name).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let reached = module.depths_below(Function::is_kernel);
    let code = module.functions.iter().filter(|it| reached.contains_key(&it.name)).flat_map(Function::lines);
    let uses = code.map(|line| (Some(line), line.as_str())).chain(variables().map(|(_, value)| (None, value)));
    for (line, text) in uses {
        if let Some(name) = instruction::names(text, '@').find(|name| missing.contains(name)) {
            let problem = "is declared, but none of the files defines it";
            return Err(BuildError::Invalid(complaint(module, line, &name[1..], problem)));
        }
    }
    Ok(())
}

fn complaint(module: &Module, line: Option<&String>, symbol: &str, problem: &str) -> String {
    let place = line.and_then(|line| module.metadata.place_of(line)).map(|place| format!("{place}: "));
    let name = Mangled::parse(symbol).map_or(symbol, |mangled| mangled.name);
    format!("{}`{}` {problem}", place.unwrap_or_default(), name.trim_start_matches(crate::llvm_text::BODY_PREFIX))
}
