//! The walk through Huffman-coded data, which finds damage, notes where each MCU lies, and decodes
//! blocks.
//!
//! Damage soon puts a decoder out of step, so that it meets a code that does not exist, or the
//! blocks and the data do not end together. The functions here then return `None`.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::block::{BLOCK, Coefficients, ZIGZAG};
use super::huffman::{BitReader, Code, Decoder};
use super::scan::{Kind, Scan, Slot, TABLES};
use super::segments::unstuff;
use crate::compute::cpu::simd::ones;

/// What a walk keeps of each block. Coefficients are numbered in zigzag order.
pub trait Block {
    /// Whether no values are kept at all, which is possible only in a sequential scan.
    const IS_SKIPPED: bool = false;

    fn add(&mut self, _at: usize, _value: i32) {}

    /// A bit for each coefficient that is not zero.
    fn nonzero(&self) -> u64 {
        0
    }

    fn is_negative(&self, _at: usize) -> bool {
        false
    }
}

/// Keeps nothing, which is enough to walk a sequential scan.
impl Block for () {
    const IS_SKIPPED: bool = true;
}

/// Keeps just [`Block::nonzero`], which is enough to walk a progressive scan.
impl Block for u64 {
    fn add(&mut self, at: usize, value: i32) {
        *self |= u64::from(value != 0) << at;
    }

    fn nonzero(&self) -> u64 {
        *self
    }
}

impl Block for Coefficients {
    #[inline(always)]
    fn add(&mut self, at: usize, value: i32) {
        self[ZIGZAG[at]] = self[ZIGZAG[at]].wrapping_add(value as i16);
    }

    fn nonzero(&self) -> u64 {
        ZIGZAG.iter().rfold(0, |later, &at| later << 1 | u64::from(self[at] != 0))
    }

    fn is_negative(&self, at: usize) -> bool {
        self[ZIGZAG[at]] < 0
    }
}

/// A scan with its data.
pub struct CodedScan {
    pub scan: Scan,
    decoders: [Decoder; TABLES],
    /// The coded data, without stuffing or markers.
    data: Vec<u8>,
    /// The range of each restart interval in `data`.
    intervals: Vec<Range<usize>>,
}

/// The state that a walk needs to resume between two MCUs of a sequential scan.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    pub bit: usize,
    pub predictions: Predictions,
}

/// The last DC coefficient of each component, from which the next is coded as a difference. They
/// are packed in one number so that they stay in a register.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Predictions(u64);

impl Predictions {
    #[inline(always)]
    pub fn of(self, component: usize) -> i16 {
        (self.0 >> (16 * component)) as i16
    }

    /// Adds `difference` to a component's prediction, and returns the new coefficient.
    #[inline(always)]
    pub fn add(&mut self, component: usize, difference: i32) -> i16 {
        let (old, new) = (self.of(component), self.of(component).wrapping_add(difference as i16));
        self.0 ^= u64::from((old ^ new) as u16) << (16 * component);
        new
    }
}

pub struct Walker<'a> {
    coded: &'a CodedScan,
    bits: BitReader<'a>,
    predictions: Predictions,
    /// In a progressive scan, the number of blocks ahead that get no new coefficient.
    ended_blocks: u32,
}

impl CodedScan {
    /// Prepares to walk `scan`. `rest` is the file from the scan's first coded byte.
    pub fn new(scan: Scan, rest: &[u8]) -> Self {
        // The capacity is limited because `rest` may end in a whole video. Few blocks take as much
        // as a byte for each coefficient.
        let mut data =
            Vec::with_capacity(rest.len().min(BLOCK * scan.mcus.area() * scan.slots.len()));
        let (intervals, _) = unstuff(rest, scan.max_intervals(), &mut data);
        data.extend([0; BitReader::SPARE_BYTES]);
        let decoders = from_fn(|table| {
            let mut decoder = scan.codes(table).as_ref().map(Decoder::new).unwrap_or_default();
            if scan.kind == Kind::Sequential
                && scan.slots.iter().any(|slot| slot.tables[1] == table)
            {
                decoder.add_skips();
            }
            decoder
        });
        Self { scan, decoders, data, intervals }
    }

    /// Adds the scan to the frame's `blocks`, and calls `passed` at the end of each MCU. After
    /// damage, the walk resumes at the next restart marker. Returns whether the scan was free of
    /// damage.
    pub fn walk(&self, blocks: &mut [impl Block], mut passed: impl FnMut(Checkpoint)) -> bool {
        let mut is_sound = self.intervals.len() <= self.scan.max_intervals();
        for (interval, mcus) in self.scan.intervals().enumerate() {
            // Dispatching also compiles the walk for newer processors, whose shifts are quicker.
            is_sound &= dispatch!(Level::new(), _ => self.walk_interval(interval, mcus, blocks, &mut passed)).is_some();
        }
        is_sound && self.intervals.iter().skip(self.scan.intervals().count()).all(Range::is_empty)
    }

    #[inline(always)]
    fn walk_interval<B: Block>(
        &self,
        interval: usize,
        mcus: Range<usize>,
        blocks: &mut [B],
        passed: &mut impl FnMut(Checkpoint),
    ) -> Option<()> {
        let end = self.intervals.get(interval)?.end;
        let mut walker = self.walker(self.start_of(interval));
        for mcu in mcus.clone().map(|mcu| self.scan.place(mcu)) {
            for slot in &self.scan.slots {
                match B::IS_SKIPPED {
                    true => walker.whole_block(slot, &mut ())?,
                    false => walker.block(slot, blocks.get_mut(slot.index(mcu))?)?,
                }
            }
            (walker.bits.position() <= 8 * end).then(|| passed(walker.checkpoint()))?;
        }
        // libjpeg lets an encoder pad a scan with a whole byte.
        let spare_bytes = usize::from(mcus.end == self.scan.mcus.area());
        (end - walker.bits.position().div_ceil(8) <= spare_bytes).then_some(())
    }

