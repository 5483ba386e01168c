// Prepares a whole image for its scan. These kernels make a mirrored or rotated view, and its
// integrals.

// This matches `Transform` in src/models/common/view.rs.
typedef struct {
    long origin[2], across[2], down[2];
} Transform;
ASSERT_SIZE(Transform, 48);

// Where the view's pixel lies along one axis of an image, which has `len` pixels that way.
static uint2 tap(const Transform* transform, int axis, uint len, uint x, uint y) {
    const long position =
        max(transform->origin[axis] + x * transform->across[axis] + y * transform->down[axis], 0L);
    return (uint2)(min((uint)(position >> 32), len - 1), (uint)(position >> 24) & 255);
}

// Makes a mirrored or rotated view, with a work-item for each pixel.
kernel void transform_image(global const uchar* image, uint image_width, uint image_height,
                            Transform transform, global uchar* view, uint width, uint height) {
    const uint index = get_global_id(0), x = index % width, y = index / width;
    if (y < height) {
        view[index] = blend(image, image_width, image_height, tap(&transform, 0, image_width, x, y),
                            tap(&transform, 1, image_height, x, y));
    }
}

// The first half of the integrals, with a work-item for each row.
kernel void sum_rows(global const uchar* restrict pixels, uint width, uint height,
                     global uint* restrict sums, global ulong* restrict squares) {
    const size_t y = get_global_id(0), pitch = width + 1;
    uint sum = 0;
    ulong square = 0;
    for (size_t x = 0; x <= width && y <= height; x++) {
        const uint pixel = x > 0 && y > 0 ? pixels[(y - 1) * width + x - 1] : 0;
        sums[y * pitch + x] = sum += pixel;
        squares[y * pitch + x] = square += pixel * pixel;
    }
}

// The second half, in place, with a work-item for each column.
kernel void sum_columns(uint width, uint height, global uint* restrict sums,
                        global ulong* restrict squares) {
    const size_t x = get_global_id(0), pitch = width + 1;
    if (x > width) return;
    PREFIX_SUMS(uint, y, height + 1, 0, sums[y * pitch + x], sums[y * pitch + x]);
    PREFIX_SUMS(ulong, y, height + 1, 0, squares[y * pitch + x], squares[y * pitch + x]);
}

static uint view_row_sum(global const uint* sums, size_t pitch, int x, int y) {
    return y == 0 ? 0 : sums[y * pitch + x] - sums[(y - 1) * pitch + x];
}

// The tilted integral follows the upright one, and has its last row twice. It takes one launch for
// each `phase` from 0 to 2, with a work-item for each diagonal.
kernel void tilt_integral(int width, int height, global uint* sums, uint phase) {
    const int diagonal = get_global_id(0);
    const size_t pitch = width + 1;
    global uint* tilted = sums + (height + 1) * pitch;
    if (diagonal > width + height) return;
    uint total = 0;
    for (int y = 0, x = diagonal; phase == 0 && y <= height && x >= 0; y++, x--) {
        total += view_row_sum(sums, pitch, min(x, width), y);
        if (x <= width) tilted[y * pitch + x] = total;
    }
    for (int y = 0, x = diagonal - height; phase == 1 && y <= height && x <= width; y++, x++) {
        if (x > 0) tilted[y * pitch + x] -= total += view_row_sum(sums, pitch, x - 1, y);
    }
    if (phase == 2 && diagonal <= width) {
        tilted[(height + 1) * pitch + diagonal] = tilted[height * pitch + diagonal];
    }
}
