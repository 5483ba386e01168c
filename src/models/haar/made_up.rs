//! Made-up cascades, images and settings, on which a back end must equal the reference.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{TestRng, TestRunner};

use super::reference::Reference;
use super::search::{LoadedCascades, Search};
use super::{Backend, Rules};
use crate::models::common::seeded::seeded;
use crate::models::haar::cascade::*;
use crate::types::{Detection, Grey, Image, Mask, Pyramid, Rect, Settings, Size};

pub struct Case {
    pub rules: Vec<Rules>,
    pub settings: Settings,
    pub image: Grey<'static>,
}

pub fn made_up(cases: u32) -> impl Iterator<Item = Case> {
    let mut generator = Generator(TestRunner::new(seeded(cases)).new_rng());
    (0..cases).map(move |case| {
        let (rules, mut settings, size) = generator.search(case);
        settings.equalize = case % 7 == 3;
        Case { rules, settings, image: Grey { size, pixels: generator.pixels(size).into() } }
    })
}

/// Checks the back end that `open` makes against the reference, on `cases` made-up searches.
pub fn assert_equals_reference(cases: u32, open: impl Fn(&[Rules]) -> Box<dyn Backend>) {
    let mut compared = 0;
    for (case, Case { rules, settings, image }) in made_up(cases).enumerate() {
        let Grey { size, pixels } = image;
        let detect = |backend| {
            let loaded = Arc::new(LoadedCascades { rules: rules.clone(), backend });
            let search = Search::new(loaded, size, &settings).unwrap();
            let mut found =
                search.run(Image::grey(size.width, size.height, &pixels).unwrap().into()).unwrap();
            found.sort_by(Detection::order);
            found
        };
        let (found, expected) = (detect(open(&rules)), detect(Box::new(Reference(rules.clone()))));
        let difference = found.iter().zip(&expected).find(|(found, expected)| found != expected);
        assert_eq!((found.len(), difference), (expected.len(), None), "case {case}");
        compared += expected.len();
    }
    assert!(compared > 100 * cases as usize, "only {compared} windows were compared");
}

struct Generator(TestRng);

/// The properties that all nodes of one made-up cascade share.
#[derive(Clone, Copy)]
struct Style {
    window: Size,
    lbp: bool,
    tilted: bool,
    whole_weights: bool,
    /// Whether the leaves differ so much in size that the order of a stage's sum matters.
    uneven_leaves: bool,
    max_nodes: u32,
}

impl Generator {
    fn between(&mut self, least: u32, most: u32) -> u32 {
        least + self.0.next_u32() % (most - least + 1)
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.between(1, odds) == 1
    }

    /// A random number from `-bound` to `bound`.
    fn within(&mut self, bound: f32) -> f32 {
        (self.0.next_u32() as f32 / u32::MAX as f32 * 2.0 - 1.0) * bound
    }

    fn search(&mut self, case: u32) -> (Vec<Rules>, Settings, Size) {
        let (ncv, scaled) = (case % 4 == 3, case % 4 == 1);
        let side = if case % 7 == 6 { (60, 190) } else { (6, 32) };
        let window = Size::new(self.between(side.0, side.1), self.between(side.0, side.1));
        let size =
            Size::new(window.width + self.between(0, 330), window.height + self.between(0, 130));
        let mut settings = Settings { min_neighbors: 0, ..Settings::default() };
        settings.scale_factor = f64::from(1.6 + self.within(0.4));
        if ncv {
            settings.pyramid = Pyramid::Integral { pixel_step: self.between(1, 2) };
            settings.largest = self.one_in(4);
        }
        if scaled {
            settings.pyramid = Pyramid::Features;
        }
        if self.one_in(4) {
            settings.mirror = true;
            settings.rotations = vec![self.within(180.0).into()];
        }
        if self.one_in(4) {
            let (x, y) = (self.between(0, size.width), self.between(0, size.height));
            settings.regions = vec![Rect::new(x as i32 - 20, y as i32 - 20, 150, 70)];
            let dots: Vec<u8> =
                (0..size.area()).map(|at| (at % size.width as usize % 150 < 9).into()).collect();
            let mask = Mask::new(Image::grey(size.width, size.height, &dots).unwrap());
            settings.mask = self.one_in(2).then_some(mask);
        }
        let rules = (0..1 + u32::from(self.one_in(5))).map(|_| {
            let style = Style {
                window,
                lbp: !ncv && !scaled && self.one_in(4),
                tilted: !ncv && self.one_in(2),
                whole_weights: !self.one_in(3),
                uneven_leaves: self.one_in(5),
                max_nodes: [1, 2, 5][self.between(0, 2) as usize],
            };
            let stages = (0..self.between(1, 9)).map(|_| self.stage(style)).collect();
            Rules::new(Arc::new(StagedCascade::new(window, stages).unwrap()), settings.pyramid)
                .unwrap()
        });
        (rules.collect(), settings, size)
    }

    /// An image made of blocks of noise. Some are weak enough to be flat, and some are of one grey.
    fn pixels(&mut self, size: Size) -> Vec<u8> {
        let blocks: Vec<(u32, u32)> =
            (0..64).map(|_| (self.between(0, 127), 1 << self.between(0, 7))).collect();
        let pixel = |at: usize| {
            let (x, y) = (at % size.width as usize, at / size.width as usize);
            let (base, range) = blocks[(x / 41 + y / 29 * 9) % blocks.len()];
            (base + self.between(0, range - 1)) as u8
        };
        (0..size.area()).map(pixel).collect()
    }

