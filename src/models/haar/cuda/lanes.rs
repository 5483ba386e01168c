//! Stages laid out for a warp that has one window, with a node for each lane: `lanes.cuh`.
//!
//! The lanes read scattered entries, and loads from the same bank of shared memory conflict. But a
//! feature with whole weights has the same value in any order of addition, so each lane gets the
//! order of loads that conflicts least with the other lanes' loads.

use std::array::from_fn;
use std::iter;
use std::mem::{replace, take};

use bytemuck::Zeroable;

use super::abi::{LaneNodes, TERMS};
use crate::compute::cuda::{Gpu, Table, WARP};
use crate::models::haar::Rules;
use crate::models::haar::cascade::{Branch, Stage, Tree};
use crate::models::haar::gpu::generate::Formula;
use crate::models::haar::gpu::layout::{BANKS, Layout, Tiling};
use crate::types::Result;

/// How often each node's loads are reordered. Doing it more often would save few conflicts.
const REORDERINGS: usize = 4;

/// The offset of an entry, and its weight.
type Term = Option<(u16, i8)>;

#[derive(Clone, Copy, Default)]
struct Node {
    terms: [Term; TERMS],
    threshold: f32,
    /// The left and the right leaf. A branch that leads to another node has 0.
    leaves: [f32; 2],
    /// A mask of the lanes whose nodes lead to this one.
    ancestors: u32,
    /// A mask of the `ancestors` that must go left for this node to be reached.
    lefts: u32,
}

/// A cascade's nodes on the GPU, in *rounds* of up to one node for each lane of a warp.
pub struct Lanes {
    /// The rounds for step 1 and for step 2. A kernel reads one round ahead, so each table ends
    /// with a spare round.
    pub nodes: [Table<LaneNodes>; 2],
    /// The index of each stage's first round.
    pub starts: Table<u32>,
}

impl Lanes {
    /// Returns `None` unless all the cascade's nodes suit this form.
    pub fn new(gpu: &Gpu, rules: &Rules, tiling: &Tiling) -> Result<Option<Self>> {
        let stages = |step| -> Option<Vec<_>> {
            let layout = tiling.layout(step);
            rules.cascade.stages().iter().map(|stage| rounds(stage, layout, rules)).collect()
        };
        let (Some(first), Some(second)) = (stages(1), stages(2)) else { return Ok(None) };
        let starts =
            first.iter().scan(0, |next, rounds| Some(replace(next, *next + rounds.len() as u32)));
        let starts = Table::new(gpu, &Vec::from_iter(starts))?;
        let upload = |stages: Vec<Vec<_>>| {
            Table::new(gpu, &[stages.concat(), vec![LaneNodes::zeroed()]].concat())
        };
        Ok(Some(Self { nodes: [upload(first)?, upload(second)?], starts }))
    }
}

/// The stage's rounds, or `None` if a node does not suit this form. No tree is split between
/// rounds.
fn rounds(stage: &Stage, layout: &Layout, rules: &Rules) -> Option<Vec<LaneNodes>> {
    let mut rounds = vec![Vec::new()];
    for tree in &stage.trees {
        if rounds.last()?.len() + tree.nodes.len() > WARP {
            rounds.push(Vec::new());
        }
        add_tree(rounds.last_mut()?, tree, layout, rules)?;
    }
    let ends_stage = (0..rounds.len()).rev().map(|later| later == 0);
    Some(
        iter::zip(rounds, ends_stage)
            .map(|(nodes, ends)| lay_out(&reorder_loads(nodes), ends))
            .collect(),
    )
}

fn add_tree(round: &mut Vec<Node>, tree: &Tree, layout: &Layout, rules: &Rules) -> Option<()> {
    let root = Some(round.len()).filter(|root| root + tree.nodes.len() <= WARP)?;
    round.resize(root + tree.nodes.len(), Node::default());
    for (lane, node) in (root..).zip(&tree.nodes) {
        let (terms, threshold) = Formula::new(&node.test, layout, rules).whole_terms()?;
        round[lane].threshold = threshold;
        for (index, (offset, weight)) in terms.into_iter().enumerate() {
            *round[lane].terms.get_mut(index)? =
                Some((offset.try_into().ok()?, weight.try_into().ok()?));
        }
        for (side, branch) in [node.left, node.right].into_iter().enumerate() {
            match branch {
                Branch::Leaf(leaf) => round[lane].leaves[side] = leaf,
                Branch::Node(next) => {
                    round[root + next].ancestors = round[lane].ancestors | 1 << lane;
                    round[root + next].lefts = round[lane].lefts | u32::from(side == 0) << lane;
                }
            }
        }
    }
    Some(())
}

/// Takes each node in turn, and swaps its terms while that avoids conflicts. A load takes as long
/// as its fullest bank, so the conflicts that must remain are gathered in the last loads.
fn reorder_loads(mut nodes: Vec<Node>) -> Vec<Node> {
    for lane in iter::repeat_n(0..nodes.len(), REORDERINGS).flatten() {
        let mut terms = take(&mut nodes[lane].terms);
        let loads: [_; TERMS] = from_fn(|load| offsets(&nodes, load));
        let mut costs = terms.map(|term| loads.each_ref().map(|others| conflicts(term, others)));
        for costs in &mut costs {
            for (price, cost) in (1..).zip(costs.iter_mut().rev()) {
                *cost = *cost * *cost * price;
            }
        }
        for (a, b) in (0..2 * TERMS * TERMS).map(|pair| (pair / TERMS % TERMS, pair % TERMS)) {
            if a < b && costs[a][b] + costs[b][a] <= costs[a][a] + costs[b][b] {
                terms.swap(a, b);
                costs.swap(a, b);
            }
        }
        nodes[lane].terms = terms;
    }
    nodes
}

