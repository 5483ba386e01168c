// The geometry that all kernels of soft cascades share.
#pragma once

#include "../common/warp.cuh"

constexpr u32 ORIENTATIONS = 6;
constexpr u32 CHANNELS = 10;

// An image within its padding, divided into cells. See src/models/soft/plan.rs.
struct CellGrid {
    u32 width, height, padding, shrinkage, columns, rows;

    // The length of a line of the integrals. Each of their rows has one line per channel.
    __device__ u32 pitch() const { return columns + 1; }
    __device__ u32 row_length() const { return CHANNELS * pitch(); }
};
static_assert(sizeof(CellGrid) == 24);
