//! Single windows of a view, evaluated exactly. Back ends leave their rare hard cases to this
//! module.

use std::sync::OnceLock;

use super::cascade::Stage;
use super::integrals::PlainIntegrals;
use super::plan::Level;
use super::rules::{Method, Rules};
use crate::models::common::view::View;
use crate::types::Grey;

pub struct PlainView<'a> {
    image: &'a Grey<'a>,
    view: View,
    has_tilted: bool,
    integrals: OnceLock<PlainIntegrals>,
}

impl<'a> PlainView<'a> {
    /// Prepares to run any of the cascades of `rules`. No pixel of `view` is made until it is
    /// needed.
    pub fn new(image: &'a Grey, view: View, rules: &[Rules]) -> Self {
        let has_tilted = rules.iter().any(|rules| rules.has_tilted);
        Self { image, view, has_tilted, integrals: OnceLock::new() }
    }

    /// The integrals of the whole view, which are made on first use.
    pub fn integrals(&self) -> &PlainIntegrals {
        let pixel = |x, y| self.view.pixel(self.image, x, y);
        self.integrals.get_or_init(|| PlainIntegrals::new(self.view.size, self.has_tilted, pixel))
    }

    /// The last stage's sum, if the window at (`x`, `y`) of `level` passes every stage.
    pub fn score(&self, rules: &Rules, level: &Level, x: u32, y: u32) -> Option<f64> {
        self.run(rules, rules.cascade.stages(), level, (x, y)).flatten()
    }

    /// The skip rule: OpenCV does not try the window after one that the first stage rejects.
    ///
    /// So a window is skipped when the unbroken run of such rejections just before it, counting
    /// skipped windows as if they had been tried, has an odd length. The run can be as long as the
    /// row.
    pub fn is_skipped(&self, rules: &Rules, level: &Level, x: u32, y: u32) -> bool {
        let first_stage = &rules.cascade.stages()[..1];
        let is_rejected = |&x: &u32| self.run(rules, first_stage, level, (x, y)) == Some(None);
        let before = (0..x).step_by(level.step as usize).rev();
        !rules.is_ncv() && before.take_while(is_rejected).count() % 2 == 1
    }

    /// The result of [`Rules::run_stages`] for the window `at` this position, or `None` if the
    /// window is flat.
    fn run(
        &self,
        rules: &Rules,
        stages: &[Stage],
        level: &Level,
        at: (u32, u32),
    ) -> Option<Option<f64>> {
        let rules = rules.at_level(level);
        let resized;
        let (integrals, at) = if rules.method == Method::Image {
            let window = rules.cascade.window();
            let pixel = level.window_pixels(self.image, &self.view, at, window);
            resized = PlainIntegrals::new(window, rules.has_tilted, pixel);
            (&resized, (0, 0))
        } else {
            (self.integrals(), at)
        };
        Some(rules.run_stages(stages, &integrals.window_of_level(&rules, level, at)?))
    }
}
