//! Reductions over the lanes of a gang, and over gangs. The order is fixed, so a launch always gives the same result.

use super::row::Row;
use super::storage::Owner;
use super::types::number_name;
use super::{Fragment, Space, Writer};
use crate::Result;
use crate::schedule::Reduction;
use crate::tree::Type;

const SCRATCH: &str = "__kl_l ulong __kl_scratch[256];\n";

pub fn identity(operator: &str, ty: &Type) -> String {
    match (operator, ty) {
        ("*" | "&&", _) | ("&" | "min", Type::Bool) => "1".into(),
        ("max", Type::Float { .. }) => "-INFINITY".into(),
        ("min", Type::Float { .. }) => "INFINITY".into(),
        ("max", Type::Int { bytes, is_signed: true }) => format!("(-{}L - 1)", u64::MAX >> (65 - 8 * bytes)),
        ("min", Type::Int { bytes, is_signed }) => format!("{}UL", u64::MAX >> (64 - 8 * bytes + u8::from(*is_signed))),
        ("&", _) => "-1".into(),
        _ => "0".into(),
    }
}

pub fn combine(operator: &str, into: &str, value: &str) -> String {
    match operator {
        "max" => format!("{into} = {value} > {into} ? {value} : {into};\n"),
        "min" => format!("{into} = {value} < {into} ? {value} : {into};\n"),
        _ => format!("{into} = {into} {operator} {value};\n"),
    }
}

impl<'e> Writer<'_, 'e> {
    /// Declares `__kl_total`, which in every lane combines the values of all.
    pub fn across_lanes(&mut self, operator: &str, ty: &Type, value: &str) -> String {
        let ty = number_name(ty).unwrap_or_default();
        let name = format!("__kl_reduce__{}", crate::digest((operator, &ty)) as u32);
        // No barrier stands in a loop or under a test, which PoCL compiles slowly or wrongly.
        let fold = combine(operator, "own", "values[other]");
        let text = format!(
            "static {ty} {name}(__kl_l {ty} *values, {ty} own) {{
  values[__kl_lane] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (__kl_lane < 16) {{
    for (uint other = __kl_lane + 16; other < __kl_lanes; other += 16) {fold}    values[__kl_lane] = own;
  }}
  barrier(CLK_LOCAL_MEM_FENCE);
  own = values[0];
  for (uint other = 1; other < min(__kl_lanes, 16u); other++) {fold}  barrier(CLK_LOCAL_MEM_FENCE);
  return own;
}}\n"
        );
        self.code.fragments.insert(name.clone(), Fragment { text, needs: Vec::new() });
        self.need(&name, String::new());
        if !self.preamble.contains(SCRATCH) {
            self.preamble += SCRATCH;
        }
        format!("{ty} __kl_total = {name}((__kl_l {ty} *)__kl_scratch, {value});\n")
    }

    /// Gives the variable a new copy that holds the identity. Returns the code, and the copy.
    pub fn start_reduction(&mut self, reduction: &Reduction, owner: Owner, at: usize) -> Result<(String, Row)> {
        let declaration = self.declare(&reduction.copy, owner, Space::Global, at)?;
        let row = self.row(&reduction.copy, at)?;
        let fill = format!("{} = {};\n", row.current(), identity(reduction.operator, &row.element));
        let fill = if owner == Owner::Lane { row.each(&fill) } else { row.each_once(&fill) };
        self.needs_barrier |= owner == Owner::Gang && row.space != Space::Private;
        Ok((format!("{declaration};\n{fill}"), row))
    }

    /// Combines the lanes' copies into the gang's.
    pub fn finish_reduction(&mut self, operator: &str, own: &Row, outer: &Row) -> String {
        let is_inside = format!("__kl_element < {}", own.count.as_deref().unwrap_or("1"));
        let total = self.across_lanes(operator, &own.element, &format!("{is_inside} ? {} : 0", own.current()));
        let guard = if outer.space == Space::Private { "" } else { " && __kl_lane == 0" };
        let merge = format!("{total}if ({is_inside}{guard}) {}", combine(operator, &outer.current(), "__kl_total"));
        match own.count {
            // For PoCL's sake, every path meets its barriers.
            Some(_) => format!("{{\nlong __kl_element = 0;\ndo {{\n{merge}}} while (++{is_inside});\n}}\n"),
            None => own.each(&merge),
        }
    }
}
