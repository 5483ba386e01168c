//! What lies beyond the picture in a file's last MCUs.
//!
//! An encoder fills them with a colour, or repeats or mirrors the picture's last lines. A lossless
//! crop leaves a rim of the old picture there, which no viewer shows and no copy may keep.

use std::array::from_fn;
use std::iter;

use super::block::{BASIS, Matrix, matrix};
use super::original::Original;
use super::scan::Slot;

/// What the padding beyond the right edge, or the bottom edge, hides.
pub struct Padding {
    /// Whether a block that is wholly out of view has any detail. Dropping that detail changes no
    /// visible pixel.
    pub has_hidden_blocks: bool,
    /// Whether the blocks that the edge cuts through hide at least two lines that are not copies of
    /// other lines.
    pub has_rim: bool,
}

impl Padding {
    /// Examines the right edge if `axis` is 0, and the bottom edge if it is 1.
    pub fn of(Original { frame, scans, steps, .. }: &Original, axis: usize) -> Self {
        let lines = |component: usize| frame.components[component].samples.sides()[axis];
        let (mut cut_blocks, mut blocks) = (vec![Vec::new(); steps.len()], Vec::new());
        let mut has_hidden_blocks = false;
        for indexed in scans {
            let scan = &indexed.coded.scan;
            let (across, count) = (scan.mcus.width as usize, scan.mcus.area());
            let (first, stride) = [(across - 1, across), (count - across, 1)][axis];
            let shown = |slot: &Slot| {
                lines(slot.component).saturating_sub(8 * slot.place(scan.place(first))[axis])
            };
            if scan.slots.iter().all(|slot| shown(slot) >= 8) {
                continue;
            }
            for mcu in (first..count).step_by(stride) {
                indexed.decode(mcu, &mut blocks);
                for (slot, block) in iter::zip(&scan.slots, &blocks) {
                    match shown(slot) {
                        0 => has_hidden_blocks |= block[1..].iter().any(|&value| value != 0),
                        1..8 => cut_blocks[slot.component].push(turned(axis, |at| {
                            f32::from(block[at]) * f32::from(steps[slot.component][at])
                        })),
                        _ => {}
                    }
                }
            }
        }
        // An encoder pads a whole edge in the same way. So one block with a rim shows that the
        // others have one too, even if theirs is too faint to detect.
        let has_rim = cut_blocks.iter().enumerate().any(|(component, blocks)| {
            let steps = turned(axis, |at| steps[component][at].into());
            let first_hidden = lines(component) as usize % 8;
            (first_hidden + 1..8).any(|line| {
                (0..=first_hidden).rev().all(|other| lines_differ(blocks, &steps, [line, other]))
            })
        });
        Self { has_hidden_blocks, has_rim }
    }
}

/// Whether lines `a` and `b` of any of the `blocks` differ, in a frequency along them, by more than
/// quantisation can explain. The blocks and `steps` have a row for each frequency across the lines.
fn lines_differ(blocks: &[Matrix<f32>], steps: &Matrix<f32>, [a, b]: [usize; 2]) -> bool {
    let weights: [f32; 8] = from_fn(|at| f32::from(BASIS[a][at] - BASIS[b][at]));
    let weighted_sums = |weights: [f32; 8], rows: &Matrix<f32>| {
        let add = |sums: [f32; 8], (weight, row): (f32, &[f32; 8])| {
            from_fn(|at| sums[at] + weight * row[at])
        };
        iter::zip(weights, rows).fold([0.0; 8], add)
    };
    // Rounding can be off by half a step. The rest of the margin is for encoders that are less
    // exact.
    let errors = steps.map(|row| row.map(|step| 0.6 * step + 2.0));
    let bounds = weighted_sums(weights.map(f32::abs), &errors);
    blocks.iter().any(|block| {
        iter::zip(weighted_sums(weights, block), bounds).any(|(sum, bound)| sum.abs() > bound)
    })
}

/// Arranges a block's `entries` with a row for each frequency along the `axis`.
fn turned(axis: usize, entries: impl Fn(usize) -> f32) -> Matrix<f32> {
    matrix(|at| entries([at % 8 * 8 + at / 8, at][axis]))
}
