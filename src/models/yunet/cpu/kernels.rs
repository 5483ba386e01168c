//! The layers' arithmetic for one row. A pixel's channels lie together, and vector lanes are
//! channels. Throughout, `values` are the biases and weights of a convolution.

use std::array;
use std::hint::black_box;

use crate::compute::cpu::float_simd::FloatSimd;

/// The number of pixels that a kernel takes at once. Rows have room for whole runs.
pub const RUN: usize = 6;

/// Runs the first layer, on three rows of red, green and blue that start a pixel to the left.
#[inline(always)]
pub fn first<S: FloatSimd>(simd: S, rows: [&[f32]; 3], values: &[f32], out: &mut [f32]) {
    for (run, out) in out.chunks_exact_mut(RUN * 16).enumerate() {
        let rows = part_of(rows, run * RUN * 6, RUN * 6 + 3);
        let taps: [&[f32; 6 * RUN - 3]; 9] = array::from_fn(|tap| {
            rows[tap / 3][tap % 3 * 3..].first_chunk().expect("the rows are long enough")
        });
        // If the compiler saw that taps overlap, it would keep inputs for reuse, and spill the
        // sums.
        mix::<S, 9, 3, 6, 16>(simd, &black_box(taps), values, true, out);
    }
}

/// Runs a pointwise layer. `channels` are the numbers of channels in `row` and in `out`.
#[inline(always)]
pub fn pointwise<S: FloatSimd>(
    simd: S,
    channels: [usize; 2],
    row: &[f32],
    values: &[f32],
    out: &mut [f32],
) {
    match channels {
        [16, 16] => pointwise_of::<S, 16, 16>(simd, row, values, out),
        [16, 32] => pointwise_of::<S, 16, 32>(simd, row, values, out),
        [16, 64] => pointwise_of::<S, 16, 64>(simd, row, values, out),
        [32, 32] => pointwise_of::<S, 32, 32>(simd, row, values, out),
        [32, 64] => pointwise_of::<S, 32, 64>(simd, row, values, out),
        [64, 64] => pointwise_of::<S, 64, 64>(simd, row, values, out),
        [64, 16] => pointwise_of::<S, 64, 16>(simd, row, values, out),
        _ => unreachable!("YuNet has no unit from and to {channels:?} channels"),
    }
}

/// Runs a depthwise layer, on three rows that start a pixel to the left. Outputs under `floor` are
/// raised to it.
#[inline(always)]
pub fn depthwise<S: FloatSimd>(
    simd: S,
    rows: [&[f32]; 3],
    values: &[f32],
    floor: f32,
    out: &mut [f32],
) {
    let floor = simd.splat(floor);
    match values.len() / 10 {
        16 => depthwise_of::<S, 16>(simd, rows, values, floor, out),
        32 => depthwise_of::<S, 32>(simd, rows, values, floor, out),
        64 => depthwise_of::<S, 64>(simd, rows, values, floor, out),
        channels => unreachable!("YuNet has no unit of {channels} channels"),
    }
}

/// Takes the maximum of each 2x2 block of pixels.
#[inline(always)]
pub fn pool<S: FloatSimd>(simd: S, channels: usize, rows: [&[f32]; 2], out: &mut [f32]) {
    match channels {
        16 => pool_of::<S, 16>(simd, rows, out),
        64 => pool_of::<S, 64>(simd, rows, out),
        _ => unreachable!("YuNet pools no map of {channels} channels"),
    }
}

#[inline(always)]
fn pointwise_of<S: FloatSimd, const INPUTS: usize, const OUTPUTS: usize>(
    simd: S,
    row: &[f32],
    values: &[f32],
    out: &mut [f32],
) {
    for (run, out) in row.chunks_exact(RUN * INPUTS).zip(out.chunks_exact_mut(RUN * OUTPUTS)) {
        mix::<S, 1, INPUTS, INPUTS, OUTPUTS>(simd, &[run], values, false, out);
    }
}

/// Computes all outputs of one run. Each pixel has `TERMS` inputs in each tap, which start `STEP`
/// after those of the pixel before.
#[inline(always)]
fn mix<
    S: FloatSimd,
    const TAPS: usize,
    const TERMS: usize,
    const STEP: usize,
    const OUTPUTS: usize,
