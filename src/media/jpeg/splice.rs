//! Writes a file again with some MCUs replaced, and the others copied bit for bit.

use std::array::from_fn;
use std::mem::replace;

use fearless_simd::{Level, Simd, dispatch};

use super::block::{BLOCK, Coefficients, Steps, ZIGZAG, nonzero};
use super::draft::Draft;
use super::frame::{Component, Frame};
use super::huffman::{BitWriter, Codes, EOB, Encoder, ZRL};
use super::original::{IndexedScan, Original};
use super::scan::{FIRST_AC_TABLE, Scan, Slot, TABLES};
use super::segments::{DHT, DQT, DRI, EOI, RST0, SOF_BASELINE, SOF_EXTENDED, SOS, write_segment};
use super::walk::Predictions;
use crate::compute::cpu::simd::ones;

/// Appends the segments that code the picture, with new headers. Returns `None` if a coefficient is
/// too large for any code.
pub fn write(draft: &Draft, out: &mut Vec<u8>) -> Option<()> {
    let Original { frame, scans, steps, .. } = draft.original;
    write_frame(frame, scans, steps, out);
    let mut restart_interval = 0;
    for (index, indexed) in scans.iter().enumerate() {
        let own = indexed.coded.scan.tables.restart_interval;
        if replace(&mut restart_interval, own) != own {
            write_segment(out, DRI, &[&own.to_be_bytes()]);
        }
        // Tables that were optimised for one photo may lack a symbol that a new block needs. The
        // scan is then written again with complete tables.
        let start = out.len();
        [false, true].into_iter().find_map(|completes_codes| {
            out.truncate(start);
            dispatch!(Level::new(), simd => write_scan(simd, draft, index, completes_codes, out))
        })?;
    }
    out.extend([0xFF, EOI]);
    Some(())
}

/// Appends the frame header, after the quantisation tables, of which `steps` has one for each
/// component.
fn write_frame(frame: &Frame, scans: &[IndexedScan], steps: &[Steps], out: &mut Vec<u8>) {
    let is_wide = steps.as_flattened().iter().any(|&step| step > 255);
    let mut components = Vec::new();
    for (index, (Component { id, factors, .. }, own)) in
        frame.components.iter().zip(steps).enumerate()
    {
        let table = steps.iter().position(|other| other == own).unwrap_or(index);
        if table == index {
            let bytes = ZIGZAG.map(|at| own[at].to_be_bytes());
            let bytes = Vec::from_iter(
                bytes.iter().flat_map(|step| &step[usize::from(!is_wide)..]).copied(),
            );
            write_segment(out, DQT, &[&[u8::from(is_wide) << 4 | table as u8], &bytes]);
        }
        components.push([*id, (factors.width << 4 | factors.height) as u8, table as u8]);
    }
    // A baseline frame may use only two Huffman tables for DC, and two for AC.
    let mut tables =
        scans.iter().flat_map(|indexed| &indexed.coded.scan.slots).flat_map(|slot| slot.tables);
    let is_extended = is_wide || tables.any(|table| table % FIRST_AC_TABLE > 1);
    let [height, width] =
        [frame.size.height, frame.size.width].map(|side| (side as u16).to_be_bytes());
    let header = [&[8][..], &height, &width, &[components.len() as u8], components.as_flattened()];
    write_segment(out, if is_extended { SOF_EXTENDED } else { SOF_BASELINE }, &header);
}

fn write_scan_header(frame: &Frame, scan: &Scan, codes: &[Option<Codes>], out: &mut Vec<u8>) {
    let nibbles = |high: usize, low: usize| ((high << 4) | (low % FIRST_AC_TABLE)) as u8;
    for (table, codes) in codes.iter().enumerate() {
        let name = nibbles(table / FIRST_AC_TABLE, table);
        codes.iter().for_each(|codes| write_segment(out, DHT, &[&[name], &codes.definition()]));
    }
    let selector = |slot: &Slot| {
        [frame.components[slot.component].id, nibbles(slot.tables[0], slot.tables[1])]
    };
    let mut selectors: Vec<_> = scan.slots.iter().map(selector).collect();
    selectors.dedup();
    let whole_band = [0, BLOCK as u8 - 1, 0];
    write_segment(out, SOS, &[&[selectors.len() as u8], selectors.as_flattened(), &whole_band]);
}

/// Appends one scan. Returns `None` if a block needs a code that the tables lack.
///
/// With `completes_codes`, the tables get a code for every symbol, and every MCU is coded again
/// from its coefficients, which loses nothing.
#[inline(always)]
fn write_scan<S: Simd>(
    simd: S,
    draft: &Draft,
    scan: usize,
    completes_codes: bool,
    out: &mut Vec<u8>,
) -> Option<()> {
    let indexed @ IndexedScan { coded, ends } = &draft.original.scans[scan];
    let codes: [Option<Codes>; TABLES] = from_fn(|table| {
        let own = coded.scan.codes(table)?;
        Some(if completes_codes { own.completed(table < FIRST_AC_TABLE) } else { own })
    });
    write_scan_header(&draft.original.frame, &coded.scan, &codes, out);

    let encoders = codes.map(|codes| codes.as_ref().map(Encoder::new));
    let (mut changed, mut blocks) = (draft.changed_mcus(scan).peekable(), Vec::new());
    let mut bits = BitWriter::default();
    for (interval, mcus) in coded.scan.intervals().enumerate() {
        if interval > 0 {
            out.extend([0xFF, RST0 + ((interval - 1) % 8) as u8]);
        }
        let (mut mcu, mut predictions) = (mcus.start, Predictions::default());
        while mcu < mcus.end {
            let next_new = changed.peek().map_or(mcus.end, |&next| next.min(mcus.end));
            let start = indexed.start_of(mcu);
            // The MCU after a changed one is coded again too, because its DC coefficients are
            // differences.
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
        bits.finish(out);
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
