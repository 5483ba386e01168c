//! The upright planes of an [`Original`], to paint on. Only the parts that are opened are decoded,
//! and only the blocks that then change are transformed again.

use std::array::from_fn;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::iter;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use image::RgbImage;

use super::block::{self, Coefficients, Samples};
use super::frame::Component;
use super::original::Original;
use super::padding::Padding;
use super::scan::Slot;
use crate::compute::cpu::simd::rounded;
use crate::media::{Plane, Turn};
use crate::types::{Rect, Size};

/// JFIF's weights of red, green and blue in Y, Cb and Cr, in units of 2^-16.
const WEIGHTS: [[i32; 3]; 3] =
    [[19595, 38470, 7471], [-11059, -21709, 32768], [32768, -27439, -5329]];
/// The Y, Cb and Cr of black, which the weighted colours are added to.
const BLACK: [u8; 3] = [0, 128, 128];

pub struct Draft<'a> {
    pub(super) original: &'a Original,
    turn: Turn,
    planes: Vec<UprightPlane>,
    /// The samples of all planes.
    bytes: Vec<u8>,
    /// For each scan and each of its opened MCUs, the samples of the blocks before any change.
    opened: Vec<BTreeMap<usize, Vec<Samples>>>,
    /// Whether the file was cropped losslessly, so that no block may keep its padding.
    has_rim: bool,
}

struct UprightPlane {
    /// The index of the plane's first sample in [`Draft::bytes`].
    start: usize,
    turn: Turn,
    /// The size of the plane in samples, as it is stored.
    stored: Size,
    /// The span and the overhang are upright, and mean what they do in a [`Plane`].
    span: Size,
    overhang: Size,
}

impl<'a> Draft<'a> {
    pub fn new(original: &'a Original) -> Self {
        let (frame, turn) = (&original.frame, original.orientation.into());
        let (mut planes, mut length) = (Vec::new(), 0);
        for component in &frame.components {
            planes.push(UprightPlane::new(component, frame.size, turn, length));
            length += component.samples.area();
        }
        let opened = vec![BTreeMap::new(); original.scans.len()];
        let paddings = [0, 1].map(|axis| Padding::of(original, axis));
        let has_rim = paddings.iter().any(|padding| padding.has_rim);
        let mut draft = Self { original, turn, planes, bytes: vec![0; length], opened, has_rim };
        // An edge whose padding hides something is opened, which replaces that padding.
        for (axis, padding) in paddings.iter().enumerate() {
            if has_rim || padding.has_hidden_blocks {
                let mut edge = frame.size.sides().map(|side| 0..side);
                edge[axis].start = edge[axis].end - 1;
                dispatch!(Level::new(), simd => draft.decode(simd, edge));
            }
        }
        draft
    }

    pub fn size(&self) -> Size {
        self.turn.size(self.original.frame.size)
    }

    /// Decodes the samples of an `area` of the upright picture, so that they can be read or
    /// changed.
    pub fn open(&mut self, area: Rect) {
        let Some(area) = area.intersection(Rect::covering(self.size())) else { return };
        let mut extents = [(area.x as u32, area.width), (area.y as u32, area.height)];
        extents.rotate_left(self.turn.swaps.into());
        let stored = from_fn(|axis| {
            let ((start, length), whole) = (extents[axis], self.original.frame.size.sides()[axis]);
            let start = if self.turn.flips[axis] { whole - start - length } else { start };
            start..start + length
        });
        dispatch!(Level::new(), simd => self.decode(simd, stored));
    }

    /// Opens the MCUs that cover these columns and rows of the picture as it is `stored`.
    #[inline(always)]
    fn decode<S: Simd>(&mut self, simd: S, stored: [Range<u32>; 2]) {
        let (Original { frame, scans, steps, .. }, mut blocks) = (self.original, Vec::new());
        for (indexed, opened) in iter::zip(scans, &mut self.opened) {
            let scan = &indexed.coded.scan;
            let (factors, span) =
                (scan.slots[0].factors, span(&frame.components[scan.slots[0].component]));
            let [columns, rows] = from_fn(|axis| {
                let side = 8 * factors.sides()[axis] * span.sides()[axis];
                stored[axis].start / side..stored[axis].end.div_ceil(side)
            });
            for mcu @ [column, row] in
                rows.flat_map(|row| columns.clone().map(move |column| [column, row]))
            {
                let number = (row * scan.mcus.width + column) as usize;
                let Entry::Vacant(entry) = opened.entry(number) else { continue };
                let all_samples = entry.insert(Vec::with_capacity(scan.slots.len()));
                indexed.decode(number, &mut blocks);
                for (slot, block) in scan.slots.iter().zip(&blocks) {
                    let samples = block::samples(simd, block, &steps[slot.component]);
                    let (plane, place) = (&self.planes[slot.component], slot.place(mcu));
                    plane.store(&mut self.bytes, place, &samples);
                    // Recording the block with its new padding makes it count as unchanged.
                    // Encoding it again would change visible pixels for no reason.
                    let keeps_padding = plane.is_cut(place) && !self.has_rim;
                    all_samples.push(if keeps_padding {
                        plane.load(&self.bytes, place)
                    } else {
                        samples
                    });
                }
            }
        }
    }

