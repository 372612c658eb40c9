//! Names for assemblers that only know ASCII.

use super::{Module, instruction, unescape};
use std::collections::BTreeSet;

/// Spells each other byte as `_` and two digits. Returns the old and the new names of the kernels that this changes.
pub fn use_ascii_names(module: &mut Module) -> Vec<(String, String)> {
    let spelled = |name: &str| name.trim_matches('"').replace('\\', "_");
    let is_foreign = |name: &&str| name.starts_with('"') && name.contains('\\');
    let kernels = module.kernels().map(|kernel| kernel.name.as_str()).filter(is_foreign);
    let renamed = kernels.map(|name| (String::from_utf8_lossy(&unescape(name)).into_owned(), spelled(name))).collect();
    let variables = module.lines.iter().flat_map(|line| instruction::names(line, '@')).map(|name| &name[1..]);
    let names: BTreeSet<_> =
        module.functions.iter().map(|it| it.name.as_str()).chain(variables).filter(is_foreign).collect();
    if !names.is_empty() {
        // `$` starts the name of a comdat.
        let mentions = names
            .iter()
            .flat_map(|name| ['@', '$'].map(|sigil| (format!("{sigil}{name}"), format!("{sigil}{}", spelled(name)))));
        *module = Module::parse(&mentions.fold(module.to_string(), |text, (old, new)| text.replace(&old, &new)));
    }
    renamed
}
