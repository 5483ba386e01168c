// What a cascade says of one window: src/backend/rules.rs, over packed nodes.
#pragma once
#include "tables.cuh"

struct Window {
    const u32* table;  // The integral, from the window's top left corner.
    float norm;        // OpenCV's factor for features, or NCV's for thresholds.
};

// Stands for the norm of a window that is not to be tried.
constexpr float FLAT = -1;

template <class Corners>
__device__ inline u32 rect_sum(const u32* table, Corners at) {
    return table[at.x] - table[at.y] - table[at.z] + table[at.w];
}

__device__ inline float ncv_norm(u32 sum, u64 squares, float area) {
    const float per_pixel = 1 / area, mean = sum * per_pixel;
    const int spare_bits = max(0, 40 - __clzll(squares));
    const u64 high = squares >> spare_bits << spare_bits;
    const float mean_square = fmaf(float(high), per_pixel, float(squares - high) * per_pixel);
    return area * sqrtf(fmaf(-mean, mean, mean_square));
}

__device__ inline float norm_of(const Block& block, u32 column, u32 row) {
    const Program& program = block.program;
    if (program.is_lbp) return 1;
    const u32* const inner = block.layout.inner;
    const u32 sum = rect_sum(block.workspace + block.window_place(column, row), uint4{inner[0], inner[1], inner[2], inner[3]});
    const u32 right = program.window_width - 1, bottom = program.window_height - 1;
    const u32 area = (right - 1) * (bottom - 1);
    if (program.is_ncv) {
        const auto entry = [&](u32 x, u32 y) {
            return __ldg(block.job.squares + decimated_place(block, column * block.tile.step + x, row * block.tile.step + y));
        };
        const float scale = block.tile.across;
        return ncv_norm(sum, entry(1, 1) - entry(right, 1) - entry(1, bottom) + entry(right, bottom), scale * scale * area);
    }
    const i64 spread = u64(area) * block.norm_row(row)[column] - u64(sum) * sum;
    return spread < i64(program.least_spread) ? FLAT : float(1 / sqrt(double(spread)));
}

// `Corners` is four places: of 16 bits in shared memory, of 32 in global memory.
template <class Corners>
struct Rules {
    const Program& program;
    const Corners* corners;

    __device__ Corners corners_of(u32 node, u32 rect) const { return __ldg(corners + (rect * program.node_count + node)); }

    __device__ bool is_under_threshold(u32 node, Window window) const {
        const float4 numbers = __ldg(program.numbers + node);
        const auto sum = [&](u32 rect) { return float(rect_sum(window.table, corners_of(node, rect))); };
        float feature = numbers.x * sum(0) + numbers.y * sum(1);
        if (numbers.z != 0) feature += numbers.z * sum(2);
        return program.is_ncv ? feature < numbers.w * window.norm : feature * window.norm < numbers.w;
    }

    // An LBP node's first "corners" are its grid's columns, and its second its rows.
    __device__ bool has_listed_pattern(u32 node, Window window) const {
        const Corners xs = corners_of(node, 0), ys = corners_of(node, 1);
        const auto strips = [&](u32 y) {
            const u32* const row = window.table + y;
            return uint3{row[xs.y] - row[xs.x], row[xs.z] - row[xs.y], row[xs.w] - row[xs.z]};
        };
        const auto cells = [](uint3 top, uint3 bottom) { return uint3{bottom.x - top.x, bottom.y - top.y, bottom.z - top.z}; };
        const uint3 second = strips(ys.y), third = strips(ys.z);
        const uint3 top = cells(strips(ys.x), second), middle = cells(second, third), bottom = cells(third, strips(ys.w));
        const auto bit = [&](u32 cell, u32 value) { return cell >= middle.y ? value : 0; };
        const u32 word = bit(top.x, 4) | bit(top.y, 2) | bit(top.z, 1);
        const u32 place = bit(middle.z, 16) | bit(bottom.z, 8) | bit(bottom.y, 4) | bit(bottom.x, 2) | bit(middle.x, 1);
        return __ldg(program.patterns + (node * 8 + word)) >> place & 1;
    }

    __device__ float leaf(u32 root, Window window) const {
        for (u32 node = root;;) {
            const uint2 branches = __ldg(program.branches + node);
            const bool goes_left = program.is_lbp ? has_listed_pattern(node, window) : is_under_threshold(node, window);
            const u32 branch = goes_left ? branches.x : branches.y;
            if ((branch & LINK) != LINK) return __uint_as_float(branch);
            node = branch & ~LINK;
        }
    }

    // Adds as the original does: NCV in f32, OpenCV in f64.
    __device__ double add(double sum, float leaf) const { return program.is_ncv ? float(sum) + leaf : sum + leaf; }

    // A stage's sum comes in two kinds. The quick one is in f32, as most cards are slow at f64,
    // and settles all but the closest calls. Each is worked out by one thread or by a whole warp.
    __device__ float quick_sum(const Stage& stage, Window window) const {
        float sum = 0;
#pragma unroll 1
        for (u32 tree = 0; tree < stage.trees; tree++) sum += leaf(stage.first_root + tree, window);
        return sum;
    }

    __device__ double exact_sum(const Stage& stage, Window window) const {
        double sum = 0;
#pragma unroll 1
        for (u32 tree = 0; tree < stage.trees; tree++) sum = add(sum, leaf(stage.first_root + tree, window));
        return sum;
    }

    __device__ float quick_sum_by_warp(const Stage& stage, Window window) const {
        float sum = 0;
#pragma unroll 1
        for (u32 tree = lane_index(); tree < stage.trees; tree += WARP) sum += leaf(stage.first_root + tree, window);
        for (u32 distance = WARP / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, distance);
        return sum;
    }

    __device__ double exact_sum_by_warp(const Stage& stage, Window window) const {
        double sum = 0;
#pragma unroll 1
        for (u32 first = 0; first < stage.trees; first += WARP) {
            const u32 tree = first + lane_index();
            const float value = tree < stage.trees ? leaf(stage.first_root + tree, window) : 0;
#pragma unroll 8
            for (u32 lane = 0; lane < WARP; lane++) sum = add(sum, __shfl_sync(ALL_LANES, value, lane));
        }
        return sum;
    }
};

__device__ inline bool is_close_call(const Stage& stage, float quick_sum) {
    return !(fabsf(quick_sum - stage.limit) > stage.margin);
}
