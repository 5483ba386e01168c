//! Writes NVBIN in the current encoding, with its records in the order that NCV gives them.

use bytemuck::{Zeroable, bytes_of, cast_slice};

use super::{
    FIRST_RECT_MASK, Header, LEFT_IS_LEAF, NodeRecord, RECT_COUNT_SHIFT, RIGHT_IS_LEAF, RectRecord,
    StageRecord, TILTED, VERSION, Word,
};
use crate::models::haar::cascade::{Branch, Node, Stage, Staged, Test, Tree, WeightedRect};
use crate::models::haar::limits::MAX_NODES;
use crate::types::{Error, Rect, Result};

// So no cascade that loads has a rectangle that a descriptor cannot point to.
const _: () = assert!(3 * MAX_NODES <= FIRST_RECT_MASK as usize);

pub fn write(cascade: &Staged) -> Result<Vec<u8>> {
    let mut records = Records { trees: cascade.trees().count(), ..Records::default() };
    for stage in cascade.stages() {
        records.add_stage(stage)?;
    }
    let header = records.header(cascade);
    let Records { stages, roots, inner_nodes, rects, .. } = &records;
    let nodes = [roots.as_slice(), inner_nodes].concat();
    Ok([bytes_of(&header), cast_slice(stages), cast_slice(&nodes), cast_slice(rects)].concat())
}

#[derive(Default)]
struct Records {
    /// The number of trees in the whole cascade, and so the index of the first inner node.
    trees: usize,
    stages: Vec<StageRecord>,
    roots: Vec<NodeRecord>,
    inner_nodes: Vec<NodeRecord>,
    rects: Vec<RectRecord>,
}

impl Records {
    fn add_stage(&mut self, stage: &Stage) -> Result<()> {
        let narrow = |count: usize, place| {
            let count = u16::try_from(count);
            count
                .map(u16::to_le_bytes)
                .map_err(|_| cannot_hold(&format!("over 65535 trees {place}")))
        };
        self.stages.push(StageRecord {
            threshold: Word::from_real(stage.threshold),
            trees: narrow(stage.trees.len(), "in a stage")?,
            first_root: narrow(self.roots.len(), "before the last stage")?,
        });
        stage.trees.iter().try_for_each(|tree| self.add_tree(tree))
    }

    fn add_tree(&mut self, tree: &Tree) -> Result<()> {
        let link_offset = self.trees + self.inner_nodes.len() - 1;
        for (index, node) in tree.nodes.iter().enumerate() {
            let record = self.add_rects(node, link_offset)?;
            if index == 0 { &mut self.roots } else { &mut self.inner_nodes }.push(record);
        }
        Ok(())
    }

    /// Adds the rectangles of `node`, and gives the record that points to them.
    fn add_rects(&mut self, node: &Node, link_offset: usize) -> Result<NodeRecord> {
        let Test::Haar(test) = &node.test else { return Err(cannot_hold("LBP features")) };
        let first_rect = self.rects.len() as u32;
        for part in &test.rects {
            self.rects.push(rect_record(part)?);
        }
        let child = |branch, leaf_flag| match branch {
            Branch::Leaf(value) => (Word::from_real(value), leaf_flag),
            Branch::Node(index) => (Word::new((link_offset + index) as u32), 0),
        };
        let (left, left_flag) = child(node.left, LEFT_IS_LEAF);
        let (right, right_flag) = child(node.right, RIGHT_IS_LEAF);
        let flags = left_flag | right_flag | if test.tilted { TILTED } else { 0 };
        let descriptor =
            Word::new(flags | (test.rects.len() as u32) << RECT_COUNT_SHIFT | first_rect);
        Ok(NodeRecord { descriptor, threshold: Word::from_real(test.threshold), left, right })
    }

    fn header(&self, cascade: &Staged) -> Header {
        let count = |records: usize| Word::new(records as u32);
        let header = Header {
            version: Word::new(VERSION),
            stages: count(self.stages.len()),
            trees: count(self.trees),
            nodes: count(self.trees + self.inner_nodes.len()),
            rects: count(self.rects.len()),
            width: Word::new(cascade.window().width),
            height: Word::new(cascade.window().height),
            has_tilted: cascade.has_tilted().into(),
            only_stumps: self.inner_nodes.is_empty().into(),
            ..Header::zeroed()
        };
        Header { length: Word::new(header.section_lengths().iter().sum::<u64>() as u32), ..header }
    }
}

fn rect_record(part: &WeightedRect) -> Result<RectRecord> {
    let Rect { x, y, width, height } = part.rect;
    match (x.try_into(), y.try_into(), width.try_into(), height.try_into()) {
        (Ok(x), Ok(y), Ok(width), Ok(height)) => {
            Ok(RectRecord { x, y, width, height, weight: Word::from_real(part.weight) })
        }
        _ => Err(cannot_hold(&format!(
            "the rectangle {x} {y} {width} {height}: its fields end at 255"
        ))),
    }
}

fn cannot_hold(what: &str) -> Error {
    Error::Cascade(format!("NVBIN cannot hold {what}"))
}
