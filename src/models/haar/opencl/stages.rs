//! Stages with what a device needs to get their sums exactly, without f64.

use super::abi;
use crate::models::haar::Rules;
use crate::models::haar::cascade::{Stage, Tree};
use crate::models::haar::gpu::pack;
use crate::models::haar::margin::has_moderate_numbers;

/// A finer fixed point would take leaves so small that some devices flush them to 0.
const MAX_FRACTION_BITS: i32 = 100;

/// The stages of a cascade that runs under each of `all_rules`. One with numbers that are too
/// extreme for the bounds on its errors is always a close call.
pub fn pack(all_rules: &[Rules]) -> Vec<abi::Stage> {
    let rules = &all_rules[0];
    let pack = |(stage, mut packed): (&Stage, pack::PackedStage)| {
        let is_moderate = all_rules.iter().all(|rules| has_moderate_numbers(rules, stage));
        if !is_moderate {
            packed.margin = f32::INFINITY;
        }
        let unit = fixed_point_unit(stage).filter(|_| is_moderate).unwrap_or(0.0);
        let limit = (f64::from(packed.threshold) * unit).ceil() as i64;
        abi::Stage { packed, limit, unit: unit as f32, padding: 0 }
    };
    rules.cascade.stages().iter().zip(pack::stages(rules)).map(pack).collect()
}

/// The least power of 2 that makes all leaves whole numbers, if f64 then holds every sum of them.
/// Adding those numbers gives just what adding the leaves in f64 does.
pub fn fixed_point_unit(stage: &Stage) -> Option<f64> {
    let mut unit = 1.0;
    for leaf in stage.trees.iter().flat_map(Tree::leaves) {
        while (f64::from(leaf) * unit).fract() != 0.0 {
            unit *= 2.0;
        }
    }
    let fits = stage.largest_sum() * unit < 2f64.powi(f64::MANTISSA_DIGITS as i32);
    (fits && unit <= 2f64.powi(MAX_FRACTION_BITS)).then_some(unit)
}
