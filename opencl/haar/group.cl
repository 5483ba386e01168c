// What a work-group knows of its tile.

// The number of work-items that go along a row side by side. A work-group's size is a multiple of
// it. Work-items meet only at barriers, so this need not be the size of a warp.
#define BANKS 32

#if IS_IN_LOCAL_MEMORY
#define WORKSPACE local
#else
#define WORKSPACE global
#endif

// Scaled features read the whole view's integral, and the others their tile's own.
#if IS_FEATURES
#define INTEGRAL global
#else
#define INTEGRAL WORKSPACE
#endif

#if IS_IN_LOCAL_MEMORY && !IS_FEATURES
typedef ushort4 Corners;
#else
typedef uint4 Corners;
#endif

typedef struct {
    Job job;
    Tile tile;
    Level level;
    WORKSPACE uint* workspace;

    // The view. It has pixels for the image pyramid, and integrals for the others.
    global const uchar* pixels;
    global const uint* sums;
    global const ulong* squares;
    // The taps, from the tile's first on: a pixel, and the weight of the next.
    global const uint2* columns;
    global const uint2* rows;
    // For each grey, the deviation of a window that is all of that grey.
    global const float* flat_deviations;

    // The nodes, as src/models/haar/gpu/pack.rs lays them out. `level` says where that level's
    // nodes start.
    global const Corners* corners;
    global const uint4* operands;
    global const uint2* branches;
} Group;

// A window of the tile.
typedef struct {
    uint column, row;
} Position;

static uint item_index(void) { return get_local_id(0); }
static uint item_count(void) { return get_local_size(0); }

static void wait_for_group(void) {
    barrier(IS_IN_LOCAL_MEMORY ? CLK_LOCAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// The size of the part of the level that the windows cover.
static uint tile_width(const Group* group) {
    return (group->tile.columns - 1) * group->level.step + group->job.window_width;
}

static uint tile_height(const Group* group) {
    return (group->tile.rows - 1) * group->level.step + group->job.window_height;
}

// Where column `x` is within a row of an integral. At step 2, the odd ones come after all the even.
static uint column_offset(const Group* group, uint x) {
    const uint shift = group->level.step - 1;
    return (x >> shift) + (x & shift) * group->level.layout.odd_columns;
}

static uint window_offset(const Group* group, Position at) {
    return at.row * group->level.step * group->level.layout.pitch + at.column;
}

// The array for one row of windows. It holds sums of squares at first, and later each window's
// deviation.
static WORKSPACE uint* norm_row(const Group* group, uint row) {
    return group->workspace + group->level.layout.norms + row * group->level.layout.pitch;
}

// The area that holds the level's pixels at first, and later the survivors.
static WORKSPACE uchar* byte_area(const Group* group) {
    return (WORKSPACE uchar*)(group->workspace + group->level.layout.byte_area);
}
