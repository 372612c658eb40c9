//! Keeps what a launch overwrites, page by page, so that it can be run again.

use super::{Buffer, Sparse, Touch, Trace};
use std::ops::Range;

const PAGE: u64 = 4096;

struct Page {
    bytes: Box<[u8]>,
    defined: Box<[u64]>,
}

pub struct Snapshot(Sparse<Page>);

impl Snapshot {
    pub fn new(buffer: &Buffer) -> Self {
        Self(Sparse::new(buffer.size().div_ceil(PAGE)))
    }

    /// Whether keeping all of a range costs little more than keeping a few bytes of it.
    pub fn is_small(range: &Range<u64>) -> bool {
        range.end - range.start <= 4 * PAGE
    }

    /// Must be called before the bytes are written.
    #[inline]
    pub fn keep(&self, buffer: &Buffer, range: Range<u64>) {
        for page in range.start / PAGE..range.end.div_ceil(PAGE) {
            self.0.get_or_make(page, || {
                let (start, end) = (page * PAGE, buffer.size().min((page + 1) * PAGE));
                let mut bytes = vec![0; (end - start) as usize].into_boxed_slice();
                buffer.read(start, &mut bytes);
                let defined = buffer
                    .partly_set()
                    .into_iter()
                    .flat_map(|defined| (start / 64..end.div_ceil(64)).map(|word| defined.word(word)));
                Page { bytes, defined: defined.collect() }
            });
        }
    }

    /// With a trace, only the bytes that the launch wrote are put back: the host may be using their neighbours.
    pub fn restore(&self, buffer: &Buffer, trace: Option<&Trace>) {
        let written = trace.map(|trace| [Touch::Write, Touch::Atomic].map(|touch| trace.runs(touch)));
        for (index, page) in self.0.iter() {
            let (start, end) = (index * PAGE, index * PAGE + page.bytes.len() as u64);
            let whole = [Vec::from_iter(Some(start..end)), Vec::new()];
            for runs in written.as_ref().unwrap_or(&whole) {
                let within = &runs[runs.partition_point(|run| run.end <= start)..];
                for run in within.iter().take_while(|run| run.start < end) {
                    let (first, last) = (run.start.max(start), run.end.min(end));
                    buffer.region.write_bytes(first, &page.bytes[(first - start) as usize..(last - start) as usize]);
                }
            }
            if let Some(defined) = &buffer.defined {
                page.defined.iter().zip(index * PAGE / 64..).for_each(|(&bits, word)| defined.replace_word(word, bits));
            }
        }
    }
}
