//! Copies the sums under scattered windows side by side, so that every lane has work again.

use fearless_simd::{i16x8, i16x16, prelude::*};
use fearless_simd_macros::simd;

use super::Survivor;
use super::lanes::transpose_halves;
use crate::Size;
use crate::backend::cpu::integrals::grow;
use crate::backend::cpu::layout::Layout;

/// So many vectors of windows are packed together. More would not fit a first-level cache.
pub const PACKED_VECTORS: usize = 2;
/// The entries of one window that are moved at once.
const RUN: usize = 8;
/// The windows that are moved at once.
const WINDOWS: usize = 2 * RUN;
const CACHE_LINE: usize = 64;

pub struct Packing {
    /// The table of one window, with each entry widened to hold that of many.
    pub layout: Layout,
    /// For each run of the packed table, where it starts in the tile, from the window's origin.
    runs: Vec<usize>,
}

impl Packing {
    pub fn new(tile: &Layout, window: Size, lanes: usize) -> Self {
        let span = (window.width as usize / tile.step + 1).next_multiple_of(RUN);
        let rows = window.height as usize + 1;
        let mut runs = Vec::new();
        for tilted in [false, true].into_iter().filter(|&tilted| tile.has_tilted || !tilted) {
            for line in 0..rows * tile.step {
                let start = tile.index((0, 0), tilted) + line * tile.span;
                runs.extend((start..start + span).step_by(RUN));
            }
        }
        Self { layout: Layout { span, rows, depth: PACKED_VECTORS * lanes, ..*tile }, runs }
    }

    /// Whether packing so many windows beats doing `work`, in Haar nodes, on them in place.
    pub fn pays(&self, windows: usize, work: usize) -> bool {
        // A node takes a vector about as long as this many runs take a window.
        const RUNS_PER_NODE: usize = 6;
        windows * self.runs.len() < work * RUNS_PER_NODE
    }

    /// Room for a packed table, in which no vector straddles two cache lines.
    pub fn aligned<'a>(&self, buffer: &'a mut Vec<i16>) -> &'a mut [i16] {
        grow(buffer, self.layout.len() + CACHE_LINE);
        let skipped = buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<i16>();
        &mut buffer[skipped..]
    }

    #[simd]
    pub fn pack<S: Simd>(
        &self,
        simd: S,
        table: &[i16],
        survivors: &[Survivor],
        packed: &mut [i16],
    ) {
        let depth = PACKED_VECTORS * S::i16s::LEN;
        let reach = self.runs[self.runs.len() - 1] + RUN;
        for (survivors, lane) in survivors.chunks(WINDOWS).zip((0..depth).step_by(WINDOWS)) {
            let mut windows = [&table[..reach]; WINDOWS];
            for (window, survivor) in windows.iter_mut().zip(survivors) {
                *window = &table[survivor.origin as usize..][..reach];
            }
            for (&run, entries) in self.runs.iter().zip(packed.chunks_exact_mut(RUN * depth)) {
                let mut vectors = [i16x16::splat(simd, 0); RUN];
                for (at, vector) in vectors.iter_mut().enumerate() {
                    // SAFETY: `runs` ascend, so each ends within `reach`, which is a window's length.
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
                for (vector, entry) in vectors.iter().zip(entries.chunks_exact_mut(depth)) {
                    vector.store_slice(&mut entry[lane..lane + WINDOWS]);
                }
            }
        }
    }
}
