//! Decoding arithmetic-coded scans, for the samplings that `zune-jpeg` refuses. Contexts are
//! numbered as in ITU-T T.81, annexes F and G.

use libjpeg_turbo_rs::common::arith_tables::ARITAB;

use super::block::Coefficients;
use super::huffman::BitReader;
use super::scan::{Kind, Scan, Slot, TABLES};
use super::segments::unstuff;
use super::walk::Block;

/// The state of a context whose two decisions always stay equally likely.
const EVEN: u8 = 113;
/// The bit of a state that holds the likelier decision. The other bits are an index into `ARITAB`.
const LIKELIER: u8 = 0x80;
/// The distance from the context that ends a magnitude's length to the context of its lower bits.
const LOWER_BITS: usize = 14;

/// The number of a table, and of a context within that table.
type Context = (usize, usize);

/// The decoder of one restart interval.
struct Decoder<'a> {
    scan: &'a Scan,
    bits: BitReader<'a>,
    /// The width of the coder's present interval, and the offset of the data within it.
    width: u32,
    offset: u32,
    states: [[u8; 256]; TABLES],
    /// For each component, its last DC coefficient and the first context for its next one.
    predictions: [(i16, usize); 4],
}

/// Decodes a scan and adds it to the frame's `blocks`. `rest` is the file from the scan's first
/// coded byte. Returns whether the scan was free of damage.
pub fn decode(scan: &Scan, rest: &[u8], blocks: &mut [Coefficients]) -> bool {
    let mut data = Vec::new();
    let (intervals, _) = unstuff(rest, scan.max_intervals(), &mut data);
    let mut is_sound = (scan.intervals().count()..=scan.max_intervals()).contains(&intervals.len());
    for (mcus, bytes) in scan.intervals().zip(intervals) {
        // An encoder leaves out trailing zeros, so they are supplied here.
        let bytes = [&data[bytes], &[0; BitReader::SPARE_BYTES]].concat();
        let mut bits = BitReader::new(&bytes, 0);
        let (offset, states, predictions) = (bits.number(16), [[0; 256]; TABLES], <_>::default());
        let mut decoder = Decoder { scan, bits, width: 1 << 16, offset, states, predictions };
        let mut slots =
            mcus.flat_map(|mcu| scan.slots.iter().map(move |slot| (slot, scan.place(mcu))));
        is_sound &=
            slots.all(|(slot, mcu)| decoder.block(slot, &mut blocks[slot.index(mcu)]).is_some());
    }
    is_sound
}

impl Decoder<'_> {
    fn block(&mut self, slot: &Slot, block: &mut Coefficients) -> Option<()> {
        let Scan { kind, shift, .. } = *self.scan;
        match kind {
            Kind::Sequential | Kind::FirstDc => block.add(0, self.dc(slot)? << shift),
            Kind::RefinedDc => block.add(0, i32::from(self.decide_with(EVEN).0) << shift),
            Kind::FirstAc | Kind::RefinedAc => {}
        }
        if let Kind::FirstDc | Kind::RefinedDc = kind { Some(()) } else { self.ac(slot, block) }
    }

    fn dc(&mut self, slot: &Slot) -> Option<i32> {
        let (table, (prediction, first)) = (slot.tables[0], self.predictions[slot.component]);
        let (mut difference, mut next) = (0, 0);
        if self.decide((table, first)) {
            let is_negative = self.decide((table, first + 1));
            let is_over_one = self.decide((table, first + 2 + usize::from(is_negative)));
            let less_one = if is_over_one { self.magnitude(1, (table, 20))? } else { 0 };
            let bounds = self.scan.tables.conditioning[table];
            next = match u32::BITS - less_one.leading_zeros() {
                length if length < (bounds & 15).into() => 0,
                length if length > (bounds >> 4).into() => 12 + 4 * usize::from(is_negative),
                _ => 4 + 4 * usize::from(is_negative),
            };
            difference = signed(less_one + 1, is_negative);
        }
        self.predictions[slot.component] = (prediction.wrapping_add(difference as i16), next);
        Some(self.predictions[slot.component].0.into())
    }

    fn ac(&mut self, slot: &Slot, block: &mut Coefficients) -> Option<()> {
        let (Scan { kind, band, shift, tables, .. }, table) = (self.scan, slot.tables[1]);
        let is_refined = *kind == Kind::RefinedAc;
        let known = if is_refined { block.nonzero() & u64::MAX >> (63 - band.end()) } else { 0 };
        let mut may_end = true;
        for at in band.clone() {
            let [end, nonzero, size] = [0, 1, 2].map(|index| (table, 3 * (at - 1) + index));
            if may_end && known >> at == 0 && self.decide(end) {
                return Some(());
            }
            may_end = true;
            let value = if known >> at & 1 == 1 {
                signed(self.decide(size).into(), block.is_negative(at))
            } else if self.decide(nonzero) {
                let is_negative = self.decide_with(EVEN).0;
                let longer = if at <= tables.conditioning[table].into() { 189 } else { 217 };
                let less_one = match !is_refined && self.decide(size) {
                    true if self.decide(size) => self.magnitude(2, (table, longer))?,
                    is_over_one => is_over_one.into(),
                };
                signed(less_one + 1, is_negative)
            } else {
                may_end = false;
                0
            };
            block.add(at, value << shift);
        }
        may_end.then_some(())
    }

    /// Decodes a magnitude of at least `top`. The data says how often `top` doubles, and then gives
    /// the lower bits.
    fn magnitude(&mut self, mut top: u32, (table, mut context): Context) -> Option<u32> {
        while self.decide((table, context)) {
            (top, context) = ((top < 1 << 14).then_some(2 * top)?, context + 1);
        }
        let mut next_bit = || u32::from(self.decide((table, context + LOWER_BITS)));
        Some((0..top.ilog2()).fold(1, |high, _| high << 1 | next_bit()))
    }

    fn decide(&mut self, (table, context): Context) -> bool {
        let decision;
        (decision, self.states[table][context]) = self.decide_with(self.states[table][context]);
        decision
    }

    /// Decodes one decision in this `state`, and returns it with the next state.
    fn decide_with(&mut self, state: u8) -> (bool, u8) {
        let (estimate, likelier) = (ARITAB[usize::from(state & !LIKELIER)], state & LIKELIER);
        let (upper, lower) = (estimate >> 16, self.width - (estimate >> 16));
        let is_upper = self.offset >= lower;
        (self.width, self.offset) =
            if is_upper { (upper, self.offset - lower) } else { (lower, self.offset) };
        // The wider part stands for the likelier decision.
        let is_likelier = is_upper == (lower < upper);
        let doublings = (self.width as u16).leading_zeros() as u8;
        self.width <<= doublings;
        self.offset = self.offset << doublings | self.bits.number(doublings);
        let next = match (doublings, is_likelier) {
            (0, _) => state,
            (_, true) => likelier ^ (estimate >> 8) as u8,
            (_, false) => likelier ^ estimate as u8,
        };
        (is_likelier == (likelier != 0), next)
    }
}

fn signed(magnitude: u32, is_negative: bool) -> i32 {
    if is_negative { -(magnitude as i32) } else { magnitude as i32 }
}
