//! The windows that no stage has rejected yet, gathered into vectors of neighbours.

use crate::compute::cpu::simd::ones;

/// Windows at consecutive indices of a table, one to a lane.
#[derive(Clone, Copy, Default)]
pub struct LaneGroup {
    /// The index of the first lane's window.
    pub first: u32,
    /// A bit for each lane whose window is still alive.
    pub live: u32,
}

impl LaneGroup {
    /// The indices of the live windows.
    #[inline(always)]
    pub fn indices(self) -> impl Iterator<Item = u32> {
        ones(self.live).map(move |lane| self.first + lane as u32)
    }
}

/// Adds the window at `index`, which must come after those of `groups`.
#[inline(always)]
pub fn push_window(groups: &mut Vec<LaneGroup>, index: u32, lanes: usize) {
    match groups.last_mut() {
        Some(LaneGroup { first, live }) if index - *first < lanes as u32 => {
            *live |= 1 << (index - *first)
        }
        _ => groups.push(LaneGroup { first: index, live: 1 }),
    }
}

/// Covers the same live windows with as few groups as possible, by starting each group at the first
/// live window that the one before does not reach.
#[inline(always)]
pub fn regroup(groups: &mut Vec<LaneGroup>, lanes: usize) {
    let Some(start) = groups.iter().position(|group| group.live != 0) else {
        return groups.clear();
    };
    let trimmed = |first: u32, live: u32| {
        let idle = live.trailing_zeros();
        LaneGroup { first: first.wrapping_add(idle), live: live.wrapping_shr(idle) }
    };
    let (lanes, mut kept) = (lanes as u32, 0);
    let mut open = trimmed(groups[start].first, groups[start].live);
    for at in start + 1..groups.len() {
        let LaneGroup { first, live } = groups[at];
        let gap = (first - open.first).min(lanes);
        let shifted = u64::from(live) << gap;
        open.live |= (shifted & ((1 << lanes) - 1)) as u32;
        let left_over = (shifted >> lanes) as u32;
        // Whether a new group starts here is unpredictable, so this is written without a branch.
        groups[kept] = open;
        kept += usize::from(left_over != 0);
        let next = trimmed(first + lanes - gap, left_over);
        open.first = std::hint::select_unpredictable(left_over != 0, next.first, open.first);
        open.live = std::hint::select_unpredictable(left_over != 0, next.live, open.live);
    }
    groups[kept] = open;
    groups.truncate(kept + 1);
}
