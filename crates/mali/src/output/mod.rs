//! The forms of a report.

pub mod catalogue;
pub mod classic;
mod details;
pub mod json;
pub(crate) mod pipelines;
pub mod table;

use crate::{Kind, Report, Stage, Subject};
use kernlens_mali_model::{Family, Properties};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const HONESTY: &str = "These figures are estimates by kernlens, not the output of Arm's compiler.";

/// What a text shows beyond the usual.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    /// The FMA, CVT and SFU columns.
    pub units: bool,
    pub lines: bool,
}

pub fn banner() -> String {
    format!("kernlens Mali estimator v{VERSION} (stands in for malioc)\n{HONESTY}\n")
}

impl Kind {
    fn title(self) -> &'static str {
        match self {
            Self::Kernel => "Kernel",
            Self::Shader(Stage::Vertex) => "Vertex",
            Self::Shader(Stage::TessellationControl) => "Tessellation Control",
            Self::Shader(Stage::TessellationEvaluation) => "Tessellation Evaluation",
            Self::Shader(Stage::Geometry) => "Geometry",
            Self::Shader(Stage::Fragment) => "Fragment",
            Self::Shader(Stage::Compute) => "Compute",
        }
    }
}

impl Subject {
    fn is_fragment(&self) -> bool {
        self.kind == Kind::Shader(Stage::Fragment)
    }

    pub(crate) fn has_work_groups(&self) -> bool {
        matches!(self.kind, Kind::Kernel | Kind::Shader(Stage::Compute))
    }
}

/// How far the figures can be trusted, and what they assume.
fn notes(report: &Report) -> Vec<String> {
    let (core, mut notes) = (report.subject.core, Vec::new());
    if core.family >= Family::Valhall {
        notes.push(format!("Arithmetic cycles are on the scale of malioc {}; see --cycle-scale.", report.scale));
    }
    match core.family {
        Family::Fifth => {
            notes.push("The model of the 5th generation is unvalidated: it has no reference reports.".into())
        }
        Family::Midgard => notes.push("The model of Midgard is coarser than those of later cores.".into()),
        _ => {}
    }
    if report.subject.kind == Kind::Kernel {
        notes.push("The model was checked against reports for shaders; there are none for OpenCL.".into());
    }
    if ["Mali-G310", "Mali-G510"].contains(&core.name) {
        let (name, lanes, texels) = (core.name, core.lanes, core.texels);
        notes.push(format!("{name} is configurable; this is for {lanes} FMA and {texels} texture operations a cycle."));
    }
    let copies = report.estimate.variants.iter().flat_map(|variant| &variant.open_copies);
    notes.extend(
        copies.map(|place| format!("The copy at {place} has no known length for one thread; it counts as one access.")),
    );
    notes.dedup();
    notes
}

struct Property {
    name: &'static str,
    label: &'static str,
    description: &'static str,
    value: bool,
}

fn properties(report: &Report) -> Vec<Property> {
    let Properties {
        has_uniform_computation,
        has_side_effects,
        modifies_coverage,
        uses_late_zs_test,
        uses_late_zs_update,
        reads_color_buffer,
    } = report.estimate.properties;
    macro_rules! listed {
        ($($name:ident $label:literal $description:literal)*) => {
            [$(Property { name: stringify!($name), label: $label, description: $description, value: $name }),*]
        };
    }
    let all = listed! {
        has_uniform_computation "Has uniform computation" "Some work depends only on uniforms, so the driver hoists it."
        has_side_effects "Has side-effects" "It writes buffers or images, or uses atomics."
        modifies_coverage "Modifies coverage" "It can drop samples."
        uses_late_zs_test "Uses late ZS test" "The depth and stencil tests wait for it."
        uses_late_zs_update "Uses late ZS update" "Depth and stencil are written after it."
        reads_color_buffer "Reads color buffer" "It reads the framebuffer's colour."
    };
    let has_all = report.subject.is_fragment() && report.subject.core.family != Family::Midgard;
    all.into_iter().take(if has_all { usize::MAX } else { 1 }).collect()
}
