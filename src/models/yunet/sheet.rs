//! Small crops of an image, side by side on a contact sheet that the network takes as one image.
//!
//! A pass for each crop would be mostly padding at the coarser strides, on every processor.

use std::sync::Arc;

use rayon::prelude::*;

use super::passes::Pass;
use super::pixels::Pixels;
use super::plan::Plan;
use crate::types::{Rect, Size};

/// At this width, a row of the coarsest map fills a row of a GPU's block.
const WIDTH: u32 = 512;
/// Up to this height, a sheet is one batch on every processor.
const MAX_HEIGHT: u32 = 8192;

pub struct Sheet {
    pub size: Size,
    /// The crops, row by row. The space between them is black.
    pub crops: Vec<Crop>,
    /// The plan of one pass over the whole sheet.
    pub plan: Arc<Plan>,
}

#[derive(Clone, Copy)]
pub struct Crop {
    /// The pass whose view the crop shows. Anything beyond the image is black.
    pub pass: Pass,
    /// The crop's place on the sheet.
    pub place: Rect,
}

impl Sheet {
    /// Lays out crops for `passes`, in order, until the sheet is full. At least one always fits.
    /// The passes should be sorted from the largest down.
    pub fn new(passes: impl Iterator<Item = Pass>) -> Self {
        let (mut crops, mut height) = (Vec::<Crop>::new(), 0);
        for pass in passes {
            let size = pass.view.size;
            let (x, y) = match crops.last().map(|crop| crop.place) {
                Some(last) if last.right() as u32 + size.width <= WIDTH => {
                    (last.right() as i32, last.y)
                }
                _ if height + size.height <= MAX_HEIGHT => (0, height as i32),
                _ => break,
            };
            height = height.max(y as u32 + size.height);
            crops.push(Crop { pass, place: Rect::new(x, y, size.width, size.height) });
        }
        let size = Size::new(WIDTH, height);
        Self { size, crops, plan: Plan::single(size).into() }
    }

    /// The index of the crop that a point of the sheet lies in.
    pub fn crop_at(&self, point: [f64; 2]) -> Option<usize> {
        let [x, y] = point.map(|at| at.floor() as i64);
        let end = self.crops.partition_point(|crop| i64::from(crop.place.y) <= y);
        let mut row = (0..end)
            .rev()
            .take_while(|&index| self.crops[index].place.y == self.crops[end - 1].place.y);
        row.find(|&index| self.crops[index].place.contains(x, y))
    }

    /// Paints the sheet from the image's `copies`. `cuda/yunet/sheet.cuh` does the same.
    pub fn paint(&self, copies: &[Pixels]) -> Pixels<'static> {
        let channels = copies[0].channels;
        let row_bytes = WIDTH as usize * channels;
        let mut bytes = vec![0; self.size.area() * channels];
        let mut rest = &mut bytes[..];
        let bands = self.crops.chunk_by(|a, b| a.place.y == b.place.y).map(|crops| {
            let height = crops.iter().map(|crop| crop.place.height).fold(0, u32::max);
            let band = rest.split_off_mut(..height as usize * row_bytes);
            (crops, band.expect("the sheet is as high as its rows"))
        });
        bands.collect::<Vec<_>>().into_par_iter().for_each(|(crops, band)| {
            for Crop { pass, place } in crops {
                let (copy, transform) = (&copies[pass.halvings()], pass.transform());
                for (y, row) in (0..place.height).zip(band.chunks_mut(row_bytes)) {
                    let pixels = row[place.x as usize * channels..].chunks_exact_mut(channels);
                    for (x, pixel) in (0..place.width).zip(pixels) {
                        if transform.shows_image(copy.size, x, y) {
                            let colour = copy.in_view(transform, x, y);
                            pixel.iter_mut().zip(colour).for_each(|(old, new)| *old = new);
                        }
                    }
                }
            }
        });
        Pixels { size: self.size, channels, bytes: bytes.into() }
    }
}
