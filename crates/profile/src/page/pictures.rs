//! The page's plots, as SVG.

use crate::Device;
use crate::counts::{Counts, share};
use crate::data::Access;
use crate::text::{grouped, percent};
use kernlens_report::plural;
use std::fmt::Write;

/// The plotting area within a picture.
const LEFT: f64 = 54.0;
const TOP: f64 = 8.0;
const WIDTH: f64 = 290.0;
const HEIGHT: f64 = 120.0;
/// The powers of ten that the roofline spans, in operations for each byte.
const INTENSITIES: [i32; 2] = [-2, 3];

/// From shares of the area, counted from its lower left corner.
fn point(x: f64, y: f64) -> (f64, f64) {
    (LEFT + WIDTH * x.clamp(0.0, 1.0), TOP + HEIGHT * (1.0 - y.clamp(0.0, 1.0)))
}

/// Ticks are a share of their axis and a label.
fn plot(class: &str, marks: &str, [across, up]: [Vec<(f64, String)>; 2], caption: &str) -> String {
    let mut svg = format!(
        "<svg class=\"{class}\" viewBox=\"0 0 360 168\" role=\"img\" aria-label=\"{caption}\">\
         <rect class=\"frame\" x=\"{LEFT}\" y=\"{TOP}\" width=\"{WIDTH}\" height=\"{HEIGHT}\"/>"
    );
    let mut label = |(x, y): (f64, f64), anchor: &str, text: &str| {
        let _ = write!(svg, "<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{text}</text>");
    };
    across.iter().for_each(|(at, text)| label((point(*at, 0.0).0, TOP + HEIGHT + 13.0), "middle", text));
    up.iter().for_each(|(at, text)| label((LEFT - 5.0, point(0.0, *at).1 + 3.0), "end", text));
    label((180.0, TOP + HEIGHT + 31.0), "middle", caption);
    svg + marks + "</svg>"
}

fn dot(class: &str, (x, y): (f64, f64), radius: f64, title: &str) -> String {
    format!("<circle class=\"{class}\" cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\"><title>{title}</title></circle>")
}

/// The most that the kernel could reach if no cache held its sectors.
pub fn roofline(device: Device, totals: &Counts) -> String {
    let intensity = share(totals.float_operations, totals.global_sectors.saturating_mul(device.sector_bytes()));
    let Some(intensity) = intensity.filter(|&it| it > 0.0) else {
        return "<p>There is no roofline without both floating-point work and global memory.</p>".into();
    };
    let (peaks, [least, most]) = (device.peaks(), INTENSITIES);
    let rate = |intensity: f64| peaks.gigaflops.min(peaks.gigabytes * intensity);
    let [low, high] = [rate(10f64.powi(least)).log10().floor() as i32, peaks.gigaflops.log10().floor() as i32 + 1];
    let along = |power: f64, from: i32, to: i32| (power - f64::from(from)) / f64::from(to - from);
    let place =
        |intensity: f64| point(along(intensity.log10(), least, most), along(rate(intensity).log10(), low, high));
    let ridge = peaks.gigaflops / peaks.gigabytes;
    let roof = [10f64.powi(least), ridge, 10f64.powi(most)].map(place).map(|(x, y)| format!("{x:.1},{y:.1}"));
    let title = format!("at most {} GFLOP/s", grouped(rate(intensity) as u64));
    let marks = format!("<polyline points=\"{}\"/>{}", roof.join(" "), dot("bad", place(intensity), 4.5, &title));
    let ticks = |from, to| {
        (from..=to).map(|power: i32| (along(power.into(), from, to), format!("{}", 10f64.powi(power)))).collect()
    };
    let svg =
        plot("roofline", &marks, [ticks(least, most), ticks(low, high)], "GFLOP/s against operations for each byte");
    let limit = if intensity < ridge { "memory" } else { "arithmetic" };
    format!("<figure><figcaption>Without caches, {limit} allows {title} on {}</figcaption>{svg}</figure>", peaks.name)
}

/// Where each lane of the worst request goes: to which bank, or to which address.
pub fn pattern(device: Device, access: &Access) -> String {
    let (pattern, width) = (&access.worst, device.warp());
    let offsets = || pattern.lanes().map(|(_, offset)| offset);
    let shows_banks = access.is_local && device.has_banks();
    let start = offsets().min().unwrap_or(0) / device.sector_bytes() * device.sector_bytes();
    let height = |offset: u64| if shows_banks { offset / 4 % 32 } else { offset - start };
    let top = if shows_banks { 31 } else { offsets().map(height).fold(device.sector_bytes(), u64::max) };
    let inset = |part: f64| 0.04 + 0.92 * part;
    let collides = access.counts.atomic_collisions > 0;
    let class = if pattern.wasted > 0 || collides { "bad" } else { "good" };
    let mark = |(lane, offset): (usize, u64)| {
        let place = point(inset(lane as f64 / (width - 1) as f64), inset(height(offset) as f64 / top as f64));
        dot(class, place, 2.6, &format!("lane {lane}: byte {offset}"))
    };
    let lanes = [0, width / 2, width - 1].map(|lane| (inset(lane as f64 / (width - 1) as f64), lane.to_string()));
    let heights = vec![(inset(0.0), "0".into()), (inset(1.0), grouped(top))];
    let caption = match (access.is_local, shows_banks) {
        _ if collides => {
            let waiting = percent(share(access.counts.atomic_collisions, access.counts.atomics));
            format!("{} against lane: {waiting} of these atomics collide", if shows_banks { "bank" } else { "byte" })
        }
        (_, true) => format!("bank against lane: {}", plural(pattern.wasted, "conflict")),
        (true, _) => "byte against lane".into(),
        _ => format!("byte against lane: {}, {} wasted", plural(pattern.taken, "sector"), pattern.wasted),
    };
    let mut marks: String = pattern.lanes().map(mark).collect();
    // The axis is scaled to the addresses, so a stride shows only beside the slope of a coalesced request.
    let packed = ((width - 1) as u64 * pattern.size) as f64 / top as f64;
    if !access.is_local && pattern.wasted > 0 && packed <= 0.6 {
        let [(x1, y1), (x2, y2)] = [(0.0, 0.0), (1.0, packed)].map(|(x, y)| point(inset(x), inset(y)));
        let _ = write!(marks, "<polyline class=\"ideal\" points=\"{x1:.1},{y1:.1} {x2:.1},{y2:.1}\"/>");
        let _ = write!(marks, "<text x=\"{x2:.1}\" y=\"{:.1}\" text-anchor=\"end\">if coalesced</text>", y2 - 6.0);
    }
    plot("pattern", &marks, [lanes.into(), heights], &caption)
}
