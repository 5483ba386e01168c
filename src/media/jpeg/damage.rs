//! Finds the damage that the decoder passes over in silence: in the Huffman codes of every scan, in
//! the numbering of restart markers, and at the file's end.
//!
//! Damage soon puts a decoder out of step, so that it meets a code that does not exist, or the
//! blocks and the data do not end together.

use std::iter;

use super::frame::Frame;
use super::segments::{DHT, DRI, EOI, RST0, RST7, SOS, Segment, headers, segments};

/// The decoder's own limit. A few bytes can make a scan that visits every block.
const MAX_SCANS: usize = 100;
/// The symbol for a run of 16 zero coefficients.
const ZRL: u32 = 0xF0;

/// Whether a scan is damaged. Arithmetic coding and missing Huffman tables give `false`.
pub fn has_damaged_scan(jpeg: &[u8]) -> bool {
    let has_tables = || headers(jpeg).any(|it| it.marker == DHT);
    Frame::read(jpeg).is_some_and(|frame| has_tables() && check(jpeg, &frame).is_none())
}

/// Like all below, this gives `None` for damage.
fn check(jpeg: &[u8], frame: &Frame) -> Option<()> {
    // This also keeps the masks in proportion to the file.
    if frame.exceeds_data(jpeg) {
        return None;
    }
    let blocks = frame.components.iter().map(|it| if frame.is_progressive { it.blocks } else { 0 });
    // For each block of each component, a bit for each AC coefficient that is not zero so far.
    let mut nonzero: Vec<_> = blocks.map(|count| vec![0; count]).collect();
    let mut tables = [const { None }; 32];
    let (mut restart_interval, mut scans) = (0, 0);
    let mut segments = segments(jpeg);
    while let Some(segment) = segments.next().filter(|_| scans < MAX_SCANS) {
        match segment.marker {
            DHT => {
                let mut rest = segment.body;
                while let [class_and_id, definition @ ..] = rest {
                    let table;
                    (table, rest) = Table::read(definition)?;
                    *tables.get_mut(usize::from(*class_and_id))? = Some(table);
                }
            }
            DRI => restart_interval = u16::from_be_bytes(*segment.body.first_chunk()?).into(),
            SOS => {
                let scan = Scan::read(segment.body, frame, &tables)?;
                let restarts = segments.by_ref().take_while(|it| matches!(it.marker, RST0..=RST7));
                let intervals = iter::once(segment).chain(restarts);
                scan.check(intervals, restart_interval, &mut nonzero[scan.component])?;
                scans += 1;
            }
            // Some encoders end a scan with a restart marker, but then no data follows.
            RST0..=RST7 if segment.data().iter().any(|&byte| byte != 0xFF) => return None,
            _ => {}
        }
    }
    Some(())
}

struct Scan<'a> {
    kind: Kind,
    mcus: usize,
    /// The DC and AC tables for each block of an MCU.
    blocks: Vec<[Option<&'a Table>; 2]>,
    /// The index in the frame of its last component. A scan of AC coefficients has only one.
    component: usize,
    /// The first and last coefficient of its band, in zigzag order.
    start: u32,
    end: u32,
}

enum Kind {
    Sequential,
    FirstDc,
    RefinedDc,
    FirstAc,
    RefinedAc,
}

impl<'a> Scan<'a> {
    /// `tables` are indexed by the byte that names each in `DHT`.
    fn read(header: &[u8], frame: &Frame, tables: &'a [Option<Table>; 32]) -> Option<Self> {
        let [_, selectors @ .., start, end, approximation] = header else { return None };
        let (mut blocks, mut component) = (Vec::new(), None);
        let is_interleaved = selectors.len() > 2;
        for &[id, ids] in selectors.as_chunks().0.iter().take(4) {
            let index = frame.components.iter().position(|component| component.id == id)?;
            let count = if is_interleaved { frame.components[index].blocks_per_mcu } else { 1 };
            let pair = [ids >> 4, 16 + (ids & 15)].map(|it| tables[usize::from(it)].as_ref());
            blocks.extend(iter::repeat_n(pair, count));
            component = Some(index);
        }
        let component = component?;
        let mcus = if is_interleaved { frame.mcus } else { frame.components[component].blocks };
        let kind = match (start, approximation >> 4) {
            _ if !frame.is_progressive => Kind::Sequential,
            (0, 0) => Kind::FirstDc,
            (0, _) => Kind::RefinedDc,
            _ if start > end || *end > 63 => return None,
            (_, 0) => Kind::FirstAc,
            _ => Kind::RefinedAc,
        };
        Some(Self { kind, mcus, blocks, component, start: (*start).into(), end: (*end).into() })
    }

