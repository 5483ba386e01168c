//! What the host and the kernels exchange. `cuda/jpeg/abi.cuh` explains each field.

use bytemuck::{Pod, Zeroable};

use crate::compute::cuda::{DevicePtr, assert_abi};
use crate::media;

assert_abi!(CodeTable: 2608, Piece: 16, Handover: 48, Status: 8, Geometry: 32, Scan<'_>: 88, Turn: 12);

/// The number of pieces that one thread block decodes.
pub const GROUP: usize = 256;
/// Codes of up to this many bits are found with one table look-up.
pub const SHORT_BITS: usize = 10;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct CodeTable {
    pub by_prefix: [u16; 1 << SHORT_BITS],
    pub ends: [u32; 16 - SHORT_BITS],
    pub offsets: [i32; 16 - SHORT_BITS],
    pub by_index: [u16; 256],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Piece {
    pub start: u32,
    pub end: u32,
    pub begins_interval: u32,
    pub blocks_at_end: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Handover {
    ends: [u64; 2],
    totals_and_rounds: [u32; 8],
}

impl Handover {
    /// The handover to the first group. That group's first piece begins a restart interval, so any
    /// state will do.
    pub const FIRST: Self = Self { ends: [1; 2], totals_and_rounds: [0; 8] };
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Status {
    groups_begun: u32,
    pub is_refused: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Geometry {
    pub width: u32,
    pub height: u32,
    pub mcu_columns: u32,
    pub mcu_rows: u32,
    pub luma_columns: u32,
    pub luma_rows: u32,
    pub components: u32,
    pub channels: u32,
}

impl Geometry {
    pub fn mcus(&self) -> usize {
        self.mcu_columns as usize * self.mcu_rows as usize
    }

    /// The number of blocks that the first `components` have in one MCU.
    pub fn mcu_blocks(&self, components: u32) -> usize {
        (self.luma_columns * self.luma_rows + components - 1) as usize
    }
}

/// Apart from `coefficients`, all the pointers are to parts of one buffer.
#[repr(C)]
pub struct Scan<'a> {
    pub data: DevicePtr<'a, u8>,
    pub pieces: DevicePtr<'a, u8>,
    pub tables: DevicePtr<'a, u8>,
    pub handovers: DevicePtr<'a, u8>,
    pub status: DevicePtr<'a, u8>,
    pub coefficients: DevicePtr<'a, i16>,
    pub piece_count: u64,
    pub geometry: Geometry,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Turn {
    pub swaps: u32,
    flips_x: u32,
    flips_y: u32,
}

impl From<media::Turn> for Turn {
    fn from(media::Turn { swaps, flips: [flips_x, flips_y] }: media::Turn) -> Self {
        Self { swaps: swaps.into(), flips_x: flips_x.into(), flips_y: flips_y.into() }
    }
}
