//! Reading a soft cascade from OpenCV's storage XML.

use super::cascade::{CHANNELS, Feature, Octave, Soft, SoftTree, Split};
use crate::models::common::storage::{Element, Numbers};
use crate::types::{ChannelRecipe, Result, Size};

/// This limit keeps the sum of any rectangle, at any scale, within 32 bits.
const MAX_WINDOW_SIDE: i32 = 512;
const MAX_SHRINKAGE: i32 = 16;
/// An octave is at most 2 to this power times larger or smaller than the window.
const MAX_EXPONENT: i32 = 8;
const MAX_OCTAVES: usize = 2 * MAX_EXPONENT as usize + 1;
/// The most trees in one octave. Published models have 1,024 or 2,000.
const MAX_TREES: usize = 8192;

/// The facts about a cascade that are needed to read a feature's rectangle.
#[derive(Clone, Copy)]
struct RectFormat {
    window: Size,
    shrinkage: u32,
    /// Whether the last two numbers are a corner, not a size.
    corners: bool,
}

pub fn is_soft(cascade: Element) -> bool {
    cascade.find("featureType").is_some_and(|kind| matches!(kind.word(), "ICF" | "HOG6MagLuv"))
}

pub fn read(cascade: Element) -> Result<Soft> {
    let stage_type = cascade.child("stageType")?;
    if stage_type.word() != "BOOST" {
        return Err(stage_type.error("is not BOOST"));
    }
    let positive = |name, most| within(cascade.child(name)?, 1, most).map(i32::unsigned_abs);
    let window =
        Size::new(positive("width", MAX_WINDOW_SIDE)?, positive("height", MAX_WINDOW_SIDE)?);
    let shrinkage = positive("shrinkage", MAX_SHRINKAGE)?;
    let corners = cascade.find("featureFormat").is_some_and(|format| format.word() == "BOX");
    let format = RectFormat { window, shrinkage, corners };
    let octaves = list(cascade.child("octaves")?, MAX_OCTAVES, |item| octave(item, format))?;
    let recipe = if corners { ChannelRecipe::Blurred } else { ChannelRecipe::Sobel };
    Ok(Soft { window, shrinkage, recipe, octaves })
}

fn octave(octave: Element, format: RectFormat) -> Result<Octave> {
    let exponent = within(octave.child("scale")?, -MAX_EXPONENT, MAX_EXPONENT)?;
    let features =
        list(octave.child("features")?, 3 * MAX_TREES, |item| feature(item, format, exponent))?;
    let trees = list(octave.child("trees")?, MAX_TREES, |item| tree(item, &features))?;
    let weaks = octave.child("weaks")?;
    if weaks.integer::<usize>()? != trees.len() {
        let (stated, found) = (weaks.word(), trees.len());
        return Err(weaks.error(format!("is {stated}, but the number of trees is {found}")));
    }
    Ok(Octave { exponent, trees })
}

fn feature(feature: Element, format: RectFormat, exponent: i32) -> Result<Feature> {
    let channel = within(feature.child("channel")?, 0, CHANNELS as i32 - 1)?.unsigned_abs();
    let rect = feature.child("rect")?;
    let [left, top, mut right, mut bottom] =
        rect.numbers().exactly(|row| array(|| row.integer::<i32>().map(i64::from)))?;
    if !format.corners {
        (right, bottom) = (left + right, top + bottom);
    }
    if right <= left || bottom <= top {
        return Err(rect.error("is empty"));
    }
    let cells = |side| (f64::from(side) * 2f64.powi(exponent)) as i64 / i64::from(format.shrinkage);
    let (columns, rows) = (cells(format.window.width), cells(format.window.height));
    if left < 0 || top < 0 || right > columns || bottom > rows {
        return Err(rect.error(format!("leaves the octave's window of {columns}x{rows} cells")));
    }
    Ok(Feature { channel, edges: [left, top, right, bottom].map(|edge| edge as u32) })
}

fn tree(tree: Element, features: &[Feature]) -> Result<SoftTree> {
    let splits = tree.child("internalNodes")?;
    let split = |row: &mut Numbers| -> Result<Split> {
        // Splits are taken by position, as some links in OpenCV's own model are nonsense.
        let _links = (row.real()?, row.real()?);
        let (index, last) = (row.integer::<usize>()?, features.len() - 1);
        let unknown = || splits.error(format!("names feature {index}, but the last is {last}"));
        Ok(Split { feature: *features.get(index).ok_or_else(unknown)?, threshold: row.real()? })
    };
    Ok(SoftTree {
        splits: splits.numbers().exactly(|row| Ok([split(row)?, split(row)?, split(row)?]))?,
        votes: tree.child("leafValues")?.numbers().exactly(|row| array(|| row.real()))?,
        bound: tree.child("treeThreshold")?.real()?,
    })
}

fn within(element: Element, least: i32, most: i32) -> Result<i32> {
    match element.integer()? {
        value if (least..=most).contains(&value) => Ok(value),
        value => Err(element.error(format!("is {value}; it must be from {least} to {most}"))),
    }
}

fn list<T>(list: Element, most: usize, read: impl Fn(Element) -> Result<T>) -> Result<Vec<T>> {
    match list.items().count() {
        0 => Err(list.error("is empty")),
        count if count > most => Err(list.error(format!("has over {most} items, the limit"))),
        _ => list.items().map(read).collect(),
    }
}

fn array<T>(mut next: impl FnMut() -> Result<T>) -> Result<[T; 4]> {
    Ok([next()?, next()?, next()?, next()?])
}
