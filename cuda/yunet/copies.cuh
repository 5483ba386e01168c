// The halved copies of an image.
#pragma once
#include "../common/warp.cuh"

// Does what `Pixels::halved` in src/models/yunet/pixels.rs does, with a thread for each pixel of
// `half`.
extern "C" __global__ void halve(const u8* __restrict__ image, u32 width, u32 height, u32 channels,
                                 u8* __restrict__ half) {
    const u32 index = thread_index(), half_width = (width + 1) / 2;
    const u32 x = 2 * (index % half_width), y = 2 * (index / half_width);
    if (y >= height) return;
    const u8* const upper = image + (u64(y) * width + x) * channels;
    const u8* const lower = upper + (y + 1 < height ? width * channels : 0);
    const u32 right = x + 1 < width ? channels : 0;
#pragma unroll
    for (u32 channel = 0; channel < 3; channel++) {
        if (channel >= channels) break;
        const int sum =
            upper[channel] + upper[right + channel] + lower[channel] + lower[right + channel];
        half[u64(index) * channels + channel] = (sum + 2) / 4;
    }
}
