//! How many gangs and lanes a launch gets. Kernels stride over their loops, so any answer gives the right result.

const MOST_LANES: u64 = 256;
const USUAL_LANES: u64 = 128;
/// For a loop whose trips the host cannot count.
const GUESSED_TRIPS: [[u64; 3]; 3] = [[1 << 19, 1, 1], [512, 1024, 1], [256, 128, 16]];
/// Kernels count in 32 bits, and CUDA allows no more along its other axes.
const MOST_GANGS: [u64; 3] = [1 << 22, 65535, 65535];

/// What the compiler knows. A negative count is unknown.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Shape {
    /// The axes of `trips` that are in use.
    pub rank: i64,
    /// Of loops that are spread over gangs and lanes together, the innermost first.
    pub trips: [i64; 3],
    /// Of loops that are spread over gangs alone.
    pub gang_trips: i64,
    /// As asked for, or 0.
    pub gangs: i64,
    pub lanes: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geometry {
    pub gangs: [u64; 3],
    pub lanes: [u64; 3],
}

impl Shape {
    /// The lanes of a gang are always a power of two.
    pub fn lanes(&self, device_limit: u64) -> [u64; 3] {
        let usual = if self.rank > 1 { MOST_LANES } else { USUAL_LANES };
        let wanted = u64::try_from(self.lanes).ok().filter(|&lanes| lanes > 0).unwrap_or(usual);
        let lanes = 1 << wanted.min(MOST_LANES).min(device_limit).ilog2();
        let width = if self.rank > 1 { self.trips(0).next_power_of_two().min(32).min(lanes) } else { lanes };
        [width, lanes / width, 1]
    }

    fn trips(&self, axis: usize) -> u64 {
        let rank = self.rank.clamp(1, 3) as usize;
        if axis < rank { u64::try_from(self.trips[axis]).unwrap_or(GUESSED_TRIPS[rank - 1][axis]) } else { 1 }
    }

    pub fn geometry(&self, lanes: [u64; 3], most_gangs: u64) -> Geometry {
        let mut gangs = [0, 1, 2].map(|axis| self.trips(axis).div_ceil(lanes[axis]));
        gangs[0] = gangs[0].max(u64::try_from(self.gang_trips).unwrap_or(GUESSED_TRIPS[0][0] / USUAL_LANES));
        // A count that was asked for shows in gang-redundant code, so it stands.
        let mut room = most_gangs.max(1);
        if self.gangs > 0 {
            (gangs, room) = ([self.gangs as u64, 1, 1], u64::MAX);
        }
        for (gangs, most) in gangs.iter_mut().zip(MOST_GANGS) {
            *gangs = (*gangs).clamp(1, most.min(room));
            room /= *gangs;
        }
        Geometry { gangs, lanes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_geometry_can_be_launched() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let mut count = || random.i64(-1..1 << 40) >> random.u32(0..42);
            let (trips, gang_trips, lanes, most) = ([count(), count(), count()], count(), count(), count().max(1));
            let shape = Shape { rank: random.i64(1..4), trips, gang_trips, gangs: 0, lanes };
            let Geometry { gangs, lanes } = shape.geometry(shape.lanes(100), most as u64);
            let items: u64 = lanes.iter().product();
            assert!(items.is_power_of_two() && items <= 100, "{shape:?}");
            assert!((1..=most as u64).contains(&gangs.iter().product()), "{shape:?}");
        }
    }

    #[test]
    fn a_nest_gets_one_lane_for_each_trip() {
        let shape = Shape { rank: 2, trips: [100, 20, 0], ..Shape::default() };
        assert_eq!(shape.geometry(shape.lanes(1024), u64::MAX), Geometry { gangs: [4, 3, 1], lanes: [32, 8, 1] });
    }
}
