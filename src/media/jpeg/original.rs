//! A JPEG file that can be changed in part, because it is sequential, Huffman-coded and free of
//! damage.

use std::fmt;
use std::sync::atomic::AtomicBool;

use image::metadata::Orientation;

use super::block::{BLOCK, Coefficients, Steps};
use super::frame::Frame;
use super::scan::scans;
use super::segments::{APP0, APP15, COM, DHT, DQT, DRI, EOI, RST0, RST7, SOS, Segment, segments};
use super::walk::{Checkpoint, CodedScan};

pub struct Original {
    /// The file's bytes, up to its end marker.
    pub file: Vec<u8>,
    pub frame: Frame,
    pub orientation: Orientation,
    /// The scans. Each component is in exactly one of them.
    pub scans: Vec<IndexedScan>,
    /// Each component's quantisation table.
    pub steps: Vec<Steps>,
    pub was_decoded_on_gpu: AtomicBool,
}

/// A scan with an index that lets any MCU be decoded by itself.
pub struct IndexedScan {
    pub coded: CodedScan,
    /// Where each MCU ends.
    pub ends: Vec<Checkpoint>,
}

impl Original {
    pub fn read(jpeg: &[u8], orientation: Orientation) -> Option<Self> {
        let frame =
            Frame::read(jpeg).filter(|frame| !frame.is_progressive && !frame.is_arithmetic)?;
        frame.components.iter().try_for_each(|component| component.span.map(drop))?;
        // `zune-jpeg` treats any other marker among the scans as damage.
        let is_usual = |segment: &Segment| matches!(segment.marker, SOS | RST0..=RST7 | DHT | DQT | DRI | APP0..=APP15 | COM);
        let mut after_headers = segments(jpeg).skip_while(|segment| segment.marker != SOS);
        let end = after_headers
            .find(|segment| !is_usual(segment))
            .filter(|segment| segment.marker == EOI)?;
        let (mut indexed, mut steps) = (Vec::new(), vec![None; frame.components.len()]);
        for scan in scans(jpeg, &frame) {
            let (scan, rest) = scan?;
            for slots in scan.slots.chunk_by(|a, b| a.component == b.component) {
                let component = slots[0].component;
                let own = scan.tables.steps_of(&frame, component)?;
                if steps[component].replace(own).is_some() || slots.len() > slots[0].factors.area()
                {
                    return None;
                }
            }
            let (coded, mut ends) = (CodedScan::new(scan, rest), Vec::new());
            let is_sound = coded.walk(&mut [(); 0], |end| ends.push(end));
            indexed.push(is_sound.then_some(IndexedScan { coded, ends })?);
        }
        Some(Self {
            file: jpeg[..jpeg.len() - end.rest.len()].to_vec(),
            frame,
            orientation,
            scans: indexed,
            steps: steps.into_iter().collect::<Option<_>>()?,
            was_decoded_on_gpu: false.into(),
        })
    }
}

impl IndexedScan {
    pub fn start_of(&self, mcu: usize) -> Checkpoint {
        let interval = self.coded.scan.restart_interval;
        match mcu % interval {
            0 => self.coded.start_of(mcu / interval),
            _ => self.ends[mcu - 1],
        }
    }

    /// Replaces `blocks` with those of one MCU.
    #[inline(always)]
    pub fn decode(&self, mcu: usize, blocks: &mut Vec<Coefficients>) {
        let (mut walker, slots) = (self.coded.walker(self.start_of(mcu)), &self.coded.scan.slots);
        blocks.clear();
        blocks.resize(slots.len(), [0; BLOCK]);
        for (slot, block) in slots.iter().zip(blocks) {
            walker.whole_block(slot, block).expect("the first walk found no damage");
        }
    }
}

impl fmt::Debug for Original {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Original({} bytes)", self.file.len())
    }
}
