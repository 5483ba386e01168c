// The stem goes from pixels to stride 4 in one kernel, so that the maps of stride 2, which are the
// largest, stay in shared memory.
#pragma once
#include "arithmetic.cuh"
#include "maps.cuh"

namespace stem_parts {

// Every layer here has 16 channels.
constexpr int GROUPS = 4;
// The positions of stride 2 that a patch needs, and the pixels that those need.
constexpr int WIDTH = 2 * PATCH_WIDTH + 2, HEIGHT = 2 * PATCH_HEIGHT + 2;
constexpr int POSITIONS = WIDTH * HEIGHT;
constexpr int PIXELS_WIDTH = 2 * WIDTH + 1, PIXELS_HEIGHT = 2 * HEIGHT + 1;
constexpr int PIXELS = PIXELS_WIDTH * PIXELS_HEIGHT;
constexpr int PER_THREAD = (POSITIONS + THREADS - 1) / THREADS;

struct Shared {
    // Each layer has its biases, and then a row of weights for each of its 27, 16 or 9 terms.
    float4 first[28 * GROUPS], pointwise[17 * GROUPS], depthwise[10 * GROUPS], next[17 * GROUPS];
    union {
        uchar4 pixels[PIXELS];
        // Even columns come before odd ones, so that threads two columns apart use different banks.
        float4 mixed[GROUPS][HEIGHT][2][WIDTH / 2];
    };
};

template <int COUNT>
__device__ inline void copy(const float4* __restrict__ from, float4 (&to)[COUNT]) {
    static_assert(COUNT <= THREADS);
    if (threadIdx.x < COUNT) to[threadIdx.x] = from[threadIdx.x];
}

// Fills `pixels` with the part of the tile that starts at (`left`, `top`). `read(x, y, colour)`
// gives a sample of the view. With DOWN, neighbouring threads go down a column, which suits a view
// whose columns are the rows of its copy.
template <bool DOWN, typename Read>
__device__ inline void load_pixels(const TileLayout& tile, int left, int top, uchar4* pixels,
                                   Read read) {
    const u32 width = min(tile.width, tile.view_width - tile.left);
    const u32 height = min(tile.height, tile.view_height - tile.top);
#pragma unroll 10
    for (int round = 0; round < (PIXELS + THREADS - 1) / THREADS; round++) {
        const u32 index = round * THREADS + threadIdx.x;
        const u32 column = DOWN ? index / PIXELS_HEIGHT : index % PIXELS_WIDTH;
        const u32 row = DOWN ? index % PIXELS_HEIGHT : index / PIXELS_WIDTH;
        const u32 x = left + column, y = top + row;
        const auto colour = [&](u32 colour) {
            return x < width && y < height ? read(tile.left + x, tile.top + y, colour) : u8(0);
        };
        const uchar4 pixel = {colour(0), colour(1), colour(2), 0};
        if (index < PIXELS) pixels[row * PIXELS_WIDTH + column] = pixel;
    }
}

// Calls `load_pixels` on the tile's copy, in the quickest way that the tile's view allows.
__device__ inline void load_view(const TileLayout& tile, const u8* __restrict__ copies,
                                 u32 channels, int left, int top, uchar4* pixels) {
    const auto in_copy = [&](const i64(&xy)[2]) {
        return u32(xy[1] >> 32) * tile.copy_width + u32(xy[0] >> 32);
    };
    const u32 origin = in_copy(tile.transform.origin), across = in_copy(tile.transform.across);
    const u32 down = in_copy(tile.transform.down);
    const u8* const copy = copies + tile.copy_start * channels;
    const auto moved = [&](u32 x, u32 y, u32 colour) {
        return copy[u64(origin + x * across + y * down) * channels + min(colour, channels - 1)];
    };
    if (!tile.moves_whole_pixels) {
        load_pixels<false>(tile, left, top, pixels, [&](u32 x, u32 y, u32 colour) {
            return tile.blended(copies, channels, x, y, min(colour, channels - 1));
        });
    } else if (tile.transform.across[0] == 0) {
        load_pixels<true>(tile, left, top, pixels, moved);
    } else {
        load_pixels<false>(tile, left, top, pixels, moved);
    }
}

// Computes one group of a pointwise layer's outputs, at COUNT positions.
template <int COUNT>
__device__ inline void mix(const float4 (&inputs)[COUNT][GROUPS], const float4* values, int group,
                           float4 (&sums)[COUNT]) {
#pragma unroll
    for (int at = 0; at < COUNT; at++) sums[at] = values[group];
#pragma unroll
    for (int term = 0; term < 4 * GROUPS; term++) {
        const float4 weight = values[(1 + term) * GROUPS + group];
#pragma unroll
        for (int at = 0; at < COUNT; at++) {
            sums[at] = fma4(channel_of(inputs[at][term / 4], term % 4), weight, sums[at]);
        }
    }
}

// Runs the first layer and its ReLU, at this thread's positions.
__device__ inline void convolve_pixels(const Shared& shared, float4 (&sums)[PER_THREAD][GROUPS]) {
    const uchar4* corners[PER_THREAD];
#pragma unroll
    for (int at = 0; at < PER_THREAD; at++) {
        const u32 position = min(at * THREADS + threadIdx.x, POSITIONS - 1u);
        corners[at] = shared.pixels + 2 * (position / WIDTH * PIXELS_WIDTH + position % WIDTH);
#pragma unroll
        for (int group = 0; group < GROUPS; group++) sums[at][group] = shared.first[group];
    }
#pragma unroll 1
    for (int row = 0; row < 3; row++) {
#pragma unroll
        for (int term = 0; term < 9; term++) {
#pragma unroll
            for (int at = 0; at < PER_THREAD; at++) {
                const uchar4 pixel = corners[at][row * PIXELS_WIDTH + term / 3];
                const float input = term % 3 == 0 ? pixel.x : term % 3 == 1 ? pixel.y : pixel.z;
#pragma unroll
                for (int group = 0; group < GROUPS; group++) {
                    sums[at][group] =
                        fma4(input, shared.first[(1 + row * 9 + term) * GROUPS + group],
                             sums[at][group]);
                }
            }
        }
    }
#pragma unroll
    for (int index = 0; index < PER_THREAD * GROUPS; index++) {
        float4& sum = sums[index / GROUPS][index % GROUPS];
        sum = max4(sum, {});
    }
}

// Runs the pointwise layer on the first layer's outputs, and stores the result in `shared.mixed`.
// Positions outside `map` get zeros, which are the depthwise layer's padding.
__device__ inline void store_mixed(const float4 (&inputs)[PER_THREAD][GROUPS], Map map, int left,
                                   int top, Shared& shared) {
#pragma unroll 1
    for (int group = 0; group < GROUPS; group++) {
        float4 sums[PER_THREAD];
        mix(inputs, shared.pointwise, group, sums);
#pragma unroll
        for (int at = 0; at < PER_THREAD; at++) {
            const u32 position = at * THREADS + threadIdx.x, x = position % WIDTH;
            const u32 y = position / WIDTH;
            if (y < HEIGHT) {
                shared.mixed[group][y][x % 2][x / 2] =
                    map.holds(left + x, top + y) ? sums[at] : float4{};
            }
        }
    }
}

}  // namespace stem_parts

