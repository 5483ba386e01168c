// From pixels to the integrals of the ten channels, in four kernels.
#pragma once

#include "pixel.cuh"

// A thread for each pixel of the frame. The image has `samples` bytes a pixel: 1 or 3.
template <typename Recipe>
__device__ void convert(Frame frame, const u8* __restrict__ image, u32 samples,
                        const float* __restrict__ linear, Colour* __restrict__ colours) {
    const u32 index = thread_index();
    if (index >= frame.width * frame.height) return;
    const Beside columns = mirrored(index % frame.width, frame.width);
    const Beside rows = mirrored(index / frame.width, frame.height);
    const auto unpadded = [&](u32 at, u32 length) {
        return min(max(at, frame.padding), length - frame.padding - 1) - frame.padding;
    };
    const auto rgb = [&](int row, int column) {
        const u32 x = unpadded(columns.at[column], frame.width);
        const u32 y = unpadded(rows.at[row], frame.height);
        const u8* pixel = image + size_t(y * (frame.width - 2 * frame.padding) + x) * samples;
        return uint3{pixel[0], pixel[samples / 2], pixel[samples - 1]};
    };
    colours[index] = Recipe::colour(rgb, linear);
}

// A thread for each cell. Its ten means go where the sums that end with it will be.
template <typename Recipe>
__device__ void shrink(Frame frame, const Colour* __restrict__ colours, u32* __restrict__ sums) {
    const u32 index = thread_index(), side = frame.shrinkage;
    if (index >= frame.columns * frame.rows) return;
    const u32 cell_x = index % frame.columns, cell_y = index / frame.columns;
    u32 totals[CHANNELS] = {};
    for (u32 y = cell_y * side; y < (cell_y + 1) * side; ++y) {
        for (u32 x = cell_x * side; x < (cell_x + 1) * side; ++x) {
            const Beside rows = Recipe::beside(y, frame.height);
            const Beside columns = Recipe::beside(x, frame.width);
            const Gradient gradient = Recipe::gradient([&](int row, int column) {
                return int(colours[rows.at[row] * frame.width + columns.at[column]].grey);
            });
            // Indexing by the orientation would move the totals out of the registers.
#pragma unroll
            for (u32 i = 0; i < ORIENTATIONS; ++i) {
                totals[i] += i == gradient.orientation ? gradient.magnitude : 0;
            }
            const Colour colour = colours[y * frame.width + x];
            totals[ORIENTATIONS] += gradient.magnitude;
            totals[ORIENTATIONS + 1] += colour.l;
            totals[ORIENTATIONS + 2] += colour.u;
            totals[ORIENTATIONS + 3] += colour.v;
        }
    }
    u32* means = sums + (cell_y + 1) * frame.row_length() + cell_x + 1;
#pragma unroll
    for (u32 i = 0; i < CHANNELS; ++i) means[i * frame.pitch()] = Recipe::mean(totals[i], side * side);
}

extern "C" __global__ void convert_sobel(Frame frame, const u8* image, u32 samples,
                                         const float* linear, Colour* colours) {
    convert<Sobel>(frame, image, samples, linear, colours);
}

extern "C" __global__ void convert_blurred(Frame frame, const u8* image, u32 samples,
                                           const float* linear, Colour* colours) {
    convert<Blurred>(frame, image, samples, linear, colours);
}

extern "C" __global__ void shrink_sobel(Frame frame, const Colour* colours, u32* sums) {
    shrink<Sobel>(frame, colours, sums);
}

extern "C" __global__ void shrink_blurred(Frame frame, const Colour* colours, u32* sums) {
    shrink<Blurred>(frame, colours, sums);
}

// A warp for each line below the first row.
extern "C" __global__ void sum_across(Frame frame, u32* sums) {
    const u32 index = blockIdx.x * (blockDim.x / WARP) + threadIdx.x / WARP;
    if (index >= frame.rows * CHANNELS) return;
    u32* line = sums + (CHANNELS + index) * frame.pitch();
    u32 carry = 0;
    for (u32 start = 0; start < frame.pitch(); start += WARP) {
        const u32 x = start + threadIdx.x % WARP;
        const u32 sum = carry + running_sum(x > 0 && x < frame.pitch() ? line[x] : 0);
        if (x < frame.pitch()) line[x] = sum;
        carry = from_last_lane(sum);
    }
}

// A thread for each column of each channel.
extern "C" __global__ void sum_down(Frame frame, u32* sums) {
    // Loading several rows before storing any pays the memory's latency once for all of them.
    constexpr u32 BATCH = 16;
    if (thread_index() >= frame.row_length()) return;
    u32* column = sums + thread_index();
    u32 sum = column[0] = 0;
    for (u32 start = 1; start <= frame.rows; start += BATCH) {
        u32 values[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; ++i) {
            values[i] = start + i <= frame.rows ? column[(start + i) * frame.row_length()] : 0;
        }
#pragma unroll
        for (u32 i = 0; i < BATCH; ++i) {
            sum += values[i];
            if (start + i <= frame.rows) column[(start + i) * frame.row_length()] = sum;
        }
    }
}
