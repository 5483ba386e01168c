//! Haar and LBP cascades in OpenCV's two XML layouts.

mod new_layout;
mod old_layout;
mod write;

pub use write::write;

use crate::models::common::storage::Element;
use crate::models::common::storage::numbers::Numbers;
use crate::models::haar::cascade::{HaarTest, Staged, WeightedRect};
use crate::types::{Rect, Result};

/// Like OpenCV, tells the layout by its elements: many files have no `type_id`.
pub fn read(cascade: Element) -> Result<Staged> {
    if cascade.find("stageType").is_some_and(|kind| kind.word() == "BOOST") {
        new_layout::read(cascade)
    } else if cascade.find("size").is_some() {
        old_layout::read(cascade)
    } else {
        Err(cascade.error("is not a cascade: it has neither a <stageType> of BOOST nor a <size>"))
    }
}

fn haar_test(feature: Element, threshold: f32) -> Result<HaarTest> {
    let list = feature.child("rects")?;
    let mut rects = Vec::with_capacity(3);
    for item in list.items() {
        rects.push(item.numbers().exactly(weighted_rect)?);
    }
    if rects.len() > 3 {
        return Err(list.error(format!("has {} rectangles; 3 is the most", rects.len())));
    }
    let tilted = feature.find("tilted").map_or(Ok(0), Element::integer::<i32>)? != 0;
    Ok(HaarTest::new(rects, tilted, threshold))
}

fn weighted_rect(numbers: &mut Numbers) -> Result<WeightedRect> {
    Ok(WeightedRect { rect: rect(numbers)?, weight: numbers.real()? })
}

fn rect(numbers: &mut Numbers) -> Result<Rect> {
    Ok(Rect::new(numbers.integer()?, numbers.integer()?, numbers.integer()?, numbers.integer()?))
}
