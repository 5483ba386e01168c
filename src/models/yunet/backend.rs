//! What each processor must provide to run the network. All of them compute the same bits.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::brighten::brighten;
use super::network::OUTPUTS;
use super::pixels::Pixels;
use super::plan::Plan;
use super::sheet::Sheet;
use crate::compute::Frame;
use crate::types::{Image, Result};

pub trait Backend: Send + Sync {
    /// The most pixels whose maps the back end holds in memory at once.
    fn batch_pixels(&self) -> usize;

    /// Makes the copies of `frame`, and keeps them while `search` runs.
    fn load(&self, frame: Frame, copying: Copying, search: Search) -> Result<()>;
}

/// A search, which runs its scans on the copies of one image.
pub type Search<'a> = &'a mut dyn FnMut(&mut dyn Scanner) -> Result<()>;

/// How the copies of an image are made.
#[derive(Clone, Copy)]
pub struct Copying {
    /// Whether the image's dark parts are [brightened](super::brighten) first.
    pub brightens: bool,
    /// The number of halved copies.
    pub halvings: usize,
}

impl Copying {
    /// Makes the copies on the host, from the finest to the coarsest.
    pub fn apply(self, image: Image) -> Vec<Pixels> {
        let mut pixels = Pixels::of(image);
        if self.brightens {
            brighten(&mut pixels);
        }
        pixels.with_copies(self.halvings)
    }
}

/// Runs the network over the copies of one image. Each scan gives the cells with no logit under
/// `least_logit`, in any order.
pub trait Scanner {
    /// Scans the tiles of `plan`. It must have some, and be made for the image's size and its
    /// copies.
    fn scan(&mut self, plan: &Arc<Plan>, least_logit: f32) -> Result<Vec<Hit>>;

    /// Paints the crops of `sheet` from the copies, and scans it by its own plan.
    fn scan_sheet(&mut self, sheet: &Sheet, least_logit: f32) -> Result<Vec<Hit>>;
}

/// A cell whose two logits are both high enough. `cuda/yunet/hits.cuh` has the same struct.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    /// An index into the plan's tiles.
    pub tile: u32,
    /// An index into `STRIDES`.
    pub level: u32,
    /// The position in that level's cells, from the corner of the tile's area.
    pub x: u32,
    pub y: u32,
    pub outputs: [f32; OUTPUTS],
}
