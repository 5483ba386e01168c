//! The headers of a plain baseline file. Anything unusual gives `None`, and is left to the CPU's
//! decoder, so that no two parsers ever have to agree on what a strange file means.

use bytemuck::Zeroable;

use super::abi::{BLOCK, CodeTable, Geometry, SHORT_BITS};
use crate::media::jpeg::segments::{
    APP0, APP15, COM, DHT, DQT, DRI, SOF_BASELINE, SOF_EXTENDED, SOI, SOS, Segment, segments,
};

pub struct Baseline<'a> {
    /// With all components wanted.
    pub geometry: Geometry,
    /// For each component, DC and then AC.
    pub code_tables: Vec<CodeTable>,
    /// For each component, its quantisation table in zigzag order.
    pub steps: Vec<[u16; BLOCK]>,
    /// In MCUs. Without restart markers, that is all of them.
    pub restart_interval: usize,
    /// The rest of the file, from the first coded byte.
    pub data: &'a [u8],
}

/// What the segments so far have defined.
#[derive(Default)]
struct Definitions<'a> {
    frame: Option<&'a [u8]>,
    /// By class, DC first, and number.
    codes: [[Option<Box<CodeTable>>; 4]; 2],
    steps: [Option<[u16; BLOCK]>; 4],
    restart_interval: usize,
}

impl<'a> Baseline<'a> {
    pub fn read(jpeg: &'a [u8]) -> Option<Self> {
        let mut unread = jpeg.strip_prefix(&[0xFF, SOI])?;
        let mut known = Definitions::default();
        for Segment { marker, body, rest } in segments(unread) {
            let [high, low] = u16::try_from(body.len() + 2).ok()?.to_be_bytes();
            if !unread.starts_with(&[0xFF, marker, high, low])
                || unread.len() != 4 + body.len() + rest.len()
            {
                return None;
            }
            unread = rest;
            match marker {
                SOF_BASELINE | SOF_EXTENDED if known.frame.is_none() => known.frame = Some(body),
                DHT => known.define_codes(body)?,
                DQT => known.define_steps(body)?,
                DRI => known.restart_interval = u16::from_be_bytes(body.try_into().ok()?).into(),
                APP0..=APP15 | COM => {}
                SOS => return known.scan(body, rest),
                _ => return None,
            }
        }
        None
    }
}

impl<'a> Definitions<'a> {
    fn define_codes(&mut self, mut body: &[u8]) -> Option<()> {
        while let [name, rest @ ..] = body {
            let (counts, rest) = rest.split_first_chunk()?;
            let symbols;
            (symbols, body) =
                rest.split_at_checked(counts.iter().map(|&it| usize::from(it)).sum())?;
            let slot =
                self.codes.get_mut(usize::from(name >> 4))?.get_mut(usize::from(name & 15))?;
            *slot = Some(CodeTable::new(name >> 4 == 0, counts, symbols)?.into());
        }
        Some(())
    }

    fn define_steps(&mut self, mut body: &[u8]) -> Option<()> {
        while let [name @ ..0x20, rest @ ..] = body {
            let (width, table) =
                (1 + usize::from(name >> 4), self.steps.get_mut(usize::from(name & 15))?);
            let bytes;
            (bytes, body) = rest.split_at_checked(width * BLOCK)?;
            let step = |at| {
                bytes[at * width..][..width].iter().fold(0, |high, &low| high << 8 | u16::from(low))
            };
            *table = Some(std::array::from_fn(step));
        }
        body.is_empty().then_some(())
    }

