//! Haar features and their thresholds in 16 bits.

use crate::Rect;
use crate::backend::cpu::layout::Layout;
use crate::cascade::staged::{HaarTest, WeightedRect};

/// The most pixels whose sum is sure to fit 16 bits.
pub const MAX_EXACT_AREA: u32 = u16::MAX as u32 / 255;
/// A window's contrast is its standard deviation, which is under 128, times this.
pub const CONTRAST_UNIT: f32 = 256.0;
/// Bounds the relative error of a contrast, which is at least 2,560 and rounded to a whole number.
const CONTRAST_ERROR: f64 = 4e-4;
/// What a scaled value is kept within, to leave room for its error.
const HEADROOM: f64 = 32_000.0;

/// The offsets of two entries of the table, the second to be taken from the first.
pub type Difference = [u32; 2];

/// A feature of the usual kind whose value fits 16 bits, so that wrapping arithmetic gives it
/// exactly: the sum of the `plain` differences, and `weight` times that of the `weighted` ones.
#[derive(Clone, Copy)]
pub struct Narrow<const N: usize> {
    pub plain: [Difference; 2],
    pub weighted: [Difference; N],
    pub weight: i16,
}

/// Any other feature, scaled down and cut into pieces whose sums fit 16 bits.
pub struct Wide {
    pub pieces: Vec<Piece>,
    /// How far the pieces' total can be from the truth.
    pub error: i16,
}

pub struct Piece {
    pub sum: [Difference; 2],
    /// In units of 2^-17.
    pub weight: i16,
}

pub enum Feature {
    /// One half of a rectangle against the other. They share two corners.
    Halves(Narrow<1>),
    /// A rectangle against one inside it.
    OneInside(Narrow<2>),
    TwoInside(Narrow<4>),
    Wide(Wide),
}

/// Times a window's contrast, over 2^16, these lie on either side of the true threshold.
#[derive(Clone, Copy)]
pub struct Threshold {
    pub under: i16,
    pub over: i16,
}

/// `inner_area` is that over which the window's contrast is measured.
pub fn convert(test: &HaarTest, layout: &Layout, inner_area: usize) -> (Feature, Threshold) {
    let threshold =
        f64::from(test.threshold) * inner_area as f64 * 65536.0 / f64::from(CONTRAST_UNIT);
    let least_unit = threshold.abs() / HEADROOM;
    let (feature, unit) = match narrow(test, layout) {
        Some(feature) if least_unit <= 1.0 => (feature, 1.0),
        _ => wide(test, layout, least_unit),
    };
    let threshold = threshold / unit;
    let error = threshold.abs() * CONTRAST_ERROR;
    let (under, over) = ((threshold - error).ceil() - 1.0, (threshold + error).floor() + 1.0);
    (feature, Threshold { under: under as i16, over: over as i16 })
}

fn narrow(test: &HaarTest, layout: &Layout) -> Option<Feature> {
    let weight = narrow_weight(test)?;
    let sides = |index: usize| sides(layout, test.rects[index].rect, test.tilted);
    let (whole, inside) = (sides(0), sides(1));
    let plain = [reversed(whole[0]), reversed(whole[1])];
    if test.rects.len() == 3 {
        let weighted = [inside[0], inside[1], sides(2)[0], sides(2)[1]];
        return Some(Feature::TwoInside(Narrow { plain, weighted, weight }));
    }
    Some(match (0..4).find(|&side| weight == 2 && whole[side] == inside[side]) {
        Some(shared) => {
            let plain = [whole[shared], reversed(whole[shared ^ 1])];
            Feature::Halves(Narrow { plain, weighted: [inside[shared ^ 1]], weight })
        }
        None => Feature::OneInside(Narrow { plain, weighted: [inside[0], inside[1]], weight }),
    })
}

/// The whole weight that the later rectangles share, if they lie apart within a first one of
/// weight -1 and the feature cannot overflow.
fn narrow_weight(test: &HaarTest) -> Option<i16> {
    let [whole, inside @ ..] = &test.rects[..] else { return None };
    let weight = inside.first()?.weight;
    // A tilted rectangle is an upright one in the coordinates of the diagonals.
    let outline = |&WeightedRect { rect, .. }: &WeightedRect| match test.tilted {
        true => Rect::new(rect.x + rect.y, rect.y - rect.x, 2 * rect.width, 2 * rect.height),
        false => rect,
    };
    let overlap = |a, b| outline(a).intersection(outline(b));
    let usual = whole.weight == -1.0
        && weight >= 2.0
        && weight == f32::from(weight as i16)
        && inside
            .iter()
            .all(|part| part.weight == weight && overlap(part, whole) == Some(outline(part)))
        && inside.get(1).is_none_or(|second| overlap(&inside[0], second).is_none());

    let covered: f64 = inside.iter().map(|part| area(part.rect, test.tilted)).sum();
    let (positive, negative) =
        (f64::from(weight - 1.0) * covered, area(whole.rect, test.tilted) - covered);
    (usual && positive.max(negative) * 255.0 <= f64::from(i16::MAX)).then_some(weight as i16)
}

/// The feature, and the unit that its value is in.
fn wide(test: &HaarTest, layout: &Layout, least_unit: f64) -> (Feature, f64) {
    let magnitude = |part: &WeightedRect| f64::from(part.weight.abs());
    let greatest_value: f64 =
        test.rects.iter().map(|part| magnitude(part) * area(part.rect, test.tilted) * 255.0).sum();
    let greatest_weight = test.rects.iter().map(magnitude).fold(1.0, f64::max) * 131_072.0;
    let unit = least_unit.max(greatest_value.max(greatest_weight) / HEADROOM);

    let mut pieces = Vec::new();
    for part in &test.rects {
        let weight = (f64::from(part.weight) * 131_072.0 / unit).round() as i16;
        pieces.extend(cut(part.rect, test.tilted).map(|rect| {
            let [top, bottom, ..] = sides(layout, rect, test.tilted);
            Piece { sum: [top, bottom], weight }
        }));
    }
    // A piece loses under 1 to its product's rounding, and a quarter each to its two factors'.
    let error = (3 * pieces.len() / 2 + 1) as i16;
    (Feature::Wide(Wide { pieces, error }), unit)
}

fn cut(rect: Rect, tilted: bool) -> impl Iterator<Item = Rect> {
    let most = MAX_EXACT_AREA >> u32::from(tilted);
    let width = rect.width.clamp(1, most);
    let height = most / width;
    (0..rect.width).step_by(width as usize).flat_map(move |across| {
        (0..rect.height).step_by(height as usize).map(move |down| {
            let (dx, dy) = (across as i32, down as i32);
            let (dx, dy) = if tilted { (dx - dy, dx + dy) } else { (dx, dy) };
            Rect::new(
                rect.x + dx,
                rect.y + dy,
                width.min(rect.width - across),
                height.min(rect.height - down),
            )
        })
    })
}

fn area(rect: Rect, tilted: bool) -> f64 {
    (rect.size().area() << usize::from(tilted)) as f64
}

/// The first two add up to the rectangle's sum, and so do the last two.
fn sides(layout: &Layout, rect: Rect, tilted: bool) -> [Difference; 4] {
    let [a, b, c, d] = layout.corners(rect, tilted).map(|offset| offset as u32);
    [[a, b], [d, c], [a, c], [d, b]]
}

fn reversed([plus, minus]: Difference) -> Difference {
    [minus, plus]
}

impl<const N: usize> Narrow<N> {
    pub fn negated(self) -> Self {
        Self { plain: self.plain.map(reversed), weighted: self.weighted.map(reversed), ..self }
    }
}
