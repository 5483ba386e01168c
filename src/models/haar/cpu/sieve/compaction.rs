//! Copies the sums under scattered windows side by side, so that every lane has work again.

use fearless_simd::{i16x8, i16x16, prelude::*};
use fearless_simd_macros::simd;

use crate::compute::cpu::simd::transpose_halves;
use crate::models::haar::cpu::layout::{Layout, Order};
use crate::types::Size;

/// This many windows are compacted together. More would not fit the L1 cache.
pub const COMPACTED: usize = 32;
/// The number of entries of one window that are moved at once.
const RUN: usize = 8;
/// The number of windows that are moved at once.
const WINDOWS: usize = 2 * RUN;

pub struct Compactor {
    /// The layout of one window's table, in which each entry holds a value for each of
    /// [`COMPACTED`] windows.
    pub layout: Layout,
    /// For each run of the compacted table, where it starts in the tile, from the window's origin.
    runs: Vec<usize>,
}

impl Compactor {
    pub fn new(tile: &Layout, window: Size) -> Self {
        let pitch = (window.width as usize + 1).next_multiple_of(RUN);
        let rows = window.height as usize + 1;
        let mut runs = Vec::new();
        for table in (0..tile.entries()).step_by(tile.rows * tile.pitch) {
            for row in (table..).step_by(tile.pitch).take(rows) {
                runs.extend((row..row + pitch).step_by(RUN));
            }
        }
        Self { layout: Layout { pitch, rows, order: Order::Compacted(COMPACTED), ..*tile }, runs }
    }

    /// The number of entries in a compacted table.
    pub fn len(&self) -> usize {
        self.layout.index((0, self.layout.rows as u32), self.layout.has_tilted)
    }

    /// Whether compacting this many windows is faster than `work` evaluations of a Haar node.
    pub fn pays(&self, windows: usize, work: usize) -> bool {
        // Evaluating one node on one vector takes about as long as copying this many runs.
        const RUNS_PER_NODE: usize = 6;
        windows * self.runs.len() < work * RUNS_PER_NODE
    }

    /// Copies the entries of the windows at `origins` from `table`, which is in the plain order.
    #[simd]
    pub fn compact<S: Simd>(&self, simd: S, table: &[i16], origins: &[u32], compacted: &mut [i16]) {
        let length = self.runs[self.runs.len() - 1] + RUN;
        for (origins, lane) in origins.chunks(WINDOWS).zip((0..COMPACTED).step_by(WINDOWS)) {
            let mut windows = [&table[..length]; WINDOWS];
            for (window, &origin) in windows.iter_mut().zip(origins) {
                *window = &table[origin as usize..][..length];
            }
            for (&run, entries) in self.runs.iter().zip(compacted.chunks_exact_mut(RUN * COMPACTED))
            {
                let mut vectors = [i16x16::splat(simd, 0); RUN];
                for (at, vector) in vectors.iter_mut().enumerate() {
                    // SAFETY: `runs` ascend, so each ends within a window's `length`.
                    let (lower, upper) = unsafe {
                        let run = run..run + RUN;
                        (
                            windows[at].get_unchecked(run.clone()),
                            windows[at + RUN].get_unchecked(run),
                        )
                    };
                    *vector =
                        i16x8::from_slice(simd, lower).combine(i16x8::from_slice(simd, upper));
                }
                let vectors = transpose_halves(simd, vectors);
                for (vector, entry) in vectors.iter().zip(entries.chunks_exact_mut(COMPACTED)) {
                    vector.store_slice(&mut entry[lane..lane + WINDOWS]);
                }
            }
        }
    }
}
