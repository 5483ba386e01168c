//! What the host and the kernels exchange. `opencl/haar/abi.cl` explains each field.

use bytemuck::{Pod, Zeroable};

use crate::models::haar::gpu::layout::Offsets;
use crate::models::haar::gpu::pack::PackedStage;

const _: () = {
    assert!(size_of::<Tile>() == 16);
    assert!(size_of::<Level>() == 76);
    assert!(size_of::<Stage>() == 32);
    assert!(size_of::<Hit>() == 24);
    assert!(size_of::<Job>() == 40);
};

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Tile {
    pub level: u32,
    pub x: u32,
    pub y: u32,
    pub columns: u16,
    pub rows: u16,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Level {
    pub layout: Offsets,
    pub step: u32,
    pub first_column: u32,
    pub first_row: u32,
    pub first_corners: u32,
    pub first_operands: u32,
    pub area: u32,
    pub view_area: f32,
    pub per_pixel: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Stage {
    pub packed: PackedStage,
    pub limit: i64,
    pub unit: f32,
    pub padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Hit {
    pub x: u32,
    pub y: u32,
    pub level: u32,
    pub needs_skip_check: u16,
    pub is_close_call: u16,
    pub score: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Job {
    pub min_scaled_variance: u64,
    pub stage_count: u32,
    pub node_count: u32,
    pub window_width: u32,
    pub window_height: u32,
    pub width: u32,
    pub height: u32,
    pub workspace_words: u32,
    pub first_tile: u32,
}
