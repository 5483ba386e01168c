// What the host and the kernels exchange. src/backend/cuda/abi.rs has the same structs.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xffffffff;

__device__ inline u32 lane_index() { return threadIdx.x % WARP; }
__device__ inline u32 lanes_before() { return (1u << lane_index()) - 1; }
__device__ inline u32 warp_index() { return threadIdx.x / WARP; }
__device__ inline u32 warp_count() { return blockDim.x / WARP; }

struct alignas(16) Tile {
    double across, down;  // Pixels of the view for each pixel of the level.
    u32 x, y;
    u16 level, step;
    u16 columns, rows;  // Of windows.
};
static_assert(sizeof(Tile) == 32);

struct alignas(16) Stage {
    u32 first_root, trees;
    float limit;
    float margin;  // An f32 sum, in any order, is this close to the exact one.
};
static_assert(sizeof(Stage) == 16);

// A branch is a leaf's f32, which is finite, or a node's index under the bits of a NaN.
constexpr u32 LINK = 0x7f800000;

struct Hit {
    u32 x, y, level, unsettled;
    double score;
};
static_assert(sizeof(Hit) == 24);

// Where a block keeps a tile of one step. Places are in 32-bit words from the workspace's start.
struct Layout {
    const void* corners;  // Per rectangle, then per node: four places relative to a window.
    u32 pitch;
    u32 odd_columns;  // At step 2 they start here in each row, so that neighbours' loads are adjacent.
    u32 group_shift;  // A row of windows is 1 << this groups of 32.
    u32 groups;
    u32 tilted;  // The tilted integral, or 0. The upright one is at 0.
    u32 norms;
    u32 bytes;  // The level's pixels at first, then the queues.
    u32 inner[4];  // The corners of the part of a window whose contrast counts.
};
static_assert(sizeof(Layout) == 56);

struct Program {
    Layout layouts[2];  // By step.
    const Stage* stages;
    union {
        const float4* numbers;  // Per Haar node: three weights and the threshold.
        const u32* patterns;    // Per LBP node: eight words.
    };
    const uint2* branches;  // Per node: left and right.
    u64 least_spread;
    u32 stage_count, node_count;
    u32 generated_stages;
    u32 window_width, window_height;
    u32 workspace_words;
};
static_assert(sizeof(Program) == 168);

struct Job {
    const u32* quads;  // Each pixel of the view with the three right of and below it; not for NCV.
    const u32* sums;   // With `squares`, the whole view's integrals; for NCV only.
    const u64* squares;
    const Tile* tiles;
    u32* workspaces;  // One for each block, if shared memory is too small.
    Hit* hits;        // The first is their count.
    u32 width, height;
    u32 tile_count, hit_capacity;
};
static_assert(sizeof(Job) == 64);
