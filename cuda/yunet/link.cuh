// A link leads from one pointwise layer's map to the next. It runs a depthwise layer, ReLU, any
// pooling or addition, and then a pointwise layer.
#pragma once
#include "arithmetic.cuh"
#include "maps.cuh"

struct Link {
    const TileLayout* tiles;
    const float4 *input, *depthwise, *pointwise;
    // If this is not null, it is a map of twice the stride, which is added after the ReLU.
    const float4* addend;
    // If this is not null, the pointwise layer's input is also stored there.
    float4* kept;
    float4* output;
    // The base-2 logarithm of the output's stride.
    u64 stride_log;
};
static_assert(sizeof(Link) == 64);

// A patch's values between the two layers. Each group's positions are shuffled, so that threads use
// different banks both when they write neighbouring groups and when they read neighbouring
// positions.
template <int GROUPS>
struct Activations {
    float4 values[GROUPS][THREADS];

    __device__ float4& at(u32 group, u32 position) { return values[group][position ^ group % 8]; }
};

// Fills `activations` with the pointwise layer's input. A thread goes down a column of the patch
// with one group of channels, so that it loads each row only once.
template <int GROUPS, int POOL>
__device__ inline void activate(const Link& link, Patch patch, Activations<GROUPS>& activations) {
    const TileLayout& tile = link.tiles[patch.tile];
    const Map map(tile, link.stride_log), source(tile, link.stride_log + 1 - POOL);
    const Map coarser(tile, link.stride_log + 1);
    const u32 group = threadIdx.x % GROUPS;
    const Depthwise depthwise(link.depthwise, GROUPS, group);
#pragma unroll 1
    for (int column = threadIdx.x / GROUPS; column < PATCH_WIDTH; column += THREADS / GROUPS) {
        const int x = patch.left + column, left = POOL * x - 1, top = POOL * patch.top - 1;
        float4 inputs[POOL * PATCH_HEIGHT + 2][POOL + 2];
#pragma unroll
        for (int row = 0; row < POOL * PATCH_HEIGHT + 2; row++) {
            const float4* const start =
                link.input + (source.index(left, top + row) * GROUPS + int(group));
#pragma unroll
            for (int at = 0; at < POOL + 2; at++) {
                inputs[row][at] =
                    source.holds(left + at, top + row) ? __ldg(start + at * GROUPS) : float4{};
            }
            const int done = (row - POOL - 1) / POOL;
            if (row > POOL && (row - 1) % POOL == 0) {
                activations.at(group, done * PATCH_WIDTH + column) =
                    depthwise.activation<POOL>(inputs, POOL * done);
            }
        }
        if (!link.addend && !link.kept) continue;
#pragma unroll
        for (int row = 0; row < PATCH_HEIGHT; row++) {
            const int y = patch.top + row;
            if (!map.holds(x, y)) continue;
            float4& value = activations.at(group, row * PATCH_WIDTH + column);
            if (link.addend) {
                value = fma4(
                    1.0f, __ldg(link.addend + coarser.index(x / 2, y / 2) * GROUPS + group), value);
            }
            if (link.kept) link.kept[map.index(x, y) * GROUPS + group] = value;
        }
    }
}

// Runs one link on a patch. In the pointwise layer, a thread sums two groups of outputs at each of
// ACROSS positions, and ACROSS threads together cover all the groups.
template <int INPUTS, int OUTPUTS, int POOL>
__device__ inline void run_link(const Link& link) {
    constexpr int GROUPS = OUTPUTS / 4, ACROSS = GROUPS / 2, DOWN = THREADS / ACROSS;
    __shared__ Activations<INPUTS / 4> activations;
    __shared__ float4 weights[INPUTS * GROUPS];
#pragma unroll
    for (int start = 0; start < INPUTS * GROUPS; start += THREADS) {
        weights[start + threadIdx.x] = __ldg(link.pointwise + GROUPS + start + threadIdx.x);
    }
    const Patch patch(link.tiles, link.stride_log);
    activate<INPUTS / 4, POOL>(link, patch, activations);

    // Each thread shares its weights with one neighbour and its inputs with another, which halves
    // the cost of both loads.
    const u32 across = threadIdx.x / 2 % ACROSS;
    const u32 down = threadIdx.x / (2 * ACROSS) * 2 + threadIdx.x % 2;
    float4 sums[ACROSS][2];
#pragma unroll
    for (int index = 0; index < 2 * ACROSS; index++) {
        sums[index / 2][index % 2] = __ldg(link.pointwise + across + index % 2 * ACROSS);
    }
    __syncthreads();
#pragma unroll 2
    for (u32 group = 0; group < INPUTS / 4; group++) {
        const float4* const inputs = &activations.at(group, down);
#pragma unroll
        for (int channel = 0; channel < 4; channel++) {
            const float4* const row = weights + (4 * group + channel) * GROUPS + across;
#pragma unroll
            for (int index = 0; index < 2 * ACROSS; index++) {
                float4& sum = sums[index / 2][index % 2];
                sum = fma4(channel_of(inputs[index / 2 * DOWN], channel), row[index % 2 * ACROSS],
                           sum);
            }
        }
    }

    const Map map(link.tiles[patch.tile], link.stride_log);
#pragma unroll
    for (int index = 0; index < 2 * ACROSS; index++) {
        const u32 position = down + index / 2 * DOWN;
        const u32 x = patch.left + position % PATCH_WIDTH;
        const u32 y = patch.top + position / PATCH_WIDTH;
        if (map.holds(x, y)) {
            link.output[map.index(x, y) * GROUPS + across + index % 2 * ACROSS] =
                sums[index / 2][index % 2];
        }
    }
}

// Defines a kernel with a block for each patch of the output. `LINKS` in
// src/models/yunet/cuda/kernels.rs lists the same kernels.
#define LINK(NAME, INPUTS, OUTPUTS, POOL)                                      \
    extern "C" __global__ void __launch_bounds__(THREADS, 4) NAME(Link link) { \
        run_link<INPUTS, OUTPUTS, POOL>(link);                                 \
    }

LINK(link_16_32, 16, 32, 1)
LINK(link_16_64, 16, 64, 1)
LINK(link_32_32, 32, 32, 1)
LINK(link_32_64, 32, 64, 1)
LINK(link_64_16, 64, 16, 1)
LINK(link_64_64, 64, 64, 1)
LINK(link_64_64_pooled, 64, 64, 2)
