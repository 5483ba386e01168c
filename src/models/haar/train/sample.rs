//! The pixels of one window, and cutting an object as the scan would see it.

use fastrand::Rng;
use rayon::prelude::*;

use crate::labels::Label;
use crate::models::common::bilinear::{Tap, blend};
use crate::models::haar::Rules;
use crate::models::haar::cascade::Stage;
use crate::models::haar::integrals::PlainIntegrals;
use crate::types::{Grey, Size};

pub struct Sample(Box<[u8]>);

/// How far a window is displaced from its object. The scan's windows never fit an object exactly,
/// and several of them must pass for it to be detected.
#[derive(Clone, Copy, Default)]
pub struct Jitter {
    /// The shift across and down, in pixels of the window.
    shift: [f64; 2],
    growth: f64,
    degrees: f64,
    is_mirrored: bool,
}

impl Jitter {
    /// The scan's windows are up to two pixels apart, and its scales a tenth apart. More jitter
    /// than half of that makes a cascade less selective.
    pub fn random(may_mirror: bool, rng: &mut Rng) -> Self {
        let is_mirrored = rng.bool() && may_mirror;
        let mut up_to = |most: f64| most * (2.0 * rng.f64() - 1.0);
        Self {
            shift: [up_to(0.8), up_to(0.8)],
            growth: up_to(0.05),
            degrees: up_to(4.0),
            is_mirrored,
        }
    }
}

impl Sample {
    pub fn new(window: Size, pixel: impl Fn(u32, u32) -> u8) -> Self {
        let positions = (0..window.height).flat_map(|y| (0..window.width).map(move |x| (x, y)));
        let mut pixels = Vec::with_capacity(window.area());
        positions.for_each(|(x, y)| pixels.push(pixel(x, y)));
        Self(pixels.into())
    }

    /// Cuts out the window that has the object's area and centre, displaced by `jitter`. It is as
    /// aliased as a level of the pyramid is.
    pub fn of_object(grey: &Grey, label: &Label, window: Size, jitter: Jitter) -> Self {
        let [x, y, width, height] = label.bounds;
        let scale = (width * height / window.area() as f64).sqrt() * (1.0 + jitter.growth);
        let (sin, cos) = libm::sincos(jitter.degrees.to_radians());
        let direction = if jitter.is_mirrored { -1.0 } else { 1.0 };
        let from_centre = |at: u32, side: u32| f64::from(at) + 0.5 - f64::from(side) / 2.0;
        let tap = |position: f64, side: u32| {
            let in_256ths = ((position - 0.5) * 256.0) as u64;
            Tap::clamped((in_256ths / 256).min(side.into()) as u32, in_256ths as u32 % 256, side)
        };
        Self::new(window, |column, row| {
            let across = (from_centre(column, window.width) + jitter.shift[0]) * scale * direction;
            let down = (from_centre(row, window.height) + jitter.shift[1]) * scale;
            let x = tap(x + width / 2.0 + across * cos - down * sin, grey.size.width);
            let y = tap(y + height / 2.0 + across * sin + down * cos, grey.size.height);
            blend(x, y, |x, y| grey.pixel(x, y))
        })
    }

    pub fn integrals(&self, rules: &Rules) -> PlainIntegrals {
        let window = rules.cascade.window();
        PlainIntegrals::new(window, false, |x, y| self.0[(y * window.width + x) as usize])
    }

    /// Whether the window is not flat, and passes all of `stages`.
    pub fn passes(&self, rules: &Rules, stages: &[Stage]) -> bool {
        let integrals = self.integrals(rules);
        integrals
            .window(rules, (0, 0), 1)
            .is_some_and(|window| rules.run_stages(stages, &window).is_some())
    }
}

pub fn retain_passing(samples: &mut Vec<Sample>, rules: &Rules, stage: &Stage) {
    let passes = |sample: &Sample| sample.passes(rules, std::slice::from_ref(stage));
    *samples = samples.par_drain(..).filter(passes).collect();
}
