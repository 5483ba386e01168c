// The trees: a thread per window while most windows are alive, then a warp per survivor.
#pragma once

#include "frame.cuh"

// Under 1% of windows outlast this many trees of OpenCV's model.
constexpr u32 EARLY_TREES = 64;

// See src/soft/levels.rs.
struct Node {
    u32 top, bottom, left, right, threshold;
};

struct alignas(16) Tree {
    Node root, low, high;
    int bound;
    int4 votes;
};
static_assert(sizeof(Tree) == 80);

// See src/soft/plan.rs.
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

    __device__ Window(Frame frame, const u32* sums, Hit hit)
        : origin(sums + hit.y * frame.row_length() + hit.x), pitch(frame.pitch()) {}

    __device__ bool passes(Node node) const {
        const auto at = [this](u32 line, u32 x) { return __ldg(origin + (line * pitch + x)); };
        const u32 upper = at(node.top, node.right) - at(node.top, node.left);
        const u32 lower = at(node.bottom, node.right) - at(node.bottom, node.left);
        return lower - upper >= node.threshold;
    }

    // Selecting field by field keeps the warp together and the tree in registers.
    __device__ int vote(const Tree& tree) const {
        const bool high = passes(tree.root);
        const auto pick = [high](u32 if_low, u32 if_high) { return high ? if_high : if_low; };
        const Node child = {pick(tree.low.top, tree.high.top),
                            pick(tree.low.bottom, tree.high.bottom),
                            pick(tree.low.left, tree.high.left),
                            pick(tree.low.right, tree.high.right),
                            pick(tree.low.threshold, tree.high.threshold)};
        return passes(child) ? pick(tree.votes.y, tree.votes.w) : pick(tree.votes.x, tree.votes.z);
    }
};

// A block for each tile, and a thread for each of its windows. The trees of level `i` run from
// `starts[i]` to `starts[i + 1]`. `queue` has room for every window.
extern "C" __global__ void scan_early(Frame frame, const u32* __restrict__ sums,
                                      const Tree* __restrict__ trees,
                                      const u32* __restrict__ starts,
                                      const Tile* __restrict__ tiles, Hit* __restrict__ queue,
                                      u32* __restrict__ queued) {
    const Tile tile = tiles[blockIdx.x];
    const u32 column = threadIdx.x % WARP, row = threadIdx.x / WARP;
    if (column >= tile.width || row >= tile.height) return;
    Hit hit = {tile.level, tile.x + column, tile.y + row, 0};
    const Window window(frame, sums, hit);
    const u32 first = starts[hit.level], end = min(starts[hit.level + 1], first + EARLY_TREES);
    for (u32 index = first; index < end; ++index) {
        const Tree tree = trees[index];
        hit.score += window.vote(tree);
        if (hit.score <= tree.bound) return;
    }
    queue[atomicAdd(queued, 1)] = hit;
}

// Runs the trees from `first` to `end`, one for each lane at a time. All lanes get one answer.
__device__ inline bool survives(Window window, const Tree* trees, u32 first, u32 end, int& score) {
    for (u32 start = first; start < end; start += WARP) {
        const u32 index = start + threadIdx.x % WARP;
        const bool idle = index >= end;
        const Tree tree = trees[idle ? start : index];
        const int vote = window.vote(tree);
        const int score_so_far = score + running_sum(idle ? 0 : vote);
        if (__any_sync(ALL_LANES, !idle && score_so_far <= tree.bound)) return false;
        score = from_last_lane(score_so_far);
    }
    return true;
}

// The warps share out the queue. `slots` and `capacity` are a list: see src/gpu/buffers.rs.
extern "C" __global__ void scan_late(Frame frame, const u32* __restrict__ sums,
                                     const Tree* __restrict__ trees,
                                     const u32* __restrict__ starts,
                                     const Hit* __restrict__ queue,
                                     const u32* __restrict__ queued, Hit* slots, u32 capacity) {
    const u32 warps = gridDim.x * blockDim.x / WARP;
    for (u32 index = thread_index() / WARP; index < *queued; index += warps) {
        Hit hit = queue[index];
        const u32 first = starts[hit.level] + EARLY_TREES, end = starts[hit.level + 1];
        const bool found = survives(Window(frame, sums, hit), trees, first, end, hit.score);
        if (found && threadIdx.x % WARP == 0) {
            const u32 slot = atomicAdd(reinterpret_cast<u32*>(slots), 1);
            if (slot < capacity) slots[1 + slot] = hit;
        }
    }
}
