//! The evaluation of a cascade on one window: the arithmetic that every back end must match to the
//! bit.

use std::sync::Arc;

use super::cascade::{Branch, HaarTest, LbpTest, Stage, StagedCascade, Test, Tree, WeightedRect};
use super::plan::Level;
use super::scaling::{FeatureScale, third_rect, variance};
use crate::compute::cpu::float_simd::mul_add;
use crate::types::{Error, Pyramid, Rect, Result};

/// OpenCV lowers each stage's threshold by this.
pub const OPENCV_SLACK: f32 = 0.00001;
/// OpenCV 3.4 lowers each stage's threshold by this when it scales features.
const SCALED_SLACK: f32 = 0.0001;

/// The (column, row) of each outer cell of an LBP grid, from the pattern's highest bit down.
pub const LBP_RING: [(u32, u32); 8] =
    [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1)];

/// The detector whose arithmetic runs a cascade: a [`Pyramid`] without its settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// OpenCV 4, which multiplies a feature by the window's norm.
    Image,
    /// NVIDIA's NCV, which multiplies a threshold by the window's norm.
    Integral,
    /// OpenCV 3.4, whose norm is the standard deviation. It multiplies a threshold by that, in f64.
    Features,
}

impl From<Pyramid> for Method {
    fn from(pyramid: Pyramid) -> Self {
        match pyramid {
            Pyramid::Image => Self::Image,
            Pyramid::Integral { .. } => Self::Integral,
            Pyramid::Features => Self::Features,
        }
    }
}

/// A cascade, with the arithmetic that runs it.
#[derive(Clone, Debug)]
pub struct Rules {
    pub cascade: Arc<StagedCascade>,
    pub method: Method,
    pub has_tilted: bool,
    has_only_stumps: bool,
    /// The scale is 1, except [at a level](Self::at_level) of scaled features.
    scale: FeatureScale,
}

/// One window, whose `sum(rect, tilted)` adds up the pixels of a rectangle within it.
pub struct Window<F> {
    pub sum: F,
    /// The factor that makes a Haar test independent of the window's contrast, in the way that
    /// [`Method`] says.
    pub norm: f64,
}

impl Rules {
    pub fn new(cascade: Arc<StagedCascade>, pyramid: Pyramid) -> Result<Self> {
        Self::check(&cascade, pyramid)?;
        let has_tilted = cascade.has_tilted();
        let has_only_stumps = cascade.trees().all(|tree| tree.nodes.len() == 1);
        let scale = FeatureScale(1.0);
        Ok(Self { cascade, method: pyramid.into(), has_tilted, has_only_stumps, scale })
    }

    /// Refuses a pyramid if the detector that it follows could not run the cascade.
    pub fn check(cascade: &StagedCascade, pyramid: Pyramid) -> Result<()> {
        let fault = match pyramid.into() {
            Method::Integral if cascade.is_lbp() => {
                "the integral pyramid cannot run an LBP cascade"
            }
            Method::Integral if cascade.has_tilted() => {
                "the integral pyramid cannot run a cascade with tilted features"
            }
            Method::Features if cascade.is_lbp() => {
                "the features of an LBP cascade cannot be scaled"
            }
            _ => return Ok(()),
        };
        Err(Error::Settings(format!("{fault}; use the image pyramid")))
    }

    /// The rules for the windows of `level`. They differ only where features are scaled.
    pub fn at_level(&self, level: &Level) -> Self {
        Self { scale: level.feature_scale.unwrap_or(self.scale), ..self.clone() }
    }

    /// NCV skips no windows, and adds leaves in f32.
    pub fn is_ncv(&self) -> bool {
        self.method == Method::Integral
    }

    /// The side of the square of the view's pixels that one pixel of `level` adds up. It is 1
    /// except in the integral pyramid.
    #[inline]
    pub fn square_side(&self, level: &Level) -> u32 {
        if self.is_ncv() { level.scale as u32 } else { 1 }
    }

    /// The part of the window over which its standard deviation is measured.
    #[inline]
    pub fn norm_rect(&self) -> Rect {
        let window = self.cascade.window();
        let inner = Rect::new(1, 1, window.width - 2, window.height - 2);
        if self.method == Method::Features { self.scale.rect(inner) } else { inner }
    }

    /// The rectangles that `test` adds up. Any that it lacks are empty, and have weight 0.
    #[inline]
    pub fn rects(&self, test: &HaarTest) -> [WeightedRect; 3] {
        match self.method {
            Method::Features => self.scale.rects(test, self.norm_rect().area()),
            _ => [0, 1, 2].map(|index| test.rects.get(index).copied().unwrap_or_default()),
        }
    }

    /// A Haar window's norm, from the sum and the sum of squares of its norm rectangle. Returns
    /// `None` if the window is too flat to try. `scale` is the level's, and counts only for NCV.
    #[inline(always)]
    pub fn norm(&self, sum: u32, squares: u64, scale: f32) -> Option<f64> {
        let area = self.norm_rect().area();
        match self.method {
            Method::Image => {
                // This is the variance times the area squared. OpenCV's squares have 32 bits, and
                // wrap.
                let scaled_variance =
                    area as i64 * i64::from(squares as u32) - i64::from(sum).pow(2);
                (!self.is_flat(scaled_variance)).then(|| inverse_root(scaled_variance).into())
            }
            Method::Integral => Some(ncv_norm(sum, squares, scale * scale * area as f32).into()),
            Method::Features => Some(variance((sum, squares), area).sqrt()),
        }
    }

    /// Whether the standard deviation is about 10 or less, in OpenCV's own arithmetic.
    fn is_flat(&self, scaled_variance: i64) -> bool {
        scaled_variance <= 0
            || self.norm_rect().area() as f64 * f64::from(inverse_root(scaled_variance)) >= 0.1
    }

