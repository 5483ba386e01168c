//! Writes the new layout, with a feature for each node.

use std::fmt::{self, Display, Formatter};

use crate::models::haar::cascade::{Branch, Stage, StagedCascade, Test, Tree};
use crate::types::{Rect, Size};

pub fn write(cascade: &StagedCascade) -> String {
    fmt::from_fn(|out| write_document(out, cascade)).to_string()
}

fn write_document(out: &mut Formatter, cascade: &StagedCascade) -> fmt::Result {
    write_header(out, cascade)?;
    writeln!(out, "  <stages>")?;
    let mut next_feature = 0;
    for stage in cascade.stages() {
        write_stage(out, stage, &mut next_feature)?;
    }
    writeln!(out, "  </stages>\n  <features>")?;
    for node in cascade.nodes() {
        write_feature(out, &node.test)?;
    }
    writeln!(out, "  </features>\n</cascade>\n</opencv_storage>")
}

fn write_header(out: &mut Formatter, cascade: &StagedCascade) -> fmt::Result {
    let (kind, categories) = if cascade.is_lbp() { ("LBP", 256) } else { ("HAAR", 0) };
    let Size { width, height } = cascade.window();
    let stages = cascade.stages().len();
    let max_trees = cascade.stages().iter().map(|stage| stage.trees.len()).fold(0, usize::max);
    writeln!(
        out,
        r#"<?xml version="1.0"?>
<opencv_storage>
<cascade type_id="opencv-cascade-classifier">
  <stageType>BOOST</stageType>
  <featureType>{kind}</featureType>
  <height>{height}</height>
  <width>{width}</width>
  <stageParams><maxWeakCount>{max_trees}</maxWeakCount></stageParams>
  <featureParams><maxCatCount>{categories}</maxCatCount></featureParams>
  <stageNum>{stages}</stageNum>"#
    )
}

fn write_stage(out: &mut Formatter, stage: &Stage, next_feature: &mut usize) -> fmt::Result {
    writeln!(out, "    <_>\n      <maxWeakCount>{}</maxWeakCount>", stage.trees.len())?;
    writeln!(out, "      <stageThreshold>{}</stageThreshold>", real(stage.threshold))?;
    writeln!(out, "      <weakClassifiers>")?;
    for tree in &stage.trees {
        write_tree(out, tree, *next_feature)?;
        *next_feature += tree.nodes.len();
    }
    writeln!(out, "      </weakClassifiers>\n    </_>")
}

fn write_tree(out: &mut Formatter, tree: &Tree, first_feature: usize) -> fmt::Result {
    let mut leaves = Vec::new();
    write!(out, "        <_>\n          <internalNodes>")?;
    for (feature, node) in (first_feature..).zip(&tree.nodes) {
        let [left, right] = [node.left, node.right].map(|branch| match branch {
            Branch::Node(index) => index as isize,
            Branch::Leaf(value) => {
                leaves.push(real(value).to_string());
                1 - leaves.len() as isize
            }
        });
        write!(out, "\n            {left} {right} {feature}")?;
        match &node.test {
            Test::Haar(test) => write!(out, " {}", real(test.threshold))?,
            Test::Lbp(test) => {
                test.patterns.iter().try_for_each(|word| write!(out, " {}", word.cast_signed()))?;
            }
        }
    }
    writeln!(out, "</internalNodes>\n          <leafValues>{}</leafValues></_>", leaves.join(" "))
}

fn write_feature(out: &mut Formatter, test: &Test) -> fmt::Result {
    match test {
        Test::Haar(test) => {
            write!(out, "    <_>\n      <rects>")?;
            for part in &test.rects {
                write!(out, "\n        <_>{} {}</_>", rect(part.rect), real(part.weight))?;
            }
            writeln!(out, "</rects>\n      <tilted>{}</tilted></_>", u8::from(test.tilted))
        }
        Test::Lbp(test) => writeln!(out, "    <_><rect>{}</rect></_>", rect(test.cell)),
    }
}

fn rect(Rect { x, y, width, height }: Rect) -> impl Display {
    fmt::from_fn(move |out| write!(out, "{x} {y} {width} {height}"))
}

/// Writes nine digits, so that every f32 survives being parsed as an f64 and then narrowed. Its
/// shortest spelling does not always.
fn real(value: f32) -> impl Display {
    fmt::from_fn(move |out| write!(out, "{value:.8e}"))
}
