//! The headers of a file's scans, with the tables that are in force for each.

use std::iter;
use std::ops::{Range, RangeInclusive};

use super::block::{BLOCK, Steps, ZIGZAG};
use super::frame::Frame;
use super::huffman::Codes;
use super::segments::{DAC, DHT, DQT, DRI, SOS, Segment, segments};
use crate::media::big_endian;
use crate::types::Size;

/// The limit on scans, which `zune-jpeg` has too. It is needed because a scan of a few bytes can
/// visit every block.
const MAX_SCANS: usize = 100;
/// The most low bits of a coefficient that can be left to later scans.
const MAX_SHIFT: u8 = 13;
/// The tables for entropy coding are numbered together: four for DC coefficients, and then four for
/// AC.
pub const TABLES: usize = 8;
pub const FIRST_AC_TABLE: usize = 4;

/// The tables that the segments so far have defined.
#[derive(Clone)]
pub struct Tables {
    pub codes: [Option<Codes>; TABLES],
    /// The conditioning values, which arithmetic coding has instead of Huffman codes.
    pub conditioning: [u8; TABLES],
    pub steps: [Option<Steps>; 4],
    /// The MCUs between restart markers, or 0 if there are no markers.
    pub restart_interval: u16,
}

pub struct Scan {
    pub kind: Kind,
    /// The coefficients that the scan holds, in zigzag order.
    pub band: RangeInclusive<usize>,
    /// The number of low bits of each coefficient that are left to later scans.
    pub shift: u8,
    pub mcus: Size,
    /// The MCUs in each restart interval. Without restart markers, that is all of them.
    pub restart_interval: usize,
    /// The blocks of an MCU, in order.
    pub slots: Vec<Slot>,
    pub tables: Tables,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Sequential,
    FirstDc,
    RefinedDc,
    FirstAc,
    RefinedAc,
}

/// One of the places for a block that every MCU of a scan has.
#[derive(Clone, Copy)]
pub struct Slot {
    /// The index of the block's component in the frame.
    pub component: usize,
    /// The numbers of the tables for DC and for AC coefficients.
    pub tables: [usize; 2],
    /// The component's blocks in an MCU, across and down.
    pub factors: Size,
    /// The column and the row of this block among the component's blocks in an MCU.
    place: [u32; 2],
    /// The index in the frame of the component's first block.
    first_block: usize,
    /// The number of blocks in each row of the component.
    pitch: usize,
}

/// Each scan, with the rest of the file from its first coded byte. An item is `None` if a scan's
/// header or a table is damaged.
pub fn scans<'a>(jpeg: &'a [u8], frame: &Frame) -> impl Iterator<Item = Option<(Scan, &'a [u8])>> {
    let (mut segments, mut tables) = (segments(jpeg), Tables::default());
    let next = move || {
        let last =
            segments.find(|segment| segment.marker == SOS || tables.define(segment).is_none())?;
        let header = Some(last.body).filter(|_| last.marker == SOS);
        Some(header.and_then(|header| Scan::read(header, frame, &tables)).zip(Some(last.rest)))
    };
    iter::from_fn(next).take(MAX_SCANS)
}

impl Default for Tables {
    fn default() -> Self {
        let conditioning = [0x10, 0x10, 0x10, 0x10, 5, 5, 5, 5];
        Self { codes: Default::default(), conditioning, steps: [None; 4], restart_interval: 0 }
    }
}

impl Tables {
    /// Adds any tables that the segment defines. Returns `None` if they are damaged.
    pub fn define(&mut self, &Segment { marker, mut body, .. }: &Segment) -> Option<()> {
        if marker == DRI {
            self.restart_interval = u16::from_be_bytes(body.try_into().ok()?);
        }
        while let (DHT | DAC | DQT, [name, rest @ ..]) = (marker, body) {
            let (class @ ..2, number @ ..4) = (usize::from(name >> 4), usize::from(name & 15))
            else {
                return None;
            };
            let table = class * FIRST_AC_TABLE + number;
            body = match marker {
                DHT => {
                    let (codes, rest) = Codes::read(rest, class == 0)?;
                    self.codes[table] = Some(codes);
                    rest
                }
                DAC => {
                    self.conditioning[table] = *rest.first()?;
                    &rest[1..]
                }
                _ => {
                    let (bytes, rest) = rest.split_at_checked((1 + class) * BLOCK)?;
                    let steps = self.steps[number].insert([0; BLOCK]);
                    for (bytes, at) in iter::zip(bytes.chunks(1 + class), ZIGZAG) {
                        steps[at] = big_endian(bytes) as u16;
                    }
                    rest
                }
            };
        }
        Some(())
    }

