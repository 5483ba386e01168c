//! The layout of `opencv_haartraining`: each node holds its own feature.

use super::haar_test;
use crate::models::common::storage::Element;
use crate::models::haar::cascade::{Branch, Node, Stage, Staged, Test, Tree};
use crate::types::{Result, Size};

pub fn read(cascade: Element) -> Result<Staged> {
    let sides = cascade.child("size")?.numbers();
    let window = sides.exactly(|sides| Ok(Size::new(sides.integer()?, sides.integer()?)))?;
    let stages = cascade.child("stages")?.items().map(stage).collect::<Result<_>>()?;
    Staged::new(window, stages)
}

/// `<parent>` and `<next>` once let stages fork. OpenCV now ignores them and demands every stage.
fn stage(stage: Element) -> Result<Stage> {
    let threshold = stage.child("stage_threshold")?.real()?;
    let trees = stage.child("trees")?.items().map(tree).collect::<Result<_>>()?;
    Ok(Stage { threshold, trees })
}

fn tree(tree: Element) -> Result<Tree> {
    Ok(Tree { nodes: tree.items().map(node).collect::<Result<_>>()? })
}

fn node(node: Element) -> Result<Node> {
    let threshold = node.child("threshold")?.real()?;
    let mut test = haar_test(node.child("feature")?, threshold)?;
    // In this layout OpenCV takes a third weight that is nearly zero for none.
    if test.rects.get(2).is_some_and(|third| third.weight.abs() < f32::EPSILON) {
        test.rects.pop();
    }
    Ok(Node {
        test: Test::Haar(test),
        left: branch(node, "left_val", "left_node")?,
        right: branch(node, "right_val", "right_node")?,
    })
}

fn branch(node: Element, leaf: &str, link: &str) -> Result<Branch> {
    match (node.find(leaf), node.find(link)) {
        (Some(value), _) => value.real().map(Branch::Leaf),
        (None, Some(index)) => index.integer().map(Branch::Node),
        (None, None) => Err(node.error(format!("has neither <{leaf}> nor <{link}>"))),
    }
}
