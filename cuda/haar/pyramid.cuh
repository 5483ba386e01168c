// The windows of the image pyramid and the integral pyramid, which read their tile's own integrals.
#pragma once
#include "integrals.cuh"
#include "lanes.cuh"
#include "scan.cuh"

// This stands for the norm of a window that is not to be tried.
constexpr float FLAT = -1;

// This equals `ncv_norm` in src/models/haar/rules.rs. `high` keeps the 24 leading bits, which an
// f32 holds.
__device__ inline float ncv_norm(u32 sum, u64 squares, float area) {
    const float per_pixel = 1 / area, mean = sum * per_pixel;
    const int spare_bits = max(0, 64 - 24 - __clzll(squares));
    const u64 high = squares >> spare_bits << spare_bits;
    const float mean_square = fmaf(float(high), per_pixel, float(squares - high) * per_pixel);
    return area * sqrtf(fmaf(-mean, mean, mean_square));
}

// This equals `float(1 / sqrt(square))`. `rsqrt` is quicker, and within three units in the last
// place of that quotient. So both round to the same f32, unless they lie nearly halfway between two
// f32 values.
__device__ inline float inverse_root(double square) {
    constexpr u32 DROPPED = (1 << 29) - 1, HALF = 1 << 28, NEARLY = 8;
    const double quick = rsqrt(square);
    const bool is_near_tie = (__double2loint(quick) & DROPPED) - (HALF - NEARLY) <= 2 * NEARLY;
    return is_near_tie ? 1 / sqrt(square) : quick;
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
            return __ldg(block.job.squares +
                         decimated_offset(block, column * STEP + x, row * STEP + y));
        };
        const float scale = block.tile.across;
        return ncv_norm(sum,
                        entry(1, 1) - entry(right, 1) - entry(1, bottom) + entry(right, bottom),
                        scale * scale * area);
    }
    const i64 scaled_variance = u64(area) * block.norm_row(row)[column] - u64(sum) * sum;
    return scaled_variance < i64(program.min_scaled_variance) ? FLAT
                                                              : inverse_root(scaled_variance);
}

// `Memory` says how a workspace is addressed: `at(address, corners, i)` moves to the `i`th corner.
template <typename Memory>
struct PyramidTests {
    using Address = typename Memory::Address;
    using Corners = typename Memory::Corners;

    struct Window {
        Address table;  // The integral, from the window's top left corner.
        float norm;     // OpenCV multiplies features by this, and NCV thresholds.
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
        // A missing rectangle is all zeros.
        if (rects[2].x | rects[2].y) feature += haar.z * sum(2);
        return is_ncv() ? feature < haar.w * window.norm : feature * window.norm < haar.w;
    }

    // An LBP node's first "corners" are its grid's columns, and its second its rows.
    __device__ bool has_listed_pattern(u32 node, Window window) const {
        const Corners columns = corners_of(node, 0), rows = corners_of(node, 1);
        const auto strips = [&](u32 row) {
            const uint4 at = entries(Memory::at(window.table, rows, row), columns);
            return uint3{at.y - at.x, at.z - at.y, at.w - at.z};
        };
        const auto cells = [](uint3 top, uint3 bottom) {
            return uint3{bottom.x - top.x, bottom.y - top.y, bottom.z - top.z};
        };
        const uint3 second = strips(1), third = strips(2);
        const uint3 top = cells(strips(0), second), middle = cells(second, third);
        const uint3 bottom = cells(third, strips(3));
        const auto bit = [&](u32 cell, u32 value) { return cell >= middle.y ? value : 0; };
        const u32 word = bit(top.x, 4) | bit(top.y, 2) | bit(top.z, 1);
        const u32 shift = bit(middle.z, 16) | bit(bottom.z, 8) | bit(bottom.y, 4) |
                          bit(bottom.x, 2) | bit(middle.x, 1);
        return __ldg(program.patterns + (node * 8 + word)) >> shift & 1;
    }

    __device__ bool goes_left(u32 node, Window window) const {
        return is_lbp() ? has_listed_pattern(node, window) : is_under_threshold(node, window);
    }
};

template <typename Memory, u32 STEP>
struct PyramidWindows {
    using Window = typename PyramidTests<Memory>::Window;
    using Survivors = Queues<STEP>;

    const Block<STEP>& block;
    const Program& program = block.program;
    const Rules<PyramidTests<Memory>> rules{{program, block.layout.corners}};

    __device__ void prepare() const { build_integrals(block); }

    __device__ Window with_norm(Position at, float norm) const {
        return {Memory::address(block.workspace + block.window_offset(at.column, at.row)), norm};
    }

    __device__ bool try_at(Position at, Window& window) const {
        window = with_norm(
            at, at.column < block.tile.columns ? norm_of(block, at.column, at.row) : FLAT);
        return window.norm != FLAT;
    }

    __device__ void keep(Position at, Window window) const {
        block.norm_row(at.row)[at.column] = __float_as_uint(window.norm);
    }
    __device__ Window survivor_at(Position at) const {
        return with_norm(at, __uint_as_float(block.norm_row(at.row)[at.column]));
    }

    __device__ float first_sum(const Stage& stage, Window window) const {
        return program.generated_stages > 0 ? generated_first_stage<STEP>(window.table, window.norm)
                                            : rules.fast_sum(stage, window);
    }

    __device__ float later_sum(u32 index, const Stage& stage, Window window) const {
        return index < program.generated_stages
                   ? generated_later_stage<STEP>(index, window.table, window.norm)
                   : rules.fast_sum(stage, window);
    }

    __device__ auto sums_by_warp(u32 first, Window window) const {
        const bool has_lanes = !is_lbp() && !is_ncv() && program.lane_starts;
        LaneWalk<Memory> walk{};
        if (has_lanes) walk.move_to(block.layout.lane_nodes + __ldg(program.lane_starts + first));
        return [=](const Stage& stage) mutable {
            return has_lanes ? walk.next_sum(window.table, window.norm)
                             : rules.fast_sum_by_warp(stage, window);
        };
    }
};

template <typename Memory>
__device__ inline void scan_tile(const Program& program, const Job& job, u32 index,
                                 u32* workspace) {
    __shared__ BlockState state;
    const Tile tile = job.tiles[index];
    if (tile.step == 1) {
        Scan<PyramidWindows<Memory, 1>, 1>{{program, job, tile, workspace}, state, index}.run();
    } else {
        Scan<PyramidWindows<Memory, 2>, 2>{{program, job, tile, workspace}, state, index}.run();
    }
}
