//! Soft cascades. The published models cannot be shipped, so these are made up.

mod by_hand;
mod made_up;
mod oracle;
mod photos;
mod refusals;

use haarscan::{Detector, Device, Image, Rect, Settings};

use made_up::Model;

/// A rectangle, its neighbours and its score.
type Found = (Rect, u32, f64);

/// Makes two tests of each named function, which takes a device: one on the CPU and one on CUDA.
macro_rules! on_each_device {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn cpu() {
                super::$test(haarscan::Device::Cpu);
            }

            #[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn cuda() {
                super::$test(haarscan::Device::Cuda(0));
            }
        }
    )*};
}
use on_each_device;

fn settings(scales: u32, suppress: bool) -> Settings {
    let mut settings = Settings::default();
    (settings.soft.scales, settings.soft.suppress) = (scales, suppress);
    settings
}

fn detector(model: &Model, settings: &Settings, device: Device) -> Detector {
    Detector::new(&[model.cascade()], settings, device).unwrap()
}

fn detect(detector: &Detector, image: Image) -> Vec<Found> {
    let found = detector.detect(image).unwrap();
    found.iter().map(|found| (found.rect, found.neighbors, found.score)).collect()
}
