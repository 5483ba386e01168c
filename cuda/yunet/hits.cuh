// Running a head's depthwise layer, and listing the cells that pass.
#pragma once
#include "../common/list.cuh"
#include "arithmetic.cuh"
#include "maps.cuh"

struct Hit {
    u32 tile, level, x, y;
    float4 outputs[4];
};
static_assert(sizeof(Hit) == 80);

// Appends the cells that pass, with a block for each patch of the level. The logits are in the
// first group of channels, so few cells need the other three groups.
extern "C" __global__ void find_hits(const TileLayout* __restrict__ tiles, u32 first_tile,
                                     u32 level, const float4* __restrict__ input,
                                     const float4* __restrict__ depthwise, float least_logit,
                                     List<Hit> hits) {
    constexpr int GROUPS = 4;
    const u32 stride_log = 3 + level;  // The levels have strides of 8, 16 and 32.
    const Patch patch(tiles, stride_log);
    const Map map(tiles[patch.tile], stride_log);
    const int x = patch.left + threadIdx.x % PATCH_WIDTH, y = patch.top + threadIdx.x / PATCH_WIDTH;
    if (!map.holds(x, y)) return;
    Hit hit = {first_tile + patch.tile, level, u32(x), u32(y)};
#pragma unroll
    for (int group = 0; group < GROUPS; group++) {
        float4 inputs[3][3];
#pragma unroll
        for (int at = 0; at < 9; at++) {
            const int near_x = x + at % 3 - 1, near_y = y + at / 3 - 1;
            inputs[at / 3][at % 3] = map.holds(near_x, near_y)
                                         ? input[map.index(near_x, near_y) * GROUPS + group]
                                         : float4{};
        }
        hit.outputs[group] = Depthwise(depthwise, GROUPS, group).at(inputs, 0, 0);
        if (fminf(hit.outputs[0].x, hit.outputs[0].y) < least_logit) return;
    }
    hits.append(hit);
}
