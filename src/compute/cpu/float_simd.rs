//! Vectors of floats, of the greatest width that the processor has.
//!
//! `fearless_simd` uses AVX-512 only on Ice Lake and later. Float arithmetic needs none of the
//! extensions that those added, and runs twice as fast with AVX-512 on the earlier Xeons too.

use fearless_simd::prelude::*;

use super::simd::load;

/// `a * b + c`, rounded once. `f32::mul_add` may call the C library, and MinGW's rounds twice.
#[inline(always)]
pub fn mul_add(a: f32, b: f32, c: f32) -> f32 {
    if cfg!(windows) { libm::fmaf(a, b, c) } else { a.mul_add(b, c) }
}

/// A token which proves that the processor has a set of vector instructions. Code that uses it must
/// be inlined into `with_floats!`.
pub trait FloatSimd: Copy {
    type Vector: Copy;
    const LANES: usize;

    fn splat(self, value: f32) -> Self::Vector;
    fn load(self, values: &[f32], at: usize) -> Self::Vector;
    fn store(self, vector: Self::Vector, values: &mut [f32], at: usize);
    /// `a * b + c`, rounded once on every processor.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
}

/// The float vectors of one of `fearless_simd`'s instruction sets.
#[derive(Clone, Copy)]
pub struct Portable<S>(pub S);

impl<S: Simd> FloatSimd for Portable<S> {
    type Vector = S::f32s;
    const LANES: usize = S::f32s::LEN;

    #[inline(always)]
    fn splat(self, value: f32) -> S::f32s {
        S::f32s::splat(self.0, value)
    }

    #[inline(always)]
    fn load(self, values: &[f32], at: usize) -> S::f32s {
        load(self.0, values, at)
    }

    #[inline(always)]
    fn store(self, vector: S::f32s, values: &mut [f32], at: usize) {
        vector.store_slice(&mut values[at..at + Self::LANES]);
    }

    #[inline(always)]
    fn mul_add(self, a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a.mul_add_precise(b, c)
    }

    #[inline(always)]
    fn max(self, a: S::f32s, b: S::f32s) -> S::f32s {
        a.max(b)
    }
}

#[cfg(target_arch = "x86_64")]
pub use x86::Avx512F;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::FloatSimd;

    /// A token that can be made only on a processor with AVX-512 Foundation.
    #[derive(Clone, Copy, Debug)]
    pub struct Avx512F(());

    impl Avx512F {
        pub fn detect() -> Option<Self> {
            is_x86_feature_detected!("avx512f").then_some(Self(()))
        }

        pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
            #[target_feature(enable = "avx512f")]
            fn enabled<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: `self` proves that the processor has the instructions.
            unsafe { enabled(work) }
        }
    }

    impl FloatSimd for Avx512F {
        type Vector = __m512;
        const LANES: usize = 16;

        #[inline(always)]
        fn splat(self, value: f32) -> __m512 {
            // SAFETY: `self` proves that the processor has AVX-512F.
            unsafe { _mm512_set1_ps(value) }
        }

        #[inline(always)]
        fn load(self, values: &[f32], at: usize) -> __m512 {
            // SAFETY: `self` proves that the processor has AVX-512F, and the slice is a vector
            // long.
            unsafe { _mm512_loadu_ps(values[at..at + Self::LANES].as_ptr()) }
        }

        #[inline(always)]
        fn store(self, vector: __m512, values: &mut [f32], at: usize) {
            // SAFETY: `self` proves that the processor has AVX-512F, and the slice is a vector
            // long.
            unsafe { _mm512_storeu_ps(values[at..at + Self::LANES].as_mut_ptr(), vector) }
        }

        #[inline(always)]
        fn mul_add(self, a: __m512, b: __m512, c: __m512) -> __m512 {
            // SAFETY: `self` proves that the processor has AVX-512F.
            unsafe { _mm512_fmadd_ps(a, b, c) }
        }

        #[inline(always)]
        fn max(self, a: __m512, b: __m512) -> __m512 {
            // SAFETY: `self` proves that the processor has AVX-512F.
            unsafe { _mm512_max_ps(a, b) }
        }
    }
}
