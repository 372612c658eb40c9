//! The program, reduced to what offloading needs. What it has no form for is `Other`, which only the device refuses.

use crate::analysis::Summary;
use crate::directive::{Clause, Directive, Item, Value};
use crate::{Options, Probe};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

pub type VarId = usize;

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Type {
    Void,
    Bool,
    Int { bytes: u8, is_signed: bool },
    Float { bytes: u8 },
    Pointer(Rc<Type>),
    Array(Rc<Type>, Length),
    Record(usize),
    Other(Rc<str>),
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Length {
    Fixed(u64),
    /// As written; empty if it is not given.
    Variable(Rc<str>),
}

pub const INT: Type = Type::Int { bytes: 4, is_signed: true };
pub const LONG: Type = Type::Int { bytes: 8, is_signed: true };

impl Type {
    /// What a subscript gives.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::Pointer(element) | Self::Array(element, _) => Some(element),
            _ => None,
        }
    }

    /// Below all dimensions.
    pub fn innermost(&self) -> &Self {
        if let Self::Array(element, _) = self { element.innermost() } else { self }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Bool | Self::Int { .. } | Self::Float { .. })
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Bool | Self::Int { .. })
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self, Self::Pointer(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Array(..))
    }

    pub fn is_scalar(&self) -> bool {
        self.is_number() || self.is_pointer()
    }

    /// Whether it is an array whose size is not a constant.
    pub fn varies(&self) -> bool {
        matches!(self, Self::Array(element, length) if matches!(length, Length::Variable(_)) || element.varies())
    }
}

#[derive(Default)]
pub struct Record {
    pub name: String,
    pub is_union: bool,
    pub fields: Vec<(String, Type)>,
    /// What it has that device code cannot, such as "bit-fields".
    pub obstacle: Option<&'static str>,
    /// Whether making and copying one runs no code.
    pub is_trivial: bool,
    pub is_copyable: bool,
}

pub struct Variable {
    pub name: String,
    /// How host code names it.
    pub host: String,
    pub ty: Type,
    pub declared: usize,
    /// Whether it outlives its function.
    pub is_global: bool,
    pub is_parameter: bool,
    pub is_const: bool,
    pub is_restrict: bool,
    pub has_address: bool,
    pub is_address_taken: bool,
    pub is_reassigned: bool,
    /// Whether it is ever given a value that is not straight from `malloc` or its kin.
    pub may_alias: bool,
    /// The first dimension of a parameter that is written as an array.
    pub extent: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Int(i128),
    Float(f64),
    /// A string literal, as C writes it.
    Text(String),
    Var(VarId),
    Unary(&'static str),
    Step {
        sign: &'static str,
        is_postfix: bool,
    },
    Binary(&'static str),
    /// With the operator of a compound assignment, or "".
    Assign(&'static str),
    Choose,
    Cast,
    Index,
    Member(String),
    Deref,
    Address,
    /// The symbol is empty for a function from a system header.
    Call {
        name: String,
        symbol: String,
    },
    /// An initialiser. For a union, with the member's name.
    List(Option<String>),
    SizeOf(Type),
    /// Such as "a lambda".
    Other(String),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub op: Op,
    pub parts: Vec<Expr>,
    pub ty: Type,
    pub span: Range<usize>,
}

impl Expr {
    pub fn uncast(&self) -> &Self {
        if self.op == Op::Cast { self.parts[0].uncast() } else { self }
    }

    pub fn variable(&self) -> Option<VarId> {
        if let Op::Var(variable) = self.uncast().op { Some(variable) } else { None }
    }

    /// The variable that an element or a member is reached from.
    pub fn root(&self) -> Option<VarId> {
        match self.op {
            Op::Var(variable) => Some(variable),
            Op::Index | Op::Member(_) | Op::Deref | Op::Cast => self.parts[0].root(),
            _ => None,
        }
    }

    /// Whether they are written alike, conversions apart.
    pub fn is_same(&self, other: &Self) -> bool {
        let (a, b) = (self.uncast(), other.uncast());
        a.op == b.op && a.parts.len() == b.parts.len() && a.parts.iter().zip(&b.parts).all(|(a, b)| a.is_same(b))
    }

    /// Itself and all below it.
    pub fn all(&self) -> Vec<&Self> {
        preorder(self, |expr| expr.parts.iter().collect())
    }

    pub fn mentions(&self, variable: VarId) -> bool {
        self.op == Op::Var(variable) || self.parts.iter().any(|part| part.mentions(variable))
    }

    pub fn constant(&self) -> Option<i128> {
        let part = |index: usize| self.parts[index].constant();
        match self.op {
            Op::Int(value) => Some(value),
            Op::Cast if self.ty.is_integer() => part(0),
            Op::Unary("-") => part(0)?.checked_neg(),
            Op::Binary("+") => part(0)?.checked_add(part(1)?),
            Op::Binary("-") => part(0)?.checked_sub(part(1)?),
            Op::Binary("*") => part(0)?.checked_mul(part(1)?),
            Op::Binary("/") => part(0)?.checked_div(part(1)?),
            Op::Binary("<<") => part(0)?.checked_shl(part(1)?.try_into().ok()?),
            _ => None,
        }
    }
}

fn preorder<'a, T>(root: &'a T, children: impl Fn(&'a T) -> Vec<&'a T>) -> Vec<&'a T> {
    let (mut all, mut stack) = (Vec::new(), vec![root]);
    while let Some(next) = stack.pop() {
        all.push(next);
        stack.extend(children(next).into_iter().rev());
    }
    all
}

/// A directive, with what clang made of its expressions.
#[derive(Clone)]
pub struct Marked<'a> {
    pub directive: &'a Directive,
    pub probes: Vec<Expr>,
}

impl<'a> Marked<'a> {
    pub fn expr(&self, value: &Value) -> &Expr {
        &self.probes[value.probe]
    }

