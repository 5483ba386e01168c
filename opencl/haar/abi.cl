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
    ushort columns, rows;  // The number of windows across and down.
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
    uint first_column, first_row;  // The indices of the level's first taps, across and down.
    uint first_corners, first_operands;
    uint area;  // The area of the norm rectangle.
    // The same area in pixels of the view, and its reciprocal. The host divides, since a device's
    // division may be inexact.
    float view_area, per_pixel;
} Level;
ASSERT_SIZE(Level, 76);

typedef struct {
    uint first_root, trees;
    float threshold;
    float margin;  // The bound on an f32 sum's error: see src/models/haar/margin.rs.
    long limit;    // The threshold in fixed point.
    float unit;    // The value of 1 in fixed point, or 0 if fixed point would not be exact.
    uint padding;
} Stage;
ASSERT_SIZE(Stage, 32);

// A branch holds a leaf's f32, or else these bits and a node's index. No finite f32 has them all
// set.
#define LINK 0x7f800000u

// A window that may have passed. If either flag is set, the host decides.
typedef struct {
    uint x, y, level;
    ushort needs_skip_check, is_close_call;
    long score;  // The last stage's sum, in that stage's fixed point.
} Hit;
ASSERT_SIZE(Hit, 24);

// The scalar arguments of one launch.
typedef struct {
    ulong min_scaled_variance;  // A window below this is flat: see src/models/haar/rules.rs.
    uint stage_count, node_count;
    uint window_width, window_height;
    uint width, height;  // The size of the view.
    uint workspace_words;
    uint first_tile;
} Job;
ASSERT_SIZE(Job, 40);
