//! The scales of a search. Every rounding here is OpenCV's or NCV's, and shows in the results.

use std::iter::successors;

use crate::models::common::bilinear::{Tap, blend};
use crate::models::common::view::View;
use crate::models::haar::scaling::FeatureScale;
use crate::types::{Grey, Pyramid, Rect, Settings, Size};

/// The image at one scale, over which the cascade's window slides unscaled.
///
/// Where features are scaled instead, a level has no pixels. Its coordinates then count windows.
#[derive(Clone, Debug)]
pub struct Level {
    /// The side of one pixel of the level, in pixels of the view. That is a whole number in the
    /// integral pyramid, where a pixel is the sum of a square of the view.
    pub scale: f32,
    pub size: Size,
    /// The distance between windows: 1 or 2.
    pub step: u32,
    /// How many windows there are across and down.
    pub grid: Size,
    /// The size of a window in the view.
    pub footprint: Size,
    pub feature_scale: Option<FeatureScale>,
}

impl Level {
    /// The levels of a view, from the smallest window to the largest.
    pub fn all(view: Size, window: Size, settings: &Settings) -> Vec<Self> {
        match settings.pyramid {
            Pyramid::Image => resized_levels(view, window, settings),
            Pyramid::Integral { pixel_step } => {
                decimated_levels(view, window, pixel_step, settings)
            }
            Pyramid::Features => scaled_levels(view, window, settings),
        }
    }

    fn new(scale: f32, size: Size, step: u32, window: Size) -> Self {
        let positions = |side: u32, window: u32| (side + 1).saturating_sub(window).div_ceil(step);
        let grid =
            Size::new(positions(size.width, window.width), positions(size.height, window.height));
        let footprint = map_rounded(window, |side| side * scale);
        Self { scale, size, step, grid, footprint, feature_scale: None }
    }

    /// The rectangle of the view for the window at (`x`, `y`). It may overhang.
    pub fn window_at(&self, x: u32, y: u32) -> Rect {
        let place = |at: u32| match self.feature_scale {
            Some(scale) => scale.position(at) as i32,
            None => (at as f32 * self.scale).round_ties_even() as i32,
        };
        Rect::new(place(x), place(y), self.footprint.width, self.footprint.height)
    }

    /// The columns and rows of the grid that hold every window centred in `area` of the view.
    pub(super) fn grid_around(&self, area: Rect) -> Option<Rect> {
        let stride = f64::from(self.scale) * f64::from(self.step);
        // The margin covers the f32 rounding in `window_at`, which grows with the coordinate.
        let span = |start: i32, end: i64, footprint: u32| {
            let margin = 1.0 + end as f64 * f64::from(f32::EPSILON);
            let half = f64::from(footprint / 2);
            let first = ((f64::from(start) - half - margin) / stride).ceil() as i32;
            let last = ((end as f64 - half + margin) / stride).floor() as i32;
            (first, (last + 1 - first).max(0) as u32)
        };
        let (x, width) = span(area.x, area.right(), self.footprint.width);
        let (y, height) = span(area.y, area.bottom(), self.footprint.height);
        Rect::new(x, y, width, height).intersection(Rect::covering(self.grid))
    }

    /// Whether every window ends a pixel or more before the view's right and bottom edges. That
    /// always holds with scaled features, where it leaves room for rectangles that overhang.
    pub fn ends_before_edges(&self, view: Size) -> bool {
        let last = self.window_at(self.grid.width.max(1) - 1, self.grid.height.max(1) - 1);
        last.right() < view.width.into() && last.bottom() < view.height.into()
    }

    /// How the level's columns and rows are drawn from a view of this size.
    pub fn axes(&self, view: Size) -> (Axis, Axis) {
        (Axis::new(view.width, self.size.width), Axis::new(view.height, self.size.height))
    }

    /// A function that gives the resized pixels of the `window` at (`x`, `y`) of this level, in
    /// `view` of `image`. Its coordinates count from the window's top left corner.
    pub fn window_pixels(
        &self,
        image: &Grey,
        view: &View,
        (x, y): (u32, u32),
        window: Size,
    ) -> impl Fn(u32, u32) -> u8 {
        let (across, down) = self.axes(view.size);
        let columns: Vec<Tap> = (x..x + window.width).map(|x| across.tap(x)).collect();
        let rows: Vec<Tap> = (y..y + window.height).map(|y| down.tap(y)).collect();
        move |x, y| blend(columns[x as usize], rows[y as usize], |x, y| view.pixel(image, x, y))
    }
}

fn map_rounded(size: Size, to: impl Fn(f32) -> f32) -> Size {
    let side = |side: u32| to(side as f32).round_ties_even() as u32;
    Size::new(side(size.width), side(size.height))
}

/// The levels of the image pyramid, as OpenCV 4 chooses them.
fn resized_levels(view: Size, window: Size, settings: &Settings) -> Vec<Level> {
    let fits = |&factor: &f64| {
        let side = |side: u32| (f64::from(side) * factor).round_ties_even() as u32;
        Size::new(side(window.width), side(window.height)).fits_in(view)
    };
    let level = |factor: f64| {
        let scale = factor as f32;
        Level::new(
            scale,
            map_rounded(view, |side| side / scale),
            if scale < 2.0 { 2 } else { 1 },
            window,
        )
    };
    let factors = successors(Some(1.0), |factor| Some(factor * settings.scale_factor));
    let listed: Vec<Level> = factors.take_while(fits).map(level).collect();

    let unlimited = settings.max_size.area() == 0;
    let allowed = |level: &&Level| {
        settings.allows(level.footprint) && (!unlimited || level.footprint.fits_in(view))
    };
    let mut levels: Vec<Level> = listed.iter().filter(allowed).cloned().collect();
    if levels.is_empty() {
        // If no level is within the size limits, OpenCV searches the one nearest the minimum.
        let gap = |a: u32, b: u32| u128::from(a.abs_diff(b)).pow(2);
        let Size { width, height } = settings.min_size;
        let distance =
            |level: &Level| gap(level.footprint.width, width) + gap(level.footprint.height, height);
        levels.extend(listed.into_iter().min_by_key(distance));
    }
    drop_last_rows(&mut levels, window);
    levels
}

