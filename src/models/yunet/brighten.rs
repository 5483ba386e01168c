//! Brightening the dark parts of an image, where the network would miss faces that anyone could
//! bring out with a photo editor. `cuda/yunet/brighten.cuh` does the same.
//!
//! The image is cut into zones. Each gets the gain that makes the brightest spot in and around it
//! nearly white, and a pixel's gain is blended from the four nearest zones. So no well-lit face is
//! burnt out, and a lamp or a window limits the gain only in its own surroundings.

use rayon::prelude::*;

use super::pixels::Pixels;
use crate::models::common::bilinear::Tap;
use crate::types::Size;

/// Zones with a spot this bright stay as they are.
const BRIGHT: u32 = 224;
/// A spot is as bright as the darkest of this many samples, one above the other. Hot pixels and
/// stars are smaller, and any face is larger.
const SPOT_ROWS: u32 = 4;
/// A gain of 1, in fixed point.
const UNIT_GAIN: u32 = 256;
/// A higher gain would bring out only noise.
const MAX_GAIN: u32 = 32 * UNIT_GAIN;
/// The most zones along a side of the image.
const MAX_ZONES: u32 = 32;
/// The least side of a zone, in pixels. Smaller zones would flatten the shading of a face.
const LEAST_SIDE: u32 = 32;

/// The square zones of an image, row by row. Those at the right and the bottom may be cut short.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Zones {
    side: u32,
    columns: u32,
    rows: u32,
}

impl Zones {
    pub fn of(Size { width, height }: Size) -> Self {
        let side =
            width.max(height).div_ceil(MAX_ZONES).max(LEAST_SIDE).next_multiple_of(SPOT_ROWS);
        Self { side, columns: width.div_ceil(side), rows: height.div_ceil(side) }
    }

    pub fn count(self) -> usize {
        (self.columns * self.rows) as usize
    }

    /// Where a pixel lies among the middles of `count` zones along one axis.
    fn tap(self, at: u32, count: u32) -> Tap {
        let position = at.saturating_sub(self.side / 2);
        Tap::clamped(position / self.side, position % self.side * 256 / self.side, count)
    }

    /// The brightest spot of each zone.
    fn peaks(self, image: &Pixels) -> Vec<u8> {
        let (side, row_bytes) = (self.side as usize, image.row(0).len());
        let bands = image.bytes.par_chunks(side * row_bytes).flat_map_iter(|band| {
            let (mut peaks, mut spots) = (vec![0; self.columns as usize], vec![0; row_bytes]);
            for rows in band.chunks(SPOT_ROWS as usize * row_bytes) {
                spots.fill(u8::MAX);
                for row in rows.chunks(row_bytes) {
                    spots.iter_mut().zip(row).for_each(|(spot, &sample)| *spot = sample.min(*spot));
                }
                for (peak, part) in peaks.iter_mut().zip(spots.chunks(side * image.channels)) {
                    *peak = part.iter().copied().fold(*peak, u8::max);
                }
            }
            peaks
        });
        bands.collect()
    }

    /// The gain of one zone, from the brightest spot in it and in its eight neighbours.
    fn gain(self, peaks: &[u8], zone: u32) -> u32 {
        let around = |at: u32, count: u32| at.saturating_sub(1)..count.min(at + 2);
        let near = around(zone / self.columns, self.rows).flat_map(|row| {
            around(zone % self.columns, self.columns).map(move |column| row * self.columns + column)
        });
        let peak = near.map(|zone| peaks[zone as usize]).fold(1, u8::max);
        (BRIGHT * UNIT_GAIN / u32::from(peak)).clamp(UNIT_GAIN, MAX_GAIN)
    }
}

pub fn brighten(image: &mut Pixels) {
    let (zones, channels, row_bytes) = (Zones::of(image.size), image.channels, image.row(0).len());
    let peaks = zones.peaks(image);
    let gains: Vec<_> = (0..peaks.len() as u32).map(|zone| zones.gain(&peaks, zone)).collect();
    let across: Vec<_> = (0..image.size.width).map(|x| zones.tap(x, zones.columns)).collect();

    let rows = image.bytes.to_mut().par_chunks_mut(row_bytes).enumerate();
    rows.with_min_len(16).for_each(|(y, row)| {
        let (down, mut in_row) = (zones.tap(y as u32, zones.rows), [0; MAX_ZONES as usize]);
        for (column, gain) in (0..zones.columns).zip(&mut in_row) {
            *gain = blended(down, |row| gains[(row * zones.columns + column) as usize]);
        }
        let gains = across.iter().map(|&tap| blended(tap, |column| in_row[column as usize]));
        if channels == 1 { amplify::<1>(row, gains) } else { amplify::<3>(row, gains) }
    });
}

fn blended(tap: Tap, gain: impl Fn(u32) -> u32) -> u32 {
    (gain(tap.near) * (256 - tap.weight) + gain(tap.far) * tap.weight) / 256
}

fn amplify<const CHANNELS: usize>(row: &mut [u8], gains: impl Iterator<Item = u32>) {
    for (pixel, gain) in row.as_chunks_mut::<CHANNELS>().0.iter_mut().zip(gains) {
        let amplified = |sample| (u32::from(sample) * gain + UNIT_GAIN / 2) / UNIT_GAIN;
        *pixel = pixel.map(|sample| amplified(sample).min(255) as u8);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::Image;

    fn brightened(row: &[u8]) -> Vec<u8> {
        let mut image = Pixels::of(Image::grey(row.len() as u32, 1, row).unwrap());
        brighten(&mut image);
        image.bytes.into_owned()
    }

    #[test]
    fn the_gain_is_between_one_and_the_limit() {
        assert_eq!(brightened(&[0, 7, 14]), [0, 112, 224]);
        assert_eq!(brightened(&[0, 1, 2]), [0, 32, 64]);
        assert_eq!(brightened(&[0, 7, 255]), [0, 7, 255]);
    }

    #[test]
    fn a_speck_holds_back_nothing() {
        let mut image = Pixels::of(Image::grey(1, 4, &[255, 255, 14, 255]).unwrap());
        brighten(&mut image);
        assert_eq!(*image.bytes, [255, 255, 224, 255]);
    }

    #[test]
    fn a_lamp_holds_back_only_its_surroundings() {
        let mut row = [14; 200];
        row[31] = 255;
        let row = brightened(&row);
        assert_eq!([row[0], row[31], row[48], row[80], row[199]], [14, 255, 14, 224, 224]);
        assert!(row[32..].is_sorted());
    }
}