/// The distinct entries that the lanes read in one load.
fn offsets(nodes: &[Node], load: usize) -> Vec<u16> {
    let mut offsets: Vec<_> = nodes.iter().filter_map(|node| Some(node.terms[load]?.0)).collect();
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}

/// How many of the `others` are in the bank of `term`. Lanes that read the same entry share it.
fn conflicts(term: Term, others: &[u16]) -> usize {
    let Some((own, _)) = term.filter(|(own, _)| !others.contains(own)) else { return 0 };
    others.iter().filter(|&&other| u32::from(other ^ own) % BANKS == 0).count()
}

fn lay_out(nodes: &[Node], ends_stage: bool) -> LaneNodes {
    // A lane with nothing to load reads what another does.
    let idle: [_; TERMS] = from_fn(|load| (offsets(nodes, load).pop().unwrap_or(0), 0));
    let mut packed = LaneNodes::zeroed();
    for lane in 0..WARP {
        let Node { terms, threshold, leaves, ancestors, lefts } =
            nodes.get(lane).copied().unwrap_or_default();
        let [first @ .., last]: [_; TERMS] = from_fn(|load| terms[load].unwrap_or(idle[load]));
        let [low, high]: [u32; 2] = bytemuck::cast(first.map(|(_, weight)| weight));
        let last = u32::from(last.0) | u32::from(last.1 as u8) << 16 | u32::from(ends_stage) << 24;
        packed.offsets[lane] = first.map(|(offset, _)| offset);
        packed.operands[lane] = [low, high, last, threshold.to_bits()];
        packed.outcomes[lane] = [leaves[0].to_bits(), leaves[1].to_bits(), ancestors, lefts];
    }
    packed
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::models::haar::files::builtin;
    use crate::models::haar::gpu::layout::Survivors;
    use crate::models::haar::integrals::rect_sum;
    use crate::models::haar::rules::Window;
    use crate::types::{Pyramid, Rect};

    fn terms(round: &LaneNodes, lane: usize) -> [(u16, i8); TERMS] {
        let (offsets, operands) = (round.offsets[lane], round.operands[lane]);
        let weights: [i8; 16] = bytemuck::cast(operands);
        from_fn(|at| {
            offsets
                .get(at)
                .map_or((operands[2] as u16, weights[10]), |&offset| (offset, weights[at]))
        })
    }

    /// The sum of one round, as `lanes.cuh` computes it.
    fn sum(round: &LaneNodes, entry: impl Fn(u32) -> u32, norm: f32) -> f64 {
        let goes_left = |lane: usize| {
            let weighted =
                |(offset, weight): (u16, i8)| entry(offset.into()) as i32 * i32::from(weight);
            let feature: i32 = terms(round, lane).into_iter().map(weighted).sum();
            feature as f32 * norm < f32::from_bits(round.operands[lane][3])
        };
        let votes = (0..WARP).fold(0, |votes, lane| votes | u32::from(goes_left(lane)) << lane);
        let leaf = |(lane, &[left, right, ancestors, lefts]): (usize, &[u32; 4])| {
            (votes & ancestors == lefts)
                .then(|| f32::from_bits(if goes_left(lane) { left } else { right }))
        };
        round.outcomes.iter().enumerate().filter_map(leaf).map(f64::from).sum()
    }

    #[test]
    fn lanes_give_each_stages_sum_with_few_conflicts() {
        for name in ["frontalface_alt2", "frontalface_default", "eye_tree_eyeglasses"] {
            let rules = Rules::new(builtin(name), Pyramid::Image).unwrap();
            let layout = *Tiling::new(&rules, 227 << 10, 2, Survivors::Queues).layout(2);
            let (mut turns, mut loads) = (0, 0);
            for (seed, stage) in (0..).zip(rules.cascade.stages()) {
                // These are the integrals of an even grey, with noise.
                let mut table = vec![0; 1 << 16];
                let mut random = fastrand::Rng::with_seed(seed);
                for (x, y) in (0..=24).flat_map(|x| (0..=24).map(move |y| (x, y))) {
                    let corner = |tilted| layout.corners(Rect::new(x, y, 0, 0), tilted)[0] as usize;
                    table[corner(false)] = 100 * (x * y) as u32 + random.u32(..20);
                    table[corner(true)] = 50 * (y * y) as u32 + random.u32(..20);
                }
                let entry = |offset: u32| table[offset as usize];
                let window = Window {
                    sum: |rect, tilted| rect_sum(layout.corners(rect, tilted).map(entry)),
                    norm: 1.0 / 2048.0,
                };
                let lenient = Stage { threshold: f32::MIN, ..stage.clone() };
                let rounds = rounds(stage, &layout, &rules).unwrap();
                let found: f64 = rounds.iter().map(|round| sum(round, entry, 1.0 / 2048.0)).sum();
                assert!(
                    (found - rules.run_stage(&lenient, &window).unwrap()).abs() < 1e-9,
                    "{name}"
                );

                for (round, load) in
                    rounds.iter().flat_map(|round| (0..TERMS).map(move |load| (round, load)))
                {
                    let offsets = BTreeSet::from_iter(
                        (0..WARP).map(|lane| u32::from(terms(round, lane)[load].0)),
                    );
                    let in_bank =
                        |bank| offsets.iter().filter(|&offset| offset % BANKS == bank).count();
                    (turns, loads) = (turns + (0..BANKS).map(in_bank).max().unwrap(), loads + 1);
                }
            }
            assert!(4 * turns < 5 * loads, "{name}: {turns} turns for {loads} loads");
        }
    }
}
