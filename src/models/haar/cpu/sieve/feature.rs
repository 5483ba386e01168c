//! Haar features and their thresholds in 16 bits.

use super::{bounds, deviation};
use crate::compute::cpu::simd::Splat;
use crate::models::haar::Rules;
use crate::models::haar::cascade::{HaarTest, WeightedRect};
use crate::models::haar::cpu::layout::Layout;
use crate::types::Rect;

/// The largest number of pixels whose sum is sure to fit 16 bits.
pub const MAX_EXACT_AREA: u32 = u16::MAX as u32 / 255;
/// Scaled values stay within this, which leaves room in an `i16` for their errors.
const HEADROOM: f64 = 32_000.0;
/// The factor on a wide feature's weights. It makes up for halving a piece's sum to fit an `i16`,
/// and for keeping only the upper 16 bits of the product.
const WIDE_WEIGHT_SCALE: f64 = 2.0 * 65536.0;

/// The offsets of entries of the table: `N` to be added, and `N` to be subtracted.
#[derive(Clone, Copy)]
pub struct Terms<const N: usize> {
    pub plus: [u32; N],
    pub minus: [u32; N],
}

/// One half of a rectangle against the other, with the corners that they share merged.
#[derive(Clone, Copy)]
pub struct Halves {
    pub once: Terms<2>,
    pub twice: Terms<1>,
}

/// A rectangle against a weighted one inside it.
#[derive(Clone, Copy)]
pub struct Nested {
    pub once: Terms<2>,
    pub weighted: Terms<2>,
    pub weight: Splat,
}

/// Two diagonal quarters of a rectangle against the other two.
#[derive(Clone, Copy)]
pub struct Quarters {
    /// The corners have weight 1, the middles of the edges -2, and the centre 4.
    pub corners: [u32; 4],
    pub edges: [u32; 4],
    pub centre: u32,
    pub sign: i16,
}

/// A feature of a usual shape whose value fits 16 bits, so that wrapping arithmetic is exact.
#[derive(Clone, Copy)]
pub enum Narrow {
    Halves(Halves),
    Nested(Nested),
    Quarters(Quarters),
}

/// Any other feature, scaled down and cut into pieces whose sums fit 16 bits.
pub struct Wide {
    /// The pieces, each with its weight times [`WIDE_WEIGHT_SCALE`].
    pub pieces: Vec<(Terms<2>, Splat)>,
    /// How far the pieces' total can be from the exact value.
    pub error: i16,
}

pub enum Feature {
    Narrow(Narrow),
    Wide(Wide),
}

/// Bounds on a node's threshold. Multiplied by a window's deviation and divided by 2^16, they lie
/// strictly on either side of the value at which the exact test changes its answer.
#[derive(Clone, Copy)]
pub struct Threshold {
    pub under: i16,
    pub over: i16,
}

/// The 16-bit form of `test`.
pub fn convert(test: &HaarTest, layout: &Layout, rules: &Rules) -> (Feature, Threshold) {
    let area = rules.norm_rect().area() as f64;
    let threshold = f64::from(test.threshold) * area * 65536.0 / f64::from(deviation::UNIT);
    let error = threshold.abs() * bounds::deviation_error(rules);
    let least_unit = (threshold.abs() + error) / HEADROOM;
    let (feature, unit) = match narrow(test, layout) {
        Some(feature) if least_unit <= 1.0 => (Feature::Narrow(feature), 1.0),
        _ => wide(test, layout, least_unit),
    };
    let under = ((threshold - error) / unit).ceil() - 1.0;
    let over = ((threshold + error) / unit).floor() + 1.0;
    (feature, Threshold { under: under as i16, over: over as i16 })
}

