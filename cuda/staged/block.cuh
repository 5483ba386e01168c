// One block's view of its tile.
#pragma once
#include "types.cuh"

// The table entry for column `x` of a row.
__device__ inline u32 column_place(const Layout& layout, u32 step, u32 x) {
    return step == 1 ? x : x / 2 + x % 2 * layout.odd_columns;
}

struct Block {
    const Program& program;
    const Layout& layout;
    const Job& job;
    const Tile& tile;
    u32* workspace;

    // The size of the part of the level that the windows cover.
    __device__ u32 width() const { return (tile.columns - 1) * tile.step + program.window_width; }
    __device__ u32 height() const { return (tile.rows - 1) * tile.step + program.window_height; }

    __device__ u32 place(u32 x) const { return column_place(layout, tile.step, x); }
    __device__ u32 window_place(u32 column, u32 row) const { return row * tile.step * layout.pitch + column; }

    // A row of this holds sums of squares at first, then each window's norm.
    __device__ u32* norm_row(u32 row) const { return workspace + layout.norms + row * layout.pitch; }
    __device__ u8* bytes() const { return reinterpret_cast<u8*>(workspace + layout.bytes); }
};
