//! From clang's tree to ours.

mod expression;
mod statement;
mod types;

use crate::directive::Kind;
use crate::dump::{Dump, Node};
use crate::tree::{Expr, Function, Op, Program, Type, VarId, Variable};
use crate::{Diagnostic, Options, Probe, Severity};
use std::collections::HashMap;
use types::Named;

const FUNCTIONS: [&str; 5] =
    ["FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXDestructorDecl", "CXXConversionDecl"];

/// Most maps are by clang's id of a declaration.
struct Lowering<'a> {
    program: Program<'a>,
    /// By name, with the offset of each declaration.
    types: HashMap<String, Vec<(usize, Named<'a>)>>,
    tags: HashMap<&'a str, Named<'a>>,
    records: HashMap<&'a str, usize>,
    /// Of labels and fields.
    offsets: HashMap<&'a str, usize>,
    enumerators: HashMap<&'a str, i128>,
    functions: HashMap<&'a str, &'a Node>,
    globals: HashMap<&'a str, &'a Node>,
    /// Definitions, each with what keeps its regions from being offloaded.
    bodies: Vec<(&'a Node, Option<&'static str>)>,
    variables: HashMap<String, VarId>,
    /// The values of constants.
    constants: HashMap<VarId, Expr>,
    /// References that device code declares, which become pointers.
    references: Vec<VarId>,
    is_device_code: bool,
}

pub fn program<'a>(probe: &'a Probe, dump: &'a Dump, options: &'a Options) -> Program<'a> {
    let (variables, records, functions, routines, declarations, placed, diagnostics, summaries) = Default::default();
    let program = Program {
        probe,
        options,
        variables,
        records,
        functions,
        routines,
        declarations,
        placed,
        diagnostics,
        summaries,
    };
    let (types, tags, records, offsets, enumerators, functions, globals, bodies, variables, constants, references) =
        Default::default();
    let mut lowering = Lowering {
        program,
        types,
        tags,
        records,
        offsets,
        enumerators,
        functions,
        globals,
        bodies,
        variables,
        constants,
        references,
        is_device_code: false,
    };
    let mut declarations = Vec::new();
    dump.declarations.iter().for_each(|node| lowering.index(node, false, None, &mut declarations));
    for node in declarations {
        let marked = lowering.marked(node);
        lowering.program.declarations.extend(marked);
    }
    for (node, obstacle) in std::mem::take(&mut lowering.bodies) {
        lowering.function(node, obstacle);
    }
    lowering.attach_routines(dump);
    lowering.program
}

fn body_of(function: &Node) -> Option<&Node> {
    function.inner.iter().rfind(|node| node.kind == "CompoundStmt" || node.kind == "CXXTryStmt")
}

fn value_in(node: &Node) -> Option<i128> {
    node.value.as_str().and_then(|text| text.parse().ok()).or_else(|| value_in(node.inner.first()?))
}

