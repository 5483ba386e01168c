//! NVBIN, the binary cascade format of NVIDIA's NCV. `docs/nvbin.md` describes it.

mod read;
mod write;

pub use read::{is_nvbin, read};
pub use write::write;

use bytemuck::{Pod, Zeroable};

const VERSION: u32 = 1;

// The bits of a node's descriptor.
const TILTED: u32 = 1 << 31;
const LEFT_IS_LEAF: u32 = 1 << 30;
const RIGHT_IS_LEAF: u32 = 1 << 29;
const RECT_COUNT_SHIFT: u32 = 24;
const FIRST_RECT_MASK: u32 = (1 << RECT_COUNT_SHIFT) - 1;

/// 32 bits as the file has them: little-endian, at any address.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Word([u8; 4]);

impl Word {
    fn new(value: u32) -> Self {
        Self(value.to_le_bytes())
    }

    fn from_real(value: f32) -> Self {
        Self(value.to_le_bytes())
    }

    fn get(self) -> u32 {
        u32::from_le_bytes(self.0)
    }

    fn real(self) -> f32 {
        f32::from_le_bytes(self.0)
    }
}

/// The start of the file. Stage, node and rectangle records follow, in that order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    version: Word,
    length: Word,
    unused: [u8; 8],
    stages: Word,
    trees: Word,
    nodes: Word,
    rects: Word,
    width: Word,
    height: Word,
    /// NCV sets this by the last node alone, so a reader must look at the nodes.
    has_tilted: u8,
    only_stumps: u8,
}

impl Header {
    /// The length in bytes of the header and each of the three tables.
    fn section_lengths(&self) -> [u64; 4] {
        let table = |count: Word, record: usize| u64::from(count.get()) * record as u64;
        [
            size_of::<Self>() as u64,
            table(self.stages, size_of::<StageRecord>()),
            table(self.nodes, size_of::<NodeRecord>()),
            table(self.rects, size_of::<RectRecord>()),
        ]
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StageRecord {
    threshold: Word,
    trees: [u8; 2],
    first_root: [u8; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct NodeRecord {
    descriptor: Word,
    threshold: Word,
    left: Word,
    right: Word,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RectRecord {
    x: u8,
    y: u8,
    width: u8,
    height: u8,
    weight: Word,
}
