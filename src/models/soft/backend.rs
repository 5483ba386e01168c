//! Back ends run a soft cascade over the windows that a plan lists. All of them find the same ones.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::levels::Scales;
use super::plan::Plan;
use crate::types::{Image, Result};

/// A window that no tree has rejected. Also in `cuda/soft/scan.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    pub level: u32,
    /// The top left corner, in cells.
    pub x: u32,
    pub y: u32,
    /// In units of [`Scales::vote_unit`].
    pub score: i32,
}

/// The scan, on one kind of processor.
pub trait Backend: Send + Sync {
    /// Does now whatever the first scan with these scales would have to.
    fn load(&self, _scales: &Arc<Scales>) -> Result<()> {
        Ok(())
    }

    /// The hits, in any order. `plan` has tiles, and was made for the size of `image`.
    fn scan(&self, image: Image, plan: &Plan) -> Result<Vec<Hit>>;
}
