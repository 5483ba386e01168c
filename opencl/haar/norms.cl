// A window's norm, without f64 and without trusting a division or a square root to the last bit.
//
// All three methods are brought to one form: a node goes left if its feature is under its threshold
// times a `deviation`. That product is off by at most 16 roundings, 8 of them for a square root
// that errs by 4 units in the last place. A feature within twice that error of the product is a
// close call. The doubling leaves room for the division in generated.cl.
#define TOLERANCE 0x1p-19f

typedef struct {
    INTEGRAL const uint* table;  // The integral, from the window's top left corner.
    float deviation;
    float tolerance;
} Window;

// The deviation of a window that is not to be tried.
#define FLAT -1.0f

#define RECT_SUM(table, a, b, c, d) ((table)[a] - (table)[b] - (table)[c] + (table)[d])
#define NORM_RECT_SUM(table, corners) \
    RECT_SUM(table, (corners)[0], (corners)[1], (corners)[2], (corners)[3])

#if IS_FEATURES

// OpenCV's variance is off by up to 2^-35. That matters only where the variance is nearly 0. Where
// it should be exactly 0, the error alone decides the result, so the host supplies the deviation of
// such windows.
static Window window_at(const Group* group, Position at) {
    const size_t corner = view_offset(group, at.column, at.row);
    const uint sum = NORM_RECT_SUM(group->sums + corner, group->level.layout.norm_rect);
    const ulong squares = NORM_RECT_SUM(group->squares + corner, group->level.layout.norm_rect);

    // This is the variance times the area squared, in 128 bits. OpenCV reads the sum as signed.
    const ulong area = group->level.area, sum_squared = (long)as_int(sum) * as_int(sum);
    const ulong low = area * squares - sum_squared;
    const ulong high = mul_hi(area, squares) - (area * squares < sum_squared);
    if ((low | high) == 0) {
        return (Window){group->sums + corner, group->flat_deviations[sum / group->level.area],
                        TOLERANCE};
    }
    const float deviation = sqrt(high * 0x1p64f + low) * group->level.per_pixel;
    return (Window){group->sums + corner, deviation,
                    TOLERANCE + 0x1p-35f / (deviation * deviation)};
}

// The deviation is worked out again for each stage.
static Window measure_window(const Group* group, Position at) { return window_at(group, at); }

#else

// This follows `ncv_norm` in src/models/haar/rules.rs. Its variance is exact, as `fma` rounds once
// on every device.
static float ncv_deviation(const Group* group, Position at, uint sum) {
    const uint left = at.column * group->level.step + 1, right = left + group->job.window_width - 2;
    const uint top = at.row * group->level.step + 1, bottom = top + group->job.window_height - 2;
    const ulong squares =
        RECT_SUM(group->squares, view_offset(group, left, top), view_offset(group, right, top),
                 view_offset(group, left, bottom), view_offset(group, right, bottom));
    const int spare_bits = max(0, 64 - FLT_MANT_DIG - (int)clz(squares));
    const ulong high = squares >> spare_bits << spare_bits;
    const float per_pixel = group->level.per_pixel, mean = sum * per_pixel;
    const float mean_square = fma((float)high, per_pixel, (float)(squares - high) * per_pixel);
    return group->level.view_area * sqrt(fma(-mean, mean, mean_square));
}

static float deviation_of(const Group* group, Position at) {
    const uint sum =
        NORM_RECT_SUM(group->workspace + window_offset(group, at), group->level.layout.norm_rect);
    if (IS_INTEGRAL) return ncv_deviation(group, at, sum);
    const long scaled_variance =
        (ulong)group->level.area * norm_row(group, at.row)[at.column] - (ulong)sum * sum;
    return scaled_variance < (long)group->job.min_scaled_variance ? FLAT
                                                                  : sqrt((float)scaled_variance);
}

// The window at this position, for which `measure_window` must have been called.
static Window window_at(const Group* group, Position at) {
    return (Window){group->workspace + window_offset(group, at),
                    IS_LBP ? 1 : as_float(norm_row(group, at.row)[at.column]), TOLERANCE};
}

static Window measure_window(const Group* group, Position at) {
    if (!IS_LBP) norm_row(group, at.row)[at.column] = as_uint(deviation_of(group, at));
    return window_at(group, at);
}

#endif
