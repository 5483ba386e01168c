//! One stage's sum as code without branches: every node is tested, and predicates pick the leaves.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::code::{Code, Step, Value};
use super::node::{Formula, LoadedEntries};
use crate::models::haar::Rules;
use crate::models::haar::cascade::{Branch, Stage, Tree};
use crate::models::haar::gpu::layout::Layout;

/// The most entries to keep in registers. If each thread had more registers, fewer blocks would fit
/// on a multiprocessor.
const MAX_CACHED: usize = 32;

/// A tree that is still to be written.
struct PendingTree<'a> {
    tree: &'a Tree,
    formulas: Vec<Formula>,
    offsets: Vec<u32>,
}

/// The code for the stage's sum in f32. NCV's sum is added in order, and so is exact. OpenCV's is a
/// fast sum, within the stage's margin.
pub fn sum(stage: &Stage, layout: &Layout, rules: &Rules) -> Code {
    // Starting from one leaf of each tree saves that leaf's addition.
    let base_leaf = |tree: &Tree| tree.leaves().next().filter(|_| !rules.is_ncv()).unwrap_or(0.0);
    let base: f64 = stage.trees.iter().map(base_leaf).map(f64::from).sum();
    let mut code = Code { start: base as f32, ..Code::default() };

    let mut pending: Vec<_> =
        stage.trees.iter().map(|tree| PendingTree::new(tree, layout, rules)).collect();
    let mut cached = RegisterCache::default();
    while !pending.is_empty() {
        let next = pending.remove(if rules.is_ncv() { 0 } else { cached.most_cached(&pending) });
        next.write(&mut code, &mut cached, base_leaf(next.tree));
        cached.retain_for(&pending);
    }
    code
}

impl<'a> PendingTree<'a> {
    fn new(tree: &'a Tree, layout: &Layout, rules: &Rules) -> Self {
        let formulas: Vec<_> =
            tree.nodes.iter().map(|node| Formula::new(&node.test, layout, rules)).collect();
        Self { tree, offsets: formulas.iter().flat_map(Formula::offsets).collect(), formulas }
    }

    /// Adds to the sum the leaf that the window reaches, less `base`.
    fn write(&self, code: &mut Code, cached: &mut RegisterCache, base: f32) {
        let mut reached = vec![None; self.formulas.len()];
        for (index, (node, formula)) in self.tree.nodes.iter().zip(&self.formulas).enumerate() {
            let entries = cached.fetch(code, formula.offsets());
            let goes_left = formula.write(code, &entries);
            let taken = code.compare(goes_left, reached[index]);
            for (branch, taken) in [node.left, node.right].into_iter().zip(taken) {
                match branch {
                    Branch::Node(next) => reached[next] = Some(taken),
                    Branch::Leaf(leaf) if leaf != base => {
                        code.steps.push(Step::AddIf(taken, leaf - base))
                    }
                    Branch::Leaf(_) => {}
                }
            }
        }
    }
}

/// Entries that stay in registers for later trees, with the most recently used first.
#[derive(Default)]
struct RegisterCache(VecDeque<(u32, Value)>);

impl RegisterCache {
    fn position(&self, offset: u32) -> Option<usize> {
        self.0.iter().position(|&(cached, _)| cached == offset)
    }

    fn fetch(&mut self, code: &mut Code, offsets: Vec<u32>) -> LoadedEntries {
        let fetch = |offset| {
            let known = self.position(offset).and_then(|index| self.0.remove(index));
            let entry = known.unwrap_or_else(|| (offset, code.load(offset)));
            self.0.push_front(entry);
            entry
        };
        offsets.into_iter().map(fetch).collect()
    }

    /// The index of the tree that has the most of its entries in the cache.
    fn most_cached(&self, pending: &[PendingTree]) -> usize {
        let found = |tree: &PendingTree| {
            tree.offsets.iter().filter_map(|&offset| self.position(offset)).count()
        };
        (0..pending.len()).min_by_key(|&index| Reverse(found(&pending[index]))).unwrap_or(0)
    }

    /// Forgets the entries that no `pending` tree reads, and any beyond [`MAX_CACHED`].
    fn retain_for(&mut self, pending: &[PendingTree]) {
        self.0.retain(|(offset, _)| pending.iter().any(|tree| tree.offsets.contains(offset)));
        self.0.truncate(MAX_CACHED);
    }
}