    /// The luma plane, and any chroma planes. Only their opened parts hold the picture's samples.
    pub fn planes(&mut self) -> impl Iterator<Item = Plane<'_>> {
        let mut rest = &mut self.bytes[..];
        self.planes.iter().zip(BLACK).map(move |(plane, black)| Plane {
            size: plane.turn.size(plane.stored),
            bytes: rest.split_off_mut(..plane.stored.area()).unwrap_or_default(),
            bits: u8::BITS,
            span: plane.span,
            overhang: plane.overhang,
            black: black.into(),
        })
    }

    /// Puts `patch` over the picture, with its top left corner at (`x`, `y`).
    pub fn paste(&mut self, patch: &RgbImage, x: i32, y: i32) {
        let area = Rect::new(x, y, patch.width(), patch.height());
        let Some(area) = area.intersection(Rect::covering(self.size())) else { return };
        self.open(area);
        let pixels = patch.as_raw().as_chunks::<3>().0;
        let row =
            |at: i32| &pixels[(at - y) as usize * patch.width() as usize + (area.x - x) as usize..];
        for (plane, weights) in self.planes().zip(WEIGHTS) {
            let Plane { bytes, size, span, overhang, black, .. } = plane;
            let column = |at: i32| ((at as u32 + overhang.width) / span.width) as usize;
            let columns: Vec<_> = (area.x..area.right() as i32).map(column).collect();
            let rows: Vec<_> = (area.y..area.bottom() as i32).collect();
            let line = |at: &i32| ((*at as u32 + overhang.height) / span.height) as usize;
            let (first, end) = (columns[0], columns[columns.len() - 1] + 1);
            // Each pixel of the patch moves the sample that covers it towards its own level, in
            // proportion to its share of that sample.
            for rows in rows.chunk_by(|a, b| line(a) == line(b)) {
                let samples = &mut bytes[line(&rows[0]) * size.width as usize..][first..end];
                let mut changes = vec![0; samples.len()];
                for &at in rows {
                    for (pixel, column) in iter::zip(row(at), &columns) {
                        let colour: i32 =
                            iter::zip(weights, pixel).map(|(a, &b)| a * i32::from(b)).sum();
                        let level = i32::from(black) + ((colour + 0x7FFF) >> 16);
                        changes[column - first] += level - i32::from(samples[column - first]);
                    }
                }
                for (sample, change) in iter::zip(samples, changes) {
                    *sample =
                        (i32::from(*sample) + rounded(change as f32 / span.area() as f32)) as u8;
                }
            }
        }
    }

    /// The MCUs of the scan at `index` that differ from the file's, in order.
    pub(super) fn changed_mcus(&self, index: usize) -> impl Iterator<Item = usize> {
        let scan = &self.original.scans[index].coded.scan;
        self.opened[index].iter().filter_map(|(&mcu, before)| {
            let now = scan.slots.iter().map(|slot| self.samples(slot, scan.place(mcu)));
            iter::zip(now, before).any(|(now, before)| differ(&now, before)).then_some(mcu)
        })
    }

    /// Replaces `blocks` with the coefficients of an opened MCU. An unchanged block keeps those
    /// from the file.
    #[inline(always)]
    pub(super) fn transform<S: Simd>(
        &self,
        simd: S,
        index: usize,
        mcu: usize,
        blocks: &mut Vec<Coefficients>,
    ) {
        let (Original { scans, steps, .. }, mut old) = (self.original, Vec::new());
        let (scan, before) = (&scans[index].coded.scan, &self.opened[index][&mcu]);
        blocks.clear();
        for (slot, before) in iter::zip(&scan.slots, before) {
            let samples = self.samples(slot, scan.place(mcu));
            if differ(&samples, before) {
                blocks.push(block::coefficients(simd, &samples, &steps[slot.component]));
                continue;
            }
            if old.is_empty() {
                scans[index].decode(mcu, &mut old);
            }
            blocks.push(old[blocks.len()]);
        }
    }

    /// The present samples of one block of the MCU at `place`.
    #[inline(always)]
    fn samples(&self, slot: &Slot, place: [u32; 2]) -> Samples {
        self.planes[slot.component].load(&self.bytes, slot.place(place))
    }
}

