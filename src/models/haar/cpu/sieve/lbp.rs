//! LBP nodes on vectors of windows. Their patterns are exact in 16 bits.

use fearless_simd::{prelude::*, u8x16};

use crate::compute::cpu::simd::Splat;
use crate::models::haar::cascade::LbpTest;
use crate::models::haar::cpu::layout::Layout;

#[derive(Clone, Copy)]
pub struct SieveLbp {
    /// The offset of a corner of the grid is the sum of one of `columns` and one of `rows`.
    columns: [usize; 4],
    rows: [usize; 4],
    /// The greatest offset of any corner.
    reach: usize,
    /// Whether the sum of a cell may not fit an `i16`.
    is_large: bool,
    /// Bit `p % 8` of byte `p / 8` is set if the pattern whose complement is `p` is listed.
    complements: [u8; 32],
}

impl SieveLbp {
    pub fn new(LbpTest { cell, patterns }: &LbpTest, layout: &Layout) -> Self {
        let offset = |x, y| layout.index((x, y), false);
        let complements: [_; 8] =
            std::array::from_fn(|word| patterns[7 - word].reverse_bits().to_le_bytes());
        let columns = [0, 1, 2, 3].map(|line| offset(cell.x as u32 + line * cell.width, 0));
        let rows = [0, 1, 2, 3].map(|line| offset(0, cell.y as u32 + line * cell.height));
        Self {
            columns,
            rows,
            reach: rows[3] + columns.into_iter().fold(0, usize::max),
            is_large: 255 * cell.area() > i16::MAX as usize,
            complements: bytemuck::cast(complements),
        }
    }

    /// Adds `gain` to the `sums` of the windows whose pattern is not listed. There is one of
    /// `tables` for each vector of windows. A node is slow to read, so it is best run on many
    /// vectors at once.
    #[inline(always)]
    pub fn add_gains<'a, S: Simd>(
        self,
        simd: S,
        tables: impl IntoIterator<Item = &'a [i16]>,
        gain: Splat,
        sums: &mut [S::i16s],
    ) {
        let gain = gain.get(simd);
        if self.is_large {
            for (sum, table) in sums.iter_mut().zip(tables) {
                *sum += self.is_unlisted(simd, self.cells(simd, table, i16::MIN)) & gain;
            }
        } else {
            for (sum, table) in sums.iter_mut().zip(tables) {
                *sum += self.is_unlisted(simd, self.cells(simd, table, 0)) & gain;
            }
        }
    }

    /// A mask of the windows whose pattern is not listed. Byte shuffles look the pattern up: five
    /// of its bits choose a byte, and three a bit.
    #[inline(always)]
    fn is_unlisted<S: Simd>(&self, simd: S, [above, middle, below]: [[S::i16s; 3]; 3]) -> S::i16s {
        const BITS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];
        let mut is_less =
            [above[0], above[1], above[2], middle[2], below[2], below[1], below[0], middle[0]];
        for cell in &mut is_less {
            *cell = middle[1].simd_gt(*cell).to_vector();
        }
        let [half, a, b, c, d, e, f, g] = is_less;
        // Each comparison gave 0 or -1. Adding them up needs no constants, for which no register is
        // free.
        let (ab, cd, ef) = (a + a + b, c + c + d, e + e + f);
        let (byte, bit) = (-((ab << 2) + cd), -(ef + ef + g));
        let (lower, upper) = self.complements.split_at(16);
        let half = S::mask16s::from_vector(half);
        let bytes = half.select(look_up(simd, upper, byte), look_up(simd, lower, byte));
        ((bytes & look_up(simd, &BITS, bit)) << 8).simd_eq(0).to_vector()
    }

    /// The sums of the grid's cells. With a `bias` of -2^15, signed comparisons order large sums
    /// correctly too.
    #[inline(always)]
    fn cells<S: Simd>(&self, simd: S, table: &[i16], bias: i16) -> [[S::i16s; 3]; 3] {
        assert!(self.reach + S::i16s::LEN <= table.len());
        let mut strips = [[S::i16s::splat(simd, 0); 3]; 4];
        for (y, strips) in strips.iter_mut().enumerate() {
            let mut line = [strips[0]; 4];
            for (x, corner) in line.iter_mut().enumerate() {
                // SAFETY: no corner is beyond `reach`, and a vector's `Array` is a plain array of
                // its `i16` lanes. A slice here would cost a check of each pointer.
                let lanes = unsafe {
                    let start = table.as_ptr().add(self.rows[y]).add(self.columns[x]);
                    start.cast::<<S::i16s as SimdBase<S>>::Array>().read()
                };
                // Exactly one corner of each cell is in an odd row and an odd column.
                *corner = S::i16s::load_array(simd, lanes) ^ if x & y & 1 == 1 { bias } else { 0 };
            }
            *strips = [line[1] - line[0], line[2] - line[1], line[3] - line[2]];
        }
        for y in 0..3 {
            let (top, bottom) = (strips[y], strips[y + 1]);
            strips[y] = [bottom[0] - top[0], bottom[1] - top[1], bottom[2] - top[2]];
        }
        [strips[0], strips[1], strips[2]]
    }
}

/// Looks up each of `indices` in 16 `bytes`. Only the low byte of each lane of the result is valid.
#[inline(always)]
fn look_up<S: Simd>(simd: S, bytes: &[u8], indices: S::i16s) -> S::i16s {
    let bytes = S::u8s::block_splat(u8x16::from_slice(simd, bytes));
    bytes.swizzle_dyn_within_blocks(indices.to_bytes()).bitcast()
}
