//! C expressions over a work-item's variables. They read memory, and never change it.

mod arithmetic;
mod parse;
mod show;
mod value;

use kernlens_engine::{Extent, Scene};
use kernlens_ir::builtin::Query;
use kernlens_ir::{Number, SourceType, SourceTypes, Space, TypeId, Variable};
pub use parse::{Expr, parse, parse_several};
use value::Scalar;
pub use value::{Type, Value};

const INVALID_ADDRESS: &str = "invalid memory address";
const INVALID_INDEX: &str = "invalid subscript index";
const NO_POINTER: &str = "not a pointer type";

/// Whose variables the names are.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub scene: &'a Scene<'a>,
    pub lane: usize,
    pub frame: usize,
}

impl<'a> Context<'a> {
    pub fn types(&self) -> &'a SourceTypes {
        &self.scene.program().module.types
    }

    fn value_of(&self, extent: Extent) -> Value {
        let ty = extent.variable.ty.map_or(Type::Opaque(extent.size), |ty| Type::of(self.types(), ty));
        match ty {
            Type::Pointer(pointee) if extent.is_buffer => Value::pointer(*pointee, extent.address),
            _ => Value::at(ty, extent.address),
        }
    }

    /// Those of the frame that no other hides, in the order of their declarations.
    pub fn variables(&self) -> Vec<(&'a Variable, Value)> {
        let of_group = self.scene.extents(self.lane).filter(|extent| extent.space == Space::Local && !extent.is_buffer);
        let of_group = of_group.filter(|_| self.is_in_kernel());
        let mut all: Vec<_> = self.scene.locals(self.lane, self.frame).chain(of_group).collect();
        all.sort_by_key(|extent| (extent.variable.position.line, extent.variable.position.column));
        let is_seen = |&(index, extent): &(usize, &Extent)| {
            !extent.variable.name.is_empty()
                && all[index + 1..].iter().all(|later| later.variable.name != extent.variable.name)
        };
        all.iter().enumerate().filter(is_seen).map(|(_, &extent)| (extent.variable, self.value_of(extent))).collect()
    }

    fn is_in_kernel(&self) -> bool {
        self.frame + 1 >= self.scene.depth(self.lane)
    }

    fn variable(&self, name: &str) -> Option<Value> {
        let is_named = |extent: &Extent| *extent.variable.name == *name;
        let innermost = self.scene.locals(self.lane, self.frame).filter(is_named);
        let innermost = innermost.max_by_key(|extent| (extent.variable.position.line, extent.variable.position.column));
        let is_seen = |extent: &Extent| extent.space != Space::Private && (!extent.is_buffer || self.is_in_kernel());
        innermost
            .or_else(|| self.scene.extents(self.lane).filter(is_named).find(is_seen))
            .map(|extent| self.value_of(extent))
    }

    /// Gives the value its bytes.
    pub fn load(&self, value: Value) -> Result<Value, String> {
        let Some(address) = value.address.filter(|_| value.bytes.is_empty()) else { return Ok(value) };
        let bytes = self.scene.read(self.lane, address, value.ty.size(self.types())).ok_or(INVALID_ADDRESS)?;
        Ok(Value { bytes, ..value })
    }

    /// Loaded, with an array turned into a pointer.
    fn operand(&self, expr: &Expr) -> Result<Value, String> {
        match self.evaluate(expr)? {
            Value { ty: Type::Array(element, _), address: Some(address), .. } => Ok(Value::pointer(*element, address)),
            value => self.load(value),
        }
    }

    pub fn holds(&self, expr: &Expr) -> Result<bool, String> {
        Ok(self.operand(expr)?.scalar()?.is_true())
    }

    pub fn evaluate(&self, expr: &Expr) -> Result<Value, String> {
        Ok(match expr {
            Expr::Literal(value) => value.clone(),
            Expr::Name(name) => self.variable(name).ok_or("not found")?,
            Expr::Unary("*", operand) => self.operand(operand)?.pointee(0, self.types()).ok_or(NO_POINTER)?,
            Expr::Unary("&", operand) => {
                let value = self.evaluate(operand)?;
                Value::pointer(value.ty, value.address.ok_or("it is not in memory")?)
            }
            Expr::Unary("sizeof", operand) => Value::size(self.evaluate(operand)?.ty.size(self.types())),
            Expr::Unary("!", operand) => Value::truth(!self.holds(operand)?),
            Expr::Unary(operator, operand) => arithmetic::unary(operator, &self.operand(operand)?)?,
            Expr::Binary("&&", left, right) => Value::truth(self.holds(left)? && self.holds(right)?),
            Expr::Binary("||", left, right) => Value::truth(self.holds(left)? || self.holds(right)?),
            Expr::Binary(operator, left, right) => {
                arithmetic::binary(operator, &self.operand(left)?, &self.operand(right)?, self.types())?
            }
            Expr::Choice(condition, yes, no) => self.evaluate(if self.holds(condition)? { yes } else { no })?,
            Expr::Cast(ty, operand) => Value::of(ty.clone(), self.operand(operand)?.scalar()?),
            Expr::Index(base, index) => {
                let base = self.evaluate(base)?;
                self.element(base, self.operand(index).ok().and_then(|index| index.integer()).ok_or(INVALID_INDEX)?)?
            }
            Expr::Member(base, name) => self.member(self.evaluate(base)?, name)?,
            Expr::Query(query, dimension) => {
                let dimension = dimension.as_ref().map(|dimension| self.operand(dimension)).transpose()?;
                self.query(*query, dimension.map_or(Some(0), |dimension| dimension.integer()).ok_or(INVALID_INDEX)?)?
            }
        })
    }

    pub fn element(&self, base: Value, index: i128) -> Result<Value, String> {
        let element = match &base.ty {
            Type::Array(_, count) | Type::Vector(.., count) if !(0..i128::from(*count)).contains(&index) => {
                // An array that is declared with no length may have any.
                if *count > 0 || index < 0 { return Err(INVALID_INDEX.into()) } else { base.ty.element() }
            }
            Type::Array(..) | Type::Vector(..) => base.ty.element(),
            _ => return Ok(self.load(base)?.pointee(index, self.types()).ok_or(NO_POINTER)?),
        };
        base.part((index as u64).wrapping_mul(element.size(self.types())), element, self.types())
    }

    fn member(&self, base: Value, name: &str) -> Result<Value, String> {
        let missing = || format!("no member named '{name}' found");
        match base.ty {
            Type::Record(record) => {
                let (_, offset, ty) =
                    self.members(record).into_iter().find(|member| member.0 == name).ok_or_else(missing)?;
                base.part(offset, ty, self.types())
            }
            Type::Vector(number, size, count) => match value::swizzle(name, count).ok_or_else(missing)?[..] {
                [only] => base.part(only * size, Type::Number(number, size), self.types()),
                ref several => {
                    let bytes = self.load(base)?.bytes;
                    let picked = several.iter().flat_map(|&index| &bytes[(index * size) as usize..][..size as usize]);
                    Ok(Value::vector(number, size, picked.copied().collect()))
                }
            },
            _ => Err("not a struct type".into()),
        }
    }

    /// The name, offset and type of each, with those of anonymous members and base classes among them.
    pub fn members(&self, record: TypeId) -> Vec<(&'a str, u64, Type)> {
        let (types, mut found, mut open) = (self.types(), Vec::new(), vec![("", 0, record)]);
        while let Some((name, offset, ty)) = open.pop().filter(|_| found.len() + open.len() < show::MOST_SHOWN) {
            match &types[ty] {
                SourceType::Record { members, .. } if name.is_empty() => open.extend(
                    members.iter().rev().map(|member| (&*member.name, member.offset.wrapping_add(offset), member.ty)),
                ),
                _ => found.push((name, offset, Type::of(types, ty))),
            }
        }
        found
    }

    fn query(&self, query: Query, dimension: i128) -> Result<Value, String> {
        let (item, range) = (self.scene.work_item(self.lane), self.scene.launch().range);
        let local_size =
            [0, 1, 2].map(|axis| range.local[axis].min(range.global[axis] - item.group[axis] * range.local[axis]));
        let linear = |id: [u64; 3], size: [u64; 3]| id[0] + size[0] * (id[1] + size[1] * id[2]);
        let values = match query {
            Query::GlobalId => item.global,
            Query::LocalId => item.local,
            Query::GroupId => item.group,
            Query::GlobalSize => range.global,
            Query::LocalSize => local_size,
            Query::LocalLinearId => [linear(item.local, local_size); 3],
            Query::GlobalLinearId => {
                [linear([0, 1, 2].map(|axis| item.global[axis] - range.offset[axis]), range.global); 3]
            }
            Query::EnqueuedLocalSize => range.local,
            Query::NumGroups => range.groups(),
            Query::GlobalOffset => range.offset,
            Query::WorkDim => {
                return Ok(Value::of(Type::Number(Number::Unsigned, 4), Scalar::Integer(range.dimensions.into())));
            }
            _ => return Err("this function cannot be called here".into()),
        };
        Ok(Value::size(*usize::try_from(dimension).ok().and_then(|axis| values.get(axis)).ok_or("no such dimension")?))
    }
}
