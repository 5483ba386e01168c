//! Merging the candidates of all passes into faces.

use super::candidate::{Candidate, Shape};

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
