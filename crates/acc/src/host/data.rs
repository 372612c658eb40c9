//! The directives that move data, wait, or choose a device.

use super::Host;
use super::items::{self, HostItem};
use crate::directive::{Directive, Kind};
use crate::tree::{Function, Marked, Stmt};
use crate::{Diagnostic, Result, Severity, Topic, malformed, quote};

const MOVING: [&str; 12] = [
    "copy",
    "copyin",
    "copyout",
    "create",
    "no_create",
    "present",
    "device_resident",
    "delete",
    "attach",
    "detach",
    "host",
    "device",
];

/// `acc_async_sync` and `acc_async_noval`, which the program need not have included.
pub const NO_QUEUE: &str = "-2";
const USUAL_QUEUE: &str = "-1";
/// The values of `acc_device_t`.
const DEVICE_TYPES: [(&str, u8); 9] = [
    ("default", 1),
    ("*", 1),
    ("host", 2),
    ("not_host", 3),
    ("nvidia", 4),
    ("tesla", 4),
    ("radeon", 5),
    ("opencl", 9),
    ("multicore", 9),
];

pub fn condition(directive: &Directive) -> String {
    directive.value("if").map_or("1".into(), |value| format!("({})", value.text))
}

/// Makes `waiter` wait as the `wait` clauses say.
pub fn waits(directive: &Directive, waiter: &str) -> String {
    let clauses: Vec<_> = directive.clauses.iter().filter(|clause| clause.name == "wait").collect();
    if clauses.iter().any(|clause| clause.values.is_empty()) || (clauses.is_empty() && directive.kind == Kind::Wait) {
        return format!("__kl_wait_all({waiter}); ");
    }
    clauses
        .iter()
        .flat_map(|clause| &clause.values)
        .map(|value| format!("__kl_wait({}, {waiter}); ", value.text))
        .collect()
}

/// Gives a region its queue, and waits.
pub fn enqueue(region: &str, directive: &Directive) -> String {
    let queue = directive
        .clause("async")
        .map_or(NO_QUEUE, |clause| clause.values.first().map_or(USUAL_QUEUE, |value| &value.text));
    format!("{region}.queue = ({queue}); {}", waits(directive, &format!("{region}.queue")))
}

impl<'e> Host<'e> {
    /// `closer` is called when it goes out of scope.
    pub fn region(&self, name: &str, function: &str, marked: &Marked, closer: Option<&str>) -> String {
        let place = self.program.probe.place(marked.directive.span.start);
        let closer = closer.map(|closer| format!(" __attribute__((cleanup({closer})))")).unwrap_or_default();
        format!(
            "struct __kl_region {name}{closer} = {{{{{}, {}, {}}}, {NO_QUEUE}, 0, 0, 0}}; ",
            quote(&*place.file),
            quote(function),
            place.line
        )
    }

    pub fn items(&mut self, function: Option<&Function>, marked: &Marked) -> Result<Vec<HostItem>> {
        let (directive, mut items) = (marked.directive, Vec::new());
        if let Some((_, item)) =
            directive.items(&["deviceptr"]).into_iter().find(|(_, it)| !marked.expr(&it.base).ty.is_pointer())
        {
            return malformed(directive.span.start, format!("`deviceptr` needs a pointer, unlike `{}`", item.text));
        }
        for (clause, item) in directive.items(&MOVING) {
            let mut made = HostItem::of(self.program, marked, clause, item)?;
            made.actions.extend(directive.has("finalize").then_some("finalize"));
            made.actions.extend(directive.has("if_present").then_some("optional"));
            let is_bare = marked.expr(&item.base).ty.is_pointer() && !made.has_range;
            match (directive.kind, clause.name) {
                (Kind::ExitData, "delete" | "copyout") if is_bare => made.actions.push("bare"),
                // A global pointer or a member may be wanted on the device for its own sake.
                (_, "copy" | "copyin" | "copyout" | "create" | "host" | "device")
                    if is_bare && made.variable.is_some_and(|it| !self.program.variables[it].is_global) =>
                {
                    let message =
                        format!("`{0}` names only the pointer; for its elements, write `{0}[0:length]`", item.text);
                    self.out.diagnostics.push(Diagnostic {
                        at: directive.span.start,
                        severity: Severity::Warning,
                        message,
                    });
                }
                _ => {}
            }
            items.push(made);
            let (name, text) = (clause.name.replace("host", "self"), item.text.replace("[0:", "[:"));
            let text = match directive.kind {
                Kind::EnterData | Kind::ExitData | Kind::Update => {
                    format!("Generating {} {name}({text})", directive.title)
                }
                _ if name == "present" => format!("Generating {name}({text})"),
                _ => format!("Generating {name}({text}) [if not already present]"),
            };
            function
                .into_iter()
                .for_each(|it| self.remark(Topic::Accelerator, it, directive.span.start, None, text.clone()));
        }
        Ok(items)
    }

