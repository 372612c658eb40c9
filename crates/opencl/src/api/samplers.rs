//! Samplers.

use super::prelude::*;
use kernlens_engine::image::{self, Addressing};

const MODES: [(u32, Addressing); 5] = [
    (CL_ADDRESS_NONE, Addressing::None),
    (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (CL_ADDRESS_CLAMP, Addressing::Clamp),
    (CL_ADDRESS_REPEAT, Addressing::Repeat),
    (CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];
const SETTINGS: [u32; 3] = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];

pub struct Sampler {
    pub context: Arc<Context>,
    pub value: image::Sampler,
    /// One for each of [`SETTINGS`].
    settings: [u32; 3],
    properties: Vec<u64>,
}

fn create(context: Arc<Context>, settings: [u32; 3], properties: Vec<u64>) -> Result<Pointer> {
    let [normalized, addressing, filter] = settings;
    require!(normalized <= 1, InvalidValue, "`normalized_coords` is neither CL_TRUE nor CL_FALSE");
    let mode = MODES.iter().find(|&&(known, _)| known == addressing);
    let &(_, addressing) = mode.ok_or_else(|| refusal!(InvalidValue, "{addressing:#x} is no addressing mode"))?;
    require!(matches!(filter, CL_FILTER_NEAREST | CL_FILTER_LINEAR), InvalidValue, "{filter:#x} is no filter mode");
    let value = image::Sampler { is_normalized: normalized != 0, addressing, is_linear: filter == CL_FILTER_LINEAR };
    Ok(Pointer::new(Sampler { context, value, settings, properties }))
}

#[entry(errcode)]
fn clCreateSampler(
    context: Arc<Context>,
    normalized_coords: bool,
    addressing_mode: u32,
    filter_mode: u32,
) -> Result<Pointer> {
    create(context, [normalized_coords.into(), addressing_mode, filter_mode], Vec::new())
}

#[entry(errcode)]
fn clCreateSamplerWithProperties(context: Arc<Context>, sampler_properties: Ptr<u64>) -> Result<Pointer> {
    let (properties, known) = (sampler_properties.properties()?, SETTINGS.map(u64::from));
    let mut settings = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
    for [name, value] in super::property_pairs(&properties, &known, Code::InvalidValue)? {
        settings[(name - known[0]) as usize] = value.try_into().unwrap_or(u32::MAX);
    }
    create(context, settings, properties)
}

reference_counting!(Sampler, sampler, clRetainSampler, clReleaseSampler);

#[entry]
fn clGetSamplerInfo(sampler: Arc<Sampler>, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    let info = match name {
        CL_SAMPLER_REFERENCE_COUNT => Info::references(&sampler),
        CL_SAMPLER_CONTEXT => Info::handle(&sampler.context),
        CL_SAMPLER_PROPERTIES => Info::list(&sampler.properties),
        _ if SETTINGS.contains(&name) => Info::word(sampler.settings[(name - SETTINGS[0]) as usize]),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}
