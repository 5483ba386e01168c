//! What each recipe makes of one pixel.
//!
//! `cuda/soft/pixel.cuh` repeats every step in the same order, and each step is one that IEEE 754
//! defines to the last bit, so both devices get the same bytes.

use std::array;
use std::sync::LazyLock;

/// A pixel and its neighbours, row by row.
pub type Patch<T> = [[T; 3]; 3];

/// A pixel's grey value, and then its L, u and v.
pub type Colour = [u8; 4];

pub struct Gradient {
    /// The index of the orientation's channel, from 0 to 5.
    pub orientation: usize,
    pub magnitude: u32,
}

/// The light that each sRGB value stands for, from 0 to 1.
pub static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    array::from_fn(|value| match value as f64 / 255.0 {
        dark @ ..=0.04045 => (dark / 12.92) as f32,
        bright => ((bright + 0.055) / 1.055).powf(2.4) as f32,
    })
});

pub trait Recipe {
    /// The indices that a gradient reads around `index`, in a row whose `len` is at least 2.
    fn neighbours(index: usize, len: usize) -> [usize; 3];
    /// The pixel that colours are computed from. `rgb(row, column)` reads the patch around it.
    fn smooth(rgb: impl Fn(usize, usize) -> [u8; 3]) -> [u8; 3];
    /// Converts a pixel, with [`LINEAR`] as `linear`. A loop over a row vectorises only if this is
    /// inlined.
    fn colour(rgb: [u8; 3], linear: &[f32; 256]) -> Colour;
    fn gradient(grey: Patch<i32>) -> Gradient;
    /// A cell's value, from the sum of its `count` pixels.
    fn mean(sum: u32, count: u32) -> u32;
}

pub struct Sobel;

impl Recipe for Sobel {
    fn neighbours(index: usize, len: usize) -> [usize; 3] {
        mirrored(index, len)
    }

    fn smooth(rgb: impl Fn(usize, usize) -> [u8; 3]) -> [u8; 3] {
        rgb(1, 1)
    }

    #[inline(always)]
    fn colour(rgb: [u8; 3], linear: &[f32; 256]) -> Colour {
        let xyz @ [_, y, _] = xyz(rgb.map(|value| linear[usize::from(value)]));
        let root = if y < 0.008856 { 7.787 * y + 16.0 / 116.0 } else { cube_root(y) };
        // OpenCV divided v by 256 when its model was trained; it has since moved to 262.
        let luv = luv(xyz, 116.0 * root - 16.0, [0.197_839_43, 0.468_342_2], 256.0);
        let [l, u, v] = luv.map(|value| round(value) as u8);
        [grey(rgb), l, u, v]
    }

    fn gradient([above, middle, below]: Patch<i32>) -> Gradient {
        let across = |row: [i32; 3]| row[2] - row[0];
        let smooth = |row: [i32; 3]| row[0] + 2 * row[1] + row[2];
        let dx = smooth([above, middle, below].map(across));
        let dy = across([above, middle, below].map(smooth));
        // Orientations are sixths of a full turn, and the second half turn is the first one
        // negated.
        let (half, ahead) = if dy < 0 || (dy == 0 && dx < 0) { (3, -dx) } else { (0, dx) };
        let sixth = if dy * dy > 3 * dx * dx { 1 } else { 2 * usize::from(ahead < 0) };
        let magnitude = round(((dx * dx + dy * dy) as f32).sqrt() * 0.088_388_346);
        Gradient { orientation: half + sixth, magnitude }
    }

    fn mean(sum: u32, count: u32) -> u32 {
        round(sum as f32 / count as f32)
    }
}

pub struct Blurred;

/// The cosine and sine of each multiple of 30 degrees, times 2^22.
const DIRECTIONS: [[i32; 2]; 6] = [
    [4_194_304, 0],
    [3_632_374, 2_097_152],
    [2_097_152, 3_632_374],
    [0, 4_194_304],
    [-2_097_152, 3_632_374],
    [-3_632_374, 2_097_152],
];

impl Recipe for Blurred {
    fn neighbours(index: usize, len: usize) -> [usize; 3] {
        [index.saturating_sub(1), index, (index + 1).min(len - 1)]
    }

    fn smooth(rgb: impl Fn(usize, usize) -> [u8; 3]) -> [u8; 3] {
        let smooth = |[a, b, c]: Patch<u32>| array::from_fn(|i| a[i] + 2 * b[i] + c[i]);
        let row = |y| smooth(array::from_fn(|x| rgb(y, x).map(u32::from)));
        smooth(array::from_fn(row)).map(|sum| ((sum + 8) >> 4) as u8)
    }

    #[inline(always)]
    fn colour(rgb: [u8; 3], _: &[f32; 256]) -> Colour {
        let xyz @ [_, y, _] = xyz(rgb.map(|value| f32::from(value) / 255.0));
        // Benenson's code looked lightness up in a table of 2,048 steps, whose first two are black.
        let root = cube_root(round(2047.0 * y).max(1) as f32 / 2047.0);
        let luv = luv(xyz, (116.0 * root - 16.0).max(0.0), [0.197_833_04, 0.468_330_47], 262.0);
        let [l, u, v] = luv.map(|value| value as u8);
        [grey(rgb), l, u, v]
    }

