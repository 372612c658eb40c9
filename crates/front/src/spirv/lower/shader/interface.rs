//! A shader's variables, and the function around its entry point that reads its inputs and writes its outputs.

use crate::spirv::annotations::EntryPoint;
use crate::spirv::binary::Id;
use crate::spirv::error::{Result, require};
use crate::spirv::lower::function::Lowering;
use crate::spirv::lower::{Unit, queries};
use crate::spirv::types::Kind;
use kernlens_ir::shader::{Port, Role, Shader, ShaderOp, Stage};
use kernlens_ir::{Builder, Function, Global, Kernel, Op, Scalar, Space, Terminator, Type, Value};
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass};

/// Inputs of these names stand for the framebuffer's contents, for which OpenGL's SPIR-V has no word.
pub const LAST_COLOR: &str = "kernlens_last_color";
pub const LAST_DEPTH: &str = "kernlens_last_depth";
/// A private array of this name stands for `gl_FragData`, since a real output takes only constant indices.
pub const COLORS: &str = "kernlens_colors";
/// Buffers whose types have these names stand for pixel local storage. The second is only written.
pub const PIXEL_LOCAL: &str = "kernlens_pixel_local_";
pub const PIXEL_LOCAL_OUT: &str = "kernlens_pixel_local_out_";

pub struct Interface<'a> {
    pub entry: &'a EntryPoint<'a>,
    pub stage: Stage,
    /// Whether colour outputs start as what the framebuffer holds.
    pub fetches_outputs: bool,
    pub ports: Vec<Port>,
}

pub fn stage_of(model: ExecutionModel) -> Option<Stage> {
    Some(match model {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::TessellationControl => Stage::TessellationControl,
        ExecutionModel::TessellationEvaluation => Stage::TessellationEvaluation,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::Fragment => Stage::Fragment,
        ExecutionModel::GLCompute => Stage::Compute,
        _ => return None,
    })
}

/// One scalar or vector of an input or output.
struct Leaf {
    offset: u64,
    ty: Type,
    port: Port,
    built_in: Option<u32>,
    is_medium: bool,
}

impl Lowering<'_, '_> {
    pub(super) fn read_port(&mut self, name: &str, role: Role, ty: Type) -> Value {
        let port = self.unit.add_port(Port { name: name.into(), id: 0, location: None, role });
        self.b.push(Op::Shader(ShaderOp::Input(port)), &[], ty)
    }
}

