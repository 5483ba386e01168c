//! Haar and LBP cascades in OpenCV's two XML layouts.

mod write;

use crate::models::common::storage::{Element, Numbers};
use crate::models::haar::cascade::{
    Branch, HaarTest, LbpTest, Node, Stage, StagedCascade, Test, Tree, WeightedRect,
};
use crate::models::haar::check::{MAX_TREE_NODES, check_node_count};
use crate::types::{Rect, Result, Size};
pub use write::write;

/// Reads either layout. Like OpenCV, it recognises the layout by its elements, since many files
/// have no `type_id`.
pub fn read(cascade: Element) -> Result<StagedCascade> {
    if cascade.find("stageType").is_some_and(|kind| kind.word() == "BOOST") {
        read_new_layout(cascade)
    } else if cascade.find("size").is_some() {
        read_old_layout(cascade)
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

/// The layout of `opencv_traincascade`: nodes are rows of numbers that refer to a list of features.
fn read_new_layout(cascade: Element) -> Result<StagedCascade> {
    let is_lbp = is_lbp(cascade)?;
    let window = Size::new(cascade.child("width")?.integer()?, cascade.child("height")?.integer()?);
    let stages = cascade.child("stages")?;
    let read_feature = if is_lbp { lbp_feature } else { haar_feature };
    let features = cascade.child("features")?.items().map(read_feature).collect::<Result<_>>()?;
    let mut reader = Reader { features, only_stumps: only_stumps(stages), nodes_read: 0 };
    let stages = stages.items().map(|stage| reader.stage(stage)).collect::<Result<_>>()?;
    StagedCascade::new(window, stages)
}

fn is_lbp(cascade: Element) -> Result<bool> {
    let kind = cascade.child("featureType")?;
    let (is_lbp, categories) = match kind.word() {
        "HAAR" => (false, 0),
        "LBP" => (true, 256),
        "HOG" => return Err(kind.error("is HOG, which is not supported (nor by OpenCV since 3.0)")),
        other => return Err(kind.error(format!("is {other}, not HAAR or LBP"))),
    };
    let count = cascade.child("featureParams")?.child("maxCatCount")?;
    if count.integer::<i32>()? != categories {
        return Err(count.error(format!("must be {categories} for {} features", kind.word())));
    }
    Ok(is_lbp)
}

/// A test that still lacks its node's threshold.
fn haar_feature(feature: Element) -> Result<Test> {
    haar_test(feature, 0.0).map(Test::Haar)
}

/// A test that still lacks its node's patterns.
fn lbp_feature(feature: Element) -> Result<Test> {
    let cell = feature.child("rect")?.numbers().exactly(rect)?;
    Ok(Test::Lbp(LbpTest { cell, patterns: [0; 8] }))
}

/// Whether every tree has just two leaves. OpenCV then ignores the links.
fn only_stumps(stages: Element) -> bool {
    let lists = stages.items().filter_map(|stage| stage.find("weakClassifiers"));
    let mut leaves = lists.flat_map(Element::items).filter_map(|tree| tree.find("leafValues"));
    leaves.all(|values| values.word().split_ascii_whitespace().count() == 2)
}

struct Reader {
    features: Vec<Test>,
    only_stumps: bool,
    nodes_read: usize,
}

impl Reader {
    fn stage(&mut self, stage: Element) -> Result<Stage> {
        let threshold = stage.child("stageThreshold")?.real()?;
        let trees = stage.child("weakClassifiers")?.items().map(|tree| self.tree(tree));
        Ok(Stage { threshold, trees: trees.collect::<Result<_>>()? })
    }

    fn tree(&mut self, tree: Element) -> Result<Tree> {
        let (rows, values) = (tree.child("internalNodes")?, tree.child("leafValues")?);
        let leaves = values.numbers().repeated(MAX_TREE_NODES + 1, Numbers::real)?;
        let nodes = rows.numbers().repeated(MAX_TREE_NODES, |row| self.node(rows, row, &leaves))?;
        if leaves.len() != nodes.len() + 1 {
            let (found, needed) = (leaves.len(), nodes.len() + 1);
            return Err(values.error(format!("has {found} numbers; its tree needs {needed}")));
        }
        self.nodes_read += nodes.len();
        check_node_count(self.nodes_read)?;
        Ok(Tree { nodes })
    }

    /// Reads the next node from `row`, which has the remaining numbers of the element `rows`.
    fn node(&self, rows: Element, row: &mut Numbers, leaves: &[f32]) -> Result<Node> {
        let missing =
            |noun, index| rows.error(format!("names {noun} {index}, which is out of range"));
        let links: [i32; 2] = [row.integer()?, row.integer()?];
        let [left, right] = if self.only_stumps { [0, -1] } else { links }.map(|link| {
            let index = link.unsigned_abs() as usize;
            match link {
                1.. => Ok(Branch::Node(index)),
                _ => leaves
                    .get(index)
                    .copied()
                    .map(Branch::Leaf)
                    .ok_or_else(|| missing("leaf", index)),
            }
        });
        let feature: usize = row.integer()?;
        let mut test =
            self.features.get(feature).ok_or_else(|| missing("feature", feature))?.clone();
        match &mut test {
            Test::Haar(test) => test.threshold = row.real()?,
            Test::Lbp(test) => {
                for word in &mut test.patterns {
                    // The same 32 bits may be spelt with or without a sign.
                    *word = row.integer::<i64>()? as u32;
                }
            }
        }
        Ok(Node { test, left: left?, right: right? })
    }
}

/// The layout of `opencv_haartraining`: each node holds its own feature.
fn read_old_layout(cascade: Element) -> Result<StagedCascade> {
    let sides = cascade.child("size")?.numbers();
    let window = sides.exactly(|sides| Ok(Size::new(sides.integer()?, sides.integer()?)))?;
    let stages = cascade.child("stages")?.items().map(old_stage).collect::<Result<_>>()?;
    StagedCascade::new(window, stages)
}

/// `<parent>` and `<next>` once let stages fork. OpenCV now ignores them and demands every stage.
fn old_stage(stage: Element) -> Result<Stage> {
    let threshold = stage.child("stage_threshold")?.real()?;
    let trees = stage.child("trees")?.items().map(old_tree).collect::<Result<_>>()?;
    Ok(Stage { threshold, trees })
}

fn old_tree(tree: Element) -> Result<Tree> {
    Ok(Tree { nodes: tree.items().map(old_node).collect::<Result<_>>()? })
}

fn old_node(node: Element) -> Result<Node> {
    let threshold = node.child("threshold")?.real()?;
    let mut test = haar_test(node.child("feature")?, threshold)?;
    // In this layout OpenCV drops a third rectangle whose weight is nearly zero.
    if test.rects.get(2).is_some_and(|third| third.weight.abs() < f32::EPSILON) {
        test.rects.pop();
    }
    Ok(Node {
        test: Test::Haar(test),
        left: old_branch(node, "left_val", "left_node")?,
        right: old_branch(node, "right_val", "right_node")?,
    })
}

fn old_branch(node: Element, leaf: &str, link: &str) -> Result<Branch> {
    match (node.find(leaf), node.find(link)) {
        (Some(value), _) => value.real().map(Branch::Leaf),
        (None, Some(index)) => index.integer().map(Branch::Node),
        (None, None) => Err(node.error(format!("has neither <{leaf}> nor <{link}>"))),
    }
}