    pub fn steps_of(&self, frame: &Frame, component: usize) -> Option<Steps> {
        *self.steps.get(usize::from(frame.components.get(component)?.table))?
    }
}

impl Scan {
    fn read(header: &[u8], frame: &Frame, tables: &Tables) -> Option<Self> {
        let &[count @ ..=4, ref selectors @ .., start @ ..64, end @ ..64, approximation] = header
        else {
            return None;
        };
        if selectors.len() != 2 * usize::from(count)
            || (approximation >> 4).max(approximation & 15) > MAX_SHIFT
        {
            return None;
        }
        let (is_interleaved, mut slots) = (selectors.len() > 2, Vec::new());
        for &[id, numbers] in selectors.as_chunks().0 {
            let component = frame.components.iter().position(|component| component.id == id)?;
            let (dc @ ..4, ac @ ..4) = (usize::from(numbers >> 4), usize::from(numbers & 15))
            else {
                return None;
            };
            let factors =
                if is_interleaved { frame.components[component].factors } else { Size::new(1, 1) };
            slots.extend((0..factors.area() as u32).map(|index| Slot {
                component,
                tables: [dc, FIRST_AC_TABLE + ac],
                factors,
                place: [index % factors.width, index / factors.width],
                first_block: frame.blocks_of(component).start,
                pitch: frame.grid(component).width as usize,
            }));
        }
        let first = slots.first()?.component;
        let mcus = if is_interleaved { frame.mcus } else { frame.components[first].own_grid() };
        let kind = match (start, approximation >> 4) {
            _ if !frame.is_progressive => Kind::Sequential,
            (0, 0) => Kind::FirstDc,
            (0, _) => Kind::RefinedDc,
            _ if start > end || is_interleaved => return None,
            (_, 0) => Kind::FirstAc,
            _ => Kind::RefinedAc,
        };
        // A sequential scan always has the whole band, and some cameras leave nonsense in these
        // fields.
        let (band, shift) = match kind {
            Kind::Sequential => (1..=BLOCK - 1, 0),
            _ => (start.into()..=end.into(), approximation & 15),
        };
        let restart_interval = if tables.restart_interval > 0 {
            tables.restart_interval.into()
        } else {
            mcus.area().max(1)
        };
        Some(Self { kind, band, shift, mcus, restart_interval, slots, tables: tables.clone() })
    }

    /// The Huffman table of this number, if the scan names it.
    pub fn codes(&self, table: usize) -> Option<Codes> {
        self.slots.iter().find(|slot| slot.tables.contains(&table))?;
        let standard = || Codes::standard(table < FIRST_AC_TABLE, table % FIRST_AC_TABLE);
        self.tables.codes[table].clone().or_else(standard)
    }

    /// The most restart intervals that the scan's data may have. Some encoders put a marker after
    /// every whole interval, even the last.
    pub fn max_intervals(&self) -> usize {
        1 + self.mcus.area().checked_div(self.tables.restart_interval.into()).unwrap_or(0)
    }

    /// The MCUs of each restart interval.
    pub fn intervals(&self) -> impl Iterator<Item = Range<usize>> {
        let (count, step) = (self.mcus.area(), self.restart_interval);
        (0..count).step_by(step).map(move |first| first..count.min(first + step))
    }

    /// The column and the row of an MCU.
    #[inline]
    pub fn place(&self, mcu: usize) -> [u32; 2] {
        [mcu as u32 % self.mcus.width, mcu as u32 / self.mcus.width]
    }
}

impl Slot {
    /// The block's column and row within its component, given the column and the row of its MCU.
    #[inline]
    pub fn place(&self, [column, row]: [u32; 2]) -> [u32; 2] {
        [column * self.factors.width + self.place[0], row * self.factors.height + self.place[1]]
    }

    /// The block's index among all the frame's blocks, given the column and the row of its MCU.
    #[inline]
    pub fn index(&self, mcu: [u32; 2]) -> usize {
        let [column, row] = self.place(mcu);
        self.first_block + row as usize * self.pitch + column as usize
    }
}
