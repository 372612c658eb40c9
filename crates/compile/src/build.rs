//! One build for one target, from the sources to the product.

use crate::feedback::{self, Feedback};
use crate::listing::{self, Listing};
use crate::llvm_text::{self, Function, Module, instruction};
use crate::outline::Outline;
use crate::resources::{Resources, mix};
use crate::target::{Target, amd, nvidia, spirv, x86};
use crate::tools::{self, Tools};
use crate::{Compiled, Product, Request, builtins, linking, tuning, work_group};
use kernlens_front::{BuildError, Compiler, Format, Source, clang, precompiled};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const REMARKS: &str = "remarks.yaml";

struct Build<'a> {
    request: &'a Request,
    target: &'a Target,
    tools: Tools,
    /// Headers, and the libraries of `-Minline=lib`.
    more_sources: Vec<Source>,
    compiled: Compiled,
}

pub fn run(request: &Request, target: &Target) -> Result<Compiled, BuildError> {
    if *target == Target::Precompiled {
        return precompile(request);
    }
    let mut build =
        Build { request, target, tools: Tools::new()?, more_sources: Vec::new(), compiled: Compiled::default() };
    let module = build.read()?;
    build.generate(module)?;
    Ok(build.compiled)
}

fn precompile(request: &Request) -> Result<Compiled, BuildError> {
    let compiler = Compiler::in_this_executable()?;
    let builds: Vec<_> =
        request.sources.iter().map(|source| compiler.build(source, &request.options)).collect::<Result<_, _>>()?;
    let module = kernlens_ir::link(builds.iter().map(|build| &build.module))
        .map_err(|error| BuildError::Invalid(error.to_string()))?;
    if let Some(problem) = module.unresolved() {
        return Err(BuildError::Invalid(problem));
    }
    let product = match request.product {
        Product::Assembly => module.to_string().into_bytes(),
        _ => precompiled::write(&module),
    };
    let logs: Vec<_> = builds.iter().map(|build| build.log.as_str()).filter(|log| !log.is_empty()).collect();
    Ok(Compiled { product, log: logs.join("\n"), ..Compiled::default() })
}

