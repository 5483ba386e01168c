//! Writes a file again with some MCUs replaced, and the others copied bit for bit.

use std::array::from_fn;

use fearless_simd::{Level, Simd, dispatch};

use super::block::{BLOCK, Coefficients, ZIGZAG, nonzero};
use super::draft::Draft;
use super::huffman::{BitWriter, Codes, EOB, Encoder, ZRL};
use super::original::IndexedScan;
use super::scan::{FIRST_AC_TABLE, TABLES};
use super::segments::{
    DHT, DQT, DRI, EOI, RST0, SOF_BASELINE, SOF_EXTENDED, SOS, Segment, segments, write_segment,
};
use super::walk::Predictions;
use crate::compute::cpu::simd::ones;

/// Adds to `out` the segments that code the picture, and no others. `None` if a coefficient is too
/// large for any code.
pub fn write(draft: &Draft, out: &mut Vec<u8>) -> Option<()> {
    let mut scans = 0..draft.original.scans.len();
    for Segment { marker, body, .. } in segments(&draft.original.file) {
        match marker {
            SOF_BASELINE | SOF_EXTENDED | DQT | DRI => write_segment(out, marker, &[body]),
            SOS => {
                let (scan, start) = (scans.next()?, out.len());
                // Codes that were made for one photo may lack a symbol that a new block needs.
                [false, true].into_iter().find_map(|completes_codes| {
                    out.truncate(start);
                    dispatch!(Level::new(), simd => write_scan(simd, draft, scan, body, completes_codes, out))
                })?;
            }
            _ => {}
        }
    }
    out.extend([0xFF, EOI]);
    Some(())
}

/// With other codes, every MCU is written again from its coefficients, which loses nothing.
#[inline(always)]
fn write_scan<S: Simd>(
    simd: S,
    draft: &Draft,
    scan: usize,
    header: &[u8],
    completes_codes: bool,
    out: &mut Vec<u8>,
) -> Option<()> {
    let indexed @ IndexedScan { coded, ends } = &draft.original.scans[scan];
    let codes: [Option<Codes>; TABLES] = from_fn(|table| {
        let own = coded.scan.codes(table)?;
        Some(if completes_codes { own.completed(table < FIRST_AC_TABLE) } else { own.clone() })
    });
    for (table, codes) in codes.iter().enumerate() {
        let name = (((table / FIRST_AC_TABLE) << 4) | (table % FIRST_AC_TABLE)) as u8;
        codes.iter().for_each(|it| write_segment(out, DHT, &[&[name], &it.definition()]));
    }
    write_segment(out, SOS, &[header]);

    let encoders = codes.map(|it| it.as_ref().map(Encoder::new));
    let (mut changed, mut blocks) = (draft.changed_mcus(scan).peekable(), Vec::new());
    for (interval, mcus) in coded.scan.intervals().enumerate() {
        if interval > 0 {
            out.extend([0xFF, RST0 + ((interval - 1) % 8) as u8]);
        }
        let (mut bits, mut mcu, mut predictions) =
            (BitWriter::new(out), mcus.start, Predictions::default());
        while mcu < mcus.end {
            let next_new = changed.peek().map_or(mcus.end, |&next| next.min(mcus.end));
            let start = indexed.start_of(mcu);
            // The MCU after a new one is coded again too, as its DC coefficients are differences.
            if mcu < next_new && predictions == start.predictions && !completes_codes {
                bits.copy(coded.bits(start), ends[next_new - 1].bit);
                (mcu, predictions) = (next_new, ends[next_new - 1].predictions);
                continue;
            }
            match changed.next_if_eq(&mcu) {
                Some(_) => draft.transform(simd, scan, mcu, &mut blocks),
                None => indexed.decode(mcu, &mut blocks),
            }
            for (slot, block) in coded.scan.slots.iter().zip(&blocks) {
                let difference = i32::from(block[0]) - i32::from(predictions.of(slot.component));
                predictions.add(slot.component, difference);
                bits.code(encoders[slot.tables[0]].as_ref()?, 0, difference)?;
                write_ac(simd, &mut bits, block, encoders[slot.tables[1]].as_ref()?)?;
            }
            mcu += 1;
        }
        bits.finish();
    }
    Some(())
}

#[inline(always)]
fn write_ac<S: Simd>(
    simd: S,
    bits: &mut BitWriter,
    block: &Coefficients,
    ac: &Encoder,
) -> Option<()> {
    let mut last = 0;
    for at in ones(nonzero(simd, block) & !1) {
        let run = (at - last - 1) as u8;
        for _ in 0..run / 16 {
            bits.code(ac, ZRL >> 4, 0)?;
        }
        bits.code(ac, run % 16, block[ZIGZAG[at]].into())?;
        last = at;
    }
    if last < BLOCK - 1 { bits.code(ac, EOB >> 4, 0) } else { Some(()) }
}
