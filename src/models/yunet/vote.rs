//! What a cell's outputs mean, and merging the candidates of all passes into faces.

use std::sync::Arc;

use super::backend::{Hit, Scanner};
use super::network::STRIDES;
use super::passes::Pass;
use super::plan::Plan;
use crate::types::Result;

/// A candidate contributes to a better one's box and landmarks if their intersection over union is
/// above this.
const VOTING_OVERLAP: f64 = 0.45;
/// A box lies in another if more than this share of its area does.
const INSIDE_SHARE: f64 = 0.8;

/// The rules by which a better candidate absorbs a worse one.
#[derive(Clone, Copy)]
pub struct Merging {
    /// Two candidates are the same face if their intersection over union is above this.
    same_face: f64,
    /// Whether a candidate inside a better one is dropped as a part of that face, such as its nose.
    absorbs_parts: bool,
}

impl Merging {
    /// The rules of a plain search.
    pub const PLAIN: Self = Self { same_face: 0.3, absorbs_parts: true };
    /// Like `PLAIN`, but also keeps a face that is partly behind another.
    pub const DISTINCT: Self = Self { same_face: VOTING_OVERLAP, ..Self::PLAIN };
    /// Like `DISTINCT`, but also keeps a face inside a better candidate, which may yet prove false.
    pub const CANDIDATES: Self = Self { absorbs_parts: false, ..Self::DISTINCT };
}

/// Merges candidates into faces. From the best candidate down, each absorbs those that overlap it.
/// The order of `candidates` does not matter.
pub fn merge(
    mut candidates: Vec<Candidate>,
    Merging { same_face, absorbs_parts }: Merging,
) -> Vec<Candidate> {
    candidates.sort_unstable_by(|a, b| {
        b.score.total_cmp(&a.score).then((a.pass, a.cell).cmp(&(b.pass, b.cell)))
    });
    let centre_x = |index: usize| candidates[index].shape.centre[0];
    let mut from_the_left: Vec<_> =
        (0..candidates.len()).map(|index| (centre_x(index), index)).collect();
    from_the_left.sort_by(|a, b| a.0.total_cmp(&b.0));

    let (mut is_absorbed, mut faces) = (vec![false; candidates.len()], Vec::new());
    for (index, best) in candidates.iter().enumerate() {
        if std::mem::replace(&mut is_absorbed[index], true) {
            continue;
        }
        // A box that overlaps by more than `same_face` cannot have its centre further away than
        // this.
        let reach = best.shape.sides[0] / same_face / 2.0;
        let near =
            &from_the_left[from_the_left.partition_point(|&(x, _)| x < centre_x(index) - reach)..];
        let mut members = vec![(1.0, best)];
        for &(_, other) in near.iter().take_while(|&&(x, _)| x <= centre_x(index) + reach) {
            if is_absorbed[other] {
                continue;
            }
            let shape = &candidates[other].shape;
            let overlap = best.shape.overlap(shape);
            is_absorbed[other] =
                overlap > same_face || (absorbs_parts && shape.lies_in(&best.shape));
            if overlap > same_face {
                members.push((overlap, &candidates[other]));
            }
        }
        faces.push(merged(&members));
    }
    faces
}

/// Makes one face of `members`. The first is the best, and each comes with its overlap with that
/// one.
fn merged(members: &[(f64, &Candidate)]) -> Candidate {
    let (best, all) = (members[0].1, members.iter().map(|&(_, member)| member));
    // A pass that sees the face at another angle may take its chin for its brow.
    let voters = members
        .iter()
        .filter(|(overlap, member)| *overlap > VOTING_OVERLAP && member.rotation == best.rotation);
    let of_other_passes = all.clone().filter(|member| member.pass != best.pass);
    Candidate {
        runner_up: of_other_passes.map(|member| member.score).fold(0.0, f64::max),
        shape: Shape::mean(voters.map(|(_, voter)| (voter.score, &voter.shape))),
        neighbors: all.map(|member| member.neighbors).sum(),
        ..*best
    }
}

/// A guess at a face, in the image's pixels: one cell's, or that of several together.
#[derive(Clone, Copy, Debug, Default)]
pub struct Candidate {
    pub score: f64,
    /// The face's best score in any pass other than `pass`.
    pub runner_up: f64,
    pub shape: Shape,
    /// The number of cells that were merged into the candidate.
    pub neighbors: u32,
    pub pass: usize,
    pub rotation: usize,
    /// The level, row and column in the pass. Ties are broken by this, so that results do not
    /// depend on how the pass was cut into tiles.
    pub cell: [u32; 3],
}

/// A face's box and landmarks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub centre: [f64; 2],
    pub sides: [f64; 2],
    pub landmarks: [[f64; 2]; 5],
}

/// Scans `plan`, and gives the cells that score at least `least`.
pub fn candidates(
    scanner: &mut dyn Scanner,
    plan: &Arc<Plan>,
    least: f64,
) -> Result<Vec<Candidate>> {
    if plan.tiles.is_empty() {
        return Ok(Vec::new());
    }
    let hits = scanner.scan(plan, least_logit(least))?;
    Ok(hits.iter().filter_map(|hit| Candidate::new(hit, plan, least)).collect())
}

/// The logit under which a cell cannot reach `score`, whatever its other logit is.
pub fn least_logit(score: f64) -> f32 {
    (-libm::log(1.0 / (score * score) - 1.0) as f32).next_down()
}

