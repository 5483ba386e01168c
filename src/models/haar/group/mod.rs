//! OpenCV's `groupRectangles`, in time near-linear in the number of candidates.
//!
//! Two rectangles are in one cluster if a chain of similar rectangles links them. Clusters are
//! found without comparing every pair. Candidates come in few sizes, and those of one size are
//! binned into cells so small that a cell's members are all similar; what is left is to link each
//! cell to the few cells near it.

#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::types::{Detection, Rect, Size};

/// Merges similar candidates, then drops the weak results and those inside a stronger one.
/// The rest are in the order of their first candidates.
pub fn group(candidates: &[Detection], min_neighbors: u32) -> Vec<Detection> {
    if min_neighbors == 0 {
        return candidates.to_vec();
    }
    let labels = cluster_labels(candidates);
    let mut members: Vec<_> = labels.into_iter().zip(candidates.iter()).collect();
    members.sort_by_key(|&(label, _)| label);
    let clusters = members
        .chunk_by(|a, b| a.0 == b.0)
        .filter(|cluster| cluster.len() > min_neighbors as usize);
    without_nested(
        clusters.map(|cluster| merge(cluster.iter().map(|&(_, member)| member))).collect(),
    )
}

fn merge<'a>(members: impl ExactSizeIterator<Item = &'a Detection> + Clone) -> Detection {
    // Multiplying by the f32 reciprocal, as OpenCV does, is not always the rounded mean.
    let reciprocal = 1.0 / members.len() as f32;
    let mean = |field: fn(Rect) -> i64| {
        (members.clone().map(|member| field(member.rect)).sum::<i64>() as f32 * reciprocal)
            .round_ties_even()
    };
    let rect = Rect {
        x: mean(|rect| rect.x.into()) as i32,
        y: mean(|rect| rect.y.into()) as i32,
        width: mean(|rect| rect.width.into()) as u32,
        height: mean(|rect| rect.height.into()) as u32,
    };
    let neighbors = members.len() as u32;
    let best = members.max_by(|a, b| a.score.total_cmp(&b.score).then(b.cascade.cmp(&a.cascade)));
    Detection { rect, neighbors, ..*best.expect("a cluster has members") }
}

fn without_nested(in_order: Vec<Detection>) -> Vec<Detection> {
    // Results are sorted into horizontal bands, and by x within each. Those that start in any
    // area are then a few short slices, which spares comparing every pair.
    const BAND: i64 = 32;
    let place = |x: i64, y: i64| (y.div_euclid(BAND), x);
    let key = |(_, result): &(usize, &Detection)| place(result.rect.x.into(), result.rect.y.into());
    let mut results: Vec<_> = in_order.iter().enumerate().collect();
    results.sort_by_key(key);

    let mut nested = vec![false; results.len()];
    for &(index, outer) in &results {
        let reach = grown(outer.rect);
        let (first_band, left) = place(reach.x.into(), reach.y.into());
        let (last_band, right) = place(reach.right(), reach.bottom());
        for band in first_band..=last_band {
            let start = results.partition_point(|result| key(result) < (band, left));
            let run = results[start..].iter().take_while(|result| key(result) < (band, right));
            for &(other, inner) in run.filter(|&&(other, _)| other != index) {
                nested[other] |= is_suppressed_by(inner, outer) && reach.union(inner.rect) == reach;
            }
        }
    }
    in_order
        .into_iter()
        .zip(nested)
        .filter(|&(_, nested)| !nested)
        .map(|(result, _)| result)
        .collect()
}

/// The rectangle grown by a fifth on each side.
fn grown(rect: Rect) -> Rect {
    let (dx, dy) = ((rect.width + 2) / 5, (rect.height + 2) / 5);
    Rect::new(rect.x - dx as i32, rect.y - dy as i32, rect.width + 2 * dx, rect.height + 2 * dy)
}

/// OpenCV's test of whether a result is dropped for one that surrounds it.
fn is_suppressed_by(inner: &Detection, outer: &Detection) -> bool {
    inner.neighbors < 3 || outer.neighbors > inner.neighbors.max(3)
}

