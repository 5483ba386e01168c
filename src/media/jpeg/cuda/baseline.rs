//! Parsing the headers of a plain baseline file. Anything unusual is left to the CPU's decoder, so
//! that two parsers never have to agree on what a strange file means.

use std::iter;

use bytemuck::Zeroable;

use super::abi::{CodeTable, Geometry, SHORT_BITS};
use crate::media::jpeg::block::{BLOCK, ZIGZAG};
use crate::media::jpeg::frame::Frame;
use crate::media::jpeg::huffman::{Codes, MAX_DC_SIZE};
use crate::media::jpeg::scan::scans;
use crate::media::jpeg::segments::{
    APP0, APP15, COM, DHT, DQT, DRI, SOF_BASELINE, SOF_EXTENDED, SOI, SOS, Segment, segments,
};
use crate::types::Size;

pub struct Baseline<'a> {
    /// The geometry, at first with all components wanted.
    pub geometry: Geometry,
    /// The DC table and then the AC table of each component.
    pub code_tables: Vec<CodeTable>,
    /// The quantisation table of each component, in zigzag order.
    pub steps: Vec<[u16; BLOCK]>,
    /// The MCUs in each restart interval. Without restart markers, that is all of them.
    pub restart_interval: usize,
    /// The rest of the file, from the first coded byte.
    pub data: &'a [u8],
}

impl<'a> Baseline<'a> {
    /// Returns `None` unless the file is plain, and its first scan has all components in order.
    pub fn read(jpeg: &'a [u8]) -> Option<Self> {
        let (frame, header) = (Frame::read(jpeg)?, plain_scan_header(jpeg)?);
        let (scan, data) = scans(jpeg, &frame).next()??;
        let (single, double) = (Size::new(1, 1), Size::new(2, 2));
        let luma = match &frame.components[..] {
            [y] if y.factors.fits_in(double) && y.span.is_some() => single,
            [y, cb, cr]
                if y.id < cb.id && cb.id < cr.id && [cb.factors, cr.factors] == [single; 2] =>
            {
                Some(y.factors).filter(|factors| factors.fits_in(double) && y.span.is_some())?
            }
            _ => return None,
        };
        let count = frame.components.len();
        let order = iter::repeat_n(0, luma.area()).chain(1..count);
        let is_whole = header.len() == 4 + 2 * count && header.ends_with(&[0, 63, 0]);
        if !is_whole || !scan.slots.iter().map(|slot| slot.component).eq(order) {
            return None;
        }

        let (mut code_tables, mut steps) = (Vec::new(), Vec::new());
        for slot in &scan.slots[luma.area() - 1..] {
            let own = scan.tables.steps_of(&frame, slot.component)?;
            steps.push(ZIGZAG.map(|at| own[at]));
            for (is_dc, table) in [true, false].into_iter().zip(slot.tables) {
                code_tables.push(CodeTable::new(is_dc, scan.tables.codes[table].as_ref()?)?);
            }
        }
        let geometry = Geometry {
            width: frame.size.width,
            height: frame.size.height,
            mcu_columns: scan.mcus.width,
            mcu_rows: scan.mcus.height,
            luma_columns: luma.width,
            luma_rows: luma.height,
            components: count as u32,
            channels: count as u32,
        };
        let restart_interval = scan.restart_interval;
        Some(Self { geometry, code_tables, steps, restart_interval, data })
    }
}

/// The header of the first scan. Returns `None` if an unusual segment comes before it, or if there
/// are stray bytes between segments.
fn plain_scan_header(jpeg: &[u8]) -> Option<&[u8]> {
    let (mut unread, mut has_frame) = (jpeg.strip_prefix(&[0xFF, SOI])?, false);
    for Segment { marker, body, rest } in segments(unread) {
        let [high, low] = u16::try_from(body.len() + 2).ok()?.to_be_bytes();
        if !unread.starts_with(&[0xFF, marker, high, low])
            || unread.len() != 4 + body.len() + rest.len()
        {
            return None;
        }
        unread = rest;
        match marker {
            SOF_BASELINE | SOF_EXTENDED if !has_frame => has_frame = true,
            DHT | DQT | DRI | APP0..=APP15 | COM => {}
            _ => return (marker == SOS).then_some(body),
        }
    }
    None
}

/// Special values for the number of coefficients by which a symbol advances. `cuda/jpeg/abi.cuh`
/// has the same ones.
const END_OF_BLOCK: u16 = 64;
const INVALID: u16 = 127;

impl CodeTable {
    fn new(is_dc: bool, codes: &Codes) -> Option<Self> {
        let mut table = Self::zeroed();
        for (index, (symbol, length, range)) in codes.ranges().enumerate() {
            let entry = (!is_dc || symbol <= MAX_DC_SIZE)
                .then(|| table_entry(is_dc, symbol, length.into()))?;
            let longer = usize::from(length).checked_sub(SHORT_BITS + 1);
            table.ends[longer.unwrap_or(0)..].fill(range.end as u32);
            if let Some(longer) = longer {
                table.offsets[longer] = index as i32 - (range.start / range.len()) as i32;
                table.by_index[index] = entry;
            } else {
                let spare_bits = 16 - SHORT_BITS;
                table.by_prefix[range.start >> spare_bits..range.end >> spare_bits].fill(entry);
            }
        }
        Some(table)
    }
}

/// Packs a `Symbol`, as `cuda/jpeg/abi.cuh` defines it.
fn table_entry(is_dc: bool, symbol: u8, length: u16) -> u16 {
    let (size, advance) = match (is_dc, u16::from(symbol >> 4), u16::from(symbol & 15)) {
        (true, _, size) => (size, 1),
        (false, 0, 0) => (0, END_OF_BLOCK),
        (false, 15, 0) => (0, 16),
        (false, zeros, size @ 1..=10) => (size, zeros + 1),
        _ => (0, INVALID),
    };
    advance << 9 | size << 5 | (length + size)
}
