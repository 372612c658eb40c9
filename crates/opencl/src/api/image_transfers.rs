//! The commands on images.

use super::images::{layout_of, reported_pitches, with_pitches};
use super::prelude::*;
use kernlens_device::{Area, ImageLayout, Layout, Memory};
use kernlens_engine::image::{ChannelOrder, Image};

/// Some texels of an image.
struct Part {
    area: Area,
    /// Within the image.
    layout: Layout,
    /// As an image of their own, with no gaps.
    packed: ImageLayout,
}

impl Enqueue {
    fn image_part(&self, image: &Arc<Memory>, origin: Ptr<u64>, region: Ptr<u64>, name: &str) -> Result<Part> {
        let whole @ &ImageLayout { format, extents: size, .. } = layout_of(image, name)?;
        self.owns(&image.context, name)?;
        let (at, extents) = (origin.triple()?, region.triple()?);
        require!(!extents.contains(&0), InvalidValue, "`region` is {extents:?}, which is empty");
        let fits = (0..3).all(|axis| at[axis].saturating_add(extents[axis]) <= size[axis]);
        require!(
            fits,
            InvalidValue,
            "`region` {extents:?} at `{}` {at:?} reaches past the size {size:?} of `{name}`",
            origin.name
        );
        let (layout, pitches) = (whole.part(at, extents), Image::packed_layout(format, extents).0);
        Ok(Part { area: image.area(layout, name)?, layout, packed: ImageLayout { extents, pitches, ..*whole } })
    }
}

/// Reads and writes differ only in their direction.
macro_rules! transfer {
    ($name:ident, $command_type:ident, $writes:literal) => {
        #[entry]
        fn $name(
            command_queue: Arc<Queue>,
            image: Arc<Memory>,
            blocking: bool,
            origin: Ptr<u64>,
            region: Ptr<u64>,
            row_pitch: u64,
            slice_pitch: u64,
            ptr: Ptr,
            count: u32,
            event_wait_list: Ptr<Handle>,
            event: Ptr<Handle>,
        ) -> Result {
            let enqueue = Enqueue::new(command_queue, $command_type, count, event_wait_list, event)?.blocking(blocking);
            let Part { area, packed, .. } = enqueue.image_part(&image, origin, region, "image")?;
            let host = with_pitches(packed, [row_pitch, slice_pitch], Code::InvalidValue)?.whole();
            enqueue.transfer((&image, "image"), area, (ptr, host), $writes)
        }
    };
}

transfer!(clEnqueueReadImage, CL_COMMAND_READ_IMAGE, false);
transfer!(clEnqueueWriteImage, CL_COMMAND_WRITE_IMAGE, true);

#[entry]
fn clEnqueueCopyImage(
    command_queue: Arc<Queue>,
    src_image: Arc<Memory>,
    dst_image: Arc<Memory>,
    src_origin: Ptr<u64>,
    dst_origin: Ptr<u64>,
    region: Ptr<u64>,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_COPY_IMAGE, count, event_wait_list, event)?;
    let is_alike = layout_of(&src_image, "src_image")?.format == layout_of(&dst_image, "dst_image")?.format;
    require!(is_alike, ImageFormatMismatch, "`src_image` and `dst_image` have different formats");
    let source = enqueue.image_part(&src_image, src_origin, region, "src_image")?;
    let target = enqueue.image_part(&dst_image, dst_origin, region, "dst_image")?;
    enqueue.submit(|command| command.copy(source.area, target.area))
}

#[entry]
fn clEnqueueCopyImageToBuffer(
    command_queue: Arc<Queue>,
    src_image: Arc<Memory>,
    dst_buffer: Arc<Memory>,
    src_origin: Ptr<u64>,
    region: Ptr<u64>,
    dst_offset: u64,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, count, event_wait_list, event)?;
    let source = enqueue.image_part(&src_image, src_origin, region, "src_image")?;
    let target =
        enqueue.buffer_area(&dst_buffer, Layout { offset: dst_offset, ..source.packed.whole() }, "dst_buffer")?;
    enqueue.submit(|command| command.copy(source.area, target))
}

#[entry]
fn clEnqueueCopyBufferToImage(
    command_queue: Arc<Queue>,
    src_buffer: Arc<Memory>,
    dst_image: Arc<Memory>,
    src_offset: u64,
    dst_origin: Ptr<u64>,
    region: Ptr<u64>,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, count, event_wait_list, event)?;
    let target = enqueue.image_part(&dst_image, dst_origin, region, "dst_image")?;
    let source =
        enqueue.buffer_area(&src_buffer, Layout { offset: src_offset, ..target.packed.whole() }, "src_buffer")?;
    enqueue.submit(|command| command.copy(source, target.area))
}

#[entry]
fn clEnqueueFillImage(
    command_queue: Arc<Queue>,
    image: Arc<Memory>,
    fill_color: Ptr<[u32; 4]>,
    origin: Ptr<u64>,
    region: Ptr<u64>,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_FILL_IMAGE, count, event_wait_list, event)?;
    let Part { area, packed: ImageLayout { format, .. }, .. } = enqueue.image_part(&image, origin, region, "image")?;
    let colour =
        if format.order == ChannelOrder::Depth { [fill_color.cast().read()?; 4] } else { fill_color.read()? };
    enqueue.submit(|command| command.fill(area, format.encode(colour)))
}

#[entry(errcode)]
fn clEnqueueMapImage(
    command_queue: Arc<Queue>,
    image: Arc<Memory>,
    blocking: bool,
    map_flags: u64,
    origin: Ptr<u64>,
    region: Ptr<u64>,
    image_row_pitch: Ptr<u64>,
    image_slice_pitch: Ptr<u64>,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result<Pointer> {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_MAP_IMAGE, count, event_wait_list, event)?.blocking(blocking);
    let part = enqueue.image_part(&image, origin, region, "image")?;
    let [row, slice] = reported_pitches(layout_of(&image, "image")?);
    require!(!image_row_pitch.is_null(), InvalidValue, "`image_row_pitch` is null");
    require!(
        slice == 0 || !image_slice_pitch.is_null(),
        InvalidValue,
        "`image_slice_pitch` is null, but the image has slices"
    );
    image_row_pitch.write(row);
    image_slice_pitch.write(slice);
    enqueue.map(&image, part.layout, map_flags, "image")
}
