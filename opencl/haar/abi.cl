// What the host and the kernels exchange. src/models/haar/opencl/abi.rs has the same structs.
//
// The host joins this folder's files in the order that src/models/haar/opencl/source.rs gives,
// and defines IS_IMAGE, IS_INTEGRAL, IS_FEATURES, IS_LBP and IS_IN_LOCAL_MEMORY as 0 or 1, and
// GENERATED_STAGES as a number.

// A fused multiply-add would change results.
#pragma OPENCL FP_CONTRACT OFF

#define ASSERT_SIZE(type, bytes) typedef char size_of_##type[sizeof(type) == bytes ? 1 : -1]

// The windows that one work-group scans.
typedef struct {
    uint level;
    uint x, y;             // The first window's top left corner, in pixels of the level.
    ushort columns, rows;  // Of windows.
} Tile;
ASSERT_SIZE(Tile, 16);

// Where a work-group keeps each part of a tile. cuda/haar/abi.cuh explains the fields.
typedef struct {
    uint pitch, odd_columns, group_shift, groups, tilted, norms, byte_area;
    uint norm_rect[4];
} Layout;

typedef struct {
    Layout layout;
    uint step;
    uint first_column, first_row;  // Among the taps, which say where each lies in the view.
    uint first_corners, first_operands;
    uint area;  // Of the norm rectangle.
    // The pixels of the view in that, and 1 over them. A device's own division may be inexact.
    float view_area, per_pixel;
} Level;
ASSERT_SIZE(Level, 76);

typedef struct {
    uint first_root, trees;
    float threshold;
    float margin;  // Bounds the error of an f32 sum: see src/models/haar/margin.rs.
    long limit;    // The threshold in fixed point.
    float unit;    // 1 in fixed point, or 0 if that would not be exact.
    uint padding;
} Stage;
ASSERT_SIZE(Stage, 32);

// A branch holds a leaf's f32, or else these bits and a node's index. No finite f32 has them all
// set.
#define LINK 0x7f800000u

// A window that may have passed. With either flag, the host has the last word.
typedef struct {
    uint x, y, level;
    ushort needs_skip_check, is_close_call;
    long score;  // In the last stage's fixed point.
} Hit;
ASSERT_SIZE(Hit, 24);

// The numbers of one launch.
typedef struct {
    ulong min_scaled_variance;  // A window below this is flat: see src/models/haar/rules.rs.
    uint stage_count, node_count;
    uint window_width, window_height;
    uint width, height;  // Of the view.
    uint workspace_words;
    uint first_tile;
} Job;
ASSERT_SIZE(Job, 40);
