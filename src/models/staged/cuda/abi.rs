//! What the host and the kernels exchange. `cuda/staged/abi.cuh` explains each field.

use bytemuck::{Pod, Zeroable};
use cudarc::driver::{DeviceRepr, ValidAsZeroBits};

use crate::models::common::view::Transform;

/// A pointer into the card's memory.
pub type Address = u64;

/// Marks a branch as a node's index, not a leaf.
pub const LINK: u32 = f32::INFINITY.to_bits();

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
pub struct Stage {
    pub first_root: u32,
    pub trees: u32,
    pub limit: f32,
    pub margin: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Hit {
    pub x: u32,
    pub y: u32,
    pub level: u32,
    pub needs_skip_check: u32,
    pub score: f64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Layout {
    pub corners: Address,
    pub pitch: u32,
    pub odd_columns: u32,
    pub group_shift: u32,
    pub groups: u32,
    pub tilted: u32,
    pub norms: u32,
    pub bytes: u32,
    pub inner: [u32; 4],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Program {
    pub layouts: [Layout; 2],
    pub stages: Address,
    /// The kernel's `numbers` or `patterns`.
    pub operands: Address,
    pub branches: Address,
    pub min_scaled_variance: u64,
    pub stage_count: u32,
    pub node_count: u32,
    pub generated_stages: u32,
    pub window_width: u32,
    pub window_height: u32,
    pub workspace_words: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Job {
    pub quads: Address,
    pub sums: Address,
    pub squares: Address,
    pub tiles: Address,
    pub workspaces: Address,
    pub hits: Address,
    pub hit_capacity: u64,
    pub width: u32,
    pub height: u32,
    pub tile_count: u32,
}

macro_rules! cross_to_the_card {
    ($($name:ty: $bytes:literal),*) => {$(
        const _: () = assert!(size_of::<$name>() == $bytes);
        // SAFETY: it is `repr(C)` and holds only numbers, as does its namesake in the kernels.
        unsafe impl DeviceRepr for $name {}
    )*};
}
cross_to_the_card!(Tile: 32, Hit: 24, Program: 168, Job: 72, Transform: 48);

// SAFETY: it is `Pod`.
unsafe impl ValidAsZeroBits for Hit {}
