//! `--inst-counts`: how often each kind of instruction has run.

use crate::names::{instruction_name, terminator_name};
use kernlens_engine::{Event, Interests, Launch, Observer, Program, Scene};
use kernlens_ir::{Block, Function, Module, Op};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::io::Write;

/// An instruction's name, and how many bytes it loads or stores.
type Row = (String, u64);

#[derive(Default)]
pub struct Counts {
    /// By the address of the function: how many work-items have run a block, and what is in it.
    blocks: FxHashMap<(usize, Block), (u64, Vec<Row>)>,
    text: Vec<u8>,
}

impl Counts {
    /// The tables of the launches that have ended.
    pub fn take_text(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.text)
    }
}

fn rows(module: &Module, function: &Function, block: Block) -> Vec<Row> {
    let data = &function.blocks[block];
    let rows = data.insts.iter().map(|&value| &function.insts[value]).filter_map(|inst| {
        let bytes = match inst.op {
            Op::Load(access) => access.components.count_ones() * inst.ty.scalar.bytes(),
            Op::Store(access) => access.components.count_ones() * function.type_of(inst.args[1]).scalar.bytes(),
            _ => 0,
        };
        Some((instruction_name(module, function, inst)?, bytes.into()))
    });
    rows.chain([(terminator_name(&data.terminator).to_owned(), 0)]).collect()
}

impl Observer for Counts {
    fn interests(&self) -> Interests {
        Interests { blocks: true, ..Interests::default() }
    }

    fn begin(&mut self, _: &Program, _: &Launch) {
        self.blocks.clear();
    }

    fn notice(&mut self, event: Event, scene: &Scene) {
        if let Event::Block { function, block, .. } = event {
            let entry = self.blocks.entry((std::ptr::from_ref(function).addr(), block));
            entry.or_insert_with(|| (0, rows(&scene.program().module, function, block))).0 +=
                scene.active_count() as u64;
        }
    }

    fn end(&mut self, _: &Program, launch: &Launch) {
        let mut totals = FxHashMap::<&str, (u64, u64)>::default();
        for (runs, (name, bytes)) in
            self.blocks.values().flat_map(|(runs, rows)| rows.iter().map(move |row| (runs, row)))
        {
            let total = totals.entry(name).or_default();
            *total = (total.0 + runs, total.1 + runs * bytes);
        }
        let mut totals: Vec<_> = totals.into_iter().collect();
        totals.sort_by_key(|&(name, (count, _))| (Reverse(count), name));
        let _ = writeln!(self.text, "Instructions executed for kernel '{}':", launch.kernel.name);
        for (name, (count, bytes)) in totals {
            let moved = if bytes == 0 { String::new() } else { format!(" ({bytes} bytes)") };
            let _ = writeln!(self.text, "{count:16} - {name}{moved}");
        }
        self.text.push(b'\n');
    }
}
