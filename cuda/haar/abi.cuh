// What the host and the kernels exchange. src/models/haar/cuda/abi.rs has the same structs.
#pragma once
#include "../common/list.cuh"
#include "../common/warp.cuh"

// The windows that one block scans.
struct alignas(16) Tile {
    double across, down;  // The size of a pixel of the level, in pixels of the view.
    u32 x, y;             // The first window's top left corner, in pixels of the level.
    u16 level, step;
    u16 columns, rows;  // The number of windows across and down.
};
static_assert(sizeof(Tile) == 32);

struct alignas(16) PackedStage {
    u32 first_root, trees;
    float threshold;
    float margin;  // The bound on an f32 sum's error: see src/models/haar/margin.rs.
};
static_assert(sizeof(PackedStage) == 16);
using Stage = PackedStage;

// A branch holds a leaf's f32, or else these bits and a node's index. No finite f32 has them all
// set.
constexpr u32 LINK = 0x7f800000;

struct Hit {
    u32 x, y, tile;
    u16 level;
    bool needs_skip_check, is_skipped;  // `settle_skips` sets `is_skipped`.
    double score;
};
static_assert(sizeof(Hit) == 24);

// One round: a node for each lane of a warp. Each node's feature is a sum of entries with whole
// weights.
constexpr u32 TERMS = 9;
struct LaneNodes {
    // The offsets of the first eight terms, in 16 bits each.
    uint4 offsets[WARP];
    // x, y: their weights, in 8 bits each.
    // z: the ninth term's offset (16 bits) and weight (8), and whether the stage ends here (8).
    // w: the threshold.
    uint4 operands[WARP];
    // x, y: the left and the right leaf.
    // z, w: the lanes of the nodes that lead to this one, and those of them that must go left.
    uint4 outcomes[WARP];
};
static_assert(sizeof(LaneNodes) == 1536);

// Where a block keeps each part of a tile. Offsets count 32-bit words from the start of its
// workspace.
struct Layout {
    // The corners of every node's first rectangle, then of the second and the third. Each rectangle
    // is four offsets from a window's top left corner.
    const void* corners;
    const LaneNodes* lane_nodes;
    u32 pitch;  // The distance from one row of an integral to the next.
    // At step 2, each row holds its even columns first, and the odd ones from here.
    u32 odd_columns;
    u32 group_shift;  // A row of windows takes `1 << group_shift` lane groups of 32.
    u32 groups;       // The number of lane groups in a whole tile.
    u32 tilted;       // The tilted integral, or 0 if there is none. The upright one is at 0.
    u32 norms;
    u32 byte_area;     // It holds the level's pixels at first, and later the queues.
    u32 norm_rect[4];  // The corners of the part of a window whose standard deviation counts.
};
static_assert(sizeof(Layout) == 64);

// What the windows of one level share when features are scaled.
struct ScaledLevel {
    u32 norm_rect[4];
    double per_pixel;  // The reciprocal of the area of `norm_rect`.
};
static_assert(sizeof(ScaledLevel) == 24);

// One cascade. With scaled features, its corners and operands come once for each level.
struct Program {
    Layout layouts[2];  // The layouts for steps 1 and 2.
    const Stage* stages;
    union {
        const float4* haar;   // Each Haar node's three weights and threshold.
        const u32* patterns;  // Each LBP node's eight words of patterns.
    };
    const uint2* branches;   // Each node's left and right branch.
    const u32* lane_starts;  // Each stage's first round in `lane_nodes`, or null without those.
    const ScaledLevel* levels;
    u64 min_scaled_variance;  // A window below this is flat: see src/models/haar/rules.rs.
    u32 stage_count, node_count;
    u32 generated_stages;  // This many stages are also straight-line code: see markers.cuh.
    u32 window_width, window_height;
    u32 workspace_words;
};
static_assert(sizeof(Program) == 200);

// One launch: a view, and the tiles to scan in it.
struct Job {
    const u32* quads;  // The output of `gather_quads`, which the image pyramid reads.
    const u32* sums;   // This and `squares` are the view's integrals, which other methods read.
    const u64* squares;
    const Tile* tiles;
    u32* workspaces;  // A workspace for each block, if shared memory is too small.
    List<Hit> hits;
    u32 width, height;  // The size of the view.
    u32 tile_count;
};
static_assert(sizeof(Job) == 72);