    fn gradient([above, middle, below]: Patch<i32>) -> Gradient {
        let (dx, dy) = (middle[2] - middle[0], below[1] - above[1]);
        let lengths = DIRECTIONS.map(|[cos, sin]| (dx * cos + dy * sin).abs());
        let orientation =
            (1..6).fold(0, |best, i| if lengths[i] > lengths[best] { i } else { best });
        Gradient { orientation, magnitude: ((dx * dx + dy * dy) as f32 * 0.5).sqrt() as u32 }
    }

    fn mean(sum: u32, count: u32) -> u32 {
        sum / count
    }
}

/// `index` and its two neighbours, in a row that is reflected at both ends. `len` is at least 2.
pub fn mirrored(index: usize, len: usize) -> [usize; 3] {
    [index.abs_diff(1), index, if index + 1 < len { index + 1 } else { len - 2 }]
}

fn grey(rgb: [u8; 3]) -> u8 {
    let [red, green, blue] = rgb.map(u32::from);
    ((4899 * red + 9617 * green + 1868 * blue + 8192) >> 14) as u8
}

fn xyz([red, green, blue]: [f32; 3]) -> [f32; 3] {
    [
        0.412453 * red + 0.357580 * green + 0.180423 * blue,
        0.212671 * red + 0.715160 * green + 0.072169 * blue,
        0.019334 * red + 0.119193 * green + 0.950227 * blue,
    ]
}

/// L, u and v, each stretched and clamped to the range of a byte.
#[inline(always)]
fn luv([x, y, z]: [f32; 3], lightness: f32, white: [f32; 2], v_range: f32) -> [f32; 3] {
    let divisor = (x + 15.0 * y + 3.0 * z).max(f32::EPSILON);
    let u = 13.0 * lightness * (4.0 * x / divisor - white[0]);
    let v = 13.0 * lightness * (9.0 * y / divisor - white[1]);
    let clamp = |value: f32| value.clamp(0.0, 255.0);
    [
        clamp(2.55 * lightness),
        clamp((u + 134.0) * (255.0 / 354.0)),
        clamp((v + 140.0) * (255.0 / v_range)),
    ]
}

/// Takes two steps of Halley's method, from a guess that divides the exponent by three. `cbrt` is
/// not used, since it differs between maths libraries.
#[inline(always)]
fn cube_root(cube: f32) -> f32 {
    let improve = |root: f32| {
        let guess = root * root * root;
        root * ((guess + 2.0 * cube) / (2.0 * guess + cube))
    };
    improve(improve(f32::from_bits(cube.to_bits() / 3 + 0x2a51_37a0)))
}

/// Rounds a `value` from 0 to 2^23 to the nearest whole number, with ties to even. On x86-64,
/// `round_ties_even` would be a function call.
fn round(value: f32) -> u32 {
    const NO_FRACTION: f32 = (1 << 23) as f32;
    (value + NO_FRACTION).to_bits() - NO_FRACTION.to_bits()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Grey that rises by `dx` a column and `dy` a row.
    fn slope(dx: i32, dy: i32) -> Patch<i32> {
        [-1, 0, 1].map(|y| [-1, 0, 1].map(|x| 128 + x * dx + y * dy))
    }

    #[test]
    fn srgb_primaries_have_their_textbook_colours() {
        // L, u, v: red 53.24, 175.01, 37.76; blue 32.30, -9.40, -130.35; white 100, 0, 0.
        assert_eq!(Sobel::colour([255, 0, 0], &LINEAR), [76, 136, 223, 177]);
        assert_eq!(Sobel::colour([0, 0, 255], &LINEAR), [29, 82, 90, 10]);
        assert_eq!(Sobel::colour([255; 3], &LINEAR), [255, 255, 97, 139]);
        assert_eq!(Sobel::colour([0; 3], &LINEAR), [0, 0, 97, 139]);
        // The table of lightness gives red 53.22, which takes v from 173.01 to just under 173.
        assert_eq!(Blurred::colour([255, 0, 0], &LINEAR), [76, 135, 222, 172]);
        assert_eq!(Blurred::colour([0; 3], &LINEAR), [0, 0, 96, 136]);
    }

    #[test]
    fn only_sobel_tells_a_slope_from_its_opposite() {
        let slopes = [(9, 0), (9, 9), (0, 9), (-9, 9), (-9, 0), (-9, -9), (0, -9), (9, -9)];
        let slopes = slopes.map(|(dx, dy)| slope(dx, dy));
        assert_eq!(slopes.map(|grey| Sobel::gradient(grey).orientation), [0, 0, 1, 2, 3, 3, 4, 5]);
        assert_eq!(
            slopes.map(|grey| Blurred::gradient(grey).orientation),
            [0, 1, 3, 4, 0, 1, 3, 4]
        );
    }

    #[test]
    fn magnitudes_and_means_round_as_each_recipe_says() {
        assert_eq!(Sobel::gradient(slope(3, 4)).magnitude, 4); // 40 / (8 √2) = 3.54
        assert_eq!(Blurred::gradient(slope(4, 4)).magnitude, 8); // √(128 / 2)
        assert_eq!([8, 9, 24, 40].map(|sum| Sobel::mean(sum, 16)), [0, 1, 2, 2]);
        assert_eq!([15, 16, 31].map(|sum| Blurred::mean(sum, 16)), [0, 1, 1]);
    }

    #[test]
    fn cube_roots_are_good_to_the_last_bits() {
        for cube in (1..=2048).map(|step| f64::from(step) / 2048.0) {
            assert!((f64::from(cube_root(cube as f32)) / cube.cbrt() - 1.0).abs() < 3e-7, "{cube}");
        }
    }
}
