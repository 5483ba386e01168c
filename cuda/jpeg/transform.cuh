// Converts coefficients to samples, by the accurate integer transform of libjpeg (Loeffler,
// Ligtenberg and Moschytz, 1989).
#pragma once
#include "abi.cuh"

// For inputs up to this size, no sum overflows, and all ways of computing the transform agree. Real
// images stay under half of it.
constexpr u32 LARGEST_INPUT = 16383;

// Transforms `values[0]`, `values[STEP]` and so on, and divides by 2^SHIFT. The weights are √2
// cos(kπ/16) in units of 2^-13, each rounded as it is in libjpeg's factorisation.
template <int STEP, int SHIFT>
__device__ inline void transform_line(int* values) {
    constexpr int ODD[4][4] = {{11363, 9633, 6437, 2260},
                               {9633, -2259, -11362, -6436},
                               {6437, -11362, 2261, 9633},
                               {2260, -6436, 9633, -11363}};
    u32 in[8];
#pragma unroll
    for (int at = 0; at < 8; at++) in[at] = values[at * STEP];
    const u32 half = 1 << (SHIFT - 1);
    const u32 sum = ((in[0] + in[4]) << 13) + half;
    const u32 difference = ((in[0] - in[4]) << 13) + half;
    const u32 outer = 10703 * in[2] + 4433 * in[6], inner = 4433 * in[2] - 10704 * in[6];
    const u32 even[4] = {sum + outer, difference + inner, difference - inner, sum - outer};
#pragma unroll
    for (int at = 0; at < 4; at++) {
        const u32 odd =
            ODD[at][0] * in[1] + ODD[at][1] * in[3] + ODD[at][2] * in[5] + ODD[at][3] * in[7];
        values[at * STEP] = int(even[at] + odd) >> SHIFT;
        values[(7 - at) * STEP] = int(even[at] - odd) >> SHIFT;
    }
}

__device__ inline bool is_in_range(const int (&values)[BLOCK]) {
    u32 sizes = 0;
#pragma unroll
    for (u32 at = 0; at < BLOCK; at++) sizes |= abs(values[at]);
    return sizes <= LARGEST_INPUT;
}

// Each thread transforms one of the wanted blocks. `steps` has each component's quantisation table,
// in zigzag order. Both it and `coefficients` hold 16-bit numbers, which are read eight at a time.
extern "C" __global__ void transform_blocks(const Geometry geometry,
                                            uint4* __restrict__ coefficients,
                                            const uint4* __restrict__ steps,
                                            u8* __restrict__ planes, Status* status) {
    constexpr u8 ZIGZAG[BLOCK] = {0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,
                                  12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6,  7,  14, 21, 28,
                                  35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51,
                                  58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};
    const u32 index = thread_index(), mcu = index / geometry.kept_blocks();
    const u32 block = index % geometry.kept_blocks();
    if (mcu >= geometry.mcus()) return;
    const u32 component = max(block + 1, geometry.luma_blocks()) - geometry.luma_blocks();

    int values[BLOCK];
#pragma unroll
    for (u32 first = 0; first < BLOCK; first += 8) {
        const uint4 some = coefficients[8 * index + first / 8];
        const uint4 their_steps = steps[8 * component + first / 8];
        const u32 pairs[] = {some.x, some.y, some.z, some.w};
        const u32 step_pairs[] = {their_steps.x, their_steps.y, their_steps.z, their_steps.w};
#pragma unroll
        for (u32 at = 0; at < 8; at++) {
            values[ZIGZAG[first + at]] =
                short(pairs[at / 2] >> at % 2 * 16) * u16(step_pairs[at / 2] >> at % 2 * 16);
        }
    }
    // The coefficients are cleared, because the next image needs them to be zero.
#pragma unroll
    for (u32 part = 0; part < 8; part++) coefficients[8 * index + part] = {};

    // The pass over columns keeps two bits of fraction. The pass over rows drops them, along with
    // the factor of 8 that the two passes add.
    bool is_sound = is_in_range(values);
#pragma unroll
    for (int column = 0; column < 8; column++) transform_line<8, 11>(values + column);
    is_sound &= is_in_range(values);
    if (!is_sound) status->is_refused = true;

    u32 column = mcu % geometry.mcu_columns, row = mcu / geometry.mcu_columns;
    if (component == 0) {
        column = column * geometry.luma_columns + block % geometry.luma_columns;
        row = row * geometry.luma_rows + block / geometry.luma_columns;
    }
    const u32 pitch = geometry.pitch(component);
#pragma unroll
    for (int y = 0; y < 8; y++) {
        transform_line<1, 18>(values + 8 * y);
        u64 samples = 0;
#pragma unroll
        for (int x = 0; x < 8; x++) {
            samples |= u64(min(max(values[8 * y + x] + 128, 0), 255)) << 8 * x;
        }
        u8* const line = planes + geometry.plane(component) + (8 * row + y) * pitch + 8 * column;
        *reinterpret_cast<u64*>(line) = samples;
    }
}
