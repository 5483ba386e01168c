//! How far the sieve's arithmetic can be from the exact test's. The sieve allows for these errors,
//! and so never takes a passing window for a failing one.
//!
//! A node compares a feature with its threshold times the window's standard deviation. So there are
//! two errors to bound: that of the deviation, and that of a feature too wide for 16 bits.
//! Leaves need no bound, as they are all rounded up; [`super::stage`] does that, and lowers each
//! stage's threshold by what NCV's f32 sum can gain.

use super::MAX_WINDOW_AREA;
use super::deviation::UNIT;
use crate::models::haar::Rules;

/// Bounds the difference between the sieve's variance and the one that the exact test uses.
///
/// Both are `mean(p²) - mean(p)²`. Each term is at most 255², so one f32 rounding moves it by at
/// most `r = 255² / 2²⁴ = 0.0039`. Their difference is at most 127.5², a quarter as much.
///
/// | Roundings in | `mean(p²)` | `mean(p)²` | The difference | In all |
/// |---|---|---|---|---|
/// | The sieve | `1 / area`, the sum, their product: 3 | `1 / area` and the product, both twice, and the square: 5 | ¼ | 8¼ |
/// | NCV | `1 / area`, the product: 2 | The same, but the square is fused: 4 | ¼ | 6¼ |
///
/// OpenCV's variance is in integers, and exact. So the worst case is `14.5 r = 0.0562`.
///
/// The count takes a window's sum of pixels to be exact in f32, and its area too. That holds up to
/// [`MAX_WINDOW_AREA`], and for NCV only at scale 1, the one scale at which it is sifted.
const VARIANCE_ERROR: f64 = 0.06;
const _: () = assert!(MAX_WINDOW_AREA * 255 < 1 << f32::MANTISSA_DIGITS);
const _: () = assert!(MAX_WINDOW_AREA * 255 * 255 <= i32::MAX as usize);

/// Turns the relative error of a variance into that of its square root.
///
/// Two deviations `a` and `b` differ by `|a² - b²| / (a + b)`, which would make this ½ if they were
/// equal. They are least alike at the smallest deviation that is sifted, 1: there `a >= 0.998` and
/// `b >= sqrt(0.996 - 0.06) = 0.967`, which makes it 0.51. The rest adds at least 5e-5 to
/// [`deviation_error`], which covers the few f32 roundings, of 6e-8 each, in the two square roots
/// and in the exact test's products.
const ROOT_ERROR_FACTOR: f64 = 0.6;

/// The least deviation, in fixed point, that a window must have to be sifted.
///
/// For OpenCV a window with less is surely flat: 9.99² plus [`VARIANCE_ERROR`] is under its limit
/// of 10². NCV has no flat windows, but below 1 the relative error grows too large to be of use.
pub fn min_deviation(rules: &Rules) -> i16 {
    if rules.is_ncv() { UNIT as i16 } else { 10 * UNIT as i16 - 2 }
}

/// Bounds the relative error of any deviation that is sifted: from rounding it to a whole number,
/// and from its variance. Both are greatest for the least deviation.
pub fn deviation_error(rules: &Rules) -> f64 {
    let least = f64::from(min_deviation(rules));
    let least_variance = (least / f64::from(UNIT)).powi(2);
    0.5 / least + ROOT_ERROR_FACTOR * VARIANCE_ERROR / least_variance
}

/// Bounds the error of a wide feature, in the unit that it is scaled to.
///
/// Each piece adds `(sum / 2) * weight / 2¹⁶`, with both factors under 2¹⁵. Either factor is off by
/// at most ½, which costs ¼, and rounding the product down costs under 1: 1½ in all. At least ½ is
/// added on top, for the exact test's own f32 roundings, which come to under 0.01.
pub fn wide_feature_error(pieces: usize) -> i16 {
    (3 * pieces / 2 + 1) as i16
}
