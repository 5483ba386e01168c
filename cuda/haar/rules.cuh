// Evaluates a cascade on one window, as src/models/haar/rules.rs does, but from packed nodes.
#pragma once
#include "markers.cuh"

// The sum of `value` over all lanes.
__device__ inline float warp_sum(float value) {
    for (u32 distance = WARP / 2; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    }
    return value;
}

// `Tests` has the `program`, a type for a `Window`, and `goes_left(node, window)`.
template <typename Tests>
struct Rules : Tests {
    using Tests::program;
    using typename Tests::Window;

    __device__ float leaf(u32 root, Window window) const {
        for (u32 node = root;;) {
            const uint2 branches = __ldg(program.branches + node);
            const u32 branch = this->goes_left(node, window) ? branches.x : branches.y;
            if ((branch & LINK) != LINK) return __uint_as_float(branch);
            node = branch & ~LINK;
        }
    }

    // NCV adds in f32, and OpenCV in f64.
    __device__ double add(double sum, float leaf) const {
        return is_ncv() ? float(sum) + leaf : sum + leaf;
    }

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
        for (u32 tree = 0; tree < stage.trees; tree++) {
            sum = add(sum, leaf(stage.first_root + tree, window));
        }
        return sum;
    }

    __device__ float fast_sum_by_warp(const Stage& stage, Window window) const {
        float sum = 0;
#pragma unroll 1
        for (u32 tree = lane_index(); tree < stage.trees; tree += WARP) {
            sum += leaf(stage.first_root + tree, window);
        }
        return warp_sum(sum);
    }

    __device__ double exact_sum_by_warp(const Stage& stage, Window window) const {
        double sum = 0;
#pragma unroll 1
        for (u32 first = 0; first < stage.trees; first += WARP) {
            const u32 tree = first + lane_index();
            const float value = tree < stage.trees ? leaf(stage.first_root + tree, window) : 0;
#pragma unroll 8
            for (u32 lane = 0; lane < WARP; lane++) {
                sum = add(sum, __shfl_sync(ALL_LANES, value, lane));
            }
        }
        return sum;
    }
};

// The test is written as a negation, so that a sum that has overflowed to NaN counts as near.
__device__ inline bool is_near_threshold(const Stage& stage, float fast_sum) {
    return !(fabsf(fast_sum - stage.threshold) > stage.margin);
}