// Runs the first layer, the unit of stride 2, its pooling, and the `next` pointwise layer, with a
// block for each patch of stride 4.
extern "C" __global__ void __launch_bounds__(THREADS, 4)
    stem(const TileLayout* __restrict__ tiles, const u8* __restrict__ copies, u32 channels,
         const float4* __restrict__ first, const float4* __restrict__ pointwise,
         const float4* __restrict__ depthwise, const float4* __restrict__ next,
         float4* __restrict__ output) {
    using namespace stem_parts;
    __shared__ Shared shared;
    copy(first, shared.first);
    copy(pointwise, shared.pointwise);
    copy(depthwise, shared.depthwise);
    copy(next, shared.next);

    const Patch patch(tiles, 2);
    const TileLayout tile = tiles[patch.tile];
    load_view(tile, copies, channels, 4 * patch.left - 3, 4 * patch.top - 3, shared.pixels);
    const Map fine(tile, 1), map(tile, 2);
    __syncthreads();

    float4 activations[PER_THREAD][GROUPS];
    convolve_pixels(shared, activations);
    __syncthreads();  // The pixels are overwritten next.
    store_mixed(activations, fine, 2 * patch.left - 1, 2 * patch.top - 1, shared);
    __syncthreads();

    const int x = threadIdx.x % PATCH_WIDTH, y = threadIdx.x / PATCH_WIDTH;
    if (!map.holds(patch.left + x, patch.top + y)) return;
    float4 pooled[1][GROUPS];
#pragma unroll
    for (int group = 0; group < GROUPS; group++) {
        float4 inputs[4][4];
#pragma unroll
        for (int at = 0; at < 16; at++) {
            inputs[at / 4][at % 4] = shared.mixed[group][2 * y + at / 4][at % 2][x + at % 4 / 2];
        }
        pooled[0][group] = Depthwise(shared.depthwise, GROUPS, group).activation<2>(inputs, 0);
    }
#pragma unroll
    for (int group = 0; group < GROUPS; group++) {
        float4 sums[1];
        mix(pooled, shared.next, group, sums);
        output[map.index(patch.left + x, patch.top + y) * GROUPS + group] = sums[0];
    }
}
