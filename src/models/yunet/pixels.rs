//! The image and its halved copies, on the host.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::models::common::bilinear::{Tap, blend};
use crate::models::common::view::Transform;
use crate::types::{Image, Size};

/// Grey or RGB pixels with no gaps between rows.
pub struct Pixels<'a> {
    pub size: Size,
    /// The number of channels, 1 or 3.
    pub channels: usize,
    pub bytes: Cow<'a, [u8]>,
}

/// The size of a halved copy. An odd side is rounded up.
pub fn half_of(size: Size) -> Size {
    Size::new(size.width.div_ceil(2), size.height.div_ceil(2))
}

impl<'a> Pixels<'a> {
    pub fn of(image: Image<'a>) -> Self {
        let (channels, bytes) = image.samples().into_bytes();
        Self { size: image.size(), channels, bytes }
    }

    pub fn row(&self, y: u32) -> &[u8] {
        let length = self.size.width as usize * self.channels;
        &self.bytes[y as usize * length..][..length]
    }

    /// The red, green and blue of a view's pixel.
    #[inline]
    pub fn in_view(&self, transform: Transform, x: u32, y: u32) -> [u8; 3] {
        let [across, down] = transform.taps(self.size, x, y);
        let pixel = |x: u32, y: u32| self.at(y as usize * self.size.width as usize + x as usize);
        let corners = [down.near, down.far].map(|y| [across.near, across.far].map(|x| pixel(x, y)));
        let [across, down] = [across, down].map(|tap| Tap { near: 0, far: 1, ..tap });
        [0, 1, 2].map(|colour| blend(across, down, |x, y| corners[y as usize][x as usize][colour]))
    }

    /// The red, green and blue of the pixel at `index`.
    #[inline]
    pub fn at(&self, index: usize) -> [u8; 3] {
        if self.channels == 1 { [self.bytes[index]; 3] } else { self.bytes.as_chunks().0[index] }
    }

    /// Gives these pixels and then `halvings` copies, each half the size of the one before.
    pub fn with_copies(self, halvings: usize) -> Vec<Self> {
        let mut copies = vec![self];
        for last in 0..halvings {
            copies.push(copies[last].halved());
        }
        copies
    }

    /// Takes the rounded mean of each 2x2 block of pixels. An odd side's last pixel counts twice.
    fn halved(&self) -> Self {
        let (size, channels) = (half_of(self.size), self.channels);
        let mut bytes = vec![0; size.area() * channels];
        let rows = bytes.par_chunks_mut(size.width as usize * channels).enumerate();
        rows.with_min_len(16).for_each_init(Vec::new, |means, (y, half)| {
            let rows = [0, 1].map(|down| self.row((2 * y as u32 + down).min(self.size.height - 1)));
            if channels == 1 {
                halve::<1>(rows, means, half)
            } else {
                halve::<3>(rows, means, half)
            }
        });
        Self { size, channels, bytes: bytes.into() }
    }
}

/// Makes one halved row of two rows. Taking the mean at every pixel vectorises, so it is faster to
/// do that and then keep every second mean.
fn halve<const CHANNELS: usize>([upper, lower]: [&[u8]; 2], means: &mut Vec<u8>, half: &mut [u8]) {
    let columns = |start: usize| {
        upper[start..].iter().zip(&lower[start..]).map(|(&a, &b)| u16::from(a) + u16::from(b))
    };
    let mean = |(left, right): (u16, u16)| ((left + right + 2) >> 2) as u8;
    means.clear();
    means.extend(columns(0).zip(columns(CHANNELS)).map(mean));
    means.extend(columns(upper.len() - CHANNELS).map(|last| mean((last, last))));
    let kept = means.as_chunks::<CHANNELS>().0.iter().step_by(2);
    half.as_chunks_mut().0.iter_mut().zip(kept).for_each(|(pixel, mean)| *pixel = *mean);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halving_rounds_and_repeats_an_odd_edge() {
        let image = Image::grey(3, 3, &[0, 1, 10, 1, 0, 21, 100, 200, 255]).unwrap();
        let copies = Pixels::of(image).with_copies(2);
        assert_eq!(*copies[1].bytes, [1, 16, 150, 255]);
        assert_eq!(*copies[2].bytes, [106]);
    }
}
