//! Made-up soft cascades, and the XML that holds them.

use std::array;

use haarscan::Cascade;

pub struct Model {
    pub window: [u32; 2],
    pub shrinkage: u32,
    /// Whether to write `BOX` rectangles, which also selects the blurred channels.
    pub boxes: bool,
    /// Each octave's exponent and trees.
    pub octaves: Vec<(i32, Vec<Tree>)>,
}

#[derive(Clone)]
pub struct Tree {
    pub nodes: [Node; 3],
    pub votes: [f64; 4],
    pub bound: f64,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub channel: usize,
    /// Left, top, right and bottom.
    pub edges: [u32; 4],
    pub threshold: f64,
}

impl Node {
    /// A tree that votes `yes` when this node passes and `no` otherwise, and rejects nothing.
    pub fn stump(self, no: f64, yes: f64) -> Tree {
        Tree { nodes: [self; 3], votes: [no, no, yes, yes], bound: -1000.0 }
    }
}

impl Model {
    /// A model of one octave. At the first scale, 0.4, its window has 16x16 pixels, which is 1.6
    /// times the octave's size.
    pub fn with_trees(trees: Vec<Tree>) -> Self {
        Self { window: [40, 40], shrinkage: 4, boxes: false, octaves: vec![(-2, trees)] }
    }

    /// A model of three octaves. Their numbers of trees are above, equal to and below the 64 that
    /// the first CUDA kernel runs.
    pub fn random(shrinkage: u32, boxes: bool) -> Self {
        let mut random = Random(u64::from(shrinkage));
        let window = [8 * shrinkage, 12 * shrinkage];
        let mut octave = |exponent, cells, trees| {
            (exponent, (0..trees).map(|index| random.tree(index, cells)).collect())
        };
        let octaves = vec![octave(-1, [4, 6], 135), octave(0, [8, 12], 64), octave(1, [16, 24], 9)];
        Self { window, shrinkage, boxes, octaves }
    }

    pub fn cascade(&self) -> Cascade {
        Cascade::from_bytes(self.xml().as_bytes()).unwrap()
    }

    pub fn xml(&self) -> String {
        let Self { window: [width, height], shrinkage, .. } = self;
        let format = if self.boxes { "<featureFormat>BOX</featureFormat>" } else { "" };
        let octaves: String = self.octaves.iter().map(|octave| self.octave_xml(octave)).collect();
        format!(
            "<opencv_storage><made-up>\n\
             <stageType>BOOST</stageType><featureType>ICF</featureType>{format}\n\
             <width>{width}</width><height>{height}</height><shrinkage>{shrinkage}</shrinkage>\n\
             <octaves>{octaves}</octaves></made-up></opencv_storage>"
        )
    }

    fn octave_xml(&self, (exponent, trees): &(i32, Vec<Tree>)) -> String {
        let (mut tree_list, mut features, mut index) = (String::new(), String::new(), 0);
        for Tree { nodes, votes: [a, b, c, d], bound } in trees {
            tree_list += &format!("<_><treeThreshold>{bound}</treeThreshold><internalNodes>");
            for &Node { channel, edges: [x, y, right, bottom], threshold } in nodes {
                let [w, h] = if self.boxes { [right, bottom] } else { [right - x, bottom - y] };
                features +=
                    &format!("<_><channel>{channel}</channel><rect>{x} {y} {w} {h}</rect></_>\n");
                tree_list += &format!(" 0 0 {index} {threshold}");
                index += 1;
            }
            tree_list += &format!("</internalNodes><leafValues>{a} {b} {c} {d}</leafValues></_>\n");
        }
        format!(
            "<_><scale>{exponent}</scale><weaks>{}</weaks>\n\
             <trees>{tree_list}</trees><features>{features}</features></_>",
            trees.len()
        )
    }
}

/// A linear congruential generator.
struct Random(u64);

impl Random {
    fn below(&mut self, end: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as u32 % end
    }

    /// A random tree. Its votes are eighths, so that their sums are exact in any precision.
    fn tree(&mut self, index: u32, cells: [u32; 2]) -> Tree {
        Tree {
            nodes: array::from_fn(|_| self.node(cells)),
            votes: array::from_fn(|_| (f64::from(self.below(18)) - 8.0) / 8.0),
            bound: f64::from(index / 2) / 8.0 - 3.0,
        }
    }

    /// A random node. Its threshold is near what photos give, so that both outcomes occur.
    fn node(&mut self, [columns, rows]: [u32; 2]) -> Node {
        let (left, top) = (self.below(columns), self.below(rows));
        let (width, height) = (1 + self.below(columns - left), 1 + self.below(rows - top));
        let channel = self.below(10) as usize;
        let (least, spread) = match channel {
            0..6 => (0, 3),
            6 => (2, 10),
            7 => (60, 120),
            8 => (96, 15),
            _ => (138, 20),
        };
        let area = width * height;
        let threshold = f64::from(least * area + self.below(spread * area)) + 0.5;
        Node { channel, edges: [left, top, left + width, top + height], threshold }
    }
}
