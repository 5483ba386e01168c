//! Huffman codes, and the bits that they are read from and written to.
//!
//! A code stands for a *symbol*: a run of zero coefficients in its high half, and in its low half
//! the size in bits of the value that follows the code.

use std::iter;
use std::ops::Range;

use libjpeg_turbo_rs::common::tables;

/// The symbol that leaves the rest of a block zero.
pub const EOB: u8 = 0;
/// The symbol for a run of 16 zeros.
pub const ZRL: u8 = 0xF0;
/// The largest sizes of values, for 8-bit samples.
pub const MAX_DC_SIZE: u8 = 11;
pub const MAX_AC_SIZE: u8 = 10;

const MAX_LENGTH: u8 = 16;
/// Codes of up to this many bits are found with one table look-up.
const SHORT_LENGTH: u8 = 10;
/// The number of bits that select a [`Skip`].
const SKIP_LENGTH: u8 = 11;

/// A Huffman table as a file stores it: each symbol with the length of its code, from the shortest.
#[derive(Clone)]
pub struct Codes(Vec<(u8, u8)>);

impl Codes {
    /// Reads the table at the start of `definition`, and returns it with the remaining bytes.
    /// Returns `None` unless every decoder would accept the table.
    pub fn read(definition: &[u8], is_dc: bool) -> Option<(Self, &[u8])> {
        let (counts, rest) = definition.split_first_chunk::<{ MAX_LENGTH as usize }>()?;
        let (symbols, rest) =
            rest.split_at_checked(counts.iter().map(|&count| usize::from(count)).sum())?;
        let lengths =
            (1..).zip(counts).flat_map(|(length, &count)| iter::repeat_n(length, count.into()));
        let codes = Self(symbols.iter().copied().zip(lengths).collect());
        let has_runs = symbols.iter().any(|&symbol| symbol > 15);
        (codes.fit() && symbols.len() <= 256 && !(is_dc && has_runs)).then_some((codes, rest))
    }

    /// The table that stands in for a missing one, as in the frames of Motion JPEG.
    pub fn standard(is_dc: bool, number: usize) -> Option<Self> {
        let (counts, symbols): (_, &[u8]) = match (is_dc, number) {
            (true, 0) => (tables::DC_LUMINANCE_BITS, &tables::DC_LUMINANCE_VALUES),
            (true, 1) => (tables::DC_CHROMINANCE_BITS, &tables::DC_CHROMINANCE_VALUES),
            (false, 0) => (tables::AC_LUMINANCE_BITS, &tables::AC_LUMINANCE_VALUES),
            (false, 1) => (tables::AC_CHROMINANCE_BITS, &tables::AC_CHROMINANCE_VALUES),
            _ => return None,
        };
        Self::read(&[&counts[1..], symbols].concat(), is_dc).map(|(codes, _)| codes)
    }

    /// The table in the form that [`Codes::read`] takes.
    pub fn definition(&self) -> Vec<u8> {
        let count = |length| self.0.iter().filter(|&&(_, own)| own == length).count() as u8;
        (1..=MAX_LENGTH).map(count).chain(self.0.iter().map(|&(symbol, _)| symbol)).collect()
    }

    /// The table with a code for every symbol that a sequential scan may need. The rarest codes are
    /// lengthened to make room.
    pub fn completed(&self, is_dc: bool) -> Self {
        let is_legal = |&symbol: &u8| match is_dc {
            true => symbol <= MAX_DC_SIZE,
            false => (1..=MAX_AC_SIZE).contains(&(symbol & 15)) || symbol == EOB || symbol == ZRL,
        };
        let legal = (0..=u8::MAX).filter(is_legal);
        let own = |symbol| self.0.iter().find(|&&(own, _)| own == symbol).copied();
        let mut codes =
            Self(legal.map(|symbol| own(symbol).unwrap_or((symbol, MAX_LENGTH))).collect());
        codes.0.sort_by_key(|&(_, length)| length);
        while !codes.fit() {
            let last_to_grow = codes.0.iter_mut().rfind(|(_, length)| *length < MAX_LENGTH);
            last_to_grow.expect("256 codes of the greatest length fit").1 += 1;
        }
        codes
    }

    /// Each symbol, the length of its code, and the range of 16-bit numbers that begin with that
    /// code.
    pub fn ranges(&self) -> impl Iterator<Item = (u8, u8, Range<usize>)> {
        self.0.iter().scan(0, |end, &(symbol, length)| {
            let start = *end;
            *end += 1 << (MAX_LENGTH - length);
            Some((symbol, length, start..*end))
        })
    }

