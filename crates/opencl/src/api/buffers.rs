//! The commands on buffers.

use super::commands::{check_map_flags, fill_pattern};
use super::prelude::*;
use kernlens_device::{Area, Layout, Memory, MemoryKind};

impl Enqueue {
    fn check_buffer(&self, buffer: &Memory, name: &str) -> Result {
        require!(
            matches!(buffer.kind, MemoryKind::Buffer),
            InvalidMemObject,
            "`{name}` is {}",
            handles::with_article(buffer.noun())
        );
        self.owns(&buffer.context, name)
    }

    pub fn buffer_area(&self, buffer: &Arc<Memory>, layout: Layout, name: &str) -> Result<Area> {
        self.check_buffer(buffer, name)?;
        buffer.area(layout, name)
    }

    /// Moves bytes between an area of `memory` and the program's own, which lie at `ptr` as `host` says.
    pub fn transfer(
        self,
        (memory, name): (&Memory, &str),
        area: Area,
        (ptr, host): (Ptr, Layout),
        writes: bool,
    ) -> Result {
        let host = Area::of_host(ptr.lend(host.end())?, host);
        Self::may_access(memory, !writes, writes, name)?;
        let (source, target) = if writes { (host, area) } else { (area, host) };
        self.submit(|command| command.transfer(source, target))
    }
}

/// The layout of a rectangular command's box. Pitches of zero mean that it has no gaps.
fn rectangle(origin: Ptr<u64>, region: Ptr<u64>, [row_pitch, slice_pitch]: [u64; 2]) -> Result<Layout> {
    let (side, extent @ [width, height, _]) = (origin.name.trim_end_matches("origin"), region.triple()?);
    require!(!extent.contains(&0), InvalidValue, "`region` is {extent:?}, which is empty");
    let row = if row_pitch == 0 { width } else { row_pitch };
    require!(row >= width, InvalidValue, "`{side}row_pitch` is {row}, less than the region's width of {width}");
    let least = row.saturating_mul(height);
    let slice = if slice_pitch == 0 { least } else { slice_pitch };
    let fits = slice >= least && slice.is_multiple_of(row);
    require!(
        fits,
        InvalidValue,
        "`{side}slice_pitch` is {slice}, not a multiple of the row pitch that is at least {least}"
    );
    let steps = origin.triple()?.into_iter().zip([1, row, slice]).map(|(at, pitch)| at.saturating_mul(pitch));
    Ok(Layout { offset: steps.fold(0, u64::saturating_add), pitches: [row, slice], extent })
}

/// Reads and writes differ only in their direction.
macro_rules! transfers {
    ($plain:ident, $plain_type:ident, $rect:ident, $rect_type:ident, $writes:literal) => {
        #[entry]
        fn $plain(
            command_queue: Arc<Queue>,
            buffer: Arc<Memory>,
            blocking: bool,
            offset: u64,
            size: u64,
            ptr: Ptr,
            count: u32,
            event_wait_list: Ptr<Handle>,
            event: Ptr<Handle>,
        ) -> Result {
            let enqueue = Enqueue::new(command_queue, $plain_type, count, event_wait_list, event)?.blocking(blocking);
            let area = enqueue.buffer_area(&buffer, Layout::line(offset, size), "buffer")?;
            enqueue.transfer((&buffer, "buffer"), area, (ptr, Layout::line(0, size)), $writes)
        }

        #[entry]
        fn $rect(
            command_queue: Arc<Queue>,
            buffer: Arc<Memory>,
            blocking: bool,
            buffer_origin: Ptr<u64>,
            host_origin: Ptr<u64>,
            region: Ptr<u64>,
            buffer_row_pitch: u64,
            buffer_slice_pitch: u64,
            host_row_pitch: u64,
            host_slice_pitch: u64,
            ptr: Ptr,
            count: u32,
            event_wait_list: Ptr<Handle>,
            event: Ptr<Handle>,
        ) -> Result {
            let enqueue = Enqueue::new(command_queue, $rect_type, count, event_wait_list, event)?.blocking(blocking);
            let layout = rectangle(buffer_origin, region, [buffer_row_pitch, buffer_slice_pitch])?;
            let host = rectangle(host_origin, region, [host_row_pitch, host_slice_pitch])?;
            let area = enqueue.buffer_area(&buffer, layout, "buffer")?;
            enqueue.transfer((&buffer, "buffer"), area, (ptr, host), $writes)
        }
    };
}

