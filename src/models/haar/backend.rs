//! The interface of a back end, which runs cascades over the windows that a plan lists. All back
//! ends find the same hits.

use std::ops::ControlFlow;

use crate::compute::Frame;
use crate::models::haar::plan::{Level, Pass};
use crate::types::{Grey, Result, Size};

/// A window that passed every stage, and that OpenCV would not have skipped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// An index into the pass's levels.
    pub level: usize,
    /// The top left corner, in pixels of the level.
    pub x: u32,
    pub y: u32,
    /// The last stage's sum.
    pub score: f64,
}

/// The image to scan.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub frame: Frame<'a>,
    /// Whether the image's histogram is to be equalised first.
    pub equalize: bool,
}

impl<'a> Input<'a> {
    /// The grey image in the host's memory, equalised if that was asked for.
    pub fn on_host(self) -> Result<Grey<'a>> {
        let grey = self.frame.on_host()?.to_grey();
        Ok(if self.equalize { grey.equalized() } else { grey })
    }
}

/// Receives each pass's hits, in any order, and says whether to go on to the next pass.
pub type OnHits<'a> = dyn FnMut(&Pass, Vec<Hit>) -> ControlFlow<()> + 'a;

/// A list of cascades, laid out for one kind of processor.
pub trait Backend: Send + Sync {
    /// The most windows across and down that a tile of this cascade and level may have.
    fn tile_shape(&self, cascade: usize, level: &Level) -> Size;

    /// Runs `passes` in order. The passes of one view must be consecutive, and each must have a
    /// tile.
    fn scan(&self, input: Input, passes: &[Pass], on_hits: &mut OnHits) -> Result<()>;

    /// Compiles any specialised kernels now, and waits for them.
    fn warm_up(&self) {}
}
