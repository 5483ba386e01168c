// The layers' arithmetic on groups of four channels, in the order that src/models/yunet/network.rs
// fixes.
#pragma once

__device__ inline float4 fma4(float4 input, float4 weight, float4 sum) {
    return {fmaf(input.x, weight.x, sum.x), fmaf(input.y, weight.y, sum.y),
            fmaf(input.z, weight.z, sum.z), fmaf(input.w, weight.w, sum.w)};
}

__device__ inline float4 fma4(float input, float4 weight, float4 sum) {
    return fma4({input, input, input, input}, weight, sum);
}

__device__ inline float4 max4(float4 a, float4 b) {
    return {fmaxf(a.x, b.x), fmaxf(a.y, b.y), fmaxf(a.z, b.z), fmaxf(a.w, b.w)};
}

__device__ inline float channel_of(float4 group, int channel) {
    return channel == 0 ? group.x : channel == 1 ? group.y : channel == 2 ? group.z : group.w;
}

// One group's part of a depthwise convolution.
struct Depthwise {
    float4 bias, weights[9];

    __device__ Depthwise(const float4* values, int groups, int group) : bias(values[group]) {
#pragma unroll
        for (int term = 0; term < 9; term++) weights[term] = values[(1 + term) * groups + group];
    }

    // Convolves the 3x3 inputs whose top left one is at (`x`, `y`).
    template <int HEIGHT, int WIDTH>
    __device__ float4 at(const float4 (&inputs)[HEIGHT][WIDTH], int x, int y) const {
        float4 sum = bias;
#pragma unroll
        for (int term = 0; term < 9; term++) {
            sum = fma4(inputs[y + term % 3][x + term / 3], weights[term], sum);
        }
        return sum;
    }

    // Convolves POOL x POOL positions from row `y` on, and gives their maximum after ReLU.
    template <int POOL, int HEIGHT>
    __device__ float4 activation(const float4 (&inputs)[HEIGHT][POOL + 2], int y) const {
        float4 largest = {};
#pragma unroll
        for (int index = 0; index < POOL * POOL; index++) {
            largest = max4(largest, at(inputs, index % POOL, y + index / POOL));
        }
        return largest;
    }
};
