//! Reads NVBIN in both of its encodings, trusting none of its counts or indices.

use std::collections::BTreeMap;

use bytemuck::{cast_slice, from_bytes};

use super::{
    FIRST_RECT_MASK, Header, LEFT_IS_LEAF, NodeRecord, RECT_COUNT_SHIFT, RIGHT_IS_LEAF, RectRecord,
    StageRecord, TILTED, VERSION, Word,
};
use crate::models::haar::cascade::{
    Branch, HaarTest, Node, Stage, Staged, Test, Tree, WeightedRect,
};
use crate::models::haar::limits::check_node_count;
use crate::types::{Error, Rect, Result, Size};

const LEAF_FLAGS: u32 = LEFT_IS_LEAF | RIGHT_IS_LEAF;
/// In 2011 descriptors had no leaf flags. This bit of a child itself made it a link.
const EARLY_LINK: u32 = 1 << 30;

/// The format has no signature, but starts with a small version number and then its own length.
pub fn is_nvbin(bytes: &[u8]) -> bool {
    let length = (bytes.len() as u32).to_le_bytes();
    matches!(bytes, [1..=255, 0, 0, 0, ..]) || bytes.get(4..8) == Some(&length)
}

pub fn read(bytes: &[u8]) -> Result<Staged> {
    let header = header(bytes)?;
    let [start, stage_bytes, node_bytes, _] = header.section_lengths().map(|bytes| bytes as usize);
    let (stages, rest) = bytes[start..].split_at(stage_bytes);
    let (nodes, rects) = rest.split_at(node_bytes);
    let nodes: &[NodeRecord] = cast_slice(nodes);
    let mut reader = Reader {
        nodes,
        rects: cast_slice(rects),
        roots: header.trees.get() as usize,
        is_early: nodes.iter().all(|node| node.descriptor.get() & LEAF_FLAGS == 0),
        nodes_read: 0,
    };
    let stages = cast_slice(stages).iter().enumerate();
    let stages =
        stages.map(|(index, record)| reader.stage(index, record)).collect::<Result<_>>()?;
    Staged::new(Size::new(header.width.get(), header.height.get()), stages)
}

/// The header, once its counts are known to agree with the file.
fn header(bytes: &[u8]) -> Result<&Header> {
    let header = bytes.get(..size_of::<Header>()).ok_or_else(|| broken("it ends in its header"))?;
    let header: &Header = from_bytes(header);
    let [version, trees, nodes] = [header.version, header.trees, header.nodes].map(Word::get);
    let (actual, stated) = (bytes.len() as u64, u64::from(header.length.get()));
    let needed: u64 = header.section_lengths().iter().sum();
    let fault = if version != VERSION {
        format!("its version is {version}, not {VERSION}")
    } else if stated != needed {
        format!("its counts take {needed} bytes, but its stated length is {stated}")
    } else if actual < stated {
        format!("it ends early, after {actual} of {stated} bytes")
    } else if actual > stated {
        format!("it has {actual} bytes, but its stated length is {stated}")
    } else if trees > nodes {
        format!("it counts {trees} trees but only {nodes} nodes")
    } else {
        return Ok(header);
    };
    Err(broken(&fault))
}

fn broken(fault: &str) -> Error {
    Error::Cascade(format!("broken NVBIN: {fault}"))
}

struct Reader<'a> {
    nodes: &'a [NodeRecord],
    rects: &'a [RectRecord],
    /// How many of the nodes, from the first on, are roots of trees.
    roots: usize,
    is_early: bool,
    /// Stages and trees may share nodes, so this can grow far past the size of the file.
    nodes_read: usize,
}

impl Reader<'_> {
    fn stage(&mut self, index: usize, record: &StageRecord) -> Result<Stage> {
        let [first, count] =
            [record.first_root, record.trees].map(u16::from_le_bytes).map(usize::from);
        if count == 0 || first + count > self.roots {
            return Err(broken(&format!("the trees of stage {index} are out of range")));
        }
        let trees = (first..first + count).map(|root| self.tree(root)).collect::<Result<_>>()?;
        Ok(Stage { threshold: record.threshold.real(), trees })
    }

    /// The nodes that `root` leads to, in the file's order but numbered from 0.
    fn tree(&mut self, root: usize) -> Result<Tree> {
        let mut found = BTreeMap::new();
        let mut pending = vec![root];
        while let Some(index) = pending.pop() {
            self.nodes_read += 1;
            check_node_count(self.nodes_read)?;
            let node = self.node(index)?;
            pending.extend([node.left, node.right].iter().filter_map(|branch| branch.link()));
            if found.insert(index, node).is_some() {
                return Err(broken(&format!("two links of one tree lead to node {index}")));
            }
        }
        let indices: Vec<usize> = found.keys().copied().collect();
        let renumber = |branch| match branch {
            Branch::Node(to) => Branch::Node(indices.partition_point(|&index| index < to)),
            leaf => leaf,
        };
        let nodes = found.into_values().map(|Node { test, left, right }| Node {
            test,
            left: renumber(left),
            right: renumber(right),
        });
        Ok(Tree { nodes: nodes.collect() })
    }

    /// A node whose links are still indices into the file's table.
    fn node(&self, index: usize) -> Result<Node> {
        let record = &self.nodes[index];
        let descriptor = record.descriptor.get();
        let first = (descriptor & FIRST_RECT_MASK) as usize;
        let count = ((descriptor & !(TILTED | LEAF_FLAGS)) >> RECT_COUNT_SHIFT) as usize;
        let rects = self.rects.get(first..first + count);
        let rects = rects
            .ok_or_else(|| broken(&format!("the rectangles of node {index} are out of range")))?;
        Ok(Node {
            test: Test::Haar(HaarTest::new(
                rects.iter().map(weighted_rect).collect(),
                descriptor & TILTED != 0,
                record.threshold.real(),
            )),
            left: self.branch(index, record.left, descriptor & LEFT_IS_LEAF != 0)?,
            right: self.branch(index, record.right, descriptor & RIGHT_IS_LEAF != 0)?,
        })
    }

    fn branch(&self, from: usize, child: Word, flagged_as_leaf: bool) -> Result<Branch> {
        let bits = child.get();
        if flagged_as_leaf || (self.is_early && bits & EARLY_LINK == 0) {
            return Ok(Branch::Leaf(child.real()));
        }
        let to = if self.is_early { bits % EARLY_LINK } else { bits } as usize;
        let fault = if to <= from {
            format!("node {from} links back to node {to}, which makes a cycle")
        } else if to >= self.nodes.len() && self.nodes.len() == self.roots {
            format!(
                "node {from} links to node {to}, which is out of range: the file has only \
                 the roots of its trees, as OpenCV writes them since 2020; convert the XML again"
            )
        } else if to >= self.nodes.len() {
            format!("node {from} links to node {to}, which is out of range")
        } else {
            return Ok(Branch::Node(to));
        };
        Err(broken(&fault))
    }
}

fn weighted_rect(&RectRecord { x, y, width, height, weight }: &RectRecord) -> WeightedRect {
    let rect = Rect::new(x.into(), y.into(), width.into(), height.into());
    WeightedRect { rect, weight: weight.real() }
}
