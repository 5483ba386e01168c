//! Two operations that `fearless_simd` lacks, and that x86 has single instructions for.

#[cfg(target_arch = "x86_64")]
use fearless_simd::{Level, i16x32};
use fearless_simd::{i16x16, prelude::*};

/// `a * b / 2^16`, rounded down.
#[inline(always)]
pub fn mul_high<S: Simd>(simd: S, a: S::i16s, b: i16) -> S::i16s {
    match simd.level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(avx512) => {
            let product = x86::mul_high_512(avx512, i16x32::from_slice(avx512, a.as_slice()), b);
            S::i16s::from_slice(simd, product.as_slice())
        }
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(avx2) => {
            let product = x86::mul_high_256(avx2, i16x16::from_slice(avx2, a.as_slice()), b);
            S::i16s::from_slice(simd, product.as_slice())
        }
        _ => {
            let (lower, upper) = a.widening_mul(b);
            (lower >> 16).saturating_narrow(upper >> 16)
        }
    }
}

/// Transposes two 8 x 8 matrices: that of the vectors' lower halves, and that of their upper ones.
#[inline(always)]
pub fn transpose_halves<S: Simd>(simd: S, mut rows: [i16x16<S>; 8]) -> [i16x16<S>; 8] {
    for _ in 0..3 {
        let before = rows;
        for at in 0..4 {
            [rows[2 * at], rows[2 * at + 1]] = interleave_halves(simd, before[at], before[at + 4]);
        }
    }
    rows
}

#[inline(always)]
fn interleave_halves<S: Simd>(simd: S, a: i16x16<S>, b: i16x16<S>) -> [i16x16<S>; 2] {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        let [first, second] = x86::interleave_halves(avx2, a.into(), b.into());
        return [first.simd_into(simd), second.simd_into(simd)];
    }
    let ((a_lower, a_upper), (b_lower, b_upper)) = (simd.split_i16x16(a), simd.split_i16x16(b));
    let (lower, upper) = (a_lower.interleave(b_lower), a_upper.interleave(b_upper));
    [lower.0.combine(upper.0), lower.1.combine(upper.1)]
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use fearless_simd::x86::{Avx2, Avx512};
    use fearless_simd::{SimdInto, i16x16, i16x32, kernel};

    kernel!(
        #[inline(always)]
        pub fn mul_high_512(avx512: Avx512, a: i16x32<Avx512>, b: i16) -> i16x32<Avx512> {
            _mm512_mulhi_epi16(a.into(), _mm512_set1_epi16(b)).simd_into(avx512)
        }
    );

    kernel!(
        #[inline(always)]
        pub fn mul_high_256(avx2: Avx2, a: i16x16<Avx2>, b: i16) -> i16x16<Avx2> {
            _mm256_mulhi_epi16(a.into(), _mm256_set1_epi16(b)).simd_into(avx2)
        }
    );

    kernel!(
        #[inline(always)]
        pub fn interleave_halves(avx2: Avx2, a: __m256i, b: __m256i) -> [__m256i; 2] {
            [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)]
        }
    );
}