    /// The least `area * squares - sum^2` of a window that is not flat, found by bisection.
    pub fn min_scaled_variance(&self) -> i64 {
        let (mut flat, mut not_flat) = (0, 1 << 52);
        while not_flat - flat > 1 {
            let middle = i64::midpoint(flat, not_flat);
            *(if self.is_flat(middle) { &mut flat } else { &mut not_flat }) = middle;
        }
        not_flat
    }

    /// A stage rejects a window whose sum is under this.
    pub fn threshold(&self, stage: &Stage) -> f32 {
        match self.method {
            Method::Image => stage.threshold - OPENCV_SLACK,
            Method::Integral => stage.threshold,
            Method::Features => stage.threshold - SCALED_SLACK,
        }
    }

    /// Whether a feature's weighted sums are added in f64 in this stage. OpenCV 3.4 does that,
    /// except in the simplest stages of the simplest cascades, for which it has SSE2 code.
    pub fn adds_terms_in_f64(&self, stage: &Stage) -> bool {
        let has_third =
            |test: &Test| matches!(test, Test::Haar(haar) if third_rect(haar).is_some());
        self.method == Method::Features
            && (!self.has_only_stumps || stage.nodes().any(|node| has_third(&node.test)))
    }

    /// The stage's sum, if the window passes it.
    #[inline]
    pub fn run_stage(
        &self,
        stage: &Stage,
        window: &Window<impl Fn(Rect, bool) -> u32>,
    ) -> Option<f64> {
        let in_f64 = self.adds_terms_in_f64(stage);
        let goes_left = |test: &Test| match test {
            Test::Haar(test) => self.is_under_threshold(test, window, in_f64),
            Test::Lbp(test) => window.has_listed_pattern(test),
        };
        let leaves = stage.trees.iter().map(|tree| leaf(tree, goes_left));
        let sum = match self.is_ncv() {
            true => f64::from(leaves.fold(0.0, |sum, leaf| sum + leaf)),
            false => leaves.fold(0.0, |sum, leaf| sum + f64::from(leaf)),
        };
        (sum >= f64::from(self.threshold(stage))).then_some(sum)
    }

    /// The last stage's sum, if the window passes all of `stages`.
    #[inline]
    pub fn run_stages(
        &self,
        stages: &[Stage],
        window: &Window<impl Fn(Rect, bool) -> u32>,
    ) -> Option<f64> {
        stages.iter().try_fold(0.0, |_, stage| self.run_stage(stage, window))
    }

    #[inline]
    fn is_under_threshold(
        &self,
        test: &HaarTest,
        window: &Window<impl Fn(Rect, bool) -> u32>,
        in_f64: bool,
    ) -> bool {
        let terms = self.rects(test).map(|part| match (window.sum)(part.rect, test.tilted) {
            sum if self.method == Method::Features => part.weight * sum as i32 as f32,
            sum => part.weight * sum as f32,
        });
        let feature: f32 = terms.iter().sum();
        match self.method {
            Method::Image => feature * (window.norm as f32) < test.threshold,
            Method::Integral => feature < test.threshold * window.norm as f32,
            Method::Features => {
                let feature =
                    if in_f64 { terms.map(f64::from).iter().sum() } else { f64::from(feature) };
                feature < f64::from(test.threshold) * window.norm
            }
        }
    }
}

fn inverse_root(scaled_variance: i64) -> f32 {
    (1.0 / (scaled_variance as f64).sqrt()) as f32
}

/// The area times the standard deviation. Rounding can make it NaN, which sends all nodes right.
#[inline(always)]
fn ncv_norm(sum: u32, squares: u64, area: f32) -> f32 {
    let per_pixel = 1.0 / area;
    let spare_bits = (u64::BITS - squares.leading_zeros()).saturating_sub(f32::MANTISSA_DIGITS);
    let high = squares >> spare_bits << spare_bits;
    let mean = sum as f32 * per_pixel;
    let mean_square = mul_add(high as f32, per_pixel, (squares - high) as f32 * per_pixel);
    area * mul_add(-mean, mean, mean_square).sqrt()
}

/// The leaf of `tree` that a window reaches.
#[inline]
fn leaf(tree: &Tree, goes_left: impl Fn(&Test) -> bool) -> f32 {
    let mut node = &tree.nodes[0];
    loop {
        match if goes_left(&node.test) { node.left } else { node.right } {
            Branch::Node(next) => node = &tree.nodes[next],
            Branch::Leaf(value) => return value,
        }
    }
}

impl<F: Fn(Rect, bool) -> u32> Window<F> {
    #[inline]
    fn has_listed_pattern(&self, test: &LbpTest) -> bool {
        let Rect { x, y, width, height } = test.cell;
        let cell = |(column, row): (u32, u32)| {
            let (x, y) = (x + (column * width) as i32, y + (row * height) as i32);
            (self.sum)(Rect::new(x, y, width, height), false)
        };
        let centre = cell((1, 1));
        let pattern =
            LBP_RING.iter().fold(0, |bits, &at| bits << 1 | usize::from(cell(at) >= centre));
        test.patterns[pattern / 32] >> (pattern % 32) & 1 == 1
    }
}

/// The (x, y) of the four table entries that give a rectangle's sum as `a - b - c + d`.
#[inline]
pub fn corners(rect: Rect, tilted: bool) -> [(u32, u32); 4] {
    let (x, y, width, height) = (rect.x as u32, rect.y as u32, rect.width, rect.height);
    if tilted {
        [
            (x, y),
            (x - height, y + height),
            (x + width, y + width),
            (x + width - height, y + width + height),
        ]
    } else {
        [(x, y), (x + width, y), (x, y + height), (x + width, y + height)]
    }
}
