//! What a cascade says of one window: the arithmetic that every back end must match to the bit.

use std::sync::Arc;

use crate::models::staged::cascade::{Branch, HaarTest, LbpTest, Stage, Staged, Test, Tree};
use crate::types::{Error, Pyramid, Rect, Result};

/// OpenCV lowers each stage's threshold by this.
pub const OPENCV_SLACK: f32 = 0.00001;

/// The (column, row) of each outer cell of an LBP grid, from the pattern's highest bit down.
pub const LBP_RING: [(u32, u32); 8] =
    [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1)];

/// A cascade, with the arithmetic that runs it: OpenCV's, or NCV's for the integral pyramid.
#[derive(Clone, Debug)]
pub struct Rules {
    pub cascade: Arc<Staged>,
    is_ncv: bool,
}

/// Variance normalisation: makes a test independent of a window's contrast. OpenCV scales the
/// feature and NCV the threshold, so the other factor is 1.
#[derive(Clone, Copy, Debug)]
pub struct Norm {
    pub feature: f32,
    pub threshold: f32,
}

impl Norm {
    /// For LBP, which ignores contrast.
    pub const NONE: Self = Self { feature: 1.0, threshold: 1.0 };
}

/// One window, whose `sum(rect, tilted)` adds up the pixels of a rectangle within it.
pub struct Window<F> {
    pub sum: F,
    pub norm: Norm,
}

impl Rules {
    pub fn new(cascade: Arc<Staged>, pyramid: Pyramid) -> Result<Self> {
        Self::check(&cascade, pyramid)?;
        Ok(Self { cascade, is_ncv: pyramid != Pyramid::Image })
    }

    /// Refuses the integral pyramid for a cascade that NCV cannot run.
    pub fn check(cascade: &Staged, pyramid: Pyramid) -> Result<()> {
        let refused = match pyramid {
            Pyramid::Integral { .. } if cascade.is_lbp() => "an LBP cascade",
            Pyramid::Integral { .. } if cascade.has_tilted() => "a cascade with tilted features",
            _ => return Ok(()),
        };
        Err(Error::Settings(format!(
            "the integral pyramid cannot run {refused}; use the image pyramid"
        )))
    }

    /// NCV neither skips windows nor drops flat ones.
    pub fn is_ncv(&self) -> bool {
        self.is_ncv
    }

    /// The part of the window over which its standard deviation is measured.
    pub fn norm_rect(&self) -> Rect {
        let window = self.cascade.window();
        Rect::new(1, 1, window.width.saturating_sub(2), window.height.saturating_sub(2))
    }

    /// A Haar window's norm, from the sum and the sum of squares of its norm rectangle.
    /// `None` if it is too flat to try.
    #[inline(always)]
    pub fn norm(&self, sum: u32, squares: u64, scale: f32) -> Option<Norm> {
        let area = self.norm_rect().area() as i64;
        if self.is_ncv() {
            let threshold = ncv_norm(sum, squares, scale * scale * area as f32);
            return Some(Norm { threshold, ..Norm::NONE });
        }
        // The variance times the area squared. OpenCV's table of squares has 32 bits, and wraps.
        let scaled_variance = area * i64::from(squares as u32) - i64::from(sum).pow(2);
        (!self.is_flat(scaled_variance))
            .then(|| Norm { feature: inverse_root(scaled_variance), ..Norm::NONE })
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
        if self.is_ncv() { stage.threshold } else { stage.threshold - OPENCV_SLACK }
    }

    /// The stage's sum, if the window passes it.
    #[inline]
    pub fn pass(&self, stage: &Stage, window: &Window<impl Fn(Rect, bool) -> u32>) -> Option<f64> {
        let leaves = stage.trees.iter().map(|tree| window.leaf(tree));
        let sum = match self.is_ncv() {
            true => f64::from(leaves.fold(0.0, |sum, leaf| sum + leaf)),
            false => leaves.fold(0.0, |sum, leaf| sum + f64::from(leaf)),
        };
        (sum >= f64::from(self.threshold(stage))).then_some(sum)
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
    let mean_square = (high as f32).mul_add(per_pixel, (squares - high) as f32 * per_pixel);
    area * (-mean).mul_add(mean, mean_square).sqrt()
}

impl<F: Fn(Rect, bool) -> u32> Window<F> {
    #[inline]
    fn leaf(&self, tree: &Tree) -> f32 {
        let mut node = &tree.nodes[0];
        loop {
            let goes_left = match &node.test {
                Test::Haar(test) => self.is_under_threshold(test),
                Test::Lbp(test) => self.has_listed_pattern(test),
            };
            match if goes_left { node.left } else { node.right } {
                Branch::Node(next) => node = &tree.nodes[next],
                Branch::Leaf(value) => return value,
            }
        }
    }

    #[inline]
    fn is_under_threshold(&self, test: &HaarTest) -> bool {
        let terms =
            test.rects.iter().map(|part| part.weight * (self.sum)(part.rect, test.tilted) as f32);
        terms.sum::<f32>() * self.norm.feature < test.threshold * self.norm.threshold
    }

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
