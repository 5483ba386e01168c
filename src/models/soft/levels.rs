//! The model, rescaled for each window size. Nothing here depends on the image.

use std::f64::consts::LN_2;

use bytemuck::{Pod, Zeroable};

use super::cascade::{CHANNELS, MAGNITUDE, Octave, Soft, SoftTree, Split};
use crate::types::Size;

const LEAST_SCALE: f64 = 0.4;
const GREATEST_SCALE: f64 = 5.0;

/// All levels, from the smallest window up.
pub struct Scales {
    pub levels: Vec<Level>,
    /// The score that a vote of 1 stands for. Votes are integers, so that their sum does not
    /// depend on the order of adding.
    pub vote_unit: f64,
}

pub struct Level {
    /// The window's width and height in pixels, before rounding.
    pub extent: [f64; 2],
    /// How many cells the features span, from the window's corner.
    pub reach: Size,
    pub trees: Vec<ScaledTree>,
}

/// A [`SoftTree`] in whole numbers. `cuda/soft/scan.cuh` has the same struct.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ScaledTree {
    pub splits: [ScaledSplit; 3],
    pub bound: i32,
    pub votes: [i32; 4],
}

/// A [`Split`] in whole numbers. Its edges are lines and columns of the integrals, counted from the
/// window's corner.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ScaledSplit {
    pub top: u32,
    pub bottom: u32,
    pub left: u32,
    pub right: u32,
    /// The least sum that passes.
    pub threshold: u32,
}

impl Scales {
    pub fn new(model: &Soft, count: u32) -> Self {
        let vote_unit = vote_unit(model);
        let level = |index| {
            let progress = f64::from(index) / f64::from((count - 1).max(1));
            let scale = LEAST_SCALE * (GREATEST_SCALE / LEAST_SCALE).powf(progress);
            Level::new(model, scale, vote_unit)
        };
        Self { levels: (0..count).map(level).collect(), vote_unit }
    }
}

/// The smallest power of two that, as the unit of votes, keeps every score within 30 bits.
fn vote_unit(model: &Soft) -> f64 {
    let greatest_vote = |tree: &SoftTree| tree.votes.map(f32::abs).into_iter().fold(0.0, f32::max);
    let total = |octave: &Octave| octave.trees.iter().map(greatest_vote).map(f64::from).sum();
    let greatest = model.octaves.iter().map(total).fold(f32::MIN_POSITIVE.into(), f64::max);
    2f64.powi(greatest.log2().ceil() as i32 - 30)
}

impl Level {
    fn new(model: &Soft, scale: f64, vote_unit: f64) -> Self {
        let octave = nearest_octave(model, scale);
        let rescaling = Rescaling::new(scale / 2f64.powi(octave.exponent));
        let whole = |score: f32| (f64::from(score) / vote_unit).round_ties_even() as i32;
        let rescaled = |tree: &SoftTree| ScaledTree {
            splits: tree.splits.map(|split| rescaling.split(split)),
            bound: whole(tree.bound),
            votes: tree.votes.map(whole),
        };
        let mut trees: Vec<ScaledTree> = octave.trees.iter().map(rescaled).collect();
        if let Some(last) = trees.last_mut() {
            // A window must also end with a positive score.
            last.bound = last.bound.max(0);
        }
        let reach =
            trees.iter().flat_map(|tree| tree.splits).fold(Size::default(), |reach, split| {
                Size::new(
                    reach.width.max(split.right),
                    reach.height.max(split.bottom / CHANNELS as u32),
                )
            });
        let extent = [model.window.width, model.window.height].map(|side| f64::from(side) * scale);
        Self { extent, reach, trees }
    }

    pub fn window(&self) -> Size {
        let [width, height] = self.extent.map(|side| (side.round_ties_even() as u32).max(1));
        Size::new(width, height)
    }
}

fn nearest_octave(model: &Soft, scale: f64) -> &Octave {
    // One default level lies exactly between two octaves, and belongs to the larger.
    let exponent = scale.log2() + 1e-6;
    let distance = |octave: &Octave| (f64::from(octave.exponent) - exponent).abs();
    let nearest = model.octaves.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
    nearest.expect("a model has an octave")
}

/// The rescaling of features from an octave's window to a level's.
struct Rescaling {
    /// The ratio of the two windows' sizes, in units of 2^-16.
    ratio: u64,
    /// The factor for the gradient channels, which unlike colours change in strength with the
    /// scale.
    gradient_gain: f64,
}

impl Rescaling {
    fn new(ratio: f64) -> Self {
        // This is the power law that Dollár et al. measured on natural images.
        let energy = if ratio >= 1.0 { 1.0 } else { 0.89 * ratio.powf(1.099 / LN_2) };
        Self { ratio: (ratio * 65536.0) as u64, gradient_gain: energy / (ratio * ratio) }
    }

    fn split(&self, Split { feature, threshold }: Split) -> ScaledSplit {
        let edges = feature.edges.map(|edge| ((self.ratio * u64::from(edge) + 32768) >> 16) as u32);
        let gain = if feature.channel as usize <= MAGNITUDE { self.gradient_gain } else { 1.0 };
        let growth = if area(edges) == 0.0 { 1.0 } else { gain * area(edges) };
        let threshold = (f64::from(threshold) * growth / area(feature.edges)) as f32;
        let [left, top, right, bottom] = edges;
        let [top, bottom] = [top, bottom].map(|row| row * CHANNELS as u32 + feature.channel);
        ScaledSplit { top, bottom, left, right, threshold: threshold.ceil() as u32 }
    }
}

fn area([left, top, right, bottom]: [u32; 4]) -> f64 {
    f64::from(right - left) * f64::from(bottom - top)
}