impl<'a> Lowering<'a> {
    /// Notes the declarations at and below a node, and collects the `declare` directives outside functions.
    fn index(&mut self, node: &'a Node, is_local: bool, mut obstacle: Option<&'static str>, found: &mut Vec<&'a Node>) {
        let (at, kind) = (node.loc.offset, node.kind.as_str());
        let is_function = FUNCTIONS.contains(&kind);
        if is_function && (self.program.probe.place(at).is_system || node.is_implicit) {
            return;
        }
        match kind {
            "RecordDecl" | "CXXRecordDecl" if node.complete_definition => {
                self.name_tag(node, &node.tag_used, Named::Record(node))
            }
            "EnumDecl" => {
                self.name_tag(node, "enum", Named::Enum(node));
                let mut next = 0;
                for constant in node.inner.iter().filter(|it| it.kind == "EnumConstantDecl") {
                    next = value_in(constant).unwrap_or(next) + 1;
                    self.enumerators.insert(&constant.id, next - 1);
                }
                found.extend((!is_local).then_some(node));
            }
            "TypedefDecl" | "TypeAliasDecl" => {
                // clang spells an unnamed struct by the name of its typedef.
                let tag = node.inner.first().and_then(|ty| ty.decl.as_ref()).filter(|tag| tag.name.is_empty());
                let named = tag.and_then(|tag| self.tags.get(tag.id.as_str()).copied());
                let alias = (node.name.clone(), named.unwrap_or(Named::Alias(node.ty.plain())));
                let spelled = named.map(|named| (node.ty.qual_type.clone(), named));
                let is_own_name =
                    self.program.options.is_cpp && node.ty.plain().rsplit([' ', ':']).next() == Some(&node.name);
                for (name, named) in [alias].into_iter().chain(spelled).filter(|_| named.is_some() || !is_own_name) {
                    self.types.entry(name).or_default().push((at, named));
                }
            }
            "FieldDecl" => drop(self.offsets.insert(&node.id, at)),
            "LabelStmt" => drop(self.offsets.insert(&node.decl_id, node.span().start)),
            "VarDecl" if !is_local => drop(self.globals.insert(&node.id, node)),
            "FunctionTemplateDecl" | "ClassTemplateDecl" | "ClassTemplatePartialSpecializationDecl" => {
                obstacle = Some("a template")
            }
            "LambdaExpr" => obstacle = obstacle.or(Some("a lambda")),
            _ if is_function => {
                self.functions.insert(&node.id, node);
                self.bodies.extend(body_of(node).map(|_| (node, obstacle)));
            }
            _ => {}
        }
        // A lambda's body stands twice: in its class, and by itself.
        for child in &node.inner[..if kind == "LambdaExpr" { 1 } else { node.inner.len() }] {
            self.index(child, is_local || is_function, obstacle, found);
        }
    }

    fn name_tag(&mut self, node: &'a Node, tag: &str, named: Named<'a>) {
        let key = match node.name.as_str() {
            "" => format!("{}:{}", node.loc.col, self.program.probe.place(node.loc.offset).line),
            name if self.program.options.is_cpp => name.to_owned(),
            name => format!("{tag} {name}"),
        };
        self.tags.insert(&node.id, named);
        self.types.entry(key).or_default().push((node.loc.offset, named));
    }

    fn function(&mut self, node: &'a Node, obstacle: Option<&'static str>) {
        let (span, directives) = (node.span(), &self.program.probe.directives);
        self.is_device_code = !directives.iter().any(|it| it.kind.computes() && span.contains(&it.span.start));
        let parameters = node.inner.iter().filter(|it| it.kind == "ParmVarDecl").map(|it| self.declare(it)).collect();
        let Some(body) = body_of(node).map(|body| self.statement(body)) else { return };
        let result = self.qualified(node.ty.qual_type.split('(').next().unwrap_or_default(), span.start);
        let result = if result.is_reference { Type::Other(node.ty.qual_type.as_str().into()) } else { result.ty };
        let (name, symbol, is_static) = (node.name.clone(), node.mangled_name.clone(), node.storage_class == "static");
        self.program.functions.push(Function { name, symbol, parameters, result, is_static, obstacle, body });
    }

    fn attach_routines(&mut self, dump: &Dump) {
        let probe = self.program.probe;
        for directive in probe.directives.iter().filter(|directive| directive.kind == Kind::Routine) {
            let at = directive.span.start;
            let later = self.functions.values().filter(|it| it.loc.offset > at).min_by_key(|it| it.loc.offset);
            let next = later.filter(|it| !probe.source(at..it.span().start.max(at)).contains([';', '}']));
            let is_known =
                |name: &&String| dump.names.contains(*name) || self.functions.values().any(|it| it.name == **name);
            let (name, message) = match directive.clause("routine") {
                Some(named) => (Some(&named.word).filter(is_known), format!("`{}` is not a function", named.word)),
                None => (next.map(|it| &it.name), "`routine` without a name must stand before a function".into()),
            };
            match name {
                Some(name) => drop(self.program.routines.insert(name.clone(), directive)),
                None => self.program.diagnostics.push(Diagnostic { at, severity: Severity::Malformed, message }),
            }
            self.program.placed.insert(at);
        }
    }

