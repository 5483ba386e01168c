//! The windows that are still in the running, gathered into vectors of neighbours.

/// Windows at consecutive places of a table, one to a lane.
#[derive(Clone, Copy, Default)]
pub struct Group {
    /// The place of the first lane.
    pub first: u32,
    /// A bit for each lane that is still in the running.
    pub live: u32,
}

impl Group {
    #[inline(always)]
    pub fn places(self) -> impl Iterator<Item = u32> {
        ones(self.live).map(move |lane| self.first + lane as u32)
    }
}

/// Covers the same windows with the fewest groups: each starts at the first that is left over.
#[inline(always)]
pub fn regroup(groups: &mut Vec<Group>, lanes: usize) {
    let Some(start) = groups.iter().position(|group| group.live != 0) else {
        return groups.clear();
    };
    let trimmed = |first: u32, live: u32| {
        let idle = live.trailing_zeros();
        Group { first: first.wrapping_add(idle), live: live.wrapping_shr(idle) }
    };
    let (lanes, mut kept) = (lanes as u32, 0);
    let mut open = trimmed(groups[start].first, groups[start].live);
    for at in start + 1..groups.len() {
        let Group { first, live } = groups[at];
        let gap = (first - open.first).min(lanes);
        let shifted = u64::from(live) << gap;
        open.live |= (shifted & ((1 << lanes) - 1)) as u32;
        let left_over = (shifted >> lanes) as u32;
        // Without a branch, which could not be predicted.
        groups[kept] = open;
        kept += usize::from(left_over != 0);
        let next = trimmed(first + lanes - gap, left_over);
        open.first = std::hint::select_unpredictable(left_over != 0, next.first, open.first);
        open.live = std::hint::select_unpredictable(left_over != 0, next.live, open.live);
    }
    groups[kept] = open;
    groups.truncate(kept + 1);
}

/// The positions of the bits that are set, from the lowest.
#[inline(always)]
pub fn ones(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
