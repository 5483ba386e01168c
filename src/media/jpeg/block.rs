//! The transforms between a block of 8x8 samples and its coefficients. Both are in row order.
//!
//! The samples are those of libjpeg's accurate transform, and the coefficients are the same on
//! every processor.

use fearless_simd::{i16x16, i16x32, i32x8, prelude::*};

use crate::compute::cpu::simd::{ones, rounded};

pub const BLOCK: usize = 64;

pub type Samples = [[u8; 8]; 8];
pub type Coefficients = [i16; BLOCK];
/// A quantisation table, which has the step that each coefficient is multiplied by.
pub type Steps = [u16; BLOCK];

pub type Matrix<T = i16> = [[T; 8]; 8];

/// The row-order index of each coefficient, in the zigzag order of a file.
pub const ZIGZAG: [usize; BLOCK] = [
    0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34, 27, 20,
    13, 6, 7, 14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51, 58, 59,
    52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63,
];

/// The inverse of [`ZIGZAG`].
const IN_ZIGZAG: [u8; BLOCK] = {
    let (mut places, mut at) = ([0; BLOCK], 0);
    while at < BLOCK {
        places[ZIGZAG[at]] = at as u8;
        at += 1;
    }
    places
};

/// The basis of the transform, with a row for each sample and a column for each frequency. The
/// entries are √2 cos(kπ/16) in units of 2^-13, each rounded as it is in libjpeg's factorisation.
pub const BASIS: Matrix = [
    [8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260],
    [8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436],
    [8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633],
    [8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363],
    [8192, -2260, -10703, 6436, 8192, -9633, -4433, 11363],
    [8192, -6437, -4433, 11362, -8192, -2261, 10704, -9633],
    [8192, -9633, 4433, 2259, -8192, 11362, -10704, 6436],
    [8192, -11363, 10703, -9633, 8192, -6437, 4433, -2260],
];
const TRANSPOSED: Matrix = {
    let (mut transposed, mut at) = (BASIS, 0);
    while at < BLOCK {
        transposed[at / 8][at % 8] = BASIS[at % 8][at / 8];
        at += 1;
    }
    transposed
};
/// The level that is subtracted from each sample before it is transformed.
const MIDDLE: i16 = 128;

/// Dequantises a block, and applies the inverse transform.
#[inline(always)]
pub fn samples<S: Simd>(simd: S, coefficients: &Coefficients, steps: &Steps) -> Samples {
    let values = matrix(|at| coefficients[at].wrapping_mul(steps[at] as i16));
    // The pass over columns keeps two bits of fraction. The pass over rows drops them, along with
    // the factor of 8 that the two passes add.
    let halfway = product(simd, &BASIS, &values, 11);
    let levels = product(simd, &matrix(|at| halfway.as_flattened()[at] as i16), &TRANSPOSED, 18);
    matrix(|at| (levels.as_flattened()[at] + i32::from(MIDDLE)).clamp(0, 255) as u8)
}

/// Transforms a block, and quantises the result.
#[inline(always)]
pub fn coefficients<S: Simd>(simd: S, samples: &Samples, steps: &Steps) -> Coefficients {
    /// The bits of fraction in each value before it is quantised.
    const FRACTION: u32 = 8;
    let levels = matrix(|at| i16::from(samples.as_flattened()[at]) - MIDDLE);
    let values = product(simd, &TRANSPOSED, &product(simd, &levels, &BASIS, 10), 19 - FRACTION);
    let mut coefficients = [0; BLOCK];
    for (at, &value) in values.as_flattened().iter().enumerate() {
        let step = (i32::from(steps[at].max(1)) << FRACTION) as f32;
        coefficients[at] = rounded(value as f32 / step) as i16;
    }
    coefficients
}

/// A bit for each coefficient that is not zero, in zigzag order.
#[inline(always)]
pub fn nonzero<S: Simd>(simd: S, coefficients: &Coefficients) -> u64 {
    let mut in_rows = 0;
    for (half, shift) in coefficients.chunks(BLOCK / 2).zip([0, BLOCK / 2]) {
        in_rows |= i16x32::from_slice(simd, half).simd_ne(0).to_bitmask() << shift;
    }
    ones(in_rows).fold(0, |others, at| others | 1 << IN_ZIGZAG[at])
}

/// The product of two matrices, divided by 2^`shift`. Entries are taken as 16 bits, so that one
/// instruction can multiply two pairs of them. Only a damaged file has larger ones.
#[inline(always)]
fn product<S: Simd>(
    simd: S,
    left: &Matrix,
    right: &Matrix<impl Copy + Into<i32>>,
    shift: u32,
) -> Matrix<i32> {
    let right: Matrix<i32> = matrix(|at| right.as_flattened()[at].into());
    let mut pairs = [i16x16::splat(simd, 0); 4];
    for (pair, [upper, lower]) in pairs.iter_mut().zip(right.as_chunks().0) {
        *pair = (i32x8::from_slice(simd, upper) & 0xFFFF | i32x8::from_slice(simd, lower) << 16)
            .bitcast();
    }
    let mut product = [[0; 8]; 8];
    for (product, factors) in product.iter_mut().zip(left) {
        let mut sums = i32x8::splat(simd, 1 << (shift - 1));
        for (pair, &factors) in pairs.iter().zip(factors.as_chunks::<2>().0) {
            let factors: i16x16<S> = i32x8::splat(simd, bytemuck::cast(factors)).bitcast();
            sums += pair.pairwise_dot_product(factors);
        }
        (sums >> shift).store_slice(product);
    }
    product
}

/// Builds a matrix from a function of the row-order index.
#[inline(always)]
pub fn matrix<T: Copy + Default>(entry: impl Fn(usize) -> T) -> Matrix<T> {
    let mut matrix = Matrix::default();
    for (at, own) in matrix.as_flattened_mut().iter_mut().enumerate() {
        *own = entry(at);
    }
    matrix
}
