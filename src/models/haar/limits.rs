//! Bounds that keep a hostile file from taking much memory or time. Real ones stay far below.

use crate::types::{Error, Result};

pub const MAX_WINDOW_SIDE: u32 = 1024;
/// OpenCV's largest cascade has 8,468.
pub const MAX_NODES: usize = 100_000;
/// A full tree of depth ten has one fewer.
pub const MAX_TREE_NODES: usize = 1024;

pub fn check_node_count(nodes: usize) -> Result<()> {
    if nodes > MAX_NODES {
        return Err(Error::Cascade(format!("the cascade has over {MAX_NODES} nodes, the limit")));
    }
    Ok(())
}
