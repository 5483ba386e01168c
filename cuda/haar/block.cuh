// What a block knows of its tile, whose windows are `STEP` pixels apart.
#pragma once
#include "markers.cuh"

template <u32 STEP>
struct Block {
    const Program& program;
    const Job& job;
    const Tile& tile;
    u32* workspace;
    const Layout& layout = program.layouts[STEP - 1];

    // The size of the part of the level that the windows cover.
    __device__ u32 width() const { return (tile.columns - 1) * STEP + program.window_width; }
    __device__ u32 height() const { return (tile.rows - 1) * STEP + program.window_height; }

    // Where column `x` is within a row of an integral.
    __device__ u32 offset(u32 x) const { return x / STEP + x % STEP * layout.odd_columns; }
    __device__ u32 window_offset(u32 column, u32 row) const {
        return row * STEP * layout.pitch + column;
    }

    // The array for one row of windows. It holds sums of squares at first, and later each window's
    // norm.
    __device__ u32* norm_row(u32 row) const {
        return workspace + layout.norms + row * layout.pitch;
    }
    __device__ u8* bytes() const { return reinterpret_cast<u8*>(workspace + layout.byte_area); }
};
