//! Implements [`Device::Auto`], which uses whichever device will finish the work sooner.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use super::Device;
use super::device::Accelerators;
use crate::compute::cuda::Gpu;
use crate::compute::{Background, Frame};
use crate::models::Prepared;
use crate::types::{Detection, Error, Result, Settings, Size, contain_panic};

/// Roughly the time that CUDA takes to start. A run that has lasted this long is likely to last as
/// long again, so it is worth opening a GPU.
const LONG_RUN: Duration = Duration::from_millis(300);

/// Searches on the CPU until the run proves long and an accelerator, opened meanwhile, is ready.
pub struct Auto {
    cpu: Box<dyn Prepared>,
    accelerator: Background<Option<Accelerator>>,
    warning: Once,
}

struct Accelerator {
    prepared: Box<dyn Prepared>,
    /// A trial against the CPU, if the device may be the slower one, as an integrated GPU can be.
    trial: Option<SpeedTrial>,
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

/// Opens the first of `devices` that can run the models. If none can, warns of the first failure.
fn open_first(
    devices: Accelerators,
    prepare: impl Fn(Device) -> Result<Box<dyn Prepared>>,
) -> Option<Accelerator> {
    let mut fault = None;
    for device in devices {
        // `cudarc` panics if the driver lacks a function.
        match contain_panic(|| prepare(device)) {
            Ok(prepared) => {
                let trial = matches!(device, Device::OpenCl(_)).then(SpeedTrial::default);
                log::info!("{} {device}", if trial.is_some() { "trying" } else { "moving to" });
                return Some(Accelerator { prepared, trial });
            }
            Err(error) => {
                log::info!("cannot use {device}: {error}");
                // The CPU has accepted the settings, so an error about them means only that a model
                // has no kernels for this device. That deserves no warning.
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
    /// Loads only for the CPU. The accelerator loads what it needs during its first search with
    /// these settings, when a failure can fall back on the CPU.
    fn load(&self, settings: &Settings) -> Result<()> {
        self.cpu.load(settings)
    }

    fn detect(&self, frame: Frame, settings: &Settings) -> Result<Vec<Detection>> {
        let Some(Some(Accelerator { prepared, trial })) = self.accelerator.poll() else {
            return self.cpu.detect(frame, settings);
        };
        let (side, started) =
            (trial.as_ref().map_or(Side::Accelerator, SpeedTrial::side), Instant::now());
        let searcher = if side == Side::Cpu { &self.cpu } else { prepared };
        let mut outcome = searcher.detect(frame, settings);
        if let Err(Error::Device(fault)) = &outcome {
            self.warning.call_once(|| log::warn!("using the CPU where the GPU fails: {fault}"));
            outcome = self.cpu.detect(frame, settings);
        }
        if let Some(trial) = trial {
            trial.record(side, started.elapsed(), frame.size());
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

/// The number of images on which each side is timed.
const TRIAL_IMAGES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    Cpu,
    Accelerator,
}

/// Finds out on the run's own images whether an accelerator is faster than the CPU.
///
/// The sides run one after the other, so that each is timed with all the run's threads on it.
#[derive(Default)]
struct SpeedTrial(Mutex<TrialState>);

#[derive(Default)]
struct TrialState {
    /// For each side, the seconds per pixel that each image took.
    timings: [Vec<f64>; 2],
    winner: Option<Side>,
}

impl SpeedTrial {
    /// The side that is to search the next image.
    fn side(&self) -> Side {
        let TrialState { timings: [cpu, _], winner } = &*self.state();
        winner.unwrap_or(if cpu.len() < TRIAL_IMAGES { Side::Cpu } else { Side::Accelerator })
    }

    fn record(&self, side: Side, time: Duration, image: Size) {
        let TrialState { timings, winner: winner @ None } = &mut *self.state() else { return };
        timings[side as usize].push(time.as_secs_f64() / image.area().max(1) as f64);
        if timings.iter().all(|timings| timings.len() >= TRIAL_IMAGES) {
            let [cpu, accelerator] = timings.each_mut().map(|timings| steady_timing(timings));
            *winner = Some(if accelerator < cpu { Side::Accelerator } else { Side::Cpu });
            let verdict =
                if accelerator < cpu { "moving to the GPU" } else { "staying on the CPU" };
            log::info!("{verdict}: the GPU is {:.1} times as fast as the CPU", cpu / accelerator);
        }
    }

    fn state(&self) -> MutexGuard<'_, TrialState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The median of the later timings. The first images also pay for memory and plans that are reused.
fn steady_timing(timings: &mut [f64]) -> f64 {
    let later = &mut timings[TRIAL_IMAGES / 2..];
    later.sort_by(f64::total_cmp);
    later[later.len() / 2]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{Image, Rect};

    const CPU: u32 = 1;
    const ACCELERATOR: u32 = 2;
    /// The widths of images on which the fake accelerator fails, in two ways.
    const BREAKS_THE_DEVICE: u32 = 7;
    const IS_REFUSED: u32 = 8;

    /// A fake device. It returns one detection, which has the device's number as its `neighbors`.
    struct FakeDevice(u32);

    impl Prepared for FakeDevice {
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
                Device::Cpu => Ok(Box::new(FakeDevice(CPU))),
                Device::Cuda(0) | Device::OpenCl(0) => Ok(Box::new(FakeDevice(ACCELERATOR))),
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
    fn opencl_comes_after_a_cuda_that_fails_and_is_timed_against_the_cpu() {
        let auto =
            auto(Duration::MAX, || Box::new([Device::Cuda(1), Device::OpenCl(0)].into_iter()));
        auto.warm_up(&Settings::default());
        let mut searchers: Vec<_> =
            (0..2 * TRIAL_IMAGES).map(|_| searcher(&auto, 1).unwrap()).collect();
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

    /// Runs a trial in which `timing` gives the milliseconds and the width of a side's nth image.
    fn winner(timing: impl Fn(Side, usize) -> (u64, u32)) -> Side {
        let trial = SpeedTrial::default();
        for index in 0..3 * TRIAL_IMAGES {
            let (milliseconds, width) = timing(trial.side(), index % TRIAL_IMAGES);
            trial.record(trial.side(), Duration::from_millis(milliseconds), Size::new(width, 10));
        }
        trial.side()
    }

    #[test]
    fn the_faster_side_gets_the_rest_of_the_run() {
        for faster in [Side::Cpu, Side::Accelerator] {
            assert_eq!(winner(|side, _| (if side == faster { 8 } else { 9 }, 100)), faster);
        }
    }

    #[test]
    fn neither_a_slow_start_nor_larger_images_lose_the_trial() {
        let timing = |side, index| match (side, index) {
            (Side::Cpu, _) => (9, 100),
            (Side::Accelerator, ..20) => (5000, 1000),
            (Side::Accelerator, _) => (80, 1000),
        };
        assert_eq!(winner(timing), Side::Accelerator);
    }
}
