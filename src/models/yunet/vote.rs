//! What a cell's outputs mean, and merging the candidates of all passes into faces.

use super::Hit;
use super::network::STRIDES;
use super::plan::Plan;

/// A candidate whose intersection over union with a better one is above this is the same face.
const SAME_FACE: f64 = 0.3;
/// Above this, it also has a say in the box and the landmarks.
const VOTER: f64 = 0.45;
/// A candidate with more of its area inside a better one is a part of that face, such as its nose.
const PART: f64 = 0.8;

/// Whose word it takes for a face.
#[derive(Clone, Copy)]
pub enum Scoring {
    BestPass,
    /// The mean of two. A face shows in the mirror image too, and a chance pattern seldom does.
    TwoBestPasses,
}

pub struct Face {
    pub score: f64,
    pub shape: Shape,
    /// The number of candidates that it stands for.
    pub neighbors: u32,
}

/// From the best candidate down, each takes those that overlap it. The order of `candidates` does
/// not matter.
pub fn merge(mut candidates: Vec<Candidate>, scoring: Scoring) -> Vec<Face> {
    candidates.sort_unstable_by(|a, b| {
        b.score.total_cmp(&a.score).then((a.pass, a.cell).cmp(&(b.pass, b.cell)))
    });
    let centre_x = |index: usize| candidates[index].shape.centre[0];
    let mut from_the_left: Vec<_> = (0..candidates.len()).map(|it| (centre_x(it), it)).collect();
    from_the_left.sort_by(|a, b| a.0.total_cmp(&b.0));

    let (mut is_taken, mut faces) = (vec![false; candidates.len()], Vec::new());
    for (index, best) in candidates.iter().enumerate() {
        if std::mem::replace(&mut is_taken[index], true) {
            continue;
        }
        // A box that shares that much of the union is at most so wide, and so its centre so near.
        let reach = best.shape.sides[0] / SAME_FACE / 2.0;
        let near =
            &from_the_left[from_the_left.partition_point(|it| it.0 < centre_x(index) - reach)..];
        let mut members = vec![(1.0, best)];
        for &(_, other) in near.iter().take_while(|it| it.0 <= centre_x(index) + reach) {
            if is_taken[other] {
                continue;
            }
            let shape = &candidates[other].shape;
            let shared = best.shape.area_shared_with(shape);
            let overlap = shared / (best.shape.area() + shape.area() - shared);
            is_taken[other] = overlap > SAME_FACE || shared > PART * shape.area();
            if overlap > SAME_FACE {
                members.push((overlap, &candidates[other]));
            }
        }
        faces.push(face(&members, scoring));
    }
    faces
}

/// `members` have their overlap with the first, which is the best.
fn face(members: &[(f64, &Candidate)], scoring: Scoring) -> Face {
    let best = members[0].1;
    // A pass that sees the face at another angle may take its chin for its brow.
    let voters =
        members.iter().filter(|(overlap, it)| *overlap > VOTER && it.rotation == best.rotation);
    let weight = |score: f64| (score * score) * (score * score);
    let of_other_passes =
        members.iter().filter(|(_, it)| it.pass != best.pass).map(|(_, it)| it.score);
    Face {
        score: match scoring {
            Scoring::BestPass => best.score,
            Scoring::TwoBestPasses => (best.score + of_other_passes.fold(0.0, f64::max)) / 2.0,
        },
        shape: Shape::mean(voters.map(|(_, it)| (weight(it.score), &it.shape))),
        neighbors: members.len() as u32,
    }
}

/// One cell's guess at a face, in the image's pixels.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub score: f64,
    pub shape: Shape,
    pub pass: usize,
    pub rotation: usize,
    /// The level, row and column in the pass. It breaks ties alike however the pass was cut.
    pub cell: [u32; 3],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub centre: [f64; 2],
    pub sides: [f64; 2],
    pub landmarks: [[f64; 2]; 5],
}

/// No cell with a lower logit reaches `score`, whatever its other logit is.
pub fn least_logit(score: f64) -> f32 {
    (-libm::log(1.0 / (score * score) - 1.0) as f32).next_down()
}

