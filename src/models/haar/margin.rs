//! How far a stage's fast sum, in f32, can be from the sum that OpenCV or NCV would compute.
//!
//! A back end trusts a fast sum only if it is farther than this margin from the stage's threshold.
//!
//! Let `n` be the number of trees, `R` the sum of their largest absolute leaves, and `u = 2⁻²⁴` the
//! most that one f32 rounding changes a number by, relatively. No partial sum exceeds `R`, so each
//! addition is off by at most `uR`, in any order. That makes `n` roundings.
//!
//! For OpenCV, generated code starts from the sum of one leaf of each tree, and adds each reached
//! leaf's difference from that one. Rounding the start costs `uR`. The differences come to at most
//! `2R`, so rounding them costs `2uR`. That makes `n + 3` roundings.
//!
//! OpenCV's own sum is in f64, and as good as exact. NCV's is in f32, and may be as far off in the
//! other direction, which doubles the count.

use super::Rules;
use super::cascade::{Stage, Test};
use super::check::MAX_NODES;

/// The `u` above.
const ROUNDING: f64 = f32::EPSILON as f64 / 2.0;
/// A factor that covers all errors of second order. Errors compound, by a factor of `1 / (1 - nu)`,
/// which is at most 1.006. The margin's own rounding, and that of the kernel's subtraction, add `u`
/// each.
const SLACK: f64 = 1.01;
const _: () = assert!((MAX_NODES + 3) as f64 * ROUNDING < 0.006);

pub fn margin(stage: &Stage, is_ncv: bool) -> f32 {
    let largest_sum = stage.largest_sum();
    // A difference of two leaves can be twice as large as either. Where f32 might overflow, no fast
    // sum is trusted.
    if 2.0 * SLACK * largest_sum > f64::from(f32::MAX) {
        return f32::INFINITY;
    }
    let roundings = (stage.trees.len() + 3) as f64 * if is_ncv { 2.0 } else { 1.0 };
    // Some devices flush a leaf or a sum to 0 if it is below the smallest normal number.
    let flushed = 2.0 * roundings * f64::from(f32::MIN_POSITIVE);
    (SLACK * roundings * ROUNDING * largest_sum + flushed) as f32
}

/// Whether the stage's weights and thresholds are so far from the limits of f32 that no step of a
/// test overflows or underflows. Bounds on a test's relative error hold only then.
pub fn has_moderate_numbers(rules: &Rules, stage: &Stage) -> bool {
    let is_moderate = |number: f32| number == 0.0 || (1e-18..1e18).contains(&number.abs());
    stage.nodes().all(|node| match &node.test {
        Test::Haar(test) => {
            is_moderate(test.threshold)
                && rules.rects(test).iter().all(|part| is_moderate(part.weight))
        }
        Test::Lbp(_) => true,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::compute::cuda::WARP;
    use crate::models::common::seeded::seeded;
    use crate::models::haar::cascade::{LbpTest, Tree};
    use crate::types::Rect;

    /// For each stump, the leaf that a window does not reach, and the one that it does.
    type Leaves = [(f32, f32)];

    fn stage(leaves: &Leaves) -> Stage {
        let stump = |&(left, right): &(f32, f32)| {
            let test = Test::Lbp(LbpTest { cell: Rect::default(), patterns: [0; 8] });
            Tree::stump(test, left, right)
        };
        Stage { threshold: 0.0, trees: leaves.iter().map(stump).collect() }
    }

    /// The fast sums as the kernel computes them: by one thread, by a warp, and in generated code.
    fn fast_sums(leaves: &Leaves) -> [f32; 3] {
        let mut lanes = [0.0; WARP];
        for (tree, &(_, reached)) in leaves.iter().enumerate() {
            lanes[tree % WARP] += reached;
        }
        for distance in [16, 8, 4, 2, 1] {
            lanes = std::array::from_fn(|lane| lanes[lane] + lanes[lane ^ distance]);
        }
        let start = leaves.iter().map(|&(other, _)| f64::from(other)).sum::<f64>() as f32;
        [
            leaves.iter().fold(0.0, |sum, (_, reached)| sum + reached),
            lanes[0],
            leaves.iter().fold(start, |sum, (other, reached)| sum + (reached - other)),
        ]
    }

    /// The greatest error of the three fast sums, as a fraction of the margin.
    fn worst_error(leaves: &Leaves, is_ncv: bool) -> f64 {
        let sums = fast_sums(leaves).map(f64::from);
        let in_f64 = leaves.iter().map(|&(_, reached)| f64::from(reached)).sum();
        let original = if is_ncv { sums[0] } else { in_f64 };
        let errors = sums.map(|sum| (sum - original).abs());
        errors.into_iter().fold(0.0, f64::max) / f64::from(margin(&stage(leaves), is_ncv))
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn fast_sums_are_within_the_margin(
            leaves in prop::collection::vec((-1f32..1.0, -1f32..1.0, -3..1), 1..40),
            exponent in -44..36,
        ) {
            let scale = |leaf: f32, by: i32| (f64::from(leaf) * 10f64.powi(exponent + by)) as f32;
            let leaves: Vec<_> =
                leaves.iter().map(|&(a, b, by)| (scale(a, by), scale(b, by))).collect();
            prop_assert!(worst_error(&leaves, false) < 1.0);
            prop_assert!(worst_error(&leaves, true) < 1.0);
        }
    }

    #[test]
    fn the_worst_case_comes_close_to_the_margin() {
        // Each later leaf is just too small to change the sum, so all of them are lost.
        let leaves = [vec![(0.0, 1.0)], vec![(0.0, ROUNDING as f32); 999]].concat();
        assert!((0.98..1.0).contains(&worst_error(&leaves, false)));
    }

    #[test]
    fn sums_that_may_overflow_are_never_trusted() {
        assert_eq!(margin(&stage(&[(-2e38, 2e38)]), false), f32::INFINITY);
    }
}
