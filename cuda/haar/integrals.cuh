// Builds a tile's integrals. No pyramid exists: each block resizes the pixels that it needs.
#pragma once
#include "block.cuh"
#include "tilt.cuh"

// A source pixel, and the weight of the next one from 0 to 256.
struct alignas(8) Tap {
    u32 near, weight;
};

// This equals `Axis::tap` in src/models/haar/plan/level.rs.
__device__ inline Tap tap_at(double ratio, u32 index, u32 source_len) {
    const double position = ratio * (index + 0.5) - 0.5;
    const u32 near = __double2uint_rz(position);
    return {min(near, source_len - 1), __double2uint_rn((position - near) * 256)};
}

// This equals `blend` in src/models/common/bilinear.rs. Adding 128 to each row adds 2^15 to the
// weighted sum, which rounds it to nearest.
__device__ inline u32 blend(u32 quad, u32 across, u32 down) {
    const u32 weights = across << 16 | (256 - across);
    const u32 upper = __dp2a_lo(weights, quad, 128u) * (256 - down);
    const u32 lower = __dp2a_hi(weights, quad, 128u) * down;
    return (upper + lower) >> 16;
}

// Resizes the tile's pixels. Each warp takes a few rows at a time, so that their loads overlap,
// with a lane for each column.
template <u32 STEP>
__device__ inline void resize(const Block<STEP>& block) {
    // With this many rows each, the warps cover the usual tile in one iteration of the loop.
    constexpr u32 ROWS = STEP == 1 ? 10 : 8;
    const u32 width = block.width(), height = block.height();
    Tap* const columns = reinterpret_cast<Tap*>(block.workspace);  // The integral will go here.
    Tap* const rows = columns + width;
    for (u32 i = threadIdx.x; i < width + height; i += blockDim.x) {
        columns[i] = i < width
                         ? tap_at(block.tile.across, block.tile.x + i, block.job.width)
                         : tap_at(block.tile.down, block.tile.y + i - width, block.job.height);
    }
    __syncthreads();

    for (u32 top = warp_index() * ROWS; top < height; top += warp_count() * ROWS) {
        const auto y = [&](u32 row) { return min(top + row, height - 1); };
        Tap down[ROWS];
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) down[row] = rows[y(row)];
#pragma unroll 1
        for (u32 x = lane_index(); x < width; x += WARP) {
            const Tap across = columns[x];
            u32 quads[ROWS];
#pragma unroll
            for (u32 row = 0; row < ROWS; row++) {
                quads[row] =
                    __ldg(block.job.quads + (down[row].near * block.job.width + across.near));
            }
#pragma unroll
            for (u32 row = 0; row < ROWS; row++) {
                block.bytes()[y(row) * block.layout.pitch + x] =
                    blend(quads[row], across.weight, down[row].weight);
            }
        }
    }
}

// Stores the prefix sums of `load(i)` with `store(i, total)`. Loads are batched by hand: the
// compiler keeps them in order, since for all it knows they read what was just stored.
template <typename Load, typename Store>
__device__ inline void prefix_sums(u32 count, u32 total, Load load, Store store) {
    constexpr u32 BATCH = 6;
    u32 start = 0;
    for (; start + BATCH <= count; start += BATCH) {
        u32 values[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; i++) values[i] = load(start + i);
#pragma unroll
        for (u32 i = 0; i < BATCH; i++) store(start + i, total += values[i]);
    }
#pragma unroll 1
    for (; start < count; start++) store(start, total += load(start));
}

// Slides a span of `length` values along a line, starting from value 1, `STEP` at a time.
template <u32 STEP, typename Load, typename Store>
__device__ inline void sliding_sums(u32 positions, u32 length, Load load, Store store) {
    u32 first = 0;
#pragma unroll 6
    for (u32 i = 1; i <= length; i++) first += load(i);
    const auto change = [&](u32 position) {
        const u32 leaving = position * STEP + 1, entering = leaving + length;
        return load(entering) - load(leaving) +
               (STEP == 2 ? load(entering + 1) - load(leaving + 1) : 0);
    };
    store(0, first);
    prefix_sums(positions - 1, first, change,
                [&](u32 position, u32 total) { store(position + 1, total); });
}

// Runs `first(i)` and `second(i)` for each `i` below their counts, never both in one warp.
template <typename First, typename Second>
__device__ inline void side_by_side(u32 first_count, First first, u32 second_count, Second second) {
    const u32 second_start = (first_count + WARP - 1) / WARP * WARP;
    for (u32 i = threadIdx.x; i < second_start + second_count; i += blockDim.x) {
        if (i < first_count) first(i);
        if (i >= second_start) second(i - second_start);
    }
}

