//! Vector operations that `fearless_simd` lacks.

#[cfg(target_arch = "x86_64")]
use fearless_simd::Level;
use fearless_simd::{i16x16, prelude::*};

/// The most lanes that any vector has, which is the number of 16-bit lanes in AVX-512.
pub const MAX_LANES: usize = 32;
const CACHE_LINE: usize = 64;

/// A vector of f32 of any width, for code that needs wider vectors than the processor's own.
pub trait Floats<S: Simd>:
    SimdFloat<S, Element = f32> + SimdCvtFloat<<Self::Bits as SimdInt<S>>::Signed>
{
}

impl<S: Simd, F> Floats<S> for F where
    F: SimdFloat<S, Element = f32> + SimdCvtFloat<<F::Bits as SimdInt<S>>::Signed>
{
}

/// Gives `len` entries of `buffer` that start on a cache line, growing it if need be. The entries
/// are not cleared.
pub fn aligned<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    buffer.resize(buffer.len().max(len + CACHE_LINE), T::default());
    let skipped = buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
    &mut buffer[skipped..][..len]
}

#[inline(always)]
pub fn load<S: Simd, V: SimdBase<S>>(simd: S, entries: &[V::Element], at: usize) -> V {
    V::from_slice(simd, &entries[at..at + V::LEN])
}

/// Gives each lane `carry` plus the sum of the lanes before it, and then adds all lanes to `carry`.
#[inline(always)]
pub fn exclusive_prefix_sums<S: Simd, V: SimdInt<S>>(simd: S, values: V, carry: &mut V) -> V {
    let zero = V::Element::default();
    let mut sums = values + values.shift_elements_right::<1>(zero);
    sums += sums.shift_elements_right::<2>(zero);
    sums += sums.shift_elements_right::<4>(zero);
    sums += sums.shift_elements_right::<8>(zero);
    sums += sums.shift_elements_right::<16>(zero);
    let before = *carry + sums - values;
    *carry += V::splat(simd, sums[V::LEN - 1]);
    before
}

/// A value to put in every 16-bit lane. It is stored twice over, because x86 can broadcast 32 bits
/// straight from memory but needs a shuffle for 16.
#[derive(Clone, Copy)]
pub struct Splat(u32);

impl Splat {
    pub fn new(value: i16) -> Self {
        Self(bytemuck::cast([value; 2]))
    }

    #[inline(always)]
    pub fn get<S: Simd>(self, simd: S) -> S::i16s {
        S::u32s::splat(simd, self.0).bitcast()
    }
}

/// Hints that `bytes` will soon be read.
#[inline(always)]
pub fn prefetch(bytes: &[u8]) {
    for _line in 0..bytes.len().div_ceil(CACHE_LINE) + 1 {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has the instruction, and it neither writes nor faults.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(_line * CACHE_LINE).cast());
        }
    }
}

/// `a * b / 2^16`, rounded down.
#[inline(always)]
pub fn mul_high<S: Simd>(a: S::i16s, b: S::i16s) -> S::i16s {
    #[cfg(target_arch = "x86_64")]
    match a.token().level() {
        Level::Avx512(avx512) => {
            return recast(
                a.token(),
                x86::mul_high_512(avx512, recast(avx512, a), recast(avx512, b)),
            );
        }
        Level::Avx2(avx2) => {
            return recast(a.token(), x86::mul_high_256(avx2, recast(avx2, a), recast(avx2, b)));
        }
        _ => {}
    }
    let (lower, upper) = a.widening_mul(b);
    (lower >> 16).narrow(upper >> 16)
}

/// Converts a vector between its generic type and its type in one instruction set.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn recast<From: Simd, To: Simd>(simd: To, vector: impl SimdBase<From, Element = i16>) -> To::i16s {
    load(simd, vector.as_slice(), 0)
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
        pub fn mul_high_512(
            avx512: Avx512,
            a: i16x32<Avx512>,
            b: i16x32<Avx512>,
        ) -> i16x32<Avx512> {
            _mm512_mulhi_epi16(a.into(), b.into()).simd_into(avx512)
        }
    );

    kernel!(
        #[inline(always)]
        pub fn mul_high_256(avx2: Avx2, a: i16x16<Avx2>, b: i16x16<Avx2>) -> i16x16<Avx2> {
            _mm256_mulhi_epi16(a.into(), b.into()).simd_into(avx2)
        }
    );

    kernel!(
        #[inline(always)]
        pub fn interleave_halves(avx2: Avx2, a: __m256i, b: __m256i) -> [__m256i; 2] {
            [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)]
        }
    );
}

/// The positions of the bits that are set, from the lowest.
#[inline(always)]
pub fn ones(bits: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut bits = bits.into();
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// The whole number nearest to `value`, whose magnitude must be under 2^22. Unlike a cast, this
/// compiles to vector instructions: after the addition, the low bits of the f32 are that number.
#[inline(always)]
pub fn rounded(value: f32) -> i32 {
    const SHIFTER: f32 = (3 << 22) as f32;
    (value + SHIFTER).to_bits() as i32 - SHIFTER.to_bits() as i32
}
