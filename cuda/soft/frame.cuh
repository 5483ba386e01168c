// What all kernels of soft cascades share.
#pragma once

using u8 = unsigned char;
using u32 = unsigned int;

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xffffffff;
constexpr u32 ORIENTATIONS = 6;
constexpr u32 CHANNELS = 10;

// An image within its padding, divided into cells. See src/soft/plan.rs.
struct Frame {
    u32 width, height, padding, shrinkage, columns, rows;

    // The length of a line of the integrals. Each row of theirs has one line per channel.
    __device__ u32 pitch() const { return columns + 1; }
    __device__ u32 row_length() const { return CHANNELS * pitch(); }
};
static_assert(sizeof(Frame) == 24);

__device__ inline u32 thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The sum of `value` over this lane and those before it. The whole warp must call it.
template <typename T> __device__ inline T running_sum(T value) {
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        const T earlier = __shfl_up_sync(ALL_LANES, value, distance);
        if (threadIdx.x % WARP >= distance) value += earlier;
    }
    return value;
}

template <typename T> __device__ inline T from_last_lane(T value) {
    return __shfl_sync(ALL_LANES, value, WARP - 1);
}