    fn check<'b>(
        &self,
        mut intervals: impl Iterator<Item = Segment<'b>>,
        restart_interval: usize,
        nonzero: &mut [u64],
    ) -> Option<()> {
        let step = if restart_interval == 0 { self.mcus.max(1) } else { restart_interval };
        for first in (0..self.mcus).step_by(step) {
            let mcus = first..self.mcus.min(first + step);
            let is_last = mcus.end == self.mcus;
            let mut bits = Bits::new(intervals.next()?.data());
            match self.kind {
                Kind::FirstAc => self.first_ac(&mut bits, nonzero.get_mut(mcus)?)?,
                Kind::RefinedAc => self.refined_ac(&mut bits, nonzero.get_mut(mcus)?)?,
                _ => mcus.into_iter().try_for_each(|_| self.mcu(&mut bits))?,
            }
            // libjpeg lets an encoder pad a scan with a whole byte.
            if bits.spare_bytes()? > usize::from(is_last) {
                return None;
            }
        }
        Some(())
    }

    /// One MCU of a scan that has DC coefficients.
    fn mcu(&self, bits: &mut Bits) -> Option<()> {
        for &[dc, ac] in &self.blocks {
            let size = if let Kind::RefinedDc = self.kind { 1 } else { bits.symbol(dc?)? };
            bits.skip(size);
            let mut next = if let Kind::Sequential = self.kind { 1 } else { 64 };
            while next < 64 {
                let symbol = bits.symbol(ac?)?;
                if ends_block(symbol) {
                    break;
                }
                bits.skip(symbol & 15);
                next += (symbol >> 4) + 1;
            }
        }
        Some(())
    }

    fn first_ac(&self, bits: &mut Bits, nonzero: &mut [u64]) -> Option<()> {
        let table = self.blocks.first()?[1]?;
        let mut blocks = nonzero.iter_mut();
        let mut empty_blocks = 0;
        while let Some(block) = blocks.nth(empty_blocks) {
            let mut next = self.start;
            empty_blocks = 0;
            while next <= self.end {
                let symbol = bits.symbol(table)?;
                if ends_block(symbol) {
                    empty_blocks = eob_run(bits, symbol)? - 1;
                    break;
                }
                next += symbol >> 4;
                if symbol != ZRL {
                    *block |= 1_u64.checked_shl(next)?;
                    bits.skip(symbol & 15);
                }
                next += 1;
            }
        }
        Some(())
    }

    /// Runs count only coefficients that are still zero. Each other one has a correction bit.
    fn refined_ac(&self, bits: &mut Bits, nonzero: &mut [u64]) -> Option<()> {
        let table = self.blocks.first()?[1]?;
        let band = (u64::MAX << self.start) & (u64::MAX >> (63 - self.end));
        let mut ended_blocks = 0;
        for block in nonzero {
            let mut ahead = band;
            while ended_blocks == 0 && ahead != 0 {
                let symbol = bits.symbol(table)?;
                if ends_block(symbol) {
                    ended_blocks = eob_run(bits, symbol)?;
                    break;
                }
                let zeros = (0..symbol >> 4).fold(ahead & !*block, |it, _| it & it.wrapping_sub(1));
                // Up to the zero that ends the run, or all if there is none.
                let passed = ahead & (zeros ^ zeros.wrapping_sub(1));
                bits.skip((*block & passed).count_ones());
                ahead &= !passed;
                match symbol & 15 {
                    0 => {}
                    1 if zeros != 0 => {
                        *block |= zeros & passed;
                        bits.skip(1);
                    }
                    _ => return None,
                }
            }
            bits.skip((*block & ahead).count_ones());
            ended_blocks = ended_blocks.saturating_sub(1);
        }
        Some(())
    }
}

/// An AC symbol is a run of zeros in its high half, and the size of a coefficient in its low half.
fn ends_block(symbol: u32) -> bool {
    symbol & 15 == 0 && symbol != ZRL
}

/// How many blocks a progressive scan's end-of-block symbol ends, the present one included.
fn eob_run(bits: &mut Bits, symbol: u32) -> Option<usize> {
    Some((1 << (symbol >> 4)) + bits.number(symbol >> 4)? as usize)
}

/// Whether the restart markers of some scan fail to count from 0 to 7 and round again.
pub fn has_wrong_restart(jpeg: &[u8]) -> bool {
    // The headers spare most files a search of their data.
    if !headers(jpeg).any(|it| it.marker == DRI) {
        return false;
    }
    let mut expected = RST0;
    for segment in segments(jpeg).skip_while(|it| it.marker != SOS) {
        expected = match segment.marker {
            RST0..=RST7 if segment.marker != expected => return true,
            marker @ RST0..RST7 => marker + 1,
            _ => RST0,
        };
    }
    false
}

