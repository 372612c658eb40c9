//! `PGI_ACC_TIME` and `PGI_ACC_NOTIFY`.

use crate::abi::Site;
use crate::geometry::Geometry;
use crate::{Result, host};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fmt::Write;
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

const NOTIFY_LAUNCHES: u64 = 1;
const NOTIFY_TRANSFERS: u64 = 2;
const NOTIFY_REGIONS: u64 = 4;

/// Transfers have a name and a size, and kernels a line.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    Upload(&'a str, usize),
    Download(&'a str, usize),
    Kernel(i64, &'static CStr, Geometry),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Uploads,
    Kernel(i64, &'static CStr),
    Downloads,
}

/// Times are in microseconds.
#[derive(Default)]
struct Tally {
    count: u64,
    bytes: usize,
    total: u128,
    longest: u128,
    shortest: u128,
    geometry: Option<Geometry>,
}

#[derive(Default)]
struct Record {
    reached: u64,
    computes: bool,
    tallies: BTreeMap<Topic, Tally>,
}

static RECORDS: Mutex<BTreeMap<Site, Record>> = Mutex::new(BTreeMap::new());
static NOTIFY: LazyLock<u64> = LazyLock::new(|| setting("NOTIFY"));
static IS_TIMED: LazyLock<bool> = LazyLock::new(|| {
    let is_timed = setting("TIME") != 0;
    if is_timed {
        host::at_exit(print_table);
    }
    is_timed
});

fn setting(name: &str) -> u64 {
    let prefixes = ["PGI_ACC", "NV_ACC", "NVCOMPILER_ACC", "ACC"];
    prefixes.iter().find_map(|prefix| host::variable(&format!("{prefix}_{name}"))?.parse().ok()).unwrap_or(0)
}

fn with_record(site: Site, change: impl FnOnce(&mut Record)) {
    change(RECORDS.lock().unwrap_or_else(|error| error.into_inner()).entry(site).or_default());
}

fn notify(what: &str, site: Site, details: std::fmt::Arguments) {
    let Site { file, function, line } = site;
    host::say(&format!("{what}  file={file} function={function} line={line} device=0{details}\n"));
}

pub fn reach(site: Site) {
    if *NOTIFY & NOTIFY_REGIONS != 0 {
        notify("Enter region", site, format_args!(""));
    }
    if *IS_TIMED {
        with_record(site, |record| record.reached += 1);
    }
}

fn sizes(sizes: [u64; 3]) -> String {
    let used = sizes.iter().rposition(|&size| size > 1).unwrap_or(0);
    sizes[..=used].iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}

/// `run` is told whether it must wait for the work.
pub fn record(site: Site, work: Work, run: impl FnOnce(bool) -> Result) -> Result {
    match work {
        Work::Kernel(line, _, Geometry { gangs, lanes }) if *NOTIFY & NOTIFY_LAUNCHES != 0 => {
            let [count, length] = [gangs, lanes].map(|sizes| sizes.iter().product::<u64>());
            let (grid, block) = (sizes(gangs), sizes(lanes));
            let details =
                format_args!(" num_gangs={count} num_workers=1 vector_length={length} grid={grid} block={block}");
            notify("launch kernel", Site { line, ..site }, details);
        }
        Work::Upload(name, bytes) | Work::Download(name, bytes) if *NOTIFY & NOTIFY_TRANSFERS != 0 => {
            let what = if matches!(work, Work::Upload(..)) { "upload data" } else { "download data" };
            notify(what, site, format_args!(" variable={name} bytes={bytes}"));
        }
        _ => {}
    }
    if !*IS_TIMED {
        return run(false);
    }
    let started = Instant::now();
    run(true)?;
    let time = started.elapsed().as_micros();
    let (topic, bytes, geometry) = match work {
        Work::Upload(_, bytes) => (Topic::Uploads, bytes, None),
        Work::Download(_, bytes) => (Topic::Downloads, bytes, None),
        Work::Kernel(line, name, geometry) => (Topic::Kernel(line, name), 0, Some(geometry)),
    };
    with_record(site, |record| {
        record.computes |= geometry.is_some();
        let tally = record.tallies.entry(topic).or_insert(Tally { shortest: time, ..Tally::default() });
        (tally.count, tally.bytes, tally.total) = (tally.count + 1, tally.bytes + bytes, tally.total + time);
        (tally.longest, tally.shortest, tally.geometry) = (tally.longest.max(time), tally.shortest.min(time), geometry);
    });
    Ok(())
}

fn times(count: u64) -> String {
    format!("{count} time{}", if count == 1 { "" } else { "s" })
}

extern "C" fn print_table() {
    let records = RECORDS.lock().unwrap_or_else(|error| error.into_inner());
    let records: Vec<_> = records.iter().collect();
    let mut text = String::from("\nAccelerator Kernel Timing data\n");
    for group in records.chunk_by(|(a, _), (b, _)| (a.file, a.function) == (b.file, b.function)) {
        let total: u128 = group.iter().flat_map(|(_, record)| record.tallies.values()).map(|tally| tally.total).sum();
        let _ = writeln!(text, "{}\n  {}\n    time(us): {total}", group[0].0.file, group[0].0.function);
        for (Site { line, .. }, record) in group {
            let kind = if record.computes { "compute" } else { "data" };
            if record.reached > 0 {
                let _ = writeln!(text, "    {line}: {kind} region reached {}", times(record.reached));
            }
            for (topic, &Tally { count, bytes, total, longest, shortest, geometry }) in &record.tallies {
                let _ = match (topic, geometry) {
                    (Topic::Kernel(line, name), Some(Geometry { gangs, lanes })) => {
                        let kind = if name.to_bytes().ends_with(b"_red") { "reduction kernel" } else { "kernel" };
                        let (count, grid, block) = (times(count), sizes(gangs), sizes(lanes));
                        writeln!(
                            text,
                            "        {line}: {kind} launched {count}\n            grid: [{grid}]  block: [{block}]"
                        )
                    }
                    (Topic::Uploads, _) => {
                        writeln!(text, "        {line}: data copyin transfers: {count} ({bytes} bytes)")
                    }
                    _ => writeln!(text, "        {line}: data copyout transfers: {count} ({bytes} bytes)"),
                };
                let mean = total / u128::from(count);
                let _ = writeln!(
                    text,
                    "             device time(us): total={total} max={longest} min={shortest} avg={mean}"
                );
            }
        }
    }
    host::say(&text);
}
