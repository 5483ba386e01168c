//! The checks that every [`StagedCascade`](super::cascade::StagedCascade) has passed.

use std::mem::discriminant;

use super::cascade::{Branch, HaarTest, Node, Stage, Test, Tree};
use crate::types::{Error, Rect, Result, Size};

/// This limit and the next two keep a hostile file from taking much memory or time.
pub const MAX_WINDOW_SIDE: u32 = 1024;
/// OpenCV's largest cascade has 8,468 nodes.
pub const MAX_NODES: usize = 100_000;
/// A full tree of depth ten has 1,023 nodes.
pub const MAX_TREE_NODES: usize = 1024;
/// A Haar window needs a pixel inside its border, and an LBP one a 3 x 3 grid.
const MIN_WINDOW_SIDE: u32 = 3;

/// The outcome of a check. The error describes the fault, and callers add its location.
type Checked = std::result::Result<(), String>;

pub fn check_cascade(window: Size, stages: &[Stage]) -> Result<()> {
    check_node_count(stages.iter().flat_map(Stage::nodes).count())?;
    check_stages(window, stages).map_err(Error::Cascade)
}

fn check_stages(window: Size, stages: &[Stage]) -> Checked {
    let sides = MIN_WINDOW_SIDE..=MAX_WINDOW_SIDE;
    if !sides.contains(&window.width) || !sides.contains(&window.height) {
        let (min, max) = sides.into_inner();
        return Err(format!("the window is {window}; a side must be from {min} to {max}"));
    }
    require(!stages.is_empty(), "the cascade has no stages")?;
    check_each("stage", stages, |item| check_stage(item, window))?;
    let mut kinds = stages.iter().flat_map(Stage::nodes).map(|node| discriminant(&node.test));
    let first = kinds.next();
    require(kinds.all(|kind| Some(kind) == first), "the cascade mixes Haar and LBP features")
}

fn check_stage(stage: &Stage, window: Size) -> Checked {
    require(stage.threshold.is_finite(), "the threshold is not a finite number")?;
    require(!stage.trees.is_empty(), "it has no trees")?;
    check_each("tree", &stage.trees, |item| check_tree(item, window))
}

fn check_tree(Tree { nodes }: &Tree, window: Size) -> Checked {
    require(!nodes.is_empty(), "it has no nodes")?;
    if nodes.len() > MAX_TREE_NODES {
        return Err(format!("it has over {MAX_TREE_NODES} nodes, the limit"));
    }
    check_links(nodes)?;
    check_each("node", nodes, |item| check_node(item, window))
}

fn check_links(nodes: &[Node]) -> Checked {
    let mut parents = vec![0; nodes.len()];
    for (from, node) in nodes.iter().enumerate() {
        for to in [node.left, node.right].into_iter().filter_map(Branch::link) {
            if to <= from {
                return Err(format!("node {from} links back to node {to}, which makes a cycle"));
            }
            *parents.get_mut(to).ok_or_else(|| {
                format!("node {from} links to node {to}, which is out of range")
            })? += 1;
        }
    }
    match (1..nodes.len()).find(|&index| parents[index] != 1) {
        Some(index) => Err(format!("{} links lead to node {index}, not one", parents[index])),
        None => Ok(()),
    }
}

fn check_node(node: &Node, window: Size) -> Checked {
    for branch in [node.left, node.right] {
        if let Branch::Leaf(value) = branch {
            require(value.is_finite(), "a leaf is not a finite number")?;
        }
    }
    match &node.test {
        Test::Haar(test) => check_haar(test, window),
        Test::Lbp(test) => {
            let [x, y, width, height] = fields(test.cell);
            check_within(window, test.cell, [x, y, x + 3 * width, y + 3 * height], "grid of cells")
        }
    }
}

fn check_haar(test: &HaarTest, window: Size) -> Checked {
    require(test.threshold.is_finite(), "the threshold is not a finite number")?;
    if !(1..=3).contains(&test.rects.len()) {
        return Err(format!("a feature has 1 to 3 rectangles, not {}", test.rects.len()));
    }
    test.rects.iter().try_for_each(|part| {
        require(part.weight.is_finite(), "a weight is not a finite number")?;
        let [x, y, width, height] = fields(part.rect);
        if test.tilted {
            let edges = [x - height, y, x + width, y + width + height];
            check_within(window, part.rect, edges, "tilted rectangle")
        } else {
            check_within(window, part.rect, [x, y, x + width, y + height], "rectangle")
        }
    })
}

/// Checks that the `shape` which `rect` describes, and which has these edges, lies in the window.
fn check_within(
    window: Size,
    rect: Rect,
    [left, top, right, bottom]: [i64; 4],
    shape: &str,
) -> Checked {
    let [x, y, width, height] = fields(rect);
    let (columns, rows) = (i64::from(window.width), i64::from(window.height));
    if left < 0 || top < 0 || right > columns || bottom > rows || x >= columns || y >= rows {
        return Err(format!("the {shape} {x} {y} {width} {height} is outside the {window} window"));
    }
    Ok(())
}

fn fields(rect: Rect) -> [i64; 4] {
    [rect.x.into(), rect.y.into(), rect.width.into(), rect.height.into()]
}

/// Checks each item, and prefixes a fault with the item's `noun` and index.
fn check_each<T>(noun: &str, items: &[T], check: impl Fn(&T) -> Checked) -> Checked {
    items.iter().enumerate().try_for_each(|(index, item)| {
        check(item).map_err(|fault| format!("{noun} {index}: {fault}"))
    })
}

fn require(holds: bool, fault: &str) -> Checked {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

pub fn check_node_count(nodes: usize) -> Result<()> {
    if nodes > MAX_NODES {
        return Err(Error::Cascade(format!("the cascade has over {MAX_NODES} nodes, the limit")));
    }
    Ok(())
}