/// Whether no end marker follows the first scan. Those before it belong to thumbnails.
pub fn ends_early(jpeg: &[u8]) -> bool {
    let scan = segments(jpeg).find(|segment| segment.marker == SOS);
    // From the back, where a whole file has it.
    !scan.is_some_and(|scan| scan.rest.windows(2).rev().any(|pair| pair == [0xFF, EOI]))
}

/// One restart interval, or a whole scan that has no restart markers.
pub struct Bits {
    /// Without stuffing, and followed by `LOOKAHEAD` zeros.
    bytes: Vec<u8>,
    position: usize,
}

const LOOKAHEAD: usize = 4;

impl Bits {
    pub fn new(data: &[u8]) -> Self {
        let mut bytes = Vec::with_capacity(data.len() + LOOKAHEAD);
        let mut runs = data.split(|&byte| byte == 0xFF);
        bytes.extend(runs.next().unwrap_or_default());
        // An `FF` that no zero follows is fill.
        for run in runs.filter_map(|run| run.strip_prefix(&[0])) {
            bytes.push(0xFF);
            bytes.extend(run);
        }
        bytes.extend([0; LOOKAHEAD]);
        Self { bytes, position: 0 }
    }

    pub fn skip(&mut self, count: u32) {
        self.position += count as usize;
    }

    /// A number of at most 16 bits.
    pub fn number(&mut self, count: u32) -> Option<u32> {
        let number = self.peek()? >> (16 - count);
        self.skip(count);
        Some(number)
    }

    /// The next symbol, unless the data has run out or holds a code that `table` lacks.
    #[inline]
    pub fn symbol(&mut self, table: &Table) -> Option<u32> {
        let next = self.peek()?;
        let first = table.first[usize::from((next >> 8) as u8)];
        let code = table.codes.get(first.into()..)?.iter().find(|code| next < code.end)?;
        self.skip(code.length.into());
        Some(code.symbol.into())
    }

    /// The whole bytes that are left, unless more was read than there is.
    pub fn spare_bytes(&self) -> Option<usize> {
        (self.bytes.len() - LOOKAHEAD).checked_sub(self.position.div_ceil(8))
    }

    /// The next 16 bits.
    fn peek(&self) -> Option<u32> {
        let word = self.bytes.get(self.position / 8..)?.first_chunk::<LOOKAHEAD>()?;
        Some(u32::from_be_bytes(*word) << (self.position % 8) >> 16)
    }
}

/// Each code owns the range of 16-bit numbers that start with it, and the ranges follow one
/// another.
pub struct Table {
    codes: Vec<Code>,
    /// For each leading byte, the first code that could match.
    first: [u16; 256],
}

struct Code {
    /// Where its range ends.
    end: u32,
    length: u8,
    symbol: u8,
}

impl Table {
    /// The table at the start of `definition`, and the bytes after it.
    pub fn read(definition: &[u8]) -> Option<(Self, &[u8])> {
        let (counts, rest) = definition.split_first_chunk::<16>()?;
        let (symbols, rest) =
            rest.split_at_checked(counts.iter().map(|&it| usize::from(it)).sum())?;
        let lengths = (1..).zip(counts).flat_map(|(length, &it)| iter::repeat_n(length, it.into()));
        let (mut codes, mut first, mut end) = (Vec::new(), [u16::MAX; 256], 0_u32);
        for (length, &symbol) in lengths.zip(symbols) {
            let start = end;
            end += 1 << (16 - length);
            let leading_bytes = start.div_ceil(256) as usize..end.div_ceil(256) as usize;
            first.get_mut(leading_bytes)?.fill(codes.len() as u16);
            codes.push(Code { end, length, symbol });
        }
        Some((Self { codes, first }, rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first segment holds a thumbnail, with its own scan and end marker.
    const WHOLE: &[u8] =
        b"\xFF\xD8\xFF\xE1\x00\x06\xFF\xDA\xFF\xD9\xFF\xFF\xDA\x00\x02scan\xFF\xD9";

    #[test]
    fn every_cut_is_noticed() {
        assert!(!ends_early(WHOLE));
        assert!((0..WHOLE.len()).all(|length| ends_early(&WHOLE[..length])));
    }

    #[test]
    fn data_may_follow_the_end() {
        assert!(!ends_early(&[WHOLE, b"a motion photo's video"].concat()));
    }
}
