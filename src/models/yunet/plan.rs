//! All the geometry for one image size: passes, cut into tiles that bound the memory of a scan.

use std::ops::Range;

use super::network::{CELL, HALO};
use super::passes::Pass;
use crate::models::common::region::Region;
use crate::models::common::tiles::{batches, cover};
use crate::types::{Rect, Result, Settings, Size};

/// The cells that vote for a face lie around its centre, within this many pixels of their pass.
const VOTER_DISTANCE: u32 = 128;

pub struct Plan {
    pub passes: Vec<Pass>,
    pub tiles: Vec<Tile>,
    /// Runs of tiles that are in memory together.
    pub batches: Vec<Range<usize>>,
    pub region: Region,
}

/// A part of a pass that the network takes as a whole image. Its edges are all at multiples of a
/// cell.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    pub pass: usize,
    /// The area in the view's pixels. Pixels beyond the view are black.
    pub area: Rect,
    /// The part whose outputs count. With the halo around it, they equal those of the uncut pass.
    pub core: Rect,
}

impl Plan {
    /// Plans a plain search. No batch has more than `batch_pixels`, provided that one cell with its
    /// halo fits in that many.
    pub fn new(image: Size, settings: &Settings, batch_pixels: usize) -> Result<Self> {
        Ok(Self::of(Pass::all(image, settings)?, Region::new(settings, image)?, batch_pixels))
    }

    /// Plans one pass over the image as it is, in one tile.
    pub fn single(image: Size) -> Self {
        Self::of(vec![Pass::plain(image)], Region::whole(image), usize::MAX)
    }

    pub fn of(passes: Vec<Pass>, region: Region, batch_pixels: usize) -> Self {
        let mut tiles = Vec::new();
        for (index, pass) in passes.iter().enumerate() {
            let whole = in_whole_cells(Rect::covering(pass.view.size));
            let near_region = region.bounds().and_then(|bounds| {
                in_whole_cells(pass.area_from_image(bounds).grown(VOTER_DISTANCE))
                    .intersection(whole)
            });
            for core in near_region.into_iter().flat_map(|area| cut(area, whole, batch_pixels)) {
                tiles.push(Tile { pass: index, area: with_halo(core, whole), core });
            }
        }
        let batches = batches(tiles.iter().map(|tile| tile.area.area()), batch_pixels, usize::MAX);
        Self { batches, passes, tiles, region }
    }

    /// How many halved copies the passes need.
    pub fn halvings(&self) -> usize {
        self.passes.last().map_or(0, Pass::halvings)
    }

    /// The number of pixels in the largest batch.
    pub fn batch_pixels(&self) -> usize {
        let pixels = |batch: &Range<usize>| {
            self.tiles[batch.clone()].iter().map(|tile| tile.area.area()).sum()
        };
        self.batches.iter().map(pixels).max().unwrap_or(0)
    }
}

fn in_whole_cells(area: Rect) -> Rect {
    let start = |at: i32| at.div_euclid(CELL as i32) * CELL as i32;
    let (x, y) = (start(area.x), start(area.y));
    let side = |start: i32, end: i64| ((end - i64::from(start)) as u32).next_multiple_of(CELL);
    Rect::new(x, y, side(x, area.right()), side(y, area.bottom()))
}

fn with_halo(core: Rect, whole: Rect) -> Rect {
    core.grown(HALO).intersection(whole).expect("a core lies in its pass")
}

/// Cuts `wanted` into cores that each have at most `max_pixels` with their halo. The cores are kept
/// nearly square, since squares have the least halo for their area.
fn cut(wanted: Rect, whole: Rect, max_pixels: usize) -> Vec<Rect> {
    let (mut columns, mut rows) = (1, 1);
    loop {
        let part = |side: u32, parts| side.div_ceil(parts).next_multiple_of(CELL);
        let shape = Size::new(part(wanted.width, columns), part(wanted.height, rows));
        let fits = |core| with_halo(core, whole).area() <= max_pixels;
        if shape == Size::new(CELL, CELL) || cover(wanted, shape).all(fits) {
            return cover(wanted, shape).collect();
        }
        *if shape.width > shape.height { &mut columns } else { &mut rows } += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_batch_is_over_the_limit_and_cores_cover_each_pass_once() {
        const LIMIT: usize = 1 << 22;
        for (width, height) in [(33, 5), (6000, 4000), (16320, 12240), (1 << 22, 9), (40, 1 << 20)]
        {
            let plan = Plan::new(Size::new(width, height), &Settings::default(), LIMIT).unwrap();
            assert!((1..=LIMIT).contains(&plan.batch_pixels()));
            for (index, pass) in plan.passes.iter().enumerate() {
                let cores = plan
                    .tiles
                    .iter()
                    .filter(|tile| tile.pass == index)
                    .map(|tile| tile.core.area());
                assert_eq!(
                    cores.sum::<usize>(),
                    in_whole_cells(Rect::covering(pass.view.size)).area()
                );
            }
        }
    }

    #[test]
    fn only_the_surroundings_of_a_region_are_searched() {
        let settings =
            Settings { regions: vec![Rect::new(3000, 2000, 100, 100)], ..Settings::default() };
        let plan = Plan::new(Size::new(6000, 4000), &settings, usize::MAX).unwrap();
        assert!(plan.batch_pixels() < 6000 * 4000 / 8, "{}", plan.batch_pixels());
    }
}
