//! What the host and the kernels exchange. `cuda/haar/abi.cuh` explains each field.

use bytemuck::{Pod, Zeroable};

use crate::compute::cuda::{DevicePtr, ListPtr, WARP, assert_abi};
use crate::models::haar::gpu::layout::Offsets;
use crate::models::haar::gpu::pack::PackedStage;

assert_abi!(Tile: 32, PackedStage: 16, Hit: 24, ScaledLevel: 24, LaneNodes: 1536);
assert_abi!(Layout<'_>: 64, Program<'_>: 200, Job<'_>: 72);

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Tile {
    pub across: f64,
    pub down: f64,
    pub x: u32,
    pub y: u32,
    pub level: u16,
    pub step: u16,
    pub columns: u16,
    pub rows: u16,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct ScaledLevel {
    pub norm_rect: [u32; 4],
    pub per_pixel: f64,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Hit {
    pub x: u32,
    pub y: u32,
    pub tile: u32,
    pub level: u16,
    pub needs_skip_check: u8,
    pub is_skipped: u8,
    pub score: f64,
}

pub const TERMS: usize = 9;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct LaneNodes {
    pub offsets: [[u16; TERMS - 1]; WARP],
    pub operands: [[u32; 4]; WARP],
    pub outcomes: [[u32; 4]; WARP],
}

#[repr(C)]
pub struct Layout<'a> {
    pub corners: DevicePtr<'a, u8>,
    pub lane_nodes: DevicePtr<'a, LaneNodes>,
    pub offsets: Offsets,
}

#[repr(C)]
pub struct Program<'a> {
    pub layouts: [Layout<'a>; 2],
    pub stages: DevicePtr<'a, PackedStage>,
    /// The kernel's `haar` or `patterns`.
    pub operands: DevicePtr<'a, u32>,
    pub branches: DevicePtr<'a, [u32; 2]>,
    pub lane_starts: DevicePtr<'a, u32>,
    pub levels: DevicePtr<'a, ScaledLevel>,
    pub min_scaled_variance: u64,
    pub stage_count: u32,
    pub node_count: u32,
    pub generated_stages: u32,
    pub window_width: u32,
    pub window_height: u32,
    pub workspace_words: u32,
}

#[repr(C)]
pub struct Job<'a> {
    pub quads: DevicePtr<'a, u32>,
    pub sums: DevicePtr<'a, u32>,
    pub squares: DevicePtr<'a, u64>,
    pub tiles: DevicePtr<'a, Tile>,
    pub workspaces: DevicePtr<'a, u32>,
    pub hits: ListPtr<'a, Hit>,
    pub width: u32,
    pub height: u32,
    pub tile_count: u32,
}