transfers!(clEnqueueReadBuffer, CL_COMMAND_READ_BUFFER, clEnqueueReadBufferRect, CL_COMMAND_READ_BUFFER_RECT, false);
transfers!(clEnqueueWriteBuffer, CL_COMMAND_WRITE_BUFFER, clEnqueueWriteBufferRect, CL_COMMAND_WRITE_BUFFER_RECT, true);

#[entry]
fn clEnqueueCopyBuffer(
    command_queue: Arc<Queue>,
    src_buffer: Arc<Memory>,
    dst_buffer: Arc<Memory>,
    src_offset: u64,
    dst_offset: u64,
    size: u64,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_COPY_BUFFER, count, event_wait_list, event)?;
    let source = enqueue.buffer_area(&src_buffer, Layout::line(src_offset, size), "src_buffer")?;
    let target = enqueue.buffer_area(&dst_buffer, Layout::line(dst_offset, size), "dst_buffer")?;
    require!(size > 0, InvalidValue, "`size` is 0");
    enqueue.submit(|command| command.copy(source, target))
}

#[entry]
fn clEnqueueCopyBufferRect(
    command_queue: Arc<Queue>,
    src_buffer: Arc<Memory>,
    dst_buffer: Arc<Memory>,
    src_origin: Ptr<u64>,
    dst_origin: Ptr<u64>,
    region: Ptr<u64>,
    src_row_pitch: u64,
    src_slice_pitch: u64,
    dst_row_pitch: u64,
    dst_slice_pitch: u64,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_COPY_BUFFER_RECT, count, event_wait_list, event)?;
    let from = rectangle(src_origin, region, [src_row_pitch, src_slice_pitch])?;
    let to = rectangle(dst_origin, region, [dst_row_pitch, dst_slice_pitch])?;
    let agree = !Arc::ptr_eq(&src_buffer, &dst_buffer) || (0..2).any(|axis| from.pitches[axis] == to.pitches[axis]);
    require!(agree, InvalidValue, "a copy within one buffer needs the same pitches on both sides");
    let source = enqueue.buffer_area(&src_buffer, from, "src_buffer")?;
    let target = enqueue.buffer_area(&dst_buffer, to, "dst_buffer")?;
    enqueue.submit(|command| command.copy(source, target))
}

#[entry]
fn clEnqueueFillBuffer(
    command_queue: Arc<Queue>,
    buffer: Arc<Memory>,
    pattern: Ptr,
    pattern_size: u64,
    offset: u64,
    size: u64,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_FILL_BUFFER, count, event_wait_list, event)?;
    let area = enqueue.buffer_area(&buffer, Layout::line(offset, size), "buffer")?;
    let pattern = fill_pattern(pattern, pattern_size, offset, size)?;
    enqueue.submit(|command| command.fill(area, pattern))
}

impl Enqueue {
    pub fn map(self, memory: &Arc<Memory>, layout: Layout, flags: u64, name: &str) -> Result<Pointer> {
        let (reads, writes) = check_map_flags(flags)?;
        Self::may_access(memory, reads, writes, name)?;
        let mapping = memory.map(layout, flags, name)?;
        let address = mapping.area.address();
        self.submit(|command| command.map(mapping)).inspect_err(|_| drop(memory.mappings.take(address, name)))?;
        Ok(Pointer::to(address))
    }
}

#[entry(errcode)]
fn clEnqueueMapBuffer(
    command_queue: Arc<Queue>,
    buffer: Arc<Memory>,
    blocking: bool,
    map_flags: u64,
    offset: u64,
    size: u64,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result<Pointer> {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_MAP_BUFFER, count, event_wait_list, event)?;
    enqueue.check_buffer(&buffer, "buffer")?;
    require!(size > 0, InvalidValue, "`size` is 0");
    enqueue.blocking(blocking).map(&buffer, Layout::line(offset, size), map_flags, "buffer")
}