impl Build<'_> {
    fn sources(&self) -> Vec<&Source> {
        self.request.sources.iter().chain(&self.more_sources).collect()
    }

    /// The unoptimised program, with its built-ins.
    fn read(&mut self) -> Result<Module, BuildError> {
        let Request { sources, options, flags, .. } = self.request;
        let libraries = flags.values("-Minline=lib").into_iter().map(|path| Source::read(Path::new(path)));
        let libraries = libraries.collect::<Result<Vec<_>, _>>()?;
        let arguments = [self.target.clang_arguments(), tuning::clang_arguments(flags, self.target)].concat();
        let (mut texts, mut logs) = (Vec::new(), Vec::new());
        for source in sources.iter().chain(&libraries) {
            if source.format() != Format::Text {
                let path = source.path().display();
                return Err(BuildError::Invalid(format!(
                    "`{path}` is a binary, and code for {} is made from source",
                    self.target
                )));
            }
            let output = clang::run(&arguments, &self.tools.toolchain, source, options)?;
            texts.push(without_constructor_keys(&String::from_utf8_lossy(&output.bitcode)));
            logs.extend((!output.log.is_empty()).then_some(output.log));
            self.more_sources.extend(output.headers);
        }
        self.more_sources.extend(libraries);
        self.compiled.log = logs.join("\n");
        let mut module = linking::link(&self.tools, &texts)?;
        if matches!(self.target, Target::Nvidia(_) | Target::Amd(_)) {
            let renamed = llvm_text::use_ascii_names(&mut module).into_iter();
            self.compiled
                .notes
                .extend(renamed.map(|(old, new)| format!("on GPUs, the kernel `{old}` is called `{new}`")));
        }
        refuse_recursion(&module)?;
        if self.target.is_narrow_cpu() {
            x86::narrow::check_layouts(&module)?;
        }
        let is_complete = matches!(self.target, Target::Spirv { .. });
        let module = if is_complete { module } else { builtins::link(&self.tools, self.target, module, flags)? };
        builtins::check_complete(&module, self.target).map(|()| module)
    }

    fn generate(&mut self, mut module: Module) -> Result<(), BuildError> {
        let (flags, target) = (&self.request.flags, self.target);
        let outline = Outline::of(&module);
        let mut feedback = Feedback::new(flags, &outline);
        self.compiled.kernels = module.kernels().map(|kernel| self.describe(&module, kernel)).collect();
        if self.compiled.kernels.is_empty() {
            self.compiled.notes.push("the program has no kernels".into());
        }
        if flags.is_on("-Mipa=cg") {
            self.compiled.feedback = feedback::call_graph(&module, &outline);
        }
        for key in ["-Minline=name", "-Minline=except", "-Mipa=except"] {
            let unknown =
                flags.values(key).into_iter().filter(|name| outline.functions.iter().all(|it| it.name != *name));
            self.compiled.notes.extend(unknown.map(|name| format!("`{key}:{name}` names no function of the program")));
        }
        let libraries: Vec<_> =
            flags.values("-Minline=lib").iter().map(|it| it.trim_start_matches("./").to_owned()).collect();
        tuning::apply(&self.tools, &mut module, flags, target, &libraries)?;
        let is_guided = flags.is_on("-Mpfo") && !flags.is_on("-Mipa=nopfo") && flags.level() > 0;
        if is_guided && !matches!(target, Target::Spirv { .. }) {
            let notes = tuning::profile::apply(&mut module, flags, &self.sources(), &mut feedback);
            self.compiled.notes.extend(notes);
        }
        if target.is_cpu() {
            module = work_group::wrap_kernels(&self.tools, module, flags, target)?;
        }
        if is_guided {
            tuning::profile::mark_functions(&mut module);
        }
        let mut optimised = self.optimise(&module, &mut feedback)?;
        tuning::hide_helpers(&mut optimised);
        if target.is_cpu() {
            tuning::prefetch::apply(&mut optimised, flags);
            x86::supply_double_to_half(&mut optimised);
        }
        match target {
            Target::Spirv { .. } => self.finish_portable(optimised, module, &mut feedback)?,
            _ => self.finish_native(&optimised.to_string(), &mut feedback)?,
        }
        feedback.note_resources(target, &self.compiled.kernels);
        self.compiled.feedback += &feedback.render();
        Ok(())
    }

    /// What is known before any code is made.
    fn describe(&self, module: &Module, kernel: &Function) -> Resources {
        let sizes = kernel.attachment("reqd_work_group_size").map(|node| module.metadata.items(node));
        let required =
            sizes.map(|sizes| sizes.filter_map(|it| instruction::value_of(it).parse::<u64>().ok()).product());
        let reached = module.depths_below(|function| function.name == kernel.name);
        let lines = module.functions.iter().filter(|it| reached.contains_key(&it.name)).flat_map(Function::lines);
        let named: BTreeSet<_> = lines.flat_map(|line| instruction::names(line, '@')).collect();
        let variables = module.lines.iter().filter_map(|line| llvm_text::local_variable(line));
        let name = String::from_utf8_lossy(&llvm_text::unescape(&kernel.name)).into_owned();
        Resources {
            symbol: if self.target.is_cpu() { work_group::group_function(&name) } else { name.clone() },
            kernel: name,
            target: self.target.to_string(),
            group_size: required.unwrap_or(self.request.group_size),
            local_bytes: variables
                .filter(|(name, ..)| named.contains(name))
                .map(|(_, ty, _)| module.layout(ty).0)
                .sum(),
            ..Resources::default()
        }
    }

    fn optimise(&self, module: &Module, feedback: &mut Feedback) -> Result<Module, BuildError> {
        let mut arguments = tuning::opt_arguments(&self.request.flags, self.target);
        let explains = feedback::is_wanted(&self.request.flags);
        if explains {
            arguments.push(format!("-pass-remarks-output={REMARKS}"));
            arguments.push(format!("-pass-remarks-filter={}", feedback::PASSES));
        }
        let optimised = Module::parse(&self.tools.run(tools::OPT, arguments, module.to_string())?.text());
        if explains {
            let remarks = std::fs::read(self.tools.path(REMARKS)).map_err(BuildError::of_scratch)?;
            feedback.note_remarks(&String::from_utf8_lossy(&remarks), &optimised);
            feedback.note_parameters(module, &optimised);
            feedback.note_fusion(&optimised);
        }
        Ok(optimised)
    }

    fn finish_portable(
        &mut self,
        optimised: Module,
        written: Module,
        feedback: &mut Feedback,
    ) -> Result<(), BuildError> {
        let (binary, mut module) = match spirv::generate(&self.tools, optimised.clone()) {
            Ok(binary) => (binary, optimised),
            // The optimiser knows nothing of SPIR-V's rules, and can make what its back end cannot express.
            Err(error) => {
                let plain = self.tools.run(tools::OPT, ["-S", "-passes=globaldce"], written.to_string())?;
                let plain = Module::parse(&plain.text());
                let note = "the SPIR-V is not optimised, since LLVM could not express the optimised program";
                self.compiled.notes.push(note.into());
                feedback.forget();
                (spirv::generate(&self.tools, plain.clone()).map_err(|_| error)?, plain)
            }
        };
        let text = spirv::disassemble(&self.tools, &binary)?;
        for kernel in &mut self.compiled.kernels {
            kernel.count(spirv::opcodes(&text, &kernel.symbol).into_iter().map(|it| mix::of_mnemonic(self.target, it)));
        }
        self.compiled.product = binary;
        if self.request.product == Product::Assembly {
            let places = spirv::lines::mark(&mut module);
            let text = spirv::disassemble(&self.tools, &spirv::generate(&self.tools, module)?)?;
            self.compiled.product = spirv::lines::show(&text, &places, &self.sources()).into_bytes();
        }
        Ok(())
    }

    fn finish_native(&mut self, module: &str, feedback: &mut Feedback) -> Result<(), BuildError> {
        let (Request { flags, .. }, target, tools) = (self.request, self.target, &self.tools);
        // Debuggers and disassemblers only find a line table through a compilation unit.
        let has_units =
            flags.is_on("-g") && self.request.product == Product::Binary && !matches!(target, Target::Nvidia(_));
        let with_units =
            has_units.then(|| module.replace("emissionKind: DebugDirectivesOnly", "emissionKind: LineTablesOnly"));
        let module = with_units.as_deref().unwrap_or(module);
        let attempt = tools.attempt(tools::LLC, tuning::llc_arguments(flags, target), module);
        let assembly = match attempt.map_err(|crash| amd::explain_crash(target, module, crash))? {
            Ok(printed) if target.is_cpu() && !target.is_narrow_cpu() => x86::with_block_operations(printed.text()),
            Ok(printed) => printed.text(),
            Err(log) if log.contains("exceeds limit") || log.contains("asm") => return Err(BuildError::Invalid(log)),
            Err(log) => return Err(BuildError::Internal(format!("LLVM cannot make code for {target}\n{log}"))),
        };
        let (listing, kernels) = (Listing::read(&assembly), &mut self.compiled.kernels);
        let plain = if flags.is_on("-g") {
            listing::with_line_numbers(&assembly)
        } else {
            listing::without_line_numbers(&assembly)
        };
        feedback.note_code(&listing);
        for kernel in kernels.iter_mut() {
            kernel.count(listing.reached_from(&kernel.symbol).into_iter().map(|it| mix::of(target, it)));
        }
        let measures = self.request.measures || feedback::is_wanted(flags);
        self.compiled.notes.extend(match target {
            Target::Nvidia(gpu) if measures || kernels.iter().any(nvidia::may_not_fit) => {
                nvidia::measure(tools, *gpu, &plain, kernels)?
            }
            Target::X86(_) if measures => x86::measure(tools, target, &listing, kernels)?,
            Target::Amd(name) => {
                amd::measure(name, &assembly, kernels);
                Some("code for AMD GPUs is compiled and linked, but has never been run on one".into())
            }
            _ => None,
        });
        self.compiled.product = match (self.request.product, target) {
            (Product::Nothing, _) => Vec::new(),
            (Product::Assembly, _) => {
                listing::with_source_lines(&assembly, target.comment(), &self.sources()).into_bytes()
            }
            (Product::Binary, Target::Amd(_)) => amd::code_object(tools, target, &plain)?,
            (Product::Binary, Target::X86(_)) => target.assemble(tools, &plain)?,
            (Product::Binary, _) => plain.into_bytes(),
        };
        Ok(())
    }
}

