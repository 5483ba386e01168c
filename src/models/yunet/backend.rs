//! Back ends run the network over a plan's tiles. All of them compute the same bits.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::network::OUTPUTS;
use super::plan::Plan;
use crate::compute::Frame;
use crate::types::Result;

/// A cell whose two logits are both high enough. Also in `cuda/yunet/hits.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    /// An index into the plan's tiles.
    pub tile: u32,
    /// An index into `STRIDES`.
    pub level: u32,
    /// In that level's cells, from the corner of the tile's area.
    pub x: u32,
    pub y: u32,
    pub outputs: [f32; OUTPUTS],
}

/// The scan, on one kind of processor.
pub trait Backend: Send + Sync {
    /// The most pixels whose maps it holds at once.
    fn batch_pixels(&self) -> usize;

    /// The cells with no logit under `least_logit`, in any order. `plan` has tiles, and was made
    /// for the size of `frame`.
    fn scan(&self, frame: Frame, plan: &Arc<Plan>, least_logit: f32) -> Result<Vec<Hit>>;
}