// Builds the upright integral, with a thread for each column and then one for each row. The pitch
// is odd, so neither step has bank conflicts. Meanwhile, other threads sum the squares in each
// window's norm rectangle.
template <u32 STEP>
__device__ inline void integrate(const Block<STEP>& block) {
    const Program& program = block.program;
    const u32 width = block.width(), height = block.height(), pitch = block.layout.pitch;
    const u32 odd_columns = block.layout.odd_columns;
    const u8* const pixels = block.bytes();

    const auto sum_down = [&](u32 offset) {
        const u32 x = STEP == 1              ? offset
                      : offset < odd_columns ? 2 * offset
                                             : 2 * (offset - odd_columns) + 1;
        u32* const column = block.workspace + offset;
        column[0] = 0;
        if (x == 0 || x > width) return;
        prefix_sums(
            height, 0, [&](u32 y) { return pixels[y * pitch + x - 1]; },
            [&](u32 y, u32 total) { column[(y + 1) * pitch] = total; });
    };
    const auto squares_down = [&](u32 x) {
        const auto square = [&](u32 y) {
            return u32(pixels[y * pitch + x]) * pixels[y * pitch + x];
        };
        sliding_sums<STEP>(block.tile.rows, program.window_height - 2, square,
                           [&](u32 row, u32 total) { block.norm_row(row)[x] = total; });
    };
    const u32 offsets = STEP == 1 ? width + 1 : odd_columns + (width + 1) / 2;
    side_by_side(offsets, sum_down, is_lbp() ? 0 : width, squares_down);
    __syncthreads();

    const auto sum_across = [&](u32 y) {
        u32* const row = block.workspace + (y + 1) * pitch;
        const auto entry = [&](u32 x) -> u32& { return row[block.offset(x + 1)]; };
        row[0] = 0;
        prefix_sums(width, 0, entry, [&](u32 x, u32 total) { entry(x) = total; });
    };
    // This works in place: each window's sum is stored to the left of everything that later windows
    // read.
    const auto squares_across = [&](u32 row) {
        u32* const line = block.norm_row(row);
        sliding_sums<STEP>(
            block.tile.columns, program.window_width - 2, [&](u32 x) { return line[x]; },
            [&](u32 column, u32 total) { line[column] = total; });
    };
    side_by_side(height, sum_across, is_lbp() ? 0 : block.tile.rows, squares_across);
}

template <u32 STEP>
__device__ inline void tilt(const Block<STEP>& block) {
    const int width = block.width(), height = block.height();
    const auto upright = [&](int x, int y) -> u32& {
        return block.workspace[y * block.layout.pitch + block.offset(x)];
    };
    const auto tilted = [&](int x, int y) -> u32& { return (&upright(x, y))[block.layout.tilted]; };
    for (int diagonal = threadIdx.x; diagonal <= width + height; diagonal += blockDim.x) {
        add_rising(diagonal, width, height, upright, tilted);
    }
    __syncthreads();
    for (int diagonal = threadIdx.x; diagonal <= width + height; diagonal += blockDim.x) {
        subtract_falling(diagonal, width, height, upright, tilted);
    }
}

// Where entry (x, y) of the tile is in NCV's whole-view integrals.
template <u32 STEP>
__device__ inline u64 decimated_offset(const Block<STEP>& block, u32 x, u32 y) {
    const u32 scale = block.tile.across;
    return (u64(block.tile.y + y) * (block.job.width + 1) + block.tile.x + x) * scale;
}

// Copies the tile's integral from every `scale`th entry of the whole view's.
template <u32 STEP>
__device__ inline void decimate(const Block<STEP>& block) {
    for (u32 x = lane_index(); x <= block.width(); x += WARP) {
#pragma unroll 4
        for (u32 y = warp_index(); y <= block.height(); y += warp_count()) {
            block.workspace[y * block.layout.pitch + block.offset(x)] =
                __ldg(block.job.sums + decimated_offset(block, x, y));
        }
    }
}

template <u32 STEP>
__device__ inline void build_integrals(const Block<STEP>& block) {
    if (is_ncv()) return decimate(block);
    resize(block);
    __syncthreads();
    integrate(block);
    if (block.layout.tilted) {
        __syncthreads();
        tilt(block);
    }
}
