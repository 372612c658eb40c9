//! Edits the probe's text into the host's code: each directive becomes calls of the run-time library.

mod compute;
mod concur;
mod data;
mod implicit;
mod items;
mod privates;

use crate::device::{self, DeviceCode};
use crate::directive::Kind;
use crate::tree::{Form, Function, Marked, Program, Stmt};
use crate::{Diagnostic, Remark, Result, Severity, Topic, Translation, digest, malformed, unsupported};
use std::collections::BTreeMap;
use std::ops::Range;

struct Host<'e> {
    program: &'e Program<'e>,
    out: Translation,
    /// What takes the place of each directive, by its offset. One that is not here is dropped.
    openings: BTreeMap<usize, String>,
    /// Other replacements, in the order that those at one offset are made.
    edits: Vec<(Range<usize>, String)>,
    /// The directives whose data clauses apply here.
    visible: Vec<&'e Marked<'e>>,
}

pub fn translate<'e>(program: &'e Program<'e>) -> Translation {
    let probe = program.probe;
    let unit = format!("__kl_unit_{:016x}", digest(&probe.text));
    let out = Translation {
        device: DeviceCode::new(unit),
        diagnostics: program.diagnostics.clone(),
        ..Translation::default()
    };
    let mut host = Host { program, out, openings: BTreeMap::new(), edits: Vec::new(), visible: Vec::new() };
    for marked in &program.declarations {
        host.attempt(|host| host.global_declaration(marked));
        host.visible.push(marked);
    }
    for function in &program.functions {
        host.visit(function, &function.body);
        if program.routines.contains_key(&function.name) && !function.is_static {
            host.export(function);
        }
    }
    for directive in probe.directives.iter().filter(|directive| !program.placed.contains(&directive.span.start)) {
        host.attempt(|_| unsupported(directive.span.start, format!("`{}` in this place", directive.title)));
    }
    host.finish()
}

impl<'e> Host<'e> {
    fn attempt(&mut self, action: impl FnOnce(&mut Self) -> Result) {
        let problem = action(self).err();
        self.out.diagnostics.extend(problem);
    }

    fn remark(&mut self, topic: Topic, function: &Function, at: usize, nested: Option<usize>, text: String) {
        self.out.remarks.push(Remark { topic, function: function.name.clone(), at, nested, text });
    }

    fn open(&mut self, marked: &Marked, code: &str) {
        let at = marked.directive.span.start;
        self.openings.insert(at, self.program.probe.generated(at, code));
    }

    /// An inner construct is closed first.
    fn close(&mut self, body: &Stmt, code: &str) {
        let end = body.span.end;
        self.edits.push((end..end, self.program.probe.generated(end - 1, code)));
    }

    fn export(&mut self, function: &'e Function<'e>) {
        match device::export(self.program, &mut self.out.device, function) {
            Ok(()) => self.remark(
                Topic::Accelerator,
                function,
                function.body.span.start,
                None,
                "Generating acc routine".into(),
            ),
            Err(Diagnostic { at, message, .. }) => {
                let message = format!("other files cannot call `{}` on the device: {message}", function.name);
                self.out.diagnostics.push(Diagnostic { at, severity: Severity::Warning, message });
            }
        }
    }

    fn visit(&mut self, function: &'e Function<'e>, statement: &'e Stmt<'e>) {
        let depth = self.visible.len();
        match &statement.form {
            Form::Construct(marked, body) => {
                self.visible.push(marked);
                self.attempt(|host| host.construct(function, marked, body.as_deref()));
                // A declaration lasts until its block ends.
                self.visible.truncate(depth + usize::from(marked.directive.kind == Kind::Declare));
                return;
            }
            Form::For(it)
                if it.marked.is_some()
                    && !self.program.routines.contains_key(&function.name)
                    && !self.is_called(function) =>
            {
                self.attempt(|_| {
                    malformed(
                        statement.span.start,
                        "`loop` stands outside any `parallel`, `kernels`, `serial` or `routine`",
                    )
                });
            }
            Form::For(_) if self.spread_on_host(function, statement) => return,
            _ => {}
        }
        statement.children().into_iter().for_each(|child| self.visit(function, child));
        self.visible.truncate(depth);
    }

    /// Whether a routine or a compute construct of this file names it.
    fn is_called(&self, function: &Function) -> bool {
        let names = |code: &Stmt| {
            code.all_expressions()
                .any(|it| matches!(&it.op, crate::tree::Op::Call { name, .. } if *name == function.name))
        };
        let is_bound = self
            .program
            .routines
            .values()
            .any(|routine| routine.clause("bind").is_some_and(|it| it.word == function.name));
        is_bound
            || self.program.functions.iter().any(|caller| {
                let is_region =
                    |it: &&Stmt| matches!(&it.form, Form::Construct(marked, _) if marked.directive.kind.computes());
                (self.program.routines.contains_key(&caller.name) && names(&caller.body))
                    || caller.body.all().into_iter().filter(is_region).any(names)
            })
    }

    fn construct(&mut self, function: &'e Function<'e>, marked: &'e Marked<'e>, body: Option<&'e Stmt<'e>>) -> Result {
        let directive = marked.directive;
        if let Some(jump) = body.and_then(|body| body.exits().first().copied()) {
            return malformed(jump.span.start, format!("a jump cannot leave a `{}` construct", directive.title));
        }
        match (directive.kind, body) {
            (kind, Some(body)) if kind.computes() => self.compute(function, marked, body),
            (Kind::Data | Kind::HostData, Some(body)) => {
                let opened = if directive.kind == Kind::Data {
                    self.data(function, marked, "{")
                } else {
                    self.host_data(function, marked, body)
                };
                self.visit(function, body);
                self.close(body, if directive.kind == Kind::Data { "}" } else { "}}" });
                opened
            }
            (Kind::Declare, _) => self.data(function, marked, ""),
            (kind, None) if kind != Kind::Cache => self.standalone(function, marked),
            _ => Ok(()),
        }
    }

    fn finish(mut self) -> Translation {
        let probe = self.program.probe;
        let openings = probe.directives.iter().map(|it| {
            let nothing = if it.kind == Kind::Cache { ";" } else { "" };
            (it.span.clone(), self.openings.remove(&it.span.start).unwrap_or(nothing.into()))
        });
        self.edits.extend(openings.collect::<Vec<_>>());
        self.edits.sort_by_key(|(range, _)| range.start);
        let mut done = 0;
        for (range, text) in &self.edits {
            self.out.host.extend(&probe.text[done..range.start.max(done)]);
            self.out.host.extend(text.bytes());
            done = range.end.max(done);
        }
        self.out.host.extend(&probe.text[done..]);
        self.out
    }
}
