//! A Haar node's comparison on a vector of windows, for each [`Method`].
//!
//! [`Method`]: crate::models::haar::rules::Method

use fearless_simd::prelude::*;

use crate::compute::cpu::simd::load;

/// The weighted sums of a node's rectangles.
#[derive(Clone, Copy)]
pub struct Terms<S: Simd> {
    pub first: S::f32s,
    pub second: S::f32s,
    pub third: Option<S::f32s>,
    /// Whether the terms are added in f64, as OpenCV 3.4 does in most stages.
    pub are_added_in_f64: bool,
}

/// The norms of neighbouring windows.
pub trait LaneNorms<S: Simd>: Copy {
    type Norm: Copy;
    const ADDS_LEAVES_IN_F32: bool = false;

    fn load(simd: S, norms: &[Self::Norm], at: usize) -> Self;
    fn goes_left(self, terms: Terms<S>, threshold: f32) -> S::mask32s;
}

/// The norms of the image pyramid, which multiply a feature.
#[derive(Clone, Copy)]
pub struct FeatureFactors<S: Simd>(S::f32s);

/// The norms of the integral pyramid, which multiply a threshold.
#[derive(Clone, Copy)]
pub struct ThresholdFactors<S: Simd>(S::f32s);

/// The norms of scaled features: the standard deviations in the lower and in the upper lanes.
#[derive(Clone, Copy)]
pub struct Deviations<S: Simd>(S::f64s, S::f64s);

impl<S: Simd> LaneNorms<S> for FeatureFactors<S> {
    type Norm = f32;

    #[inline(always)]
    fn load(simd: S, norms: &[f32], at: usize) -> Self {
        Self(load(simd, norms, at))
    }

    #[inline(always)]
    fn goes_left(self, terms: Terms<S>, threshold: f32) -> S::mask32s {
        (terms.sum_in_f32() * self.0).simd_lt(threshold)
    }
}

impl<S: Simd> LaneNorms<S> for ThresholdFactors<S> {
    type Norm = f32;
    const ADDS_LEAVES_IN_F32: bool = true;

    #[inline(always)]
    fn load(simd: S, norms: &[f32], at: usize) -> Self {
        Self(load(simd, norms, at))
    }

    #[inline(always)]
    fn goes_left(self, terms: Terms<S>, threshold: f32) -> S::mask32s {
        terms.sum_in_f32().simd_lt(self.0 * threshold)
    }
}

impl<S: Simd> LaneNorms<S> for Deviations<S> {
    type Norm = f64;

    #[inline(always)]
    fn load(simd: S, norms: &[f64], at: usize) -> Self {
        Self(load(simd, norms, at), load(simd, norms, at + S::f64s::LEN))
    }

    #[inline(always)]
    fn goes_left(self, terms: Terms<S>, threshold: f32) -> S::mask32s {
        let (lower, upper) =
            if terms.are_added_in_f64 { terms.sum_in_f64() } else { terms.sum_in_f32().widen() };
        let threshold = f64::from(threshold);
        lower.simd_lt(self.0 * threshold).narrow(upper.simd_lt(self.1 * threshold))
    }
}

impl<S: Simd> Terms<S> {
    #[inline(always)]
    fn sum_in_f32(self) -> S::f32s {
        match self.third {
            Some(third) => self.first + self.second + third,
            None => self.first + self.second,
        }
    }

    #[inline(always)]
    fn sum_in_f64(self) -> (S::f64s, S::f64s) {
        let (first, second) = (self.first.widen(), self.second.widen());
        let both = (first.0 + second.0, first.1 + second.1);
        let Some(third) = self.third else { return both };
        let third = third.widen();
        (both.0 + third.0, both.1 + third.1)
    }
}
