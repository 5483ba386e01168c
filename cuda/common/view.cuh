// Reading an image through a mirrored, rotated or enlarged view: src/models/common/view.rs and
// bilinear.rs.
#pragma once
#include "integers.cuh"

struct Tap {
    u32 near, far, weight;
};

struct Transform {
    i64 origin[2], across[2], down[2];

    // Where the view's pixel lies along one axis of an image, which has `len` pixels that way.
    __device__ Tap tap(int axis, u32 len, u32 x, u32 y) const {
        const i64 position = max(origin[axis] + x * across[axis] + y * down[axis], 0ll);
        const u32 near = position >> 32;
        return {min(near, len - 1), min(near + 1, len - 1), u32(position >> 24) & 255};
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