impl Unit<'_> {
    fn add_port(&mut self, port: Port) -> u32 {
        self.interface.as_mut().map_or(0, |interface| {
            interface.ports.push(port);
            interface.ports.len() as u32 - 1
        })
    }

    /// Gives a shader's variable the memory that its storage class means.
    pub fn place_shader_variable(&self, global: &mut Global, id: Id, class: StorageClass, mut ty: Id) {
        let Some(interface) = &self.interface else { return };
        let (types, annotations) = (&self.tables.types, &self.tables.annotations);
        // The stages between vertex and fragment pass their vertices through memory.
        let passes_through_memory = !matches!(interface.stage, Stage::Vertex | Stage::Fragment | Stage::Compute)
            && (class == StorageClass::Output || types.is_aggregate(ty) || !annotations.has(id, Decoration::BuiltIn));
        while let Ok(&Kind::Array { element, .. }) = types.get(ty).map(|data| &data.kind) {
            ty = element;
        }
        let is_read_only = annotations.has(id, Decoration::NonWritable)
            || matches!(types.get(ty).map(|data| &data.kind), Ok(Kind::Struct(members))
                if (0..members.len() as u32).all(|member| annotations.member_has(ty, member, Decoration::NonWritable)));
        global.space = match class {
            _ if annotations.name(ty).starts_with(PIXEL_LOCAL) => Space::Private,
            StorageClass::Input | StorageClass::Output if passes_through_memory => Space::Global,
            StorageClass::Input | StorageClass::Output | StorageClass::Private => Space::Private,
            StorageClass::Uniform | StorageClass::StorageBuffer if is_read_only => Space::Constant,
            StorageClass::Uniform if annotations.has(ty, Decoration::BufferBlock) => Space::Global,
            StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::PushConstant => Space::Constant,
            StorageClass::Workgroup => Space::Local,
            _ => Space::Global,
        };
        global.read_only = global.space == Space::Constant;
        global.is_defined = matches!(global.space, Space::Private | Space::Local);
    }

    pub fn wrap_entry_point(&mut self) -> Result<()> {
        let Some(&Interface { entry, stage, fetches_outputs, .. }) = self.interface.as_ref() else { return Ok(()) };
        let (tables, mut b) = (self.tables, Builder::new(Function::declare("", &entry.name, Type::VOID), &[]));
        let listed = entry.inst.rest(entry.inst.string(2)?.1);
        let mut outputs = Vec::new();
        for &(_, variable) in &tables.variables {
            let [pointer_type, id] = variable.words()?;
            let ((class, ty), global) = (tables.types.pointer(pointer_type)?, self.global(id)?);
            if self.module.globals[global].space != Space::Private {
                continue;
            }
            let start = b.push(Op::GlobalAddress(global), &[], Type::PTR);
            if let Some(&initialiser) = variable.operands.get(3) {
                let source = b.push(Op::GlobalAddress(self.holder(ty, initialiser)?), &[], Type::PTR);
                let size = b.long(tables.types.size(ty)?);
                b.push(Op::Copy { target_align: 4, source_align: 4 }, &[start, source, size], Type::VOID);
            }
            let (class, fetches_outputs) = match tables.annotations.name(ty) {
                name if name.starts_with(PIXEL_LOCAL) => (StorageClass::Output, !name.starts_with(PIXEL_LOCAL_OUT)),
                _ if tables.annotations.name(id) == COLORS => (StorageClass::Output, false),
                _ if class == StorageClass::Private || !listed.contains(&id) => continue,
                _ => (class, fetches_outputs),
            };
            for mut leaf in self.leaves(id, ty, class, stage)? {
                let pointer = b.offset_by(start, leaf.offset);
                if class == StorageClass::Output {
                    let is_fetched = fetches_outputs && leaf.port.role == Role::User;
                    outputs.push((pointer, leaf.ty, self.add_port(leaf.port.clone()), leaf.is_medium));
                    leaf.port.role = Role::ColorBuffer;
                    if !is_fetched {
                        continue;
                    }
                }
                let value = self.read_input(&mut b, leaf);
                b.store(pointer, value, Space::Private, 1);
            }
        }
        let main = tables.function(entry.function)?;
        require(main.params.is_empty(), "the entry point has parameters").map_err(|error| error.at(entry.inst))?;
        b.push(Op::Call(self.function_id(entry.function)?), &[], Type::VOID);
        for (pointer, ty, port, is_medium) in outputs {
            let mut value = b.load(pointer, ty, Space::Private, 1);
            if is_medium && ty.scalar == Scalar::F32 && stage != Stage::Fragment {
                value = b.cast(value, Scalar::F16, true);
            }
            b.push(Op::Shader(ShaderOp::Output(port)), &[value], Type::VOID);
        }
        b.terminate(Terminator::Return(None));
        let ports = self.interface.take().map(|interface| interface.ports).unwrap_or_default();
        let early_tests = tables.annotations.mode(entry.function, ExecutionMode::EarlyFragmentTests).is_some();
        let kernel = Kernel::new(&entry.name, self.module.functions.push(b.function), Vec::new());
        self.module.kernels.push(Kernel { shader: Some(Shader { stage, ports, early_tests }), ..kernel });
        Ok(())
    }

    fn read_input(&mut self, b: &mut Builder, leaf: Leaf) -> Value {
        if let Some(query) = leaf.built_in.and_then(queries::query_of) {
            return queries::ask(b, query, leaf.ty);
        }
        let value = b.push(Op::Shader(ShaderOp::Input(self.add_port(leaf.port))), &[], leaf.ty);
        b.function.insts[value].is_approximate = leaf.is_medium;
        value
    }

    fn leaves(&self, id: Id, ty: Id, class: StorageClass, stage: Stage) -> Result<Vec<Leaf>> {
        let (types, annotations) = (&self.tables.types, &self.tables.annotations);
        let (name, location) = (annotations.name(id), annotations.number(id, Decoration::Location));
        let members = match &types.get(ty)?.kind {
            Kind::Struct(members) => &members[..],
            _ => &[],
        };
        let leaf = |((offset, leaf), index): ((u64, Type), u32)| {
            let member = members.iter().rposition(|&(start, _)| start <= offset).map(|member| member as u32);
            let of_member = member.and_then(|member| annotations.member_number(ty, member, Decoration::BuiltIn));
            let built_in = annotations.number(id, Decoration::BuiltIn).or(of_member);
            let role = match built_in.and_then(BuiltIn::from_u32) {
                _ if name.starts_with(LAST_COLOR) => Role::ColorBuffer,
                _ if name.starts_with(LAST_DEPTH) => Role::DepthBuffer,
                None | Some(BuiltIn::PointCoord) => Role::User,
                Some(BuiltIn::FragCoord) => Role::FragmentCoordinate,
                Some(_) if class == StorageClass::Input => Role::System,
                Some(BuiltIn::SampleMask) => Role::SampleMask,
                Some(_) if stage == Stage::Fragment => Role::Depth,
                Some(_) => Role::Position,
            };
            let location = location.map(|first| first.saturating_add(index));
            Leaf {
                offset,
                // A Boolean takes a byte in memory.
                ty: if leaf.scalar == Scalar::Bool { leaf.with_scalar(Scalar::I8) } else { leaf },
                port: Port { name: name.to_owned(), id, location, role },
                built_in,
                is_medium: built_in.is_none() && annotations.has(id, Decoration::RelaxedPrecision),
            }
        };
        Ok(types.leaves(ty)?.into_iter().zip(0..).map(leaf).collect())
    }
}