    /// Whether the codes fit in 16 bits. None may be all ones, which is reserved for padding.
    fn fit(&self) -> bool {
        self.ranges().all(|(.., range)| range.end < 1 << MAX_LENGTH)
    }
}

/// The meaning of one Huffman code.
#[derive(Clone, Copy)]
#[repr(align(4))]
pub struct Code {
    /// The bits of the code and its value together.
    length: u8,
    /// The bits of the value.
    pub size: u8,
    /// The number of zero coefficients before the value.
    pub run: u8,
    /// The number of coefficients by which the code advances. A code that ends a block advances
    /// past them all.
    pub advance: u8,
}

impl Code {
    const PAST_BLOCK: u8 = 64;

    pub fn ends_block(self) -> bool {
        self.advance == Self::PAST_BLOCK
    }
}

/// Several consecutive AC codes, which a walk that needs no values can pass over in one step.
#[derive(Clone, Copy)]
#[repr(align(4))]
pub struct Skip {
    /// The bits of the codes and their values.
    pub length: u8,
    /// The number of coefficients by which the codes advance, not counting one that ends the block.
    pub advance: u8,
    pub ends_block: bool,
}

/// Tables to find the code that the next 16 bits begin with.
#[derive(Default)]
pub struct Decoder {
    /// The short codes, indexed by the first [`SHORT_LENGTH`] bits.
    short: Vec<Code>,
    /// The long codes, indexed by all 16 bits, less the first number that begins with one.
    long: Vec<Code>,
    /// The codes that lie within the first [`SKIP_LENGTH`] bits, indexed by those bits. This is
    /// empty unless [`Decoder::add_skips`] was called.
    skips: Vec<Skip>,
}

impl Decoder {
    const SPARE_BITS: u8 = MAX_LENGTH - SHORT_LENGTH;

    pub fn new(codes: &Codes) -> Self {
        let mut decoder = Self::default();
        for (symbol, length, range) in codes.ranges() {
            let (run, size) = (symbol >> 4, symbol & 15);
            let advance = if size == 0 && symbol != ZRL { Code::PAST_BLOCK } else { run + 1 };
            let code = Code { length: length + size, size, run, advance };
            match length {
                ..=SHORT_LENGTH => decoder.short.resize(range.end >> Self::SPARE_BITS, code),
                _ => decoder.long.extend(iter::repeat_n(code, range.len())),
            }
        }
        decoder
    }

    pub fn add_skips(&mut self) {
        self.skips =
            (0..1 << SKIP_LENGTH).map(|bits| self.skip_for(bits << (64 - SKIP_LENGTH))).collect();
    }

    fn skip_for(&self, bits: u64) -> Skip {
        let mut skip = Skip { length: 0, advance: 0, ends_block: false };
        while let Some(code) = self.code(bits << skip.length)
            && skip.length + code.length - code.size <= SKIP_LENGTH
            && !skip.ends_block
        {
            (skip.length, skip.ends_block) = (skip.length + code.length, code.ends_block());
            skip.advance += if skip.ends_block { 0 } else { code.advance };
        }
        if skip.length == 0 { Skip::NONE } else { skip }
    }

    #[inline(always)]
    fn code(&self, bits: u64) -> Option<Code> {
        if let Some(&code) = self.short.get((bits >> (64 - SHORT_LENGTH)) as usize) {
            return Some(code);
        }
        let beyond = (bits >> (64 - MAX_LENGTH)) as usize - (self.short.len() << Self::SPARE_BITS);
        self.long.get(beyond).copied()
    }
}

impl Skip {
    /// A skip that would pass the end of any block, so that no walk takes it.
    const NONE: Self = Self { length: 0, advance: Code::PAST_BLOCK, ends_block: false };
}

/// The code of each symbol and its length, which is 0 if the symbol has no code.
pub struct Encoder([(u16, u8); 256]);

impl Encoder {
    pub fn new(codes: &Codes) -> Self {
        let mut encoder = Self([(0, 0); 256]);
        for (symbol, length, range) in codes.ranges() {
            encoder.0[usize::from(symbol)] = ((range.start / range.len()) as u16, length);
        }
        encoder
    }
}

/// Reads unstuffed data, which must be followed by [`BitReader::SPARE_BYTES`] of padding.
#[derive(Clone, Copy)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
    /// At least the next 16 bits. Keeping them here saves the next code from waiting for a load.
    ahead: u64,
}

impl<'a> BitReader<'a> {
    pub const SPARE_BYTES: usize = size_of::<u64>();

