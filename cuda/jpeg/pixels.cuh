// Converts planes of samples to upright grey or RGB pixels, with the same rounding as libjpeg.
#pragma once
#include "abi.cuh"

// An orientation as the steps from an upright pixel to its place in the file: first swap x and y if
// `swaps` is set, and then count from the far side along each axis that flips.
struct Turn {
    u32 swaps, flips_x, flips_y;
};
static_assert(sizeof(Turn) == 12);

// The upsampled value of a chroma component at a pixel. Along an axis that has half the resolution,
// the nearer sample weighs three times as much as the other.
__device__ inline int chroma_at(const Geometry& geometry, const u8* plane, u32 x, u32 y) {
    const u32 across = geometry.luma_columns - 1, down = geometry.luma_rows - 1;
    const u32 column = x >> across, row = y >> down;
    const u32 last_column = (geometry.width - 1) >> across;
    const u32 last_row = (geometry.height - 1) >> down;
    const auto sample = [&](u32 column, u32 row) {
        return plane[row * geometry.pitch(1) + column];
    };
    // libjpeg does not interpolate in a plane of one or two columns.
    if (across ? last_column < 2 : !down) return sample(column, row);
    const u32 other_column = x % 2 ? min(column + 1, last_column) : max(column, 1u) - 1;
    const u32 other_row = y % 2 ? min(row + 1, last_row) : max(row, 1u) - 1;
    const auto blended = [&](u32 column) {
        return 3 * sample(column, row) + sample(column, other_row);
    };
    if (!across) return (blended(column) + 1 + y % 2) >> 2;
    if (!down) return (3 * sample(column, row) + sample(other_column, row) + 1 + x % 2) >> 2;
    return (3 * blended(column) + blended(other_column) + 8 - x % 2) >> 4;
}

// Each thread makes one pixel.
extern "C" __global__ void assemble_pixels(const Geometry geometry, const Turn turn,
                                           const u8* __restrict__ planes, u8* __restrict__ pixels) {
    const u32 index = thread_index(), upright_width = turn.swaps ? geometry.height : geometry.width;
    if (index >= geometry.width * geometry.height) return;
    const u32 column = index % upright_width, row = index / upright_width;
    u32 x = turn.swaps ? row : column, y = turn.swaps ? column : row;
    if (turn.flips_x) x = geometry.width - 1 - x;
    if (turn.flips_y) y = geometry.height - 1 - y;

    const int luma = planes[y * geometry.pitch(0) + x];
    if (geometry.channels == 1) {
        pixels[index] = luma;
        return;
    }
    const int blue = chroma_at(geometry, planes + geometry.plane(1), x, y) - 128;
    const int red = chroma_at(geometry, planes + geometry.plane(2), x, y) - 128;
    // These are JFIF's factors, in units of 2^-16.
    const int offsets[] = {91881 * red, -22554 * blue - 46802 * red, 116130 * blue};
#pragma unroll
    for (u32 colour = 0; colour < 3; colour++) {
        pixels[3 * index + colour] = min(max(luma + ((offsets[colour] + 32768) >> 16), 0), 255);
    }
}
