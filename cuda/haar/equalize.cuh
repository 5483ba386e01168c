// Histogram equalisation, as `Grey::equalized` does it in src/types/image.rs. Blocks have a thread
// for each grey value, and share out the pixels.
#pragma once
#include "../common/warp.cuh"

constexpr u32 GREYS = 256;

// Adds each pixel to `histogram`, which must be all zeros at first.
extern "C" __global__ void count_greys(const u8* __restrict__ pixels, u32 area, u32* histogram) {
    __shared__ u32 counts[GREYS];
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (u32 index = thread_index(); index < area; index += gridDim.x * GREYS) {
        atomicAdd(&counts[pixels[index]], 1);
    }
    __syncthreads();
    atomicAdd(&histogram[threadIdx.x], counts[threadIdx.x]);
}

extern "C" __global__ void equalize(const u8* __restrict__ pixels, u32 area,
                                    const u32* __restrict__ histogram, u8* __restrict__ equalized) {
    __shared__ u8 table[GREYS];
    // Count the pixels of the darkest grey that occurs, and the other pixels up to this thread's
    // grey.
    u32 of_darkest = 0, so_far = 0;
    for (u32 grey = 0; grey <= threadIdx.x; grey++) {
        (of_darkest == 0 ? of_darkest : so_far) += histogram[grey];
    }
    const u32 brighter = area - of_darkest;
    table[threadIdx.x] =
        brighter == 0 ? threadIdx.x
                      : min(__float2uint_rn(float(so_far) * (255.0f / float(brighter))), 255u);
    __syncthreads();
    for (u32 index = thread_index(); index < area; index += gridDim.x * GREYS) {
        equalized[index] = table[pixels[index]];
    }
}
