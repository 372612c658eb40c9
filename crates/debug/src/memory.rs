//! Raw memory, in Oclgrind's rows and at its addresses.

use crate::paused::Paused;
use kernlens_engine::Extent;
use kernlens_ir::Space;
use std::io::{self, Write};

const PIECE: u64 = 64 << 10;

pub fn write_rows(out: &mut dyn Write, address: u64, bytes: &[u8]) -> io::Result<()> {
    for (row, offset) in bytes.chunks(4).zip((0..).step_by(4)) {
        write!(out, "{:16X}:", address.wrapping_add(offset))?;
        row.iter().try_for_each(|byte| write!(out, " {byte:02X}"))?;
        writeln!(out)?;
    }
    Ok(())
}

/// All of an address space, or the part that `[ADDRESS [SIZE]]` names.
pub fn dump(paused: &Paused, space: Space, words: &[&str], out: &mut dyn Write) -> io::Result<()> {
    let is_in_space =
        |extent: &Extent| extent.space == space || (extent.space, space) == (Space::Constant, Space::Global);
    let extents = paused.scene.extents(paused.lane).filter(is_in_space);
    let mut extents: Vec<_> = extents.map(|extent| (paused.scene.classic_address(extent.address), extent)).collect();
    extents.sort_by_key(|&(address, _)| address);
    let show = |out: &mut dyn Write, (shown, extent): &(u64, Extent), start: u64, size: u64| {
        (start..start + size).step_by(PIECE as usize).try_for_each(|offset| {
            let bytes = paused.scene.read(paused.lane, extent.address + offset, PIECE.min(start + size - offset));
            write_rows(out, shown + offset, &bytes.unwrap_or_default())
        })
    };
    let (address, size) = match *words {
        [] => {
            return writeln!(out).and_then(|()| extents.iter().try_for_each(|found| show(out, found, 0, found.1.size)));
        }
        [address] => (address, "8"),
        [address, size] => (address, size),
        _ => return writeln!(out, "Invalid number of arguments."),
    };
    let address = u64::from_str_radix(address.to_ascii_lowercase().trim_start_matches("0x"), 16);
    let Some(address) = address.ok().filter(|address| address % 4 == 0) else {
        return writeln!(out, "Invalid address.");
    };
    let Some(size) = size.parse::<u64>().ok().filter(|&size| size > 0) else { return writeln!(out, "Invalid size") };
    let holds = |(shown, extent): &&(u64, Extent)| {
        address.wrapping_sub(*shown).checked_add(size).is_some_and(|end| end <= extent.size)
    };
    let Some(found) = extents.iter().find(holds) else { return writeln!(out, "Invalid memory address.") };
    writeln!(out)?;
    show(out, found, address - found.0, size)?;
    writeln!(out)
}
