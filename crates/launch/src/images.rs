//! The words that describe images and samplers.

use crate::scanner::shorten;
use kernlens_engine::image::{Addressing, ChannelOrder, ChannelType, Format, Image, Sampler};
use kernlens_ir::ImageShape;
use strum::IntoEnumIterator;

/// One of an enumeration's names, with or without the prefix that OpenCL gives it.
fn choose<T: IntoEnumIterator + std::str::FromStr + Into<&'static str>>(word: &str, what: &str) -> Result<T, String> {
    word.to_ascii_uppercase().trim_start_matches("CL_").parse().map_err(|_| {
        let names: Vec<_> = T::iter().map(Into::into).collect();
        format!("'{}' is not a channel {what}; choose from {}", shorten(word), names.join(", "))
    })
}

/// Such as `RGBA:UNORM_INT8`.
pub fn format(text: &str) -> Result<Format, String> {
    let (order, ty) =
        text.split_once([':', ',']).ok_or("Expected ORDER:TYPE after 'format=', such as RGBA:UNORM_INT8")?;
    let format = Format { order: choose::<ChannelOrder>(order, "order")?, ty: choose::<ChannelType>(ty, "type")? };
    format.is_valid().then_some(format).ok_or_else(|| format!("OpenCL has no image format {}", shorten(text)))
}

/// From a size such as `640x480`, which ends with the number of layers for an array.
pub fn extents(text: &str, shape: ImageShape, type_name: &str) -> Result<[u64; 3], String> {
    let mut names = ["WIDTH", "HEIGHT", "DEPTH"][..shape.dimensions()].to_vec();
    names.extend(shape.is_array().then_some("LAYERS"));
    let given: Option<Vec<u64>> =
        text.split(['x', 'X']).map(|extent| extent.parse().ok().filter(|&extent| extent > 0)).collect();
    let given = given.filter(|given| given.len() == names.len());
    let given = given.ok_or_else(|| {
        format!("`{type_name}` needs image={}, each above 0, but has '{}'", names.join("x"), shorten(text))
    })?;
    let limit = if shape == ImageShape::Buffer { i32::MAX as u64 } else { Image::MAX_EXTENT };
    if given.iter().any(|&extent| extent > limit) {
        return Err(format!("the image size {text} is over the limit of {limit} on a side"));
    }
    Ok([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1)))
}

/// From a list such as `normalized,repeat,linear`, or the `CLK_` constants joined by `|`.
pub fn sampler(text: &str) -> Result<Sampler, String> {
    const CHOICES: &str =
        "normalized, unnormalized, nearest, linear, none, clamp, clamp_to_edge, repeat, mirrored_repeat";
    let (mut sampler, text) = (Sampler::default(), text.to_ascii_lowercase());
    let [mut coordinates, mut filter, mut addressing] = [None; 3];
    for word in text.split([',', '|']) {
        let setting = match ["clk_", "address_", "filter_"].into_iter().fold(word, str::trim_start_matches) {
            name @ ("normalized" | "normalized_coords_true" | "unnormalized" | "normalized_coords_false") => {
                sampler.is_normalized = matches!(name, "normalized" | "normalized_coords_true");
                &mut coordinates
            }
            name @ ("linear" | "nearest") => {
                sampler.is_linear = name == "linear";
                &mut filter
            }
            name => {
                let unknown = |_| format!("'{}' is no word for a sampler; choose from {CHOICES}", shorten(word));
                sampler.addressing = name.parse::<Addressing>().map_err(unknown)?;
                &mut addressing
            }
        };
        if let Some(earlier) = setting.replace(word) {
            return Err(format!("'{}' and '{}' set the same thing in a sampler", shorten(earlier), shorten(word)));
        }
    }
    Ok(sampler)
}
