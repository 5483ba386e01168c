//! How the planes of luma and chroma of one frame lie in memory, and what their samples mean.

use crate::types::Size;

#[derive(Clone, Copy)]
pub struct Layout {
    pub size: Size,
    /// Above 8, a sample takes two bytes, little-endian.
    pub bits: u32,
    /// How many luma samples a chroma sample spans, across and down. `None` for grey.
    pub chroma_span: Option<(usize, usize)>,
    pub range: Range,
    pub matrix: Matrix,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Range {
    Full,
    /// Black is 16, and white 235.
    Limited,
    /// The same for colours, but grey is the luma as it is stored.
    LimitedInColour,
}

/// What Cr adds to red, what Cb and Cr take from green, and what Cb adds to blue.
#[derive(Clone, Copy)]
pub struct Matrix(pub [f32; 4]);

impl Matrix {
    pub const BT601: Self = Self([1.402, 0.344, 0.714, 1.772]);
    pub const BT709: Self = Self([1.5748, 0.1873, 0.4681, 1.8556]);
    pub const BT2020: Self = Self([1.4746, 0.1646, 0.5714, 1.8814]);
    pub const SMPTE240M: Self = Self([1.576, 0.2266, 0.4766, 1.826]);
}

impl Layout {
    /// With chroma at the full size.
    pub fn of_jpeg(size: Size) -> Self {
        Self { size, bits: 8, chroma_span: Some((1, 1)), range: Range::Full, matrix: Matrix::BT601 }
    }

    pub fn frame_bytes(&self) -> usize {
        (self.size.area() + 2 * self.chroma_size().area()) * self.bits.div_ceil(8) as usize
    }

    pub fn without_chroma(self) -> Self {
        Self { chroma_span: None, ..self }
    }

    pub fn chroma_size(&self) -> Size {
        self.chroma_span.map_or(Size::new(0, 0), |(across, down)| {
            Size::new(
                self.size.width.div_ceil(across as u32),
                self.size.height.div_ceil(down as u32),
            )
        })
    }
}
