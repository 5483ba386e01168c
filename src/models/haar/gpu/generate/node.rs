//! One node's test as code.

use std::collections::BTreeMap;

use super::code::{Code, Comparison, Operation, Value};
use crate::models::haar::Rules;
use crate::models::haar::cascade::{HaarTest, LbpTest, Test};
use crate::models::haar::gpu::layout::Layout;
use crate::models::haar::rules::LBP_RING;

/// Table entries that are in registers, by their offsets.
pub type LoadedEntries = BTreeMap<u32, Value>;
/// A sum of table entries: each one's offset and factor.
type WeightedOffsets = BTreeMap<u32, i64>;

const CORNER_SIGNS: [i64; 4] = [1, -1, -1, 1];

/// A test, with its rectangles as offsets in one layout.
pub enum Formula {
    /// The feature's `parts` are sums of entries, each with its weight. With integer weights, the
    /// rectangles are merged into one.
    Haar {
        parts: Vec<(WeightedOffsets, f32)>,
        threshold: f32,
        is_ncv: bool,
    },
    Lbp {
        grid: [[u32; 4]; 4],
        patterns: [u32; 8],
    },
}

impl Formula {
    pub fn new(test: &Test, layout: &Layout, rules: &Rules) -> Self {
        match test {
            Test::Haar(test) => Self::haar(test, layout, rules.is_ncv()),
            Test::Lbp(LbpTest { cell, patterns }) => {
                let [columns, rows] = layout.grid(*cell);
                let grid = rows.map(|row| columns.map(|column| row + column));
                Self::Lbp { grid, patterns: *patterns }
            }
        }
    }

    fn haar(test: &HaarTest, layout: &Layout, is_ncv: bool) -> Self {
        let corners = |rect| layout.corners(rect, test.tilted).into_iter().zip(CORNER_SIGNS);
        // NCV's sums grow with the scale, so they are rounded whatever the weights.
        let parts = if !is_ncv && test.is_exact_in_integers() {
            let weighted = test.rects.iter().flat_map(|part| {
                corners(part.rect).map(|(offset, sign)| (offset, sign * part.weight as i64))
            });
            vec![(merge(weighted), 1.0)]
        } else {
            test.rects.iter().map(|part| (merge(corners(part.rect)), part.weight)).collect()
        };
        Self::Haar { parts, threshold: test.threshold, is_ncv }
    }

    /// The terms and the threshold, if this is a Haar test under OpenCV's rules whose feature is a
    /// single sum with whole weights.
    pub fn whole_terms(self) -> Option<(WeightedOffsets, f32)> {
        let Self::Haar { parts, threshold, is_ncv: false } = self else { return None };
        let Ok([(terms, 1.0)]) = <[_; 1]>::try_from(parts) else { return None };
        Some((terms, threshold))
    }

    /// The offsets of the entries that the test reads.
    pub fn offsets(&self) -> Vec<u32> {
        match self {
            Self::Haar { parts, .. } => {
                parts.iter().flat_map(|part| part.0.keys()).copied().collect()
            }
            Self::Lbp { grid, .. } => grid.concat(),
        }
    }

    /// Writes the code for the feature, and returns the comparison that holds when the node goes
    /// left.
    pub fn write(&self, code: &mut Code, entries: &LoadedEntries) -> Comparison {
        match *self {
            Self::Haar { ref parts, threshold, is_ncv } => {
                Comparison::Under { feature: feature(code, parts, entries, is_ncv), threshold }
            }
            Self::Lbp { grid, patterns } => {
                let grid = grid.map(|row| row.map(|offset| entries[&offset]));
                Comparison::AtLeast(pattern_bit(code, grid, patterns), Value::Int(1))
            }
        }
    }
}

fn merge(terms: impl Iterator<Item = (u32, i64)>) -> WeightedOffsets {
    let mut merged = WeightedOffsets::new();
    terms.for_each(|(offset, factor)| *merged.entry(offset).or_default() += factor);
    merged.retain(|_, factor| *factor != 0);
    merged
}

fn feature(
    code: &mut Code,
    parts: &[(WeightedOffsets, f32)],
    entries: &LoadedEntries,
    is_ncv: bool,
) -> Value {
    // Only merged rectangles can be negative, and only NCV's can reach the sign bit.
    let convert = if is_ncv { Operation::UnsignedToFloat } else { Operation::SignedToFloat };
    let mut feature = None;
    for (terms, weight) in parts {
        let sum = integer_sum(code, terms, entries);
        let mut term = code.compute(convert, [sum]);
        if *weight != 1.0 {
            term = code.compute(Operation::MultiplyFloats, [term, Value::Float(*weight)]);
        }
        feature =
            Some(feature.map_or(term, |so_far| code.compute(Operation::AddFloats, [so_far, term])));
    }
    feature.expect("a test has a rectangle")
}

/// Writes the sum of `terms`. Entries whose factors have the same magnitude are added up first,
/// which takes the fewest multiplications.
fn integer_sum(code: &mut Code, terms: &WeightedOffsets, entries: &LoadedEntries) -> Value {
    let mut terms: Vec<_> =
        terms.iter().map(|(offset, &factor)| (entries[offset], factor)).collect();
    terms.sort_by_key(|&(_, factor)| factor.abs());
    let mut total = Value::Int(0);
    for alike in terms.chunk_by(|a, b| a.1.abs() == b.1.abs()) {
        let sum = alike.iter().fold(Value::Int(0), |sum, (entry, factor)| {
            code.compute(
                if *factor > 0 { Operation::Add } else { Operation::Subtract },
                [sum, *entry],
            )
        });
        let factor = Value::Int(alike[0].1.unsigned_abs() as u32);
        total = code.compute(Operation::MultiplyAdd, [sum, factor, total]);
    }
    total
}

/// The bit of `patterns` for the grid whose lines cross at these entries.
fn pattern_bit(code: &mut Code, grid: [[Value; 4]; 4], patterns: [u32; 8]) -> Value {
    let mut difference = |a: Value, b: Value| code.compute(Operation::Subtract, [a, b]);
    let strips = grid.map(|row| [0, 1, 2].map(|x| difference(row[x + 1], row[x])));
    let cells = [0, 1, 2].map(|y| [0, 1, 2].map(|x| difference(strips[y + 1][x], strips[y][x])));
    let bits = LBP_RING.map(|(x, y)| {
        code.compare(Comparison::AtLeast(cells[y as usize][x as usize], cells[1][1]), None)[0]
    });

    // The highest three bits choose a word, and the other five a bit of it.
    let (high, low) = bits.split_at(3);
    let mut words = patterns.map(Value::Int).to_vec();
    for bit in high.iter().rev() {
        let choose = |pair: &[Value]| code.compute(Operation::Select, [pair[1], pair[0], *bit]);
        words = words.chunks(2).map(choose).collect();
    }
    let word = low.iter().zip([16, 8, 4, 2, 1]).fold(words[0], |word, (bit, distance)| {
        let shifted = code.compute(Operation::ShiftRight, [word, Value::Int(distance)]);
        code.compute(Operation::Select, [shifted, word, *bit])
    });
    code.compute(Operation::And, [word, Value::Int(1)])
}
