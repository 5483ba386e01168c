//! Finding out on the run's own images whether an accelerator is faster than the CPU.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::types::Size;

/// The images that each side gets.
pub const LAPS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Cpu,
    Accelerator,
}

/// The sides run one after the other, so that each is timed with all the run's threads on it.
#[derive(Default)]
pub struct Race(Mutex<State>);

#[derive(Default)]
struct State {
    /// For each side, the seconds that each image took for a pixel.
    laps: [Vec<f64>; 2],
    winner: Option<Side>,
}

impl Race {
    /// The one that is to search the next image.
    pub fn side(&self) -> Side {
        let State { laps: [cpu, _], winner } = &*self.state();
        winner.unwrap_or(if cpu.len() < LAPS { Side::Cpu } else { Side::Accelerator })
    }

    pub fn record(&self, side: Side, time: Duration, image: Size) {
        let State { laps, winner: winner @ None } = &mut *self.state() else { return };
        laps[side as usize].push(time.as_secs_f64() / image.area().max(1) as f64);
        if laps.iter().all(|laps| laps.len() >= LAPS) {
            let [cpu, accelerator] = laps.each_mut().map(|laps| steady_pace(laps));
            *winner = Some(if accelerator < cpu { Side::Accelerator } else { Side::Cpu });
            let verdict =
                if accelerator < cpu { "moving to the GPU" } else { "staying on the CPU" };
            log::info!("{verdict}: the GPU is {:.1} times as fast as the CPU", cpu / accelerator);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The median of the later half. The first laps pay for memory and plans that the rest reuse.
fn steady_pace(laps: &mut [f64]) -> f64 {
    let later = &mut laps[LAPS / 2..];
    later.sort_by(f64::total_cmp);
    later[later.len() / 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `lap` gives the milliseconds and the width of a side's nth image.
    fn winner(lap: impl Fn(Side, usize) -> (u64, u32)) -> Side {
        let race = Race::default();
        for index in 0..3 * LAPS {
            let (milliseconds, width) = lap(race.side(), index % LAPS);
            race.record(race.side(), Duration::from_millis(milliseconds), Size::new(width, 10));
        }
        race.side()
    }

    #[test]
    fn the_faster_side_gets_the_rest_of_the_run() {
        for faster in [Side::Cpu, Side::Accelerator] {
            assert_eq!(winner(|side, _| (if side == faster { 8 } else { 9 }, 100)), faster);
        }
    }

    #[test]
    fn neither_a_slow_start_nor_larger_images_lose_the_race() {
        let lap = |side, index| match (side, index) {
            (Side::Cpu, _) => (9, 100),
            (Side::Accelerator, ..20) => (5000, 1000),
            (Side::Accelerator, _) => (80, 1000),
        };
        assert_eq!(winner(lap), Side::Accelerator);
    }
}
