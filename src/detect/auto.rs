//! [`Device::Auto`]: the choice of device that gives the sooner answer.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use super::Device;
use super::device::Accelerators;
use crate::compute::cuda::Gpu;
use crate::compute::{Background, Frame};
use crate::models::Prepared;
use crate::types::{Detection, Error, Result, Settings, Size, contain_panic};

/// About what CUDA takes to start. A run that has lasted so long is likely to go on as long again.
const LONG_RUN: Duration = Duration::from_millis(300);

/// Searches on the CPU until the run proves long and an accelerator, opened meanwhile, is ready.
pub struct Auto {
    cpu: Box<dyn Prepared>,
    accelerator: Background<Option<Accelerator>>,
    warning: Once,
}

struct Accelerator {
    prepared: Box<dyn Prepared>,
    /// For one that may be slower than the CPU, as GPUs that are built into processors can be.
    race: Option<Race>,
}

impl Auto {
    pub fn new(
        prepare: impl Fn(Device) -> Result<Box<dyn Prepared>> + Send + 'static,
    ) -> Result<Self> {
        Self::with_accelerator(LONG_RUN, Device::accelerators, prepare)
    }

    fn with_accelerator(
        delay: Duration,
        find: fn() -> Accelerators,
        prepare: impl Fn(Device) -> Result<Box<dyn Prepared>> + Send + 'static,
    ) -> Result<Self> {
        let cpu = prepare(Device::Cpu)?;
        let accelerator = Background::new(delay, move || open_first(find(), prepare));
        Ok(Self { cpu, accelerator, warning: Once::new() })
    }
}

/// The first of `devices` that can run the models. If none can, the first failure is a warning.
fn open_first(
    devices: Accelerators,
    prepare: impl Fn(Device) -> Result<Box<dyn Prepared>>,
) -> Option<Accelerator> {
    let mut fault = None;
    for device in devices {
        // `cudarc` panics if the driver lacks a function.
        match contain_panic(|| prepare(device)) {
            Ok(prepared) => {
                let race = matches!(device, Device::OpenCl(_)).then(Race::default);
                log::info!("{} {device}", if race.is_some() { "trying" } else { "moving to" });
                return Some(Accelerator { prepared, race });
            }
            Err(error) => {
                log::info!("cannot use {device}: {error}");
                // Settings that suit the CPU are refused only by a model without kernels for it.
                fault = fault.or(Some(error).filter(|new| !matches!(new, Error::Settings(_))));
            }
        }
    }
    match fault {
        Some(error) => log::warn!("staying on the CPU: {error}"),
        None => log::info!("staying on the CPU: no GPU suits this search"),
    }
    None
}

impl Prepared for Auto {
    /// The accelerator loads them when it first needs them, where a failure is not fatal.
    fn load(&self, settings: &Settings) -> Result<()> {
        self.cpu.load(settings)
    }

    fn detect(&self, frame: Frame, settings: &Settings) -> Result<Vec<Detection>> {
        let Some(Some(Accelerator { prepared, race })) = self.accelerator.poll() else {
            return self.cpu.detect(frame, settings);
        };
        let (side, started) = (race.as_ref().map_or(Side::Accelerator, Race::side), Instant::now());
        let searcher = if side == Side::Cpu { &self.cpu } else { prepared };
        let mut outcome = searcher.detect(frame, settings);
        if let Err(Error::Device(fault)) = &outcome {
            self.warning.call_once(|| log::warn!("using the CPU where the GPU fails: {fault}"));
            outcome = self.cpu.detect(frame, settings);
        }
        if let Some(race) = race {
            race.record(side, started.elapsed(), frame.size());
        }
        outcome
    }

    fn gpu(&self) -> Option<&Gpu> {
        self.accelerator.poll()?.as_ref()?.prepared.gpu()
    }

    fn warm_up(&self, settings: &Settings) {
        if let Some(Some(accelerator)) = self.accelerator.wait() {
            accelerator.prepared.warm_up(settings);
        }
    }
}

/// The images that each side gets.
const LAPS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    Cpu,
    Accelerator,
}

/// Finds out on the run's own images whether an accelerator is faster than the CPU.
///
/// The sides run one after the other, so that each is timed with all the run's threads on it.
#[derive(Default)]
struct Race(Mutex<State>);

#[derive(Default)]
struct State {
    /// For each side, the seconds that each image took for a pixel.
    laps: [Vec<f64>; 2],
    winner: Option<Side>,
}