    /// For `data`, and for `declare` in a function.
    pub fn data(&mut self, function: &Function, marked: &Marked, brace: &str) -> Result {
        let (name, directive) = (format!("__kl_region{}", marked.directive.span.start), marked.directive);
        let items = items::assign(&name, &mut self.items(Some(function), marked)?);
        let region = self.region(&name, &function.name, marked, Some("__kl_end"));
        self.open(
            marked,
            &format!(
                "{brace} {region}if ({}) {{ {}{items}__kl_begin(&{name}); }}",
                condition(directive),
                enqueue(&name, directive)
            ),
        );
        Ok(())
    }

    pub fn global_declaration(&mut self, marked: &Marked) -> Result {
        let at = marked.directive.span.start;
        if let Some(clause) = ["copy", "copyout", "present"].into_iter().find(|clause| marked.directive.has(clause)) {
            return malformed(at, format!("`declare` takes `{clause}` only within a function"));
        }
        let (items, region) = (
            items::assign("__kl_region", &mut self.items(None, marked)?),
            self.region("__kl_region", "declare", marked, None),
        );
        self.open(marked, &format!("__attribute__((constructor)) static void __kl_declare{at}(void) {{ {region}{items}__kl_declare(&__kl_region); }}"));
        Ok(())
    }

    pub fn standalone(&mut self, function: &Function, marked: &Marked) -> Result {
        let directive = marked.directive;
        let items = items::assign("__kl_region", &mut self.items(Some(function), marked)?);
        let action = match directive.kind {
            Kind::EnterData => format!("{items}__kl_enter(&__kl_region);"),
            Kind::ExitData => format!("{items}__kl_exit(&__kl_region);"),
            Kind::Update => format!("{items}__kl_update(&__kl_region);"),
            Kind::Wait => String::new(),
            _ => control(directive)?,
        };
        let region = self.region("__kl_region", &function.name, marked, None);
        self.open(
            marked,
            &format!("{{ if ({}) {{ {region}{}{action} }} }}", condition(directive), enqueue("__kl_region", directive)),
        );
        Ok(())
    }

    /// A variable is hidden by one that holds its device address. Anything else is replaced where it is written.
    pub fn host_data(&mut self, function: &Function, marked: &Marked, body: &Stmt) -> Result {
        let (directive, at) = (marked.directive, marked.directive.span.start);
        let (mut addresses, mut hiding) = (self.region("__kl_region", &function.name, marked, None), String::new());
        for (index, (_, item)) in directive.items(&["use_device"]).into_iter().enumerate() {
            let (expr, host, name) = (marked.expr(&item.base), &item.base.text, format!("__kl_address{at}_{index}"));
            let pointer = if expr.ty.element().is_some() { format!("({host}) + 0") } else { format!("&({host})") };
            let translated = format!(
                "__kl_use_device(&__kl_region, {}, {pointer}, {})",
                quote(host),
                u8::from(directive.has("if_present"))
            );
            addresses += &format!(
                "__typeof__({pointer}) {name} = {} ? (__typeof__({pointer})){translated} : {pointer}; ",
                condition(directive)
            );
            if expr.ty.element().is_some() && host.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
                hiding += &format!("__typeof__({name}) {host} = {name}; ");
            } else {
                let name = if expr.ty.element().is_some() { name } else { format!("(*{name})") };
                let uses = body.all_expressions().filter(|it| it.op == expr.op && it.is_same(expr));
                self.edits.extend(uses.map(|it| (it.span.clone(), format!(" {name} "))));
            }
        }
        self.open(marked, &format!("{{ {addresses}{{ {hiding}"));
        Ok(())
    }
}

/// `init`, `shutdown` and `set`.
fn control(directive: &Directive) -> Result<String> {
    let verb = [Kind::Init, Kind::Shutdown, Kind::Set].iter().position(|&kind| kind == directive.kind).unwrap_or(0);
    let mut text =
        directive.value("default_async").map(|value| format!("__kl_set_queue({});", value.text)).unwrap_or_default();
    if directive.kind == Kind::Set && !directive.has("device_type") && !directive.has("device_num") {
        return Ok(text);
    }
    let number = directive.value("device_num").map_or("-1", |value| &value.text);
    for name in directive.clause("device_type").map_or("", |clause| &clause.word).split(',').map(str::trim) {
        let known =
            DEVICE_TYPES.iter().find(|(known, _)| name.trim_start_matches("acc_device_").eq_ignore_ascii_case(known));
        let Some(kind) = known.map(|(_, kind)| *kind).or(name.is_empty().then_some(0)) else {
            return malformed(
                directive.span.start,
                format!("`{name}` is no device type; use nvidia, radeon, opencl, multicore or host"),
            );
        };
        text += &format!("__kl_control(&__kl_region, {verb}, {kind}, {number});");
    }
    Ok(text)
}