fn narrow(test: &HaarTest, layout: &Layout) -> Option<Narrow> {
    let weight = narrow_weight(test)?;
    let rect = |part: &WeightedRect| Terms::of(layout, part.rect, test.tilted);
    let mut merged: Vec<(i32, u32)> = Vec::with_capacity(12);
    for part in &test.rects {
        let Terms { plus: [a, d], minus: [b, c] } = rect(part);
        for (sign, offset) in [(1, a), (-1, b), (-1, c), (1, d)] {
            let count = sign * part.weight as i32;
            match merged.iter_mut().find(|term| term.1 == offset) {
                Some(term) => term.0 += count,
                None => merged.push((count, offset)),
            }
        }
    }
    merged.sort_unstable();

    let quarters = |corners, edges, centre, sign| Quarters { corners, edges, centre, sign };
    Some(match merged[..] {
        [(-2, a), (-1, b), (-1, c), (1, d), (1, e), (2, f)] => Narrow::Halves(Halves {
            once: Terms { plus: [d, e], minus: [b, c] },
            twice: Terms { plus: [f], minus: [a] },
        }),
        [(-2, a), (-2, b), (-2, c), (-2, d), (1, e), (1, f), (1, g), (1, h), (4, centre)] => {
            Narrow::Quarters(quarters([e, f, g, h], [a, b, c, d], centre, 1))
        }
        [(-4, centre), (-1, e), (-1, f), (-1, g), (-1, h), (2, a), (2, b), (2, c), (2, d)] => {
            Narrow::Quarters(quarters([e, f, g, h], [a, b, c, d], centre, -1))
        }
        _ => {
            let [whole, inside] = &test.rects[..] else { return None };
            let (once, weight) = (rect(whole).negated(), Splat::new(weight));
            Narrow::Nested(Nested { once, weighted: rect(inside), weight })
        }
    })
}

/// The integer weight of the inner rectangles, if the feature has the shape that trainers produce
/// and its value fits 16 bits. That shape is an outer rectangle of weight -1, with one or two of
/// equal weight inside it that do not overlap.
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

    let pixels = |part: &WeightedRect| part.pixels(test.tilted) as f64;
    let covered: f64 = inside.iter().map(pixels).sum();
    let (positive, negative) = (f64::from(weight - 1.0) * covered, pixels(whole) - covered);
    (usual && positive.max(negative) * 255.0 <= f64::from(i16::MAX)).then_some(weight as i16)
}

/// The feature, and the unit that its value is in.
fn wide(test: &HaarTest, layout: &Layout, least_unit: f64) -> (Feature, f64) {
    let magnitude = |part: &WeightedRect| f64::from(part.weight.abs());
    let greatest_value: f64 = test
        .rects
        .iter()
        .map(|part| magnitude(part) * part.pixels(test.tilted) as f64 * 255.0)
        .sum();
    let greatest_weight = test.rects.iter().map(magnitude).fold(1.0, f64::max) * WIDE_WEIGHT_SCALE;
    let unit = least_unit.max(greatest_value.max(greatest_weight) / HEADROOM);

    let mut pieces = Vec::new();
    for part in &test.rects {
        let weight = (f64::from(part.weight) * WIDE_WEIGHT_SCALE / unit).round() as i16;
        let piece = |rect| (Terms::of(layout, rect, test.tilted), Splat::new(weight));
        pieces.extend(cut(part.rect, test.tilted).map(piece));
    }
    let error = bounds::wide_feature_error(pieces.len());
    (Feature::Wide(Wide { pieces, error }), unit)
}

/// Cuts `rect` into pieces whose sums fit 16 bits.
pub fn cut(rect: Rect, tilted: bool) -> impl Iterator<Item = Rect> {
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

impl Terms<2> {
    /// The sum of a rectangle.
    fn of(layout: &Layout, rect: Rect, tilted: bool) -> Self {
        let [a, b, c, d] = layout.corners(rect, tilted);
        Self { plus: [a, d], minus: [b, c] }
    }
}

impl<const N: usize> Terms<N> {
    fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus }
    }
}

impl Narrow {
    pub fn negated(self) -> Self {
        match self {
            Self::Halves(Halves { once, twice }) => {
                Self::Halves(Halves { once: once.negated(), twice: twice.negated() })
            }
            Self::Nested(Nested { once, weighted, weight }) => {
                Self::Nested(Nested { once: once.negated(), weighted: weighted.negated(), weight })
            }
            Self::Quarters(quarters) => {
                Self::Quarters(Quarters { sign: -quarters.sign, ..quarters })
            }
        }
    }
}

impl Threshold {
    pub fn negated(self) -> Self {
        Self { under: -self.over, over: -self.under }
    }
}