impl Race {
    /// The one that is to search the next image.
    fn side(&self) -> Side {
        let State { laps: [cpu, _], winner } = &*self.state();
        winner.unwrap_or(if cpu.len() < LAPS { Side::Cpu } else { Side::Accelerator })
    }

    fn record(&self, side: Side, time: Duration, image: Size) {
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
    use crate::types::{Image, Rect};

    const CPU: u32 = 1;
    const ACCELERATOR: u32 = 2;
    /// The widths of images on which the stand-in accelerator fails, in two ways.
    const BREAKS_THE_DEVICE: u32 = 7;
    const IS_REFUSED: u32 = 8;

    /// A device that signs its one detection with its number.
    struct StandIn(u32);

    impl Prepared for StandIn {
        fn detect(&self, frame: Frame, _: &Settings) -> Result<Vec<Detection>> {
            let (rect, neighbors) = (Rect::default(), self.0);
            match (self.0, frame.size().width) {
                (ACCELERATOR, BREAKS_THE_DEVICE) => Err(Error::Device("out of memory".to_owned())),
                (ACCELERATOR, IS_REFUSED) => Err(Error::Image("too many windows".to_owned())),
                _ => Ok(vec![Detection { neighbors, ..Detection::new(rect, 0.0) }]),
            }
        }
    }

    fn auto(delay: Duration, find: fn() -> Accelerators) -> Auto {
        let prepare = |device| -> Result<Box<dyn Prepared>> {
            match device {
                Device::Cpu => Ok(Box::new(StandIn(CPU))),
                Device::Cuda(0) | Device::OpenCl(0) => Ok(Box::new(StandIn(ACCELERATOR))),
                _ => Err(Error::Device("no such device".to_owned())),
            }
        };
        Auto::with_accelerator(delay, find, prepare).unwrap()
    }

    /// The number of the device that searched an image of this width.
    fn searcher(auto: &Auto, width: u32) -> Result<u32> {
        let image = Image::grey(width, 0, &[])?;
        Ok(auto.detect(image.into(), &Settings::default())?[0].neighbors)
    }

    #[test]
    fn a_short_run_stays_on_the_cpu() {
        let auto = auto(Duration::MAX, || Box::new([Device::Cuda(0)].into_iter()));
        for _ in 0..20 {
            assert_eq!(searcher(&auto, 1).unwrap(), CPU);
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    #[test]
    fn a_long_run_starts_on_the_cpu_and_hands_over() {
        let auto = auto(Duration::ZERO, || Box::new([Device::Cuda(0)].into_iter()));
        assert_eq!(searcher(&auto, 1).unwrap(), CPU);
        let mut later = (0..60_000).map(|_| {
            std::thread::sleep(Duration::from_millis(1));
            searcher(&auto, 1).unwrap()
        });
        assert!(later.any(|device| device == ACCELERATOR));
        assert_eq!(later.next(), Some(ACCELERATOR));
    }

    #[test]
    fn the_cpu_takes_over_an_image_only_if_the_device_is_at_fault() {
        let auto = auto(Duration::MAX, || Box::new([Device::Cuda(0)].into_iter()));
        auto.warm_up(&Settings::default());
        assert_eq!(searcher(&auto, BREAKS_THE_DEVICE).unwrap(), CPU);
        assert!(matches!(searcher(&auto, IS_REFUSED), Err(Error::Image(_))));
        assert_eq!(searcher(&auto, 1).unwrap(), ACCELERATOR);
    }

    #[test]
    fn opencl_comes_after_a_cuda_that_fails_and_has_to_race_the_cpu() {
        let auto =
            auto(Duration::MAX, || Box::new([Device::Cuda(1), Device::OpenCl(0)].into_iter()));
        auto.warm_up(&Settings::default());
        let mut searchers: Vec<_> = (0..2 * LAPS).map(|_| searcher(&auto, 1).unwrap()).collect();
        searchers.dedup();
        assert_eq!(searchers, [CPU, ACCELERATOR]);
    }

    #[test]
    fn the_cpu_carries_on_if_no_accelerator_opens() {
        let finds: [fn() -> Accelerators; 2] =
            [|| Box::new(std::iter::empty()), || Box::new([Device::Cuda(1)].into_iter())];
        for find in finds {
            let auto = auto(Duration::MAX, find);
            auto.warm_up(&Settings::default());
            assert_eq!(searcher(&auto, 1).unwrap(), CPU);
        }
    }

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
