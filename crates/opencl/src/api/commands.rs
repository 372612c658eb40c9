//! What all `clEnqueue` calls share: a queue, a wait list and an event.

use super::prelude::*;
use kernlens_device::{Command, Event, Memory};

pub struct Enqueue {
    command: Command,
    event: Ptr<Handle>,
}

/// The events of a list that must not be empty.
pub fn events(count: u32, list: Ptr<Handle>) -> Result<Vec<Arc<Event>>> {
    require!(count > 0, InvalidValue, "`{}` is given with a count of 0", list.name);
    let find = |(index, handle): (usize, Handle)| {
        handles::find(handle, list.name).map_err(|mut error| {
            error.reason = error.reason.replacen(list.name, &format!("{}[{index}]", list.name), 1);
            error
        })
    };
    list.read_all(count)?.into_iter().enumerate().map(find).collect()
}

impl Enqueue {
    pub fn new(
        queue: Arc<Queue>,
        command_type: u32,
        count: u32,
        wait_list: Ptr<Handle>,
        event: Ptr<Handle>,
    ) -> Result<Self> {
        let wait_list = match (count, wait_list.is_null()) {
            (0, true) => Vec::new(),
            _ => events(count, wait_list).map_err(|error| error.coded(Code::InvalidEventWaitList))?,
        };
        Self::after(queue, command_type, wait_list, event)
    }

    pub fn after(queue: Arc<Queue>, command_type: u32, wait_list: Vec<Arc<Event>>, event: Ptr<Handle>) -> Result<Self> {
        require!(!queue.is_on_device(), InvalidCommandQueue, "`command_queue` is a device queue");
        let enqueue = Self { command: Command { queue, command_type, wait_list, is_blocking: false }, event };
        enqueue.command.wait_list.iter().try_for_each(|event| enqueue.owns(&event.context, "event_wait_list"))?;
        Ok(enqueue)
    }

    pub fn blocking(mut self, is_blocking: bool) -> Self {
        self.command.is_blocking = is_blocking;
        self
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.command.queue.context
    }

    pub fn owns(&self, context: &Arc<Context>, name: &str) -> Result {
        require!(Arc::ptr_eq(self.context(), context), InvalidContext, "`{name}` is of another context than the queue");
        Ok(())
    }

    /// Refuses a memory object that the host may not read, or not write.
    pub fn may_access(memory: &Memory, reads: bool, writes: bool, name: &str) -> Result {
        let forbidding = [
            (CL_MEM_HOST_NO_ACCESS, reads || writes, "CL_MEM_HOST_NO_ACCESS"),
            (CL_MEM_HOST_WRITE_ONLY, reads, "CL_MEM_HOST_WRITE_ONLY"),
            (CL_MEM_HOST_READ_ONLY, writes, "CL_MEM_HOST_READ_ONLY"),
        ];
        for (flag, applies, flag_name) in forbidding {
            require!(memory.flags & flag == 0 || !applies, InvalidOperation, "`{name}` was made with {flag_name}");
        }
        Ok(())
    }

    pub fn submit(self, submit: impl FnOnce(Command) -> Result<Arc<Event>>) -> Result {
        let event = submit(self.command)?;
        if !self.event.is_null() {
            self.event.write(handles::give(event));
        }
        Ok(())
    }

    /// For a command that has nothing to do but wait.
    pub fn submit_empty(self) -> Result {
        self.submit(Command::do_nothing)
    }
}

/// Returns whether the map reads, and whether it writes.
pub fn check_map_flags(flags: u64) -> Result<(bool, bool)> {
    let plain = CL_MAP_READ | CL_MAP_WRITE;
    let is_valid = flags & !plain == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION;
    require!(is_valid, InvalidValue, "`map_flags` is {flags:#x}, which is no valid set of CL_MAP_ flags");
    Ok((flags & CL_MAP_READ != 0, flags & !CL_MAP_READ != 0))
}

pub fn check_migration_flags(flags: u64) -> Result {
    let is_valid = flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0;
    require!(is_valid, InvalidValue, "`flags` is {flags:#x}, which is no valid set of CL_MIGRATE_ flags");
    Ok(())
}

/// The pattern of a fill of `size` bytes from `offset`.
pub fn fill_pattern(pattern: Ptr, pattern_size: u64, offset: u64, size: u64) -> Result<Vec<u8>> {
    let is_type = pattern_size.is_power_of_two() && pattern_size <= 128;
    require!(is_type, InvalidValue, "`pattern_size` is {pattern_size}, not a power of two up to 128");
    let is_whole = (offset | size).is_multiple_of(pattern_size);
    require!(is_whole, InvalidValue, "the start and `size` must be multiples of `pattern_size`, {pattern_size}");
    pattern.read_all(pattern_size)
}
