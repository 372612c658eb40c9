//! Expressions. Brackets and the conversions that change nothing are dropped, and `p->x` becomes `(*p).x`.

use super::Lowering;
use crate::dump::Node;
use crate::tree::{Expr, Op, Type, VarId};

const OPERATORS: [&str; 21] =
    ["+", "-", "*", "/", "%", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "|", "^", "&&", "||", ",", "!", "~"];
const WRAPPERS: [&str; 7] = [
    "ParenExpr",
    "ConstantExpr",
    "ExprWithCleanups",
    "MaterializeTemporaryExpr",
    "CXXDefaultArgExpr",
    "PredefinedExpr",
    "CXXDefaultInitExpr",
];
const IDLE_CASTS: [&str; 6] = [
    "LValueToRValue",
    "NoOp",
    "ArrayToPointerDecay",
    "FunctionToPointerDecay",
    "BuiltinFnToFnPtr",
    "ConstructorConversion",
];
const ALLOCATORS: [&str; 5] = ["malloc", "calloc", "aligned_alloc", "acc_malloc", "memalign"];

fn operator(text: &str) -> Option<&'static str> {
    OPERATORS.into_iter().find(|known| *known == text)
}

fn callee(node: &Node) -> Option<&Node> {
    match node.kind.as_str() {
        "DeclRefExpr" => {
            node.referenced_decl.as_deref().filter(|it| it.kind == "FunctionDecl" || it.kind == "CXXMethodDecl")
        }
        "ImplicitCastExpr" | "ParenExpr" => callee(node.inner.first()?),
        _ => None,
    }
}

fn describe(kind: &str) -> String {
    match kind {
        "CXXOperatorCallExpr" => "an overloaded operator; for a container, take a pointer from `data()`".into(),
        "CXXMemberCallExpr" => "a call of a member function".into(),
        "CXXNewExpr" | "CXXDeleteExpr" => "`new` or `delete`".into(),
        "CXXConstructExpr" | "CXXTemporaryObjectExpr" | "CXXBindTemporaryExpr" => {
            "a constructor or a destructor".into()
        }
        "CXXThrowExpr" => "`throw`".into(),
        "CXXThisExpr" => "`this` by itself".into(),
        "LambdaExpr" => "a lambda".into(),
        "CallExpr" => "a call through a pointer".into(),
        "DeclRefExpr" => "a pointer to a function".into(),
        "StmtExpr" => "a statement within an expression".into(),
        "ImaginaryLiteral" => "complex numbers".into(),
        _ => format!("this sort of expression ({kind})"),
    }
}