/// For each candidate, the index of the first that is in its cluster.
fn cluster_labels(candidates: &[Detection]) -> Vec<usize> {
    let mut candidates: Vec<_> =
        (0..).zip(candidates).map(|(index, found)| Member { index, rect: found.rect }).collect();
    let size_of = |rect: Rect| (rect.width, rect.height);
    let position_of = |rect: Rect| position(rect.size(), rect.x.into(), rect.y.into());
    candidates
        .sort_by_cached_key(|candidate| (size_of(candidate.rect), position_of(candidate.rect)));

    let mut cells: Vec<Cell> = Vec::new();
    let mut cell_of = vec![0; candidates.len()];
    let same_cell = |a: Rect, b: Rect| size_of(a) == size_of(b) && position_of(a) == position_of(b);
    for members in candidates.chunk_by(|a, b| same_cell(a.rect, b.rect)) {
        members.iter().for_each(|member| cell_of[member.index] = cells.len());
        let corner = |member: &Member| Rect::new(member.rect.x, member.rect.y, 1, 1);
        let corners = members.iter().map(corner).fold(corner(&members[0]), Rect::union);
        let first = members[0].rect;
        cells.push(Cell {
            index: cells.len(),
            size: first.size(),
            position: position_of(first),
            corners,
            members,
        });
    }

    let mut sets = DisjointSets((0..cells.len()).collect());
    let classes: Vec<&[Cell]> = cells.chunk_by(|a, b| a.size == b.size).collect();
    for (index, class) in classes.iter().enumerate() {
        for other in &classes[index..] {
            link_classes(class, other, &mut sets);
        }
    }
    let mut firsts = vec![None; cells.len()];
    (0..).zip(cell_of).map(|(index, cell)| *firsts[sets.root(cell)].get_or_insert(index)).collect()
}

struct Member {
    index: usize,
    rect: Rect,
}

/// Candidates of one size whose corners lie so close together that all are similar.
struct Cell<'a> {
    index: usize,
    size: Size,
    position: (i64, i64),
    /// The bounding box of the members' top left corners.
    corners: Rect,
    members: &'a [Member],
}

/// Two rectangles are similar if each of their edges differs by at most this.
fn tolerance(a: Size, b: Size) -> i64 {
    (i64::from(a.width.min(b.width)) + i64::from(a.height.min(b.height))) / 10
}

/// The (row, column) of the cell for a rectangle of this size and corner.
fn position(size: Size, x: i64, y: i64) -> (i64, i64) {
    let side = tolerance(size, size) + 1;
    (y.div_euclid(side), x.div_euclid(side))
}

/// Joins the cells of one size to those of another wherever two of their members are similar.
fn link_classes(class: &[Cell], other: &[Cell], sets: &mut DisjointSets) {
    let (size, other_size) = (class[0].size, other[0].size);
    let slack = tolerance(size, other_size);
    // These are the offsets from our corner to theirs at which both the near edges and the far
    // edges are within the tolerance.
    let offsets = |ours: u32, theirs: u32| -> Range<i64> {
        let excess = i64::from(ours) - i64::from(theirs);
        excess.max(0) - slack..excess.min(0) + slack + 1
    };
    let (dx, dy) = (offsets(size.width, other_size.width), offsets(size.height, other_size.height));
    if dx.is_empty() || dy.is_empty() {
        return;
    }
    let can_reach = |from: Rect, to: Rect| {
        let axis = |from: i32, to: i32, len: u32, offsets: &Range<i64>| {
            let gap = i64::from(to) - i64::from(from);
            gap < offsets.end && gap + i64::from(len) > offsets.start
        };
        axis(from.x, to.x, to.width, &dx) && axis(from.y, to.y, to.height, &dy)
    };
    let are_linked = |ours: &Cell, theirs: &Cell| {
        let mut near = ours.members.iter().filter(|a| can_reach(a.rect, theirs.corners));
        near.any(|a| {
            theirs.members.iter().any(|b| can_reach(a.rect, Rect::new(b.rect.x, b.rect.y, 1, 1)))
        })
    };

    for cell in class {
        let bounds = cell.corners;
        let (top, left) =
            position(other_size, i64::from(bounds.x) + dx.start, i64::from(bounds.y) + dy.start);
        let (bottom, right) =
            position(other_size, bounds.right() + dx.end - 2, bounds.bottom() + dy.end - 2);
        for row in top..=bottom {
            let start = other.partition_point(|near| near.position < (row, left));
            for near in other[start..].iter().take_while(|near| near.position <= (row, right)) {
                let (ours, theirs) = (sets.root(cell.index), sets.root(near.index));
                if ours != theirs && are_linked(cell, near) {
                    sets.0[ours.max(theirs)] = ours.min(theirs);
                }
            }
        }
    }
}

/// A union-find forest, as each item's parent. A root is its own parent.
struct DisjointSets(Vec<usize>);

impl DisjointSets {
    fn root(&mut self, mut item: usize) -> usize {
        while self.0[item] != item {
            self.0[item] = self.0[self.0[item]];
            item = self.0[item];
        }
        item
    }
}
