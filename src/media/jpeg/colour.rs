//! A JPEG's colours, where the picture needs others than the search.

use fearless_simd::{Level, dispatch};
use libjpeg_turbo_rs::PixelFormat;

use crate::media::metadata::inks_to_srgb;

/// Makes YCbCr into RGB by libjpeg's arithmetic, and returns the luma. That spares decoding twice.
pub fn split_off_luma(pixels: &mut [u8]) -> Vec<u8> {
    let mut lumas = vec![0; pixels.len() / 3];
    dispatch!(Level::new(), _ => convert(pixels.as_chunks_mut().0, &mut lumas));
    lumas
}

#[inline(always)]
fn convert(pixels: &mut [[u8; 3]], lumas: &mut [u8]) {
    for (pixel, luma) in pixels.iter_mut().zip(lumas) {
        *luma = pixel[0];
        let (cb, cr) = (i32::from(pixel[1]) - 128, i32::from(pixel[2]) - 128);
        let level =
            |scaled: i32| (i32::from(*luma) + ((scaled + 0x8000) >> 16)).clamp(0, 255) as u8;
        *pixel = [level(91881 * cr), level(-22554 * cb - 46802 * cr), level(116130 * cb)];
    }
}

/// The RGB of a CMYK or YCCK file, as its `profile` says that it prints.
pub fn printed(jpeg: &[u8], profile: &[u8]) -> Option<Vec<u8>> {
    let mut inks = libjpeg_turbo_rs::decompress_to(jpeg, PixelFormat::Cmyk).ok()?.data;
    // Adobe stores 0 for full ink, and every other writer follows.
    inks.iter_mut().for_each(|ink| *ink = !*ink);
    inks_to_srgb(&inks, profile)
}
