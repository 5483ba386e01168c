// The skip rule (src/models/haar/plain_view.rs) for the hits whose run of rejections reached out
// of their tile.
#pragma once
#include "pyramid.cuh"

// Builds one row of 32 windows at a time, leftwards from the hit, until the run ends. Every warp
// works out the same answer.
template <typename Memory, u32 STEP>
__device__ inline bool is_skipped(const Program& program, const Job& job, Tile tile,
                                  u32* workspace) {
    const Block<STEP> block{program, job, tile, workspace};
    const Rules<PyramidTests<Memory>> rules{{program, block.layout.corners}};
    u32 run = 0;
    for (bool goes_on = true; goes_on && tile.x > 0;) {
        tile.columns = min(WARP, tile.x / STEP);
        tile.x -= tile.columns * STEP;
        build_integrals(block);
        __syncthreads();
        const u32 column = tile.columns - 1 - lane_index();
        const float norm = lane_index() < tile.columns ? norm_of(block, column, 0) : FLAT;
        const bool is_rejected =
            norm != FLAT &&
            !(rules.exact_sum(program.stages[0], {Memory::address(workspace + column), norm}) >=
              program.stages[0].threshold);
        const u32 unrejected = __ballot_sync(ALL_LANES, !is_rejected);
        run += unrejected ? __ffs(unrejected) - 1 : WARP;
        goes_on = !unrejected;
        __syncthreads();
    }
    return run % 2 == 1;
}

// Applies the skip rule to the marked hits. Blocks share out the hits, and each looks at 32 at a
// time.
template <typename Memory>
__device__ inline void settle_hits(const Program& program, const Job& job, u32* workspace) {
    const u32 count = job.hits.count();
    for (u32 first = blockIdx.x; first < count; first += gridDim.x * WARP) {
        const u32 own = first + lane_index() * gridDim.x;
        for (u32 open = __ballot_sync(ALL_LANES, own < count && job.hits[own].needs_skip_check);
             open; open &= open - 1) {
            Hit& hit = job.hits[first + (__ffs(open) - 1) * gridDim.x];
            Tile tile = job.tiles[hit.tile];
            tile.x = hit.x, tile.y = hit.y, tile.rows = 1;
            const bool skips = tile.step == 1
                                   ? is_skipped<Memory, 1>(program, job, tile, workspace)
                                   : is_skipped<Memory, 2>(program, job, tile, workspace);
            if (threadIdx.x == 0) hit.is_skipped = skips;
        }
    }
}