impl Candidate {
    /// `None` for a cell in its tile's halo.
    pub fn new(hit: &Hit, plan: &Plan) -> Option<Self> {
        let (tile, stride) = (&plan.tiles[hit.tile as usize], STRIDES[hit.level as usize]);
        let [left, top] =
            [tile.area.x as u32 + hit.x * stride, tile.area.y as u32 + hit.y * stride];
        if !tile.core.contains(left.into(), top.into()) {
            return None;
        }
        let (pass, stride) = (&plan.passes[tile.pass], f64::from(stride));
        let [class, object, x, y, width, height, offsets @ ..] = hit.outputs.map(f64::from);
        let point =
            |x, y| pass.point_in_image([f64::from(left) + x * stride, f64::from(top) + y * stride]);

        let mut landmarks = std::array::from_fn(|it| point(offsets[2 * it], offsets[2 * it + 1]));
        if pass.is_mirrored {
            // What looks like the right eye in a mirror is the left, and so for the mouth's
            // corners.
            landmarks = [1, 0, 2, 4, 3].map(|it| landmarks[it]);
        }
        let sides = pass.sides_in_image([width, height].map(|it| libm::exp(it) * stride));
        Some(Self {
            score: (sigmoid(class) * sigmoid(object)).sqrt(),
            shape: Shape { centre: point(x, y), sides, landmarks },
            pass: tile.pass,
            rotation: pass.rotation,
            cell: [hit.level, top, left],
        })
    }
}

impl Shape {
    /// Where the box starts and ends along an axis.
    pub fn span(&self, axis: usize) -> [f64; 2] {
        [-0.5, 0.5].map(|part| self.centre[axis] + part * self.sides[axis])
    }

    pub fn area(&self) -> f64 {
        self.sides[0] * self.sides[1]
    }

    pub fn area_shared_with(&self, other: &Self) -> f64 {
        let along = |axis| {
            let ([start, end], [other_start, other_end]) = (self.span(axis), other.span(axis));
            (end.min(other_end) - start.max(other_start)).max(0.0)
        };
        along(0) * along(1)
    }

    /// The weighted mean of each coordinate.
    pub fn mean<'a>(shapes: impl Iterator<Item = (f64, &'a Self)> + Clone) -> Self {
        let total: f64 = shapes.clone().map(|(weight, _)| weight).sum();
        let mean = |pair: &dyn Fn(&Self) -> [f64; 2]| {
            [0, 1].map(|axis| {
                shapes.clone().map(|(weight, it)| weight * pair(it)[axis]).sum::<f64>() / total
            })
        };
        Self {
            centre: mean(&|it| it.centre),
            sides: mean(&|it| it.sides),
            landmarks: std::array::from_fn(|index| mean(&|it| it.landmarks[index])),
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
        Candidate { score, shape, pass, rotation: 0, cell: [0; 3] }
    }

    fn merged(scoring: Scoring) -> Vec<(f64, f64, u32)> {
        let candidates = vec![
            candidate(0, 0.75, 60.0, 100.0), // Overlaps too little.
            candidate(0, 0.5, 17.0, 100.0),  // Votes, with a sixteenth of the weight.
            candidate(0, 1.0, 0.0, 100.0),
            candidate(1, 0.25, -50.0, 100.0), // Counts, but does not vote.
            candidate(1, 0.9, -20.0, 30.0),   // Is a part.
        ];
        merge(candidates, scoring)
            .iter()
            .map(|it| (it.score, it.shape.centre[0], it.neighbors))
            .collect()
    }

    #[test]
    fn the_best_takes_its_neighbours_and_its_parts() {
        assert_eq!(merged(Scoring::BestPass), [(1.0, 1.0, 3), (0.75, 60.0, 1)]);
    }

    #[test]
    fn a_face_that_only_one_pass_sees_has_half_its_score() {
        assert_eq!(merged(Scoring::TwoBestPasses), [(0.625, 1.0, 3), (0.375, 60.0, 1)]);
    }
}
