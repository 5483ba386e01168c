// Painting crops on a sheet, as `Sheet::paint` in src/models/yunet/sheet.rs does.
#pragma once
#include "maps.cuh"

// Each crop has a column of blocks. A crop's `left` and `top` are its place on the sheet, which
// starts black.
extern "C" __global__ void paint_crops(const TileLayout* __restrict__ crops,
                                       const u8* __restrict__ copies, u32 channels,
                                       u8* __restrict__ sheet, u32 sheet_width) {
    const TileLayout crop = crops[blockIdx.x];
    for (u32 index = blockIdx.y * blockDim.x + threadIdx.x; index < crop.width * crop.height;
         index += gridDim.y * blockDim.x) {
        const u32 x = index % crop.width, y = index / crop.width;
        if (!crop.transform.shows_image(crop.copy_width, crop.copy_height, x, y)) continue;
        u8* const pixel = sheet + ((crop.top + y) * sheet_width + crop.left + x) * channels;
#pragma unroll
        for (u32 channel = 0; channel < 3; channel++) {
            if (channel >= channels) break;
            pixel[channel] = crop.blended(copies, channels, x, y, channel);
        }
    }
}
