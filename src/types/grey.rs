//! Grey pixels with nothing between rows.

use std::borrow::Cow;

use super::Size;

/// What Haar and LBP cascades scan.
#[derive(Clone, Debug)]
pub struct Grey<'a> {
    pub size: Size,
    pub pixels: Cow<'a, [u8]>,
}

impl Grey<'_> {
    pub fn row(&self, y: u32) -> &[u8] {
        let width = self.size.width as usize;
        &self.pixels[y as usize * width..][..width]
    }

    #[inline]
    pub fn pixel(&self, x: u32, y: u32) -> u8 {
        self.pixels[y as usize * self.size.width as usize + x as usize]
    }

    /// OpenCV's `equalizeHist`.
    pub fn equalized(self) -> Self {
        let mut counts = [0usize; 256];
        for &pixel in self.pixels.iter() {
            counts[usize::from(pixel)] += 1;
        }
        let darkest = counts.iter().position(|&count| count > 0).unwrap_or(0);
        let brighter = self.pixels.len() - counts[darkest];
        if brighter == 0 {
            return self;
        }
        let gain = 255.0 / brighter as f32;
        let (mut table, mut so_far) = ([0u8; 256], 0);
        for value in darkest + 1..256 {
            so_far += counts[value];
            table[value] = (so_far as f32 * gain).round_ties_even() as u8;
        }
        let pixels = self.pixels.iter().map(|&pixel| table[usize::from(pixel)]).collect();
        Self { size: self.size, pixels }
    }
}