>(
    simd: S,
    taps: &[impl AsRef<[f32]>; TAPS],
    values: &[f32],
    has_relu: bool,
    out: &mut [f32],
) {
    // With this many vectors, a run's sums fill three quarters of the registers, of which AVX-512
    // has 32 and AVX2 has 16.
    let vectors = (OUTPUTS / S::LANES).min(if S::LANES == 16 { 4 } else { 2 });
    let (values, zero) = (&values[..(1 + TAPS * TERMS) * OUTPUTS], simd.splat(0.0));
    for part in 0..OUTPUTS / S::LANES / vectors {
        let first = part * vectors * S::LANES;
        let mut sums = [load_several(simd, &values[first..], vectors); RUN];
        for (index, tap) in taps.iter().enumerate() {
            // The compiler unrolls this short inner loop, but would not unroll one over all terms.
            let together = TERMS.min(4);
            for group in 0..TERMS / together {
                for member in 0..together {
                    let term = group * together + member;
                    let weights = &values[(1 + index * TERMS + term) * OUTPUTS..][..OUTPUTS];
                    let weights = load_several(simd, &weights[first..], vectors);
                    for (pixel, sums) in sums.iter_mut().enumerate() {
                        let input = simd.splat(tap.as_ref()[pixel * STEP + term]);
                        for vector in 0..vectors {
                            sums[vector] = simd.mul_add(input, weights[vector], sums[vector]);
                        }
                    }
                }
            }
        }
        for (pixel, sums) in sums.iter().enumerate() {
            for (vector, &sum) in sums[..vectors].iter().enumerate() {
                let sum = if has_relu { simd.max(sum, zero) } else { sum };
                simd.store(sum, out, pixel * OUTPUTS + first + vector * S::LANES);
            }
        }
    }
}

#[inline(always)]
fn depthwise_of<S: FloatSimd, const CHANNELS: usize>(
    simd: S,
    rows: [&[f32]; 3],
    values: &[f32],
    floor: S::Vector,
    out: &mut [f32],
) {
    let values = &values[..10 * CHANNELS];
    for (run, out) in out.chunks_exact_mut(RUN * CHANNELS).enumerate() {
        let rows = part_of(rows, run * RUN * CHANNELS, (RUN + 2) * CHANNELS);
        for part in 0..CHANNELS / S::LANES {
            let at = part * S::LANES;
            let mut weights = [simd.load(values, at); 10];
            for (row, weight) in weights.iter_mut().enumerate() {
                *weight = simd.load(values, row * CHANNELS + at);
            }
            // Each column of inputs begins one sum, adds to a second and ends a third. That way it
            // is loaded once, and the weights stay in registers.
            let mut sums = [weights[0]; 3];
            for column in 0..RUN + 2 {
                for (index, row) in rows.iter().enumerate() {
                    let input = simd.load(row, column * CHANNELS + at);
                    for (age, sum) in sums.iter_mut().enumerate() {
                        *sum = simd.mul_add(input, weights[1 + 3 * age + index], *sum);
                    }
                }
                if column >= 2 {
                    simd.store(simd.max(sums[2], floor), out, (column - 2) * CHANNELS + at);
                }
                sums = [weights[0], sums[0], sums[1]];
            }
        }
    }
}

#[inline(always)]
fn pool_of<S: FloatSimd, const CHANNELS: usize>(simd: S, rows: [&[f32]; 2], out: &mut [f32]) {
    let pairs = rows[0].chunks_exact(2 * CHANNELS).zip(rows[1].chunks_exact(2 * CHANNELS));
    for ((upper, lower), out) in pairs.zip(out.chunks_exact_mut(CHANNELS)) {
        for part in 0..CHANNELS / S::LANES {
            let (at, next) = (part * S::LANES, part * S::LANES + CHANNELS);
            let left = simd.max(simd.load(upper, at), simd.load(lower, at));
            let right = simd.max(simd.load(upper, next), simd.load(lower, next));
            simd.store(simd.max(left, right), out, at);
        }
    }
}

/// The first `count` vectors of `values`.
#[inline(always)]
fn load_several<S: FloatSimd>(simd: S, values: &[f32], count: usize) -> [S::Vector; 4] {
    let mut vectors = [simd.splat(0.0); 4];
    for (index, vector) in vectors[..count].iter_mut().enumerate() {
        *vector = simd.load(values, index * S::LANES);
    }
    vectors
}

/// Cuts the same part from three rows. With a constant `len`, no later index needs checking.
#[inline(always)]
fn part_of([a, b, c]: [&[f32]; 3], start: usize, len: usize) -> [&[f32]; 3] {
    [&a[start..][..len], &b[start..][..len], &c[start..][..len]]
}
