//! NVBIN, the binary cascade format of NVIDIA's NCV. `docs/nvbin.md` describes it.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, from_bytes};

use crate::models::haar::cascade::{
    Branch, HaarTest, Node, Stage, StagedCascade, Test, Tree, WeightedRect,
};
use crate::models::haar::check::{MAX_NODES, check_node_count};
use crate::types::{Error, Rect, Result, Size};

const VERSION: u32 = 1;

// These are the bits of a node's descriptor.
const TILTED: u32 = 1 << 31;
const LEFT_IS_LEAF: u32 = 1 << 30;
const RIGHT_IS_LEAF: u32 = 1 << 29;
const LEAF_FLAGS: u32 = LEFT_IS_LEAF | RIGHT_IS_LEAF;
const RECT_COUNT_SHIFT: u32 = 24;
const FIRST_RECT_MASK: u32 = (1 << RECT_COUNT_SHIFT) - 1;

/// In 2011 descriptors had no leaf flags. Instead, this bit of a child's own word marked the child
/// as a link.
const OLD_LINK_BIT: u32 = 1 << 30;

/// A 32-bit value as the file stores it: little-endian, at any address.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Word([u8; 4]);

impl Word {
    fn new(value: u32) -> Self {
        Self(value.to_le_bytes())
    }

    fn from_real(value: f32) -> Self {
        Self(value.to_le_bytes())
    }

    fn get(self) -> u32 {
        u32::from_le_bytes(self.0)
    }

    fn real(self) -> f32 {
        f32::from_le_bytes(self.0)
    }
}

/// The start of the file. Stage, node and rectangle records follow, in that order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    version: Word,
    length: Word,
    unused: [u8; 8],
    stages: Word,
    trees: Word,
    nodes: Word,
    rects: Word,
    width: Word,
    height: Word,
    /// NCV sets this by the last node alone, so a reader must look at the nodes.
    has_tilted: u8,
    only_stumps: u8,
}

impl Header {
    /// The length in bytes of the header and each of the three tables.
    fn section_lengths(&self) -> [u64; 4] {
        let table = |count: Word, record: usize| u64::from(count.get()) * record as u64;
        [
            size_of::<Self>() as u64,
            table(self.stages, size_of::<StageRecord>()),
            table(self.nodes, size_of::<NodeRecord>()),
            table(self.rects, size_of::<RectRecord>()),
        ]
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StageRecord {
    threshold: Word,
    trees: [u8; 2],
    first_root: [u8; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct NodeRecord {
    descriptor: Word,
    threshold: Word,
    left: Word,
    right: Word,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RectRecord {
    x: u8,
    y: u8,
    width: u8,
    height: u8,
    weight: Word,
}

/// The format has no signature, but starts with a small version number and then its own length.
pub fn is_nvbin(bytes: &[u8]) -> bool {
    let length = (bytes.len() as u32).to_le_bytes();
    matches!(bytes, [1..=255, 0, 0, 0, ..]) || bytes.get(4..8) == Some(&length)
}

/// Reads the current encoding and that of 2011. It trusts none of the file's counts or indices.
pub fn read(bytes: &[u8]) -> Result<StagedCascade> {
    let header = header(bytes)?;
    let [start, stage_bytes, node_bytes, _] = header.section_lengths().map(|bytes| bytes as usize);
    let (stages, rest) = bytes[start..].split_at(stage_bytes);
    let (nodes, rects) = rest.split_at(node_bytes);
    let nodes: &[NodeRecord] = cast_slice(nodes);
    let mut reader = Reader {
        nodes,
        rects: cast_slice(rects),
        roots: header.trees.get() as usize,
        is_old_encoding: nodes.iter().all(|node| node.descriptor.get() & LEAF_FLAGS == 0),
        nodes_read: 0,
    };
    let stages = cast_slice(stages).iter().enumerate();
    let stages =
        stages.map(|(index, record)| reader.stage(index, record)).collect::<Result<_>>()?;
    StagedCascade::new(Size::new(header.width.get(), header.height.get()), stages)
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
    /// Whether the file has the encoding of 2011.
    is_old_encoding: bool,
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
        if flagged_as_leaf || (self.is_old_encoding && bits & OLD_LINK_BIT == 0) {
            return Ok(Branch::Leaf(child.real()));
        }
        let to = if self.is_old_encoding { bits % OLD_LINK_BIT } else { bits } as usize;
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

// A descriptor can point to every rectangle of any cascade that passes the checks.
const _: () = assert!(3 * MAX_NODES <= FIRST_RECT_MASK as usize);

/// Writes the current encoding, with its records in the order that NCV gives them.
pub fn write(cascade: &StagedCascade) -> Result<Vec<u8>> {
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
            u16::try_from(count)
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

    /// Adds the rectangles of `node`, and returns the record that points to them.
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

    fn header(&self, cascade: &StagedCascade) -> Header {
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
