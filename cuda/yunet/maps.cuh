// Where the maps of a batch's tiles lie in memory, and which part of a map each block works on.
#pragma once
#include "../common/view.cuh"
#include "../common/warp.cuh"

// Each block makes a patch of a map, of the size of `PATCH` in src/models/yunet/cuda/layout.rs.
constexpr int PATCH_WIDTH = 16, PATCH_HEIGHT = 8, THREADS = PATCH_WIDTH * PATCH_HEIGHT;

struct TileLayout {
    // The map from the view's pixels to those of the copy.
    Transform transform;
    // The number of pixels in the finer copies, which come before this tile's copy in the buffer.
    u64 copy_start;
    u32 copy_width, copy_height, view_width, view_height;
    // The tile's area, in the view's pixels.
    u32 left, top, width, height;
    // The number of pixels in the batch's earlier tiles. Every map holds the tiles in that order.
    u32 pixels_before;
    // Whether each pixel of the view is one of the copy's, as in a mirror or at a right angle.
    u32 moves_whole_pixels;

    // One sample of a pixel of the view.
    __device__ u8 blended(const u8* copies, u32 channels, u32 x, u32 y, u32 channel) const {
        return blend(transform.tap(0, copy_width, x, y), transform.tap(1, copy_height, x, y),
                     [&](u32 x, u32 y) {
                         return copies[(copy_start + (y * copy_width + x)) * channels + channel];
                     });
    }
};
static_assert(sizeof(TileLayout) == 96);

// One tile's map at one stride. The channels of a position lie together, in groups of four.
struct Map {
    int width, height;
    u32 first;

    __device__ Map(const TileLayout& tile, u32 stride_log)
        : width(tile.width >> stride_log),
          height(tile.height >> stride_log),
          first(tile.pixels_before >> 2 * stride_log) {}

    __device__ bool holds(int x, int y) const { return u32(x) < width && u32(y) < height; }
    __device__ int index(int x, int y) const { return first + y * width + x; }
};

struct Patch {
    u32 tile;
    int left, top;

    // Blocks take the patches of each tile in turn, row by row.
    __device__ Patch(const TileLayout* __restrict__ tiles, u32 stride_log) {
        u32 index = blockIdx.x;
        for (tile = 0;; tile++) {
            const Map map(tiles[tile], stride_log);
            const u32 columns = (map.width + PATCH_WIDTH - 1u) / PATCH_WIDTH;
            const u32 rows = (map.height + PATCH_HEIGHT - 1u) / PATCH_HEIGHT;
            if (index < columns * rows) {
                left = index % columns * PATCH_WIDTH;
                top = index / columns * PATCH_HEIGHT;
                return;
            }
            index -= columns * rows;
        }
    }
};
