//! Reading Huffman codes from entropy-coded data.

use std::iter;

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