    pub fn start_of(&self, interval: usize) -> Checkpoint {
        Checkpoint { bit: 8 * self.intervals[interval].start, predictions: Predictions::default() }
    }

    #[inline(always)]
    pub fn bits(&self, from: Checkpoint) -> BitReader<'_> {
        BitReader::new(&self.data, from.bit)
    }

    #[inline(always)]
    pub fn walker(&self, from: Checkpoint) -> Walker<'_> {
        let (bits, predictions) = (self.bits(from), from.predictions);
        Walker { coded: self, bits, predictions, ended_blocks: 0 }
    }
}

impl Walker<'_> {
    #[inline(always)]
    fn checkpoint(&self) -> Checkpoint {
        Checkpoint { bit: self.bits.position(), predictions: self.predictions }
    }

    /// Decodes this scan's part of a block, and adds it to `block`.
    #[inline(always)]
    fn block(&mut self, slot: &Slot, block: &mut impl Block) -> Option<()> {
        let CodedScan { scan, decoders, .. } = self.coded;
        match scan.kind {
            Kind::Sequential => self.whole_block(slot, block)?,
            Kind::FirstDc => block.add(0, self.dc(slot)? << scan.shift),
            Kind::RefinedDc => block.add(0, (self.bits.number(1) as i32) << scan.shift),
            Kind::FirstAc => self.first_ac(&decoders[slot.tables[1]], block)?,
            Kind::RefinedAc => self.refined_ac(&decoders[slot.tables[1]], block)?,
        }
        Some(())
    }

    #[inline(always)]
    fn dc(&mut self, slot: &Slot) -> Option<i32> {
        let (_, difference) = self.bits.code(&self.coded.decoders[slot.tables[0]])?;
        Some(self.predictions.add(slot.component, difference).into())
    }

    /// Decodes one block of a sequential scan.
    #[inline(always)]
    pub fn whole_block<B: Block>(&mut self, slot: &Slot, block: &mut B) -> Option<()> {
        let decoder = &self.coded.decoders[slot.tables[1]];
        block.add(0, self.dc(slot)?);
        let mut at = 0;
        while at < BLOCK - 1 {
            let skip = self.bits.peek_skip(decoder);
            if B::IS_SKIPPED && at + usize::from(skip.advance) < BLOCK - 1 {
                self.bits.number(skip.length);
                at += usize::from(skip.advance);
                if skip.ends_block {
                    break;
                }
                continue;
            }
            let (code, value) = self.bits.code(decoder)?;
            at += usize::from(code.advance);
            match at {
                ..BLOCK => block.add(at, value),
                _ => return (code.size == 0).then_some(()),
            }
        }
        Some(())
    }

    #[inline(always)]
    fn first_ac(&mut self, decoder: &Decoder, block: &mut impl Block) -> Option<()> {
        let Scan { band, shift, .. } = &self.coded.scan;
        let mut at = band.start() - 1;
        while self.ended_blocks == 0 && at < *band.end() {
            let (code, value) = self.bits.code(decoder)?;
            at += usize::from(code.advance);
            match at {
                _ if code.ends_block() => self.end_blocks(code),
                ..BLOCK => block.add(at, value << shift),
                _ => (code.size == 0).then_some(())?,
            }
        }
        self.ended_blocks = self.ended_blocks.saturating_sub(1);
        Some(())
    }

    /// Refines the AC coefficients of one block. A run counts only coefficients that are still
    /// zero, and each other one that it passes has a correction bit.
    #[inline(always)]
    fn refined_ac(&mut self, decoder: &Decoder, block: &mut impl Block) -> Option<()> {
        let (Scan { band, shift, .. }, nonzero) = (&self.coded.scan, block.nonzero());
        let mut ahead = (u64::MAX << band.start()) & (u64::MAX >> (BLOCK - 1 - band.end()));
        while self.ended_blocks == 0 && ahead != 0 {
            let (code, value) = self.bits.code(decoder)?;
            if code.ends_block() {
                self.end_blocks(code);
                break;
            }
            let zeros =
                (0..code.run).fold(ahead & !nonzero, |zeros, _| zeros & zeros.wrapping_sub(1));
            // The code passes all coefficients up to the zero that ends its run, or all that remain
            // if there is no such zero.
            let passed = ahead & (zeros ^ zeros.wrapping_sub(1));
            self.correct(nonzero & passed, block);
            ahead &= !passed;
            match code.size {
                0 => {}
                1 if zeros != 0 => block.add(zeros.trailing_zeros() as usize, value << shift),
                _ => return None,
            }
        }
        self.correct(nonzero & ahead, block);
        self.ended_blocks = self.ended_blocks.saturating_sub(1);
        Some(())
    }

    /// Reads one more bit of each coefficient whose bit is set in `coefficients`.
    #[inline(always)]
    fn correct(&mut self, coefficients: u64, block: &mut impl Block) {
        for at in ones(coefficients) {
            let growth = (self.bits.number(1) as i32) << self.coded.scan.shift;
            block.add(at, if block.is_negative(at) { -growth } else { growth });
        }
    }

    /// Starts a run of ended blocks. In a progressive scan, one `code` may end many, including the
    /// present one.
    #[inline(always)]
    fn end_blocks(&mut self, code: Code) {
        self.ended_blocks = (1 << code.run) + self.bits.number(code.run);
    }
}
