//! One stage: stumps that Gentle AdaBoost adds until they reject half of the background.

use fastrand::Rng;
use rayon::prelude::*;

use super::features::{Binned, HAAR_BINS, SampleTable, random_test};
use super::quantile;
use super::sample::Sample;
use crate::compute::Stop;
use crate::models::haar::cascade::{Stage, Test, Tree};
use crate::models::haar::rules::Rules;
use crate::types::Result;

/// The most windows of each class that a stage learns from.
pub const MAX_SAMPLES: usize = 2000;
/// The share of the objects' windows that a stage may lose. Each object has many windows.
const MISS_RATE: f64 = 0.008;
/// In a stage with fewer stumps, one feature alone could reject an object.
const MIN_STUMPS: usize = 6;
/// A stage that cannot reject half ends at this size.
const MAX_STUMPS: usize = 100;
/// Each Haar stump is the best of this many random features. A wider search finds no more objects.
const HAAR_FEATURES: usize = 500;
/// LBP draws fewer features, since it has far fewer to choose from and each takes longer.
const LBP_FEATURES: usize = 150;
/// Binning costs more than a search, so each draw of features serves this many stumps.
const STUMPS_PER_DRAW: usize = 2;
/// This is added to the weight of each bin or side, so that a few windows cannot give it a strong
/// vote.
const SMOOTHING: f32 = 0.001;

/// The weight of the positives and of the negatives in one bin.
type Weights = [f32; 2];

/// Trains one stage. Both lists must be in random order, and there must be at least one negative
/// and two positives.
pub fn stage(
    rules: &Rules,
    positives: &[Sample],
    negatives: &[Sample],
    rng: &mut Rng,
    stop: &Stop,
) -> Result<Stage> {
    // The positives that boosting learns from score too well, so other positives set the threshold.
    let (count, negatives) =
        (MAX_SAMPLES.min(positives.len() / 2), negatives.iter().take(MAX_SAMPLES));
    let learnt = SampleTable::new(rules, positives[..count].iter().chain(negatives));
    let unseen = SampleTable::new(rules, positives[count..2 * count].iter());
    let [mut sums, mut unseen_sums] = [&learnt, &unseen].map(|table| vec![0.0; table.len()]);
    let (mut stage, mut features) = (Stage { threshold: 0.0, trees: Vec::new() }, Vec::new());
    let (window, is_lbp) = (rules.cascade.window(), rules.cascade.is_lbp());
    let drawn = if is_lbp { LBP_FEATURES } else { HAAR_FEATURES };
    while stage.trees.len() < MAX_STUMPS {
        stop.check()?;
        if stage.trees.len().is_multiple_of(STUMPS_PER_DRAW) {
            features =
                learnt.bin_all((0..drawn).map(|_| random_test(window, is_lbp, rng)).collect());
        }
        let weights = [weights(&sums[..count], 1.0), weights(&sums[count..], -1.0)];
        let stump = Stage { threshold: f32::MIN, trees: vec![best_stump(&features, &weights)] };
        for (table, sums) in [(&learnt, &mut sums), (&unseen, &mut unseen_sums)] {
            for (index, sum) in sums.iter_mut().enumerate() {
                *sum += rules
                    .run_stage(&stump, &table.window(index))
                    .expect("no sum is under its threshold");
            }
        }
        stage.trees.extend(stump.trees);

        let ceiling = quantile(unseen_sums.clone(), MISS_RATE);
        let median = quantile(sums[count..].to_vec(), 0.5);
        // If there is a gap between the two classes, the threshold goes in its middle, which leaves
        // room for unseen objects.
        stage.threshold = ceiling.min(ceiling.midpoint(median)) as f32;
        if median < rules.threshold(&stage).into() && stage.trees.len() >= MIN_STUMPS {
            break;
        }
    }
    Ok(stage)
}

/// The weights of the windows of one class, which add up to 1. Its `label` is 1 or -1.
fn weights(sums: &[f64], label: f64) -> Vec<f32> {
    let losses: Vec<_> = sums.iter().map(|sum| libm::exp(-label * sum)).collect();
    let total: f64 = losses.iter().sum();
    losses.iter().map(|loss| (loss / total) as f32).collect()
}

fn best_stump(features: &[Binned], weights: &[Vec<f32>; 2]) -> Tree {
    let splits: Vec<_> = features.par_iter().map(|feature| Split::best(feature, weights)).collect();
    let best = features.iter().zip(splits).max_by(|a, b| a.1.gain.total_cmp(&b.1.gain));
    let (Binned { test, ranges: (start, width), .. }, split) = best.expect("features were drawn");
    let mut test = test.clone();
    match &mut test {
        Test::Haar(test) => test.threshold = start + width * split.left.len() as f32,
        Test::Lbp(test) => {
            split.left.iter().for_each(|bin| test.patterns[bin / 32] |= 1 << (bin % 32))
        }
    }
    let [left, right] = split.sides.map(mean_label);
    Tree::stump(test, left, right)
}

/// A division of one feature's bins into two sides.
struct Split {
    /// How much the split lowers the weighted squared error.
    gain: f32,
    /// The bins that go left.
    left: Vec<usize>,
    sides: [Weights; 2],
}

impl Split {
    /// Finds the best place to cut the ordered bins in two. LBP patterns have no natural order, so
    /// they are ranked by their mean label.
    fn best(feature: &Binned, weights: &[Vec<f32>; 2]) -> Self {
        let mut histogram = [[0.0; 2]; 256];
        let (positives, negatives) = feature.bins.split_at(weights[0].len());
        for (class, bins) in [positives, negatives].into_iter().enumerate() {
            for (&bin, weight) in bins.iter().zip(&weights[class]) {
                histogram[usize::from(bin)][class] += weight;
            }
        }
        let mut order = Vec::from_iter(0..histogram.len());
        if let Test::Lbp(_) = feature.test {
            let means = histogram.map(mean_label);
            order.sort_by(|&a, &b| means[a].total_cmp(&means[b]));
        } else {
            order.truncate(HAAR_BINS);
        }
        let (mut left, mut best) = ([0.0; 2], (f32::MIN, 0, [[0.0; 2]; 2]));
        for (count, &bin) in (1..).zip(&order) {
            left = [0, 1].map(|class| left[class] + histogram[bin][class]);
            let sides = [left, left.map(|weight| (1.0 - weight).max(0.0))];
            let gain = sides.map(|side| mean_label(side) * (side[0] - side[1])).iter().sum();
            if gain > best.0 {
                best = (gain, count, sides);
            }
        }
        let (gain, count, sides) = best;
        order.truncate(count);
        Self { gain, left: order, sides }
    }
}

fn mean_label([positive, negative]: Weights) -> f32 {
    (positive - negative) / (positive + negative + SMOOTHING)
}
