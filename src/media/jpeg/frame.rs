//! The frame header, which says how many blocks of 8x8 samples the scans must hold.

use super::segments::{RST0, RST7, SOF_BASELINE, SOF_PROGRESSIVE, SOS, headers, segments};
use crate::media::{DecodeOptions, FileFormat, undecodable};
use crate::types::{Result, Size};

/// An image up to this size is cheap enough to search, however little of its data is there.
pub const MAX_PIXELS_WITHOUT_DATA: usize = 1 << 25;

pub struct Frame {
    pub is_progressive: bool,
    pub components: Vec<Component>,
    /// The minimum coded units in a scan that interleaves components.
    pub mcus: usize,
}

pub struct Component {
    pub id: u8,
    pub blocks_per_mcu: usize,
    /// In a scan of this component alone, which does not pad it to whole MCUs.
    pub blocks: usize,
}

impl Frame {
    /// The frame of `jpeg`, if it is made of Huffman-coded blocks.
    pub fn read(jpeg: &[u8]) -> Option<Self> {
        let header = headers(jpeg)
            .find(|segment| matches!(segment.marker, SOF_BASELINE..=SOF_PROGRESSIVE))?;
        let (&[_, y1, y0, x1, x0, count], components) = header.body.split_first_chunk()?;
        let [width, height] = [[x1, x0], [y1, y0]].map(|it| usize::from(u16::from_be_bytes(it)));
        let components = components.as_chunks().0.get(..count.into())?.iter();
        let sampled =
            components.map(|&[id, it, _]| (id, usize::from(it >> 4), usize::from(it & 15)));
        let (max_h, max_v) =
            sampled.clone().fold((1, 1), |max, (_, h, v)| (h.max(max.0), v.max(max.1)));
        let blocks =
            |h: usize, v: usize| (width * h).div_ceil(8 * max_h) * (height * v).div_ceil(8 * max_v);
        let component = |(id, h, v)| Component { id, blocks_per_mcu: h * v, blocks: blocks(h, v) };
        Some(Self {
            is_progressive: header.marker == SOF_PROGRESSIVE,
            components: sampled.map(component).collect(),
            mcus: blocks(1, 1),
        })
    }

    /// Whether the scans of `jpeg` are too short for this frame, even if it is blank. Each block
    /// has a Huffman code for its DC coefficient, and no code is shorter than a bit.
    pub fn exceeds_data(&self, jpeg: &[u8]) -> bool {
        let blocks: u64 = self.components.iter().map(|component| component.blocks as u64).sum();
        let coded = segments(jpeg).filter(|segment| matches!(segment.marker, SOS | RST0..=RST7));
        blocks > coded.map(|segment| 8 * segment.data().len() as u64).sum()
    }
}

/// Refuses an image of too many pixels, and a large one that a few bytes merely declare, since
/// searching that would take seconds.
pub fn check_size(size: Size, bytes: &[u8], options: DecodeOptions) -> Result<()> {
    options.admit(size)?;
    let is_large = size.area() > MAX_PIXELS_WITHOUT_DATA;
    if is_large && Frame::read(bytes).is_some_and(|frame| frame.exceeds_data(bytes)) {
        let cause = format!("there is far too little of it for an image of {size}");
        return Err(undecodable(FileFormat::Jpeg, cause));
    }
    Ok(())
}
