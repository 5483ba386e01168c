// The four kernels that turn pixels into the integrals of the ten channels.
#pragma once

#include "pixel.cuh"

// Computes the colours, with a thread for each pixel of the padded image. The image has `samples`
// bytes a pixel, either 1 or 3.
template <typename Recipe>
__device__ void convert(CellGrid grid, const u8* __restrict__ image, u32 samples,
                        const float* __restrict__ linear, Colour* __restrict__ colours) {
    const u32 index = thread_index();
    if (index >= grid.width * grid.height) return;
    const Neighbours columns = mirrored(index % grid.width, grid.width);
    const Neighbours rows = mirrored(index / grid.width, grid.height);
    const auto unpadded = [&](u32 at, u32 length) {
        return min(max(at, grid.padding), length - grid.padding - 1) - grid.padding;
    };
    const auto rgb = [&](int row, int column) {
        const u32 x = unpadded(columns.at[column], grid.width);
        const u32 y = unpadded(rows.at[row], grid.height);
        const u8* pixel = image + size_t(y * (grid.width - 2 * grid.padding) + x) * samples;
        return uint3{pixel[0], pixel[samples / 2], pixel[samples - 1]};
    };
    colours[index] = Recipe::colour(rgb, linear);
}

// Computes the channels, with a thread for each cell. A cell's ten means are stored at the
// integrals' entries for its bottom right corner, where `sum_across` and `sum_down` then add them
// up in place.
template <typename Recipe>
__device__ void shrink(CellGrid grid, const Colour* __restrict__ colours, u32* __restrict__ sums) {
    const u32 index = thread_index(), side = grid.shrinkage;
    if (index >= grid.columns * grid.rows) return;
    const u32 cell_x = index % grid.columns, cell_y = index / grid.columns;
    u32 totals[CHANNELS] = {};
    for (u32 y = cell_y * side; y < (cell_y + 1) * side; y++) {
        for (u32 x = cell_x * side; x < (cell_x + 1) * side; x++) {
            const Neighbours rows = Recipe::neighbours(y, grid.height);
            const Neighbours columns = Recipe::neighbours(x, grid.width);
            const Gradient gradient = Recipe::gradient([&](int row, int column) {
                return int(colours[rows.at[row] * grid.width + columns.at[column]].grey);
            });
            // Indexing by the orientation would move the totals out of the registers.
#pragma unroll
            for (u32 i = 0; i < ORIENTATIONS; i++) {
                totals[i] += i == gradient.orientation ? gradient.magnitude : 0;
            }
            const Colour colour = colours[y * grid.width + x];
            totals[ORIENTATIONS] += gradient.magnitude;
            totals[ORIENTATIONS + 1] += colour.l;
            totals[ORIENTATIONS + 2] += colour.u;
            totals[ORIENTATIONS + 3] += colour.v;
        }
    }
    u32* means = sums + (cell_y + 1) * grid.row_length() + cell_x + 1;
#pragma unroll
    for (u32 i = 0; i < CHANNELS; i++) {
        means[i * grid.pitch()] = Recipe::mean(totals[i], side * side);
    }
}

extern "C" __global__ void convert_sobel(CellGrid grid, const u8* image, u32 samples,
                                         const float* linear, Colour* colours) {
    convert<Sobel>(grid, image, samples, linear, colours);
}

extern "C" __global__ void convert_blurred(CellGrid grid, const u8* image, u32 samples,
                                           const float* linear, Colour* colours) {
    convert<Blurred>(grid, image, samples, linear, colours);
}

extern "C" __global__ void shrink_sobel(CellGrid grid, const Colour* colours, u32* sums) {
    shrink<Sobel>(grid, colours, sums);
}

extern "C" __global__ void shrink_blurred(CellGrid grid, const Colour* colours, u32* sums) {
    shrink<Blurred>(grid, colours, sums);
}

// Takes prefix sums along each line below the first row, with a warp for each line.
extern "C" __global__ void sum_across(CellGrid grid, u32* sums) {
    const u32 index = blockIdx.x * warp_count() + warp_index();
    if (index >= grid.rows * CHANNELS) return;
    u32* line = sums + (CHANNELS + index) * grid.pitch();
    u32 carry = 0;
    for (u32 start = 0; start < grid.pitch(); start += WARP) {
        const u32 x = start + lane_index();
        const u32 sum = carry + warp_prefix_sum(x > 0 && x < grid.pitch() ? line[x] : 0);
        if (x < grid.pitch()) line[x] = sum;
        carry = from_last_lane(sum);
    }
}

// Takes prefix sums down each column of each channel, with a thread for each column.
extern "C" __global__ void sum_down(CellGrid grid, u32* sums) {
    // Loading several rows before storing any pays the memory's latency once for all of them.
    constexpr u32 BATCH = 16;
    if (thread_index() >= grid.row_length()) return;
    u32* column = sums + thread_index();
    u32 sum = column[0] = 0;
    for (u32 start = 1; start <= grid.rows; start += BATCH) {
        u32 values[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            values[i] = start + i <= grid.rows ? column[(start + i) * grid.row_length()] : 0;
        }
#pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            sum += values[i];
            if (start + i <= grid.rows) column[(start + i) * grid.row_length()] = sum;
        }
    }
}
