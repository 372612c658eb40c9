//! Making images.

use super::memory::{check_flags, check_host_pointer, inherit_flags, no_properties, place};
use super::prelude::*;
use bytemuck::{Pod, Zeroable};
use kernlens_device::{ImageLayout, Memory, MemoryKind};
use kernlens_engine::image::{ChannelOrder, ChannelType, Format, Image};
use kernlens_ir::ImageShape;
use strum::IntoEnumIterator;

const SHAPES: [(u32, ImageShape); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageShape::Line),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageShape::Buffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageShape::LineArray),
    (CL_MEM_OBJECT_IMAGE2D, ImageShape::Plane),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageShape::PlaneArray),
    (CL_MEM_OBJECT_IMAGE3D, ImageShape::Volume),
];

/// `cl_image_desc`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Description {
    image_type: u32,
    padding: u32,
    width: u64,
    height: u64,
    depth: u64,
    array_size: u64,
    pitches: [u64; 2],
    mip_levels: u32,
    samples: u32,
    parent: Handle,
}

pub fn object_type(shape: ImageShape) -> u32 {
    SHAPES.iter().find(|&&(_, known)| known == shape).map_or(0, |&(ty, _)| ty)
}

fn shape_of(image_type: u32) -> Option<ImageShape> {
    SHAPES.iter().find(|&&(known, _)| known == image_type).map(|&(_, shape)| shape)
}

pub fn layout_of<'a>(image: &'a Memory, name: &str) -> Result<&'a ImageLayout> {
    match &image.kind {
        MemoryKind::Image(layout) => Ok(layout),
        _ => Err(refusal!(InvalidMemObject, "`{name}` is {}, not an image", handles::with_article(image.noun()))),
    }
}

fn is_supported(format: Format, shape: ImageShape) -> bool {
    let is_flat = matches!(shape, ImageShape::Plane | ImageShape::PlaneArray);
    format.is_valid()
        && (format.order != ChannelOrder::Depth || (is_flat && Device::profile().has("cl_khr_depth_images")))
}

fn read_format(image_format: Ptr<[u32; 2]>, shape: ImageShape) -> Result<Format> {
    let [order, ty] = image_format.read().map_err(|error| error.coded(Code::InvalidImageFormatDescriptor))?;
    let subject = format_args!("`image_format` has the order {order:#x} and the type {ty:#x}");
    let is_known = (CL_R..=CL_ABGR).contains(&order) && (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&ty);
    let format = ChannelOrder::from_repr(order).zip(ChannelType::from_repr(ty)).map(|(order, ty)| Format { order, ty });
    require!(
        is_known && format.is_none_or(Format::is_valid),
        InvalidImageFormatDescriptor,
        "{subject}, which OpenCL does not allow"
    );
    let format = format.filter(|&format| is_supported(format, shape));
    format.ok_or_else(|| {
        refusal!(ImageFormatNotSupported, "{subject}, which the device does not have for this image type")
    })
}

/// Where the texels of a box lie, if its rows and slices are this far apart. Zero stands for no gap.
pub fn with_pitches(packed: ImageLayout, [row_pitch, slice_pitch]: [u64; 2], code: Code) -> Result<ImageLayout> {
    let or_least = |pitch: u64, least: u64, what: &str| match pitch {
        0 => Ok(least),
        _ if pitch >= least => Ok(pitch),
        _ => Err(refusal!(InvalidValue, "the {what} pitch is {pitch}, but must be 0 or at least {least}").coded(code)),
    };
    let row = or_least(row_pitch, packed.format.texel_size() * packed.extents[0], "row")?;
    let pitches = match packed.shape {
        ImageShape::LineArray => {
            or_least(slice_pitch, row, "slice").map(|layer| [layer, layer.saturating_mul(packed.extents[1])])?
        }
        ImageShape::PlaneArray | ImageShape::Volume => {
            [row, or_least(slice_pitch, row.saturating_mul(packed.extents[1]), "slice")?]
        }
        _ => [row, row.saturating_mul(packed.extents[1])],
    };
    Ok(ImageLayout { pitches, ..packed })
}

