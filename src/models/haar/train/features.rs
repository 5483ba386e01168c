//! Random features, and their values on many windows at once.

use fastrand::Rng;
use rayon::prelude::*;

use super::sample::Sample;
use crate::models::haar::cascade::{HaarTest, LbpTest, Test, WeightedRect};
use crate::models::haar::integrals::rect_sum;
use crate::models::haar::rules::{LBP_RING, Rules, Window, corners};
use crate::types::{Rect, Size};

/// The number of ranges that a Haar feature's values are sorted into.
pub const HAAR_BINS: usize = 64;

/// A column and a row.
type Cell = (u32, u32);

/// The columns and rows of each Haar pattern, and the cells that count against the others.
const PATTERNS: [(Cell, &[Cell]); 6] = [
    ((2, 1), &[(1, 0)]),
    ((1, 2), &[(0, 1)]),
    ((3, 1), &[(1, 0)]),
    ((1, 3), &[(0, 1)]),
    ((2, 2), &[(0, 0), (1, 1)]),
    ((3, 3), &[(1, 1)]),
];

/// A random test that still lacks its threshold or its patterns. LBP uses the 3 x 3 grid of the
/// last Haar pattern.
pub fn random_test(window: Size, is_lbp: bool, rng: &mut Rng) -> Test {
    let ((columns, rows), opposed) = PATTERNS[if is_lbp { 5 } else { rng.u32(..6) as usize }];
    let mut span = |side: u32, cells: u32| {
        let length = rng.u32(1..=side / cells);
        (rng.u32(..=side - cells * length) as i32, length)
    };
    let ((x, width), (y, height)) = (span(window.width, columns), span(window.height, rows));
    let cell = Rect::new(x, y, width, height);
    if is_lbp {
        return Test::Lbp(LbpTest { cell, patterns: [0; 8] });
    }
    // The weights cancel on a flat patch.
    let whole =
        WeightedRect { rect: Rect::new(x, y, columns * width, rows * height), weight: -1.0 };
    let weight = (columns * rows) as f32 / opposed.len() as f32;
    let parts = opposed.iter().map(|&at| WeightedRect { rect: moved(cell, at), weight });
    Test::Haar(HaarTest::new([whole].into_iter().chain(parts).collect(), false, 0.0))
}

fn moved(cell: Rect, (column, row): Cell) -> Rect {
    let (dx, dy) = ((column * cell.width) as i32, (row * cell.height) as i32);
    Rect { x: cell.x + dx, y: cell.y + dy, ..cell }
}

/// The integrals of many windows. Each entry is a row that runs across the windows, so that a
/// feature is a few passes of vector arithmetic.
pub struct SampleTable {
    pitch: usize,
    entries: Vec<Vec<u32>>,
    norms: Vec<f32>,
}

/// A test, and the bin of each window of a table: its LBP pattern, or the range of its Haar value.
pub struct Binned {
    pub test: Test,
    pub bins: Vec<u8>,
    /// Where the first range starts, and the width of each.
    pub ranges: (f32, f32),
}

impl SampleTable {
    pub fn new<'a>(rules: &Rules, samples: impl Iterator<Item = &'a Sample>) -> Self {
        let Size { width, height } = rules.cascade.window();
        let (pitch, rows) = (width as usize + 1, height as usize + 1);
        let (mut entries, mut norms) = (vec![Vec::new(); pitch * rows], Vec::new());
        for sample in samples {
            let integrals = sample.integrals(rules);
            entries.iter_mut().zip(integrals.sums()).for_each(|(row, &sum)| row.push(sum));
            norms.push(integrals.window(rules, (0, 0), 1).map_or(0.0, |window| window.norm as f32));
        }
        Self { pitch, entries, norms }
    }

    pub fn len(&self) -> usize {
        self.norms.len()
    }

    /// The window with this index, in the form that [`Rules`] evaluates.
    pub fn window(&self, index: usize) -> Window<impl Fn(Rect, bool) -> u32> {
        let sum = move |rect, _| rect_sum(self.corners(rect).map(|row| row[index]));
        Window { sum, norm: self.norms[index].into() }
    }

    pub fn bin_all(&self, tests: Vec<Test>) -> Vec<Binned> {
        tests.into_par_iter().map(|test| self.bin(test)).collect()
    }

    fn bin(&self, test: Test) -> Binned {
        match &test {
            Test::Haar(haar) => {
                let mut values = vec![0.0; self.norms.len()];
                for part in &haar.rects {
                    let terms = self.sums(part.rect).map(|sum| part.weight * sum as i32 as f32);
                    values.iter_mut().zip(terms).for_each(|(value, term)| *value += term);
                }
                values.iter_mut().zip(&self.norms).for_each(|(value, norm)| *value *= norm);
                // The range comes from a sample of the values. That ignores most outliers, and so
                // leaves more bins for the bulk.
                let sampled = values.iter().step_by(16);
                let (least, most) = sampled.fold((f32::MAX, f32::MIN), |(least, most), &value| {
                    (least.min(value), most.max(value))
                });
                let width = (most - least).max(f32::EPSILON) / HAAR_BINS as f32;
                let (per_width, last) = (1.0 / width, (HAAR_BINS - 1) as f32);
                let bin = |value: &f32| ((value - least) * per_width).clamp(0.0, last) as u8;
                Binned { test, bins: values.iter().map(bin).collect(), ranges: (least, width) }
            }
            Test::Lbp(lbp) => {
                let centres: Vec<_> = self.sums(moved(lbp.cell, (1, 1))).collect();
                let mut bins = vec![0; centres.len()];
                for at in LBP_RING {
                    let bits = self.sums(moved(lbp.cell, at)).zip(&centres).map(|(a, &b)| a >= b);
                    bins.iter_mut()
                        .zip(bits)
                        .for_each(|(bin, bit)| *bin = *bin << 1 | u8::from(bit));
                }
                Binned { test, bins, ranges: (0.0, 1.0) }
            }
        }
    }

    fn corners(&self, rect: Rect) -> [&[u32]; 4] {
        corners(rect, false).map(|(x, y)| &self.entries[y as usize * self.pitch + x as usize][..])
    }

    /// The rectangle's sum in each window.
    fn sums(&self, rect: Rect) -> impl Iterator<Item = u32> {
        let [a, b, c, d] = self.corners(rect);
        a.iter().zip(b).zip(c).zip(d).map(|(((&a, &b), &c), &d)| rect_sum([a, b, c, d]))
    }
}
