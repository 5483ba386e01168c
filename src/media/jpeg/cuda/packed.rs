//! Packing all that the kernels read of a file into one buffer, so that a single upload is enough.

use std::ops::{Range, RangeInclusive};

use bytemuck::{Pod, Zeroable};

use super::abi::{GROUP, Handover, Piece, Status};
use super::baseline::Baseline;
use crate::media::jpeg::segments::{EOI, unstuff};

/// A decoder takes a few MCUs to fall in step, so a piece holds about two, within these bounds.
/// Shorter pieces would only be decoded more often, and longer ones would leave a small image to a
/// few threads.
const PIECE_BYTES: RangeInclusive<usize> = 128..=1024;
/// The kernels count bits in 32-bit integers.
const MAX_DATA_BYTES: usize = 1 << 28;
/// The padding after the data. A kernel may pass the end by one code, and reads three words ahead.
const READ_AHEAD_BYTES: usize = 20;

/// The offset of each part of the buffer. The coded data comes first.
pub struct PackedFile {
    pub pieces: usize,
    pub piece_count: usize,
    pub tables: usize,
    pub steps: usize,
    pub handovers: usize,
    pub status: usize,
}

impl PackedFile {
    /// Replaces the content of `bytes` with the packed `file`. Returns `None` unless the restart
    /// markers are all present and in order, the end marker follows them, and there is enough data
    /// for the size that the file declares.
    pub fn pack(file: &Baseline, bytes: &mut Vec<u8>) -> Option<Self> {
        bytes.clear();
        let data = file.data.get(..MAX_DATA_BYTES).unwrap_or(file.data);
        let (intervals, Some(EOI)) = unstuff(data, file.geometry.mcus(), bytes) else {
            return None;
        };
        let pieces = cut_into_pieces(file, &intervals, bytes)?;
        bytes.extend([0; READ_AHEAD_BYTES]);
        let mut handovers = vec![Handover::zeroed(); 1 + pieces.len().div_ceil(GROUP)];
        handovers[0] = Handover::FIRST;
        Some(Self {
            pieces: append(bytes, &pieces),
            piece_count: pieces.len(),
            tables: append(bytes, &file.code_tables),
            steps: append(bytes, &file.steps),
            handovers: append(bytes, &handovers),
            status: append(bytes, &[Status::zeroed()]),
        })
    }
}

/// Appends `values` and returns their offset, which is a multiple of 16, as the kernels' loads
/// need.
fn append<T: Pod>(bytes: &mut Vec<u8>, values: &[T]) -> usize {
    let start = bytes.len().next_multiple_of(16);
    bytes.resize(start, 0);
    bytes.extend_from_slice(bytemuck::cast_slice(values));
    start
}

/// Cuts the restart `intervals` of the unstuffed data into pieces.
fn cut_into_pieces(
    file: &Baseline,
    intervals: &[Range<usize>],
    plain: &[u8],
) -> Option<Vec<Piece>> {
    let (mcus, mcu_blocks) =
        (file.geometry.mcus(), file.geometry.mcu_blocks(file.geometry.components));
    // Every block has at least two codes, and so at least two bits.
    if intervals.len() != mcus.div_ceil(file.restart_interval)
        || 8 * plain.len() < 2 * mcus * mcu_blocks
    {
        return None;
    }
    let piece_bytes = (2 * plain.len() / mcus).clamp(*PIECE_BYTES.start(), *PIECE_BYTES.end());
    let mut pieces = Vec::new();
    for (count, &Range { start, end }) in (1..).zip(intervals) {
        // An interval is padded with up to seven one bits. No code is all ones, so none begins
        // among the trailing ones, whether they are padding or not.
        let padding = plain[start..end].last()?.trailing_ones().min(7);
        pieces.extend((start..end).step_by(piece_bytes).map(|at| Piece {
            start: 8 * at as u32,
            end: 8 * (at + piece_bytes) as u32,
            begins_interval: (at == start).into(),
            blocks_at_end: 0,
        }));
        let last = pieces.last_mut()?;
        last.end = 8 * end as u32 - padding;
        last.blocks_at_end = (mcus.min(count * file.restart_interval) * mcu_blocks) as u32;
    }
    Some(pieces)
}