fn packed_layout(description: &Description, image_format: Ptr<[u32; 2]>) -> Result<ImageLayout> {
    let &Description { image_type, width, height, depth, array_size, .. } = description;
    let shape =
        shape_of(image_type).ok_or_else(|| refusal!(InvalidImageDescriptor, "{image_type:#x} is no image type"))?;
    let (format, side, layers) =
        (read_format(image_format, shape)?, Device::profile().image_side, DeviceProfile::IMAGE_LAYERS);
    let (extents, most) = match shape {
        ImageShape::Line => ([width, 1, 1], [side; 3]),
        ImageShape::Buffer => ([width, 1, 1], [DeviceProfile::IMAGE_BUFFER_TEXELS; 3]),
        ImageShape::LineArray => ([width, array_size, 1], [side, layers, 1]),
        ImageShape::Plane => ([width, height, 1], [side; 3]),
        ImageShape::PlaneArray => ([width, height, array_size], [side, side, layers]),
        ImageShape::Volume => ([width, height, depth], [DeviceProfile::VOLUME_SIDE; 3]),
    };
    require!(!extents.contains(&0), InvalidImageDescriptor, "the image's size is {extents:?}, which is empty");
    let fits = (0..3).all(|axis| extents[axis] <= most[axis]);
    require!(fits, InvalidImageSize, "the image's size is {extents:?}, over the device's limit of {most:?}");
    require!(
        description.mip_levels | description.samples == 0,
        InvalidImageDescriptor,
        "the device has no mipmaps or samples"
    );
    Ok(ImageLayout { shape, format, extents, pitches: Image::packed_layout(format, extents).0 })
}

/// An image that is another view of a buffer or an image.
fn view_of(parent: Arc<Memory>, flags: u64, mut layout: ImageLayout) -> Result<Memory> {
    match (&parent.kind, layout.shape) {
        (MemoryKind::Buffer, ImageShape::Buffer) => {}
        (MemoryKind::Buffer, ImageShape::Plane) => {
            require!(
                Device::profile().has("cl_khr_image2d_from_buffer"),
                InvalidOperation,
                "the device makes no 2-D image of a buffer"
            );
        }
        (MemoryKind::Image(other), ImageShape::Plane) if other.shape == ImageShape::Plane => {
            let traits = |layout: &ImageLayout| (layout.extents, layout.format.ty, layout.format.texel_size());
            require!(
                traits(other) == traits(&layout),
                InvalidImageFormatDescriptor,
                "`mem_object` has another size or type of texel"
            );
            layout.pitches = other.pitches;
        }
        _ => {
            return Err(refusal!(
                InvalidImageDescriptor,
                "this type of image cannot be made of {}",
                handles::with_article(parent.noun())
            ));
        }
    }
    let (size, room) = (layout.whole().end(), parent.size);
    require!(size <= room, InvalidImageSize, "the image needs {size} bytes, but `mem_object` has {room}");
    let (flags, place) = (inherit_flags(flags, &parent)?, (parent.storage.clone(), parent.start));
    let image = Memory::new(parent.context.clone(), MemoryKind::Image(layout), flags, place, size);
    Ok(Memory { parent: Some(parent), ..image })
}

fn create(
    context: Arc<Context>,
    flags: u64,
    image_format: Ptr<[u32; 2]>,
    description: Description,
    host_ptr: Ptr,
) -> Result<Memory> {
    check_flags(flags)?;
    let packed = packed_layout(&description, image_format)?;
    let given = with_pitches(packed, description.pitches, Code::InvalidImageDescriptor)?;
    let is_whole = given.pitches[0].is_multiple_of(packed.format.texel_size());
    require!(is_whole, InvalidImageDescriptor, "the row pitch is {}, no multiple of a texel's size", given.pitches[0]);
    if description.parent != 0 || packed.shape == ImageShape::Buffer {
        let parent = handles::find(description.parent, "mem_object")
            .map_err(|error| error.coded(Code::InvalidImageDescriptor))?;
        return view_of(parent, flags, given);
    }
    check_host_pointer(flags, host_ptr)?;
    require!(
        !host_ptr.is_null() || description.pitches == [0; 2],
        InvalidImageDescriptor,
        "without `host_ptr`, the pitches must be 0"
    );
    let (size, most) = (packed.whole().end(), Device::profile().largest_allocation);
    require!(
        size <= most,
        InvalidImageSize,
        "the image has {size} bytes, over the device's largest allocation of {most}"
    );
    let place = place(&context, flags, host_ptr, given.whole(), packed.whole())?;
    let layout = if flags & CL_MEM_USE_HOST_PTR != 0 { given } else { packed };
    let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
    Ok(Memory::new(context, MemoryKind::Image(layout), flags, place, layout.whole().end()))
}

fn described(image_desc: Ptr<Description>) -> Result<Description> {
    image_desc.read().map_err(|error| error.coded(Code::InvalidImageDescriptor))
}

/// The calls of OpenCL 1.1 have no description to blame.
fn created_by_size(image: Result<Memory>) -> Result<Pointer> {
    image.map(Pointer::new).map_err(|error| match error.code {
        Code::InvalidImageDescriptor => error.coded(Code::InvalidImageSize),
        _ => error,
    })
}

