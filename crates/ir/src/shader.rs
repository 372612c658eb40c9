//! What graphics shaders add to kernels. Such code can be costed, but not run.
//!
//! A shader is a [`crate::Kernel`] without parameters. Its uniforms are `Constant` globals that are not defined, and
//! its other variables at program scope are `Private` globals. Medium precision is [`crate::Inst::is_approximate`].

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    Compute,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shader {
    pub stage: Stage,
    pub ports: Vec<Port>,
    /// Whether it asks for the depth and stencil tests to come before it.
    pub early_tests: bool,
}

/// One scalar or vector of an input or output. A matrix or an array has several.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Port {
    /// Of the variable.
    pub name: String,
    /// The variable's id in the SPIR-V module.
    pub id: u32,
    pub location: Option<u32>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// An attribute, a varying or a colour output.
    User,
    /// A vertex's position or point size.
    Position,
    FragmentCoordinate,
    /// A fragment's new depth or stencil value.
    Depth,
    SampleMask,
    /// What the framebuffer holds.
    ColorBuffer,
    DepthBuffer,
    /// An index or the like, which a thread starts with.
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ShaderOp {
    /// Gives the value of one of [`Shader::ports`].
    Input(u32),
    /// `(value)`
    Output(u32),
    /// `(image, coordinates and other numbers...)` gives a texel.
    Texture(Lookup),
    /// `(image, numbers...)` gives its size, or another of its properties.
    ImageQuery,
    /// `(image, coordinates...)` gives a texel of a storage image.
    ImageLoad,
    /// `(image, coordinates..., texel)`
    ImageStore,
    /// `(value)`: how it differs between neighbouring fragments.
    Derivative,
    /// `(condition)`: drops the fragment if it holds.
    Discard,
    /// Ends a geometry shader's vertex or primitive.
    Emit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lookup {
    pub is_volume: bool,
    pub is_cube: bool,
    pub has_gradients: bool,
}
