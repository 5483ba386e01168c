// The windows of a tile that are still alive, in one queue for each bank of shared memory.
//
// Lane b only ever takes windows whose corner is in bank b. All lanes read the same offsets from
// their windows, so those loads never conflict, however scattered the survivors are.
#pragma once
#include "block.cuh"

struct Position {
    u32 column, row;
};

// A stage reads one set of counts, fills the next, and clears the third for the stage after.
struct Counts {
    u32 of_stage[3][WARP];
    u32 taken;  // How many windows have gone to whole warps.

    __device__ u32 take_for_warp() {
        return __shfl_sync(ALL_LANES, lane_index() == 0 ? atomicAdd(&taken, 1) : 0, 0);
    }
};

template <u32 STEP>
struct Queues {
    const Block<STEP>& block;
    Counts& counts;

    // The 32 neighbouring windows of a lane group lie one in each bank. So in a bank's queue, the
    // index of the group is enough to identify a window, and it fits a byte.
    __device__ u8& entry(u32 stage, u32 slot, u32 bank) const {
        return block.bytes()[(stage % 2 * block.layout.groups + slot) * WARP + bank];
    }

    __device__ u32 length(u32 stage) const { return counts.of_stage[stage % 3][lane_index()]; }

    __device__ void clear(u32 stage) const {
        if (threadIdx.x < WARP) counts.of_stage[stage % 3][threadIdx.x] = 0;
    }

    __device__ void push(u32 stage, Position at) const {
        const u32 bank = block.window_offset(at.column, at.row) % WARP;
        const u32 slot = atomicAdd(&counts.of_stage[stage % 3][bank], 1);
        entry(stage, slot, bank) = (at.row << block.layout.group_shift) + at.column / WARP;
    }

    __device__ Position at(u32 stage, u32 slot, u32 bank) const {
        const u32 group = entry(stage, slot, bank), row = group >> block.layout.group_shift;
        const u32 first_column = (group - (row << block.layout.group_shift)) * WARP;
        return {first_column + (bank - block.window_offset(0, row)) % WARP, row};
    }

    template <typename Visit>
    __device__ void share_among_threads(u32 stage, Visit visit) const {
        const u32 own = length(stage);
        for (u32 slot = warp_index(); __any_sync(ALL_LANES, slot < own); slot += warp_count()) {
            if (slot < own) visit(at(stage, slot, lane_index()));
        }
    }

    // How many lanes would have work in this slot.
    __device__ u32 busy_lanes(u32 stage, u32 slot) const {
        return __popc(__ballot_sync(ALL_LANES, slot < length(stage)));
    }

    // Whether so few lanes would have work that it is quicker to give each window a warp. Threads
    // run generated stages much faster than packed ones, so for those the switch comes later.
    __device__ bool are_sparse(u32 stage) const {
        return stage < block.program.generated_stages ? busy_lanes(stage, 1) <= WARP / 4
                                                      : busy_lanes(stage, 3) <= WARP / 2;
    }

    // Where a warp's last `take` ended, so that the next need not search from the start.
    struct Cursor {
        u32 slot = 0, windows_before = 0;
    };

    // Hands the whole warp the next window that no warp has taken. Returns false if none is left.
    __device__ bool take(u32 stage, Cursor& cursor, Position& position) const {
        const u32 rank = counts.take_for_warp(), own = length(stage);
        for (; const u32 busy = __ballot_sync(ALL_LANES, cursor.slot < own); cursor.slot++) {
            const bool is_mine =
                cursor.slot < own && cursor.windows_before + __popc(busy & lanes_before()) == rank;
            if (const u32 owner = __ballot_sync(ALL_LANES, is_mine)) {
                position = at(stage, cursor.slot, __ffs(owner) - 1);
                return true;
            }
            cursor.windows_before += __popc(busy);
        }
        return false;
    }

    template <typename Visit>
    __device__ void share_among_warps(u32 stage, Visit visit) const {
        Cursor cursor;
        for (Position position; take(stage, cursor, position);) visit(position);
    }
};