/// For an inline variable, clang lists a pointer of a type that LLVM refuses. It only serves to drop duplicates.
fn without_constructor_keys(text: &str) -> String {
    let key = regex_lite::Regex::new(r"ptr addrspace\(1\) @\S+ \}").expect("the pattern is valid");
    match text.lines().find(|line| line.starts_with("@llvm.global_ctors")) {
        Some(list) => text.replace(list, &key.replace_all(list, "ptr null }")),
        None => text.to_owned(),
    }
}

/// OpenCL forbids it, and a barrier in it could not be compiled for a CPU.
fn refuse_recursion(module: &Module) -> Result<(), BuildError> {
    let mut calls: BTreeMap<_, BTreeSet<_>> =
        module.functions.iter().map(|it| (it.name.as_str(), it.callees().collect())).collect();
    let mut callers = BTreeMap::<_, Vec<_>>::new();
    calls
        .iter()
        .for_each(|(&caller, callees)| callees.iter().for_each(|&it| callers.entry(it).or_default().push(caller)));
    // Take away functions that call nothing, until only cycles and their callers are left.
    let mut leaves: Vec<_> = calls.iter().filter(|(_, callees)| callees.is_empty()).map(|(&name, _)| name).collect();
    while let Some(leaf) = leaves.pop() {
        for caller in callers.remove(leaf).unwrap_or_default() {
            leaves.extend(calls.get_mut(caller).is_some_and(|it| it.remove(leaf) && it.is_empty()).then_some(caller));
        }
    }
    let next = |name: &&str| calls.get(name)?.first().copied();
    let mut seen = BTreeSet::new();
    let mut walk = std::iter::successors(calls.values().find_map(|callees| callees.first().copied()), next);
    match walk
        .find(|name| !seen.insert(*name))
        .and_then(|name| crate::outline::Function::of(module.function(name)?, &module.metadata))
    {
        Some(it) => Err(BuildError::Invalid(format!(
            "{}:{}: `{}` calls itself, and OpenCL has no recursion",
            it.place.file, it.place.line, it.name
        ))),
        None => Ok(()),
    }
}
