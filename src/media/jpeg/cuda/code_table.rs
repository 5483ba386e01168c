//! A Huffman table in the form that the kernel looks codes up in.

use bytemuck::Zeroable;

use super::abi::{CodeTable, SHORT_BITS};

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
            let packed = of_length.map(|&symbol| pack(is_dc, symbol, length as u16));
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
fn pack(is_dc: bool, symbol: u8, length: u16) -> u16 {
    let (size, moves) = match (is_dc, u16::from(symbol >> 4), u16::from(symbol & 15)) {
        (true, _, size) => (size, 1),
        (false, 0, 0) => (0, END_OF_BLOCK),
        (false, 15, 0) => (0, 16),
        (false, zeros, size @ 1..=10) => (size, zeros + 1),
        _ => (0, INVALID),
    };
    moves << 9 | size << 5 | (length + size)
}