impl Candidate {
    /// Decodes a hit. Gives `None` for a cell that scores under `least`, or lies in its tile's
    /// halo.
    pub fn new(hit: &Hit, plan: &Plan, least: f64) -> Option<Self> {
        let (tile, stride) = (&plan.tiles[hit.tile as usize], STRIDES[hit.level as usize]);
        let [left, top] =
            [tile.area.x as u32 + hit.x * stride, tile.area.y as u32 + hit.y * stride];
        let [class, object, x, y, width, height, offsets @ ..] = hit.outputs.map(f64::from);
        let score = (sigmoid(class) * sigmoid(object)).sqrt();
        if score < least || !tile.core.contains(left.into(), top.into()) {
            return None;
        }
        let (pass, stride) = (&plan.passes[tile.pass], f64::from(stride));
        let point = |x, y| [f64::from(left) + x * stride, f64::from(top) + y * stride];
        let in_view = Shape {
            centre: point(x, y),
            sides: [width, height].map(|log| libm::exp(log) * stride),
            landmarks: std::array::from_fn(|n| point(offsets[2 * n], offsets[2 * n + 1])),
        };
        Some(Self {
            score,
            runner_up: 0.0,
            shape: in_view.in_image(pass, [0.0; 2]),
            neighbors: 1,
            pass: tile.pass,
            rotation: pass.rotation,
            cell: [hit.level, top, left],
        })
    }

    /// The mean score of the two best passes. A real face shows in another pass too, whereas a
    /// chance pattern seldom does.
    pub fn mean_of_two(&self) -> f64 {
        (self.score + self.runner_up) / 2.0
    }
}

impl Shape {
    /// Maps a shape to the image from the view of `pass`, whose top left corner is at `origin`.
    pub fn in_image(&self, pass: &Pass, origin: [f64; 2]) -> Self {
        let point = |[x, y]: [f64; 2]| pass.point_in_image([x - origin[0], y - origin[1]]);
        // A mirror swaps the two eyes, and the two corners of the mouth.
        let order = if pass.is_mirrored { [1, 0, 2, 4, 3] } else { [0, 1, 2, 3, 4] };
        Self {
            centre: point(self.centre),
            sides: pass.sides_in_image(self.sides),
            landmarks: order.map(|index| point(self.landmarks[index])),
        }
    }

    /// Where the box starts and ends along an axis.
    pub fn span(&self, axis: usize) -> [f64; 2] {
        [-0.5, 0.5].map(|part| self.centre[axis] + part * self.sides[axis])
    }

    pub fn area(&self) -> f64 {
        self.sides[0] * self.sides[1]
    }

    /// The side of a square of the same area.
    pub fn size(&self) -> f64 {
        self.area().sqrt()
    }

    /// The intersection over union of the two boxes.
    pub fn overlap(&self, other: &Self) -> f64 {
        let shared = self.area_shared_with(other);
        shared / (self.area() + other.area() - shared)
    }

    pub fn lies_in(&self, other: &Self) -> bool {
        other.area_shared_with(self) > INSIDE_SHARE * self.area()
    }

    fn area_shared_with(&self, other: &Self) -> f64 {
        let along = |axis| {
            let ([start, end], [other_start, other_end]) = (self.span(axis), other.span(axis));
            (end.min(other_end) - start.max(other_start)).max(0.0)
        };
        along(0) * along(1)
    }

    /// The mean of each coordinate, weighted by the fourth power of each shape's score.
    pub fn mean<'a>(scored: impl Iterator<Item = (f64, &'a Self)> + Clone) -> Self {
        let shapes = scored.map(|(score, shape)| ((score * score) * (score * score), shape));
        let total: f64 = shapes.clone().map(|(weight, _)| weight).sum();
        let mean = |pair: &dyn Fn(&Self) -> [f64; 2]| {
            [0, 1].map(|axis| {
                shapes.clone().map(|(weight, shape)| weight * pair(shape)[axis]).sum::<f64>()
                    / total
            })
        };
        Self {
            centre: mean(&|shape| shape.centre),
            sides: mean(&|shape| shape.sides),
            landmarks: std::array::from_fn(|index| mean(&|shape| shape.landmarks[index])),
        }
    }
}

fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-logit))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidate(pass: usize, score: f64, x: f64, side: f64) -> Candidate {
        let shape = Shape { centre: [x, 0.0], sides: [side; 2], ..Shape::default() };
        Candidate { score, shape, pass, neighbors: 1, ..Candidate::default() }
    }

    fn faces(merging: Merging) -> Vec<Candidate> {
        let candidates = vec![
            candidate(0, 0.75, 60.0, 100.0), // This overlaps too little.
            candidate(0, 0.5, 17.0, 100.0),  // This votes, with a sixteenth of the weight.
            candidate(0, 1.0, 0.0, 100.0),
            candidate(1, 0.25, -50.0, 100.0), // This counts, but does not vote.
            candidate(1, 0.9, -20.0, 30.0),   // This is a part.
        ];
        merge(candidates, merging)
    }

    #[test]
    fn the_best_takes_its_neighbours_and_its_parts() {
        let summary = |face: &Candidate| (face.score, face.shape.centre[0], face.neighbors);
        let faces = Vec::from_iter(faces(Merging::PLAIN).iter().map(summary));
        assert_eq!(faces, [(1.0, 1.0, 3), (0.75, 60.0, 1)]);
    }

    #[test]
    fn a_face_that_only_one_pass_sees_has_half_its_score() {
        let scores = Vec::from_iter(faces(Merging::PLAIN).iter().map(Candidate::mean_of_two));
        assert_eq!(scores, [0.625, 0.375]);
    }

    #[test]
    fn candidates_for_a_second_look_keep_those_inside_and_beside_them() {
        let scores = Vec::from_iter(faces(Merging::CANDIDATES).iter().map(|face| face.score));
        assert_eq!(scores, [1.0, 0.9, 0.75, 0.25]);
    }
}