    #[inline(always)]
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        let reader = Self { bytes, position, ahead: 0 };
        Self { ahead: reader.word(), ..reader }
    }

    #[inline(always)]
    pub fn position(&self) -> usize {
        self.position
    }

    /// Reads a number of `length` bits, at most 32.
    #[inline(always)]
    pub fn number(&mut self, length: u8) -> u32 {
        let word = self.word();
        (self.ahead, self.position) = (word << length, self.position + usize::from(length));
        (word >> 32 >> (32 - length)) as u32
    }

    /// Reads the next code and its value. Returns `None` if `decoder` has no such code.
    #[inline(always)]
    pub fn code(&mut self, decoder: &Decoder) -> Option<(Code, i32)> {
        let code = decoder.code(self.ahead)?;
        let mask = (1 << code.size) - 1;
        let stored = self.number(code.length) as i32 & mask;
        // A negative value is stored minus one, and so begins with a zero bit.
        Some((code, if 2 * stored > mask { stored } else { stored - mask }))
    }

    /// Looks up the codes ahead without consuming them.
    #[inline(always)]
    pub fn peek_skip(&self, decoder: &Decoder) -> Skip {
        *decoder.skips.get((self.ahead >> (64 - SKIP_LENGTH)) as usize).unwrap_or(&Skip::NONE)
    }

    /// Loads at least the next 57 bits. Past the end of the data they are zeros.
    #[inline(always)]
    fn word(&self) -> u64 {
        let bytes = self.bytes.get(self.position / 8..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |&bytes| u64::from_be_bytes(bytes) << (self.position % 8))
    }
}

/// Collects the coded data of one restart interval at a time.
#[derive(Default)]
pub struct BitWriter {
    /// The finished bytes, which are not yet stuffed, since that is quicker to do for all at once.
    bytes: Vec<u8>,
    /// The lowest `waiting` bits of this word, fewer than eight, are still to be written.
    word: u64,
    waiting: u8,
}

impl BitWriter {
    /// Writes a number of `length` bits, at most 32. Appending a whole word and then truncating
    /// avoids a branch.
    #[inline(always)]
    fn number(&mut self, number: u32, length: u8) {
        let (word, waiting) = (self.word << length | u64::from(number), self.waiting + length);
        let end = self.bytes.len() + usize::from(waiting / 8);
        self.bytes.extend_from_slice(&word.rotate_right(waiting.into()).to_be_bytes());
        self.bytes.truncate(end);
        (self.word, self.waiting) = (word, waiting % 8);
    }

    /// Writes a `run` of under 16 zeros and then `value`. Returns `None` if `encoder` has no code
    /// for that symbol.
    #[inline(always)]
    pub fn code(&mut self, encoder: &Encoder, run: u8, value: i32) -> Option<()> {
        let size = (32 - value.unsigned_abs().leading_zeros()) as u8;
        let (code, length) = encoder.0[usize::from(run << 4 | size)];
        (length > 0 && size < 16).then(|| {
            let stored = (value - i32::from(value < 0)) as u32 & ((1 << size) - 1);
            self.number(u32::from(code) << size | stored, length + size);
        })
    }

    /// Copies the bits of `reader` up to the position `end`. The present byte is filled first, so
    /// that the rest is a plain loop over bytes, which compiles to vector instructions.
    #[inline(always)]
    pub fn copy(&mut self, mut reader: BitReader, end: usize) {
        let first = (end - reader.position).min(usize::from(8 - self.waiting) % 8) as u8;
        self.number(reader.number(first), first);
        let (count, shift) = ((end - reader.position) / 8, reader.position % 8);
        let source = &reader.bytes[reader.position / 8..][..=count];
        let shifted = |(&high, &low)| (u16::from_be_bytes([high, low]) << shift >> 8) as u8;
        self.bytes.extend(iter::zip(source, &source[1..]).map(shifted));
        reader.position += 8 * count;
        let last = (end - reader.position) as u8;
        self.number(reader.number(last), last);
    }

    /// Pads the last byte with ones, and moves all the bytes to `out`, with a zero stuffed after
    /// each `FF`.
    #[inline(always)]
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        let padding = (8 - self.waiting) % 8;
        self.number((1 << padding) - 1, padding);
        let mut start = 0;
        for at in memchr::memchr_iter(0xFF, &self.bytes) {
            out.extend_from_slice(&self.bytes[start..=at]);
            out.push(0);
            start = at + 1;
        }
        out.extend_from_slice(&self.bytes[start..]);
        self.bytes.clear();
    }
}
