//! A tile's pixels as floats, row by row.

use std::ops::Range;

use crate::models::common::bilinear::Tap;
use crate::models::yunet::passes::Pass;
use crate::models::yunet::pixels::Pixels;
use crate::types::Rect;

/// The pixels of one tile: an area of a pass's view of a copy.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub copy: &'a Pixels<'a>,
    pub pass: &'a Pass,
    /// The tile's area, in the pass's view.
    pub area: Rect,
}

/// Reads the same columns of one row after another.
pub struct Reader<'a> {
    input: Input<'a>,
    /// The columns to read that lie in both the tile and the view, in the view's pixels.
    inside: Range<u32>,
    /// The number of columns to read that lie left of the tile.
    skipped: usize,
    /// What `Transform::whole_pixels` gives for the view.
    whole_pixels: Option<[i64; 3]>,
    /// Where each column lies in the copy, for a view that is resampled but not turned.
    taps: Option<Vec<Tap>>,
    /// The blend of two rows of the copy.
    blended: Vec<u16>,
}

impl<'a> Reader<'a> {
    /// Makes a reader of `columns`, which count from the tile's left edge and may start left of it.
    pub fn new(input: Input<'a>, columns: Range<i32>) -> Self {
        let Input { copy, pass, area } = input;
        let end = ((area.x + columns.end.min(area.width as i32)) as u32).min(pass.view.size.width);
        let inside = ((area.x + columns.start.max(0)) as u32).min(end)..end;
        let whole_pixels = pass.transform().whole_pixels(copy.size);
        let upright = pass
            .view
            .transform
            .filter(|transform| whole_pixels.is_none() && transform.across[1] == 0);
        let taps = upright
            .map(|transform| inside.clone().map(|x| transform.taps(copy.size, x, 0)[0]).collect());
        Self {
            input,
            inside,
            skipped: (-columns.start).max(0) as usize,
            whole_pixels,
            taps,
            blended: Vec::new(),
        }
    }

    /// Writes the red, green and blue of each column in the tile's row `y`. What lies outside the
    /// tile or the view is zero.
    #[inline(always)]
    pub fn read(&mut self, y: i32, out: &mut [f32]) {
        let Input { copy, pass, area } = self.input;
        let row = (area.y + y) as u32;
        if y < 0 || row >= pass.view.size.height || self.inside.is_empty() {
            return out.fill(0.0);
        }
        let (before, rest) = out.as_chunks_mut::<3>().0.split_at_mut(self.skipped);
        let (out, after) = rest.split_at_mut(self.inside.len());
        before.fill([0.0; 3]);
        after.fill([0.0; 3]);
        let transform = pass.transform();
        match (self.whole_pixels, &self.taps) {
            (Some([origin, across, down]), _) => {
                let first = origin + i64::from(self.inside.start) * across + i64::from(row) * down;
                convert(copy, first as usize, across as isize, out);
            }
            (None, Some(taps)) => {
                let [_, down] = transform.taps(copy.size, 0, row);
                resample(copy, taps, down, &mut self.blended, out);
            }
            (None, None) => {
                for (x, out) in self.inside.clone().zip(out) {
                    *out = copy.in_view(transform, x, row).map(f32::from);
                }
            }
        }
    }
}

/// Fills `out` with pixels of `copy`, from the index `first` on and `step` apart.
#[inline(always)]
fn convert(copy: &Pixels, first: usize, step: isize, out: &mut [[f32; 3]]) {
    if step == 1 && copy.channels == 3 {
        let bytes = &copy.bytes[3 * first..];
        out.as_flattened_mut().iter_mut().zip(bytes).for_each(|(out, &byte)| *out = byte.into());
    } else {
        for (x, out) in (0..).zip(out) {
            *out = copy.at(first.wrapping_add_signed(x * step)).map(f32::from);
        }
    }
}

/// Does what `bilinear::blend` does, for a whole row. The two source rows are blended first,
/// because that vectorises.
#[inline(always)]
fn resample(
    copy: &Pixels,
    across: &[Tap],
    down: Tap,
    blended: &mut Vec<u16>,
    out: &mut [[f32; 3]],
) {
    let (ends, channels) = ([across[0], across[across.len() - 1]], copy.channels);
    let (left, right) = (ends[0].near.min(ends[1].near), ends[0].far.max(ends[1].far));
    let span = |y| &copy.row(y)[left as usize * channels..(right as usize + 1) * channels];
    let weight = down.weight as u16;
    let mix =
        |(&near, &far): (&u8, &u8)| u16::from(near) * (256 - weight) + u16::from(far) * weight;
    blended.clear();
    blended.extend(span(down.near).iter().zip(span(down.far)).map(mix));
    for (tap, out) in across.iter().zip(out) {
        for (colour, out) in out.iter_mut().enumerate() {
            let at = |x: u32| {
                u32::from(blended[(x - left) as usize * channels + colour.min(channels - 1)])
            };
            let sum = at(tap.near) * (256 - tap.weight) + at(tap.far) * tap.weight;
            *out = f32::from(((sum + 32768) >> 16) as u8);
        }
    }
}
