// Prepares a whole image for its scan. These kernels equalise its histogram, make a mirrored or
// rotated view, and then make the view's quads or its integrals.
#include "../common/view.cuh"
#include "../common/warp.cuh"
#include "equalize.cuh"
#include "tilt.cuh"

// Makes a view as `View::pixel` in src/models/common/view.rs does, with a thread for each pixel.
extern "C" __global__ void transform_image(const u8* image, u32 image_width, u32 image_height,
                                           Transform transform, u8* view, u32 width, u32 height) {
    const u32 index = thread_index(), x = index % width, y = index / width;
    if (y >= height) return;
    const Tap across = transform.tap(0, image_width, x, y);
    const Tap down = transform.tap(1, image_height, x, y);
    view[index] = blend(across, down, [&](u32 x, u32 y) { return image[y * image_width + x]; });
}

// A quad is a pixel with its neighbours to the right, below, and diagonally between. Resizing
// blends those four, and fetches them with one load once they share a word.
extern "C" __global__ void gather_quads(const u8* __restrict__ pixels, u32 width, u32 height,
                                        uchar4* __restrict__ quads) {
    // This must equal `ROWS_PER_THREAD` in src/models/haar/cuda/views.rs.
    constexpr u32 ROWS = 8;
    const u32 index = thread_index(), x = index % width, top = index / width * ROWS;
    const auto pair = [&](u32 y) {
        const u8* const row = pixels + min(y, height - 1) * width;
        return uchar2{row[x], row[min(x + 1, width - 1)]};
    };
    uchar2 pairs[ROWS + 1];
#pragma unroll
    for (u32 row = 0; row <= ROWS; row++) pairs[row] = pair(top + row);
#pragma unroll
    for (u32 row = 0; row < ROWS; row++) {
        if (top + row < height) {
            quads[(top + row) * width + x] = {pairs[row].x, pairs[row].y, pairs[row + 1].x,
                                              pairs[row + 1].y};
        }
    }
}

// The first half of the integrals: prefix sums along each row, with a warp for each.
extern "C" __global__ void integrate_rows(const u8* __restrict__ pixels, u32 width, u32 height,
                                          u32* __restrict__ sums, u64* __restrict__ squares) {
    const u32 y = blockIdx.x * warp_count() + warp_index(), lane = lane_index();
    if (y > height) return;
    u32 sum_before = 0;
    u64 squares_before = 0;
#pragma unroll 4
    for (u32 first = 0; first <= width; first += WARP) {
        const u32 x = first + lane;
        const u32 pixel = x > 0 && y > 0 && x <= width ? pixels[(y - 1) * width + x - 1] : 0;
        const u32 sum = warp_prefix_sum(pixel), square = warp_prefix_sum(pixel * pixel);
        if (x <= width) {
            sums[u64(y) * (width + 1) + x] = sum_before + sum;
            squares[u64(y) * (width + 1) + x] = squares_before + square;
        }
        sum_before += from_last_lane(sum);
        squares_before += from_last_lane(square);
    }
}

// A block has 32 columns, and each of its warps a band of their rows.
constexpr u32 BAND_THREADS = WARP * WARP;

template <typename Total>
__device__ inline void integrate_down(Total* table, u32 width, u32 height) {
    __shared__ Total of_band[WARP][WARP];
    const u32 x = blockIdx.x * WARP + lane_index(), band = height / warp_count() + 1;
    const u32 top = warp_index() * band, bottom = x <= width ? min(top + band, height + 1) : 0;
    const auto entry = [&](u32 y) -> Total& { return table[u64(y) * (width + 1) + x]; };

    Total total = 0;
#pragma unroll 8
    for (u32 y = top; y < bottom; y++) total += entry(y);
    of_band[warp_index()][lane_index()] = total;
    __syncthreads();
    total = 0;
    for (u32 above = 0; above < warp_index(); above++) total += of_band[above][lane_index()];
    for (u32 y = top; y < bottom; y++) entry(y) = total += entry(y);
}

// The second half of the integrals: prefix sums down each column, in place. The grid's y chooses
// the table.
extern "C" __global__ void __launch_bounds__(BAND_THREADS)
    integrate_columns(u32 width, u32 height, u32* sums, u64* squares) {
    if (blockIdx.y == 0) {
        integrate_down(sums, width, height);
    } else {
        integrate_down(squares, width, height);
    }
}

// The tilted integral follows the upright one, and has its last row twice. It takes one launch for
// each `phase` from 0 to 2, with a thread for each diagonal.
extern "C" __global__ void tilt_integral(u32 width, u32 height, u32* sums, u32 phase) {
    const u32 index = thread_index();
    const auto upright = [&](int x, int y) { return __ldg(sums + u64(y) * (width + 1) + x); };
    const auto tilted = [&](int x, int y) -> u32& {
        return sums[u64(height + 1 + y) * (width + 1) + x];
    };
    if (phase == 0 && index <= width + height) add_rising(index, width, height, upright, tilted);
    if (phase == 1 && index <= width + height) {
        subtract_falling(index, width, height, upright, tilted);
    }
    if (phase == 2 && index <= width) tilted(index, height + 1) = tilted(index, height);
}