    /// All declarations of one global are one variable.
    fn variable(&mut self, reference: &'a Node) -> VarId {
        match self.variables.get(&reference.id) {
            Some(&known) => known,
            None => self.declare(self.globals.get(reference.id.as_str()).copied().unwrap_or(reference)),
        }
    }

    fn declare(&mut self, node: &'a Node) -> VarId {
        let is_linked =
            self.globals.contains_key(node.id.as_str()) || node.storage_class == "extern" || node.loc.offset == 0;
        let key = if is_linked { format!("{} {}", node.mangled_name, node.name) } else { node.id.clone() };
        let qualified = self.qualified(node.ty.plain(), node.span().end);
        let is_parameter = node.kind == "ParmVarDecl";
        let is_pointer =
            qualified.is_reference && self.is_device_code && !(qualified.is_const && qualified.ty.is_scalar());
        let ty = if is_pointer { Type::Pointer(qualified.ty.clone().into()) } else { qualified.ty };
        let variable = self.add_variable(key, &node.name, &node.name, ty.clone());
        self.variables.insert(node.id.clone(), variable);
        self.references.extend(is_pointer.then_some(variable));
        let declarator = self.program.probe.source(node.loc.offset + node.name.len()..node.span().end);
        let extent = declarator.starts_with('[').then(|| &declarator[1..types::bracket_length(&declarator) - 1]);
        let extent = extent.map(|text| {
            let words =
                text.split_whitespace().filter(|it| !it.contains("restrict") && !["const", "static"].contains(it));
            words.collect::<Vec<_>>().join(" ")
        });
        let about = &mut self.program.variables[variable];
        if about.ty.varies() {
            about.ty = ty;
        }
        about.declared = if is_linked { 0 } else { node.loc.offset };
        about.is_global = is_linked || node.storage_class == "static" || (qualified.is_reference && !is_pointer);
        (about.is_const, about.is_restrict) = (qualified.is_const && !is_pointer, qualified.is_restrict);
        (about.is_parameter, about.may_alias) = (is_parameter, is_parameter || about.is_global);
        about.has_address = node.storage_class != "register";
        about.extent = extent.filter(|text| is_parameter && !text.is_empty());
        if about.is_const && about.ty.is_number() && !is_parameter {
            let is_fixed =
                |it: &Expr| it.all().iter().all(|it| !matches!(it.op, Op::Var(_) | Op::Call { .. } | Op::Other(_)));
            let value = self.initialiser(node).filter(is_fixed);
            self.constants.extend(value.map(|value| (variable, value)));
        }
        variable
    }

    fn initialiser(&mut self, node: &'a Node) -> Option<Expr> {
        let value = node.inner.iter().find(|it| node.init.is_some() && !it.kind.ends_with("Attr"))?;
        let expr = self.expression(value);
        (value.kind != "CXXConstructExpr" || value.zeroing || !matches!(expr.op, Op::List(_))).then_some(expr)
    }

    fn add_variable(&mut self, key: String, name: &str, host: &str, ty: Type) -> VarId {
        *self.variables.entry(key).or_insert_with(|| {
            self.program.variables.push(Variable {
                name: name.to_owned(),
                host: host.to_owned(),
                ty,
                declared: 0,
                is_global: true,
                is_parameter: false,
                is_const: false,
                is_restrict: false,
                has_address: true,
                is_address_taken: false,
                is_reassigned: false,
                may_alias: true,
                extent: None,
            });
            self.program.variables.len() - 1
        })
    }
}