/// Whether two blocks differ. Most that do so differ in their first row, which this finds sooner
/// than `!=`.
#[inline(always)]
fn differ(a: &Samples, b: &Samples) -> bool {
    a[0] != b[0] || a != b
}

impl UprightPlane {
    fn new(component: &Component, picture: Size, turn: Turn, start: usize) -> Self {
        let (stored, span) = (component.samples, span(component));
        let [across, down] = from_fn(|axis| match turn.flips[axis] {
            true => stored.sides()[axis] * span.sides()[axis] - picture.sides()[axis],
            false => 0,
        });
        let (span, overhang) = (turn.size(span), turn.size(Size::new(across, down)));
        Self { start, turn, stored, span, overhang }
    }

    /// The offset in the plane of each column and each row of the block at `place`. A sample's
    /// index is the sum of the two. Columns and rows beyond the picture repeat the last one.
    fn offsets(&self, place: [u32; 2]) -> [[usize; 8]; 2] {
        let Turn { swaps, flips } = self.turn;
        let pitch = self.turn.size(self.stored).width as usize;
        from_fn(|axis| {
            let last = self.stored.sides()[axis] as usize - 1;
            let stride = if (axis == 1) == swaps { 1 } else { pitch };
            from_fn(|within| {
                let at = (8 * place[axis] as usize + within).min(last);
                stride * if flips[axis] { last - at } else { at }
            })
        })
    }

    /// The index of a block's first sample, if the block is wholly visible and the plane is not
    /// turned. That is true of most blocks, whose rows can then be copied whole.
    #[inline(always)]
    fn plain_start(&self, [column, row]: [u32; 2]) -> Option<usize> {
        let is_whole = Size::new(8 * column + 8, 8 * row + 8).fits_in(self.stored);
        let start = || 8 * (row as usize * self.stored.width as usize + column as usize);
        (is_whole && self.turn == Turn::default()).then(start)
    }

    /// The number of a block's columns, and of its rows, that are visible.
    #[inline(always)]
    fn shown(&self, place: [u32; 2]) -> [usize; 2] {
        from_fn(|axis| self.stored.sides()[axis].saturating_sub(8 * place[axis]).min(8) as usize)
    }

    /// Whether the picture's edge passes through the block at `place`.
    #[inline(always)]
    fn is_cut(&self, place: [u32; 2]) -> bool {
        matches!(self.shown(place), [1..8, 1..=8] | [1..=8, 1..8])
    }

    #[inline(always)]
    fn store(&self, all: &mut [u8], place: [u32; 2], samples: &Samples) {
        let bytes = &mut all[self.start..];
        if let Some(start) = self.plain_start(place) {
            for (y, row) in samples.iter().enumerate() {
                bytes[start + y * self.stored.width as usize..][..8].copy_from_slice(row);
            }
            return;
        }
        let ([columns, rows], [width, height]) = (self.offsets(place), self.shown(place));
        for (row, samples) in iter::zip(&rows[..height], samples) {
            iter::zip(&columns[..width], samples)
                .for_each(|(at, &sample)| bytes[row + at] = sample);
        }
    }

    /// Reads the block at `place`. Any padding beyond the picture is made afresh, since the file's
    /// own could show what has been covered.
    #[inline(always)]
    fn load(&self, all: &[u8], place: [u32; 2]) -> Samples {
        let (bytes, mut samples) = (&all[self.start..], Samples::default());
        let Some(start) = self.plain_start(place) else {
            let [columns, rows] = self.offsets(place);
            return rows.map(|row| columns.map(|column| bytes[row + column]));
        };
        for (y, row) in samples.iter_mut().enumerate() {
            row.copy_from_slice(&bytes[start + y * self.stored.width as usize..][..8]);
        }
        samples
    }
}

fn span(component: &Component) -> Size {
    component.span.expect("an original's samples stand for whole pixels")
}
