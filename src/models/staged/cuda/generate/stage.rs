//! One stage's sum as code without branches: every node is tested, and predicates pick the leaves.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::code::{Code, Value};
use super::node::{Entries, Formula};
use crate::models::staged::Rules;
use crate::models::staged::cascade::{Branch, Stage, Tree};
use crate::models::staged::cuda::layout::Layout;

/// With more registers a thread, fewer blocks would fit on a multiprocessor.
const MAX_HELD: usize = 32;

/// A tree that is still to be written.
struct Pending<'a> {
    tree: &'a Tree,
    formulas: Vec<Formula>,
    places: Vec<u32>,
}

/// The sum in f32. NCV's is added in order. OpenCV's is a quick sum, within the stage's margin.
pub fn sum(code: &mut Code, stage: &Stage, layout: &Layout, rules: &Rules) -> Value {
    // Starting from one leaf of each tree saves that leaf's addition.
    let base_leaf = |tree: &Tree| tree.leaves().next().filter(|_| !rules.is_ncv()).unwrap_or(0.0);
    let base: f64 = stage.trees.iter().map(base_leaf).map(f64::from).sum();
    let sum = code.compute("mov.f32", [&Value::Float(base as f32)]);

    let mut pending: Vec<_> =
        stage.trees.iter().map(|it| Pending::new(it, layout, rules)).collect();
    let mut held = Held::default();
    while !pending.is_empty() {
        let next = pending.remove(if rules.is_ncv() { 0 } else { held.best_served(&pending) });
        next.write(code, &mut held, sum, base_leaf(next.tree));
        held.keep_for(&pending);
    }
    sum
}

impl<'a> Pending<'a> {
    fn new(tree: &'a Tree, layout: &Layout, rules: &Rules) -> Self {
        let formulas: Vec<_> =
            tree.nodes.iter().map(|it| Formula::new(&it.test, layout, rules)).collect();
        Self { tree, places: formulas.iter().flat_map(Formula::places).collect(), formulas }
    }

    /// Adds to `sum` the leaf that the window reaches, less `base`.
    fn write(&self, code: &mut Code, held: &mut Held, sum: Value, base: f32) {
        let mut reached = vec![None; self.formulas.len()];
        for (index, (node, formula)) in self.tree.nodes.iter().zip(&self.formulas).enumerate() {
            let entries = held.fetch(code, formula.places());
            let goes_left = formula.write(code, &entries);
            let taken = code.compare(goes_left, reached[index]);
            for (branch, taken) in [node.left, node.right].into_iter().zip(taken) {
                match branch {
                    Branch::Node(next) => reached[next] = Some(taken),
                    Branch::Leaf(leaf) if leaf != base => code.add_if(taken, sum, leaf - base),
                    Branch::Leaf(_) => {}
                }
            }
        }
    }
}

/// Entries that stay in registers for later trees, the last used first.
#[derive(Default)]
struct Held(VecDeque<(u32, Value)>);

impl Held {
    fn position(&self, place: u32) -> Option<usize> {
        self.0.iter().position(|&(held, _)| held == place)
    }

    fn fetch(&mut self, code: &mut Code, places: Vec<u32>) -> Entries {
        let fetch = |place| {
            let known = self.position(place).and_then(|index| self.0.remove(index));
            let entry = known.unwrap_or_else(|| (place, code.load(place)));
            self.0.push_front(entry);
            entry
        };
        places.into_iter().map(fetch).collect()
    }

    /// The index of the tree that finds the most of its entries here.
    fn best_served(&self, pending: &[Pending]) -> usize {
        let found =
            |it: &Pending| it.places.iter().filter_map(|&place| self.position(place)).count();
        (0..pending.len()).min_by_key(|&index| Reverse(found(&pending[index]))).unwrap_or(0)
    }

    fn keep_for(&mut self, pending: &[Pending]) {
        self.0.retain(|(place, _)| pending.iter().any(|tree| tree.places.contains(place)));
        self.0.truncate(MAX_HELD);
    }
}
