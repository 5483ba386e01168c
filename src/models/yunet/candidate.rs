//! What a cell's outputs mean.

use super::Hit;
use super::network::STRIDES;
use super::plan::Plan;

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
