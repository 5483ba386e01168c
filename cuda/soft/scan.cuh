// Running the trees, with a thread for each window while most windows are alive, and then with a
// warp for each survivor.
#pragma once

#include "../common/list.cuh"
#include "grid.cuh"

// The trees that `scan_early` runs. Under 1% of windows outlast this many trees of OpenCV's model.
constexpr u32 EARLY_TREES = 64;

// See src/models/soft/levels.rs.
struct ScaledSplit {
    u32 top, bottom, left, right, threshold;
};
static_assert(sizeof(ScaledSplit) == 20);

struct alignas(16) ScaledTree {
    ScaledSplit root, low, high;
    int bound;
    int4 votes;
};
static_assert(sizeof(ScaledTree) == 80);

// See src/models/soft/plan.rs.
struct Tile {
    u32 level, x, y, width, height;
};
static_assert(sizeof(Tile) == 20);

struct alignas(16) Hit {
    u32 level, x, y;
    int score;
};
static_assert(sizeof(Hit) == 16);

// The integrals, as seen from one window's corner.
struct Window {
    const u32* origin;
    u32 pitch;

    __device__ Window(CellGrid grid, const u32* sums, Hit hit)
        : origin(sums + hit.y * grid.row_length() + hit.x), pitch(grid.pitch()) {}

    __device__ bool passes(ScaledSplit split) const {
        const auto at = [this](u32 line, u32 x) { return __ldg(origin + (line * pitch + x)); };
        const u32 upper = at(split.top, split.right) - at(split.top, split.left);
        const u32 lower = at(split.bottom, split.right) - at(split.bottom, split.left);
        return lower - upper >= split.threshold;
    }

    // Selecting field by field keeps the warp together and the tree in registers.
    __device__ int vote(const ScaledTree& tree) const {
        const bool high = passes(tree.root);
        const auto pick = [high](u32 if_low, u32 if_high) { return high ? if_high : if_low; };
        const ScaledSplit child = {
            pick(tree.low.top, tree.high.top), pick(tree.low.bottom, tree.high.bottom),
            pick(tree.low.left, tree.high.left), pick(tree.low.right, tree.high.right),
            pick(tree.low.threshold, tree.high.threshold)};
        return passes(child) ? pick(tree.votes.y, tree.votes.w) : pick(tree.votes.x, tree.votes.z);
    }
};

// Runs the early trees, with a block for each tile and a thread for each of its windows. The trees
// of level `i` run from `starts[i]` to `starts[i + 1]`. Survivors go to `queue`, which has room for
// every window.
extern "C" __global__ void scan_early(CellGrid grid, const u32* __restrict__ sums,
                                      const ScaledTree* __restrict__ trees,
                                      const u32* __restrict__ starts,
                                      const Tile* __restrict__ tiles, Hit* __restrict__ queue,
                                      u32* __restrict__ queued) {
    const Tile tile = tiles[blockIdx.x];
    const u32 column = lane_index(), row = warp_index();
    if (column >= tile.width || row >= tile.height) return;
    Hit hit = {tile.level, tile.x + column, tile.y + row, 0};
    const Window window(grid, sums, hit);
    const u32 first = starts[hit.level], end = min(starts[hit.level + 1], first + EARLY_TREES);
    for (u32 index = first; index < end; index++) {
        const ScaledTree tree = trees[index];
        hit.score += window.vote(tree);
        if (hit.score <= tree.bound) return;
    }
    queue[atomicAdd(queued, 1)] = hit;
}

// Runs the trees from `first` to `end` on one window, with each lane taking one tree at a time. All
// lanes get the same answer.
__device__ inline bool survives(Window window, const ScaledTree* trees, u32 first, u32 end,
                                int& score) {
    for (u32 start = first; start < end; start += WARP) {
        const u32 index = start + lane_index();
        const bool idle = index >= end;
        const ScaledTree tree = trees[idle ? start : index];
        const int vote = window.vote(tree);
        const int score_so_far = score + warp_prefix_sum(idle ? 0 : vote);
        if (__any_sync(ALL_LANES, !idle && score_so_far <= tree.bound)) return false;
        score = from_last_lane(score_so_far);
    }
    return true;
}

// Each warp takes one queued window at a time through the remaining trees.
extern "C" __global__ void scan_late(CellGrid grid, const u32* __restrict__ sums,
                                     const ScaledTree* __restrict__ trees,
                                     const u32* __restrict__ starts, const Hit* __restrict__ queue,
                                     const u32* __restrict__ queued, List<Hit> hits) {
    const u32 warps = gridDim.x * blockDim.x / WARP;
    for (u32 index = thread_index() / WARP; index < *queued; index += warps) {
        Hit hit = queue[index];
        const u32 first = starts[hit.level] + EARLY_TREES, end = starts[hit.level + 1];
        const bool found = survives(Window(grid, sums, hit), trees, first, end, hit.score);
        if (found && lane_index() == 0) hits.append(hit);
    }
}
