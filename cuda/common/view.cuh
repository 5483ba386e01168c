// Reading an image through a mirrored, rotated or enlarged view, as src/models/common/view.rs and
// bilinear.rs do.
#pragma once
#include "integers.cuh"

struct Tap {
    u32 near, far, weight;
};

struct Transform {
    i64 origin[2], across[2], down[2];

    __device__ i64 position(int axis, u32 x, u32 y) const {
        return origin[axis] + x * across[axis] + y * down[axis];
    }

    // Whether the middle of the view's pixel lies in an image of this size.
    __device__ bool shows_image(u32 width, u32 height, u32 x, u32 y) const {
        const auto nearest = [&](int axis) {
            return u64(position(axis, x, y) + (1ll << 31)) >> 32;
        };
        return nearest(0) < width && nearest(1) < height;
    }

    // Where the view's pixel lies along one axis of an image, which has `len` pixels that way.
    __device__ Tap tap(int axis, u32 len, u32 x, u32 y) const {
        const i64 inside = max(position(axis, x, y), 0ll);
        const u32 near = inside >> 32;
        return {min(near, len - 1), min(near + 1, len - 1), u32(inside >> 24) & 255};
    }
};
static_assert(sizeof(Transform) == 48);

// Bilinear interpolation among four of `pixel(x, y)`, rounded once.
template <typename Pixel>
__device__ inline u8 blend(Tap x, Tap y, Pixel pixel) {
    const auto row = [&](u32 at) {
        return pixel(x.near, at) * (256 - x.weight) + pixel(x.far, at) * x.weight;
    };
    return (row(y.near) * (256 - y.weight) + row(y.far) * y.weight + 32768) >> 16;
}