    /// The items of these clauses that are variables, or sections of them.
    pub fn variables(&self, clauses: &[&str]) -> Vec<(VarId, &'a Clause, &'a Item)> {
        let items = self.directive.items(clauses).into_iter();
        items.filter_map(|(clause, item)| Some((self.expr(&item.base).variable()?, clause, item))).collect()
    }
}

#[derive(Clone)]
pub struct Loop<'a> {
    pub at: usize,
    pub init: Option<Stmt<'a>>,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Stmt<'a>,
    pub marked: Option<Marked<'a>>,
}

impl Loop<'_> {
    pub fn has(&self, clause: &str) -> bool {
        self.marked.as_ref().is_some_and(|marked| marked.directive.has(clause))
    }
}

#[derive(Clone)]
pub enum Form<'a> {
    Block(Vec<Stmt<'a>>),
    /// Statements with no scope of their own, such as the declarators of one declaration.
    Group(Vec<Stmt<'a>>),
    Declare(VarId, Option<Expr>),
    Expr(Expr),
    /// With one arm or two.
    If(Expr, Vec<Stmt<'a>>),
    For(Box<Loop<'a>>),
    While {
        condition: Expr,
        body: Box<Stmt<'a>>,
        tests_first: bool,
    },
    Switch(Expr, Box<Stmt<'a>>),
    /// `None` is `default`.
    Case(Option<Expr>, Box<Stmt<'a>>),
    /// Labels are known by their offset.
    Label(usize, Box<Stmt<'a>>),
    Goto(usize),
    Break,
    Continue,
    Return(Option<Expr>),
    /// Any directive but `loop`.
    Construct(Marked<'a>, Option<Box<Stmt<'a>>>),
    Other(String, Vec<Stmt<'a>>),
}

#[derive(Clone)]
pub struct Stmt<'a> {
    pub form: Form<'a>,
    pub span: Range<usize>,
}

impl<'a> Stmt<'a> {
    pub fn children(&self) -> Vec<&Self> {
        match &self.form {
            Form::Block(all) | Form::Group(all) | Form::If(_, all) | Form::Other(_, all) => all.iter().collect(),
            Form::For(it) => it.init.iter().chain([&it.body]).collect(),
            Form::While { body, .. } | Form::Switch(_, body) | Form::Case(_, body) | Form::Label(_, body) => vec![body],
            Form::Construct(_, body) => body.as_deref().into_iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Its own, without those of its children.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.form {
            Form::Declare(_, value) | Form::Return(value) => value.iter().collect(),
            Form::Expr(it) | Form::If(it, _) | Form::Switch(it, _) | Form::While { condition: it, .. } => vec![it],
            Form::For(it) => it.condition.iter().chain(&it.step).collect(),
            _ => Vec::new(),
        }
    }

    /// Itself and all below it.
    pub fn all(&self) -> Vec<&Self> {
        preorder(self, Self::children)
    }

    pub fn all_expressions(&self) -> impl Iterator<Item = &Expr> {
        self.all().into_iter().flat_map(Self::expressions).flat_map(Expr::all)
    }

    pub fn as_loop(&self) -> Option<&Loop<'a>> {
        if let Form::For(it) = &self.form { Some(it) } else { None }
    }

    pub fn loops(&self) -> impl Iterator<Item = &Loop<'a>> {
        self.all().into_iter().filter_map(Self::as_loop)
    }

    /// Without the braces around a single statement.
    pub fn unwrapped(&self) -> &Self {
        let Form::Block(all) = &self.form else { return self };
        let mut real = all.iter().filter(|it| !matches!(&it.form, Form::Group(none) if none.is_empty()));
        if let (Some(only), None) = (real.next(), real.next()) { only.unwrapped() } else { self }
    }

    /// The jumps that leave it.
    pub fn exits(&self) -> Vec<&Self> {
        let is_caught = |jump: &&Self| match (&jump.form, &self.form) {
            (Form::Break | Form::Continue, Form::For(_) | Form::While { .. }) | (Form::Break, Form::Switch(..)) => true,
            (Form::Goto(label), _) => self.span.contains(label),
            _ => false,
        };
        match self.form {
            Form::Break | Form::Continue | Form::Goto(_) | Form::Return(_) => vec![self],
            _ => self.children().into_iter().flat_map(Self::exits).filter(|jump| !is_caught(jump)).collect(),
        }
    }
}

pub struct Function<'a> {
    pub name: String,
    pub symbol: String,
    pub parameters: Vec<VarId>,
    pub result: Type,
    pub is_static: bool,
    /// What keeps its regions from being offloaded, such as "a template".
    pub obstacle: Option<&'static str>,
    pub body: Stmt<'a>,
}

pub struct Program<'a> {
    pub probe: &'a Probe,
    pub options: &'a Options,
    pub variables: Vec<Variable>,
    pub records: Vec<Record>,
    pub functions: Vec<Function<'a>>,
    /// The `routine` directives, by the function's name.
    pub routines: HashMap<String, &'a Directive>,
    /// The `declare` directives outside functions.
    pub declarations: Vec<Marked<'a>>,
    /// The offsets of the directives that were found in the tree.
    pub placed: HashSet<usize>,
    pub diagnostics: Vec<crate::Diagnostic>,
    pub summaries: RefCell<BTreeMap<String, Rc<Summary>>>,
}

impl<'a> Program<'a> {
    /// What a call runs on the device, if it is defined here.
    pub fn callee(&self, name: &str, symbol: &str) -> Option<&Function<'a>> {
        match self.routines.get(name).and_then(|routine| routine.clause("bind")) {
            Some(bound) => self.functions.iter().find(|function| function.name == bound.word),
            None => self.functions.iter().find(|function| function.symbol == symbol && !symbol.is_empty()),
        }
    }

    /// The size and the alignment.
    pub fn layout(&self, ty: &Type) -> Option<(u64, u64)> {
        match ty {
            Type::Void | Type::Bool => Some((1, 1)),
            Type::Int { bytes, .. } | Type::Float { bytes } => Some((u64::from(*bytes), u64::from(*bytes))),
            Type::Pointer(_) => Some((8, 8)),
            Type::Array(element, Length::Fixed(count)) => {
                self.layout(element).map(|(size, align)| (size * count, align))
            }
            Type::Record(record) if self.records[*record].obstacle.is_none() => {
                let (record, mut size, mut align) = (&self.records[*record], 0u64, 1);
                for (_, field) in &record.fields {
                    let (own, needs) = self.layout(field)?;
                    size = if record.is_union { size.max(own) } else { size.next_multiple_of(needs) + own };
                    align = align.max(needs);
                }
                Some((size.next_multiple_of(align), align))
            }
            _ => None,
        }
    }
}