    fn stage(&mut self, style: Style) -> Stage {
        let count = if self.one_in(6) { self.between(33, 70) } else { self.between(1, 12) };
        let trees: Vec<Tree> = (0..count).map(|_| self.tree(style)).collect();
        // The threshold of a small stage lies on a sum that some windows will have, or a rounding
        // away from that sum.
        let lesser_leaf = |tree: &Tree| match tree.nodes[tree.nodes.len() - 1] {
            Node { left: Branch::Leaf(left), right: Branch::Leaf(right), .. } => left.min(right),
            _ => unreachable!("the last node has only leaves"),
        };
        let sum: f32 = trees.iter().map(lesser_leaf).sum();
        let threshold = match count {
            ..4 => sum + 0.00001 * self.between(0, 2) as f32,
            _ => sum + 0.25 * count as f32 - 0.5,
        };
        Stage { threshold, trees }
    }

    fn tree(&mut self, style: Style) -> Tree {
        let mut nodes: Vec<Node> = Vec::new();
        for index in 0..self.between(1, style.max_nodes) as usize {
            let branches = nodes.iter_mut().flat_map(|node| [&mut node.left, &mut node.right]);
            let mut free: Vec<_> =
                branches.filter(|branch| matches!(branch, Branch::Leaf(_))).collect();
            if index > 0 {
                *free[self.between(0, index as u32) as usize] = Branch::Node(index);
            }
            nodes.push(Node {
                test: self.test(style),
                left: self.leaf(style),
                right: self.leaf(style),
            });
        }
        Tree { nodes }
    }

    fn leaf(&mut self, style: Style) -> Branch {
        let shrink = if style.uneven_leaves && self.one_in(2) { self.between(0, 20) } else { 0 };
        Branch::Leaf(self.within(1.0) * 0.1f32.powi(shrink as i32))
    }

    fn test(&mut self, style: Style) -> Test {
        if style.lbp {
            let cell = self.upright(style.window, 3);
            return Test::Lbp(LbpTest {
                cell,
                patterns: std::array::from_fn(|_| self.0.next_u32()),
            });
        }
        let tilted = style.tilted && self.one_in(3);
        if style.whole_weights && !self.one_in(6) {
            let threshold = if self.one_in(8) { 0.0 } else { self.within(0.3).powi(3) };
            let rects = self.trained_shape(style.window, tilted);
            return Test::Haar(HaarTest { rects, tilted, threshold });
        }
        let rects = (0..self.between(1, 3)).map(|index| WeightedRect {
            rect: if tilted { self.tilted(style.window) } else { self.upright(style.window, 1) },
            weight: if style.whole_weights {
                [-1.0, 2.0, -3.0][index as usize]
            } else {
                self.within(3.0)
            },
        });
        let rects = rects.collect();
        // Now and then, the threshold is one that overflows or underflows when it is scaled.
        let magnitude =
            if self.one_in(200) { [1e-42, 3e38][self.between(0, 1) as usize] } else { 0.7 };
        Test::Haar(HaarTest { rects, tilted, threshold: self.within(magnitude) })
    }

    /// A feature as trainers make them: a grid of equal cells, weighted against one or two of the
    /// cells so that a flat area gives 0.
    fn trained_shape(&mut self, window: Size, tilted: bool) -> Vec<WeightedRect> {
        let shapes = [(2, 1), (1, 2), (3, 1), (1, 3), (2, 2), (3, 3)];
        let (columns, rows) = shapes[self.between(0, 5) as usize];
        let room = if tilted { self.tilted(window) } else { self.upright(window, 1) };
        let (width, height) = (room.width / columns, room.height / rows);
        if width == 0 || height == 0 {
            return vec![WeightedRect { rect: room, weight: 1.0 }];
        }
        let (column, row) = (self.between(0, columns - 1), self.between(0, rows - 1));
        let mut cells = vec![(column, row)];
        if (columns, rows) == (2, 2) {
            cells.push((1 - column, 1 - row));
        }
        let weight = (columns * rows) as f32 / cells.len() as f32;
        let cells = cells.into_iter().map(|(column, row)| {
            let (dx, dy) = ((column * width) as i32, (row * height) as i32);
            let (dx, dy) = if tilted { (dx - dy, dx + dy) } else { (dx, dy) };
            WeightedRect { rect: Rect::new(room.x + dx, room.y + dy, width, height), weight }
        });
        let whole = Rect { width: width * columns, height: height * rows, ..room };
        std::iter::once(WeightedRect { rect: whole, weight: -1.0 }).chain(cells).collect()
    }

    /// A rectangle that fits in the window `repeats` times across and down.
    fn upright(&mut self, window: Size, repeats: u32) -> Rect {
        let (width, height) =
            (self.between(1, window.width / repeats), self.between(1, window.height / repeats));
        let x = self.between(0, window.width - repeats * width);
        let y = self.between(0, window.height - repeats * height);
        Rect::new(x as i32, y as i32, width, height)
    }

    fn tilted(&mut self, window: Size) -> Rect {
        let longest = window.width.min(window.height) / 2;
        let (width, height) = (self.between(1, longest), self.between(1, longest));
        let x = self.between(height, window.width - width);
        let y = self.between(0, window.height - width - height);
        Rect::new(x as i32, y as i32, width, height)
    }
}
