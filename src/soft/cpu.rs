//! The scan on the processor.

use rayon::prelude::*;

use super::channels::Channels;
use super::levels::{Ladder, Node, Tree};
use super::model::CHANNELS;
use super::plan::{Hit, Plan, Tile};
use crate::pool::Pool;
use crate::{ChannelRecipe, Image};

pub struct Scanner {
    recipe: ChannelRecipe,
    idle: Pool<Channels>,
}

/// A window that is still in the running.
#[derive(Clone, Copy)]
struct Window {
    /// Its corner's index in the integrals.
    origin: u32,
    score: i32,
}

impl Scanner {
    pub fn new(recipe: ChannelRecipe) -> Self {
        Self { recipe, idle: Pool::default() }
    }

    pub fn scan(&self, image: Image, plan: &Plan, ladder: &Ladder) -> Vec<Hit> {
        let mut channels = self.idle.take().unwrap_or_default();
        let sums = channels.integrals(image, plan.frame, self.recipe);
        let scan = |&tile: &Tile| {
            scan_tile(tile, &ladder.levels[tile.level as usize].trees, sums, plan.frame.pitch())
        };
        let hits = plan.tiles.par_iter().flat_map_iter(scan).collect();
        self.idle.put(channels);
        hits
    }
}

fn scan_tile(tile: Tile, trees: &[Tree], sums: &[u32], pitch: usize) -> Vec<Hit> {
    let row_len = (CHANNELS * pitch) as u32;
    let mut windows = Vec::with_capacity((tile.width * tile.height) as usize);
    for y in tile.y..tile.y + tile.height {
        let row = tile.x..tile.x + tile.width;
        windows.extend(row.map(|x| Window { origin: y * row_len + x, score: 0 }));
    }
    for tree in trees {
        vote(tree, &mut windows, sums, pitch);
        if windows.is_empty() {
            break;
        }
    }
    let hit = |Window { origin, score }| Hit {
        level: tile.level,
        x: origin % row_len,
        y: origin / row_len,
        score,
    };
    windows.into_iter().map(hit).collect()
}

/// Adds one tree's votes and drops the windows that it rejects.
///
/// A tree's choices are as good as random, so they select by index and never by branch.
fn vote(tree: &Tree, windows: &mut Vec<Window>, sums: &[u32], pitch: usize) {
    let [root, children @ ..] = tree.nodes.map(|node| Test::new(node, pitch));
    let mut kept = 0;
    for index in 0..windows.len() {
        let Window { origin, score } = windows[index];
        let sums = &sums[origin as usize..];
        let branch = root.outcome(sums);
        let score = score + tree.votes[2 * branch + children[branch].outcome(sums)];
        windows[kept] = Window { origin, score };
        kept += usize::from(score > tree.bound);
    }
    windows.truncate(kept);
}

/// A node whose corners are offsets in the integrals of one image size.
struct Test {
    corners: [usize; 4],
    threshold: u32,
}

impl Test {
    fn new(Node { top, bottom, left, right, threshold }: Node, pitch: usize) -> Self {
        let corners = [(top, left), (top, right), (bottom, left), (bottom, right)];
        Self { corners: corners.map(|(line, x)| line as usize * pitch + x as usize), threshold }
    }

    /// 1 if the rectangle's sum reaches the threshold, or else 0.
    fn outcome(&self, sums: &[u32]) -> usize {
        let [a, b, c, d] = self.corners;
        let sum = sums[d].wrapping_sub(sums[c]).wrapping_sub(sums[b].wrapping_sub(sums[a]));
        usize::from(sum >= self.threshold)
    }
}
