//! Clusters rectangles that are linked by a chain of similar ones, without comparing every pair.
//!
//! Candidates come in few sizes. Those of one size are binned into cells so small that a cell's
//! members are all similar; what is left is to link each cell to the few cells near it.

use std::ops::Range;

use crate::types::{Detection, Rect, Size};

/// For each candidate, the index of the first that is in its cluster.
pub fn label(candidates: &[Detection]) -> Vec<usize> {
    let mut candidates: Vec<_> =
        (0..).zip(candidates).map(|(index, it)| Member { index, rect: it.rect }).collect();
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

struct Cell<'a> {
    index: usize,
    size: Size,
    position: (i64, i64),
    /// Bounds of the members' top left corners.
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
    // How far the other's corner may be from ours, for both its near and its far edge to agree.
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

/// Each item's parent; a root is its own.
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
