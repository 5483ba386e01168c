//! The frame header, which says how a picture is cut into blocks of 8x8 samples.

use std::ops::Range;

use super::segments::{
    RST0, RST7, SOF_ARITHMETIC, SOF_ARITHMETIC_PROGRESSIVE, SOF_BASELINE, SOF_PROGRESSIVE, SOS,
    Segment, headers, segments,
};
use crate::media::{DecodeOptions, FileFormat, undecodable};
use crate::types::{Result, Size};

/// An image of up to this many pixels is cheap enough to search, however little of its data is
/// present.
pub const MAX_PIXELS_WITHOUT_DATA: usize = 1 << 25;
/// The most blocks that a component may have along a side of an MCU.
const MAX_FACTOR: u32 = 4;

pub struct Frame {
    pub is_progressive: bool,
    pub is_arithmetic: bool,
    pub size: Size,
    pub components: Vec<Component>,
    /// The number of MCUs across and down, in a scan that interleaves components.
    pub mcus: Size,
}

pub struct Component {
    pub id: u8,
    /// The component's blocks in an MCU, across and down.
    pub factors: Size,
    /// The number of the component's quantisation table.
    pub table: u8,
    /// The size of the component's plane.
    pub samples: Size,
    /// The pixels that one sample covers, across and down, or `None` unless both are whole numbers.
    pub span: Option<Size>,
}

impl Frame {
    /// Reads the frame header of `jpeg`. Returns `None` unless it has some pixels and 8-bit
    /// samples.
    pub fn read(jpeg: &[u8]) -> Option<Self> {
        let Segment { marker, body, .. } = Self::header(jpeg)?;
        let (&[8, y1, y0, x1, x0, count @ 1..=4], rest) = body.split_first_chunk()? else {
            return None;
        };
        let [width, height] = [[x1, x0], [y1, y0]].map(|side| u16::from_be_bytes(side).into());
        if width == 0 || height == 0 {
            return None;
        }
        let listed: &[[u8; 3]] = rest.as_chunks().0.get(..count.into())?;
        let factors = |[_, both, _]: [u8; 3]| [both >> 4, both & 15].map(u32::from);
        let [most_across, most_down] =
            [0, 1].map(|axis| listed.iter().map(|&entry| factors(entry)[axis]).fold(1, u32::max));
        let component = |&listed @ [id, _, table]: &[u8; 3]| {
            let [across, down] = factors(listed);
            let ratio = |most: u32, own| {
                (most <= MAX_FACTOR && most.is_multiple_of(own)).then(|| most / own)
            };
            let span = ratio(most_across, across).zip(ratio(most_down, down));
            Component {
                id,
                factors: Size::new(across, down),
                table,
                samples: Size::new(
                    u32::div_ceil(width * across, most_across),
                    u32::div_ceil(height * down, most_down),
                ),
                span: span.map(|(across, down)| Size::new(across, down)),
            }
        };
        Some(Self {
            is_progressive: matches!(marker, SOF_PROGRESSIVE | SOF_ARITHMETIC_PROGRESSIVE),
            is_arithmetic: marker >= SOF_ARITHMETIC,
            size: Size::new(width, height),
            components: listed.iter().map(component).collect(),
            mcus: Size::new(width.div_ceil(8 * most_across), height.div_ceil(8 * most_down)),
        })
    }

    pub fn header(jpeg: &[u8]) -> Option<Segment<'_>> {
        headers(jpeg).find(|segment| {
            matches!(
                segment.marker,
                SOF_BASELINE..=SOF_PROGRESSIVE | SOF_ARITHMETIC | SOF_ARITHMETIC_PROGRESSIVE
            )
        })
    }

    /// The blocks of a component across and down, including those that only fill its last MCUs.
    pub fn grid(&self, component: usize) -> Size {
        let factors = self.components[component].factors;
        Size::new(self.mcus.width * factors.width, self.mcus.height * factors.height)
    }

    /// The indices of a component's blocks, row by row, among all the frame's blocks.
    pub fn blocks_of(&self, component: usize) -> Range<usize> {
        let first = (0..component).map(|before| self.grid(before).area()).sum();
        first..first + self.grid(component).area()
    }

    pub fn block_count(&self) -> usize {
        self.blocks_of(self.components.len() - 1).end
    }

    /// Whether the scans of `jpeg` are too short for this frame, even if it is blank. Each block
    /// has a Huffman code for its DC coefficient, and no code is shorter than a bit.
    pub fn exceeds_data(&self, jpeg: &[u8]) -> bool {
        let blocks: u64 =
            self.components.iter().map(|component| component.own_grid().area() as u64).sum();
        let coded = segments(jpeg).filter(|segment| matches!(segment.marker, SOS | RST0..=RST7));
        !self.is_arithmetic && blocks > coded.map(|segment| 8 * segment.data().len() as u64).sum()
    }
}

impl Component {
    /// The component's blocks across and down in a scan of it alone, which is not padded to whole
    /// MCUs.
    pub fn own_grid(&self) -> Size {
        Size::new(self.samples.width.div_ceil(8), self.samples.height.div_ceil(8))
    }
}

/// Refuses an image that has too many pixels. Also refuses a large one with next to no data, since
/// a few bytes could otherwise cause a search of several seconds.
pub fn check_size(size: Size, bytes: &[u8], options: DecodeOptions) -> Result<()> {
    options.admit(size)?;
    let is_large = size.area() > MAX_PIXELS_WITHOUT_DATA;
    if is_large && Frame::read(bytes).is_some_and(|frame| frame.exceeds_data(bytes)) {
        let cause = format!("there is far too little of it for an image of {size}");
        return Err(undecodable(FileFormat::Jpeg, cause));
    }
    Ok(())
}
