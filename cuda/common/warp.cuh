// Where a thread is in its grid, and sums across a warp. All blocks are one-dimensional.
#pragma once
#include "integers.cuh"

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xffffffff;

// The thread's index within the grid.
__device__ inline u32 thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The warp's index within the block, and the number of warps in the block.
__device__ inline u32 warp_index() { return threadIdx.x / WARP; }
__device__ inline u32 warp_count() { return blockDim.x / WARP; }

// The thread's index within its warp. `lanes_before` has a bit set for each lower lane.
__device__ inline u32 lane_index() { return threadIdx.x % WARP; }
__device__ inline u32 lanes_before() { return (1u << lane_index()) - 1; }

// The sum of `value` over this lane and all lower ones. The whole warp must call it.
template <typename T>
__device__ inline T warp_prefix_sum(T value) {
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        const T earlier = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane_index() >= distance) value += earlier;
    }
    return value;
}

template <typename T>
__device__ inline T from_last_lane(T value) {
    return __shfl_sync(ALL_LANES, value, WARP - 1);
}