/// The value of a function of `std::numeric_limits`.
fn numeric_limit(name: &str, ty: &Type) -> Option<Op> {
    let float = |single: f32, double| Op::Float(if *ty == (Type::Float { bytes: 4 }) { single.into() } else { double });
    Some(match (name, ty) {
        ("max", Type::Float { .. }) => float(f32::MAX, f64::MAX),
        ("min", Type::Float { .. }) => float(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
        ("lowest", Type::Float { .. }) => float(f32::MIN, f64::MIN),
        ("epsilon", Type::Float { .. }) => float(f32::EPSILON, f64::EPSILON),
        ("infinity", Type::Float { .. }) => Op::Float(f64::INFINITY),
        ("max", Type::Int { bytes, is_signed }) => Op::Int((1 << (8 * bytes - u8::from(*is_signed))) - 1),
        ("min" | "lowest", Type::Int { bytes, is_signed }) => Op::Int(-i128::from(*is_signed) << (8 * bytes - 1)),
        _ => return None,
    })
}

pub fn address(of: Expr) -> Expr {
    Expr { op: Op::Address, ty: Type::Pointer(of.ty.clone().into()), span: of.span.clone(), parts: vec![of] }
}

fn dereference(pointer: Expr) -> Expr {
    let ty = pointer.ty.element().unwrap_or(&pointer.ty).clone();
    Expr { op: Op::Deref, ty, span: pointer.span.clone(), parts: vec![pointer] }
}

impl<'a> Lowering<'a> {
    pub fn expression(&mut self, node: &'a Node) -> Expr {
        let kind = node.kind.as_str();
        let is_idle =
            WRAPPERS.contains(&kind) || IDLE_CASTS.contains(&node.cast_kind.as_str()) || node.opcode == "__extension__";
        if let Some(inner) = node.inner.first().filter(|_| is_idle) {
            let inner = self.expression(inner);
            // The text of what encloses it must have its brackets.
            return if kind == "ParenExpr" { Expr { span: node.span(), ..inner } } else { inner };
        }
        let (ty, span) = (self.type_of(node), node.span());
        let make = |op, parts| Expr { op, parts, ty: ty.clone(), span: span.clone() };
        if let Some(variable) = self.host_value(node, &ty) {
            return make(Op::Var(variable), Vec::new());
        }
        let called = node.inner.first().and_then(callee).filter(|_| kind.ends_with("CallExpr"));
        let is_limit =
            |_: &&Node| node.inner.len() == 1 && self.program.probe.source(span.clone()).contains("numeric_limits");
        if let Some(limit) = called.filter(is_limit).and_then(|it| numeric_limit(&it.name, &ty)) {
            return make(Op::Cast, vec![make(limit, Vec::new())]);
        }
        let skipped = usize::from(called.is_some() || !node.array_filler.is_empty());
        let children = node.array_filler.iter().chain(&node.inner).skip(skipped);
        let children = children.filter(|it| kind != "LambdaExpr" && kind != "StmtExpr" && !it.kind.ends_with("Type"));
        let mut parts: Vec<_> = children.map(|child| self.expression(child)).collect();
        let (text, other) = (node.value.as_str().unwrap_or_default(), || Op::Other(describe(kind)));
        let record =
            if let Type::Record(record) = ty.innermost() { Some(&self.program.records[*record]) } else { None };
        let op = match (kind, node.opcode.as_str()) {
            ("IntegerLiteral", _) => text.parse().map_or_else(|_| other(), Op::Int),
            ("CharacterLiteral", _) => Op::Int((node.value.as_i64().unwrap_or(0) as i32).into()),
            ("CXXBoolLiteralExpr", _) => Op::Int((node.value == true).into()),
            ("CXXNullPtrLiteralExpr" | "GNUNullExpr" | "ImplicitValueInitExpr" | "CXXScalarValueInitExpr", _) => {
                if ty.is_array() || record.is_some() { Op::List(None) } else { Op::Int(0) }
            }
            ("FloatingLiteral", _) => text.parse().map_or_else(|_| other(), Op::Float),
            ("StringLiteral", _) => Op::Text(text.to_owned()),
            ("DeclRefExpr", _) => return self.reference(node, make(other(), parts)),
            ("UnaryOperator", "&") => Op::Address,
            ("UnaryOperator", "*") => Op::Deref,
            ("UnaryOperator", sign @ ("++" | "--")) => {
                Op::Step { sign: if sign == "++" { "+" } else { "-" }, is_postfix: node.is_postfix }
            }
            ("UnaryOperator", text) => operator(text).map_or_else(other, Op::Unary),
            ("BinaryOperator", "=") => Op::Assign(""),
            ("BinaryOperator", text) => operator(text).map_or_else(other, Op::Binary),
            ("CompoundAssignOperator", text) => operator(text.trim_end_matches('=')).map_or_else(other, Op::Assign),
            ("ConditionalOperator", _) => Op::Choose,
            ("ArraySubscriptExpr", _) => {
                parts.sort_by_key(|part| part.ty.is_integer());
                Op::Index
            }
            ("MemberExpr", _) if parts.len() == 1 => {
                parts = parts.into_iter().map(|it| if node.is_arrow { dereference(it) } else { it }).collect();
                Op::Member(self.field_name(&node.name, &node.referenced_member_decl))
            }
            ("InitListExpr", _) if ty.is_scalar() => return parts.pop().unwrap_or(make(Op::Int(0), Vec::new())),
            ("InitListExpr", _) => Op::List(node.field.as_ref().map(|field| self.field_name(&field.name, &field.id))),
            ("CompoundLiteralExpr", _) if parts.len() == 1 => return Expr { span, ..parts.remove(0) },
            ("CXXConstructExpr" | "CXXTemporaryObjectExpr", _) => match (&parts[..], record) {
                ([], Some(record)) if record.is_trivial => Op::List(None),
                ([copied], Some(record)) if record.is_copyable && copied.ty == ty => return parts.remove(0),
                _ => other(),
            },
            ("UnaryExprOrTypeTraitExpr", _) if node.name == "sizeof" => match &node.arg_type {
                Some(spelling) => return make(Op::SizeOf(self.qualified(spelling.plain(), span.end).ty), Vec::new()),
                None => parts.pop().map_or_else(other, |operand| Op::SizeOf(operand.ty)),
            },
            ("CXXOperatorCallExpr", _) if called.is_some_and(|it| it.name == "operator=") && parts.len() == 2 => {
                if record.is_some_and(|it| it.is_copyable) && parts[1].ty == ty {
                    Op::Assign("")
                } else {
                    other()
                }
            }
            ("CallExpr", _) => called.map_or_else(other, |called| self.call(called, &mut parts)),
            _ if !node.cast_kind.is_empty() && parts.len() == 1 => Op::Cast,
            _ => other(),
        };
        let expr = make(op, parts);
        self.note_changes(&expr);
        expr
    }

    fn call(&mut self, called: &'a Node, arguments: &mut [Expr]) -> Op {
        let declaration = self.functions.get(called.id.as_str()).copied();
        let parameters = declaration.iter().flat_map(|it| &it.inner).filter(|it| it.kind == "ParmVarDecl");
        for (parameter, argument) in parameters.zip(arguments) {
            let qualified = self.qualified(parameter.ty.plain(), parameter.span().end);
            if qualified.is_reference && !(qualified.is_const && qualified.ty.is_scalar()) {
                *argument = address(argument.clone());
                self.note_changes(argument);
            }
        }
        Op::Call {
            name: called.name.clone(),
            symbol: declaration.map(|it| it.mangled_name.clone()).unwrap_or_default(),
        }
    }

    fn reference(&mut self, node: &'a Node, mut expr: Expr) -> Expr {
        let Some(declaration) = node.referenced_decl.as_deref() else { return expr };
        if let Some(&value) = self.enumerators.get(declaration.id.as_str()) {
            expr.op = Op::Int(value);
        } else if declaration.kind.ends_with("VarDecl") {
            let variable = self.variable(declaration);
            if let Some(value) = self.constants.get(&variable) {
                return Expr { op: Op::Cast, parts: vec![value.clone()], ..expr };
            }
            let (about, written) = (&mut self.program.variables[variable], self.program.probe.source(node.span()));
            if written.contains("::") {
                about.host = written;
            }
            (expr.op, expr.ty) = (Op::Var(variable), about.ty.clone());
            return if self.references.contains(&variable) { dereference(expr) } else { expr };
        }
        expr
    }

    /// A member of `this`, and `v.data()` or `v.size()`, count as variables: the host works them out.
    fn host_value(&mut self, node: &'a Node, ty: &Type) -> Option<VarId> {
        fn is_this(node: &Node) -> bool {
            node.kind == "CXXThisExpr" || (node.kind == "ImplicitCastExpr" && node.inner.iter().any(is_this))
        }
        let first = node.inner.first()?;
        let (name, host, has_address) = match node.kind.as_str() {
            "MemberExpr" if is_this(first) && !node.ty.plain().starts_with('<') => {
                (node.name.clone(), format!("this->{}", node.name), true)
            }
            "CXXMemberCallExpr" if node.inner.len() == 1 && ["data", "size"].contains(&first.name.as_str()) => {
                let object = self.expression(first.inner.first()?).variable()?;
                let about = &self.program.variables[object];
                let name = if first.name == "data" { about.name.clone() } else { format!("{}_size", about.name) };
                (name, format!("{}{}{}()", about.host, if first.is_arrow { "->" } else { "." }, first.name), false)
            }
            _ => return None,
        };
        let variable = self.add_variable(format!("{host} {ty:?}"), &name, &host, ty.clone());
        let about = &mut self.program.variables[variable];
        // The elements of a container are its own.
        (about.has_address, about.may_alias) = (has_address, has_address);
        about.is_restrict |= node.ty.plain().contains("restrict");
        Some(variable)
    }

    pub fn note_value(&mut self, variable: VarId, value: &Expr) {
        let is_fresh = match &value.uncast().op {
            Op::Call { name, .. } => ALLOCATORS.contains(&name.as_str()),
            Op::Other(what) => what.starts_with("`new`"),
            op => *op == Op::Int(0),
        };
        self.program.variables[variable].may_alias |= !is_fresh;
    }

    pub fn note_changes(&mut self, expr: &Expr) {
        let Some(&Op::Var(variable)) = expr.parts.first().map(|part| &part.op) else { return };
        let about = &mut self.program.variables[variable];
        match expr.op {
            Op::Address => (about.is_address_taken, about.is_reassigned, about.may_alias) = (true, true, true),
            Op::Step { .. } => about.is_reassigned = true,
            Op::Assign(_) => {
                about.is_reassigned = true;
                self.note_value(variable, &expr.parts[1]);
            }
            _ => {}
        }
    }
}
