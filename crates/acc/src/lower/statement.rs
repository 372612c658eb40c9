//! Statements, and the directives that the probe's stand-ins mark.

use super::{Lowering, expression};
use crate::directive::Kind;
use crate::dump::Node;
use crate::tree::{Form, Loop, Marked, Stmt};
use crate::{Diagnostic, Severity};

/// The operands of `(void)(a), (void)(b), 0`, wherever that is below the node.
fn probes<'a>(node: &'a Node, found: &mut Vec<&'a Node>) {
    match node.kind.as_str() {
        "CStyleCastExpr" => found.extend(node.inner.first()),
        _ => node.inner.iter().for_each(|child| probes(child, found)),
    }
}

fn nothing<'a>(at: usize) -> Stmt<'a> {
    Stmt { form: Form::Group(Vec::new()), span: at..at }
}

impl<'a> Lowering<'a> {
    /// If the node stands in for a directive.
    pub fn marked(&mut self, node: &'a Node) -> Option<Marked<'a>> {
        let (directive, mut found) = (self.program.probe.directive_at(node.span().start)?, Vec::new());
        probes(node.inner.first()?, &mut found);
        let probes: Vec<_> = found.into_iter().map(|probe| self.expression(probe)).collect();
        (probes.len() == directive.probes.len()).then(|| {
            self.program.placed.insert(directive.span.start);
            Marked { directive, probes }
        })
    }

    fn construct(&mut self, marked: Marked<'a>, node: &'a Node) -> Form<'a> {
        let (directive, was_device_code) = (marked.directive, self.is_device_code);
        let Some(body) = node.inner.last().filter(|_| directive.kind.has_body()) else {
            return Form::Construct(marked, None);
        };
        self.is_device_code |= directive.kind.computes();
        let mut body = self.statement(body);
        self.is_device_code = was_device_code;
        let problem = match &mut body.form {
            Form::For(it) if it.marked.is_none() && (directive.kind == Kind::Loop || directive.is_combined()) => {
                it.marked = Some(marked.clone());
                None
            }
            Form::Other(..) if directive.is_combined() => None,
            _ if directive.kind == Kind::Loop || directive.is_combined() => Some("a `for` loop"),
            Form::Construct(_, None) => Some("a statement"),
            _ => None,
        };
        if let Some(needed) = problem {
            let message = format!("`{}` must be followed by {needed}", directive.title);
            self.program.diagnostics.push(Diagnostic {
                at: directive.span.start,
                severity: Severity::Malformed,
                message,
            });
        }
        if directive.kind == Kind::Loop { body.form } else { Form::Construct(marked, Some(body.into())) }
    }

    fn statements(&mut self, nodes: &'a [Node]) -> Vec<Stmt<'a>> {
        nodes.iter().filter(|node| !node.kind.is_empty()).map(|node| self.statement(node)).collect()
    }

    fn last(&mut self, node: &'a Node) -> Box<Stmt<'a>> {
        node.inner.last().map_or(nothing(node.span().end), |last| self.statement(last)).into()
    }

    pub fn statement(&mut self, node: &'a Node) -> Stmt<'a> {
        let (mut span, kind) = (node.span(), node.kind.as_str());
        let marked = ["WhileStmt", "DeclStmt"].contains(&kind).then(|| self.marked(node)).flatten();
        let label = |this: &Self, id: &str| this.offsets.get(id).copied().unwrap_or(0);
        let form = match (kind, &node.inner[..], marked) {
            (.., Some(marked)) => self.construct(marked, node),
            _ if node.has_init || node.has_var => {
                Form::Other("a declaration in a condition".into(), self.statements(&node.inner))
            }
            ("CompoundStmt", all, _) => Form::Block(self.statements(all)),
            ("DeclStmt", all, _) => Form::Group(self.statements(all)),
            ("VarDecl", ..) => self.declaration(node),
            ("IfStmt", [condition, arms @ ..], _) => Form::If(self.expression(condition), self.statements(arms)),
            ("ForStmt", [init, variable, condition, step, body], _) if variable.kind.is_empty() => {
                let given = |node: &'a Node| Some(node).filter(|node| !node.kind.is_empty());
                let init = given(init).map(|it| self.statement(it));
                let [condition, step] = [condition, step].map(|part| given(part).map(|it| self.expression(it)));
                Form::For(
                    Loop { at: span.start, init, condition, step, body: self.statement(body), marked: None }.into(),
                )
            }
            ("WhileStmt", [condition, body], _) | ("DoStmt", [body, condition], _) => Form::While {
                condition: self.expression(condition),
                body: self.statement(body).into(),
                tests_first: kind == "WhileStmt",
            },
            ("SwitchStmt", [value, _], _) => Form::Switch(self.expression(value), self.last(node)),
            ("CaseStmt", [value, _], _) => Form::Case(Some(self.expression(value)), self.last(node)),
            ("DefaultStmt", ..) => Form::Case(None, self.last(node)),
            ("LabelStmt", ..) => Form::Label(label(self, &node.decl_id), self.last(node)),
            ("GotoStmt", ..) => Form::Goto(label(self, &node.target_label_decl_id)),
            ("BreakStmt", ..) => Form::Break,
            ("ContinueStmt", ..) => Form::Continue,
            ("ReturnStmt", value, _) => Form::Return(value.first().map(|it| self.expression(it))),
            ("AttributedStmt", ..) => self.last(node).form,
            // `assert` is made of these.
            ("StmtExpr" | "ParenExpr", ..) => Form::Group(vec![*self.last(node)]),
            (_, all, _) if node.opcode == "," || node.opcode == "__extension__" => Form::Group(self.statements(all)),
            ("CXXForRangeStmt", ..) => Form::Other("a range-based `for`".into(), vec![*self.last(node)]),
            // OpenMP keeps the statement of a directive in a declaration.
            ("CapturedStmt" | "CapturedDecl", [first, ..], _) => return self.statement(first),
            _ if kind == "NullStmt" || kind.ends_with("Decl") || kind.ends_with("Attr") => Form::Group(Vec::new()),
            (_, all, _) if kind.ends_with("Stmt") || kind.ends_with("Directive") => {
                Form::Other(format!("this sort of statement ({kind})"), self.statements(all))
            }
            _ => Form::Expr(self.expression(node)),
        };
        // clang's ranges leave out the semicolon of most statements.
        let is_open = matches!(form, Form::Expr(_) | Form::Goto(_) | Form::Break | Form::Continue | Form::Return(_));
        if is_open
            || kind == "StmtExpr"
            || matches!(form, Form::While { tests_first: false, .. }) && kind != "WhileStmt"
        {
            let rest = self.program.probe.text.get(span.end..).unwrap_or_default();
            span.end += rest.iter().position(|&byte| byte == b';').map_or(0, |at| at + 1);
        }
        let mut statement = Stmt { form, span };
        statement.span.end =
            statement.children().iter().map(|child| child.span.end).fold(statement.span.end, usize::max);
        statement
    }

    fn declaration(&mut self, node: &'a Node) -> Form<'a> {
        let variable = self.declare(node);
        let mut value = self.initialiser(node);
        if self.references.contains(&variable) {
            value = value.map(expression::address).inspect(|address| self.note_changes(address));
        }
        value.iter().for_each(|value| self.note_value(variable, value));
        match node.storage_class.as_str() {
            "extern" => Form::Group(Vec::new()),
            "static" if !self.program.variables[variable].is_const => {
                Form::Other("a static variable".into(), Vec::new())
            }
            _ => Form::Declare(variable, value),
        }
    }
}
