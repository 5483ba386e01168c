// What a cascade says of one window: src/models/staged/rules.rs, over packed nodes.
#pragma once
#include "integrals.cuh"

// Stands for the norm of a window that is not to be tried.
constexpr float FLAT = -1;

__device__ inline float ncv_norm(u32 sum, u64 squares, float area) {
    const float per_pixel = 1 / area, mean = sum * per_pixel;
    const int spare_bits = max(0, 40 - __clzll(squares));
    const u64 high = squares >> spare_bits << spare_bits;
    const float mean_square = fmaf(float(high), per_pixel, float(squares - high) * per_pixel);
    return area * sqrtf(fmaf(-mean, mean, mean_square));
}

template <u32 STEP>
__device__ inline float norm_of(const Block<STEP>& block, u32 column, u32 row) {
    const Program& program = block.program;
    if (is_lbp()) return 1;
    const u32* const corner = block.layout.norm_rect;
    const u32* const table = block.workspace + block.window_offset(column, row);
    const u32 sum = table[corner[0]] - table[corner[1]] - table[corner[2]] + table[corner[3]];
    const u32 right = program.window_width - 1, bottom = program.window_height - 1;
    const u32 area = (right - 1) * (bottom - 1);
    if (is_ncv()) {
        const auto entry = [&](u32 x, u32 y) {
            return __ldg(block.job.squares + decimated_offset(block, column * STEP + x, row * STEP + y));
        };
        const float scale = block.tile.across;
        return ncv_norm(sum, entry(1, 1) - entry(right, 1) - entry(1, bottom) + entry(right, bottom), scale * scale * area);
    }
    const i64 scaled_variance = u64(area) * block.norm_row(row)[column] - u64(sum) * sum;
    return scaled_variance < i64(program.min_scaled_variance) ? FLAT : float(1 / sqrt(double(scaled_variance)));
}

// `Memory` says how a workspace is addressed: `at(address, corners, i)` moves to the `i`th corner.
template <class Memory>
struct Rules {
    using Address = typename Memory::Address;
    using Corners = typename Memory::Corners;

    struct Window {
        Address table;  // The integral, from the window's top left corner.
        float norm;     // OpenCV's factor for features, or NCV's for thresholds.
    };

    const Program& program;
    const void* corners;

    __device__ Corners corners_of(u32 node, u32 rect) const {
        return __ldg(static_cast<const Corners*>(corners) + (rect * program.node_count + node));
    }

    __device__ static uint4 entries(Address from, Corners corners) {
        const auto entry = [&](u32 i) { return Memory::load(Memory::at(from, corners, i)); };
        return {entry(0), entry(1), entry(2), entry(3)};
    }

    __device__ bool is_under_threshold(u32 node, Window window) const {
        const float4 haar = __ldg(program.haar + node);
        const Corners rects[] = {corners_of(node, 0), corners_of(node, 1), corners_of(node, 2)};
        const auto sum = [&](u32 rect) {
            const uint4 at = entries(window.table, rects[rect]);
            return float(at.x - at.y - at.z + at.w);
        };
        float feature = haar.x * sum(0) + haar.y * sum(1);
        if (rects[2].x | rects[2].y) feature += haar.z * sum(2);  // A missing one is all zeros.
        return is_ncv() ? feature < haar.w * window.norm : feature * window.norm < haar.w;
    }

    // An LBP node's first "corners" are its grid's columns, and its second its rows.
    __device__ bool has_listed_pattern(u32 node, Window window) const {
        const Corners columns = corners_of(node, 0), rows = corners_of(node, 1);
        const auto strips = [&](u32 row) {
            const uint4 at = entries(Memory::at(window.table, rows, row), columns);
            return uint3{at.y - at.x, at.z - at.y, at.w - at.z};
        };
        const auto cells = [](uint3 top, uint3 bottom) { return uint3{bottom.x - top.x, bottom.y - top.y, bottom.z - top.z}; };
        const uint3 second = strips(1), third = strips(2);
        const uint3 top = cells(strips(0), second), middle = cells(second, third), bottom = cells(third, strips(3));
        const auto bit = [&](u32 cell, u32 value) { return cell >= middle.y ? value : 0; };
        const u32 word = bit(top.x, 4) | bit(top.y, 2) | bit(top.z, 1);
        const u32 shift = bit(middle.z, 16) | bit(bottom.z, 8) | bit(bottom.y, 4) | bit(bottom.x, 2) | bit(middle.x, 1);
        return __ldg(program.patterns + (node * 8 + word)) >> shift & 1;
    }

    __device__ float leaf(u32 root, Window window) const {
        for (u32 node = root;;) {
            const uint2 branches = __ldg(program.branches + node);
            const bool goes_left = is_lbp() ? has_listed_pattern(node, window) : is_under_threshold(node, window);
            const u32 branch = goes_left ? branches.x : branches.y;
            if ((branch & LINK) != LINK) return __uint_as_float(branch);
            node = branch & ~LINK;
        }
    }

    // NCV adds in f32, and OpenCV in f64.
    __device__ double add(double sum, float leaf) const { return is_ncv() ? float(sum) + leaf : sum + leaf; }

    // A stage's sum comes in two kinds. The fast one is in f32, as most GPUs are slow at f64, and
    // decides unless it is near the threshold. Each is worked out by one thread or by a whole warp.
    __device__ float fast_sum(const Stage& stage, Window window) const {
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

    __device__ float fast_sum_by_warp(const Stage& stage, Window window) const {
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

// Written as a negation, so that a sum that has overflowed to NaN counts as near.
__device__ inline bool is_near_threshold(const Stage& stage, float fast_sum) {
    return !(fabsf(fast_sum - stage.threshold) > stage.margin);
}