    /// The one scan must have all components, in order.
    fn scan(self, header: &[u8], data: &'a [u8]) -> Option<Baseline<'a>> {
        let &[8, y1, y0, x1, x0, count, ref components @ ..] = self.frame? else { return None };
        let &[scan_count, ref selectors @ .., 0, 63, 0] = header else { return None };
        let ((components, []), (selectors, [])) = (components.as_chunks(), selectors.as_chunks())
        else {
            return None;
        };
        let sampling = match *components {
            [[_, 0x11 | 0x12 | 0x21 | 0x22, _]] => 0x11,
            [[y, luma @ (0x11 | 0x12 | 0x21 | 0x22), _], [cb, 0x11, _], [cr, 0x11, _]]
                if y < cb && cb < cr =>
            {
                luma
            }
            _ => return None,
        };
        let is_in_order = components.iter().map(|it| it[0]).eq(selectors.iter().map(|it| it[0]));
        if !is_in_order || [count, scan_count] != [components.len() as u8; 2] {
            return None;
        }

        let (mut code_tables, mut steps) = (Vec::new(), Vec::new());
        for (&[_, _, quantisation], &[_, codes]) in components.iter().zip(selectors) {
            steps.push((*self.steps.get(usize::from(quantisation))?)?);
            for (class, number) in self.codes.iter().zip([codes >> 4, codes & 15]) {
                code_tables.push(*class.get(usize::from(number))?.as_deref()?);
            }
        }
        let [width, height] = [[x1, x0], [y1, y0]].map(|side| u32::from(u16::from_be_bytes(side)));
        let [luma_columns, luma_rows] = [sampling >> 4, sampling & 15].map(u32::from);
        let (mcu_columns, mcu_rows) =
            (width.div_ceil(8 * luma_columns), height.div_ceil(8 * luma_rows));
        let (components, channels) = (count.into(), count.into());
        let geometry = Geometry {
            width,
            height,
            mcu_columns,
            mcu_rows,
            luma_columns,
            luma_rows,
            components,
            channels,
        };
        let restart_interval =
            if self.restart_interval > 0 { self.restart_interval } else { geometry.mcus() };
        (geometry.mcus() > 0).then_some(Baseline {
            geometry,
            code_tables,
            steps,
            restart_interval,
            data,
        })
    }
}

/// As moves along a block. Also in `cuda/jpeg/abi.cuh`.
const END_OF_BLOCK: u16 = 64;
const INVALID: u16 = 127;
/// In bits, for 8-bit samples.
const MAX_DC_SIZE: u8 = 11;

impl CodeTable {
    /// From a `DHT` segment's number of codes of each length, and their symbols in order. `None`
    /// unless every decoder accepts the table: the codes must fit their lengths, and none may be
    /// all ones as padding is.
    pub fn new(is_dc: bool, counts: &[u8; 16], symbols: &[u8]) -> Option<Self> {
        if symbols.len() > 256 || (is_dc && symbols.iter().any(|&size| size > MAX_DC_SIZE)) {
            return None;
        }
        let mut table = Self::zeroed();
        let (mut code, mut index) = (0usize, 0);
        for (length, &count) in (1usize..).zip(counts) {
            let (count, first) = (usize::from(count), 2 * code);
            code = first + count;
            if code >= 1 << length {
                return None;
            }
            let of_length = symbols.get(index..index + count)?.iter();
            let packed = of_length.map(|&symbol| table_entry(is_dc, symbol, length as u16));
            if let Some(spare_bits) = SHORT_BITS.checked_sub(length) {
                let prefixes = table.by_prefix.chunks_mut(1 << spare_bits).skip(first);
                prefixes.zip(packed).for_each(|(prefixes, symbol)| prefixes.fill(symbol));
            } else {
                table.ends[length - SHORT_BITS - 1] = (code << (16 - length)) as u32;
                table.offsets[length - SHORT_BITS - 1] = index as i32 - first as i32;
                let slots = table.by_index.get_mut(index..index + count)?;
                slots.iter_mut().zip(packed).for_each(|(slot, symbol)| *slot = symbol);
            }
            index += count;
        }
        Some(table)
    }
}

/// A `Symbol` of `cuda/jpeg/abi.cuh`.
fn table_entry(is_dc: bool, symbol: u8, length: u16) -> u16 {
    let (size, moves) = match (is_dc, u16::from(symbol >> 4), u16::from(symbol & 15)) {
        (true, _, size) => (size, 1),
        (false, 0, 0) => (0, END_OF_BLOCK),
        (false, 15, 0) => (0, 16),
        (false, zeros, size @ 1..=10) => (size, zeros + 1),
        _ => (0, INVALID),
    };
    moves << 9 | size << 5 | (length + size)
}
