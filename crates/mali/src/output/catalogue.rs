//! `--list` and `--info`.

use super::classic::Text;
use super::{banner, json};
use crate::{Api, device};
use kernlens_mali_model::{CORES, Core, Family};
use serde_json::{Value, json};

fn api_names(core: &Core) -> Vec<String> {
    device::apis(core).iter().map(Api::to_string).collect()
}

pub fn list_text() -> String {
    let mut text = Text(banner() + "\n");
    for family in [Family::Fifth, Family::Valhall, Family::Bifrost, Family::Midgard] {
        text.heading(&format!("{family} architecture"), "=");
        let cores = CORES.iter().filter(|core| core.family == family);
        text.paragraph(cores.map(|core| format!("{} ({})", core.name, api_names(core).join(", "))));
    }
    text.0
}

pub fn list_json() -> String {
    let cores = CORES.iter().map(|core| json!({"core": core.name, "apis": api_names(core)}));
    json::document("list", 0, json!({"cores": cores.collect::<Value>()}))
}

pub fn info_text(core: &Core) -> String {
    let mut text = Text(banner() + "\n");
    text.heading("Configuration", "=");
    text.paragraph([
        format!("Hardware: {} {}", core.name, core.revision),
        format!("Architecture: {}", core.family),
        format!("Driver: {}", device::driver(core)),
    ]);
    for &api in device::apis(core) {
        let version = device::newest_version(core, api).unwrap_or_default();
        text.heading(&api.to_string(), "=");
        text.paragraph([match api {
            Api::OpenGlEs => format!("Max version: ESSL {version}"),
            Api::Vulkan => format!("Max version: SPIR-V {}", device::dotted(version)),
            Api::OpenCl => format!("Max version: OpenCL C {}", device::dotted(version)),
        }]);
        let extensions = device::extensions(core, api, true).into_iter().map(|name| format!("  - {name}"));
        text.paragraph(["Extensions".to_owned()].into_iter().chain(extensions));
    }
    text.0
}

pub fn info_json(core: &Core) -> String {
    let [opengles, vulkan, opencl] = [Api::OpenGlEs, Api::Vulkan, Api::OpenCl].map(|api| {
        let number = |version: u32| if api == Api::Vulkan { json!(f64::from(version) / 100.0) } else { json!(version) };
        let version = device::newest_version(core, api).map(number);
        json!({"max_version": version, "extensions": device::extensions(core, api, true)})
    });
    let apis = json!({"opengles": opengles, "vulkan": vulkan, "opencl": opencl});
    json::document("info", 0, json!({"hardware": json::hardware(core), "driver": device::driver(core), "apis": apis}))
}