#[entry(errcode)]
fn clCreateImage(
    context: Arc<Context>,
    flags: u64,
    image_format: Ptr<[u32; 2]>,
    image_desc: Ptr<Description>,
    host_ptr: Ptr,
) -> Result<Pointer> {
    create(context, flags, image_format, described(image_desc)?, host_ptr).map(Pointer::new)
}

#[entry(errcode)]
fn clCreateImageWithProperties(
    context: Arc<Context>,
    properties: Ptr<u64>,
    flags: u64,
    image_format: Ptr<[u32; 2]>,
    image_desc: Ptr<Description>,
    host_ptr: Ptr,
) -> Result<Pointer> {
    let properties = no_properties(properties)?;
    Ok(Pointer::new(Memory { properties, ..create(context, flags, image_format, described(image_desc)?, host_ptr)? }))
}

#[entry(errcode)]
fn clCreateImage2D(
    context: Arc<Context>,
    flags: u64,
    image_format: Ptr<[u32; 2]>,
    width: u64,
    height: u64,
    row_pitch: u64,
    host_ptr: Ptr,
) -> Result<Pointer> {
    let description = Description {
        image_type: CL_MEM_OBJECT_IMAGE2D,
        width,
        height,
        pitches: [row_pitch, 0],
        ..Description::default()
    };
    created_by_size(create(context, flags, image_format, description, host_ptr))
}

#[entry(errcode)]
fn clCreateImage3D(
    context: Arc<Context>,
    flags: u64,
    image_format: Ptr<[u32; 2]>,
    width: u64,
    height: u64,
    depth: u64,
    row_pitch: u64,
    slice_pitch: u64,
    host_ptr: Ptr,
) -> Result<Pointer> {
    let (image_type, pitches) = (CL_MEM_OBJECT_IMAGE3D, [row_pitch, slice_pitch]);
    let description = Description { image_type, width, height, depth, pitches, ..Description::default() };
    created_by_size(create(context, flags, image_format, description, host_ptr))
}

#[entry]
fn clGetSupportedImageFormats(
    _context: Arc<Context>,
    flags: u64,
    image_type: u32,
    num_entries: u32,
    image_formats: Ptr<[u32; 2]>,
    num_image_formats: Ptr<u32>,
) -> Result {
    check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    let shape =
        shape_of(image_type).ok_or_else(|| refusal!(InvalidValue, "`image_type` {image_type:#x} is no image type"))?;
    require!(
        num_entries > 0 || image_formats.is_null(),
        InvalidValue,
        "`image_formats` is given, but `num_entries` is 0"
    );
    let writes_volume = shape == ImageShape::Volume && flags & CL_MEM_READ_ONLY == 0;
    let is_possible = (flags & CL_MEM_KERNEL_READ_AND_WRITE == 0 || Device::profile().has_feature("read_write_images"))
        && (!writes_volume || Device::profile().has_feature("3d_image_writes"));
    let all = ChannelOrder::iter().flat_map(|order| ChannelType::iter().map(move |ty| Format { order, ty }));
    let supported = all.filter(|&format| is_possible && is_supported(format, shape));
    let formats: Vec<_> = supported.map(|format| [format.order as u32, format.ty as u32]).collect();
    image_formats.write_all(&formats[..formats.len().min(num_entries as usize)]);
    num_image_formats.write(formats.len() as u32);
    Ok(())
}

/// The row pitch and the slice pitch, as OpenCL counts them.
pub fn reported_pitches(layout: &ImageLayout) -> [u64; 2] {
    match layout.shape {
        ImageShape::LineArray => [layout.pitches[0]; 2],
        ImageShape::PlaneArray | ImageShape::Volume => layout.pitches,
        _ => [layout.pitches[0], 0],
    }
}

#[entry]
fn clGetImageInfo(image: Arc<Memory>, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    let layout @ &ImageLayout { shape, format, extents, .. } = layout_of(&image, "image")?;
    let extent = |axis: usize| Info::wide(if axis < shape.dimensions() { extents[axis] } else { 0 });
    let info = match name {
        CL_IMAGE_FORMAT => Info::of([format.order as u32, format.ty as u32]),
        CL_IMAGE_ELEMENT_SIZE => Info::wide(format.texel_size()),
        CL_IMAGE_ROW_PITCH => Info::wide(reported_pitches(layout)[0]),
        CL_IMAGE_SLICE_PITCH => Info::wide(reported_pitches(layout)[1]),
        CL_IMAGE_WIDTH => extent(0),
        CL_IMAGE_HEIGHT => extent(1),
        CL_IMAGE_DEPTH => extent(2),
        CL_IMAGE_ARRAY_SIZE => Info::wide(if shape.is_array() { extents[shape.dimensions()] } else { 0 }),
        CL_IMAGE_BUFFER => Info::handle(image.parent.as_ref()),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => Info::word(0),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}
