// What each recipe makes of one pixel. This repeats src/models/soft/pixel.rs step for step and in
// the same order, and that file explains the steps.
#pragma once

#include "grid.cuh"

struct alignas(4) Colour {
    u8 grey, l, u, v;
};
static_assert(sizeof(Colour) == 4);

struct Gradient {
    u32 orientation, magnitude;
};

// The indices of a pixel and of the two beside it.
struct Neighbours {
    u32 at[3];
};

__device__ inline Neighbours mirrored(u32 index, u32 length) {
    return {index > 0 ? index - 1 : 1, index, index + 1 < length ? index + 1 : length - 2};
}

__device__ inline u8 grey_of(uint3 rgb) {
    return (4899 * rgb.x + 9617 * rgb.y + 1868 * rgb.z + 8192) >> 14;
}

__device__ inline float3 xyz_of(float red, float green, float blue) {
    return {0.412453f * red + 0.357580f * green + 0.180423f * blue,
            0.212671f * red + 0.715160f * green + 0.072169f * blue,
            0.019334f * red + 0.119193f * green + 0.950227f * blue};
}

__device__ inline float3 luv_of(float3 xyz, float lightness, float2 white, float v_range) {
    const float divisor = fmaxf(xyz.x + 15.0f * xyz.y + 3.0f * xyz.z, 1.1920929e-7f);
    const float u = 13.0f * lightness * (4.0f * xyz.x / divisor - white.x);
    const float v = 13.0f * lightness * (9.0f * xyz.y / divisor - white.y);
    const auto clamp = [](float value) { return fminf(fmaxf(value, 0.0f), 255.0f); };
    return {clamp(2.55f * lightness), clamp((u + 134.0f) * (255.0f / 354.0f)),
            clamp((v + 140.0f) * (255.0f / v_range))};
}

__device__ inline float cube_root(float cube) {
    const auto improve = [cube](float root) {
        const float guess = root * root * root;
        return root * ((guess + 2.0f * cube) / (2.0f * guess + cube));
    };
    return improve(improve(__uint_as_float(__float_as_uint(cube) / 3 + 0x2a5137a0)));
}

// In both recipes, `rgb(row, column)` and `grey(row, column)` read the 3x3 patch around the pixel.
struct Sobel {
    __device__ static Neighbours neighbours(u32 index, u32 length) {
        return mirrored(index, length);
    }

    template <typename Patch>
    __device__ static Colour colour(Patch rgb, const float* linear) {
        const uint3 pixel = rgb(1, 1);
        const float3 xyz = xyz_of(linear[pixel.x], linear[pixel.y], linear[pixel.z]);
        const float root = xyz.y < 0.008856f ? 7.787f * xyz.y + 16.0f / 116.0f : cube_root(xyz.y);
        const float3 luv = luv_of(xyz, 116.0f * root - 16.0f, {0.19783943f, 0.4683422f}, 256.0f);
        return {grey_of(pixel), u8(__float2uint_rn(luv.x)), u8(__float2uint_rn(luv.y)),
                u8(__float2uint_rn(luv.z))};
    }

    template <typename Patch>
    __device__ static Gradient gradient(Patch grey) {
        const auto across = [&](int row) { return grey(row, 2) - grey(row, 0); };
        const auto down = [&](int column) { return grey(2, column) - grey(0, column); };
        const int dx = across(0) + 2 * across(1) + across(2);
        const int dy = down(0) + 2 * down(1) + down(2);
        const bool second_half = dy < 0 || (dy == 0 && dx < 0);
        const int ahead = second_half ? -dx : dx;
        const u32 sixth = dy * dy > 3 * dx * dx ? 1 : ahead < 0 ? 2 : 0;
        return {(second_half ? 3 : 0) + sixth,
                __float2uint_rn(sqrtf(float(dx * dx + dy * dy)) * 0.088388346f)};
    }

    __device__ static u32 mean(u32 sum, u32 count) {
        return __float2uint_rn(float(sum) / float(count));
    }
};

struct Blurred {
    __device__ static Neighbours neighbours(u32 index, u32 length) {
        return {index > 0 ? index - 1 : 0, index, min(index + 1, length - 1)};
    }

    template <typename Patch>
    __device__ static Colour colour(Patch rgb, const float*) {
        const auto smooth = [](uint3 a, uint3 b, uint3 c) {
            return uint3{a.x + 2 * b.x + c.x, a.y + 2 * b.y + c.y, a.z + 2 * b.z + c.z};
        };
        const auto row = [&](int y) { return smooth(rgb(y, 0), rgb(y, 1), rgb(y, 2)); };
        const uint3 sum = smooth(row(0), row(1), row(2));
        const uint3 pixel = {(sum.x + 8) >> 4, (sum.y + 8) >> 4, (sum.z + 8) >> 4};
        const float3 xyz = xyz_of(pixel.x / 255.0f, pixel.y / 255.0f, pixel.z / 255.0f);
        const float root = cube_root(max(__float2uint_rn(2047.0f * xyz.y), 1u) / 2047.0f);
        const float lightness = fmaxf(116.0f * root - 16.0f, 0.0f);
        const float3 luv = luv_of(xyz, lightness, {0.19783304f, 0.46833047f}, 262.0f);
        return {grey_of(pixel), u8(luv.x), u8(luv.y), u8(luv.z)};
    }

    template <typename Patch>
    __device__ static Gradient gradient(Patch grey) {
        constexpr int DIRECTIONS[ORIENTATIONS][2] = {{4194304, 0},        {3632374, 2097152},
                                                     {2097152, 3632374},  {0, 4194304},
                                                     {-2097152, 3632374}, {-3632374, 2097152}};
        const int dx = grey(1, 2) - grey(1, 0), dy = grey(2, 1) - grey(0, 1);
        u32 orientation = 0;
        int longest = -1;
#pragma unroll
        for (u32 i = 0; i < ORIENTATIONS; i++) {
            const int length = abs(dx * DIRECTIONS[i][0] + dy * DIRECTIONS[i][1]);
            if (length > longest) orientation = i;
            longest = max(longest, length);
        }
        return {orientation, u32(sqrtf(float(dx * dx + dy * dy) * 0.5f))};
    }

    __device__ static u32 mean(u32 sum, u32 count) { return sum / count; }
};
