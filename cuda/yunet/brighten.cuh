// Brightening the dark parts of an image, as src/models/yunet/brighten.rs does and explains.
#pragma once
#include "../common/view.cuh"
#include "../common/warp.cuh"

constexpr u32 BRIGHT = 224, SPOT_ROWS = 4, UNIT_GAIN = 256, MAX_GAIN = 32 * UNIT_GAIN;

struct Zones {
    u32 side, columns, rows;

    // Where a pixel lies among the middles of `count` zones along one axis.
    __device__ Tap tap(u32 at, u32 count) const {
        const u32 position = max(at, side / 2) - side / 2, near = position / side;
        return {min(near, count - 1), min(near + 1, count - 1), position % side * 256 / side};
    }
};
static_assert(sizeof(Zones) == 12);

// Raises each of `peaks`, which start at 0, to the brightest spot in and around its zone. A block
// takes a zone, and its warps take the rows of spots in turn.
extern "C" __global__ void find_peaks(const u8* __restrict__ image, u32 width, u32 height,
                                      u32 channels, Zones zones, u32* __restrict__ peaks) {
    const u32 column = blockIdx.x % zones.columns, row = blockIdx.x / zones.columns;
    const u32 left = column * zones.side, bottom = min((row + 1) * zones.side, height);
    const u32 length = min(zones.side, width - left) * channels;
    u32 peak = 0;
    for (u32 y = row * zones.side + SPOT_ROWS * warp_index(); y < bottom;
         y += SPOT_ROWS * warp_count()) {
        for (u32 at = lane_index(); at < length; at += WARP) {
            u32 spot = 255;
#pragma unroll
            for (u32 down = 0; down < SPOT_ROWS; down++) {
                const u64 start = (u64(min(y + down, bottom - 1)) * width + left) * channels;
                spot = min(spot, u32(image[start + at]));
            }
            peak = max(peak, spot);
        }
    }
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        peak = max(peak, __shfl_xor_sync(ALL_LANES, peak, distance));
    }
    const u32 near_column = column + lane_index() % 3 - 1, near_row = row + lane_index() / 3 - 1;
    if (lane_index() < 9 && near_column < zones.columns && near_row < zones.rows) {
        atomicMax(&peaks[near_row * zones.columns + near_column], peak);
    }
}

// Applies the gains, with a block for each row of pixels. The block's first warp works out that
// row's gain in each zone.
extern "C" __global__ void brighten(u8* __restrict__ image, u32 width, u32 channels, Zones zones,
                                    const u32* __restrict__ peaks) {
    __shared__ u32 gains[WARP];
    const auto blended = [](Tap tap, auto gain) {
        return (gain(tap.near) * (256 - tap.weight) + gain(tap.far) * tap.weight) / 256;
    };
    if (threadIdx.x < zones.columns) {
        gains[threadIdx.x] = blended(zones.tap(blockIdx.x, zones.rows), [&](u32 row) {
            const u32 peak = max(peaks[row * zones.columns + threadIdx.x], 1u);
            return min(max(BRIGHT * UNIT_GAIN / peak, UNIT_GAIN), MAX_GAIN);
        });
    }
    __syncthreads();
    for (u32 x = threadIdx.x; x < width; x += blockDim.x) {
        const u32 gain =
            blended(zones.tap(x, zones.columns), [&](u32 column) { return gains[column]; });
        if (gain == UNIT_GAIN) continue;
        u8* const pixel = image + (u64(blockIdx.x) * width + x) * channels;
#pragma unroll
        for (u32 channel = 0; channel < 3; channel++) {
            if (channel >= channels) break;
            pixel[channel] = min((pixel[channel] * gain + UNIT_GAIN / 2) / UNIT_GAIN, 255u);
        }
    }
}