/// OpenCV divides each level's rows among its threads in stripes, whose number it takes from the
/// first level's width. It rounds their height down, so some levels' last row is never scanned.
fn drop_last_rows(levels: &mut [Level], window: Size) {
    let Some(first) = levels.first() else { return };
    let stripes = (first.size.width + 1 - window.width).div_ceil(32);
    for level in levels.iter_mut().filter(|level| level.step == 2) {
        let last_y = level.size.height - window.height;
        if last_y > 0 && last_y.is_multiple_of(2 * stripes) {
            level.grid.height -= 1;
        }
    }
}

/// The levels of the integral pyramid, as NCV chooses them.
fn decimated_levels(view: Size, window: Size, step: u32, settings: &Settings) -> Vec<Level> {
    let factors = successors(Some(1.0f32), |factor| Some(factor * settings.scale_factor as f32));
    // NCV keeps every `scale`th entry of the integral, which is one entry longer than the image.
    let level = |factor: f32| {
        let side = |side: u32| ((side + 1) / factor as u32).saturating_sub(1);
        let size = Size::new(side(view.width), side(view.height));
        window.fits_in(size).then(|| Level::new(factor.trunc(), size, step, window))
    };
    let mut levels: Vec<Level> = factors.map_while(level).collect();
    levels.dedup_by_key(|level| level.scale);
    levels.retain(|level| settings.allows(level.footprint));
    levels
}

/// The levels of scaled features, as OpenCV 3.4 chooses them.
fn scaled_levels(view: Size, window: Size, settings: &Settings) -> Vec<Level> {
    // OpenCV stops when a window comes within 10 pixels of the image's size.
    let fits = |&factor: &f64| {
        let fits = |window: u32, view: u32| factor * f64::from(window) < f64::from(view) - 10.0;
        fits(window.width, view.width) && fits(window.height, view.height)
    };
    let level = |scale: FeatureScale| {
        let footprint = scale.size(window);
        let count =
            |view, window| (f64::from(view - window) / scale.stride()).round_ties_even() as u32;
        let grid =
            Size::new(count(view.width, footprint.width), count(view.height, footprint.height));
        let (scale, feature_scale) = (scale.stride() as f32, Some(scale));
        Level { scale, size: grid, step: 1, grid, footprint, feature_scale }
    };
    let factors = successors(Some(1.0), |factor| Some(factor * settings.scale_factor));
    let levels = factors.take_while(fits).map(FeatureScale).map(level);
    levels.filter(|level| settings.allows(level.footprint)).collect()
}

/// One direction of OpenCV's `INTER_LINEAR_EXACT` resizing.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    source_len: u32,
    pub ratio: f64,
}

impl Axis {
    fn new(source_len: u32, len: u32) -> Self {
        // The plain quotient `source_len / len` would round differently.
        Self { source_len, ratio: 1.0 / (f64::from(len) / f64::from(source_len)) }
    }

    #[inline]
    pub fn tap(self, index: u32) -> Tap {
        let position = self.ratio * (f64::from(index) + 0.5) - 0.5;
        let weight = (position.fract() * 256.0).round_ties_even() as u32;
        Tap::clamped(position as u32, weight, self.source_len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vga_has_opencvs_levels() {
        let levels = Level::all(Size::new(640, 480), Size::new(24, 24), &Settings::default());
        let facts =
            |index: usize| (levels[index].size, levels[index].footprint.width, levels[index].step);
        assert_eq!(levels.len(), 32);
        assert_eq!(facts(7), (Size::new(328, 246), 47, 2));
        assert_eq!(facts(8), (Size::new(299, 224), 51, 1));
        assert_eq!(facts(31), (Size::new(33, 25), 461, 1));
    }

    #[test]
    fn vga_has_ncvs_scales() {
        let pyramid = Pyramid::Integral { pixel_step: 1 };
        let settings = Settings { pyramid, scale_factor: 1.2, ..Settings::default() };
        let levels = Level::all(Size::new(640, 480), Size::new(20, 20), &settings);
        let scales: Vec<u32> = levels.iter().map(|level| level.scale as u32).collect();
        assert_eq!(scales, [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 18, 22]);
    }

    #[test]
    fn vga_has_the_feature_scales_of_opencv_3() {
        let settings = Settings { pyramid: Pyramid::Features, ..Settings::default() };
        let levels = Level::all(Size::new(640, 480), Size::new(24, 24), &settings);
        let facts = |index: usize| (levels[index].footprint.width, levels[index].grid);
        assert_eq!(levels.len(), 32);
        assert_eq!(facts(0), (24, Size::new(308, 228)));
        assert_eq!(facts(8), (51, Size::new(275, 200)));
        assert_eq!(facts(31), (461, Size::new(9, 1)));
    }

    #[test]
    fn the_last_row_can_fall_between_stripes() {
        let levels = Level::all(Size::new(26, 26), Size::new(24, 24), &Settings::default());
        assert_eq!(levels[0].grid, Size::new(2, 1));
    }
}
