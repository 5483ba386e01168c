//! Regions of interest: where a window's centre may lie.

use crate::types::{Error, Mask, Rect, Result, Settings, Size};

/// The union of the settings' rectangles and mask, within one image.
#[derive(Debug)]
pub struct Region {
    rects: Vec<Rect>,
    /// The mask, with the bounds of its pixels that are set.
    mask: Option<(Mask, Rect)>,
}

impl Region {
    /// Without rectangles or a mask, the region is the whole image.
    pub fn new(settings: &Settings, image: Size) -> Result<Self> {
        let whole = Rect::covering(image);
        let mut rects: Vec<Rect> =
            settings.regions.iter().filter_map(|rect| rect.intersection(whole)).collect();
        match &settings.mask {
            Some(Mask { size, .. }) if *size != image => {
                return Err(Error::Image(format!("the mask is {size} but the image is {image}")));
            }
            None if settings.regions.is_empty() => rects.push(whole),
            _ => {}
        }
        let mask = settings.mask.as_ref().and_then(|mask| Some((mask.clone(), bounds_of(mask)?)));
        Ok(Self { rects, mask })
    }

    pub fn whole(image: Size) -> Self {
        Self { rects: vec![Rect::covering(image)], mask: None }
    }

    /// The smallest rectangle that holds the region, or `None` if the region is empty.
    pub fn bounds(&self) -> Option<Rect> {
        let mask_bounds = self.mask.as_ref().map(|(_, bounds)| *bounds);
        self.rects.iter().copied().chain(mask_bounds).reduce(Rect::union)
    }

    /// Whether any pixel of `area` is in the region.
    pub fn touches(&self, area: Rect) -> bool {
        let in_mask = |(mask, bounds): &(Mask, Rect)| {
            area.intersection(*bounds).is_some_and(|part| {
                let rows = rows_of(mask).skip(part.y as usize).take(part.height as usize);
                rows.map(|row| &row[part.x as usize..][..part.width as usize]).any(any_set)
            })
        };
        self.rects.iter().any(|rect| rect.intersection(area).is_some())
            || self.mask.iter().any(in_mask)
    }

    /// Whether the centre of `window` is in the region.
    pub fn keeps(&self, window: Rect) -> bool {
        self.touches(window.centre_pixel())
    }
}

fn rows_of(mask: &Mask) -> impl Iterator<Item = &[u8]> {
    mask.pixels.chunks_exact(mask.size.width.max(1) as usize)
}

/// Unlike `any`, a fold has no early exit and so vectorises.
fn any_set(pixels: &[u8]) -> bool {
    pixels.iter().fold(0, |set, pixel| set | pixel) != 0
}

fn bounds_of(mask: &Mask) -> Option<Rect> {
    let span = |(y, row): (usize, &[u8])| {
        let left = row.iter().position(|&pixel| pixel != 0)?;
        let right = row.iter().rposition(|&pixel| pixel != 0)?;
        Some(Rect::new(left as i32, y as i32, (right - left + 1) as u32, 1))
    };
    rows_of(mask).enumerate().filter_map(span).reduce(Rect::union)
}
