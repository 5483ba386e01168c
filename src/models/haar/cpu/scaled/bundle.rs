//! A *bundle* is four lane groups, which the sieve evaluates together so that it reads each node
//! once for all.

use fearless_simd::{f32x8, prelude::*, u32x4};

use crate::compute::cpu::simd::Floats;

pub const GROUPS: usize = 4;

/// How the groups' windows are loaded, and spread over `K` vectors of floats.
pub trait Bundle<S: Simd, const K: usize> {
    /// One group's sums.
    type Sums: SimdInt<S, Element = u32>;
    type Floats: Floats<S>;

    /// Puts the groups' lanes one after another.
    fn join(groups: [Self::Sums; GROUPS]) -> [<Self::Floats as SimdFloat<S>>::Bits; K];
}

/// A bundle for when many windows are alive: each group is a whole vector.
pub struct Dense;

/// A bundle for when few windows are alive: each group has four lanes. Wider loads cost more, and
/// would serve few more windows.
pub struct Sparse;

impl<S: Simd> Bundle<S, GROUPS> for Dense {
    type Sums = S::u32s;
    type Floats = S::f32s;

    #[inline(always)]
    fn join(groups: [S::u32s; GROUPS]) -> [S::u32s; GROUPS] {
        groups
    }
}

impl<S: Simd> Bundle<S, 2> for Sparse {
    type Sums = u32x4<S>;
    type Floats = f32x8<S>;

    #[inline(always)]
    fn join([a, b, c, d]: [u32x4<S>; GROUPS]) -> [<f32x8<S> as SimdFloat<S>>::Bits; 2] {
        [a.combine(b), c.combine(d)]
    }
}
